"""The forms in which a map is written."""

import io
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from linework.contours.drawing import INK, check_threshold
from linework.errors import UsageError
from linework.files.levels import quantised
from linework.files.maps import Map, encode_picture
from linework.files.pictures import Picture
from linework.files.suffixes import VIDEO_CONTAINERS

Format = Literal["png", "png16", "npy", "svg", "overlay"]

_EIGHT_BITS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", *VIDEO_CONTAINERS)
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "png": _EIGHT_BITS,
    "png16": (".png", ".tif", ".tiff"),
    "npy": (".npy",),
    "svg": (".svg",),
    "overlay": _EIGHT_BITS,
}
"""The files that can hold each format. The first is the one that a folder gets."""


@dataclass(frozen=True)
class Style:
    format: Format
    threshold: float | None
    invert: bool

    def __post_init__(self) -> None:
        if self.format not in get_args(Format):
            raise UsageError(f"format is one of {', '.join(get_args(Format))}, not {self.format!r}")
        if self.threshold is not None:
            check_threshold(self.threshold)

    def encode(self, edges: Map, picture: Picture | None, suffix: str, suggested_threshold: float) -> bytes:
        """A whole file. `edges` is used up, and only an overlay needs the `picture`."""
        if self.format == "svg":
            from linework.contours.polylines import trace  # Plain detection does not wait for numba.
            from linework.files.svg import encode_svg

            return encode_svg(trace(edges, threshold=self.threshold or suggested_threshold), edges.shape)
        if self.format == "npy":
            np.save(encoded := io.BytesIO(), self._values(edges))
            return encoded.getvalue()
        if self.format == "png16":
            return encode_picture(quantised(self._values(edges), 65535, np.uint16), suffix)
        return encode_picture(self.draw(edges, picture), suffix)

    def draw(self, edges: Map, picture: Picture | None) -> NDArray[np.uint8]:
        """Eight bits of grey or, for an overlay, of RGB."""
        if self.format != "overlay":
            return quantised(self._values(edges), 255, np.uint8)
        assert picture is not None
        overlay, cover = Image.fromarray(picture), Image.fromarray(quantised(self._cut(edges), 255, np.uint8))
        overlay.paste((0, 0, 0) if self.invert else INK, mask=cover)
        return np.asarray(overlay)

    def _cut(self, edges: Map) -> Map:
        return edges if self.threshold is None else np.greater_equal(edges, self.threshold, out=edges)

    def _values(self, edges: Map) -> Map:
        return np.subtract(1, self._cut(edges), out=edges) if self.invert else self._cut(edges)
