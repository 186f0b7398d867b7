"""How the person keeps their vault, read from Obsidian's own settings and from `notes.exclude`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fnmatch import translate
from pathlib import Path
from typing import Any

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.faults import Fault, Unreadable
from fold.gateway.apps.vault.times import MONTHS

_USUAL_FORMAT = "YYYY-MM-DD"
# The parts of a Moment.js format, longest first. Those that add nothing to the date match anything.
_TOKENS = {
    "YYYY": r"(?P<year>\d{4})",
    "YY": r"(?P<year>\d\d)",
    "MMMM": r"(?P<name>\w+)",
    "MMM": r"(?P<name>\w+)",
    "MM": r"(?P<month>\d\d)",
    "M": r"(?P<month>\d\d?)",
    "DDDD": r"\d{3}",
    "DD": r"(?P<day>\d\d)",
    "Do": r"(?P<day>\d\d?)\D{1,2}",
    "D": r"(?P<day>\d\d?)",
    **dict.fromkeys(("dddd", "ddd", "dd"), r"[^\W\d]+"),
    **dict.fromkeys(("gggg", "GGGG", "ww", "WW", "w", "W", "Q", "d", "E", "e"), r"\d+"),
}
_CHINESE_MONTHS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")


@dataclass(frozen=True, slots=True)
class Habits:
    daily_folder: str = ""
    daily_format: str = _USUAL_FORMAT
    attachments: str = ""  # a folder; empty if files go beside each note
    left_out: re.Pattern[str] | None = None  # of a path; a folder's ends in a slash

    def skips(self, path: str) -> bool:
        """Whether a file, or a folder with its final slash, is none of Fold's business.

        The numbered folders are Fold's own: hiding them in Obsidian does not stop it working.
        """
        if layout.is_layered(path):
            return layout.within(path.rstrip("/"), *layout.NOT_NOTES)
        return bool(self.left_out and self.left_out.search(path))

    def is_own(self, path: str) -> bool:
        """Whether the note is the person's own. They may have kept their days in a `00-Inbox`."""
        if not layout.is_layered(path):
            return True
        return bool(self.daily_folder and layout.is_loose(path) and self.day_of(path))

    def day_of(self, path: str) -> date | None:
        """The day whose note this is. One that was filed in a sub-folder still counts."""
        if self.daily_folder and not layout.within(path, self.daily_folder):
            return None
        inside = path[len(self.daily_folder) : -3].lstrip("/")
        name = inside.rpartition("/")[2]
        tries = [(self.daily_format, inside)]
        if self.daily_folder:  # the format may have been another when older notes were made
            tries += [(self.daily_format.rpartition("/")[2], name), (_USUAL_FORMAT, name)]
        return next(filter(None, (_read_day(form, text) for form, text in tries)), None)


def read_habits(root: Path, exclude: Sequence[str]) -> Habits:
    """Raises `Unreadable` for damaged settings, since they may have said what to leave out."""
    app, daily = _settings(root, "app"), _settings(root, "daily-notes")
    periodic = _settings(root, "plugins/periodic-notes/data").get("daily")
    if isinstance(periodic, dict) and periodic.get("enabled"):
        daily = periodic
    templates = (
        _settings(root, "templates").get("folder"),
        _settings(root, "plugins/templater-obsidian/data").get("templates_folder"),
    )
    patterns = [f"^{re.escape(folder)}/" for folder in map(_path, templates) if folder]
    if template := _path(daily.get("template")).removesuffix(".md"):
        patterns.append(rf"^{re.escape(template)}\.md$")
    patterns += (_filter(each) for each in app.get("userIgnoreFilters") or [] if each)
    patterns += (_glob(each) for each in exclude if _path(each))
    try:
        left_out = re.compile("|".join(f"(?:{p})" for p in patterns), re.I) if patterns else None
    except re.error as error:
        problem = f"an excluded files pattern cannot be used: {error}"
        raise Unreadable(
            Fault(".obsidian/app.json", 1, "bad_config", problem), code="bad_config"
        ) from None
    attachments = _path(app.get("attachmentFolderPath"))
    return Habits(
        _path(daily.get("folder")),
        str(daily.get("format") or _USUAL_FORMAT).strip(),
        "" if attachments.startswith(".") else attachments,
        left_out,
    )


def _settings(root: Path, name: str) -> dict[str, Any]:
    path = f".obsidian/{name}.json"
    try:
        found = json.loads((root / path).read_bytes().strip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        problem = f"Obsidian's settings cannot be read: {error}"
        fault = Fault(path, getattr(error, "lineno", 1), "bad_config", problem)
        raise Unreadable(fault, code="bad_config") from None
    return found if isinstance(found, dict) else {}


def _path(given: object) -> str:
    return str(given or "").strip().replace("\\", "/").strip("/")


def _filter(given: object) -> str:
    """One of Obsidian's excluded files: the start of a path, or a /regular expression/."""
    text = str(given)
    if len(text) > 2 and text[0] == text[-1] == "/":
        return re.sub(r"\(\?<\w+>", "(?:", text[1:-1])
    return f"^{re.escape(text)}"


def _glob(given: str) -> str:
    """As in .gitignore, a name with no slash in it counts at any depth."""
    name = _path(given).removeprefix("./")
    start = "^" if "/" in given.replace("\\", "/").rstrip("/") else "(?:^|/)"
    return start + translate(name)[:-2] + r"(?:/|\.md$|$)"  # without its own mark of the end


def _read_day(form: str, text: str) -> date | None:
    pattern = ""
    for literal, token, other in re.findall(rf"\[([^]]*)\]|({'|'.join(_TOKENS)})|(.)", form):
        part = _TOKENS[token] if token else re.escape(literal or other)
        # A part may come twice, as the year does in `YYYY/YYYY-MM-DD`.
        again = part.startswith("(?P<") and part[: part.index(">")] in pattern
        pattern += re.sub(r"\?P<\w+>", "?:", part) if again else part
    if match := re.fullmatch(pattern, text, re.IGNORECASE):
        parts = match.groupdict()
        with suppress(ValueError, KeyError, StopIteration):
            year, month = int(parts["year"]), int(parts.get("month") or _month(parts["name"]))
            return date(year + 2000 * (year < 100), month, int(parts["day"]))
    return None


def _month(name: str) -> int:
    name = name.lower().removesuffix("月")
    names = enumerate(zip(MONTHS, _CHINESE_MONTHS, strict=True), 1)
    return next(n for n, (en, zh) in names if name in (en, en[:3], zh, str(n)))
