"""The one training loop, for every architecture."""

import json
import math
import time
from pathlib import Path

from linework.errors import explained
from linework.training.learner import Learner, Pace
from linework.training.monitor import Monitor
from linework.training.recipe import Recipe
from linework.training.run import Run
from linework.training.schedule import Schedule
from linework.training.team import Team
from linework.training.watcher import Watcher

CHECKPOINT_SECONDS = 20
_SCHEDULE_FILE = "schedule.json"


def fit(
    learner: Learner,
    recipe: Recipe,
    schedule: Schedule,
    run: Run,
    monitor: Monitor,
    watcher: Watcher,
    team: Team,
) -> None:
    """Lead the training, from the run's checkpoint if it has one, to the schedule's end."""

    def save(folder: str) -> None:
        learner.save(folder)
        # Not through Accelerate, which would unpickle it, and so let a run's folder run code.
        Path(folder, _SCHEDULE_FILE).write_text(json.dumps(schedule.state_dict()), "utf-8")

    def next_pace() -> Pace | None:
        settings, done = recipe.optimiser, schedule.done()
        pace = Pace(schedule.rate(settings.warmup, settings.power), settled=done >= 1 - settings.settle)
        return team.tell(pace if done < 1 else None)

    if checkpoint := team.tell(run.checkpoint()):
        learner.load(checkpoint)
        with explained(f"cannot resume from {checkpoint}", Exception):
            schedule.load_state_dict(json.loads((checkpoint / _SCHEDULE_FILE).read_bytes()))
        watcher.say(f"Resuming {run.folder} at step {schedule.step}.")

    saved = -math.inf
    for loss in learner.steps(team.tell(schedule.step), next_pace, run):
        schedule.advance(loss)
        watcher.advance(schedule.done(), f"step {schedule.step}, loss {schedule.loss:.4f}")
        if schedule.step % recipe.validate_every == 0 and schedule.done() < 1 and monitor.is_due(schedule):
            monitor.validate(schedule)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            run.save_checkpoint(schedule.step, save)
            saved = time.monotonic()
    run.save_checkpoint(schedule.step, save)


def follow(learner: Learner, run: Run, team: Team) -> None:
    """What the other processes do during the leader's `fit`."""
    if checkpoint := team.hear():
        learner.load(checkpoint)
    for _ in learner.steps(team.hear(), team.hear, run):
        pass
