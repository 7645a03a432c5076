"""Time models beside PiDiNet on one device, singly and over a folder. See docs/performance.md."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import torch
from inputs import USUAL, copies, photo, saved
from peers import canny, load_pidinet, parser_for, run_pidinet
from timing import describe_machine, pace, race

import linework


def folder_time(model: str, pictures: int, **options) -> float:
    """Seconds for each picture of a folder, from JPEG to PNG, without the start."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = copies(Path(scratch, "pictures"), saved(Path(scratch, "one.jpg"), photo(*USUAL)), pictures)
        return pace(partial(linework.detect_files, folder, Path(scratch, "maps"), model=model, **options))


def compare(models: list[str], arguments: argparse.Namespace) -> dict[str, float]:
    """Print the table, and give the seconds of a warm call."""
    describe_machine("onnxruntime", "torch", "controlnet-aux")
    if arguments.device == "cuda":
        print(torch.cuda.get_device_name(), "\n")
    picture = photo(*USUAL)
    options = {
        model: {"device": arguments.device, "weights": arguments.alexnet if model == "pixel-svm" else None}
        for model in models
    }
    runners = {model: partial(linework.load(model, **options[model]), picture) for model in options}
    runners["PiDiNet"] = partial(run_pidinet, load_pidinet(arguments.pidinet).to(arguments.device), picture)
    runners["Canny"] = partial(canny, picture)
    times = race(runners, seconds_each=arguments.seconds)
    print("| Model | Warm call | PiDiNet's time over it | In a folder |\n" + "| --- " * 4 + "|")
    for name, taken in times.items():
        each = ""
        if name in options:
            pictures = max(8, round(4 * arguments.seconds / taken))
            each = f"{1000 * folder_time(name, pictures, **options[name]):.1f} ms"
        print(f"| {name} | {1000 * taken:.1f} ms | {times['PiDiNet'] / taken:.2f} | {each} |", flush=True)
    return times


def race_parser(description: str) -> argparse.ArgumentParser:
    parser = parser_for(description)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--seconds", type=float, default=1, help="for each model in each of five rounds")
    return parser


if __name__ == "__main__":
    parser = race_parser(__doc__)
    parser.add_argument("models", nargs="+", help="names or folders")
    arguments = parser.parse_args()
    compare(arguments.models, arguments)
