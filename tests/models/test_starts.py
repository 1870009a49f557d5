"""Starting weights and weight decay: what a model decides besides its forward pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minignn import models
from minignn.engine import fan_in_uniform, glorot_normal, glorot_uniform
from minignn.graph import from_edges


def test_the_initialisers_have_their_ranges_and_variances(rng):
    uniform, normal = glorot_uniform((300, 500), rng), glorot_normal((300, 500), rng)
    assert_allclose([uniform.min(), uniform.max()], np.sqrt(6 / 800) * np.array([-1, 1]), 1e-3)
    assert_allclose([normal.mean(), normal.std()], [0, 0.05], atol=5e-4)
    assert normal.max() > 1.5 * uniform.max()
    by_fan_in = fan_in_uniform((300, 500), rng, fan_in=100)
    assert_allclose([by_fan_in.min(), by_fan_in.max()], [-0.1, 0.1], 1e-3)


def test_an_identity_start_changes_only_the_square_weights():
    glorot, identity = (
        models.GCN(layers=4, start=start).init(5, 3, np.random.default_rng(0), np.float64)
        for start in ("glorot", "identity")
    )
    for name in ("W1", "W4"):
        assert_array_equal(identity[name], glorot[name])
    for name in ("W2", "W3"):
        assert_allclose(identity[name], np.eye(16) + glorot[name] / 100)
        assert 0.4 < abs(glorot[name]).max() < np.sqrt(6 / 32)


@pytest.mark.parametrize("cls", [models.JKNet, models.IncepGCN])
def test_a_fan_out_start_is_within_one_over_the_root_of_the_fan_out(cls, rng):
    for fan_out_start, limits in {True: [0.1, 0.2], False: np.sqrt([6 / 500, 6 / 125])}.items():
        params = cls(layers=1, hidden=100, fan_out_start=fan_out_start).init(400, 25, rng)
        assert_allclose([abs(W).max() for W in params.values()], limits, rtol=0.01)


def test_under_heavy_dropout_a_deep_jknet_blows_up_from_glorot_but_not_from_fan_out(rng):
    A, X = from_edges(rng.integers(200, size=(100, 2)), 200), rng.standard_normal((200, 8))

    def largest_logit(fan_out_start):
        model = models.JKNet(layers=32, dropout=0.8, fan_out_start=fan_out_start)
        return abs(model.forward(model.init(8, 3, rng), X, model.operator(A), rng)[0]).max()

    assert largest_logit(True) < 1e2 < 1e4 < largest_logit(False)


def test_gcnii_starts_within_one_over_the_root_of_the_fan_in(rng):
    params = models.GCNII(layers=1, hidden=400).init(100, 300, rng)
    largest = {name: abs(W).max() for name, W in params.items()}
    expected = {"W_in": 0.1, "b_in": 0.1, "W1": 0.05, "W_out": 0.05, "b_out": 0.05}
    assert largest == pytest.approx(expected, rel=0.03)


def test_resgcn_starts_near_the_lazy_walk_and_roptv_starts_normal(rng):
    params = models.ResGCN(hidden=96).init(96, 96, rng)
    noise = [params["W_in"], 20 * (params["W1"] - np.eye(96) / 2), params["W_out"]]
    assert_allclose([abs(W).max() for W in noise], np.sqrt(6 / 192), rtol=0.01)
    params = models.ROPTV(hidden=100).init(100, 3, rng)
    assert params["W1"].max() > 0.3 and not params["b1"].any()


@pytest.mark.parametrize(
    "name, settings, decayed",
    [(name, {}, ["W1"]) for name in ("gcn", "cheb", "sage", "fastgcn", "appnp", "ppnp")]
    + [("resgcn", {}, ["W_in"]), ("roptv", {"mix": "once"}, ["W1"])]
    + [(name, {}, "all") for name in ("mlp", "sgc", "jknet", "incep", "ngcn", "dagnn", "gat")]
    + [("roptv", {}, "all")],
)
def test_which_weights_decay(name, settings, decayed):
    model = models.build(name, weight_decay=0.25, **settings)
    for key in model.shapes(3, 2):
        assert model.decay(key) == (0.25 if decayed == "all" or key in decayed else 0), key


def test_gcnii_decays_its_layers_and_its_dense_ends_apart():
    decay = models.GCNII(layer_decay=0.01, weight_decay=5e-4).decay
    assert [decay(name) for name in ("W3", "W_in", "b_in", "b_out")] == [0.01, 5e-4, 5e-4, 5e-4]


@pytest.mark.parametrize("cls", [models.GCNII, models.GCNIIStar])
def test_gcnii_multiplies_by_weights_near_the_identity(cls, rng):
    model = cls(layers=2, hidden=3)
    params = model.init(4, 2, rng, np.float64)
    matrices = model.effective_weights(params)
    assert set(matrices) == {"W_in", "W1", "W2", "W_out"}
    assert_array_equal(matrices["W_in"], params["W_in"])
    for name, beta in {"W1": np.log(1.5), "W2": np.log(1.25)}.items():
        assert_allclose(matrices[name], np.eye(3) + beta * (params[name][:3] - np.eye(3)))
