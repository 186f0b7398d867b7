"""All that is known when one of the person's messages is read."""

from datetime import datetime, tzinfo

from fold.gateway.delivery.buttons import Signer
from fold.gateway.delivery.notices import RECEIPTS
from fold.gateway.delivery.shown import CLOCKS_DIFFER, shown_before
from fold.gateway.replies.deeds import Occasion
from fold.gateway.replies.grammar import Numbered
from fold.gateway.replies.picking import labelled
from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.model import Item
from fold.kernel.state import require_item, successor
from fold.kernel.values import dataclass
from fold.renderers.words import Words


@dataclass(frozen=True, slots=True)
class ReplyContext:
    index: Index
    home: Home
    ledger: Ledger
    signer: Signer
    words: Words
    channel: str
    buttons: int  # how many the channel has
    now: datetime
    zone: tzinfo
    room: int | None  # the channel's longest text
    batch_id: str  # the message's own
    how: str
    raw: str
    sent_at: datetime | None = None  # a message may be read long after it was written
    quoted: Delivery | None = None  # the message that it replies to

    @property
    def written_at(self) -> datetime:
        return min(self.now, self.sent_at or self.now)

    @property
    def occasion(self) -> Occasion:
        via = {"channel": self.channel, "how": self.how, "raw": self.raw}
        common = (self.index, self.now, self.words, self.zone)
        return Occasion(*common, self.batch_id, via, self.written_at)

    @property
    def quoted_alone(self) -> Item | None:
        """The item whose alert or details the message quotes."""
        about = self.quoted and self.quoted.about
        return self.index.now.item(about) if about else None

    def shown_at(self, item: Item) -> int:
        """The position at which this channel had shown the item when the person wrote, or -1."""
        seq, quoted = self.ledger.shown(item.id).get(self.channel, -1), self.quoted
        if quoted and quoted.send not in RECEIPTS and item.id in quoted.items:
            return quoted.event_seq
        if self.sent_at and self.now - self.sent_at > CLOCKS_DIFFER:
            return shown_before(self.deliveries(item), self.sent_at, seq)
        return seq

    def known_at(self, item: Item) -> int:
        """The same; or, for an item that this channel has never shown, the latest on any."""
        shown = self.ledger.shown(item.id)
        if self.channel in shown:
            return max(self.shown_at(item), 0)
        return max(shown.values(), default=-1)

    def deliveries(self, item: Item) -> list[Delivery]:
        return [e for e in self.ledger.deliveries(item.id) if e.channel == self.channel]

    def current(self, item: Item) -> Item:
        """The item as it is now, after any merges."""
        return successor(self.index.now, require_item(self.index.now, item.id))

    def numbered(self, said: Numbered) -> Item | None:
        """The item that a number names, unless it may be only a number."""
        item = self.index.now.numbered(said.number)
        if item is None or said.sure:
            return item
        # "2 tickets", quoting an item, is about that item.
        if (self.quoted and self.quoted.about) or not self.current(item).active:
            return None
        shown = said.marked and self.channel in self.ledger.shown(item.id)
        return item if shown or (not said.marked and labelled(said.text, item)) else None
