"""The commands with which an operator manages a team's people."""

from fold.gateway.cli.arguments import Command

PEOPLE_COMMANDS: dict[str, Command] = {}
