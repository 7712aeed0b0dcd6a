"""The HTML report, in headless Chromium."""
from browser import HOSTILE, browse
from recording import MS, US, Application, Trace, record


def test_the_page_shows_findings_activity_histograms_and_a_table_that_sorts(machine):
    def script(app):
        app.build(100 * MS, reason=HOSTILE)
        app.build(US, request=2, outcome="bypass", reason="time-macro")
        app.transfer(1 << 20)
        app.batch(9, "slow", run=10 * MS)
        app.batch(20000, HOSTILE, run=US)
        app.batch(1, "once")
        app.batch(100, "mid", run=30 * US)
    record(machine.work / "trace", script, host=HOSTILE[:9])
    got = browse(machine, """{
        findings: texts(".finding h3"), evidence: texts(".finding li"), images: all("img").length,
        reasons: texts("#reasons .note"), verdict: texts(".message"),
        variants: texts("#variants td:first-child"),
        order: names(), most: sortBy("launches"), fewest: sortBy("launches"),
        slowest: sortBy("device.median_ns"),
        charts: all("#histograms svg").length, chosen: texts("#histograms h2"),
        clicked: (all("#kernels tbody tr")[1].click(), texts("#histograms h3")),
        bars: texts("#histograms rect.device"),
        areas: Object.fromEntries(all("#activity polygon").map(
            shape => [shape.getAttribute("class"), shape.getBBox().height])),
        deviceNs: report.activity.device.reduce((a, b) => a + b) * report.activity.bin_ns,
        overflow: document.documentElement.scrollWidth > innerWidth}""")
    assert got["findings"] == ["launch-bound60 ms · 24%"] and got["evidence"][0].startswith(HOSTILE)
    assert len(got["reasons"]) == 1 and "__DATE__" in got["reasons"][0] and "-D" in got["reasons"][0]
    assert got["verdict"][0].startswith("Device-bound: slow") and got["variants"][:2] == ["slow", HOSTILE]
    assert got["images"] == 0 and not got["overflow"]
    assert got["order"] == ["slow", HOSTILE, "mid", "once"]
    assert got["most"] == [HOSTILE, "mid", "slow", "once"] == got["fewest"][::-1]
    assert got["slowest"] == ["slow", "mid", HOSTILE, "once"]
    assert got["charts"] == 3 and "slow" in got["chosen"][0]
    assert got["clicked"][2] == "Device time median 30 µs, p99 30 µs"
    assert got["bars"] == ["27.6 µs to 32.8 µs: 99"]
    assert set(got["areas"]) == {"build", "memory", "launch", "transfer", "wait", "device"}
    assert all(got["areas"].values())
    assert abs(got["deviceNs"] - 114.1 * MS) < MS / 10


def test_the_page_of_several_processes_without_launches(machine):
    with Trace(machine.work / "trace") as trace:
        for pid in 1, 2:
            Application(trace, pid=pid, now=pid * 10**12).build()
    got = browse(machine,
                 '[texts(".healthy"), all("section").map(s => s.id), texts("#processes td:nth-child(2)")]')
    assert got == [["No habit stands out."],
                   ["verdict", "findings", "tiles", "activity", "histograms", "processes"], ["1", "2"]]


def test_the_page_stays_under_a_megabyte_and_says_what_it_left_out(machine):
    with Trace(machine.work / "trace") as trace:
        for pid in range(1, 2001):
            app = Application(trace, mode="host", pid=pid, now=pid * 10**9)
            app.build(MS, reason=f"reason {pid}" * 20)
            for host_ns in 1, 1, 10**8:
                app.launch(f"kernel{pid}" + "<" * 100, host_ns=host_ns)
    rows, notes = browse(machine, '[names().length, texts("#kernels .note")]')
    assert (machine.work / "page.html").stat().st_size < 1_000_000
    assert rows > 100 and notes[0].startswith(f"And {2000 - rows:,} more")


def test_kernels_that_one_call_creates_follow_each_other_in_the_chart(machine):
    def script(app):
        app.batch(1)
        app.now += 40 * MS
        for number in range(40):
            app.trace.add("kernel_create", app.now + number, pid=app.pid, tid=app.pid, kernel="k", host_ns=MS)
    record(machine.work / "trace", script)
    assert 0.99 < browse(machine, "Math.max(...report.activity.build)") < 1.01
