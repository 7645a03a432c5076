"""The benchmark's own non-maximum suppression (Dollár and Zitnick, 2015), habits included."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from linework.contours.compiled import compiled
from linework.contours.peaks import is_peak
from linework.files.maps import Map

_FADED_PIXELS = 5


def suppress(edges: NDArray[Any]) -> Map:
    strength = _triangle_blur(edges.astype(np.float32), 1)
    smooth = _triangle_blur(strength, 4)
    slope_y = _slope(smooth, 0)
    xx, xy, yy = _slope(_slope(smooth, 1), 1), _slope(slope_y, 1), _slope(slope_y, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        normals = np.nan_to_num(np.arctan(yy * np.sign(-xy) / (xx + 1e-5)))
    height, width = edges.shape
    return _peaks(strength, normals) * _fade(height)[:, None] * _fade(width)


def _triangle_blur(values: Map, radius: int) -> Map:
    weights = (radius + 1 - abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2
    blurred: Map = ndimage.correlate1d(ndimage.correlate1d(values, weights, 0), weights, 1)
    return blurred


def _slope(values: Map, axis: int) -> Map:
    return np.gradient(values, axis=axis) if values.shape[axis] > 1 else np.zeros_like(values)


def _fade(length: int) -> Map:
    from_start = np.arange(length, dtype=np.float32)
    return np.minimum(np.minimum(from_start, from_start[::-1]) / _FADED_PIXELS, 1)


@compiled
def _peaks(strength: Map, normals: Map) -> Map:
    peaks = np.zeros_like(strength)
    for y in range(strength.shape[0]):
        for x in range(strength.shape[1]):
            if strength[y, x] > 0 and is_peak(strength, y, x, normals[y, x]):
                peaks[y, x] = strength[y, x]
    return peaks
