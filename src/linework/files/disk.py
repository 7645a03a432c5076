"""Finding files, and writing them whole or not at all."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

from linework.errors import LineworkError, UsageError, explained, some_of
from linework.files.suffixes import suffix_of


def find_files(folder: Path, suffixes: Collection[str], *, skip: Iterable[Path] = ()) -> list[Path]:
    """The files with those suffixes at any depth, sorted, without hidden ones or the subfolders `skip`."""
    return [folder / place for place in find_places(folder, suffixes, skip=skip)]


def find_places(folder: Path, suffixes: Collection[str], *, skip: Iterable[Path] = ()) -> Iterator[str]:
    """As `find_files`, but as text and from `folder` on: for millions, Path is too slow and too large."""
    skipped = {path.resolve() for path in skip}

    def search(within: str, ancestors: frozenset[Path]) -> Iterator[str]:
        with explained(str(here := folder / within)), os.scandir(here) as entries:
            for entry in sorted(entries, key=attrgetter("name")):
                if (name := entry.name).startswith("."):
                    continue
                if not entry.is_dir():
                    # Opening a pipe would wait for ever. A broken link is kept, to be reported.
                    if suffix_of(name) in suffixes and (entry.is_file() or entry.is_symlink()):
                        yield within + name
                elif (real := Path(entry).resolve()) not in skipped and real not in ancestors:  # Links loop.
                    yield from search(within + name + os.sep, ancestors | {real})

    return search("", frozenset({folder.resolve()}))


def by_stem(files: list[Path]) -> dict[str, Path]:
    """Each file under its name without the suffix, which no two may share."""
    groups = defaultdict(list)
    for file in files:
        groups[file.stem].append(file)
    for group in groups.values():
        if len(group) > 1:
            raise LineworkError(f"files pair by name, but these have the same one: {some_of(group)}")
    return {stem: file for stem, (file,) in groups.items()}


def hash_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with explained(str(file)), file.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then becomes `path`. A failure or an interruption leaves `path` as it was."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    with explained(f"cannot write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def refuse_to_replace(paths: Iterable[str | Path], remedy: str = "--overwrite") -> None:
    if taken := list(filter(os.path.exists, paths)):
        raise UsageError(f"already there: {some_of(taken, 3)}. Pass {remedy}, or give -o another folder")
