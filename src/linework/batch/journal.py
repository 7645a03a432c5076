"""What a folder of maps was made from, so that a stopped batch can go on."""

import hashlib
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from linework.batch.jobs import Job, prefix_of
from linework.errors import UsageError, explained, some_of


class Entry(msgspec.Struct, array_like=True, gc=False):
    """Of one output: planned with these settings and, if it has a `source`, finished."""

    output: str
    settings: str
    source: str = ""


class Journal:
    """Lines are only ever added, and the last for an output counts. A line cut off by a crash is void."""

    def __init__(self, out: Path, settings: str) -> None:
        self.file, self._settings = out / ".linework-journal", settings
        self._lock = threading.Lock()
        self._prefix, self._real_prefix = prefix_of(out), prefix_of(out.resolve())
        self._real = lru_cache(64)(lambda folder: prefix_of(Path(folder).resolve()))
        # For each output, its source. None if it has other settings.
        self._sources: dict[str, str | None] = {}
        decode = msgspec.json.Decoder(Entry).decode
        with (
            explained(str(self.file)),
            suppress(FileNotFoundError, NotADirectoryError),
            self.file.open("rb") as lines,
        ):
            for line in lines:
                try:
                    entry = decode(line)
                except (msgspec.DecodeError, ValueError):
                    continue
                self._sources[entry.output] = entry.source if entry.settings == settings else None

    def wrote(self, file: str) -> bool:
        """Whether a file, found among the inputs by whatever path, is one of this folder's maps."""
        if not self._sources:
            return False
        folder, name = os.path.split(file)
        real = self._real(folder)
        return real.startswith(self._real_prefix) and _key(real + name, self._real_prefix) in self._sources

    def unfinished(self, jobs: Sequence[Job]) -> list[Job]:
        """Those left to do. Nothing made in another way is kept, and no stranger's file is replaced."""
        left, others, strangers = [], [], []
        for job in jobs:
            key = _key(job.output, self._prefix)
            if (source := self._sources.get(key, "")) is None:
                others.append(job.output)
            elif key not in self._sources and os.path.exists(job.output):
                strangers.append(job.output)
            elif not (source and source == stamp(job) and os.path.exists(job.output)):
                left.append(job)
        if others:
            raise UsageError(
                f"cannot resume: another model or other settings made {some_of(others, 3)}. "
                "Repeat that command, pass --overwrite, or give -o another folder"
            )
        if strangers:
            raise UsageError(
                f"cannot resume: no batch on record made {some_of(strangers, 3)}. "
                "Pass --overwrite, or give -o another folder"
            )
        return left

    def record(self, jobs: Iterable[Job], source: str = "") -> None:
        """As planned or, with their `source`, as finished."""
        entries = (Entry(_key(job.output, self._prefix), self._settings, source) for job in jobs)
        with self._lock, explained(f"cannot write to {self.file.parent}"):
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("ab") as file:
                file.writelines(b"\n" + msgspec.json.encode(entry) for entry in entries)


def _key(output: str, prefix: str) -> str:
    """A hash of its place in the folder: any name fits on a line, and none is given away."""
    return digest(output[len(prefix) :].replace(os.sep, "/"))


def stamp(job: Job) -> str:
    """Changes when an input does."""
    try:
        statuses = [os.stat(file) for file in (job.picture, job.depth) if file]
    except OSError:
        return "missing"
    return digest([(status.st_size, status.st_mtime_ns) for status in statuses])


def digest(thing: object) -> str:
    return hashlib.blake2b(ascii(thing).encode(), digest_size=8).hexdigest()
