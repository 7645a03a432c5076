import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import morphology

import linework
from linework.contours.compiled import compiled
from linework.contours.skeleton import skeleton
from linework.contours.thickness import doubled_share


@given(
    st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.sampled_from([0, 1, 3])
)
def test_skeleton_is_scikit_images(seed, height, width, density, blur):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random((height, width)), blur)
    lines = field <= np.quantile(field, density)
    assert np.array_equal(skeleton(lines), morphology.thin(lines))


@pytest.mark.parametrize("degrees", [0, 20, 45, 70, 90, 135])
@pytest.mark.parametrize("sigma", [0.8, 2, 8])
@pytest.mark.parametrize("offset", [0, 0.5])
def test_a_ridge_becomes_one_unbroken_thin_line(degrees, sigma, offset):
    y, x = np.indices((81, 81)) - 40
    distance = abs(y * np.cos(np.radians(degrees)) - x * np.sin(np.radians(degrees)) - offset)
    edges = np.exp(-0.5 * (distance / sigma) ** 2).astype(np.float32)
    lines = linework.thin(edges)
    inner = (slice(10, -10),) * 2
    on = lines[inner] > 0
    assert distance[inner][on].max() <= 1
    assert ndimage.label(on, np.ones((3, 3)))[1] == 1
    assert 58 <= on.sum() <= 63
    assert doubled_share(on) == 0
    assert np.array_equal(lines[lines > 0], edges[lines > 0])


def test_thin_lines_reach_the_border():
    edges = np.zeros((9, 12), np.float32)
    edges[3:6] = [[0.4], [0.9], [0.4]]
    assert np.array_equal(linework.thin(edges), edges * (edges > 0.5))


def test_a_solid_bar_keeps_its_middle():
    edges = np.zeros((15, 40), np.uint8)
    edges[5:10] = 255
    lines = linework.thin(edges)[:, 5:-5]
    assert np.array_equal(np.nonzero(lines)[0], [7] * 30)
    assert lines.max() == 1


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 12))
def test_thin_only_removes(seed, height, width):
    edges = np.random.default_rng(seed).random((height, width), np.float32)
    lines = linework.thin(edges)
    assert lines.dtype == np.float32
    assert np.all((lines == edges) | (lines == 0))


@pytest.mark.parametrize(
    "edges", [np.zeros((4, 4, 3)), np.full((4, 4), np.nan), np.full((4, 4), 2.0), "a.png"]
)
def test_thin_refuses_what_is_no_map(edges):
    with pytest.raises(linework.LineworkError, match="a map"):
        linework.thin(edges)


def test_loops_compile_where_nothing_can_be_cached():
    # A function with no source file has no place for a cache, as in a read-only install.
    assert compiled(eval("lambda number: number + 1"))(2) == 3
