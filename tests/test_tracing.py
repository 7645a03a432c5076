import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import photo
from scipy import ndimage

import linework
from linework.contours.chains import chains_of
from linework.contours.enlarge import enlarged
from linework.contours.skeleton import skeleton
from linework.contours.thickness import doubled_share

Y, X = np.indices((100, 120))
EIGHT = np.ones((3, 3))


def ridge(distance, height=0.9):
    return (height * np.exp(-0.5 * (distance / 1.5) ** 2)).astype(np.float32)


def segment(x0, y0, x1, y1):
    along = (((X - x0) * (x1 - x0) + (Y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2)).clip(0, 1)
    return ridge(np.hypot(X - x0 - along * (x1 - x0), Y - y0 - along * (y1 - y0)))


def spans(line, start, end):
    ends = line[[0, -1]]
    return min(np.abs(ends - [start, end]).max(), np.abs(ends - [end, start]).max()) <= 2


@pytest.mark.parametrize("factor", [1, 3, 10])
def test_a_circle_is_one_closed_smooth_line_at_any_size(factor):
    edges = enlarged(ridge(np.hypot(X - 60.3, Y - 50.6) - 30), (100 * factor, 120 * factor))
    (line,) = linework.trace(edges)
    radii = np.hypot(*((line + 0.5) / factor - 0.5 - [60.3, 50.6]).T)
    assert np.array_equal(line[0], line[-1])
    assert radii == pytest.approx(30, abs=0.3)
    assert 16 <= len(line) <= 150


def test_a_straight_line_needs_only_its_ends():
    (line,) = linework.trace(segment(10, 20, 110, 57))
    assert len(line) <= 4
    assert spans(line, (10, 20), (110, 57))


@pytest.mark.parametrize(("width", "left"), [(12, 0.2), (4, 0)])
def test_weak_spots_and_small_gaps_are_joined(width, left):
    edges = segment(10, 50, 110, 50)
    edges[:, 55 : 55 + width] *= left
    (line,) = linework.trace(edges)
    assert spans(line, (10, 50), (110, 50))


def test_specks_faint_lines_and_faint_tails_go():
    edges = np.maximum.reduce(
        [
            segment(10, 50, 70, 50),
            segment(70, 50, 110, 50) / 5,
            segment(10, 80, 110, 80) / 4,
            segment(30, 20, 33, 20),
        ]
    )
    (line,) = linework.trace(edges)
    assert spans(line, (10, 50), (71, 50))
    assert len(linework.trace(edges, threshold=0.1)) == 2


def test_lines_go_straight_through_a_crossing():
    across, down = linework.trace(np.maximum(segment(10, 50, 110, 50), segment(60, 10, 60, 90)))
    assert spans(across, (10, 50), (110, 50))
    assert spans(down, (60, 10), (60, 90))


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 60), st.sampled_from([0, 1, 4]))
def test_any_map_is_traced_inside_itself(seed, height, width, blur):
    edges = ndimage.gaussian_filter(np.random.default_rng(seed).random((height, width)), blur) ** 2
    for line in linework.trace(edges, threshold=0.2):
        assert line.shape[0] >= 2
        assert ((line >= -0.01) & (line <= [width - 0.99, height - 0.99])).all()


@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(0, 1))
def test_chains_cover_their_lines_in_single_steps(seed, side, density):
    lines = skeleton(np.random.default_rng(seed).random((side, side + 3)) < density)
    pixels, bounds = chains_of(lines)
    covered = np.zeros_like(lines)
    covered[pixels[:, 1], pixels[:, 0]] = True
    assert np.array_equal(covered, lines & (ndimage.convolve(lines * 1, EIGHT, mode="constant") > 1))
    for chain in np.split(pixels, bounds[1:-1]):
        assert (np.abs(np.diff(chain, axis=0)).max(axis=1) == 1).all()


@pytest.mark.parametrize("factor", [1, 2, 3, 4, 9])
def test_a_weak_uneven_line_stays_whole_and_thin_at_any_size(factor):
    y, x = np.indices((400, 500))
    edges = ridge(y - 200 - 20 * np.sin(x / 15), 0.25 + 0.08 * np.sin(x / 2))
    lines = linework.thin(enlarged(edges, (400 * factor, 500 * factor))) > 0.05
    assert ndimage.label(lines, EIGHT)[1] == 1
    assert lines.any(axis=0).all()
    assert doubled_share(lines) == 0


def test_thin_on_a_large_picture_gives_closed_outlines():
    lines = linework.detect(
        Image.fromarray(photo(0)).resize((3200, 2400), Image.Resampling.BICUBIC), thin=True, size=200
    )
    assert doubled_share(lines > 0) == 0
    assert ndimage.label(lines < 0.2)[1] == 3  # The disc, the box, and around them.


def test_enlarging_keeps_a_ridges_height_and_halves_its_width():
    across = enlarged(ridge(X - 60.25, 0.6), (800, 960))[400]
    assert across.max() == pytest.approx(0.6, abs=0.04)
    assert across @ np.arange(960) / across.sum() == pytest.approx(60.75 * 8 - 0.5, abs=1)
    assert np.count_nonzero(across > 0.3) == pytest.approx(2.355 * 1.5 * 8 / 2, rel=0.2)


@given(st.integers(0, 200), st.integers(0, 200))
def test_enlarging_keeps_a_level_map_level(taller, wider):
    edges = enlarged(np.full((7, 9), 0.4, np.float32), (7 + taller, 9 + wider))
    assert (edges.shape, edges.dtype) == ((7 + taller, 9 + wider), np.float32)
    assert edges == pytest.approx(0.4, abs=1e-5)
