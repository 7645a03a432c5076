"""From a recipe and a dataset to a finished model."""

import hashlib
import math
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import torch
from msgspec.structs import replace

from linework.cores import in_parallel, thread_count
from linework.datasets.bsds import read_split
from linework.datasets.sample import Sample
from linework.detection import card as cards
from linework.detection.card import Card, Figures, Split, read_card
from linework.detection.catalogue import find_model
from linework.detection.detector import Detector
from linework.detection.runtime import OnnxNetwork
from linework.errors import explained
from linework.files.disk import write_whole
from linework.networks import build
from linework.training.export import load_network, to_onnx
from linework.training.loop import Watcher, fit
from linework.training.recipe import Recipe
from linework.training.run import Plan, Run
from linework.training.schedule import Schedule
from linework.training.validation import validate, validate_live

# What `--minutes` keeps back for the export and the last validation.
_ENDING_SECONDS = 20
_ENDING_SECONDS_PER_PICTURE = 0.07


def train(
    recipe: Recipe, data: Path, out: Path, watcher: Watcher, *, start: str | None, minutes: float | None
) -> Card:
    """Start or resume the run in `out`. Once finished, that folder is a model."""
    splits = {split: read_split(data, split) for split in recipe.data.train}
    samples = [sample for split in splits.values() for sample in split]
    checks = read_split(data, recipe.data.validate)
    ending = _ENDING_SECONDS + _ENDING_SECONDS_PER_PICTURE * len(checks)
    schedule = Schedule(recipe.steps, max(60 * minutes - ending, 15 * minutes) if minutes else math.inf)

    origin = find_model(start) if start else None
    files = (file for sample in samples + checks for file in (sample.picture, sample.truth))
    plan = Plan(recipe, minutes, _hash(files), _hash([origin / cards.WEIGHTS_FILE]) if origin else None)
    run = Run(out)
    run.check(plan)
    if run.finished:
        watcher.say(f"{out} has finished already.")
        return read_card(out)

    # A bad file must show now, not in the last validation.
    for _ in in_parallel(Sample.read, list(dict.fromkeys(samples + checks)), thread_count()):
        pass

    dataset = data.resolve().name
    learned = tuple(Split(dataset, name, len(split)) for name, split in splits.items())
    card = _new_card(recipe, learned if recipe.steps else ())
    torch.manual_seed(recipe.seed)
    if origin:
        card = _continued(card, read_card(origin))
        if card.architecture != recipe.architecture:
            watcher.say(f"The architecture is that of {start}, not the recipe's.")
        recipe = replace(recipe, preprocessing=card.preprocessing)
        network = load_network(origin)
    else:
        network = build(recipe.architecture, pretrained=recipe.pretrained and not run.checkpoint())

    checked = Split(dataset, recipe.data.validate, len(checks))
    checked_on = f"{checked} (seen in training)" if checked in card.trained_on else str(checked)
    watcher.say(f"Training on {len(samples)} pictures of {dataset}; validating on {checked_on}.")
    with run.claimed(plan):
        live = partial(validate_live, network, card, checks)
        fit(network, samples, recipe, schedule, run, live, watcher)
        watcher.advance(1, "exporting")
        write_whole(out / cards.WEIGHTS_FILE, to_onnx(network, card))
        score = validate(Detector(card, OnnxNetwork(out / cards.WEIGHTS_FILE, thread_count())), checks)
        run.write_log([*schedule.log, {"step": schedule.step, "ods": score.ods}])
        figures = Figures(round(score.ods, 4), round(score.ois, 4), round(score.ap, 4))
        card = replace(card, threshold=round(score.threshold, 2), scores={checked_on: figures})
        cards.write_json(out / cards.CARD_FILE, card)  # Last: a folder with a card holds a whole model.
        run.drop_checkpoints()
    return card


def _new_card(recipe: Recipe, trained_on: tuple[Split, ...]) -> Card:
    return Card(
        format=cards.FORMAT,
        summary=recipe.summary,
        architecture=recipe.architecture,
        input="rgb",
        preprocessing=recipe.preprocessing,
        threshold=0.5,
        trained_on=trained_on,
        terms=recipe.terms,
        scores={},
    )


def _continued(card: Card, origin: Card) -> Card:
    """Weights bring with them their network, the input that it expects, and their history."""
    bound = {key: getattr(origin.preprocessing, key) for key in ("mean", "std", "multiple")}
    return replace(
        card,
        architecture=origin.architecture,
        preprocessing=replace(card.preprocessing, **bound),
        trained_on=tuple(dict.fromkeys(origin.trained_on + card.trained_on)),
        terms=origin.terms if card.terms in origin.terms else f"{origin.terms} {card.terms}",
    )


def _hash(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with explained(str(file)):
            digest.update(file.read_bytes())
    return digest.hexdigest()
