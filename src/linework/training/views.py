"""The stream of training batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from linework.detection.prepare import normalise
from linework.training.augment import degraded, random_views
from linework.training.examples import Examples
from linework.training.recipe import Recipe
from linework.training.teacher import ModelLabelled

_DRAWINGS = 1024


class Batch(NamedTuple):
    pictures: Tensor
    """(N, 3, H, W), normalised."""
    targets: Tensor
    """(N, 1, H, W) in [0, 1]."""
    labelled: Tensor
    """(N, 1, H, W): 1 where the target is known."""
    encoded: Sequence[Tensor] = ()
    """The encoder's features of the pictures, where they are known already."""


class Views:
    """A batch depends on the seed and its step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, examples: Examples, recipe: Recipe) -> None:
        self._examples, self._recipe = examples, recipe
        taught = np.array([isinstance(sample, ModelLabelled) for sample in examples.samples])
        self._by_people, self._by_teacher = np.flatnonzero(~taught).tolist(), np.flatnonzero(taught).tolist()

    def batch(self, step: int, rank: int = 0, ranks: int = 1) -> Batch:
        """The step's pictures are the same for any number of `ranks`, and are dealt out among them."""
        seed = self._recipe.seed
        random = np.random.default_rng([seed, step])
        dealt = [self._choose(random) for _ in range(self._recipe.batch)][rank::ranks]
        return self._of(dealt, np.random.default_rng([seed, step, rank]) if rank else random)

    def _of(self, samples: Sequence[int], random: Generator) -> Batch:
        recipe, settings, device = self._recipe, self._recipe.augmentation, self._examples.device
        chosen = [self._examples.sample(index) for index in samples]
        views, labelled = random_views(chosen, settings, random, device, binary=recipe.loss.labels != "soft")
        for index in np.flatnonzero(random.random(len(views)) < settings.drawn).tolist():
            views[index], labelled[index] = self._examples.drawing(int(random.integers(_DRAWINGS))), 1
        for index in np.flatnonzero(random.random(len(views)) < settings.degraded).tolist():
            views[index, :3] = degraded(views[index, :3], random)
        pictures = views[:, :3].round() if recipe.input == "rgb" else views[:, :3]
        normalise(pictures.unbind(1), recipe.preprocessing)
        return Batch(pictures.contiguous(memory_format=torch.channels_last), views[:, 3:] / 255, labelled)

    def _choose(self, random: Generator) -> int:
        taught = self._by_teacher and (not self._by_people or random.random() < self._recipe.teacher.share)
        pool = self._by_teacher if taught else self._by_people
        return int(pool[random.integers(len(pool))])
