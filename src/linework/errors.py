"""The errors that a user can cause, each with a message of one line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

_EXTRAS = {
    "heic": ("pillow_heif",),
    "ray": ("ray", "pandas", "pyarrow"),
    "torch": (
        "torch",
        "torchvision",
        "timm",
        "accelerate",
        "filelock",
        "onnx",
        "onnxscript",
        "sklearn",
        "tensorboardX",
    ),
    "video": ("av",),
}


class LineworkError(Exception):
    """Something is wrong with an input, and the message says what."""


class UsageError(LineworkError):
    """The request itself is wrong, whatever the inputs hold."""


class BadFilesError(LineworkError):
    """Several inputs are wrong. `lines` names every one."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__(some_of(lines, separator="; "))
        self.lines = lines


@contextmanager
def explained(what: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn an OSError, or an error of the other `kinds`, into the one line "`what`: cause"."""
    expected: tuple[type[Exception], ...] = (OSError, *kinds)
    try:
        yield
    except LineworkError:
        raise
    except expected as error:
        cause = (
            "out of memory"
            if isinstance(error, MemoryError)
            else getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        )
        raise LineworkError(f"{what}: {cause.splitlines()[0]}") from error


def some_of(things: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """The first few of a list that may be too long for a message."""
    rest = f" and {len(things) - most} more" if len(things) > most else ""
    return separator.join(map(str, things[:most])) + rest


def suggestion(wrong: str, keys: Sequence[str]) -> str:
    """For the end of a message. A key in the wrong table is as likely as a misspelt one."""
    moved = [key for key in keys if key.rpartition(".")[2] == wrong.rpartition(".")[2]]
    leaves = {key.rpartition(".")[2]: key for key in keys}
    close = get_close_matches(wrong, moved or keys, 1, 0 if moved else 0.7)
    close = close or [leaves[leaf] for leaf in get_close_matches(wrong.rpartition(".")[2], leaves, 1, 0.5)]
    return f". Did you mean {close[0]}?" if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def dimensions(shape: Sequence[int]) -> str:
    """An array's size as people give a picture's: width first."""
    return f"{shape[1]}x{shape[0]}"


def need_extra(extra: str, what: str) -> None:
    if not all(map(find_spec, _EXTRAS[extra])):
        raise LineworkError(
            f'{what} needs the {extra} extra: in the linework checkout, run pip install ".[{extra}]"'
        )
