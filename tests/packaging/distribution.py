"""The archive and the wheel, and machines whose commands run in another system."""
import fcntl
import os
import shutil
import stat
import subprocess
from pathlib import Path

from drivers import BUILD, DEPS, ROOT
from machine import Machine, program

# Apart from what the developer has made, since the tests choose the flags.
MADE = BUILD / "tests/dist"
FLAGS = {"x86_64": "-O2", "aarch64": "-O1"}
PROGRAMS = ["doors/linked", "doors/dlsym", "doors/host", "doors/plugin.so", "doors/probe",
            "doors/old/libOpenCL.so.1", "libfake.so", "fault_steps"]
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libresolv.so.2",
         "ld-linux-x86-64.so.2"}
JOB = "Portable Computing Language\n2\n4\n6\n"


def run(*command):
    done = subprocess.run([str(word) for word in command], cwd=ROOT, env=os.environ | {"MAKEFLAGS": ""},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Distribution:
    """What `make dist` gives for an architecture, and test programs that need no newer glibc than it does.

    The first test process to ask makes it in `shared`, a folder that is new for each run of the tests."""

    def __init__(self, architecture, shared):
        self.programs = MADE / f"dist-{architecture}/tests"
        self.folder = shared / architecture
        with (shared / f"{architecture}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.folder.exists():
                self.make(architecture)
        [self.archive] = MADE.glob(f"dist/clshim-*-linux-{architecture}.tar.gz")
        [self.wheel] = MADE.glob(f"dist/clshim-*_{architecture}.whl")
        [self.unpacked] = self.folder.iterdir()

    def make(self, architecture):
        options = [f"-j{os.cpu_count()}", f"CFLAGS={FLAGS[architecture]}"]
        said = run("make", *options, f"BUILD={MADE}", f"ARCH={architecture}", "dist")
        run(ROOT / "tools/packaging/dist/make.sh", architecture, "debian11", *options,
            f"BUILD={self.programs.parent}", *(self.programs / name for name in PROGRAMS))
        self.folder.mkdir()
        run("tar", "-C", self.folder, "-xf", next(word for word in said.split() if word.endswith(".tar.gz")))

    def install(self, machine, folder=None):
        """Has a machine use the archive in place of the build."""
        folder = folder or self.unpacked
        machine.shim, machine.command = folder / "lib/libclshim.so", folder / "bin/clshim"
        return machine

    def binaries(self):
        return [self.unpacked / "bin/clshim", *self.unpacked.glob("lib/**/*.so*")]


def with_known_cpu(system, copy):
    """The same system, with known_cpu.c in each of its processes, since the worker drops LD_PRELOAD."""
    (copy / "var").mkdir(parents=True)
    for name in "bin", "lib", "lib64", "sbin", "usr":
        (copy / name).symlink_to(system / name)
    shutil.copytree(system / "etc", copy / "etc", symlinks=True,
                    ignore=lambda folder, names: [one for one in names if not is_public(Path(folder, one))])
    shutil.copy(program("libknown-cpu.so"), copy / "etc")
    (copy / "etc/ld.so.preload").write_text("/etc/libknown-cpu.so\n")
    return copy


def is_public(path):
    return path.lstat().st_mode & stat.S_IROTH


class MachineIn(Machine):
    """Its commands run in a system of tests/setup.sh, and see only its own folder and those in `shares`."""

    def __init__(self, root, system, *shares):
        super().__init__(root)
        self.system, self.shares = DEPS / system, [root, *shares]
        self.before, self.after = [], []
        if self.system.name.startswith("debian11"):
            self.system = with_known_cpu(self.system, root / "system")

    def alone(self, *command, **options):
        # Only the command gets these, not the programs that enter the system.
        own = [f"{name}={value}" for name in ("LD_PRELOAD", "LD_LIBRARY_PATH")
               if (value := options.pop(name, None))]
        return super().alone(*self.before, ROOT / "tests/inside.sh", self.system, *self.shares, "--",
                             *self.after, *(["env", *own] if own else []), *command, **options)


def outcomes(machine):
    stats = machine.stats()
    return stats["misses"], stats["hits"]


def check_caching(machine, *command, **variables):
    """A miss and then a hit in a new container, which shows that the entry was complete."""
    for expected in (1, 0), (0, 1):
        machine.empty_driver_caches()
        done = machine.shimmed(*command, **variables)
        assert (done.stdout, done.stderr) == (JOB, "")
        assert outcomes(machine) == expected
    # `clshim wait` would have done the worker's job.
    assert "cannot start" not in machine.log.read_text()


def check_tracing(machine, job, site="job_launch"):
    """`job` is built from doors/fixtures/job.c."""
    assert machine.clshim("trace", "-o", "recorded", "--", job).stdout.startswith(JOB)
    report = machine.json("report", "recorded")
    assert report["launches"] == 3
    assert report["kernels"][0]["sites"][0]["function"] == site
    return report


def doctor(machine, subject, **variables):
    checks = machine.json("doctor", **variables)["checks"]
    return [check for check in checks if check["subject"] == subject]


def needed(binary):
    return [line.split("[")[1].rstrip("]") for line in run("readelf", "-d", Path(binary)).splitlines()
            if "(NEEDED)" in line]
