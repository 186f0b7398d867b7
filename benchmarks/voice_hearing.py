"""Whether the local voice can be understood: Whisper listens to 20 scripts from the fixtures.

Run `python -m benchmarks.voice_hearing` after scripts/voice-models.sh and scripts/voice-whisper.sh.
It takes a quarter of an hour on one core, so `make bench` leaves it out.
"""

import io
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import mutagen

from benchmarks.harness import Row, report
from benchmarks.voice import MP3, local_home, request_of
from fold.renderers.api import RenderRequest
from fold.renderers.voice.notation import HAN, language
from fold.renderers.voice.render import render
from fold.renderers.voice.speech import tongue
from tests.support.homes import ROOT, story

# After so many steps of a story, with that budget. Whisper hears one language at a time, so each
# script takes the three latest root items that are written in its own.
MOMENTS = {
    "en": [("day", n) for n in (4, 7, 28, 41, 48, 75, 88, 96, 103, 116)],
    "zh": [("us01", 2), ("us01", 4), *(("day", n) for n in (10, 19, 34, 60, 80, 91, 101, 120))],
}
BUDGETS = (90, 90, 30, 20)
_NUMBER = re.compile(
    "[零一二三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(thir|four|fif|six|seven|eigh|nine)teen(th)?|(twen|thir|for|fif|six|seven|eigh|nine)ty"
    "|hundred|thousand|million|point|first|second|third|january|october|monday|friday"
)


class Listener:
    def __init__(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from faster_whisper import WhisperModel

        self._model = WhisperModel(str(ROOT / ".tools/whisper"), compute_type="int8", cpu_threads=1)

    def hear(self, data: bytes, lang: str) -> str:
        """It is told the language, and nothing of the script."""
        from zhconv import convert

        parts, _ = self._model.transcribe(
            io.BytesIO(data), language=lang, temperature=0, condition_on_previous_text=False
        )
        return str(convert(" ".join(part.text for part in parts), "zh-hans"))


def respelled(heard: str) -> str:
    """Undoes Whisper's habits of writing: JobFailed, PR482, and 6.37分 for a time."""
    heard = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=\d)", " ", heard)
    return re.sub(r"(\d)\.(\d\d)分", r"\1点\2分", heard)


def units(text: str) -> list[str]:
    """Words and characters, without the differences that only writing has."""
    text = text.lower().replace("两", "二").replace("o'clock", "")
    return re.findall(f"[{HAN}]|[a-z']+", text)


def misses(said: list[str], heard: list[str]) -> list[tuple[list[str], list[str]]]:
    edits = SequenceMatcher(None, said, heard, autojunk=False).get_opcodes()
    return [(said[a:b], heard[c:d]) for kind, a, b, c, d in edits if kind != "equal"]


def scripts(folder: Path) -> Iterator[RenderRequest]:
    for lang, moments in MOMENTS.items():
        for at, (name, steps) in enumerate(moments):
            person = local_home(folder / f"{lang}{at}")
            person.play(story(name)[:steps])
            request = request_of(person, lang)
            roots = sorted(request.snapshot.layer(), key=lambda item: item.updated_at, reverse=True)
            own = [i.id for i in roots if language(f"{i.title} {i.summary}", lang) == lang]
            request.resources.cache = folder / "cache"
            yield replace(request, picks=tuple(own), budget=BUDGETS[at % 4], accepts=MP3)


def listen(folder: Path) -> list[Row]:
    listener, total, fullest = Listener(), Counter[str](), 0.0
    for request in scripts(folder):
        artifact, lang = render(request), request.lang
        if artifact.failure:
            raise artifact.failure
        data = artifact.files[0].data
        fullest = max(fullest, mutagen.File(io.BytesIO(data)).info.length / request.budget)
        heard = listener.hear(data, lang)
        # Whisper writes digits, which are put into words just as the script's were.
        said = units(artifact.text)
        wrong = misses(said, units(tongue(lang).spoken(respelled(heard), request.now)))
        total[lang] += len(said)
        total[f"{lang} wrong"] += sum(max(map(len, pair)) for pair in wrong)
        total["numbers"] += sum(map(bool, map(_NUMBER.fullmatch, said)))
        total["numbers wrong"] += sum(bool(_NUMBER.fullmatch(u)) for lost, _ in wrong for u in lost)
        shown = ", ".join(f"{' '.join(lost)} → {' '.join(got)}" for lost, got in wrong)
        print(f"{artifact.text}\nHeard: {heard}\nMissed: {shown}\n", file=sys.stderr, flush=True)
    return [
        Row(
            f"English words misheard, of {total['en']}",
            100 * total["en wrong"] / total["en"],
            "%",
            5,
        ),
        Row(
            f"Chinese characters misheard, of {total['zh']}",
            100 * total["zh wrong"] / total["zh"],
            "%",
            10,
        ),
        Row(
            f"Words of numbers and dates misheard, of {total['numbers']}",
            total["numbers wrong"],
            "",
            0,
        ),
        Row("The longest audio, as a share of its budget", 100 * fullest, "%", 100),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(listen(Path(scratch)))
