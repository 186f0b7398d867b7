"""Every command and flag. A command's module is imported only when that command runs."""

from argparse import REMAINDER

from fold.gateway.cli.arguments import TEAM, Command, arg
from fold.gateway.cli.people_commands import PEOPLE_COMMANDS

_NOW = arg("--now", "an ISO 8601 time to use instead of the clock", "TIME")
_BATCH_ID = arg("--batch-id", "makes a retry safe; default: a new id", "ID")
_TEXT = arg("text", "the person's words", "TEXT")
_LANG = arg("--lang", "default: the config's, else the locale's", choices=("en", "zh"))
_RENDERER = arg("name", "a renderer, such as brief or watch", "NAME")
_BUDGET = arg("--budget", "in the renderer's unit: lines, seconds or tokens", "N", type=int)
_ITEM = arg("--item", "only this item, by id or number", "ID")
_ACTOR = arg("--actor", "who is reporting; default: agent", "A", default="agent")
_WRITE = (_ACTOR, _BATCH_ID, _NOW)
_THE_ITEM = arg("item", "the item's id or number", "ITEM")
_TITLE = arg("--title", "shortened to 24 characters", "TEXT")
_SUMMARY = arg("--summary", "shortened to 60 characters; - reads standard input", "TEXT")
_WEIGHT = arg("--weight", "critical, high, normal, low or trace; at first: normal", "W")
_EXPIRES = arg("--expires", "withdraw it at a time, after a length such as 6h, or on:EVENT", "WHEN")
_REASON = arg("--reason", "why, for the history", "TEXT")
_TOPIC = arg("--topic", 'what "useful or not" is counted under', "TEXT")
_LOG_JSON = arg("--log-json", "log one JSON object a line", action="store_true")
_TOKEN_FILE = arg("--token-file", "with --url: the file that holds the token", "FILE")
_APPROVAL = (
    arg(
        "--approve",
        "let a tap on this channel answer a permission request; may repeat",
        "CHANNEL",
        action="append",
        default=[],
    ),
    arg("--wait", "for that tap; default: 120", "SECONDS", type=float, default=120),
)

# Those that also work against a remote gateway.
REMOTE = frozenset(
    {
        *("commit", "place", "done", "withdraw", "signal", "run", "ask", "observe", "observations"),
        *("annotate", "append", "state", "feedback", "history", "render", "show"),
        *("mcp", "hook", "connect"),
    }
)

COMMANDS = {
    "place": Command(
        "placing",
        "Create or update an item, making room for it. A field that is left out is kept.",
        (
            arg("id", "a-z, 0-9 and -; the same id again updates the item", "ID", nargs="?"),
            _TITLE,
            _SUMMARY,
            _WEIGHT,
            arg("--kind", "needs-you, in-progress, done or fyi; at first: fyi", "K"),
            arg("--choice", "a button; up to 3 times", "LABEL", action="append", dest="choices"),
            arg("--due", "when action is due: a time, or a length", "WHEN", dest="due_at"),
            arg("--stale-after", "when it may be out of date", "WHEN"),
            _EXPIRES,
            arg("--under", "make it a detail of this item", "PARENT"),
            arg("--evict-policy", "hold: never withdraw it to make room; at first: yield", "P"),
            arg(
                "--source",
                "a link, an observation's id, or CHANNEL=REF; may repeat",
                "REF",
                action="append",
                dest="sources",
            ),
            _TOPIC,
            _REASON,
            arg(
                "--acknowledge",
                "an annotation or observation that is dealt with; may repeat",
                "ID",
                action="append",
                default=[],
            ),
            arg("-f --file", "place a JSON or YAML list instead; - is standard input", "FILE"),
            *_WRITE,
        ),
        prints_json=True,
    ),
    "done": Command(
        "placing",
        "Mark an item done.",
        (_THE_ITEM, _TITLE, _SUMMARY, _WEIGHT, _EXPIRES, _REASON, *_WRITE),
        prints_json=True,
    ),
    "withdraw": Command(
        "placing", "Take an item off show.", (_THE_ITEM, _REASON, *_WRITE), prints_json=True
    ),
    "signal": Command(
        "placing",
        "Withdraw the items that expire on this event.",
        (arg("event", "the name after `on:`", "EVENT"), *_WRITE),
        prints_json=True,
    ),
    "run": Command(
        "running",
        "Run a command, and report it as in progress, then as done or needing you.",
        (
            arg("--id", "default: made from the command and the folder", "ID"),
            _TITLE,
            _WEIGHT,
            arg("--fail-weight", "its weight if it fails; default: high", "W", default="high"),
            arg("--expires", "when a success is withdrawn; default: 1d", "WHEN"),
            arg("--under", "make it a detail of the item with this id", "PARENT"),
            _TOPIC,
            arg("--no-output", "neither read nor keep its output", action="store_true"),
            _ACTOR,
            arg("argv", "after --, the command and its arguments", "COMMAND", nargs=REMAINDER),
        ),
    ),
    "ask": Command(
        "ask",
        "Ask the person, wait, and print the answer. Exits with 3 on a timeout, 4 if withdrawn.",
        (
            arg("question", "about 80 characters show, with the summary", "QUESTION"),
            arg(
                "--choice",
                "a button; up to 3 times",
                "LABEL",
                action="append",
                dest="choices",
                default=[],
            ),
            arg("--summary", "what the person needs in order to decide", "TEXT"),
            arg("--weight", "default: high, which rings", "W", default="high"),
            arg("--timeout", "default: 600", "SECONDS", type=float, default=600),
            arg("--json", "print the outcome as JSON", action="store_true"),
            _ACTOR,
        ),
    ),
    "observe": Command(
        "observing",
        "Store what a source said, for an agent to weigh. It takes no share and rings nothing.",
        (
            arg("file", "a JSON observation or an array of them; - is standard input", "FILE"),
            arg(
                "--from",
                "read it with this adapter; a .eml file implies mail",
                "ADAPTER",
                dest="adapter",
            ),
            _ACTOR,
            _NOW,
        ),
        prints_json=True,
    ),
    "observations": Command(
        "observing",
        "Print the observations that no agent has handled, oldest first.",
        (_NOW,),
        prints_json=True,
    ),
    "commit": Command(
        "writing",
        "Commit a batch of declarations, and print the receipt.",
        (
            arg("file", "a JSON batch, or - for standard input", "FILE"),
            _ACTOR,
            _NOW,
        ),
        prints_json=True,
    ),
    "annotate": Command(
        "writing",
        "Save the person's words on an item.",
        (_THE_ITEM, _TEXT, _BATCH_ID, _NOW),
        prints_json=True,
    ),
    "append": Command(
        "writing", "Save the person's words on no item.", (_TEXT, _BATCH_ID, _NOW), prints_json=True
    ),
    "state": Command(
        "reading",
        "Print the state, with times as durations.",
        (
            arg("--at", "as it was after this event; 0 is empty", "SEQ", type=int),
            arg("--overview", "also draw it, into this folder", "DIR"),
            arg("--view", "with --overview: a view.json that selects what is drawn", "FILE"),
            arg("--diff-from", "with --overview: mark changes since this event", "SEQ", type=int),
            _NOW,
        ),
        prints_json=True,
    ),
    "feedback": Command(
        "reading",
        "Print the annotations that no agent has acknowledged, oldest first.",
        (
            arg("--actor", "only those on this actor's items, or on no item", "A"),
            _ITEM,
            arg("--wait", "if there are none, wait this long", "SECONDS", type=float, default=0),
            _NOW,
        ),
        prints_json=True,
    ),
    "history": Command(
        "reading",
        "Print the accepted records, oldest first.",
        (
            arg("--batch", "only the record with this batch id", "ID"),
            _ITEM,
            arg("--after", "only the records after this event", "SEQ", type=int, default=0),
            _NOW,
        ),
        prints_json=True,
    ),
    "render": Command(
        "showing",
        "Print a rendering of the state, or write it to a file.",
        (
            _RENDERER,
            _LANG,
            _BUDGET,
            _ITEM,
            arg("--diff-from", "mark what changed since this event", "SEQ", type=int),
            arg("--out", "write here instead of printing", "PATH"),
            _NOW,
        ),
    ),
    "show": Command(
        "showing",
        "Show the brief in a terminal, with what changed since the last one.",
        (_LANG, _BUDGET, _ITEM, _NOW),
    ),
    "send": Command(
        "delivering",
        "Send a rendering to one channel, now and once.",
        (
            arg("name", "a renderer, or `test` for a test message", "NAME"),
            arg("--to", "the channel's name in the config", "CHANNEL", required=True),
            _BUDGET,
            _ITEM,
            _NOW,
        ),
    ),
    "deliver": Command(
        "delivering", "Run one pass: collect replies, then bring each channel up to date.", (_NOW,)
    ),
    "serve": Command(
        "delivering",
        "Run a pass whenever one is due, until stopped.",
        (
            *TEAM,
            arg("--listen", "a team's server: where; default: its settings'", "HOST:PORT"),
            _LOG_JSON,
        ),
    ),
    "worker": Command(
        "team",
        "Run a team's passes, pictures, speech and reply streams, until stopped.",
        (
            *TEAM,
            arg(
                "--queue",
                "take only this queue; may repeat; default: all",
                action="append",
                choices=("passes", "media", "replies"),
            ),
            arg("--concurrency", "passes at once; default: 16", "N", type=int, default=16),
            arg(
                "--takeover",
                "a worker that is silent this long is dead; default: 30",
                "SECONDS",
                type=float,
                default=30,
            ),
            _LOG_JSON,
        ),
    ),
    **PEOPLE_COMMANDS,
    "deliveries": Command(
        "deliveries",
        "List what was sent, held or failed, and why.",
        (_ITEM, arg("--json", "print JSON", action="store_true"), _NOW),
    ),
    "mute": Command(
        "mute",
        "Hold every ring but critical ones for a while, on all channels.",
        (arg("length", "such as 2h; `off` ends it; default: 1h", "LENGTH", nargs="?"), _NOW),
    ),
    "simulate": Command(
        "simulate",
        "Replay the log or a story under a config, send nothing, and print the timeline.",
        (
            arg("file", "a story, or another log; default: this home's", "FILE", nargs="?"),
            arg("--config", "try this config instead of the home's", "FILE"),
            arg("--since", "list only what falls after this time", "TIME"),
            arg("--json", "print JSON", action="store_true"),
        ),
    ),
    "mcp": Command(
        "mcp",
        "Serve an agent's tools over MCP, on standard input and output.",
        (_ACTOR, _TOKEN_FILE),
    ),
    "board": Command(
        "board",
        "Open Pinboard, and print a one-use link for another device.",
        (
            arg("--no-open", "only print the link", action="store_true"),
            arg("--sample", "show a made-up day, in a scratch home", action="store_true"),
            arg("--sign-out", "sign out every device instead", action="store_true"),
        ),
    ),
    "token": Command(
        "tokens",
        "Make, list or revoke the tokens that agents and widgets use over HTTP.",
        (
            arg("action", "what to do", choices=("add", "list", "revoke")),
            arg("name", "the actor that the token writes as", "NAME", nargs="?"),
            arg("--read-only", "for a widget: it can only render", action="store_true"),
            arg(
                "--person",
                "for the person: it can also annotate, and act as any actor",
                action="store_true",
            ),
        ),
    ),
    "init": Command(
        "setup",
        "Write a config for these channels, and send each a test message.",
        (
            arg(
                "urls",
                "channel URLs, or an Apprise config; default: a new ntfy topic",
                "URL",
                nargs="*",
            ),
            arg("--budget", "each layer's budget, for life; default: 64", "N", type=int),
            _LANG,
        ),
    ),
    "connect": Command(
        "connect",
        "Give Claude Code or Codex the skill, the MCP server and the hooks.",
        (
            arg("agent", "which one", choices=("claude", "codex")),
            *_APPROVAL,
            arg("--wake", "let a reply restart an idle Claude Code", action="store_true"),
            arg("--dry-run", "only show what would change", action="store_true"),
            arg("--undo", "remove all that it added", action="store_true"),
        ),
    ),
    "hook": Command(
        "hook",
        "Handle a coding agent's event from standard input. `connect` installs this.",
        (
            arg("agent", "claude or codex", "AGENT"),
            *_APPROVAL,
            arg("--listen", "wait for a reply, then exit with 2", action="store_true"),
            _TOKEN_FILE,
        ),
    ),
    "doctor": Command(
        "doctor",
        "Check the config, channels, browser, voice, log and daemon, and give each cure.",
        (arg("--json", "print JSON", action="store_true"),),
    ),
    "service": Command(
        "service",
        "Run the gateway at login, as a systemd user unit or a launchd agent.",
        (
            arg("action", "what to do", choices=("install", "uninstall", "print")),
            arg("--no-start", "only write or remove the file", action="store_true"),
        ),
    ),
    "backup": Command(
        "backup",
        "Write the home to one archive, safely while it is in use.",
        (arg("file", "the archive to write", "FILE"),),
    ),
    "restore": Command(
        "backup",
        "Unpack a backup into an empty home.",
        (arg("file", "an archive that `fold backup` wrote", "FILE"),),
    ),
    "vault": Command(
        "apps", "Keep a personal vault of notes; see `fold vault --help`.", (), own_parser=True
    ),
    "canvas": Command(
        "apps",
        "Think through a folder with an agent; see `fold canvas --help`.",
        (),
        own_parser=True,
    ),
    "demo": Command(
        "demo",
        "Play a short story in a scratch home, with no server or account.",
        (
            arg("--to", "deliver to this channel URL, such as a phone's", "URL"),
            arg("--wait", "how long to wait for a reply there", "SECONDS", type=float, default=90),
            arg(
                "--speak", "also make the mp3, which may call a speech service", action="store_true"
            ),
            _LANG,
        ),
    ),
}
