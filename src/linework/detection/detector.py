"""Everything between a picture and its map."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linework.contours.enlarge import enlarged
from linework.detection.card import Card, FusedCard, Size
from linework.detection.prepare import (
    check_scales,
    depth_picture,
    extended,
    normalised,
    resized,
    working_shape,
)
from linework.detection.tiles import tiled
from linework.errors import LineworkError, UsageError, dimensions, explained
from linework.files.decoding import check_pixels
from linework.files.depth import read_depth
from linework.files.maps import Map
from linework.files.pictures import PictureSource, read_picture

Network: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""Normalised pictures (1, 3, H, W) to contour strengths (1, 1, H, W) in [0, 1]."""


class Member(NamedTuple):
    """One network, and its share of a detector's map."""

    card: Card
    network: Network
    share: float = 1

    def edges(self, picture: NDArray[Any], size: Size | None = None, scales: Sequence[float] = ()) -> Map:
        """For a picture or a depth picture: the mean over the scales, at the picture's size."""
        height, width = picture.shape[:2]
        preprocessing = self.card.preprocessing
        limit = size or preprocessing.size
        working = working_shape(height, width, limit, 1)
        shapes = [working_shape(height, width, limit, scale) for scale in scales or preprocessing.scales]
        with explained("the picture at that scale", ValueError):
            check_pixels(*max(shapes)[::-1])
        maps = (resized(tiled(self._run, resized(picture, shape)), working) for shape in shapes)
        return enlarged(_blended(maps, [1 / len(shapes)] * len(shapes)), (height, width))

    def _run(self, picture: NDArray[Any]) -> Map:
        padded, inside = extended(picture, self.card.preprocessing)
        edges = self.network(normalised(padded, self.card.preprocessing)[None])
        return np.ascontiguousarray(edges[0, 0][inside])


class Detector:
    """A loaded model. It keeps no state between calls, so threads can share it."""

    def __init__(self, card: Card | FusedCard, members: Sequence[Member]) -> None:
        self.card = card
        self._members = members

    def __call__(
        self,
        image: PictureSource,
        *,
        depth: PictureSource | None = None,
        thin: bool = False,
        size: Size | None = None,
        scales: Sequence[float] | None = None,
    ) -> Map:
        """The contours of a path, PIL image or RGB array: float32 (H, W) in [0, 1].

        A picture of more than `size` x `size` pixels is analysed at that many, and its map enlarged;
        "native" keeps every pixel. The maps at each of `scales` times that size are averaged. Both
        default to the model's card. `thin` makes the lines one pixel wide.
        `depth` is for models that were trained on it.
        """
        self.check(with_depth=depth is not None, size=size, scales=scales)
        inputs: dict[str, NDArray[Any]] = {"rgb": read_picture(image)}
        if depth is not None:
            distances = read_depth(depth)
            if distances.shape != inputs["rgb"].shape[:2]:
                raise LineworkError(
                    f"{_named(depth, 'the depth')} is {dimensions(distances.shape)} "
                    f"but {_named(image, 'the picture')} is {dimensions(inputs['rgb'].shape)}"
                )
            inputs["depth"] = depth_picture(distances)
        members = [member for member in self._members if member.share]
        chosen = () if scales is None else tuple(scales)
        maps = (member.edges(inputs[member.card.input], size, chosen) for member in members)
        edges = _blended(maps, [member.share for member in members])  # TD-CEDN's Eq. 5.
        np.clip(edges, 0, 1, out=edges)  # The runtime's sigmoid is an approximation.
        if thin:
            from linework.contours import ridges  # Plain detection does not wait for numba.

            return ridges.thin(edges)
        return edges

    def check(self, *, with_depth: bool, size: Size | None, scales: Sequence[float] | None) -> None:
        """Refuse options that would fail on any picture."""
        takes_depth = any(member.card.input == "depth" for member in self._members)
        if takes_depth and not with_depth:
            raise UsageError("this model needs depth beside each picture: pass --depth, or depth= in Python")
        if with_depth and not takes_depth:
            raise UsageError("this model was not trained on depth: leave the depth out")
        if size not in (None, "native") and not (isinstance(size, int | np.integer) and size >= 1):
            raise UsageError(f"size must be native or a whole number above 0, not {size!r}")
        if scales is not None:
            check_scales(scales)


def _blended(maps: Iterator[Map], shares: Sequence[float]) -> Map:
    """A weighted sum, made in place so that only two maps are held at a time."""
    total = next(maps)
    if len(shares) > 1:
        total *= shares[0]
        for edges, share in zip(maps, shares[1:], strict=True):
            edges *= share
            total += edges
    return total


def _named(source: PictureSource, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise
