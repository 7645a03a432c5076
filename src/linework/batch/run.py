"""A map for each of many pictures, on all the cores or on a cluster."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from linework.batch.jobs import Attempt, Ended, Job, is_video
from linework.batch.journal import Journal
from linework.batch.plan import format_for, names_a_file, plan
from linework.batch.style import Format, Style
from linework.batch.treatment import Settings, Treatment
from linework.cores import Device, Progress, thread_count, unwatched
from linework.detection.card import Size
from linework.detection.catalogue import DEFAULT_MODEL, Models
from linework.errors import UsageError, need_extra
from linework.files.disk import refuse_to_replace


@dataclass(frozen=True)
class Outcome:
    written: list[Path]
    failures: list[str]
    """For each input that failed, one line with its name and the cause."""
    kept: int = 0
    """The maps that a resumed batch found finished."""


def detect_files(
    inputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    model: Models = DEFAULT_MODEL,
    format: Format | None = None,
    thin: bool = False,
    threshold: float | None = None,
    invert: bool = False,
    depth: str | os.PathLike[str] | None = None,
    gamma: float | None = None,
    weights: str | os.PathLike[str] | None = None,
    scales: Sequence[float] | None = None,
    size: Size | None = None,
    overwrite: bool = False,
    resume: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    ray: str | None = None,
    progress: Progress = unwatched,
) -> Outcome:
    """Write a map of each picture or video in `inputs`, files or folders, as `linework detect` does.

    A bad file does not stop the others: it is listed in the outcome's `failures`.
    """
    sources = [os.fspath(one) for one in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not sources:
        raise UsageError("no inputs were given")
    if overwrite and resume:
        raise UsageError("give --overwrite or --resume, not both")
    if ray is not None:
        need_extra("ray", "--ray")
    # Through new/.. no file exists yet, so none would be protected.
    out = Path(out).resolve() if os.pardir in Path(out).parts and not os.path.exists(out) else Path(out)
    style = Style(format or format_for(out), threshold, invert)
    settings = Settings(model, gamma, weights, device, depth is not None, style, thin, size, scales)
    journal = None if names_a_file(out) else Journal(out, settings.digest())
    planned, failures = plan(sources, out, style.format, None if depth is None else Path(depth), journal)
    jobs = journal.unfinished(planned) if journal and resume else planned
    if journal and not (overwrite or resume) and out.exists():
        refuse_to_replace((job.output for job in jobs), "--overwrite or --resume")

    failed: dict[Job, str] = {}

    def ended(job: Job, attempt: Attempt) -> None:
        if attempt.failure:
            failed[job] = attempt.failure
        elif journal:
            journal.record([job], attempt.source)

    with _engine(settings, jobs, ray, threads, journal) as engine:
        if journal and jobs:
            journal.record(jobs)
        engine.run(jobs, ended, progress)
    written = [Path(job.output) for job in jobs if job not in failed]
    return Outcome(
        written, failures + [failed[job] for job in jobs if job in failed], len(planned) - len(jobs)
    )


class _Engine(Protocol):
    def run(self, jobs: Sequence[Job], ended: Ended, progress: Progress) -> None: ...


def _engine(
    settings: Settings, jobs: Sequence[Job], ray: str | None, threads: int | None, journal: Journal | None
) -> AbstractContextManager[_Engine]:
    cores = thread_count(threads)
    if ray is not None and jobs:
        from linework.batch.cluster import on_ray

        return on_ray(ray, settings, threads, journal.file if journal else Path(jobs[0].picture))
    # A picture to a core beats all cores on each picture, and overlaps decoding, the network and writing.
    enough = len(jobs) >= cores or any(is_video(job.picture) for job in jobs)
    return nullcontext(Treatment(settings, cores, cores if enough else max(1, len(jobs))))
