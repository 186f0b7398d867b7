"""Assembling a context pack: the core, then warnings, then what the intent calls for."""

import json
import re
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from fold import FoldError
from fold.gateway.apps.vault.context.cautions import cautions
from fold.gateway.apps.vault.context.intents import PLANS, route
from fold.gateway.apps.vault.context.modules import Modules
from fold.gateway.apps.vault.context.pack import Caution, ContextPack, Filling, Item, tokens
from fold.gateway.apps.vault.context.question import Question
from fold.gateway.apps.vault.layout import type_at
from fold.gateway.apps.vault.privacy import for_a_model
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.settings import ContextSettings
from fold.gateway.apps.vault.vault import MACHINE, Vault
from fold.gateway.base.text import storable

_MAY_BE_CUT = ("spec_state", "notes", "pointers")
_PACKET_FORMAT = 1
_PACKET_NAME = re.compile(r"(\d{4}-\d\d-\d\d)T\d{4}(-\d+)?\.json")


def assemble(
    vault: Vault,
    query: str,
    now: datetime,
    budget: int | None = None,
    intent: str | None = None,
    index: Index | None = None,
) -> ContextPack:
    """The pack, whose audit packet has been written. An `index` is used as it stands."""
    if index is None:
        with Index(vault) as index:
            return assemble(vault, query, now, budget, intent, index)
    query = storable(query).strip()
    intent = intent or route(query)
    if not query or intent not in PLANS:
        problem = f"The intents are {', '.join(PLANS)}." if query else "The query is empty."
        raise FoldError("invalid_request", problem)
    if budget is None:
        budget = vault.config.section(ContextSettings).budget
    with for_a_model(index.vault):
        pack = _filled(index, query, now, budget, intent)
    return replace(pack, packet=_write_packet(vault, pack))


def _filled(index: Index, query: str, now: datetime, budget: int, intent: str) -> ContextPack:
    vault, words, question = index.vault, index.vault.words, Question(index, query, now)
    modules = Modules(question, intent)

    filling = Filling(words, budget)
    if core := modules.spec_core():
        filling.modules["spec_core"] = core
    if (least := tokens(filling.text)) > budget:
        problem = words("context.too_small", budget=budget, least=least)
        raise FoldError("budget_too_small", problem, budget=budget, least=least)
    # Warnings come before all that is merely useful, though the errors that they cite may not fit.
    warnings = cautions(question)
    filling.add("warnings", (Item(each.target, "", each.text) for each in warnings))
    for name, most in PLANS[intent].items():
        filling.add(name, modules.items(name, most), cut=name in _MAY_BE_CUT)

    notices = index.notices() + ([] if core else [words("context.no_core")])
    # A point that is hidden would pass for one that is missing.
    if question.points.graph.faults and "kp" not in map(type_at, vault.hidden):
        notices.append(words("context.bad_graph", first=question.points.graph.faults[0]))
    given = {item.text for item in filling.modules.get("warnings", [])}
    notices += [words("context.no_room", text=w.text) for w in warnings if w.text not in given]
    return ContextPack(
        at=now.astimezone(vault.config.zone),
        intent=intent,
        query=query,
        budget=budget,
        text=filling.text,
        modules={name: items for name, items in filling.modules.items() if name != "warnings"},
        warnings=[each for each in warnings if each.text in given],
        left_out=filling.left_out,
        semantic=index.semantic,
        notices=notices,
    )


def gather_warnings(index: Index, query: str, now: datetime) -> list[Caution]:
    """The four rules alone. No packet is written."""
    return cautions(Question(index, storable(query), now))


def _write_packet(vault: Vault, pack: ContextPack) -> str:
    """Keep what the model is given, word for word, in a new file. Returns its path."""
    packet = {"format": _PACKET_FORMAT, "type": "packet", **pack.as_json()}
    stem = f"60-Packets/{pack.at:%Y-%m-%dT%H%M}"
    with vault.locked("packets"):
        paths = (f"{stem}-{n}.json" if n > 1 else f"{stem}.json" for n in count(1))
        path = next(path for path in paths if not (vault.root / path).exists())
        vault.write_file(path, json.dumps(packet, ensure_ascii=False, indent=2) + "\n", by=MACHINE)
        if days := vault.config.section(ContextSettings).keep_days:
            oldest = (pack.at.date() - timedelta(days=days)).isoformat()
            for file in list((vault.root / "60-Packets").iterdir()):
                if (named := _PACKET_NAME.fullmatch(file.name)) and named[1] < oldest:
                    vault.remove(f"60-Packets/{file.name}", by=MACHINE)
    return path
