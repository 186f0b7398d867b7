"""The pictures, PDFs and recordings among the person's notes, as the index sees them.

A file is found by its name at once, and by its words when a full refresh has read it. What was read
is kept under the file's hash, so a file that is moved or renamed is not read again.
"""

import json
import time
from datetime import date
from hashlib import sha256
from typing import TYPE_CHECKING

from fold.gateway.apps.vault.inbox.kinds import kind_of
from fold.gateway.apps.vault.notes import Note
from fold.gateway.apps.vault.settings import InboxSettings
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.base.text import storable

if TYPE_CHECKING:
    from fold.gateway.apps.vault.inbox.engines import Engines

_FOR_GOOD = ("damaged", "blank", "kind")  # trying again would not help


class Media:
    def __init__(self, vault: Vault) -> None:
        self._vault, self._memo = vault, vault.memo("media")
        self._engines: Engines | None = None

    def note(self, path: str) -> Note:
        """What is known of the file so far. Its `content_hash` is there once it has been read."""
        name = path.rpartition("/")[2]
        known = json.loads(self._memo.get(path, self._stamp(path)) or "{}")
        text = self._memo.get(known["content_hash"]) if known else None
        fields: dict[str, object] = {"kind": kind_of(path), "tags": []}
        if known:
            fields |= known | {"file_date": date.fromisoformat(known["file_date"])}
        fields["unread"] = text is None
        if known and text is None:
            text = self._memo.get(f"{known['content_hash']} so far")
        digest = sha256(repr((fields, text)).encode()).hexdigest()
        return Note(path, "media", name, name, fields, text or "", digest)

    def read(self, path: str) -> str | None:
        """Find the file's hash, date and words. Returns why its words must wait, if they must."""
        from fold.gateway.apps.vault.inbox import pointers, reading
        from fold.gateway.apps.vault.inbox.engines import Engines

        file, stamp = self._vault.root / path, self._stamp(path)
        if known := self._memo.get(path, stamp):
            digest = json.loads(known)["content_hash"]
        else:
            digest = pointers.hash_of(file)
            about = {"content_hash": digest, "file_date": str(reading.file_date(file))}
            self._memo.put(path, json.dumps(about), stamp)
        if self._memo.get(digest) is None:
            today = time.strftime("%F")
            # An engine that failed is given one try a day. One that is missing fails at no cost.
            if why := self._memo.get(f"{digest}!", today):
                return why
            self._engines = self._engines or Engines(self._vault.config.section(InboxSettings))
            found = reading.read(file, self._engines)
            if found.unread and found.unread.reason not in _FOR_GOOD:
                if found.text:  # a PDF's typed words need not wait for its pictures
                    self._memo.put(f"{digest} so far", storable(found.text))
                why = pointers.why_unread(self._vault, found.unread)
                if found.unread.reason == "engine":
                    self._memo.put(f"{digest}!", why, today)
                return why
            self._memo.put(digest, storable(found.text))
        return None

    def _stamp(self, path: str) -> str:
        found = (self._vault.root / path).stat()
        return f"{found.st_mtime_ns}:{found.st_ctime_ns}:{found.st_size}"
