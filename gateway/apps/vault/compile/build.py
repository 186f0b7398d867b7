"""What the steps share: fingerprints, recorded answers, earlier versions and the tally."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.model import Model
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.settings import CompileSettings
from fold.gateway.apps.vault.text import inert_title
from fold.gateway.apps.vault.vault import MACHINE, Note, Vault

PIPELINE = "compile-v1"

A = TypeVar("A", bound=BaseModel)
Mode = Literal["asked", "scheduled", "again", "replay"]


def sha256(*parts: str) -> str:
    return "sha256:" + hashlib.sha256("\0".join(parts).encode()).hexdigest()


def short_hash(*parts: str) -> str:
    return sha256(*parts)[7:15]


def derived_id(kind: str, source: Note) -> str:
    """`sum_20261101_a3f9` for `raw_20261101_a3f9`. Else, from a hash of its path."""
    ours = re.fullmatch(r"raw_(\d{8}_\w{1,8})", source.id, re.ASCII)
    named = ours and source.path.endswith(f"/{source.id}.md")
    return f"{layout.HOMES[kind][0]}_{ours[1] if ours and named else short_hash(source.path)}"


def about_raw(raw: Note, identity: str) -> dict[str, Any]:
    """The first fields of a note that is made from one raw note."""
    return {"id": identity, "title": inert_title(raw.title), "source_raw": raw.id}


def archive(vault: Vault, note: Note) -> None:
    """Keep this version of a note, under the pipeline that made it."""
    version = note.fields.get("compiled_by", {}).get("pipeline_version", "by-hand")
    folder, data = note.path.split("/")[1], (vault.root / note.path).read_bytes()
    name = f"{note.name[:60]}.{hashlib.sha256(data).hexdigest()[:8]}.md"
    version = re.sub(r"[^\w-]", "_", version)[:60]
    vault.write_file(f"{layout.COMPILE_HISTORY}/{version}/{folder}/{name}", data, by=MACHINE)


@dataclass(slots=True)
class Tally:
    counts: Counter[str] = field(default_factory=Counter)  # made, kept, later, failed
    problems: list[str] = field(default_factory=list)


class _Later(Exception):
    """The model is not asked about this note in this run."""


class Build:
    """One run of the compile steps."""

    def __init__(self, vault: Vault, now: datetime, mode: Mode) -> None:
        self.vault, self.now, self.mode = vault, now, mode
        self.settings = vault.config.section(CompileSettings)
        self.model = Model.of(vault)
        self.tally = Tally()
        self.asked: set[str] = set()  # the notes put to the model
        self.unavailable = False
        self._answers = vault.memo("answers")
        self._subject = ""
        self._deadline: float | None = None
        self._prompts: dict[str, str] = {}

    @cached_property
    def raws(self) -> list[Note]:
        """The raw notes that have any text, newest first."""
        long_ago = datetime.min.replace(tzinfo=UTC)
        worded = (note for note in self.vault.notes("raw") if self.text(note))
        return sorted(
            worded, key=lambda n: (n.fields.get("captured_at", long_ago), n.path), reverse=True
        )

    @cached_property
    def private(self) -> frozenset[str]:
        """The paths of the notes that the model is never sent."""
        return private_paths(self.vault)

    @cached_property
    def open_raws(self) -> list[Note]:
        return [raw for raw in self.raws if raw.path not in self.private]

    def open_notes(self, type: str, **where: object) -> list[Note]:
        return [note for note in self.vault.notes(type, **where) if note.path not in self.private]

    @cached_property
    def pointers(self) -> dict[str, Note]:
        return self.made("pointer")

    def text(self, note: Note) -> str:
        """A raw note never changes, so words that were read later are in its pointer."""
        pointer = self.pointers.get(note.fields.get("binary_ref", ""))
        said = re.sub(r"(?m)^!\[\[.*\]\]$", "", note.text).strip() if pointer else note.text
        return max(said, pointer.fields.get("ocr_text", "") if pointer else "", key=len)

    def made(self, kind: str) -> dict[str, Note]:
        return {note.id: note for note in self.vault.notes(kind)}

    def fingerprint(
        self, content: object, task: str = "", shape: type[BaseModel] | None = None
    ) -> dict[str, Any]:
        """The `compiled_by` of a note made from `content`; give `task` if the model makes it."""
        model, prompt = "none", None
        if self.model and shape:
            if task not in self._prompts:
                self._prompts[task] = sha256(self.model.prompt(task, shape))
            model, prompt = self.model.name, self._prompts[task]
        key = sha256(json.dumps(content, ensure_ascii=False), PIPELINE, model, prompt or "")
        stamp = {"model": model, "prompt_hash": prompt, "pipeline_version": PIPELINE}
        return {name: value for name, value in stamp.items() if value} | {"cache_key": key}

    def current(self, old: Note | None, stamp: Mapping[str, Any]) -> bool:
        """Whether `old` is up to date. If so, it is counted as kept."""
        kept = old and old.fields.get("compiled_by", {}).get("cache_key") == stamp["cache_key"]
        if not kept or self.mode == "again":
            return False
        self.tally.counts["kept"] += 1
        return True

    def put(
        self,
        kind: str,
        fields: Mapping[str, Any],
        body: str,
        stamp: Mapping[str, Any],
        old: Note | None,
        path: str | None = None,
    ) -> Note:
        """Write what was made. Whatever it replaces goes to the history first."""
        if old:
            archive(self.vault, old)
        whole = {**fields, "compiled_by": {**stamp, "compiled_at": self.now}}
        place = old.path if old else path
        note = self.vault.create(
            kind, whole, body, by=MACHINE, now=self.now, path=place, replace=bool(old)
        )
        self.tally.counts["made"] += 1
        return note

    @contextmanager
    def attempt(self, source: Note) -> Iterator[None]:
        """Whatever goes wrong with one note is reported, and the rest go on."""
        self._subject = source.path
        try:
            yield
        except _Later:
            self.tally.counts["later"] += 1
        except FoldError as error:
            self.unavailable |= error.code == "model_unavailable"
            self.tally.counts["failed"] += 1
            self.tally.problems.append(f"{source.path}: {error.message}")

    def ask(self, task: str, material: dict[str, Any], shape: type[A], aside: object = None) -> A:
        """The recorded answer, or else the model's. `aside` is no part of the cache key."""
        assert self.model
        key = self.fingerprint(material, task, shape)["cache_key"]
        if self.mode != "again" and (recorded := self._answers.get(key)):
            with suppress(ValueError):
                return shape.model_validate_json(recorded)
        today = f"failed {self.vault.today(self.now)}"
        spent = self._subject not in self.asked and len(self.asked) >= self.settings.per_run
        spent |= self._deadline is not None and time.monotonic() > self._deadline
        if self.mode == "scheduled" and self._answers.get(f"{key}!", today) is not None:
            self.tally.counts["given_up"] += 1
            raise _Later
        if self.unavailable or self.mode == "replay" or (self.mode == "scheduled" and spent):
            raise _Later
        self.asked.add(self._subject)
        self._deadline = self._deadline or time.monotonic() + self.settings.seconds_per_run
        given = {**material, "reader": aside} if aside else material
        try:
            answer = self.model.ask(task, given, shape)
        except FoldError as error:
            if error.code == "model_bad_output":
                self._answers.put(f"{key}!", "", today)
            raise
        self._answers.put(key, answer.model_dump_json())
        return answer

    def pieces(self, text: str) -> list[str]:
        """Parts that the model can take, cut after a paragraph or a sentence where there is one."""
        assert self.model
        size, found = self.model.settings.max_input, []
        while len(text) > size:
            ends = (text.rfind(end, size // 2, size) for end in ("\n\n", "\n", "。", ". ", " "))
            cut = next((end + 1 for end in ends if end > 0), size)
            found.append(text[:cut])
            text = text[cut:]
        return [*found, text]
