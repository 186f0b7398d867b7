"""Runs every benchmark, or those that the arguments name."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.harness import report

found = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "__main__"]
for name in sys.argv[1:] or found:
    if measure := getattr(import_module(f"benchmarks.{name}"), "measure", None):
        print(f"\n## {name}\n", flush=True)
        report(measure())
