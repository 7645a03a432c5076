"""One input, and what came of it."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from linework.files import suffixes


class Job(NamedTuple):
    """Paths are text, since a plan may hold millions."""

    picture: str
    output: str
    depth: str | None = None


class Attempt(NamedTuple):
    source: str
    """The inputs' `stamp`, from before they were read."""
    failure: str | None = None


Ended: TypeAlias = Callable[[Job, Attempt], None]
"""Called for each job as soon as it ends: in any order, and on any thread."""


def is_video(path: str) -> bool:
    return suffixes.suffix_of(path) in suffixes.VIDEOS


def stills_and_videos(jobs: Sequence[Job]) -> tuple[Sequence[Job], Sequence[Job]]:
    videos = [job for job in jobs if is_video(job.picture)]
    return [job for job in jobs if not is_video(job.picture)] if videos else jobs, videos


def prefix_of(folder: os.PathLike[str]) -> str:
    """What comes before a name in that folder, as Path would write it."""
    return os.path.join(folder, "").removeprefix(os.curdir + os.sep)
