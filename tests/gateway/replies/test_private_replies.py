"""What the person writes to an actor that has asked for private replies reaches it alone."""

import json
from itertools import count

import pytest

from fold.channels.api import Inbox, Incoming
from fold.gateway.agents.tools import fold_tools
from fold.kernel.document import File
from tests.support.batches import ask, merge, new
from tests.support.board import sign_in
from tests.support.ntfy import text
from tests.support.remote import answering, elsewhere
from tests.support.web import online

pytestmark = pytest.mark.both_stores

IDS = count()
HIDDEN, SECRET = "(for the diary)", "the biopsy 活检"


@pytest.fixture
def diary(person, phone):
    """#1 is the diary's question, which has rung, and #2 is another agent's."""
    person.commit(private_replies=HIDDEN, actor="diary")
    person.commit(ask("mood", choices=["Fine", "Low"]), actor="diary")
    person.commit(new("trip"), actor="travel")
    person.deliver()
    return person


def say(person, words, **how):
    person.wait(minutes=1)
    message = Incoming(f"test:{next(IDS)}", words, **how)
    with person.gateway() as gateway:
        gateway.pipeline("phone").intake.take(Inbox((message,)))
    return message.id


def read(person, actor="diary"):
    return person.store.feedback(actor=actor, now=person.now)["annotations"]


def known_to_others(person):
    """The log, all that another agent's tools give, and every message that is sent."""
    tools = {tool.name: tool for tool in fold_tools(person.store, "travel")}
    seen = [person.store.history(), person.feedback(), read(person, "travel")]
    seen += [tools["fold_state"](), tools["fold_feedback"](), repr(person.deliver())]
    known = json.dumps(seen, ensure_ascii=False) + person.log_bytes().decode()
    assert HIDDEN in known
    return known


def acknowledge(person, notes, actor="diary"):
    return person.attempt(acknowledges=[note["id"] for note in notes], actor=actor)


@pytest.mark.parametrize("typed", ["#1 {}", "mood: {}", "@diary {}"])
def test_typed_words_reach_the_reader_and_are_not_even_echoed(diary, phone, typed):
    phone.type(typed.format(SECRET))
    diary.deliver()
    assert [note["text"] for note in read(diary)] == [SECRET]
    sent = "\n".join(map(text, phone.messages()))
    assert HIDDEN in sent and "biopsy" not in sent + known_to_others(diary)


@pytest.mark.parametrize("words", [SECRET, f"search {SECRET}", f"done 2 days after {SECRET}"])
def test_words_that_quote_its_question_are_its_own_even_if_they_begin_like_a_command(diary, words):
    alert = next(entry for entry in diary.deliveries() if entry.about == "mood")
    say(diary, words, quotes=alert.message_id)
    assert [note["text"] for note in read(diary)] == [words]
    assert "biopsy" not in known_to_others(diary)


def test_its_name_wins_over_a_quote_of_another_agents_question(diary):
    diary.commit(ask("seat"), actor="travel")
    (alert,) = (entry for entry in diary.deliver() if entry.about == "seat")
    say(diary, f"@diary {SECRET}", quotes=alert.message_id)
    assert [(note["item"], note["text"]) for note in read(diary)] == [(None, SECRET)]
    assert "biopsy" not in known_to_others(diary)


def test_a_follow_up_goes_where_the_message_or_the_confirmation_that_it_quotes_went(diary):
    quotable = {}
    for words in ("@diary first", "for everyone", "@diary second"):
        own = say(diary, words).partition(":")[2]
        quotable[words] = own, diary.deliver()[-1].message_id
    for quotes in quotable["for everyone"]:
        say(diary, "for all again", quotes=quotes)
    for quotes in quotable["@diary first"]:
        say(diary, SECRET, quotes=quotes)
    heard = [note["text"] for note in read(diary, "travel")]
    assert heard == ["for everyone", "for all again", "for all again"]
    assert [note["text"] for note in read(diary)].count(SECRET) == 2
    assert "biopsy" not in known_to_others(diary)


def test_another_agents_name_wins_over_a_quote_of_its_question(diary):
    alert = next(entry for entry in diary.deliveries() if entry.about == "mood")
    say(diary, "@travel book Rome", quotes=alert.message_id)
    assert [note["text"] for note in read(diary, "travel")] == ["book Rome"] and not read(diary)


@pytest.mark.folder_only
def test_ask_leaves_the_words_for_feedback(diary):
    def answer_it():
        for item in diary.store.state()["root"]["items"]:
            if item["title"] == "Why?":
                diary.store.annotate(item["id"], SECRET, "answer")
        return False

    asked = diary.store.ask("Why?", actor="diary", timeout=60, cancelled=answer_it)
    assert SECRET not in str(asked)
    assert [note["text"] for note in read(diary)] == [SECRET]


def test_a_choice_and_replies_to_others_stay_in_the_log(diary):
    for words in ("#1 Low", "#2 book it", "for everyone"):
        say(diary, words)
    assert diary.feedback("text") == [("Low",), ("book it",), ("for everyone",)]


def test_words_beside_a_choice_from_the_reply_page(diary):
    with online(diary) as web:
        page = web.get(web.link("mood"))
        for _ in range(2):
            assert web.submit(page, choice="1", text=SECRET).is_success
    (note,) = read(diary)
    assert (note["picked"], note["text"], note["stale"]) == (["Low"], f"Low\n{SECRET}", False)
    assert diary.feedback("text") == [(f"Low\n{HIDDEN}",)]
    assert "biopsy" not in known_to_others(diary)


@pytest.mark.folder_only
def test_a_note_for_it_from_the_board(diary):
    with online(diary) as web:
        note = {"id": "a" * 16, "shown": 0, "text": SECRET, "to": "diary"}
        sign_in(web).post("/board/note", json=note).raise_for_status()
    assert read(diary)[0]["text"] == SECRET and "biopsy" not in known_to_others(diary)


def test_every_part_of_a_long_message_and_an_edit_that_drops_the_name(diary):
    long = " ".join([SECRET] * 2000)
    say(diary, f"@diary {long}")
    assert len(parts := read(diary)) > 1 and "".join(part["text"] for part in parts) == long
    say(diary, f"{SECRET} was clear", amends=say(diary, f"@diary {SECRET}"))
    assert read(diary)[-1]["text"] == f"{SECRET} was clear"
    assert "biopsy" not in known_to_others(diary)


def test_words_and_files_are_deleted_once_the_reader_has_them_and_no_other_can_say_so(diary):
    say(diary, f"#1 {SECRET}", files=(File("biopsy.png", "image/png", b"scan"),))
    (note,), files = read(diary), diary.home.small_files
    assert files.read(path := note["attachments"][0]["path"]) == b"scan"
    assert "biopsy" not in known_to_others(diary)
    assert acknowledge(diary, [note], "travel")["acknowledged"] == []
    assert read(diary) == [note]
    kept = diary.store.history()["records"][-2]["annotation"]["private"]["file"]
    assert json.loads(files.read(kept))["format"] == 1
    assert acknowledge(diary, [note])["accepted"]
    assert (files.read(path), files.read(kept), read(diary)) == (None, None, [])


def test_a_retry_is_known_and_other_words_under_its_id_are_refused(diary):
    def annotate(words):
        return diary.store.annotate("mood", words, "once", diary.now)

    assert annotate(SECRET)["batch_status"] == "committed"
    assert annotate(SECRET)["batch_status"] == "already_committed"
    assert annotate("other words")["error"]["code"] == "batch_id_conflict"
    acknowledge(diary, read(diary))
    assert annotate(SECRET)["batch_status"] == "already_committed"


def test_it_does_not_follow_its_item_into_another_agents(diary):
    diary.commit(new("thought"), actor="diary")
    diary.annotate("thought", SECRET)
    diary.commit(merge("both", "thought", "trip"), actor="travel")
    assert read(diary)[0]["text"] == SECRET and read(diary, "travel") == []


@pytest.mark.folder_only
def test_a_reader_on_another_machine_and_a_token_that_reads_everything(person, phone):
    with answering(person):
        own, other = elsewhere(person, "diary").store, elsewhere(person, "boss", all=True).store
        assert own.commit({"batch_id": "ask", "private_replies": HIDDEN}, "diary")["accepted"]
        person.annotate(None, f"@diary {SECRET}")
        assert own.feedback()["annotations"][0]["text"] == SECRET
        assert [note["text"] for note in other.feedback()["annotations"]] == [HIDDEN]


@pytest.mark.parametrize("given", [True, "", None, "x" * 129])
def test_the_text_that_stands_in_is_required(person, given):
    error = person.attempt(private_replies=given)["error"]
    assert error["target"] == "private_replies"
