"""Were a guard to fail, whatever these configs name is still a file or a server of the test's."""

import json
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import httpx2
import pytest

from fold.channels import pool
from fold.channels.api import Message, Sent
from fold.channels.apprise.bounds import SCHEMES
from fold.channels.matrix.homeserver import Refusal
from fold.channels.reach import Hosted, Reach, reach_of
from fold.gateway.base import plugins
from fold.gateway.config.load import Share
from fold.gateway.delivery.channel import open_channel
from fold.gateway.team.checked import remembered
from fold.gateway.team.sandbox import person_config, try_out
from fold.gateway.team.settings import check_settings
from fold.kernel.errors import FoldError
from fold.kernel.model import Head
from fold.kernel.snapshot import Snapshot
from fold.renderers.api import RenderRequest
from tests.support.proxy import serving
from tests.support.telegram import PERSON, SECRET, TOKEN, BotApi

TOPIC = "fold-0123456789abcdef"
SHARED = {
    "chat": {"url": f"tgram://{TOKEN}"},
    "phone": {"url": "ntfys://tk_operators@ntfy.test"},
    "room": {"url": "matrixs://syt_operators@matrix.test"},
    "wa": {"url": "whatsapp://operators@1234567890"},
}


def operator(*bases, **tables):
    hosts = [base.removeprefix("http://") for base in bases]
    return check_settings({"database": "-", "key": "k" * 32, "allowed_hosts": hosts, **tables})


def channel(url, name="c", **keys):
    rows = (f"{key} = {json.dumps(value)}\n" for key, value in {"url": url, **keys}.items())
    return f"[channels.{name}]\n" + "".join(rows)


def refusal(text, settings=None, *, tried=False):
    with pytest.raises(FoldError) as caught:  # noqa: PT012
        config = person_config(text, settings or operator(), None)
        if tried:
            try_out(config)
    return caught.value.code, caught.value.details["target"]


def send(text, settings):
    configured = open_channel(person_config(text, settings, None), "c")
    with closing(configured.channel):
        return configured.send(Message("hello"), "key")


@contextmanager
def recording(status=200, headers=None):
    calls = []
    with serving(lambda call: calls.append(call) or (status, b"{}", headers or {})) as base:
        yield base, calls


@pytest.fixture(scope="module")
def _barred():
    with recording() as server:
        yield server


@pytest.fixture
def barred(_barred):
    """The address of a server that is not allowed, and so must hear nothing."""
    base, calls = _barred
    calls.clear()
    yield base
    assert calls == []


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ('lang = "${LANG}"', "lang"),
        ('lang = "\\u0024{LANG}"', "lang"),
        (channel("ntfy://h.test/${HOME}"), "channels.c.url"),
        ('[voice.say]\nFold = "${HOME}"', "voice.say.Fold"),
        ('[[routes]]\nto = "c"\nsend = "brief"\nat = ["${HOME}"]', "routes[0].at[0]"),
        ('listen = "127.0.0.1:1"', "listen"),
        ('public_url = "https://elsewhere.test"', "public_url"),
        ('[vault]\npath = "vault"', "vault"),
        ("[sources.mail]", "sources.mail"),
        ('[overview]\nbrowser = "true"', "overview.browser"),
        ('[voice]\nengine = "local"', "voice.engine"),
        ('[voice.local]\nmodels = "models"', "voice.local.models"),
        ('[voice.edge]\nproxy = "http://127.0.0.1:1"', "voice.edge.proxy"),
        ('[voice.edge]\napi_base = "http://127.0.0.1:1"', "voice.edge.api_base"),
        (channel("ntfy://h.test/t", ca_file="ca.pem"), "channels.c.ca_file"),
        (channel("hassio://h.test/t", entity="media_player.a", ca_file="c"), "channels.c.ca_file"),
        (channel("ntfy://h.test/t?%72to=86400"), "channels.c.url"),
        (
            channel("ntfy://t") + '[[routes]]\nto="c"\nsend="voice"\nat="8:00"',
            "routes[0].send",
        ),
        ("".join(channel("ntfy://h.test/t", f"c{n}") for n in range(17)), "channels"),
        ("#" * 64_001, "the file"),
    ],
    ids=lambda value: value[:40],
)
def test_what_a_person_may_not_set(text, target):
    assert refusal(text) == ("config_not_allowed", target)


@pytest.mark.parametrize(
    "url",
    [
        *("command://", "COMMAND://", " file://out.md", "console://", "podcast://", "out.md"),
        *("apprise://h.test/key", "apprise+ntfy://h.test/t?attach=a", "syslog://", "dbus://"),
        *("mailto://me:pw@h.test", "mqtt://h.test/t", "fcm://p/d?keyfile=key.json"),
        *("slack://TA/BB/CC?template=t.json", "slack://TA/BB/CC?image=no;%54emplate=t.json"),
        "https://discord.com/api/webhooks/1234/abcd?template=t.json",
        *("json://h.test?+Host=other.test", "json://h.test?rto=9999", "https://h.test/hook"),
        "hassio://h.test/token?cto=9999",
    ],
)
def test_urls_that_run_read_or_cannot_be_bounded(url):
    assert refusal(channel(url)) == ("config_not_allowed", "channels.c.url")


def test_a_plugin_that_the_operator_installed_is_not_thereby_allowed(monkeypatch):
    names = plugins.names
    monkeypatch.setattr(plugins, "names", lambda group: [*names(group), "extra"])
    route = '[[routes]]\nto = "c"\nsend = "extra"\non = "change"'
    assert refusal(channel("ntfy://h.test/t") + route) == ("config_not_allowed", "routes[0].send")
    assert refusal("[extra]") == ("config_not_allowed", "extra")


def test_language_and_zone_are_the_persons_or_the_operators_and_never_the_hosts(monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    settings = operator(timezone="Europe/Paris")
    usual = person_config("", settings, None).reader
    own = person_config('lang = "zh"\ntimezone = "Asia/Shanghai"', settings, None).reader
    assert (usual.lang, str(usual.zone)) == ("en", "Europe/Paris")
    assert (own.lang, str(own.zone)) == ("zh", "Asia/Shanghai")


def test_a_person_picks_a_voice_within_the_operators_engine():
    settings = operator(voice={"engine": "local", "local": {"models": "/models"}})
    config = person_config('[voice]\nspeed = 1.5\nlocal.en = "bf_emma"', settings, None)
    local = {"models": "/models", "en": "bf_emma"}
    assert config.reader.options("voice") == {"engine": "local", "speed": 1.5, "local": local}
    assert refusal('[voice.edge]\nen = "en-US-\'>Neural"', settings)[1] == "voice.edge.en"


def test_nothing_is_spoken_until_the_operator_has_chosen_an_engine():
    options = person_config("", operator(), None).reader.options("voice")
    assert options["engine"] not in plugins.names("fold.voices")
    empty, now = Snapshot(Head(), {}, (), {}, {}, {}, ()), datetime(2026, 1, 1, tzinfo=UTC)
    request = RenderRequest(empty, now, accepts=("audio/mpeg",), options=options)
    artifact = plugins.load(plugins.RENDERERS, "voice")(request)
    assert "operator" in artifact.failure.message and not artifact.files


@pytest.mark.parametrize("text", ["[watch]\nwidth = 1", "[voice]\nspeed = 9"])
def test_a_bad_value_is_found_when_it_is_set(text):
    assert refusal(text, tried=True)[0] == "invalid_config"


@pytest.mark.parametrize(
    ("scheme", "host", "port", "allowed"),
    [
        ("https", "A.test", None, True),
        ("http", "a.test", 80, True),
        ("https", "a.test", 8443, False),
        ("ftp", "a.test", None, False),
        ("https", "x.a.test", None, False),
        ("https", "x.y.b.test", None, True),
        ("https", "b.test", None, False),
        ("https", "xb.test", None, False),
        ("https", "x.b.test.c.test", None, False),
        ("https", "c.test/.b.test", None, False),
        ("http", "::1", 81, True),
        ("http", "::1", None, False),
    ],
)
def test_allowed_hosts(scheme, host, port, allowed):
    assert Reach.of(["a.test", "*.b.test", "[::1]:81"]).allows(scheme, host, port) is allowed


@pytest.mark.parametrize(
    "url",
    [
        *("ntfy://HOST/topic", "bark://HOST/devicekey", "matrix://syt_a@HOST/@me:h", "json://HOST"),
        *("hassio://HOST/token", "hassio://HOST/token?entity=media_player.a", "gotify://HOST/t"),
    ],
)
def test_a_host_that_is_not_allowed_is_refused_when_it_is_set(url, barred):
    with recording() as (base, calls):
        settings, allowed = operator(base), url.replace("HOST", base.removeprefix("http://"))
        try_out(person_config(channel(allowed), settings, None))
        elsewhere = channel(url.replace("HOST", barred.removeprefix("http://")))
        for text in (elsewhere, channel(allowed, api_base=barred)):
            with pytest.raises(FoldError, match="allowed_hosts"):
                try_out(person_config(text, settings, None))
    assert calls == []


@pytest.mark.parametrize("url", [f"tgram://{TOKEN}/1", "whatsapp://t@123/15551234567"])
def test_api_base_is_held_to_the_allowed_hosts(url, barred):
    assert refusal(channel(url, api_base=barred), tried=True)[1] == "channels.c.api_base"


WORD, UUID = "a1" * 16, "8b799edf-6f98-4d3a-9be7-2862fb4e5752"
MAIL, PHONES = f"{WORD}:me@h.test/you@h.test", "15551234567/15557654321"
SAMPLES = {
    **dict.fromkeys(("brevo", "postmark", "resend", "sendgrid"), MAIL),
    **dict.fromkeys(("dingtalk", "feishu", "pbul", "pushplus", "schan", "wecombot"), WORD),
    **dict.fromkeys(("form", "json", "xml", "gotify", "hassio", "mmost"), f"h.test/{WORD}"),
    **dict.fromkeys(("mailgun", "smtp2go"), f"me@h.test/{WORD}/you@h.test"),
    **dict.fromkeys(("wxteams", "webex"), WORD * 3),
    "discord": f"1234567890/{WORD}",
    "gchat": "space/key/token",
    "lark": UUID,
    "line": f"{WORD}/user",
    "nctalk": "me:pw@h.test/room",
    "pagerduty": f"{WORD}@{WORD}",
    "pover": f"{WORD}@{WORD}",
    "pushdeer": f"h.test/{WORD}",
    "rocket": "web/hook@h.test/#room",
    "signal": f"h.test/{PHONES}",
    "slack": "TA1/BB2/CC3",
    "twilio": f"AC{WORD}:{WORD}@{PHONES}",
    "workflow": "h.test/flow/signature",
    "wxpusher": "AT_token/UID_me",
    "zulip": f"bot@org/{WORD}",
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_listed_apprise_service_is_held_to_the_allowed_hosts(scheme, barred):
    url = f"{scheme}://{SAMPLES.get(scheme) or SAMPLES[scheme[:-1]]}"
    assert send(channel(url, api_base=barred), operator()).code == "host_not_allowed"


def test_apprise_follows_a_redirect_only_to_an_allowed_host():
    with recording() as (second, arrived), recording(307, {"Location": second}) as (first, _):
        url = first.replace("http", "json") + "?+Authorization=mine&:extra=1"
        assert send(channel(url), operator(first, second)) == Sent()
        assert json.loads(arrived.pop().body)["extra"] == "1"
        failure = send(channel(url), operator(first))
    assert (failure.code, failure.retry_after, arrived) == ("host_not_allowed", None, [])


def test_a_download_follows_no_redirect_out_of_the_allowed_hosts(barred):
    def homeserver(call):
        if call.path.endswith("whoami"):
            return 200, b'{"user_id": "@bot:h"}'
        return 307, b"", {"Location": f"{barred}/file"}

    with serving(homeserver) as base:
        text = channel("matrix://syt_a@h.test/@me:h", api_base=base)
        matrix = open_channel(person_config(text, operator(base), None), "c").channel
        with closing(matrix), pytest.raises(Refusal) as caught:
            matrix._server.download("mxc://h/file")
    assert caught.value.failure.code == "host_not_allowed"


def test_the_hosts_netrc_lends_a_person_no_login(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login operator password theirs")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with recording() as (base, calls):
        config = person_config(channel(base.replace("http", "json")), operator(base), None)
        for each in (config, replace(config, reach=None)):
            assert open_channel(each, "c").send(Message("hello"), "key") == Sent()
    assert ["authorization" in call.headers for call in calls] == [False, True]


def test_a_shared_channel_needs_no_allowed_host_and_lends_none():
    with serving(api := BotApi()) as base:
        settings = operator(shared={"chat": {"url": f"tgram://{TOKEN}", "api_base": base}})
        text = channel(f"shared://chat/{PERSON}", updates=False)
        assert isinstance(send(text, settings), Sent) and len(api.posts) == 1
        config = person_config(text, settings, None)
        assert config.shares == {"c": Share("chat", str(PERSON))} and SECRET not in repr(config)
        own = channel(f"tgram://{TOKEN}/{PERSON}", api_base=base)
        assert refusal(own, settings, tried=True)[1] == "channels.c.api_base"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (channel("shared://chat/1", api_base="http://127.0.0.1:1"), "api_base"),
        (channel("shared://chat/1", person=2), "person"),
        (channel(f"shared://phone/{TOPIC}", reply_topic="theirs"), "reply_topic"),
        (channel(f"shared://phone/{TOPIC}", button_base="http://h.test"), "button_base"),
        (channel("shared://wa/15551234567", app_secret="mine"), "app_secret"),
        (channel("shared://wa/15551234567", user_id="US.1"), "user_id"),
        (channel("shared://chat/1", "b") + channel("shared://chat/1"), "url"),
        *(
            (channel(f"shared://{rest}"), "url")
            for rest in (
                *("chat", "chat/-100", "chat/01", "chat/@name", "chat/1?verify=no", "chat/1/2"),
                *("phone/fold-short", "phone/operators-own-long-topic", f"phone/{TOPIC}-replies"),
                *(f"phone/{TOPIC},other", "wa/15551234567?to=15557654321", "nothing/1"),
                *("room/!room:h.test", "room/@me", "room/@me:h.test,@you:h.test"),
            )
        ),
    ],
)
def test_a_shared_channel_cannot_be_turned_elsewhere(text, key):
    assert refusal(text, operator(shared=SHARED))[1] == f"channels.c.{key}"


def test_each_kind_of_shared_channel_opens():
    targets = ("chat/1", f"phone/{TOPIC}", "wa/+15551234567", "room/@me:h.test")
    text = "".join(channel(f"shared://{target}", f"c{n}") for n, target in enumerate(targets))
    try_out(config := person_config(text, operator(shared=SHARED), None))
    assert [share.shared for share in config.shares.values()] == ["chat", "phone", "wa", "room"]


def test_people_share_connections_but_no_login_or_cookie(monkeypatch):
    monkeypatch.setattr(pool, "_LIMITS", httpx2.Limits(keepalive_expiry=None))
    threads, calls = set(), []

    def ntfy(call):
        threads.add(threading.current_thread())  # the server has one for each connection
        calls.append((call.headers.get("authorization"), call.headers.get("cookie")))
        return 200, b'{"id": "1"}', {"Set-Cookie": "who=first"}

    with serving(ntfy) as base:
        for login in ("tk_first@", ""):
            send(channel(base.replace("http://", f"ntfy://{login}") + "/topic"), operator(base))
    pool._pool.cache_clear()
    assert (len(threads), calls) == (1, [("Bearer tk_first", None), (None, None)])


def test_the_operators_proxy_is_used_and_widens_nothing(monkeypatch):
    with recording() as (proxy, calls):
        for name, value in {"http_proxy": proxy, "no_proxy": "other.test"}.items():
            monkeypatch.setenv(name, value)
        send(channel("ntfy://proxied.test/topic"), operator("proxied.test"))
        refused = send(channel("json://barred.test"), operator("proxied.test"))
    pool._pool.cache_clear()
    assert [call.path for call in calls] == ["http://proxied.test/"]
    assert refused.code == "host_not_allowed"


def test_one_number_has_one_address():
    settings = operator(shared=SHARED)
    spellings = (channel(f"shared://wa/{n}") for n in ("+5215512345678", "525512345678"))
    assert len({person_config(text, settings, None).shares["c"] for text in spellings}) == 1


def test_a_channels_table_is_checked_once_and_never_taken_for_anothers():
    calls = []

    def check(settings):
        calls.append(settings.url)
        return [settings.url, dict(settings.options), reach_of(settings) is None]

    ann = Hosted("phone", "ntfy://host/ann", reach=Reach.of(()))
    others = [replace(ann, url="ntfy://host/bob"), replace(ann, options={"phone": "iphone"})]
    everyone = [ann, *others, replace(ann, reach=None)]
    results = [remembered(settings, check) for settings in everyone * 2]
    assert len(calls) == 4 and results == [check(settings) for settings in everyone * 2]
