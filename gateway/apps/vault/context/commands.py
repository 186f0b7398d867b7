"""`fold vault context` and `mcp`."""

import argparse
from typing import TYPE_CHECKING, Any

from fold.gateway.apps.vault.context.intents import PLANS
from fold.gateway.apps.vault.search.commands import between, show, show_json, tell

if TYPE_CHECKING:
    from fold.gateway.apps.vault.vault import Vault


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("context", help="assemble what a model should know for a query")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="plain text")
    parser.add_argument(
        "--budget", type=between(1, 1_000_000), metavar="N", help="tokens; default 2500"
    )
    parser.add_argument("--intent", choices=list(PLANS), help="default: told from the query")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=_context)

    parser = commands.add_parser("mcp", help="serve the vault's tools to an MCP client, on stdio")
    parser.set_defaults(run=_mcp)


def _context(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.context.assembler import assemble

    pack = assemble(vault, " ".join(args.query), args.now, budget=args.budget, intent=args.intent)
    if args.json:
        show_json({**pack.as_json(), "packet": pack.packet})
    else:
        show(pack.text)
        figures = {"used": pack.used_tokens, "budget": pack.budget, "packet": pack.packet}
        tell([*pack.notices, vault.words("context.done", **figures)])
    return 0


def _mcp(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.context.server import serve

    serve(vault, args.clock)
    return 0
