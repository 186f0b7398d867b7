"""Cutting text between graphemes, so that no emoji or accent is ever split."""

import re
from collections.abc import Callable, Sequence

ELLIPSIS = "…"
# Characters that are each a grapheme when they stand together: most English and Chinese. Text of
# these alone needs no wcwidth, whose import would be a third of what a hook or `fold place` costs.
_SIMPLE = re.compile("[\t\n -~\xa0-\u02ff\u2010-\u2027\u3000-\u3029\u4e00-\u9fff\uff01-\uff5e]*")


def display_width(text: str) -> int:
    """In terminal columns: a Chinese character or an emoji takes two."""
    import wcwidth

    return int(wcwidth.width(text))


def longest_start(text: str, fits: Callable[[str], bool]) -> str:
    """The longest run of whole graphemes from the start of `text` that fits; may be empty."""
    ends = _grapheme_ends(text)
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(text[: ends[middle]]) else (low, middle - 1)
    return text[: ends[low]]


def shorten(text: str, fits: Callable[[str], bool]) -> str:
    """The text if it fits, else its start and an ellipsis."""
    if fits(text):
        return text
    return longest_start(text, lambda start: fits(start + ELLIPSIS)).rstrip() + ELLIPSIS


def _grapheme_ends(text: str) -> Sequence[int]:
    if _SIMPLE.fullmatch(text):
        return range(len(text) + 1)
    import wcwidth

    ends = [0]
    for grapheme in wcwidth.iter_graphemes(text):
        ends.append(ends[-1] + len(grapheme))
    return ends
