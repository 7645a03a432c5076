"""A network in training, run and scored just as the finished model will be."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from linework.datasets.sample import Sample
from linework.detection.card import Card
from linework.detection.detector import Detector
from linework.scoring.curves import Score
from linework.scoring.scorer import Scorer


def validate(detector: Detector, samples: Sequence[Sample]) -> Score:
    scorer = Scorer()
    for sample in samples:
        picture, truth = sample.read()
        scorer.add(detector(picture), truth)
    return scorer.result()


def validate_live(network: nn.Module, card: Card, samples: Sequence[Sample]) -> Score:
    return validate(live_detector(network.eval(), card), samples)


def live_detector(network: nn.Module, card: Card) -> Detector:
    """A detector that runs the PyTorch network itself, in whichever mode that is in."""
    device = next(network.parameters()).device

    @torch.no_grad()
    def run(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        edges: NDArray[np.float32] = network(torch.from_numpy(pictures).to(device)).sigmoid().cpu().numpy()
        return edges

    return Detector(card, run)
