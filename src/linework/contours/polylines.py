"""A contour map as smooth, simplified polylines."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from linework.contours.compiled import compiled
from linework.contours.drawing import check_threshold
from linework.contours.ridges import checked_map, find_ridges
from linework.contours.strokes import Stroke, strokes_of

# A line goes on through spots this much weaker than the threshold.
_WEAK_SHARE = 0.3
# In pixels, at the ridges' own scale.
_SHORTEST = 10
_FEWEST_STRONG = 6
_TOLERANCE = 0.3
_SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16


def trace(edges: ArrayLike, *, threshold: float = 0.35) -> list[NDArray[np.float64]]:
    """The lines of a map that reach `threshold`, longest first, each as (N, 2) of x and y.

    Whole numbers are the centres of pixels. A closed line ends on its first point.
    """
    check_threshold(threshold)
    ridges = find_ridges(checked_map(edges), _WEAK_SHARE * threshold)
    strong, lines = ridges.strengths >= threshold, []
    for stroke in strokes_of(ridges):
        if len(stroke.indices) >= _SHORTEST and np.count_nonzero(strong[stroke.indices]) >= _FEWEST_STRONG:
            points = ridges.points[_trimmed(stroke, strong)]
            if len(points) >= _SHORTEST:
                lines.append(_smoothed(points, closed=stroke.closed))
    return [ridges.in_map(line[_corners(line)]) for line in sorted(lines, key=len, reverse=True)]


def _trimmed(stroke: Stroke, strong: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Weak spots join a line to itself and to others. A weak tail joins nothing."""
    if stroke.closed:
        return stroke.indices
    first, last = np.flatnonzero(strong[stroke.indices])[[0, -1]]
    return stroke.indices[first if stroke.loose[0] else 0 : last + 1 if stroke.loose[1] else None]


def _smoothed(points: NDArray[np.float64], *, closed: bool) -> NDArray[np.float64]:
    smooth: NDArray[np.float64] = ndimage.correlate1d(
        points, _SMOOTHING, 0, mode="wrap" if closed else "nearest"
    )
    if closed:
        return np.vstack([smooth, smooth[:1]])
    smooth[[0, -1]] = points[[0, -1]]
    return smooth


@compiled
def _corners(points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The points that Douglas and Peucker's simplification (1973) keeps."""
    keep = np.zeros(len(points), np.bool_)
    keep[0] = keep[-1] = True
    spans = [(0, len(points) - 1)]
    while len(spans):
        first, last = spans.pop()
        dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        furthest, most = first, _TOLERANCE
        for index in range(first + 1, last):
            x, y = points[index, 0] - points[first, 0], points[index, 1] - points[first, 1]
            along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
            distance = math.hypot(x - along * dx, y - along * dy)
            if distance > most:
                furthest, most = index, distance
        if furthest != first:
            keep[furthest] = True
            spans.append((first, furthest))
            spans.append((furthest, last))
    return keep
