"""The archive's worker and remotes in a system that has glibc 2.28, an OpenCL loader, and nothing else."""
import shutil

import pytest

from distribution import GLIBC
from drivers import DEPS
from s3_server import S3, Prefix
from servers import Nginx, Redis, make_key_file

pytestmark = pytest.mark.needs("dist-x86_64/conda")
SOURCES = DEPS / "dist-x86_64"


@pytest.fixture
def system(tmp_path):
    root = tmp_path / "system"
    for name in "var", "lib64", "etc":
        (root / name).mkdir(parents=True)
    for name in GLIBC:
        shutil.copy(SOURCES / "conda/x86_64-conda-linux-gnu/sysroot/lib64" / name, root / "lib64")
    shutil.copy(SOURCES / "debian11/usr/lib/x86_64-linux-gnu/libOpenCL.so.1", root / "lib64")
    make_key_file(root / "etc/key")
    return root


@pytest.fixture
def compiles(machine_in, x86_64, system):
    """Runs a program on a new node with the fake driver, and returns how many builds it compiled."""
    def on_a_new_node(url, **variables):
        node = x86_64.install(machine_in(system, x86_64.unpacked, x86_64.programs))
        node.use({"OCL_ICD_VENDORS": x86_64.programs / "libfake.so"})
        node.env |= {"CLSHIM_REMOTE": url, "CLSHIM_REMOTE_KEY_FILE": "/etc/key"} | variables
        command = x86_64.programs / "fault_steps", 1
        assert node.clshim("run", "--", *command).stdout == node.alone(*command).stdout
        return node.stats()["compiled"]

    return on_a_new_node


@pytest.mark.needs("s3")
def test_s3(compiles, tmp_path):
    with S3(tmp_path / "server") as server:
        bucket = Prefix(server, "archive")
        assert [compiles(bucket.url(), **bucket.variables) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("kind, bundle", [(Nginx, "etc/ssl/certs/ca-certificates.crt"),
                                          (Redis, "etc/pki/tls/certs/ca-bundle.crt")], ids=["Debian", "RHEL"])
def test_tls_trusts_the_hosts_certificates(compiles, system, tmp_path, kind, bundle):
    with kind(tmp_path / "server", tls=True) as server:
        assert (compiles(server.url()), server.names()) == (1, [])
        (system / bundle).parent.mkdir(parents=True)
        shutil.copy(server.certificate, system / bundle)
        assert [compiles(server.url()) for _ in range(2)] == [1, 0]
