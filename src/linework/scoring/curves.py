"""From matched pixel counts to ODS, OIS and AP."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_RESAMPLINGS = 1000


class Point(NamedTuple):
    """A place on a precision-recall curve."""

    threshold: float
    recall: float
    precision: float
    f: float


@dataclass(frozen=True)
class Score:
    ods: float
    """The best F with one threshold for all pictures."""
    ois: float
    """F with each picture at its own best threshold."""
    ap: float
    """The area under the precision-recall curve."""
    threshold: float
    """The threshold that gives ODS."""
    recall: float
    precision: float
    ois_recall: float = field(repr=False)
    ois_precision: float = field(repr=False)
    images: int
    nms: bool
    """Whether the maps were suppressed before scoring."""
    curve: tuple[Point, ...] = field(repr=False)
    pictures: dict[str, Point] = field(repr=False)
    """Each picture's own best point, by name."""
    ods_interval: tuple[float, float] | None = None
    """Where ODS would lie, 95 times in 100, on another draw of as many pictures."""
    crispness: float | None = None
    """ODS with no NMS and no skeletonising."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    """How the maps and the truth were understood."""

    def __str__(self) -> str:
        interval = " (95% interval {:.4f} to {:.4f})".format(*self.ods_interval) if self.ods_interval else ""
        crispness = "" if self.crispness is None else f"  crispness {self.crispness:.4f}"
        return f"ODS {self.ods:.4f}{interval}  OIS {self.ois:.4f}  AP {self.ap:.4f}{crispness}"

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON, without the curve and the single pictures."""
        return {key: value for key, value in vars(self).items() if key not in ("curve", "pictures")}


def summarise(
    counts: NDArray[np.int64],
    names: Sequence[str],
    levels: NDArray[np.float64],
    *,
    nms: bool,
    bootstrap: bool,
) -> Score:
    """`counts` is (pictures, thresholds, 4), each picture's as `Protocol.count` gives them."""
    recall, precision, f = _rates(counts.sum(axis=0))
    best = best_point(counts.sum(axis=0), levels)
    own_best = [own[_rates(own)[2].argmax()] for own in counts]
    ois_recall, ois_precision, ois = map(float, _rates(np.sum(own_best, axis=0)))
    return Score(
        ods=best.f,
        ois=ois,
        ap=_average_precision(recall, precision),
        threshold=best.threshold,
        recall=best.recall,
        precision=best.precision,
        ois_recall=ois_recall,
        ois_precision=ois_precision,
        images=len(counts),
        nms=nms,
        curve=tuple(Point(*row) for row in np.column_stack([levels, recall, precision, f]).tolist()),
        pictures={name: best_point(own, levels) for name, own in zip(names, counts, strict=True)},
        ods_interval=_ods_interval(counts, levels) if bootstrap else None,
    )


def best_point(counts: NDArray[np.int64], levels: NDArray[np.float64]) -> Point:
    return best_on_curve(levels, *_rates(counts)[:2])


def point_at(counts: NDArray[np.int64], threshold: float) -> Point:
    """From the four counts at one threshold."""
    return Point(threshold, *map(float, _rates(counts)))


def best_on_curve(
    levels: NDArray[np.float64], recall: NDArray[np.float64], precision: NDArray[np.float64]
) -> Point:
    """The best F among 100 points from each threshold to the next, both ends counted."""
    steps = np.arange(len(levels))
    between = np.linspace(0, steps[-1], 99 * steps[-1] + 1)
    levels, recall, precision = (np.interp(between, steps, column) for column in (levels, recall, precision))
    f = f_measure(recall, precision)
    return Point(*(float(column[f.argmax()]) for column in (levels, recall, precision, f)))


def f_measure(recall: NDArray[np.float64], precision: NDArray[np.float64]) -> NDArray[np.float64]:
    return _ratio(2 * recall * precision, recall + precision)


def _ratio(part: NDArray[Any], whole: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(part / np.where(whole == 0, 1, whole))


def _rates(counts: NDArray[np.int64]) -> tuple[NDArray[np.float64], ...]:
    recall, precision = _ratio(counts[..., 0], counts[..., 1]), _ratio(counts[..., 2], counts[..., 3])
    return recall, precision, f_measure(recall, precision)


def _average_precision(recall: NDArray[np.float64], precision: NDArray[np.float64]) -> float:
    recalls, first = np.unique(recall, return_index=True)
    if len(recalls) < 2:
        return 0.0
    return float(np.interp(np.arange(101) / 100, recalls, precision[first], left=0, right=0).sum() / 100)


def _ods_interval(counts: NDArray[np.int64], levels: NDArray[np.float64]) -> tuple[float, float]:
    """The percentile bootstrap over pictures. Each resampling picks its own best threshold."""
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLINGS))
    low, high = np.percentile([best_point(counts[draw].sum(axis=0), levels).f for draw in draws], [2.5, 97.5])
    return float(low), float(high)
