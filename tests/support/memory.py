"""The pure kernel behind `FoldStore`'s methods: a list of records, and no file or index."""

import json
from datetime import UTC

from fold import FoldError
from fold.kernel.annotations import NoteQuery
from fold.kernel.memory import MemoryState
from fold.kernel.requests import (
    annotate_request,
    commit_request,
    decide,
    mentioned,
    receipt,
    repeat,
)
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import require_item
from fold.kernel.views import feedback_view, state_view


class MemoryStore:
    def __init__(self, budget=64, zone=UTC):
        self.now, self.records, self._zone = MemoryState(budget), [], zone

    def write(self, request, now):
        for record in self.history(request.batch_id)["records"]:
            return repeat(request, record)
        try:
            record = decide(self.now, request, now, lambda naive: naive.replace(tzinfo=self._zone))
        except FoldError as error:
            return error.refusal()
        self.records.append(json.loads(json.dumps(record)))
        self.now.advance(self.records[-1])
        return receipt(record)

    def commit(self, batch, actor, now):
        return self.write(commit_request(batch, actor), now)

    def annotate(self, item, text, batch_id, now):
        return self.write(annotate_request(batch_id, item, text), now)

    def replay(self, seq):
        state = MemoryState(self.now.head.budget)
        for record in self.records[:seq]:
            state.advance(record)
        return state

    def item_at(self, seq, item):
        return self.replay(seq).item(item)

    def state(self, now, at=None):
        state = self.now if at is None else self.replay(at)
        return state_view(state, take_snapshot(state), now)

    def snapshot(self):
        return take_snapshot(self.now)

    def observations(self):
        return {"observations": [seen.body for seen in self.now.unhandled()]}

    def feedback(self, now, **query):
        return feedback_view(self.now, now, **query)

    def history(self, batch=None, item=None):
        found = [record for record in self.records if batch in (None, record["batch_id"])]
        if item is not None:
            require_item(self.now, item)
            notes = {note.id for note in self.now.notes(NoteQuery((item,)))}
            found = [
                r for r in found if item in mentioned(r) or notes & {*r.get("acknowledged", ())}
            ]
        return {"records": found}
