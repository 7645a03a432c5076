from pathlib import Path
from typing import Annotated

import typer

from linework.cli.display import say
from linework.errors import UsageError


def plot(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT", help="Result folders, *_bdry_thr.txt files, or folders of them."),
    ],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="A .png, .pdf or .svg file.")],
    name: Annotated[
        list[str] | None, typer.Option(help="The legend's name for each RESULT, in order.")
    ] = None,
) -> None:
    """Draw precision against recall for several detectors."""
    from linework.scoring import figure

    if name and not len(name) == len(set(name)) == len(results):
        raise UsageError("give one --name for each RESULT, all different")
    figure.plot(dict(zip(name, results, strict=True)) if name else results, out)
    say(f"Wrote {out}")
