"""The work that turns inputs into outputs, in one process."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linework.batch.jobs import Attempt, Ended, Job, is_video, stills_and_videos
from linework.batch.journal import digest, stamp
from linework.batch.style import Style
from linework.cores import Device, Progress, in_parallel, unwatched
from linework.detection.card import Size
from linework.detection.catalogue import Models, fingerprint, load
from linework.errors import LineworkError, explained, need_extra
from linework.files.disk import write_whole
from linework.files.maps import Map
from linework.files.pictures import Picture, read_picture
from linework.files.suffixes import suffix_of


@dataclass(frozen=True)
class Settings:
    """What the user asked to be done to each input, in a form that can be sent to another machine."""

    model: Models
    gamma: float | None
    weights: str | os.PathLike[str] | None
    device: Device
    with_depth: bool
    style: Style
    thin: bool
    size: Size | None
    scales: Sequence[float] | None

    def digest(self) -> str:
        """Of all that decides the outputs."""
        scales = None if self.scales is None else list(self.scales)
        return digest((fingerprint(self.model), self.style, self.thin, self.gamma, self.size, scales))


class Treatment:
    """The loaded model, at work on `at_once` pictures with `cores` in all."""

    def __init__(self, settings: Settings, cores: int, at_once: int) -> None:
        self._settings, self._style, self._at_once = settings, settings.style, at_once
        self._detector = load(
            settings.model,
            gamma=settings.gamma,
            weights=settings.weights,
            device=settings.device,
            threads=cores // at_once,
        )
        self._detector.check(with_depth=settings.with_depth, size=settings.size, scales=settings.scales)

    def run(self, jobs: Sequence[Job], ended: Ended, progress: Progress = unwatched) -> None:
        stills, videos = stills_and_videos(jobs)
        for _ in in_parallel(lambda job: ended(job, self._attempt(job)), stills, self._at_once, progress):
            pass
        for job in videos:  # One by one, since their frames take all the cores.
            ended(job, self._attempt(job, progress))

    def _attempt(self, job: Job, progress: Progress = unwatched) -> Attempt:
        source = stamp(job)
        try:
            if is_video(job.picture):
                self._video(job, progress)
            else:
                self._picture(job)
        except LineworkError as error:
            return Attempt(source, str(error))
        return Attempt(source)

    def _picture(self, job: Job) -> None:
        with explained(job.picture, MemoryError, ValueError):
            picture = read_picture(job.picture) if self._style.format == "overlay" else None
            edges = self._edges(job.picture if picture is None else picture, job.depth)
            content = self._style.encode(edges, picture, suffix_of(job.output), self._detector.card.threshold)
        write_whole(Path(job.output), content)

    def _video(self, job: Job, progress: Progress) -> None:
        need_extra("video", f"{job.picture}: video")
        from linework.files.video import redraw_video

        def draw(frames: Iterable[Picture], count: int) -> Iterator[NDArray[np.uint8]]:
            drawn = in_parallel(lambda one: self._style.draw(self._edges(one), one), frames, self._at_once)
            for done, frame in enumerate(drawn, 1):
                progress(done, max(count, done))
                yield frame

        with explained(job.picture, MemoryError):
            redraw_video(Path(job.picture), Path(job.output), draw)

    def _edges(self, picture: str | Picture, depth: str | None = None) -> Map:
        settings = self._settings
        thin = settings.thin and self._style.format != "svg"  # Tracing places its lines between pixels.
        return self._detector(picture, depth=depth, thin=thin, size=settings.size, scales=settings.scales)
