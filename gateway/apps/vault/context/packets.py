"""60-Packets: what each model was given, word for word."""

import json
import re
from datetime import date, timedelta
from itertools import count

from fold.gateway.apps.vault.context.pack import ContextPack
from fold.gateway.apps.vault.context.settings import ContextSettings
from fold.gateway.apps.vault.vault import MACHINE, Vault

FORMAT = 1
_NAME = re.compile(r"(\d{4}-\d\d-\d\d)T\d{4}(-\d+)?\.json")


def write_packet(vault: Vault, pack: ContextPack) -> str:
    """Its path. No packet ever replaces another."""
    packet = {"format": FORMAT, "type": "packet", **pack.as_json()}
    stem = f"60-Packets/{pack.at:%Y-%m-%dT%H%M}"
    with vault.locked("packets"):
        paths = (f"{stem}-{n}.json" if n > 1 else f"{stem}.json" for n in count(1))
        path = next(path for path in paths if not (vault.root / path).exists())
        vault.write_file(path, json.dumps(packet, ensure_ascii=False, indent=2) + "\n", by=MACHINE)
        if days := vault.config.section(ContextSettings).keep_days:
            _prune(vault, pack.at.date() - timedelta(days=days))
    return path


def _prune(vault: Vault, oldest: date) -> None:
    for file in list((vault.root / "60-Packets").iterdir()):
        if (named := _NAME.fullmatch(file.name)) and named[1] < oldest.isoformat():
            vault.remove(f"60-Packets/{file.name}", by=MACHINE)
