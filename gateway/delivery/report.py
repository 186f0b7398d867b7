"""Deliveries as JSON, and as lines for a person."""

from datetime import tzinfo

from fold.gateway.base.text import counted
from fold.gateway.plan.reasons import REASONS
from fold.gateway.plan.spent import Day
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.document import inert
from fold.kernel.errors import Json

_LISTED = 4  # items named on one line


def delivery_json(entry: Delivery) -> Json:
    return {
        "at": entry.at.isoformat(),
        "channel": entry.channel,
        "send": entry.send,
        "action": entry.action,
        "status": entry.status,
        "items": list(entry.items),
        "code": entry.code,
        "reason": REASONS.get(entry.code, entry.code),
        "error": entry.error,
        "detail": entry.detail,
        "event_seq": entry.event_seq,
        "message_id": entry.message_id,
    }


def delivery_line(entry: Delivery, *, status: bool = True) -> str:
    items = ", ".join(entry.items[:_LISTED])
    items += f" +{len(entry.items) - _LISTED}" if len(entry.items) > _LISTED else ""
    what = f"{entry.action} {entry.send}" + (f" ({items})" if items else "")
    why = f"{REASONS.get(entry.code, entry.code)}. {entry.detail}".strip()
    outcome = f"{entry.status:<8} " if status else ""
    return inert(f"{entry.channel}: {outcome}{what}: {why}")


def spending_json(channel: str, day: Day) -> Json:
    counts = {"spent": day.spent, "saved": day.saved, "limit": day.limit}
    return {"channel": channel, "day": day.date.isoformat(), **counts}


def spending_line(day: Day) -> str:
    spent = f"{day.spent} of " * bool(day.limit) + counted(day.limit or day.spent, "message")
    return f"{spent} spent, {day.saved} saved"


def dated_line(entry: Delivery, zone: tzinfo, *, status: bool = True) -> str:
    return f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M:%S} {delivery_line(entry, status=status)}"
