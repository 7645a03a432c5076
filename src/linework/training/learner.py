"""Steps of gradient descent, on one process or shared among several."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import nn

from linework.detection.torch_runtime import has_bfloat16, torch_device
from linework.errors import LineworkError, explained
from linework.training.convolutions import quick_on_cpu
from linework.training.loss import contour_loss
from linework.training.recipe import Optimiser, Recipe
from linework.training.run import Run
from linework.training.team import Team
from linework.training.views import Views


class Pace(NamedTuple):
    """How one step is to be taken."""

    rate: float
    """As a share of the full rate."""
    settled: bool
    """Whether all batch statistics are frozen by now."""


class Learner:
    """A network and its optimiser, as each process of the team holds them."""

    def __init__(self, network: nn.Module, views: Views, recipe: Recipe, team: Team) -> None:
        self._network, self._views, self._recipe, self._team = network, views, recipe, team
        self._device = torch_device()
        self._accelerator = Accelerator(
            mixed_precision="bf16" if has_bfloat16(self._device) else "no",
            cpu=self._device.type == "cpu",
            # timm's encoders keep stages that no decoder reads.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self._prepared, self._optimiser = self._accelerator.prepare(
            network, _optimiser(network, recipe.optimiser)
        )

    def save(self, folder: str) -> None:
        self._accelerator.save_state(folder)

    def load(self, checkpoint: Path) -> None:
        with explained(f"cannot resume from {checkpoint}", Exception):
            self._accelerator.load_state(str(checkpoint))
        self._team.meet()  # Before the leader can delete it.

    def steps(self, first: int, next_pace: Callable[[], Pace | None], run: Run) -> Iterator[float]:
        """The loss of each step, for as long as `next_pace` gives one."""
        recipe, team, accelerator = self._recipe, self._team, self._accelerator
        learning = [weights for weights in self._network.parameters() if weights.requires_grad]
        batch, step = self._views.batch(first, team.rank, team.size), first
        with quick_on_cpu(self._network, self._device):
            while pace := next_pace():
                _set_training(self._network, recipe.optimiser, pace)
                for group in self._optimiser.param_groups:
                    group["lr"] = group["full_rate"] * pace.rate
                # Dropout, like the views, then needs no state to be resumed.
                torch.manual_seed(hash((recipe.seed, step, team.rank)))
                logits = self._prepared(batch.pictures, *batch.encoded)
                loss = contour_loss(logits, batch.targets, batch.labelled, recipe.loss)
                loss = loss * (len(batch.pictures) * team.size / recipe.batch)  # Shares may be unequal.
                accelerator.backward(loss)
                gradient_norm = accelerator.clip_grad_norm_(learning, recipe.optimiser.clip or math.inf)
                step += 1
                batch = self._views.batch(step, team.rank, team.size)  # Reading the loss waits for a GPU.
                mean = accelerator.reduce(loss.detach(), "mean").item()
                if not math.isfinite(mean + gradient_norm):
                    raise LineworkError(_diverged(mean, step, run))
                self._optimiser.step()
                self._optimiser.zero_grad()
                yield mean


def _diverged(loss: float, step: int, run: Run) -> str:
    kept = f" {checkpoint} is kept." if (checkpoint := run.checkpoint()) else ""
    cause = "the starting weights overflow" if step == 1 else "the weights have diverged"
    what = "gradient" if math.isfinite(loss) else "loss"
    return (
        f"the {what} is not finite at step {step}: {cause}.{kept} Start a new run with a lower optimiser.rate"
    )


def _set_training(network: nn.Module, settings: Optimiser, pace: Pace) -> None:
    """A few small crops say less about the encoder's statistics than its pretraining did.

    The rest of a network comes to lean on each batch's own, unless it has time to settle on fixed ones.
    """
    network.train()
    for name, layer in network.named_modules():
        frozen = pace.settled or (settings.frozen_statistics and name.startswith("encoder."))
        if frozen and isinstance(layer, nn.BatchNorm2d):
            layer.eval()


def _optimiser(network: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    learning = [(name, weights) for name, weights in network.named_parameters() if weights.requires_grad]
    encoder = [weights for name, weights in learning if name.startswith("encoder.")]
    rest = [weights for name, weights in learning if not name.startswith("encoder.")]
    groups = [
        {"params": encoder, "full_rate": settings.encoder_rate},
        {"params": rest, "full_rate": settings.rate},
    ]
    if settings.method == "sgd":
        return torch.optim.SGD(
            groups, momentum=settings.momentum, weight_decay=settings.weight_decay, fused=True
        )
    betas = (settings.momentum, 0.999)
    return torch.optim.AdamW(groups, betas=betas, weight_decay=settings.weight_decay, fused=True)
