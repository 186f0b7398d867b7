"""Publishing to ntfy."""

import json
from collections.abc import Iterator
from datetime import timedelta
from secrets import token_hex
from typing import Any

import httpx2
from pydantic import BaseModel, ValidationError

from fold.channels.api import Button, Checked, Failed, Guide, Inbox, Limits, Message, Sent, Settings
from fold.channels.http import URL_KEYS, attempt, garbled, open_client, refused
from fold.channels.ntfy.access import check_access
from fold.channels.ntfy.address import NtfyOptions, locate
from fold.channels.ntfy.line import PATH_BYTES, Topics
from fold.channels.ntfy.replies import OWN_SLOT, OWN_TAG, TAP, error_of, read_event, read_topic
from fold.channels.options import parse_options, split_url
from fold.channels.sharing import Seat
from fold.kernel.document import markdown, plain
from fold.kernel.errors import Json

_DAILY_QUOTA = 42908
_CURES = {
    40014: "The server needs base-url and attachment-cache-dir to take files.",
    40101: "Check the token or password in the channel's URL.",
    40301: "Give the URL a login that may write this topic.",
    40401: "Check the address; clearing needs ntfy 2.16 or later.",
    _DAILY_QUOTA: "The server's daily quota is used up; host your own, or raise the plan.",
}


class _Published(BaseModel):
    id: str


class Ntfy:
    def __init__(self, settings: Settings) -> None:
        url, options = split_url(settings), parse_options(settings, NtfyOptions)
        self.address = address = locate(settings, url, options)
        self.secrets = address.secrets
        self.limits = Limits(
            # The server takes 4095 bytes, but cuts a whole Firebase push at 4000.
            text=3300,
            text_with_buttons=2200,
            unit="JSON bytes",
            title=250,
            buttons=3,
            links=True,
            edits=True,
            repeat_safe=True,
            files={"*": 2_000_000 if address.public else 15_000_000},
            keeps_replies=timedelta(hours=12),
            # The public service takes 250 messages a day.
            update_every=timedelta(minutes=5) if address.public else timedelta(seconds=10),
        )
        self._options = options
        self._extras: dict[str, Any] = {}
        # Plain unless asked for: the iPhone app shows Markdown raw.
        self.marks = markdown if url.query.get("format", "").lower() == "markdown" else plain
        if self.marks is markdown:
            self._extras["markdown"] = True
        if url.query.get("click"):
            self._extras["click"] = url.query["click"]
        tags = (url.query.get("xtags") or url.query.get("tags", "")).replace(",", " ").split()
        if tags := tags + [OWN_TAG] * (address.topic == address.reply_topic):
            self._extras["tags"] = tags
        login = {"Authorization": address.authorization} if address.authorization else None
        self._client = open_client(settings, url, address.base, options, login)
        self.seat = Seat(
            f"ntfy {address.base}",
            (address.reply_topic,),
            (address.authorization, options.ca_file, *map(url.query.get, URL_KEYS)),
            reserves=(address.topic,),
            weight=(len(address.reply_topic) + 1) / PATH_BYTES,
            rereads=True,
        )

    def send(self, message: Message, *, key: str) -> Sent | Failed:
        ring = 5 if message.weight == "critical" else 4
        fields = {
            "title": message.title,
            "message": message.text,
            "priority": {"ring": ring, "normal": 3, "quiet": 2}[message.tone],
            "sequence_id": _sequence(message.slot or key),
            **self._extras,
        }
        if message.link:  # a tap on the notification opens it; an iPhone has no other way to type
            fields["click"] = message.link
        if message.buttons:
            fields["actions"] = [self._action(button) for button in message.buttons]
        topic = self.address.topic
        if message.file is None:
            return self._request("POST", "/", json={"topic": topic, **fields})
        query = {name: _parameter(name, value) for name, value in fields.items()}
        query["filename"] = message.file.name
        return self._request("PUT", f"/{topic}", params=query, content=message.file.data)

    def clear(self, message: Message, *, key: str) -> Sent | Failed:
        return self._request("PUT", f"/{self.address.topic}/{_sequence(message.slot)}/clear")

    def receive(self, cursor: str | None, *, wait: bool) -> Iterator[Inbox | Failed]:
        return read_topic(self._client, self.address.reply_topic, cursor, wait=wait)

    def line(self) -> Topics:
        return Topics(self._client)

    def unpack(self, body: Json) -> Iterator[Inbox | Failed]:
        yield read_event(self._client, body)

    def guide(self) -> Guide:
        address = self.address
        secure, _, host = address.base.partition("://")
        steps = [
            f"In the ntfy app, subscribe to the topic {address.topic} on {address.base}",
            f"To type replies (Android), subscribe to {address.reply_topic} too, and write there.",
            "ntfy names no sender: anyone who may write that topic is taken for you. "
            "Keep both names secret, or set access rules on the server.",
        ]
        if address.authorization and not self._options.button_token:
            steps.append("If the server needs a login to write, set button_token for the buttons.")
        return Guide(
            "phone",
            tuple(steps),
            {"reply_topic": f"{address.topic[:39]}-{token_hex(12)}"},
            (
                'button_token = "${NTFY_BUTTON}"  # of a user who can only write the reply topic',
                "updates = false  # for an iPhone, which lists each silent update anew",
            ),
            f"ntfy://{host}/{address.topic}" + ("" if secure == "https" else "?secure=false"),
        )

    def check(self) -> Iterator[Checked | Failed]:
        return check_access(self._client, self.address, self._options.button_token)

    def close(self) -> None:
        self._client.close()

    def _action(self, button: Button) -> dict[str, Any]:
        # The phone is subscribed to the reply topic, and should not sound for its own tap.
        headers = {"X-Priority": "1"}
        if self._options.button_token:
            headers["Authorization"] = f"Bearer {self._options.button_token}"
        base = (self._options.button_base or self.address.base).rstrip("/")
        return {
            "action": "http",
            "label": button.label,
            "url": f"{base}/{self.address.reply_topic}",
            "method": "POST",
            "headers": headers,
            "body": TAP + button.payload,
        }

    def _request(self, method: str, path: str, **how: Any) -> Sent | Failed:
        response = attempt(self._client, method, path, **how)
        if isinstance(response, Failed):
            return response
        if not response.is_success:
            return _failure(response)
        try:
            return Sent(_Published.model_validate_json(response.content).id)
        except ValidationError:
            return garbled("ntfy")


def _sequence(slot: str) -> str:
    return (OWN_SLOT + slot)[:64]


def _parameter(name: str, value: Any) -> str:
    """A JSON field as the query parameter that goes with an upload."""
    if name == "message":  # here the server reads backslash-n as a line break
        return str(value).replace("\\n", "\\\u2060n")
    if name == "actions":
        return json.dumps(value)
    return ",".join(value) if name == "tags" else "yes" if value is True else str(value)


def _failure(response: httpx2.Response) -> Failed:
    said = error_of(response)
    account = f"{said.error} (ntfy {said.code})" if said.code else ""
    failure = refused(response, account, cure=_CURES.get(said.code, ""))
    if said.code == _DAILY_QUOTA:
        return Failed("quota_used_up", failure.detail, timedelta(minutes=15))
    return failure
