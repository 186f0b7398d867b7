"""Making a picture small: as a file, and for one channel's limits. This loads Pillow."""

from dataclasses import replace
from io import BytesIO

from PIL import Image

from fold.kernel.document import File

_MOST_SPAN = 10_000  # pixels of width plus height, which is all that Telegram takes
_LEAST_SIDE = 640  # pixels on the longer side; below that, a page's text cannot be read
_STEP = 0.85


def shrink_png(data: bytes, height: int) -> bytes:
    """The top of a flat-coloured picture with a palette, in about a third of the bytes."""
    whole = Image.open(BytesIO(data))
    # Harder compression takes a third longer, and saves 2%.
    return _encode(_paletted(whole.crop((0, 0, whole.width, height))), "PNG", compress_level=4)


def fit_image(file: File, most_bytes: int, *, true_colour: bool = False) -> File | None:
    """A PNG or JPEG of at most `most_bytes`; None if it is neither, or would be illegible.

    It gives up colours before pixels. With `true_colour`, the result is 8-bit RGB or RGBA.
    """
    try:
        source = Image.open(BytesIO(file.data), formats=("PNG", "JPEG"))
        source.load()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None
    small_enough = len(file.data) <= most_bytes and sum(source.size) <= _MOST_SPAN
    if small_enough and (not true_colour or _is_true_colour(source, file.data)):
        return file

    whole = source.convert("RGBA" if source.has_transparency_data else "RGB")
    scale = min(1.0, _MOST_SPAN / sum(whole.size))
    while True:
        size = (max(1, int(whole.width * scale)), max(1, int(whole.height * scale)))
        image = whole.resize(size, Image.Resampling.LANCZOS)
        if source.format == "JPEG":
            data = _encode(image, "JPEG")
        elif len(data := _encode(image, "PNG")) > most_bytes or not true_colour:
            few = _paletted(image)
            data = _encode(few.convert(image.mode) if true_colour else few, "PNG")
        if len(data) <= most_bytes:
            return replace(file, data=data)
        scale *= _STEP
        if max(whole.size) * scale < _LEAST_SIDE:
            return None


def _is_true_colour(image: Image.Image, data: bytes) -> bool:
    # Pillow reads a 16-bit PNG as RGB too; byte 24 is the header's bit depth.
    return image.mode in ("RGB", "RGBA") and (image.format != "PNG" or data[24] == 8)


def _paletted(image: Image.Image) -> Image.Image:
    return image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


def _encode(image: Image.Image, kind: str, **how: int) -> bytes:
    out = BytesIO()
    image.save(out, kind, **how)
    return out.getvalue()
