"""Search by words, the link graph, and keeping the index true to the files."""

import json
import os
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fold import FoldError
from fold.gateway.apps.vault.search import updating
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.search.tables import FILE_NAME
from fold.gateway.apps.vault.vault import Vault
from tests.support.vault import NOW, add, command, files, fresh_vault, write
from tests.support.vault_search import recall_vault, rows


@pytest.fixture
def vault(tmp_path):
    return fresh_vault(tmp_path / "vault")


@pytest.fixture
def index(vault):
    with Index(vault) as index:
        yield index


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    with Index(recall_vault(tmp_path_factory.mktemp("labelled"))) as index:
        yield index


def found(index, query, **how):
    return [hit.note.id for hit in index.search(query, **how)]


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_query_that_shares_its_words_finds_the_note(labelled, lang):
    queries = [row[3:] for row in rows("queries") if row[1:3] == [lang, "words"]]
    assert len(queries) == 24
    assert [query for wanted, query in queries if wanted not in found(labelled, query, k=2)] == []


@pytest.mark.parametrize(
    "query", ["猫", "目的", "ＲＥＤＩＳ", "cafe", "migrating", "持久", "用redis做", "to be or not"]
)
def test_words_are_found_in_any_width_form_or_script(vault, index, query):
    write(vault, "a.md", "小猫的目的是学Redis持久化。The café migration: to be or not to be.")
    write(vault, "b.md", "久坐要保持运动。Other things.")
    assert found(index, query)[0] == "a"


@pytest.mark.parametrize(
    "query",
    ['"boiler', "boiler AND", "NOT boiler", "title:boiler", "NEAR(boiler", "-boiler*", "^boiler\0"],
)
def test_a_query_is_text_and_never_syntax(labelled, query):
    assert found(labelled, query)[0] == "boiler"


@settings(max_examples=60)
@given(st.text(st.characters() | st.sampled_from('"*():^-{}+ 猫\ud800'), max_size=30))
def test_no_query_is_an_error_or_passes_for_damage(labelled, query):
    labelled.search(query)
    labelled.similar(query)
    assert len(labelled.notices()) == 1


def test_a_long_note_gives_the_passage_that_matches(vault, index):
    write(vault, "long.md", "Filler goes on. " * 400 + "The heron stood still. " + "More. " * 400)
    (hit,) = index.search("herons")
    assert "heron stood" in hit.passage and len(hit.passage) < 450


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('A <span style="color: red">grey</span> heron<br>flew', "A grey heron flew"),
        ("<!-- draft -->A heron <svg><text>x</text></svg>&amp; <u>egret</u>", "A heron & egret"),
        ("A List<Heron> if a<b and c>d, or `<b>`", "A List<Heron> if a<b and c>d, or `<b>`"),
        ("```html\n<b>heron</b>\n```\n<b>Seen</b>", "<b>heron</b>\nSeen"),
        ("---\nseen: 2025/04/19 14:12\nat: https://example.org/x\n---\nA heron", "A heron"),
    ],
)
def test_a_passage_is_as_the_note_reads_and_code_is_as_written(vault, index, written, shown):
    write(vault, "Walk.md", written)
    assert [hit.passage for hit in index.search("heron")] == [f"Walk\n{shown}"]


def test_front_matter_is_searched_but_not_its_bookkeeping(vault, index):
    add(vault, "error", "e", situation="missed the ferry", root_cause={"status": "confirmed"})
    add(vault, "wiki", "w", "The ferry timetable.")
    assert found(index, "ferry", types=["error"]) == ["e"]
    assert found(index, "confirmed") == []


def test_notes_come_back_as_the_vault_reads_them(vault, index):
    add(vault, "kp", "k", "文字", retention={"due": NOW}, mastery_evidence=[{"at": NOW.date()}])
    add(vault, "raw", "r", captured_at="2026-10-31T20:00:00Z")
    add(vault, "raw", "undated", captured_at="0001-01-01T00:00:00+14:00")
    write(vault, "00-Inbox/daily/2026-11-01.md", "A day's jottings.")
    assert index.notes("kp") == vault.notes("kp") != []
    assert [note.id for note in index.records(date(2026, 11, 1))] == ["2026-11-01", "r"]


def test_only_what_changed_is_read_again(vault, index, monkeypatch):
    monkeypatch.setattr(updating, "is_fresh", lambda path: False)
    for name in "abc":
        write(vault, f"x/{name}.md", f"apple {name}")
    assert index.refresh().read == 3
    opened, read = [], vault.read
    monkeypatch.setattr(vault, "read", lambda path: opened.append(path) or read(path))
    write(vault, "x/a.md", "quince and more")
    (vault.root / "x/b.md").unlink()
    done = index.refresh()
    assert (done.read, done.removed, opened) == (1, 1, ["x/a.md"])
    assert (found(index, "apple"), found(index, "quince")) == (["c"], ["a"])


def test_an_edit_within_the_clocks_tick_is_not_missed(vault, index, monkeypatch):
    monkeypatch.setattr(updating, "walk", lambda *_: [("", {"a.md": 7})])
    monkeypatch.setattr(updating, "is_fresh", lambda path: True)
    for word in ("apple", "lemon"):
        write(vault, "a.md", word)
        index.refresh()
        assert found(index, word) == ["a"]


def test_any_run_of_edits_ends_as_a_rebuild_would(vault, index):
    chance, words = random.Random(3), ["apple", "lemon", "苹果", "柠檬", "[[n1]]", "[[n2]]"]
    for step in range(60):
        path = vault.root / f"d{chance.randrange(3)}/n{chance.randrange(5)}.md"
        if path.exists() and chance.random() < 0.3:
            path.unlink()
        elif path.exists() and chance.random() < 0.3:
            path.parent.rename(vault.root / f"moved{step}")
        else:
            bad = chance.random() < 0.15
            write(vault, path, "---\na: [\n---\n" if bad else " ".join(chance.sample(words, 3)))
        index.refresh()

    def everything():
        hits = [[hit.note for hit in index.search(word, 50)] for word in words]
        return hits, [sorted(n.path for n in index.links(note).incoming) for note in hits[0]]

    kept, notices = everything(), index.notices()
    index.discard()
    assert kept == everything() and kept[0][0] and notices == index.notices()
    assert index.count() == len(vault.notes())


def test_a_bad_note_is_named_each_time_and_stops_nothing(vault, index):
    write(vault, "good.md", "apple")
    write(vault, "30-Fault/errors/bad.md", "---\nseverity: 9\n---\napple")
    write(vault, os.fsdecode(b"\xff.md"), "apple")
    write(vault, "90-System/templates/t.md", "apple")
    write(vault, ".obsidian/t.md", "apple")
    for _ in range(2):
        index.refresh()
        assert found(index, "apple") == ["bad", "good"]
        assert "2 files have faults" in index.notices()[-1]
    write(vault, "30-Fault/errors/bad.md", "---\nseverity: 2\n---\napple")
    index.refresh()
    assert len(found(index, "apple")) == 2 and "1 file has" in index.notices()[-1]


def sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 99),
        lambda path: path.write_bytes(path.read_bytes()[:20_000]),
        lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\7")),
        sql("DROP TABLE passages"),
        sql("UPDATE folders SET stamps = x'00'"),
        sql("UPDATE notes SET kept = '[1'"),
        sql("DELETE FROM passages"),
        sql("UPDATE words_data SET block = x'ffffffffffff' WHERE id > 1"),
    ],
)
def test_a_damaged_index_heals_and_says_so(vault, damage, monkeypatch):
    monkeypatch.setattr(updating, "is_fresh", lambda path: False)
    write(vault, "a.md", "apple")
    with Index(vault) as index:
        index.refresh()
    damage(vault.cache(FILE_NAME))
    before = files(vault)
    with Index(vault) as index:
        assert found(index, "apple") == ["a"]
        assert "damaged" in index.notices()[0]
    assert files(vault) == before


def test_an_index_that_cannot_be_opened_is_a_clear_error(vault, index):
    vault.cache(FILE_NAME).mkdir()
    with pytest.raises(FoldError) as caught:
        index.refresh()
    assert caught.value.code == "index_unusable"


def test_several_at_once_build_one_index(vault):
    for n in range(40):
        write(vault, f"{n}.md", "apple")

    def count(_):
        with Index(Vault(vault.root)) as index:
            return len(found(index, "apple", k=99)), len(index.notices())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [(40, 1)] * 4


def test_an_open_index_follows_a_rebuild_by_another(vault, index):
    index.refresh()
    write(vault, "a.md", "apple")
    assert command(vault, "index", "--rebuild") == 0
    index.refresh()
    assert found(index, "apple") == ["a"]


def test_links_go_both_ways_however_they_are_written(vault, capsys):
    add(vault, "wiki", "hub", title="The Hub", aliases=["枢纽"])
    texts = ["[[hub]]", "[[the hub|it]]", "![[枢纽#part]]", "[x](../20-Vault/wiki/hub.md)"]
    for n, text in enumerate([*texts, "`[[hub]]`"]):
        write(vault, f"mine/{n}.md", text + " [[Nowhere]]")
    add(vault, "error", "e", related_kp=["hub"])
    command(vault, "links", "The Hub", "--json")
    incoming = json.loads(capsys.readouterr().out)["incoming"]
    assert sorted(incoming) == ["30-Fault/errors/e.md", *(f"mine/{n}.md" for n in range(4))]
    command(vault, "links", "mine/0.md")
    said = capsys.readouterr().out
    assert said == "Links to\n    20-Vault/wiki/hub.md\nLinks to no note\n    nowhere\n"


def test_a_point_links_to_what_it_depends_on(vault, capsys):
    for name in "abc":
        add(vault, "kp", name)
    write(vault, "40-Learn/graph/deps.yaml", "deps: [{from: a, to: b}, {from: b, to: c}]")
    command(vault, "links", "b", "--json")
    links = json.loads(capsys.readouterr().out)
    assert links["outgoing"] + links["incoming"] == ["40-Learn/kp/a.md", "40-Learn/kp/c.md"]


@pytest.mark.parametrize(("lang", "said"), [("en", "words alone"), ("zh", "只按字词")])
def test_the_command_says_that_it_has_no_model(tmp_path, capsys, lang, said):
    vault = fresh_vault(tmp_path, lang)
    write(vault, "a.md", "apple \x1b[2J")
    assert command(vault, "search", "an", "apple") == 0
    out, err = capsys.readouterr()
    assert out.startswith("a.md\n") and "\x1b" not in out and said in err


def test_a_re_index_loads_no_model_library(vault):
    write(vault, "a.md", "apple")
    program = (
        "import sys; from fold.gateway.apps.vault.cli import main; main(sys.argv[1:]);"
        "print({'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub', 'mcp'} & {*sys.modules})"
    )
    argv = [sys.executable, "-c", program, "index", "--vault", vault.root]
    lines = subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines == ["Notes: 1. Read: 1. Removed: 0. Passages embedded: 0.", "set()"]
