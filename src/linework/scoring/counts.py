"""One map against its truth: how many pixels match at each threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linework.contours.compiled import compiled
from linework.datasets.truth import Truth
from linework.errors import UsageError
from linework.scoring.lines import lines_at
from linework.scoring.matching import match

MAX_THRESHOLDS = 1000


@dataclass(frozen=True)
class Protocol:
    thresholds: int
    tolerance: float

    def __post_init__(self) -> None:
        if not (isinstance(self.thresholds, int | np.integer) and 1 <= self.thresholds <= MAX_THRESHOLDS):
            raise UsageError(
                f"thresholds must be a whole number from 1 to {MAX_THRESHOLDS}, not {self.thresholds}"
            )
        if not 0 <= self.tolerance <= 1:
            raise UsageError(f"tolerance is a share of the diagonal, such as 0.0075, not {self.tolerance}")

    @property
    def levels(self) -> NDArray[np.float64]:
        """Rounded as the original's are: the last bit decides where an 8-bit value such as 85/255 falls."""
        step = 1 / (self.thresholds + 1)
        return np.linspace(step, 1 - step, self.thresholds)

    def radius(self, truth: Truth) -> float:
        return self.tolerance * math.hypot(*truth.shape[1:])

    def count(self, edges: NDArray[np.floating], truth: Truth, *, thinned: bool = True) -> NDArray[np.int64]:
        """(thresholds, 4): truth pixels matched and in all, then predicted pixels matched and in all."""
        lines = lines_at(edges, self.levels[::-1], thinned=thinned)
        partners = np.hstack([match(lines, annotator, self.radius(truth)) for annotator in truth])
        found = np.count_nonzero(partners >= 0, axis=1)
        right = _distinct(partners, len(lines.pixels))
        return np.column_stack([found, np.full_like(found, partners.shape[1]), right, lines.sizes])[::-1]


@compiled
def _distinct(partners: NDArray[np.int32], pixels: int) -> NDArray[np.intp]:
    """How many different predicted pixels each row holds."""
    last_seen = np.full(pixels, -1)
    distinct = np.zeros(len(partners), np.intp)
    for step in range(len(partners)):
        for pixel in partners[step]:
            if pixel >= 0 and last_seen[pixel] != step:
                last_seen[pixel] = step
                distinct[step] += 1
    return distinct
