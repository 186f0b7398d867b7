"""Adding, changing and removing a team's people, each in one transaction."""

import re
from collections.abc import Iterator

from fold.gateway.config.load import Config
from fold.gateway.store.log import line_of, new_header
from fold.gateway.team import streams
from fold.gateway.team.person import KEY, Person
from fold.gateway.team.sandbox import person_config, try_out
from fold.gateway.team.session import removed
from fold.gateway.team.team import Team
from fold.gateway.team.wire import Connection, run_pipeline
from fold.kernel.errors import excerpt, invalid
from fold.kernel.model import DEFAULT_BUDGET

MOST_BUDGET = 4096
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_LATER_PIECE = re.compile("files/[0-9a-f]+/[1-9][0-9]*")  # of an item's file, which counts once
_AT_ONCE = 500


def add(team: Team, name: str, text: str = "", budget: int = DEFAULT_BUDGET) -> Person:
    if not 1 <= budget <= MOST_BUDGET:
        raise invalid("--budget", f"must be from 1 to {MOST_BUDGET}.", actual=budget)
    config = admit(team, name, text)
    with team.database.transaction() as db:
        person = team.create(db, name, line_of(new_header(budget)))
        return install(team, db, person, text, config)


def configure(team: Team, name: str, text: str) -> Person:
    person = team.person(name)
    config = admit(team, name, text)
    with team.database.transaction() as db:
        return install(team, db, person, text, config)


def remove(team: Team, name: str) -> None:
    person = team.person(name)
    with team.database.transaction() as db:
        hold(db, person)
        erase(db, person)


def everyone(team: Team) -> Iterator[Person]:
    """By name."""
    query, last = "SELECT name FROM fold.people WHERE name > $1 ORDER BY name LIMIT $2", ""
    while True:
        with team.database.transaction() as db:
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            some = [team.person(name, db) for (name,) in db.run(query, last, _AT_ONCE)]
        if not some:
            return
        yield from some
        last = some[-1].name


def rekey(team: Team) -> int:
    """Seal all with the first key; returns how many files that took. It may be run again."""
    stale = "SELECT name FROM fold.files WHERE person = $1 AND substring(sealed FOR $2) != $3"
    read = "SELECT sealed FROM fold.files WHERE person = $1 AND name = $2 FOR UPDATE"
    write = "UPDATE fold.files SET sealed = $3 WHERE person = $1 AND name = $2"
    sealer, count = team.sealer, 0
    for person in everyone(team):
        for (name,) in team.database.run(stale, person.id, len(sealer.head), sealer.head):
            with team.database.transaction() as db:
                for (sealed,) in db.run(read, person.id, name):
                    db.run(write, person.id, name, sealer.reseal(sealed, person.context(name)))
                    count += not _LATER_PIECE.fullmatch(name)
    with team.database.transaction() as db:
        streams.rekey(team, db)
    return count


def admit(team: Team, name: str, text: str) -> Config:
    """Every check that needs no transaction."""
    if not _NAME.fullmatch(name):
        rule = "must be up to 64 of a-z, 0-9, ., - and _, beginning with a letter or a digit."
        raise invalid("NAME", rule, actual=excerpt(name))
    # Under a mistaken key this would succeed, and no server could then open the person.
    first = "SELECT person, sealed FROM fold.files WHERE name = $1 ORDER BY person LIMIT 1"
    for number, sealed in team.database.run(first, KEY):
        team.sealer.open(sealed, Person(number, "", "", 0, 0).context(KEY))
    config = person_config(text, team.settings, team.url_of(name))
    try_out(config)
    return config


def install(team: Team, db: Connection, person: Person, text: str, config: Config) -> Person:
    person = team.configure(db, person, text)
    streams.enrol(team, db, person, config)
    return team.person(person.id, db)


def hold(db: Connection, person: Person) -> None:
    """Until this transaction ends, nothing is added to their log or changed in their ledger."""
    ledger = "SELECT pg_advisory_xact_lock($1::bigint)"
    row = "SELECT id FROM fold.people WHERE id = $1 FOR UPDATE"
    if not run_pipeline(db, [(ledger, (person.id,)), (row, (person.id,))])[1]:
        raise removed()


def erase(db: Connection, person: Person) -> None:
    """Their rows go by cascade. A job of theirs that is running finds no one, and ends."""
    jobs = "DELETE FROM procrastinate_jobs WHERE status = 'todo' AND args->>'person' = $1"
    run_pipeline(
        db, [("DELETE FROM fold.people WHERE id = $1", (person.id,)), (jobs, (person.id,))]
    )
