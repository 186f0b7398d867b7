"""A URL or a config goes through Apprise alone, and through Fold, to one server that records both.

Each request is reduced to what the settings decide: where it goes, the login, and the options.
"""

import json
import tomllib
from base64 import b64decode
from contextlib import closing
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from apprise import Apprise, AppriseAsset, AppriseConfig
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from fold.channels.api import Message, Sent
from fold.channels.apprise.watch import Watch, watching
from fold.gateway.cli.importing import gather
from fold.gateway.config.load import check_config
from fold.gateway.config.template import channel_table
from fold.gateway.delivery.channel import open_channel
from tests.support.proxy import serving

KEY = "0123456789abcdef"
NO_ICON = AppriseAsset(image_url_mask="", image_url_logo="")
ANSWER = {
    "id": "1",
    "code": 200,
    "message": "success",
    "messages": [{"id": "1"}],
    "ok": True,
    "result": {"message_id": 1},
}
UPDATES = {"ok": True, "result": [{"update_id": 1, "message": {"from": {"id": 77}}}]}
NO_AND_YES = ("disabled", "never", "deny", "0", "maybe", "", "always", "Enable", "t")
# What every service takes. Fold fits, retries and stores by itself.
COMMON = "verify=no&redirect=no&rto=9&cto=9&overflow=split&emojis=no&store=no&tz=UTC"
COMMON += "&retry=0&wait=1&optional=no&unheard_of=1"

NATIVE = {
    "ntfy://127.0.0.1:1/me": [
        *(f"priority={p}" for p in ("max", "5", "HIGH", "lo", "min", "default", "urgent", "odd")),
        *("format=markdown", "format=text", "tags=b,a", "xtags=a%20b", "click=https://x.org/a?b"),
        *("avatar_url=https://x.org/i.png", "avatar_url=https://x.org/i.png&image=no"),
        *("email=a%2Bb@x.org", "token=abc", "token=abc&auth=basic", "user=al&pass=p%26w"),
        *("mode=private;priority=low", "filename=unused"),
    ],
    "ntfy://al:p%40ss@127.0.0.1:1/me": ["", "auth=token"],
    "ntfy://tk_abc@127.0.0.1:1": ["to=me&mode=private"],
    "ntfy://me": ["", "mode=cloud&token=abc"],
    "bark://al:pw@127.0.0.1:1/KEY": [
        *(f"{name}={value}" for name in ("call", "archive") for value in NO_AND_YES),
        *("sound=Bell", "level=t", "level=passive", "level=loud", "volume=0", "volume=11"),
        *("badge=0", "badge=x", "category=c&group=g%20h&subtitle=s&copy=a+b", "action=NONE"),
        *("click=https://x.org&icon=https://x.org/i&image=no", "ttl=60", "ttl=0", "delete=no"),
        *("format=markdown", f"key={KEY}&group=g"),
    ],
    "bark://127.0.0.1:1": ["to=KEY"],
    "tgram://123:abc/555": [
        *(f"{name}={value}" for name in ("silent", "preview") for value in NO_AND_YES),
        *("topic=7", "thread=8", "image=no&album=yes&content=after&mdv=2&format=html", "detect=no"),
    ],
    "tgram://bot123%3Aabc": ["to=-100555:9", "to=channel"],
    "whatsapp://TOKEN@123/+1 (555) 123-4567": ["", "format=text", "token=OTHER&from=456"],
    "whatsapp://hello:TOKEN@123": [
        *("to=15551234567", "to=15551234567&lang=zh_CN", "to=15551234567&template=other"),
        *("to=15551234567&:1=a%20b&:body=2", "to=15551234567&:type=1", "to=15551234567&:2=b&:1=a"),
    ],
}
THROUGH_APPRISE = {
    "ntfy://127.0.0.1:1/me": [
        "delay=1h",
        "actions=view,Go,https://x.org",
        "attach=https://x.org/a",
    ],
    "ntfy://127.0.0.1:1/me/you": [""],
    "bark://127.0.0.1:1/KEY": ["id=one", "id=one&delete=yes", "to=OTHER"],
    "tgram://123:abc": ["", "to=5,6"],
    "whatsapp://TOKEN@123/15551234567": ["to=15557654321"],
    "whatsapp://TOKEN@123/%23120363043968066561": [""],
    "matrix://al:pw@127.0.0.1:1": ["mode=slack", "mode=matrix", "mode=hookshot&path=/hook"],
}


def urls(table):
    return [f"{base}?{query}".rstrip("?") for base, queries in table.items() for query in queries]


@pytest.fixture(scope="module")
def server():
    calls = []

    def answer(call):
        if call.path.endswith("getUpdates"):
            return 200, json.dumps(UPDATES).encode()
        calls.append(call)
        return 200, json.dumps(ANSWER).encode()

    with serving(answer) as base:
        yield base, calls


def meaning(call):
    sent, path = json.loads(call.body), unquote(call.path)
    if "ciphertext" in sent:
        plain = AESGCM(KEY.encode()).decrypt(
            sent["iv"].encode(), b64decode(sent["ciphertext"]), None
        )
        sent = {"device_key": sent["device_key"], "sealed": True, **json.loads(plain)}
    if "topic" in sent:  # ntfy takes each option as a header or as a field
        sent |= {name[2:]: value for name, value in call.headers.items() if name[:2] == "x-"}
        names = {"min": 1, "low": 2, "high": 4, "max": 5}
        sent["priority"] = names.get(sent.get("priority"), sent.get("priority", 3))
        sent["markdown"] = bool(sent.get("markdown"))
        sent["tags"] = sent["tags"].split(",") if "x-tags" in call.headers else sent.get("tags")
    if "device_key" in sent:
        sent = {"level": "active", "group": "Fold"} | {name: str(sent[name]) for name in sent}
    if "chat_id" in sent:
        preview = sent.pop("link_preview_options", {}).get("is_disabled")
        sent["disable_web_page_preview"] = bool(sent.get("disable_web_page_preview", preview))
        sent["disable_notification"] = bool(sent.get("disable_notification"))
    if "messaging_product" in sent:
        path, sent["to"] = path.split("/", 2)[2], sent["to"].lstrip("+")  # less the API's version
    own = ("title", "text", "sequence_id", "id", "biz_opaque_callback_data", "parse_mode")
    own += ("username", "displayName", "attachments")
    decided = {name: value for name, value in sent.items() if name not in own}
    headers = {name: value for name, value in call.headers.items() if name == "x-room"}
    return call.method, path, call.headers.get("authorization"), headers, decided


def by_apprise(server, services):
    base, calls = server
    calls.clear()
    for service in services:
        service.throttle = lambda *_, **__: None
        with watching(Watch(base)):
            assert service.notify(body="Hi")
    return [meaning(call) for call in calls]


def by_fold(server, tables):
    """Also what each channel says that it has lost."""
    base, calls = server
    calls.clear()
    config = check_config({"channels": {n: t | {"api_base": base} for n, t in tables.items()}})
    lost = []
    for name in tables:
        opened = open_channel(config, name)
        # The level is only for rings, and ntfy's default priority only for the rest.
        tone = "ring" if tables[name]["url"].startswith("bark") else "normal"
        with closing(opened.channel):
            assert isinstance(opened.send(Message("Hi", tone=tone), "k"), Sent)
        lost.append(opened.lost)
    return [meaning(call) for call in calls], lost


@pytest.mark.parametrize("written", urls(NATIVE))
def test_folds_own_channel_sends_what_apprise_sends(server, written):
    printed = Apprise.instantiate(written).url()
    for url in (written, printed, f"{written}{'&' if '?' in written else '?'}{COMMON}"):
        expected = by_apprise(server, [Apprise.instantiate(url, NO_ICON)])
        assert expected and by_fold(server, {"a": {"url": url}}) == (expected, [""])


@pytest.mark.parametrize("url", urls(THROUGH_APPRISE))
def test_the_rest_goes_through_apprise_and_says_what_is_lost(server, url):
    sent, [lost] = by_fold(server, {"a": {"url": url}})
    assert sent and sent == by_apprise(server, [Apprise.instantiate(url, NO_ICON)])
    assert "no replies" in lost


@pytest.mark.parametrize("scheme", ["ntfy", "bark", "tgram", "whatsapp"])
def test_every_option_that_apprise_declares_is_tried(scheme):
    tried = [url for url in (*urls(NATIVE), *urls(THROUGH_APPRISE)) if url.startswith(scheme)]
    keys = {key for url in tried for key, _ in parse_qsl(f"{urlsplit(url).query}&{COMMON}")}
    keys |= {"template"} if scheme == "tgram" else set()  # it names a file; see below
    assert set(Apprise.instantiate(tried[0]).template_args) <= keys


def test_a_telegram_template_goes_through_apprise(tmp_path):
    (tmp_path / "t.json").write_text("{}")
    url = f"tgram://123:abc/555?template={tmp_path / 't.json'}"
    opened = open_channel(check_config({"channels": {"a": {"url": url}}}), "a")
    assert "?template=" in opened.lost and not opened.hears


CONFIG = """
template:
  - room: a/b@c
  - secret
urls:
  - tgram://123:abc:
      - to: 555
        silent: yes
      - to: 556
        topic: 7
        preview: "no"
  - ntfy://127.0.0.1:1/me:
      user: ann@example.org
      password: "p:w/?#&%41"
      priority: high
      click: ~
  - bark://127.0.0.1:1/KEY:
    group: 家里
    volume: 3
  - json://al:${room}@127.0.0.1:1/hook:
      - method: PUT
        +X-Room: ${room}
      - user: ann@example.org
        password: ${secret}
    +X-Room: beside
    :extra: 1
  - json://127.0.0.1:1/digits:
      - user: 007
        password: 0654
      - user: +4412
        password: 12:30
  - json://al:a${PLAIN}b@127.0.0.1:1/text:
      +X-Text: ${PLAIN} ${$} ${UNSET}
include: more.conf
"""


def test_an_imported_config_sends_what_apprise_sends(server, tmp_path, monkeypatch):
    monkeypatch.setenv("APPRISE_TEMPLATE_SECRET", "s:e@c")
    monkeypatch.setenv("PLAIN", "a secret that the config never declared")
    (tmp_path / "more.conf").write_text("json://127.0.0.1:1/row?+X-Text=${PLAIN}")
    (path := tmp_path / "apprise.yml").write_text(CONFIG, encoding="utf-8")
    loaded = AppriseConfig(str(path), asset=NO_ICON, recursion=1).services()
    values = {"room": "a/b@c", "secret": "s:e@c"}
    services = [s.resolve(values) if hasattr(s, "resolve") else s for s in loaded]
    wanted, left_out = gather([str(path)])
    text = "".join(
        channel_table(f"c{n}", new.url, new.guide, with_routes=False)
        for n, new in enumerate(wanted)
    )
    assert (len(wanted), left_out) == (10, []) and "s:e@c" not in text
    sent, lost = by_fold(server, tomllib.loads(text)["channels"])
    assert sent == by_apprise(server, services) and not any(lost)


ASSET = """
asset:
  app_id: Home lab
  app_desc: ~
  app_url: https://lab.example
  theme: dark
  image_url_mask: https://lab.example/{THEME}/{TYPE}-{XY}{EXTENSION}
  image_url_logo: https://lab.example/logo.png
  interpret_escapes: yes
  unheard_of: [1]
urls:
  - discord://1234567890/abcdefghijklmnop?format=markdown&footer=yes&image=yes
  - ntfy://127.0.0.1:1/me
include: more.conf
"""


def test_an_asset_names_the_sender_as_it_does_in_apprise_or_is_said_to_be_lost(server, tmp_path):
    (path := tmp_path / "apprise.yml").write_text(ASSET)
    (tmp_path / "more.conf").write_text("mmost://127.0.0.1:1/token")
    theirs = AppriseConfig(str(path), recursion=1).services()
    (discord, ntfy, included), _ = gather([str(path)])
    assert "interpret_escapes" in discord.note and "interpret_escapes" in included.note
    assert "no effect" in ntfy.note and "apprise" not in ntfy.guide.options
    for new, service in ((discord, theirs[0]), (included, theirs[2])):
        by_apprise(server, [service])
        expected = [json.loads(call.body) for call in server[1]]
        table = channel_table("a", new.url, new.guide, with_routes=False)
        by_fold(server, tomllib.loads(table)["channels"])
        [sent] = [json.loads(call.body) for call in server[1]]
        sent.pop("allowed_mentions", None)  # Fold's own, so that no item calls anyone
        assert [sent] == expected and "Home lab" in str(sent) and "lab.example/dark" in str(sent)
