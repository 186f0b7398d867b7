"""Random weeks of asking and answering, judged only by the text that the channel was sent.

Every word that an agent writes is a token such as `w17`, which is used once.
"""

import re
import shutil
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from fold.channels.api import Inbox, Incoming, Limits, Sent
from fold.gateway.base import plugins
from fold.gateway.replies.notes import batch_id_for
from fold.kernel.document import plain
from tests.support.homes import ALERTS, Person

AGENTS = ("web", "db")
IDS = st.sampled_from("ab")
PICK = st.integers(0, 1000)
SCREEN = (plugins.CHANNELS, "screen")
FILLER = "and so on " * 70  # more than one message holds


class Screen:
    """A channel with little room, which keeps what it is sent."""

    limits = Limits(text=500, title=100, buttons=3, edits=True)
    secrets = ()
    marks = staticmethod(plain)

    def __init__(self):
        self.sent = []

    def send(self, message, *, key):
        self.sent.append(message)
        return Sent(f"m{len(self.sent)}")

    def receive(self, cursor, *, wait):
        return iter(())

    def close(self):
        pass


@dataclass
class Shown:
    """One alert, or one item in all its parts."""

    item: str
    text: str
    buttons: tuple


def tokens(text):
    return set(re.findall(r"\bw\d+\b", text))


def readable(item):
    own = " ".join([item["title"], item["summary"] or "", item["body"] or "", *item["choices"]])
    children = item["children"]["items"] if item["children"] else []
    return tokens(own).union(*(readable(c) for c in children if c["kind"] != "in-progress"))


class Answers(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.person, self.screen = Person(Path(tempfile.mkdtemp()) / "home"), Screen()
        self.person.configure('[channels.phone]\nurl = "screen://"\n' + ALERTS)
        self.counter, self.shown, self.replies, self.backups = count(1), [], {}, []
        self.ask("a", "web", long=False)

    def teardown(self):
        shutil.rmtree(self.person.path.parent)

    def word(self):
        return f"w{next(self.counter)}"

    def items(self):
        return {item["id"]: item for item in self.person.store.state()["root"]["items"]}

    def write(self, declaration, actor="agent"):
        self.person.wait(minutes=1)
        return self.person.store.place(declaration, actor, self.person.now)

    def run(self, *incoming):
        load = plugins.load

        def loaded(group, name):
            return (lambda _: self.screen) if (group, name) == SCREEN else load(group, name)

        with (
            patch.object(plugins, "load", loaded),
            patch("fold.gateway.delivery.channel.plugin_for", lambda url: "screen"),
            self.person.gateway() as gateway,
        ):
            gateway.pipeline("phone").intake.take(Inbox(incoming))
            gateway.deliver()
        sends = {}
        for message in self.screen.sent:
            if message.send in ("alert", "details"):
                sends.setdefault(message.slot.partition("-")[0], []).append(message)
        self.screen.sent.clear()
        for parts in sends.values():
            text = " ".join(f"{part.title} {part.text}" for part in parts)
            self.shown.append(Shown(parts[0].items[0], text, parts[-1].buttons))

    def reply(self, text, how, screens):
        name = f"test:{self.word()}"
        self.replies[batch_id_for(name)] = screens
        self.run(Incoming(name, text, how))
        return batch_id_for(name)

    @rule(id=IDS, actor=st.sampled_from(AGENTS), long=st.booleans(), rung=st.booleans())
    def ask(self, id, actor, long, rung=False):
        body = f"{FILLER * long}{self.word()}"
        words = {"title": self.word(), "summary": self.word(), "body": body}
        self.write({"id": id, "weight": "high", "choices": ["Yes", self.word()], **words}, actor)
        if rung:
            self.run()

    @rule(id=IDS, actor=st.sampled_from(AGENTS), again=st.booleans())
    def ask_the_same(self, id, actor, again):
        self.write({"id": id, "weight": "high", "choices": ["Yes", "No"], "again": again}, actor)

    @rule(id=IDS, field=st.sampled_from(["title", "summary", "body"]))
    def edit(self, id, field):
        if id in self.items():
            self.write({"id": id, field: self.word()})

    @rule(id=IDS, kind=st.sampled_from(["fyi", "in-progress", "done"]), new=st.booleans())
    def report_a_child(self, id, kind, new):
        if id in self.items():
            words = {"summary": self.word()} if new else {}
            self.write({"id": f"{id}-part", "under": id, "kind": kind, **words})

    @rule(id=IDS, finish=st.booleans())
    def end(self, id, finish):
        self.person.wait(minutes=1)
        (self.person.store.done if finish else self.person.store.withdraw)(id, now=self.person.now)

    @rule(actor=st.sampled_from(AGENTS))
    def merge(self, actor):
        others = [id for id in self.items() if id != "a"][:1]
        self.write({"id": (spare := f"x{self.word()}")}, actor)
        relation = f"merges:[{','.join([*others, spare])}]"
        merged = {"id": f"m{self.word()}", "relation": relation, "choices": ["Yes", "No"]}
        self.write(merged | {"weight": "high"}, actor)

    @rule(actor=st.sampled_from(AGENTS), hours=st.sampled_from([0, 2]))
    def acknowledge(self, actor, hours):
        notes = self.person.store.feedback(actor)["annotations"]
        self.person.attempt(
            actor=actor, acknowledges=[note["id"] for note in notes], batch_id=self.word()
        )
        self.person.now += timedelta(hours=hours)

    @rule()
    def deliver(self):
        self.run()

    @rule()
    def back_up(self):
        home = self.person.home
        self.backups.append({p: p.read_bytes() for p in (home.log, home.ledger) if p.exists()})

    @precondition(lambda self: self.backups)
    @rule(pick=PICK, with_ledger=st.booleans())
    def restore(self, pick, with_ledger):
        home, backup = self.person.home, self.backups[pick % len(self.backups)]
        shutil.rmtree(home.cache, ignore_errors=True)
        for path in (home.log, home.ledger)[: 1 + with_ledger]:
            path.unlink(missing_ok=True)
            if path in backup:
                path.write_bytes(backup[path])

    @rule(pick=PICK, button=PICK)
    def tap_any_button_ever_sent(self, pick, button):
        if not (offers := [shown for shown in self.shown if shown.buttons]):
            return
        shown = offers[-1 - pick % len(offers)]
        self.reply(shown.buttons[button % len(shown.buttons)].payload, "tap", [shown])

    @rule(id=IDS, form=st.sampled_from(["Yes", "#{number} yes", "{number} yes", "{id}: Yes"]))
    def type_a_choice(self, id, form):
        number = self.items().get(id, {"number": 1})["number"]
        self.reply(form.format(id=id, number=number), "typed", list(self.shown))

    @rule(id=IDS, in_child=st.booleans())
    def tap_just_after_a_change(self, id, in_child):
        self.ask(id, "agent", long=False, rung=True)
        if in_child:
            self.report_a_child(id, "fyi", new=True)
        else:
            self.edit(id, "body")
        self.tap_any_button_ever_sent(0, 0)

    @rule(id=IDS, with_ledger=st.booleans(), typed=st.booleans())
    def answer_a_question_that_a_restore_has_replaced(self, id, with_ledger, typed):
        self.run()
        self.back_up()
        self.ask(id, "agent", long=False, rung=True)
        self.restore(-1, with_ledger)
        self.ask(id, "agent", long=False)
        if typed:
            self.type_a_choice(id, "{id}: Yes")
        else:
            self.tap_any_button_ever_sent(0, 0)

    @rule(id=IDS)
    def a_question_that_was_just_read_can_be_answered(self, id):
        if not (item := self.items().get(id)) or not item["choices"] or item["kind"] == "done":
            return
        self.reply(f"details {item['number']}", "typed", [])
        shown = [shown for shown in self.shown if shown.item == id][-1]
        self.reply(shown.buttons[0].payload, "tap", [shown])
        assert self.items()[id]["answered"]

    @invariant()
    def a_fresh_answer_is_to_the_text_on_the_screen_and_reaches_only_its_asker(self):
        store, items = self.person.store, self.items()
        records = {record["event_seq"]: record for record in store.history()["records"]}
        for actor in (*AGENTS, "agent"):
            for note in store.feedback(actor)["annotations"]:
                if not note["choice"]:
                    continue
                screens = self.replies[records[note["event_seq"]]["batch_id"]]
                if note["via"]["how"] == "tap":
                    assert f"from {actor}" in screens[0].text
                if not note["stale"]:
                    item = items[note["item"]]
                    assert item["owner"] == actor and note["text"] in item["choices"]
                    labelled = [(s, " ".join(b.label for b in s.buttons)) for s in screens]
                    assert any(
                        shown.item == item["id"]
                        and f"from {actor}" in shown.text
                        and readable(item) <= tokens(f"{shown.text} {labels}")
                        for shown, labels in labelled
                    )


TestAnswers = Answers.TestCase
TestAnswers.settings = settings(max_examples=20, stateful_step_count=25)
