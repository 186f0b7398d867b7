"""What a service can show: as Apprise declares it, corrected where that is known to be wrong."""

import html
import re
from dataclasses import dataclass
from typing import Any

from apprise import NotifyFormat

from fold.channels.api import Limits
from fold.channels.apprise.service import is_a
from fold.kernel.document import Marks, Span, markdown, plain

# Apprise counts characters, and allows more than these servers take. The figures leave room for
# the rest of the request, in which Apprise writes a Chinese character as six bytes.
_REAL_ROOM = {"Ntfy": 2300, "Bark": 1800, "PushDeer": 2400}
# These read Markdown and mentions in what Apprise sends them as plain text, title and all.
_ALWAYS_MARKDOWN = ("Discord", "Fluxer", "Mattermost", "Revolt", "Zulip")
# These leave out any other file, and report success.
_PICTURES_ONLY = ("Pushover", "PushSafer", "Twitter", "BlueSky", "Dot", "SMSEagle", "Sparetext")
# The field in which these report an error under a 200, which Apprise does not read.
_ERROR_FIELDS = {"PushDeer": "code", "WeComBot": "errcode", "DingTalk": "errcode"}

_MOST_FILE = 10_000_000  # Apprise declares no size; this is the least among the common services
_MOST_PICTURE = 1_000_000
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!\\])|@(?=everyone|here)")
_BREAKS = {NotifyFormat.HTML: "<br/>", NotifyFormat.MARKDOWN: "  \n"}


@dataclass(frozen=True, slots=True)
class Traits:
    limits: Limits
    format: NotifyFormat
    marks: Marks
    most_lines: int
    error_field: str | None

    def body(self, text: str) -> str:
        rows = text.split("\n")
        if self.most_lines:  # Apprise would drop the rest without a word
            keep = self.most_lines - 1
            rows = [*rows[:keep], " · ".join(filter(None, rows[keep:]))]
        return _BREAKS.get(self.format, "\n").join(rows)


def traits_of(service: Any) -> Traits:
    form = service.resolve_format(NotifyFormat.TEXT)
    always = is_a(service, *_ALWAYS_MARKDOWN)
    marks: Marks = _html if form == NotifyFormat.HTML else plain
    if always or form == NotifyFormat.MARKDOWN:
        marks = _markdown
    room = min(service.body_maxlen or 32_768, _lookup(service, _REAL_ROOM) or 1 << 20)
    title = 0 if always else max(min(service.title_maxlen, 250, room // 4), 0)
    if service.overflow_amalgamate_title:  # the title comes out of the same room
        room -= title + service.overflow_max_display_count_width + service.overflow_buffer
    if form != NotifyFormat.TEXT:  # its line breaks are longer
        room -= room // 8
    files = {"*": _MOST_FILE} if service.attachment_support else {}
    if files and is_a(service, *_PICTURES_ONLY):
        files = {"image/png": _MOST_PICTURE, "image/jpeg": _MOST_PICTURE}
    # Whichever unit the service counts in, it finds no more than there are of these.
    limits = Limits(room, "JSON bytes", title=title, links=room >= 500, files=files)
    lines = service.body_max_line_count
    return Traits(limits, form, marks, lines, _lookup(service, _ERROR_FIELDS))


def _lookup(service: Any, table: dict[str, Any]) -> Any:
    return next((value for name, value in table.items() if is_a(service, name)), None)


def _markdown(span: Span) -> str:
    return _MENTION.sub("@\u200b", markdown(span))


def _html(span: Span) -> str:
    text = html.escape(span.text, quote=False)
    return f"<b>{text}</b>" if span.strong else text
