"""From a recipe and a dataset to a finished model."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from msgspec.structs import replace
from torch import nn

from linework.datasets.sample import Sample
from linework.detection.card import FORMAT, Card, Description, Input, Part, read_card, read_parts
from linework.detection.catalogue import ModelName, find_model
from linework.detection.torch_runtime import placed, torch_device
from linework.errors import UsageError
from linework.files.disk import hash_of
from linework.networks import build
from linework.networks.pixel_svm import PixelSvm
from linework.networks.td_cedn import TdCedn
from linework.training.ending import Ending
from linework.training.examples import Examples
from linework.training.export import load_network
from linework.training.features import backbone_source
from linework.training.fixed_views import views_for
from linework.training.learner import Learner
from linework.training.loop import fit, follow
from linework.training.material import Sources
from linework.training.monitor import Monitor, show_labels
from linework.training.recipe import Recipe, SvmRecipe, Teacher, layer_numbers
from linework.training.run import Plan, Run
from linework.training.schedule import Schedule
from linework.training.team import Team
from linework.training.validation import save_side_outputs
from linework.training.views import Views
from linework.training.watcher import Watcher

_TEACHER_SHARE = 0.5
_STATISTICS_VIEWS, _QUANTISATION_VIEWS = 16, 64


def train(
    recipe: Recipe | SvmRecipe,
    data: Path,
    out: Path,
    watcher: Watcher,
    *,
    start: ModelName | None,
    minutes: float | None,
) -> Description:
    """Start or resume the run in `out`. Once finished, that folder is a model."""
    team = Team()
    if isinstance(recipe, Recipe) and recipe.batch < team.size:
        raise UsageError(
            f"{team.size} processes cannot share a batch of {recipe.batch}: --set batch={team.size} or more"
        )
    return team.tell(_lead(recipe, data, out, watcher, team, start, minutes)) if team.leads else _help(team)


class _Lesson(NamedTuple):
    """All that the other processes need to join in the steps. The weights are copied to them then."""

    recipe: Recipe
    architecture: dict[str, Any]
    samples: list[Sample]
    run: Run


def _help(team: Team) -> Description:
    while isinstance(told := team.hear(), _Lesson):
        network = placed(build(told.architecture, pretrained=False), device := torch_device())
        examples = Examples(told.samples, told.recipe, device, told.run.examples)
        follow(Learner(network, views_for(network, examples, told.recipe), told.recipe, team), told.run, team)
    card: Description = told
    return card


def _lead(
    recipe: Recipe | SvmRecipe,
    data: Path,
    out: Path,
    watcher: Watcher,
    team: Team,
    start: ModelName | None,
    minutes: float | None,
) -> Description:
    until = time.monotonic() + (60 * minutes if minutes else math.inf)
    if isinstance(recipe, SvmRecipe):
        if start:
            raise UsageError("an SVM is fitted from nothing: leave --from out")
        sources = Sources(data, recipe.data, Teacher(), "rgb")
    else:
        sources = Sources(data, recipe.data, recipe.teacher, recipe.input)
        start = start or recipe.start
    origin = read_parts(find_model(start))[0] if start else None
    sources.check()
    origin_hash = hash_of([origin.folder / origin.card.weights_file]) if origin else None
    run = Run(out, Plan(recipe, minutes, sources.hash(), origin_hash))
    if run.finished:
        watcher.say(f"{out} has finished already.")
        return read_card(out)
    torch.manual_seed(recipe.seed)
    if isinstance(recipe, SvmRecipe):
        return _train_svm(recipe, sources, run, until, watcher)
    return _train_network(recipe, origin, sources, run, until, watcher, team)


def _train_network(
    recipe: Recipe,
    origin: Part | None,
    sources: Sources,
    run: Run,
    until: float,
    watcher: Watcher,
    team: Team,
) -> Card:
    fresh, seconds, device = not run.checkpoint(), _left(until), torch_device()
    network, card = _starting_point(recipe, origin, watcher, fresh=fresh)
    stored = (origin.folder / origin.card.weights_file).read_bytes() if origin else b""
    recipe = replace(recipe, preprocessing=card.preprocessing)
    network = placed(network, device)
    with run.claimed():
        maps = Path(recipe.teacher.maps or run.folder / "model-labelled")
        labelling = _TEACHER_SHARE * seconds if fresh or seconds == math.inf else 0
        material = sources.material(maps, card.preprocessing.size, labelling, watcher)
        if recipe.steps:
            card = replace(card, trained_on=tuple(dict.fromkeys(card.trained_on + material.splits)))
        ending = Ending(network, card, material, seconds)
        watcher.say(f"Training on {len(material.samples)} pictures; validating on {ending.checked_on}.")
        if fresh:
            show_labels(material.samples, card, run)
            watcher.say(f"Labels: {material.samples[0].labels}. See {run.folder / 'labels.jpg'}")
        if origin and recipe.steps:
            ending.score_start(origin)
        examples = Examples(material.samples, recipe, device, run.examples)
        views = views_for(network, examples, recipe)
        if isinstance(network, TdCedn) and recipe.pretrained and fresh and not origin:
            network.encoder.calibrate(_some_views(examples, recipe, _STATISTICS_VIEWS))

        monitor = Monitor(network, card, ending.checks, run, watcher, keep_best=recipe.keep_best)
        kept_back = ending.duration + ending.validation * (recipe.keep_best + recipe.quantise)
        schedule = Schedule(recipe.steps, max(_left(until) - kept_back, seconds / 4))
        team.tell(_Lesson(recipe, card.architecture, material.samples, run))
        learner = Learner(network, views, recipe, team)
        fit(learner, recipe, schedule, run, monitor, watcher, team)
        last = schedule.entry()
        if recipe.keep_best:
            monitor.validate(schedule)
            last = {"kept": monitor.restore_best(schedule)}
        watcher.advance(1, "exporting")
        if isinstance(network, TdCedn):
            save_side_outputs(
                network, card, ending.checks[: recipe.side_outputs], run.folder / "side-outputs"
            )
        calibration = _some_views(examples, recipe, _QUANTISATION_VIEWS) if recipe.quantise else None
        card = ending.finish(
            run, [*schedule.log, last], storage=recipe.storage, origin=stored, calibration=calibration
        )
        if recipe.quantise and not card.quantised:
            watcher.say("The model stays in floats: in integers it would be faster, but less accurate.")
        if not recipe.keep_best:
            monitor.show_curves([*schedule.log, last | {"ods": card.scores[ending.checked_on].ods}])
        run.drop_checkpoints()
    return card


def _train_svm(recipe: SvmRecipe, sources: Sources, run: Run, until: float, watcher: Watcher) -> Card:
    from linework.training.svm import fit_svm  # Nothing else waits for scikit-learn.

    backbone, pretrained = backbone_source(recipe.backbone, recipe.weights)
    layers = layer_numbers(recipe.layers)
    architecture = {"name": "pixel-svm", "backbone": backbone, "layers": layers, "rooted": recipe.rooted}
    network, material = build(architecture, pretrained=pretrained), sources.labelled()
    assert isinstance(network, PixelSvm)
    card = replace(_new_card(recipe, architecture, "rgb"), trained_on=material.splits)
    with run.claimed():
        ending = Ending(network, card, material, _left(until))
        log = fit_svm(
            network, material.samples, material.checks, recipe, _left(until) - ending.duration, watcher
        )
        watcher.advance(1, "validating")
        return ending.finish(run, log, weights=Path(recipe.weights) if recipe.weights else None)


def _some_views(examples: Examples, recipe: Recipe, count: int) -> torch.Tensor:
    return Views(examples, replace(recipe, batch=count)).batch(0).pictures


def _left(until: float) -> float:
    return max(1, until - time.monotonic())


def _new_card(recipe: Recipe | SvmRecipe, architecture: dict[str, Any], kind: Input) -> Card:
    return Card(
        format=FORMAT,
        summary=recipe.summary,
        architecture=architecture,
        input=kind,
        preprocessing=recipe.preprocessing,
        threshold=0.5,
        trained_on=(),
        terms=recipe.terms,
        scores={},
    )


def _starting_point(
    recipe: Recipe, origin: Part | None, watcher: Watcher, *, fresh: bool
) -> tuple[nn.Module, Card]:
    card = _new_card(recipe, recipe.architecture, recipe.input)
    if not origin:
        return build(recipe.architecture, pretrained=recipe.pretrained and fresh), card
    if origin.share < 1:
        watcher.say(f"Starting from {origin.folder}, the fused model's first member.")
    if origin.card.architecture != recipe.architecture:
        watcher.say(f"The architecture is that of {origin.folder}, not the recipe's.")
    return load_network(origin.folder, origin.card), _continued(card, origin.card)


def _continued(card: Card, origin: Card) -> Card:
    """Weights bring with them their network, the input that it expects, and their history."""
    bound = {key: getattr(origin.preprocessing, key) for key in ("mean", "std", "multiple", "least")}
    return replace(
        card,
        architecture=origin.architecture,
        preprocessing=replace(card.preprocessing, **bound),
        trained_on=origin.trained_on,
        terms=origin.terms if card.terms in origin.terms else f"{origin.terms} {card.terms}",
    )
