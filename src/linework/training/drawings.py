"""Flat shapes on plain paper, whose contours are known exactly.

Photos alone teach two wrong lessons: they hold nothing flat, and their only hard straight edges are
frames, which nobody outlines.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from linework.files.pictures import Picture

_VISIBLE_STEP = 12


def random_drawing(side: int, random: Generator) -> tuple[Picture, NDArray[np.bool_]]:
    """Up to three shapes on a colour or a ramp, and the pixels on either side of their outlines."""
    corners = random.choice([1, 2], p=[0.7, 0.3])
    paper = np.array([[_colour(random) for _ in range(corners)] for _ in range(corners)], np.uint8)
    image = Image.fromarray(paper).resize((side, side), Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(image)
    for _ in range(random.integers(4)):
        centre, reach = random.uniform(0.1, 0.9, 2) * side, random.uniform(0.05, 0.45, 2) * side
        box, ink = [*(centre - reach), *(centre + reach)], _colour(random)
        match random.integers(4):
            case 0:
                pen.ellipse(box, ink)
            case 1:
                sides, degrees = int(random.integers(3, 7)), random.uniform(0, 360)
                pen.regular_polygon((*centre, reach[0]), sides, degrees, ink)
            case _:
                pen.rectangle(box, ink)
    steps = ndimage.morphological_gradient(np.asarray(image), (3, 3, 1)).max(axis=2)
    if random.random() < 0.5:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1)))
    return np.array(image), steps > _VISIBLE_STEP


def _colour(random: Generator) -> tuple[int, ...]:
    """Greys, black, white and pure hues are commoner in drawings than chance would make them."""
    levels = random.integers(-80, 336, random.choice([1, 3])).clip(0, 255)
    return tuple(np.broadcast_to(levels, 3).tolist())
