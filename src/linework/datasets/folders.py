"""People's own datasets: pictures beside labels, HED's lists of pairs, and BIPED."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TypeVar

from linework.datasets.folder_sample import FolderSample, understood
from linework.datasets.label_files import Label, file_of, find_labels, labels_in
from linework.datasets.sample import NoSuchSplitError, Sample
from linework.errors import LineworkError, explained
from linework.files import suffixes
from linework.files.disk import find_files

Thing = TypeVar("Thing")

_PICTURE_FOLDERS = ("images", "imgs", "edges/imgs", "BIPED/edges/imgs")
_LABEL_FOLDERS = ("labels", "masks", "edge_maps", "annotations")
_SPLIT_FOLDERS = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test",)}


def find_folders(root: Path) -> Path | None:
    if root.is_file():
        return root if root.suffix.lower() == ".lst" else None
    places = [root, *(root / name for names in _SPLIT_FOLDERS.values() for name in names)]
    return root if _beside(root, "*pair*.lst") or any(map(_label_places, places)) else None


def read_folders(root: Path, split: str, labels: str = "auto", ignore: int | None = None) -> Sequence[Sample]:
    listings = [root] if root.is_file() else _beside(root, "*pair*.lst")
    samples = _listed(listings, split) if listings else _paired(*_folders_of(root, split))

    return understood(samples, labels, ignore)


def _beside(folder: Path, pattern: str) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if fnmatch(file.name.lower(), pattern))


def _first_folder(root: Path, names: Sequence[str]) -> Path | None:
    return next((root / name for name in names if (root / name).is_dir()), None)


def _label_places(root: Path) -> tuple[Path, Path] | None:
    """The folder of pictures, and that of labels. JSON may lie beside either."""
    pictures = _first_folder(root, _PICTURE_FOLDERS)
    if pictures and (labels := _first_folder(pictures.parent, _LABEL_FOLDERS)):
        return pictures, labels
    for folder in (root, pictures or root):
        if any(file.name not in ("card.json", "run.json") for file in _beside(folder, "*.json")):
            return pictures or root, folder
    return None


def _folders_of(root: Path, split: str) -> tuple[Path, list[tuple[PurePosixPath, Label]], Path | None]:
    """The split's pictures, its labels and its depth: from SPLIT/images, images/SPLIT, or plain images."""
    names, every = _SPLIT_FOLDERS.get(split, (split,)), [n for one in _SPLIT_FOLDERS.values() for n in one]
    outer = _first_folder(root, names)
    if not (places := (outer and _label_places(outer)) or _label_places(root)):
        raise NoSuchSplitError(root, split)
    pictures, labels = places
    depth = _first_folder(pictures.parent, ["depth"])
    if not (outer and pictures.is_relative_to(outer)):
        if inner := _first_folder(pictures, names):
            pictures, depth = inner, depth and (_first_folder(depth, names) or depth)
            if own := _first_folder(labels, names):
                labels = own
            else:  # One file or folder labels every split.
                stems = {file.stem for file in find_files(pictures, suffixes.PICTURES)}
                return pictures, [one for one in _labels(labels, places[0]) if one[0].name in stems], depth
        elif split != "train" or _first_folder(pictures, every):
            raise NoSuchSplitError(root, split)
    return pictures, _labels(labels, pictures), depth


def _labels(folder: Path, pictures: Path) -> list[tuple[PurePosixPath, Label]]:
    if pictures.is_relative_to(folder):
        return labels_in(find_files(folder, {".json"}), folder)
    return find_labels(folder)


def _paired(
    pictures: Path, labels: list[tuple[PurePosixPath, Label]], depth: Path | None
) -> list[FolderSample]:
    """By stem or, where pictures in several folders share one, by their places."""
    files = find_files(pictures, suffixes.PICTURES)
    places = {file: file.relative_to(pictures).with_suffix("").parts for file in files}
    namesakes, twins = Counter(file.stem for file in files), Counter(places.values())
    labels_at = _by_tails((place.parts, label) for place, label in labels)
    depth_files = find_files(depth, suffixes.MAPS) if depth else []
    depths_at = _by_tails((file.with_suffix("").parts, file) for file in depth_files)
    samples, used = [], set()
    for file, place in places.items():
        tail = place if namesakes[file.stem] > 1 else place[-1:]
        own, lacks = labels_at[tail], ""
        if twins[place] > 1:
            lacks = f"{file} shares its name with another picture"
        elif not own:
            lacks = f"{file} has no label of its name"
        used.update(own)
        truth = file_of(own[0]) if own else file
        own_depth = depths_at[tail][0] if len(depths_at[tail]) == 1 else None
        samples.append(FolderSample(file.stem, file, truth, own_depth, tuple(own), lacks=lacks))
    return samples + [
        FolderSample(place.name, file_of(label), file_of(label), lacks=f"{label} has no picture of its name")
        for place, label in labels
        if label not in used
    ]


def _by_tails(things: Iterable[tuple[tuple[str, ...], Thing]]) -> dict[tuple[str, ...], list[Thing]]:
    """Each thing under every ending of its path."""
    found = defaultdict(list)
    for parts, thing in things:
        for start in range(len(parts)):
            found[parts[start:]].append(thing)
    return found


def _listed(listings: list[Path], split: str) -> list[FolderSample]:
    """Each line has a picture and its label, from the list's own folder."""
    others = [
        listing for listing in listings if not any(name in listing.name.lower() for name in ("val", "test"))
    ]
    fitting = [listing for listing in listings if split in listing.name.lower()]
    match fitting or (others if split == "train" else []):
        case []:
            raise NoSuchSplitError(listings[0].parent, split)
        case [listing]:
            with explained(str(listing), ValueError):
                lines = listing.read_text(encoding="utf-8-sig").splitlines()
        case several:
            raise LineworkError(
                f"{' and '.join(map(str, several))} all list {split}: give --data one of them"
            )
    samples = []
    for number, line in enumerate(lines, 1):
        if len(names := line.strip().split("\t") if "\t" in line.strip() else line.split()) == 2:
            picture, label = (listing.parent / PureWindowsPath(name.strip()).as_posix() for name in names)
            samples.append(FolderSample(picture.stem, picture, label, annotators=(label,)))
        elif names:
            raise LineworkError(
                f"{listing}, line {number}: give a picture and its label, apart by a space or a tab"
            )
    return samples
