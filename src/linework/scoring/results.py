"""A score as files: the three Berkeley tables, JSON, a table of the pictures, and the report."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linework.errors import LineworkError, UsageError, explained
from linework.files.disk import refuse_to_replace, write_whole
from linework.scoring.curves import Point, Score, f_measure

CURVE_FILE = "eval_bdry_thr.txt"
FILES = ("eval_bdry.txt", CURVE_FILE, "eval_bdry_img.txt", "score.json", "pictures.csv", "report.html")


def check_folder(folder: Path, *, overwrite: bool) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file, and the results need a folder")
    if not overwrite:
        refuse_to_replace([folder / name for name in FILES])


def write(folder: Path, score: Score, report: str) -> None:
    at_ods = (score.threshold, score.recall, score.precision, score.ods)
    texts = (
        _berkeley([(*at_ods, score.ois_recall, score.ois_precision, score.ois, score.ap)]),
        _berkeley(score.curve),
        _berkeley((index, *point) for index, point in enumerate(score.pictures.values(), 1)),
        json.dumps(score.to_dict(), indent=2) + "\n",
        _picture_table(score),
        report,
    )
    for name, text in zip(FILES, texts, strict=True):
        write_whole(folder / name, text.encode(errors="replace"))


def read_curve(path: Path) -> NDArray[np.float64]:
    """Rows of recall and precision, from a Berkeley curve with or without its threshold column."""
    with explained(f"cannot read the curve {path}", ValueError):
        rows = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines()]
        table = np.array([row for row in rows if row and not row[0].startswith(("#", "%"))], float, ndmin=2)
    if table.shape[1] not in (3, 4):
        raise LineworkError(f"{path}: a curve has the columns threshold (optional), recall, precision and F")
    recall, precision, f = table[:, -3:].T
    # The last column proves that the others were understood.
    if not (
        np.all((table[:, -3:] >= 0) & (table[:, -3:] <= 1))
        and np.allclose(f, f_measure(recall, precision), atol=0.01)
    ):
        raise LineworkError(
            f"{path}: the last three columns are not recall, precision and their F, from 0 to 1"
        )
    return table[:, -3:-1]


def _berkeley(rows: Iterable[Iterable[float]]) -> str:
    return "".join(" ".join(f"{value:10g}" for value in row) + "\n" for row in rows)


def _picture_table(score: Score) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("name", *Point._fields))
    for name, point in score.pictures.items():
        # A spreadsheet would run a name that starts like a formula.
        safe = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
        table.writerow((safe, *(f"{value:.6f}" for value in point)))
    return text.getvalue()
