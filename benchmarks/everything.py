"""Every feature, as a command and from Python, beside its peer or its floor. See docs/performance.md."""

import argparse
import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from inputs import USUAL, copies, film, mosaic, photo, saved
from peers import parser_for
from PIL import Image
from timing import describe_machine, process, timed

import linework
from linework.cores import thread_count
from linework.detection.card import read_card, read_parts
from linework.detection.catalogue import find_model
from linework.detection.prepare import extended, normalised, resized, working_shape
from linework.detection.runtime import OnnxNetwork
from linework.files.levels import quantised
from linework.networks import build
from linework.training.recipe_files import read_recipe

HERE = Path(__file__).parent
SIZES = {"128x96": (128, 96), "512x320": USUAL, "1080p": (1920, 1080), "24 megapixels": (6000, 4000)}
PEER_JOB = f"""
import sys; sys.path.insert(0, {str(HERE)!r})
from peers import load_pidinet, run_pidinet
from PIL import Image
import numpy
weights, picture, out = sys.argv[1:]
Image.fromarray(run_pidinet(load_pidinet(weights), numpy.array(Image.open(picture)))).save(out)
"""


class Row(NamedTuple):
    name: str
    command: list[object] | None
    """Python's arguments."""
    call: Callable[[], object] | None = None
    floor: float | None = None
    """The seconds of the part of `call` that cannot be done without."""


def cli(*arguments: object) -> list[object]:
    return ["-m", "linework", *arguments]


def typical(measure: Callable[[], tuple[float, object]]) -> tuple[float, object]:
    """The median of as many runs as fit in two seconds. Of several, the first only warms up."""
    runs = [measure()]
    while sum(taken for taken, _ in runs) < 2:
        runs.append(measure())
    runs = sorted(runs[1:] or runs, key=lambda run: run[0])
    return runs[(len(runs) - 1) // 2]


def warm(work: Callable[[], object]) -> float:
    return typical(lambda: (timed(work)[0], None))[0]


@cache
def bare_network(model: str, width: int, height: int) -> float:
    seconds = 0.0
    for folder, card, _ in read_parts(find_model(model)):
        shape = working_shape(height, width, card.preprocessing.size, *card.preprocessing.scales)
        padded, _ = extended(resized(photo(*USUAL), shape), card.preprocessing)
        network = OnnxNetwork(folder, card, thread_count())
        seconds += warm(partial(network, normalised(padded, card.preprocessing)[None]))
    return seconds


def bare_files(picture: Path) -> float:
    """Pillow, decoding the picture and encoding its map at the quickest level."""
    edges = Image.fromarray(quantised(linework.detect(picture), 255, np.uint8))
    return warm(lambda: (Image.open(picture).load(), edges.save(io.BytesIO(), "PNG", compress_level=1)))


def detection(name: str, source: Path, floor: float | None, **options: object) -> Row:
    """The command and the call do the same job, from files to files, and both load the model."""
    out = source.with_name("out")
    flags = [part for key, value in options.items() for part in (f"--{key}", value) if part is not True]
    call = partial(linework.detect_files, source, out, overwrite=True, **options)
    return Row(name, cli("detect", source, "-o", out, "--overwrite", *flags), call, floor)


def start(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    one = saved(scratch / "one.jpg", photo(*USUAL))
    yield Row("`--help`", cli("--help"))
    yield Row("Importing NumPy, Pillow and ONNX Runtime", ["-c", "import numpy, PIL.Image, onnxruntime"])
    yield Row("`detect one.jpg`", cli("detect", one, "-o", scratch / "one.png"))
    yield Row("The same with controlnet-aux", ["-c", PEER_JOB, options.pidinet, one, scratch / "peer.png"])


def arrays(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    detector = linework.load()
    for compiled in (linework.thin, linework.trace):
        compiled(detector(photo(*USUAL)))  # Compiling can outlast a row's two seconds, and be its only run.
    for name, size in SIZES.items():
        edges = detector(picture := photo(*size))
        yield Row(f"`detector(array)`, {name}", None, partial(detector, picture), bare_network("fast", *size))
        yield Row("then `thin`", None, partial(linework.thin, edges))
        yield Row("or `trace`", None, partial(linework.trace, edges))


def files(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    for name, size in SIZES.items():
        picture = saved(scratch / "one.jpg", photo(*size))
        yield detection(f"`detect`, {name}", picture, bare_files(picture) + bare_network("fast", *size))
        if size > USUAL:
            yield detection("with `--thin`", picture, None, thin=True)
            for form in ("png16", "npy", "svg", "overlay"):
                yield detection(f"with `--format {form}`", picture, None, format=form)


def tiles(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    per_pixel = bare_network("fast", *USUAL) / np.prod(USUAL)
    for side in (1580, 5000):
        picture = saved(scratch / "one.jpg", mosaic(side, side))
        yield detection(
            f"`--size native`, {side**2 / 1e6:.2g} megapixels", picture, per_pixel * side**2, size="native"
        )
    picture = saved(scratch / "one.jpg", mosaic(10_000, 10_000))
    yield detection("`--size native`, 100 megapixels", picture, None, size="native")._replace(call=None)


def models(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    picture, td_cedn = saved(scratch / "one.jpg", photo(*USUAL)), str(HERE.parent / "models/td-cedn")
    weights = {"weights": options.alexnet} if options.alexnet else {}
    yield detection("`pixel-svm`, 512x320", picture, None, model="pixel-svm", **weights)
    for model in ("best", "objects"):
        yield detection(f"`{model}`, 512x320", picture, None, model=model)
    yield detection("`models/td-cedn`, 512x320", picture, bare_network(td_cedn, *USUAL), model=td_cedn)


def batches(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    one = saved(scratch / "usual.jpg", photo(*USUAL))
    each = warm(partial(linework.load(), photo(*USUAL)))
    yield detection("200 files", copies(scratch / "few", one, 200), 200 * (each + bare_files(one)))
    yield detection("2,000 files", copies(scratch / "many", one, 2000), None)._replace(call=None)
    yield detection("A video of 100 frames", film(scratch / "short.mp4", 100), 100 * each)
    yield detection("A video of 1,000 frames", film(scratch / "long.mp4", 1000), None)._replace(call=None)


def labelled(scratch: Path, count: int) -> Path:
    """Copies of one photo, with its map and, for labels, the lines of a larger view of it."""
    root, picture = scratch / f"labelled-{count}", saved(scratch / f"{count}.jpg", photo(*USUAL))
    linework.detect_files(picture, scratch / f"{count}-map.png")
    linework.detect_files(picture, scratch / f"{count}-lines.png", scales=[1.5], thin=True, threshold=0.4)
    for name, file in (
        ("images", f"{count}.jpg"),
        ("maps", f"{count}-map.png"),
        ("labels", f"{count}-lines.png"),
    ):
        copies(root / name, scratch / file, count)
    return root


def scores(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    for count in (50, 500):
        maps, truth = (root := labelled(scratch, count)) / "maps", root / "labels"
        yield Row(
            f"`score`, {count} pictures", cli("score", maps, truth), partial(linework.score, maps, truth)
        )
    linework.score(maps / "0.png", truth / "0.png", out=(result := scratch / "result"))
    figure = scratch / "curve.pdf"
    yield Row("`plot`", cli("plot", result, "-o", figure), partial(linework.plot, [result], figure))


def training(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    data, steps, clock = labelled(scratch, 8), 20, []
    watcher = SimpleNamespace(say=lambda _: None, advance=lambda *_: clock.append(time.perf_counter()))
    linework.train("finetune", data, scratch / "called", set={"steps": steps}, watcher=watcher)
    recipe = read_recipe("finetune")
    network = build(read_card(find_model("fast")).architecture, pretrained=False)
    network.to(memory_format=torch.channels_last)
    views = torch.randn(recipe.batch, *[recipe.augmentation.crop] * 2, 3).permute(0, 3, 1, 2)
    bare = warm(lambda: network(views).mean().backward())
    show("A step of `finetune`", None, statistics.median(np.diff(clock[:steps])), bare)
    command = cli("train", "finetune", "--data", data, "-o", scratch / "run", "--set", f"steps={steps}")
    yield Row(f"`train finetune`, {steps} steps", command)


def show(name: str, whole: tuple | None, call: float | None, floor: float | None) -> None:
    def written(seconds: float | None) -> str:
        return (
            "" if seconds is None else f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
        )

    command = f"{written(whole[0])} | {whole[1]:.0f} MB" if whole else " | "
    ratio = f"{call / floor:.2f}" if call and floor else ""
    print(f"| {name} | {command} | {written(call)} | {written(floor)} | {ratio} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, arrays, files, tiles, models, batches, scores, training)}
    parser = parser_for(__doc__)
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    arguments = parser.parse_args()
    describe_machine("onnxruntime", "torch", "controlnet-aux")
    print("| Job | Command | Peak memory | From Python | Floor | Python over floor |\n" + "| --- " * 6 + "|")
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            for row in parts[part](Path(folder), arguments):
                whole = typical(partial(process, *row.command)) if row.command else None
                show(row.name, whole, row.call and warm(row.call), row.floor)
