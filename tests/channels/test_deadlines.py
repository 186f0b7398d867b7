"""A provider that answers a byte at a time never meets a read timeout, and is given up even so."""

import json
import threading
import time
from contextlib import closing, contextmanager
from contextvars import ContextVar

import pytest

from fold.channels.api import Message, Settings
from fold.channels.deadlines import in_background
from fold.channels.matrix.homeserver import Refusal
from fold.gateway.base import plugins
from fold.gateway.config.channels import plugin_for
from tests.support import whatsapp
from tests.support.proxy import dripping, serving
from tests.survival.faults import ending, fork

QUICK = "?cto=0.2&rto=0.2"
HEADERS, BODY = b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"


@contextmanager
def given_up(url, base, **options):
    """The channel, whose calls must all have ended long before the drip does."""
    make = plugins.load(plugins.CHANNELS, plugin_for(url))
    with closing(make(Settings("x", url + QUICK, base, options))) as channel:
        began = time.monotonic()
        yield channel
        assert time.monotonic() - began < 10


@pytest.mark.parametrize("start", [HEADERS, BODY], ids=["headers", "body"])
@pytest.mark.parametrize(
    "url",
    [
        "ntfy://127.0.0.1/me",
        "tgram://7:secret/42",
        "bark://127.0.0.1/device",
        "matrix://secret@127.0.0.1/!room",
        "json://127.0.0.1/hook",
        whatsapp.URL,
    ],
)
def test_a_send(url, start):
    with dripping(start) as base, given_up(url, base) as channel:
        assert channel.send(Message("a"), key="k").code == "no_answer"


def test_ntfys_stream():
    with dripping(HEADERS) as base, given_up("ntfy://127.0.0.1/me", base) as channel:
        assert [result.code for result in channel.receive(None, wait=True)] == ["no_answer"]


@pytest.mark.parametrize("start", [HEADERS, BODY])
def test_a_download_from_whatsapp_is_asked_for_again(start, monkeypatch):
    monkeypatch.setattr("fold.channels.whatsapp.media.trusted", lambda *_: True)
    with (
        whatsapp.Cloud().online() as cloud,
        dripping(start) as cloud.media_base,
        given_up(whatsapp.URL, cloud.base, **whatsapp.OPTIONS) as channel,
    ):
        answer = channel.hook(cloud.signed(cloud.attach("image", "image/png", b"x")))
    assert (answer.status, answer.failure.code) == (503, "no_answer")


@pytest.mark.parametrize("start", [HEADERS, BODY])
def test_a_download_from_matrix(start):
    def homeserver(call):
        if "download" in call.path:
            return 307, b"", {"Location": f"{storage}/file"}
        return 200, json.dumps({"user_id": "@fold:localhost"}).encode()

    with (
        dripping(start) as storage,
        serving(homeserver) as base,
        given_up("matrix://secret@127.0.0.1/!room", base) as channel,
        pytest.raises(Refusal) as refusal,
    ):
        channel._server.download("mxc://localhost/file")
    assert refusal.value.failure.code == "no_answer"


def test_calls_in_turn_start_no_more_threads():
    in_background(int).result(10)
    there = set(threading.enumerate())
    assert {in_background(threading.current_thread).result(10) for _ in range(20)} <= there


def test_a_call_that_was_left_behind_holds_up_no_other():
    release = threading.Event()
    stuck = [in_background(release.wait) for _ in range(40)]
    try:
        assert in_background(lambda: "next").result(10) == "next"
    finally:
        release.set()
    assert all(call.result(10) for call in stuck)


def test_a_call_sees_its_callers_context_and_not_the_last_calls():
    whose = ContextVar("whose")
    whose.set("the caller's")
    in_background(lambda: whose.set("another's")).result(10)
    assert in_background(whose.get).result(10) == "the caller's"


def test_a_forked_process_waits_for_none_of_its_parents_threads():
    in_background(int).result(10)
    assert ending(fork(lambda: in_background(int).result(10))) == 0
