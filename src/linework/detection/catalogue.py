"""Models by name or by path."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, get_args

from linework.cores import Device, thread_count
from linework.detection.card import CARD_FILE, FORMAT, FusedCard, Part, Size, read_card, read_parts
from linework.detection.detector import Detector, Member, Network
from linework.errors import LineworkError, UsageError, need_extra
from linework.files.disk import hash_of
from linework.files.maps import Map
from linework.files.pictures import PictureSource

ModelName: TypeAlias = str | os.PathLike[str]
Models: TypeAlias = ModelName | Sequence[ModelName]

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


def load(
    model: Models = DEFAULT_MODEL,
    *,
    gamma: float | None = None,
    weights: str | os.PathLike[str] | None = None,
    device: Device = "auto",
    threads: int | None = None,
) -> Detector:
    """A detector to call many times, from a model's name, its folder, or a finished training run.

    The maps of several models are averaged. `gamma` is the share of the first of two, or of a fused
    model's first member. `weights` is a copy of the pretrained weights that a model would download.
    """
    if device not in get_args(Device):
        raise UsageError(f"device is one of {', '.join(get_args(Device))}, not {device!r}")
    folders = _find_models(model)
    card = read_card(folders[0])
    parts = _shared_out([read_parts(folder) for folder in folders], gamma)
    if weights is not None and not any(part.card.borrowed_sha256 for part in parts):
        raise UsageError("this model holds all its weights: leave --weights out")
    copy = None if weights is None else Path(weights)
    members = [Member(part.card, _network(part, copy, device, threads), part.share) for part in parts]
    return Detector(card if len(folders) == 1 and gamma is None else _fused_card(parts), members)


def _find_models(models: Models) -> list[Path]:
    names = [models] if isinstance(models, str | os.PathLike) else list(models)
    if not names:
        raise UsageError("no model was given")
    return [find_model(name) for name in names]


def fingerprint(models: Models) -> list[tuple[object, ...]]:
    """All about the models that decides their maps, wherever they lie."""
    parts = [part for folder in _find_models(models) for part in read_parts(folder)]
    hashes = (hash_of([part.folder / part.card.weights_file]) for part in parts)
    return [
        (weights, card.quantised, card.preprocessing, card.input, card.threshold, share)
        for weights, (_, card, share) in zip(hashes, parts, strict=True)
    ]


def _shared_out(models: list[list[Part]], gamma: float | None) -> list[Part]:
    shares = [1 / len(models)] * len(models)
    if gamma is not None:
        if len(models) == 1:
            models = [[part._replace(share=1)] for part in models[0]]
        if len(models) != 2:
            raise UsageError("--gamma weights the first of two models, or of a fused model's two members")
        if not 0 <= gamma <= 1:
            raise UsageError(f"gamma must be from 0 to 1, not {gamma}")
        shares = [gamma, 1 - gamma]
    return [
        part._replace(share=share * part.share)
        for parts, share in zip(models, shares, strict=True)
        for part in parts
    ]


def _fused_card(parts: list[Part]) -> FusedCard:
    members: dict[str, float] = defaultdict(float)
    for part in parts:
        members[str(part.folder)] += part.share
    return FusedCard(
        format=FORMAT,
        summary="The weighted mean of several models",
        members=dict(members),
        threshold=sum(part.share * part.card.threshold for part in parts),
        terms=" ".join(dict.fromkeys(part.card.terms for part in parts)),
        scores={},
    )


def _network(part: Part, weights: Path | None, device: Device, threads: int | None) -> Network:
    cores = thread_count(threads)
    if not part.card.borrowed_sha256:
        from linework.detection.runtime import OnnxNetwork

        return OnnxNetwork(part.folder, part.card, cores, device)
    need_extra("torch", f"the model {part.folder.name}")
    from linework.detection.torch_runtime import load_borrowing

    # PyTorch's thread count is the whole program's, so it is changed only on request.
    return load_borrowing(part.folder, part.card, weights, threads, device)


def detect(
    image: PictureSource,
    *,
    model: Models = DEFAULT_MODEL,
    depth: PictureSource | None = None,
    thin: bool = False,
    size: Size | None = None,
    scales: Sequence[float] | None = None,
    gamma: float | None = None,
    weights: str | os.PathLike[str] | None = None,
    device: Device = "auto",
    threads: int | None = None,
) -> Map:
    """The contours of a path, PIL image or RGB array: float32 (H, W) in [0, 1].

    The options are those of `load` and of a `Detector`.
    """
    if isinstance(image, str | os.PathLike) and Path(image).is_dir():
        raise UsageError(
            f"{image} is a folder: linework.detect_files(folder, out) writes a map for each picture"
        )
    folders = tuple(folder.resolve() for folder in _find_models(model))
    written = tuple((folder / CARD_FILE).stat().st_mtime_ns for folder in folders)
    copy = None if weights is None else Path(weights).resolve()
    detector = _loaded(folders, written, gamma=gamma, weights=copy, device=device, threads=threads)
    return detector(image, depth=depth, thin=thin, size=size, scales=scales)


@lru_cache(maxsize=2)
def _loaded(folders: tuple[Path, ...], written: tuple[int, ...], **options: Any) -> Detector:
    """`written` is in the cache's key so that a model trained anew is loaded anew."""
    return load(folders, **options)
