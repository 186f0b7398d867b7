"""Files both ways: made into what WhatsApp takes, and fetched only from its own hosts."""

import mimetypes
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, ValidationError

from fold.channels.api import Failed
from fold.channels.http import attempt, broken, chunks, garbled, refused
from fold.channels.whatsapp.errors import refusal
from fold.kernel.document import File

_MB = 1_000_000
_OGG = ("audio/ogg", "audio/ogg; codecs=opus", "audio/opus")
_TEXT = ("text/plain", "text/markdown", "text/csv", "text/html", "application/json")
FILES = {
    **dict.fromkeys(("image/png", "image/jpeg"), 5 * _MB),
    **dict.fromkeys((*_OGG, "audio/mpeg", "audio/mp4", "audio/aac", "audio/amr"), 16 * _MB),
    **dict.fromkeys((*_TEXT, "application/pdf"), 100 * _MB),
}
LARGEST_DOWNLOAD = 32 * _MB  # it is held in memory
_MEDIA_HOSTS = ("lookaside.fbsbx.com", "mmg.whatsapp.net")
_SUFFIXES = {"audio/ogg": ".ogg", "audio/mp4": ".m4a", "image/webp": ".webp"}


@dataclass(frozen=True, slots=True)
class Uploaded:
    kind: str  # image, audio or document
    fields: dict[str, object]


class _Stored(BaseModel):
    id: str


class _Located(BaseModel):
    url: str


def upload(client: httpx2.Client, sender: str, file: File) -> Uploaded | Failed:
    kind, fields = "document", dict[str, object](filename=file.name)
    if file.media_type.startswith(("image/", "audio/")):
        kind, fields = file.media_type[:5], {}
    if file.media_type in _OGG:
        if b"OpusHead" not in file.data[:128]:
            return Failed("bad_media", f"{file.name} must hold Opus for WhatsApp to play it.", None)
        file, fields = replace(file, media_type="audio/ogg"), {"voice": True}
    elif file.media_type in _TEXT:
        file = replace(file, media_type="text/plain")
    form = {"messaging_product": "whatsapp", "type": file.media_type}
    parts = {"file": (file.name, file.data, file.media_type)}
    response = attempt(client, "POST", f"/{sender}/media", data=form, files=parts)
    if isinstance(response, Failed) or not response.is_success:
        failed = response if isinstance(response, Failed) else refusal(response)
        return replace(failed, unknown=False)  # an upload shows the person nothing
    try:
        return Uploaded(kind, {"id": _Stored.model_validate_json(response.content).id, **fields})
    except ValidationError:
        return replace(garbled("WhatsApp"), unknown=False)


def download(client: httpx2.Client, media_id: str, name: str, media_type: str) -> File | Failed:
    """`name` gets a suffix if it has none. A failure that waiting cannot mend has no retry."""
    response = attempt(client, "GET", f"/{quote(media_id, safe='', errors='replace')}")
    if isinstance(response, Failed):
        return response
    if not response.is_success:
        return refusal(response)
    try:
        url = httpx2.URL(_Located.model_validate_json(response.content).url)
    except (ValidationError, httpx2.InvalidURL):
        return garbled("WhatsApp")
    if not trusted(url, client.base_url):
        detail = f"The file is at {url.host}, which is neither WhatsApp nor api_base."
        return Failed("foreign_media", detail, None)
    data = bytearray()
    try:
        with client.stream("GET", url) as stream:
            if not stream.is_success:
                return refused(stream)
            for chunk in chunks(stream):
                data += chunk
                if len(data) > LARGEST_DOWNLOAD:
                    detail = f"The file is over {LARGEST_DOWNLOAD // _MB} MB; send a smaller one."
                    return Failed("too_large", detail, None)
    except httpx2.RequestError as error:
        return broken(client, error)
    bare = media_type.partition(";")[0].strip()
    suffix = "" if "." in name else _SUFFIXES.get(bare) or mimetypes.guess_extension(bare) or ""
    return File(name + suffix, bare, bytes(data))


def trusted(url: httpx2.URL, base: httpx2.URL) -> bool:
    """Whether the token, which a download carries, may go there."""
    if (url.scheme, url.netloc) == (base.scheme, base.netloc):
        return True
    # A client for a plain-HTTP `api_base` checks no certificates.
    return url.scheme == base.scheme == "https" and url.host in _MEDIA_HOSTS and url.port is None
