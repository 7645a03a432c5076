"""What a model loses on BSDS500 test when the pictures are damaged. See docs/models.md."""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image

import linework
from linework.datasets.layouts import read_split


def compressed(picture: np.ndarray) -> Image.Image:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=30)
    return Image.open(file)


def noisy(picture: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).normal(picture, 8).round().clip(0, 255).astype(np.uint8)


DAMAGE = {
    "Clean": lambda picture: picture,
    "JPEG quality 30": compressed,
    "Noise of deviation 8": noisy,
    "Half the brightness": lambda picture: picture // 2,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path, help="BSDS500")
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    detector, samples = linework.load(arguments.model), read_split(arguments.bsds, "test")
    for name, damaged in DAMAGE.items():
        maps = [detector(damaged(sample.read_picture())) for sample in samples]
        print(f"{name}: {linework.score(maps, [sample.truth for sample in samples])}", flush=True)
