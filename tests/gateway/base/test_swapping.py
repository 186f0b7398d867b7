"""Another program writes, or the machine stops, before each step of replacing a file."""

import errno
import itertools
import os
import time
from contextlib import suppress

import pytest

from fold.gateway.agents.connect_files import Edit
from fold.gateway.base import swapping
from fold.gateway.base.swapping import edit_text, remove_unchanged, replace_unchanged
from fold.kernel.errors import FoldError
from tests.support.races import before_each_step, in_place, renamed_over

OLD, OURS, THEIRS = b"old\n", b"ours\n", b"theirs\n"


@pytest.fixture(params=["exchange", "exclusive rename", "hard links", "plain rename"])
def disk(request, monkeypatch):
    """The most that a disk can do: ext4 or APFS; Windows or exFAT; NFS; some FUSE drivers."""
    rename = swapping._rename
    able = {"exchange": ("exchange", "exclusive"), "exclusive rename": ("exclusive",)}

    def limited(one, other, how):
        return how in able.get(request.param, ()) and rename(one, other, how)

    def no_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(swapping, "_rename", limited)
    if request.param != "hard links":
        monkeypatch.setattr(os, "link", no_link)
    return request.param


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fresh(tmp_path, name, data=OLD):
    (folder := tmp_path / str(name)).mkdir()
    if data is not None:
        (folder / "笔记.md").write_bytes(data)
    return folder / "笔记.md"


def appended(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_an_unchanged_file_is_replaced_and_keeps_its_permissions(tmp_path, disk):
    path = tmp_path / ("长" * 80 + ".md")
    assert replace_unchanged(path, OLD, None)
    path.chmod(0o640)
    assert not replace_unchanged(path, OURS, None) and not replace_unchanged(path, OURS, THEIRS)
    assert replace_unchanged(path, OURS, OLD)
    assert (files(tmp_path), path.stat().st_mode & 0o777) == ({path.name: OURS}, 0o640)
    assert not remove_unchanged(path, OLD) and remove_unchanged(path, OURS)
    assert not replace_unchanged(path, OURS, OLD) and files(tmp_path) == {}


@pytest.mark.parametrize("write", [in_place, renamed_over, appended])
@pytest.mark.parametrize(("old", "new"), [(OLD, OURS), (None, OURS), (OLD, None)])
def test_a_write_before_any_step_stays_in_the_file(tmp_path, disk, write, old, new):
    for step in itertools.count():
        path = fresh(tmp_path, step, old)
        with before_each_step({step: lambda path=path: write(path, THEIRS)}) as steps:
            done = replace_unchanged(path, new, old) if new else remove_unchanged(path, old)
        if step >= len(steps):
            break
        if disk == "plain rename" and steps[step - 1 : step + 1] == ["link", "rename"]:
            continue  # such a disk has no way to take a name only if it is free
        assert path.read_bytes().endswith(THEIRS), steps[: step + 1]
        assert not any(name.startswith(".") for name in files(path.parent))
        if write is appended and (kept := new if done else old):
            assert kept in b"".join(files(path.parent).values())
        if disk == "exchange" and new:
            assert list(files(path.parent)) == [path.name]
    assert done and step > 1


@pytest.mark.parametrize("write", [in_place, renamed_over])
def test_a_second_write_while_the_first_is_put_back_is_kept_too(tmp_path, disk, write):
    for first, second in itertools.combinations(range(16), 2):
        path = fresh(tmp_path, (first, second))
        acts = {first: lambda path=path: write(path, THEIRS)}
        with before_each_step(acts | {second: lambda path=path: write(path, b"last")}) as steps:
            replace_unchanged(path, OURS, OLD)
        unguarded = disk == "plain rename" and steps[second - 1 : second + 1] == ["link", "rename"]
        if second < len(steps) and not unguarded:
            found = files(path.parent)
            assert path.name in found and b"last" in found.values(), steps[: second + 1]
            assert all(name.endswith(path.name) for name in found)


def test_a_crash_before_any_step_leaves_a_whole_version_in_sight(tmp_path, disk):
    path, seen = fresh(tmp_path, "crash"), []
    with before_each_step(dict.fromkeys(range(99), lambda: seen.append(files(path.parent)))):
        assert replace_unchanged(path, OURS, OLD)
    assert len(seen) > 2
    for found in seen:
        shown = [data for name, data in found.items() if name.endswith(path.name)]
        assert shown and set(shown) <= {OLD, OURS}
        assert path.name in found or disk != "exchange"


def test_a_writer_that_has_emptied_the_file_finishes_in_it(tmp_path, disk):
    path, opened = fresh(tmp_path, "slow"), []
    with before_each_step({1: lambda: opened.append(path.open("wb"))}):
        assert not replace_unchanged(path, OURS, OLD)
    with opened[0] as file:
        file.write(THEIRS)
    assert files(path.parent) == {path.name: THEIRS}


def test_a_writer_that_has_only_opened_the_file_is_waited_for(tmp_path, monkeypatch):
    path = fresh(tmp_path, "open")
    monkeypatch.setattr(swapping, "_WRITER_PATIENCE", 60)
    with path.open("ab") as file:

        def finish(_):
            if not file.closed:
                file.write(THEIRS)
                file.close()

        monkeypatch.setattr(time, "sleep", finish)
        assert not replace_unchanged(path, OURS, OLD)
    assert files(path.parent) == {path.name: OLD + THEIRS}


def test_the_old_file_goes_back_when_the_new_one_cannot_be_moved(tmp_path, monkeypatch):
    def scanned(one, other, how):  # as on Windows, while a virus scanner reads the draft
        if how == "exclusive" and one.suffix == ".tmp":
            raise PermissionError
        return False

    monkeypatch.setattr(swapping, "_rename", scanned)
    path = fresh(tmp_path, "scanned")
    with pytest.raises(PermissionError):
        replace_unchanged(path, OURS, OLD)
    assert files(path.parent) == {path.name: OLD}


def test_an_edit_is_made_again_to_a_text_that_was_saved_meanwhile(tmp_path):
    theirs = "théirs\r\n".encode("utf-16")
    for step in itertools.count():
        path = fresh(tmp_path, step)
        with before_each_step({step: lambda path=path: renamed_over(path, theirs)}) as steps:
            edit_text(path, lambda text: text + "ours\n")
        if step >= len(steps):
            break
        # Either our edit is made to their text, or their save came after it.
        assert path.read_bytes() in (theirs, "théirs\r\nours\r\n".encode("utf-16"))
        assert step or path.read_bytes() != theirs
    assert step > 1 and files(path.parent) == {path.name: OLD + OURS}


@pytest.mark.parametrize("after", [OURS, None])
def test_an_agents_own_save_outlasts_an_edit_of_its_settings(tmp_path, after):
    for step in itertools.count():
        path = fresh(tmp_path, step)
        save = {step: lambda path=path: renamed_over(path, THEIRS)}
        with before_each_step(save) as steps, suppress(FoldError):
            Edit(path, OLD, after).apply()
        if step >= len(steps):
            break
        assert path.read_bytes() == THEIRS, steps[: step + 1]
    assert step > 1
