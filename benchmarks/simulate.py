"""`fold simulate` on the sample day, as a process."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import rig
from benchmarks.harness import Row, interleaved, report
from tests.support.homes import FIXTURES, Person

_CONFIG = """
[channels.phone]
url = "ntfy://127.0.0.1:1/me"

[quiet]
from = "23:00"
until = "07:00"
except = ["critical"]
"""


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        person, day = Person(Path(folder)), str(FIXTURES / "stories" / "day.jsonl")
        person.configure(_CONFIG)
        (times,) = interleaved(lambda: rig.fold(person, "simulate", day, "--json"), rounds=11)
    return [Row("`fold simulate`, a day of 122 updates, median", median(times), "ms", 1000)]


if __name__ == "__main__":
    report(measure())
