"""https:// and rediss:// believe only a certificate that is in date, for the host, and vouched for."""
import os
import shutil
import subprocess

import pytest

from servers import Nginx, Redis, closed_port, make_certificate


@pytest.fixture(params=[Redis, Nginx])
def unstarted(request, fleet):
    return request.param(fleet.root / "server", tls=True)


def hashed_folder(folder, certificate):
    folder.mkdir(parents=True)
    shutil.copy(certificate, folder)
    subprocess.run(["openssl", "rehash", folder], check=True)
    return folder


def test_the_variables_name_an_authority(fleet, unstarted):
    other = make_certificate(fleet.root)
    with unstarted as server:
        url, certificate = server.url(), server.certificate
        assert fleet.refuses(url, "certificate cannot be trusted")
        assert fleet.refuses(url, "certificate cannot be trusted", SSL_CERT_FILE=other)
        assert fleet.refuses(url, "cannot be read", SSL_CERT_FILE=fleet.root / "missing")
        assert server.names() == []
        assert fleet.shares(url, 1, SSL_CERT_FILE=certificate, CURL_CA_BUNDLE=other)
        assert fleet.shares(url, 2, SSL_CERT_FILE=other, CURL_CA_BUNDLE=f"'{certificate}'\r")
        assert fleet.shares(url, 3, SSL_CERT_DIR=hashed_folder(fleet.root / "hashed", certificate))
        assert fleet.shares(url, 4, SSL_CERT_FILE=fleet.root / "missing", CURL_CA_BUNDLE=certificate)


@pytest.mark.parametrize("flaw, reason", [
    ({"host": "DNS:another.invalid"}, "for this host name"),
    ({"before": ["faketime", "-f", "-9d"]}, "has expired"),
    ({"before": ["faketime", "-f", "+9d"]}, "not valid yet; check this machine's clock"),
], ids=["host", "expired", "early"])
def test_a_trusted_certificate_with_a_flaw(fleet, unstarted, flaw, reason):
    make_certificate(unstarted.folder, **flaw)
    with unstarted as server:
        assert fleet.refuses(server.url(":hunter2@"), reason, **server.variables)
        assert server.names() == []


def test_the_hosts_certificates_are_found_wherever_its_distribution_keeps_them(fleet):
    """Each case is a mount namespace with an /etc that has just that."""
    def status(etc):
        user = [] if os.getuid() == 0 else ["--map-root-user"]
        shutil.copy("/etc/ld.so.cache", etc)
        return node.alone("unshare", "--mount", *user, "sh", "-c", 'mount --bind "$0" /etc && exec "$@"',
                          etc, node.command, "doctor", status=None).returncode

    def etc_with(place, certificate):
        etc = fleet.root / f"etc-{place.replace('/', '-')}"
        (etc / "ssl/certs").mkdir(parents=True)
        (etc / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(certificate, etc / place)
        return etc

    with Redis(fleet.root / "redis", tls=True) as redis:
        node = fleet.node(redis.url())
        for place in ("ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt", "ssl/ca-bundle.pem",
                      "pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "ssl/cert.pem"):
            assert status(etc_with(place, redis.certificate)) == 0, place
        assert status(etc_with("elsewhere.pem", redis.certificate)) == 1
        assert status(hashed_folder(fleet.root / "folder/ssl/certs", redis.certificate).parents[1]) == 0
        folder = hashed_folder(fleet.root / "both/ssl/certs", make_certificate(fleet.root, subject="other"))
        assert status(folder.parents[1]) == 1
        shutil.copy(redis.certificate, folder / "ca-certificates.crt")
        assert status(folder.parents[1]) == 0, "an authority that was added to the bundle alone"


def test_redis_with_a_password_a_database_and_a_proxy_for_the_web(fleet):
    with Redis(fleet.root / "redis", "--requirepass", "hunter2", tls=True) as redis, closed_port() as port:
        fleet.use(redis)
        assert fleet.shares(redis.url(":hunter2@", "/3"), 1, https_proxy=f"http://127.0.0.1:{port}")
        assert fleet.refuses(redis.url(":wrong@"), "refuses the user or password")


def test_the_usual_mistakes_with_redis_are_named(fleet):
    with Redis(fleet.root / "tls", tls=True) as redis:
        assert fleet.refuses(redis.url().replace("rediss", "redis"), "write rediss://")
    with Redis(fleet.root / "mutual", "--tls-auth-clients", "yes", "--tls-ca-cert-file", "certificate.pem",
               tls=True) as redis:
        assert fleet.refuses(redis.url(), "tls-auth-clients no", **redis.variables)
