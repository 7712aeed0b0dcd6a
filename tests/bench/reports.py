"""How `clshim report` copes with a long trace."""
from report_speed import measure
from rig import Rig
from rows import Row, at_most, ratio_at_most

EVENTS = 10_000_000


def report(rig: Rig) -> list[Row]:
    """clshim report on 10 million events, once: speed, memory and the size of its page"""
    samples = rig.interleave({"report": lambda: measure(rig.empty("trace"), EVENTS)}, rounds=1)
    figures = samples.runs["report"][0]
    return [Row("reading 10 million events", figures["report_s"], "s",
                {"babeltrace2": figures["babeltrace_s"]}, "cost", ratio_at_most(2)),
            Row("peak memory", figures["peak_mib"], "MiB", target=at_most(200)),
            Row("HTML page", figures["html_bytes"] / 1000, "kB", target=at_most(1000))]
