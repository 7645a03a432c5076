"""Which picture becomes which file, settled before any work starts."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from linework.batch.depth_files import DepthFiles
from linework.batch.jobs import Job, is_video, prefix_of
from linework.batch.journal import Journal
from linework.batch.style import SUFFIXES, Format
from linework.errors import LineworkError, UsageError, some_of
from linework.files import suffixes
from linework.files.disk import find_places

# An OUT with one of these suffixes is surely meant as a file.
_FILE_SUFFIXES = suffixes.MAPS | suffixes.VIDEOS | {".svg", ".pdf"}


def names_a_file(out: Path) -> bool:
    return out.suffix.lower() in _FILE_SUFFIXES and not out.is_dir()


def format_for(out: Path) -> Format:
    holding = [
        name for name, fitting in SUFFIXES.items() if names_a_file(out) and out.suffix.lower() in fitting
    ]
    return holding[0] if holding else "png"


def plan(
    inputs: Sequence[str], out: Path, form: Format, depth: Path | None, journal: Journal | None
) -> tuple[list[Job], list[str]]:
    """The jobs, and a line for each input that gives none."""
    _check_request(inputs, out, form, depth)
    depths = DepthFiles(depth, out) if depth else None
    jobs, failures, one_file, prefix = [], [], names_a_file(out), prefix_of(out)
    for source in dict.fromkeys(inputs):
        try:
            found = _pictures_in(source, out, depth, journal)
        except LineworkError as error:
            failures.append(str(error))
            continue
        for file, place in found:
            stem, suffix = os.path.splitext(place)[0], ".mp4" if is_video(place) else SUFFIXES[form][0]
            output = str(out) if one_file else prefix + stem + suffix
            try:
                jobs.append(Job(file, output, depths.partner(file, stem) if depths else None))
            except LineworkError as error:
                failures.append(str(error))
    jobs = _told_apart(jobs)
    if os.path.exists(out):
        _protect_inputs(jobs)
    return jobs, failures


def _check_request(inputs: Sequence[str], out: Path, form: Format, depth: Path | None) -> None:
    several = len(inputs) > 1 or os.path.isdir(inputs[0])
    with_video = any(is_video(source) and not os.path.isdir(source) for source in inputs)
    if with_video and (depth or ".mp4" not in SUFFIXES[form]):
        raise UsageError(f"a video cannot take {'--depth' if depth else f'--format {form}'}")
    if depth and depth.is_file() and several:
        raise UsageError(f"--depth {depth} is one file, but several pictures need a folder")
    if not names_a_file(out):
        if out.is_file():
            raise UsageError(f"{out} is a file: give a folder, or a name that ends in {SUFFIXES[form][0]}")
    elif several:
        raise UsageError(f"{out} names one file, but several pictures need a folder")
    elif out.suffix.lower() not in (
        fitting := [s for s in SUFFIXES[form] if (s in suffixes.VIDEOS) == with_video]
    ):
        raise UsageError(
            f"{out}: {'a video' if with_video else f'the format {form}'} is written as {', '.join(fitting)}"
        )


def _pictures_in(
    source: str, out: Path, depth: Path | None, journal: Journal | None
) -> Iterator[tuple[str, str]]:
    """Each picture, with its place in the output folder."""
    if not os.path.isdir(source):
        if not os.path.exists(source):
            raise LineworkError(f"{source}: no such file or folder")
        return iter([(source, os.path.basename(source))])
    prefix = prefix_of(Path(source))
    found = find_places(Path(source), suffixes.PICTURES, skip=[out, depth or out])
    # Maps written beside their pictures are not pictures in the next run.
    if not (places := [place for place in found if not (journal and journal.wrote(prefix + place))]):
        raise LineworkError(f"{source} holds no pictures")
    return ((prefix + place, place) for place in places)


def _told_apart(jobs: list[Job]) -> list[Job]:
    """a.jpg beside a.png give a.jpg.png and a.png.png. Case is ignored, as many disks ignore it."""
    if not _clashing(jobs):
        return jobs
    # One picture may have been reached twice, and its path spelt in two ways.
    jobs = list({(str(Path(job.picture)), job.output): job for job in jobs}.values())
    clashing = _clashing(jobs)
    jobs = [_with_both_suffixes(job) if job.output.casefold() in clashing else job for job in jobs]
    if clashing := _clashing(jobs):
        output = min(clashing)
        group = [job for job in jobs if job.output.casefold() == output]
        names = some_of([job.picture for job in group])
        raise UsageError(f"{names} would share the output {group[0].output}: rename one, or run them apart")
    return jobs


def _clashing(jobs: list[Job]) -> set[str]:
    return {output for output, count in Counter(job.output.casefold() for job in jobs).items() if count > 1}


def _with_both_suffixes(job: Job) -> Job:
    stem, suffix = os.path.splitext(job.output)
    return job._replace(output=stem + os.path.splitext(job.picture)[1] + suffix)


def _protect_inputs(jobs: list[Job]) -> None:
    if not (taken := {identity: job.output for job in jobs if (identity := _identity(job.output))}):
        return
    sources = (_identity(file) for job in jobs for file in (job.picture, job.depth) if file)
    if threatened := list(dict.fromkeys(taken[source] for source in sources if source in taken)):
        raise UsageError(f"a map would replace the input {some_of(threatened)}: give -o another place")


def _identity(path: str) -> tuple[int, int] | None:
    """Links and case give one file many names."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
