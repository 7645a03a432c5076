"""Soft contours to lines one pixel wide."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linework.contours.chains import Chains, chains_of
from linework.contours.compiled import compiled
from linework.contours.peaks import SLACK, is_peak, peak_offset
from linework.contours.skeleton import skeleton
from linework.errors import LineworkError

# An 8-bit map would show nothing fainter.
_FAINTEST = 1 / 255
_WINDOW = 2
_GAP_SHARE = 0.8
_MARGIN = _WINDOW + 1
# On a wide ridge the window sees a slope along the line, and none across it. Such a map is reduced first.
_WIDEST_DEVIATION, _REDUCED_DEVIATION = 2.8, 2
_SMALLEST_REDUCED = 448
_SAMPLED_LINES = 64
_GAUSSIAN_RATIO = 1.38


class Ridges(NamedTuple):
    """The crests of a map, found at a scale at which its lines are a few pixels wide."""

    chains: Chains
    points: NDArray[np.float64]
    """(N, 2): for each of the chains' pixels, the crest's exact x and y at that scale."""
    strengths: NDArray[np.float32]
    stretch: NDArray[np.float64]
    """From that scale to the map's, along x and y."""

    def in_map(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return (points + 0.5) * self.stretch - 0.5


def thin(edges: ArrayLike) -> NDArray[np.float32]:
    """Non-maximum suppression: a map's own values on its ridges, one pixel wide, and zero elsewhere.

    `edges` is (H, W): floats in [0, 1], or 8-bit. Lines reach the border.
    """
    strength = checked_map(edges)
    if (small := _narrowed(strength)) is strength:
        return strength * _crest_lines(np.pad(strength, _MARGIN, mode="edge"))
    ridges = _ridges_of(small, strength.shape, _FAINTEST)
    lines = np.zeros(strength.shape, np.bool_)
    _draw(lines, ridges.in_map(ridges.points), ridges.chains.bounds)
    return strength * skeleton(lines)


def find_ridges(strength: NDArray[np.float32], faintest: float) -> Ridges:
    return _ridges_of(_narrowed(strength), strength.shape, faintest)


def checked_map(edges: ArrayLike) -> NDArray[np.float32]:
    values: NDArray[Any] = np.asarray(edges)
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "biuf":
        raise LineworkError(f"a map is (H, W) numbers, not {values.dtype} of shape {values.shape}")
    strength = np.ascontiguousarray(
        values / np.float32(255) if values.dtype == np.uint8 else values, np.float32
    )
    if not (strength.min() >= 0 and strength.max() <= 1):
        raise LineworkError(
            f"a map's values lie in [0, 1], not from {strength.min():g} to {strength.max():g}"
        )
    return strength


def _narrowed(strength: NDArray[np.float32]) -> NDArray[np.float32]:
    """The map itself, or a smaller one if it is large and its lines are wide."""
    most = min(math.sqrt(strength.size) / _SMALLEST_REDUCED, min(strength.shape) / 16)
    if most <= 1 or (deviation := _deviation(strength)) <= _WIDEST_DEVIATION:
        return strength
    width, height = (round(side / min(deviation / _REDUCED_DEVIATION, most)) for side in strength.shape[::-1])
    return _box_means(strength, height, width)


@compiled
def _box_means(strength: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    """Pillow would take longer to copy a large map in."""
    rows = (np.linspace(0, strength.shape[0], height + 1) + 0.5).astype(np.intp)
    columns = (np.linspace(0, strength.shape[1], width + 1) + 0.5).astype(np.intp)
    means = np.empty((height, width), np.float32)
    for y in range(height):
        sums = np.zeros(strength.shape[1], np.float32)
        for row in range(rows[y], rows[y + 1]):
            for x in range(len(sums)):
                sums[x] += strength[row, x]
        for x in range(width):
            area = (rows[y + 1] - rows[y]) * (columns[x + 1] - columns[x])
            means[y, x] = sums[columns[x] : columns[x + 1]].sum() / area
    return means


def _deviation(strength: NDArray[np.float32]) -> float:
    """That of a Gaussian ridge whose flanks are as steep as the map's. A flat top does not count."""
    step = max(1, min(strength.shape) // _SAMPLED_LINES)
    here, right, below = strength[:-1:step, :-1], strength[:-1:step, 1:], strength[1::step, :-1]
    slope = np.hypot(right - here, below - here)
    rise, steepness = float((here * here * slope).sum()), float((here * slope * slope).sum())
    return rise / (_GAUSSIAN_RATIO * steepness) if steepness else 0


def _ridges_of(small: NDArray[np.float32], shape: tuple[int, ...], faintest: float) -> Ridges:
    padded = np.pad(small, _MARGIN, mode="edge")
    chains = chains_of(_crest_lines(padded) & (small >= faintest))
    x, y = chains.pixels.T
    points = _exact(padded, chains.pixels)
    # A line that reaches the small map's border must reach the large one's.
    last = np.array(small.shape[::-1]) - 1
    stretch = np.array(shape[::-1]) / (last + 1)
    rim, ends = 0.5 - 0.5 / stretch, np.concatenate([chains.bounds[:-1], chains.bounds[1:] - 1])
    points[ends] = np.select(
        [chains.pixels[ends] == 0, chains.pixels[ends] == last], [-rim, last + rim], points[ends]
    )
    return Ridges(chains, points.clip(-rim, last + rim), small[y, x], stretch)


def _crest_lines(padded: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A crest that falls between two pixels, or is flat on top, is more than one pixel wide at first."""
    framed = np.pad(skeleton(_crests(padded)), _MARGIN)
    _close_gaps(framed, padded)
    return framed[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@compiled
def _close_gaps(lines: NDArray[np.bool_], strength: NDArray[np.float32]) -> None:
    """Where a ridge climbs steeply, one pixel of it can lose to a neighbour. Put it back between two ends."""
    ends = lines.copy()
    rows, columns = np.nonzero(lines)
    for y, x in zip(rows, columns):  # noqa: B905 - numba's zip has no `strict`.
        ends[y, x] = lines[y - 1 : y + 2, x - 1 : x + 2].sum() <= 2
    for y, x in zip(rows, columns):  # noqa: B905
        for around in range(9 if ends[y, x] else 0):
            v, u = y + around // 3 - 1, x + around % 3 - 1
            near = (slice(v - 1, v + 2), slice(u - 1, u + 2))
            if lines[near].sum() == ends[near].sum() == 2 and strength[v, u] >= _GAP_SHARE * strength[y, x]:
                lines[v, u] |= _apart(ends[near])


@compiled
def _apart(pair: NDArray[np.bool_]) -> bool:
    rows, columns = np.nonzero(pair)
    return bool(max(abs(rows[0] - rows[1]), abs(columns[0] - columns[1])) == 2)


@compiled
def _crests(padded: NDArray[np.float32]) -> NDArray[np.bool_]:
    crests = np.zeros((padded.shape[0] - 2 * _MARGIN, padded.shape[1] - 2 * _MARGIN), np.bool_)
    for y in range(_MARGIN, padded.shape[0] - _MARGIN):
        for x in range(_MARGIN, padded.shape[1] - _MARGIN):
            here = padded[y, x]
            across = max(padded[y, x - 1], padded[y, x + 1])
            down = max(padded[y - 1, x], padded[y + 1, x])
            # Most pixels lie on a slope along both axes, and need no closer look.
            if here >= _FAINTEST and here * SLACK >= min(across, down):
                crests[y - _MARGIN, x - _MARGIN] = is_peak(padded, y, x, _normal(padded, y, x))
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


@compiled
def _exact(padded: NDArray[np.float32], pixels: NDArray[np.intp]) -> NDArray[np.float64]:
    points = np.empty(pixels.shape)
    for index in range(len(pixels)):
        x, y = pixels[index]
        normal = _normal(padded, y + _MARGIN, x + _MARGIN)
        offset = peak_offset(padded, y + _MARGIN, x + _MARGIN, normal)
        points[index, 0], points[index, 1] = x + offset * math.cos(normal), y + offset * math.sin(normal)
    return points


@compiled
def _draw(lines: NDArray[np.bool_], points: NDArray[np.float64], bounds: NDArray[np.intp]) -> None:
    for chain in range(len(bounds) - 1):
        for index in range(bounds[chain], bounds[chain + 1] - 1):
            x, y = points[index]
            dx, dy = points[index + 1, 0] - x, points[index + 1, 1] - y
            steps = int(max(abs(dx), abs(dy))) + 1
            for step in range(steps + 1):
                lines[int(y + dy * step / steps + 0.5), int(x + dx * step / steps + 0.5)] = True
