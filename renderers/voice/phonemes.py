"""English and Chinese text in the phonetic alphabet that Kokoro was trained on."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import chdir
from functools import cached_property
from itertools import groupby
from pathlib import Path

from fold.renderers.voice.notation import HAN, has_han

_NARROW = str.maketrans("，、。；：！？", ",,.;:!?")
_LETTER_NAMES = (
    "ˈA bˈi sˈi dˈi ˈi ˈɛf ʤˈi ˈAʧ ˈI ʤˈA kˈA ˈɛl ˈɛm "
    "ˈɛn ˈO pˈi kjˈu ˈɑɹ ˈɛs tˈi jˈu vˈi dˈʌbᵊlju ˈɛks wˈI zˈi"
)
# Kokoro has one symbol for each diphthong and affricate, and no marks of length.
_FROM_ESPEAK = (
    "eɪ>A aɪ>I aʊ>W oʊ>O ɔɪ>Y dʒ>ʤ tʃ>ʧ ɚɹ>əɹ ɚ>əɹ n̩>ᵊn ɪə>iə ɜːɹ>ɜɹ ɜː>ɜɹ ː> ɾ>T ʔ>t o>ɔ r>ɹ x>k"
)
_FROM_PINYIN = "˧˩˧>↓ ˧˥>↗ ˥˩>↘ ˥>→ ɻ̩>ɨ ɹ̩>ɨ ʈʂ>ꭧ tɕ>ʨ ts>ʦ \u032f>"
# Readings that pypinyin gets wrong in the kind of thing that agents report.
_READINGS = (
    (r"(?<=[应已待未需偿归])还(?![有是没在要])|还(?=[款贷钱书清])", "huan2"),
    (r"重(?=[试启跑传发装置连做写构建签排])", "chong2"),
    (r"(?<=时)长|长(?=[按约])", "chang2"),
    (r"(?<=[两二三四五六七八九十百千招工建农])行(?![动为程走驶李政业])", "hang2"),
    (r"调(?=[用度研查])", "diao4"),
    (r"调(?=[试优参整低高])", "tiao2"),
)


def _swap(pairs: str, text: str) -> str:
    table = dict(pair.split(">") for pair in pairs.split())
    return re.sub("|".join(table), lambda match: table[match[0]], text)


class Phonemes:
    def stretches(self, sentence: str) -> Iterator[tuple[str, str]]:
        """Runs of whole clauses for one voice to speak: "en", "zh" or "mixed", and the phonemes."""
        clauses = re.findall(r"([^,.;:!?]*\w[^,.;:!?]*)([,.;:!?]?)", sentence.translate(_NARROW))
        for chinese, group in groupby(clauses, key=lambda clause: has_han(clause[0])):
            run, say = list(group), self._mixed if chinese else self._english
            latin = any(re.search("[A-Za-z]", words) for words, _ in run)
            voice = "en" if not chinese else "mixed" if latin else "zh"
            yield voice, " ".join(say(words) + mark for words, mark in run)

    def _mixed(self, text: str) -> str:
        said = []
        for run in re.findall(f"[{HAN}]+|[^{HAN}]+", text):
            if has_han(run):
                said.append(self._chinese(run))
                continue
            # Among Chinese sounds, a p, t or k without its puff of air is heard as b, d or g.
            english = re.sub("(?<!s)([ptk])(?=[ˈˌ])", r"\1ʰ", self._english(run))
            # A lone letter, as in T2, takes a tone, or the Chinese digit is heard as a letter too.
            said.append(english.replace("ˈi", "i→") if len(run.strip()) == 1 else english)
        return " ".join(filter(None, said))

    def _english(self, text: str) -> str:
        # espeak-ng takes the A of "A P I" for the article.
        parts = re.split(r"\b((?:[A-Z] )+[A-Z]s?|(?<=[a-z] )A|A(?= *$))(?![\w'])", text)
        said = (self._letters(p) if at % 2 else self._words(p) for at, p in enumerate(parts))
        return " ".join(filter(None, said))

    def _letters(self, text: str) -> str:
        names = [_LETTER_NAMES.split()[ord(c) - ord("A")] for c in text if c.isupper()]
        return " ".join(names) + ("z" if text.endswith("s") else "")

    def _words(self, text: str) -> str:
        rest, clauses = ctypes.pointer(ctypes.c_char_p(text.encode())), []
        while rest.contents.value:
            clauses.append((self._espeak.espeak_TextToPhonemes(rest, 1, 2) or b"").decode())  # IPA
        ipa = re.sub(r"\([a-z-]+\)", "", " ".join(clauses))  # its notes on a change of language
        return _swap(_FROM_ESPEAK, ipa).strip()

    @cached_property
    def _espeak(self) -> ctypes.CDLL:
        import espeakng_loader

        library = ctypes.CDLL(espeakng_loader.get_library_path())
        library.espeak_TextToPhonemes.restype = ctypes.c_char_p
        # By a relative path, because espeak-ng has room for only 160 bytes of one.
        with chdir(Path(espeakng_loader.get_data_path()).parent):
            library.espeak_Initialize(2, 0, b".", 0)  # 2: it opens no sound device
            library.espeak_SetVoiceByName(b"en-us")
        return library

    def _chinese(self, text: str) -> str:
        import rjieba
        from pinyin_to_ipa import pinyin_to_ipa
        from pypinyin import Style, lazy_pinyin

        fixed = {m.start(): to for pattern, to in _READINGS for m in re.finditer(pattern, text)}
        words, at = [], 0
        for word in rjieba.cut(text):
            syllables = lazy_pinyin(word, Style.TONE3, neutral_tone_with_five=True)
            readings = [fixed.get(at + n, syllable) for n, syllable in enumerate(syllables)]
            known = [reading for reading in readings if re.fullmatch("[a-z]+[1-5]", reading)]
            words.append("".join("".join(pinyin_to_ipa(reading)[0]) for reading in known))
            at += len(word)
        return _swap(_FROM_PINYIN, " ".join(words))
