"""`people`: what a team's operator does for one person, and the team's key."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from fold.channels.api import Guide
from fold.gateway.base.config_file import parse_source
from fold.gateway.base.files import decode
from fold.gateway.base.text import counted
from fold.gateway.cli.deliveries import run_deliveries
from fold.gateway.cli.jsonfile import file_name, read_bytes
from fold.gateway.cli.output import print_json, warn
from fold.gateway.cli.people_commands import ACTIONS
from fold.gateway.cli.team import open_team
from fold.gateway.cli.tokens import run_token
from fold.gateway.config.template import channel_table, settings_lines
from fold.gateway.delivery.channel import open_channel
from fold.gateway.store.home import Home
from fold.gateway.store.journal import Journal
from fold.gateway.team.person import CONFIG, Person
from fold.gateway.team.sandbox import SHARED
from fold.gateway.team.sealing import new_key
from fold.gateway.web.board_keys import KEY_LIFE, BoardKeys
from fold.kernel.document import inert
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import DEFAULT_BUDGET

if TYPE_CHECKING:
    from fold.gateway.team.team import Team


def run_people(_: Home, args: Namespace) -> int:
    _check_usage(args)
    if args.action == "key":
        print(new_key())
        return 0
    with open_team(args) as team:
        return _RUN[args.action](team, args, *args.words) or 0


def read_config(path: str) -> str:
    try:
        return decode(read_bytes(path))
    except ValueError as error:
        raise invalid(file_name(path), f"{error}.") from None


def where(team: "Team", name: str) -> str:
    return team.url_of(name) or f"http://{team.settings.listen}/p/{name}"


def print_unproved(team: "Team", name: str) -> bool:
    """Tells the operator what a person has yet to prove, and returns whether there is any."""
    from fold.gateway.team.proofs.page import page_path

    if unproved := sorted((person := team.person(name)).unproved):
        print(f"Replies are not heard yet on: {', '.join(unproved)}. A worker sends a code there.")
        print(f"Give {name}, and nobody else, this link to enter it:")
        print(f"  {where(team, name)}{page_path(team.home(person))}")
    return bool(unproved)


def _check_usage(args: Namespace) -> None:
    usage, flags = ACTIONS[args.action]
    words = usage.split()
    least, most = sum("[" not in word for word in words), 64 if "…" in usage else len(words)
    if not least <= len(args.words) <= most:
        raise invalid("The command", f"should be `{f'fold people {args.action} {usage}'.strip()}`.")
    for action, (_, others) in ACTIONS.items():
        for flag in others:
            given = getattr(args, flag)
            if flag not in flags and given is not None and given is not False:
                raise invalid(f"--{flag.replace('_', '-')}", f"goes with `fold people {action}`.")


def _add(team: "Team", args: Namespace, name: str, *urls: str) -> None:
    from fold.gateway.team import people

    text = read_config(args.config) if args.config else ""
    source, top = parse_source(text), {}
    for key in ("lang", "timezone"):
        if (given := getattr(args, key)) and source.get(key, given) != given:
            raise invalid(f"--{key}", f"differs from the config's {key}; give only one of them.")
        if key not in source:  # written out, so that a change of the team's does not move theirs
            top[key] = given or getattr(team.settings, key)
    text = settings_lines(top) + text
    for url in urls:
        text += _table(team, url.strip(), parse_source(text))
    budget = DEFAULT_BUDGET if args.budget is None else args.budget
    config = team.home(people.add(team, name, text, budget)).checked_config
    print(f"Added {name}. Their FOLD_URL is {where(team, name)}")
    for channel, share in config.shares.items():
        shared = team.settings.shared[share.shared]
        if welcome := shared.use.welcome:
            print(f"  {channel}: {welcome(shared.channel_settings(share.address))}")
    if not config.file.channels:
        print(f"They have no channel yet: fold people config {name} FILE")
    print_unproved(team, name)
    print(f"A token for an agent of theirs: fold people token {name} add ACTOR")
    print(f"A link to their board:          fold people board {name}")


def _table(team: "Team", url: str, source: Json) -> str:
    if re.search("[\x00-\x1f\ud800-\udfff]", url):
        raise invalid("The URL", "holds a line break or a stray byte; copy it again.")
    which, _, target = url.removeprefix(SHARED).partition("/")
    shared = team.settings.shared.get(which) if url.startswith(SHARED) else None
    if shared and shared.use.invent and not target:
        url = f"{SHARED}{which}/{shared.use.invent(shared.topic_prefix)}"
    scheme = re.match(r"[a-z0-9]{1,16}(?=://)", url.lower())
    stem = which if shared else scheme[0] if scheme else "channel"
    taken = source.get("channels", {})
    taken = taken if isinstance(taken, dict) else {}
    names = (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2)))
    name = next(name for name in names if name not in taken)
    return channel_table(name, url, Guide(name), with_routes=bool(source.get("routes")))


def _list(team: "Team", args: Namespace, name: str | None = None) -> int:
    from fold.gateway.team.people import everyone

    rows = [_facts(team, person) for person in ([team.person(name)] if name else everyone(team))]
    if args.json:
        return print_json({"people": rows})
    width = max((len(row["name"]) for row in rows), default=0)
    for row in rows:
        head = f"{row['name']:{width}}  budget {row['budget']}  {counted(row['events'], 'event')}"
        marked = (name + " (unproved)" * (name in row["unproved"]) for name in row["channels"])
        channels = ", ".join(marked) or "no channel"
        channels += "  A RING IS OVERDUE" * row["overdue"]
        problem = row["problem"] and f"CANNOT BE SERVED: {row['problem']['message']}"
        print(inert(f"{head}  " + (problem or f"{row['lang']}  {row['timezone']}  {channels}")))
    if not rows:
        warn("There is no one yet; `fold people add NAME` adds someone.")
    return 0


def _facts(team: "Team", person: Person) -> Json:
    """A config that was good may be so no longer, after a change of the operator's settings."""
    from fold.gateway.team.overdue import is_overdue

    home = team.home(person)
    events = Journal(home).read(lambda index: index.now.head.event_seq)
    facts: Json = {"name": person.name, "url": where(team, person.name), "budget": person.budget}
    facts |= {"events": events, "lang": None, "timezone": None, "channels": [], "problem": None}
    facts["unproved"] = sorted(person.unproved)
    facts["overdue"] = is_overdue(team.database, person.id)
    try:
        config = home.checked_config
        facts |= {"lang": config.reader.lang, "timezone": str(config.reader.zone)}
        facts["channels"] = list(config.file.channels)
        for name in config.file.channels:
            open_channel(config, name).channel.close()
    except FoldError as error:
        facts["problem"] = error.refusal()["error"]
    return facts


def _remove(team: "Team", args: Namespace, name: str) -> None:
    from fold.gateway.team import people

    team.person(name)
    if not args.yes:
        raise invalid(
            "--yes",
            f"is needed: this deletes all of {name}'s history, config, tokens and files, for good. "
            f"To keep a copy, run `fold export {name} DIR --remove` instead.",
        )
    people.remove(team, name)
    print(f"Removed {name}, and all that was theirs.")


def _config(team: "Team", args: Namespace, name: str, file: str | None = None) -> None:
    from fold.gateway.team import people

    if file is None:
        sys.stdout.write(team.home(team.person(name)).opened(CONFIG).decode())
        return
    # As when the command before it in a pipe has failed.
    if not (text := read_config(file)).strip():
        raise invalid(
            file_name(file), "is empty; for a config with no channel, write `version = 1`."
        )
    people.configure(team, name, text)
    print(f"Set {name}'s config; it is in use from now on.")
    print_unproved(team, name)


def _prove(team: "Team", _: Namespace, name: str, *typed: str) -> None:
    from fold.gateway.team.proofs import codes

    home = team.home(team.person(name))
    if typed:
        codes.enter(home, " ".join(typed))
    else:
        codes.renew(home)
    if not print_unproved(team, name):
        print(f"{name} has no address left to prove.")


def _token(team: "Team", args: Namespace, name: str, action: str, actor: str | None = None) -> int:
    if action not in ("add", "list", "revoke") or (action != "list" and actor is None):
        usage = f"should be `fold people token {name}` and then add ACTOR, list or revoke ACTOR."
        raise invalid("The command", usage)
    asked = Namespace(**vars(args) | {"action": action, "name": actor})
    settings, base = team.settings, where(team, name)
    if args.send_only:  # the token names the person
        base = base.removesuffix(f"/p/{name}")
    return run_token(team.home(team.person(name)), asked, base, settings.smtp_listen)


def _board(team: "Team", args: Namespace, name: str) -> None:
    home = team.home(team.person(name))
    if args.sign_out:
        BoardKeys(home).sign_out_all()
        print(f"Every device of {name}'s is signed out, and every link is void.")
        return
    link = f"{where(team, name)}/board/#key={BoardKeys(home).issue(home.moment(None))}"
    print(f"This link signs in one device, within {KEY_LIFE.seconds // 60} minutes:\n\n{link}")


def _deliveries(team: "Team", args: Namespace, name: str) -> int:
    home = team.home(team.person(name))
    return run_deliveries(home, args, home.checked_config)


def _senders(team: "Team", args: Namespace, name: str) -> int:
    from fold.gateway.cli.senders import run_senders

    home = team.home(team.person(name))
    return run_senders(home, args, home.checked_config)


def _status(team: "Team", args: Namespace, name: str) -> int:
    from fold.gateway.cli.status import print_status
    from fold.gateway.team.jobs import PASSES
    from fold.gateway.team.vitals import Vitals, queue_finding

    home = team.home(team.person(name))
    workers = replace(queue_finding(Vitals.of(team), PASSES), check="workers")
    return print_status(home, args, home.checked_config, [workers])


def _rekey(team: "Team", _: Namespace) -> None:
    from fold.gateway.team.people import rekey

    files = counted(rekey(team), "file")
    print(f"Sealed {files} anew. Only the first key is needed from now on.")


_RUN: dict[str, Callable[..., int | None]] = {
    "add": _add,
    "list": _list,
    "remove": _remove,
    "config": _config,
    "prove": _prove,
    "token": _token,
    "board": _board,
    "deliveries": _deliveries,
    "senders": _senders,
    "status": _status,
    "rekey": _rekey,
}
