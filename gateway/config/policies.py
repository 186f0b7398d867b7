"""Each channel's policy, from the routes and from what the channels can do."""

from collections.abc import Mapping

from fold.channels.api import Channel, Clears, Hooks, Knocks, Limits, Receives
from fold.gateway.base.config_file import bad_config
from fold.gateway.config.load import Config
from fold.gateway.config.renderers import renderer_traits, speaks
from fold.gateway.config.senders import sender_limits
from fold.gateway.config.tables import RouteConfig
from fold.gateway.plan.policy import Feed, Policy, QuietHours
from fold.kernel.values import dataclass, replace
from fold.renderers.neglect import read_patience


@dataclass(frozen=True, slots=True)
class Abilities:
    limits: Limits
    hears: bool = True  # the person can answer where they read
    clears: bool = True
    knocks: bool = False

    @classmethod
    def of(cls, channel: Channel) -> "Abilities":
        clears, knocks = isinstance(channel, Clears), isinstance(channel, Knocks)
        return cls(channel.limits, hears(channel), clears, knocks)


def hears(channel: Channel) -> bool:
    return isinstance(channel, Receives | Hooks)


def policies(config: Config, able: Mapping[str, Abilities], log_id: str) -> dict[str, Policy]:
    # The default routes are for channels that are read: a speaker gets only what is named.
    routes = config.file.routes or tuple(
        route for route in config.routes if route.to in able and not able[route.to].limits.speaker
    )
    return {name: _policy(config, routes, able, name, log_id) for name in able}


def policy_name(log_id: str, channel: str) -> str:
    return f"{log_id}/{channel}"


def _policy(
    config: Config,
    routes: tuple[RouteConfig, ...],
    able: Mapping[str, Abilities],
    name: str,
    log_id: str,
) -> Policy:
    tables, limits, quiet = config.file.channels, able[name].limits, config.file.quiet
    own = [route for route in routes if route.to == name]
    backed = [r for r in routes if r.to in tables and tables[r.to].fallback == name]
    rules = [route.rule for route in own if route.send == "alert"]
    rules += [replace(r.rule, remind=None, relays=r.to) for r in backed if r.send == "alert"]
    rules += [
        replace(route.rule, remind=None, relays=route.to, after=route.escalate_after)
        for route in routes
        if route.escalate_to == name
    ]
    lesser = tuple(r.senders for r in routes if r.send == "alert" and not r.rule.only_critical)
    wanted = [_feed(route, routes, able) for route in own if route.send != "alert"]
    relayed = (r for r in backed if r.at and not speaks(r.send))
    wanted += [replace(_feed(r, routes, able), relays=r.to) for r in relayed]
    feeds: dict[str, Feed] = {}
    for feed in wanted:
        earlier = feeds[feed.subject].crons if feed.subject in feeds else ()
        feeds[feed.subject] = replace(feed, crons=earlier + feed.crons)
    regular = any(feed.crons and renderer_traits(feed.send).regular for feed in wanted)
    read = not limits.speaker and bool(rules or regular)
    return Policy(
        policy_name(log_id, name),
        tuple(replace(rule, lesser=lesser) for rule in rules),
        tuple(feeds.values()),
        QuietHours(quiet.start, quiet.until, quiet.but) if quiet else None,
        config.reader.zone,
        ring_window=max((route.window for route in own if route.window), default=None),
        daily_cap=min((route.daily_cap for route in own if route.daily_cap), default=None),
        patience=read_patience(config.reader.options("brief")),
        watches=tuple(other for other in able if other != name and read),
        updates=limits.edits and tables[name].updates,
        clears=able[name].clears,
        repeat_safe=limits.repeat_safe,
        update_every=limits.update_every,
        window=limits.window if able[name].knocks else None,
        daily=tables[name].daily_limit or limits.daily,
        senders=sender_limits(config.file.senders),
    )


def _feed(
    route: RouteConfig, routes: tuple[RouteConfig, ...], able: Mapping[str, Abilities]
) -> Feed:
    traits = renderer_traits(route.send)
    feed = Feed(route.send, route.at, route.budget, is_news=traits.news, senders=route.senders)
    if not traits.speaks:
        return feed
    return replace(feed, companion=_companion(route, routes, able), is_broadcast=bool(route.at))


def _companion(
    route: RouteConfig, routes: tuple[RouteConfig, ...], able: Mapping[str, Abilities]
) -> str | None:
    """Unless the route says, the first channel with buttons, one that gets alerts if possible."""
    if route.companion is False:
        return None
    fit = [name for name, can in able.items() if can.hears and can.limits.buttons >= 2]
    if isinstance(route.companion, str):
        if route.companion in able and route.companion not in fit:
            problem = "names a channel with no buttons; choose ntfy, or a chat that has them."
            raise bad_config(f"routes[{routes.index(route)}].companion", problem)
        return route.companion
    alerted = [r.to for r in routes if r.send == "alert" and r.to in fit]
    return next(iter(alerted + fit), None)
