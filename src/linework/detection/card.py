"""A model is a folder: its card, and its weights as an ONNX graph."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from linework.errors import LineworkError, explained
from linework.files.disk import write_whole

FORMAT = 1
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.onnx"
MAX_SIZE = 3000

Positive = Annotated[float, Meta(gt=0)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings read from a file. A key that would be ignored is an error."""


class Preprocessing(Table, frozen=True):
    """How a picture becomes the network's input."""

    mean: tuple[float, float, float]
    std: tuple[Positive, Positive, Positive]
    border: Annotated[int, Meta(ge=0, le=256)]
    multiple: Annotated[int, Meta(ge=1, le=256)]
    size: Annotated[int, Meta(ge=1, le=MAX_SIZE)]
    scales: Annotated[tuple[Annotated[float, Meta(gt=0, le=4)], ...], Meta(min_length=1)]


class Figures(Table, frozen=True):
    ods: float
    ois: float
    ap: float

    def __str__(self) -> str:
        return f"ODS {self.ods:.3f}  OIS {self.ois:.3f}  AP {self.ap:.3f}"


class Split(Table, frozen=True):
    dataset: str
    split: str
    pictures: int

    def __str__(self) -> str:
        return f"{self.dataset} {self.split}"


class Card(Table, frozen=True):
    format: int
    summary: str
    architecture: dict[str, Any]
    input: Literal["rgb"]
    preprocessing: Preprocessing
    threshold: float
    trained_on: tuple[Split, ...]
    terms: str
    scores: dict[str, Figures]


class _Versioned(msgspec.Struct):
    format: int


def read_card(model: Path) -> Card:
    path = model / CARD_FILE
    with explained(str(path), ValueError, msgspec.DecodeError):
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
            raise LineworkError(f"{path} has format {version} and this linework reads {FORMAT}: upgrade it")
        return msgspec.json.decode(text, type=Card)


def write_json(path: Path, table: Table) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(table)) + b"\n")
