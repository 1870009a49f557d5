from dataclasses import dataclass, replace

import numpy as np
import pytest

from minignn import InputError
from minignn.analysis import influence, influence_bound, responses
from minignn.datasets import Dataset, generators, load
from minignn.graph import propagation_matrix
from minignn.models import GCN, MODELS, PPNP, SGC


def start(model, data, seed=0):
    return model.init(data.n_features, data.n_classes, np.random.default_rng(seed), np.float64)


@pytest.mark.parametrize("data", [load("karate"), generators.block_model(40, degree=3)], ids=repr)
def test_a_linear_models_influence_is_a_column_of_a_power_of_p(data):
    model = SGC(layers=3)
    params = start(model, data)
    P3 = np.linalg.matrix_power(propagation_matrix(data.adjacency).toarray(), 3)
    longest_row = np.linalg.norm(params["W"], axis=1).max()
    assert influence(model, data, params, 5) == pytest.approx(longest_row * P3[:, 5], abs=1e-7)

    dX = np.random.default_rng(1).standard_normal(data.features.shape)
    (slope,) = responses(model, data, params, [dX])
    assert slope == pytest.approx(P3 @ dX @ params["W"], abs=1e-6)


@pytest.mark.parametrize("noise", [0, 0.3])  # with no noise, most ReLUs are exactly at their kink
@pytest.mark.parametrize("seed", range(3))
def test_a_gcn_keeps_to_the_bound_and_sees_no_further_than_its_depth(noise, seed):
    data, model = generators.transfer(6, noise=noise, copies=9), GCN(layers=4)
    params = start(model, data, seed)
    measured = influence(model, data, params, 0)
    assert (measured <= influence_bound(data.adjacency, list(params.values()), 0)).all()
    assert np.flatnonzero(measured).tolist() == [0, 1, 2, 3, 4]


def on_a_path(n):
    return Dataset(generators.path(n), np.random.default_rng(0).random((n, 2)), np.arange(n) % 2)


@pytest.mark.parametrize("model", [SGC(layers=64), GCN(layers=64, hidden=2), PPNP(alpha=0.9)])
def test_influence_has_no_floor(model):
    data, P = on_a_path(70), propagation_matrix(generators.path(70)).toarray()
    params = {name: abs(W) for name, W in start(model, data).items()}  # so that no ReLU is off
    W = np.linalg.multi_dot([np.eye(2), *(W for W in params.values() if W.ndim == 2)])
    powers = [np.linalg.matrix_power(P, k)[:, 0] for k in range(100)]
    spread = powers[64] if model.reach else 0.9 * 0.1 ** np.arange(100) @ powers
    expected = np.linalg.norm(W, axis=1).max() * spread
    assert influence(model, data, params, 0) == pytest.approx(expected, rel=1e-9, abs=0)


@dataclass(frozen=True, kw_only=True)
class WithAbs(GCN):
    """The complex step sees no slope through an absolute value."""

    def forward(self, params, X, P):
        return super().forward(params, abs(X), P)


@pytest.mark.parametrize("model", [GCN(), WithAbs()], ids=["complex step", "finite difference"])
def test_a_features_units_change_its_slope_by_those_units(model):
    data, units = on_a_path(6), np.array([1e7, 1])
    params = start(model, data)
    directions = [np.outer(np.eye(6)[2], feature) for feature in np.eye(2)]
    expected = np.array(list(responses(GCN(), data, params, directions)))
    scaled = replace(data, features=data.features * units)
    params["W1"] = params["W1"] / units[:, None]
    slopes = np.array(list(responses(model, scaled, params, directions)))
    assert expected.any() and slopes * units[:, None, None] == pytest.approx(expected, abs=1e-6)
    largest = np.linalg.norm(expected / units[:, None, None], axis=2).max(axis=0)
    assert influence(model, scaled, params, 2) == pytest.approx(largest, abs=1e-6)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "implicit"])
def test_each_model_takes_the_complex_step(name):
    model, data = MODELS[name](), on_a_path(5)
    params, X, P = start(model, data), data.features.astype(float), model.operator(data.adjacency)
    dX = np.random.default_rng(1).standard_normal(X.shape)
    (slope,) = responses(model, data, params, [dX])
    exact = model.forward(params, X + 1e-30j * dX, P)[0].imag * 1e30
    assert slope == pytest.approx(exact, rel=1e-11, abs=1e-15)  # so the finite difference agreed


def test_identity_weights_meet_the_bound():
    data, weights = generators.transfer(3, "tree", copies=9), [2 * np.eye(3)] * 3
    params = {f"W{l}": W for l, W in enumerate(weights, 1)}
    bound = influence_bound(data.adjacency, weights, 14)
    assert influence(GCN(layers=3, hidden=3), data, params, 14) == pytest.approx(bound, rel=1e-6)
    assert bound[0] == pytest.approx(8 / np.sqrt(2 * 4 * 4 * 4 * 4 * 3))  # the one walk to the root


@pytest.mark.parametrize("source", [-1, 3, 0.5])
def test_the_source_must_be_a_node(source):
    with pytest.raises(InputError, match="source"):
        influence_bound(generators.path(3), [], source)
