"""The installed commands, with and without a gateway that keeps a page warm."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fold.gateway.cli.main import main
from fold.gateway.rendering.overview_folder import fresh_folder
from fold.gateway.rendering.runner import Rendering, RenderRunner
from fold.gateway.rendering.warm_browser import socket_path
from fold.kernel.document import Document, File
from fold.renderers.api import Artifact
from tests.support.batches import ask, new
from tests.support.homes import Person, story

NOW = ("--now", "2026-10-09T15:00:00+08:00")
CONSOLE = '[channels.terminal]\nurl = "console://"\n'


def test_render_and_send_give_the_same_picture(person, phone, tmp_path):
    person.play(story("us01"))
    assert person.run("render", "overview", "--out", tmp_path / "o.png", *NOW).returncode == 0
    assert person.run("send", "overview", "--to", "phone", *NOW).returncode == 0
    (message,) = phone.messages()
    assert "3 items · 42 of 64 used" in message["message"]
    assert "Needs you: #1 签证材料" in message["message"]
    assert (
        phone.request("GET", message["attachment"]["url"]).content
        == (tmp_path / "o.png").read_bytes()
    )
    assert person.deliveries()[-1].status == "accepted"


def test_the_drivers_compiled_code_is_kept_and_may_be_damaged(person, tmp_path, monkeypatch):
    def picture():
        assert person.run("state", "--overview", tmp_path / "out", *NOW).returncode == 0
        return (tmp_path / "out" / "overview-1.png").read_bytes()

    person.commit(ask("a"))
    monkeypatch.delenv("NODE_COMPILE_CACHE", raising=False)
    first = picture()
    kept = [path for path in (person.home.cache / "node").rglob("*") if path.is_file()]
    assert kept
    for path in kept:
        path.write_bytes(path.read_bytes()[:100])
    assert picture() == first


def test_a_gateway_lends_its_browser_even_from_a_long_path(tmp_path):
    person, out = Person(tmp_path / ("家" * 40) / "home"), tmp_path / "out"
    person.configure(CONSOLE)
    person.commit(ask("a", summary="s", children=[new("kid")]), new("b"))

    def picture():
        assert person.json("state", "--overview", out, *NOW)["revision"] == "r1"
        return (out / "overview-1.png").read_bytes()

    with person.serving() as serve:
        gateway = psutil.Process(serve.pid)
        assert gateway.children() == []
        assert socket_path(person.home).stat().st_mode & 0o777 == 0o600
        # With this, a command's own Playwright cannot start.
        person.env["PLAYWRIGHT_NODEJS_PATH"] = str(tmp_path / "no-node")
        warm, browser = picture(), gateway.children(recursive=True)

        printed = person.run("render", "overview", "--item", "1", "--lang", "zh").stdout.split()
        assert [Path(path).read_bytes()[1:4] for path in printed] == [b"PNG"]
        about = json.loads(Path(printed[0]).with_name("overview.json").read_text())
        assert about["shown_ids"] == ["a", "kid"]
        assert person.run("render", "overview", "--diff-from", 0, "--out", out).stdout == ""
        assert (out / "diff.json").exists() and (out / "overview-1.html").exists()

        del person.env["PLAYWRIGHT_NODEJS_PATH"]
        serve.send_signal(signal.SIGSTOP)  # a gateway that does not answer is done without
        try:
            assert picture() == warm
        finally:
            serve.send_signal(signal.SIGCONT)
    assert browser and not socket_path(person.home).exists()
    _, alive = psutil.wait_procs(browser, 5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_an_unfinished_rendering_never_reads_ready(tmp_path):
    (tmp_path / "diff.json").write_text("someone else's")
    with fresh_folder(tmp_path, "--out") as folder:
        assert (tmp_path / "diff.json").exists()
        folder.write("overview-1.png", b"old")
        folder.ready(images=["overview-1.png"])
    with fresh_folder(tmp_path, "--out"):
        about = json.loads((tmp_path / "overview.json").read_text())
    assert (about["status"], about["images"], about["error"]["code"]) == (
        "failed",
        [],
        "unfinished",
    )


def test_a_broken_playwright_is_a_plain_refusal(person, tmp_path):
    person.env["PLAYWRIGHT_NODEJS_PATH"] = str(tmp_path / "no-node")
    assert person.json("render", "overview")["error"]["code"] == "renderer_unavailable"


def test_misused_flags_are_refused(person, tmp_path):
    person.commit(new("a"))
    (tmp_path / "file").touch()
    for target, *args in [
        ("--view", "state", "--view", "view.json"),
        ("--diff-from", "state", "--diff-from", 0),
        ("--overview", "state", "--overview", person.path),
        ("--overview", "state", "--overview", tmp_path / "file"),
        ("budget", "render", "overview", "--budget", 3),
    ]:
        assert person.json(*args)["error"]["target"] == target


def test_plain_state_loads_none_of_it(person):
    script = (
        "import sys; from fold.gateway.cli.main import main; main(['state']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "fold.gateway.cli.reading" in loaded and "overview" not in loaded


@pytest.mark.parametrize(
    ("out", "written"),
    [("x.bin", ["x-cover.png", "x.bin", "x.txt"]), ("x.txt", ["x-cover.png", "x-v.txt", "x.txt"])],
)
def test_a_file_of_the_same_stem_is_saved_beside_the_first(tmp_path, monkeypatch, out, written):
    files = tuple(File(name, "", name.encode()) for name in ("v.mp3", "v.txt", "cover.png"))
    rendering = Rendering(Artifact(Document("", ()), files=files), None)
    monkeypatch.setattr(RenderRunner, "render", lambda *_: rendering)
    assert main(["render", "brief", "--out", str(tmp_path / "o" / out)]) == 0
    assert sorted(path.name for path in (tmp_path / "o").iterdir()) == written
    assert (tmp_path / "o" / out).read_bytes() == b"v.mp3"


def test_no_page_of_a_longer_picture_stays_beside_a_shorter_one(tmp_path, monkeypatch):
    (tmp_path / "p-overview-mine.png").write_bytes(b"")
    for pages in (3, 2):
        files = tuple(File(f"overview-{n + 1}.png", "image/png", b"") for n in range(pages))
        rendering = Rendering(Artifact(Document("", ()), files=files), None)
        monkeypatch.setattr(RenderRunner, "render", lambda *_, rendering=rendering: rendering)
        assert main(["render", "brief", "--out", str(tmp_path / "p.png")]) == 0
    left = sorted(path.name for path in tmp_path.glob("*.png"))
    assert left == ["p-overview-2.png", "p-overview-mine.png", "p.png"]
