"""Finding a plugin by name, and loading that one alone."""

from importlib.metadata import entry_points
from typing import Any

from fold.kernel.errors import FoldError, nearest

RENDERERS = "fold.renderers"
CHANNELS = "fold.channels"


def names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


def load(group: str, name: str) -> Any:
    """The plugin, or None if none has that name."""
    for entry in entry_points(group=group, name=name):
        try:
            return entry.load()
        except Exception as error:
            message = (
                f"The plugin {name!r} ({entry.value}) cannot be loaded: {error}. Reinstall it."
            )
            raise FoldError("plugin_broken", message, target=name) from error
    return None


def unknown(what: str, name: str, known: list[str]) -> str:
    """The rest of a sentence about a name that no plugin has."""
    guess = nearest(name, known)
    return f"names no {what}: {name!r}. Did you mean {guess!r}? There are: {', '.join(known)}."
