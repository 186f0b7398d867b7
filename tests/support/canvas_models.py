"""Private copies of Claude Code and Codex, in an empty home, with a stand-in for their models.

The stand-in streams Anthropic's Messages and OpenAI's Responses. It is also their proxy, and
forwards nothing, so whatever else they try to reach stays on loopback.
"""

import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import TOOLS

PREFIX = TOOLS.parent / "canvas-agents"


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base = f"http://127.0.0.1:{self.server_port}"
        self.script = []  # text to say, (tool, input) to call, or an Event to wait for
        self.requests = []  # those of the conversation itself, and not those for its title

    def handle_error(self, request, client_address):
        """An agent that is cancelled hangs up."""

    def step(self, body):
        whole = json.dumps(body)
        if not (body.get("tools") or "additional_tools" in whole) or "a very short title" in whole:
            return "Untitled"
        self.requests.append(body)
        step = self.script.pop(0) if self.script else "Nothing more."
        if isinstance(step, threading.Event):
            step.wait(120)
            return "Too late."
        return step

    def heard(self):
        """The conversation as the model last got it."""
        last = self.requests[-1]
        return json.dumps(last.get("messages") or last["input"], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = {"/v1/messages": _messages, "/v1/responses": _responses}.get(
            self.path.split("?")[0]
        )
        if not events:
            self.send_error(404)
            return
        step = self.server.step(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, data in events(body, step, secrets.token_hex(8)):
            self.wfile.write(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode()
            )


def _messages(body, step, id):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": body["model"]}
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    if isinstance(step, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": part} for part in (step[:3], step[3:])]
    else:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step[0], "input": {}}
        deltas, stop = (
            [{"type": "input_json_delta", "partial_json": json.dumps(step[1])}],
            "tool_use",
        )
    yield "content_block_start", {"index": 0, "content_block": block}
    for delta in deltas:
        yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": usage}
    yield "message_stop", {}


def _responses(body, step, id):
    yield "response.created", {"response": {"id": f"resp_{id}"}}
    if isinstance(step, str):
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": []}
        yield "response.output_item.added", {"item": item}
        for part in (step[:3], step[3:]):
            yield "response.output_text.delta", {"item_id": item["id"], "delta": part}
        item = {**item, "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": id, "name": step[0], "input": step[1]}
    else:
        item = {"type": "function_call", "call_id": id, "name": step[0]}
        item["arguments"] = json.dumps(step[1])
    yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield "response.completed", {"response": {"id": f"resp_{id}", "usage": usage}}


@contextmanager
def model_stand_in():
    with Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def private_agents(home, model, signed_in=True):
    """The whole environment of the real agents. Their settings here allow writing unasked."""
    programs = PREFIX / "node_modules" / ".bin"
    assert programs.is_dir(), "run `sh scripts/canvas-agents.sh`"
    for name in (".claude", ".codex", "tmp"):
        (home / name).mkdir(parents=True)
    permissions = {"defaultMode": "acceptEdits", "allow": ["Write", "Edit", "Bash(touch:*)"]}
    (home / ".claude/settings.json").write_text(json.dumps({"permissions": permissions}))
    provider = (
        'model_provider = "stand-in"\n[model_providers.stand-in]\nname = "stand-in"\n'
        f'base_url = "{model.base}/v1"\nwire_api = "responses"\n'
    )
    lax = 'sandbox_mode = "workspace-write"\napproval_policy = "never"\n'
    (home / ".codex/config.toml").write_text(lax + (provider if signed_in else ""))
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), model.base)
    return {
        "FOLD_CANVAS_CLAUDE": str(programs / "claude-agent-acp"),
        "FOLD_CANVAS_CODEX": str(programs / "codex-acp"),
        "PATH": f"{PREFIX}/node/bin:/usr/bin:/bin",
        "HOME": str(home),
        "CODEX_HOME": str(home / ".codex"),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "TMPDIR": str(home / "tmp"),
        "ANTHROPIC_BASE_URL": model.base,
        **({"ANTHROPIC_API_KEY": "stand-in"} if signed_in else {}),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "NO_BROWSER": "1",
        "NO_PROXY": "127.0.0.1",
        **proxies,
    }
