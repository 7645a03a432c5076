"""The one training loop, for every architecture."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.data import DataLoader

from linework.datasets.sample import Sample
from linework.errors import LineworkError, explained
from linework.scoring.curves import Score
from linework.training.loss import contour_loss
from linework.training.precision import exempt_slow_convolutions, mixed_precision
from linework.training.recipe import Optimiser, Recipe
from linework.training.run import Run
from linework.training.schedule import Schedule
from linework.training.views import Views

CHECKPOINT_SECONDS = 20
_MAX_GRADIENT_NORM = 1.0


class Watcher(Protocol):
    """Whoever shows a run to its user."""

    def say(self, message: str) -> None: ...

    def advance(self, done: float, status: str) -> None: ...


def fit(
    network: nn.Module,
    samples: Sequence[Sample],
    recipe: Recipe,
    schedule: Schedule,
    run: Run,
    validate: Callable[[], Score],
    watcher: Watcher,
) -> None:
    """Train `network` in place, from the run's checkpoint if it has one, to the schedule's end."""
    accelerator = Accelerator(mixed_precision=mixed_precision())
    if accelerator.device.type == "cpu":
        exempt_slow_convolutions(network)
    network.to(memory_format=torch.channels_last)
    _set_training(network, recipe.optimiser)
    network, optimiser = accelerator.prepare(network, _optimiser(network, recipe.optimiser))
    accelerator.register_for_checkpointing(schedule)
    if checkpoint := run.checkpoint():
        with explained(f"cannot resume from {checkpoint}", Exception):
            accelerator.load_state(str(checkpoint))
        watcher.say(f"Resuming {run.folder} at step {schedule.step}.")

    views = range(schedule.step * recipe.batch, recipe.steps * recipe.batch)
    # With a generator of its own, starting the loader leaves the restored random state alone.
    loader = DataLoader(Views(samples, recipe), recipe.batch, sampler=views, generator=torch.Generator())
    batches = iter(accelerator.prepare(loader))
    losses: deque[float] = deque(maxlen=100)
    saved = -math.inf
    while schedule.done() < 1:
        pictures, targets, labelled = next(batches)
        for group in optimiser.param_groups:
            group["lr"] = group["full_rate"] * schedule.rate(recipe.optimiser.warmup)
        logits = network(pictures.contiguous(memory_format=torch.channels_last))
        loss = contour_loss(logits, targets, labelled, recipe.loss)
        accelerator.backward(loss)
        gradient_norm = accelerator.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        if not math.isfinite(loss.item() + gradient_norm):
            raise LineworkError(f"the loss is not finite at step {schedule.step + 1}: lower optimiser.rate")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step += 1
        losses.append(loss.item())
        watcher.advance(schedule.done(), f"step {schedule.step}, loss {statistics.fmean(losses):.4f}")

        if schedule.step % recipe.validate_every == 0 and schedule.done() < 1:
            score = validate()
            _set_training(network, recipe.optimiser)
            schedule.log.append({"step": schedule.step, "loss": statistics.fmean(losses), "ods": score.ods})
            run.write_log(schedule.log)
            watcher.say(f"Step {schedule.step}: {score}")
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            run.save_checkpoint(schedule.step, accelerator.save_state)
            saved = time.monotonic()
    run.save_checkpoint(schedule.step, accelerator.save_state)


def _set_training(network: nn.Module, settings: Optimiser) -> None:
    """A few small crops say less about the encoder's statistics than its pretraining did."""
    network.train()
    for name, layer in network.named_modules():
        if settings.frozen_statistics and name.startswith("encoder.") and isinstance(layer, nn.BatchNorm2d):
            layer.eval()


def _optimiser(network: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    encoder = [weights for name, weights in network.named_parameters() if name.startswith("encoder.")]
    rest = [weights for name, weights in network.named_parameters() if not name.startswith("encoder.")]
    groups = [
        {"params": encoder, "full_rate": settings.encoder_rate},
        {"params": rest, "full_rate": settings.rate},
    ]
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
