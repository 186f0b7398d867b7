"""Which notes were private when Fold last saw them, each with the names that others cite it by.

A note that is deleted or moved can no longer say so itself, and what was made from it remains.
"""

import json
from contextlib import suppress

from fold import FoldError
from fold.gateway.apps.vault import disk
from fold.gateway.apps.vault.vault import MACHINE, Vault

PATH = "90-System/private.json"
FORMAT, VERSION = "fold-vault-private", 1


def load(vault: Vault) -> dict[str, set[str]]:
    """Raises `FoldError` if it cannot be read, so that nothing is given out meanwhile."""
    if (data := disk.content(vault.root / PATH)) is None:
        return {}
    try:
        stored = json.loads(data)
        if (version := stored["version"]) > VERSION:
            problem = vault.words("days.newer", path=PATH, format=FORMAT, version=version)
            raise FoldError("newer_format", problem, format=version)
        return {path: set(map(str, names)) for path, names in stored["notes"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FoldError(
            "bad_note", vault.words("days.private.damaged", path=PATH), path=PATH
        ) from None


def save(vault: Vault, notes: dict[str, set[str]]) -> None:
    listed = {path: sorted(notes[path]) for path in sorted(notes)}
    text = json.dumps({"format": FORMAT, "version": VERSION, "notes": listed}, indent=1)
    with suppress(FoldError):  # a reader may have no right to write; the next run has
        vault.write_file(PATH, text + "\n", by=MACHINE)
