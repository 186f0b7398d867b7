"""What channels have made of their settings, kept for far more people than their gateways are.

A result takes a kilobyte, and working it out again would be a tenth of a brief's cost.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from fold.channels.api import Settings
from fold.channels.reach import Hosted, reach_of

_MOST = 30_000  # channels
_LONGEST = 1000  # code points of settings; longer ones are checked each time


@dataclass(frozen=True, slots=True, repr=False)
class _Asked:
    """All that a result may depend on."""

    check: Callable[[Settings], Any]
    written: str
    own: bool  # not a shared channel
    settings: Settings = field(compare=False)


def remembered(settings: Settings, check: Callable[[Settings], Any]) -> Any:
    """A `Keeper`. A refusal is not kept."""
    given = settings.name, settings.url, settings.api_base, dict(settings.options)
    if len(written := repr(given)) > _LONGEST:
        return check(settings)
    reach = reach_of(settings)
    # Without the home's parts, which would be kept alive with it.
    return _result(_Asked(check, written, reach is not None, Hosted(*given, reach=reach)))


@lru_cache(_MOST)
def _result(asked: _Asked) -> Any:
    return asked.check(asked.settings)
