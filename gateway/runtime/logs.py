"""The daemon's log: lines of text, or of JSON with fields. No record escapes the masking."""

import json
import logging
from collections.abc import Iterable
from datetime import datetime
from traceback import format_exception
from typing import Any

from fold.gateway.delivery.report import delivery_json, delivery_line
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.document import inert
from fold.kernel.errors import FoldError

logger = logging.getLogger("fold")


def log(level: int, event: str, message: str, **fields: object) -> None:
    logger.log(level, "%s", message, extra={"fields": {"event": event, **fields}})


def log_delivery(entry: Delivery, person: str | None = None) -> None:
    told = delivery_json(entry)
    names = ("channel", "send", "action", "status", "items", "code", "error", "event_seq")
    level = logging.WARNING if entry.failed else logging.INFO
    line, fields = delivery_line(entry), {name: told[name] for name in names}
    if person:
        line, fields = f"{person}: {line}", {"person": person, **fields}
    log(level, "delivery", line, **fields)


def account_of(error: BaseException) -> str:
    """A known fault is one sentence; a bug gets its traceback."""
    return error.message if isinstance(error, FoldError) else "".join(format_exception(error))


class Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets: list[str] = []

    def install(self) -> None:
        # Not the root logger: the HTTP client logs each URL, and some hold a token.
        ours, others = logging.StreamHandler(), logging.StreamHandler()
        ours.setFormatter(self)
        others.setFormatter(self)
        others.setLevel(logging.WARNING)
        logger.addHandler(ours)
        logger.setLevel(logging.INFO)
        logging.lastResort = others

    def hide(self, secrets: Iterable[str]) -> None:
        """Adds to those of earlier configs, whose channels may have a last word."""
        self._secrets = sorted({*self._secrets, *secrets}, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return "\n".join(map(inert, text.splitlines()))

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            message += f"\n{account_of(record.exc_info[1])}"
        if not self._as_json:
            head = f"{self.formatTime(record)} {record.levelname}"
            return "\n".join(f"{head} {line}" for line in self.mask(message).splitlines())
        fields = {"event": "note", **getattr(record, "fields", {}), "message": message}
        at = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds")
        line = {"version": 1, "at": at, "level": record.levelname.lower()}
        return json.dumps(
            line | {k: self._masked(v) for k, v in fields.items()}, ensure_ascii=False
        )

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._masked(entry) for entry in value]
        return self.mask(value) if isinstance(value, str) else value
