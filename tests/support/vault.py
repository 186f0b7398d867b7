"""A fresh vault, and notes written as a person would: straight to disk, past every rule."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

from fold.gateway.apps.vault import cli, layout, yamlwrite
from fold.gateway.apps.vault.vault import Vault

ZONE = ZoneInfo("Asia/Shanghai")
NOW = datetime(2026, 11, 1, 9, 12, tzinfo=ZONE)


def fresh_vault(root, lang="en", **sections):
    """An empty vault. `sections` are tables of its config."""
    config = {"format": layout.FORMAT, "lang": lang, "timezone": ZONE.key, **sections}
    (root / "90-System").mkdir(parents=True, exist_ok=True)
    (root / layout.CONFIG).write_text(yamlwrite.dump(config), encoding="utf-8")
    return Vault(root)


def write(vault, path, content):
    file = vault.root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def add(vault, type, id, body="", *, path=None, **fields):
    """A note in its type's folder, returned as the vault reads it."""
    path = path or f"{layout.HOMES[type][1].format(month='2026-11')}/{id}.md"
    write(vault, path, f"---\n{yamlwrite.dump({'type': type, 'id': id, **fields})}---\n{body}")
    return vault.read(path)


def command(vault, *argv, now=NOW, home=None):
    """Run `fold vault ARGV` in this process, for its exit status."""
    return cli.main(["--vault", str(vault.root), "--now", now.isoformat(), *map(str, argv)], home)


def files(vault, folder=""):
    """The bytes of everything but the caches, to compare before and after."""
    found = {p.relative_to(vault.root): p for p in (vault.root / folder).rglob("*") if p.is_file()}
    return {n.as_posix(): p.read_bytes() for n, p in found.items() if n.parts[0] != layout.CACHE}


class ModelServer:
    """A loopback stand-in for a chat endpoint: `with ModelServer(answer) as server`.

    `answer(task, material)` returns the model's object or text, or `(status, body)`.
    Give the vault `model=server.settings`.
    """

    def __init__(self, answer):
        self.answer, self.requests = answer, []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                outer.requests.append({**request, "key": self.headers["Authorization"]})
                known = self.path == "/v1/chat/completions"
                status, body = outer._respond(request) if known else (404, "Not Found")
                self.send_response(status)
                self.send_header("Content-Length", str(len(body.encode())))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.settings = {"url": f"http://127.0.0.1:{self._server.server_port}/v1", "name": "small"}

    def _respond(self, request):
        task, material = (message["content"] for message in request["messages"][:2])
        said = self.answer(task, json.loads(material))
        if isinstance(said, tuple):
            return said
        message = {"content": said if isinstance(said, str) else json.dumps(said)}
        return 200, json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
