"""How wide binary lines are."""

import numpy as np
from numpy.typing import NDArray

from linework.contours.skeleton import skeleton


def doubled_share(lines: NDArray[np.bool_]) -> float:
    """Full 2x2 blocks for each pixel: near 0 for thin lines, even as staircases, and 0.5 at width two."""
    stacked = lines[1:] & lines[:-1]
    return float(np.count_nonzero(stacked[:, 1:] & stacked[:, :-1]) / max(1, int(np.count_nonzero(lines))))


def mean_width(lines: NDArray[np.bool_]) -> float:
    """Area over length. A filled shape has almost no length, so it comes out very wide."""
    return float(np.count_nonzero(lines) / max(1, int(np.count_nonzero(skeleton(lines)))))
