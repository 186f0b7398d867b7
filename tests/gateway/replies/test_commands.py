"""Telling a command from a sentence; corrections, searches, and sending their words on."""

from argparse import Namespace

import pytest

from fold.channels.api import Limits
from fold.gateway.cli.listing import run_search
from fold.gateway.delivery.buttons import Signer
from fold.gateway.delivery.offers import offer_for
from fold.gateway.store import searching
from fold.gateway.store.ledger_rows import PendingResponse
from fold.renderers.words import Words
from tests.gateway.replies.test_typed import say
from tests.support.batches import ask, new, patch, withdraw
from tests.support.homes import ALERTS, START
from tests.support.replying import answers, on_board, reply, tap, told

pytestmark = pytest.mark.both_stores

SENTENCES = (
    *("done with the visa, thanks", "more tests please", "clear the cache first", "done"),
    *("mute the alarm in staging", "undo the last migration", "dismiss the warning", "more"),
    *("less noise", "snoozed already", "muted colours", "searching is slow", "done 3pm"),
    *("more 30 tests", "done 1:30 or so", "more 1,000 rows", "unmute the speaker upstairs"),
    *("完成3个测试", "多一点耐心", "清理一下缓存", "静音一下测试环境的告警", "稍后3点再说吧"),
    "search " + "every last one of the many old logs and traces for any sign of it",
)
UNCLEAR = (
    *("dismiss 1 tomorrow", "dismiss 3-1", "done 2 thanks", "snooze 1 until I land", "snooze 1 2"),
    *("mute #1 a bit", "less 2 please", "details 1 later", "undo 1", "稍后 1 等我到了", "dismiss"),
)


@pytest.fixture
def three(person, phone):
    person.commit(new("a"), new("b"), new("c"))
    return person


def test_a_sentence_that_begins_with_a_verb_reaches_the_agents(three):
    say(three, *SENTENCES)
    assert three.feedback("item", "text") == [(None, typed) for typed in SENTENCES]


def test_a_verb_and_a_number_with_something_unclear_gets_a_correction(three, phone):
    say(three, *UNCLEAR)
    assert answers(three, phone).count("Nothing was done") == len(UNCLEAR)
    assert three.feedback() == [] and on_board(three) == set("abc")


def test_a_label_wins_over_a_command(three, phone):
    three.commit(ask("q", choices=["Clear", "Dismiss 1"]))
    three.send("brief")
    three.deliver()
    say(three, "dismiss 1")
    assert three.feedback("item", "text", "choice") == [("q", "Dismiss 1", True)]
    three.commit(ask("x", choices=["Clear"]), ask("y", choices=["Clear"]))
    say(three, "clear")
    assert three.feedback("item", "text")[1:] == [(None, "clear")] and "a" in on_board(three)


@pytest.mark.parametrize("typed", ["Done 2 of the Five tasks", "Search for FLIGHTS"])
def test_a_tap_sends_the_words_on_once_and_as_they_were_written(three, phone, typed):
    reply(three, phone, typed)
    offer = phone.messages()[-1]
    reply(three, phone, "search something else")
    assert f"For all your agents: “{typed}”" in tap(three, phone, offer, "Send to agents")
    assert tap(three, phone, offer, "Send to agents") == ""
    three.wait(days=3)
    assert "not counted" in tap(three, phone, offer, "Send to agents")
    ((text, raw, via),) = three.feedback("text", "raw", "via")
    assert (text, raw, via["how"]) == (typed, typed, "typed")


def test_typing_sends_the_latest_words_on_to_the_item_that_they_quoted(three, phone):
    three.commit(ask("q"))
    ring = three.deliver()[0].message_id
    say(three, "search flights")
    say(three, "more 2 seats", quotes=ring)
    say(three, "转给 Agent")
    assert "No message is waiting" in reply(three, phone, "send to agents")
    assert three.feedback("item", "text") == [("q", "more 2 seats")]


def test_a_channel_with_no_buttons_is_told_what_to_type():
    response = PendingResponse("reply:1", "search", None, "", START)
    limits = Limits(buttons=0)
    offer = offer_for("search", [response], None, None, limits, Signer(b"k", "l"), Words("en"))
    assert offer.buttons == () and "Reply “Send to agents”" in offer.blocks[0].lines[0][0].text


def test_a_search_finds_past_items_and_shows_the_line_that_matched(person, phone):
    body = "Intro.\n\n" + "word " * 80 + "the LEASE ends in May"
    person.commit(new("flat", body=body), new("old", title="Lease *signed*"), new("other"))
    person.commit(new("zh", title="续签租约"), new("was", title="Lease draft"))
    person.commit(withdraw("old"), patch("was", title="Contract"))
    said = reply(person, phone, "Search lease")
    assert "3 items match “lease”" in said and "the LEASE ends in May" in said
    assert "off the board" in said and "#5 Lease draft · an earlier version" in said
    assert "other" not in said
    assert "#4 续签租约" in reply(person, phone, "搜尋租约")
    assert "Nothing matches “zebra”" in reply(person, phone, "search zebra")
    assert person.feedback() == []


def test_a_search_that_stopped_counting_says_so(person, phone, monkeypatch, capsys):
    monkeypatch.setattr(searching, "RECENT", 8)
    for n in range(10):
        person.place(f"p{n}", title=f"Parcel {n}")
    said = reply(person, phone, "search parcel")
    assert "The latest items that match “parcel”" in said and "There are older ones" in said
    flags = {"since": None, "actor": None, "now": None, "json": False, "lang": None}
    run_search(person.home, Namespace(words=["parcel"], limit=2, **flags))
    assert "Older matches are left out" in capsys.readouterr().out


def test_a_long_result_fits_two_messages_and_counts_the_rest(person, phone):
    for n in range(30):
        person.place(f"i{n}", title="租" * 200, summary="约" * 900)
    said = reply(person, phone, "搜索 租")
    shown = said.count("#")
    assert len(phone.messages()) <= 2 and shown > 1 and f"+{30 - shown} older" in said


def test_the_whole_board_and_the_rest_of_a_brief_are_asked_for(three, phone):
    say(three, "brief all", "全部簡報", "details", "详情 Agent")
    with three.gateway() as gateway:
        owed = [(each.kind, each.text) for each in gateway.ledger.survey("phone").responses]
    assert [kind for kind, _ in owed[:2]] == ["brief_all", "brief_all"]
    assert owed[2:] == [("rest", "*"), ("rest", "agent")]


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_each_example_in_help_is_a_command(person, phone, lang):
    person.configure(phone.table + ALERTS, lang=lang)
    person.commit(*(new(name) for name in "abcde"), actor="inbox")
    lines = reply(person, phone, "help").replace("「", "“").replace("」", "”").splitlines()
    examples = [part.partition("”")[0] for line in lines for part in line.split("“")[1:]]
    commands = [typed for typed in examples if typed[0] not in "#@"]
    for typed in commands:
        say(person, typed)
    assert len(commands) > 15 and {act for _, act in told(person)} <= {"dismissed", "restored"}
    assert Words(lang)("replies.correction_title") not in answers(person, phone)
