"""A vault that was the person's first: its settings are followed, and its files left alone."""

import json
from datetime import date

import pytest

from fold import FoldError
from fold.gateway.apps.vault.days.material import material
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.diary import under_headings
from fold.gateway.apps.vault.habits import Habits
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.reports.report import write_report
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.vault import Vault
from tests.support.days import Days
from tests.support.vault import NOW, command, files, fresh_vault, write
from tests.support.vault_adopted import day_path, obsidian_vault

YESTERDAY = date(2026, 10, 31)
DAY = """---
created: last Saturday
date: "{{date}}"
mood: 4
---
## What happened
Rain.
## Errors and slips
- Sent the quote to [[Ann]] without checking the VAT
## 🌱 Lessons learned:
Short lists get finished.
## Tomorrow
- [x] Buy milk
- [ ] Call the harbour master
"""


@pytest.fixture
def vault(tmp_path):
    vault, theirs = obsidian_vault(tmp_path / "vault")
    yield vault
    assert theirs.items() <= files(vault).items()


def found(vault, query):
    with Index(Vault(vault.root)) as index:
        hits = index.search(query)
        assert len(index.notices()) == 1  # that no model is set
    return [hit.note.path for hit in hits]


def test_templates_and_excluded_files_are_neither_faults_nor_found(vault, capsys):
    assert found(vault, "walrus") == []
    assert command(vault, "check", "--json") == 1
    (fault,) = json.loads(capsys.readouterr().out)["faults"]
    assert (fault["path"], fault["line"]) == ("Topics/Broken.md", 2)


def test_our_own_exclude_list_takes_effect_on_what_was_indexed(vault):
    for path in (
        "Work/a.md",
        "Home/Work/b.md",
        "Workshop/c.md",
        "Home/d secret.md",
        "20-Vault/wiki/Work.md",
    ):
        write(vault, path, "heron")
    assert len(found(vault, "heron")) == 5
    vault = fresh_vault(vault.root, notes={"exclude": ["work", "Home/*secret*"]})
    left = ["20-Vault/wiki/Work.md", "Workshop/c.md"]
    assert (
        sorted(found(vault, "heron"))
        == left
        == [n.path for n in vault.notes() if n.body == "heron"]
    )


def test_damaged_settings_are_named_and_not_taken_for_none(tmp_path):
    write(vault := fresh_vault(tmp_path), ".obsidian/app.json", '{"userIgnoreFilters": [')
    with pytest.raises(FoldError, match=r"\.obsidian/app\.json:1"):
        command(vault, "search", "anything")


def test_bad_yaml_drawings_and_links_to_files(vault, capsys):
    assert found(vault, "spring tides") == found(vault, "Ann") == ["Topics/Broken.md"]
    assert found(vault, "balancer") == ["Topics/Sketch.md"]
    assert vault.read("Topics/Sketch.md").body.strip() == "Load balancer"
    command(vault, "links", "Raft", "--json")
    links = json.loads(capsys.readouterr().out)
    assert (links["files"], links["unresolved"]) == (["Assets/Raft.png", "Books.base"], ["paxos"])


@pytest.mark.parametrize(
    "front", ["tags: [a, private\n---", "tags: {private: 1}\n---", "tags: private"]
)
def test_a_day_whose_tags_cannot_be_read_stays_private(vault, front):
    write(vault, day_path(YESTERDAY), f"---\n{front}\n## Lessons\nSecret")
    assert private_paths(vault) == {day_path(YESTERDAY)}


@pytest.mark.parametrize(
    ("folder", "form", "path", "is_day"),
    [
        ("", "YYYY-MM-DD", "2026-10-31.md", True),
        ("", "YYYY-MM-DD", "Meetings/2026-10-31.md", False),
        ("Daily", "YYYY-MM-DD", "Daily/2026/2026-10-31.md", True),
        ("Daily", "YYYY-MM-DD", "Daily/2026-10-31 call with Ann.md", False),
        ("Daily", "YYYY-MM-DD", "Daily/2026-13-31.md", False),
        ("Daily", "DD.MM.YY", "Daily/31.10.26.md", True),
        ("Daily", "dddd, MMMM Do YYYY", "Daily/Saturday, October 31st 2026.md", True),
        ("Daily", "YYYY/[Week] ww/MMM D", "Daily/2026/Week 44/Oct 31.md", True),
        ("日记", "YYYY年M月D日 dddd", "日记/2026年10月31日 星期六.md", True),
    ],
)
def test_a_days_note_is_told_by_obsidians_format(folder, form, path, is_day):
    assert Habits(folder, form).day_of(path) == (YESTERDAY if is_day else None)


def test_what_stands_under_a_heading():
    body = (
        "## 错误与失误\n无\n##\u3000明天\n1.\xa0给房东\n   打电话\n- [ ]\n### 下午\n> 买菜 ^a1\n"
        "![[Daily.base]]\n"
        "```tasks\nnot done\n```\n%% 提示 %%\n#daily\n---\n## 别的\n- 不算"
    )
    assert under_headings(body) == {"tomorrow_actions": ["给房东 打电话", "买菜"]}


def test_their_daily_notes_are_the_days(vault, person):
    note, days = write(vault, day_path(YESTERDAY), DAY), Days(person, vault)
    days.run()
    said = {piece.kind: piece.text for piece in material(Today.of(vault, NOW))}
    assert said == {"insight": "Short lists get finished.", "todo": "Call the harbour master"}
    page = (vault.root / write_report(vault, "week", YESTERDAY, NOW).html).read_text("utf-8")
    assert "Short lists" in page and "Sent the quote to Ann without" in page
    assert note.read_text("utf-8") == DAY

    note.write_text(DAY.replace("the VAT", "the VAT or the total"), "utf-8")
    days.run()
    (error,) = vault.notes("error")
    assert error.fields["situation"].endswith("total") and error.fields["occurred_at"] == YESTERDAY
    (vault.root / error.path).unlink()
    days.run()
    assert vault.notes("error") == []


def test_any_note_becomes_a_point_or_an_error(vault, capsys):
    for name in ("Consensus by log", "[[Raft]]", vault.root / "Topics/Raft.md"):
        assert command(vault, "learn", "review", name, "good") == 0
    (point,) = vault.notes("kp")
    assert point.fields["source_ref"] == "Topics/Raft.md" and len(vault.notes("review")) == 3
    command(vault, "learn", "add", "Tide tables")
    for _ in range(2):
        command(vault, "error", "add", "--note", "The missed ferry")
    assert len(vault.notes("error")) == 1
    capsys.readouterr()
    command(vault, "learn", "queue")
    command(vault, "context", "I will leave for the harbour ten minutes before boarding")
    assert "Tide tables" in (out := capsys.readouterr().out) and "a similar record" in out

    write(vault, "Other/Raft.md", "A boat.")
    write(vault, "Other/Lie.md", "A fib.")
    write(vault, "Golf/Lie.md", "Where the ball is.")
    for name, code in (("Lie", "ambiguous_note"), ("Rafting", "unknown_kp")):
        with pytest.raises(FoldError) as caught:
            command(vault, "learn", "review", name, "good")
        assert caught.value.code == code


def test_a_folder_of_the_persons_that_is_called_00_inbox_keeps_its_days_and_properties(tmp_path):
    vault = fresh_vault(tmp_path)
    write(vault, ".obsidian/daily-notes.json", '{"folder": "00-Inbox"}')
    write(vault, "00-Inbox/2026-10-31.md", "## Lessons\n- Check the last ferry")
    write(vault, "00-Inbox/idea.md", "---\norigin: Lisbon\ncreated: last week\n---\nHerons")
    assert [(note.type, note.name) for note in vault.notes()] == [
        ("daily", "2026-10-31"),
        ("raw", "idea"),
    ]
    assert command(vault, "check") == 0
