"""`simulate`: try a config on a recorded stretch of time before living with it."""

import re
from argparse import Namespace
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from functools import partial
from math import ceil
from statistics import median
from textwrap import indent

from fold.channels.api import Limits
from fold.gateway.base import plugins
from fold.gateway.base.config_file import bad_config, parse_source, read_source
from fold.gateway.base.files import decode
from fold.gateway.base.jsontext import MOST_READ
from fold.gateway.cli.output import print_json, warn
from fold.gateway.cli.recording import own_recording, read_recording
from fold.gateway.config.load import check_config
from fold.gateway.config.policies import Abilities, policies
from fold.gateway.config.reader import ReaderSettings
from fold.gateway.config.renderers import renderer_traits
from fold.gateway.delivery.channel import open_channel
from fold.gateway.delivery.compose import NEWS_MESSAGES
from fold.gateway.delivery.overdue import Lateness
from fold.gateway.delivery.report import dated_line, delivery_json, spending_json, spending_line
from fold.gateway.delivery.simulation import Preview, simulate
from fold.gateway.plan.channel_state import digest
from fold.gateway.plan.policy import Feed
from fold.gateway.sdk.renderings import as_text
from fold.gateway.store.home import Home
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.document import plain
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.times import parse_time
from fold.renderers.api import Renderer, RenderRequest
from fold.renderers.words import Words

_PHONE = Abilities(Limits(buttons=3, edits=True, repeat_safe=True))
_ACTIONS = ("ring", "update", "clear", "hold", "send")
_FILLED = 0.85  # of each message of a long brief, since they are split between items
_Timeline = list[tuple[Delivery, str | None]]  # each with its text, if that was rendered


def run_simulate(home: Home, args: Namespace) -> int:
    source = read_source(home) if args.config is None else _read_config(args.config)
    pretend = not source.get("channels")
    source = source | {"channels": {"phone": {"url": ""}}} if pretend else source
    config = check_config(source, secrets_of=())
    zone = config.reader.zone

    def localize(naive: datetime) -> datetime:
        return naive.replace(tzinfo=zone)

    since = args.since and parse_time(args.since, "--since", localize)
    recording = read_recording(args.file, localize) if args.file else own_recording(home)
    able = {name: _PHONE if pretend else _abilities(source, name) for name in config.file.channels}
    traits = {route.send: renderer_traits(route.send) for route in config.routes}
    # With no media type accepted, a renderer that speaks only writes its script.
    quick = {name for name, each in traits.items() if each.quick or each.speaks}
    renderers = {name: plugins.load(plugins.RENDERERS, name) for name in quick}
    preview = partial(_preview, renderers, config.reader, able)
    each, after = policies(config, able, ""), config.file.tidy.after
    late = Lateness(Words(config.reader.lang), zone)
    outcome = simulate(
        recording.steps,
        recording.budget,
        each,
        preview,
        tidies=recording.is_story,
        tidy_after=after,
        lateness=late,
    )
    timeline = [
        (entry, outcome.texts.get(place))
        for place, entry in enumerate(outcome.timeline)
        if not since or entry.at >= since
    ]
    updates = sum(not since or at >= since for at, _ in recording.steps)
    first = since.astimezone(UTC).date() if since else date.min
    days = [(name, day) for (name, _), day in sorted(outcome.days.items()) if day.date >= first]
    if args.json:
        listed = [_listed(entry, text, zone) for entry, text in timeline]
        totals: Json = {"updates": updates, **_counts(timeline), "most_roots": outcome.most_roots}
        totals |= {"words": _words(timeline), "spending": [spending_json(*each) for each in days]}
        return print_json({"deliveries": listed, "totals": totals})
    for entry, text in timeline:
        print(dated_line(entry, zone, status=False))
        if args.text and text:
            print(f"\n{indent(text, '    ')}\n")
    print(f"\n{updates} updates, and at most {outcome.most_roots} items on the board.")
    print("Nothing was sent; each channel would have had:")
    for name in able:
        own = [(entry, text) for entry, text in timeline if entry.channel == name]
        print(f"  {name}: {', '.join(f'{action} {n}' for action, n in _counts(own).items())}")
        for send, words in _words(own).items():
            print(f"    words in a {send}: median {words['median']}, most {words['most']}")
        for day in (day for channel, day in days if channel == name):
            print(f"    {day.date} (UTC): {spending_line(day)}")
    return 0


def _read_config(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            if len(data := file.read(MOST_READ + 1)) > MOST_READ:
                raise ValueError(f"is over {MOST_READ >> 20} MiB, so it is no config")
        return parse_source(decode(data))
    except OSError as error:
        raise invalid("--config", f"cannot be read: {path}: {error.strerror}.") from None
    except ValueError as error:
        raise invalid("--config", f"{error}.") from None


def _abilities(source: Json, name: str) -> Abilities:
    """The channel is made, which touches no network, only to read what it can do."""
    try:
        config = check_config(source, secrets_of=[name])
    except FoldError as error:  # the rest was checked before, so a variable is not set
        warn(f"Taking {name} to be like ntfy, since it cannot be opened: {error.message}")
        return _PHONE
    channel = open_channel(config, name).channel
    channel.close()
    return Abilities.of(channel)


def _preview(
    renderers: dict[str, Renderer],
    reader: ReaderSettings,
    able: dict[str, Abilities],
    channel: str,
    feed: Feed,
    request: RenderRequest,
) -> Preview:
    if feed.send not in renderers:  # it is not quick, and is taken to hold the root items
        roots = tuple(item.id for item in request.snapshot.layer())
        return Preview(roots, request.snapshot.head.revision)
    size = able[channel].limits.text
    request = replace(
        request,
        lang=reader.lang,
        zone=reader.zone,
        options=reader.options(feed.send),
        can_reply=able[channel].hears,
        room=size and int(NEWS_MESSAGES * size * _FILLED),
    )
    try:
        artifact = renderers[feed.send](request)
    except FoldError as error:
        if error.code == "invalid_config":
            raise
        raise bad_config("routes", f"has a {feed.send} route whose {error.message}") from None
    document, text = artifact.document, as_text(artifact, plain)
    count = ceil(able[channel].limits.measure(text) / (size * _FILLED)) if size else 1
    shown = (document.items, digest(document), artifact.fresh_until, artifact.idle)
    return Preview(*shown, text, count or 1, artifact.seconds)


def _listed(entry: Delivery, text: str | None, zone: tzinfo) -> Json:
    full = delivery_json(entry) | {"at": entry.at.astimezone(zone).isoformat()}
    names = ("at", "channel", "send", "action", "items", "reason", "code", "detail")
    said = {} if text is None else {"text": text, "words": count_words(text)}
    return {name: full[name] for name in names} | said


def _counts(timeline: _Timeline) -> dict[str, int]:
    return {action: sum(entry.action == action for entry, _ in timeline) for action in _ACTIONS}


def _words(timeline: _Timeline) -> dict[str, dict[str, int]]:
    """By renderer."""
    sizes: dict[str, list[int]] = {}
    for entry, text in timeline:
        if text is not None:
            sizes.setdefault(entry.send, []).append(count_words(text))
    return {send: {"median": round(median(n)), "most": max(n)} for send, n in sizes.items()}


def count_words(text: str) -> int:
    """Two Chinese characters count as a word."""
    rest, characters = re.subn("[一-鿿]", " ", text)
    return len(rest.split()) + characters // 2
