"""Models by name or by path."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from linework.cores import thread_count
from linework.detection.card import CARD_FILE, WEIGHTS_FILE, read_card
from linework.detection.detector import Detector
from linework.errors import LineworkError, UsageError
from linework.files.maps import Map
from linework.files.pictures import PictureSource

ModelName: TypeAlias = str | os.PathLike[str]

DEFAULT_MODEL = "fast"


def bundled_models() -> dict[str, Path]:
    cards = sorted((Path(__file__).parents[1] / "weights").glob(f"*/{CARD_FILE}"))
    return {card.parent.name: card.parent for card in cards}


def find_model(model: ModelName) -> Path:
    """A bundled model's name wins over a folder of that name, which "./name" reaches."""
    bundled = bundled_models()
    folder = bundled.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not folder.is_dir():
        raise UsageError(f"no model named {model}: give {', '.join(bundled)} or a model's folder")
    if not (folder / CARD_FILE).is_file():
        raise LineworkError(
            f"{folder} has no {CARD_FILE}: it is not a model, or its training has not finished"
        )
    return folder


def load(model: ModelName = DEFAULT_MODEL, *, threads: int | None = None) -> Detector:
    """A detector to call many times, from a model's name, its folder, or a finished training run."""
    from linework.detection.runtime import OnnxNetwork

    folder = find_model(model)
    return Detector(read_card(folder), OnnxNetwork(folder / WEIGHTS_FILE, thread_count(threads)))


def detect(
    image: PictureSource,
    *,
    model: ModelName = DEFAULT_MODEL,
    thin: bool = False,
    size: int | None = None,
    threads: int | None = None,
) -> Map:
    """The contours of a path, PIL image or RGB array: float32 (H, W) in [0, 1]. See `Detector`."""
    if isinstance(image, str | os.PathLike) and Path(image).is_dir():
        raise UsageError(
            f"{image} is a folder: linework.detect_files(folder, out) writes a map for each picture"
        )
    folder = find_model(model).resolve()
    return _loaded(folder, (folder / CARD_FILE).stat().st_mtime_ns, threads)(image, thin=thin, size=size)


@lru_cache(maxsize=2)
def _loaded(folder: Path, written: int, threads: int | None) -> Detector:
    """`written` is in the cache's key so that a model trained anew is loaded anew."""
    return load(folder, threads=threads)
