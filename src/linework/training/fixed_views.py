"""A few views of each picture, used again and again, so that a frozen encoder sees each only once.

A foundation encoder is ten times the work of its decoder's whole step.
"""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from numpy.random import Generator
from torch import Tensor, nn

from linework.errors import UsageError
from linework.files.disk import write_whole
from linework.networks.foundation import Foundation
from linework.training.examples import Examples
from linework.training.recipe import Recipe
from linework.training.views import Batch, Views


def views_for(network: nn.Module, examples: Examples, recipe: Recipe) -> Views:
    if not recipe.augmentation.views:
        return Views(examples, recipe)
    if not isinstance(network, Foundation):
        raise UsageError("augmentation.views needs a frozen foundation encoder: set it to 0")
    return FixedViews(examples, recipe, network.encoder)


class FixedViews(Views):
    def __init__(self, examples: Examples, recipe: Recipe, encoder: nn.Module) -> None:
        super().__init__(examples, recipe)
        self._encoder = encoder

    def _of(self, samples: Sequence[int], random: Generator) -> Batch:
        numbers = random.integers(self._recipe.augmentation.views, size=len(samples)).tolist()
        parts = zip(*map(self._view, samples, numbers), strict=True)
        pictures, targets, labelled, *encoded = (
            torch.cat(part).to(torch.float32, memory_format=torch.channels_last) for part in parts
        )
        return Batch(pictures, targets, labelled, encoded)

    def _view(self, sample: int, number: int) -> list[Tensor]:
        pictures, targets, labelled, _ = super()._of(
            [sample], np.random.default_rng([self._recipe.seed, sample, number])
        )
        if not (file := self._examples.folder / f"encoded-{sample}-{number}.safetensors").exists():
            stages = enumerate(self._encoder(pictures))
            # Channels last, as the decoder wants them.
            compact = {str(place): stage.movedim(1, 3).half().contiguous() for place, stage in stages}
            write_whole(file, safetensors.torch.save(compact))
        stored = safetensors.torch.load_file(file, str(pictures.device))
        return [pictures, targets, labelled, *(stored[place].movedim(3, 1) for place in sorted(stored))]
