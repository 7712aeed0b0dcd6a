"""Real cache servers of a test's own, on free loopback ports: redis-server, and nginx with WebDAV.

Both give the same view of what they hold: names(), get(name) and put(name, value). A client needs url() and
`variables`."""
import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import time

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def make_key_file(path):
    path.write_text(secrets.token_urlsafe(32) + "\n")
    return path


def make_certificate(folder, host=f"IP:{HOST}", subject="test", before=()):
    """certificate.pem, which signs itself, and key.pem. `before` is a command to run openssl under."""
    subprocess.run([*before, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={subject}",
                    "-addext", f"subjectAltName={host}", "-keyout", "key.pem", "-out", "certificate.pem"],
                   cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem"


class Server:
    """A context manager. Subclasses give command(), and is_ready() once the port is the server's own."""

    def __init__(self, folder, tls=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.tls = folder, tls
        self.output = folder / "output"
        self.certificate = make_certificate(folder) if tls else None
        self.variables = {"SSL_CERT_FILE": self.certificate} if tls else {}

    def listens(self):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.is_ready():
                return True
            time.sleep(0.005)
        return False

    def start(self):
        """Also after stop(), on the same port."""
        with self.output.open("w") as output:
            self.process = subprocess.Popen([str(word) for word in self.command()], cwd=self.folder,
                                            stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        return self.listens()

    def __enter__(self):
        # Another test may take the port between our finding it and the server's binding it.
        for _ in range(5):
            self.port = free_port()
            if self.start():
                return self
            self.stop()
        raise RuntimeError(f"the server did not start:\n{self.output.read_text()}")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *exception):
        self.stop()


class Redis(Server):
    def __init__(self, folder, *options, tls=False):
        super().__init__(folder, tls)
        self.options = options

    def command(self):
        tls = ["--port", 0, "--tls-port", self.port, "--tls-cert-file", "certificate.pem", "--tls-key-file",
               "key.pem", "--tls-auth-clients", "no"]
        return ["redis-server", "--bind", HOST, *(tls if self.tls else ["--port", self.port]), "--save", "",
                "--unixsocket", "control", *self.options]

    def is_ready(self):
        return "eady to accept connections" in self.output.read_text()

    def url(self, credentials="", path=""):
        return f"{'rediss' if self.tls else 'redis'}://{credentials}{HOST}:{self.port}{path}"

    def cli(self, *words, value=None, options=()):
        """Runs one command, with `value` as its last argument, and returns the reply."""
        done = subprocess.run(["redis-cli", "-s", "control", "-e", "--raw", *options,
                               *(["-x"] if value is not None else []), *map(str, words)],
                              cwd=self.folder, input=value or b"", capture_output=True, timeout=60)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.removesuffix(b"\n")

    def names(self, options=()):
        return sorted(self.cli("KEYS", "*", options=options).decode().split())

    def get(self, name):
        return self.cli("GET", name)

    def put(self, name, value):
        self.cli("SET", name, value=value)

    def inflate(self, name, size):
        self.cli("SETRANGE", name, size - 1, "x")


NGINX_CONFIGURATION = """
daemon off;
master_process off;
pid pid;
error_log stderr;
events {{ worker_connections 512; }}
http {{
    log_format short '$msec $request_method $status $uri';
    access_log access short;
    map $request_method $written {{ PUT $uri; }}
    limit_req_zone $written zone=writes:1m rate=1r/s;
    limit_req_status 429;
    client_body_temp_path temporary;
    proxy_temp_path temporary;
    fastcgi_temp_path temporary;
    uwsgi_temp_path temporary;
    scgi_temp_path temporary;
    server {{
        listen {host}:{port} {tls};
        root root;
        location /clshim/ {{
            {methods}
            create_full_put_path on;
            client_max_body_size {limit};
            {rules}
        }}
    }}
}}
"""
TLS = "ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem"
# A rule: one write a second for each object, as on Cloudflare's R2.
ONE_WRITE_A_SECOND = "limit_req zone=writes;"


class Nginx(Server):
    def __init__(self, folder, rules="", tls=False, writable=True, limit="128m"):
        super().__init__(folder, tls)
        self.files = folder / "root/clshim"
        self.files.mkdir(parents=True, exist_ok=True)
        self.scheme = "https" if tls else "http"
        self.values = {"rules": rules, "tls": TLS if tls else "", "limit": limit,
                       "methods": "dav_methods PUT;" if writable else ""}

    def command(self):
        configuration = self.folder / "nginx.conf"
        # Even without workers, root's nginx gives its temporary folder to the configured user.
        configuration.write_text(("user root;" if os.getuid() == 0 else "") +
                                 NGINX_CONFIGURATION.format(host=HOST, port=self.port, **self.values))
        nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or "nginx"
        return [nginx, "-p", self.folder, "-c", configuration]

    def is_ready(self):
        return (self.folder / "pid").exists()

    def requests(self):
        """Each as its time, method, status and path."""
        return [(float(moment), method, int(status), path) for moment, method, status, path
                in map(str.split, (self.folder / "access").read_text().splitlines())]

    def url(self, credentials="", path="/clshim"):
        return f"{self.scheme}://{credentials}{HOST}:{self.port}{path}"

    def names(self):
        return sorted(path.name for path in self.files.iterdir())

    def get(self, name):
        return (self.files / name).read_bytes()

    def put(self, name, value):
        (self.files / name).write_bytes(value)

    def inflate(self, name, size):
        os.truncate(self.files / name, size)


@contextlib.contextmanager
def closed_port():
    """A port that refuses connections, and that nobody else can take meanwhile."""
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        yield reserved.getsockname()[1]
