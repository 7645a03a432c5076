"""The detectors that linework is timed beside."""

import warnings
from functools import partial
from unittest import mock

import numpy as np
import torch

PIDINET = "lllyasviel/Annotators"
PIDINET_HELP = "a folder or hub repository with table5_pidinet.pth"


def load_pidinet(source: str):
    # The checkpoint was saved from a GPU, and controlnet-aux does not map it to the CPU.
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch("torch.load", partial(torch.load, map_location="cpu")),
    ):
        from controlnet_aux import PidiNetDetector

        return PidiNetDetector.from_pretrained(source)


def canny(picture: np.ndarray) -> np.ndarray:
    import cv2

    return cv2.Canny(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), 100, 200)


def run_pidinet(pidinet, picture: np.ndarray) -> np.ndarray:
    """controlnet-aux rounds each side to a multiple of 64, so only such sizes are the same job for all."""
    side = min(picture.shape[:2])
    return pidinet(picture, detect_resolution=side, image_resolution=side, output_type="np")
