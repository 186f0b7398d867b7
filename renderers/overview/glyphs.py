"""Naming the font package that would draw a missing character."""

import unicodedata

from fold.kernel.errors import Json

_CJK = ((0x1100, 0x11FF), (0x2E80, 0x9FFF), (0xAC00, 0xD7FF), (0xF900, 0xFAFF), (0xFE30, 0xFFEF))
_RANGES = {
    "fonts-noto-cjk": (*_CJK, (0x20000, 0x3FFFF)),
    "fonts-noto-color-emoji": ((0x2300, 0x23FF), (0x2600, 0x27BF), (0x1F000, 0x1FAFF)),
}
_QUOTED = 12


def missing_glyphs(characters: str) -> list[Json]:
    """The characters by Debian package, which is null for those that no public font has."""
    groups: dict[str | None, str] = {}
    for character in sorted(characters):
        package = _package(character)
        groups[package] = groups.get(package, "") + character
    return [{"characters": text, "package": package} for package, text in groups.items()]


def glyph_warning(group: Json) -> str:
    text, package = group["characters"], group["package"]
    sample = " ".join(text[:_QUOTED]) + (" …" if text[_QUOTED:] else "")
    cure = f"Install {package}, or your system's equivalent." if package else "No font has them."
    return f"The overview shows boxes for characters with no font here: {sample}. {cure}"


def _package(character: str) -> str | None:
    for package, ranges in _RANGES.items():
        if any(low <= ord(character) <= high for low, high in ranges):
            return package
    return None if unicodedata.category(character) in ("Co", "Cn") else "fonts-noto-core"
