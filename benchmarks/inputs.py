"""What the benchmarks run on: one photo that no model has seen, at any size and in any number."""

from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage import data

USUAL = (512, 320)


def photo(width: int, height: int) -> np.ndarray:
    return np.asarray(Image.fromarray(data.coffee()).resize((width, height), Image.Resampling.LANCZOS))


def mosaic(width: int, height: int) -> np.ndarray:
    """Detail everywhere, as an aerial picture has."""
    return np.tile(photo(600, 400), (height // 400 + 1, width // 600 + 1, 1))[:height, :width]


def film(path: Path, frames: int) -> Path:
    scene = mosaic(512 + frames, 320)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", 30, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 512, 320
        for left in range(frames):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, left : left + 512].copy())))
        video.mux(stream.encode())
    return path


def saved(path: Path, pixels: np.ndarray) -> Path:
    Image.fromarray(pixels).save(path, quality=90)
    return path


def copies(folder: Path, file: Path, count: int) -> Path:
    folder.mkdir(parents=True)
    for index in range(count):
        (folder / f"{index}{file.suffix}").hardlink_to(file)
    return folder
