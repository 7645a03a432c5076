"""A batch on Ray Data. Only paths travel: each worker reads and writes the shared file system itself."""

import math
import os
import pickle
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError

from linework.batch.jobs import Attempt, Ended, Job, stills_and_videos
from linework.batch.ray_session import connected
from linework.batch.treatment import Settings, Treatment
from linework.cores import Progress
from linework.errors import LineworkError, explained

# A task costs milliseconds, so it takes many pictures; but all of them are done again if its worker dies.
_LARGEST_TASK = 64
_TASKS_PER_WORKER = 8


@contextmanager
def on_ray(address: str, settings: Settings, threads: int | None, landmark: Path) -> Iterator["Cluster"]:
    """A worker that cannot see `landmark` would write to a disk of its own, and is refused."""
    # A wrong model or option shows at once, and a download happens once. This machine may have no GPU.
    Treatment(settings if settings.device != "cuda" else replace(settings, device="cpu"), 1, 1)
    with connected(address, threads):
        yield Cluster(settings, threads, landmark)


class Cluster:
    """A worker on each core or, for the device cuda, on each GPU with its share of the cores."""

    def __init__(self, settings: Settings, threads: int | None, landmark: Path) -> None:
        self._landmark = landmark
        resources = ray.cluster_resources()
        cores = int(min(resources.get("CPU", 0), threads or math.inf))
        self._gpus = int(settings.device == "cuda")
        if self._gpus and not resources.get("GPU"):
            raise LineworkError("--device cuda needs an NVIDIA GPU, and this Ray cluster has none")
        self._settings = settings if self._gpus else replace(settings, device="cpu")
        self._workers = max(1, min(cores, int(resources["GPU"])) if self._gpus else cores)
        self._cores_each = max(1, cores // self._workers)
        self._most_workers = threads and max(1, threads // self._cores_each)

    def run(self, jobs: Sequence[Job], ended: Ended, progress: Progress) -> None:
        size = min(_LARGEST_TASK, math.ceil(len(jobs) / (_TASKS_PER_WORKER * self._workers)))
        stills, videos = stills_and_videos(jobs)
        tasks: list[Sequence[Job]] = [[video] for video in videos]
        tasks += [stills[start : start + size] for start in range(0, len(stills), size)]
        # Pickled, since Arrow's text cannot hold every file's name.
        rows = [{"jobs": pickle.dumps(task)} for task in tasks]
        pool = ray.data.ActorPoolStrategy(
            min_size=1, initial_size=min(self._workers, len(tasks)), max_size=self._most_workers
        )
        if videos:  # Ray gives up after half an hour of silence, and a film takes longer.
            ray.data.DataContext.get_current().execution_no_progress_timeout_s = -1
        done = 0
        with explained(
            "the Ray job stopped, and --resume goes on from there", RayError, ExecutionTimeoutError
        ):
            results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                _Worker,
                fn_constructor_args=(self._settings, self._cores_each, os.getcwd(), self._landmark),
                compute=pool,
                num_cpus=self._cores_each,
                num_gpus=self._gpus,
            )
            for row in results.iter_rows():
                if isinstance(attempts := pickle.loads(row["attempts"]), LineworkError):
                    raise attempts
                for job, attempt in attempts.items():
                    ended(job, attempt)
                progress(done := done + len(attempts), len(jobs))


class _Worker:
    """Loads the model once. Its errors are sent back as values, which Ray neither retries nor logs."""

    def __init__(self, settings: Settings, cores: int, folder: str, landmark: Path) -> None:
        self._treatment: Treatment | LineworkError
        try:
            with suppress(OSError):  # Paths then mean, and messages say, the same as in a local run.
                os.chdir(folder)
            if not landmark.exists():
                raise LineworkError(f"{landmark} is not there: every node must see the same files")
            self._treatment = Treatment(settings, cores, cores)
        except LineworkError as error:
            self._treatment = LineworkError(f"on {socket.gethostname()}: {error}")

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self._treatment, LineworkError):
            return {"attempts": pickle.dumps(self._treatment)}
        attempts: dict[Job, Attempt] = {}
        self._treatment.run(pickle.loads(row["jobs"]), attempts.__setitem__)
        return {"attempts": pickle.dumps(attempts)}
