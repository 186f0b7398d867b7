"""Replies in a team: each stream has one owner, and many people can share one."""

from fold.gateway.team.streams.enrolment import enrol, rekey
from fold.gateway.team.streams.hooks import hooks_route
from fold.gateway.team.streams.tasks import ensure, register

__all__ = ["enrol", "ensure", "hooks_route", "register", "rekey"]
