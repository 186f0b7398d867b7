"""A message as the content of an event: text in both forms, a file, or an edit."""

import html
import re
import struct
from io import BytesIO
from typing import Any

from fold.kernel.document import File, Span

Content = dict[str, Any]

OWN_KEY = "fold.send"  # marks Fold's events; its value is `Message.send`
_OPUS_RATE = 48  # samples per millisecond


def marks(span: Span) -> str:
    text = html.escape(span.text, quote=False)
    return f"<b>{text}</b>" if span.strong else text


def worded(text: str) -> Content:
    """`text` is in our marks. HTML would drop its line breaks and its indents."""
    spaced = re.sub(r"(?m)^ +| {2,}", lambda run: "\u00a0" * len(run[0]), text)
    return {
        "body": html.unescape(re.sub(r"</?(?:b|del)>", "", text)),
        "format": "org.matrix.custom.html",
        "formatted_body": spaced.replace("\n", "<br>"),
    }


def struck(text: str) -> str:
    title, newline, rest = text.partition("\n")
    return f"<del>{title}</del>\n{rest}" if newline else text


def attached(file: File, uri: str, caption: str) -> Content:
    family = file.media_type.partition("/")[0]
    info: Content = {"mimetype": file.media_type, "size": len(file.data)}
    content = {
        "msgtype": f"m.{family}" if family in ("image", "audio", "video") else "m.file",
        "url": uri,
        "filename": file.name,
        "info": info,
        **(worded(caption) if caption else {"body": file.name}),
    }
    if family == "image":
        info |= _dimensions(file.data)
    elif (duration := _opus_milliseconds(file.data)) is not None:
        info["duration"] = duration
        content["org.matrix.msc1767.audio"] = {"duration": duration}
        content["org.matrix.msc3245.voice"] = {}  # what makes the apps show a voice note
    return content


def edit_of(event_id: str, content: Content) -> Content:
    """The outer part is for apps that know no edits. It mentions nobody, so it makes no sound."""
    return {
        "msgtype": "m.notice",
        "body": f"* {content['body']}",
        "m.mentions": {},
        "m.new_content": content,
        "m.relates_to": {"rel_type": "m.replace", "event_id": event_id},
        OWN_KEY: content[OWN_KEY],
    }


def _dimensions(data: bytes) -> Content:
    """The apps keep room for a picture by these, and manage without."""
    from PIL import Image

    try:
        width, height = Image.open(BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF")).size
    except (OSError, Image.DecompressionBombError):
        return {}
    return {"w": width, "h": height}


def _opus_milliseconds(data: bytes) -> int | None:
    """None unless it is Ogg/Opus, whose last page says how many samples have gone by."""
    last = data.rfind(b"OggS\0")
    if not data.startswith(b"OggS") or data[28:36] != b"OpusHead" or not 0 < last < len(data) - 14:
        return None
    (skipped,) = struct.unpack_from("<H", data, 38)
    (samples,) = struct.unpack_from("<q", data, last + 6)
    return min(max(int(samples - skipped) // _OPUS_RATE, 0), 2**31)
