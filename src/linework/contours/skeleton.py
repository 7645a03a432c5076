"""Binary lines reduced to a width of one pixel.

This is algorithm A1 of Guo and Hall, "Parallel thinning with two-subiteration algorithms" (1989),
which MATLAB's bwmorph(.., 'thin', inf) and skimage.morphology.thin also run.
"""

import numpy as np
from numpy.typing import NDArray

from linework.contours.compiled import compiled


def _removable(neighbourhood: int, turn: int) -> bool:
    """Bit i is the i-th neighbour, anticlockwise from the east. The second turn is the first, rotated."""
    x = [bool(neighbourhood >> (i + 4 * turn) % 8 & 1) for i in range(9)]
    crossings = sum(not x[i] and (x[i + 1] or x[i + 2]) for i in (0, 2, 4, 6))
    pairs = min(sum(x[i] or x[i + 1] for i in range(first, 8, 2)) for first in (0, 1))
    return crossings == 1 and 2 <= pairs <= 3 and not ((x[1] or x[2] or not x[7]) and x[0])


_REMOVABLE = np.array([[_removable(neighbourhood, turn) for neighbourhood in range(256)] for turn in (0, 1)])


def skeleton(lines: NDArray[np.bool_]) -> NDArray[np.bool_]:
    framed = np.ascontiguousarray(np.pad(lines, 1))
    skeletonise(framed.ravel(), framed.shape[1], np.flatnonzero(framed))
    return framed[1:-1, 1:-1]


@compiled
def skeletonise(on: NDArray[np.bool_], width: int, pixels: NDArray[np.intp]) -> None:
    """Thin a flattened image in place. It has an empty frame, and `pixels` lists all that are on.

    A pixel that survives both turns is looked at again only when a neighbour goes, so the time is in
    step with the pixels, however thick the lines.
    """
    around = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    turns_left = np.zeros(len(on), np.uint8)
    for pixel in pixels:
        turns_left[pixel] = 2
    waiting, removed = pixels.copy(), np.empty_like(pixels)
    waiting_count, turn = len(pixels), 0
    while waiting_count:
        kept = removed_count = 0
        for pixel in waiting[:waiting_count]:
            neighbourhood = 0
            for bit in range(8):
                neighbourhood |= on[np.uintp(pixel + around[bit])] << bit
            if _REMOVABLE[turn, neighbourhood]:
                removed[removed_count] = pixel
                removed_count += 1
            else:
                turns_left[pixel] -= 1
                waiting[kept] = pixel
                kept += turns_left[pixel] > 0
        for pixel in removed[:removed_count]:
            on[pixel] = False
        for pixel in removed[:removed_count]:
            for step in around:
                if on[pixel + step]:
                    if turns_left[pixel + step] == 0:
                        waiting[kept] = pixel + step
                        kept += 1
                    turns_left[pixel + step] = 2
        waiting_count, turn = kept, 1 - turn
