"""Soft contours to lines one pixel wide."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linework.contours.compiled import compiled
from linework.contours.peaks import SLACK, is_peak
from linework.contours.skeleton import skeleton
from linework.errors import LineworkError

# An 8-bit map would show nothing fainter.
_FAINTEST = 1 / 255
_WINDOW = 2


def thin(edges: ArrayLike) -> NDArray[np.float32]:
    """Non-maximum suppression: a map's own values on its ridges, one pixel wide, and zero elsewhere.

    `edges` is (H, W): floats in [0, 1], or 8-bit. Lines reach the border.
    """
    values: NDArray[Any] = np.asarray(edges)
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "biuf":
        raise LineworkError(f"a map is (H, W) numbers, not {values.dtype} of shape {values.shape}")
    strength = np.ascontiguousarray(values / 255 if values.dtype == np.uint8 else values, np.float32)
    if not (strength.min() >= 0 and strength.max() <= 1):
        raise LineworkError(
            f"a map's values lie in [0, 1], not from {strength.min():g} to {strength.max():g}"
        )
    # A crest that falls between two pixels, or is flat on top, is still more than one pixel wide.
    return strength * skeleton(_crests(np.pad(strength, _WINDOW + 1, mode="edge")))


@compiled
def _crests(padded: NDArray[np.float32]) -> NDArray[np.bool_]:
    margin = _WINDOW + 1
    crests = np.zeros((padded.shape[0] - 2 * margin, padded.shape[1] - 2 * margin), np.bool_)
    for y in range(margin, padded.shape[0] - margin):
        for x in range(margin, padded.shape[1] - margin):
            here = padded[y, x]
            across = max(padded[y, x - 1], padded[y, x + 1])
            down = max(padded[y - 1, x], padded[y + 1, x])
            # Most pixels lie on a slope along both axes, and need no closer look.
            if here >= _FAINTEST and here * SLACK >= min(across, down):
                crests[y - margin, x - margin] = is_peak(padded, y, x, _normal(padded, y, x))
    return crests


@compiled
def _normal(strength: NDArray[np.float32], y: int, x: int) -> float:
    """The main direction of the gradients nearby. Unlike curvature, it holds on a wide ridge's flanks too."""
    xx = xy = yy = 0.0
    for v in range(y - _WINDOW, y + _WINDOW + 1):
        for u in range(x - _WINDOW, x + _WINDOW + 1):
            dx, dy = strength[v, u + 1] - strength[v, u - 1], strength[v + 1, u] - strength[v - 1, u]
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    return 0.5 * math.atan2(2 * xy, xx - yy)
