"""The one path from pixels to a network's input, for training and detection alike."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from linework.contours.holes import filled_from_nearest
from linework.detection.card import MAX_SCALE, Preprocessing, Size
from linework.errors import UsageError
from linework.files.depth import Depth

Pixel = TypeVar("Pixel", np.uint8, np.float32)

# Without this, a long thin strip, once padded, would be far larger than the working size.
_LONGEST_SIDE_IN_SIZES = 16
_FAR_GREY = 224
# Whole boxes are averaged first, until a picture is no less than this many times the size it is to have.
_REDUCING_GAP = 1.5


def check_scales(scales: Sequence[float]) -> None:
    listed = list(scales) if isinstance(scales, Sequence | np.ndarray) else []
    if not listed or not all(isinstance(one, Real) and 0 < float(one) <= MAX_SCALE for one in listed):
        raise UsageError(f"scales must be numbers above 0 and up to {MAX_SCALE}, not {scales!r}")


def working_shape(height: int, width: int, size: Size, scale: float) -> tuple[int, int]:
    """The shape reduced to at most `size` x `size` pixels in all, then scaled."""
    if size != "native":
        scale *= min(1, size / math.sqrt(height * width), _LONGEST_SIDE_IN_SIZES * size / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def resized(pixels: NDArray[Pixel], shape: tuple[int, int]) -> NDArray[Pixel]:
    if pixels.shape[:2] == shape:
        return pixels
    # Pictures must stay sharp. On a map, bicubic overshoot would be clipped, and flatten the ridges.
    method = Image.Resampling.BICUBIC if pixels.ndim == 3 else Image.Resampling.BILINEAR
    height, width = pixels.shape[:2]
    factor = max(1, int(height / shape[0] / _REDUCING_GAP)) if pixels.dtype == np.uint8 else 1
    image = Image.fromarray(_rows_averaged(pixels, factor) if factor > 1 else pixels)
    return np.array(image.resize(shape[::-1], method, (0, 0, width, height / factor), _REDUCING_GAP))


def _rows_averaged(pixels: NDArray[Any], factor: int) -> NDArray[Any]:
    """Pillow would do this too, but takes far longer just to copy a large picture in."""
    whole = len(pixels) - len(pixels) % factor
    sums = pixels[:whole].reshape(-1, factor, *pixels.shape[1:]).sum(1, np.min_scalar_type(256 * factor))
    sums += factor // 2
    sums //= factor
    rest = [pixels[whole:].mean(0, keepdims=True).round()] if whole < len(pixels) else []
    return np.concatenate([sums, *rest], dtype=np.uint8, casting="unsafe")


def extended(
    picture: NDArray[Pixel], preprocessing: Preprocessing
) -> tuple[NDArray[Pixel], tuple[slice, ...]]:
    """The picture with its border repeated outward to a shape that the network takes, and where it lies.

    A reflection would turn a dark strip at a photo's edge into a line.
    """
    border, sides = preprocessing.border, picture.shape[:2]
    margins = np.zeros((picture.ndim, 2), int)
    for axis, side in enumerate(sides):
        padded = max(side + 2 * border, preprocessing.least)
        margins[axis] = border, padded + -padded % preprocessing.multiple - side - border
    inside = tuple(slice(border, border + side) for side in sides)
    return np.pad(picture, margins, mode="edge"), inside


def normalised(picture: NDArray[Any], preprocessing: Preprocessing) -> NDArray[np.float32]:
    """A picture (H, W, 3) or a depth picture (H, W), in 0..255, to the network's (3, H, W)."""
    planes = as_planes(picture).astype(np.float32, order="C")
    normalise(planes, preprocessing)
    return planes


def as_planes(picture: NDArray[Pixel]) -> NDArray[Pixel]:
    return np.broadcast_to(np.atleast_3d(picture).transpose(2, 0, 1), (3, *picture.shape[:2]))


def normalise(planes: Iterable[Any], preprocessing: Preprocessing) -> None:
    """In place, for arrays and tensors alike: R, G and B less their means and over their deviations."""
    for plane, mean, deviation in zip(planes, preprocessing.mean, preprocessing.std, strict=True):
        plane -= mean
        plane /= deviation


def depth_picture(depth: Depth) -> NDArray[np.float32]:
    """Depth in any unit as grey in 0..255, with each hole filled from its nearest reading."""
    holes = np.isnan(depth)
    # A percentile, so that a few wild readings do not darken all the rest.
    far = np.quantile(depth[~holes], 0.99)
    if holes.any():
        depth = filled_from_nearest(depth, holes)
    return np.minimum(depth / far * _FAR_GREY, 255).astype(np.float32)
