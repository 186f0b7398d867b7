"""`init`, `check` and `spec`."""

import json
import os
from argparse import Namespace
from dataclasses import asdict
from difflib import unified_diff
from pathlib import Path

from fold import FoldError
from fold.gateway.apps.vault.faults import Fault, Unreadable, translated
from fold.gateway.apps.vault.output import show
from fold.gateway.apps.vault.text import decode
from fold.gateway.apps.vault.upkeep import checks
from fold.gateway.apps.vault.upkeep.setup import initialise
from fold.gateway.apps.vault.vault import PERSON, Vault


def run_init(_: None, args: Namespace) -> None:
    if not (folder := args.folder or args.vault or os.environ.get("FOLD_VAULT")):
        raise FoldError("no_vault", "Name the folder: `fold vault init DIR`.")
    vault, written = initialise(Path(folder), args.lang, args.timezone)
    print(vault.words("upkeep.made" if written else "upkeep.whole", root=vault.root, n=written))
    _tell_what_was_found(Vault(vault.root, quiet=True))
    lang, zone = vault.config.lang, str(vault.config.zone)
    if args.lang not in (None, lang) or args.timezone not in (None, zone):
        print(vault.words("upkeep.config_kept"))


def _tell_what_was_found(vault: Vault) -> None:
    own = [path for path in vault.stamps() if vault.habits.is_own(path)]
    if own:
        days = sum(vault.habits.day_of(path) is not None for path in own)
        print(vault.words("upkeep.adopted", n=len(own), days=days))


def run_check(opened: Vault, args: Namespace) -> int:
    vault, found = Vault(opened.root, quiet=True), set[Fault]()
    with vault.steady():
        count = len(vault.stamps())
        for check in (checks.graph_faults, checks.faults):
            try:
                found.update(check(vault))
            except Unreadable as bad:
                found.update(bad.faults)
    faults = [translated(fault, vault.config.lang) for fault in sorted(found | vault.faults)]
    if args.json:
        print(json.dumps({"notes": count, "faults": list(map(asdict, faults))}, ensure_ascii=False))
    else:
        key = "upkeep.faults" if faults else "upkeep.sound"
        total = vault.words(key, n=len(faults), notes=count)
        show("\n".join([*map(str, faults), total]))
    return int(bool(faults))


def run_spec(vault: Vault, args: Namespace) -> None:
    vault.snapshot_spec()
    kept = vault.snapshots(args.name)

    def version(number: int) -> bytes:
        if number not in kept:
            problem = f"{args.name} has no version {number}. See `fold vault spec`."
            raise FoldError("unknown_version", problem, versions=list(kept))
        return (vault.root / kept[number]).read_bytes()

    if args.restore is not None:  # the version that this replaces is kept too
        vault.write_file(f"20-Vault/spec/{args.name}.md", version(args.restore), by=PERSON)
        print(vault.words("upkeep.restored", name=args.name, number=args.restore))
    elif not kept:
        raise FoldError("unknown_note", f"There is no 20-Vault/spec/{args.name}.md.")
    elif args.diff is not None:
        pair = (args.diff, max(kept))
        old, new = (decode(version(n)).text.splitlines() for n in pair)
        show("\n".join(unified_diff(old, new, kept[pair[0]], kept[pair[1]], lineterm="")))
    else:
        for number, path in kept.items():
            print(f"{number}  {path}")
