"""What the network should give, and the price of missing it."""

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from linework.datasets.truth import Truth
from linework.files.maps import Map
from linework.training.recipe import Loss


def soft_target(truth: Truth, settings: Loss) -> Map:
    """A ridge along each annotator's lines, summed so that a `consensus` of them reaches 1.

    Annotators place the same contour a pixel or two apart. Ridges overlap where bare lines would not,
    so the height says how many drew it.
    """
    target = np.zeros(truth.shape[1:], np.float32)
    for lines in truth:
        if lines.any():
            target += np.exp(-0.5 * (ndimage.distance_transform_edt(~lines) / settings.line_width) ** 2)
    target /= np.float32(settings.consensus * len(truth))
    return target.clip(max=1)


def contour_loss(logits: Tensor, target: Tensor, labelled: Tensor, settings: Loss) -> Tensor:
    weight = logits.new_tensor(settings.positive_weight)
    return functional.binary_cross_entropy_with_logits(logits, target, labelled, pos_weight=weight)
