"""A map made at the working size, brought back to the size of its picture."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_REACH = 2
# A Gaussian ridge to this power is half as wide.
_GREATEST_POWER = 4


def enlarged(edges: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    """Lines keep their strength and their place, and grow only half as wide as a plain resize would."""
    if edges.shape == shape:
        return edges
    between = (min(shape[0], 2 * edges.shape[0]), min(shape[1], 2 * edges.shape[1]))
    # Bicubic finds a peak that lies between pixels, so that it is not taken for a flank.
    heights = _resized(edges, between, Image.Resampling.BICUBIC) / (_resized(_crests(edges), between) + 1e-9)
    power = min(shape[0] * shape[1] / edges.size, _GREATEST_POWER)
    return _resized(_resized(edges, between) * heights.clip(0, 1) ** np.float32(power - 1), shape)


def _crests(edges: NDArray[np.float32]) -> NDArray[np.float32]:
    """The height of the ridge that each pixel is on. Looking along the ridge too would make beads of it."""
    padded, (height, width) = np.pad(edges, _REACH, mode="edge"), edges.shape

    def shifted(dy: int, dx: int) -> NDArray[np.float32]:
        return padded[_REACH + dy : _REACH + dy + height, _REACH + dx : _REACH + dx + width]

    steepest, crests = np.full_like(edges, -1), edges
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        line = [shifted(k * dy, k * dx) for k in range(-_REACH, _REACH + 1)]
        highest = reduce(np.maximum, line)
        fall = (2 * highest - line[0] - line[-1]) / np.hypot(dy, dx, dtype=np.float32)
        crests, steepest = np.where(fall > steepest, highest, crests), np.maximum(fall, steepest)
    return crests


def _resized(
    edges: NDArray[np.float32], shape: tuple[int, int], method: Image.Resampling = Image.Resampling.BILINEAR
) -> NDArray[np.float32]:
    """In bands, since Pillow would hold three copies of the whole."""
    image, result = Image.fromarray(edges), np.empty(shape, np.float32)
    rows, stretch = max(1, 2**20 // shape[1]), shape[0] / image.height
    for top in range(0, shape[0], rows):
        band = result[top : top + rows]
        box = (0, top / stretch, image.width, min(image.height, (top + len(band)) / stretch))
        band[:] = np.asarray(image.resize(band.shape[::-1], method, box))
    return result
