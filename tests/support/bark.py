"""A stand-in for a Bark server, for Apple's push service behind it, and for the app.

The real server has Apple's host built in, so it cannot deliver to anything on loopback.
"""

import json
from base64 import b64decode, b64encode
from contextlib import contextmanager

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.support.proxy import serving

DEVICE_KEY = "ynJ5Ft4atkMkWeo2PAvFhF"
_ALERT = ("title", "subtitle", "body")


class BarkServer:
    def __init__(self, *, login=None, cipher_key=None):
        self.login, self.cipher_key = login, cipher_key
        self.apple_says = None  # a reason, with which Apple then refuses every push
        self.drop_answers = 0
        self.requests = []  # as they came over the wire
        self.pushes = []  # as the app read them
        self.sizes = []  # of what went to Apple
        self._tray = {}

    @contextmanager
    def online(self):
        with serving(self._answer) as self.base:
            login = f"{self.login}@" if self.login else ""
            self.url = f"bark://{login}{self.base.removeprefix('http://')}/{DEVICE_KEY}"
            yield self

    def tray(self):
        return list(self._tray.values())

    def _answer(self, call):
        expected = self.login and f"Basic {b64encode(self.login.encode()).decode()}"
        if expected and call.headers.get("authorization") != expected:
            return 418, b"I'm a teapot"
        if (call.method, call.path) != ("POST", "/push"):
            return _said(404, f"Cannot {call.method} {call.path}")
        if not call.headers.get("content-type", "").startswith("application/json"):
            return _said(400, "device key is empty")
        self.requests.append(fields := json.loads(call.body))
        fields = {name.lower(): value for name, value in fields.items()}
        if (key := fields.pop("device_key", "")) != DEVICE_KEY:
            return _said(400, f"failed to get device token: failed to get [{key}] device token")
        if reason := self.apple_says or self._refusal(fields):
            return _said(500, f"push failed: {reason}")
        self._show(fields)
        if self.drop_answers:
            self.drop_answers -= 1
            return None
        return _said(200, "success")

    def _refusal(self, fields):
        if len(str(fields.get("id", "")).encode()) > 64:
            return "BadCollapseId"
        alert = {name: fields[name] for name in _ALERT if fields.get(name)}
        aps = {
            "mutable-content": 1,
            "alert": alert or {"body": "Empty Message"},
            "sound": f"{fields['sound']}.caf" if "sound" in fields else "1107",
            "category": "myNotificationCategory",
        } | ({"thread-id": fields["group"]} if "group" in fields else {})
        rest = {name: str(v) for name, v in fields.items() if name not in (*_ALERT, "sound")}
        payload = json.dumps({"aps": aps, **rest}, ensure_ascii=False, separators=(",", ":"))
        for mark in "<>&\u2028\u2029":  # as Go writes JSON
            payload = payload.replace(mark, f"\\u{ord(mark):04x}")
        self.sizes.append(len(payload.encode()))
        return "PayloadTooLarge" if self.sizes[-1] > 4096 else None

    def _show(self, fields):
        place = fields["id"] if isinstance(fields.get("id"), str) else object()
        if fields.get("delete") == "1":
            self._tray.pop(place, None)
            return
        push = self._decrypted(fields) if "ciphertext" in fields else fields
        self.pushes.append(push)
        self._tray[place] = push

    def _decrypted(self, fields):
        try:
            if not self.cipher_key or len(fields["iv"]) != 12:
                raise InvalidTag
            cipher, sealed = AESGCM(self.cipher_key.encode()), b64decode(fields["ciphertext"])
            return json.loads(cipher.decrypt(fields["iv"].encode(), sealed, None))
        except InvalidTag:
            return {"body": "Decryption Failed"}


def _said(code, message):
    return code, json.dumps({"code": code, "message": message, "timestamp": 1}).encode()
