"""Recipes as TOML files: their bases, their schedules, and changes from the command line."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from linework.errors import UsageError, explained, suggestion
from linework.training.recipe import Recipe, SvmRecipe

BUILT_IN = Path(__file__).parents[1] / "recipes"

Toml: TypeAlias = dict[str, Any]


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


def read_recipe(name: str, *settings: Mapping[str, Any] | Sequence[str]) -> Recipe | SvmRecipe:
    """A built-in recipe or a TOML file, changed by settings such as "optimiser.rate=1e-3".

    Values come from the recipe's `base`, then itself, then its chosen `schedule`, then the settings.
    """
    changes: Toml = {}
    groups = (group.items() if isinstance(group, Mapping) else map(_parsed, group) for group in settings)
    for key, value in chain.from_iterable(groups):
        changes = _merged(
            changes, _nested(key, os.fspath(value) if isinstance(value, os.PathLike) else value)
        )
    table = _read(name, Path())
    schedules, default = table.pop("schedules", {}), table.pop("schedule", None)
    if (schedule := changes.pop("schedule", default)) is not None:
        if not (isinstance(schedules, dict) and isinstance(schedules.get(str(schedule)), dict)):
            known = f": give {' or '.join(schedules)}" if schedules and isinstance(schedules, dict) else ""
            raise UsageError(f"recipe {name} has no schedule named {schedule}{known}")
        table = _merged(table, schedules[str(schedule)])
    kind: type[Recipe | SvmRecipe] = SvmRecipe if table.get("method") == "svm" else Recipe
    try:
        return msgspec.convert(_merged(table, changes), kind)
    except msgspec.ValidationError as error:
        unknown = re.search(r"unknown field `(.*?)`(?: - at `\$\.(.*)`)?", str(error))
        hint = suggestion(".".join(filter(None, (unknown[2], unknown[1]))), _keys(kind)) if unknown else ""
        raise UsageError(f"recipe {name}: {error}{hint}") from None


def _keys(kind: type[msgspec.Struct]) -> list[str]:
    keys = ["base", "schedule"] if kind in (Recipe, SvmRecipe) else []
    for field in msgspec.structs.fields(kind):
        inner = _keys(field.type) if hasattr(field.type, "__struct_fields__") else []
        keys += [field.name, *(f"{field.name}.{key}" for key in inner)]
    return keys


def _read(name: str, folder: Path, heirs: tuple[Path, ...] = ()) -> Toml:
    built_in = built_in_recipes()
    path = built_in.get(name, folder / name)
    if not path.is_file():
        raise UsageError(f"no recipe named {name}: give {', '.join(built_in)} or a TOML file")
    if path.resolve() in heirs:
        raise UsageError(f"recipe {name} is its own base")
    with explained(f"recipe {name}", ValueError):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if (base := table.pop("base", None)) is None:
        return table
    return _merged(_read(str(base), path.parent, (*heirs, path.resolve())), table)


def _merged(below: Toml, above: Toml) -> Toml:
    tables = [key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict)]
    return below | above | {key: _merged(below[key], above[key]) for key in tables}


def _parsed(setting: str) -> tuple[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, not {setting}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # Text needs no quotes.
        value = text
    return key, value


def _nested(key: str, value: Any) -> Toml:
    first, *inner = key.strip().split(".")
    for name in reversed(inner):
        value = {name: value}
    return {first: value}
