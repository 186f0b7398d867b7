"""A real ntfy server, and one topic on it as an Android phone would see it."""

import json
import secrets
from contextlib import contextmanager

import httpx2

from tests.support.processes import free_port, listening, running, tool, wait_for


class NtfyServer:
    def __init__(self, folder, *, files=True, limited=False, **settings):
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.base = f"http://{self.host}"
        folder.mkdir(exist_ok=True)
        config = {"listen-http": self.host, "base-url": self.base}
        config["cache-file"] = str(folder / "cache.db")
        if files:
            config["attachment-cache-dir"] = str(folder / "files")
        if not limited:
            config["visitor-request-limit-exempt-hosts"] = "127.0.0.1"
            config["visitor-subscription-limit"] = 1000
        config |= {name.replace("_", "-"): value for name, value in settings.items()}
        self.config = folder / "server.yml"
        self.config.write_text(json.dumps(config))

    @contextmanager
    def online(self):
        with running(tool("ntfy"), "serve", "-c", self.config):
            wait_for(lambda: listening(self.port))
            yield self


class Phone:
    def __init__(self, server, topic=None, reply_topic=None, auth=None):
        self.server = server
        self.topic = topic or f"t{secrets.token_hex(6)}"
        self.reply_topic = reply_topic or f"{self.topic}-replies"
        self.url = f"ntfy://{server.host}/{self.topic}"
        self.table = f'[channels.phone]\nurl = "{self.url}"\n'
        self._auth = auth

    def request(self, method, path, **how):
        how.setdefault("auth", self._auth)
        url = path if "://" in path else self.server.base + path
        response = httpx2.request(method, url, trust_env=False, verify=False, timeout=30, **how)
        return response.raise_for_status()

    def events(self):
        lines = self.request("GET", f"/{self.topic}/json?poll=1").content.split(b"\n")
        return [json.loads(line) for line in lines if line]

    def messages(self):
        return [event for event in self.events() if event["event"] == "message"]

    def rings(self):
        return [event for event in self.messages() if event.get("priority", 3) >= 4]

    def tray(self):
        showing = {event.get("sequence_id", event["id"]): event for event in self.events()}
        return [event for event in showing.values() if event["event"] == "message"]

    def alerts(self):
        """The tray, less briefs and confirmations."""
        return [event for event in self.tray() if event.get("actions")]

    def type(self, text, **how):
        body = text if isinstance(text, bytes) else text.encode()
        return self.request("POST", f"/{self.reply_topic}", content=body, **how).json()

    def tap(self, notification, label):
        """As the apps do: with the button's own headers, and not the person's login."""
        action = next(a for a in notification["actions"] if a["label"] == label)
        how = {"content": action["body"], "headers": action.get("headers"), "auth": None}
        self.request(action["method"], action["url"], **how)


def text(notification):
    return f"{notification.get('title', '')}\n{notification['message']}"
