"""A picture as people save it reads as its clean 8-bit twin."""

import numpy as np
import pytest
from PIL import Image, ImageCms
from scenes import photo, save

from linework import LineworkError
from linework.files.pictures import read_picture

RGB = photo(0)
GREY = np.asarray(Image.fromarray(RGB).convert("L"))


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    return save(path, np.rot90(RGB), exif=exif)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

FILES = {
    "turned.png": (RGB, turned),
    "opaque.png": (RGB, lambda path: save(path, Image.fromarray(RGB).convert("RGBA"))),
    "palette.gif": (RGB, lambda path: save(path, RGB)),
    "really a png.JPG": (RGB, lambda path: save(path, RGB, format="PNG")),
    "cmyk.tif": (RGB, lambda path: save(path, Image.fromarray(RGB).convert("CMYK"))),
    "lossless.webp": (RGB, lambda path: save(path, RGB, lossless=True)),
    "profile.png": (RGB, lambda path: save(path, RGB, icc_profile=SRGB)),
    "broken profile.png": (RGB, lambda path: save(path, RGB, icc_profile=b"nonsense")),
    "grey.bmp": (GREY, lambda path: save(path, GREY)),
    "16-bit.png": (GREY, lambda path: save(path, GREY.astype(np.uint16) * 257)),
    "12-bit.png": (GREY, lambda path: save(path, np.rint(GREY / 255 * 4095).astype(np.uint16))),
    "float.tif": (GREY, lambda path: save(path, GREY / np.float32(255))),
}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    twin, write = FILES[name]
    path = write(tmp_path / name)
    assert np.array_equal(read_picture(path), read_picture(twin))
    with Image.open(path) as image:
        assert np.array_equal(read_picture(image), read_picture(twin))


@pytest.mark.parametrize("array", [RGB / 255, RGB * 1.0, RGB.astype(int), RGB.astype(np.uint16) * 257])
def test_arrays(array):
    assert np.array_equal(read_picture(array), RGB)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_clear_sheet_stays_visible(ink):
    sheet = np.full((1, 2, 4), ink, np.uint8)
    sheet[0, :, 3] = [0, 255]
    assert read_picture(sheet).tolist() == [[[255 - ink] * 3, [ink] * 3]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (RGB.transpose(2, 0, 1), "shape"),
        (RGB[:0], "shape"),
        (RGB / 127.5 - 1, "values from"),
        (RGB * np.nan, "values from"),
        (None, "not NoneType"),
        ("nowhere.jpg", "nowhere.jpg: No such file"),
    ],
)
def test_what_is_no_picture(source, cause):
    with pytest.raises(LineworkError, match=cause):
        read_picture(source)


def test_a_picture_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 500_000)
    with pytest.raises(LineworkError, match="limit of 1 megapixels"):
        read_picture(save(tmp_path / "huge.png", np.zeros((1001, 1000), bool)))
