"""Per-pixel features and their SVM, on AlexNets with weights made here."""

import urllib.error

import numpy as np
import pytest
import timm
import torch
import torchvision
from runs import log_of, set_flags, trained
from safetensors.torch import load_file, save_file
from scenes import outlines, photo, regions, save
from sklearn.svm import LinearSVC
from torch.nn import functional

import linework
from linework.detection import torch_runtime
from linework.detection.card import read_card
from linework.detection.prepare import normalised
from linework.networks.alexnet import AlexNet
from linework.networks.pixel_features import Backbone, pixel_grid
from linework.networks.pixel_svm import LOGIT_AT_ZERO, LOGITS_PER_MARGIN, PixelSvm
from linework.networks.plane import run_stitched
from linework.training import svm
from linework.training.features import vectors_at
from linework.training.recipe_files import read_recipe

RECIPE = read_recipe("pixel-svm")
QUICK = ["sampling.pixels=600", "layers=conv1-2", "costs=[1e-3, 1e-2]"]


@pytest.fixture(autouse=True)
def few_updates(monkeypatch):
    monkeypatch.setattr(svm, "_UPDATES", 100_000)


@pytest.fixture(scope="module")
def alexnet():
    torch.manual_seed(0)
    return torchvision.models.alexnet().features.eval()


@pytest.fixture(scope="module")
def weights(alexnet, tmp_path_factory):
    file = tmp_path_factory.mktemp("weights") / "alexnet.safetensors"
    save_file(alexnet.state_dict(prefix="features."), file)
    return file


@pytest.fixture(scope="module")
def caffe_weights(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("caffe"), np.random.default_rng(0)
    shapes = [(96, 3, 11, 11), (256, 48, 5, 5), (384, 256, 3, 3), (384, 192, 3, 3), (256, 192, 3, 3)]
    for number, shape in enumerate(shapes, 1):
        np.save(folder / f"conv{number}_w.npy", random.normal(0, 0.03, shape).astype(np.float32))
        np.save(folder / f"conv{number}_b.npy", random.normal(0, 0.1, shape[0]).astype(np.float32))
    return folder


def test_the_widths_of_both_alexnets_and_of_a_timm_backbone(weights, caffe_weights, tmp_path):
    save_file(timm.create_model("resnet18").state_dict(), tmp_path / "resnet.safetensors")
    for features, width in (
        (linework.PixelFeatures(weights=weights), 1152),
        (linework.PixelFeatures(weights=caffe_weights), 1376),
        (linework.PixelFeatures(layers=["conv2", "conv5"], weights=weights), 192 + 256),
        (linework.PixelFeatures("resnet18", [1, 3], weights=tmp_path / "resnet.safetensors"), 64 + 128),
    ):
        whole = features(photo(0, (30, 41)))
        assert (whole.shape, whole.dtype, sum(features.channels)) == ((30, 41, width), np.float32, width)
        assert features(photo(0, (30, 41)), [(40, 3), (0, 29)]) == pytest.approx(whole[[3, 29], [40, 0]])
        assert features(photo(0, (1, 1))).shape == (1, 1, width)


def test_the_layers_are_torchvisions(alexnet, weights):
    pictures = torch.randn(1, 3, 99, 131)
    for layer, end in zip(
        AlexNet("alexnet", range(5), pretrained=weights)(pictures), (2, 5, 8, 10, 12), strict=True
    ):
        assert torch.allclose(layer, alexnet[:end](pictures), atol=1e-6)


def test_caffes_layout_takes_bgr_less_its_mean(caffe_weights):
    picture = photo(0)
    bgr = torch.tensor(picture[..., ::-1] - np.array([104.0, 116.7, 122.7])).permute(2, 0, 1)[None].float()
    w1, b1, w2, b2 = (torch.tensor(np.load(caffe_weights / f"conv{n}_{p}.npy")) for n in "12" for p in "wb")
    conv1 = functional.conv2d(bgr, w1, b1, stride=4).relu()
    pooled = functional.local_response_norm(functional.max_pool2d(conv1, 3, 2, ceil_mode=True), 5, 1e-4, 0.75)
    conv2 = functional.conv2d(pooled, w2, b2, padding=2, groups=2).relu()
    ours = AlexNet("caffenet", [1], pretrained=caffe_weights)
    assert torch.allclose(
        ours(torch.tensor(normalised(picture, RECIPE.preprocessing))[None])[0], conv2, atol=1e-2
    )


@pytest.mark.parametrize(
    "name", ["alexnet", "caffenet", "resnet18", "convnext_atto", "tf_mobilenetv3_small_minimal_100"]
)
def test_each_layer_is_aligned_with_the_pixels(name):
    """With kernels that only average, a layer passes a ramp on: its value says where it looked."""
    backbone = Backbone(name, [1, 2, 3], pretrained=False)
    for parent in list(backbone.modules()):
        for key, layer in parent.named_children():
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight.fill_(1 / layer.weight[0].numel())
                layer.bias = None
            elif isinstance(layer, torch.nn.MaxPool2d):
                window = (layer.kernel_size, layer.stride, layer.padding, layer.ceil_mode)
                setattr(parent, key, torch.nn.AvgPool2d(*window))
            elif isinstance(layer, torch.nn.LayerNorm | torch.nn.LocalResponseNorm | torch.nn.GELU):
                setattr(parent, key, torch.nn.Identity())
    pixels = pixel_grid(352, 352, torch.device("cpu"))
    for axis in (0, 1):
        ramp = pixels[..., axis].expand(1, 3, -1, -1)
        layers = (
            backbone(one + 100) for one in (ramp, torch.full_like(ramp, 176), torch.full_like(ramp, 186))
        )
        for lattice, *three in zip(backbone.lattices, *layers, strict=True):
            seen, low, high = (lattice.sample(one, torch.tensor([[[179.0, 179.0]]])).mean() for one in three)
            assert 176 + 10 * (seen - low) / (high - low) == pytest.approx(179, abs=0.3)


def test_the_stitched_plane_equals_each_scale_alone(weights):
    backbone, passes = Backbone("alexnet", [], pretrained=weights), []
    backbone.register_forward_hook(lambda *_: passes.append(1))
    pictures = [torch.randn(1, 3, *shape) for shape in [(215, 230), (450, 470), (201, 263), (333, 215)]]
    stitched = run_stitched(backbone, pictures)
    assert len(passes) == 1
    for picture, layers in zip(pictures, stitched, strict=True):
        for cut, alone, lattice in zip(layers, backbone(picture), backbone.lattices, strict=True):
            margin = 80 // lattice.stride
            inside = (..., *(slice(margin, side - margin) for side in alone.shape[2:]))
            assert alone[inside].numel()
            assert torch.allclose(cut[inside], alone[inside], atol=1e-5)


def test_a_pyramid_is_on_the_pictures_own_grid(weights):
    features, picture = linework.PixelFeatures(layers="conv1-2", weights=weights), photo(0)
    one, two = features.pyramid(picture, [1, 2], [(70.25, 40.25)])
    assert one == pytest.approx(features(picture, [(70.25, 40.25)]), abs=1e-5)
    doubled = linework.detection.prepare.resized(picture, (240, 320))
    assert two == pytest.approx(features(doubled, [(141, 81)]), abs=1e-5)


@pytest.mark.parametrize(
    ("picture", "points", "cause"),
    [((20, 30), [(5, 25)], "30x20 picture"), ((20, 30), [1, 2], r"\(N, 2\)"), ((2000, 2000), None, "GB")],
)
def test_requests_that_are_refused(weights, picture, points, cause):
    with pytest.raises(linework.LineworkError, match=cause):
        linework.PixelFeatures(weights=weights)(np.zeros(picture, np.uint8), points)


@pytest.mark.parametrize("rooted", [False, True])
def test_the_folded_svm_equals_classifying_the_concatenated_vectors(weights, rooted):
    network = PixelSvm("alexnet", [], rooted, pretrained=weights)
    normal, picture = torch.randn(1152, generator=torch.Generator().manual_seed(0)), photo(0, (50, 70))
    network.fold(normal, 0.3)
    points = pixel_grid(50, 70, torch.device("cpu")).view(-1, 2)
    (vectors,) = vectors_at(network.encoder, RECIPE.preprocessing, picture, points)
    padded = np.pad(picture, [(8, 8), (8, 8), (0, 0)], "edge")
    logits = network(torch.tensor(normalised(padded, RECIPE.preprocessing))[None]).detach()[0, 0, 8:-8, 8:-8]
    assert logits.ravel().numpy() == pytest.approx(
        LOGITS_PER_MARGIN * (vectors @ normal.numpy() + 0.3) + LOGIT_AT_ZERO, abs=2e-3
    )


def test_the_solver_reaches_liblinears_optimum():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((3000, 40), np.float32)
    labels = vectors[:, :5].sum(axis=1) + random.normal(0.5, 1.5, 3000) > 0

    def objective(fit):
        hinge = np.maximum(0, 1 - (2 * labels - 1) * fit.decision_function(vectors))
        return (fit.coef_**2).sum() / 2 + 0.01 * hinge.sum()

    exact = LinearSVC(C=0.01, loss="hinge", intercept_scaling=10, max_iter=100_000, random_state=0)
    ours = svm.fitted(svm.Pixels(vectors, labels), 0.01, seed=0)
    assert objective(ours) == pytest.approx(objective(exact.fit(vectors, labels)), rel=0.005)


def test_sampling_leaves_doubtful_pixels_out():
    truth = np.zeros((4, 20, 40), bool)
    truth[0, :, 10] = truth[1, :, 11] = truth[2, :, 11] = truth[3, :, 30] = True
    points, on = svm.chosen_pixels(truth, 9999, RECIPE.sampling, np.random.default_rng(0))
    assert set(points[on, 0]) == {10, 11}
    assert set(points[~on, 0]) == {
        x for x in range(40) if min(abs(x - np.array([10, 11, 30]))) > RECIPE.sampling.clearance
    }


@pytest.fixture
def run(data, weights, tmp_path):
    return trained("pixel-svm", data, tmp_path / "run", f"weights={weights}", *QUICK)


def test_a_run_chooses_c_and_stores_the_svm_alone(command, run, weights, tmp_path):
    *tried, chosen = log_of(run)
    assert chosen["c"] == max(tried, key=lambda entry: entry["ap"])["c"]
    assert sum(tensor.numel() for tensor in load_file(run / "weights.safetensors").values()) == 64 + 192 + 1
    assert str(weights.parent) not in (run / "card.json").read_text()
    detector = linework.load(run, weights=weights)
    one, two = (detector(photo(9), scales=[scale]) for scale in (1, 2))
    assert detector(photo(9)) == pytest.approx((one + two) / 2, abs=1e-6)
    assert linework.score([detector(photo(9))], [outlines(regions(9))], nms="on", tolerance=0.015).ods > 0.7

    torch.save(load_file(weights), tmp_path / "alexnet.pth")
    detect = [
        "detect",
        save(tmp_path / "a.png", photo(9)),
        "-o",
        tmp_path / "b.png",
        "--model",
        run,
        "--weights",
    ]
    assert command(*detect, tmp_path / "alexnet.pth").status == 0
    save_file({name: -tensor for name, tensor in load_file(weights).items()}, tmp_path / "other.safetensors")
    assert "does not hold the pretrained weights" in command(*detect, tmp_path / "other.safetensors").err
    assert "cannot read weights" in command(*detect, tmp_path / "a.png").err


def test_a_processor_with_bfloat16_gives_the_same_map(run, weights, monkeypatch):
    monkeypatch.setattr(torch_runtime, "has_bfloat16", lambda device: False)
    expected = linework.load(run, weights=weights)(photo(0))
    monkeypatch.setattr(torch_runtime, "has_bfloat16", lambda device: True)
    assert np.array_equal(linework.load(run, weights=weights)(photo(0)), expected)


def test_caffes_weights_are_recognised_in_training(command, data, caffe_weights, tmp_path):
    settings = set_flags(*QUICK, f"weights={caffe_weights}", "layers=1")
    assert command("train", "pixel-svm", "--data", data, "-o", tmp_path, *settings).status == 0
    assert read_card(tmp_path).architecture["backbone"] == "caffenet"
    assert "another kind of recipe" in command("train", "fast", "--data", data, "-o", tmp_path).err


def test_alexnet_comes_from_torchvision_or_the_message_says_what_to_pass(run, weights, monkeypatch, capsys):
    def download(url, file, *_, **__):
        if offline:
            raise urllib.error.URLError("no route")
        torch.save(load_file(weights), file)

    monkeypatch.setenv("TORCH_HOME", str(run.parent / "cache"))
    monkeypatch.setattr(torch.hub, "download_url_to_file", download)
    offline = True
    with pytest.raises(linework.LineworkError, match=r"alexnet.*\.pth and pass it as --weights PATH"):
        linework.load(run)
    expected = linework.detect(photo(0), model=run, weights=weights)
    for offline in (False, True):  # noqa: B007 - The second time, it is in the cache.
        assert np.array_equal(linework.load(run)(photo(0)), expected)
    assert not capsys.readouterr().out
