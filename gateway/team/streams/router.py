"""Getting each event of a shared stream to its person's log, with nobody waiting for another."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from fold.channels.api import Failed, Inbox
from fold.channels.sharing import RawEvent, Shares
from fold.gateway.runtime.gateway import ChannelPipeline
from fold.gateway.runtime.logs import account_of, log
from fold.gateway.team.gateway import PersonGateway
from fold.gateway.team.streams.digests import Digests, kept_context, settings_context
from fold.gateway.team.streams.heard_under import pipeline_under
from fold.gateway.team.team import Team
from fold.kernel.errors import FoldError, Json, excerpt

_ROUTE = """
    SELECT digest, l.id, l.person, channel, addresses,
        EXISTS (SELECT FROM fold.listeners k JOIN fold.kept_replies ON listener = k.id
            WHERE k.person = l.person AND (k.id = l.id OR k.line = '')),
        EXISTS (SELECT FROM fold.proofs
            WHERE person = l.person AND channel = l.channel AND awaited != '')
    FROM fold.addresses a JOIN fold.listeners l ON l.person = a.person
    WHERE digest = ANY (string_to_array($1, ' ')) AND line = $2 ORDER BY l.id
"""
_KEEP = """
    INSERT INTO fold.kept_replies (listener, parcel) SELECT id, $2 FROM fold.listeners WHERE id = $1
"""
_DUE = """
    SELECT DISTINCT l.id, person, channel FROM fold.kept_replies
    JOIN fold.listeners l ON l.id = listener WHERE due <= now() AND stream IS NOT DISTINCT FROM $1
"""
_LEFT = "SELECT id, person, channel FROM fold.listeners WHERE person = $1 AND line = '' ORDER BY id"
_OLDEST = """
    SELECT k.id, parcel, settings FROM fold.kept_replies k JOIN fold.listeners l ON l.id = listener
    WHERE listener = $1 ORDER BY k.id LIMIT 1
"""
# The pause is half the time that the oldest has waited.
_PUT_OFF = """
    UPDATE fold.kept_replies SET why = $2, due = now() + least(interval '2 minutes', (
        SELECT (now() - min(kept_at)) / 2 FROM fold.kept_replies WHERE listener = $1))
    WHERE listener = $1
"""
_STRANGERS_EVERY = 10  # seconds between two lines of the log


@dataclass(frozen=True, slots=True)
class Addressee:
    listener: int
    person: int
    channel: str
    behind: bool = False  # earlier replies of theirs are still kept
    unproved: bool = False  # they will only be sent their code again


class NotSavedError(Exception):
    """Its text holds no secret. `reason` is the part that the person may read."""

    def __init__(self, text: str, reason: str = "The operator's log says why.") -> None:
        super().__init__(text)
        self.reason = reason


Through = Callable[[PersonGateway, str], AbstractContextManager[ChannelPipeline]]


def _present(gateway: PersonGateway, name: str) -> AbstractContextManager[ChannelPipeline]:
    return nullcontext(gateway.pipelines[name])


class ReplyRouter:
    def __init__(self, team: Team, patience: float) -> None:
        """`patience`: the seconds for which one person's write may hold up the next person's."""
        self._team, self._patience = team, patience
        self._busy: dict[int, Future[None]] = {}  # by listener: work that outlasted our patience
        self._stranger_at = -float(_STRANGERS_EVERY)

    def route(self, digests: Digests, place: str, login: str, event: RawEvent) -> list[Addressee]:
        """The one whose address it came from; else all who have yet to prove it theirs.

        Looked up for each event, since people come and go while a stream is open.
        """
        wanted = [digests.address(place, name) for name in event.names]
        rows = self._team.database.run(_ROUTE, " ".join(wanted), login)
        named = {
            listener: Addressee(listener, person, channel, behind, unproved)
            for digest in wanted
            for found, listener, person, channel, addresses, behind, unproved in rows
            if found == digest and digest in addresses.split()
        }.values()
        if named:
            return [to for to in named if not to.unproved][:1] or list(named)
        if event.sender and time.monotonic() - self._stranger_at > _STRANGERS_EVERY:
            self._stranger_at = time.monotonic()
            message = f"Dropped a message from {excerpt(event.sender)}, which is nobody's here"
            log(logging.INFO, "stranger", message)
        return []

    def deliver_or_keep(self, to: Addressee, body: Json) -> None:
        """When this returns, the person's log has it, or else the database keeps it for them."""
        if to.unproved:
            if not self.busy(to):
                self.in_time(to, partial(self.deliver, to, body))
        elif to.behind or not self.in_time(to, partial(self.deliver, to, body)):
            sealed = self._team.sealer.seal(json.dumps(body).encode(), kept_context(to.person))
            self._team.database.run(_KEEP, to.listener, sealed)

    def deliver(self, to: Addressee, body: Json, through: Through = _present) -> None:
        def unpacked(pipeline: ChannelPipeline) -> Iterable[Inbox | Failed]:
            assert isinstance(pipeline.configured.channel, Shares)  # or it would have no address
            return pipeline.configured.channel.unpack(body)

        self.store(to, unpacked, through)

    def store(
        self,
        to: Addressee,
        results: Callable[[ChannelPipeline], Iterable[Inbox | Failed]],
        through: Through = _present,
    ) -> None:
        """Raises `NotSavedError`. Only here is a gateway built."""
        gateway, pipeline, name = None, None, f"person {to.person}"
        try:
            name = (person := self._team.person(to.person)).name
            gateway = self._team.gateway(person)
            with through(gateway, to.channel) as pipeline:
                self._take(gateway, pipeline, results(pipeline))
        except NotSavedError:
            raise
        except Exception as error:
            if isinstance(error, FoldError) and error.code == "unknown_person":
                return
            account = gateway.mask(account_of(error), pipeline) if gateway else account_of(error)
            raise NotSavedError(f"{name}: {to.channel}: {account}") from None

    def retry(self, stream: int | None) -> None:
        """With no stream, the kept replies of those who are on none."""
        for row in self._team.database.run(_DUE, stream):
            to = Addressee(*row)
            if not self.busy(to):
                self.in_time(to, partial(self._catch_up, to))

    @property
    def anyone_busy(self) -> bool:
        return bool(self._busy)

    def busy(self, to: Addressee) -> bool:
        return to.listener in self._busy

    def in_time(self, to: Addressee, work: Callable[[], None]) -> bool:
        """Whether it succeeded within our patience. If it is slow, it goes on by itself."""
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                work()
                outcome.set_result(None)
            except Exception as error:
                account = str(error) if isinstance(error, NotSavedError) else account_of(error)
                log(logging.ERROR, "not_saved", f"Not saved yet, for {account}")
                outcome.set_exception(error)

        threading.Thread(target=run, name="reply", daemon=True).start()
        if wait([outcome], self._patience).done:
            return outcome.exception() is None
        self._busy[to.listener] = outcome
        outcome.add_done_callback(lambda _: self._busy.pop(to.listener, None))
        message = f"person {to.person}: {to.channel}: a write is slow, and the others go ahead"
        log(logging.WARNING, "slow_reply", message, channel=to.channel)
        return False

    def _take(
        self, gateway: PersonGateway, pipeline: ChannelPipeline, results: Iterable[Inbox | Failed]
    ) -> None:
        name, person = pipeline.configured.name, gateway.home.person
        for result in results:
            if isinstance(result, Inbox):
                if pipeline.configured.channel.limits.keeps_replies:
                    # The stream has been listening all along, and itself tells of any gap.
                    gateway.ledger.write(lambda e: e.listened(name, gateway.clock()))
                pipeline.intake.take(replace(result, cursor=None))
                self._team.jobs.wake(None, person.id)
                gateway.count_replies(pipeline, len(result.messages))
                continue
            detail = pipeline.configured.mask(result.detail)
            if result.retry_after is not None:
                raise NotSavedError(f"{person.name}: {name}: {detail}", detail)
            pipeline.intake.record(result)
            log(logging.WARNING, "unread", f"{person.name}: {name}: {detail}", person=person.name)

    def _catch_up(self, to: Addressee) -> None:
        """What came to their earlier addresses is older. It goes first, if it can go at all."""
        left = (Addressee(*row) for row in self._team.database.run(_LEFT, to.person))
        for earlier in takewhile(lambda one: one.listener != to.listener, left):
            with suppress(NotSavedError, FoldError):  # its own retry says why
                self._save_kept(earlier)
        self._save_kept(to)

    def _save_kept(self, to: Addressee) -> None:
        run, unseal = self._team.database.run, self._team.sealer.open
        while rows := run(_OLDEST, to.listener):
            ((row, sealed, settings),) = rows
            try:
                if sealed is None:
                    self._bring_along(to)
                else:
                    body = json.loads(unseal(sealed, kept_context(to.person)))
                    settings = settings and unseal(settings, settings_context(to.person))
                    self.deliver(to, body, partial(pipeline_under, settings=settings))
            except (NotSavedError, FoldError) as error:
                reason = error.reason if isinstance(error, NotSavedError) else error.message
                run(_PUT_OFF, to.listener, f"Replies are kept, but cannot be saved yet. {reason}")
                raise
            run("DELETE FROM fold.kept_replies WHERE id = $1", row)

    def _bring_along(self, to: Addressee) -> None:
        """What a person said between their folder's last reading and their joining."""

        def unread(pipeline: ChannelPipeline) -> Iterable[Inbox | Failed]:
            cursor = pipeline.intake.ledger.inbox_state(to.channel).cursor
            return pipeline.configured.receive(cursor, wait=False) if cursor else ()

        self.store(to, unread)
        spent = "UPDATE fold.inboxes SET cursor = NULL WHERE person = $1 AND channel = $2"
        self._team.database.run(spent, to.person, to.channel)
