"""Storing what a source sent, and keeping an item on show for each alert that a rule names.

A placement's request has `firings`: by item, the firing that a rule acted on, or that it was
resolved. Log format 1 placed each alert by itself, and had that in the batch id.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from fold.gateway import sources
from fold.gateway.config.rules import Rule
from fold.gateway.config.sources import Alert, source_traits
from fold.gateway.sdk.backend import placement
from fold.gateway.sdk.local import LocalBackend
from fold.gateway.sources.alert_wording import alert_wording
from fold.gateway.sources.folding import REPLICA_LAG
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import Item

_LOOK_BACK = 20  # records of an alert's item; one that flaps may have any number
_RESOLVED = "resolved"


@dataclass(frozen=True, slots=True)
class _Report:
    alert: Alert
    rule: Rule | None
    cited: Json  # its observation, as an item's source
    fresh: bool  # that was not stored before

    @property
    def began(self) -> int:
        """Alertmanager's API keeps milliseconds, and its webhook more."""
        return int(self.alert.began.timestamp() * 1000) if self.alert.began else 0

    @property
    def firing(self) -> str:
        return str(self.began) if self.alert.firing else _RESOLVED


def take(
    journal: Journal, rules: Sequence[Rule], name: str, data: bytes, actor: str, now: datetime
) -> Json:
    """A receipt for each write. One that is refused stops no other, and is the whole's error."""
    found: Sequence[tuple[Alert | None, Json]]
    if read_alerts := source_traits(name).alerts:
        # Those that are over go first, to make room.
        found = sorted(read_alerts(data, now), key=lambda pair: bool(pair[0] and pair[0].firing))
    else:
        found = [(None, observation) for observation in sources.read(name, data, now)]
    backend, reports = LocalBackend(journal), []
    receipts = backend.observe_each([observation for _, observation in found], actor, now)
    for (alert, observation), receipt in zip(found, receipts, strict=True):
        if alert and receipt["accepted"]:
            rule = next((rule for rule in rules if rule.matches(alert)), None)
            cited = {"channel": name, "ref": observation["id"]}
            reports.append(_Report(alert, rule, cited, bool(receipt["events_appended"])))

    def place(some: list[_Report]) -> list[Json]:
        """In one batch, since each batch shares the whole board out anew; else half at a time."""
        steps = journal.read(lambda index: _steps(index, some, now))
        receipt = _write(backend, steps, actor, now) if steps else None
        if receipt and not receipt["accepted"] and (half := len(some) // 2):
            return place(some[:half]) + place(some[half:])
        return [receipt] if receipt else []

    receipts += place(reports) if reports else []
    refused = next((receipt for receipt in receipts if not receipt["accepted"]), {})
    return {"accepted": True, **refused, "receipts": receipts}


_Step = tuple[_Report, list[Json]]  # with its declaration, if it needs one


def _write(backend: LocalBackend, steps: list[_Step], actor: str, now: datetime) -> Json:
    declarations = [declaration for _, own in steps for declaration in own]
    try:
        request = placement(declarations, actor, [report.cited["ref"] for report, _ in steps])
    except FoldError as error:
        return error.refusal()
    firings = {report.alert.item: report.firing for report, _ in steps}
    return backend.write(replace(request, content=request.content | {"firings": firings}), now)


def _steps(index: Index, reports: list[_Report], now: datetime) -> list[_Step]:
    declaring = _declaring(index, [*{report.alert.item for report in reports}])
    steps = (
        (report, _next_step(report, index.now.item(name), declaring[name], now))
        for report in reports
        for name in [report.alert.item]
    )
    return [(report, step) for report, step in steps if step is not None]


def _declaring(index: Index, names: list[str]) -> dict[str, list[Json]]:
    """The latest records that declared each item, back to an alert's own if there is one."""
    found, most = defaultdict[str, list[Json]](list), _LOOK_BACK
    while names:
        histories, names = index.about_any(names, most), []
        for name, records in histories.items():
            found[name] = [
                record
                for record in records
                if any(d["id"] == name for d in record["request"].get("declarations", ()))
            ]
            if len(records) == most and not any(_firing_in(each, name) for each in found[name]):
                names.append(name)
        most *= 4
    return found


def _next_step(
    report: _Report, item: Item | None, records: list[Json], now: datetime
) -> list[Json] | None:
    """What to place, given the records that have declared the alert's item."""
    alert, rule = report.alert, report.rule
    ours = [(record, firing) for record in records if (firing := _firing_in(record, alert.item))]
    last = ours[-1][1] if ours else _RESOLVED

    if not alert.firing:
        outdated = last.isdecimal() and alert.began and int(last) > report.began
        if not ours or outdated or (last == _RESOLVED and not report.fresh):
            return None
        withdrawal = {"id": alert.item, "relation": "withdraw", "reason": "The alert is resolved."}
        return [withdrawal] if item and item.active else []
    if rule is None or (alert.began and last == _RESOLVED and _is_echo(report, ours, now)):
        return None
    wording = {"id": alert.item, **alert_wording(rule, alert), "sources": [report.cited]}
    if item and item.active:  # a second monitor, or an agent, may have placed it
        wording["relation"] = f"supersedes:{item.id}"
    if last != report.firing:
        return [wording | {"weight": rule.weight, "kind": rule.kind}]
    # The same firing again. Once an agent has taken the item up, it is the agent's.
    if item is None or not item.active or records[-1] is not ours[-1][0]:
        return None
    del wording["link"]  # each server of a pair sends its own, which is no news
    return None if report.cited in item.sources else [wording]


def _firing_in(record: Json, item: str) -> str | None:
    name, *marks = record["batch_id"].split("/")
    firing: str | None = record["request"].get("firings", {}).get(item)
    return marks[0] if name == item and marks else firing


def _is_echo(report: _Report, ours: list[tuple[Json, str]], now: datetime) -> bool:
    """Whether this firing, or a later one, was resolved so lately that a replica may not know."""
    if not ours or now - datetime.fromisoformat(ours[-1][0]["now"]) >= REPLICA_LAG:
        return False
    return any(report.began <= int(firing) for _, firing in ours if firing.isdecimal())
