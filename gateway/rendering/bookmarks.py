"""How far each reader has been told the news, and what their last brief had no room for.

Both are readings in the ledger, under names made from the renderer's.
"""

from fold.gateway.config.renderers import renderer_traits
from fold.gateway.rendering.job import RenderJob
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import TERMINAL, LastReading
from fold.renderers.api import Artifact, RenderRequest

Bookmarks = tuple[tuple[str, LastReading], ...]  # each with its name in the ledger


def last_read(ledger: Ledger, job: RenderJob) -> LastReading | None:
    return ledger.reading(job.reader or "", job.name)


def last_told(ledger: Ledger, job: RenderJob) -> LastReading | None:
    readings = (ledger.reading(reader, _told(job)) for reader in (job.reader, job.relays) if reader)
    return max(filter(None, readings), key=lambda reading: reading.event_seq, default=None)


def rest(ledger: Ledger, job: RenderJob) -> tuple[str, ...]:
    """The terminal gives the rest of the latest brief anywhere: some channels take no replies."""
    if job.reader == TERMINAL:
        reading = ledger.latest_reading(_rest(job))
    else:
        reading = ledger.reading(job.reader or "", _rest(job))
    return reading.items if reading else ()


def after(ledger: Ledger, job: RenderJob, request: RenderRequest, artifact: Artifact) -> Bookmarks:
    if request.news is None or not (job.reader and renderer_traits(job.name).news):
        return ()
    seq = request.snapshot.head.event_seq
    told = {name for block in artifact.document.blocks for name in block.told}
    owed = rest(ledger, job) if request.rest else request.news
    left = (_rest(job), LastReading(seq, job.now, tuple(n for n in owed if n not in told)))
    return (left,) if request.rest else (left, (_told(job), LastReading(seq, job.now, ())))


def _told(job: RenderJob) -> str:
    return f"{job.name}/told{job.senders}"


def _rest(job: RenderJob) -> str:
    return f"{job.name}/rest"
