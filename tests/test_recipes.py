from pathlib import Path

import msgspec
import pytest

from linework import LineworkError
from linework.detection.card import read_card
from linework.detection.catalogue import bundled_models
from linework.training.recipe import Recipe, layer_numbers
from linework.training.recipe_files import BUILT_IN, built_in_recipes, read_recipe

MODELS = bundled_models() | {
    f"td-cedn-{member}": Path(__file__).parents[1] / "models/td-cedn" / member for member in ("over3", "all")
}


@pytest.mark.parametrize("name", built_in_recipes())
def test_no_recipe_reads_a_test_split(name):
    data = read_recipe(name).data
    assert not any(split.startswith("test") for split in (*data.train, data.validate))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_what_its_recipe_describes(name):
    card, recipe = read_card(MODELS[name]), read_recipe("fast-refined" if name == "fast" else name)
    assert (card.summary, card.preprocessing) == (recipe.summary, recipe.preprocessing)
    if isinstance(recipe, Recipe):
        assert card.architecture == recipe.architecture
    assert not any(one.split.startswith("test") for one in card.trained_on)


def test_a_recipe_saved_by_notepad(tmp_path):
    text = (BUILT_IN / "fast.toml").read_text("utf-8")
    (tmp_path / "mine.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_recipe(str(tmp_path / "mine.toml")) == read_recipe("fast")


def test_settings_win_over_the_schedule_and_that_over_the_bases(tmp_path):
    (tmp_path / "ours.toml").write_text('base = "fast"\nsteps = 5\nseed = 1\n[loss]\nconsensus = 0.9')
    (tmp_path / "mine.toml").write_text(
        'base = "ours.toml"\nschedule = "a"\nseed = 2\nbatch = 2\n[schedules.a]\nbatch = 3\n[schedules.b]'
    )
    mine = str(tmp_path / "mine.toml")
    recipe = read_recipe(mine)
    assert (recipe.steps, recipe.seed, recipe.batch) == (5, 2, 3)
    assert recipe.loss == msgspec.structs.replace(read_recipe("fast").loss, consensus=0.9)
    assert read_recipe(mine, ["batch=4"]).batch == 4
    assert read_recipe(mine, ["schedule=b"]).batch == 2
    with pytest.raises(LineworkError, match="no schedule named c: give"):
        read_recipe(mine, ["schedule=c"])


def test_a_recipe_cannot_be_its_own_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "mine.toml"')
    with pytest.raises(LineworkError, match="its own base"):
        read_recipe(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    "layers", ["conv1-3", "1,2,3", "conv3, Conv1,conv2", '["conv1", 2, 3]', "[conv1-2,3]"]
)
def test_layers_as_people_name_them(layers):
    assert layer_numbers(read_recipe("pixel-svm", [f"layers={layers}"]).layers) == [1, 2, 3]
