"""Timing a subject beside its baseline, in one run, and printing the table."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Row:
    what: str
    value: float
    unit: str
    target: float | None = None  # the most that the ratio may be or, with no baseline, the value
    baseline: float | None = None
    against: str = ""

    @property
    def figure(self) -> float:
        return self.value / self.baseline if self.baseline else self.value

    @property
    def holds(self) -> bool:
        return self.target is None or self.figure <= self.target


def timed(work: Callable[[], object]) -> float:
    """Milliseconds."""
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def interleaved(*works: Callable[[], object], rounds: int, warm_up: int = 2) -> list[list[float]]:
    """Each work's times, taken in turn, so that a busy machine slows them all alike."""
    laps = [[timed(work) for work in works] for _ in range(warm_up + rounds)][warm_up:]
    return [list(times) for times in zip(*laps, strict=True)]


def p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def report(rows: Sequence[Row]) -> None:
    print("| What | Measured | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for row in rows:
        baseline = f"{row.baseline:.4g} {row.unit}, {row.against}" if row.baseline else ""
        ratio = f"{row.figure:.2f}" if row.baseline else ""
        target = "" if row.target is None else f"≤ {row.target:g} {'' if ratio else row.unit}"
        missed = "" if row.holds else " **missed**"
        cells = (row.what, f"{row.value:.4g} {row.unit}", baseline, ratio, target.strip() + missed)
        print(f"| {' | '.join(cells)} |")
