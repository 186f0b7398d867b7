"""`connect`: give Claude Code or Codex the skill, the MCP server and the hooks."""

from argparse import Namespace

from fold.gateway.agents.ask import check_wait
from fold.gateway.agents.connect import Connection
from fold.gateway.agents.hooks_permission import Approval, check_channel
from fold.gateway.cli.output import warn
from fold.gateway.home import Home
from fold.gateway.wake import gateway_running
from fold.kernel.document import inert

_NEXT = {
    "claude": "Restart Claude Code.",
    "codex": "Restart Codex, and trust the new hooks under /hooks; until then they do not run.",
}


def run_connect(home: Home, args: Namespace) -> int:
    if args.wake and args.agent != "claude":
        warn("only Claude Code lets a hook wake it; leave out --wake.")
        return 2
    check_wait(args.wait, "--wait")
    for name in () if args.undo else args.approve:
        check_channel(home, name)
    approval = Approval(tuple(args.approve), args.wait)
    edits = Connection(args.agent, home, approval, args.wake, args.undo).edits()
    for edit in edits:
        verb = "create" if edit.before is None else "remove" if edit.after is None else "change"
        if edit.before != edit.after:
            print(*map(inert, (f"{verb} {edit.path}", *edit.said)), sep="\n  ")
            if not args.dry_run:
                edit.apply()
        elif edit.said:
            print(f"{inert(str(edit.path))}: {edit.said[0]}")
    if all(edit.before == edit.after for edit in edits):
        print("Nothing to change.")
    elif args.dry_run:
        print("Nothing was written; leave out --dry-run to make these changes.")
    elif args.undo:
        print("Disconnected.")
    else:
        print(f"Connected. {_NEXT[args.agent]} To undo: fold connect {args.agent} --undo")
        if not gateway_running(home):
            warn("no gateway is running, so nothing rings yet. Start `fold serve`.")
    return 0
