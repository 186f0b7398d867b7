"""Giving each of a person's channels its addresses, and a place on a stream."""

import logging
from contextlib import closing
from dataclasses import dataclass, field

from fold.channels.api import Channel, Hooks, Receives
from fold.channels.sharing import Follows, HearsElsewhere, Shares, Sorts
from fold.gateway.config.load import Config
from fold.gateway.delivery.channel import open_channel
from fold.gateway.runtime.logs import log
from fold.gateway.store.sql import Row
from fold.gateway.team.database import UNAVAILABLE
from fold.gateway.team.person import Person
from fold.gateway.team.proofs.claims import MESSAGES, REPLIES, Claim, doubt_all, record
from fold.gateway.team.streams.digests import (
    KEY_CONTEXT,
    Digests,
    kept_context,
    lock_digests,
    name_context,
    settings_context,
)
from fold.gateway.team.streams.heard_under import settings_of
from fold.gateway.team.streams.ownership import ONE_JOB
from fold.gateway.team.team import Team
from fold.gateway.team.wire import Connection
from fold.kernel.errors import FoldError

# Newest first, which is where there is room while people are being added.
_WITH_ROOM = """
    SELECT id FROM fold.streams s WHERE line = $1 AND ($2::float8 = 0
        OR $2 + (SELECT coalesce(sum(weight), 0) FROM fold.listeners WHERE stream = s.id) <= 1)
    ORDER BY id DESC LIMIT 1 FOR KEY SHARE
"""
# A stream that takes over from another also takes over its silence.
_NEW_STREAM = """
    INSERT INTO fold.streams (line, cursor, heard_at)
    VALUES ($1, $2, coalesce((SELECT heard_at FROM fold.streams WHERE id = $3), now())) RETURNING id
"""
_FRESH = "CASE WHEN $5 THEN nextval('fold.joinings') END"
# If the person was told that the channel's last address is deaf, its new stream takes that back.
_JOIN = f"""
    INSERT INTO fold.listeners
        (person, channel, line, stream, fresh, weight, addresses, name, settings, told)
    VALUES ($1, $2, $3, $4, {_FRESH}, $6, $7, $8, $9,
        (SELECT max(told) FROM fold.listeners WHERE person = $1 AND channel = $2 AND line != ''))
    RETURNING id
"""
_STAY = "UPDATE fold.listeners SET channel = $2, settings = $3 WHERE id = $1"
# The new stream goes back to a little before the old one was last heard.
_MOVE = f"""
    UPDATE fold.listeners l SET line = $2, stream = $3, weight = $4, fresh = {_FRESH},
        barred = NULL, since = greatest(since, (
            SELECT heard_at - interval '5 minutes' FROM fold.streams
            WHERE id = l.stream AND l.fresh IS NULL))
    WHERE id = $1
"""
# Not before the address is proved, which makes it due.
_BRING_ALONG = """
    INSERT INTO fold.kept_replies (listener, due)
    SELECT $1, CASE WHEN awaited = '' THEN now() ELSE 'infinity' END
    FROM fold.proofs WHERE person = $2 AND channel = $3
"""
# Nothing is routed to it any more, but it stays until its kept replies are saved.
_LEAVE = """
    WITH unread AS (DELETE FROM fold.kept_replies WHERE listener = $1 AND parcel IS NULL)
    UPDATE fold.listeners SET line = '', stream = NULL, fresh = NULL, since = clock_timestamp()
    WHERE id = $1
"""
# Not at once: a reply that was routed to it may yet have to be kept.
FORGET_LEFT = """
    DELETE FROM fold.listeners l WHERE line = '' AND since < now() - interval '10 minutes'
        AND NOT EXISTS (SELECT FROM fold.kept_replies WHERE listener = l.id)
"""


@dataclass(frozen=True, slots=True)
class _Needs:
    """What one channel needs."""

    channel: str
    claim: Claim
    login: str | None = None  # its digest; None: it takes no replies
    addresses: str = ""
    name: str | None = field(default=None, repr=False)
    weight: float = 0
    polled: bool = True
    solo: bool = False  # it is a stream of one
    rereads: bool = False


def enrol(team: Team, db: Connection, person: Person, config: Config) -> None:
    """In the transaction that sets the config. Refuses an address that is another's."""
    digests = lock_digests(team, db)
    if digests.enrolled_under and digests.stale(team):
        db.run("UPDATE fold.reply_key SET settings = NULL WHERE one")
    _enrol(team, db, digests, person, config)


def enrol_all(team: Team) -> None:
    """After the shared channels have changed. At once, or a new stream would miss some people."""
    with team.database.transaction() as db:
        if not (digests := lock_digests(team, db)).stale(team):
            return
        for number, name in db.run("SELECT id, name FROM fold.people ORDER BY id"):
            try:
                person = team.person(number, db)
                config = team.home(person).checked_config
                _enrol(team, db, digests, person, config)
            except FoldError as error:  # which comes before any write
                if error.code == UNAVAILABLE:
                    raise
                message = f"{name}: replies may go unread until this is mended: {error.message}"
                log(logging.ERROR, "trouble", message, person=name, code=error.code)
        doubt_all(db)
        db.run("UPDATE fold.reply_key SET settings = $1 WHERE one", digests.settings(team))
    log(logging.INFO, "enrolled", "The reply streams now follow the shared channels' settings")


def rekey(team: Team, db: Connection) -> None:
    """Seal everything here under the team's newest key."""
    key = team.sealer.seal(lock_digests(team, db).key, KEY_CONTEXT)
    db.run("UPDATE fold.reply_key SET sealed = $1 WHERE one", key)
    for column, context in (("name", name_context), ("settings", settings_context)):
        query = f"SELECT id, person, {column} FROM fold.listeners WHERE {column} IS NOT NULL"
        for row, person, value in db.run(query):
            sealed = team.sealer.reseal(value, context(person))
            db.run(f"UPDATE fold.listeners SET {column} = $2 WHERE id = $1", row, sealed)
    kept = (
        "SELECT k.id, person, parcel FROM fold.kept_replies k "
        "JOIN fold.listeners l ON l.id = listener WHERE parcel IS NOT NULL"
    )
    for row, person, event in db.run(kept):
        sealed = team.sealer.reseal(event, kept_context(person))
        db.run("UPDATE fold.kept_replies SET parcel = $2 WHERE id = $1", row, sealed)


def _enrol(team: Team, db: Connection, digests: Digests, person: Person, config: Config) -> None:
    channels = [_needs(digests, person, config, name) for name in config.file.channels]
    record(db, person, [needs.claim for needs in channels])
    query = "SELECT id, channel, line, stream, addresses FROM fold.listeners WHERE person = $1"
    before = db.run(f"{query} AND line != '' ORDER BY id", person.id)
    heard_before = {row[1] for row in before}
    for needs in (needs for needs in channels if needs.login):
        settings = team.sealer.seal(settings_of(config, needs.channel), settings_context(person.id))
        # By address, so that a channel that is renamed loses nothing.
        if same := next((row for row in before if row[4] == needs.addresses), None):
            before.remove(same)
            _stay(db, needs, settings, same)
        else:
            _join(team, db, person, needs, settings, first=needs.channel not in heard_before)
    for row in before:
        db.run(_LEAVE, row[0])


def _needs(digests: Digests, person: Person, config: Config, name: str) -> _Needs:
    with closing(open_channel(config, name).channel) as channel:
        own = channel.subscription if isinstance(channel, Shares) else None
        polled, pushed = isinstance(channel, Receives), isinstance(channel, Hooks)
        shared = isinstance(channel, Follows if polled else Sorts)
        claim = _claim(digests, config, name, channel)
    if own and own.login is not None and shared and (polled or pushed):
        addresses = " ".join(claim.claims[: len(own.names)])
        login, first = digests.login(own), own.names[0]
        return _Needs(name, claim, login, addresses, first, own.weight, polled, False, own.rereads)
    if polled:
        login = digests.of("alone", person.id, name)
        return _Needs(name, claim, login, login, solo=True)
    return _Needs(name, claim)


def _claim(digests: Digests, config: Config, name: str, channel: Channel) -> Claim:
    own = channel.subscription if isinstance(channel, Shares) else None
    share, table = config.shares.get(name), config.file.channels[name]
    if own:
        place, heard, written = own.place, own.names, own.reserves or own.names
    else:
        place = f"shared://{share.shared}" if share else ""
        heard = written = (share.address,) if share else ()
    # On a shared channel, the operator's rule gives the replies' address from the person's.
    two = isinstance(channel, HearsElsewhere) and not share and heard != written
    places = (MESSAGES + REPLIES * two) * isinstance(channel, Receives | Hooks)
    named = tuple(digests.address(place, one) for one in dict.fromkeys(heard + written))
    reached = heard + written if two or share else written
    holds = tuple(digests.address(place, one) for one in reached)
    own_words = named or (table.url, table.api_base, table.options)
    address = digests.of("proof", places, (share.shared, share.address) if share else own_words)
    bare = digests.of("name", reached[0]) if places and reached else None
    return Claim(name, address, bare, named, holds, places)


def _stay(db: Connection, needs: _Needs, settings: bytes, row: Row) -> None:
    number, _, login, stream, _ = row
    db.run(_STAY, number, needs.channel, settings)
    if login != needs.login or needs.polled != bool(stream):
        stream = _stream_for(db, needs, None, stream)
    elif not needs.solo:  # a stream of one is opened anew, with whatever has changed
        return
    fresh = needs.solo or needs.weight > 0
    db.run(_MOVE, number, needs.login, stream, needs.weight, fresh)


def _join(
    team: Team, db: Connection, person: Person, needs: _Needs, settings: bytes, *, first: bool
) -> None:
    """A person who comes from a folder brings a cursor, and what follows it is theirs."""
    query = "SELECT cursor FROM fold.inboxes WHERE person = $1 AND channel = $2"
    cursor = next((row[0] for row in db.run(query, person.id, needs.channel)), None)
    stream = _stream_for(db, needs, cursor if needs.solo else None, None)
    name = team.sealer.seal(needs.name.encode(), name_context(person.id)) if needs.name else None
    values = (needs.channel, needs.login, stream, needs.solo or needs.weight > 0, needs.weight)
    ((listener,),) = db.run(_JOIN, person.id, *values, needs.addresses, name, settings)
    if cursor and first and needs.rereads:
        db.run(_BRING_ALONG, listener, person.id, needs.channel)


def _stream_for(db: Connection, needs: _Needs, cursor: str | None, old: int | None) -> int | None:
    if not needs.polled:
        return None
    found = db.run(_WITH_ROOM, needs.login, needs.weight)
    stream: int = (found or db.run(_NEW_STREAM, needs.login, cursor, old))[0][0]
    db.run(ONE_JOB, stream)
    return stream
