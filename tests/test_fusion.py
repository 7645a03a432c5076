"""Several models as one, several scales, and depth."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from runs import trained
from scenes import depth_of, files_in, nyud_folder, outlines, photo, regions, save

import linework
from linework.detection.catalogue import find_model
from linework.detection.prepare import depth_picture
from linework.files.depth import read_depth


@pytest.fixture(scope="module")
def nyud(tmp_path_factory):
    return nyud_folder(tmp_path_factory.mktemp("nyud"))


@pytest.fixture(scope="module")
def depth_model(nyud, tmp_path_factory):
    settings = ["steps=3", "augmentation.crop=64", "side_outputs=0"]
    return trained("td-cedn-nyud-depth", nyud, tmp_path_factory.mktemp("depth"), *settings, start="fast")


@pytest.fixture(scope="module")
def rgbd(depth_model):
    return linework.load(["fast", depth_model])


@pytest.fixture
def fused(depth_model, tmp_path):
    shutil.copytree(find_model("fast"), tmp_path / "fused/rgb")
    shutil.copytree(depth_model, tmp_path / "fused/depth")
    card = {"format": 1, "summary": "", "threshold": 0.5, "terms": "", "scores": {}}
    (tmp_path / "fused/card.json").write_text(json.dumps(card | {"members": {"rgb": 3, "depth": 1}}))
    return tmp_path / "fused"


def test_equation_five(depth_model, rgbd, fused):
    picture, depth = photo(0), depth_of(1)
    colour, shape = linework.detect(picture), linework.detect(picture, model=depth_model, depth=depth)
    assert linework.score([shape], [outlines(regions(1))], nms="on").ods > 0.9
    assert rgbd(picture, depth=depth) == pytest.approx((colour + shape) / 2, abs=1e-6)
    for options, gamma in (
        ({"model": ["fast", depth_model], "gamma": 0.2}, 0.2),
        ({"model": fused}, 0.75),
        ({"model": fused, "gamma": 0}, 0),
        ({"model": [fused, "fast"]}, 0.875),
    ):
        expected = gamma * colour + (1 - gamma) * shape
        assert linework.detect(picture, depth=depth, **options) == pytest.approx(expected, abs=1e-6)


def test_scales_are_averaged(command, tmp_path):
    half, whole = (linework.detect(photo(0), scales=[scale]) for scale in (0.5, 1))
    assert np.array_equal(whole, linework.detect(photo(0)))
    assert np.abs(half - whole).max() > 0.1
    command("detect", save(tmp_path / "a.png", photo(0)), "-o", tmp_path / "b.png", "--scales", "0.5, 1")
    assert np.asarray(Image.open(tmp_path / "b.png")) == pytest.approx(255 * (half + whole) / 2, abs=0.51)


def test_depth_in_any_unit_and_form_gives_the_same_map(rgbd, tmp_path):
    millimetres = depth_of(0)
    millimetres[50:60, 40:70] = 0
    metres = np.where(millimetres, millimetres / 1000, np.nan).astype(np.float32)
    np.save(tmp_path / "metres.npy", metres[..., None])
    expected = rgbd(photo(0), depth=millimetres)
    for depth in (
        metres,
        np.where(millimetres, metres, np.inf),
        np.ma.masked_equal(np.where(millimetres, millimetres, 9999), 9999),
        np.dstack([metres] * 3),
        Image.fromarray(millimetres),
        save(tmp_path / "millimetres.png", millimetres),
        save(tmp_path / "metres.tiff", metres),
        tmp_path / "metres.npy",
    ):
        assert rgbd(photo(0), depth=depth) == pytest.approx(expected, abs=1e-4)
    coarse = save(tmp_path / "bytes.png", np.rint(millimetres / 3400 * 255).astype(np.uint8))
    assert np.abs(rgbd(photo(0), depth=coarse) - expected).mean() < 0.005


@given(st.floats(1e-6, 1e6), st.integers(0, 100))
def test_a_depth_picture_ignores_the_unit(unit, seed):
    depth = np.random.default_rng(seed).integers(0, 9, (6, 7))
    assert depth_picture(read_depth(depth * unit)) == pytest.approx(depth_picture(read_depth(depth)))


def test_holes_and_wild_readings_draw_no_contours_of_their_own():
    depth = depth_of(0)
    clean = depth_picture(read_depth(depth))
    depth[5:15, 5:15], depth[100, 3] = 0, 65535
    assert np.count_nonzero(abs(depth_picture(read_depth(depth)) - clean) > 1) == 1


def test_a_folder_pairs_with_its_depth_by_name(command, nyud, fused, rgbd, tmp_path):
    test = shutil.copytree(nyud / "test", tmp_path / "test")
    (test / "depth/4.png").unlink()
    save(test / "depth/5.png", depth_of(5, (60, 80)))
    result = command(
        "detect",
        test / "images",
        "--depth",
        test / "depth",
        "-o",
        tmp_path / "out",
        "--model",
        fused,
        "--gamma",
        0.5,
    )
    missing, misfit, _ = result.err.splitlines()
    assert (result.status, files_in(tmp_path / "out")) == (1, ["3.png"])
    assert "4.jpg: no depth of that name" in missing
    assert all(part in misfit for part in ("5.png is 80x60", "5.jpg is 160x120"))
    expected = rgbd(test / "images/3.jpg", depth=test / "depth/3.png")
    assert np.asarray(Image.open(tmp_path / "out/3.png")) == pytest.approx(255 * expected, abs=0.51)


def test_depth_in_subfolders_pairs_by_place_and_is_no_picture(rgbd, depth_model, tmp_path):
    for seed, scene in enumerate("ab"):
        save(tmp_path / f"in/{scene}/0.png", photo(0))
        save(tmp_path / f"in/depth/{scene}/0.png", depth_of(seed))
    linework.detect_files(
        tmp_path / "in", tmp_path / "out", model=["fast", depth_model], depth=tmp_path / "in/depth"
    )
    assert files_in(tmp_path / "out") == ["a/0.png", "b/0.png"]
    expected = 255 * rgbd(photo(0), depth=depth_of(1))
    assert np.asarray(Image.open(tmp_path / "out/b/0.png")) == pytest.approx(expected, abs=0.51)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("a.png --model fused", 2, "needs depth"),
        ("a.png --depth depth/a.png", 2, "not trained on depth"),
        ("a.png --model fused --depth colours.png", 1, "not colours"),
        ("a.png --model fused --depth holes.png", 1, "no distance above zero"),
        ("a.png --model fused --depth nowhere", 1, "nowhere"),
        ("a.png holes.png --model fused --depth depth/a.png", 2, "need a folder"),
        ("a.png --model fused --depth depth -o depth --overwrite", 2, "would replace the input"),
        ("a.png --gamma 0.5", 2, "first of two"),
        ("a.png --model fast --model fast --gamma 1.5", 2, "from 0 to 1"),
        ("a.png --model fast --model fast --gamma nan", 2, "from 0 to 1"),
        ("a.png --scales big", 2, "--scales takes numbers"),
        ("a.png --scales 0,1", 2, "above 0"),
        ("a.png --weights a.png", 2, "holds all its weights"),
    ],
)
def test_a_mistake_gets_one_line_and_no_map(command, fused, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(fused.parent)
    save(Path("a.png"), photo(0))
    save(Path("depth/a.png"), depth_of(0))
    save(Path("colours.png"), photo(0))
    save(Path("holes.png"), 0 * depth_of(0))
    result = command("detect", "-o", "out", *arguments.split())
    (line,) = result.err.splitlines()
    assert (result.status, cause in line, files_in(Path("out"))) == (status, True, [])


def test_from_a_fused_model_starts_at_its_first_member(fused, data, tmp_path):
    run = trained("finetune", data, tmp_path / "run", "steps=0", "quantise=false", start=fused)
    assert onnx.load(run / "weights.onnx") == onnx.load(fused / "rgb/weights.onnx")
