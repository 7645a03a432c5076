"""What the benchmarks share."""

import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from linework.cores import thread_count

# Runs a command, and prints the most memory that it held. A small parent keeps that figure honest:
# on Linux a child's peak starts from its parent's.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def describe_machine(*packages: str) -> None:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{named[1] if named else platform.processor()}, {thread_count()} cores; {versions}\n")


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def race(
    runners: dict[str, Callable[[], object]], rounds: int = 5, seconds_each: float = 1
) -> dict[str, float]:
    """Each runner's median warm time. They take turns, so that a busy spell hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, work in runners.items():
            work()
            until = time.perf_counter() + seconds_each
            while time.perf_counter() < until:
                times[name].append(timed(work)[0])
    return {name: statistics.median(taken) for name, taken in times.items()}


def pace(work: Callable[..., object]) -> float:
    """Seconds for each item that `work` reports to its `progress`, once a quarter of them are done."""
    marks = []
    work(progress=lambda done, total: 4 * done >= total and marks.append((time.perf_counter(), done)))
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def process(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a whole Python process."""
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", _WATCHER, sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return time.perf_counter() - began, int(finished.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
