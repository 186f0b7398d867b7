import random
from io import BytesIO

import pytest
from PIL import Image

from fold.kernel.document import File
from fold.renderers.pictures import fit_image, shrink_png


def picture(size=(1280, 896), mode="RGB", kind="PNG"):
    noise = Image.frombytes("RGB", (160, 112), random.Random(1).randbytes(160 * 112 * 3))
    out = BytesIO()
    noise.resize(size, Image.Resampling.BILINEAR).convert(mode).save(out, kind)
    return File("p", f"image/{kind.lower()}", out.getvalue())


def opened(file):
    return Image.open(BytesIO(file.data))


def test_a_picture_within_the_limits_is_untouched():
    file = picture((200, 100), "P")
    assert fit_image(file, len(file.data)) is file


def test_true_colour_expands_a_palette_and_keeps_every_pixel():
    file = picture((200, 100), "P")
    fitted = fit_image(file, 10**6, true_colour=True)
    assert (opened(fitted).mode, fitted.data[24]) == ("RGB", 8)
    assert opened(fitted).tobytes() == opened(file).convert("RGB").tobytes()


def test_colours_go_before_pixels():
    file = picture()
    assert opened(fit_image(file, len(file.data) - 1)).size == (1280, 896)
    assert len(shrink_png(file.data, 896)) < len(file.data) / 2


@pytest.mark.parametrize(("kind", "true_colour"), [("PNG", False), ("PNG", True), ("JPEG", True)])
def test_a_tight_limit_scales_it_down(kind, true_colour):
    file = picture((900, 630), kind=kind)
    most = len(fit_image(file, len(file.data) - 1, true_colour=true_colour).data) - 1
    fitted = fit_image(file, most, true_colour=true_colour)
    image = opened(fitted)
    assert len(fitted.data) <= most and 640 <= image.width < 900
    assert (image.format, image.mode == "RGB") == (kind, true_colour)


def test_width_and_height_come_to_at_most_ten_thousand():
    assert sum(opened(fit_image(picture((10_400, 60)), 10**8)).size) <= 10_000


def test_what_cannot_be_made_to_fit_or_is_no_picture_gives_none():
    assert fit_image(picture((700, 400)), 500) is None
    assert fit_image(File("p.png", "image/png", b"not a picture"), 500) is None
    assert fit_image(File("p.png", "image/png", picture().data[:900]), 500) is None
