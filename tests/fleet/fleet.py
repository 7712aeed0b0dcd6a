"""Nodes on the fake driver that share a server, and servers that misbehave."""
import contextlib
import ctypes
import hashlib
import os
import socketserver
import struct
import subprocess
import threading
from ctypes.util import find_library
from types import SimpleNamespace

import fake
from machine import SHIM, Machine, processes_with, program
from s3_server import credentials
from servers import HOST, make_key_file

STEPS = program("fault_steps")


def sign(key_file, purpose, message):
    """The tag of docs/remote.md, made without our code."""
    key = hashlib.blake2b(key_file.read_bytes().strip(), digest_size=32).digest()
    return hashlib.blake2b(purpose.encode() + b"\0" + message, key=key, digest_size=32).digest()


def zstd_frame(content):
    """Valid zstd, in blocks that are not compressed."""
    blocks = [content[at:at + 65536] for at in range(0, len(content), 65536)] or [b""]
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block
        for number, block in enumerate(blocks, 1))


def envelope(key_file, entry, version=2, size=None):
    """A remote entry as docs/remote.md describes it, made without our code."""
    header = b"clshim\0R" + struct.pack("<II", version, size or len(entry)) + entry[16:32]
    frame, nonce = zstd_frame(entry), os.urandom(24)
    if version == 1:
        return header + frame + sign(key_file, "entry", header + frame)
    sealed = ctypes.create_string_buffer(len(frame) + 16)
    ctypes.CDLL(find_library("sodium")).crypto_aead_xchacha20poly1305_ietf_encrypt(
        sealed, None, frame, ctypes.c_ulonglong(len(frame)), header, ctypes.c_ulonglong(len(header)), None,
        nonce, sign(key_file, "encryption", b""))
    return header + nonce + sealed.raw


def flip(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def start(machine, *command, **variables):
    return subprocess.Popen([str(word) for word in command], cwd=machine.work, text=True,
                            env=machine.environment(LD_PRELOAD=SHIM, **variables), stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)


def command_lines_with(variable):
    for process in processes_with(variable):
        with contextlib.suppress(OSError):
            yield (process / "cmdline").read_bytes()


class Fleet:
    def __init__(self, root):
        self.root = root
        self.key_file = make_key_file(root / "key")
        self.nodes = []
        self.variables = {}

    def use(self, server):
        """Gives the nodes from now on what they need for the server, beside its URL."""
        self.variables = server.variables
        return server

    def node(self, url=None, **variables):
        """A new machine with empty caches."""
        node = fake.use(Machine(self.root / f"node-{len(self.nodes)}"))
        if url:
            node.env |= {"CLSHIM_REMOTE": url, "CLSHIM_REMOTE_KEY_FILE": self.key_file}
        node.env |= self.variables | variables
        assert not str(url).lower().startswith("s3:") or any(
            node.env.get(name) for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")), "never ask Amazon"
        self.nodes.append(node)
        return node

    def wait(self):
        """For the workers of applications that were started with start()."""
        for node in self.nodes:
            node.wait(CLSHIM_REMOTE=None)

    def run(self, node, *programs):
        """Builds and runs numbered programs, and insists on what the driver alone gives.

        Only the node's worker uploads: `clshim wait` gets no remote."""
        expected = node.alone(STEPS, *programs, FAKE_REPORT=None).stdout
        done = node.shimmed(STEPS, *programs, wait=False)
        node.wait(CLSHIM_REMOTE=None)
        assert (done.stdout, done.stderr) == (expected, "")
        counts = fake.counts(node)
        return SimpleNamespace(compiles=counts["compiles"], loads=counts["binary_loads"],
                               log=node.log.read_text())

    def fresh(self, url, *programs, **variables):
        return self.run(self.node(url, **variables), *programs)

    def doctor(self, url, **variables):
        """The exit status and all the output."""
        done = self.node(url, **variables).clshim("doctor", status=None)
        return done.returncode, done.stdout + done.stderr

    def shares(self, url, number, **variables):
        """Whether a second node gets a new program from the first. Each secret has "hunter2" in it."""
        runs = [self.fresh(url, number, **variables) for _ in range(2)]
        status, advice = self.doctor(url, **variables)
        assert "hunter2" not in runs[0].log + runs[1].log + advice
        assert status == 0, advice
        return [run.compiles for run in runs] == [1, 0]

    def refuses(self, url, reason, **variables):
        """Whether a node compiles for itself, and its log and `doctor` both give the reason."""
        run = self.fresh(url, 99, **variables)
        status, advice = self.doctor(url, **variables)
        assert "hunter2" not in run.log + advice
        assert reason in run.log and reason in advice, run.log + advice
        return (run.compiles, status) == (1, 1)

    def traces_of_secrets(self, url, *secrets, **variables):
        """Those that show in the process list, a node's files or its reports, while it runs or afterwards."""
        node = self.node(url, **variables).use("pocl")

        def files():
            for path in node.root.rglob("*"):
                with contextlib.suppress(OSError):
                    yield path.read_bytes()

        with start(node, STEPS, 1, "pause") as application:
            application.stdout.readline()
            texts = list(command_lines_with(f"HOME={node.home}"))
            assert any(b"worker" in line for line in texts) and list(node.cache.glob("pending/*"))
            texts += files()
        node.wait()
        assert "remote: uploaded" in node.log.read_text()
        texts += files()
        texts += [node.clshim(name, *form).stdout.encode() for form in ([], ["--json"])
                  for name in ("config", "stats", "list", "explain", "doctor")]
        return [secret for secret in (self.key_file.read_text().strip(), *secrets)
                if any(secret.encode() in text for text in texts)]


@contextlib.contextmanager
def impostor(scheme, behave):
    """A server that hands each connection to behave(socket, closing), where `closing` is an Event."""
    closing = threading.Event()
    seen = SimpleNamespace(connections=0)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            seen.connections += 1
            with contextlib.suppress(OSError):
                behave(self.request, closing)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as server:
        seen.address = f"{HOST}:{server.server_address[1]}"
        seen.url, seen.variables = f"{scheme}://{seen.address}", {}
        if scheme == "s3":
            seen.url = "s3://bucket/prefix"
            seen.variables = credentials("writer") | {"AWS_ENDPOINT_URL": f"http://{seen.address}"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield seen
        finally:
            closing.set()
            server.shutdown()


def misses_and_stalls_uploads(connection, closing):
    """For an HTTP impostor."""
    if connection.recv(4096).startswith(b"PUT"):
        closing.wait()
    connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
