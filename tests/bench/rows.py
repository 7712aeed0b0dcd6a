"""A measured figure with its baselines and target, as a line of the table and as JSON."""
import math
from dataclasses import asdict, dataclass, field
from typing import Literal

HEADINGS = ("clshim", "peer", "beside", "ratio", "target", "")


@dataclass(frozen=True)
class Target:
    of: Literal["figure", "ratio"]
    bound: Literal["at most", "at least"]
    limit: float


def at_most(limit: float) -> Target:
    return Target("figure", "at most", limit)


def at_least(limit: float) -> Target:
    return Target("figure", "at least", limit)


def ratio_at_most(limit: float) -> Target:
    return Target("ratio", "at most", limit)


def ratio_at_least(limit: float | None) -> Target | None:
    return None if limit is None else Target("ratio", "at least", limit)


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{min(max(decimals, 0), 3)}f}"


@dataclass
class Row:
    name: str
    figure: float
    unit: str
    baselines: dict[str, float] = field(default_factory=dict)
    # Against the first baseline: the figure over it is a cost, and it over the figure is a gain.
    compare: Literal["cost", "gain"] | None = None
    target: Target | None = None
    peer: float | None = None
    # Stands for the ratio of the medians, where that would be lost in the noise.
    paired: float | None = None
    noise: float | None = None

    @property
    def ratio(self) -> float | None:
        if not self.compare or self.paired:
            return self.paired
        baseline = next(iter(self.baselines.values()))
        return self.figure / baseline if self.compare == "cost" else baseline / self.figure

    @property
    def met(self) -> bool | None:
        if not self.target:
            return None
        value = getattr(self, self.target.of)
        return value <= self.target.limit if self.target.bound == "at most" else value >= self.target.limit

    def amount(self, value: float | None) -> str:
        return "" if value is None else f"{number(value)} {self.unit}"

    def cells(self) -> tuple[str, ...]:
        ratio = target = ""
        if self.ratio and self.compare == "gain":
            ratio = f"{number(max(self.ratio, 1 / self.ratio))}x {'slower' if self.ratio < 1 else 'faster'}"
        elif self.ratio and self.noise is not None:
            ratio = f"{self.ratio:.3f}x +-{self.noise:.3f}"
        elif self.ratio:
            ratio = f"{number(self.ratio)}x"
        if self.target:
            unit = f" {self.unit}" if self.target.of == "figure" else "x"
            target = f"{self.target.bound} {round(self.target.limit, 2 if self.noise is None else 3):g}{unit}"
        beside = ", ".join(f"{name} {number(value)}" for name, value in self.baselines.items())
        verdict = {None: "", True: "met", False: "MISSED"}[self.met]
        return self.name, self.amount(self.figure), self.amount(self.peer), beside, ratio, target, verdict

    def record(self) -> dict[str, object]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}


def table(title: str, rows: list[Row]) -> str:
    """Columns that would be empty are left out."""
    if not rows:
        return f"{title}: not for this driver"
    cells = [row.cells() for row in rows]
    columns = [(heading, *column) for heading, column in zip((title, *HEADINGS), zip(*cells)) if any(column)]
    widths = [max(map(len, column)) for column in columns]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in zip(*columns)]
    return "\n".join([lines[0], "-" * max(map(len, lines)), *lines[1:]])
