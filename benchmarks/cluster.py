"""Ray beside a local run on the same cores, and the cost of a large plan. See docs/clusters.md."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from inputs import USUAL, copies, photo, saved
from timing import describe_machine, pace, process, timed

import linework

# All that `detect` does before its first picture, up to the journal's list of what is planned.
PLAN = """
import sys, linework, linework.batch.treatment
linework.batch.treatment.Treatment.run = lambda *_: sys.exit()
linework.detect_files(*sys.argv[1:3], resume=len(sys.argv) > 3)
"""
PER_FOLDER = 1000


def throughput(scratch: Path, pictures: int) -> None:
    folder = copies(scratch / "pictures", saved(scratch / "one.jpg", photo(*USUAL)), pictures)
    for ray in (None, "local"):
        work = partial(linework.detect_files, folder, scratch / f"maps-{ray}", ray=ray)
        whole, each = timed(partial(pace, work))
        print(f"ray={ray}: {1 / each:.1f} pictures a second; {whole:.0f} s with the start", flush=True)


def planning(scratch: Path, paths: int) -> None:
    (empty := scratch / "empty.jpg").touch()
    shard = copies(scratch / "shard", empty, PER_FOLDER)
    (root := scratch / "shards").mkdir()
    for number in range(paths // PER_FOLDER):
        (root / f"{number:05d}").symlink_to(shard)
    for name, *more in (["Planning"], ["Planning to resume", "resume"]):
        taken, megabytes = process("-c", PLAN, root, scratch / "planned", *more)
        print(f"{name} {paths:,} paths: {taken:.1f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=2000)
    parser.add_argument("--paths", type=int, default=10**6)
    options = parser.parse_args()
    describe_machine("ray", "onnxruntime")
    with tempfile.TemporaryDirectory() as name:
        planning(Path(name), options.paths)
        throughput(Path(name), options.pictures)
