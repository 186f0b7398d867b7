"""Answering a permission request from the phone. In any doubt, it stays with the terminal."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass

from fold.gateway.agents.ask import Question, signals_deferred
from fold.gateway.config.source import bad_config, expand, read_source
from fold.gateway.home import Home
from fold.gateway.masking import without_secrets
from fold.gateway.store.api import shorten
from fold.gateway.store.keeper import Keeper
from fold.kernel.checks import MAX_SUMMARY, MAX_TITLE
from fold.kernel.model import Annotation, Item
from fold.renderers.words import Words

PERMIT_PREFIX = "permit-"
# For each tool: the one argument that says it all, and those that change nothing of what it may do.
_PLAIN = {
    "Bash": ("command", {"description", "timeout"}),
    "Read": ("file_path", {"offset", "limit"}),
    "WebFetch": ("url", {"prompt"}),
    "WebSearch": ("query", set()),
}
_GISTS = ("command", "file_path", "url", "query")
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # letters and symbols that draw nothing


@dataclass(frozen=True, slots=True)
class Approval:
    channels: tuple[str, ...] = ()  # those that may answer a permission request
    wait: float = 120  # seconds


class Permission:
    def __init__(self, tool: str, given: object, words: Words) -> None:
        self.tool, self._words = tool, words
        fields = given if isinstance(given, dict) else {}
        main, harmless = _PLAIN.get(tool, ("", set()))
        if main and fields.keys() - harmless == {main} and isinstance(fields[main], str):
            self._whole: str = fields[main]
        else:
            self._whole = json.dumps(given, ensure_ascii=False)
        gists = (value for name in _GISTS if isinstance(value := fields.get(name), str))
        self.gist = next(gists, self._whole)

    def can_go_to(self, keeper: Keeper, channels: Collection[str]) -> bool:
        """Only if an alert shows all of it, character for character, and will really be sent."""
        for name in channels:
            keeper.check_approver(name)
        return (
            bool(channels)
            and _legible(self.tool, MAX_TITLE)
            and _legible(self._whole, MAX_SUMMARY)
            and keeper.delivering()
        )

    def put(
        self,
        keeper: Keeper,
        actor: str,
        project: str,
        approval: Approval,
        over: Callable[[], bool],
    ) -> str | None:
        """`allow`, `deny`, or None for the terminal to decide."""
        labels = [self._words("hooks.allow"), self._words("hooks.deny")]
        room = MAX_TITLE - len(self.tool) - len(" · ")
        title = f"{self.tool} · {shorten(project, room)}" if room > 3 else self.tool
        face = {"title": title, "summary": self._whole, "choices": labels, "due_at": None}

        def counts(note: Annotation) -> bool:
            return (
                note.via["how"] == "tap"  # which only a verified signature gives
                and note.via["channel"] in approval.channels
                and all((note.seen or {}).get(name) == value for name, value in face.items())
            )

        def pick(_: Item, notes: list[Annotation]) -> list[Annotation]:
            return [note for note in notes if note.choice][-1:]

        question = Question(keeper, PERMIT_PREFIX, actor, pick)
        with signals_deferred() as signalled:
            status = question.put(
                face | {"weight": "high"}, approval.wait, lambda: signalled() or over()
            )
        if status != "answered" or not counts(note := question.notes[0]):
            return None
        return "allow" if note.text == labels[0] else "deny"


def check_channel(home: Home, name: str) -> None:
    """Raises unless the channel has signed buttons, and knows who pressed them."""
    tables, place = read_source(home).get("channels"), f"channels.{name}"
    table = tables.get(name) if isinstance(tables, dict) else None
    if not isinstance(table, dict):
        raise bad_config(place, "does not exist; give --approve the name of a channel.")
    url = str(table.get("url"))
    if "://" not in url:  # otherwise its secrets need not be in the agent's environment
        url = str(expand(url, f"{place}.url", set()))
    scheme, _, rest = url.partition("://")
    if scheme.lower() in ("ntfy", "ntfys"):
        if not (re.search(r"^[^/?]+@|[?&]token=[^&]", rest) and table.get("button_token")):
            problem = (
                "lets anyone who knows its topic tap. To approve there, give the server access"
            )
            raise bad_config(place, f"{problem} rules, and the channel a login and a button_token.")
    elif scheme.lower() not in ("tgram", "whatsapp"):
        problem = "cannot approve: that takes buttons and a known sender."
        raise bad_config(place, f"{problem} Use Telegram, WhatsApp, or ntfy with access rules.")


def masked(text: str) -> str:
    """Less the secrets that we can know: logins in links, the environment's, and Fold's tokens."""
    text = re.sub(r"(?<=://)[^/\s]+@", "***@", without_secrets(text))
    text = re.sub("fold_[A-Za-z0-9_-]{43}", "***", text)  # ours may be in a file
    return text.encode(errors="replace").decode()


def _legible(text: str, limit: int) -> bool:
    return (
        0 < len(text) <= limit
        and text.isprintable()
        and text == masked(" ".join(text.split()))
        and not any(
            c in _BLANKS
            or unicodedata.category(c).startswith("M")
            or unicodedata.bidirectional(c) in ("R", "AL")  # they reorder what is beside them
            for c in text
        )
    )
