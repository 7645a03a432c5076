"""What every dataset's reader gives."""

from dataclasses import dataclass
from pathlib import Path

from linework.datasets.truth import Truth, read_bsds_truth
from linework.errors import LineworkError
from linework.files.pictures import Picture, read_picture


@dataclass(frozen=True)
class Sample:
    picture: Path
    truth: Path

    def read(self) -> tuple[Picture, Truth]:
        picture, truth = read_picture(self.picture), read_bsds_truth(self.truth)
        if picture.shape[:2] != truth.shape[1:]:
            raise LineworkError(f"{self.picture} and its truth {self.truth} differ in size")
        return picture, truth
