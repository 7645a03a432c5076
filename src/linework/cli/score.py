import json
from pathlib import Path
from typing import Any

import click

from linework.cli.display import Display, say
from linework.cli.options import ignore_option, labels_option, threads_option
from linework.errors import counted


@click.command()
@click.argument("maps")
@click.argument("truth")
@click.option("-o", "--out", metavar="DIR", help="Write the result files and a report here.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option(
    "--nms",
    type=click.Choice(["auto", "on", "off"]),
    default="auto",
    help="Suppress the maps; auto does so unless they are thin.",
)
@click.option(
    "--polarity",
    type=click.Choice(["auto", "bright", "dark"]),
    default="auto",
    help="The colour of the maps' lines.",
)
@labels_option(default="auto")
@click.option("--split", metavar="NAME", help="TRUTH is the root of a dataset: score this split.")
@ignore_option
@click.option(
    "--tolerance",
    type=float,
    help="How far a match may lie, as a share of the diagonal.  [default: 0.0075, or the dataset's]",
)
@click.option("--thresholds", default=99, metavar="N", help="Points on the curve.")
@click.option("--bootstrap", is_flag=True, help="Add a 95% interval for ODS.")
@click.option("--crispness", is_flag=True, help="Add ODS with no NMS and no skeletonising.")
@click.option("--overwrite", is_flag=True, help="Replace results already in DIR.")
@threads_option
def score(out: str | None, as_json: bool, **options: Any) -> None:
    """Score contour maps by the Berkeley benchmark: ODS, OIS and AP.

    MAPS is a folder of maps, and TRUTH a folder of labels, paired by name.
    """
    from linework.scoring import benchmark

    with Display("Scoring") as display:
        result = benchmark.score(out=out, progress=display.count, **options)
    for note in result.notes:
        say(note)
    if out:
        say(f"Report: {Path(out, 'report.html')}")
    plain = f"{result}  ({counted(result.images, 'picture')}, threshold {result.threshold:.2f})"
    print(json.dumps(result.to_dict()) if as_json else plain)
