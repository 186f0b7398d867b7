"""`fold init`, in this process so that Apprise is loaded once; one test runs the real command."""

import json
import re
import shlex
import socket
import stat
import tomllib
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from aiosmtpd.smtp import AuthResult

from fold.gateway.cli.importing import gather
from fold.gateway.cli.main import main
from fold.gateway.cli.parser import build_parser
from fold.gateway.config.load import check_config
from tests.support.bark import BarkServer
from tests.support.batches import ask
from tests.support.ntfy import Phone
from tests.support.processes import free_port
from tests.support.proxy import serving


@pytest.fixture(autouse=True)
def _no_apprise_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("APPRISE_URLS", "APPRISE_CONFIG_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """`init` knows of public services, and no slip may reach one."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **how):
        if host != "127.0.0.1":
            pytest.fail(f"looked up {host}")
        return resolve(host, *args, **how)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def init(person, capsys):
    def run(*arguments):
        status = main(["init", *map(str, arguments), "--home", str(person.path)])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def hook():
    calls = []
    with serving(lambda call: calls.append(call) or (200, b"{}")) as base:
        yield SimpleNamespace(url=base.replace("http", "json"), calls=calls)


def config(person):
    return tomllib.loads(person.home.config.read_text(encoding="utf-8"))


def urls(person):
    return {name: table["url"] for name, table in config(person)["channels"].items()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_it_writes_a_config_sends_a_test_and_says_what_is_next(person, ntfy):
    phone = Phone(ntfy)
    done = person.run("init", phone.url)
    assert (done.returncode, done.stderr) == (0, "")
    assert urls(person) == {"phone": phone.url} and len(phone.messages()) == 1
    assert stat.S_IMODE(person.home.config.stat().st_mode) == 0o600
    reply_topic = config(person)["channels"]["phone"]["reply_topic"]
    assert len(reply_topic) >= len(phone.topic) + 24 and reply_topic in done.stdout
    assert "  fold serve    #" in done.stdout

    for example in re.findall(r"^  fold (.*?)    #", done.stdout, re.M):
        build_parser().parse_args(shlex.split(example))


def test_each_commented_setting_works_once_uncommented(person, init):
    init("console://")
    text = person.home.config.read_text().replace('"phone"', '"console"')
    opened = check_config(tomllib.loads(re.sub(r"^# (?=\[|\w+ = )", "", text, flags=re.M)))
    assert [route.send for route in opened.routes] == ["alert", "brief"]
    assert opened.file.quiet and opened.file.public_url


def test_with_no_url_it_proposes_a_topic_with_a_qr_code_and_sends_nothing(person, init):
    done = init()
    [topic] = re.fullmatch(r"ntfy://(fold-[0-9a-f]{24})", urls(person)["phone"]).groups()
    assert done.status == 0 and f"ntfy://ntfy.sh/{topic}" in done.out
    assert len([row for row in done.out.splitlines() if "█" in row]) > 12
    assert "Nothing has been sent" in done.out and person.deliveries() == []
    assert "Found Apprise" not in done.out
    assert "Kept" in init().out and urls(person) == {"phone": f"ntfy://{topic}"}


def test_the_budget_is_set_once(person, init):
    assert init("console://", "--budget", 30).status == 0
    assert person.attempt(*(ask(f"i{n}") for n in range(31)))["error"]["budget"] == 30
    again = init("--budget", 64)
    assert again.status == 1 and "30" in again.err
    assert init("--budget", 30).status == 0


def test_the_language_is_kept_and_used_for_the_test(person, init):
    done = init("console://", "--lang", "zh")
    assert config(person)["lang"] == "zh" and re.search("[\u4e00-\u9fff]", done.out)


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["console://", "slak://SECRET123/b/c"], "did you mean slack://"),
        (["SECRET123"], "neither a URL"),
        ([""], "neither a URL"),
        (["ntfy://me:SECRET123@127.0.0.1:1/bad!topic"], "bad topic"),
        (["bark://127.0.0.1:1/SECRET123?key="], "begin it with apprise+"),
        (["json://127.0.0.1:1/SECRET123\n[quiet]"], "line break"),
        (["json://127.0.0.1:1/${UNSET_TOKEN}"], "export UNSET_TOKEN"),
        (["command://"], "run is required"),
        (["console://", "--budget", "0"], "from 1 to"),
    ],
)
def test_a_bad_argument_writes_nothing(person, init, arguments, cure):
    done = init(*arguments)
    assert done.status == 1 and cure in done.err and "SECRET123" not in done.out + done.err
    assert not person.path.exists()


def test_a_failed_test_message_keeps_the_config_and_says_how_to_try_again(person, init):
    done = init(f"ntfy://127.0.0.1:{free_port()}/topic")
    assert done.status == 1 and "Cannot connect" in done.err
    assert "fold send test --to phone" in done.err and list(urls(person)) == ["phone"]


def test_a_variable_stays_a_variable(person, init, hook, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "SECRET123")
    done = init(hook.url + "/${HOOK_TOKEN}")
    assert hook.calls[0].path == "/SECRET123"
    assert "SECRET123" not in person.home.config.read_text() + done.out + done.err


def test_a_channel_is_added_to_a_config_that_is_otherwise_left_alone(person, init, hook):
    mine = '[channels.json]  # mine\nurl = "json://x/${UNSET}"\n'
    person.configure(mine + '[[routes]]\nto = "json"\nsend = "alert"')
    before = person.home.config.read_text()
    assert init(hook.url).status == 0
    after = person.home.config.read_text()
    assert after.startswith(before) and list(urls(person)) == ["json", "json-2"]
    assert [route["to"] for route in config(person)["routes"]] == ["json", "json-2", "json-2"]
    assert "Kept" in init(hook.url).out and person.home.config.read_text() == after
    assert len(hook.calls) == 2


def test_a_broken_config_is_not_touched(person, init):
    person.configure("[channels.phone]\nurl = ")
    before = person.home.config.read_bytes()
    assert "not valid TOML" in init("console://").err
    assert person.home.config.read_bytes() == before


def test_the_address_that_the_bark_app_shows_is_taken():
    [wanted], _ = gather(["https://api.day.app/KEY123/Your text here"])
    assert (wanted.name, wanted.url) == ("iphone", "barks://api.day.app/KEY123")


def test_a_text_config_is_imported_with_tags_as_names(person, init, hook, ntfy, tmp_path):
    phone = Phone(ntfy)
    with BarkServer().online() as bark:
        text = (
            "# mine\n; also mine\n\neveryone = urgent, ops\n"
            f"urgent, pixel = {phone.url}?mode=private&overflow=split&retry=3\n"
            f"2:urgent,家里={bark.url}\n{hook.url}/a\nall={hook.url}/b\ninclude more/ops.conf\n"
        )
        write(tmp_path / "more/ops.conf", f"ops.team={hook.url}/c\ninclude ../apprise.conf\n")
        done = init(write(tmp_path / "apprise.conf", text))
        assert (done.status, done.err) == (0, "")
        assert urls(person) == {
            "pixel": f"{phone.url}?mode=private&overflow=split&retry=3",
            "家里": bark.url,
            "json": f"{hook.url}/a",
            "json-2": f"{hook.url}/b",
            "ops-team": f"{hook.url}/c",
        }
        assert (len(phone.messages()), len(bark.tray()), len(hook.calls)) == (1, 1, 3)
        assert "Kept" in init(tmp_path / "apprise.conf").out


def test_a_yaml_config_is_imported_with_its_settings(person, init, hook, ntfy, tmp_path):
    phone = Phone(ntfy)
    text = f"""
version: 1
tag: home
urls:
  - {hook.url}/plain
  - {hook.url}/twice:
      - tag: Zoe\u0308
        +X-Room: kitchen
      - tag: [second, spare]
        method: PUT
  - {phone.url}:
    tags: pixel
    mode: private
"""
    done = init(write(tmp_path / "apprise", text))
    assert (done.status, done.err) == (0, "")
    assert list(urls(person)) == ["home", "Zo\u00eb", "second", "pixel"]
    _, first, second = hook.calls
    assert (first.headers["x-room"], second.method) == ("kitchen", "PUT")
    assert urls(person)["pixel"].startswith("ntfy://") and len(phone.messages()) == 1


def test_what_our_channel_does_not_take_goes_through_apprise(person, init, ntfy, tmp_path):
    phone = Phone(ntfy)
    done = init(
        write(tmp_path / "apprise.conf", f"pixel={phone.url}?actions=view,Go,https://x.org")
    )
    assert done.status == 0 and "through Apprise, with no replies" in done.out
    assert "?actions=" in done.out and phone.messages()[0]["actions"][0]["label"] == "Go"


def test_a_mail_login_from_yaml_stays_whole(person, init, tmp_path):
    logins, port = [], free_port()

    def log_in(server, session, envelope, way, login):
        logins.append((login.login, login.password))
        return AuthResult(success=True)

    url = f"mailto://example.org:{port}?smtp=127.0.0.1&mode=insecure"
    text = f"urls:\n- {url}:\n" + "  - user: {}@example.org\n    password: 'SECRET123:/@'\n" * 2
    how = {"authenticator": log_in, "auth_require_tls": False}
    (server := Controller(Sink(), "127.0.0.1", port, **how)).start()
    try:
        done = init(write(tmp_path / "apprise.yml", text.format("ann", "bo")))
    finally:
        server.stop()
    assert (done.status, done.err) == (0, "") and "SECRET123" not in done.out
    assert logins == [(b"ann@example.org", b"SECRET123:/@"), (b"bo@example.org", b"SECRET123:/@")]


@pytest.mark.parametrize(
    ("name", "text", "places"),
    [
        (
            "a.conf",
            "slak://SECRET123/b\nSECRET123 oops!\ngood={url}\ninclude gone\n"
            "include http://127.0.0.1:1/SECRET123\npushdeer://SECRET123-!",
            ["line 1 has", "line 2 is", "gone cannot be read", "line 5 includes", "line 6 is"],
        ),
        (
            "a.yml",
            "urls:\n- SECRET123\n- {url}:\n    tag: good\n- slack://:\n    token: SECRET123\n"
            "- {url}/x:\n    password: ${{SECRET}}\n- 7\ntemplate:\n- secret",
            ["entry 1 is", "entry 3 is not a valid Slack", "entry 4 reads", "entry 5 is"],
        ),
    ],
)
def test_a_bad_entry_is_named_and_loses_no_other(person, init, hook, tmp_path, name, text, places):
    done = init(write(tmp_path / name, text.format(url=hook.url)))
    assert done.status == 1 and urls(person) == {"good": hook.url} and len(hook.calls) == 1
    told = done.err.splitlines()
    assert all(place in row for place, row in zip(places, told, strict=True))
    assert "SECRET123" not in done.out + done.err


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "names no service"),
        (b"urls:\n\t- json://SECRET123", "line 2 is not valid YAML"),
        (b"json://h/SECRET123\xff", "save it as UTF-8"),
        (b"#" * (1 << 21), "over 1 MiB"),
    ],
    ids=["empty", "tabs", "latin-1", "huge"],
)
def test_a_config_with_nothing_to_take_writes_nothing(person, init, tmp_path, data, said):
    (tmp_path / "apprise").write_bytes(data)
    done = init(tmp_path / "apprise")
    assert json.loads(done.out)["accepted"] is False and said in done.err
    assert "SECRET123" not in done.err and not person.path.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["ops={}\r\n", "urls:\r\n  - {}:\r\n      tag: ops\r\n"])
def test_a_config_as_windows_saves_it(person, init, hook, tmp_path, encoding, text):
    (tmp_path / "apprise.txt").write_bytes(text.format(hook.url).encode(encoding))
    assert init(tmp_path / "apprise.txt").status == 0 and urls(person) == {"ops": hook.url}


def test_with_no_arguments_it_points_to_apprises_own_places(
    person, init, hook, tmp_path, monkeypatch
):
    path = write(tmp_path / "user/.config/apprise.yml", f"urls:\n- {hook.url}/a")
    listed = f"{hook.url}/SECRET123, {hook.url}/b?:x=1,2 {hook.url}/c"
    monkeypatch.setenv("APPRISE_URLS", listed)
    done = init()
    assert f"fold init {path}" in done.out and 'fold init "$APPRISE_URLS"' in done.out
    assert "SECRET123" not in done.out and hook.calls == []
    assert init(listed).status == 0
    assert [call.path for call in hook.calls] == ["/SECRET123", "/b", "/c"]
