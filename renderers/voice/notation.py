"""What both languages do to written text before and after its figures are put into words."""

import re
import unicodedata
from collections.abc import Callable, Iterable

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Python's \b sees no boundary between a Chinese character and a letter or digit.
START, END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
# The end of a whole figure, so that no form takes a piece out of 10.0.0.1:22 or 13@example.com.
EDGE = r"(?![A-Za-z0-9]|(?<=\d)[-/,']\d|[.:_@][A-Za-z0-9])"
GAP = "\t"  # a space that must be heard as a pause: 20 5 is not twenty-five
HERE = "\0"  # in a pattern for `around`, the place where the token begins

Rule = tuple[str, str | Callable[[re.Match[str]], str]]
# A token's pattern, and what gives its words: None where the reading is not certain after all.
Form = tuple[str, Callable[[re.Match[str]], str | None]]

_URL = r"(?:[a-z][a-z0-9+]*://|www\.)[!-~]*[A-Za-z0-9/=#_-]"
_BARE_URL = rf"{START}(?<![@.-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|cn)/[!-~]*[A-Za-z0-9/]"
_LINKS = rf"<?{_URL}>?|{_BARE_URL}"
_LONG_ID = rf"(?i:{START}(?=\d*[a-f-])[0-9a-f]{{8}}(?:-?[0-9a-f]{{4}}){{5}}[0-9a-f]{{4,}}{END})"
_QUOTED_CODE = r"(?s)\s*(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)\s*"
# A name or an amount, which backticks only set off.
_SAYABLE = r"(?:[\w$€£¥#~./][\w.,:%/-]*+ ?){1,3}"
_CLAUSE = rf"(?:(?![.!?:](?:\s|$))[^\n。！？：；，{HAN}])+"
_COMMAND = (
    r"\s(?:&&|\|\||-[a-z]{1,3}|2>&1)(?!\S)|\$[({]\D|\w\(\S*\)[;{]|\| ?(?:(?:ba)?sh|grep|xargs)\b"
)
_TAGS = "a|b|br|code|div|em|font|i|img|li|p|pre|span|strong|u|ul"
_MARKUP: tuple[Rule, ...] = (
    (r"\x1b\[[0-9;]*[A-Za-z]", ""),
    (r"!?\[([^\]]+)\]\([^)]*\)", r"\1"),
    (rf"</?(?:{_TAGS})(?:\s[^<>]*=[^<>]*)?/?>", " "),
    (r'</?([A-Za-z][^\s<>]*?)(?: [\w-]+="[^"]*")*/?>', r"(\1)"),
    (r"(?m)^[ \t]*(?:[#*•]+|[-+>]+(?! +[-$¥€£]?\d))[ \t]+", ""),
    (r"(?m)^[ \t]*(\d\d?)\.[ \t]+", r"\1, "),
    (r"\[[ xX]\]", lambda m: "☐" if " " in m[0] else "☑"),
    (r"~~(.+?)~~", r"⌫\1, "),
    (rf"{START}(?<!\*)(\*{{1,3}})([^\s*](?:[^*]*[^\s*])?)\1{END}|`+", r"\2"),
    (r'(?<!\d)["“]([^"“”]*)["”]', r" \1 "),
    (r" -- |-{3,}|={4,}", ", "),
    (r"(?<=[^\s.!?。！？,，;；:：])[ \t]*[\r\n]+\s*(?=\S)", "; "),
)
# The plain forms of these would change a number: 10⁶ is not 106, and 1½ is not 11/2.
_NUMERALS: tuple[Rule, ...] = (
    (r"(?<=\d)：(?=\d\d)", ":"),
    (r"[⁻⁰¹²³⁴-⁹]{2,}|[⁰¹⁴-⁹]", lambda m: "⌃" + unicodedata.normalize("NFKC", m[0])),
    (r"[¼-¾⅐-⅞₀-₉]+", r" \g<0> "),
    (r"[①-⒛❶-➓]", lambda m: f" {unicodedata.numeric(m[0]):.0f}, "),
    (r"\d", lambda m: str(int(m[0]))),
    (r"(?<![\w.])\.(?=\d)", "0."),
)
_PAUSES: tuple[Rule, ...] = (
    (r"\.{2,}|[\t…()\[\]{}【】·•]", ","),
    (r"[^\w\s.,;:!?'-]|_|(?<![A-Za-z])'|'(?!\w)", " "),
    (r"\s*[.,;:!?][\s.,;:!?]*", lambda m: f"{max(m[0], key=' ,:;.!?'.find)} "),
    (r"^[\s.,;:!?]+|[\s,;:]+$|(?<= ) +", ""),
)
_NARROW = str.maketrans("，、。；：", ",,.;:")
_KEPT = "，；：²³…″"
_PLAIN = str.maketrans("’‘〜‐‑‒﹣—№º", "''~----–#°", "™®\ufe0f\u20e3") | {ord("㎡"): "m²"}

_WORDS_IN_CAPITALS = re.compile(
    "ALL|AND|ARE|BAD|BUG|BUT|DO|DUE|END|FIX|FOR|GIF|IS|LOW|NEW|NO|NOT|NOW|OFF|ON|OR|OUT|PIN|RAM|RUN"
    "|SIM|THE|TO|UP|VAT|YES|YOU|ZIP"
)
_SPELLED = re.compile(r"[A-Z]{2,3}|[B-DF-HJ-NP-TV-XZ]+|ASAP|IMEI|ICBC|IEEE|UCLA|USPS|UUID")
_LOWER_ACRONYMS = rf"{START}(?:api|ci|cli|cpu|db|eta|gpu|pdf|pr|qa|sdk|ui|url){END}"


def apply(rules: Iterable[Rule], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def around(token: re.Match[str], pattern: str) -> re.Match[str] | None:
    """Searches the text near a token, for the neighbours that make its reading certain."""
    text, at = token.string, token.start()
    return re.search(pattern, text[max(0, at - 32) : at] + HERE + text[at : at + 32])


def has_han(text: str) -> bool:
    return re.search(f"[{HAN}]", text) is not None


def language(text: str, default: str) -> str:
    """The language whose grammar the text follows. A name or a term does not change it."""
    text = re.sub(_LINKS, " ", without_code(text, " "))
    han = len(re.findall(f"[{HAN}]", text))
    if han:
        text = re.sub(r"(?<=[A-Za-z0-9])\.[a-z]+", "", text)  # example.com is one word
    words = len(re.findall(rf"{START}[A-Za-z][a-z]+{END}", text))
    if han:
        return "en" if words >= max(han, 2) and not re.match(f"[{HAN}].*[，。]", text) else "zh"
    return "en" if words >= 2 else default


def without_code(text: str, word: str) -> str:
    """With `word` for each command or listing, whose signs would be lost or spelled out."""
    text = re.sub(_QUOTED_CODE, lambda m: m[0] if re.fullmatch(_SAYABLE, m[2]) else word, text)
    return re.sub(_CLAUSE, lambda m: word if re.search(_COMMAND, m[0]) else m[0], text)


def only_for_reading(text: str) -> bool:
    """Whether it holds code, an address or a long id, which speech can only mention."""
    return without_code(text, "") != text or re.search(f"{_LINKS}|{_LONG_ID}", text) is not None


def unmarked(text: str, link: str, long_id: str) -> str:
    """Without markup or controls, in plain characters, with a word for each address or long id."""
    text = apply(_NUMERALS, text.translate(_PLAIN))
    text = "".join(c if c in _KEPT else unicodedata.normalize("NFKC", c) for c in text)
    text = apply((*_MARKUP, (f" ?(?:{_LINKS}) ?", link), (f" ?{_LONG_ID} ?", long_id)), text)
    return "".join(map(_printable, text))


def gapped(text: str) -> str:
    """With a gap wherever two numbers or two Chinese phrases would run together."""
    figure, numeral = r"[$¥€£₹₩]?\d", "[一两二三四五六七八九十]"
    gaps = (
        rf"(?<=[\d%‰])'?[ 《》「」『』]+'?(?={figure}|{numeral})",
        rf"(?<=[%‰])(?=\d)|(?<=\d)(?=\D)(?={figure})",
        rf"(?<={numeral}) ?(?=\d)|(?<=亿)(?=\d{{4}}(?!万))",  # 周五 10 点 is not 五十点
        r"(?<=enty|irty|orty|ifty|ixty|ghty|nety|dred|sand) (?=\d)",  # twenty 5-star reviews
        rf"(?<=[{HAN}]) (?=[{HAN}])",
    )
    return re.sub("|".join(gaps), GAP, " ".join(text.split()))


def _printable(character: str) -> str:
    kind = unicodedata.category(character)
    if kind == "Cf" and character != "\N{ZERO WIDTH JOINER}":  # that one builds emoji
        return ""
    return " " if kind in ("Cc", "Cs", "Co") else character


def letters(text: str) -> str:
    """Acronyms letter by letter, and words in capitals as the words that they are."""

    def spell(match: re.Match[str]) -> str:
        word = match[1]
        if word == "OK":
            return "okay"
        if _SPELLED.fullmatch(word) and not _WORDS_IN_CAPITALS.fullmatch(word):
            return " ".join(word) + match[2]
        return match[0].lower()

    text = re.sub(_LOWER_ACRONYMS, lambda m: m[0].upper(), text)
    text = re.sub(r"(?<=[a-z])(?=[A-Z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text)
    return re.sub(rf"{START}([A-Z]{{2,}}(?:'[A-Z]+)?)(s?){END}", spell, text)


def with_pauses(text: str) -> str:
    """With only words and stops. Of several stops in a row, the strongest stays."""
    return apply(_PAUSES, text.translate(_NARROW))
