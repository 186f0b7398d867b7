"""A card's number is its lineage: `2`, its child `2.1`, and `[1&2.1].1`, asked of two at once.

A number is a stem, a dot and a count; a root's stem is empty. Brackets keep the group `[1&2.1]`
apart from a child of the group `[1&2]`, however deeply groups nest.
"""

import re
from collections.abc import Iterable, Iterator

_COUNT = re.compile(r"[0-9]{1,18}")


def stem_of(sources: Iterable[str]) -> str:
    ordered = sorted(sources, key=order)
    return f"[{'&'.join(ordered)}]" if len(ordered) > 1 else "".join(ordered)


def order(number: str) -> tuple[list[int], str]:
    return [int(count) for count in _COUNT.findall(number)], number


def issue(counters: dict[str, int], stem: str) -> str:
    counters[stem] = count = counters.get(stem, 0) + 1
    return f"{stem}.{count}" if stem else str(count)


def rebuild(counters: dict[str, int], numbers: Iterable[str]) -> None:
    """Raise each counter past every number that these are, descend from, or hold in brackets."""
    for number in numbers:
        for stem, count in _steps(number):
            counters[stem] = max(counters.get(stem, 0), count)


def _steps(number: str) -> Iterator[tuple[str, int]]:
    starts = [0]  # where the number being read begins, at each depth
    for token in re.finditer(rf"{_COUNT.pattern}|[\[\]&]", number):
        if token[0] == "[":
            starts.append(token.end())
        elif token[0] == "&":
            starts[-1] = token.end()
        elif token[0] != "]":
            yield number[starts[-1] : token.start()].removesuffix("."), int(token[0])
        elif len(starts) > 1:
            starts.pop()
