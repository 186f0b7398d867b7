"""`commit`, `annotate` and `append`. Agents run these all day, so they import little."""

from argparse import Namespace
from contextlib import suppress

from fold.gateway.cli.jsonfile import read_json
from fold.gateway.cli.output import print_json, warn
from fold.gateway.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.wake import gateway_running
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import URGENT_WEIGHTS, Item
from fold.kernel.requests import annotate_request, commit_request


def run_commit(home: Home, args: Namespace) -> int:
    request = commit_request(read_json(args.file), args.actor)
    return print_receipt(home, Journal(home, warn).write(request, home.moment(args.now)))


def print_receipt(home: Home, receipt: Json) -> int:
    status = print_json(receipt)
    advise(home, receipt)
    return status


def advise(home: Home, receipt: Json) -> None:
    fresh = receipt.get("events_appended") and receipt["changes"]
    with suppress(FoldError, OSError):  # advice must not put a refusal after the receipt
        if fresh and home.config.exists() and not gateway_running(home):
            _warn_if_urgent(Journal(home, warn), receipt)


def run_annotate(home: Home, args: Namespace) -> int:
    from fold.gateway.delivery.ledger import Ledger
    from fold.gateway.replies.seen import version_seen

    journal, shown = Journal(home, warn), Ledger(home, warn).shown

    def seen(index: Index) -> Item | None:
        item = index.now.named(args.item)
        return item and version_seen(index, item, shown(item.id), None)

    item = journal.read(seen)
    return _annotate(journal, args, item.id if item else args.item, item)


def run_append(home: Home, args: Namespace) -> int:
    return _annotate(Journal(home, warn), args, None, None)


def _annotate(journal: Journal, args: Namespace, item: str | None, seen: Item | None) -> int:
    from fold.gateway.store.api import new_batch_id

    batch_id = new_batch_id() if args.batch_id is None else args.batch_id
    request = annotate_request(batch_id, item, args.text, seen=seen)
    return print_json(journal.write(request, journal.home.moment(args.now)))


def _warn_if_urgent(journal: Journal, receipt: Json) -> None:
    changed = [change["item"] for change in receipt["changes"]]
    items = journal.read(lambda index: [index.now.item(item_id) for item_id in changed])
    urgent = [i.id for i in items if i and i.active and i.needs_you and i.weight in URGENT_WEIGHTS]
    if urgent:
        warn(
            f"{urgent[0]!r} is saved and urgent, but no gateway is running, so nothing rings yet. "
            "Start `fold serve`, or run `fold deliver`."
        )
