"""What large pictures and tiles cost in accuracy, and what bad files do. See docs/performance.md."""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from inputs import mosaic, photo
from PIL import Image
from timing import describe_machine, timed

import linework
from linework.datasets.layouts import read_split
from linework.detection import tiles

FACTOR = 8
MEMORY_CAP = 3 * 2**30


def enlarged_bsds(bsds: Path) -> None:
    detector, plain, enlarged = linework.load(), linework.Scorer(), linework.Scorer()
    for sample in read_split(bsds, "test"):
        picture, truth = sample.read()
        height, width = picture.shape[:2]
        large = Image.fromarray(picture).resize((FACTOR * width, FACTOR * height), Image.Resampling.BICUBIC)
        plain.add(detector(picture), truth)
        enlarged.add(detector(large).reshape(height, FACTOR, width, FACTOR).max(axis=(1, 3)), truth)
    print(f"BSDS500 test: {plain.result()}; enlarged {FACTOR} times: {enlarged.result()}", flush=True)


def seams() -> None:
    picture = mosaic(2000, 1500)
    tiled = linework.detect(picture, size="native")
    with mock.patch.object(tiles, "LARGEST_WHOLE", picture.size):
        difference = np.abs(tiled - linework.detect(picture, size="native"))
    seam = slice(tiles.SIDE - tiles.OVERLAP, tiles.SIDE)
    worst = max(difference[seam].mean(axis=1).max(), difference[:, seam].mean(axis=0).max())
    print(f"Tiled against whole, 2000x1500: {difference.mean():.5f}; the worst line of a seam: {worst:.5f}")


def bad_files(folder: Path) -> None:
    folder.mkdir()
    Image.fromarray(photo(512, 320)).save(folder / "good.jpg")
    Image.new("1", (20_000, 20_000)).save(folder / "oversized.png")
    (folder / "truncated.jpg").write_bytes((folder / "good.jpg").read_bytes()[:9000])
    (folder / "empty.webp").touch()
    (folder / "page.jpg").write_text("<html>Not found</html>")
    command = [sys.executable, "-m", "linework", "detect", ".", "-o", "out"]
    options = {"cwd": folder, "capture_output": True, "text": True, "timeout": 20}
    capped = lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))  # noqa: E731
    taken, finished = timed(lambda: subprocess.run(command, preexec_fn=capped, **options))
    print(f"\nBad files, within {MEMORY_CAP >> 30} GB: status {finished.returncode} in {taken:.1f} s")
    print(finished.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    bsds = parser.parse_args().bsds
    describe_machine("onnxruntime")
    enlarged_bsds(bsds)
    seams()
    with tempfile.TemporaryDirectory() as folder:
        bad_files(Path(folder, "bad"))
