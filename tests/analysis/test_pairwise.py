import math

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from minignn import InputError, analysis
from minignn.analysis import pairwise
from minignn.datasets import generators, load
from minignn.gradcheck.strategies import graphs


def plain_mad(H, chosen):
    means = [
        row[mask].mean()
        for row, mask in zip(cdist(H, H, "cosine"), chosen, strict=True)
        if mask.any()
    ]
    return np.mean(means) if means else np.nan


def test_qms_in_blocks_is_its_definition(rng, monkeypatch):
    monkeypatch.setattr(pairwise, "BLOCK", 100)
    H = rng.standard_normal((30, 4))
    U = H / np.linalg.norm(H, axis=1, keepdims=True)
    expected = cdist(U, U).sum(axis=1) / (2 * 29)
    assert_allclose(analysis.qms_per_node(H), expected)
    assert analysis.qms(H) == pytest.approx(expected.mean())
    assert analysis.qms(H).se == 0


@given(graphs(min_nodes=2, max_nodes=12))
def test_madgap_is_its_definition(A):
    H = np.random.default_rng(0).standard_normal((A.shape[0], 3))
    hops = shortest_path(A, directed=False, unweighted=True)
    expected = plain_mad(H, hops >= 3) - plain_mad(H, hops == 1)
    assert_allclose(analysis.madgap(H, A, near=1, remote=3), expected, atol=1e-12)


def test_near_is_up_to_three_hops_and_remote_is_eight_or_more(rng, monkeypatch):
    monkeypatch.setattr(pairwise, "BLOCK", 50)
    A, H = generators.path(12), rng.standard_normal((12, 3))
    hops = shortest_path(A)
    near, remote = plain_mad(H, (hops > 0) & (hops < 4)), plain_mad(H, hops > 7)
    assert analysis.madgap(H, A) == pytest.approx(remote - near)
    assert analysis.mad(H, A, hops=(1, 3)) == pytest.approx(near)


def test_madgap_is_undefined_with_no_remote_pair():
    karate = load("karate")
    assert math.isnan(analysis.madgap(karate.features, karate.adjacency))


def test_mad_counts_equal_rows_unless_asked_for_the_original():
    H = np.array([[1.0, 0]] * 99 + [[0, 1]])
    assert analysis.mad(H) == pytest.approx(0.02)
    assert analysis.mad(H, average="nonzero") == pytest.approx(1)
    assert analysis.mad(H[:99], average="nonzero") == 0


def test_zero_rows():
    assert analysis.qms(np.zeros((2, 2))) == analysis.mad(np.zeros((2, 2))) == 0
    assert analysis.qms([[0, 0], [3, 4]]) == pytest.approx(0.5)
    assert analysis.mad([[0, 0], [3, 4]]) == pytest.approx(1)


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_nearly_equal_rows_keep_their_distance_at_any_scale(scale):
    angle = 1e-10
    H = scale * np.array([[np.cos(a), np.sin(a)] for a in (1, 1 + angle)])
    assert analysis.qms(H) / angle == pytest.approx(0.5, rel=1e-4)
    assert analysis.mad(H) / angle**2 == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("name", ["qms", "mad", "madgap"])
def test_the_standard_error_is_the_spread_of_the_samples(name, rng):
    A, H = generators.grid(4, 50), rng.standard_normal((200, 3)).cumsum(axis=0)
    measure = analysis.MEASURES[name]
    args = (H, A) if name == "madgap" else (H,)
    estimates = [getattr(analysis, name)(*args, sample=40, seed=seed) for seed in range(100)]
    se = np.mean([estimate.se for estimate in estimates])
    assert se == pytest.approx(np.std(estimates), rel=0.25)
    assert np.mean(estimates) == pytest.approx(measure(H, A, None), abs=3 * se / 10)
    assert measure(H, A, 40) == estimates[0]


def test_sampling_starts_past_the_limit(rng, monkeypatch):
    monkeypatch.setattr(pairwise, "EXACT_PAIRS", 200**2)
    assert analysis.qms(rng.random((200, 2))).se == 0
    assert analysis.qms(rng.random((201, 2))).se > 0


def test_mistakes_are_refused(path_graph):
    with pytest.raises(InputError, match="nodes"):
        analysis.qms_per_node(np.ones((40_000, 1)))
    with pytest.raises(InputError, match="as A"):
        analysis.mad(np.eye(3), hops=(1, 3))
    with pytest.raises(InputError, match="nonzero"):
        analysis.mad(np.eye(3), average="non-zero")
    with pytest.raises(InputError, match="remote"):
        analysis.madgap(np.eye(3), path_graph, remote=2)


def test_remote_may_begin_where_near_ends(path_graph):
    H = np.array([[1.0, 0], [1, 0], [0, 1]])
    assert analysis.madgap(H, path_graph, near=1, remote=2) == pytest.approx(1 - 1 / 2)
    assert analysis.Estimate(0.5).se == 0


def test_near_and_remote_may_not_overlap(path_graph):
    with pytest.raises(InputError, match="remote"):
        analysis.madgap(np.eye(3), path_graph, near=2, remote=2)


def test_the_standard_error_is_that_of_sampling_without_replacement(rng):
    H, nodes = rng.standard_normal((10, 3)), np.random.default_rng(0).choice(10, 4, replace=False)
    variance = analysis.qms_per_node(H, nodes).var(ddof=1) / 4 * (1 - 4 / 10)
    assert analysis.qms(H, sample=4).se == pytest.approx(math.sqrt(variance))


def test_one_node_has_no_qms():
    assert np.isnan(analysis.qms_per_node([[1.0, 2.0]])).all()
