"""`linework train`, from Python."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linework.detection.card import Description
from linework.errors import UsageError, need_extra
from linework.training.recipe_files import read_recipe
from linework.training.watcher import Logged, Watcher


def train(
    recipe: str | os.PathLike[str],
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    from_: str | os.PathLike[str] | None = None,
    minutes: float | None = None,
    labels: str | None = None,
    ignore: int | None = None,
    set: Mapping[str, Any] | Sequence[str] = (),
    watcher: Watcher | None = None,
) -> Description:
    """Start or resume the run in `out`, and give the finished model's card.

    `set` changes the recipe, as {"optimiser.rate": 1e-3} or as ["optimiser.rate=1e-3"].
    """
    if minutes is not None and not 0 < minutes < math.inf:
        raise UsageError(f"--minutes must be more than 0, not {minutes:g}")
    meaning = {"data.labels": labels, "data.ignore": ignore}
    given = {key: value for key, value in meaning.items() if value is not None}
    chosen = read_recipe(os.fspath(recipe), set, given)
    need_extra("torch", "training")
    from linework.training import train as training

    return training.train(chosen, Path(data), Path(out), watcher or Logged(), start=from_, minutes=minutes)
