"""A map's binary lines at one threshold after another, as the changes between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linework.contours.compiled import compiled
from linework.contours.skeleton import skeletonise


class Lines(NamedTuple):
    pixels: NDArray[np.intp]
    """(N, 2): the y and x of each pixel that is on at some step."""
    toggled: NDArray[np.intp]
    """Indices into `pixels` of those that go on or off, step after step."""
    ends: NDArray[np.intp]
    """Where each step's part of `toggled` ends."""
    sizes: NDArray[np.intp]
    """How many pixels are on at each step."""


def lines_at(edges: NDArray[np.floating], falling: NDArray[np.float64], *, thinned: bool = True) -> Lines:
    """The pixels at or above each threshold, from the highest down, skeletonised if `thinned`."""
    framed, width = np.pad(edges.astype(np.float64), 1).ravel(), edges.shape[1] + 2
    pixels = np.flatnonzero(framed >= falling[-1])
    first_steps = len(falling) - np.searchsorted(falling[::-1], framed[pixels], side="right")
    pixels = pixels[np.argsort(first_steps.astype(np.uint16), kind="stable")]
    lit = np.cumsum(np.bincount(first_steps, minlength=len(falling)))
    changed, ends, sizes = (
        _skeleton_changes(pixels, lit, len(framed), width) if thinned else (pixels, lit, lit)
    )
    ever_on = np.zeros(len(framed), np.bool_)
    ever_on[changed] = True
    places = np.column_stack(np.divmod(np.flatnonzero(ever_on), width)) - 1
    return Lines(places, np.cumsum(ever_on)[changed] - 1, ends, sizes)


@compiled
def _skeleton_changes(
    pixels: NDArray[np.intp], lit: NDArray[np.intp], area: int, width: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The first `lit[step]` of `pixels` are on at each step, in a flattened image with an empty frame."""
    now, before = np.zeros(area, np.bool_), np.zeros(area, np.bool_)
    changed = []
    ends, sizes = np.zeros(len(lit), np.intp), np.zeros(len(lit), np.intp)
    for step in range(len(lit)):
        on = pixels[: lit[step]]
        if step == 0 or lit[step] > lit[step - 1]:
            for pixel in on:
                now[pixel] = True
            skeletonise(now, width, on)
        for pixel in on:
            sizes[step] += now[pixel]
            if now[pixel] != before[pixel]:
                before[pixel] = now[pixel]
                changed.append(pixel)
        ends[step] = len(changed)
    return np.array(changed), ends, sizes
