"""A teacher's labels and a student's use of them."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from runs import Quiet, trained, views_of
from scenes import files_in, outlines, photo, regions, save

import linework
from linework.datasets.layouts import read_split
from linework.detection.card import Split, read_card
from linework.training import teacher
from linework.training.loss import contour_loss
from linework.training.recipe import Teacher
from linework.training.recipe_files import read_recipe

STUDENT = [
    "start=",
    "pretrained=false",
    "architecture.encoder=test_resnet",
    "architecture.widths=[8, 8]",
    "augmentation.crop=64",
    "optimiser={rate=0.02, encoder_rate=0.002, frozen_statistics=false}",
    "teacher={model='fast', scales=[1]}",
    "steps=120",
    "batch=4",
]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("holiday")
    for seed in range(20, 26):
        save(folder / f"{seed % 2}/{seed // 2}.png", photo(seed))
    return folder


def test_a_student_learns_from_pictures_alone(pictures, tmp_path):
    run = trained("distil", pictures, tmp_path, *STUDENT)
    card = read_card(run)
    assert card.trained_on == (Split(pictures.name, "model-labelled by fast", 5),)
    assert list(card.scores) == [f"{pictures.name} held out, model-labelled by fast"]
    assert linework.score([linework.detect(photo(9), model=run)], [outlines(regions(9))], nms="on").ods > 0.7


def test_maps_are_reused_and_never_stale(pictures, tmp_path, monkeypatch):
    def label(files, seconds=99, size=576, scales=(1,)):
        return teacher.label(files, Teacher("fast", scales=scales), size, tmp_path / "maps", seconds, Quiet())

    files = teacher.unlabelled_pictures(pictures)
    assert len(label(files, seconds=0)) == 2
    assert len(label([*files, shutil.copy(files[0], tmp_path / "twin.png")])) == 6
    (small,), (halved,) = label(files[:1], size=60), label(files[:1], scales=(0.5,))
    assert small.read()[0].shape == (52, 69, 3)
    assert halved.read()[0].shape == (120, 160, 3)
    assert len(files_in(tmp_path / "maps")) == 8
    monkeypatch.setattr(teacher, "load", None)
    for sample in label(files):
        assert np.asarray(Image.open(sample.truth)) == pytest.approx(
            255 * linework.detect(sample.picture), abs=0.51
        )


def test_the_students_loss_is_least_at_the_teachers_map(pictures, tmp_path):
    recipe = read_recipe("distil", ["teacher={model='fast', positive_weight=3}"])
    (sample,) = teacher.label([pictures / "0/10.png"], recipe.teacher, 576, tmp_path, 99, Quiet())
    target = torch.tensor(sample.read_target(recipe.teacher))[None, None]
    logits = torch.tensor(np.asarray(Image.open(sample.truth)) / 255).logit(1e-6)[None, None].requires_grad_()
    contour_loss(logits, target, torch.ones_like(target), recipe.loss).backward()
    assert logits.grad.abs().max() * target.numel() < 1e-4


def test_the_teacher_gets_its_share_of_the_views(data, tmp_path):
    plain = ["augmentation={crop=32, colour=0, drawn=0, degraded=0}", "batch=400"]
    recipe = read_recipe("fast", [*plain, "teacher={model='fast', scales=[1], share=0.75}"])
    black = save(tmp_path / "black.png", 0 * photo(0))
    samples = read_split(data, "train") + teacher.label([black], recipe.teacher, 576, tmp_path, 99, Quiet())
    brightest = views_of(samples, recipe, tmp_path).batch(0).pictures.amax(dim=(1, 2, 3))
    assert (brightest == brightest.min()).float().mean() == pytest.approx(0.75, abs=0.06)


def test_only_the_train_split_of_a_known_dataset_is_labelled(data):
    assert {file.parent.name for file in teacher.unlabelled_pictures(data)} == {"train"}
