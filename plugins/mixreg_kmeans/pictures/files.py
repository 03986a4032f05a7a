"""Reading, arranging and writing pictures."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps, UnidentifiedImageError

from mixreg.errors import InputError
from mixreg.files import written_whole
from mixreg.limits import require_memory
from mixreg.notices import notice

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP"}
"""Those that keep every colour and degree of transparency exactly."""
JPEG_SUFFIXES = (".jpg", ".jpeg")
_SAVING: dict[str, dict[str, int]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
}
_BYTES_PER_PIXEL = 40
_PANEL_SIDES = 160, 1200


def read(path: Path) -> Image.Image:
    """The picture in a file, as `upright_8_bit` gives it."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as image,
        ):
            n_bytes = _BYTES_PER_PIXEL * image.width * image.height
            require_memory(n_bytes, f"Quantising {path}", "Scale the picture down first.")
            if getattr(image, "is_animated", False) and image.format != "MPO":
                notice(f"{path} has several frames; the first is used")
            return upright_8_bit(image)
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a picture that Pillow reads, such as PNG or JPEG."
        ) from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from None


def upright_8_bit(image: Image.Image) -> Image.Image:
    """A copy as a viewer shows it: turned as its camera asks, and in mode L, LA, RGB or RGBA."""
    profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode == "F" or image.mode.startswith("I"):
        image = _deep_grey_in_8_bits(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    image = image.convert(f"{mode}A" if image.has_transparency_data else mode)
    image.info = {"icc_profile": profile} if profile else {}
    return image


def _deep_grey_in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would turn every level above 255 white."""
    levels, white = np.asarray(image), 1 if image.mode == "F" else 65535
    if not 0 <= levels.min() <= levels.max() <= white:
        raise InputError(
            f"The grey levels run from {levels.min()} to {levels.max()}, outside 0 to {white}. "
            "Save the picture with 8 or 16 bits for each pixel."
        )
    grey = Image.fromarray((levels * (255 / white)).round().astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


def panel(image: Image.Image) -> Image.Image:
    """``image`` at a size for a sheet. Taking the nearest pixel adds no colours."""
    least, most = _PANEL_SIDES
    longest = max(image.size)
    factor = min(math.ceil(least / longest), most / longest)
    size = max(1, round(image.width * factor)), max(1, round(image.height * factor))
    return image.resize(size, Image.Resampling.NEAREST)


def sheet(panels: Sequence[Image.Image], captions: Sequence[str]) -> Image.Image:
    """Panels of one size side by side, in lines of up to four, each above its caption."""
    first = panels[0]
    down = math.ceil(len(panels) / 4)
    across = math.ceil(len(panels) / down)
    gap = max(14, first.width // 24)
    cell_width, cell_height = max(first.width, 7 * gap) + gap, first.height + 3 * gap
    page = Image.new(first.mode, (across * cell_width + gap, down * cell_height + gap), "white")
    page.info = dict(first.info)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(gap)
    for place, (picture, caption) in enumerate(zip(panels, captions, strict=True)):
        left, top = gap + place % across * cell_width, gap + place // across * cell_height
        page.paste(picture, (left, top))
        pen.text((left, top + first.height + gap // 2), caption, "black", font)
    return page


def check_destination(path: Path, source: Path, image: Image.Image) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    suffix = path.suffix.lower()
    if path.exists() and path.samefile(source):
        raise InputError(f"{path} is the input, which is never overwritten. Choose another name.")
    if path.is_dir() or suffix not in (*FORMATS, *JPEG_SUFFIXES):
        raise InputError(f"-o must name a file that ends in {', '.join(FORMATS)} or .jpg: {path}")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another place.")
    if suffix in JPEG_SUFFIXES:
        if image.has_transparency_data and np.asarray(image.getchannel("A")).min() < 255:
            raise InputError("JPEG cannot hold this picture's transparency. Write a .png file.")
        notice("JPEG compression adds colours of its own; a .png file keeps the palette exact")


def write(image: Image.Image, path: Path) -> None:
    """Save whole or not at all, to a ``path`` that `check_destination` accepts."""
    kind, profile = FORMATS.get(path.suffix.lower(), "JPEG"), image.info.get("icc_profile")
    if kind == "JPEG":
        image = image.convert(image.mode.removesuffix("A"))
    with written_whole(path) as draft:
        try:
            image.save(draft, kind, icc_profile=profile, **_SAVING.get(kind, {}))
        except ValueError as error:  # The format cannot hold such a picture.
            raise InputError(f"Cannot write {path}: {error}.") from None
