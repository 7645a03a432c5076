"""The result files, the report and the figure."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scenes import files_in, outlines, regions, save, soft_map

import linework
from linework.scoring.counts import Protocol
from linework.scoring.report import verdicts
from linework.scoring.results import FILES

NAMES = ["=1+1", "<img src=x onerror=alert(1)>", "café, 2"]


@pytest.fixture
def scored(tmp_path):
    for seed, name in enumerate(NAMES):
        save(tmp_path / "maps" / f"{name}.png", soft_map(seed) if seed != 1 else soft_map(seed)[::-1])
        save(tmp_path / "truth" / f"{name}.png", outlines(regions(seed)))
    return linework.score(
        tmp_path / "maps", tmp_path / "truth", out=tmp_path / "ours", bootstrap=True, crispness=True
    )


def legend(svg):
    return [text for text in ElementTree.parse(svg).getroot().itertext() if text.startswith("[F=")]


def test_the_files_hold_the_score(scored, tmp_path):
    out = tmp_path / "ours"
    assert files_in(out) == sorted(FILES)
    assert np.loadtxt(out / "eval_bdry.txt")[[0, 3, 6, 7]] == pytest.approx(
        [scored.threshold, scored.ods, scored.ois, scored.ap], abs=1e-6
    )
    assert np.loadtxt(out / "eval_bdry_thr.txt") == pytest.approx(np.array(scored.curve), abs=1e-6)
    assert np.loadtxt(out / "eval_bdry_img.txt")[:, 0].tolist() == [1, 2, 3]
    assert json.loads((out / "score.json").read_text())["ods"] == scored.ods
    table = csv.DictReader((out / "pictures.csv").read_text("utf-8").splitlines())
    assert {row["name"]: float(row["f"]) for row in table} == pytest.approx(
        {name.replace("=1", "'=1"): point.f for name, point in scored.pictures.items()}, abs=1e-6
    )
    assert NAMES[1] not in (out / "report.html").read_text("utf-8")


def test_earlier_results_are_kept(command, scored, tmp_path):
    again = ("score", tmp_path / "maps", tmp_path / "truth", "-o", tmp_path / "ours", "--thresholds", 3)
    assert "--overwrite" in command(*again).err
    assert len(np.loadtxt(tmp_path / "ours/eval_bdry_thr.txt")) == 99
    assert command(*again, "--overwrite").status == 0
    assert len(np.loadtxt(tmp_path / "ours/eval_bdry_thr.txt")) == 3


def test_hits_misses_and_false_alarms():
    edges = np.array([[0.9, 0, 0, 0, 0.9, 0, 0, 0.2, 0]])
    truth = np.array([[[0, 1, 0, 0, 0, 0, 0, 1, 0]]], bool)
    assert verdicts(edges, truth, 0.5, Protocol(1, 0.15)).tolist() == [[3, 0, 0, 0, 2, 0, 0, 1, 0]]


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_in_a_browser(scored, tmp_path, width):
    from playwright.sync_api import sync_playwright

    alone = shutil.copy(tmp_path / "ours/report.html", tmp_path / "moved.html")
    fetched, trouble = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("request", lambda request: fetched.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(alone.as_uri())
        assert page.inner_text("#ods") == f"{scored.ods:.4f}"
        assert page.locator("figcaption b").first.inner_text() == NAMES[1]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (fetched, trouble) == ([alone.as_uri()], [])


def test_the_legend_is_sorted_by_ods_and_stays_text(command, scored, tmp_path):
    (tmp_path / "$a_b$ <&>_bdry_thr.txt").write_text("\ufeff1 0.25 0.4\r\n\r\n0.25\t1\t0.4\r\n", "utf-8")
    (tmp_path / "_top_bdry_thr.txt").write_text("0.5 1 1 1\n")
    result = command("plot", tmp_path, tmp_path / "ours", "-o", tmp_path / "curves.svg")
    assert result.status == 0
    # The weakest curve is best halfway between its points, at recall and precision 0.625.
    assert legend(tmp_path / "curves.svg") == [
        "[F=1.000] _top",
        f"[F={scored.ods:.3f}] ours",
        "[F=0.625] $a_b$ <&>",
    ]


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")])
def test_figure_formats(tmp_path, suffix, magic):
    linework.plot({"ours": linework.score([soft_map(0)], [regions(0)])}, tmp_path / f"curves.{suffix}")
    assert (tmp_path / f"curves.{suffix}").read_bytes().startswith(magic)


@pytest.mark.parametrize(
    "text", ["", "hello", "0.5 0.5", "90 80 84.7", "0.1 0.9 0.9", "nan 0.5 0.5", "1 1 1\n1 1"]
)
def test_a_file_that_is_no_curve(command, tmp_path, text):
    (tmp_path / "x.txt").write_text(text)
    result = command("plot", tmp_path / "x.txt", "-o", tmp_path / "curves.png")
    (line,) = result.err.splitlines()
    assert (result.status, "x.txt" in line, files_in(tmp_path)) == (1, True, ["x.txt"])


def test_published_curves_give_their_published_ods(real_data, tmp_path):
    curves = real_data / "scoring/published-curves"
    linework.plot(curves, tmp_path / "curves.svg")
    drawn = {entry[10:]: float(entry[3:8]) for entry in legend(tmp_path / "curves.svg")}
    published = {
        path.name.removesuffix("_bdry.txt"): np.loadtxt(path)[-5] for path in curves.glob("*_bdry.txt")
    }
    assert drawn == pytest.approx(published, abs=0.001)
