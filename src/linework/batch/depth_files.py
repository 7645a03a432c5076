"""The depth that belongs to each picture of a batch."""

import os
from collections import defaultdict
from pathlib import Path

from linework.batch.jobs import prefix_of
from linework.errors import LineworkError, some_of
from linework.files import suffixes
from linework.files.disk import find_places


class DepthFiles:
    def __init__(self, source: Path, out: Path) -> None:
        self._source, self._only = source, source.is_file()
        self._by_place: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        prefix = prefix_of(source)
        for name in [] if self._only else find_places(source, suffixes.MAPS, skip=[out]):
            place, file = os.path.splitext(name)[0], prefix + name
            self._by_place[place].append(file)
            self._by_stem[os.path.basename(place)].append(file)

    def partner(self, picture: str, place: str) -> str:
        """The file at the picture's `place`, which has no suffix, or else the only one of its stem."""
        if self._only:
            return str(self._source)
        for files in (self._by_place.get(place, []), self._by_stem.get(os.path.basename(place), [])):
            # The picture itself may be one of them. Past two, that changes nothing.
            match files if len(files) > 2 else [file for file in files if not _is_same(file, picture)]:
                case [file]:
                    return file
                case [_, *_] as several:
                    raise LineworkError(f"{picture}: its depth could be any of {some_of(several)}")
        raise LineworkError(f"{picture}: no depth of that name in {self._source}")


def _is_same(file: str, picture: str) -> bool:
    alike = suffixes.suffix_of(file) == suffixes.suffix_of(picture)  # Spares most a look at the disk.
    return alike and os.path.realpath(file) == os.path.realpath(picture)
