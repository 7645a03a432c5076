"""`linework train` as one of torchrun's processes, leaving in FOLDER what the tests ask about."""

import atexit
import os
import sys
from pathlib import Path

import torch

from linework.cli import main
from linework.training import learner, loop

folder, rank = Path(sys.argv.pop(1)), os.environ["RANK"]
(folder / f"{rank}.pid").write_text(str(os.getpid()))
# Registered first, so it runs last.
atexit.register(lambda: (folder / f"{rank}.connected").write_text(str(torch.distributed.is_initialized())))
steps = learner.Learner.steps


def steps_then_weights(self, *arguments):
    yield from steps(self, *arguments)
    torch.save(dict(self._network.named_parameters()), folder / f"{rank}.pt")


learner.Learner.steps, loop.CHECKPOINT_SECONDS = steps_then_weights, 0.2
main()
