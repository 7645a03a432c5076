"""The network of `best` and `objects`, on small random encoders."""

import huggingface_hub
import pytest
import timm
import torch
from runs import trained
from safetensors.torch import load_file, save_file
from scenes import photo, save

import linework
from linework import errors
from linework.datasets.layouts import read_split
from linework.detection.card import read_card
from linework.detection.torch_runtime import borrowed
from linework.networks import build
from linework.training.examples import Examples
from linework.training.fixed_views import views_for
from linework.training.recipe_files import read_recipe
from linework.training.validation import live

SMALL = [
    "architecture={sam='tiny', dino='test_vit', widths=[4, 8, 8, 8], zooms=[1, 1]}",
    "augmentation.crop=64",
]


@pytest.fixture(scope="module")
def clones(tmp_path_factory):
    """Random weights under the names that SAM 2.1 and DINOv2 are published with."""
    folder = tmp_path_factory.mktemp("clones")
    torch.manual_seed(0)
    sam = {
        "vision_encoder.backbone."
        + name.replace("norm", "layer_norm")
        .replace("fc1", "proj_in")
        .replace("embed.proj", "embed.projection"): tensor
        for name, tensor in timm.create_model("sam2_hiera_tiny").state_dict().items()
    }
    for name, tensors in (
        ("sam2.1-hiera-tiny", sam),
        ("test_vit", timm.create_model("test_vit").state_dict()),
    ):
        (folder / name).mkdir()
        save_file(tensors, folder / name / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def foundation(data, clones, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(clones / "empty"))
        patch.setattr(
            huggingface_hub, "hf_hub_download", lambda repo, file: clones / repo.split("/")[1] / file
        )
        run = trained("best", data, tmp_path_factory.mktemp("first"), *SMALL, "steps=3", "batch=2")
        return run, trained("best", data, tmp_path_factory.mktemp("second"), *SMALL, "steps=0", start=run)


def test_a_foundation_model_stores_only_what_it_learned(foundation, clones):
    run, again = foundation
    card, stored = read_card(run), load_file(run / "weights.safetensors")
    network = build(card.architecture, pretrained=clones)
    assert stored.keys() == network.state_dict().keys() - borrowed(network).keys()
    assert (run / "weights.safetensors").read_bytes() == (again / "weights.safetensors").read_bytes()
    network.load_state_dict(stored, strict=False)
    detector = linework.load(run, weights=clones)
    for shape in [(1, 1), (45, 77)]:
        assert detector(photo(0, shape)) == pytest.approx(
            live(network, card).edges(photo(0, shape)), abs=0.01
        )


def test_offline_or_without_torch_the_message_says_what_to_do(command, foundation, tmp_path, monkeypatch):
    detect = [
        "detect",
        save(tmp_path / "a.png", photo(0)),
        "-o",
        tmp_path / "b.png",
        "--model",
        foundation[0],
    ]
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    (line,) = command(*detect).err.splitlines()
    assert "DIR/sam2.1-hiera-tiny/model.safetensors and pass --weights DIR" in line
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    (line,) = command(*detect).err.splitlines()
    assert 'pip install ".[torch]"' in line


def test_each_fixed_view_is_encoded_once_and_keeps_its_own_features(data, tmp_path):
    recipe = read_recipe("best", [*SMALL, "augmentation.views=2", "batch=3"])
    network, calls = build(recipe.architecture, pretrained=False).eval(), []
    examples = Examples(read_split(data, "train[:2]"), recipe, torch.device("cpu"), tmp_path)
    with network.encoder.register_forward_hook(lambda *_: calls.append(1)):
        batches = [views_for(network, examples, recipe).batch(step) for step in range(8)]
    assert len(calls) == len(torch.cat([batch.pictures for batch in batches]).unique(dim=0)) == 4
    for stored, anew in zip(batches[-1].encoded, network.encoder(batches[-1].pictures), strict=True):
        assert torch.allclose(stored, anew, rtol=1e-3, atol=1e-3)
    shared = views_for(network, examples, recipe).batch(7, rank=1, ranks=2)
    assert torch.equal(shared.pictures, batches[7].pictures[1:2])


def test_an_encoder_that_learns_cannot_have_fixed_views(data, tmp_path):
    with pytest.raises(linework.LineworkError, match=r"augmentation\.views needs a frozen"):
        trained("fast", data, tmp_path, "pretrained=false", "augmentation.views=2")
