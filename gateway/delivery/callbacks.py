"""Posting the person's replies to the sender that they are for, as Standard Webhooks.

There is no queue here either. What is owed is the sender's replies that the log has as pending, and
one that is taken is acknowledged there. The ledger holds only the attempts and their back-off.
"""

import json
from datetime import UTC, datetime
from functools import partial

import httpx2
from standardwebhooks import Webhook

from fold.channels import http
from fold.channels.api import Failed, Sent
from fold.channels.options import split_url
from fold.channels.reach import Hosted
from fold.gateway.base.config_file import bad_config
from fold.gateway.config.load import Config
from fold.gateway.config.senders import CALLBACK, sender_limits
from fold.gateway.delivery.buttons import Signer
from fold.gateway.delivery.sender import Clock, Report
from fold.gateway.delivery.snapshots import SnapshotCache
from fold.gateway.plan import transitions
from fold.gateway.plan.actions import Action
from fold.gateway.plan.channel_state import ChannelState, digest, recall, stored
from fold.gateway.plan.holds import unless_waiting
from fold.gateway.plan.policy import Policy
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.store.private_replies import as_written, forget
from fold.gateway.store.sql import Rows
from fold.gateway.store.sweeping import unused_id
from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError, Json
from fold.kernel.recent_notes import PENDING
from fold.kernel.requests import Request
from fold.kernel.state import State
from fold.kernel.values import dataclass, field, replace
from fold.kernel.version import __version__
from fold.kernel.views import feedback_view

_POLICY = Policy()  # a repeat is safe, since it has the same `webhook-id`
_NO_WAY_THROUGH = ("unreachable", "no_answer", "tls", "invalid_config")  # for any of its replies


class _Settings(Hosted):
    def error(self, key: str, problem: str) -> FoldError:
        return bad_config(f"senders.{self.name}.{'callback' if key == 'url' else key}", problem)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where one sender's replies go."""

    sender: str
    config: Config = field(repr=False)

    @property
    def secrets(self) -> tuple[str, str]:
        """Its address and its key. Many tools take the address itself for proof."""
        table = self.config.file.senders[self.sender]
        return table.callback or "", table.callback_secret or ""

    def check(self) -> None:
        """Raises what is wrong with its settings. Nothing is sent."""
        self._client().close()

    def post(self, key: str, event: Json) -> Sent | Failed:
        url, secret = self.secrets
        # The receiver holds the time against its own clock, so it is never a pretended one.
        body, at = json.dumps(event).encode(), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": f"Fold/{__version__}",
            "webhook-id": key,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": Webhook(secret).sign(key, at, body),
        }
        try:
            with self._client() as client:
                answer = http.attempt(client, "POST", url, content=body, headers=headers)
        except FoldError as error:  # a team's operator may since have barred the host
            return Failed(error.code, error.message, None)
        if isinstance(answer, Failed):
            return answer
        return Sent() if answer.is_success else http.refused(answer)

    def _client(self) -> httpx2.Client:
        table = self.config.file.senders[self.sender]
        settings = _Settings(self.sender, table.callback or "", reach=self.config.reach)
        url = replace(split_url(settings), query={})  # the query is the receiver's own
        base, options = f"{url.scheme}://{url.authority}", http.HttpOptions(ca_file=table.ca_file)
        return http.open_client(settings, url, base, options)


def endpoints(config: Config) -> list[Endpoint]:
    return [Endpoint(name, config) for name, table in config.file.senders.items() if table.callback]


class Callback:
    """One sender's passes. As a channel's, they run under a lock that no other shares."""

    def __init__(
        self,
        endpoint: Endpoint,
        journal: Journal,
        ledger: Ledger,
        snapshots: SnapshotCache,
        signer: Signer,
        clock: Clock,
    ) -> None:
        self.endpoint, self.name = endpoint, CALLBACK + endpoint.sender  # as the ledger knows it
        self._journal, self._ledger, self._snapshots = journal, ledger, snapshots
        self._signer, self._clock = signer, clock
        self._limits = sender_limits(endpoint.config.file.senders)
        # Pending replies, of which none is owed to it. Each has its item, which a merge may change.
        self._none_among: list[tuple[str, str | None]] | None = None
        self._state = ChannelState()

    def deliver(self) -> Report:
        now = self._clock()
        snapshot, _ = self._snapshots.see(now)
        holders = ((note.id, snapshot.holder(note)) for note in snapshot.pending())
        report, pending = Report(), [(name, item.id if item else None) for name, item in holders]
        if pending != self._none_among or snapshot.left_out:
            with self._journal.home.small_files.turn(f"send-{digest(self.name)}"):
                report = self._post_all(now)
            self._none_among = None if report.look_again else pending
        times = (report.look_again, self._snapshots.next_sweep(snapshot, now))
        return replace(report, look_again=min(filter(None, times), default=None))

    def _post_all(self, now: datetime) -> Report:
        """The replies on one item go in their order. One that fails holds up no other item's."""
        owed = self._journal.read(lambda index: self._owed(index.now, now))
        self._recall(owed)
        made, times, behind = [], [], set()
        for note in owed.values():
            if note["item"] in behind:
                continue
            key = f"msg_{digest(self._signer.log_id, note['id'], note['saved_at'])}"
            items = (note["item"],) if note["item"] else ()
            action = Action("send", "callback", note["id"], "callback", key, items)
            taken = self._ledger.accepted(key) is not None  # and then the gateway stopped
            if not (taken or self._waits_until(action)):
                made.append(self._attempt(action, note))
                taken = not made[-1].failed
            if taken:
                self._acknowledge(note)
            else:
                behind.add(note["item"])
                times.append(self._waits_until(action) or self._clock())
        return Report(tuple(made), look_again=min(times, default=None))

    def _owed(self, state: State, now: datetime) -> dict[str, Json]:
        views = (feedback_view(state, now, among=[self._whole(n)]) for n in state.notes(PENDING))
        notes = (note for view in views for note in view["annotations"])
        return {note["id"]: note for note in notes if self._is_for_it(note["owner"])}

    def _whole(self, note: Annotation) -> Annotation:
        own = note.private and self._is_for_it(note.private["for"])
        return as_written(self._journal.home, note) if own else note

    def _is_for_it(self, owner: str | None) -> bool:
        return owner is not None and self._limits.table_for(owner) == self.endpoint.sender

    def _recall(self, owed: dict[str, Json]) -> None:
        saved = recall(self._ledger.channel_states().get(self.name)) or ChannelState()
        retries = {name: retry for name, retry in saved.retries.items() if name in owed}
        self._state = replace(saved, retries=retries, trouble=saved.trouble if retries else None)
        if (settings := self._signer.sign(*self.endpoint.secrets)) != saved.settings:
            self._state = transitions.reconfigured(self._state, settings)
        if self._state != saved:
            self._ledger.write(self._save)

    def _waits_until(self, action: Action) -> datetime | None:
        return unless_waiting(action, self._state, _POLICY, self._clock()).until

    def _attempt(self, action: Action, note: Json) -> Delivery:
        """The ledger says "unknown" before it, and the outcome after."""
        now = self._clock()
        entry = Delivery(now, self.name, action.send, "send", "unknown", action.code, action.items)
        detail = "The gateway stopped before it had an answer."
        entry = replace(entry, event_seq=note["event_seq"], key=action.key, detail=detail)
        self._state = transitions.begun(self._state, action, now)
        row = self._ledger.write(partial(self._open, entry=entry)).lastrowid or 0

        outcome, then = self.endpoint.post(action.key, event_of(note)), self._clock()
        if isinstance(outcome, Failed):
            state = transitions.troubled(self._state, action, outcome, then)
            state = transitions.failed(state, action, outcome, _POLICY, then)
            pause = state.retries[action.subject].wait
            self._state = replace(state, pause=pause) if outcome.code in _NO_WAY_THROUGH else state
            status = "unknown" if outcome.unknown else "failed"
            entry = replace(entry, status=status, detail=outcome.detail, error=outcome.code)
        else:
            self._state = transitions.done(self._state, action, outcome, _POLICY, then)
            entry = replace(entry, status="accepted", detail="")
        self._ledger.write(partial(self._close, row=row, entry=entry))
        return entry

    def _acknowledge(self, note: Json) -> None:
        content: Json = {"declarations": [], "acknowledges": [note["id"]]}
        receipt = self._journal.write_if(
            lambda index: Request("commit", unused_id(index, "callback"), note["owner"], content),
            self._clock(),
        )
        if receipt and not receipt["accepted"]:
            raise FoldError(**receipt["error"])
        if read := self._journal.read(lambda index: index.now.annotation(note["id"])):
            forget(self._journal.home, read)

    def _save(self, entries: Entries) -> None:
        entries.save_state(self.name, stored(self._state))

    def _open(self, entries: Entries, entry: Delivery) -> Rows:
        self._save(entries)
        return entries.note(entry)

    def _close(self, entries: Entries, row: int, entry: Delivery) -> None:
        entries.conclude(row, entry)
        self._save(entries)


def event_of(note: Json) -> Json:
    """A stale answer has a type of its own, so that no workflow takes it for an approval."""
    if note["act"] or note["stale"]:
        what = note["act"] or "stale"
    elif note["choice"] or (note["draft"] is not None and not (note["seen"] or {}).get("choices")):
        what = "answer"
    else:
        what = "seen" if note["via"]["how"] == "tap" else "text"
    return {"type": f"reply.{what}", "timestamp": note["saved_at"], "data": note}
