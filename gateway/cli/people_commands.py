"""The commands with which an operator manages a team's people."""

from fold.gateway.cli.arguments import TEAM, Command, arg, switch

# For each action of `fold people`: the words that follow it, and the flags that it takes.
ACTIONS = {
    "add": ("NAME [URL…]", ("config", "budget", "lang", "timezone")),
    "list": ("[NAME]", ("json",)),
    "remove": ("NAME", ("yes",)),
    "config": ("NAME [FILE]", ("yes",)),
    "prove": ("NAME [CODE…]", ()),
    "token": ("NAME ACTION [ACTOR]", ("read_only", "person", "all", "send_only")),
    "board": ("NAME", ("sign_out",)),
    "deliveries": ("NAME", ("item", "all", "json")),
    "senders": ("NAME", ("days", "json")),
    "status": ("NAME", ("json",)),
    "key": ("", ()),
    "rekey": ("", ()),
}
_USAGES = "; ".join(f"`{f'{action} {words}'.strip()}`" for action, (words, _) in ACTIONS.items())
_NAME = arg("name", "the person's name in the team", "NAME")

PEOPLE_COMMANDS: dict[str, Command] = {
    "people": Command(
        "people",
        "Manage a team's people, and their configs, tokens and boards.",
        (
            arg("action", _USAGES, "ACTION", choices=tuple(ACTIONS)),
            arg("words", "what the action takes; a token's is add, list or revoke", "…", nargs="*"),
            arg("--config", "add: their fold.toml; - reads standard input", "FILE"),
            arg("--budget", "add: each layer's budget, for life; default: 64", "N", type=int),
            arg("--lang", "add: default: the team's", choices=("en", "zh")),
            arg("--timezone", "add: an IANA name; default: the team's", "ZONE"),
            switch("--yes", "remove: delete all of theirs"),
            switch("--read-only", "token add: for a widget, which only renders"),
            switch("--send-only", "token add: for a tool that notifies, which only sends"),
            switch("--person", "token add: it can also annotate"),
            switch("--all", "token add: it reaches every agent's items; deliveries: every one"),
            switch("--sign-out", "board: sign every device of theirs out"),
            arg("--item", "deliveries: only this item, by id or number", "ID"),
            arg("--days", "senders: how far back to count; default: 7", "N", type=int),
            switch("--json", "list, deliveries, senders, status: print JSON"),
            *TEAM,
        ),
    ),
    "export": Command(
        "moving",
        "Write one of a team's people to a new home.",
        (
            _NAME,
            arg("folder", "a folder that is new or empty", "DIR"),
            switch("--remove", "and remove them from the team, in one step"),
            *TEAM,
        ),
    ),
    "import": Command(
        "moving",
        "Add a home to a team, as a new person with the same history.",
        (
            _NAME,
            arg("folder", "the home", "DIR"),
            arg("--config", "take this config instead of the home's", "FILE"),
            *TEAM,
        ),
    ),
}
