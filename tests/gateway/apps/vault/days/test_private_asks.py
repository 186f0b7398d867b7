"""The person is asked about private notes, and can answer. The board has nothing of them."""

from datetime import date

import pytest

from fold import FoldError
from fold.gateway.apps.vault.days import evening, private_asks, questions
from fold.gateway.apps.vault.privacy import private_paths
from tests.support.board import board, chromium, sign_in
from tests.support.days import Days, daily, error, point
from tests.support.vault import NOW, add, command, fresh_vault
from tests.support.web import online

HIDE = {"tags": ["private"]}
EVE = date(2026, 10, 31)
PLAN = "Ship a secret reduced fallback plan without asking the client"


@pytest.fixture
def days(person, tmp_path):
    return Days(person, fresh_vault(tmp_path / "vault"))


def known_to_agents(days):
    """Every file of the home: the log, with all that was ever placed, and what is attached."""
    files = (path for path in days.person.path.rglob("*") if path.is_file())
    known = b"".join(path.read_bytes() for path in files).decode(errors="replace").casefold()
    assert "your vault" in known
    return known


def status(days, capsys):
    command(days.vault, "status", now=days.person.now, home=days.person.path)
    return capsys.readouterr()


def overdue(vault):
    point(vault, "secret", title="Secret diagnosis", late=9, **HIDE)


def prerequisite(vault):
    point(vault, "secret", title="Secret diagnosis", mastery="L0", late=-9, **HIDE)
    point(vault, "open", deps=[{"kp_id": "secret", "kind": "hard"}])


def plan(vault):
    error(vault, "err")
    daily(vault, EVE, tomorrow_actions=[PLAN], **HIDE)


def cause(vault):
    error(vault, "secret", "proposed", situation="Secret slip", **HIDE)


def milestone(vault):
    mark = {"date": "2026-11-04", "event": "Secret", "source_ref": daily(vault, EVE, **HIDE).id}
    add(vault, "stage", "stg", title="Autumn", timeline=[mark])


def addition(vault):
    page = add(vault, "wiki", "secret", "Words", title="Secret page", **HIDE)
    add(vault, "proposal", "pro", "More", title=page.title, target=page.path, status="proposed")


@pytest.mark.parametrize("notes", [overdue, prerequisite, plan, cause, milestone, addition])
def test_the_words_reach_the_person_and_not_the_board(days, notes, capsys):
    notes(days.vault)
    logged = [days.run(clock) for clock in ("06:30", "07:30", "12:30")]
    assert "secret" not in known_to_agents(days) + str(logged).casefold()
    hidden = [item for item in days.items() if "private note" in item["title"]]
    said = status(days, capsys).out
    assert hidden and all(item["title"] in said for item in hidden) and "secret" in said.casefold()


def test_a_review_is_answered_as_any_other_and_its_id_confirms_no_guess(days):
    overdue(days.vault)
    days.run("07:30")
    (first,) = days.items("review")
    (days.vault.root / "90-System/logs/days.json").unlink()
    days.run("07:31")
    (again,) = days.items("review")
    assert first["id"] != again["id"]
    days.answer(again, "Good")
    assert len(days.vault.notes("review")) == 1 and days.items("review") == []


def test_other_choices_are_numbers(days, capsys):
    cause(days.vault)
    days.run("07:30")
    (item,) = days.items("confirmation")
    assert item["choices"] == ["1", "2", "3"] and "2: Bad luck" in status(days, capsys).out
    days.answer(item, "2")
    assert days.fields("secret")["root_cause"]["category"] == "luck"
    assert "luck" not in known_to_agents(days)


def test_words_sent_in_reply_are_kept_as_a_private_note(days):
    overdue(days.vault)
    days.run("07:30")
    days.answer(days.items("review")[0], "Ask the doctor")
    kept = {note.path: note.body for note in days.vault.notes() if "Ask the doctor" in note.body}
    assert kept.keys() <= private_paths(days.vault) and "Secret diagnosis" in str(kept)
    assert "doctor" not in known_to_agents(days)


def test_a_note_that_is_made_private_leaves_the_board(days):
    point(days.vault, "secret", title="Secret diagnosis", late=9)
    days.run("12:30")
    assert len(days.items()) == 2 and all("Secret" in str(item) for item in days.items())
    overdue(days.vault)
    days.run("12:35")
    assert len(days.items()) == 2 and "secret" not in str(days.roots()).casefold()


def test_what_is_offered_late_in_a_run_is_hidden_too(days, monkeypatch):
    def think(today):
        insights = [{"text": "Secret insight", "confirmed": False}]
        daily(today.vault, NOW.date(), insights=insights, **HIDE)
        yield "Drafted"

    monkeypatch.setattr(evening, "think", think)
    days.run("12:30")
    assert days.items("confirmation") and "secret" not in known_to_agents(days)


def test_the_reason_for_a_fault_stays_off_the_board(days, monkeypatch, capsys):
    def fail(_):
        raise FoldError("bad_note", "Secret debts.md cannot be read")

    monkeypatch.setattr(questions, "candidates", fail)
    days.attempt("07:30")
    days.attempt("07:35")
    (item,) = days.items("fault")
    assert "Choosing a question" in item["summary"] and "secret" not in known_to_agents(days)
    assert "Secret debts.md" in status(days, capsys).err
    assert command(days.vault, "run", "--terse", now=days.person.now, home=days.person.path) == 1
    said = capsys.readouterr().err
    assert "Choosing a question" in said and "Secret" not in said


def test_nothing_is_shown_while_it_is_not_known_what_is_private(days, monkeypatch):
    overdue(days.vault)
    monkeypatch.setattr(private_asks, "private_names", lambda _: 1 / 0)
    assert days.attempt("07:30").failures and days.roots() == []


def test_the_page_is_for_a_signed_in_device_while_the_item_waits(days, person):
    person.configure('[channels.phone]\nurl = "console://"\n[vault]\npath = "../vault"\n')
    days.address = "https://fold.example.org"
    point(days.vault, "secret", title="Secret <b>diagnosis", **HIDE)
    point(days.vault, "open", title="Sourdough")
    days.run("07:30")
    (item,) = (item for item in days.items("review") if item["link"])
    assert item["link"] == f"{days.address}/board/private/#{item['id']}"
    with online(person) as web:
        refused = web.get("/board/private/")
        assert refused.status_code == 401 and "Secret" not in refused.text
        page = sign_in(web).get("/board/private/")
        assert "Secret &lt;b&gt;diagnosis" in page.text and item["title"] in page.text
        assert "Sourdough" not in page.text and page.headers["cache-control"] == "no-store"
        days.run("02:05", 2)
        assert "Nothing about a private note" in web.get("/board/private/").text


def test_from_the_page_to_an_answer_in_a_browser(days, person):
    person.configure('[channels.phone]\nurl = "console://"\n[vault]\npath = "../vault"\n')
    overdue(days.vault)
    days.run("07:30")
    with online(person), chromium() as browser, board(browser, person, "phone") as tab:
        tab.goto(f"http://{person.listen}/board/private/")
        tab.get_by_role("link", name="Answer").last.click()
        tab.locator("#text").fill("Ask the doctor")
        tab.locator("#sheet").get_by_role("button", name="Send").click()
        tab.get_by_text("(words for your vault alone)").first.wait_for()
    assert b"doctor" not in person.log_bytes()
    days.run()
    assert any("Ask the doctor" in note.body for note in days.vault.notes())
