from pathlib import Path
from typing import Annotated

import typer

from linework.cli.display import Display, Threads, complain, say
from linework.errors import UsageError, counted


def detect(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", readable=False, help="Pictures, or folders searched to any depth."),
    ],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="OUT", help="A folder, or a .png file for one picture.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="A model's name or folder, or a finished run.  [default: fast]"),
    ] = None,
    thin: Annotated[bool, typer.Option("--thin", help="Make the lines one pixel wide.")] = False,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="Analyse at most N x N pixels.  [default: the model's]")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace maps already in the folder OUT.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Draw the contours of pictures, bright on black."""
    from linework.batch.run import detect_files
    from linework.detection.catalogue import DEFAULT_MODEL

    name, *others = model or [DEFAULT_MODEL]
    if others:
        raise UsageError("give --model once")
    with Display("Detecting") as display:
        outcome = detect_files(
            inputs,
            out,
            model=name,
            thin=thin,
            size=size,
            overwrite=overwrite,
            threads=threads,
            progress=display.count,
        )
    for failure in outcome.failures:
        complain(failure)
    if outcome.written:
        say(f"Wrote {counted(len(outcome.written), 'map')} to {out}")
    raise typer.Exit(1 if outcome.failures else 0)
