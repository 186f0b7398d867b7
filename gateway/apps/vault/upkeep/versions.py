"""Earlier versions of the spec."""

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.vault import PERSON, Vault


def keep_spec(vault: Vault) -> None:
    """The spec is edited in Obsidian, so each version is kept when it is first seen."""
    for note in vault.notes("spec"):
        if layout.type_at(note.path) == "spec":
            vault.snapshot(note.path, (vault.root / note.path).read_bytes())


def version(vault: Vault, name: str, number: int) -> bytes:
    kept = vault.snapshots(name)
    if number not in kept:
        problem = f"{name} has no version {number}. See `fold vault spec`."
        raise FoldError("unknown_version", problem, versions=list(kept))
    return (vault.root / kept[number]).read_bytes()


def restore(vault: Vault, name: str, number: int) -> None:
    """The version that this replaces is kept too."""
    vault.write_file(f"20-Vault/spec/{name}.md", version(vault, name, number), by=PERSON)
