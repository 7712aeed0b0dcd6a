"""Writes CTF traces laid out as LTTng's, with times that a test chooses, and a model of an application."""
import struct
import uuid
from pathlib import Path

US, MS, SECOND = 10**3, 10**6, 10**9
BOOT = 1_700_000_000 * SECOND
PACKET_BYTES = 1 << 20

# As in trace/provider/tracepoints.h, after pid and tid: a struct code, "s" for a string, or "3Q" for a range.
EVENTS = {
    "launch": "seq:Q kernel:s queue:Q device:Q work_dim:I global:3Q local:3Q host_ns:Q shim_ns:Q args_set:I "
              "args_unchanged:I args_bytes:Q args_ns:Q first:B status:i origin:I program:Q event_handle:Q",
    "device": "seq:Q queued:Q submit:Q start:Q end:Q untimed:I",
    "transfer": "seq:Q kind:s queue:Q device:Q bytes:Q blocking:B host_ns:Q status:i host:Q origin:I "
                "event_handle:Q",
    "wait": "kind:s queue:Q host_ns:Q origin:I",
    "build": "step:s outcome:s reason:s key:s request:Q host_ns:Q saved_ns:Q program:Q source:Q options:s",
    "kernel_create": "kernel:s recycled:B host_ns:Q program:Q",
    "memory": "kind:s handle:Q bytes:Q released:B live_bytes:Q number:Q host_ns:Q origin:I recycled:B "
              "copied:B",
    "error": "call:s status:i origin:I",
    "range": "action:I domain:s name:s id:Q thread:i ago_ns:Q",
    "stack": "origin:I weight:I frames:s script:s",
    "kernel": "program:Q kernel:s max_group:Q group_multiple:Q local_bytes:Q private_bytes:Q compute_units:Q "
              "device_type:Q required_group:Q",
    "depends": "event_handle:Q",
    "marker": "seq:Q queue:Q event_handle:Q",
    "user_event": "event_handle:Q status:i origin:I",
    "blocking": "kind:s queue:Q origin:I",
    "thread": "name:s",
}

METADATA = """/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := uint8_t;
typealias integer {{ size = 32; align = 8; signed = false; }} := uint32_t;
typealias integer {{ size = 32; align = 8; signed = true; }} := int32_t;
typealias integer {{ size = 64; align = 8; signed = false; }} := uint64_t;
trace {{
    major = 1; minor = 8; uuid = "{uuid}"; byte_order = le;
    packet.header := struct {{ uint32_t magic; uint32_t stream_id; uint64_t stream_instance_id; }};
}};
env {{ hostname = "{host}"; domain = "ust"; }};
clock {{ name = "monotonic"; freq = 1000000000; offset = {boot}; absolute = true; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.monotonic.value; }} := stamp_t;
stream {{
    id = 0;
    event.header := struct {{ uint8_t id; stamp_t timestamp; }};
    packet.context := struct {{
        stamp_t timestamp_begin; stamp_t timestamp_end; uint64_t content_size; uint64_t packet_size;
        uint64_t events_discarded;
    }};
}};
"""
PACKET_HEADER = struct.Struct("<IIQQQQQQ")
DECLARATIONS = {"Q": "uint64_t _{};", "I": "uint32_t _{};", "i": "int32_t _{};", "B": "uint8_t _{};",
                "s": "string _{};", "3Q": "uint64_t _{}[3];"}


def encoder(code):
    if code == "s":
        return lambda text: (text if isinstance(text, bytes) else (text or "").encode()) + b"\0"
    if code == "3Q":
        return lambda sizes: struct.pack("<3Q", *(sizes or (0, 0, 0)))
    return struct.Struct("<" + code).pack


class Trace:
    """One stream. Events are added in the order of their stamps, which count from the host's boot."""

    def __init__(self, folder, host="alpha", boot=BOOT, events=EVENTS, provider="clshim", version=1,
                 name=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.formats = {}
        metadata = METADATA.format(uuid=name or uuid.uuid4(), host=host, boot=boot)
        for number, (event, fields) in enumerate(events.items()):
            fields = [field.split(":") for field in f"pid:i tid:i {fields}".split()]
            self.formats[event] = number, [(key, encoder(code)) for key, code in fields]
            members = " ".join(DECLARATIONS[code].format(key) for key, code in fields)
            metadata += (f'event {{ name = "{provider}:{event}"; id = {number}; stream_id = 0; '
                         f'model.emf.uri = "clshim:events:{version}"; '
                         f'fields := struct {{ {members} }}; }};\n')
        (self.folder / "metadata").write_text(metadata)
        self.stream = self.folder / "channel_0"
        self.file = self.stream.open("wb")
        self.packet = bytearray()
        self.begin = self.end = None
        self.discarded = self.count = 0

    def add(self, event, stamp, **values):
        number, fields = self.formats[event]
        self.packet += struct.pack("<BQ", number, stamp)
        self.packet += b"".join([encode(values.get(key, 0)) for key, encode in fields])
        self.begin, self.end = self.begin or stamp, stamp
        self.count += 1
        if len(self.packet) >= PACKET_BYTES:
            self.end_packet()

    def end_packet(self):
        if self.packet:
            bits = 8 * (PACKET_HEADER.size + len(self.packet))
            self.file.write(PACKET_HEADER.pack(0xc1fc1fc1, 0, 0, self.begin, self.end, bits, bits,
                                               self.discarded))
            self.file.write(self.packet)
        self.packet, self.begin = bytearray(), None

    def discard(self, count):
        self.end_packet()
        self.discarded += count

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.end_packet()
        self.file.close()


class Application:
    """One thread that feeds in-order queues, as the shim would record it in a mode of CLSHIM_TRACE."""

    def __init__(self, trace, mode="device", pid=100, now=1000 * SECOND):
        self.trace, self.mode, self.pid, self.now = trace, mode, pid, now
        self.seq = self.changes = 0
        self.live = {}
        self.counts, self.free_at, self.unreported = {}, {}, []

    def call(self, event, host_ns, **values):
        self.now += host_ns
        self.trace.add(event, self.now, pid=self.pid, tid=self.pid, host_ns=host_ns, **values)

    def note(self, event, **values):
        """An event that takes no time."""
        self.trace.add(event, self.now, **{"pid": self.pid, "tid": self.pid} | values)

    def lines(self, *origins):
        """Gives each origin N the site app+0xN0."""
        for origin in origins:
            self.note("stack", origin=origin, weight=1, frames=f"{origin}1 - /app\n")

    def build(self, ns=300 * MS, request=1, outcome="miss", step="build", **values):
        self.call("build", ns, step=step, outcome=outcome, request=request, **values)

    def create(self, kernel="k", ns=US, **values):
        self.call("kernel_create", ns, kernel=kernel, **values)

    def allocate(self, size, ns=5 * US, origin=1, **values):
        self.live[self.changes + 1] = size
        self.memory(self.changes + 1, size, ns, origin=origin, **values)
        return self.changes

    def release(self, handle, ns=5 * US):
        self.memory(handle, self.live.pop(handle), ns, released=1)

    def memory(self, handle, size, ns, **values):
        self.changes += 1
        self.call("memory", ns, kind="buffer" if size else "view", handle=handle, bytes=size,
                  live_bytes=sum(self.live.values()), number=self.changes, **values)

    def fail(self, call, status):
        self.trace.add("error", self.now, pid=self.pid, tid=self.pid, call=call, status=status)

    def enqueue(self, name, queue, host_ns, delay, run):
        """Schedules a command, and returns how many of its name came before."""
        count = self.counts[name] = self.counts.get(name, -1) + 1
        self.seq += 1
        start = max(self.now + host_ns, self.free_at.get(queue, 0)) + delay
        self.free_at[queue] = start + run
        if self.mode == "device" or self.mode == "sampled" and (count < 8 or count % 256 == 0):
            self.unreported.append({"seq": self.seq, "queued": self.now, "submit": self.now + host_ns,
                                    "start": start, "end": start + run})
        return count

    def launch(self, kernel="k", run=MS, host_ns=3 * US, delay=US, queue=1, device=1, items=1024, **values):
        self.now += values.get("args_ns", 0)
        first = self.enqueue(kernel, queue, host_ns, delay, run) == 0
        self.call("launch", host_ns, seq=self.seq, kernel=kernel, queue=queue, device=device, work_dim=1,
                  first=first, **{"global": (items, 1, 1)}, **values)

    def transfer(self, size, kind="write", blocking=True, queue=1, **values):
        self.enqueue(kind, queue, 2 * US, US, 1 + size // 10)
        host_ns = self.free_at[queue] - self.now + 10 * US if blocking else 2 * US
        self.call("transfer", host_ns, seq=self.seq, kind=kind, queue=queue, device=1, bytes=size,
                  blocking=blocking, **values)
        if blocking:
            self.report_times()

    def finish(self, kind="finish", queue=1, **values):
        self.call("wait", max(self.free_at.get(queue, 0) - self.now, 0) + 15 * US, kind=kind, queue=queue,
                  **values)
        self.report_times()

    def report_times(self):
        for times in self.unreported:
            if times["end"] <= self.now:
                self.trace.add("device", self.now, pid=self.pid, tid=self.pid, **times)
        self.unreported = [times for times in self.unreported if times["end"] > self.now]

    def batch(self, count, *arguments, **values):
        for _ in range(count):
            self.launch(*arguments, **values)
        self.finish()


def record(folder, script, mode="device", **options):
    """Writes the trace of `script(application)`, and returns its folder."""
    with Trace(folder, **options) as trace:
        script(Application(trace, mode))
    return folder
