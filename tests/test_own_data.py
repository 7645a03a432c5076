"""Labels as people have them, each read as the same lines by `train` and by `score`."""

import json
import shutil

import numpy as np
import pytest
from pycocotools import mask as coco
from runs import views_of
from scenes import depth_of, outlines, photo, regions, save
from scipy import ndimage
from skimage import measure

import linework
from linework.datasets.layouts import read_split
from linework.datasets.sample import NoSuchSplitError
from linework.errors import BadFilesError
from linework.training.material import Sources
from linework.training.recipe_files import read_recipe

SEEDS = range(3)


def polygons(seed):
    return [measure.find_contours(regions(seed) == label)[0][:, ::-1].tolist() for label in (1, 2)]


def pictures(folder, seeds=SEEDS):
    for seed in seeds:
        save(folder / f"{seed}.jpg", photo(seed), quality=95)


def as_images(draw, *folders, images="images"):
    def write(root):
        pictures(root / images)
        for folder in folders or ["labels"]:
            for seed in SEEDS:
                save(root / folder / f"{seed}.png", draw(seed))

    return write


def lines(seed):
    return outlines(regions(seed))


def soft(seed):
    return (255 * (3 * ndimage.gaussian_filter(lines(seed) * 1.0, 1)).clip(0, 1)).astype(np.uint8)


def as_json(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(table, indent=1), "utf-8-sig", newline="\r\n")


def labelme(folder, images="images", kind="polygon"):
    def write(root):
        pictures(root / images)
        for seed in SEEDS:
            shapes = [
                {"label": "é", "points": one, "group_id": None, "shape_type": kind} for one in polygons(seed)
            ]
            as_json(root / folder / f"{seed}.json", {"shapes": shapes, "imageWidth": 160, "imageHeight": 120})

    return write


def as_coco(name, segmentations):
    def write(root):
        pictures(root / "images")
        images = [
            {"id": 7 + seed, "file_name": f"C:\\shots\\{seed}.jpg", "width": 160, "height": 120}
            for seed in SEEDS
        ]
        annotations = [
            {"image_id": 7 + seed, "segmentation": one} for seed in SEEDS for one in segmentations(seed)
        ]
        as_json(root / name, {"images": images, "annotations": annotations})

    return write


def run_lengths(seed):
    packed = (coco.encode(np.asfortranarray(regions(seed) == label, np.uint8)) for label in (1, 2))
    return [one | {"counts": one["counts"].decode()} for one in packed]


def hed(root):
    as_images(soft, "train/aug_gt/0.0_1_0", images="train/aug_data/0.0_1_0")(root)
    pairs = (f"train/aug_data/0.0_1_0/{seed}.jpg  train\\aug_gt\\0.0_1_0\\{seed}.png \n" for seed in SEEDS)
    (root / "train_pair.lst").write_text("".join(pairs) + "\n", "utf-8-sig", newline="\r\n")
    (root / "test.lst").write_text("test/1.jpg\n")


LAYOUTS = {
    "bright lines": as_images(lines),
    "dark lines": as_images(lambda seed: ~lines(seed)),
    "soft lines": as_images(soft),
    "masks": as_images(lambda seed: regions(seed) > 0, "masks"),
    "instances": as_images(lambda seed: regions(seed).astype(np.uint16) * 1000),
    "annotators": as_images(lines, "labels/one", "labels/two"),
    "split outside": as_images(lines, "train/labels", images="train/images"),
    "split inside": as_images(lines, "labels/train", images="images/train"),
    "BIPED": as_images(lines, "edges/edge_maps/train/rgbr/real", images="edges/imgs/train/rgbr/real"),
    "HED": hed,
    "LabelMe": labelme("labels"),
    "LabelMe beside the pictures": labelme("images"),
    "LabelMe in one folder": labelme(".", images="."),
    "LabelMe lines": labelme("labels", kind="linestrip"),
    "COCO polygons": as_coco(
        "annotations.json", lambda seed: [[np.ravel(one).tolist()] for one in polygons(seed)]
    ),
    "COCO run lengths": as_coco("labels/instances.json", run_lengths),
}


@pytest.fixture
def maps(tmp_path):
    for seed in SEEDS:
        save(tmp_path / f"maps/{seed}.png", lines(seed))
    return tmp_path / "maps"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, maps, layout):
    LAYOUTS[layout](root := tmp_path / "data")
    samples = read_split(root, "train")
    assert [sample.name for sample in samples] == ["0", "1", "2"]
    for seed, sample in enumerate(samples):
        truth = sample.read()[1]
        assert len(truth) == 1 + (layout == "annotators")
        assert truth[0].sum() == pytest.approx(lines(seed).sum(), rel=0.1)
        assert ndimage.distance_transform_edt(~lines(seed))[truth[0]].max() < 2.5
    with pytest.raises(NoSuchSplitError):
        read_split(root, "val")
    by_split = linework.score(maps, root, split="train", tolerance=0.015)
    assert by_split.ods > 0.95
    if truth := next(
        (root / name for name in ("labels", "annotations.json") if (root / name).exists()), None
    ):
        assert linework.score(maps, truth, tolerance=0.015).ods == by_split.ods


def test_labelmes_circles_and_rectangles(tmp_path):
    shapes = [
        {"points": [[40, 60], [40, 80]], "shape_type": "circle"},
        {"points": [[150, 100], [100, 20]], "shape_type": "rectangle"},
        {"points": [[5, 5]], "shape_type": "point"},
    ]
    as_json(tmp_path / "0.json", {"shapes": shapes, "imageWidth": 160, "imageHeight": 120})
    pictures(tmp_path, [0])
    y, x = np.indices((120, 160))
    expected = outlines((np.hypot(x - 40, y - 60) <= 20) | ((abs(x - 125) <= 25) & (abs(y - 60) <= 40)))
    assert linework.score([expected], [read_split(tmp_path, "train")[0].read_truth()]).ods > 0.97


def test_namesakes_pair_by_place_and_are_held_out_together(tmp_path):
    for turn, seed in np.ndindex(2, 4):
        save(tmp_path / f"images/{turn}/{seed}.png", np.rot90(photo(seed), turn))
        save(tmp_path / f"labels/{turn}/{seed}.png", np.rot90(lines(seed), turn))
    material = sources_of(tmp_path).labelled()
    assert (len(material.samples), len(material.checks), material.checked.split) == (6, 2, "held out")
    assert len({one.name for one in material.checks} - {one.name for one in material.samples}) == 1


def sources_of(root, *settings):
    recipe = read_recipe("finetune", settings)
    sources = Sources(root, recipe.data, recipe.teacher, recipe.input)
    sources.check()
    return sources


def test_a_validation_folder_is_used_and_depth_is_not_taken_for_nyud(tmp_path):
    for split, seed in (("train", 0), ("valid", 1), ("test", 2)):
        save(tmp_path / f"mine/{split}/images/{seed}.jpg", photo(seed, (480, 640)))
        save(tmp_path / f"mine/{split}/labels/{seed}.png", regions(seed, (480, 640)))
        save(tmp_path / f"mine/{split}/depth/{seed}.png", depth_of(seed, (480, 640)))
    material = sources_of(tmp_path / "mine", "input=depth").labelled()
    assert [one.name for one in material.samples + material.checks] == ["0", "1"]
    depth, truth = material.samples[0].read("depth")
    assert (depth.shape, truth.sum()) == (
        (480, 640),
        pytest.approx(outlines(regions(0, (480, 640))).sum(), rel=0.02),
    )
    np.save(tmp_path / "mine/train/depth/0.npy", depth_of(1, (480, 640)))
    with pytest.raises(linework.LineworkError, match="exactly one depth file"):
        sources_of(tmp_path / "mine", "input=depth").labelled().samples[0].read("depth")


def test_nothing_is_learned_where_the_ignore_value_is_wide(tmp_path):
    labels = np.where(ndimage.morphological_gradient(regions(0), 4) > 0, np.uint8(255), regions(0))
    labels[:, 90:] = 255
    as_images(lambda seed: labels)(tmp_path)
    plain = "augmentation={whole=true, crop=160, zoom=[1, 1], tilt=0}"
    samples = read_split(tmp_path, "train", ignore=255)
    batch = views_of(samples, read_recipe("finetune", [plain]), tmp_path / "examples").batch(0)
    assert batch.labelled.mean(dim=(1, 2, 3)) == pytest.approx(88 / 160, abs=0.02)
    assert (batch.targets * batch.labelled).amax(dim=(1, 2, 3)).min() > 0.9


@pytest.mark.parametrize("advice", ["--ignore 255", "--labels regions"])
def test_train_takes_the_option_that_its_message_advises(command, tmp_path, advice):
    for seed in range(3):
        save(tmp_path / f"mine/images/{seed}.jpg", photo(seed))
        band = ndimage.binary_dilation(outlines(regions(seed)), iterations=2)
        save(tmp_path / f"mine/masks/{seed}.png", np.where(band, 255, regions(seed)).astype(np.uint8))
    train = ["train", "finetune", "--data", tmp_path / "mine", "-o", tmp_path / "run"]
    assert advice in command(*train).err
    assert command(*train, *advice.split(), "--set=steps=0", "--set=quantise=false").status == 0


def test_every_bad_file_is_named_before_any_training(command, tmp_path):
    root = tmp_path / "data"
    for seed in range(12):
        save(root / f"images/{seed}.jpg", photo(seed))
        save(root / f"labels/{seed}.png", lines(seed))
    for name in ("labels/0.png", "labels/1.png", "images/2.jpg"):
        (root / name).unlink()
    (root / "images/3.jpg").write_text("hello")
    (root / "labels/4.png").write_bytes(b"")
    save(root / "labels/5.png", lines(5).T)
    shutil.copy(root / "images/6.jpg", root / "images/6.png")
    result = command("train", "finetune", "--data", root, "-o", tmp_path / "run")
    causes = ["0.jpg has no label", "1.jpg has no label", "2.png has no picture", "3.jpg: not a picture"]
    causes += ["4.png: not a picture", "5.png is 120x160", "6.jpg shares", "6.png shares"]
    assert [sum(cause in line for line in result.err.splitlines()) for cause in causes] == [1] * 8
    assert (result.status, len(result.err.splitlines()), (tmp_path / "run").exists()) == (1, 8, False)
    with pytest.raises(BadFilesError):
        linework.train("finetune", root, tmp_path / "run")


def test_each_broken_json_file_is_named(tmp_path):
    labelme("labels")(tmp_path)
    for seed in (0, 2):
        (tmp_path / f"labels/{seed}.json").write_text("{")
    with pytest.raises(BadFilesError) as error:
        sources_of(tmp_path)
    assert sorted(line.split(": cannot read")[0][-6:] for line in error.value.lines) == ["0.json", "2.json"]


def test_labels_with_no_contours_are_refused(tmp_path):
    as_images(lambda seed: 0 * regions(seed))(tmp_path)
    with pytest.raises(linework.LineworkError, match="no contours at all"):
        sources_of(tmp_path)
