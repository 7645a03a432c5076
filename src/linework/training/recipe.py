"""A recipe: every choice of a training run, in a TOML file."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from linework.detection.card import Positive, Preprocessing, Table
from linework.errors import UsageError, explained

FORMAT = 1
BUILT_IN = Path(__file__).parents[1] / "recipes"

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]


class Data(Table, frozen=True):
    train: Annotated[tuple[str, ...], Meta(min_length=1)]
    validate: str


class Augmentation(Table, frozen=True):
    crop: Annotated[int, Meta(ge=32)]
    zoom: tuple[Positive, Positive]
    tilt: Amount
    turned: Share
    colour: Annotated[float, Meta(ge=0, lt=1)]
    degraded: Share
    drawn: Share


class Loss(Table, frozen=True):
    line_width: Positive
    consensus: Annotated[float, Meta(gt=0, le=1)]
    positive_weight: Positive


class Optimiser(Table, frozen=True):
    rate: Positive
    encoder_rate: Amount
    weight_decay: Amount
    frozen_statistics: bool
    warmup: Annotated[float, Meta(gt=0, lt=1)]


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

    def __post_init__(self) -> None:
        if self.augmentation.crop % self.preprocessing.multiple:
            raise ValueError(f"augmentation.crop must be a multiple of {self.preprocessing.multiple}")


def read_recipe(name: str, settings: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a TOML file, changed by settings such as "optimiser.rate=1e-3"."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise UsageError(f"no recipe named {name}: give {', '.join(built_in)} or a TOML file")
    with explained(f"recipe {name}", ValueError):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    for setting in settings:
        _apply(setting, table)
    try:
        return msgspec.convert(table, Recipe)
    except msgspec.ValidationError as error:
        raise UsageError(f"recipe {name}: {error}") from None


def _apply(setting: str, table: dict[str, Any]) -> None:
    key, equals, text = setting.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, not {setting}")
    *sections, leaf = key.strip().split(".")
    for section in sections:
        if not isinstance(table.get(section), dict):
            raise UsageError(f"--set {key}: the recipe has no table named {section}")
        table = table[section]
    try:
        table[leaf] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # Text needs no quotes.
        table[leaf] = text
