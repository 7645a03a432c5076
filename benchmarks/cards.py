"""Write each shipped model's speed and sample into its card, and draw the README's plot."""

from pathlib import Path

import numpy as np
from inputs import USUAL, photo
from matplotlib.figure import Figure
from msgspec.structs import replace
from peers import graded_canny
from PIL import Image

import linework
from linework.datasets.layouts import read_split
from linework.detection.card import CARD_FILE, read_card, write_json
from linework.detection.catalogue import bundled_models, find_model
from linework.files.levels import quantised
from models import compare, race_parser

ROOT = Path(__file__).parents[1]
SAMPLE = "sample.jpg"
SCORED_ON = "BSDS500 test"
# Their times on this machine are unknown, so they are lines across the plot.
PUBLISHED = {"SAUGE-L": 0.847, "EDTER": 0.824, "HED and TD-CEDN": 0.788}


def record(model: str, seconds: float, machine: str, alexnet: str | None) -> None:
    folder, picture = find_model(model), photo(480, 320)
    edges = linework.detect(picture, model=model, weights=alexnet if model == "pixel-svm" else None)
    beside = np.hstack([picture, quantised(edges, 255, np.uint8)[..., None].repeat(3, axis=2)])
    Image.fromarray(beside).save(folder / SAMPLE)
    speed = {"{}x{} on ".format(*USUAL) + machine: float(f"{1000 * seconds:.2g}")}
    write_json(folder / CARD_FILE, replace(read_card(folder), milliseconds=speed, sample=SAMPLE))


def peer_scores(bsds: Path, pidinet_maps: Path) -> dict[str, float]:
    samples = read_split(bsds, "test")
    maps = [graded_canny(sample.read_picture()) for sample in samples]
    return {
        "PiDiNet": linework.score(pidinet_maps, bsds, split="test").ods,
        "Canny": linework.score(maps, [sample.truth for sample in samples], nms="off").ods,
    }


def draw(ours: dict[str, float], peers: dict[str, float], times: dict[str, float], machine: str) -> Figure:
    figure = Figure((7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", xlim=(0.2, 20_000), ylabel=f"ODS on {SCORED_ON}")
    axes.set_xlabel("Milliseconds for {}x{} on ".format(*USUAL) + machine)
    axes.xaxis.set_major_formatter("{x:,g}")
    for scores, kind, style in ((ours, "linework", "oC0"), (peers, "Peers, measured here", "sC1")):
        axes.plot([1000 * times[name] for name in scores], list(scores.values()), style, label=kind)
        for name, ods in scores.items():
            text = f"{Path(name).name} {ods:.3f}"
            side = {"xytext": (-6, 0), "ha": "right"} if scores is peers and ods > 0.7 else {"xytext": (6, 0)}
            label = axes.annotate(text, (1000 * times[name], ods), textcoords="offset points", **side)
            label.set(va="center", bbox={"color": "white", "pad": 0})
    axes.hlines(
        list(PUBLISHED.values()), *axes.get_xlim(), "0.6", ":", label="Published, not timed", zorder=1
    )
    for name, ods in PUBLISHED.items():
        axes.text(0.23, ods + 0.002, f"{name} {ods:.3f}, published", color="0.4", fontsize="small")
    axes.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    parser = race_parser(__doc__)
    parser.add_argument("bsds", type=Path, help="BSDS500")
    parser.add_argument("maps", type=Path, help="PiDiNet's maps of its test split")
    parser.add_argument("machine", help='in words, as "two AVX2 cores"')
    arguments = parser.parse_args()
    models = [*bundled_models(), str(ROOT / "models/td-cedn")]
    times = compare(models, arguments)
    for model in models:
        record(model, times[model], arguments.machine, arguments.alexnet)
    scores = {model: read_card(find_model(model)).scores.get(SCORED_ON) for model in models}
    ours = {model: figures.ods for model, figures in scores.items() if figures}
    print("\nODS:", peers := peer_scores(arguments.bsds, arguments.maps))
    draw(ours, peers, times, arguments.machine).savefig(ROOT / "docs/images/accuracy-and-time.png", dpi=110)
