"""The field's precision-recall figure."""

import io
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from linework.errors import UsageError
from linework.files.disk import write_whole
from linework.scoring.curves import Score, best_on_curve
from linework.scoring.results import CURVE_FILE, read_curve

FORMATS = ("png", "pdf", "svg")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A "$" in a name is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "linework",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
_NO_DATE = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
}

Result = str | os.PathLike[str]


def plot(results: Result | Sequence[Result] | Mapping[str, Result | Score], out: Result) -> None:
    """Draw result folders and Berkeley `*_bdry_thr.txt` files as PNG, PDF or SVG. A mapping names them."""
    path = Path(out)
    if (kind := path.suffix.lower()[1:]) not in FORMATS:
        raise UsageError(f"{path}: a figure is written as .png, .pdf or .svg")
    if isinstance(results, str | os.PathLike):
        results = [results]
    named = results if isinstance(results, Mapping) else name_curves([Path(result) for result in results])
    if not named:
        raise UsageError("no results were given")
    write_whole(path, draw({name: curve_of(result) for name, result in named.items()}, kind))


def curve_of(result: Result | Score) -> NDArray[np.float64]:
    if isinstance(result, Score):
        return np.array([(point.recall, point.precision) for point in result.curve])
    return read_curve(Path(result) / CURVE_FILE if Path(result).is_dir() else Path(result))


def name_curves(results: Sequence[Path]) -> dict[str, Path]:
    """Each curve under its method's name, or under its path where two would share one."""
    files = []
    for result in results:
        files += (sorted(result.glob("*_bdry_thr.txt")) if result.is_dir() else []) or [result]
    names = {
        file: file.resolve().parent.name if file.name == CURVE_FILE else file.stem.removesuffix("_bdry_thr")
        for file in files
    }
    uses = Counter(names.values())
    return {
        name if uses[name] == 1 else str(file).removesuffix("_bdry_thr.txt"): file
        for file, name in names.items()
    }


def draw(curves: Mapping[str, NDArray[np.float64]], kind: str) -> bytes:
    """Each curve is rows of recall and precision."""
    best = {name: best_on_curve(np.zeros(len(curve)), *curve.T) for name, curve in curves.items()}
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(6, 6), layout="constrained")
        axes = figure.subplots()
        _draw_frame(axes)
        for rank, name in enumerate(sorted(curves, key=lambda name: -best[name].f)):
            # Where nothing is predicted, precision is 0 only by convention.
            shown = curves[name][curves[name].any(axis=1)]
            label = f"[F={best[name].f:.3f}] " + "".join(c if c.isprintable() else "?" for c in name)
            colour, dashes = f"C{rank % 10}", ("-", "--", ":")[rank // 10 % 3]
            axes.plot(*shown.T, label=label, color=colour, linestyle=dashes, linewidth=2)
            axes.plot(best[name].recall, best[name].precision, "o", color=colour, markersize=5)
        axes.legend(loc="lower left", fontsize="small", framealpha=1)
        drawn = io.BytesIO()
        figure.savefig(drawn, format=kind, dpi=200, metadata=_NO_DATE[kind])
    return drawn.getvalue()


def _draw_frame(axes: Axes) -> None:
    ticks = np.arange(11) / 10
    axes.set(
        xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, aspect=1
    )
    axes.grid(color="0.93")
    for f in ticks[1:-1]:
        recall = np.linspace(f / (2 - f), 1, 200)
        precision = f * recall / (2 * recall - f)
        axes.plot(recall, precision, color="#9c9", linewidth=0.7)
        axes.text(1.005, precision[-1], f"F={f:.1f}", color="#585", fontsize="x-small", va="center")
