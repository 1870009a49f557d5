import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minignn import InputError, analysis
from minignn.datasets import Split, generators, load
from minignn.engine import softmax, softmax_cross_entropy
from minignn.models import GCN, GCNII, MODELS, SGC
from minignn.training import node_outputs

KARATE = load("karate")


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_traced(name, rng):
    model = MODELS[name]()
    params = model.init(34, 2, rng, np.float64)
    t = analysis.trace(model, KARATE, params)
    last = t.layers[-1]
    assert_allclose(t.embeddings[last], node_outputs(model, params, KARATE, last), atol=1e-12)
    assert_allclose(t.activation_norms, [np.linalg.norm(H) for H in t.embeddings.values()])
    assert (t.gradient_norms > 0).all()
    assert t.measure("qms")[-1] == analysis.qms(t.embeddings[last])


def test_the_gradient_is_the_training_losss():
    t = analysis.trace(SGC(layers=1), KARATE)
    _, back = softmax_cross_entropy(t.logits, labels=KARATE.labels, nodes=KARATE.splits[0].train)
    dH0 = SGC().operator(KARATE.adjacency).T @ back()
    assert_allclose(t.gradient_norms, [np.linalg.norm(dH0), np.linalg.norm(back())])
    assert np.isnan(analysis.trace(SGC(), replace(KARATE, splits=())).gradient_norms).all()


def test_gcniis_singular_values_include_the_identity(rng):
    model = GCNII(layers=3, hidden=4)
    params = {name: 0 * W for name, W in model.init(34, 2, rng).items()}
    assert_allclose(analysis.singular_values(model, params)["W3"], 1 - np.log(0.5 / 3 + 1))


def test_a_signal_too_small_for_float32_is_still_measured(rng):
    model = GCN(layers=4)
    params = model.init(34, 2, rng)
    tiny = analysis.trace(model, KARATE, {name: 1e-20 * W for name, W in params.items()})
    assert 0 < tiny.activation_norms[-1] < 1e-70
    assert_allclose(tiny.measure("qms"), analysis.trace(model, KARATE, params).measure("qms"), 1e-4)


def test_mistakes_are_refused():
    with pytest.raises(InputError, match="did you mean 'madgap'"):
        analysis.trace(GCN(), KARATE).measure("mad_gap")
    with pytest.raises(InputError, match="fewer layers"):
        analysis.trace(GCNII(layers=4000, hidden=100_000), generators.block_model())


def test_a_model_without_effective_weights_shows_its_matrices():
    values = analysis.singular_values(object(), {"W": np.diag([1.0, -3.0]), "b": np.ones(2)})
    assert list(values) == ["W"] and values["W"].tolist() == [3, 1]


def test_the_gradient_is_of_the_balanced_loss_if_the_model_trains_on_that():
    train = np.flatnonzero(KARATE.labels == 0)[:3].tolist() + [33]
    data = replace(KARATE, splits=[Split(train, [], [])])
    t = analysis.trace(SGC(layers=1, balance_classes=True), data)
    errors = softmax(t.logits[train]) - np.eye(2)[data.labels[train]]
    weights = np.array([[1 / 6], [1 / 6], [1 / 6], [1 / 2]])
    assert t.gradient_norms[-1] == pytest.approx(np.linalg.norm(weights * errors))


@pytest.mark.parametrize("model", [GCN(layers=16, hidden=64), SGC(layers=200)])
def test_the_memory_that_is_asked_for_is_what_a_trace_takes(model, monkeypatch):
    data, asked = generators.block_model(2000, degree=2), []
    monkeypatch.setattr(analysis.by_layer, "require_memory", lambda size, *_: asked.append(size))
    tracemalloc.start()
    analysis.trace(model, data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < asked[0] < 2.5 * peak
