"""Words that could be misread, faults in the person's language, and work not done twice."""

import re
from datetime import datetime
from pathlib import Path

import pytest

from fold.gateway.apps.vault.compile import likeness
from fold.gateway.apps.vault.compile.pipeline import compile_now
from fold.gateway.apps.vault.inbox.capture import Collector
from fold.gateway.apps.vault.times import read_moment
from tests.support.vault import NOW, ZONE, command, fresh_vault, write
from tests.support.vault_compile import BREAD, OTHERS, fill


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    for name in "abcdef":
        (tmp_path / "drop" / f"{name}.txt").write_text(name.replace("f", "e"))
    return tmp_path / "drop"


def test_a_folder_or_a_mistyped_file_beside_a_thought_is_not_part_of_it(tmp_path, drop):
    vault = fresh_vault(tmp_path / "vault")
    assert command(vault, "capture", "A thought", drop, "gone.pdf") == 1
    assert sorted(note.text for note in vault.notes()) == ["A thought", *"abcde"]


def test_a_folder_is_captured_without_listing_the_inbox_for_each_file(tmp_path, drop):
    vault, listed = fresh_vault(tmp_path / "vault"), []
    notes = vault.notes
    vault.notes = lambda kind: listed.append(kind) or notes(kind)
    assert [each.new for each in Collector(vault).folder(drop, NOW)] == [True] * 5 + [False]
    assert listed == ["raw"]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("晚上12点", (4, 0, 0)),
        ("晚上1点", (4, 1, 0)),
        ("晚上8点", (3, 20, 0)),
        ("上午12点", (3, 12, 0)),
    ],
)
def test_the_ends_of_a_chinese_day(said, meant):
    assert read_moment(f"2026年11月3日 {said}", ZONE) == datetime(2026, 11, *meant, tzinfo=ZONE)


def test_words_cut_off_by_a_hash_are_a_fault(tmp_path, capsys):
    vault = fresh_vault(tmp_path)
    front = 'cost: "PR #1" # mine\nsituation: Merged PR #12 unread\ntrigger: |\n  a: b #2\n'
    write(vault, "30-Fault/errors/a.md", f"---\n{front}---\n")
    assert command(vault, "check") == 1
    fault, _ = capsys.readouterr().out.splitlines()
    assert fault.startswith("30-Fault/errors/a.md:3: ") and "#12" in fault


def test_faults_are_told_in_chinese(tmp_path, capsys):
    vault = fresh_vault(tmp_path, lang="zh", modle={})
    fronts = (
        *("severity: 9", "severity: x", "root_cause: {category: fate}", "cost: a: b", "type: x"),
        *("occurred_at: 03/04/2026", "occurred_at: x", "serverity: 1", "related_kp: x"),
        *("cost: 1\ncost: 2", "severity：3", 'cost: "open', "cost: [1]", "cost: a #1"),
    )
    for n, front in enumerate(fronts):
        write(vault, f"30-Fault/errors/{n}.md", f"---\n{front}\n---\n")
    command(vault, "check")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(fronts) + 2
    assert [line for line in lines if re.search("[a-z]+ [a-z]+ [a-z]+", line)] == []
    vault.notes()
    assert "0.md:2: severity 是 '9'" in capsys.readouterr().err


def test_clusters_are_worked_out_only_when_something_changed(tmp_path, monkeypatch):
    vault = fresh_vault(tmp_path)
    fill(vault, BREAD)
    compile_now(vault, NOW)
    with monkeypatch.context() as patched:
        patched.delattr(likeness, "Likeness")
        assert compile_now(vault, NOW).steps["clusters"].counts["kept"] == 1
    (vault.root / vault.notes("cluster")[0].path).unlink()
    assert compile_now(vault, NOW).steps["clusters"].counts["made"] == 1
    fill(vault, OTHERS)
    assert compile_now(vault, NOW).steps["clusters"].counts["made"] == 1


def test_a_report_counts_the_mistakes_that_no_run_has_taken(tmp_path, capsys):
    vault = fresh_vault(tmp_path)
    for day in (20, 27):
        write(
            vault, f"2026-10-{day}.md", "## Mistakes\n- Deployed on Friday with no rollback plan\n"
        )
    for _ in range(2):
        command(vault, "report", "month", "--day", "2026-10-01")
    page = Path(capsys.readouterr().out.splitlines()[0]).read_text("utf-8")
    assert "No error has recurred" not in page and len(vault.notes("error")) == 2


def test_a_report_waits_for_no_run_and_needs_no_ledger(tmp_path):
    vault = fresh_vault(tmp_path)
    with vault.locked("run"):
        assert not command(vault, "report", "week")
    write(vault, "90-System/logs/days.json", "{")
    assert not command(vault, "report", "week")
