import click

from linework.cli.display import say
from linework.errors import UsageError


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@click.option("-o", "--out", metavar="FILE", required=True, help="A .png, .pdf or .svg file.")
@click.option("--name", "names", multiple=True, help="The legend's name for each RESULT, in order.")
def plot(results: tuple[str, ...], out: str, names: tuple[str, ...]) -> None:
    """Draw precision against recall for several detectors.

    A RESULT is a result folder, a *_bdry_thr.txt file, or a folder of those.
    """
    from linework.scoring import figure

    if names and not len(names) == len(set(names)) == len(results):
        raise UsageError("give one --name for each RESULT, all different")
    figure.plot(dict(zip(names, results, strict=True)) if names else results, out)
    say(f"Wrote {out}")
