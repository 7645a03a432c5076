"""The processes that torchrun starts. Without it, a team of one.

The leader does all that a lone process would, and alone writes the run. The others only help with
the steps, and are told all that they need, so that no two can decide a thing differently.
"""

import atexit
from datetime import timedelta
from typing import Any, TypeVar

from accelerate import PartialState
from accelerate.utils import broadcast_object_list

from linework.detection.torch_runtime import torch_device
from linework.errors import explained

Message = TypeVar("Message")

# The others wait while the leader labels or validates. If it dies, torchrun stops them.
_PATIENCE = timedelta(days=7)


class Team:
    def __init__(self) -> None:
        self._state = PartialState(cpu=torch_device().type == "cpu", timeout=_PATIENCE)
        self.rank: int = self._state.process_index
        self.size: int = self._state.num_processes
        self.leads = self.rank == 0
        if self.size > 1:
            # A thread of Gloo's that frees its last message while Python shuts down aborts the process.
            atexit.register(self._state.destroy_process_group)

    def tell(self, message: Message) -> Message:
        """What the leader passed, on every process."""
        with explained("another training process has stopped", RuntimeError):
            told: Message = broadcast_object_list([message])[0]
        return told

    def hear(self) -> Any:
        return self.tell(None)

    def meet(self) -> None:
        self._state.wait_for_everyone()
