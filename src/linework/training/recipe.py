"""A recipe: every choice of a training run."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from linework.detection.card import Input, Positive, Preprocessing, Scales, Table
from linework.errors import UsageError

FORMAT = 1

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Layers: TypeAlias = str | int | Sequence[str | int]


class Data(Table, frozen=True):
    train: tuple[str, ...]
    validate: str
    labels: Literal["auto", "edges", "as-drawn", "regions"] = "auto"
    ignore: int | None = None


class Teacher(Table, frozen=True):
    model: str = ""
    pictures: tuple[str, ...] = ()
    scales: Scales = (1.0,)
    share: Share = 0.5
    positive_weight: Positive = 1
    maps: str = ""


class Augmentation(Table, frozen=True):
    crop: Annotated[int, Meta(ge=32)]
    zoom: tuple[Positive, Positive]
    tilt: Amount
    turned: Share
    colour: Annotated[float, Meta(ge=0, lt=1)]
    degraded: Share
    drawn: Share
    whole: bool = False
    views: Annotated[int, Meta(ge=0)] = 0


class Loss(Table, frozen=True):
    positive_weight: Positive | Literal["balanced"]
    labels: Literal["soft", "over3", "all"] = "soft"
    line_width: Positive = 1
    consensus: Annotated[float, Meta(gt=0, le=1)] = 1
    side_weight: Amount = 1


class Optimiser(Table, frozen=True):
    rate: Positive
    encoder_rate: Amount
    weight_decay: Amount
    frozen_statistics: bool
    warmup: Annotated[float, Meta(ge=0, lt=1)]
    method: Literal["adamw", "sgd"] = "adamw"
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.9
    power: Amount = 1
    clip: Amount = 1
    settle: Share = 0


class Recipe(Table, frozen=True):
    format: Annotated[int, Meta(ge=1, le=FORMAT)]
    summary: str
    terms: str
    pretrained: bool
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    steps: Annotated[int, Meta(ge=0)]
    batch: Count
    validate_every: Count
    architecture: dict[str, Any]
    preprocessing: Preprocessing
    data: Data
    augmentation: Augmentation
    loss: Loss
    optimiser: Optimiser
    teacher: Teacher = Teacher()
    input: Input = "rgb"
    start: str = ""
    storage: Literal["float16", "int8"] = "float16"
    quantise: bool = False
    keep_best: bool = False
    side_outputs: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.augmentation.crop % self.preprocessing.multiple:
            raise ValueError(f"augmentation.crop must be a multiple of {self.preprocessing.multiple}")
        if (self.teacher.pictures or not self.data.train) and not self.teacher.model:
            raise ValueError("pictures without labels need a teacher: pass --set teacher.model=M")
        if self.input == "depth" and (self.teacher.pictures or not self.data.train):
            raise ValueError("a model of depth learns from labelled depth, not from a teacher's pictures")


class Sampling(Table, frozen=True):
    pixels: Annotated[int, Meta(ge=2)]
    positive: Annotated[float, Meta(gt=0, lt=1)]
    annotators: Count
    agreement: Amount
    clearance: Amount
    drawn: Share
    megabytes: Positive


class SvmRecipe(Table, frozen=True):
    """A linear SVM on per-pixel features."""

    format: Annotated[int, Meta(ge=1, le=FORMAT)]
    method: Literal["svm"]
    summary: str
    terms: str
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    backbone: str
    weights: str
    layers: str | int | tuple[str | int, ...]
    rooted: bool
    costs: Annotated[tuple[Positive, ...], Meta(min_length=1)]
    preprocessing: Preprocessing
    data: Data
    sampling: Sampling

    def __post_init__(self) -> None:
        if not self.data.train:
            raise ValueError("data.train names no split")


def layer_numbers(layers: Layers) -> list[int]:
    """[1, 2, 3] from itself, "conv1-3", "1,2,3" or ["conv1", "conv2", "conv3"]. "all" gives none."""
    text = str(layers) if isinstance(layers, str | int) else ",".join(map(str, layers))
    numbers: list[int] = []
    for name in [] if text in ("", "all") else text.strip("[]").split(","):
        if not (span := re.fullmatch(r"(?:conv)?(\d\d?)(?:-(?:conv)?(\d\d?))?", name.strip().lower())):
            raise UsageError(f"layers are named as in conv2, conv1-5 or 1,2, not {name}")
        first, last = sorted((int(span[1]), int(span[2] or span[1])))
        numbers += range(first, last + 1)
    return sorted(set(numbers))
