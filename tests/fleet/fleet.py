"""Nodes on the fake driver that share a server, and servers that misbehave."""
import contextlib
import hashlib
import socketserver
import subprocess
import threading
from types import SimpleNamespace

import fake
from machine import SHIM, Machine, program
from servers import HOST, make_key_file

STEPS = program("fault_steps")


def sign(key_file, purpose, message):
    """The tag of docs/format.md, made without our code."""
    key = hashlib.blake2b(key_file.read_bytes().strip(), digest_size=32).digest()
    return hashlib.blake2b(purpose.encode() + b"\0" + message, key=key, digest_size=32).digest()


def zstd_frame(content):
    """Valid zstd, in blocks that are not compressed."""
    blocks = [content[at:at + 65536] for at in range(0, len(content), 65536)] or [b""]
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block
        for number, block in enumerate(blocks, 1))


def flip(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def start(machine, *command, **variables):
    return subprocess.Popen([str(word) for word in command], cwd=machine.work, text=True,
                            env=machine.environment(LD_PRELOAD=SHIM, **variables), stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)


class Fleet:
    def __init__(self, root):
        self.root = root
        self.key_file = make_key_file(root / "key")
        self.nodes = []

    def node(self, url=None, **variables):
        """A new machine with empty caches."""
        node = fake.use(Machine(self.root / f"node-{len(self.nodes)}"))
        if url:
            node.env |= {"CLSHIM_REMOTE": url, "CLSHIM_REMOTE_KEY_FILE": self.key_file}
        node.env |= variables
        self.nodes.append(node)
        return node

    def wait(self):
        """For the workers of applications that were started with start()."""
        for node in self.nodes:
            node.wait()

    def run(self, node, *programs):
        """Builds and runs numbered programs, and insists on what the driver alone gives."""
        expected = node.alone(STEPS, *programs, FAKE_REPORT=None).stdout
        done = node.shimmed(STEPS, *programs)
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
        seen.url = f"{scheme}://{seen.address}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield seen
        finally:
            closing.set()
            server.shutdown()
