"""Pictures with their targets, made once and kept on disk, so that memory does not grow with the dataset."""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor

from linework.datasets.sample import Sample
from linework.datasets.truth import Truth
from linework.detection.prepare import as_planes, resized, working_shape
from linework.files.disk import write_whole
from linework.files.maps import Map
from linework.training.drawings import random_drawing
from linework.training.loss import target_of
from linework.training.recipe import Recipe
from linework.training.teacher import ModelLabelled

# A GPU needs thousands of views a second. It keeps this many examples of up to this many values.
_ON_GPU, _LARGEST_ON_GPU = 4096, 2 * 10**6


class Examples:
    """Each is (4, H, W) in 0..255: R, G, B and the target. A fifth plane says where the target is known."""

    def __init__(self, samples: Sequence[Sample], recipe: Recipe, device: torch.device, folder: Path) -> None:
        self.samples, self.device, self.folder = samples, device, folder
        self._recipe = recipe
        self._load = lru_cache(_ON_GPU if device.type == "cuda" else 0)(self._read)

    def sample(self, index: int) -> Tensor:
        return self._load("sample", index)

    def drawing(self, number: int) -> Tensor:
        return self._load("drawing", number)

    def _read(self, kind: str, number: int) -> Tensor:
        if not (file := self.folder / f"{kind}-{number}.npy").exists():
            planes = self._drawn(number) if kind == "drawing" else self._labelled(self.samples[number])
            np.save(encoded := io.BytesIO(), planes)
            write_whole(file, encoded.getvalue())
        # Mapped, so that a view reads only its own part of a large picture.
        example = torch.from_numpy(np.load(file, mmap_mode="c"))
        return example.to(self.device) if example.numel() <= _LARGEST_ON_GPU else example

    def _labelled(self, sample: Sample) -> NDArray[Any]:
        recipe = self._recipe
        if isinstance(sample, ModelLabelled):
            return _planes(sample.read_picture(), sample.read_target(recipe.teacher))
        picture, truth = sample.read(recipe.input)
        shape = working_shape(picture.shape[0], picture.shape[1], recipe.preprocessing.size, 1)
        known = [] if (mask := sample.read_known()) is None else [resized(mask.astype(np.float32), shape)]
        return _planes(resized(picture, shape), target_of(_reduced(truth, shape), recipe.loss), *known)

    def _drawn(self, number: int) -> NDArray[Any]:
        drawing, outlines = random_drawing(self._recipe.augmentation.crop, np.random.default_rng(number))
        return _planes(drawing, target_of(outlines[None], replace(self._recipe.loss, consensus=1)))


def _planes(picture: NDArray[Any], *maps: Map) -> NDArray[Any]:
    return np.concatenate([as_planes(picture), np.rint(255 * np.array(maps)).astype(picture.dtype)])


def _reduced(truth: Truth, shape: tuple[int, int]) -> Truth:
    """Each pixel of a line goes to its place, where a resize would break or fade the line."""
    if truth.shape[1:] == shape:
        return truth
    annotators, rows, columns = np.nonzero(truth)
    reduced = np.zeros((len(truth), *shape), np.bool_)
    reduced[
        annotators,
        (2 * rows + 1) * shape[0] // (2 * truth.shape[1]),
        (2 * columns + 1) * shape[1] // (2 * truth.shape[2]),
    ] = True
    return reduced
