"""What the person reads, looked up in their language's catalogue."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")
CATALOGUE = Path(__file__).with_name("catalogue")


@cache
def part(lang: str, name: str) -> Mapping[str, Any]:
    return tomllib.loads((CATALOGUE / lang / f"{name}.toml").read_text(encoding="utf-8"))


class Words:
    def __init__(self, lang: str) -> None:
        self.lang = lang

    def __call__(self, key: str, /, **values: object) -> str:
        """The phrase `part.name` or `part.table.name`, filled in. `n` picks `one` or `other`."""
        phrase = self.entry(key)
        if isinstance(phrase, dict):
            phrase = phrase["one" if values["n"] == 1 else "other"]
        return str(phrase).format(**values)

    def entry(self, key: str) -> Any:
        """A list, table or phrase as the catalogue has it."""
        name, *steps = key.split(".")
        found: Any = part(self.lang, name)
        for step in steps:
            found = found[step]
        return found
