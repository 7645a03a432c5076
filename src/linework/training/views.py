"""The stream of training examples."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.utils.data import Dataset

from linework.datasets.sample import Sample
from linework.datasets.truth import Truth
from linework.detection.prepare import normalised
from linework.files.pictures import Picture
from linework.training.augment import degraded, random_view
from linework.training.drawings import random_drawing
from linework.training.loss import soft_target
from linework.training.recipe import Loss, Recipe

_CACHED_SAMPLES = 320


class Views(Dataset[tuple[Tensor, Tensor, Tensor]]):
    """View number n depends on the seed and n alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, samples: Sequence[Sample], recipe: Recipe) -> None:
        self._samples, self._recipe = samples, recipe
        self._example = lru_cache(_CACHED_SAMPLES)(self._read)
        self._order = lru_cache(1)(self._shuffle)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor, Tensor]:
        """A normalised crop, its target, and the mask of its labelled pixels."""
        epoch, place = divmod(index, len(self._samples))
        random = np.random.default_rng([self._recipe.seed, epoch, place + 1])
        settings = self._recipe.augmentation
        if random.random() < settings.drawn:
            drawing, outlines = random_drawing(settings.crop, random)
            picture, target = _tensors(drawing, outlines[None], replace(self._recipe.loss, consensus=1))
            labelled = torch.ones_like(target)
        else:
            example = self._example(self._order(epoch)[place])
            picture, target, labelled = random_view(*example, settings, random)
        if random.random() < settings.degraded:
            picture = degraded(picture, random)
        planes = normalised(picture.permute(1, 2, 0).numpy(), self._recipe.preprocessing)
        return torch.from_numpy(planes), target, labelled

    def _shuffle(self, epoch: int) -> list[Sample]:
        order = np.random.default_rng([self._recipe.seed, epoch]).permutation(len(self._samples))
        return [self._samples[index] for index in order]

    def _read(self, sample: Sample) -> tuple[Tensor, Tensor]:
        return _tensors(*sample.read(), self._recipe.loss)


def _tensors(picture: Picture, truth: Truth, settings: Loss) -> tuple[Tensor, Tensor]:
    return torch.tensor(picture).permute(2, 0, 1), torch.tensor(soft_target(truth, settings))[None]
