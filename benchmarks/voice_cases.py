"""Public cases of text normalisation, as Fold says them, for a reader to judge.

    python -m benchmarks.voice_cases forward|inverse NEMO WETEXT
    python -m benchmarks.voice_cases held-out NEMO PADDLE GRUUT SPARROWHAWK TACOTRON

Each name is a git clone: of NVIDIA/NeMo-text-processing, wenet-e2e/WeTextProcessing,
PaddlePaddle/PaddleSpeech, rhasspy/gruut, google/sparrowhawk and keithito/tacotron.
`forward` is the cases from writing to speech. `inverse` is the written side of the cases from
speech to writing, where it holds a digit and is no forward case. The rules were developed on those
two. `held-out` is every text with a digit in files that were first read after the rules were fixed.

Fold often says a thing more plainly than the reference does, so a difference is not yet an error:
each is printed, to be judged by this rule. A case is wrong if a listener would take another number,
sign, unit or kind of thing from it than a reader of the written form would, or if something that
carries meaning is not heard. A code that its words show to be one is wrong if said as an amount.
A form that is said as it is written is right, and so is a URL that is only mentioned.
"""

import ast
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from fold.renderers.voice.speech import sentences

NOW = datetime(2026, 10, 12, tzinfo=UTC)
NEMO = "tests/nemo_text_processing/{}/data_{}text_normalization/"
WETEXT = {"en": "tn/english/test/data/", "zh": "tn/chinese/test/data/"}


def git(clone: str, *words: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *words], encoding="utf-8")


def shown(clone: str, path: str) -> str:
    return git(clone, "show", f"HEAD:{path}")


def lines(clone: str, folder: str) -> Iterator[str]:
    for path in git(clone, "ls-tree", "--name-only", "HEAD", folder).split():
        if not re.search("with_audio|_cased", path):  # another format; the same cases again
            yield from shown(clone, path).splitlines()


def inputs(source: str) -> Iterator[str]:
    """The texts that a Python test gives to a function, or keeps in a variable."""
    for node in ast.walk(ast.parse(source)):
        given = node.args[:1] if isinstance(node, ast.Call) else []
        for value in [node.value] if isinstance(node, ast.Assign) else given:
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                yield value.value


def forward(nemo: str, wetext: str, lang: str) -> dict[str, str]:
    """Each written form once, with its reference reading."""
    pairs = [line.rpartition("~") for line in lines(nemo, NEMO.format(lang, ""))]
    pairs += [line.partition("=>") for line in lines(wetext, WETEXT[lang])]
    return {text.strip(): said.strip() for text, _, said in pairs if text.strip()}


def inverse(nemo: str, wetext: str, lang: str) -> dict[str, str]:
    pairs = [line.partition("~") for line in lines(nemo, NEMO.format(lang, "inverse_"))]
    pairs += [line.partition("=>") for line in lines(wetext, f"i{WETEXT[lang]}")]
    seen = forward(nemo, wetext, lang)
    found = {text.strip(): said.strip() for said, _, text in pairs if re.search(r"\d", text)}
    return {text: said for text, said in found.items() if text not in seen}


def held_out(
    nemo: str, paddle: str, gruut: str, sparrowhawk: str, tacotron: str, lang: str
) -> dict[str, str]:
    if lang == "zh":
        cases = shown(paddle, "examples/other/tn/data/textnorm_test_cases.txt").splitlines()
        texts = [line.partition("|")[0] for line in cases]
    else:
        audio = shown(nemo, NEMO.format("en", "") + "test_cases_normalize_with_audio.txt")
        texts = re.findall("(?m)^~(.*)", audio)
        texts += shown(sparrowhawk, "documentation/grammars/test.txt").splitlines()
        texts += inputs(shown(tacotron, "tests/numbers_test.py"))
        for name in ("en", "golden_rules", "text_processor"):
            texts += inputs(shown(gruut, f"tests/test_{name}.py"))
    return {text.strip(): "" for text in texts if re.search(r"\d", text) and "<speak" not in text}


def bare(text: str) -> str:
    return re.sub(r"\band\b|[\s.,;:!?'\"，。；：！？、-]", "", text.lower()).replace("两", "二")


def main(which: str, *clones: str) -> None:
    cases = {"forward": forward, "inverse": inverse, "held-out": held_out}[which]
    for lang in WETEXT:
        total = Counter[str]()
        for text, reference in cases(*clones, lang).items():
            said = " ".join(sentences(text, lang, NOW, {}))
            same = bare(said) == bare(reference)
            total["as the reference" if same else "to judge"] += 1
            if not same:
                print(text, said, reference, sep="\t")
        print(f"{lang}: {total.total()} cases, {dict(total)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
