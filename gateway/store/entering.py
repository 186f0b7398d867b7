"""The rows that a record adds to the index. Both functions come before `advance`.

The present is what deciding a write looks up. The past is the rest: every version of each item,
and what histories, briefs and searches are made from. It costs the most, and may be entered later.
"""

import json
from datetime import datetime

from fold.gateway.store.deltas import compact
from fold.gateway.store.position import Position, item_row
from fold.gateway.store.search_text import enter_change
from fold.gateway.store.sql import Sql
from fold.kernel.errors import Json
from fold.kernel.requests import mentioned
from fold.kernel.state import Effects, looks_after

NEVER = 1 << 62  # the bound_seq of a pending annotation, and the handled_seq of an observation
# A rebuild enters the latest of these with the present, so the past may find them there.
ADD_VERSION = "INSERT INTO versions VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
ADD_ACTIVITY = "INSERT INTO activity VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_NOTE_COLUMNS = "seq, id, item, record, bound_seq, marks"


def enter_present(db: Sql, state: Position, record: Json, effects: Effects) -> None:
    """All of it but the items, and when each actor was last heard."""
    run, seq, moment = db.execute, effects.head.event_seq, datetime.fromisoformat(record["now"])
    if record["type"] == "view":
        run("INSERT INTO views VALUES (?, ?)", (seq, at := moment.isoformat()))
        for name, look in looks_after(state, record).items():
            run("INSERT INTO looks VALUES (?, ?, ?, ?)", (name, seq, at, look.times))
    if preference := record.get("standing"):
        until = datetime.fromisoformat(preference["until"]).timestamp()
        saved = (preference["kind"], preference["name"], until, json.dumps(preference))
        run("DELETE FROM standing WHERE kind = ? AND name = ?", saved[:2])
        run("INSERT INTO standing VALUES (?, ?, ?, ?)", saved)
    for item in effects.items:
        if (before := state.item(item.id)) is None or before.number != item.number:
            run("INSERT INTO numbers VALUES (?, ?) ON CONFLICT DO NOTHING", (item.number, item.id))
    for note in effects.annotations:
        if note.bound_to:
            query = "UPDATE annotations SET bound_seq = ?, bound_to = ? WHERE id = ?"
            run(query, (seq, note.bound_to, note.id))
        else:
            row = (seq, note.id, note.item, compact(record), NEVER, note.marks)
            run(f"INSERT INTO annotations ({_NOTE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", row)
    for name in effects.read:
        reading = (name, record["actor"], seq, moment.timestamp())
        run("INSERT INTO readers VALUES (?, ?, ?, ?)", reading)
    for name in effects.offered:
        run("INSERT INTO offers VALUES (?, ?, ?)", (name, seq, moment.isoformat()))
    for seen in effects.observations:
        if seen.handled:
            run("UPDATE observations SET handled_seq = ? WHERE id = ?", (seq, seen.id))
        else:
            kept = (seq, seen.id, *seen.origin, compact(seen.body), NEVER)
            run("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?)", kept)


def enter_past(db: Sql, state: Position, record: Json, effects: Effects) -> None:
    seq, moment = effects.head.event_seq, datetime.fromisoformat(record["now"])
    db.execute(ADD_ACTIVITY, (record["actor"], seq, moment.isoformat()))
    changed = {change["item"] for change in record.get("changes", ())}
    for item in effects.items:
        if item.id in changed:
            enter_change(db, item, seq, moment.timestamp())
        db.execute(ADD_VERSION, (item.id, seq, item_row(state.item(item.id), item, seq)))
    about = mentioned(record) | {n.item for n in effects.annotations if n.bound_to and n.item}
    db.executemany("INSERT INTO mentions VALUES (?, ?)", ((name, seq) for name in about))


def advance(state: Position, effects: Effects) -> None:
    state.known.update((item.id, item) for item in effects.items)
    state.head = effects.head
