"""Properties that hold for each model in MODELS, whatever its settings."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minignn import InputError, check_model, fit
from minignn.datasets import Dataset, load
from minignn.engine import softmax_cross_entropy
from minignn.gradcheck.strategies import arrays, graphs, models, seeds
from minignn.graph import from_edges
from minignn.models import GCN, MODELS, build, name_of
from minignn.training.batches import batches
from minignn.training.loop import loss_and_gradients

NO_DEPTH = ("ppnp", "implicit")
every_model = pytest.mark.parametrize("name", MODELS)


def drawn(name, **fixed):
    return models(MODELS[name], **fixed, **({"layers": 1} if name in NO_DEPTH else {}))


def test_every_model_of_the_two_papers_is_here():
    names = "mlp gcn resgcn cheb sgc ppnp appnp jknet incep gcnii gcnii-star roptv ngcn dagnn gat"
    assert {*names.split(), "sage", "fastgcn"} <= set(MODELS)


@pytest.mark.slow
@every_model
@given(st.data(), graphs(), st.booleans(), seeds)
def test_gradients_in_training_mode(name, data, A, sparse, seed):
    X = data.draw(arrays(A.shape[0], 3))
    X = sp.csr_array(X * (X > -0.5)) if sparse else X
    report = check_model(data.draw(drawn(name)), A, X, seed=seed)
    assert report.ok, report


@every_model
@pytest.mark.parametrize("training", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_every_parameter_has_a_right_gradient_that_is_not_zero(name, training, rng):
    model = build(name, **({"copies": 1, "hidden": 4} if name == "ngcn" else {}))
    assert {array.verdict for array in check_model(model, training=training).arrays} == {"ok"}
    data = load("karate")
    params = model.init(34, 2, rng)
    logits, backward = model.forward(params, data.features, model.operator(data.adjacency))
    assert all(G.any() for G in backward(rng.standard_normal(logits.shape)).values())


@every_model
@settings(max_examples=10)
@given(st.data(), graphs(), st.sampled_from([np.float32, np.float64]))
def test_dtype_follows_the_input_and_watch_sees_each_layer_both_ways(name, data, A, dtype):
    model, rng = data.draw(drawn(name)), np.random.default_rng(0)
    params, X = model.init(3, 2, rng, dtype), data.draw(arrays(A.shape[0], 3)).astype(dtype)
    seen = {"H": {}, "dH": {}}

    def watch(kind, l, value):
        seen[kind][l] = value.shape, value.dtype

    logits, backward = model.forward(params, X, model.operator(A, rng), rng, watch=watch)
    grads = backward(np.ones_like(logits))
    assert logits.dtype == dtype and logits.shape == (len(X), 2)
    assert {k: (G.shape, G.dtype) for k, G in grads.items()} == {
        k: (W.shape, dtype) for k, W in params.items()
    }
    assert seen["H"] and seen["H"] == seen["dH"]


@every_model
def test_watch_sees_the_true_gradient_of_each_layer(name, rng):
    model = build(name, **({} if name in NO_DEPTH else {"layers": 2}))
    P = model.operator(from_edges(rng.integers(6, size=(12, 2)), 6, directed=True))
    X, params, seen = rng.standard_normal((6, 3)), model.init(3, 2, rng, np.float64), {}
    logits, backward = model.forward(
        params, X, P, watch=lambda kind, l, value: seen.update({(kind, l): value.copy()})
    )
    upstream = rng.standard_normal(logits.shape)
    backward(upstream)

    def loss(layer, nudge):
        def watch(kind, l, H):
            H += nudge if l == layer else 0

        return np.vdot(model.forward(params, X, P, watch=watch)[0], upstream)

    layers = sorted(l for kind, l in seen if kind == "H")
    assert layers == sorted(l for kind, l in seen if kind == "dH")
    assert layers == list(range(layers[0], layers[-1] + 1))
    assert layers[-1] == {"ngcn": 24, "roptv": 4, "ppnp": 1}.get(name, layers[-1])
    for l in layers:
        nudge = 1e-7 * rng.standard_normal(seen["H", l].shape) * (seen["H", l] != 0)
        change = (loss(l, nudge) - loss(l, -nudge)) / 2
        assert change == pytest.approx(np.vdot(seen["dH", l], nudge), rel=1e-4, abs=1e-14), l


def test_a_model_is_named_by_its_key_or_else_by_its_class():
    assert [name_of(cls()) for cls in MODELS.values()] == list(MODELS)
    assert name_of(1.5) == "builtins.float"


@every_model
def test_no_stale_cache_and_no_changed_arguments(name, rng):
    model = build(name)
    params = model.init(3, 2, rng, np.float64)
    for _ in range(3):
        A, X = from_edges(rng.integers(6, size=(8, 2)), 6), rng.standard_normal((6, 3))
        P = model.operator(A)
        before = copy.deepcopy((params, X, P.toarray(), A.toarray()))
        logits, backward = model.forward(params, X, P)
        backward(logits)
        model.forward(params, X, P, rng)[1](logits)
        np.testing.assert_equal((params, X, P.toarray(), A.toarray()), before)
        # Renumbering the nodes gives a graph that nothing can have cached.
        order = rng.permutation(6)
        renumbered, _ = build(name).forward(params, X[order], model.operator(A[order][:, order]))
        assert_allclose(renumbered, logits[order], atol=1e-10)


@every_model
@settings(max_examples=15)
@given(st.data(), st.booleans(), seeds)
def test_slicing_to_the_reach_changes_no_gradient(name, data, directed, seed):
    off = {"appnp": {"edge_dropout": 0.0}, "sage": {"samples": 99, "first_samples": 99}}
    off |= {"fastgcn": {"samples": 1}, "roptv": {"input_dropout": 0.0}}
    model = data.draw(drawn(name, dropout=0.0, **off.get(name, {})))
    rng, n = np.random.default_rng(seed), 60
    edges = [(i, i + step) for i in range(n - 2) for step in (1, 2) if step == 1 or i % 3 == 0]
    A = from_edges(edges, n, weights=rng.uniform(0.5, 2, len(edges)), directed=directed)
    graph = Dataset(A, rng.standard_normal((n, 3)), np.arange(n) % 2)
    params, nodes = model.init(3, 2, rng, np.float64), np.array([4, 5])

    ((batch,),) = batches(model, graph, [nodes], np.float64)
    loss, grads = loss_and_gradients(model, batch, params, np.random.default_rng(1))
    rng = np.random.default_rng(1)
    P, labels = model.operator(A, rng), graph.labels
    if name == "fastgcn":  # what it samples depends on the rows that are wanted
        logits, backward = model.forward(params, graph.features, P, rng, rows=nodes)
        labels, nodes = labels[nodes], np.arange(2)
    else:
        logits, backward = model.forward(params, graph.features, P, rng)
    whole_loss, loss_back = softmax_cross_entropy(logits, labels=labels, nodes=nodes)
    assert loss == pytest.approx(whole_loss)
    for key, G in backward(loss_back()).items():
        assert_allclose(grads[key], G, atol=1e-9)
    assert model.reach is None or batch.X.shape[0] <= 2 + 4 * model.reach


@pytest.mark.slow
@every_model
def test_it_learns_with_drop_edge(name):
    model = replace(build(name), drop_edge=0.2, epochs=60)
    run, without = fit(model, load("karate")), fit(replace(model, drop_edge=0), load("karate"))
    assert min(epoch.train_loss for epoch in run.history[-20:]) < run.history[0].train_loss - 0.02
    assert run.history != without.history


@pytest.mark.parametrize(
    "name, settings, message",
    [
        ("gncii", {}, "did you mean 'gcnii'"),
        ("gcn", {"layer": 2}, "did you mean 'layers'"),
        ("gcn", {"layers": 0}, "layers must be from 1"),
        ("gcn", {"layers": 2.5}, "whole number"),
        ("gcn", {"dropout": 1}, "below 1"),
        ("gcn", {"lr": float("nan")}, "above 0"),
        ("gcn", {"pair_norm": "yes"}, "true or false"),
        ("gcnii", {"alpha": 1.5}, "from 0 to 1"),
        ("jknet", {"jump": "maxx"}, "did you mean 'max'"),
        ("ppnp", {"alpha": 0}, "no inverse"),
        ("ppnp", {"layers": 3}, "APPNP"),
        ("implicit", {"layers": 3}, "no depth"),
        ("implicit", {"alpha": 0}, "to converge"),
        ("implicit", {"beta": 1.5}, "from 0 to 1"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        build(name, **settings)


def test_numpy_settings_do_not_promote_float32():
    assert type(GCN(dropout=np.float64(0.5)).dropout) is float
    assert type(GCN(layers=np.int64(3)).layers) is int
