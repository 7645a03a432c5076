import json

import numpy as np
import pytest
from scenes import outlines, regions, soft_map

import linework
from linework.files.maps import read_map
from linework.scoring.counts import Protocol
from linework.scoring.lines import lines_at
from linework.scoring.nms import suppress


def rows(*strengths, width=100):
    """A map with one horizontal line, 80 pixels long, for each strength."""
    edges = np.zeros((100, width))
    edges[10 : 10 + 20 * len(strengths) : 20, 10:90] = np.array(strengths)[:, None]
    return edges


def test_figures_that_can_be_worked_out_on_paper():
    # Thresholds .25, .5, .75 leave 4, 3 and 1 lines, of which 2, 2 and 1 are true.
    result = linework.score([rows(0.8, 0.5, 0.6, 0.3)], [rows(1, 1)], thresholds=3)
    assert [(p.recall, p.precision) for p in result.curve] == [(1, 1 / 2), (1, 2 / 3), (1 / 2, 1)]
    # From the second point to the third, R = 1 - t/2 and P = 2/3 + t/3.
    t = np.linspace(0, 1, 100)
    assert result.ods == pytest.approx((2 / (1 / (1 - t / 2) + 3 / (2 + t))).max())
    assert result.ois == pytest.approx(0.8)
    assert result.ap == pytest.approx(51 * 0.75 / 100)
    assert (result.images, result.nms) == (1, False)


def test_ois_takes_each_pictures_own_threshold():
    result = linework.score([rows(0.9, 0.6), rows(0.4, 0.1)], [rows(1), rows(1)], thresholds=3)
    assert result.ois == 1
    assert result.ods == pytest.approx(0.8)


def test_recall_counts_every_annotator_and_precision_any():
    result = linework.score([rows(1, 1, 0, 1)], [[rows(1, 0, 1), rows(1, 1, 1)]], thresholds=1)
    assert (result.recall, result.precision) == pytest.approx((3 / 5, 2 / 3))


@pytest.mark.parametrize(("tolerance", "ods"), [(0.015, 1), (0.014, 0)])
def test_tolerance_is_a_share_of_the_diagonal(tolerance, ods):
    assert linework.score([np.roll(rows(1), 2, axis=0)], [rows(1)], tolerance=tolerance).ods == ods


@pytest.mark.parametrize("value", [0.0, 1.0])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (40, 30)])
def test_flat_maps_and_empty_truth_score_zero(value, shape):
    result = linework.score(
        [np.full(shape, value)], [np.zeros(shape)], nms="on", crispness=True, bootstrap=True
    )
    assert (result.ods, result.ois, result.ap, result.crispness, result.ods_interval) == (0, 0, 0, 0, (0, 0))


def test_nms_keeps_the_blurred_crest_and_fades_the_border():
    edges = np.zeros((30, 21))
    edges[:, 9:12] = [0.4, 0.8, 0.4]
    expected = np.zeros_like(edges)
    expected[:, 10] = 0.6 * np.minimum(np.minimum(np.arange(30), np.arange(30)[::-1]) / 5, 1)
    assert suppress(edges) == pytest.approx(expected, abs=1e-6)


def test_crispness_charges_for_thick_lines():
    thick = rows(1) + np.roll(rows(1), 1, axis=0) + np.roll(rows(1), -1, axis=0)
    result = linework.score([thick], [rows(1)], crispness=True)
    assert result.ods > 0.95
    assert result.crispness == pytest.approx(0.5)  # Recall 1, precision a third.


def test_the_bootstrap_interval_narrows_with_more_pictures():
    maps, truth = [rows(1, 1), rows(1, 0), rows(0, 1, 1)], [rows(1, 1)] * 3
    few, many = (linework.score(maps * n, truth * n, thresholds=3, bootstrap=True) for n in (2, 32))
    assert few.ods_interval[0] < many.ods_interval[0] < many.ods < many.ods_interval[1] < few.ods_interval[1]
    assert np.ptp(few.ods_interval) / np.ptp(many.ods_interval) == pytest.approx(4, abs=1)


def test_threads_and_the_scorer_give_one_result():
    maps, truth = [soft_map(seed) for seed in range(6)], [outlines(regions(seed)) for seed in range(6)]
    alone = linework.score(maps, truth, threads=1)
    assert linework.score(maps, truth, threads=4) == alone
    scorer = linework.Scorer()
    for pair in zip(maps, truth, strict=True):
        scorer.add(*pair)
    assert (scorer.result().curve, scorer.result().pictures) == (alone.curve, alone.pictures)


@pytest.mark.parametrize(
    "options",
    [{"nms": "maybe"}, {"thresholds": 0}, {"tolerance": -1}, {"tolerance": float("nan")}, {"threads": 0}],
)
def test_wrong_options_are_named(options):
    with pytest.raises(linework.LineworkError, match=next(iter(options))):
        linework.score([rows(1)], [rows(1)], **options)


DEMO_TRUTH = "scoring/berkeley-demo/groundTruth"


@pytest.mark.parametrize(
    ("maps", "truth", "options", "expected"),
    [
        ("berkeley-demo/png", DEMO_TRUTH, ["--thresholds", 5], (0.704628, 0.708698, 0.307627, False)),
        ("berkeley-demo/ucm2", DEMO_TRUTH, ["--thresholds", 5], (0.704632, 0.708608, 0.307593, False)),
        ("pidinet-test-maps", "BSDS500", ["--split", "test"], (0.806598, 0.822788, 0.834477, True)),
    ],
)
def test_the_reference_figures(command, real_data, maps, truth, options, expected):
    result = json.loads(
        command("score", real_data / "scoring" / maps, real_data / truth, "--json", *options).out
    )
    assert [result[key] for key in ("ods", "ois", "ap")] == pytest.approx(expected[:3], abs=0.0015)
    assert result["nms"] is expected[3]


def test_the_demos_files_are_matlabs(real_data, tmp_path):
    demo = real_data / "scoring/berkeley-demo"
    linework.score(demo / "png", demo / "groundTruth", thresholds=5, out=tmp_path)
    for expected in (demo / "expected-png").iterdir():
        assert np.loadtxt(tmp_path / expected.name) == pytest.approx(np.loadtxt(expected), abs=0.003)
    falling = Protocol(5, 0.0075).levels[::-1]
    sizes = sum(lines_at(read_map(path) / 255, falling).sizes for path in (demo / "png").iterdir())
    assert sizes.tolist() == [3847, 5533, 5812, 7109, 12573]
