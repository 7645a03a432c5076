"""One decision for a whole folder, from what each of its files looks like."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from linework.errors import LineworkError, some_of

Choice = TypeVar("Choice", bound=str)


def unanimous(
    votes: Iterable[tuple[str, Choice | None]], looks: Mapping[Choice, str], flag: str
) -> Choice | None:
    """What the files that vote agree on. `looks` has the words for each choice, to name a disagreement."""
    voters: dict[Choice, list[str]] = {}
    for name, vote in votes:
        if vote is not None:
            voters.setdefault(vote, []).append(name)
    if len(voters) > 1:
        sides = "; ".join(f"{looks[vote]}: {some_of(names, 2)}" for vote, names in voters.items())
        raise LineworkError(f"the files disagree ({sides}): pass {flag} {' or '.join(looks)}")
    return next(iter(voters), None)
