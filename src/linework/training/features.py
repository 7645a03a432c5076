"""Per-pixel CNN features of a picture, for the SVM or for any other use."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from linework.detection.card import Preprocessing
from linework.detection.prepare import check_scales, extended, normalised, resized
from linework.errors import UsageError, explained
from linework.files.pictures import Picture, PictureSource, read_picture
from linework.networks import alexnet
from linework.networks.pixel_features import Backbone, pixel_grid
from linework.networks.plane import run_stitched
from linework.training.recipe import Layers, layer_numbers

MAX_PIXELS = 9 * 10**6
MAX_BYTES = 8 * 10**9
_POINTS_AT_ONCE = 8192
_PREPROCESSING = Preprocessing(
    alexnet.IMAGENET_MEAN, alexnet.IMAGENET_STD, border=8, multiple=1, size="native", scales=(1,)
)


class PixelFeatures:
    """The activations of a CNN's layers at each pixel, aligned by stride and receptive-field centre.

    `backbone` is "alexnet" or a timm CNN. `weights` stands in for the download and, for AlexNet, may be in
    torchvision's layout or Caffe's. `layers` count from 1, as in [1, 2], "conv2" or "conv1-5". `rooted`
    gives the normalised square roots that the model `pixel-svm` classifies.
    """

    def __init__(
        self,
        backbone: str = "alexnet",
        layers: Layers = (),
        *,
        weights: str | os.PathLike[str] | None = None,
        rooted: bool = False,
    ) -> None:
        with explained(f"cannot build {backbone}", Exception):
            name, pretrained = backbone_source(backbone, weights)
            self._backbone = Backbone(name, layer_numbers(layers), rooted, pretrained=pretrained)

    @property
    def channels(self) -> list[int]:
        """The width of each layer, in the order of their concatenation."""
        return [lattice.channels for lattice in self._backbone.lattices]

    def __call__(self, image: PictureSource, points: ArrayLike | None = None) -> NDArray[np.float32]:
        """(H, W, C) for the whole picture, or (N, C) for `points` (N, 2) of x, y."""
        (vectors,) = self.pyramid(image, [1], points)
        return vectors

    def pyramid(
        self, image: PictureSource, scales: Sequence[float], points: ArrayLike | None = None
    ) -> list[NDArray[np.float32]]:
        """The same for the picture at each scale, from one pass. All are on the picture's own pixel grid."""
        picture = read_picture(image)
        height, width = picture.shape[:2]
        check_scales(scales)
        if height * width * sum(scale**2 for scale in scales) > MAX_PIXELS:
            raise UsageError(f"the scales of a picture may hold {MAX_PIXELS // 10**6} megapixels: reduce it")
        places = (
            pixel_grid(height, width, torch.device("cpu")) if points is None else _inside(points, picture)
        )
        if (needed := 2 * places.numel() * sum(self.channels) * len(scales)) > MAX_BYTES:
            raise UsageError(
                f"these features would take {needed / 1e9:.0f} GB: ask for fewer points or layers"
            )
        vectors = vectors_at(self._backbone, _PREPROCESSING, picture, places.view(-1, 2), scales)
        return [one.reshape(*places.shape[:-1], one.shape[1]) for one in vectors]


def backbone_source(backbone: str, weights: str | os.PathLike[str] | None) -> tuple[str, bool | Path]:
    """The backbone's exact name, and its `pretrained`."""
    if not weights:
        return backbone, True
    return alexnet.layout_of(Path(weights)) if backbone == "alexnet" else backbone, Path(weights)


@torch.no_grad()
def vectors_at(
    backbone: Backbone,
    preprocessing: Preprocessing,
    picture: Picture,
    points: torch.Tensor,
    scales: Sequence[float] = (1,),
) -> list[NDArray[np.float32]]:
    """For each scale, the concatenated layers (N, C) at points (N, 2) of the picture."""
    size = np.array(picture.shape[1::-1])
    sizes = [np.maximum(1, np.rint(size * scale)).astype(int) for scale in scales]
    padded = [extended(resized(picture, (int(h), int(w))), preprocessing)[0] for w, h in sizes]
    inputs = [torch.from_numpy(normalised(one, preprocessing))[None] for one in padded]
    results = []
    for layers, scaled in zip(run_stitched(backbone, inputs), sizes, strict=True):
        places = (points + 0.5) * torch.tensor(scaled / size).float() - 0.5 + preprocessing.border
        vectors = torch.empty(len(points), sum(lattice.channels for lattice in backbone.lattices))
        for rows, part in zip(vectors.split(_POINTS_AT_ONCE), places.split(_POINTS_AT_ONCE), strict=True):
            pairs = zip(backbone.lattices, layers, strict=True)
            rows[:] = torch.cat([lattice.sample(layer, part[None])[0, :, 0] for lattice, layer in pairs]).T
        results.append(vectors.numpy())
    return results


def _inside(points: ArrayLike, picture: Picture) -> torch.Tensor:
    with explained("points are not an array of numbers", ValueError, TypeError):
        places = np.array(points, np.float32, order="C")
    height, width = picture.shape[:2]
    if places.ndim != 2 or places.shape[1] != 2:
        raise UsageError(f"points have shape {places.shape}; they are (N, 2), as x and y")
    if not ((places >= -0.5) & (places <= [width - 0.5, height - 0.5])).all():
        raise UsageError(f"points are x and y, and must lie in the {width}x{height} picture")
    return torch.from_numpy(places)
