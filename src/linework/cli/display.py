"""Messages and progress, on standard error."""

import math
import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LOG_LINES = 30


def say(message: str) -> None:
    """A file's name may hold line breaks or a terminal's control codes; they are shown escaped."""
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)


def complain(message: str) -> None:
    say(f"linework: {message}")


class Display:
    """A progress bar in a terminal; in a log, a line now and then."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._bar: Progress | None = None
        self._logged, self._done = time.monotonic(), math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def say(self, message: str) -> None:
        say(message)

    def count(self, done: int, total: int) -> None:
        if total > 1:
            self.advance(done / total, f"{done}/{total}")

    def advance(self, done: float, status: str) -> None:
        if self._bar or sys.stderr.isatty():
            bar = self._bar = self._bar or self._started_bar()
            bar.update(bar.task_ids[0], completed=done, status=status)
        elif time.monotonic() - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            say(f"{self._title}: {done:.0%}, {status}{self._time_left(done)}")

    def _time_left(self, done: float) -> str:
        """From the pace since the last line, which holds for a resumed run too."""
        gained, self._done = done - self._done, done
        return (
            f", about {math.ceil((1 - done) / gained * _SECONDS_BETWEEN_LOG_LINES / 60)} min left"
            if gained > 0
            else ""
        )

    def _started_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(*Progress.get_default_columns(), "{task.fields[status]}", console=Console(stderr=True))
        bar.add_task(self._title, total=1, status="")
        bar.start()
        return bar
