"""Reading a vault of 10,000 notes, beside parsing their front matter with PyYAML."""

import os
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from benchmarks.harness import Row, interleaved, report, timed
from benchmarks.vault import fill
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.vault import Vault
from tests.support.vault import fresh_vault


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        fill(fresh_vault(root))
        paths = list(root.rglob("*.md"))
        for path in paths:  # a file written in the last two seconds is always read
            os.utime(path, (1e9, 1e9))

        def plain() -> None:
            for path in paths:
                yaml.safe_load(path.read_text("utf-8").split("---\n")[1])

        def cold() -> None:
            shutil.rmtree(root / layout.CACHE, ignore_errors=True)
            assert len(Vault(root).notes()) == len(paths)

        baseline = timed(plain)
        works = (cold, lambda: Vault(root).notes(), lambda: Vault(root).notes("kp"))
        times = map(median, interleaved(*works, rounds=3, warm_up=0))
    what = ("All notes read and checked, no cache", "The same, cached", "One type, cached")
    return [
        Row(name, time, "ms", target, baseline, "`yaml.safe_load`")
        for name, time, target in zip(what, times, (0.6, 0.1, 0.05), strict=True)
    ]


if __name__ == "__main__":
    report(measure())
