"""The archive of `make dist`: what is in it, and that it works on this system and on older and newer ones."""
import os
import re
import shutil
import tarfile

import pytest

from distribution import GLIBC, JOB, check_caching, check_tracing, doctor, needed, outcomes, run
from drivers import DEPS, ROOT
from machine import CLSHIM, on, program

pytestmark = pytest.mark.needs("dist-x86_64/conda")
STRANGER = 54321


def test_it_is_one_folder_that_anyone_can_read(machine, x86_64):
    name = f"clshim-{machine.clshim('--version').stdout.split()[1]}-linux-x86_64"
    assert x86_64.archive.name == f"{name}.tar.gz"
    with tarfile.open(x86_64.archive) as archive:
        members = archive.getmembers()
    assert {member.name.split("/")[0] for member in members} == {name}
    assert {(member.uid, member.mode) for member in members} == {(0, 0o755), (0, 0o644)}


def test_no_file_needs_more_than_glibc_2_28(x86_64):
    carried = {path.name for path in x86_64.binaries()}
    assert len(carried) > 20
    for binary in x86_64.binaries():
        versions = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "-VW", binary))
        assert max(map(int, versions)) <= 28, binary
        others = set(needed(binary)) - GLIBC
        if binary.name.startswith("libclshim-trace"):
            assert all(name.startswith(("liblttng-ust", "libgcc_s")) for name in others)
        else:
            assert others <= (set() if binary.name == "libclshim.so" else carried), binary


def test_each_library_has_its_licence(x86_64):
    licences = x86_64.unpacked / "share/licenses/clshim"
    rows = [line.split() for line in (ROOT / "tools/packaging/dist/carried.txt").read_text().splitlines()
            if not line.startswith("#")]
    assert ({path.name.replace("-clshim", "") for path in (x86_64.unpacked / "lib/clshim").iterdir()} ==
            {os.path.basename(library) for row in rows for library in row[2:]})
    for _, package, *_ in rows:
        text = "".join(path.read_text() for path in (licences / package).rglob("*") if path.is_file())
        assert "copyright" in text.lower(), package
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text):
            assert (licences / "common-licenses" / name).is_file(), (package, name)
        assert re.search(rf"^{re.escape(package)}: .*\d", (licences / "README").read_text(), re.M)


def test_no_library_looks_for_files_where_it_was_built(x86_64):
    """OpenSSL and Kerberos would load code from there, and another user might make that folder."""
    for library in (x86_64.unpacked / "lib/clshim").iterdir():
        assert os.fsencode(DEPS) not in library.read_bytes(), library


@on("pocl", "rusticl", "intel", "pocl7")
def test_it_shares_entries_with_a_build_from_source(machine, x86_64, driver):
    machine.use(driver)
    machine.shimmed(program("doors/linked"))
    x86_64.install(machine).shimmed(program("doors/linked"))
    assert outcomes(machine) == (1, 1)


@on("pocl", "pocl7")
def test_its_worker_compiles_with_the_hosts_driver(machine, x86_64, driver):
    """Without PoCL's own cache there is nothing to carry, so only the worker can store."""
    check_caching(x86_64.install(machine).use(driver), program("doors/linked"), POCL_KERNEL_CACHE=0)


@pytest.mark.parametrize("subcommand", [["run"], ["trace", "-o", "recorded"]], ids=["run", "trace"])
def test_the_application_sees_nothing_that_it_carries(machine, x86_64, subcommand):
    script = f"""if True:
        import ctypes, os
        ctypes.CDLL({str(program("doors/plugin.so"))!r}).job_run()
        ctypes.CDLL("libcurl.so.4"), ctypes.CDLL("libglib-2.0.so.0")
        open("maps", "w").write(open("/proc/self/maps").read())
        open("variables", "w").write(" ".join(os.environ))"""
    x86_64.install(machine).clshim(*subcommand, "--", "/usr/bin/python3", "-c", script)
    ours = set(re.findall(rf"{x86_64.unpacked}/(\S+)", (machine.work / "maps").read_text()))
    assert ours == {"lib/libclshim.so", *(["lib/libclshim-trace.so"] if "trace" in subcommand else [])}
    assert not re.search("LD_LIBRARY_PATH|BABELTRACE|SSL|CURL", (machine.work / "variables").read_text())


def test_the_users_library_path_does_not_replace_what_it_carries(machine, x86_64):
    for library in (x86_64.unpacked / "lib/clshim").iterdir():
        (machine.work / library.name).write_text("not a library")
    x86_64.install(machine).clshim("stats", LD_LIBRARY_PATH=machine.work)


@pytest.mark.parametrize("name", ["my tools", "tools:2", "outils-é$'"])
def test_it_is_unpacked_anywhere(machine, x86_64, name):
    x86_64.install(machine, shutil.copytree(x86_64.unpacked, machine.work / name))
    for _ in range(2):
        done = machine.clshim("run", "--", program("doors/dlsym"), POCL_KERNEL_CACHE=0)
        assert (done.stdout, done.stderr) == (JOB, "")
    assert outcomes(machine) == (1, 1)
    check_tracing(machine, program("doors/linked"))


def test_a_path_that_cannot_be_preloaded_or_linked_to_is_explained(machine, x86_64):
    x86_64.install(machine, shutil.copytree(x86_64.unpacked, machine.work / "my tools"))
    machine.cache.mkdir()
    machine.cache.chmod(0o777)
    for cache in machine.cache, machine.work / "my cache":
        done = machine.clshim("run", "--", "true", status=1, CLSHIM_CACHE_DIR=cache)
        assert "space or colon" in done.stderr and "CLSHIM_CACHE_DIR" in done.stderr
        assert not (cache / "links").exists()


@pytest.mark.needs("debian11-bare")
@pytest.mark.needs("clpeak")
@pytest.mark.parametrize("user", ["root", "another user"])
def test_clpeak_hits_on_debian_11_with_only_pocl(machine_in, x86_64, user):
    machine = machine_in("debian11-bare")
    shutil.copy(x86_64.archive, machine.work)
    shutil.copy(DEPS / "clpeak/bin/clpeak", machine.work)
    if user != "root":
        if os.getuid() != 0:
            pytest.skip("only root can become another user")
        run("chown", "-R", STRANGER, machine.root)
        machine.after = ["setpriv", f"--reuid={STRANGER}", f"--regid={STRANGER}", "--clear-groups"]
    machine.env |= {"CLSHIM_CACHE_DIR": None, "POCL_CACHE_DIR": None}
    machine.alone("tar", "-xf", x86_64.archive.name)
    x86_64.install(machine, machine.work / x86_64.unpacked.name)

    # With no wait for the worker, whose binary takes longer than the next start.
    for expected in "1 miss", "1 hit":
        done = machine.alone(machine.command, "run", "--stats", "--", "./clpeak", "--kernel-latency")
        assert expected in done.stderr
    machine.wait()
    log = machine.log.read_text()
    assert outcomes(machine) == (1, 1) and "stored, " in log and "more of the driver's files" in log
    assert "Kernel launch latency" in machine.shimmed("./clpeak", "--kernel-latency").stdout
    assert outcomes(machine) == (0, 1)

    [lttng] = doctor(machine, "LTTng")
    assert lttng["status"] == "warning" and "lttng-tools" in lttng["fix"] and "liblttng-ust0" in lttng["fix"]
    assert "lttng-tools" in machine.clshim("trace", "--", "./clpeak", status=1).stderr


@pytest.mark.needs("debian11-bare")
def test_it_reports_where_there_is_no_lttng_or_babeltrace(machine, machine_in, x86_64):
    here = check_tracing(machine, program("doors/linked"))
    bare = x86_64.install(machine_in("debian11-bare", x86_64.unpacked, machine.work))
    assert bare.json("report", machine.work / "recorded")["kernels"][0]["name"] == here["kernels"][0]["name"]


@pytest.mark.parametrize("system", [pytest.param(name, marks=pytest.mark.needs(name))
                                    for name in ("debian11", "debian13")])
def test_it_caches_and_records_with_the_hosts_lttng(machine_in, x86_64, system):
    machine = x86_64.install(machine_in(system, x86_64.unpacked, x86_64.programs))
    check_caching(machine, x86_64.programs / "doors/linked")
    assert [check["status"] for check in doctor(machine, "LTTng")] == ["ok"]
    check_tracing(machine, x86_64.programs / "doors/linked")


def test_the_first_commands_of_the_readme(machine, x86_64):
    commands = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    shutil.copy(x86_64.archive, machine.work)
    shutil.copy(program("doors/linked"), machine.work / "app")
    done = machine.waited("sh", "-ec", commands)
    assert re.findall(r"(\d+) compiled", done.stderr) == ["1", "0"]
    assert done.stdout.count(JOB) == 3 and "3 launches" in done.stdout + done.stderr


def test_the_wheel_makes_pyopencl_compile_nothing(machine, x86_64):
    machine.alone("/usr/bin/python3", "-m", "venv", "--system-site-packages", "environment")
    environment = machine.work / "environment"
    before = set(environment.rglob("*clshim*"))
    machine.env["PATH"] = f"{environment}/bin:/usr/bin:/bin"
    machine.command = "clshim"
    machine.alone("pip", "install", "--no-index", x86_64.wheel)

    application = "python", ROOT / "tests/apps/programs/pyopencl_arrays.py"
    first = machine.clshim("run", "--", *application)
    assert machine.stats()["compiled"] > 0
    machine.empty_driver_caches()
    shutil.rmtree(machine.home / ".cache")
    assert machine.clshim("run", "--", *application).stdout == first.stdout
    stats = machine.stats()
    assert stats["compiled"] == 0 and stats["hits"] > 0
    check_tracing(machine, program("doors/linked"))

    script = f"import clshim, runpy; runpy.run_path('{application[1]}', run_name='__main__'); "
    shutil.rmtree(machine.home / ".cache", ignore_errors=True)
    said = machine.waited("python", "-c",
                          script + "print(clshim.stats()['hits'], clshim.stats()['compiled'])")
    assert said.stdout == f"{first.stdout}{stats['hits']} 0\n"
    assert list(environment.rglob("clshim/py.typed"))

    machine.alone("pip", "uninstall", "--yes", "clshim")
    machine.command = CLSHIM
    assert {path for path in environment.rglob("*clshim*") if path.is_file()} == before
