"""The one path from pixels to a network's input, for training and detection alike."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from linework.detection.card import Preprocessing
from linework.files.pictures import Picture

Pixel = TypeVar("Pixel", np.uint8, np.float32)

# Without this, a long thin strip, once padded, would be far larger than the working size.
_LONGEST_SIDE_IN_SIZES = 16


def working_shape(height: int, width: int, size: int, scale: float) -> tuple[int, int]:
    """The shape reduced to at most `size` x `size` pixels in all, then scaled."""
    scale *= min(1, size / math.sqrt(height * width), _LONGEST_SIDE_IN_SIZES * size / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def resized(pixels: NDArray[Pixel], shape: tuple[int, int]) -> NDArray[Pixel]:
    if pixels.shape[:2] == shape:
        return pixels
    # Pictures must stay sharp. On a map, bicubic overshoot would be clipped, and flatten the ridges.
    method = Image.Resampling.BICUBIC if pixels.ndim == 3 else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(pixels).resize(shape[::-1], method, reducing_gap=3))


def extended(picture: Picture, preprocessing: Preprocessing) -> tuple[Picture, tuple[slice, ...]]:
    """The picture with its border repeated outward to a shape that the network takes, and where it lies.

    A reflection would turn a dark strip at a photo's edge into a line.
    """
    border, sides = preprocessing.border, picture.shape[:2]
    margins = [(border, border + -(side + 2 * border) % preprocessing.multiple) for side in sides]
    inside = tuple(slice(border, border + side) for side in sides)
    return np.pad(picture, [*margins, (0, 0)], mode="edge"), inside


def normalised(picture: NDArray[Any], preprocessing: Preprocessing) -> NDArray[np.float32]:
    """(H, W, 3) in 0..255 to (3, H, W), less the mean and over the deviation."""
    planes = picture.transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= np.array(preprocessing.mean, np.float32)[:, None, None]
    planes /= np.array(preprocessing.std, np.float32)[:, None, None]
    return planes
