"""What every dataset's reader gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from linework.datasets.truth import Truth
from linework.detection.card import Input
from linework.detection.prepare import depth_picture
from linework.errors import LineworkError, dimensions, some_of
from linework.files.depth import Depth, read_depth
from linework.files.disk import by_stem
from linework.files.pictures import Picture, read_picture

TOLERANCE = 0.0075


class NoSuchSplitError(LineworkError):
    def __init__(self, root: Path, split: str) -> None:
        super().__init__(f"{root} has no split named {split}")


@dataclass(frozen=True)
class Sample(ABC):
    """A labelled picture, not yet read. Each dataset's subclass says how the field reads and scores it."""

    name: str
    picture: Path
    truth: Path
    depth: Path | None = None

    tolerance: ClassVar[float] = TOLERANCE

    @property
    @abstractmethod
    def labels(self) -> str:
        """What the truth is, in words."""

    @property
    def truth_files(self) -> Sequence[Path]:
        return [self.truth]

    @abstractmethod
    def read_truth(self) -> Truth: ...

    def read_known(self) -> NDArray[np.bool_] | None:
        """Where the truth can be learned from, if that is not everywhere."""
        return None

    def read_picture(self) -> Picture:
        return read_picture(self.picture)

    def read_depth(self) -> Depth:
        if self.depth is None:
            raise LineworkError(
                f"{self.picture} needs exactly one depth file of its name, to learn from depth"
            )
        return read_depth(self.depth)

    def cropped(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """The part of a picture, or of its map, that counts. Truth comes cropped."""
        return pixels

    def read(self, kind: Input = "rgb") -> tuple[NDArray[Any], Truth]:
        """The picture or the depth picture, and its truth."""
        truth = self.read_truth()
        picture = self.cropped(self.read_picture() if kind == "rgb" else depth_picture(self.read_depth()))
        if picture.shape[:2] != truth.shape[1:]:
            source = self.picture if kind == "rgb" else self.depth
            raise LineworkError(
                f"{source} is {dimensions(picture.shape)} "
                f"but its truth {self.truth} is {dimensions(truth.shape[1:])}"
            )
        return picture, truth


def paired(pictures: list[Path], truths: list[Path]) -> list[tuple[str, Path, Path]]:
    """Each stem, with its picture and its truth."""
    picture_of, truth_of = by_stem(pictures), by_stem(truths)
    if alone := [(picture_of | truth_of)[stem] for stem in sorted(picture_of.keys() ^ truth_of.keys())]:
        raise LineworkError(f"pictures and truth pair by name, and these have no partner: {some_of(alone)}")
    return [(stem, picture, truth_of[stem]) for stem, picture in picture_of.items()]


def find_root(root: Path, nestings: tuple[str, ...], marker: str) -> Path | None:
    """Archives unpack to nested folders, and people point at any of them."""
    return next((root / inner for inner in nestings if any((root / inner).glob(marker))), None)
