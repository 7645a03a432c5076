"""The detectors that linework is timed beside."""

import argparse
import warnings
from functools import partial
from unittest import mock

import numpy as np
import torch


def parser_for(description: str) -> argparse.ArgumentParser:
    """With the options that spare a download."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--pidinet",
        default="lllyasviel/Annotators",
        help="a folder or hub repository with table5_pidinet.pth",
    )
    parser.add_argument("--alexnet", help="the weights for pixel-svm")
    return parser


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


def graded_canny(picture: np.ndarray) -> np.ndarray:
    """A map that the benchmark can threshold: the share of a ladder of thresholds that keep each pixel."""
    import cv2

    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    return np.mean([cv2.Canny(grey, 0.4 * high, high, L2gradient=True) > 0 for high in range(4, 300, 4)], 0)


def run_pidinet(pidinet, picture: np.ndarray) -> np.ndarray:
    """controlnet-aux rounds each side to a multiple of 64, so only such sizes are the same job for all."""
    side = min(picture.shape[:2])
    return pidinet(picture, detect_resolution=side, image_resolution=side, output_type="np")
