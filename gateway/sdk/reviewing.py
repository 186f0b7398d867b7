"""Putting tool calls to the person, so that the question outlives the process that asked it."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fold.gateway.base.masking import fit_to_show, masks_code
from fold.gateway.sdk.answers import said, tapped_on, verdicts
from fold.gateway.sdk.asking import RESTART, check_wait, outliving, signals_deferred
from fold.gateway.sdk.backend import StoreBackend, accepted, placement, shorten
from fold.gateway.sdk.calls import argument_parts, as_json, listings, spelled_out
from fold.gateway.sdk.items_view import ItemQuery, ItemsView
from fold.kernel import checks
from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import Item, digest_of
from fold.kernel.reasons import reason
from fold.kernel.requests import Request
from fold.renderers.words import Words

REVIEW_PREFIX = "review-"
USUAL_TIMEOUT = 3600.0  # seconds
# Why a call is rejected where the person gave no reason. A model reads these.
_WHY = {
    "answered": "The user rejected this call.",
    "timeout": "The user did not answer in time, so this call was not run.",
    "withdrawn": "The request was taken away unanswered, so this call was not run.",
    "cancelled": "The wait for the user's answer was cancelled, so this call was not run.",
    "too_long": "This call is too long to show to the user, so it was not run. Make it smaller.",
    "hidden": (
        "Part of this call would be hidden from the user as a URL's login, so it was not run. "
        "Leave the login out, or percent-encode it."
    ),
}


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, object]
    key: str | None = None  # the same after a restart, such as the framework's id of the call
    description: str | None = None
    editable: bool = True


def review_all(
    backend: StoreBackend,
    calls: Sequence[Call],
    actor: str,
    timeout: float = USUAL_TIMEOUT,
    channels: Sequence[str] = (),
    weight: str = "high",
    cancelled: Callable[[], bool] = lambda: False,
) -> list[Json]:
    """A verdict for each. The answers are taken in one write, so a crash loses none of them."""
    check_wait(timeout, "timeout")
    approvers = (channels,) if isinstance(channels, str) else tuple(channels)
    for name in approvers:
        backend.check_approver(name)
    words, deadline = Words(backend.language()), time.monotonic() + timeout
    own = {"kind": "needs-you", "weight": weight, "expires": outliving(timeout)}
    reviews = [_Review(call, actor, words, approvers, own) for call in calls]
    query = ItemQuery(tuple(review.id for review in reviews), notes=True)

    def write(step: Callable[[_Review, ItemsView], _Step], patience: float = 0) -> None:
        def build(view: ItemsView) -> Request | None:
            steps = [step(review, view) for review in reviews if not review.unfit]
            placed = {entry["id"]: entry for entries, _ in steps for entry in entries}
            taken = [note.id for _, notes in steps for note in notes if not note.bound_to]
            return placement([*placed.values()], actor, taken) if placed or taken else None

        accepted(backend.place_if(query, build, patience) or {})

    def settled() -> bool:
        view = backend.read_items(query)
        if any(review.standing(view).problem for review in reviews):
            write(_Review.asking_again)
            return False
        return all(review.standing(view).status for review in reviews)

    with signals_deferred() as signalled:
        listening = False
        try:
            write(_Review.opening)
            listening = backend.watch(settled, deadline, lambda: signalled() or cancelled())
        finally:
            if not listening:
                with suppress(FoldError):  # the first failure is the one to tell; the item expires
                    write(_Review.abandoning)
        if not listening:
            return [review.verdict(_Standing("cancelled")) for review in reviews]
        write(_Review.closing, RESTART)
    return [review.verdict(review.last) for review in reviews]


_Step = tuple[list[Json], list[Annotation]]  # what to place, and what to acknowledge


class _Standing(NamedTuple):
    status: str | None = None  # None while it waits
    arguments: Json | None = None  # those to run it with; None rejects it
    reason: str | None = None
    problem: str | None = None  # an answer came that cannot be used, and this says why


class _Review:
    def __init__(
        self, call: Call, actor: str, words: Words, approvers: tuple[str, ...], own: Json
    ) -> None:
        tool = checks.text(call.tool, "tool", checks.MAX_NAME)
        if not isinstance(call.arguments, Mapping):
            raise invalid("arguments", "must be a mapping of names to values.")
        self._given, self._words, self._approvers = dict(call.arguments), words, approvers
        try:
            self._shown: Json = json.loads(json.dumps(self._given, default=str, sort_keys=True))
        except (TypeError, ValueError, RecursionError) as error:
            raise invalid("arguments", f"cannot be shown as JSON: {error}.") from None
        self._resumable = call.key is not None
        name = digest_of(actor, call.key, tool, self._shown) if self._resumable else ""
        self.id = REVIEW_PREFIX + (name or os.urandom(16).hex())[:20]
        self._face = {"id": self.id, **self._wording(call), **own}
        too_long = len(self._face["body"] or "") > checks.MAX_BODY
        hidden = masks_code(listings(argument_parts(self._shown)))
        self.unfit = "too_long" if too_long else "hidden" if hidden else None  # to be shown
        self.last = _Standing(self.unfit)

    def _wording(self, call: Call) -> Json:
        words, draft = self._words, as_json(self._shown)
        parts = argument_parts(self._shown)
        body, whole = spelled_out(fit_to_show(listings(parts))), listings(parts)
        # What is masked or spelled out would come back from an edit as it was shown.
        exact = body == whole and len(draft) <= checks.MAX_ANNOTATION
        editable = call.editable and exact and bool(self._shown)
        hint = words("hooks.review_hint") + words("hooks.masked") * (fit_to_show(whole) != whole)
        about = shorten(fit_to_show(call.description or ""), checks.MAX_SUMMARY // 2)
        return {
            "title": words("hooks.review", tool=spelled_out(" ".join(call.tool.split()))),
            "summary": f"{about}\n{hint}".strip(),
            "body": None if editable and parts == [(draft, "json")] else body,
            "draft": draft if editable else None,
            "choices": [words("hooks.approve"), words("hooks.reject")],
        }

    def standing(self, view: ItemsView) -> _Standing:
        if self.unfit:
            return self.last
        item = view.items.get(self.id)
        if item is None or not self._lives(item):
            return _Standing("withdrawn")
        notes = verdicts(item, view.written_on(self.id))
        if not notes:
            return _Standing(None if item.active else "timeout")
        if not self._as_worded(item):
            return _Standing(problem=self._words("hooks.reworded"))
        answer = said(item, notes)
        if answer.comments or answer.picked == [item.choices[-1]]:
            return _Standing("answered", None, answer.comments or None)
        if self._approvers and not tapped_on(self._approvers, notes):
            where = self._words.listing(list(self._approvers))
            return _Standing(problem=self._words("hooks.only_a_tap", channels=where))
        return self._approved(answer.draft if item.draft else None)

    def _approved(self, draft: str | None) -> _Standing:
        try:
            edited: Any = self._shown if draft is None else json.loads(draft)
        except (ValueError, RecursionError) as error:
            return _Standing(problem=self._words("hooks.not_json", error=error))
        if not isinstance(edited, dict):
            return _Standing(problem=self._words("hooks.not_json", error="{…}"))
        # What they left alone is handed back as it was given, and not as JSON has it.
        same = {n for n in edited if n in self._given and _same(edited[n], self._shown[n])}
        return _Standing(
            "answered", {n: self._given[n] if n in same else edited[n] for n in edited}
        )

    def _as_worded(self, item: Item) -> bool:
        names = ("title", "body", "draft")
        ours = all(getattr(item, name) == self._face[name] for name in names)
        ours = ours and (item.summary or "").endswith(self._face["summary"])
        return ours and list(item.choices) == self._face["choices"] and not item.children

    @staticmethod
    def _lives(item: Item) -> bool:
        """One that has expired may hold an answer that came in time, while its asker was down."""
        return (item.active or item.left == "expired") and item.needs_you

    def opening(self, view: ItemsView) -> _Step:
        """Take up the question that an earlier process left, or else ask it."""
        item, status = view.items.get(self.id), self.standing(view).status
        if item and item.active and item.needs_you:
            return [{"id": self.id, "expires": self._face["expires"]}], []
        if item and (item.dismissed or status == "answered"):
            return [], []
        return [self._face | {"again": item is not None}], []

    def asking_again(self, view: ItemsView) -> _Step:
        if not (problem := self.standing(view).problem):
            return [], []
        summary = f"{problem}\n{self._face['summary']}"
        return [self._face | {"summary": summary, "again": True}], view.written_on(self.id)

    def closing(self, view: ItemsView) -> _Step:
        self.last = self.standing(view)
        item, notes = view.items.get(self.id), view.written_on(self.id)
        if item is None or item.left == "withdrawn":  # by another process, which has the answer
            return [], []
        why = reason("answered" if self.last.status == "answered" else "abandoned")
        if item.left == "expired":  # it cannot be withdrawn, and must not give its answer twice
            return [{"id": self.id, "kind": "done", "choices": None, "draft": None}], notes
        return [{"id": self.id, "relation": "withdraw", "reason": why}], notes

    def abandoning(self, view: ItemsView) -> _Step:
        return ([], []) if self._resumable else (self.closing(view)[0], [])

    def verdict(self, standing: _Standing) -> Json:
        status, arguments = standing.status or "timeout", standing.arguments
        decision = "approve" if _same(arguments, self._given) else "edit"
        return {
            "decision": "reject" if arguments is None else decision,
            "arguments": arguments,
            "reason": (standing.reason or _WHY[status]) if arguments is None else None,
            "status": status,
            "item": self.id,
        }


def _same(one: object, other: object) -> bool:
    """Python holds true == 1; JSON text does not."""
    first, second = (json.dumps(each, default=str, sort_keys=True) for each in (one, other))
    return first == second
