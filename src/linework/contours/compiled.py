"""Loops over pixels, compiled by numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiled on first use, kept on disk, and run without the GIL so that threads scale."""
    try:
        return cast(Function, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        return cast(Function, numba.njit(function, nogil=True))
