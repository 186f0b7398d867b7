"""Text and files become raw notes. The file itself is never moved or changed."""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.files import safe_ending, safe_name
from fold.gateway.apps.vault.inbox import pointers
from fold.gateway.apps.vault.inbox.engines import Engines, NotRead
from fold.gateway.apps.vault.inbox.reading import file_date, read, web_address
from fold.gateway.apps.vault.privacy import marked, says_private
from fold.gateway.apps.vault.settings import InboxSettings
from fold.gateway.apps.vault.text import shorten
from fold.gateway.apps.vault.vault import PERSON, Note, Vault
from fold.gateway.base.text import storable

_APPS = {
    "xiaohongshu": ("xiaohongshu.com", "xhslink.com"),
    "bilibili": ("bilibili.com", "b23.tv"),
    "douyin": ("douyin.com",),
    "youtube": ("youtube.com", "youtu.be"),
    "wechat": ("weixin.qq.com",),
}
_UNFINISHED = re.compile(
    r"(?i)^(\.|~\$|thumbs\.db$|desktop\.ini$)|(\.(part|partial|crdownload|download|tmp)|~)$"
)
_LARGEST_COPY = 100 << 20


@dataclass(frozen=True, slots=True)
class Captured:
    note: Note
    new: bool
    unread: NotRead | None = None
    remark: str | None = None  # on the file itself: a key under `inbox.file`

    def line(self, vault: Vault) -> str:
        said = [vault.words("inbox.captured" if self.new else "inbox.known", path=self.note.path)]
        if self.unread:
            said.append(pointers.why_unread(vault, self.unread))
        if self.remark:
            said.append(vault.words(f"inbox.file.{self.remark}"))
        return " ".join(said)


@dataclass(frozen=True, slots=True)
class Labels:
    """What the person says of a file, in place of what it says of itself."""

    title: str | None = None
    origin: str | None = None
    url: str | None = None
    copy: bool = False
    caption: str = ""
    private: bool = False
    day: str | None = None  # whose review it came with; it is private if that day is
    sent: bool = False  # the file came from elsewhere, and will not stay where it is now


def capture_text(
    vault: Vault,
    text: str,
    now: datetime,
    title: str | None = None,
    origin: str | None = None,
    url: str | None = None,
) -> Captured:
    """The same text twice on one day makes one note. A link in it is recorded, not fetched."""
    if not (text := storable(text)).strip():
        raise FoldError("nothing_to_capture", "There is no text to capture.")
    if not url and not origin:  # as a phone shares a page: a line or two, and its link
        shared = re.search(r"https?://[!-~]+", text) if len(text) < 400 else None
        url = shared[0].rstrip(".,;!?") if shared else None
    digest = "sha256:" + hashlib.sha256(text.encode()).hexdigest()
    with vault.locked("capture"):
        for note in vault.notes("raw", content_hash=digest, source_uri=url):
            at = note.fields.get("captured_at")
            if at and vault.today(at) == vault.today(now):
                return Captured(note, new=False)
        fields = {
            "title": title or shorten(text.strip().partition("\n")[0].lstrip("# "), 60),
            "origin": origin or ("bookmark" if url else "manual"),
            **_source(url, None),
            "captured_at": now,
            "content_hash": digest,
        }
        return Captured(vault.create("raw", fields, text, by=PERSON, now=now), new=True)


def add_to_stream(vault: Vault, text: str, now: datetime) -> Note:
    """One more line in the day's running notes."""
    if not text.strip():
        raise FoldError("nothing_to_capture", "There is no text to capture.")
    local = now.astimezone(vault.config.zone)
    path = f"00-Inbox/daily/{local:%Y-%m-%d}.md"
    line = f"- {local:%H:%M} " + text.strip().replace("\n", "\n  ")
    with vault.locked("capture"):
        if (vault.root / path).exists():
            return vault.edit(path, by=PERSON, append=line)
        fields = {"id": f"raw_{local:%Y%m%d}_day", "captured_at": local}
        return vault.create("raw", fields, line, by=PERSON, now=now, path=path)


class Collector:
    """Captures files. One whose content the vault already has is not captured again."""

    def __init__(self, vault: Vault) -> None:
        self.vault, self.settings = vault, vault.config.section(InboxSettings)
        self.engines = Engines(self.settings)
        self._known: dict[str, dict[str, Note]] = {}  # by type and hash, for one file or folder

    def file(self, path: Path, now: datetime, labels: Labels | None = None) -> Captured:
        self._known.clear()
        return self._guarded(path, now, labels)

    def sent(
        self, text: str, files: Sequence[Path], now: datetime, labels: Labels
    ) -> list[Captured]:
        """One message from elsewhere. Its files are copied in, and its words go with the first."""
        found: list[Captured] = []
        labels = replace(labels, private=labels.private or says_private(text))
        for path in files:
            about = replace(labels, copy=True, sent=True, caption=text)
            found.append(self.file(path, now, about))
            text = "" if found[-1].new or text.strip() in found[-1].note.body else text
        if labels.day and files:  # the day's note has the words
            return found
        if words := text.strip() or ("" if files else labels.url):
            about_text = labels.title, labels.origin, labels.url
            found.append(capture_text(self.vault, words, now, *about_text))
        return found

    def _guarded(self, path: Path, now: datetime, labels: Labels | None) -> Captured:
        path = path.expanduser().resolve()
        try:
            if not path.is_file() or not path.stat().st_size:
                absent = "is not a file. To capture those words, use --text"
                problem = "is empty" if path.is_file() else absent
                raise FoldError("nothing_to_capture", f"{path} {problem}.", path=str(path))
            with self.vault.locked("capture"):
                return self._file(path, now, labels or Labels())
        except OSError as error:
            problem = f"{path} cannot be read: {error.strerror or error}."
            raise FoldError("unreadable_file", problem, path=str(path)) from None

    def folder(
        self, folder: Path, now: datetime, labels: Labels | None = None, *, watched: bool = False
    ) -> Iterator[Captured | FoldError]:
        """If it is `watched`, only what is new there and is no longer being written."""
        folder = folder.expanduser().resolve()
        if not folder.is_dir():
            yield FoldError("unreadable_file", f"{folder} is not a folder.", path=str(folder))
            return
        self._known.clear()
        memo = self.vault.memo("watched")
        seen = memo.stamps() if watched else {}
        trouble: list[OSError] = []
        for path, stat in self._files(folder, trouble):
            key, stamp = json.dumps(str(path)), f"{stat.st_mtime_ns}:{stat.st_size}"
            unsettled = abs(time.time() - stat.st_mtime) < self.settings.settle_seconds
            if watched and (unsettled or seen.get(key, ("",))[0] == stamp):
                continue
            try:
                captured = self._guarded(path, now, labels)
            except FoldError as error:
                yield error
                continue
            memo.put(key, "", stamp)
            if captured.new or captured.remark or not watched:
                yield captured
        for each in trouble:
            yield FoldError("unreadable_file", f"{each.filename} cannot be read: {each.strerror}.")

    def _files(self, top: Path, trouble: list[OSError]) -> Iterator[tuple[Path, os.stat_result]]:
        ours = {self.vault.root, *(self.vault.root / layer for layer in layout.LAYERS)}
        if ours & {top, *top.parents} - {self.vault.root}:
            return  # the vault would feed on its own output
        for parent, folders, names in os.walk(top, onerror=trouble.append):
            # A browser saves a page's pictures and scripts in a folder beside it.
            assets = {Path(name).stem + end for name in names for end in ("_files", ".files")}
            folders[:] = sorted(
                name
                for name in set(folders) - assets
                if not _UNFINISHED.search(name) and Path(parent, name) not in ours
            )
            for name in sorted(names):
                path = Path(parent, name)
                try:
                    wanted = not _UNFINISHED.search(name) and not path.is_symlink()
                    if wanted and path.is_file() and (stat := path.stat()).st_size:
                        yield path, stat
                except FileNotFoundError:
                    continue
                except OSError as error:
                    trouble.append(error)

    def _file(self, path: Path, now: datetime, labels: Labels) -> Captured:
        vault, digest = self.vault, pointers.hash_of(path)
        known = self._by_hash("raw").get(digest)
        if known and (marked(known) or not labels.private):  # raw notes are never changed
            pointed = "binary_ref" in known.fields
            remark = self._again(path, digest, now, labels) if pointed else None
            return Captured(known, new=False, remark=remark)
        reading = read(path, self.engines)
        caption, kept = storable(labels.caption).strip(), None
        title = (
            labels.title or reading.title or shorten(caption.partition("\n")[0], 60) or path.stem
        )
        title = shorten(title, 200)
        pointer = None if reading.whole else self._by_hash("pointer").get(digest)
        remark = self._again(path, digest, now, labels) if pointer else None
        if not reading.whole and pointer is None:
            kept = self._copy(path, digest, now, labels)
            uri = pointers.uri_of(vault, kept or path)
            remark = "too_large" if self._copies(labels) and not kept else None
            about = {
                "title": title,
                "uri": uri,
                "storage": pointers.storage_of(uri),
                "size_bytes": path.stat().st_size,
                "content_hash": digest,
                "captured_at": now,
                "file_date": file_date(path),
                "index_status": "unindexed" if reading.unread else "indexed",
                "last_probed_at": now,
                "ocr_text": reading.text if reading.origin == "screenshot" else None,
            }
            pointer = vault.create("pointer", about, by=PERSON, now=now)
            self._by_hash("pointer")[digest] = pointer
        fields = {
            "title": title,
            "origin": labels.origin or reading.origin,
            **_source(labels.url or reading.url, None if labels.sent else path),
            "captured_at": now,
            "content_hash": digest,
            "binary_ref": pointer.id if pointer else None,
            "private": labels.private or None,
            "of_day": labels.day,
        }
        shown = f"![[{kept.relative_to(vault.root).as_posix()}]]" if kept else ""
        body = "\n\n".join(filter(None, (caption, shown, reading.text)))
        note = vault.create("raw", fields, body, by=PERSON, now=now)
        self._by_hash("raw")[digest] = note
        return Captured(note, new=True, unread=reading.unread, remark=remark)

    def _again(self, path: Path, digest: str, now: datetime, labels: Labels) -> str | None:
        """Given a known file, make the copy that is now asked for, or mend its pointer."""
        pointer = self._by_hash("pointer").get(digest)
        if pointer is None or layout.within(pointer.path, "00-Inbox"):
            return None
        state = pointers.state_of(self.vault, pointer)
        if state == "ok" and pointer.fields["uri"].startswith("vault:"):
            return None
        kept = self._copy(path, digest, now, labels)
        if kept or state in ("changed", "missing"):
            changes = pointers.moved_to(self.vault, pointer, kept or path)
            if pointer.fields["index_status"] == "dead":  # the next check reads it again
                changes["index_status"] = "unindexed"
            self._by_hash("pointer")[digest] = self.vault.edit(pointer, changes, by=PERSON)
        if self._copies(labels):
            return "copied" if kept else "too_large"
        return None if state in ("ok", "unreachable") else "followed"

    def _copies(self, labels: Labels) -> bool:
        return labels.copy or self.settings.copy_files

    def _copy(self, path: Path, digest: str, now: datetime, labels: Labels) -> Path | None:
        if not self._copies(labels) or path.stat().st_size > _LARGEST_COPY:
            return None
        suffix = safe_ending(path.suffix)
        place = f"00-Inbox/raw/{now:%Y-%m}/files/{digest[7:23]}{suffix}"
        if folder := self.vault.habits.attachments:
            place = f"{folder}/{safe_name(path.stem)} {digest[7:15]}{suffix}"
        return self.vault.write_file(place, path.read_bytes(), by=PERSON)

    def _by_hash(self, kind: str) -> dict[str, Note]:
        if kind not in self._known:
            notes = sorted(self.vault.notes(kind), key=lambda note: "private" not in note.fields)
            self._known[kind] = {n.fields.get("content_hash", ""): n for n in reversed(notes)}
        return self._known[kind]


def _source(url: str | None, path: Path | None) -> dict[str, str | None]:
    if not web_address(url):
        return {"source_uri": url or (path.as_uri() if path else None), "source_app": "local"}
    try:
        host = "." + (urlsplit(str(url)).hostname or "")
    except ValueError:
        host = ""
    known = (app for app, hosts in _APPS.items() if host.endswith(tuple(f".{h}" for h in hosts)))
    return {"source_uri": url, "source_app": next(known, "web")}
