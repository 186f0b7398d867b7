"""Fold: agents commit to one budgeted state, and a gateway keeps a person's devices in step."""

import os

TYPE_CHECKING = False  # type checkers know this name; `import fold` need not load `typing`
if TYPE_CHECKING:
    from fold.gateway.store.api import FoldStore
    from fold.kernel.errors import FoldError

__all__ = ["FoldError", "FoldStore"]
__version__ = "0.1.0"

_HOMES = {"FoldError": "fold.kernel.errors", "FoldStore": "fold.gateway.store.api"}

# A checkout without symlinks has the four sub-packages beside this folder, not in it.
if not os.path.isdir(os.path.join(__path__[0], "kernel")):
    __path__.append(os.path.dirname(__path__[0]))


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fold' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
