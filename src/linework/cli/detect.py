from pathlib import Path
from typing import Annotated, Literal

import typer

from linework.cli.display import Display, Threads, complain, say
from linework.errors import UsageError, counted


def detect(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT",
            readable=False,
            help="Pictures, videos, or folders of pictures searched to any depth.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "-o",
            "--out",
            metavar="OUT",
            help="A folder; or, for one input, a file whose suffix picks the format.",
        ),
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M",
            help="A model's name or folder, or a finished run. Several are averaged.  [default: fast]",
        ),
    ] = None,
    form: Annotated[
        Literal["png", "png16", "npy", "svg", "overlay"] | None,
        typer.Option("--format", help="overlay draws on the picture.  [default: png, or OUT's suffix]"),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="Keep what reaches T, in pure white.")
    ] = None,
    invert: Annotated[bool, typer.Option("--invert", help="Draw dark lines on white.")] = False,
    gamma: Annotated[
        float | None, typer.Option(metavar="G", help="The share of the first of two models or members.")
    ] = None,
    depth: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="For RGB-D models: a file, or a folder paired by name."),
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A copy of the pretrained weights that the model would download."),
    ] = None,
    thin: Annotated[bool, typer.Option("--thin", help="Make the lines one pixel wide.")] = False,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="N|native", help="Analyse at most N x N pixels, or all.  [default: the model's]"
        ),
    ] = None,
    scales: Annotated[
        str | None,
        typer.Option(metavar="0.5,1,1.5", help="Average the maps at these scales.  [default: the model's]"),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace maps already in the folder OUT.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a stopped batch.")] = False,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the network runs.")] = "auto",
    threads: Threads = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS|local", help="Run on this Ray cluster, over a shared file system."),
    ] = None,
) -> None:
    """Draw the contours of pictures, bright on black."""
    from linework.batch.run import detect_files
    from linework.detection.catalogue import DEFAULT_MODEL

    try:
        factors = None if scales is None else [float(scale) for scale in scales.split(",")]
    except ValueError:
        raise UsageError(f"--scales takes numbers between commas, such as 0.5,1,1.5, not {scales}") from None
    with Display("Detecting") as display:
        outcome = detect_files(
            inputs,
            out,
            model=model or DEFAULT_MODEL,
            gamma=gamma,
            depth=depth,
            weights=weights,
            scales=factors,
            device=device,
            thin=thin,
            size=_size(size),
            format=form,
            threshold=threshold,
            invert=invert,
            resume=resume,
            overwrite=overwrite,
            threads=threads,
            ray=ray,
            progress=display.count,
        )
    for failure in outcome.failures:
        complain(failure)
    if outcome.kept:
        say(f"Kept {counted(outcome.kept, 'finished map')}")
    if outcome.written:
        say(f"Wrote {counted(len(outcome.written), 'map')} to {out}")
    raise typer.Exit(1 if outcome.failures else 0)


def _size(text: str | None) -> int | Literal["native"] | None:
    if text == "native":
        return "native"
    if text is not None and not text.isdecimal():
        raise UsageError(f"--size takes a whole number or native, not {text}")
    return None if text is None else int(text)
