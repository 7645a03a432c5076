"""A map made at the working size, brought back to the size of its picture."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_REACH = 2
# A Gaussian ridge to this power is half as wide.
_GREATEST_POWER = 4
# So many pixels stay in a core's cache from one operation to the next.
_CACHED = 2**15


def enlarged(edges: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    """Lines keep their strength and their place, and grow only half as wide as a plain resize would."""
    if edges.shape == shape:
        return edges
    between = (min(shape[0], 2 * edges.shape[0]), min(shape[1], 2 * edges.shape[1]))
    # Bicubic finds a peak that lies between pixels, so that it is not taken for a flank.
    peaked = np.asarray(Image.fromarray(edges).resize(between[::-1], Image.Resampling.BICUBIC))
    heights = peaked / (_resized(_crests(edges), between) + 1e-9)
    power = min(shape[0] * shape[1] / edges.size, _GREATEST_POWER)
    narrowing = np.exp((power - 1) * np.log(heights.clip(1e-9, 1)))  # NumPy's power is far slower.
    return _resized(_resized(edges, between) * narrowing, shape)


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


def _resized(edges: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    """Bilinear, as Pillow's is, but quicker and without its three copies of the whole."""
    return _stretched(_stretched(edges.T, shape[1]).T, shape[0])


def _stretched(edges: NDArray[np.float32], height: int) -> NDArray[np.float32]:
    edges = np.ascontiguousarray(edges)
    slopes = np.diff(edges, axis=0, append=edges[-1:])
    places = ((np.arange(height) + 0.5) * len(edges) / height - 0.5).clip(0)
    above, parts = places.astype(np.intp), (places % 1).astype(np.float32)[:, None]
    result, rows = np.empty((height, edges.shape[1]), np.float32), max(1, _CACHED // edges.shape[1])
    for top in range(0, height, rows):
        band = slice(top, top + rows)
        np.multiply(slopes[above[band]], parts[band], out=result[band])
        result[band] += edges[above[band]]
    return result
