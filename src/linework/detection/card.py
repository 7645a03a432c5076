"""A model is a folder: its card, and its weights or its members."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from linework.errors import LineworkError, explained
from linework.files.disk import write_whole

FORMAT = 1
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.onnx"
QUANTISED_FILE = "quantised.onnx"
OWN_WEIGHTS_FILE = "weights.safetensors"
MAX_SCALE = 4

Positive = Annotated[float, Meta(gt=0)]
Scales = Annotated[tuple[Annotated[float, Meta(gt=0, le=MAX_SCALE)], ...], Meta(min_length=1)]
Size = Annotated[int, Meta(ge=1)] | Literal["native"]
Input = Literal["rgb", "depth"]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings read from a file. A key that would be ignored is an error."""


class Preprocessing(Table, frozen=True):
    """How a picture becomes the network's input."""

    mean: tuple[float, float, float]
    std: tuple[Positive, Positive, Positive]
    border: Annotated[int, Meta(ge=0, le=256)]
    multiple: Annotated[int, Meta(ge=1, le=256)]
    size: Size
    scales: Scales
    least: Annotated[int, Meta(ge=0, le=1024)] = 0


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


class Description(Table, frozen=True, kw_only=True, omit_defaults=True):
    """What every card says."""

    format: int
    summary: str
    threshold: float
    terms: str
    scores: dict[str, Figures]
    milliseconds: dict[str, Positive] = {}
    """For a warm call, under the name of the picture's size and the machine."""
    sample: str = ""
    """A picture beside its map, in the model's folder."""


class Card(Description, frozen=True, kw_only=True):
    architecture: dict[str, Any]
    input: Input
    preprocessing: Preprocessing
    trained_on: tuple[Split, ...]
    borrowed_sha256: str | None = None
    """Of the pretrained weights that `architecture` names and the model does not hold."""
    quantised: bool = False
    """Whether the model has a second graph, in integers, for CPUs."""

    @property
    def weights_file(self) -> str:
        return OWN_WEIGHTS_FILE if self.borrowed_sha256 else WEIGHTS_FILE


class FusedCard(Description, frozen=True, kw_only=True):
    members: Annotated[dict[str, Positive], Meta(min_length=2)]
    """Each model's folder, from this card's, and its share."""


class _Kind(msgspec.Struct):
    format: int
    members: Any = None


def read_card(model: Path) -> Card | FusedCard:
    path = model / CARD_FILE
    with explained(str(path), ValueError, msgspec.DecodeError):
        text = path.read_text(encoding="utf-8-sig")
        kind = msgspec.json.decode(text, type=_Kind)
        if kind.format != FORMAT:
            raise LineworkError(
                f"{path} has format {kind.format} and this linework reads {FORMAT}: upgrade it"
            )
        if kind.members is None:
            return msgspec.json.decode(text, type=Card)
        return msgspec.json.decode(text, type=FusedCard)


class Part(NamedTuple):
    """A model of one network, and its share of a map."""

    folder: Path
    card: Card
    share: float


def read_parts(model: Path) -> list[Part]:
    """The model itself or, if it is fused, its members. Their shares sum to 1."""
    if isinstance(card := read_card(model), Card):
        return [Part(model, card, 1)]
    parts = []
    for name, share in card.members.items():
        if not isinstance(member := read_card(model / name), Card):
            raise LineworkError(f"{model / name} is fused, and so cannot be a member of {model}")
        parts.append(Part(model / name, member, share / sum(card.members.values())))
    return parts


def write_json(path: Path, table: Table) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(table)) + b"\n")
