"""Lines made visible: cut at a threshold, or laid over their picture."""

from linework.errors import UsageError

INK = (255, 0, 128)
"""Few photos hold this pink."""


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise UsageError(f"threshold must be above 0 and at most 1, not {threshold}")
