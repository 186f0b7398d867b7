"""Slow renderings, such as pictures and speech, made on their own queue so that no alert waits.

A pass that needs one queues a job and goes on. The job leaves the result among the person's files
and asks for another pass, which sends it. Only passes send, so a channel's sends never overlap.
"""

import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fold.gateway.config.renderers import renderer_traits
from fold.gateway.plan.channel_state import digest
from fold.gateway.rendering.codec import artifact_json, read_artifact
from fold.gateway.rendering.job import RenderJob
from fold.gateway.rendering.runner import PostponedError, Rendering, RenderRunner
from fold.gateway.runtime.logs import account_of, log, logger
from fold.gateway.store.journal import position
from fold.gateway.team import crashes
from fold.gateway.team.aside import aside
from fold.gateway.team.gateway import PersonGateway
from fold.gateway.team.home import TeamHome
from fold.gateway.team.jobs import MEDIA
from fold.gateway.team.team import Team
from fold.kernel.errors import FoldError, Json
from fold.kernel.snapshot import take_snapshot
from fold.renderers.api import Artifact, Renderer

KEPT = timedelta(minutes=15)
# A scheduled one may be this far behind the log, or a busy log would never let it go out.
_BEHIND = timedelta(minutes=2)


class _Made(BaseModel):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    event_seq: int = 0
    artifact: Json | None  # None if nothing could be made
    failure: Json = Field(default={})  # why not


_JOB = TypeAdapter(RenderJob)


class QueueingRunner(RenderRunner):
    """Queues slow renderings for a worker instead of running them during the pass."""

    def render(self, job: RenderJob) -> Rendering:
        home, journal = self._journal.home, self._journal
        assert isinstance(home, TeamHome)
        if not _is_queued(home, job.name):
            return super().render(job)
        last = job.reader and self._ledger.reading(job.reader, job.name)
        timeless = replace(job, now=datetime.min.replace(tzinfo=UTC))
        name = f"cache/made-{digest(timeless, last, home.person.version)}"
        made = _recall(home.small_files.read(name))
        artifact = read_artifact(made.artifact) if made and made.artifact else None
        if not (made and self._serves(made, artifact, job)):
            task = {"person": home.person.id, "name": name}
            task["order"] = _JOB.dump_python(job, mode="json")
            home.team.jobs.defer(None, MEDIA, "render", f"{home.person.id}:{name}", task)
            raise PostponedError
        if artifact is None or artifact.failure:
            home.small_files.remove(name)  # a retry makes it anew
        if artifact is None:
            raise FoldError(**made.failure)
        also = artifact.document.items
        snapshot = journal.read(lambda index: take_snapshot(position(index, made.event_seq), also))
        return Rendering(artifact, snapshot)

    def _renderer(self, name: str) -> Renderer:
        """Any may hang. Only a brief, of which there are thousands at once, is spared a thread."""
        renderer, traits = super()._renderer(name), renderer_traits(name)
        if traits.regular and traits.quick:
            return renderer
        return lambda request: aside(partial(renderer, request))

    def _serves(self, made: _Made, artifact: Artifact | None, job: RenderJob) -> bool:
        age = datetime.now(UTC) - made.at
        if artifact is None or (job.reader and age < _BEHIND):
            return age < KEPT
        aged = artifact.fresh_until and artifact.fresh_until <= job.now
        seq = self._journal.read(lambda index: index.now.head.event_seq)
        return age < KEPT and not aged and made.event_seq == seq


def _is_queued(home: TeamHome, renderer: str) -> bool:
    """Once a person's passes have killed workers, only their plain text is rendered in a pass."""
    traits = renderer_traits(renderer)
    if traits.slow or traits.regular:
        return traits.slow
    return crashes.is_deadly(home.team.database, home.person.id, crashes.PASS)


def render(team: Team, person: int, name: str, order: Json) -> None:
    gateway = team.gateway(team.person(person))
    wanted = _JOB.validate_python(order)
    wanted = replace(wanted, now=max(wanted.now, gateway.clock()))
    if crashes.is_deadly(team.database, person, wanted.name):
        made = _text_instead(gateway, wanted)
    else:
        made = _make(gateway, wanted)
        crashes.survived(team.database, person, wanted.name)
    gateway.home.small_files.write(name, made.model_dump_json().encode())
    team.jobs.wake(None, person)


def _text_instead(gateway: PersonGateway, job: RenderJob) -> _Made:
    message = f"Workers died while they rendered {job.name!r}, so it is left out for up to a day."
    name = gateway.home.person.name
    log(logging.ERROR, "render_crashed", f"{name}: {message}", person=name, renderer=job.name)
    text = RenderJob("brief", job.now, job.lang, item=job.item, senders=job.senders)
    return _make(gateway, text, FoldError("render_failed", message))


def _make(gateway: PersonGateway, job: RenderJob, lost: FoldError | None = None) -> _Made:
    """A failure too goes back to the pass, which records it where the person can see it."""
    try:
        rendering = gateway.renders.render(job)
    except FoldError as error:
        return _Made(artifact=None, failure=error.refusal()["error"])
    except Exception as error:
        logger.error("%s: %s", gateway.home.person.name, gateway.mask(account_of(error)))
        message = f"The renderer raised {type(error).__name__}; the worker's log has more."
        return _Made(artifact=None, failure={"code": "render_failed", "message": message})
    artifact = replace(rendering.artifact, failure=lost) if lost else rendering.artifact
    return _Made(event_seq=rendering.snapshot.head.event_seq, artifact=artifact_json(artifact))


def _recall(data: bytes | None) -> _Made | None:
    try:
        return _Made.model_validate_json(data) if data else None
    except ValidationError:  # another release made it
        return None
