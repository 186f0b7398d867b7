"""JSON Schemas of what agents send, made from the kernel's fields and constants.

They describe; the kernel alone judges. It also has rules that no schema can state, such as that
`supersedes:` names the declaration's own id.
"""

import json
import re

from fold.gateway.sdk.backend import ASKING_FIELDS
from fold.kernel import checks, observations
from fold.kernel.declarations import (
    AGAIN,
    FIELDS,
    FILE_FIELDS,
    ID_PATTERN,
    ITEM_KEYS,
    LINK_PATTERN,
    LOOSE_FIELDS,
    MEDIA_TYPE_PATTERN,
    SOURCE_FIELDS,
)
from fold.kernel.errors import Json
from fold.kernel.expecting import CRON_PATTERN, SHORTHANDS
from fold.kernel.fields import Field
from fold.kernel.requests import COMMIT_FIELDS, OVERFLOWS, PRIVATE_REPLIES

DONE_FIELDS = tuple(key for key in ITEM_KEYS if key != "kind" and key not in ASKING_FIELDS)

_NOT_BLANK = r"[^\s\x1c-\x1f\x85]"
_TIME = (
    "(19[7-9][0-9]|2[0-9]{3})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[T ]([01][0-9]|2[0-3])"
    r":[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?"
)
_EVENT = rf"[^\x00-\x20\x7f]{{1,{checks.MAX_EVENT}}}"
_MERGES = rf"merges:\[{ID_PATTERN}(, ?{ID_PATTERN})+\]"
_RELATION = f"new|withdraw|(supersedes|detail-of):{ID_PATTERN}|{_MERGES}"
_LENGTH = "([0-9]{1,4}[smhd] ?){1,4}"
_EXPIRES = f"{_TIME}|in:{_LENGTH}|on:{_EVENT}"
_PERIOD = "|".join((_LENGTH, CRON_PATTERN, *SHORTHANDS))
_NUMBER = r"[0-9]{1,9}(\.[0-9]{1,9}){1,7}"
_FILE_NAME = r"[^/\\\x00-\x1f\x7f]+"
_OF_FORM = {"time": _TIME, "expiry": _EXPIRES, "period": _PERIOD, "link": LINK_PATTERN}
_TYPED_TIME = " ISO 8601, a length such as 2h, or words such as `friday 9am`."
_NEVER_NULL = ("title", "weight", "kind")
_PATTERNS = {
    **{
        key: _OF_FORM[field.form] for key, (_, field) in ITEM_KEYS.items() if field.form in _OF_FORM
    },
    **dict.fromkeys(("observed_at", "occurred_at"), _TIME),
    "relation": _RELATION,
    "name": _FILE_NAME,
    "event": _EVENT,
    "id": f"{_NUMBER}|ann-[0-9]+",  # a number that no item has; an id kept for annotations
}


def schema(name: str) -> Json:
    """One of `definitions`, whole: with those that it refers to under `$defs`."""
    known, needed = definitions(), dict[str, Json]()
    queue = [known[name]]
    for entry in queue:
        for other in re.findall(r'"#/\$defs/(\w+)"', json.dumps(entry)):
            if other not in needed:
                needed[other] = known[other]
                queue.append(known[other])
    return known[name] | ({"$defs": needed} if needed else {})


def definitions(at: str = "#/$defs/") -> dict[str, Json]:
    """Every schema by name. `at` is where the caller keeps them."""

    def list_of(name: str) -> Json:
        return {"type": "array", "items": {"$ref": at + name}}

    time = _or_null({"$ref": at + "Time"})
    strict = _item_fields(at, placed=False)
    strict["children"] = _or_null(list_of("Declaration"), "The whole next layer.")
    loose = _item_fields(at, placed=True) | {
        "id": text(about="The same for the life of the matter."),
        "under": _or_null(text(), "The parent's id, for a new item."),
        "children": _or_null(list_of("Placement"), "Those left out stay."),
    }
    batch = {
        "batch_id": text(checks.MAX_NAME, "New for each operation; the same for a retry."),
        "declarations": list_of("Declaration"),
        "acknowledges": {
            "type": "array",
            "items": text(),
            "description": "The ids of annotations and observations that are now handled.",
        },
        "overflow": _among(OVERFLOWS, "`fit` makes room on a full board."),
        PRIVATE_REPLIES: text(
            checks.MAX_NAME,
            "From now on, only this actor's feedback has what the person writes to it. "
            "Everyone else reads this text in its place.",
        ),
    }
    retry = {"batch_id": _or_null(batch["batch_id"])}
    item = text(about="The item's id or number.")
    source = {"channel": text(), "ref": text(), "quote": _free(), "observed_at": time}
    return {
        "Time": _matching(_TIME, "ISO 8601. With no offset, it is in the home's time zone."),
        "Source": _only(SOURCE_FIELDS, source, "channel", "ref"),
        "File": _file(),
        "Declaration": _only(FIELDS, strict, "id") | _required_by_relation(),
        "Batch": _only(COMMIT_FIELDS, batch, "batch_id"),
        "Placement": _only(LOOSE_FIELDS, loose, "id"),
        "Placements": closed(
            {
                "declarations": list_of("Placement"),
                "acknowledges": batch["acknowledges"],
                "overflow": _among(("fit",), "A placement always makes room."),
                **retry,
            },
            "declarations",
        ),
        "Done": closed({"id": item, **{key: loose[key] for key in DONE_FIELDS}, **retry}, "id"),
        "Withdrawal": closed({"id": item, "reason": _or_null(text()), **retry}, "id"),
        "Signal": closed({"event": _matching(_EVENT, "As in `on:EVENT`."), **retry}, "event"),
        "Observation": _observation(time),
    }


def beyond_schema(details: Json) -> bool:
    """Whether an `invalid_request` is about a value that has its schema's form all the same."""
    field, value = str(details.get("target")).rpartition(".")[2], details.get("actual")
    if "cause" in details and isinstance(value, str):
        return True  # a placement's id or time may be any text, but not all of it can be read
    if field.startswith(("declarations[", "children[")) and not {"actual", "field"} & set(details):
        return True  # its fields contradict each other
    if field in ("multiple", "body") and "actual" not in details:
        return True  # no choices to pick from; no room for the text that runs on
    if field in ("time", "sender"):
        return True  # one of the person's acts names a time that is unclear, or an unknown sender
    if field == "expect" and ("limit" in details or str(value).endswith("…")):
        return True  # too many are awaited; a long cron expression, which is quoted only in part
    if field == "choices":
        return isinstance(value, list)  # two labels that differ only in spaces
    if not isinstance(value, str) or field not in _PATTERNS:
        return False
    if field == "expires" and not value.isprintable():
        field = "event"  # only the name after `on:` is quoted
    return bool(re.fullmatch(_PATTERNS[field], value)) or (field, value[-1:]) == ("relation", "…")


def closed(properties: Json, *required: str) -> Json:
    body = {"type": "object", "properties": properties, "additionalProperties": False}
    return body | ({"required": list(required)} if required else {})


def text(most: int | None = None, about: str = "") -> Json:
    return _about({"type": "string", "pattern": _NOT_BLANK}, about) | (
        {"maxLength": most} if most else {}
    )


def _item_fields(at: str, *, placed: bool) -> Json:
    fields = {
        "id": _matching(ID_PATTERN, "The same for the life of the matter."),
        "relation": _matching(
            _RELATION, "new (the default), supersedes:OWN-ID, detail-of:ID, merges:[a,b], withdraw."
        ),
    }
    for key, (_, field) in (ITEM_KEYS | {"again": ("", AGAIN)}).items():
        most, about = field.most_committed or field.most, field.about
        if placed and field.most_committed:
            most = checks.MAX_BODY
            about += f" Past {field.most} characters it runs on into the body."
        value = _value(field, most, at)
        if placed and field.form in ("time", "expiry"):
            value = {"type": "string"}
            about += _TYPED_TIME * (field.form == "time")
        fields[key] = _about(value if key in _NEVER_NULL else _or_null(value), about)
    return fields


def _value(field: Field, most: int | None, at: str) -> Json:
    length = {"maxLength": most} if most else {}
    match field.form:
        case "line":
            return text(most)
        case "text" | "document" | "reason":
            return {"type": "string", **length}
        case "link" | "expiry" | "period":
            return _matching(_OF_FORM[field.form]) | length
        case "time":
            return {"$ref": at + "Time"}
        case "files":
            return {"type": "array", "items": {"$ref": at + "File"}, "maxItems": checks.MAX_FILES}
        case "sources":
            return {"type": "array", "items": {"$ref": at + "Source"}}
        case "labels":
            count = {"maxItems": checks.MAX_CHOICES, "uniqueItems": True}
            return {"type": "array", "items": text(most), **count}
        case "switch":
            return {"type": "boolean"}
        case "word":
            return _among(field.allowed)
        case "count":
            return {"type": "integer", "minimum": 1, "maximum": checks.MAX_INTEGER}


def _file() -> Json:
    fields = {
        "name": _matching(_FILE_NAME) | {"maxLength": checks.MAX_FILE_NAME},
        "media_type": _matching(MEDIA_TYPE_PATTERN),
        "bytes": {"type": "integer", "minimum": 0, "maximum": checks.MAX_FILE_BYTES},
        "sha256": _matching("[0-9a-f]{64}"),
    }
    return _about(_only(FILE_FIELDS, fields, *FILE_FIELDS), "A file that the home already holds.")


def _required_by_relation() -> Json:
    def when(pattern: str) -> Json:
        return {"properties": {"relation": {"pattern": pattern}}}

    return {
        "anyOf": [
            {"required": ["title", "weight", "kind"]},
            when("^supersedes:") | {"required": ["relation", "weight", "kind"]},
            when("^withdraw$") | {"required": ["relation"]},
        ]
    }


def _observation(time: Json) -> Json:
    unknowns = _or_null({"type": "array", "items": text()})
    fields = {
        "id": text(256, "An id that was stored before is not stored again."),
        "source": closed({"channel": text(), "author": _free(), "ref": _free()}, "channel"),
        "subject_ref": _free("The item that it may be about."),
        "observed_at": _about(time, "When it was received; by default, now."),
        "occurred_at": _about(time, "When the thing happened, if that is known."),
        "content": {"type": "string", "description": "The source's own words."},
        "interpretation": _or_null(
            closed({"basis": _free(), "meaning": _free(), "unknowns": unknowns})
        ),
    }
    return _only(observations.FIELDS, fields, "id", "source", "content")


def _only(names: tuple[str, ...], described: Json, *required: str) -> Json:
    """A field that the kernel has gained is let through until it is described here."""
    return closed({name: described.get(name, {}) for name in names}, *required)


def _about(body: Json, about: str) -> Json:
    return body | ({"description": about} if about else {})


def _or_null(body: Json, about: str = "") -> Json:
    if "$ref" in body:
        return _about({"anyOf": [body, {"type": "null"}]}, about)
    listed = {"enum": [*body["enum"], None]} if "enum" in body else {}
    return _about(body | {"type": [body["type"], "null"], **listed}, about)


def _free(about: str = "") -> Json:
    return _or_null({"type": "string"}, about)


def _matching(pattern: str, about: str = "") -> Json:
    return _about({"type": "string", "pattern": f"^({pattern})$"}, about)


def _among(allowed: tuple[str, ...], about: str = "") -> Json:
    return _about({"type": "string", "enum": list(allowed)}, about)
