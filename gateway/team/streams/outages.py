"""Recording a stream's outages in the ledgers of the people on it, whose passes then tell them."""

from datetime import UTC, datetime, timedelta
from functools import partial

from fold.channels.api import Inbox, Limits
from fold.gateway.replies.lost_taps import ask_again
from fold.gateway.runtime.logs import logger
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.team.streams.router import Addressee, ReplyRouter
from fold.gateway.team.team import Team

# Those whose ledger says other than what is so. A stream that is deaf for a moment is no news.
_UNTOLD = """
    SELECT l.id, person, channel, told, why, extract(epoch FROM coalesce(deaf_since, now())),
        CASE WHEN missed THEN extract(epoch FROM upper(gap) - greatest(lower(gap), since)) END
    FROM fold.streams s JOIN fold.listeners l ON l.stream = s.id, LATERAL (SELECT
        coalesce(
            barred,
            CASE WHEN told IS NOT NULL OR deaf_since <= now() - $2 * interval '1s'
                THEN deaf_why END,
            (SELECT min(why) FROM fold.kept_replies WHERE listener = l.id)) AS why,
        upper(gap) > coalesce(gap_told, since) AS missed) ailing
    WHERE s.id = $1 AND (why IS DISTINCT FROM told OR missed) ORDER BY l.id
"""
_TOLD = """
    UPDATE fold.listeners SET told = $2, gap_told = CASE WHEN $3 THEN now() ELSE gap_told END
    WHERE id = $1
"""


def tell(team: Team, router: ReplyRouter, stream: int, after: float, limits: Limits | None) -> bool:
    """`after`: the seconds of deafness that make it news. Returns whether all have been told."""
    everyone = True
    for *who, told, why, since, gap in team.database.run(_UNTOLD, stream, after):
        to = Addressee(*who)
        if gap is not None and limits is None:  # the stream is not open yet
            everyone, gap = False, None
        work = partial(_tell_one, team, to, told, why, since, gap, limits)
        everyone &= not router.busy(to) and router.in_time(to, work)
    return everyone


def _tell_one(
    team: Team,
    to: Addressee,
    told: str | None,
    why: str | None,
    since: float,
    gap: float | None,
    limits: Limits | None,
) -> None:
    now, name = datetime.now(UTC), to.channel

    def write(entries: Entries) -> None:
        entries.hear(name, Inbox(), now - timedelta(seconds=gap or 0), None)
        entries.hear(name, Inbox(), now, limits.keeps_replies if limits else None)
        if why:
            entries.mark_read_failure(name, datetime.fromtimestamp(since, UTC), why)
        if why and why != told:
            entries.note(
                Delivery(now, name, "replies", "receive", "failed", "listening", detail=why)
            )

    if why and told is None:  # so that, should we stop half way, someone takes it back in time
        team.database.run(_TOLD, to.listener, "", False)
    home = team.home(team.person(to.person))
    (ledger := Ledger(home, logger.warning)).write(write)
    if gap and limits and limits.keeps_taps:
        ask_again(Journal(home, logger.warning), ledger, name, limits.keeps_taps, now)
    team.jobs.wake(None, to.person)
    team.database.run(_TOLD, to.listener, why, gap is not None)
