"""What grows large: the index beside its log, long lists beside a write, and a rebuild."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import decade, rig
from benchmarks.harness import Row, processor_time, report, size, timed
from fold import FoldStore
from fold.gateway.store.folder import FolderStorage
from fold.gateway.store.home import Home
from tests.support import growing
from tests.support.homes import FOLD, Person

GROWTH = {
    "20,000 updates of an item with a source of 100 KB": (growing.large_source, 20_000),
    "2,000 new titles on a long body, draft and summary": (growing.large_fields_in_turn, 2000),
    "500 open questions": (growing.crowded_board, 500),
    "1,000 updates among 60 details": (growing.large_family, 1000),
    "20,000 pending notes": (growing.notes, 20_000),
    "10,000 observations": (growing.observations, 10_000),
    "500 bodies of 100 KB": (growing.long_records, 500),
}
READS = {
    growing.notes: ("feedback", "state"),
    growing.observations: ("observations",),
    growing.long_records: ("history --item a",),
}


def measure() -> list[Row]:
    rows = []
    for what, (way, times) in GROWTH.items():
        with TemporaryDirectory() as folder:
            person = Person(Path(folder) / "home")
            growing.grow(person, way(size(times, 70)))
            index, log = growing.index_size(person) / 1e6, person.home.log.stat().st_size / 1e6
            rows.append(Row(f"The index after {what}", index, "MB", 3, log, "the log"))
            for command in READS.get(way, ()):
                rows += _beside_writes(person, command)
    return rows + _rebuild()


def _rebuild() -> list[Row]:
    with TemporaryDirectory() as folder:
        home = Home(Path(folder))
        shutil.copy(decade.past().log, home.log)
        store, storage = FoldStore(home, warn=lambda _: None), FolderStorage(home, print)
        present = processor_time(lambda: store.place({"id": "first"})) / 1000
        past = processor_time(storage.fill_gap) / 1000
    what = "A write to ten years of log with no index"
    return [Row(what, present, "s", None, present + past, "the whole rebuild")]


def _beside_writes(person: Person, command: str) -> list[Row]:
    line = [sys.executable, "-c", rig.PEAK, FOLD, *command.split(), "--home", str(person.path)]
    waits = []
    with subprocess.Popen(line, stdout=subprocess.PIPE) as reading:
        while reading.poll() is None:
            waits.append(timed(lambda: person.place("tick", summary=str(len(waits)))))
            time.sleep(0.02)
        peak = int(reading.communicate()[0]) / 1024
    return [
        Row(f"`fold {command}` there, peak memory", peak, "MB"),
        Row("The slowest write meanwhile", max(waits), "ms"),
    ]


if __name__ == "__main__":
    report(measure())
