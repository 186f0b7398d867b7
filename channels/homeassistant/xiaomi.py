"""Speech in a Xiaomi speaker's own voice, through the Xiaomi Miot integration."""

import re
from collections.abc import Iterator
from dataclasses import replace
from time import sleep
from typing import Any

from wcwidth import iter_graphemes

from fold.channels.api import Failed, Sent
from fold.channels.homeassistant.rest import Rest

LONGEST = 200  # code points; the speakers cut a longer text short, or stay silent
# A part ends at the last of the best kind of break that it holds.
_BREAKS = tuple(map(re.compile, (r"\n", r"[。！？]|[.!?]\s", r"[，；、：]|[,;:]\s", r"\s")))
_WIDE = re.compile(r"[\u2e80-\u9fff\uff00-\uffef\d]")  # each is a syllable, or a pause


def say(rest: Rest, entity: str, text: str) -> Sent | Failed:
    """A new text cuts the last one off, and the speaker does not tell when it is done."""
    parts = list(_parts(text))
    for number, part in enumerate(parts):
        if number:
            sleep(_seconds(parts[number - 1]))
        # With `execute`, the speaker would obey the text: an item's title could open a door.
        data = {"entity_id": entity, "text": part, "execute": False}
        answer = rest.call("xiaomi_miot.intelligent_speaker", data, respond=True)
        failure = answer if isinstance(answer, Failed) else _failure(entity, answer)
        if failure and number:
            detail = f"It stopped after {number} of {len(parts)} parts. {failure.detail}"
            return replace(failure, detail=detail, unknown=True)
        if failure:
            return failure
    return Sent()


def _parts(text: str) -> Iterator[str]:
    while len(text := text.strip()) > LONGEST:
        ends = ([found.end() for found in kind.finditer(text, 0, LONGEST)] for kind in _BREAKS)
        end = next((found[-1] for found in ends if found), None) or _whole_characters(text)
        yield text[:end].rstrip()
        text = text[end:]
    yield text


def _whole_characters(text: str) -> int:
    *_, last = iter_graphemes(text[: LONGEST + 1])
    return max(LONGEST + 1 - len(last), 0) or LONGEST


def _seconds(text: str) -> float:
    """On the slow side: a pause is better than a lost ending."""
    wide = len(_WIDE.findall(text))
    return 1 + wide / 4 + (len(text) - wide) / 12


def _failure(entity: str, answer: dict[str, Any]) -> Failed | None:
    """The integration answers 200 whatever happened; only its response tells."""
    if answer.get("result", True) in (None, False):
        detail = f"{entity} is not a Xiaomi Miot speaker that can say a text; try another mode."
        return Failed("refused", detail, None)
    if answer.get("error"):  # an exception on the way to the speaker, such as a timeout
        detail = f"Xiaomi Miot could not be sure of {entity}: {str(answer['error'])[:200]}"
        return Failed("no_answer", detail, unknown=True)
    if (code := answer.get("code")) not in (None, 0, 1):
        return Failed("refused", f"{entity} refused the text, with Xiaomi's code {code}.")
    return None
