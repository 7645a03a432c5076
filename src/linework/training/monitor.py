"""Validation during a run: what it shows the user, and which weights were the best."""

import math
import time
from collections.abc import Sequence

import safetensors.torch
from tensorboardX import SummaryWriter
from torch import nn

from linework.datasets.sample import Sample
from linework.detection.card import Card
from linework.detection.detector import Member
from linework.files.disk import write_whole
from linework.networks.published import read_tensors
from linework.scoring.curves import Score
from linework.training.run import Run
from linework.training.schedule import Schedule
from linework.training.sheets import contact_sheet, curves, spread
from linework.training.validation import live, read_check, validate
from linework.training.watcher import Watcher

_SAMPLES_SHOWN, _LABELS_SHOWN = 8, 24
# Of a run that is fitted into a time.
_VALIDATION_SHARE = 0.15


def show_labels(samples: Sequence[Sample], card: Card, run: Run) -> None:
    read = ((sample.name, *sample.read(card.input)) for sample in spread(samples, _LABELS_SHOWN))
    write_whole(
        run.folder / "labels.jpg",
        contact_sheet((name, picture, truth.any(axis=0)) for name, picture, truth in read),
    )


class Monitor:
    """With `keep_best`, the weights of the best validation so far lie among the run's checkpoints."""

    def __init__(
        self,
        network: nn.Module,
        card: Card,
        checks: Sequence[Sample],
        run: Run,
        watcher: Watcher,
        *,
        keep_best: bool,
    ) -> None:
        self._network, self._card, self._checks = network, card, checks
        self._run, self._watcher, self._keep_best = run, watcher, keep_best
        self._rested = -math.inf

    def is_due(self, schedule: Schedule) -> bool:
        return schedule.seconds == math.inf or time.monotonic() > self._rested

    def validate(self, schedule: Schedule) -> None:
        """Leaves the network switched to evaluation."""
        began, member = time.monotonic(), live(self._network, self._card)
        score = validate(member, self._checks)
        if self._keep_best and score.ods > max((entry["ods"] for entry in schedule.log), default=-1):
            tensors = {name: tensor.contiguous() for name, tensor in self._network.state_dict().items()}
            write_whole(self._run.best(schedule.step), safetensors.torch.save(tensors))
        schedule.log.append(schedule.entry() | {"ods": score.ods})
        self._run.write_log(schedule.log)
        self._show(schedule.log, member, score)
        self._rested = began + (time.monotonic() - began) / _VALIDATION_SHARE

    def restore_best(self, schedule: Schedule) -> float:
        """Put the best weights into the network, and give their step."""
        step = max(schedule.log, key=lambda entry: entry["ods"])["step"]
        self._network.load_state_dict(read_tensors(self._run.best(int(step))))
        self._watcher.say(f"Keeping the weights of step {step}.")
        return step

    def _show(self, log: list[dict[str, float]], member: Member, score: Score) -> None:
        step = int(log[-1]["step"])
        self._watcher.say(f"Step {step}: {score}")
        pictures = (
            (one.name, read_check(one, self._card)[0]) for one in spread(self._checks, _SAMPLES_SHOWN)
        )
        sheet = contact_sheet((name, picture, member.edges(picture)) for name, picture in pictures)
        write_whole(self._run.folder / "samples" / f"step-{step:06d}.jpg", sheet)
        self.show_curves(log)

    def show_curves(self, log: list[dict[str, float]]) -> None:
        write_whole(self._run.folder / "curves.png", curves(log))
        entry = log[-1]
        with SummaryWriter(
            str((self._run.folder / "tensorboard").resolve()), filename_suffix=f".{entry['step']}"
        ) as writer:
            for key in entry.keys() - {"step"}:
                writer.add_scalar(key, entry[key], int(entry["step"]))
