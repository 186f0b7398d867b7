"""One bot and one reader for many people, none of whom can hold up another."""

import logging
from dataclasses import replace
from datetime import timedelta

import pytest

from fold.channels.telegram import channel
from fold.gateway.team import people, streams
from fold.gateway.team.sealing import new_key
from fold.gateway.team.streams.enrolment import enrol_all
from fold.gateway.team.streams.router import Addressee, ReplyRouter
from fold.gateway.team.team import Team
from tests.support.batches import ask
from tests.support.processes import wait_for
from tests.support.proxy import serving
from tests.support.streams import Member, count, one, reading, sharing, table
from tests.support.telegram import GROUP, SECRET, TOKEN, BotApi, Refused


def test_each_chat_reaches_its_own_person(bot, caplog):
    caplog.set_level(logging.INFO, "fold")
    team, ann, bob = bot.team, bot.join("ann", 11), bot.join("bob", 22)
    # Her own copy of the token, in a group where she is the one who is heard.
    cy = Member(
        team, "cy", table(f"tgram://{TOKEN}/{GROUP}", api_base=bot.table["api_base"], person=11)
    )
    bot.chat = 22
    bob.store.place(ask("visa", choices=["Approve", "Wait"]))
    bob.deliver()
    bot.write(666, "a stranger")
    bot.push("message", {"chat": {"id": 11}, "date": "of no known form"})
    bot.write(11, "ann's")
    bot.say("cy's", user=11, chat=GROUP)
    bot.say("not cy", user=22, chat=GROUP)
    bot.tap(bot.rings()[0], "Approve", user=22)
    with reading(team):
        wait_for(lambda: not bot.queue and bot.waiting)
        late = bot.join("late", 33)
        bot.write(33, voice=bot.upload(b"OggS voice"))
        wait_for(lambda: not bot.queue)
    assert [m.said() for m in (ann, bob, cy)] == [["ann's"], ["Approve"], ["cy's"]]
    assert late.said() == ["[voice.ogg]"] and not bot.spinning
    assert count(team, "fold.streams") == 1 and not count(team, "fold.kept_replies")
    assert [entry.error for entry in ann.ledger.deliveries()] == ["garbled"]
    assert "chat 666" in caplog.text and "a stranger" not in caplog.text


def test_after_nobody_read_the_bot_each_person_with_a_question_is_asked_to_tap_again(bot):
    team, ann, _ = bot.team, bot.join("ann", 11), bot.join("bob", 22)
    bot.chat = 11
    ann.store.place(ask("visa", choices=["Approve", "Wait"]))
    ann.deliver()
    # As if it had rung an hour ago.
    ring = ann.ledger.deliveries()[-1]
    ann.ledger.write(lambda entries: entries.note(replace(ring, action="clear")))
    ann.ledger.write(lambda entries: entries.note(replace(ring, at=ring.at - timedelta(hours=1))))
    with reading(team):
        wait_for(lambda: bot.waiting)
    team.database.run("UPDATE fold.listeners SET since = since - interval '1 day'")
    team.database.run("UPDATE fold.streams SET heard_at = now() - interval '5 minutes'")
    with reading(team):
        wait_for(lambda: count(team, "fold.listeners WHERE gap_told IS NOT NULL") == 2)
    ann.deliver()
    assert "tap again" in bot.shown()[-1].text and ann.inbox_state().gap is None


def refuse_writes(team, member):
    rule = f"CHECK (person != {member.id}) NOT VALID"
    team.database.run(f"ALTER TABLE fold.records ADD CONSTRAINT full_disk {rule}")
    return lambda: team.database.run("ALTER TABLE fold.records DROP CONSTRAINT full_disk")


def spoil_config(team, member):
    def store(text):
        with team.database.transaction() as db:
            team.configure(db, team.person(member.id), text)

    store("[channels.phone")
    return lambda: store(table("shared://bot/11"))


@pytest.mark.parametrize("harm", [refuse_writes, spoil_config])
def test_one_persons_failure_holds_up_nobody_and_loses_nothing(bot, harm, caplog):
    team, ann, bob = bot.team, bot.join("ann", 11), bot.join("bob", 22)
    mend = harm(team, ann)
    for text in ("first", "second"):
        bot.write(11, f"{text} of ann's")
        bot.write(22, text)
    with reading(team):
        bob.heard("first", "second")
        wait_for(lambda: not bot.queue)
        assert "cannot be saved yet" in wait_for(lambda: ann.inbox_state().deaf_why)
        assert not bob.inbox_state().deaf_since
    assert count(team, "fold.kept_replies") == 2 and "Not saved yet, for ann" in caplog.text
    assert not count(team, "fold.kept_replies WHERE position('ann''s' IN parcel) > 0")

    # They outlast the worker, and a change of the team's key.
    key = new_key()
    with Team(replace(team.settings, key=f"{key},{team.settings.key}")) as both:
        with both.database.transaction() as db:
            streams.rekey(both, db)
        sealed = "SELECT parcel FROM fold.kept_replies UNION ALL SELECT name FROM fold.listeners"
        sealed += " UNION ALL SELECT settings FROM fold.listeners"
        rows = team.database.run(f"{sealed} UNION ALL SELECT sealed FROM fold.reply_key")
        assert len(rows) == 7 and all(row.startswith(both.sealer.head) for (row,) in rows)
        mend()
        bot.write(11, "third")
        with reading(both):
            ann.heard("first of ann's", "second of ann's", "third")
            wait_for(lambda: not ann.inbox_state().deaf_since)


def keep(bot, harm, member, *messages):
    """Leaves these among the kept replies. Returns what mends the harm."""
    mend = harm(bot.team, member)
    for message in messages:
        bot.write(11, **message)
    with reading(bot.team):
        wait_for(lambda: count(bot.team, "fold.kept_replies") == len(messages))
        wait_for(lambda: member.inbox_state().deaf_since)
    return mend


def test_another_failed_try_does_not_take_back_that_replies_are_not_saved(bot):
    ann = bot.join("ann", 11)
    keep(bot, refuse_writes, ann, {"text": "yes"})
    since = ann.inbox_state().deaf_since
    bot.team.database.run("UPDATE fold.kept_replies SET due = now()")
    ReplyRouter(bot.team, 120).retry(one(bot.team, "SELECT stream FROM fold.listeners"))
    assert since and ann.inbox_state().deaf_since == since


def test_kept_replies_outlast_a_move_of_the_shared_channel(bot):
    ann, new = bot.join("ann", 11), BotApi()
    file = bot.upload(b"the lease", file_name="lease.txt")
    mend = keep(bot, refuse_writes, ann, {"text": "yes"}, {"document": file})
    with serving(new) as base, sharing(bot.team, bot=bot.table | {"api_base": base}) as moved:
        ann.team = moved
        enrol_all(moved)
        moved.database.run("UPDATE fold.listeners SET since = since - interval '1 day'")
        moved.database.run("UPDATE fold.kept_replies SET due = 'infinity'")
        streams.ensure(moved)
        mend()
        new.say("no, wait", user=11, chat=11)
        with reading(moved):
            ann.heard("yes", "[lease.txt]", "no, wait")
            wait_for(lambda: not count(moved, "fold.kept_replies"))
        new.push("message", {})
        (saved,) = ann.store.feedback()["annotations"][1]["attachments"]
        assert ann.home.small_files.read(saved["path"]) == b"the lease"
        streams.ensure(moved)
        assert count(moved, "fold.listeners") == 1 and not ann.inbox_state().deaf_since


@pytest.mark.parametrize("config", ["version = 1", table("shared://bot/33")], ids=["none", "other"])
def test_kept_replies_outlast_their_address(bot, config):
    """The new config is also the cure, and its address is not proved."""
    team, ann = bot.team, bot.join("ann", 11)
    bot.join("bob", 22)  # whose config opens the stream
    keep(bot, spoil_config, ann, {"text": "first"}, {"text": "second"})
    people.configure(team, "ann", config)
    bot.write(11, "no longer hers")
    with reading(team):
        wait_for(lambda: streams.ensure(team) or not count(team, "fold.kept_replies"))
    assert ann.said() == ["first", "second"]


def test_a_fault_in_reading_a_kept_reply_shows_no_earlier_login(bot, monkeypatch, caplog):
    def crash(*_):
        raise RuntimeError(f"no answer from /bot{TOKEN}/getFile")

    ann = bot.join("ann", 11)
    keep(bot, refuse_writes, ann, {"text": "yes"})
    ann.configure("")
    monkeypatch.setattr(channel, "read_update", crash)
    bot.team.database.run("UPDATE fold.kept_replies SET due = now()")
    ReplyRouter(bot.team, 120).retry(None)
    assert "RuntimeError: no answer" in caplog.text and SECRET not in caplog.text
    assert count(bot.team, "fold.kept_replies") == 1


def test_a_reply_is_kept_even_if_its_address_goes_while_it_is_being_saved(bot):
    team, ann = bot.team, bot.join("ann", 11)
    to = Addressee(one(team, "SELECT id FROM fold.listeners"), ann.id, "phone")
    ann.configure("")
    streams.ensure(team)
    router = ReplyRouter(team, 120)
    router.deliver_or_keep(to, {"update_id": 1, "message": bot.write(11, "just in time")})
    router.retry(None)
    assert ann.said() == ["just in time"]


def test_someone_whose_stream_was_deaf_is_told_that_the_new_one_hears(bot):
    ann, new = bot.join("ann", 11), BotApi()
    bot.refusals["*"] = Refused(401, "Unauthorized")
    with reading(bot.team):
        wait_for(lambda: ann.inbox_state().deaf_since)
    with serving(new) as base, sharing(bot.team, bot=bot.table | {"api_base": base}) as moved:
        enrol_all(moved)
        with reading(moved):
            wait_for(lambda: not ann.inbox_state().deaf_since)
        new.push("message", {})


def test_a_write_that_hangs_holds_up_nobody(bot):
    team, ann, bob = bot.team, bot.join("ann", 11), bot.join("bob", 22)
    with reading(team, patience=0.2):
        with ann.home.small_files.turn("replies"):
            for chat, text in ((11, "one"), (11, "two"), (22, "bob's")):
                bot.write(chat, text)
            bob.heard("bob's")
            wait_for(lambda: not bot.queue)
            assert ann.said() == []
        ann.heard("one", "two")
        wait_for(lambda: not count(team, "fold.kept_replies"))
    assert ann.said() == ["one", "two"]


def test_telegram_is_told_of_nothing_that_the_database_does_not_have(bot):
    team, ann = bot.team, bot.join("ann", 11)
    mend = refuse_writes(team, ann)
    team.database.run("ALTER TABLE fold.kept_replies ADD CONSTRAINT full_disk CHECK (FALSE)")
    bot.write(11, "precious")
    with reading(team, slowest=0.1):
        wait_for(lambda: bot.calls.count("getUpdates") > 2)
        assert len(bot.queue) == 1
        mend()
        ann.heard("precious")


def test_a_refused_token_is_told_and_never_shown(bot, caplog, postgres):
    caplog.set_level(logging.INFO)
    team, ann = bot.team, bot.join("ann", 987654321)
    bot.refusals["getUpdates"] = Refused(401, f"Unauthorized {SECRET}")
    with reading(team):
        assert "@BotFather" in wait_for(lambda: ann.inbox_state().deaf_why)
        dump = postgres.dump(team.settings.database).decode()
    assert '{"stream": 1}' in dump and "replies are not being read" in caplog.text
    for secret in (SECRET, "987654321"):
        assert secret not in dump + caplog.text and secret.encode().hex() not in dump


def test_a_second_reader_of_the_bot_counts_once_it_keeps_cutting_in(bot):
    team, ann = bot.team, bot.join("ann", 11)

    def cut_in():
        with bot._changed:
            bot._updates({})

    with reading(team):
        bot.polled(2)
        cut_in()
        bot.polled(4)
        assert one(team, "SELECT deaf_why FROM fold.streams") is None
        cut_in()
        assert "Another program" in wait_for(lambda: ann.inbox_state().deaf_why)
