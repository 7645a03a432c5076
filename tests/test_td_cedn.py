"""The paper, table by table and equation by equation."""

import math
import shutil

import numpy as np
import onnx
import pytest
import torch
from runs import log_of, trained, views_of
from scenes import files_in, photo
from torch.nn import functional

import linework
from linework.datasets.layouts import read_split
from linework.detection.card import read_card
from linework.networks.td_cedn import Layer, TdCedn
from linework.training.export import export, load_network
from linework.training.learner import _optimiser
from linework.training.loss import contour_loss, target_of
from linework.training.recipe import Loss
from linework.training.recipe_files import read_recipe
from linework.training.schedule import Schedule
from linework.training.validation import live

RECIPES = ["td-cedn-over3", "td-cedn-all", "td-cedn-voc", "td-cedn-nyud-rgb", "td-cedn-nyud-depth"]
NARROW = ["pretrained=false", "architecture.channels=[4, 4, 8, 8, 8]"]
BALANCED = Loss(positive_weight="balanced")

# Each row's output for a 400x400 picture, as channels and side.
TABLE_I = """
conv1_1 64 400, conv1_2 64 400, pool1 64 200, conv2_1 128 200, conv2_2 128 200, pool2 128 100,
conv3_1 256 100, conv3_2 256 100, conv3_3 256 100, pool3 256 50,
conv4_1 512 50, conv4_2 512 50, conv4_3 512 50, pool4 512 25,
conv5_1 512 25, conv5_2 512 25, conv5_3 512 25, pool5 512 13,
upsample 512 25, deconv5_3 512 25, deconv5_2 512 25, deconv5_1 512 25,
upsample 512 50, deconv4_3 512 50, deconv4_2 512 50, deconv4_1 512 50,
upsample 256 100, deconv3_3 256 100, deconv3_2 256 100, deconv3_1 256 100,
upsample 128 200, deconv2_2 128 200, deconv2_1 128 200,
upsample 64 400, deconv1_2 64 400, deconv1_1 64 400, pred 1 400
"""


def test_table_one():
    expected, rows = [row.strip() for row in TABLE_I.split(",")], []
    with torch.device("meta"):
        network = TdCedn(pretrained=False)
        for path, layer in network.named_modules():
            if (name := path.rpartition(".")[2]) in {row.split()[0] for row in expected}:
                layer.register_forward_hook(
                    lambda _, __, out, name=name: rows.append(f"{name} {out.shape[1]} {out.shape[2]}")
                )
        assert network(torch.zeros(1, 3, 400, 400)).shape == (1, 1 + 5, 400, 400)
        assert rows == expected
        assert network.eval()(torch.zeros(1, 3, 341, 501)).shape == (1, 1, 341, 501)
    assert round(sum(weights.numel() for weights in network.encoder.parameters()) / 1e6, 1) == 14.7
    assert round(sum(weights.numel() for weights in network.parameters()) / 1e6) == 32


def test_calibrated_batch_norm_leaves_vgg_as_it_was():
    torch.manual_seed(0)
    encoder, pictures = TdCedn(channels=[8] * 5, pretrained=False).encoder, torch.randn(2, 3, 96, 96)
    plain = pictures
    for layer in encoder.values():
        plain = layer.conv(plain).relu() if isinstance(layer, Layer) else layer(plain)
    encoder.calibrate(pictures)
    for training in (False, True):
        assert torch.allclose(encoder.train(training)(pictures)[0], plain, atol=1e-5)


def test_equations_one_to_four_on_paper():
    """One contour pixel in four, so beta is 3/4."""
    target, everywhere = torch.tensor([1.0, 0, 0, 0]).view(1, 1, 2, 2), torch.ones(1, 1, 2, 2)
    logits = torch.tensor([[0.8, 0.5, 0.2, 0.1], [0.5] * 4, [0.5] * 4]).logit().view(1, 3, 2, 2)
    prediction = -0.75 * math.log(0.8) - 0.25 * math.log(0.5 * 0.8 * 0.9)
    side = 0.75 * math.log(2) + 0.25 * 3 * math.log(2)
    assert contour_loss(logits[:, :1], target, everywhere, BALANCED).item() == pytest.approx(prediction)
    assert contour_loss(logits, target, everywhere, BALANCED).item() == pytest.approx(prediction + 2 * side)
    halved = Loss(positive_weight="balanced", side_weight=0.5)
    assert contour_loss(logits, target, everywhere, halved).item() == pytest.approx(prediction + side)
    # Beta is each picture's own, and .98 for one with no contours.
    blank = -0.02 * math.log(0.2 * 0.5 * 0.8 * 0.9 * 0.5**8)
    pair = torch.cat([logits, logits]), torch.cat([target, 0 * target]), everywhere.expand(2, 1, 2, 2)
    assert contour_loss(*pair, BALANCED).item() == pytest.approx((prediction + 2 * side + blank) / 2)


@pytest.mark.parametrize(("target", "labelled"), [(0, 1), (1, 1), (0, 0)])
def test_the_loss_is_finite_with_no_contours_or_nothing_else(target, labelled):
    logits = torch.tensor([-200.0, 0, 3, 200]).view(1, 1, 2, 2).requires_grad_()
    loss = contour_loss(logits, *(torch.full((1, 1, 2, 2), one) for one in (target, labelled)), BALANCED)
    loss.backward()
    assert loss.isfinite()
    assert logits.grad.isfinite().all()


def test_over3_and_all_labels():
    truth = np.tri(5, 6, -1, bool)[:, None]  # Pixel i is marked by 4 - i annotators.
    over3, every = (read_recipe(name).loss for name in RECIPES[:2])
    assert target_of(truth, over3).tolist() == [[1, 1, 0, 0, 0, 0]]
    assert target_of(truth, every).tolist() == [[1, 1, 1, 1, 0, 0]]


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_has_the_papers_settings_and_a_short_schedule(name):
    paper, short = read_recipe(name, ["schedule=paper"]), read_recipe(name)
    sgd = paper.optimiser
    assert (sgd.method, sgd.rate, sgd.encoder_rate, sgd.momentum) == ("sgd", 1e-6, 1e-6, 0.9)
    assert (sgd.weight_decay, sgd.power, sgd.warmup, sgd.clip) == (2e-4, 0.8, 0, 0)
    assert (paper.steps, paper.batch, paper.loss.side_weight, paper.preprocessing.border) == (
        20_000,
        1,
        1,
        10,
    )
    assert (paper.augmentation.whole, paper.augmentation.crop) == (True, 400)
    assert (paper.preprocessing.scales, sgd.settle, sgd.frozen_statistics) == ((1,), 0, False)
    assert (short.architecture, short.loss) == (paper.architecture, paper.loss)
    assert short.steps <= 2000


def test_polynomial_decay():
    rates = [Schedule(20_000, math.inf, step).rate(warmup=0, power=0.8) for step in (0, 10_000, 19_999)]
    assert rates == pytest.approx([1, 0.5**0.8, 0], abs=1e-3)


def test_the_papers_views_are_whole_pictures_with_binary_labels(data, tmp_path):
    recipe = read_recipe("td-cedn-all", ["schedule=paper", "augmentation.tilt=0", "augmentation.turned=1"])
    sample = read_split(data, "train")[0]
    resized = functional.interpolate(
        torch.tensor(sample.read_truth()[:1]).float()[None], 400, mode="nearest-exact"
    )
    turns = [one.rot90(k, (2, 3)) for one in (resized, resized.flip(3)) for k in range(4)]
    seen = set()
    for step in range(40):
        batch = views_of([sample], recipe, tmp_path).batch(step)
        assert batch.targets.unique().tolist() == [0, 1]
        wrong = [(batch.targets != one).sum() / one.sum() for one in turns]
        assert min(wrong) < 0.3
        seen.add(int(np.argmin(wrong)))
    assert len(seen) == 6  # Three turns, mirrored or not.


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    """The paper's exact recipe, on a narrow network and cut short."""
    settings = ["schedule=paper", *NARROW, "steps=45", "validate_every=15", "side_outputs=1"]
    return trained("td-cedn-all", data, tmp_path_factory.mktemp("paper"), *settings)


def test_the_papers_recipe_lowers_the_loss(run):
    first, second, _ = log_of(run)
    assert second["loss"] < 0.97 * first["loss"]


def test_the_papers_recipe_lowers_the_loss_of_the_full_network(data, tmp_path):
    recipe = read_recipe("td-cedn-all", ["schedule=paper", "augmentation.crop=96"])
    torch.manual_seed(0)
    network, losses = TdCedn(pretrained=False), []
    pictures, *truth, _ = views_of(read_split(data, "train"), recipe, tmp_path).batch(0)
    optimiser = _optimiser(network, recipe.optimiser)
    for group in optimiser.param_groups:
        group["lr"] = group["full_rate"]
    for _ in range(4):
        optimiser.zero_grad()
        losses.append(contour_loss(network(pictures), *truth, recipe.loss))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]


def test_side_outputs_are_saved_and_not_exported(run):
    names = ["prediction", *(f"upsample{stage}" for stage in range(1, 6))]
    assert files_in(run / "side-outputs") == [f"3/{name}.png" for name in names]
    graph = onnx.load(run / "weights.onnx").graph
    assert [output.name for output in graph.output] == ["edges"]
    assert not any("side" in tensor.name for tensor in graph.initializer)


def test_int8_kernels_read_back_and_run_at_any_size(run):
    card = read_card(run)
    network = load_network(run, card)
    for shape in [(1, 1), (44, 76), (45, 77), (120, 160)]:
        picture = photo(0, shape)
        assert linework.detect(picture, model=run) == pytest.approx(
            live(network, card).edges(picture), abs=1e-4
        )
    torch.manual_seed(0)
    for weights in network.parameters():  # So that they no longer fit in eight bits.
        weights.data *= 1 + 0.02 * torch.randn_like(weights)
    folder = shutil.copytree(run, run.with_name("nudged int8"))
    export(network, card, folder, "int8")
    for name, read in load_network(folder, card).named_parameters():
        if not name.startswith("sides"):
            weights = network.get_parameter(name)
            assert (read - weights).abs().max() <= weights.abs().max() / 253
