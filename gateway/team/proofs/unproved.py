"""A channel that is not proved yet: sending its codes, and dropping its replies."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

from fold.channels.api import Failed, Inbox, Incoming, Knocks, Sent
from fold.channels.sharing import HearsElsewhere
from fold.gateway.delivery import tidings
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.delivery.packing import Packer, paragraph
from fold.gateway.delivery.sender import Report
from fold.gateway.plan.channel_state import digest
from fold.gateway.replies.intake import Intake
from fold.gateway.replies.notes import Note
from fold.gateway.runtime.gateway import ChannelPipeline
from fold.gateway.runtime.logs import log_delivery
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.team.home import TeamHome
from fold.gateway.team.proofs.claims import HEARD_BY_ANOTHER, MESSAGES, REPLIES, holders
from fold.gateway.team.proofs.codes import code_for
from fold.gateway.web.answering import Refused
from fold.kernel.document import Document

_CHANNEL = "person = $1 AND channel = $2"
_STANDING = f"""
    SELECT awaited, places, nonce::text, unheard, sends, array_to_string(claims, ' '),
        {HEARD_BY_ANOTHER}, due <= now(), extract(epoch FROM due)
    FROM fold.proofs WHERE {_CHANNEL} AND awaited != ''
"""
_SENT = f"""
    UPDATE fold.proofs SET due = NULL, unheard = FALSE, sends = sends + 1, sent_at = now()
    WHERE {_CHANNEL} AND nonce = $3::uuid RETURNING NULL
"""
# The pause is half the time that it has been failing.
_NOT_SENT = f"""
    UPDATE fold.proofs
    SET due = now() + least(greatest((now() - asked_at) / 2, interval '5s'), interval '1 day')
    WHERE {_CHANNEL} AND nonce = $3::uuid RETURNING extract(epoch FROM due)
"""
# At once the first time, and ever more slowly. Someone who is heard there was not writing to us.
_SEND_AGAIN = f"""
    WITH again AS (
        UPDATE fold.proofs SET unheard = TRUE,
            due = greatest(now(), sent_at + (2 ^ least(sends, 10) - 2) * interval '1 minute')
        WHERE {_CHANNEL} AND NOT {HEARD_BY_ANOTHER} RETURNING person)
    SELECT fold.wake(person) FROM again
"""


class DeafIntake(Intake):
    def take(self, inbox: Inbox) -> None:
        """Keeps no message. Its writer is told so, and gets the code again."""
        if inbox.messages:
            home = _home(self)
            home.team.database.run(_SEND_AGAIN, home.person.id, self.configured.name)
        super().take(replace(inbox, messages=()))

    def save(self, incoming: Incoming, note: Note) -> None:
        """Whoever reads the address has the reply page's link, so that page must wait too."""
        raise Refused("unproved", self.words)


def deafened(pipeline: ChannelPipeline) -> ChannelPipeline:
    parts = {field.name: getattr(pipeline.intake, field.name) for field in fields(Intake)}
    return replace(pipeline, intake=DeafIntake(**parts))


def unproved_pass(pipeline: ChannelPipeline) -> Report:
    """Sends the codes that are due, and then all else, unless the address is another person's."""
    home = _home(pipeline.intake)
    database, who = home.team.database, (home.person.id, pipeline.configured.name)
    if not (rows := database.run(_STANDING, *who)):
        return pipeline.logged_pass(home.person.name)
    ((awaited, places, nonce, unheard, sends, digests, elsewhere, is_due, due),) = rows
    if is_due:
        codes = _Codes(pipeline.intake, nonce, sends, two=len(places) > 1, unheard=unheard)
        # The last to go is the one that says where the other is.
        sent = all(codes.send(place) for place in (REPLIES, MESSAGES) if place in awaited)
        due = next((at for (at,) in database.run(_SENT if sent else _NOT_SENT, *who, nonce)), None)
    taken = elsewhere or holders(database, home.person, digests.split())
    report = Report() if taken else pipeline.logged_pass(home.person.name)
    times = (report.look_again, due and datetime.fromtimestamp(due, UTC))
    return replace(report, look_again=min(filter(None, times), default=None))


@dataclass(frozen=True, slots=True)
class _Codes:
    intake: Intake
    nonce: str
    sends: int
    two: bool
    unheard: bool

    def send(self, place: str) -> bool:
        """It is recorded as any delivery is, without the code."""
        intake, name = self.intake, self.intake.configured.name
        entry = Delivery(intake.clock(), name, "code", "send", "unknown", "unproved")
        row = intake.ledger.write(lambda entries: entries.note(entry)).lastrowid or 0
        outcome = self._call(place)
        if isinstance(outcome, Failed):
            status = "unknown" if outcome.unknown else "failed"
            entry = replace(entry, status=status, detail=outcome.detail, error=outcome.code)
        else:
            entry = replace(entry, status="accepted", message_id=outcome.message_id)
        intake.ledger.write(partial(Entries.conclude, row=row, delivery=entry))
        log_delivery(entry, _home(intake).person.name)
        return not entry.failed

    def _call(self, place: str) -> Sent | Failed:
        configured, words, home = self.intake.configured, self.intake.words, _home(self.intake)
        key, code = digest(self.nonce, place, self.sends), code_for(home, self.nonce, place)
        lines = [words("proof.unheard")] * self.unheard
        lines += [words("proof.code", code=code, name=home.person.name)]
        lines += [words("proof.second")] * (self.two and place == MESSAGES)
        lines += [words("proof.not_you", name=home.person.name)]
        if isinstance(configured.channel, Knocks) and not self.unheard:
            # They have not written yet, so the window is closed.
            knock = partial(configured.channel.knock, " ".join(lines), "code", lang=words.lang)
            if isinstance(knocked := self._counted(partial(knock, key=key)), Sent):
                return knocked
        document = Document(words("proof.title"), tuple(map(paragraph, lines)))
        outcome: Sent | Failed = Sent()
        for part, message in enumerate(Packer(configured.channel, words).pack(document)):
            message = replace(message, send="code", slot=digest(place, part, configured.name))
            send = partial(_way_to(configured, place), message, key=f"{key}-{part}")
            if isinstance(outcome := self._counted(send), Failed):
                break
        return outcome

    def _counted(self, send: Callable[[], Sent | Failed]) -> Sent | Failed:
        """Counts it against the channel's allowance, unless it surely did not go."""
        intake, outcome = self.intake, self.intake.configured.guarded(send)
        count = outcome.count if isinstance(outcome, Sent) else outcome.unknown
        spent = [tidings.written(uuid4().hex, intake.clock()) for _ in range(count)]
        intake.ledger.write(lambda entries: entries.enqueue(intake.configured.name, *spent))
        return outcome


def _way_to(configured: ConfiguredChannel, place: str) -> Callable[..., Sent | Failed]:
    channel = configured.channel
    if place == MESSAGES:
        return channel.send
    assert isinstance(channel, HearsElsewhere)  # or it would have no second place
    return channel.send_to_replies


def _home(intake: Intake) -> TeamHome:
    home = intake.journal.home
    assert isinstance(home, TeamHome)
    return home
