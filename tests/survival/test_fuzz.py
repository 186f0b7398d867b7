"""The parsers written here, fed damaged input: it is taken, or refused with a clear error."""

import json
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from traceback import extract_tb

import pytest

from fold import FoldError
from fold.channels.api import Inbox, Incoming, Sent, Status
from fold.gateway.base.jsontext import parse_json
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.replies.notes import batch_id_for
from tests.support.batches import ask, merge, new, patch, withdraw
from tests.support.homes import ALERTS, Person
from tests.support.telegram import PERSON, TOKEN
from tests.support.whatsapp import Cloud, sign
from tests.survival.faults import seeded
from tests.survival.mutants import TRIALS, WORDS, garbled, mutated

EVERY_WAY = (
    '[channels.phone]\nurl = "console://"\n'
    f'{ALERTS}remind = "1h"\n[[routes]]\nto = "phone"\nsend = "brief"\non = "change"\n'
)


class Findings(Counter):
    """Outcomes by kind. A crash does not end the run, so that one run shows them all."""

    def __init__(self):
        super().__init__()
        self.crashes = {}

    @contextmanager
    def trying(self, given):
        try:
            yield
            self["taken"] += 1
        except FoldError as error:
            self["refused" if error.code and error.message else "unexplained"] += 1
        except Exception as error:
            frames = extract_tb(error.__traceback__)
            ours = [f for f in frames if "fold" in Path(f.filename).parts][-1:] or frames[-1:]
            place = f"{ours[0].filename}:{ours[0].lineno}"
            self.crashes.setdefault(place, f"{error!r:.300} for {given!r:.900}")

    def check(self, *kinds):
        assert not self.crashes, "\n".join(f"{at}: {what}" for at, what in self.crashes.items())
        assert set(self) == set(kinds)


@pytest.fixture
def findings(figures, monkeypatch):
    """No channel sends, whatever address a damaged config gives it."""
    for verb in ("send", "clear", "knock"):
        monkeypatch.setattr(ConfiguredChannel, verb, lambda *_, **__: Sent("1"))
    yield (found := Findings())
    figures(**found)


def clean_pass(gateway):
    for pipeline in gateway.pipelines.values():
        made = pipeline.sender.deliver().deliveries
        assert not [entry.detail for entry in made if entry.error == "plugin_error"]


def test_batches(tmp_path, findings):
    rng = seeded("batches")
    source = {"channel": "mail", "ref": "m1"}
    rich = {"summary": "s", "due_at": "2026-10-10T09:00:00+08:00", "sources": [source]}
    good = [
        [ask("c", choices=["Yes", "No"], expires="2026-10-11T00:00", **rich)],
        [patch("a", "high", stale_after="2026-10-10T00:00:00Z", **rich), withdraw("b")],
        [merge("m", "a", "b")],
        [new("k", relation="detail-of:a", expires="on:landed")],
    ]
    home = None
    for trial in range(TRIALS * 2):
        if home is None:
            person = Person(home := tmp_path / str(trial))
            person.configure(EVERY_WAY)
            person.commit(new("a"), new("b"))
            person.annotate("a", "why?")
            before = home.joinpath("events.jsonl").read_bytes()
        batch = {"batch_id": "x", "declarations": rng.choice(good), "acknowledges": ["ann-1"]}
        data = garbled(json.dumps(mutated(batch, rng)).encode(), rng)
        with findings.trying(data):
            receipt = person.store.commit(parse_json(data, "batch"), now=person.now)
            if not receipt["accepted"]:
                assert person.home.log.read_bytes() == before
                raise FoldError(**receipt["error"])
            home = None  # what was taken must also be fit to show
            json.dumps(person.store.state(now=person.now), allow_nan=False)
            with person.gateway() as gateway:
                clean_pass(gateway)
    findings.check("taken", "refused")


def test_replies(person, findings):
    rng = seeded("replies")
    person.configure(EVERY_WAY)
    person.commit(
        ask("visa", summary="s", choices=["Yes", "No"]), new("step", relation="detail-of:visa")
    )
    starts = (
        "#1",
        "1",
        "#1.1",
        "1.",
        "1：",
        "visa:",
        "details",
        "详情",
        "详细说第",
        "第",
        "snooze",
    )
    starts += ("snooze 1", "稍后", "稍后 1", "mute", "静音", "unmute", "history", "#", "mute until")
    ends = ("", "", "件", "h", "d", "m", "小时", "天", "点", "pm", ":30", " yes", "十", "零")
    with person.gateway() as gateway:
        clean_pass(gateway)
        for trial in range(TRIALS):
            words = [rng.choice(starts), *rng.choices([*WORDS, "1", "一"], k=rng.choice((1, 1, 2)))]
            text = rng.choice(("", " ", " ")).join(words[rng.randrange(8) == 0 :]) + rng.choice(
                ends
            )
            how, named = rng.choice(("typed",) * 6 + ("tap", "reaction")), (None,) * 5
            quotes, amends = (rng.choice((*named, "1", rng.choice(WORDS))) for _ in range(2))
            incoming = Incoming(f"{trial}{rng.choice(WORDS)}/", text, how, quotes, amends)
            with findings.trying(incoming):
                try:
                    gateway.pipeline("phone").intake.take(Inbox((incoming,)))
                except FoldError as error:  # it would be read again for ever, and bar the rest
                    raise AssertionError(error.message) from None
                assert person.store.history(batch=batch_id_for(incoming.id))["records"]
                clean_pass(gateway)
            person.commit(acknowledges=[name for (name,) in person.feedback("id")] or ["ann-1"])
    findings.check("taken")


def test_half_a_surrogate_pair_in_a_providers_id_bars_no_reply(person):
    person.configure(EVERY_WAY)
    half = "\ud800"
    messages = (Incoming("a", "yes", quotes=half), Incoming("b", "👍", "reaction", half))
    with person.gateway() as gateway:
        gateway.pipeline("phone").intake.take(
            Inbox(messages, half, (Status("delivered", half, half),))
        )
    assert person.feedback("text") == [("yes",), ("👍",)]


def test_webhooks(person, findings):
    rng = seeded("webhooks")
    with Cloud(lambda: person.now).online() as cloud:
        person.configure(cloud.table())
        person.commit(ask("visa"))
        with person.gateway() as gateway:
            pipeline = gateway.pipeline("chat")
            for trial in range(TRIALS * 2):
                said = cloud.say("#1 yes") | {"context": {"id": "1"}}
                status = {"id": "1", "status": "failed", "timestamp": said["timestamp"]}
                events = (
                    said,
                    cloud.edit(said, "no"),
                    cloud.event("reaction", {"message_id": "1", "emoji": "👍"}),
                    cloud.event("button", {"payload": "x", "text": "Yes"}),
                    cloud.event("location", {"latitude": 1.5, "longitude": 2.5, "name": "Home"}),
                    cloud.attach("image", "image/jpeg", b"photo", caption="#1 here"),
                    status | {"errors": [{"code": 131047}], "biz_opaque_callback_data": "k"},
                )
                event = rng.choice(events)
                if trial % 3:
                    body = cloud.signed(mutated(event, rng)).body
                else:
                    body = json.dumps(mutated(json.loads(cloud.signed(event).body), rng)).encode()
                with findings.trying(body := garbled(body, rng)):
                    answer = pipeline.configured.channel.hook(sign(body))
                    if answer.status != 200 or answer.failure:
                        assert answer.text or answer.failure.detail
                        raise FoldError("refused", "with its reason")
                    try:
                        pipeline.intake.take(answer.inbox or Inbox())
                    except FoldError as error:
                        raise AssertionError(error.message) from None
                    pipeline.sender.look()
                    if trial % 10 == 0:
                        clean_pass(gateway)
    findings.check("taken", "refused")


def toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{toml(key)} = {toml(entry)}' for key, entry in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return "0001-01-01T00:00:00" if value is None else json.dumps(value, ensure_ascii=False)


def test_configs(person, findings):
    rng, base = seeded("configs"), "http://127.0.0.1:1"
    alert = {"to": "phone", "send": "alert", "weights": ["high"], "remind": "1h", "window": "5m"}
    good = {
        "lang": "zh",
        "timezone": "Asia/Shanghai",
        "listen": "127.0.0.1:8788",
        "public_url": base,
        "channels": {
            "phone": {"url": "ntfy://u:p@127.0.0.1:1/t?rto=4", "reply_topic": "r", "updates": True},
            "chat": {"url": f"tgram://{TOKEN}/{PERSON}", "api_base": base, "fallback": "phone"},
        },
        "routes": [
            alert | {"daily_cap": 5, "escalate_to": "chat", "escalate_after": "10m"},
            {"to": "chat", "send": "brief", "at": ["08:00", "30 8 * * 1-5"], "budget": 9},
            {"to": "phone", "send": "watch", "on": "change"},
        ],
        "quiet": {"from": "22:30", "until": "07:00", "except": ["critical"]},
    }
    person.commit(ask("visa", due_at="2026-10-10T09:00:00+08:00"))
    for _ in range(TRIALS * 2):
        config = mutated(good, rng)
        text = "".join(f"{toml(key)} = {toml(value)}\n" for key, value in config.items())
        person.home.config.write_bytes(data := garbled(text.encode(errors="surrogatepass"), rng))
        person.home.ledger.unlink(missing_ok=True)
        with findings.trying(data), person.gateway() as gateway:
            clean_pass(gateway)
            clean_pass(gateway)
    findings.check("taken", "refused")
