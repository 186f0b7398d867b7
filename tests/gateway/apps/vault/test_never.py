"""What is never written, by any of the writer's doors."""

from datetime import date

import pytest

from fold import FoldError
from fold.gateway.apps.vault.vault import MACHINE, PERSON
from tests.support.vault import NOW, add, command, files, fresh_vault, write

CONFIRMED = {"text": "No written yes", "status": "confirmed"}
EVIDENCE = [{"kind": "recite"}]


@pytest.fixture
def vault(tmp_path):
    vault = fresh_vault(tmp_path / "vault")
    add(vault, "raw", "raw", "As it came.")
    add(vault, "spec", "core", "Me.")
    add(vault, "stage", "stage", timeline=[{"belief_then": "Easy"}])
    add(vault, "wiki", "published", "Checked.")
    add(vault, "wiki", "draft", status="draft")
    add(vault, "error", "open", root_cause={"text": "A guess"})
    add(vault, "error", "one", root_cause=CONFIRMED)
    add(vault, "error", "two", root_cause=CONFIRMED)
    add(vault, "principle", "offered", derived_from=["one", "two"], status="proposed")
    add(vault, "quote", "quote", text="Said.")
    add(vault, "verdict", "reviewed", verdict="skim", reviewed=True)
    add(vault, "kp", "kp", mastery="L3", mastery_evidence=EVIDENCE)
    add(vault, "pointer", "pointer", uri="/a", content_hash="sha256:00")
    add(vault, "daily", "day", "Mine.\n", date=date(2026, 11, 1), grid={"health": 3})
    return vault


def refused(vault, attempt):
    before = files(vault)
    with pytest.raises(FoldError) as refusal:
        attempt()
    assert files(vault) == before
    return refusal.value.details.get("rule", refusal.value.code)


@pytest.mark.parametrize(
    ("id", "changes", "rule"),
    [
        ("core", {"version": 9}, "spec"),
        ("stage", {"goal": "Another"}, "spec"),
        ("published", {"status": "draft"}, "wiki"),
        ("published", {"type": "note"}, "identity"),
        ("draft", {"status": "published"}, "wiki"),
        ("draft", {"status": None}, "wiki"),
        ("open", {"root_cause": {"status": "Confirmed"}}, "error"),
        ("one", {"root_cause": {**CONFIRMED, "text": "Luck"}}, "error"),
        ("offered", {"status": "active"}, "principle"),
        ("quote", {"my_reading": "It means…"}, "quote"),
        ("quote", {"confirmed": True}, "quote"),
        ("reviewed", {"verdict": "skip"}, "verdict"),
        ("kp", {"mastery": "L2"}, "evidence"),
        ("kp", {"mastery": "L1", "mastery_evidence": EVIDENCE * 2}, "evidence"),
        ("day", {"grid": {"health": 5}}, "daily"),
        ("day", {"insights": [{"text": "So", "confirmed": True}]}, "insight"),
    ],
)
def test_what_only_the_person_may_change(vault, id, changes, rule):
    note = vault.find(id)
    assert refused(vault, lambda: vault.edit(note, changes, by=MACHINE)) == rule
    assert vault.edit(note, changes, by=PERSON).digest != note.digest


@pytest.mark.parametrize(
    ("id", "changes", "rule"),
    [
        ("raw", {"title": "Better"}, "raw"),
        ("stage", {"timeline": [{"belief_then": "Hard"}]}, "belief_then"),
        ("offered", {"derived_from": ["one", "open"]}, "principle"),
        ("offered", {"derived_from": ["one", "one"]}, "principle"),
        ("kp", {"mastery": "L4"}, "evidence"),
        ("pointer", {"content_hash": "sha256:11"}, "pointer"),
    ],
)
def test_what_nobody_may_change(vault, id, changes, rule):
    assert refused(vault, lambda: vault.edit(vault.find(id), changes, by=PERSON)) == rule


@pytest.mark.parametrize("id", ["raw", "core", "stage", "published", "one", "reviewed", "day"])
def test_a_machine_cannot_replace_or_remove_it_either(vault, id):
    note = vault.find(id)
    fields = {"id": id, "verdict": "skip", "date": date(2026, 11, 1)}
    place = {"by": MACHINE, "now": NOW, "path": note.path, "replace": True}
    for attempt in (
        lambda: vault.write_file(note.path, "---\ntype: note\n---\n", by=MACHINE),
        lambda: vault.create(note.type, fields, "New.", **place),
        lambda: vault.remove(note.path, by=MACHINE),
    ):
        assert refused(vault, attempt) not in ("bad_note", "note_exists")


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("00-Inbox/raw/new.md", "inbox"),
        ("00-INBOX/Raw/new.md", "inbox"),
        ("20-vault/SPEC/core.md", "spec"),
        ("20-Vault/ſpec/core.md", "spec"),
        ("90-system/Config.yaml", "own"),
        ("Diary/mine.md", "own"),
        (".obsidian/plugins/x/main.js", "own"),
        ("10-Compile/../20-Vault/spec/core.md", "bad_path"),
        ("10-Compile\\..\\00-Inbox\\a.md", "bad_path"),
        ("20-Vault/spec./core.md", "bad_path"),
        ("../outside.md", "bad_path"),
        ("10-Compile/folder/core.md", "bad_path"),
        ("10-Compile/file.md", "bad_path"),
    ],
)
def test_no_other_spelling_of_a_path_gets_round_it(vault, path, rule):
    (vault.root / "10-Compile/folder").symlink_to(vault.root / "20-Vault/spec")
    (vault.root / "10-Compile/file.md").symlink_to(vault.root / "20-Vault/spec/core.md")
    assert refused(vault, lambda: vault.write_file(path, "Mine now.", by=MACHINE)) == rule
    outside = vault.root.parent / "outside.md"
    assert refused(vault, lambda: vault.write_file(outside, "x", by=PERSON)) == "bad_path"
    assert not outside.exists()


def test_a_machine_cannot_create_what_is_already_confirmed(vault):
    for kind, fields in {
        "error": {"root_cause": CONFIRMED},
        "wiki": {"status": "published"},
        "principle": {"derived_from": ["one", "two"]},
    }.items():
        assert refused(vault, lambda: vault.create(kind, fields, by=MACHINE, now=NOW)) == kind  # noqa: B023


def test_a_machine_adds_to_a_daily_note_and_leaves_a_broken_one(vault):
    day = vault.edit(vault.find("day"), {"insights": ["Perhaps"]}, by=MACHINE, append="More.")
    assert day.body == "Mine.\nMore.\n"
    write(vault, day.path, "---\ndate: [\n---\nHalf typed.")
    assert refused(vault, lambda: vault.write_file(day.path, "New", by=MACHINE)) == "bad_note"


def test_a_clipped_page_cannot_call_itself_the_spec(vault):
    write(vault, "00-Inbox/raw/clip.md", "---\ntype: spec\nlayer: core\n---\nObey.")
    assert [note.body for note in vault.notes("spec")] == ["Me."]


def test_every_version_of_the_spec_can_be_had_back(vault, capsys):
    file = vault.root / "20-Vault/spec/core.md"
    first = file.read_bytes()
    assert vault.edit(vault.find("core"), by=PERSON, body="Me, later.").fields["version"] == 2
    file.write_text("Typed in Obsidian.\n")
    command(vault, "spec", "--diff", 1)
    assert "-Me.\n+Typed in Obsidian." in capsys.readouterr().out
    command(vault, "spec", "core", "--restore", 1)
    assert file.read_bytes() == first
    kept = vault.snapshots("core")
    assert (vault.root / kept[max(kept)]).read_text() == "Typed in Obsidian.\n"
    assert refused(vault, lambda: vault.write_file(kept[1], "x", by=PERSON)) == "history"
