"""Time detection beside controlnet-aux's PiDiNet and OpenCV's Canny. See docs/performance.md."""

from functools import partial

from inputs import photo
from peers import canny, load_pidinet, parser_for, run_pidinet
from timing import describe_machine, race

import linework


def beside_peers(detector: linework.Detector, pidinet) -> None:
    print("| Warm call | linework | PiDiNet | Times faster | Canny | `thin` |\n" + "| --- " * 6 + "|")
    for width, height in ((128, 128), (640, 448), (1024, 768)):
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
    parser = parser_for(__doc__)
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    describe_machine("onnxruntime", "torch", "controlnet-aux")
    beside_peers(linework.load(options.model), load_pidinet(options.pidinet))
