"""A team's `/metrics`. Any server gives the whole team's, and none is about one person."""

import json

from fold.gateway.runtime import metrics
from fold.gateway.runtime.health import Labels
from fold.gateway.team.jobs import QUEUES
from fold.gateway.team.services import TeamServices
from fold.gateway.team.vitals import Vitals, verdict
from fold.kernel.errors import FoldError

_SHARED = ("deliveries_total", "replies_total", "passes_total", "pass_seconds_total", "build_info")
_HELP = {name: metrics.HELP[name] for name in _SHARED} | {
    "healthy": "1 while `/health` says ok.",
    "people": "People in the team.",
    "people_unproved": "People with an address that is yet to be proved.",
    "people_overdue": "People for whom a ring is overdue.",
    "people_due": "People whose timers have rung, and whose passes have not begun.",
    "workers": "Live workers that take the queue.",
    "jobs_waiting": "Jobs that are due, and that no worker has begun.",
    "job_wait_seconds": "The longest wait among those jobs.",
    "streams": "Connections on which replies are read.",
    "streams_deaf": "Those that could not be read for a minute.",
    "replies_kept": "Replies that are kept until they can be saved.",
}


def exposition(team: TeamServices) -> str:
    try:
        return metrics.as_text(_samples(team), _HELP)
    except FoldError:  # the database is away
        return metrics.as_text({("healthy", ()): 0}, _HELP)


def _samples(team: TeamServices) -> dict[tuple[str, Labels], float]:
    vitals = Vitals.of(team)
    samples: dict[tuple[str, Labels], float] = {
        (name, tuple(map(tuple, json.loads(labels)))): value
        for name, labels, value in team.database.run("SELECT * FROM fold.counters")
    }
    gauges = {
        "healthy": verdict(team) == "ok",
        "people": vitals.people,
        "people_unproved": vitals.unproved,
        "people_overdue": vitals.overdue,
        "people_due": vitals.due,
        "streams": vitals.streams,
        "streams_deaf": vitals.deaf,
        "replies_kept": vitals.kept_replies,
    }
    for queue in QUEUES:
        labels, (jobs, wait) = (("queue", queue),), vitals.waiting.get(queue, (0, 0.0))
        samples["workers", labels] = vitals.workers[queue]
        samples["jobs_waiting", labels], samples["job_wait_seconds", labels] = jobs, wait
    return samples | {(name, ()): value for name, value in gauges.items()}
