"""Any picture, as upright 8-bit sRGB."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from linework.errors import LineworkError, explained

Picture: TypeAlias = NDArray[np.uint8]
"""(H, W, 3), RGB."""

PictureSource: TypeAlias = str | os.PathLike[str] | Image.Image | NDArray[Any]

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".webp", ".tif", ".tiff", ".avif"}
)


def open_image(path: Path) -> Image.Image:
    """The decoded file, upright, in the mode that it was saved in."""
    # Pillow's decoders report a damaged file with errors of many kinds.
    with explained(str(path), Exception), path.open("rb") as file:
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            raise LineworkError(f"{path}: not a picture in a known format ({', '.join(FORMATS)})") from None
        except Image.DecompressionBombError:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
            raise LineworkError(f"{path}: larger than the limit of {limit} megapixels") from None
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    return image


def read_picture(source: PictureSource) -> Picture:
    """A path, a PIL image, or a grey, RGB or RGBA array with its channels last."""
    if isinstance(source, np.ndarray):
        return _from_array(source, "the array")
    if isinstance(source, Image.Image):
        with explained("the picture", ValueError):
            return _from_image(ImageOps.exif_transpose(source), "the picture")
    if not isinstance(source, str | os.PathLike):
        raise LineworkError(f"a picture is a path, a PIL image or a NumPy array, not {type(source).__name__}")
    with explained(str(source), ValueError):
        return _from_image(open_image(Path(source)), str(source))


def stored_values(image: Image.Image) -> NDArray[Any]:
    """(H, W) or (H, W, 3) at the file's own depth, with no colour management: for maps and labels."""
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.has_transparency_data:
        image = _flattened(image.convert("RGBA"))
    return np.asarray(image if image.mode in ("1", "L", "RGB") else image.convert("RGB"))


def _from_image(image: Image.Image, name: str) -> Picture:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        return _from_array(np.asarray(image), name)
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = _flattened(image.convert("RGBA"))
    if profile:
        image = _in_srgb(image, profile)
    return _from_array(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), name)


def _flattened(image: Image.Image) -> Image.Image:
    """On white, as viewers show it; on black where white would hide all that is drawn."""
    on_white = Image.new("RGB", image.size, "white")
    on_white.paste(image, mask=image)
    darkest = min(low for low, _ in np.reshape(on_white.getextrema(), (3, 2)))
    return on_white if darkest < 240 else image.getchannel("A")


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError, OSError):  # Viewers, too, pass over a profile that does not fit.
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            return (
                ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return image


def _from_array(pixels: NDArray[Any], name: str) -> Picture:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise LineworkError(f"{name} has shape {pixels.shape}; a picture is (H, W), (H, W, 3) or (H, W, 4)")
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels * np.float32(255 / _white_level(pixels, name))).clip(0, 255).astype(np.uint8)
    if pixels.shape[2] == 4:
        return _from_image(Image.fromarray(pixels), name)
    return pixels if pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def _white_level(pixels: NDArray[Any], name: str) -> int:
    """Wide types often hold fewer bits than they could, so the values say what white is."""
    if pixels.dtype.kind not in "biuf":
        raise LineworkError(f"{name} holds {pixels.dtype} values, not numbers")
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.kind in "bf" and low >= -0.25 and high <= 1.25:  # Resampling overshoots a little.
        return 1
    if low >= 0:
        for bits in (8, 10, 12, 14, 16):
            if high < 2**bits and (pixels.dtype.kind != "f" or high >= 16):
                return int(2**bits - 1)
    raise LineworkError(f"{name} has values from {low:g} to {high:g}; scale them to 0..1 or 0..255")
