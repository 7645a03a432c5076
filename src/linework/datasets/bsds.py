"""BSDS500 as it is distributed: images/SPLIT/NAME.jpg beside groundTruth/SPLIT/NAME.mat."""

from pathlib import Path

from linework.datasets.sample import Sample
from linework.errors import LineworkError, some_of
from linework.files import pictures
from linework.files.disk import by_stem, find_files

# The archive unpacks to BSR/BSDS500/data, and people point at any of the three.
_NESTINGS = (".", "data", "BSDS500/data", "BSR/BSDS500/data")


def read_split(root: Path, split: str) -> list[Sample]:
    data = next((root / inner for inner in _NESTINGS if (root / inner / "groundTruth").is_dir()), None)
    if data is None:
        raise LineworkError(f"{root} is not laid out as BSDS500: images/{split} beside groundTruth/{split}")
    images = by_stem(find_files(data / "images" / split, pictures.SUFFIXES))
    truths = by_stem(find_files(data / "groundTruth" / split, {".mat"}))
    if unpaired := [(images | truths)[stem] for stem in sorted(images.keys() ^ truths.keys())]:
        raise LineworkError(
            f"pictures and truth pair by name, and these have no partner: {some_of(unpaired)}"
        )
    if not images:
        raise LineworkError(f"{data / 'images' / split} holds no pictures")
    return [Sample(images[stem], truths[stem]) for stem in images]
