from typing import Any

import click

from linework.cli.display import Display, complain, say
from linework.cli.options import threads_option
from linework.errors import UsageError, counted


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--out",
    metavar="OUT",
    required=True,
    help="A folder or, for one input, a file whose suffix picks the format.",
)
@click.option(
    "--model",
    metavar="M",
    multiple=True,
    help="A model's name or folder, or a finished run. Several are averaged.  [default: fast]",
)
@click.option(
    "--format",
    type=click.Choice(["png", "png16", "npy", "svg", "overlay"]),
    help="overlay draws on the picture.  [default: png, or OUT's suffix]",
)
@click.option("--thin", is_flag=True, help="Make the lines one pixel wide.")
@click.option("--threshold", type=float, metavar="T", help="Keep what reaches T, in pure white.")
@click.option("--invert", is_flag=True, help="Draw dark lines on white.")
@click.option("--gamma", type=float, metavar="G", help="The share of the first of two models or members.")
@click.option("--depth", metavar="PATH", help="For RGB-D models: a file, or a folder paired by name.")
@click.option("--weights", metavar="PATH", help="A copy of the weights that the model would download.")
@click.option(
    "--size", metavar="N|native", help="Analyse at most N x N pixels, or all.  [default: the model's]"
)
@click.option(
    "--scales", metavar="0.5,1,1.5", help="Average the maps at these scales.  [default: the model's]"
)
@click.option("--overwrite", is_flag=True, help="Replace maps already in the folder OUT.")
@click.option("--resume", is_flag=True, help="Go on with a stopped batch.")
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="Where the network runs."
)
@threads_option
@click.option("--ray", metavar="ADDRESS|local", help="Run on this Ray cluster, over a shared file system.")
def detect(out: str, model: tuple[str, ...], size: str | None, scales: str | None, **options: Any) -> int:
    """Draw the contours of pictures, bright on black.

    An INPUT is a picture, a video, or a folder of pictures searched to any depth.
    """
    from linework.batch.run import detect_files
    from linework.detection.catalogue import DEFAULT_MODEL

    options |= {"model": model or DEFAULT_MODEL, "size": _size(size), "scales": _scales(scales)}
    with Display("Detecting") as display:
        outcome = detect_files(out=out, progress=display.count, **options)
    for failure in outcome.failures:
        complain(failure)
    if outcome.kept:
        say(f"Kept {counted(outcome.kept, 'finished map')}")
    if outcome.written:
        say(f"Wrote {counted(len(outcome.written), 'map')} to {out}")
    return 1 if outcome.failures else 0


def _size(text: str | None) -> int | str | None:
    if text is None or text == "native":
        return text
    if not text.isdecimal():
        raise UsageError(f"--size takes a whole number or native, not {text}")
    return int(text)


def _scales(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(scale) for scale in text.split(",")]
    except ValueError:
        raise UsageError(f"--scales takes numbers between commas, such as 0.5,1,1.5, not {text}") from None
