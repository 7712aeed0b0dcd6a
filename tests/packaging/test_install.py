"""make install, uninstall and deb, and what they install, used without the checkout."""
import json
import os
import re
import shlex
import shutil

import pytest

from drivers import BUILD, ROOT
from machine import program

FILES = {"bin/clshim", "lib/libclshim.so", "lib/libclshim-trace.so", "share/man/man1/clshim.1",
         "share/man/man7/clshim.7", "share/bash-completion/completions/clshim",
         "share/doc/clshim/docs/installing.md"}

# The script then sees the system as it is, and its changes vanish with it. In a user namespace an overlay
# cannot copy up what the real root owns, so all that will be changed is in the upper layer from the start.
PRIVATE_SYSTEM = """
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
mount -t tmpfs scratch "$LAYERS"
cd "$LAYERS"
for folder in bin lib share/doc share/man/man1 share/man/man7 share/bash-completion/completions; do
    mkdir -p "upper/usr/$folder" "upper/usr/local/$folder"
done
mkdir -p upper/etc work/usr work/etc dpkg/info dpkg/updates
cp /etc/ld.so.cache upper/etc
cp /var/lib/dpkg/status dpkg
mount --bind dpkg /var/lib/dpkg
for folder in /usr /etc; do
    mount -t overlay overlay -o "lowerdir=$folder,upperdir=upper$folder,workdir=work$folder" "$folder"
done
for folder in /run /dev/shm /var/cache /var/log; do
    mount -t tmpfs scratch "$folder"
done
cd "$WORK"
"""

WITHOUT_THE_CHECKOUT = """
mount -t tmpfs nothing "$BUILD"
mount -t tmpfs nothing "$ROOT"
LD_PRELOAD=libclshim.so ./app > cold
clshim wait
LD_PRELOAD=libclshim.so ./app > warm
clshim stats --json > stats
clshim trace -o recorded -- ./app > traced
clshim report recorded --json > report
man clshim > page
"""


def make(machine, *arguments, **options):
    # -o: tests that run at the same time use the build, so leave it as it is.
    return machine.alone("make", "-s", "-C", ROOT, "-o", "all", f"BUILD={BUILD}", *arguments, **options)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def as_root_of_a_private_system(machine, script):
    (machine.root / "layers").mkdir()
    shutil.copy(program("doors/linked"), machine.work / "app")
    root = [] if os.geteuid() == 0 else ["--map-root-user"]
    machine.alone("unshare", *root, "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
                  "sh", "-euc", PRIVATE_SYSTEM + script, timeout=900,
                  LAYERS=machine.root / "layers", WORK=machine.work, ROOT=ROOT, BUILD=BUILD)


def assert_it_worked(machine):
    said = {name: (machine.work / name).read_text() for name in ("cold", "warm", "stats", "report", "page")}
    assert said["cold"] == said["warm"] and said["warm"].endswith("2\n4\n6\n")
    stats = json.loads(said["stats"])
    assert (stats["misses"], stats["hits"]) == (1, 1)
    assert json.loads(said["report"])["launches"] == 3
    assert "SUBCOMMANDS" in said["page"]


@pytest.fixture
def package(machine):
    """Made from links to the build, so that tests do not share a staging folder."""
    build = machine.root / "build"
    build.mkdir()
    for name in ("clshim", "libclshim.so", "libclshim-trace.so", "man"):
        (build / name).symlink_to(BUILD / name)
    make(machine, f"BUILD={build}", "deb")
    [package] = build.glob("*.deb")
    return package


def test_install_and_uninstall_under_destdir(machine):
    stage = machine.work / "it's a stage"
    (stage / "opt/x/bin").mkdir(parents=True)
    (stage / "opt/x/bin/other").touch()
    for _ in range(2):
        make(machine, "install", f"DESTDIR={stage}", "PREFIX=/opt/x/")
    installed = files_under(stage / "opt/x")
    assert FILES <= installed
    assert all(name.startswith("share/doc/") for name in installed - FILES - {"bin/other"})
    make(machine, "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/x")
    assert files_under(stage) == {"opt/x/bin/other"}


def test_an_installed_tree_may_be_moved(machine):
    make(machine, "install", f"DESTDIR={machine.work}", "PREFIX=~/.local")
    moved = (machine.work / machine.home.relative_to("/") / ".local").rename(machine.work / "moved")
    for _ in range(2):
        machine.waited(moved / "bin/clshim", "run", "--", program("doors/linked"))
    assert machine.stats()["hits"] == 1
    assert machine.alone(moved / "bin/clshim", "run", "printenv", "LD_PRELOAD").stdout.startswith(str(moved))


def test_a_relative_prefix_is_refused(machine):
    assert "absolute" in make(machine, "install", f"DESTDIR={machine.work}/", "PREFIX=here", status=2).stderr
    assert not files_under(machine.work)


def test_the_package_names_what_it_needs(machine, package):
    version = machine.clshim("--version").stdout.split()[1]
    assert package.name.startswith(f"clshim_{version}_")
    depends = machine.alone("dpkg-deb", "--field", package, "Depends").stdout
    for name in ("libc6 (>=", "liblttng-ust", "libbabeltrace2", "libjansson", "libcurl", "libopencl1",
                 "lttng-tools"):
        assert name in depends
    listing = machine.alone("dpkg-deb", "--contents", package).stdout
    assert set(re.findall(r"^\S+ \S+", listing, re.M)) == {
        "drwxr-xr-x root/root", "-rwxr-xr-x root/root", "-rw-r--r-- root/root"}


def test_installed_from_the_package(machine, package):
    as_root_of_a_private_system(machine, f"""
        dpkg --install {shlex.quote(str(package))}
        {WITHOUT_THE_CHECKOUT}
        dpkg --purge clshim
        test ! -e /usr/lib/libclshim.so
    """)
    assert_it_worked(machine)


def test_installed_from_a_clone_that_is_then_deleted(machine):
    """The repository is made of the files as they are now, so uncommitted work is tested too."""
    as_root_of_a_private_system(machine, f"""
        git init -q --bare origin.git
        origin() {{ git --git-dir=origin.git --work-tree="$ROOT" "$@"; }}
        origin add --all
        origin -c user.name=test -c user.email=test@localhost commit -qm All
        git clone -q "file://$WORK/origin.git" clone
        make -s -C clone -j"$(nproc)" CFLAGS=-O0
        test -x clone/build/clshim
        git -C clone status --porcelain > changes
        test ! -e /usr/local/lib/libclshim.so
        make -s -C clone install PREFIX="$WORK/private" > advice
        make -s -C clone install >> advice
        rm -rf clone private
        {WITHOUT_THE_CHECKOUT}
    """)
    assert_it_worked(machine)
    assert (machine.work / "changes").read_text() == ""
    assert re.findall(r"LD_PRELOAD=(\S+)", (machine.work / "advice").read_text()) == [
        f"{machine.work}/private/lib/libclshim.so", "libclshim.so"]


def test_a_missing_library_is_named_with_the_remedy(machine):
    build = machine.work / "build"
    done = make(machine, f"BUILD={build}", f"{build}/clshim", PKG_CONFIG_LIBDIR=machine.work, status=2)
    assert "jansson" in done.stderr and "tests/setup.sh build" in done.stderr and "error:" not in done.stderr
    done = make(machine, f"BUILD={build}", f"{build}/libclshim.so", "CPPFLAGS=-nostdinc", status=2)
    assert "CL/cl_icd.h" in done.stderr and "tests/setup.sh build" in done.stderr
