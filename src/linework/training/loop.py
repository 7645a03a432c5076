"""The one training loop, for every architecture."""

import json
import math
import statistics
import time
from collections import deque
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import nn

from linework.detection.torch_runtime import has_bfloat16, torch_device
from linework.errors import LineworkError, explained
from linework.training.loss import contour_loss
from linework.training.monitor import Monitor
from linework.training.recipe import Optimiser, Recipe
from linework.training.run import Run
from linework.training.schedule import Schedule
from linework.training.views import Views
from linework.training.watcher import Watcher

CHECKPOINT_SECONDS = 20
_SCHEDULE_FILE = "schedule.json"


def fit(
    network: nn.Module,
    views: Views,
    recipe: Recipe,
    schedule: Schedule,
    run: Run,
    monitor: Monitor,
    watcher: Watcher,
) -> float | None:
    """Train `network` in place, from the run's checkpoint if it has one, to the schedule's end.

    Gives the loss of the last steps.
    """
    device, settings = torch_device(), recipe.optimiser
    accelerator = Accelerator(
        mixed_precision="bf16" if has_bfloat16(device) else "no", cpu=device.type == "cpu"
    )
    _set_training(network, settings)
    learning = [weights for weights in network.parameters() if weights.requires_grad]
    prepared, optimiser = accelerator.prepare(network, _optimiser(network, settings))

    def save(folder: str) -> None:
        accelerator.save_state(folder)
        # Not through Accelerate, which would unpickle it, and so let a run's folder run code.
        Path(folder, _SCHEDULE_FILE).write_text(json.dumps(schedule.state_dict()), "utf-8")

    if checkpoint := run.checkpoint():
        with explained(f"cannot resume from {checkpoint}", Exception):
            accelerator.load_state(str(checkpoint))
            schedule.load_state_dict(json.loads((checkpoint / _SCHEDULE_FILE).read_bytes()))
        watcher.say(f"Resuming {run.folder} at step {schedule.step}.")

    batch = views.batch(schedule.step)
    losses: deque[float] = deque(maxlen=100)
    saved = -math.inf
    while schedule.done() < 1:
        for group in optimiser.param_groups:
            group["lr"] = group["full_rate"] * schedule.rate(settings.warmup, settings.power)
        loss = contour_loss(prepared(batch.pictures), batch.targets, batch.labelled, recipe.loss)
        accelerator.backward(loss)
        gradient_norm = accelerator.clip_grad_norm_(learning, settings.clip or math.inf)
        batch = views.batch(schedule.step + 1)  # Before the loss is read, which waits for a GPU.
        if not math.isfinite(loss.item() + gradient_norm):
            raise LineworkError(_diverged(loss.item(), schedule.step + 1, run))
        optimiser.step()
        optimiser.zero_grad()
        schedule.step += 1
        losses.append(loss.item())
        watcher.advance(schedule.done(), f"step {schedule.step}, loss {statistics.fmean(losses):.4f}")

        if schedule.step % recipe.validate_every == 0 and schedule.done() < 1 and monitor.is_due(schedule):
            monitor.validate(schedule, statistics.fmean(losses))
            _set_training(network, settings)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            run.save_checkpoint(schedule.step, save)
            saved = time.monotonic()
    run.save_checkpoint(schedule.step, save)
    return statistics.fmean(losses) if losses else None


def _diverged(loss: float, step: int, run: Run) -> str:
    kept = f" {checkpoint} is kept." if (checkpoint := run.checkpoint()) else ""
    cause = "the starting weights overflow" if step == 1 else "the weights have diverged"
    what = "gradient" if math.isfinite(loss) else "loss"
    return (
        f"the {what} is not finite at step {step}: {cause}.{kept} Start a new run with a lower optimiser.rate"
    )


def _set_training(network: nn.Module, settings: Optimiser) -> None:
    """A few small crops say less about the encoder's statistics than its pretraining did."""
    network.train()
    for name, layer in network.named_modules():
        if settings.frozen_statistics and name.startswith("encoder.") and isinstance(layer, nn.BatchNorm2d):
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
