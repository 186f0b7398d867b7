"""Cutting text between graphemes, so that no emoji or accent is ever split."""

from collections.abc import Callable

import wcwidth

ELLIPSIS = "…"


def display_width(text: str) -> int:
    """In terminal columns: a Chinese character or an emoji takes two."""
    return int(wcwidth.width(text))


def longest_start(text: str, fits: Callable[[str], bool]) -> str:
    """The longest run of whole graphemes from the start of `text` that fits; may be empty."""
    ends = [0]
    for grapheme in wcwidth.iter_graphemes(text):
        ends.append(ends[-1] + len(grapheme))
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
