"""Random views of a picture and its target."""

import io
import math

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2 import functional as transforms

from linework.training.recipe import Augmentation


def random_view(
    picture: Tensor, target: Tensor, settings: Augmentation, random: Generator
) -> tuple[Tensor, ...]:
    """A crop of a uint8 picture (3, H, W) and its target (1, H, W), with a mask of the labelled pixels."""
    grid = _random_grid(picture.shape[1], picture.shape[2], settings, random)
    planes = torch.cat([picture / 255, target])[None]
    # Bilinear views would be softer than any photo that the model meets later.
    view = functional.grid_sample(planes, grid, "bicubic", "border", align_corners=False)[0].clamp(0, 1)
    labelled = (grid.abs().amax(dim=-1) <= 1).float()
    return _bytes(_recoloured(view[:3], settings.colour, random) * 255), view[3:], labelled


def _bytes(picture: Tensor) -> Tensor:
    return picture.round().clamp(0, 255).to(torch.uint8)


def _random_grid(height: int, width: int, settings: Augmentation, random: Generator) -> Tensor:
    zoom = math.exp(random.uniform(*sorted(np.log(settings.zoom))))
    degrees = random.uniform(-settings.tilt, settings.tilt)
    if random.random() < settings.turned:
        degrees += 90 * random.integers(1, 4)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    mirror = random.choice([-1, 1])
    # In grid units the picture spans -1 to 1. A crop may hang over its edge by a little.
    extent = settings.crop / zoom / np.array([width, height])
    centre = random.uniform(-1, 1, 2) * np.maximum(1 - 0.8 * extent, 0)
    affine = np.column_stack([extent[:, None] * [[mirror * cos, -sin], [mirror * sin, cos]], centre])
    shape = [1, 1, settings.crop, settings.crop]
    return functional.affine_grid(torch.tensor(affine[None], dtype=torch.float32), shape, align_corners=False)


def _recoloured(picture: Tensor, strength: float, random: Generator) -> Tensor:
    brightness, contrast, gamma = random.uniform(1 - strength, 1 + strength, 3)
    saturation = 0 if random.random() < strength / 4 else random.uniform(1 - strength, 1 + strength)
    tint = torch.tensor(1 + random.uniform(-strength, strength, (3, 1, 1)) / 3, dtype=torch.float32)
    picture = transforms.adjust_saturation(picture**gamma * tint, saturation)
    recoloured: Tensor = transforms.adjust_contrast(picture * brightness, contrast)
    return recoloured


def degraded(picture: Tensor, random: Generator) -> Tensor:
    """As cheap cameras and the web leave a picture: dark, noisy or compressed."""
    match random.integers(3):
        case 0:
            return _bytes(picture * random.uniform(0.3, 0.7))
        case 1:
            noise = random.standard_normal(tuple(picture.shape), np.float32) * random.uniform(2, 12)
            return _bytes(picture + torch.from_numpy(noise))
        case _:
            file = io.BytesIO()
            transforms.to_pil_image(picture).save(file, "JPEG", quality=int(random.integers(20, 70)))
            compressed: Tensor = transforms.pil_to_tensor(Image.open(file))
            return compressed
