import os
from pathlib import Path
from typing import Annotated

import typer

from linework.cli.display import Display, say


def train(
    recipe: Annotated[
        str, typer.Argument(metavar="RECIPE", help="A built-in recipe, such as finetune, or a TOML file.")
    ],
    data: Annotated[Path, typer.Option(metavar="DIR", help="images/ beside labels/, or a dataset's root.")],
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="RUN", help="The run's folder. The same command resumes it."),
    ],
    start: Annotated[
        str | None, typer.Option("--from", metavar="M", help="Start from this model's weights.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="Fit the whole run into about this time.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a value of the recipe.")
    ] = None,
) -> None:
    """Train a model. The finished RUN works as --model."""
    from linework.training import api

    try:
        with Display("Training") as display:
            card = api.train(
                recipe, data, out, from_=start, minutes=minutes, set=settings or [], watcher=display
            )
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the last checkpoint.")
        raise
    if os.environ.get("RANK", "0") != "0":  # Under torchrun, the first process speaks for all.
        return
    for dataset, figures in card.scores.items():
        print(f"{dataset}: {figures}")
    say(f"Use it with: linework detect PICTURE -o OUT --model {out}")
