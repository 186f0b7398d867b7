"""When the person really looks, and so when they may look next. With no evidence, all is null."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from fold.kernel.errors import Json
from fold.kernel.times import span

_HABIT_AGE = timedelta(days=28)
_SAME_VISIT = timedelta(minutes=30)
_LEAST_DAYS = 3
_NEAR = 45  # minutes either side of a usual time
_DAY = 24 * 60


def user_view(views: Sequence[datetime], now: datetime) -> Json:
    """`views` are the times of view records, oldest first, each with the person's own offset."""
    habits = _habits(views, now)
    expected = None
    if habits:
        local = now.astimezone(views[-1].tzinfo)
        clock = local.hour * 60 + local.minute
        waits = [timedelta(minutes=(habit - clock) % _DAY) for habit in habits]
        # A usual look that came a little early is not still to come.
        early = timedelta(minutes=_NEAR) - (now - views[-1])
        expected = min(wait + timedelta(days=wait <= early) for wait in waits)
    return {
        "last_seen_at": views[-1].isoformat() if views else None,
        "last_seen": span(now - views[-1]) if views else None,
        "typical_return": [f"{habit // 60:02}:{habit % 60:02}" for habit in habits] or None,
        "expected_return_in": None if expected is None else span(expected),
    }


def _habits(views: Sequence[datetime], now: datetime) -> list[int]:
    """Minutes of the day near which visits began on 3 days, and on a third of the days with any."""
    visits = [
        (view.date(), view.hour * 60 + view.minute)
        for before, view in zip((None, *views), views, strict=False)
        if (before is None or view - before > _SAME_VISIT) and now - view <= _HABIT_AGE
    ]
    needed = max(_LEAST_DAYS, len({day for day, _ in visits}) / 3)
    habits = []
    while visits:
        groups = {
            centre: [(day, off) for day, at in visits if abs(off := _offset(at, centre)) <= _NEAR]
            for centre in sorted({at for _, at in visits})
        }
        centre = max(groups, key=lambda centre: len({day for day, _ in groups[centre]}))
        if len({day for day, _ in groups[centre]}) < needed:
            break
        offsets = sorted(off for _, off in groups[centre])
        habits.append((centre + offsets[len(offsets) // 2]) % _DAY)
        visits = [(day, at) for day, at in visits if abs(_offset(at, centre)) > 2 * _NEAR]
    return sorted(habits)


def _offset(minute: int, centre: int) -> int:
    """The shorter way round the clock."""
    return (minute - centre + _DAY // 2) % _DAY - _DAY // 2
