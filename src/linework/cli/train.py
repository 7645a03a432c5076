import os
from typing import Any

import click

from linework.cli.display import Display, say
from linework.cli.options import ignore_option, labels_option


@click.command()
@click.argument("recipe")
@click.option("--data", metavar="DIR", required=True, help="images/ beside labels/, or a dataset's root.")
@click.option(
    "-o", "--out", metavar="RUN", required=True, help="The run's folder. The same command resumes it."
)
@click.option("--from", "from_", metavar="M", help="Start from this model's weights.")
@click.option("--minutes", type=float, metavar="N", help="Fit the whole run into about this time.")
@labels_option()
@ignore_option
@click.option("--set", metavar="KEY=VALUE", multiple=True, help="Change a value of the recipe.")
def train(out: str, **options: Any) -> None:
    """Train a model. The finished RUN works as --model.

    RECIPE is a built-in one, such as finetune, or a TOML file.
    """
    from linework.training import api

    try:
        with Display("Training") as display:
            card = api.train(out=out, watcher=display, **options)
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the last checkpoint.")
        raise
    if os.environ.get("RANK", "0") == "0":  # Under torchrun, the first process speaks for all.
        for dataset, figures in card.scores.items():
            print(f"{dataset}: {figures}")
        say(f"Use it with: linework detect PICTURE -o OUT --model {out}")
