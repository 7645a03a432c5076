"""What every model that we ship promises."""

import itertools
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from scenes import photo, save
from scipy import ndimage

import linework
from linework.datasets.layouts import read_split
from linework.detection.card import read_card
from linework.detection.catalogue import bundled_models, find_model

TD_CEDN = Path(__file__).parents[1] / "models/td-cedn"


# A picture takes them seconds, so they get the same checks on fewer and smaller ones.
SLOW = ["best", "objects"]


@pytest.fixture(scope="module", params=[name for name in bundled_models() if name not in SLOW])
def detector(request):
    if request.param != "pixel-svm":
        return linework.load(request.param)
    weights = request.getfixturevalue("real_data") / "weights/alexnet-features.safetensors"
    return linework.load(request.param, weights=weights)


@given(st.integers(1, 90), st.integers(1, 90))
@example(1, 1)
@example(1, 20_000)
@example(701, 933)
def test_a_map_has_its_pictures_size(detector, height, width):
    edges = detector(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    assert (edges.shape, edges.dtype) == ((height, width), np.float32)
    assert 0 <= edges.min() <= edges.max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (33, 47), (56, 64), (321, 481)])
def test_a_flat_picture_gives_a_blank_map(detector, shape):
    for colour in itertools.product((0, 128, 255), repeat=3):
        assert detector(np.full((*shape, 3), colour, np.uint8)).max() < 0.1


@pytest.mark.parametrize("shape", [(97, 131), (321, 481), (900, 1200)])
@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0), ((40, 90, 200), (220, 160, 60))])
def test_a_rectangles_sides_are_found_within_a_pixel(detector, shape, paper, ink):
    (top, bottom), (left, right) = ((side // 4, side * 3 // 4) for side in shape)
    picture = np.full((*shape, 3), paper, np.uint8)
    picture[top:bottom, left:right] = ink
    edges = detector(picture)
    working_pixel = max(1, np.sqrt(edges.size) / detector.card.preprocessing.size)
    slack = 1.5 if detector.card.architecture["name"] == "pixel-svm" else 1  # Its finest stride is 2.
    corner = round(12 * working_pixel)
    rows, columns = edges[top + corner : bottom - corner], edges[:, left + corner : right - corner].T
    for across, first, second in ((rows, left, right), (columns, top, bottom)):
        middle = (first + second) // 2
        for side, start, half in ((first, 0, across[:, :middle]), (second, middle, across[:, middle:])):
            place = side - 0.5 - start  # Between two pixels.
            strong = half * (half > 0.3)
            assert np.abs(strong @ np.arange(half.shape[1]) / strong.sum(axis=1) - place).max() <= slack
            assert np.abs(half.argmax(axis=1) - place).max() <= slack * working_pixel
        assert across.max(axis=1).min() > 0.5
        assert across[:, [0, middle, -1]].max() < 0.1


def test_the_same_picture_gives_the_same_map(detector, tmp_path):
    path = save(tmp_path / "a.png", photo(0))
    with Image.open(path) as image, ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(detector, [path, str(path), image, photo(0)] + [photo(0)] * 8))
    assert all(np.array_equal(edges, maps[0]) for edges in maps)


def test_a_large_picture_gives_the_contours_of_the_small_one(detector):
    small = photo(0, (150, 150))
    large = np.asarray(Image.fromarray(small).resize((900, 900), Image.Resampling.BICUBIC))
    edges, expected = detector(large, size=150), detector(small)
    reduced = edges.reshape(150, 6, 150, 6).max(axis=(1, 3))
    crests = linework.thin(expected) > 0.3
    assert np.abs(reduced - expected)[crests].mean() < 0.08
    assert (reduced - ndimage.maximum_filter(expected, 3)).max() < 0.3
    assert edges.mean() < 0.75 * expected.mean()  # Sharper than a plain resize.


@pytest.mark.parametrize("member", ["over3", "all"])
def test_td_cedn_keeps_the_same_promises_on_fewer_pictures(member):
    detector = linework.load(TD_CEDN / member)
    test_a_flat_picture_gives_a_blank_map(detector, (33, 47))
    assert detector(np.full((600, 800, 3), 255, np.uint8)).max() < 0.1
    test_a_rectangles_sides_are_found_within_a_pixel(detector, (97, 131), (40, 90, 200), (220, 160, 60))
    assert [detector(photo(0)[:height, :3]).shape for height in (1, 50)] == [(1, 3), (50, 3)]
    assert (TD_CEDN / member / "weights.onnx").stat().st_size < 45e6


@pytest.mark.parametrize("name", SLOW)
def test_the_foundation_models_keep_the_same_promises(name):
    detector = linework.load(name)
    for shape, grey in (((1, 1), 0), ((1, 50), 255), ((33, 47), 128), ((321, 481), 255)):
        edges = detector(np.full((*shape, 3), grey, np.uint8))
        assert edges.shape == shape
        assert edges.max() < 0.1
    test_a_rectangles_sides_are_found_within_a_pixel(detector, (97, 131), (40, 90, 200), (220, 160, 60))
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(*pool.map(detector, [photo(0, (60, 80))] * 2))


@pytest.mark.parametrize(
    ("name", "dataset", "split"), [("best", "BSDS500", "test"), ("objects", "VOCdevkit", "val")]
)
def test_the_foundation_models_beat_fast_at_their_own_job(real_data, name, dataset, split):
    samples = read_split(real_data / dataset, split)[::40]
    truths = [one.read_truth() for one in samples]
    own, fast = (
        linework.score([detector(one.picture) for one in samples], truths).ods
        for detector in (linework.load(name), linework.load())
    )
    assert own > fast


def test_td_cedn_finds_what_people_draw(real_data):
    detector, samples = linework.load(TD_CEDN), read_split(real_data / "BSDS500", "test")[::20]
    assert (
        linework.score([detector(one.picture) for one in samples], [one.truth for one in samples]).ods > 0.77
    )


def test_detect_is_the_default_model_thinned_on_request():
    edges = linework.load()(photo(0))
    assert np.array_equal(linework.detect(photo(0)), edges)
    assert np.array_equal(linework.detect(photo(0), thin=True), linework.thin(edges))


def test_the_cards_test_scores_are_the_models(detector, real_data):
    samples = read_split(real_data / "BSDS500", "test")
    result = linework.score([detector(one.picture) for one in samples], [one.truth for one in samples])
    stated = detector.card.scores["BSDS500 test"]
    assert (result.ods, result.ois, result.ap) == pytest.approx(
        (stated.ods, stated.ois, stated.ap), abs=0.001
    )
    assert result.ods >= (0.75 if detector.card.borrowed_sha256 else 0.812)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2, "members": []}, "format 2"),
        ({"colour": 1}, "unknown field `colour`"),
        ({}, "cannot load"),
    ],
)
def test_a_model_that_cannot_be_read(tmp_path, change, cause):
    card = json.loads((find_model("fast") / "card.json").read_bytes())
    (tmp_path / "card.json").write_text(json.dumps(card | change))
    (tmp_path / "weights.onnx").write_text("hello")
    with pytest.raises(linework.LineworkError, match=cause):
        linework.load(tmp_path)


def test_a_cards_scales_are_averaged(tmp_path):
    folder = shutil.copytree(find_model("fast"), tmp_path / "model")
    card = json.loads((folder / "card.json").read_bytes())
    maps = []
    for scales in ([1], [2], [1, 2]):
        card["preprocessing"]["scales"] = scales
        (folder / "card.json").write_text(json.dumps(card))
        maps.append(linework.load(folder)(photo(0)))
    assert np.abs(maps[0] - maps[1]).max() > 0.1
    assert maps[2] == pytest.approx((maps[0] + maps[1]) / 2, abs=0.05)


def test_models_lists_each_with_its_score_and_terms(command):
    listed = command("models").out
    assert all(name in listed for name in bundled_models())
    assert "BSDS500 test: ODS" in listed
    assert "research" in listed
    assert listed.startswith("fast ")


@pytest.mark.parametrize("folder", [*bundled_models().values(), TD_CEDN], ids=lambda folder: folder.name)
def test_a_card_has_a_speed_and_a_sample(folder):
    card = read_card(folder)
    assert card.milliseconds
    assert Image.open(folder / card.sample).size == (960, 320)


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {"numpy", "PIL", "onnxruntime", "torch"}),
        (["detect", "a.png", "-o", "b.png"], {"torch", "numba", "scipy", "matplotlib"}),
        (["detect", "a.png", "-o", "b.png", "--model", TD_CEDN], {"torch", "onnx"}),
        (["score", "a.png", "a.png", "--labels", "regions"], {"torch", "onnxruntime", "matplotlib"}),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, arguments, unneeded):
    save(tmp_path / "a.png", photo(0)[..., 0])
    python = [sys.executable, "-X", "importtime", "-m", "linework"]
    trace = subprocess.run(
        python + arguments, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "click" in imported
    assert not imported & unneeded
