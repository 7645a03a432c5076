"""Training from a test."""

import json

import torch

from linework.training.examples import Examples
from linework.training.recipe_files import read_recipe
from linework.training.train import train
from linework.training.views import Views

TINY = [
    "pretrained=false",
    "quantise=false",
    "architecture.encoder=test_resnet",
    "architecture.widths=[8, 8]",
    "architecture.drop_path=0.1",
    "augmentation.crop=64",
    'data.train=["train"]',
    "optimiser.rate=0.02",
    "optimiser.frozen_statistics=false",
    "steps=120",
    "batch=4",
    "validate_every=40",
]


class Quiet:
    def __init__(self, stop_at=None):
        self.said, self.stop_at = [], stop_at

    def say(self, message):
        self.said.append(message)

    def advance(self, done, status):
        if self.stop_at and done > self.stop_at:
            raise KeyboardInterrupt


def trained(recipe, data, out, *settings, start=None, minutes=None, watcher=None):
    chosen = read_recipe(recipe, settings)
    train(chosen, data, out, watcher or Quiet(), start=start and str(start), minutes=minutes)
    return out


def views_of(samples, recipe, folder):
    return Views(Examples(samples, recipe, torch.device("cpu"), folder), recipe)


def set_flags(*settings):
    return [part for setting in settings for part in ("--set", setting)]


def log_of(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
