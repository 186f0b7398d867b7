"""`init`: a commented config, a test message, and what to do next."""

import re
import secrets
import sys
from argparse import Namespace
from contextlib import closing
from dataclasses import replace

import segno

from fold.channels.api import Guide, Guides
from fold.gateway.assembly import Gateway, Lane
from fold.gateway.cli.delivering import tell
from fold.gateway.cli.output import warn
from fold.gateway.config.load import Config, check_config
from fold.gateway.config.reader import preferences
from fold.gateway.config.source import parse_source, read_source
from fold.gateway.config.template import channel_table, first_config
from fold.gateway.delivery.outlet import open_outlet
from fold.gateway.files import decode, replace_file
from fold.gateway.home import Home
from fold.gateway.store.journal import Journal
from fold.kernel.errors import FoldError, Json, invalid

_MOST_BUDGET = 4096
_NEXT = """\
Next:
  fold serve       keep it running: it rings, sends briefs and collects your replies
  fold commit -    have an agent pipe it a batch, such as
    {"batch_id": "first", "declarations": [{"id": "hello", "title": "Does this reach you?",
     "weight": "high", "kind": "needs-you", "choices": ["Yes", "No"]}]}
  fold feedback    where the agent reads your answer"""


def run_init(home: Home, args: Namespace) -> int:
    if args.budget is not None and not 1 <= args.budget <= _MOST_BUDGET:
        raise invalid("--budget", f"must be from 1 to {_MOST_BUDGET}.", actual=args.budget)
    source = read_source(home)
    proposed = not args.urls and not source.get("channels")
    urls = [f"ntfy://fold-{secrets.token_hex(12)}"] if proposed else map(_as_channel, args.urls)
    if home.config.exists():
        before = text = decode(home.config.read_bytes()).replace("\r\n", "\n")
    else:
        before, text = "", first_config(preferences({"lang": args.lang} if args.lang else {}))
    names: dict[str, bool] = {}  # whether each is new
    for url in urls:
        text, name, new = _with_channel(text, url)
        names.setdefault(name, new)
    config = _only(parse_source(text), list(names))

    Journal(home, warn).begin(args.budget)
    if text != before:
        replace_file(home.config.resolve(), text.encode())
    print(f"{'Wrote' if text != before else 'Kept'} {home.config}")
    status = 0
    if names:
        with Gateway(home, lambda: home.moment(None), warn, config) as gateway:
            for name, new in names.items():
                status |= _introduce(gateway.lanes[name], new=new, proposed=proposed)
    print(f"\n{_NEXT}")
    return status


def lone_channel(url: str, name: str, lang: str | None = None) -> Config:
    """A config that holds this one channel; a fault is put down to the URL."""
    source: Json = {"channels": {name: {"url": _as_channel(url)}}}
    try:
        config = check_config(source | ({"lang": lang} if lang else {}))
        open_outlet(config, name).channel.close()
    except FoldError as error:
        problem = error.message.partition(f"channels.{name}.url ")[2]
        raise (invalid("The URL", problem) if problem else error) from None
    return config


def _as_channel(url: str) -> str:
    """People paste the address that the ntfy app shows them."""
    return re.sub(r"^https?://ntfy\.sh/", "ntfys://ntfy.sh/", url.strip())


def _with_channel(text: str, url: str) -> tuple[str, str, bool]:
    """The config's text with this channel in it, the channel's name, and whether it is new."""
    source = parse_source(text)
    tables = source.get("channels", {})
    _only(source, [])
    for name, table in tables.items():
        if table.get("url") == url:
            return text, name, False
    with closing(open_outlet(lone_channel(url, "new"), "new").channel) as channel:
        scheme = re.sub(r"\W", "", url.partition(":")[0].lower()) or "channel"
        guide = channel.guide() if isinstance(channel, Guides) else Guide(scheme)
    candidates = (guide.name, *(f"{guide.name}-{n}" for n in range(2, len(tables) + 2)))
    name = next(candidate for candidate in candidates if candidate not in tables)
    return text + channel_table(name, url, guide, with_routes="routes" in source), name, True


def _only(source: Json, names: list[str]) -> Config:
    """The config, checked, with just these channels: the others' secrets need not be set."""
    config = check_config(source, secrets_of=names)
    channels = {name: config.file.channels[name] for name in names}
    return replace(config, file=config.file.model_copy(update={"channels": channels}))


def _introduce(lane: Lane, *, new: bool, proposed: bool) -> int:
    name, channel = lane.outlet.name, lane.outlet.channel
    guide = channel.guide() if isinstance(channel, Guides) else Guide(name)
    print(f"\nChannel {name}:", *(f"  - {step}" for step in guide.steps), sep="\n")
    if guide.link and (proposed or sys.stdout.isatty()):
        print(f"\nScan this with an Android phone that has the app: {guide.link}")
        segno.make(guide.link, micro=False).terminal(compact=True)
    if proposed:  # nothing goes to a public service that the person did not name, unasked
        print(f"Nothing has been sent. Once subscribed, try: fold send test --to {name}")
        return 0
    status = tell([lane.courier.send("test")])
    if new and not status and (failure := lane.intake.skip_backlog()):
        warn(f"Replies cannot be read on {name}: {failure.detail}")
        status = 1
    if status:
        warn(f"Mend that, in the config if need be, then try: fold send test --to {name}")
    return status
