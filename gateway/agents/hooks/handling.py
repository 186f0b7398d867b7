"""From one event to what its hook prints."""

from collections.abc import Sequence

from fold.gateway.agents.hooks.session import Session
from fold.kernel.errors import Json


def output_for(
    session: Session,
    *,
    answers: bool = False,
    holds: bool = False,
    approvers: Sequence[str] = (),
    wait: float | None = None,
) -> Json | None:
    """Most events ask nothing, and must not pay for loading what a prompt needs."""
    event, dialect, plan = session.event, session.dialect, ""
    if not dialect.opens_dialog(event):
        output = session.handle()
        if output or event.kind != "Stop" or not dialect.ends_with_plans:
            return output
        from fold.gateway.agents.hooks.desk import finished_plan

        if not (plan := finished_plan(event)):
            return None
    from fold.gateway.agents.hooks.waiting import Answering, planned, prompted

    how = Answering(answers, holds, tuple(approvers), wait)
    return planned(session, plan, how) if plan else prompted(session, how)
