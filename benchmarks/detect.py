"""Time detection beside controlnet-aux's PiDiNet and OpenCV's Canny. See docs/performance.md."""

import argparse
from functools import partial

from inputs import photo
from peers import PIDINET, PIDINET_HELP, canny, load_pidinet, run_pidinet
from timing import describe_machine, race

import linework


def beside_peers(detector: linework.Detector, pidinet) -> None:
    print("| Warm call | linework | PiDiNet | Times faster | Canny | `thin` |\n" + "| --- " * 6 + "|")
    for width, height in ((128, 128), (512, 320), (640, 448)):
        picture = photo(width, height)
        times = race(
            {
                "ours": partial(detector, picture),
                "peer": partial(run_pidinet, pidinet, picture),
                "canny": partial(canny, picture),
                "thin": partial(linework.thin, detector(picture)),
            }
        )
        ms = {name: f"{1000 * taken:.1f} ms" for name, taken in times.items()}
        ratio = times["peer"] / times["ours"]
        print(
            f"| {width}x{height} | {ms['ours']} | {ms['peer']} | {ratio:.0f} | {ms['canny']} | {ms['thin']} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pidinet", default=PIDINET, help=PIDINET_HELP)
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    describe_machine("onnxruntime", "torch", "controlnet-aux")
    beside_peers(linework.load(options.model), load_pidinet(options.pidinet))
