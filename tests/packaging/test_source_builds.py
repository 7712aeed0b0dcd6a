"""The source, built with a distribution's own packages, and without the optional ones."""
import os
import re

import pytest

from distribution import check_caching, check_tracing, doctor, needed, run
from drivers import BUILD, ROOT
from machine import program
from servers import closed_port, make_key_file

OPTIONS = ["-s", f"-j{os.cpu_count()}", "CFLAGS=-O0", "WERROR=1"]
OPTIONAL = ["lttng-ust", "babeltrace2", "libdw", "hiredis", "libcurl"]


def use(machine, build):
    machine.shim, machine.command = build / "libclshim.so", build / "clshim"


@pytest.mark.parametrize("system", [pytest.param(name, marks=pytest.mark.needs(name))
                                    for name in ("debian11", "debian13")])
def test_it_builds_and_works(machine_in, system):
    """Every other test runs on Debian 12."""
    build = BUILD / "tests" / system
    build.mkdir(exist_ok=True)
    machine = machine_in(system, ROOT, build)
    job = build / "tests/doors/linked"
    done = machine.alone("make", "-C", ROOT, *OPTIONS, f"BUILD={build}", "all", job, timeout=1800)
    assert (done.stdout, done.stderr) == ("", "")
    use(machine, build)
    check_caching(machine, job)
    check_tracing(machine, job)
    with closed_port() as port:
        said = machine.clshim("doctor", status=1, CLSHIM_REMOTE="s3://bucket", AWS_ACCESS_KEY_ID="id",
                              AWS_SECRET_ACCESS_KEY="key", AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
                              CLSHIM_REMOTE_KEY_FILE=make_key_file(machine.work / "key")).stdout
    assert ("needs libcurl 7.87" in said) == (system == "debian11")


def test_missing_libraries_leave_out_only_their_features(machine):
    packages, build = machine.work / "pkgconfig", machine.work / "build"
    packages.mkdir()
    for folder in run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for name in os.listdir(folder) if os.path.isdir(folder) else []:
            if name.removesuffix(".pc") not in OPTIONAL and not (packages / name).is_symlink():
                (packages / name).symlink_to(f"{folder}/{name}")

    def make(*arguments, **variables):
        return machine.alone("make", "-C", ROOT, *OPTIONS, f"BUILD={build}", *arguments, timeout=1800,
                             **variables).stdout

    said = make("install", f"PREFIX={machine.work}/installed", PKG_CONFIG_LIBDIR=packages)
    assert re.findall(r"^Built without (\S+), so \w", said, re.M) == OPTIONAL
    use(machine, build)
    assert not re.search("babeltrace|libdw|hiredis|curl", " ".join(needed(machine.command)))
    assert [(check["status"], check["message"].split()[2]) for check in doctor(machine, "build")] == [
        ("warning", f"{name},") for name in OPTIONAL]
    check_caching(machine, program("doors/linked"))
    assert "without babeltrace2" in machine.clshim("report", machine.work, status=1).stderr
    with closed_port() as port:
        for scheme, library in ("redis", "hiredis"), ("http", "libcurl"):
            remote = {"CLSHIM_REMOTE": f"{scheme}://127.0.0.1:{port}",
                      "CLSHIM_REMOTE_KEY_FILE": make_key_file(machine.work / "key")}
            said = machine.clshim("doctor", status=1, **remote).stdout
            assert re.search(f"remote .*without {library}", said)

    # Libraries that come later are noticed, and one may be left out on purpose.
    assert make("WITHOUT=libdw") == "Built without libdw, so reports do not name call sites.\n"
    assert len(doctor(machine, "build")) == 1
    check_tracing(machine, program("doors/linked"), site=None)
    assert make() == ""
    assert doctor(machine, "build") == []
