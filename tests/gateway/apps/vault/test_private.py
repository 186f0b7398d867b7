"""What a model is given, by a pack, an MCP tool or a compile step, has nothing private in it."""

import asyncio
import json
import shutil
from datetime import date

import mcp
import pytest

from fold import FoldError
from fold.gateway.apps.vault.compile.pipeline import compile_now
from fold.gateway.apps.vault.context.server import vault_server
from fold.gateway.apps.vault.days import evening
from fold.gateway.apps.vault.inbox.capture import Collector, Labels
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.reports.report import write_report
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.vault import Vault
from tests.support import tiny_models
from tests.support.days import Days, daily, error, point
from tests.support.vault import NOW, ModelServer, add, command, fresh_vault, write

HIDE = {"tags": ["private"]}
SAID = {"summary": "A note", "topics": [], "quotes": [], "insights": [], "overview": "All of it"}
SAID |= {"reason": "Short", "salvage": ["It"], "verdict": "skim", "score": 5}
SAID |= {"points": [{"text": "One", "source": 1}]}
QUERY = "Take the car loan on Friday?"


def mixed_vault(root, **config):
    """All that is private says "secret", and is on the query's subject."""
    vault, text = fresh_vault(root, **config), "Secret: take the car loan on Friday"
    write(vault, "Open.md", "Rates for a car loan. See [[Money/Secret debts|secret debts]].")
    write(vault, "Money/Secret debts.md", f"{text} #private [[Open]] ![[secret car loan.png]]")
    write(vault, "Money/secret car loan.png", b"not a picture")
    write(vault, "20-Vault/wiki/broken.md", f"---\nstatus: odd\ntags: [private]\n---\n{text}")
    add(vault, "spec", "core", "I mend lighthouses.", layer="core")
    add(vault, "spec", "state", text, layer="state", **HIDE)
    add(vault, "stage", "stg", title=text, end="2026-11-04", **HIDE)
    add(vault, "quote", "q", text=text, confirmed=True, **HIDE)
    error(vault, "err", situation=text, **HIDE)
    point(vault, "k1", title=text, mastery="L0", **HIDE)
    point(vault, "loans", title="Car loan", deps=[{"kp_id": "k1", "kind": "hard"}])
    add(vault, "raw", "scan", text, binary_ref="ptr", **HIDE)
    filed = {"uri": "vault:secret loan.pdf", "content_hash": "sha256:0", "ocr_text": text}
    add(vault, "pointer", "ptr", **filed)
    write(vault, "secret loan.pdf", b"not a PDF")
    add(vault, "wiki", "drawn", text, sources=["scan"])
    listed = "- Captured: [[00-Inbox/raw/2026-11/scan|Secret car loan]]"
    add(vault, "daily", "draft", f"A car loan, perhaps.\n{listed}", date=date(2026, 10, 31))
    return vault


def told(vault):
    """All that the tools say, but for the words of an open note's own link."""
    calls = [
        ("assemble_context", {"query": QUERY, "intent": "decision"}),
        ("assemble_context", {"query": QUERY, "intent": "learning"}),
        ("assemble_context", {"query": QUERY, "intent": "recall"}),
        ("check_warnings", {"query": QUERY}),
        ("search_notes", {"query": "car loan", "limit": 50}),
        ("search_notes", {"query": "automobile"}),
        ("waiting_questions", {}),
        *(("read_note", {"note": n}) for n in ("Open", "draft", "loans", "err", "broken", "ptr")),
    ]

    async def play():
        async with mcp.Client(vault_server(vault, lambda: NOW.replace(hour=23))) as client:
            return [(await client.call_tool(*each)).content for each in calls]

    said = "\n".join(block.text for blocks in asyncio.run(play()) for block in blocks)
    return said.replace("See secret debts", "").casefold()


@pytest.mark.parametrize("by_meaning", [False, True])
def test_the_tools_give_nothing_private(tmp_path, by_meaning):
    search = {"embedding": tiny_models.embedder(tmp_path / "m")} if by_meaning else {}
    said = told(mixed_vault(tmp_path / "vault", search=search))
    assert "rates for a car loan" in said and "lighthouses" in said
    assert "secret" not in said and "passed over" not in said and "broken.md" not in said


def test_the_person_may_allow_it(tmp_path):
    said = told(mixed_vault(tmp_path, context={"private": True}))
    assert "error_recurrence" in said and "secret debts.md" in said


def test_a_pack_leaves_out_what_the_person_s_own_search_finds(tmp_path, capsys):
    vault = mixed_vault(tmp_path)
    command(vault, "context", QUERY, "--json")
    assert "Secret" not in capsys.readouterr().out
    command(vault, "search", "secret", "--json", "--limit", 50)
    found = {hit["path"] for hit in json.loads(capsys.readouterr().out)["hits"]}
    assert {"Money/Secret debts.md", "Money/secret car loan.png"} <= found


def test_private_notes_do_not_crowd_out_the_rest_and_return_afterwards(tmp_path):
    vault = fresh_vault(tmp_path)
    write(vault, "open.md", "A heron, among much else that was seen on the walk.")
    for n in range(40):
        write(vault, f"{n}.md", "heron heron #private")
    with Index(vault) as index:
        with vault.hiding(private_paths(vault)):
            assert [hit.note.path for hit in index.search("heron")] == ["open.md"]
        assert len(index.search("heron", 50)) == 41


def test_the_tag_counts_in_a_line_sent_from_the_phone(tmp_path):
    vault = fresh_vault(tmp_path, reports={"public": ["moments"], "visibility": "public"})
    evening.answer(vault, NOW.date(), "moment: Secret news #private", NOW)
    page = write_report(vault, "week", NOW.date(), NOW).public_html
    assert "Secret" not in (vault.root / page).read_text("utf-8")


def test_a_private_day_reaches_no_stage_and_no_public_timeline(tmp_path):
    vault = fresh_vault(tmp_path, reports={"public": ["stages"], "visibility": "public"})
    day = daily(vault, date(2026, 10, 30), lessons_learned=["Secret order migration"], **HIDE)
    marks = [{"date": "2026-10-29", "event": "In the open"}]
    marks += [{"date": "2026-10-30", "event": "Secret", "source_ref": day.id}]
    add(vault, "stage", "stg", title="The order migration", timeline=marks)
    compile_now(vault, NOW)
    page = (vault.root / write_report(vault, "week", NOW.date(), NOW).public_html).read_text()
    assert "Secret" not in page and "In the open" in page and vault.notes("proposal") == []


def test_the_model_is_sent_no_title_stream_or_scan_that_is_private(person, tmp_path):
    with ModelServer(lambda *_: SAID) as server:
        days = Days(person, vault := fresh_vault(tmp_path / "vault", model=server.settings))
        add(vault, "raw", "memo", "Words", title="Secret title", captured_at=NOW, **HIDE)
        write(vault, "2026-10-31.md", "A hard day. #private")
        write(vault, "00-Inbox/daily/2026-10-31.md", "- 09:00 Secret stream")
        add(vault, "raw", "scan", "![[scan.png]]", binary_ref="ptr")
        filed = {"uri": "nas/scan.png", "content_hash": "sha256:0", "ocr_text": "Secret scan"}
        add(vault, "pointer", "ptr", **filed, **HIDE)
        write(vault, "2026-11-01.md", "An open day.")
        days.run("22:30")
    assert "Secret title" in evening.daily(vault, NOW.date(), NOW, "person").body
    assert "Secret" not in str(server.requests) and "An open day" in str(server.requests)


def test_a_wiki_draft_takes_nothing_from_a_private_capture(tmp_path):
    text = "Feed the sourdough starter with rye flour and warm water"
    with ModelServer(lambda *_: SAID) as server:
        vault = fresh_vault(tmp_path, model=server.settings)
        add(vault, "raw", "a", f"{text}. " * 9, title="Secret", **HIDE)
        for n, more in enumerate(("daily", "weekly", "at night")):
            add(vault, "raw", f"b{n}", f"{text} {more}", title=f"Tip{n}")
        add(vault, "raw", "other", "Badminton footwork")
        compile_now(vault, NOW)
    (page,) = vault.notes("wiki")
    assert "Secret" not in str(server.requests) + page.body + page.path
    private = private_paths(vault)
    assert all(n.path in private for n in vault.notes("links") if "Secret" in n.body)


def test_a_private_page_is_not_proposed_for_merging_or_for_the_spec(tmp_path):
    vault, text = fresh_vault(tmp_path), "Always feed the sourdough starter with rye flour."
    add(vault, "spec", "core", "I bake.", layer="core")
    add(vault, "wiki", "open", "Feed the sourdough starter with rye flour, as a rule of thumb.")
    add(vault, "wiki", "mine", text, **HIDE)
    add(vault, "wiki", "other", "Badminton footwork")
    compile_now(vault, NOW)
    assert vault.notes("proposal") == []


def test_a_private_error_leaves_no_words_in_its_point(person, tmp_path):
    days = Days(person, vault := fresh_vault(tmp_path / "vault"))
    point(vault, "kp", mastery="L3")
    error(vault, "err", situation="Secret slip", related_kp=["kp"], **HIDE)
    days.run()
    assert days.fields("kp")["mastery"] == "L2" and "Secret" not in str(days.fields("kp"))


def test_a_piece_is_withdrawn_when_its_note_is_made_private(person, tmp_path):
    days = Days(person, vault := fresh_vault(tmp_path / "vault"))
    lesson = {"lessons_learned": ["Replication lag explains most stale order pages"]}
    daily(vault, date(2026, 10, 31), **lesson)
    days.run("06:25")
    assert len(days.items("piece")) == 1
    daily(vault, date(2026, 10, 31), **lesson, **HIDE)
    days.run("06:35")
    assert days.items("piece") == []
    assert vault.notes("broadcast")[0].path in private_paths(vault)


def given_to_a_model(vault, query):
    """Every note and hit that the tools will give, with what they say of the index."""

    async def play():
        async with mcp.Client(vault_server(vault, lambda: NOW)) as client:
            said = [await client.call_tool("search_notes", {"query": query, "limit": 50})]
            for note in vault.notes():
                read = await client.call_tool("read_note", {"note": note.path})
                said += [] if read.is_error else [read]
            return said

    return " ".join(block.text for each in asyncio.run(play()) for block in each.content).lower()


@pytest.mark.parametrize("fate", ["deleted", "archived", "excluded"])
def test_a_day_stays_private_when_the_note_that_says_so_goes(tmp_path, fate):
    vault = fresh_vault(tmp_path, reports={"public": ["moments"], "visibility": "public"})
    write(vault, "2026-11-01.md", "A hard day. #private")
    evening.answer(vault, NOW.date(), "moment: Secret news", NOW)

    def published():
        vault = Vault(tmp_path)
        return (tmp_path / write_report(vault, "week", NOW.date(), NOW).public_html).read_text()

    assert "Secret" not in published()
    (tmp_path / "2026-11-01.md").unlink()
    if fate != "deleted":
        write(vault, "Archive/2026-11-01.md", "A hard day. #private")
    if fate == "excluded":
        write(vault, ".obsidian/app.json", json.dumps({"userIgnoreFilters": ["Archive/"]}))
    shutil.rmtree(tmp_path / ".fold")
    assert "Secret" not in published()
    write(vault, "2026-11-01.md", "Another note, in its place")
    assert "Secret" not in published()
    write(vault, "Archive/2026-11-01.md", "A hard day.")
    assert ("Secret" in published()) == (fate == "archived")


def test_a_renamed_note_is_followed_so_that_taking_its_mark_off_still_lifts_it(tmp_path):
    vault = fresh_vault(tmp_path)
    write(vault, "heron.png", b"not a picture")
    write(vault, "Untitled.md", "#private ![[heron.png]]")
    assert "heron.png" not in given_to_a_model(vault, "heron")
    (tmp_path / "Untitled.md").rename(tmp_path / "Walk.md")
    write(vault, "Untitled.md", "An open heron")
    said = given_to_a_model(vault, "heron")
    assert "heron.png" not in said and "an open heron" in said
    write(vault, "Walk.md", "![[heron.png]]")
    assert "heron.png" in given_to_a_model(vault, "heron")


@pytest.mark.parametrize("fate", ["day deleted", "error moved"])
def test_a_private_days_mistake_stays_private(person, tmp_path, fate):
    days = Days(person, vault := fresh_vault(tmp_path / "vault"))
    days.run("21:30")
    days.answer(days.items("evening")[0], "mistake: Secret slip\n#private")
    if fate == "day deleted":
        (vault.root / vault.notes("daily")[0].path).unlink()
    else:
        (vault.root / vault.notes("error")[0].path).rename(vault.root / "Old.md")
    days.run("21:45")
    assert "secret" not in given_to_a_model(vault, "slip")


def test_deleting_a_private_note_gives_away_nothing_that_was_made_from_it(tmp_path):
    vault = mixed_vault(tmp_path)
    add(vault, "summary", "sum", "Secret summary", source_raw="scan")
    add(vault, "health", "hlt", "- missing: [[20-Vault/pointers/ptr|Secret loan]]")
    assert "secret" not in given_to_a_model(vault, "loan").replace("secret debts", "")
    for name in ("scan", "err"):
        (tmp_path / vault.find(name).path).unlink()
    (tmp_path / "Money/Secret debts.md").unlink()
    (tmp_path / "Open.md").write_text("Rates for a car loan.")
    said = given_to_a_model(vault, "loan")
    assert "rates for a car loan" in said and "secret" not in said


@pytest.mark.parametrize(
    ("stored", "code"), [("{", "bad_note"), ('{"version": 2}', "newer_format")]
)
def test_nothing_is_given_out_while_it_is_not_known_what_was_private(tmp_path, stored, code):
    write(vault := fresh_vault(tmp_path), "90-System/private.json", stored)
    with pytest.raises(FoldError) as raised:
        private_paths(vault)
    assert raised.value.code == code and "private.json" in raised.value.message


@pytest.mark.parametrize(
    "shown",
    [
        "![](secret%20(1).png)",
        "![](<secret (1).png>)",
        '![scan](Files/secret%20(1).png "my scan")',
        '<img src="Files/secret%20(1).png" width="400">',
        "![scan][a]\n\n[a]: ./Files/secret%20(1).png",
    ],
)
def test_a_picture_is_private_however_the_note_shows_it(tmp_path, shown):
    vault = fresh_vault(tmp_path)
    write(vault, "Clinic.md", f"#private\n\n{shown}\n")
    for name in ("secret (1)", "open"):
        write(vault, f"Files/{name}.png", b"not a picture")
    said = given_to_a_model(vault, "secret open")
    assert "open.png" in said and "secret (1)" not in said


def test_capturing_makes_no_open_copy(tmp_path):
    vault = fresh_vault(tmp_path / "vault")
    write(vault, "Clinic.md", "#private ![[letter.txt]]")
    write(vault, "letter.txt", "Secret letter")
    write(vault, "Later.md", "Secret, once it is tagged")
    (tmp_path / "日记.md").write_text("---\ntags:\n  - 私密\n---\nSecret diary", "utf-8")
    (tmp_path / "open.md").write_text("---\ntitle: Private schools\n---\nAn open letter")
    files = [vault.root / "letter.txt", vault.root / "Later.md", *tmp_path.glob("*.md")]
    assert not command(vault, "capture", *files)
    assert not command(vault, "capture", "--text=---\nprivate: true\n---\nSecret words")
    write(vault, "Later.md", "Secret, once it is tagged #private")
    said = given_to_a_model(vault, "letter diary words tagged")
    assert "an open letter" in said and "secret" not in said


def test_the_tag_covers_every_file_of_a_message_even_one_that_the_vault_had(tmp_path):
    vault, files = fresh_vault(tmp_path / "vault"), [tmp_path / f"{n}.txt" for n in "abc"]
    for path in files:
        path.write_text(f"Secret result {path.stem}")
    Collector(vault).sent("", files[2:], NOW, Labels())
    assert "secret result c" in given_to_a_model(vault, "result")
    for _ in range(2):
        Collector(vault).sent("#private my results", files, NOW, Labels())
    assert "secret" not in given_to_a_model(vault, "result") and len(vault.notes("raw")) <= 5


def test_a_note_that_cannot_be_read_is_not_named_to_a_model(tmp_path):
    vault = fresh_vault(tmp_path)
    write(vault, "Secret debts.md", b"#private \x00\xff\xfe\x00\x81\x00\x00")
    write(vault, "00-Inbox/clip.md", "---\ntags: [private\n---\nSecret clip")
    write(vault, "Open.md", "An open clip")
    said = given_to_a_model(vault, "clip")
    assert "an open clip" in said and "secret" not in said


def test_the_tag_in_words_at_the_terminal_covers_the_files_beside_them(tmp_path):
    (scan := tmp_path / "lab.txt").write_text("Secret result")
    vault = fresh_vault(tmp_path / "vault")
    assert not command(vault, "capture", scan, "#private my lab result")
    assert len(vault.notes("raw")) == 2 and "secret" not in given_to_a_model(vault, "result")


def test_a_link_to_a_private_note_gives_no_title_in_public_or_aloud(person, tmp_path):
    vault = fresh_vault(tmp_path / "vault", reports={"public": ["moments"], "visibility": "public"})
    write(vault, "People/Secret therapy.md", "#private")
    lunch = "Lunch by the [[Harbour]] after [[secret therapy]] with [[Secret therapy|a friend]]"
    daily(vault, date(2026, 10, 31), beautiful_moments=[lunch])
    report = write_report(vault, "week", NOW.date(), NOW)
    public = (vault.root / report.public_html).read_text("utf-8")
    assert "Lunch by the Harbour after … with a friend" in public
    assert "secret therapy" in (vault.root / report.html).read_text("utf-8")
    days = Days(person, vault)
    days.run("06:30")
    assert "Harbour" in str(days.items("piece")) and "secret" not in str(days.items()).lower()
