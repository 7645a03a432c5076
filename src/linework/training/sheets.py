"""Pictures of a run: contact sheets, and its curves."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from linework.contours.drawing import INK
from linework.detection.prepare import as_planes
from linework.files.maps import encode_picture

_CELL, _COLUMNS, _CAPTION = 400, 4, 16


def spread(items: Sequence[Any], most: int) -> list[Any]:
    """Up to `most`, from first to last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def contact_sheet(entries: Iterable[tuple[str, NDArray[Any], NDArray[Any]]]) -> bytes:
    """A JPEG of named pictures, each with its lines (H, W) in [0, 1] drawn on it."""
    cells = [_cell(*entry) for entry in entries]
    width, height = (max(cell.size[axis] for cell in cells) + 4 for axis in (0, 1))
    sheet = Image.new(
        "RGB", (width * min(_COLUMNS, len(cells)), height * -(-len(cells) // _COLUMNS)), "white"
    )
    for index, cell in enumerate(cells):
        sheet.paste(cell, (index % _COLUMNS * width, index // _COLUMNS * height))
    return encode_picture(np.asarray(sheet), ".jpg")


def _cell(name: str, picture: NDArray[Any], lines: NDArray[Any]) -> Image.Image:
    image = Image.fromarray(as_planes(picture).transpose(1, 2, 0).astype(np.uint8))
    image.thumbnail((_CELL, _CELL))
    # Widened first, so that reducing them loses none.
    wide = ndimage.maximum_filter((255 * lines.clip(0, 1)).astype(np.uint8), -(-max(lines.shape) // _CELL))
    image.paste(INK, mask=Image.fromarray(wide).resize(image.size, Image.Resampling.NEAREST))
    cell = Image.new("RGB", (image.width, image.height + _CAPTION), "white")
    cell.paste(image, (0, _CAPTION))
    ImageDraw.Draw(cell).text((2, 2), ascii(name)[1:-1], "black")
    return cell


def curves(log: Sequence[dict[str, float]]) -> bytes:
    figure = Figure((9, 3.5), layout="constrained")
    for axes, (key, title) in zip(
        figure.subplots(1, 2), (("loss", "Loss"), ("ods", "Validation ODS")), strict=True
    ):
        entries = [entry for entry in log if key in entry]
        axes.plot([entry["step"] for entry in entries], [entry[key] for entry in entries], marker=".")
        axes.set(title=title, xlabel="Step")
    figure.savefig(encoded := io.BytesIO(), format="png")
    return encoded.getvalue()
