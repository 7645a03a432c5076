"""A picture as people save it reads as its clean 8-bit twin."""

import io

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from scenes import photo, png, save

from linework import LineworkError, errors
from linework.detection.prepare import resized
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


def deep_png(path, values):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    path.write_bytes(png(values.shape[1], values.shape[0], 16, {3: 2, 4: 6}[values.shape[2]], rows))


def tiff(**options):
    return lambda path, values: tifffile.imwrite(path, values, photometric="rgb", **options)


TWELVE_BITS = np.rint(RGB / 255 * 4095).astype(np.uint16)
DEEP_COLOUR = {
    "16-bit.png": (RGB, deep_png, RGB.astype(np.uint16) * 257),
    "dark 16-bit.png": (RGB // 8, deep_png, RGB.astype(np.uint16) // 8 * 257),
    "12-bit.png": (RGB, deep_png, TWELVE_BITS),
    "12-bit opaque.png": (RGB, deep_png, np.dstack([TWELVE_BITS, np.full(GREY.shape, 65535)])),
    "12-bit.tif": (RGB, tiff(rowsperstrip=16), TWELVE_BITS),
    "12-bit big-endian.tif": (RGB, tiff(byteorder=">"), TWELVE_BITS),
    "12-bit compressed.tif": (RGB, tiff(compression="zlib"), TWELVE_BITS),
    "12-bit turned.tif": (RGB, tiff(extratags=[(274, "H", 1, 6)]), np.rot90(TWELVE_BITS)),
    "12-bit planar.tif": (RGB, tiff(planarconfig="separate"), TWELVE_BITS.transpose(2, 0, 1)),
    "float.tif": (RGB, tiff(), RGB / np.float32(255)),
    "float turned.tif": (RGB, tiff(extratags=[(274, "H", 1, 6)]), np.rot90(RGB) / 255),
    "float planar.tif": (RGB, tiff(planarconfig="separate"), RGB.transpose(2, 0, 1) / 255),
    "grey double.tif": (GREY, tifffile.imwrite, GREY / 255),
}


@pytest.mark.parametrize("name", DEEP_COLOUR)
def test_deep_colour(tmp_path, name):
    twin, write, values = DEEP_COLOUR[name]
    write(tmp_path / name, values)
    assert np.array_equal(read_picture(tmp_path / name), read_picture(twin))


@pytest.mark.parametrize(
    "array",
    [RGB / 255, RGB * 1.0, RGB.astype(int), RGB.astype(np.uint16) * 257, RGB.transpose(2, 0, 1)[None] / 255],
)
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
        (np.stack([RGB, RGB]), "shape"),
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


def test_heic_is_read_upright_or_the_extra_is_named(tmp_path, monkeypatch):
    path, exif = tmp_path / "IMG_1.HEIC", Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_pillow(Image.fromarray(np.rot90(RGB))).save(
        path, quality=-1, chroma=444, exif=exif.tobytes()
    )
    with monkeypatch.context() as patch:
        patch.setattr(errors, "find_spec", lambda name: None)
        with pytest.raises(LineworkError, match=r'IMG_1.HEIC: HEIC needs.*pip install "\.\[heic\]"'):
            read_picture(path)
    assert np.abs(read_picture(path) - RGB.astype(int)).max() <= 2


def test_avif(tmp_path):
    path = save(tmp_path / "a.avif", RGB, quality=100, subsampling="4:4:4")
    assert np.abs(read_picture(path) - RGB.astype(int)).max() <= 2


def test_a_profile_is_applied(tmp_path):
    lab = ImageCms.profileToProfile(
        Image.fromarray(GREY).convert("RGB"),
        io.BytesIO(SRGB),
        ImageCms.createProfile("LAB"),
        outputMode="LAB",
    )
    assert np.abs(read_picture(save(tmp_path / "lab.tif", lab)) - GREY[..., None].astype(int)).max() <= 2


@pytest.mark.parametrize(("side", "cause"), [(17_400, "limit of 300 megapixels"), (17_000, "truncated")])
def test_the_limit_is_ours_and_pillows_is_left_as_it_was(tmp_path, side, cause):
    (tmp_path / "huge.png").write_bytes(png(side, side, 1, 0, b"\0" * 99))
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(LineworkError, match=cause):
        read_picture(tmp_path / "huge.png")
    assert limit == Image.MAX_IMAGE_PIXELS


@given(st.integers(1, 400), st.integers(1, 60), st.integers(1, 40), st.integers(1, 40))
@example(3000, 5, 2, 5)  # Sums that overflow 16 bits.
def test_a_picture_is_reduced_as_pillow_would(height, width, rows, columns):
    picture = np.random.default_rng(0).integers(100, 256, (height, width, 3), np.uint8)
    expected = Image.fromarray(picture).resize((columns, rows), Image.Resampling.BICUBIC, reducing_gap=1.5)
    assert np.abs(resized(picture, (rows, columns)).astype(int) - expected).max() <= 3
