"""The agents that a canvas can talk to, and where their programs are."""

import glob
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fold.gateway.apps.canvas.document import AgentId
from fold.gateway.apps.canvas.words import Json, Problem, Words

# A program started from an icon has not read the shell's profile.
PLACES = (
    *("~/.local/bin", "~/.npm-global/bin", "~/.volta/bin", "~/.bun/bin", "~/.local/share/pnpm"),
    *("~/.nvm/versions/node/*/bin", "~/AppData/Roaming/npm", "/opt/homebrew/bin", "/usr/local/bin"),
)


@dataclass(frozen=True, slots=True)
class Agent:
    id: AgentId
    name: str
    program: str
    sign_in: str
    read_only_mode: str
    # Kinds of tool that only look. Claude Code asks before it reads outside its folder; an
    # approval from Codex would lift its sandbox, whatever the request is called.
    may_approve: tuple[str, ...] = ()
    session_meta: Json = field(default_factory=dict)
    unoffered: tuple[str, ...] = ()  # models that would not be the ones to answer

    @property
    def variable(self) -> str:
        return f"FOLD_CANVAS_{self.id.upper()}"


# Plan mode alone is not read-only: it runs any command that the person's settings allow, and
# lets a classifier approve others. It would also have the model write a plan, not an answer.
_CLAUDE_OPTIONS = {
    "tools": ["Read", "Grep", "Glob", "WebFetch", "WebSearch", "Skill", "ToolSearch"],
    "settings": {"useAutoModeDuringPlan": False},
    "allowDangerouslySkipPermissions": False,
    "planModeInstructions": (
        "This session is for questions and answers. Read what you need, then answer in your "
        "reply. No plan is wanted: there is no plan file, ExitPlanMode or AskUserQuestion here, "
        "so end each turn with your answer."
    ),
}
AGENTS: Mapping[AgentId, Agent] = {
    "claude": Agent(
        "claude",
        "Claude Code",
        "claude-agent-acp",
        "claude /login",
        "plan",
        ("read", "search"),
        {"claudeCode": {"options": _CLAUDE_OPTIONS}},
        ("haiku",),  # in plan mode, Claude Code silently uses Sonnet in its place
    ),
    "codex": Agent("codex", "Codex", "codex-acp", "codex login", "read-only"),
}


@dataclass(frozen=True, slots=True)
class Programs:
    environ: Mapping[str, str]
    places: Sequence[str] = PLACES

    def command(self, agent: Agent) -> list[str]:
        """From its variable, which is final; else from PATH; else from the usual places."""
        if value := self.environ.get(agent.variable):
            try:
                parts = [value] if os.path.isfile(value) else shlex.split(value)
            except ValueError:
                parts = []
            found = parts and shutil.which(os.path.expanduser(parts[0]), path=self._path())
            if not found:
                raise Problem(
                    "agent_misnamed", agent=agent.name, variable=agent.variable, value=value
                )
            return [os.path.abspath(found), *parts[1:]]
        if program := shutil.which(agent.program, path=self._path()):
            return [os.path.abspath(program)]
        package = f"@agentclientprotocol/{agent.program}"
        raise Problem("agent_missing", agent=agent.name, package=package, variable=agent.variable)

    def environment(self) -> dict[str, str]:
        """The person's own, on a PATH where an adapter finds its Node."""
        # With CLAUDECODE set, Claude Code takes itself for a nested session.
        kept = {name: value for name, value in self.environ.items() if name != "CLAUDECODE"}
        return {**kept, "PATH": self._path()}

    def survey(self, words: Words) -> list[Json]:
        found = []
        for agent in AGENTS.values():
            try:
                self.command(agent)
                why = None
            except Problem as problem:
                why = words.explain(problem)["message"]
            found.append({"id": agent.id, "name": agent.name, "available": not why, "message": why})
        return found

    def _path(self) -> str:
        folders = self.environ.get("PATH", "").split(os.pathsep)
        for place in self.places:
            folders += sorted(glob.glob(os.path.expanduser(place)), reverse=True)
        return os.pathsep.join(dict.fromkeys(filter(None, folders)))
