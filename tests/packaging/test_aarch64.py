"""The aarch64 archive under qemu-user, in a Debian system with PoCL and LTTng."""
import pytest

from distribution import JOB, check_tracing
from drivers import DEPS, ROOT
from servers import Nginx, make_key_file

pytestmark = [pytest.mark.needs(name) for name in ("dist-aarch64/conda", "aarch64", "qemu")]


@pytest.fixture
def emulated(machine_in, aarch64):
    def make():
        machine = aarch64.install(machine_in("aarch64", aarch64.unpacked, aarch64.programs))
        machine.before = [ROOT / "tests/packaging/emulate.sh", DEPS / "qemu/usr/bin/qemu-aarch64-static"]
        machine.env["QEMU_CPU"] = "cortex-a72"
        return machine

    return make


def test_the_doors_the_pool_the_cache_and_the_unwinder_on_pocl(emulated, aarch64):
    """One test, since an emulated compile is slow."""
    machine, doors = emulated(), aarch64.programs / "doors"
    ways = [([doors / "linked"], {}),
            ([doors / "linked"], {}),
            ([doors / "host", doors / "plugin.so"], {}),
            ([doors / "host", "deepbind", doors / "plugin.so"], {}),
            ([doors / "dlsym"], {"LD_PRELOAD": None, "OPENCL_LAYERS": machine.shim}),
            # This loader has no layers, so only the dlsym hook can see the calls.
            ([doors / "dlsym"], {"LD_LIBRARY_PATH": doors / "old"}),
            # And this plugin is seen only if its calls are rebound.
            ([doors / "host", "deepbind", doors / "plugin.so"], {"LD_LIBRARY_PATH": doors / "old"})]
    for number, (command, variables) in enumerate(ways):
        machine.empty_driver_caches()
        done = machine.shimmed(*command, **variables)
        assert (done.stdout, done.stderr) == (JOB, "")
        stats = machine.stats()
        assert (stats["hits"], stats["compiled"], stats["kernels_recycled"]) == (number > 0, number == 0, 2)
    check_tracing(machine, doors / "linked")


def test_dlsym_still_knows_its_caller(emulated, aarch64):
    machine, probe = emulated(), aarch64.programs / "doors/probe"
    alone = machine.alone(probe).stdout
    assert alone.endswith("first\nsecond\n")
    assert machine.shimmed(probe).stdout == alone


def test_the_application_starts_a_worker_that_uploads(emulated, aarch64, tmp_path):
    node = emulated().use({"OCL_ICD_VENDORS": aarch64.programs / "libfake.so"})
    with Nginx(tmp_path / "server") as server:
        node.shimmed(aarch64.programs / "fault_steps", 1, CLSHIM_REMOTE=server.url(),
                     CLSHIM_REMOTE_KEY_FILE=make_key_file(node.work / "key"))
        assert len(server.names()) == 1
    assert "cannot start" not in node.log.read_text()
