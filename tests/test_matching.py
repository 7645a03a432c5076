"""The scorer against the plain way: every threshold solved from nothing by SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage import morphology

import linework
from linework.datasets.truth import read_bsds_truth
from linework.files.maps import read_map
from linework.scoring.counts import Protocol
from linework.scoring.lines import lines_at
from linework.scoring.matching import match
from linework.scoring.nms import suppress


def solved_from_nothing(on, truth, radius):
    """The predicted pixels of an optimal matching, and its total distance."""
    predicted = np.argwhere(on)
    distances = cdist(predicted, np.argwhere(truth))
    rows, columns = linear_sum_assignment(np.where(distances <= radius, distances, 1e6))
    real = distances[rows, columns] <= radius
    return predicted[rows[real]], distances[rows, columns][real].sum()


@given(st.integers(0, 2**32), st.floats(0, 5), st.floats(0, 0.6), st.sampled_from([0, 1, 2]), st.booleans())
def test_every_step_has_the_optimal_size_and_distance(seed, radius, density, blur, thinned):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 24, 2)
    edges = ndimage.gaussian_filter(random.random(shape), blur)
    truth = random.random(shape) < density
    falling = np.quantile(edges, np.linspace(0.95, 0.1, 9))
    lines = lines_at(edges, falling, thinned=thinned)
    for threshold, size, partners in zip(falling, lines.sizes, match(lines, truth, radius), strict=True):
        on = morphology.thin(edges >= threshold) if thinned else edges >= threshold
        expected, total = solved_from_nothing(on, truth, radius)
        ours = lines.pixels[partners[partners >= 0]]
        distances = np.hypot(*(ours - np.argwhere(truth)[partners >= 0]).T)
        assert size == on.sum()
        assert len(ours) == len(np.unique(ours, axis=0)) == len(expected)
        assert on[tuple(ours.T)].all()
        assert np.all(distances <= radius)
        assert distances.sum() == pytest.approx(total, abs=1e-4)


def test_more_pairs_beat_a_shorter_distance():
    edges, truth = np.zeros((2, 1, 9))
    edges[0, [2, 4]], truth[0, [4, 6]] = 1, 1
    lines = lines_at(edges, np.array([0.5]))
    assert lines.pixels[match(lines, truth > 0, 2)[0]].tolist() == [[0, 2], [0, 4]]


def test_real_maps_agree_with_the_plain_way(real_data):
    protocol = Protocol(9, 0.0075)
    ours, plain = np.zeros((2, 4), int)
    for path in sorted((real_data / "scoring/pidinet-test-maps").glob("*.png"))[:3]:
        edges = suppress(read_map(path) / 255)
        truth = read_bsds_truth(real_data / "BSDS500/data/groundTruth/test" / f"{path.stem}.mat")
        ours += protocol.count(edges, truth)[4]
        on = morphology.thin(edges >= 0.5)
        matched = np.vstack([solved_from_nothing(on, lines, protocol.radius(truth))[0] for lines in truth])
        plain += [len(matched), truth.sum(), len(np.unique(matched, axis=0)), on.sum()]
    assert np.array_equal(ours[[0, 1, 3]], plain[[0, 1, 3]])
    assert ours[2] / ours[3] == pytest.approx(plain[2] / plain[3], abs=0.001)


def test_a_hopeless_tolerance_is_refused_at_once():
    noise = np.random.default_rng(0).random((1000, 1000))
    with pytest.raises(linework.LineworkError, match="tolerance"):
        linework.score([noise], [noise < 0.05], tolerance=0.5, nms="off", labels="edges")
