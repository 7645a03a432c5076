"""How far a run has come, in steps or in time, and the learning rate and the loss there."""

import math
import statistics
import time
from dataclasses import dataclass, field
from typing import Any

_RECENT_STEPS = 100


@dataclass
class Schedule:
    """A run ends after `steps` or `seconds`, whichever comes first. Time spent stopped does not count."""

    steps: int
    seconds: float
    step: int = 0
    log: list[dict[str, float]] = field(default_factory=list)
    _losses: list[float] = field(default_factory=list)
    _began: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def advance(self, loss: float) -> None:
        self.step += 1
        self._losses = [*self._losses, loss][-_RECENT_STEPS:]

    @property
    def loss(self) -> float:
        """The mean of the recent steps, of which there must be one."""
        return statistics.fmean(self._losses)

    def entry(self) -> dict[str, float]:
        """This point of the run, as its log gives it."""
        return {"step": self.step} | ({"loss": self.loss} if self.step else {})

    def done(self, steps_ahead: float = 0) -> float:
        """From 0 to 1. However little time there is, it is enough for one step."""
        if self.step >= self.steps:
            return 1
        by_time = self.elapsed / self.seconds if self.step else 0
        return min(1, max((self.step + steps_ahead) / self.steps, by_time))

    def rate(self, warmup: float, power: float = 1) -> float:
        """The share of the full rate for the next step: up during `warmup`, then polynomially to zero."""
        done = self.done(steps_ahead=0.5)
        return done / warmup if done < warmup else math.pow((1 - done) / (1 - warmup), power)

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "seconds": self.seconds,
            "elapsed": self.elapsed,
            "log": self.log,
            "losses": self._losses,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.seconds, self.log = state["step"], state["seconds"], state["log"]
        self._losses, self._began = state["losses"], time.monotonic() - state["elapsed"]
