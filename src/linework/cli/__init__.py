"""The command line. Each command imports its library only when it runs, so that --help is quick."""

import sys
import warnings
from io import TextIOWrapper
from typing import cast

import click

from linework.cli import detect, models, plot, score, train
from linework.cli.display import complain
from linework.errors import BadFilesError, LineworkError, UsageError

_INTERRUPTED = 130


@click.group(
    commands=[detect.detect, score.score, plot.plot, train.train, models.models],
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="linework", message="%(version)s")
def app() -> None:
    """Find the contours a person would draw in a picture, score contour maps, and train contour models."""


def main() -> None:
    # Pillow warns of large pictures and odd metadata, and then reads them well.
    warnings.filterwarnings("ignore", module="PIL")
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="linework", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except (LineworkError, OSError) as error:
        for line in error.lines if isinstance(error, BadFilesError) else [str(error)]:
            complain(line)
        sys.exit(2 if isinstance(error, UsageError) else 1)
