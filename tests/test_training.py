import math
import shutil

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from runs import TINY, Quiet, log_of, set_flags, trained, views_of
from scenes import files_in, photo
from scipy import ndimage

import linework
from linework.datasets.layouts import read_split
from linework.detection.card import Split, read_card
from linework.detection.catalogue import find_model
from linework.detection.detector import Member
from linework.detection.runtime import OnnxNetwork
from linework.training import ending, loop, schedule
from linework.training.export import export, load_network
from linework.training.loss import contour_loss, soft_target
from linework.training.recipe import Loss
from linework.training.recipe_files import read_recipe
from linework.training.train import train
from linework.training.validation import live


def flags(*settings):
    return set_flags(*TINY, *settings)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return trained("fast", data, tmp_path_factory.mktemp("run"), *TINY)


def test_a_run_learns_and_becomes_a_model(run, data):
    log = log_of(run)
    assert [entry["step"] for entry in log] == [40, 80, 120]
    assert log[1]["loss"] < log[0]["loss"]
    samples, detector = read_split(data, "val"), linework.load(run)
    result = linework.score(
        [detector(one.picture) for one in samples], [one.truth for one in samples], nms="on"
    )
    assert result.ods > 0.8
    assert detector.card.scores[f"{data.name} val"].ods == pytest.approx(result.ods, abs=1e-4)
    assert not (run / "checkpoints").exists()


def test_a_stopped_run_resumes_to_the_same_weights_and_log(run, data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    recipe, watcher = read_recipe("fast", TINY), Quiet()
    with pytest.raises(KeyboardInterrupt):
        train(recipe, data, tmp_path, Quiet(stop_at=0.5), start=None, minutes=None)
    with pytest.raises(linework.LineworkError, match="not finished"):
        linework.load(tmp_path)
    monkeypatch.undo()
    train(recipe, data, tmp_path, watcher, start=None, minutes=None)
    assert any("at step 60" in message for message in watcher.said)
    assert log_of(tmp_path) == log_of(run)
    assert np.array_equal(linework.detect(photo(9), model=tmp_path), linework.detect(photo(9), model=run))


def test_from_and_export_again_give_the_same_maps(command, run, data, tmp_path):
    settings = flags("steps=0", "architecture.widths=[4]")
    result = command("train", "fast", "--data", data, "-o", tmp_path, "--from", run, *settings)
    assert (result.status, "val: ODS" in result.out, "not the recipe's" in result.err) == (0, True, True)
    assert read_card(tmp_path).trained_on == read_card(run).trained_on == (Split(data.name, "train", 3),)
    assert np.array_equal(linework.detect(photo(9), model=tmp_path), linework.detect(photo(9), model=run))


@pytest.mark.parametrize("traced", [True, False])
def test_the_export_agrees_with_pytorch_at_full_precision(run, tmp_path, traced):
    card = read_card(run)
    network = load_network(run, card)
    torch.manual_seed(0)
    for weights in network.parameters():  # So that they no longer fit in half precision.
        weights.data *= 1 + 0.01 * torch.randn_like(weights)
    expected = live(network, card).edges(photo(9))
    folder = shutil.copytree(run, tmp_path / "nudged")
    export(network, card, folder, origin=b"" if traced else (run / "weights.onnx").read_bytes())
    assert linework.detect(photo(9), model=folder) == pytest.approx(expected, abs=0.005)


def test_fast_reads_back_whole_and_agrees_with_pytorch():
    folder = find_model("fast")
    network, graph = load_network(folder, read_card(folder)).eval(), onnx.load(folder / "weights.onnx").graph
    network(torch.zeros(1, 3, 32, 32)).sum().backward()  # timm keeps stages that nothing reads.
    needed = {name for name, weights in network.named_parameters() if weights.grad is not None}
    assert needed <= {tensor.name for tensor in graph.initializer}
    assert not {"GlobalAveragePool", "ReduceMean"} & {node.op_type for node in graph.node}
    assert not any(node.metadata_props or node.doc_string for node in graph.node)
    picture, in_floats = photo(9, (75, 133)), replace(read_card(folder), quantised=False)
    expected = live(network, in_floats).edges(picture)
    assert Member(in_floats, OnnxNetwork(folder, in_floats, 1)).edges(picture) == pytest.approx(
        expected, abs=1e-4
    )
    assert 0 < np.abs(linework.detect(picture, device="cpu") - expected).mean() < 0.01


@pytest.mark.parametrize("allowed", [1, -1])
def test_integers_are_kept_only_where_they_cost_little(data, tmp_path, monkeypatch, allowed):
    monkeypatch.setattr(ending, "_QUANTISATION_COST", allowed)
    watcher, kept = Quiet(), allowed > 0
    trained("finetune", data, tmp_path, "steps=0", watcher=watcher)
    assert read_card(tmp_path).quantised == (tmp_path / "quantised.onnx").exists() == kept
    assert any("stays in floats" in message for message in watcher.said) != kept
    assert np.abs(linework.detect(photo(9), model=tmp_path) - linework.detect(photo(9))).mean() < 0.01


def test_a_finished_run_is_left_alone(command, run, data):
    before = (run / "weights.onnx").stat().st_mtime_ns
    assert "finished already" in command("train", "fast", "--data", data, "-o", run, *flags()).err
    changed = command("train", "fast", "--data", data, "-o", run, *flags("loss.line_width=3"))
    assert (changed.status, "loss.line_width" in changed.err) == (1, True)
    assert (run / "weights.onnx").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "stepz=3"], "unknown field `stepz`. Did you mean steps?"),
        (["--set", "rate=3"], "Did you mean optimiser.rate?"),
        (["--set", "optimizer.rate=3"], "Did you mean optimiser?"),
        (["--set", "loss.line_widht=3"], "Did you mean loss.line_width?"),
        (["--set", "architecture.widht=3"], "Did you mean widths?"),
        (["--set", "steps=many"], "$.steps"),
        (["--set", "steps"], "KEY=VALUE"),
        (["--set", "augmentation.crop=100"], "multiple of 32"),
        (["--set", "architecture.encoder=nonesuch"], "nonesuch"),
        (["--set", "data.validate=holiday"], "holiday"),
        (["--data", "nowhere"], "nowhere"),
        (["--from", "nonesuch"], "no model named"),
        (["--minutes", "0"], "--minutes"),
    ],
)
def test_a_mistake_gets_one_line_and_no_run(command, data, tmp_path, arguments, cause):
    result = command("train", "fast", "--data", data, "-o", tmp_path / "run", *flags(), *arguments)
    (line,) = result.err.splitlines()
    assert (result.status > 0, cause in line) == (True, True)
    assert not (tmp_path / "run").exists()


def test_a_bad_validation_file_stops_the_run_before_it_starts(command, data, tmp_path):
    broken = shutil.copytree(data, tmp_path / "data")
    (broken / "images/val/4.jpg").write_text("hello")
    assert "4.jpg" in command("train", "fast", "--data", broken, "-o", tmp_path / "run", *flags()).err
    assert not (tmp_path / "run").exists()


def test_a_folder_of_other_files_is_not_a_run(command, data, tmp_path):
    (tmp_path / "card.json").write_text("mine")
    assert "no run" in command("train", "fast", "--data", data, "-o", tmp_path, *flags()).err
    assert files_in(tmp_path) == ["card.json"]


def test_a_loss_that_is_not_finite_stops_the_run(command, data, tmp_path):
    result = command("train", "fast", "--data", data, "-o", tmp_path, *flags("optimiser.rate=1e30"))
    assert (result.status, "not finite" in result.err) == (1, True)
    (checkpoint,) = tmp_path.glob("checkpoints/step-*")
    assert f"{checkpoint} is kept" in result.err
    assert not (tmp_path / "card.json").exists()


def test_minutes_fit_the_whole_schedule_in(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(schedule.time, "monotonic", lambda: now[0])
    plan, rates = schedule.Schedule(steps=10**6, seconds=100, _began=0), []
    while plan.done() < 1:
        rates.append(plan.rate(warmup=0.1))
        plan.step, now[0] = plan.step + 1, now[0] + 1
        if plan.step == 50:  # An hour's stop costs nothing.
            state, now[0] = plan.state_dict(), now[0] + 3600
            plan.load_state_dict(state)
    assert rates == pytest.approx(np.interp(range(100), [0, 10, 100], [0, 1, 0]), abs=1e-4)


def test_the_logged_loss_is_the_mean_of_the_last_hundred_steps():
    plan = schedule.Schedule(steps=200, seconds=math.inf)
    assert plan.entry() == {"step": 0}
    for loss in range(1, 151):
        plan.advance(loss)
    assert plan.entry() == {"step": 150, "loss": (51 + 150) / 2}


def test_the_target_and_the_loss_on_paper():
    settings = Loss(line_width=1, consensus=0.4, positive_weight=3)
    truth = np.array([[[0, 1, 0]], [[0, 0, 0]]], bool)
    assert soft_target(truth, settings)[0] == pytest.approx([math.exp(-0.5) / 0.8, 1, math.exp(-0.5) / 0.8])
    target, labelled = torch.tensor([[1.0, 0, 1], [1, 1, 0]]).view(2, 1, 1, 1, 3)
    assert contour_loss(torch.zeros(1, 1, 1, 3), target, labelled, settings).item() == pytest.approx(
        4 * math.log(2) / 3
    )


@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(0.3, 4))
def test_the_target_falls_with_the_distance_from_a_line(seed, side, width):
    lines = np.random.default_rng(seed).random((side, 20)) < 0.02
    lines[0, 0] = True
    expected = np.exp(-0.5 * (ndimage.distance_transform_edt(~lines) / width) ** 2)
    assert soft_target(lines[None], Loss(1, line_width=width)) == pytest.approx(expected, abs=1e-3)


def test_augmented_targets_stay_on_their_contours(data, tmp_path):
    recipe = read_recipe(
        "fast", ["augmentation.crop=96", "augmentation.degraded=0", "augmentation.drawn=0.3"]
    )
    views = views_of(read_split(data, "train"), recipe, tmp_path)
    assert torch.equal(views.batch(0).pictures, views.batch(0).pictures)
    for picture, target, labelled in (
        view for step in range(3) for view in zip(*views.batch(step)[:3], strict=True)
    ):
        slope = torch.hypot(*torch.gradient(picture, dim=(1, 2))).sum(0) * labelled[0]
        if slope.max() > 0.2:
            assert target[0][slope > 0.6 * slope.max()].mean() > 0.6
        else:
            assert target.max() == 0


def test_a_settled_network_learns_on_with_fixed_statistics(data, tmp_path):
    run = trained("fast", data, tmp_path, *TINY, "steps=4", "optimiser.settle=1")
    layers = [one for one in load_network(run, read_card(run)).modules() if hasattr(one, "running_mean")]
    assert not any(layer.running_mean.any() for layer in layers)
    assert any(layer.bias.any() for layer in layers)
