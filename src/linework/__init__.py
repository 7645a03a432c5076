"""Find the contours a person would draw in a picture, score contour maps, and train contour models."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from linework.errors import LineworkError, need_extra

if TYPE_CHECKING:
    from linework.batch.run import detect_files
    from linework.contours.polylines import trace
    from linework.contours.ridges import thin
    from linework.detection.catalogue import detect, load
    from linework.detection.detector import Detector
    from linework.scoring.benchmark import score
    from linework.scoring.curves import Score
    from linework.scoring.figure import plot
    from linework.scoring.scorer import Scorer
    from linework.training.api import train
    from linework.training.features import PixelFeatures

__all__ = [
    "Detector",
    "LineworkError",
    "PixelFeatures",
    "Score",
    "Scorer",
    "detect",
    "detect_files",
    "load",
    "plot",
    "score",
    "thin",
    "trace",
    "train",
]

# ONNX Runtime reports usage to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Each name is imported on first use, so that nobody waits for a library that their job does not need.
_MODULES = {
    "Detector": "detection.detector",
    "PixelFeatures": "training.features",
    "Score": "scoring.curves",
    "Scorer": "scoring.scorer",
    "detect": "detection.catalogue",
    "detect_files": "batch.run",
    "load": "detection.catalogue",
    "plot": "scoring.figure",
    "score": "scoring.benchmark",
    "thin": "contours.ridges",
    "trace": "contours.polylines",
    "train": "training.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'linework' has no attribute {name!r}")
    if name == "PixelFeatures":
        need_extra("torch", name)
    return getattr(import_module(f"linework.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
