"""A note, and how one is read from a file's bytes."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from typing import Any

from fold.gateway.apps.vault import layout, yamlread
from fold.gateway.apps.vault.faults import Fault, Unreadable
from fold.gateway.apps.vault.habits import Habits
from fold.gateway.apps.vault.text import Decoded, decode, shorten, unix_lines, unlinked
from fold.gateway.apps.vault.times import day_in
from fold.gateway.base.yamltext import BadYaml

PRIVATE = "private|私密|私人|隐私"  # the tags that keep a note to its owner

_OPEN = re.compile(r"\s*---[ \t]*(?:\r\n|\r|\n)")
_CLOSE = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
_KEY = re.compile(r"(?:\s*#.*\n)*\s*[\w-]+[:：]")
_DAY = {"daily": "date", "raw": "captured_at", "review": "at", "error": "occurred_at"}
_PLACEHOLDER = re.compile(r"{{|<%")  # of a template
# All of an Excalidraw note but its words: the banner, the headings, the ids and the shapes.
_DRAWING = re.compile(
    r"^==⚠[^\n]*|^#+ (?:Excalidraw Data|Text Elements|Embedded Files)$"
    r"|^\w{40}: | \^\w{8}$|^%%$|^#+ Drawing\n```.*",
    re.M | re.S,
)
_HEADING = re.compile(r"\s*# +(.+)")


@dataclass(frozen=True, slots=True)
class Note:
    """`fields` has passed its type's schema: days are dates, times are aware, lists are always
    there, and what was left blank is absent. It is shared between readers, so do not change it.
    """

    path: str  # from the vault's root, with forward slashes
    type: str  # "note" for a page of the person's own, other than a day's
    id: str  # its file's name, if it states none
    title: str
    fields: dict[str, Any]
    body: str
    digest: str = ""  # SHA-256 of the file

    @property
    def name(self) -> str:
        """Its file's name, without `.md`."""
        return self.path.rpartition("/")[2][:-3]

    @property
    def text(self) -> str:
        """What it says. A raw note may keep that in `raw_text`."""
        return f"{self.fields.get('raw_text', '')}\n\n{self.body}".strip()

    @property
    def plain(self) -> str:
        """Its body, with each link as the words that Obsidian shows for it."""
        return unlinked(self.body).strip()

    @property
    def link(self) -> str:
        shown = shorten(re.sub(r"[][|<>`]", " ", self.title), 60)
        return f"[[{self.path.removesuffix('.md')}|{shown}]]"

    def day(self, zone: tzinfo) -> date | None:
        """The day that it tells of; failing that, the day that it was made."""
        stated = self.fields.get(_DAY.get(self.type, "")) or self.fields.get("created")
        day: date | None = stated or day_in(self.id) or day_in(self.name)
        if isinstance(day, datetime):  # an export may give year 1 for "unknown"
            return day.astimezone(zone).date() if 1 < day.year < 9999 else None
        return day

    def spans(self, day: date) -> bool:
        """Whether the day is between a stage's `start` and `end`, either of which may be open."""
        return bool(self.fields.get("start", day) <= day <= self.fields.get("end", day))


def tagged(when: date, zone: tzinfo | None = None) -> dict[str, str]:
    """A day or a time as JSON can hold it. A time in `zone` comes back in that zone."""
    if not isinstance(when, datetime):
        return {"\0day": when.isoformat()}
    return {"\0local" if zone and when.tzinfo is zone else "\0time": when.isoformat()}


def untagged(table: dict[str, Any], zone: tzinfo | None = None) -> object:
    if "\0day" in table:
        return date.fromisoformat(table["\0day"])
    if "\0local" in table:
        return datetime.fromisoformat(table["\0local"]).replace(tzinfo=zone)
    return datetime.fromisoformat(table["\0time"]) if "\0time" in table else table


@dataclass(frozen=True, slots=True)
class Source:
    """A note's file in four pieces, which joined give it back exactly."""

    saved: Decoded
    opening: str
    front: str
    closing: str
    body: str

    def line(self, *place: str | int) -> int:
        """The line in the file of the field at `place`."""
        offset = unix_lines(self.opening).count("\n")
        try:
            return offset + yamlread.line_of(self.front, place) if self.front else 1
        except BadYaml:
            return 1


def split(path: str, data: bytes) -> Source:
    try:
        saved = decode(data)
    except ValueError:
        raise Unreadable(Fault(path, 1, "not_text", "this is not text; save it as UTF-8")) from None
    text = saved.text
    if opening := _OPEN.match(text):
        start = opening.end()
        closing = _CLOSE.search(text, start)
        front = text[start : closing.start()] if closing else text[start:]
        keyed = _KEY.match(unix_lines(front[:2000]))
        # Otherwise the dashes are a rule across the page.
        if closing and (keyed or ":" in front or not re.search(r"(?m)^\s*[^#\s]", front)):
            return Source(saved, opening[0], front, closing[0], text[closing.end() :])
        if keyed:
            raise Unreadable(Fault(path, 1, "bad_yaml", "the front matter has no closing ---"))
    return Source(saved, "", "", "", text)


def stated(path: str, source: Source) -> dict[str, Any]:
    """The front matter, before any schema."""
    offset = unix_lines(source.opening).count("\n")
    try:
        found = yamlread.load(source.front) if source.front else None
    except BadYaml as error:
        problem = f"the front matter is not YAML: {error}"
        raise Unreadable(Fault(path, offset + error.line, "bad_yaml", problem)) from None
    if not isinstance(found, dict | None):
        problem = "the front matter should be lines of `name: value`, with a space after the colon"
        raise Unreadable(Fault(path, offset + 1, "bad_yaml", problem))
    return found or {}


def parse(path: str, data: bytes, zone: tzinfo, habits: Habits) -> Note:
    """Raises `Unreadable`, with the line of each fault.

    Outside the numbered folders a note is the person's own, and is taken as it is: what cannot be
    understood in its properties is passed over, and `passed_over` names it.
    """
    if habits.is_own(path):
        return _own(path, data, zone, habits.day_of(path))[0]
    source = split(path, data)
    fields = stated(path, source)
    name = path.rpartition("/")[2][:-3]
    kind = _type(path, source, str(fields.get("type") or "").strip().lower())
    if kind != "note" and "type" in fields:
        fields["type"] = kind
    if kind == "daily" and not fields.get("date"):
        fields["date"] = day_in(name) or day_in(str(fields.get("id")))
    elif kind == "spec" and name.lower() in ("core", "state") and not fields.get("layer"):
        fields["layer"] = name
    if kind != "note":
        valid, faults = _checked(path, source, kind, fields, zone)
        if faults and kind == "raw" and layout.is_loose(path):  # these properties are not Fold's
            valid, faults = _checked(path, source, kind, _without(fields, faults), zone)
        if faults:
            raise Unreadable(*sorted(faults))
        fields = valid
    return _note(path, kind, fields, source.body, data)


def salvage(path: str, data: bytes, zone: tzinfo) -> Note:
    """What can be had of a note that `parse` refuses, so that its words can still be found."""
    note = _own(path, data, zone, None)[0]
    if layout.within(path, "00-Inbox"):  # it must still be known for someone else's words
        return replace(note, type="raw", fields={"tags": [], "origin": "file"})
    return note


def passed_over(path: str, data: bytes, zone: tzinfo, habits: Habits) -> list[Fault]:
    return _own(path, data, zone, habits.day_of(path))[1]


def _own(path: str, data: bytes, zone: tzinfo, day: date | None) -> tuple[Note, list[Fault]]:
    try:
        source = split(path, data)
    except Unreadable as bad:
        if bad.faults[0].code != "bad_yaml":
            raise
        source = Source(saved := decode(data), "", "", "", saved.text)
        fields, faults = _doubtful(saved.text[:2000]), list(bad.faults)
    else:
        try:
            fields, faults = stated(path, source), []
        except Unreadable as bad:
            fields = _key_by_key(unix_lines(source.front))
            faults = [] if _PLACEHOLDER.search(source.front) else list(bad.faults)
    if day:
        # These may mean something else to the person, and a day needs none of them.
        theirs = ("type", "id", "created", "updated", "draft")
        fields = {name: fields[name] for name in fields if name not in theirs} | {"date": day}
        valid, wrong = _checked(path, source, "daily", fields, zone)
        if wrong:
            valid = _checked(path, source, "daily", _without(fields, wrong), zone)[0]
        fields = valid
        faults += wrong if not faults else ()
    body = source.body
    if "excalidraw-plugin" in fields:
        body = _DRAWING.sub("", unix_lines(body))
    return _note(path, "daily" if day else "note", fields, body, data), faults


def _without(fields: dict[str, Any], wrong: dict[Fault, str]) -> dict[str, Any]:
    kept = {name: fields[name] for name in fields if name not in wrong.values()}
    return kept | _doubtful(repr([fields[name] for name in fields if name not in kept]))


def _key_by_key(front: str) -> dict[str, Any]:
    """The properties that can be read one at a time. Any other is kept as its text."""
    fields: dict[str, Any] = {}
    for block in re.split(r"\n(?=[^\s#-])", front):
        try:
            found = yamlread.load(block) or {}
        except BadYaml:
            found = None
        if isinstance(found, dict):
            fields |= found
        else:
            name, *value = re.split("[:：]", block, maxsplit=1)
            fields |= {name.strip(): "".join(value).strip()} | _doubtful(block)
    return fields


def _doubtful(unread: str) -> dict[str, Any]:
    """Properties that could not be read may have been meant to make the note private."""
    return {"private": True} if re.search(PRIVATE, unread, re.IGNORECASE) else {}


def _checked(
    path: str, source: Source, kind: str, fields: dict[str, Any], zone: tzinfo
) -> tuple[dict[str, Any], dict[Fault, str]]:
    """The fields as their schema gives them; or else the faults, each with its field's name."""
    from pydantic import ValidationError

    from fold.gateway.apps.vault.schemas import SCHEMAS, explain

    try:
        return SCHEMAS[kind].model_validate(fields, context=zone).model_dump(exclude_none=True), {}
    except ValidationError as error:
        first = {(source.line(*e["loc"]), e["loc"][:3]): e for e in reversed(error.errors())}
        return {}, {
            Fault(path, line, "bad_field", explain(found)): str(place[0])
            for (line, place), found in first.items()
        }


def _note(path: str, kind: str, fields: dict[str, Any], body: str, data: bytes) -> Note:
    name, body = path.rpartition("/")[2][:-3], unix_lines(body)
    heading = _HEADING.match(body)
    title = fields.get("title") or fields.get("theme") or (heading[1] if heading else name)
    identity, digest = str(fields.get("id") or name), hashlib.sha256(data).hexdigest()
    return Note(path, kind, identity, str(title).strip(), fields, body, digest)


def _type(path: str, source: Source, named: str) -> str:
    from fold.gateway.apps.vault.schemas import SCHEMAS

    usual = layout.type_at(path)
    # What was clipped from elsewhere cannot call itself a principle or the person's spec.
    if layout.within(path, "00-Inbox"):
        own = named == "pointer" or (named == "daily" and layout.within(path, "00-Inbox/daily"))
        return named if own else "raw"
    if named in SCHEMAS or named == "note":
        return named
    if named and usual != "note":
        problem = f"type is {named!r}; in this folder it should be {usual!r}"
        raise Unreadable(Fault(path, source.line("type"), "bad_field", problem))
    return usual
