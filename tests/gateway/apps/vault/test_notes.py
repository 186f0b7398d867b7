"""Notes as people write them are read, and an edit disturbs nothing else."""

import codecs
import os
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fold import FoldError
from fold.gateway.apps.vault import disk, note_cache, yamlread, yamlwrite
from fold.gateway.apps.vault.times import read_moment
from fold.gateway.apps.vault.vault import MACHINE, PERSON, Vault
from tests.support.races import before_each_step, in_place, renamed_over
from tests.support.vault import NOW, ZONE, add, fresh_vault, write

PATH = "30-Fault/errors/延期.md"
ERROR = """\
---
# 这条很疼
type: error
situation:   '需求方口头同意了降级方案'   # 没有书面确认
occurred_at: 2026/10/12

root_cause:
    text: 没有确认   # 初稿
    status: proposed
related_kp: [a,   b]
severity: 4
---
# 延期两周

正文，最后一行没有换行。"""
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gbk": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "blank first line": lambda text: f"\n{text}".encode(),
}


@pytest.fixture
def vault(tmp_path):
    return fresh_vault(tmp_path)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_an_edit_changes_only_its_own_bytes(vault, save):
    file = write(vault, PATH, save(ERROR))
    (note,) = vault.notes("error")
    assert (note.id, note.title) == ("延期", "延期两周")
    assert note.fields["situation"] == "需求方口头同意了降级方案"
    assert note.fields["occurred_at"] == date(2026, 10, 12)
    cause = {**note.fields["root_cause"], "status": "confirmed"}
    vault.edit(note, {"root_cause": cause, "severity": None, "cost": "两周"}, by=PERSON)
    wanted = ERROR.replace("proposed", "confirmed").replace("severity: 4", "cost: 两周")
    assert file.read_bytes() == save(wanted)


@pytest.mark.parametrize(
    ("spelling", "hour", "minute"),
    [
        *((day, 0, 0) for day in ("2026-11-3", "2026/11/03", "2026.11.3", "20261103")),
        *((day, 0, 0) for day in ("2026年11月3日 周二", "２０２６－１１－０３", "[[2026-11-03]]")),
        *((day, 0, 0) for day in ("3 Nov 2026", "Tuesday, November 3rd, 2026", "03-Nov-2026")),
        ("2026-11-03T09:12", 9, 12),
        ("2026-11-03 01:12:00Z", 9, 12),
        ("2026-11-02T20:12:00.000-0500", 9, 12),
        ("Nov 3, 2026 9:12 PM", 21, 12),
        ("2026年11月3日 下午3点", 15, 0),
    ],
)
def test_spellings_of_a_time(spelling, hour, minute):
    assert read_moment(spelling, ZONE) == datetime(2026, 11, 3, hour, minute, tzinfo=ZONE)


def test_a_day_and_month_are_not_guessed_at():
    assert read_moment("13/11/2026", UTC) == read_moment("11/13/2026", UTC)
    with pytest.raises(ValueError, match="2026-03-11 or 2026-11-03"):
        read_moment("03/11/2026", UTC)


@pytest.mark.parametrize(
    ("front", "line", "cause"),
    [
        ("a:\n\tb: 1", 3, "a tab"),
        ("a: 1\nb：2\nc: 3", 3, "full-width"),
        ("a:\xa01\nb: 2", 3, "the line above"),
        ("a: He said: no", 2, "needs quotes"),
    ],
)
def test_a_common_slip_is_named(vault, front, line, cause):
    write(vault, PATH, f"---\n{front}\n---\n")
    with pytest.raises(FoldError, match=f"md:{line}: .*{cause}"):
        vault.read(PATH)


def test_a_note_needs_no_front_matter(vault):
    write(vault, "50-Output/daily/2026-11/2026-11-02.md", "Slept badly.")
    write(vault, "40-Learn/kp/Raft.md", "---\n\nA rule above and below.\n\n---\n")
    write(vault, "Films/Alien.md", "---\ntype: review\nrating: no\nat: 12:30\n---\n")
    point, day, film = vault.notes()
    assert (day.type, day.fields["date"], day.body) == ("daily", date(2026, 11, 2), "Slept badly.")
    assert (point.type, point.fields["mastery"]) == ("kp", "L0") and "A rule" in point.body
    assert (film.type, film.fields["rating"], film.fields["at"]) == ("note", "no", "12:30")
    day = vault.edit(day, {"lessons_learned": ["Sleep"]}, by=MACHINE)
    assert (day.fields["lessons_learned"], day.body) == (["Sleep"], "Slept badly.")


def test_links_and_loose_values_are_understood(vault):
    front = (
        'mastery: l2\nsymptom_tags: 竞态，可见性\ndeps:\n- [[a]]\n- kp_id: "[[40-Learn/kp/b|B]]"\n'
    )
    write(vault, "40-Learn/kp/c.md", f"---\n{front}  kind: Hard\ntitle: 1984\n---\n")
    (note,) = vault.notes()
    assert (note.title, note.fields["mastery"]) == ("1984", "L2")
    assert note.fields["symptom_tags"] == ["竞态", "可见性"]
    assert note.fields["deps"] == [{"kp_id": "a", "kind": "soft"}, {"kp_id": "b", "kind": "hard"}]


@pytest.mark.parametrize(
    "front",
    [
        "{value: 0.5, title: A}\n",
        "  title: A\n  value: 0.5\n",
        "title: &name A\nalias: *name\nvalue: 0.5\n",
        '"title": A\n"value": 0.5\nmade: 2026-02-30\n',
        "title: A\nvalue:\n",
    ],
)
def test_unusual_yaml_can_be_edited(vault, front):
    write(vault, "40-Learn/kp/a.md", f"---\n{front}---")
    before = vault.read("40-Learn/kp/a.md")
    after = vault.edit(before, {"value": 0.9, "tags": ["x"]}, by=MACHINE, append="More.")
    assert after.fields == {**before.fields, "value": 0.9, "tags": ["x"]}
    assert after.body == "More.\n"


_TEXT = st.text("a1 .:#-'\"\n\t[{&*é中😀\x85\x1b", max_size=8) | st.sampled_from(
    ["no", "null", "007", "1e3", "1e-3", "12:30", "2026-11-01", "---", "a\n---\nb", "0o7"]
)
_VALUE = st.recursive(
    _TEXT | st.integers(-9, 9) | st.booleans() | st.floats(0, 1) | st.just(NOW) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=5,
)
_FIELDS = st.dictionaries(st.sampled_from("abc"), _VALUE)


@settings(max_examples=80)
@given(_FIELDS, _FIELDS)
@example({"a": "x: *y", "b": "1\n{"}, {"b": [1]})
def test_any_change_reads_back_and_keeps_the_comments(before, after):
    text = "# top\n" + "".join(f"{yamlwrite.dump({k: v})}# under {k}\n" for k, v in before.items())
    assert (yamlread.load(text) or {}) == before
    changed = yamlwrite.change(text, before, after)
    assert (yamlread.load(changed) or {}) == after
    assert all(f"# under {key}\n" in changed for key in before) and changed.startswith("# top\n")


def test_an_edit_made_meanwhile_is_kept_or_wins(vault):
    file = write(vault, PATH, ERROR)
    seen = vault.read(PATH)
    file.write_text(theirs := ERROR.replace("severity: 4", "severity: 5") + "新的一行", "utf-8")
    for attempt in ({"changes": {"severity": 2}}, {"body": "mine"}):
        with pytest.raises(FoldError) as refusal:
            vault.edit(seen, **attempt, by=MACHINE)
        assert (refusal.value.code, file.read_text("utf-8")) == ("edit_conflict", theirs)
    after = vault.edit(seen, {"cost": "两周"}, by=MACHINE)
    assert (after.fields["severity"], after.fields["cost"]) == (5, "两周")
    assert after.body.endswith("新的一行")


def test_a_save_during_the_write_is_not_overwritten(vault, monkeypatch):
    file = write(vault, PATH, ERROR)
    monkeypatch.setattr(disk.os, "fsync", lambda _: file.write_text("Obsidian's"))
    with pytest.raises(FoldError) as refusal:
        vault.edit(PATH, {"severity": 2}, by=MACHINE)
    assert (refusal.value.code, file.read_text()) == ("edit_conflict", "Obsidian's")
    assert os.listdir(file.parent) == [file.name]


@pytest.mark.parametrize("save", [in_place, renamed_over])
def test_a_save_at_any_step_of_an_edit_is_kept(vault, save):
    theirs = (ERROR + "\nFrom Obsidian").encode()
    for step in range(12):
        file = write(vault, PATH, ERROR)
        acts = {step: lambda file=file: save(file, theirs)}
        with before_each_step(acts, file.parent) as steps, suppress(FoldError):
            vault.edit(PATH, {"severity": 2}, by=MACHINE)
        assert (b"From Obsidian" in file.read_bytes()) == (step < len(steps))
        assert os.listdir(file.parent) == [file.name]
    assert len(steps) < step


def test_an_edit_that_would_spoil_a_note_is_refused(vault):
    file = write(vault, PATH, ERROR)
    with pytest.raises(FoldError, match="severity"):
        vault.edit(PATH, {"severity": 9}, by=PERSON)
    assert file.read_text("utf-8") == ERROR


def test_settled_notes_are_parsed_once_and_the_cache_may_be_lost(vault, monkeypatch):
    add(vault, "kp", "a", retention={"due": "2026/11/3"}, created=NOW.astimezone(UTC))
    add(vault, "error", "b", "正文", occurred_at=date(2026, 10, 1))
    for file in vault.root.rglob("*.md"):
        os.utime(file, (1000, 1000))
    first, parsed, parse = Vault(vault.root).notes(), [], note_cache.parse
    monkeypatch.setattr(
        note_cache, "parse", lambda path, *a: parsed.append(path) or parse(path, *a)
    )
    assert Vault(vault.root).notes() == first
    assert Vault(vault.root).notes("kp")[0].fields["retention"]["due"].tzinfo is ZONE
    assert parsed == []

    os.utime(write(vault, "40-Learn/kp/a.md", "---\ntype: error\n---\n"), (2000, 2000))
    (vault.root / "30-Fault/errors/b.md").unlink()
    assert [note.id for note in Vault(vault.root).notes("error")] == ["a"] and len(parsed) == 1

    vault.cache("notes.memo").write_bytes(b"torn" * 1000)
    assert [note.id for note in Vault(vault.root).notes("error")] == ["a"]


def test_a_change_that_leaves_size_and_time_alone_is_seen(vault):
    future = (1 << 32, 1 << 32)
    for value in (0.1, 0.2):
        os.utime(write(vault, "40-Learn/kp/a.md", f"---\nvalue: {value}\n---\n"), future)
        assert vault.stamps() == {"40-Learn/kp/a.md": ""}
        assert vault.notes()[0].fields["value"] == value
