"""Another program's write, at a chosen step of ours."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from fold.gateway.base import swapping

_STEPS = [(Path, "read_bytes"), (Path, "rename"), (Path, "replace"), (Path, "unlink"), (os, "link")]


def in_place(path, data):
    path.write_bytes(data)


def renamed_over(path, data):
    (draft := path.with_name("their draft")).write_bytes(data)
    draft.replace(path)


@contextmanager
def before_each_step(acts, within=""):
    """Call `acts[n]` before the nth call that reads, renames or removes a file. Yields their names.

    Only paths that begin with `within` count.
    """
    steps, acting = [], []

    def watched(name, call):
        def step(path, *more, **how):
            if not acting and str(path).startswith(str(within)):
                steps.append(name)
                acting.append(True)
                acts.get(len(steps) - 1, lambda: None)()
                acting.clear()
            return call(path, *more, **how)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in (*_STEPS, (swapping, "_rename")):
            patch.setattr(owner, name, watched(name, getattr(owner, name)))
        yield steps
