"""What the network should give, and the price of missing it. Equations are TD-CEDN's."""

import math

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from linework.contours.compiled import compiled
from linework.datasets.truth import Truth
from linework.files.maps import Map
from linework.training.recipe import Loss

_RIDGE_DEVIATIONS = 4  # Further out, a ridge is less than 8 bits can hold.
_USUAL_CONTOUR_SHARE = 0.02


def target_of(truth: Truth, settings: Loss) -> Map:
    """`over3` keeps what three annotators mark, or all of fewer. `all` keeps what any marks."""
    if settings.labels == "soft":
        return soft_target(truth, settings)
    needed = min(3, len(truth)) if settings.labels == "over3" else 1
    return np.asarray(truth.sum(axis=0) >= needed, np.float32)


def soft_target(truth: Truth, settings: Loss) -> Map:
    """A ridge along each annotator's lines, summed so that a `consensus` of them reaches 1.

    Annotators place the same contour a pixel or two apart. Ridges overlap where bare lines would not,
    so the height says how many drew it.
    """
    target = np.zeros(truth.shape[1:], np.float32)
    reach = math.ceil(_RIDGE_DEVIATIONS * settings.line_width)
    distances = np.hypot(*np.indices((2 * reach + 1,) * 2) - reach)
    bump = np.exp(-0.5 * (distances / settings.line_width) ** 2).astype(np.float32)
    for lines in truth:
        ridge = np.zeros(np.add(lines.shape, 2 * reach), np.float32)
        _stamp(ridge, bump, np.argwhere(lines))
        target += ridge[reach:-reach, reach:-reach]
    target /= np.float32(settings.consensus * len(truth))
    return target.clip(max=1)


@compiled
def _stamp(ridge: Map, bump: Map, corners: NDArray[np.intp]) -> None:
    """Lines are so sparse that this beats a distance transform of the picture many times over."""
    for top, left in corners:
        for y in range(len(bump)):
            for x in range(len(bump)):
                ridge[top + y, left + x] = max(ridge[top + y, left + x], bump[y, x])


def contour_loss(logits: Tensor, target: Tensor, labelled: Tensor, settings: Loss) -> Tensor:
    """Eq. 4, for logits (N, 1 + side outputs, H, W), and a target and a mask (N, 1, H, W)."""
    if settings.positive_weight == "balanced":
        losses = balanced_cross_entropy(logits, target, labelled)
    else:
        losses = _cross_entropy(logits, settings.positive_weight * target, 1 - target, labelled)
        losses = losses / target[0].numel()
    prediction, sides = losses[:, 0], losses[:, 1:]  # Eq. 3, and the terms of Eq. 1.
    return (prediction + settings.side_weight * sides.sum(dim=1)).mean()


def balanced_cross_entropy(logits: Tensor, target: Tensor, labelled: Tensor) -> Tensor:
    """Eq. 2, for each picture and output: contours weigh as much in all as the rest of their picture.

    By that rule a view with no contours would cost nothing, and flat areas would never be learned.
    """
    pixels = labelled.sum(dim=(2, 3), keepdim=True).clamp(min=1)
    share = (target * labelled).sum(dim=(2, 3), keepdim=True) / pixels
    beta = 1 - share.where(share > 0, _USUAL_CONTOUR_SHARE)
    return _cross_entropy(logits, beta * target, (1 - beta) * (1 - target), labelled)


def _cross_entropy(logits: Tensor, contour: Tensor, rest: Tensor, labelled: Tensor) -> Tensor:
    terms = contour * functional.logsigmoid(logits) + rest * functional.logsigmoid(-logits)
    return -(labelled * terms).sum(dim=(2, 3))
