"""Options that several commands have."""

from functools import partial

import click

threads_option = click.option("--threads", type=int, metavar="N", help="Cores to use.  [default: all]")
labels_option = partial(
    click.option,
    "--labels",
    type=click.Choice(["auto", "edges", "as-drawn", "regions"]),
    help="What the labels hold. as-drawn takes all that is not zero.",
)
ignore_option = click.option("--ignore", type=int, metavar="VALUE", help="The void value of region labels.")
