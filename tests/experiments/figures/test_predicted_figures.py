"""The figures best-depth and degree, whose titles are verdicts."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import norm

from minignn import InputError
from minignn.datasets import generators
from minignn.experiments.figures import best_depth, degree, propagated_scores
from minignn.experiments.figures.propagated_scores import DEPTHS
from minignn.graph import propagation_matrix
from minignn.tools.papers.reproduction import reproduce


def group(peak, fall, *, connected_fall=None):
    """Its curves are flat at 80%, but for one point more at `peak` and `fall` less at the end."""

    def curve(fall):
        return 80 + (peak == DEPTHS) - (fall - 1) * (DEPTHS[-1] == DEPTHS).astype(float)

    whole = curve(fall)
    return degree.Group("", 10, whole, curve(connected_fall or fall), whole, whole[None])


@pytest.mark.parametrize(
    ("low", "hubs", "finding"),
    [
        (group(6, 10), group(2, 30), "peak sooner on G, and to fall further on G"),
        (group(6, 30), group(2, 10), "peak sooner on G, and to fall no further"),
        (group(2, 10), group(6, 30), "peak no sooner, and to fall further on G"),
        (group(4, 10), group(4, 10.5), "peak no sooner, and to fall no further"),
        (group(4, 10, connected_fall=30), group(4, 30), "peak no sooner, and to fall no further"),
    ],
)
def test_the_finding_on_hubs_follows_the_curves_and_their_control(low, hubs, finding):
    assert degree.finding([("G", [low, group(1, 70), hubs])]).endswith(finding)


def test_one_lucky_point_does_not_make_a_measured_fall():
    lucky = group(4, 10)
    lucky = lucky._replace(measured=lucky.measured + 9 * (DEPTHS == 16))
    assert not degree.compared(group(4, 10), lucky, "measured").any()


def test_a_shuffle_keeps_each_class_and_the_training_nodes():
    labels, keep = np.arange(60) % 3 - 1, np.arange(10)
    order = propagated_scores.within_classes(labels, np.random.default_rng(0), keep)
    assert sorted(order) == list(range(60)) != list(order)
    assert (labels[order] == labels).all() and (order[keep] == keep).all()


def test_only_labelled_nodes_outside_the_training_set_are_scored():
    P, labels = propagation_matrix(generators.path(4)), np.array([0, 0, -1, 1])
    Z = np.array([[9.0, 0], [9, 0], [0, 0], [0, 1]])
    right = propagated_scores.is_right(P, Z, labels, train=np.array([0]))
    np.testing.assert_array_equal(right[[0, -1]], [[np.nan, 1, np.nan, 1], [np.nan, 1, np.nan, 0]])


def test_the_fitted_signal_is_the_one_that_gives_the_accuracy():
    right, data = 1.0 * (np.arange(10_000) < 6337), generators.block_model(30, 3)
    assert propagated_scores.fitted_signal(right, data) == pytest.approx(1, abs=1e-3)
    with pytest.raises(InputError, match="beat chance"):
        propagated_scores.fitted_signal(np.array([1.0, 0, 0]), data)


@pytest.mark.slow
@pytest.mark.parametrize(("homophily", "helps"), [(0.9, True), (1 / 3, False)])
def test_both_curves_tell_whether_propagation_helps(homophily, helps):
    data = generators.block_model(300, 3, homophily=homophily, signal=2)
    accuracy = best_depth.on_real_features(data).accuracy
    assert accuracy["predicted"][0] == pytest.approx(accuracy["measured"][0], abs=0.2)
    assert [curve.argmax() > 0 for curve in accuracy.values()] == [helps] * 3


@pytest.mark.slow
def test_each_degrees_prediction_meets_its_simulation():
    data = generators.block_model(400, 2, degree=4)
    groups = degree.by_degree(data)
    degrees = np.diff(data.adjacency.indptr)
    assert [each.nodes for each in groups[:2]] == [sum(degrees == 1), sum(degrees // 2 == 1)]
    for each in groups:
        np.testing.assert_allclose(each.simulated[:4], each.predicted[:4], atol=5)

    # With two classes, one step is right with the chance Φ(lead / noise × the ratio with no step).
    P, sign = propagation_matrix(data.adjacency).toarray(), 1 - 2 * data.labels
    ratios = sign * (P @ sign) / np.linalg.norm(P, axis=1) * norm.ppf(groups[0].predicted[0] / 100)
    for each, nodes in zip(groups, (degrees == 1, degrees // 2 == 1), strict=False):
        assert each.predicted[1] == pytest.approx(100 * norm.cdf(ratios[nodes]).mean(), abs=1e-3)


@pytest.mark.slow
def test_only_these_two_figures_take_several_graphs(tmp_path):
    graphs = [generators.block_model(80, degree=3, seed=seed) for seed in (0, 1)]
    assert reproduce("degree", tmp_path, data=graphs)[0].exists()
    with pytest.raises(InputError, match="one data set"):
        reproduce("spectrum", tmp_path, data=graphs)


def test_a_graph_with_nothing_to_compare_is_refused():
    data = generators.block_model(40, signal=5)
    with pytest.raises(InputError, match="two classes"):
        best_depth.on_real_features(replace(data, labels=np.full(40, -1), splits=()))
    with pytest.raises(InputError, match="two ranges of degrees"):
        degree.by_degree(replace(data, adjacency=sp.csr_array(generators.cycle(40))))
