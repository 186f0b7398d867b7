"""`fold canvas`, its window and its launcher. This machine's agents are out of reach."""

import asyncio
import json
import plistlib
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2
import pytest

from fold import FoldError
from fold.gateway.apps.canvas import cli, desktop, web
from fold.gateway.apps.canvas.words import Words
from tests.support.canvas import Client, fill, scripted
from tests.support.homes import ROOT
from tests.support.processes import running, wait_for


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def environ(tmp_path, monkeypatch):
    fill(tmp_path / "notes")
    (tmp_path / "bin").mkdir()
    environ = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    environ |= {"XDG_DATA_HOME": str(tmp_path / "data"), **scripted(tmp_path / "agents")}
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    return environ


def join(url):
    parts = urlsplit(url)
    client = Client(parts.port, parts.query.removeprefix("key="))
    client("open", canvas=parts.fragment.removeprefix("/canvas/"))
    return client


def printed(log):
    lines = wait_for(lambda: log.read_text().split("\n")[:-1])
    assert lines[0].startswith("http://127.0.0.1:"), lines
    return lines[0]


def test_one_server_to_a_home_at_one_address_and_a_kill_loses_nothing(tmp_path, environ, capsys):
    home, notes = tmp_path / "home", tmp_path / "notes"
    home.mkdir()
    (home / "fold.toml").write_text('lang = "zh"\n')
    command = (sys.executable, "-m", "fold.gateway.cli", "canvas", notes, "--no-open")
    environ = environ | {"FOLD_HOME": str(home)}
    with running(*command, log=tmp_path / "1.log", env=environ) as process:
        with join(url := printed(tmp_path / "1.log")) as tab:
            assert tab.hello["lang"] == "zh"
            id = tab("ask", text="/say 一半\n/wait g")["card"]
            wait_for(lambda: '"answer": "一半"' in tab.file.read_text("utf-8"))
            assert cli.main([str(notes), "--no-open"], home) == 0
            assert capsys.readouterr().out == f"{url}\n"
            cli.main([str(notes), "--no-open", "--new"], home)
            assert capsys.readouterr().out != f"{url}\n"
            assert len(tab("list")["canvases"]) == 2
        process.kill()
    with running(
        *command[:4], tab.file, "--no-open", log=tmp_path / "2.log", env=environ
    ) as process:
        assert printed(tmp_path / "2.log").partition("#")[2] == url.partition("#")[2]
        with join(printed(tmp_path / "2.log")) as back:
            card = back.cards[id]
            assert (card["error"]["code"], card["answer"]) == ("interrupted", "一半")
            back("move", cards=[{"id": id, "x": 7, "y": 7}])
            process.terminate()
            assert process.wait(60) == 0
    assert json.loads(tab.file.read_bytes())["cards"][0]["x"] == 7


def test_the_launcher_opens_an_app_window_and_closing_it_stops_the_server(tmp_path, environ):
    home = tmp_path / 'my "home" 100% $x'
    assert cli.main(["--install-launcher", str(tmp_path / "notes")], home) == 0
    entry = (tmp_path / "data/applications/fold-canvas.desktop").read_text()
    assert rf'"--home" "{tmp_path}/my \\"home\\" 100%% \\$x" "canvas" "--window"' in entry

    # The same command in a Mac's bundle is a script, which runs here too.
    command = [sys.executable, "-m", "fold.gateway.cli", "--home", str(home), "canvas", "--window"]
    bundle = desktop.install_launcher(command, Words("en"), environ, "darwin") / "Contents"
    script = (
        bundle
        / "MacOS"
        / plistlib.loads((bundle / "Info.plist").read_bytes())["CFBundleExecutable"]
    )
    program(
        tmp_path / "bin/chromium",
        'printf "%s\\n" "$@" >~/window; until [ -e ~/closed ]; do /bin/sleep 0.05; done',
    )
    program(tmp_path / "bin/notify-send", 'echo "$@" >~/notified')
    absent = dict.fromkeys(("FOLD_CANVAS_CLAUDE", "FOLD_CANVAS_CODEX"), str(tmp_path / "absent"))
    with running(script, log=tmp_path / "log", env=environ | absent) as process:
        url, window = printed(tmp_path / "log"), tmp_path / "window"
        profile = f"--user-data-dir={home}/canvas/browser\n"
        wait_for(lambda: window.exists() and profile in window.read_text())
        key = urlsplit(url).query.removeprefix("key=")
        assert key not in window.read_text()
        opened = window.read_text().splitlines()[0].removeprefix("--app=")
        first, second = (httpx2.get(opened, trust_env=False, timeout=60) for _ in range(2))
        assert (key in first.headers["set-cookie"], second.status_code) == (True, 403)
        (tmp_path / "closed").touch()
        assert process.wait(60) == 0
    assert "Claude Code was not found" in (tmp_path / "notified").read_text()


def test_what_stops_it_starting_is_said_and_with_a_window_also_notified(
    tmp_path, environ, monkeypatch
):
    def refusal(*arguments):
        with pytest.raises(FoldError) as caught:
            cli.main(list(map(str, arguments)), tmp_path / "home")
        return caught.value

    program(tmp_path / "bin/notify-send", 'echo "$@" >~/notified')
    error = refusal(tmp_path / "gone", "--window", "--lang", "zh")
    assert error.code == "no_folder"
    assert (tmp_path / "notified").read_text("utf-8") == f"-- Fold 画布 {error.message}\n"
    (tmp_path / "notes/a.canvas.json").write_text('{"fold_canvas": 7}')
    assert refusal(tmp_path / "notes", "--no-open").code == "newer"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert refusal("--no-open", "--port", taken.getsockname()[1]).code == "port_taken"
    monkeypatch.setattr(web, "INDEX", tmp_path / "unbuilt")
    assert refusal("--no-open").code == "no_page"


def test_the_systems_dialog_gives_a_folder_or_none(tmp_path, environ):
    environ = environ | {"DISPLAY": ":none"}
    program(tmp_path / "bin/zenity", "echo '/my notes'")
    assert asyncio.run(desktop.pick_folder("Choose", environ)) == "/my notes"
    program(tmp_path / "bin/zenity", "exit 1")
    assert asyncio.run(desktop.pick_folder("Choose", environ)) is None


def test_help_needs_none_of_the_extras_packages():
    check = (
        "import sys; from fold.gateway.apps.canvas import cli; cli.build_parser();"
        "assert not {'acp', 'filelock', 'markdown_it', 'uvicorn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True, cwd=ROOT)
