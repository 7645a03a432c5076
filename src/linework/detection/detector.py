"""Everything between a picture and its map."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linework.detection.card import MAX_SIZE, Card
from linework.detection.prepare import extended, normalised, resized, working_shape
from linework.errors import UsageError
from linework.files.maps import Map
from linework.files.pictures import Picture, PictureSource, read_picture

Network: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""Normalised pictures (1, 3, H, W) to contour strengths (1, 1, H, W) in [0, 1]."""


def check_size(size: int | None) -> None:
    if size is not None and not (isinstance(size, int | np.integer) and 1 <= size <= MAX_SIZE):
        raise UsageError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}")


class Detector:
    """A loaded model. It keeps no state between calls, so threads can share it."""

    def __init__(self, card: Card, network: Network) -> None:
        self.card = card
        self._network = network

    def __call__(self, image: PictureSource, *, thin: bool = False, size: int | None = None) -> Map:
        """The contours of a path, PIL image or RGB array: float32 (H, W) in [0, 1].

        A picture of more than `size` x `size` pixels is analysed at that many, and its map enlarged.
        The default is on the model's card. `thin` makes the lines one pixel wide.
        """
        check_size(size)
        picture = read_picture(image)
        height, width = picture.shape[:2]
        preprocessing = self.card.preprocessing
        shapes = [working_shape(height, width, size or preprocessing.size, s) for s in preprocessing.scales]
        edges, *others = (resized(self._run(resized(picture, shape)), (height, width)) for shape in shapes)
        if others:
            edges = np.mean([edges, *others], axis=0)
        np.clip(edges, 0, 1, out=edges)  # The runtime's sigmoid is an approximation.
        if thin:
            from linework.contours import ridges  # Plain detection does not wait for numba.

            return ridges.thin(edges)
        return edges

    def _run(self, picture: Picture) -> Map:
        padded, inside = extended(picture, self.card.preprocessing)
        edges = self._network(normalised(padded, self.card.preprocessing)[None])
        return np.ascontiguousarray(edges[0, 0][inside])
