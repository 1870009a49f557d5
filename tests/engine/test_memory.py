"""Checkpoints, and how much each kind of backward pass keeps."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from minignn import InputError, check_model, engine
from minignn.datasets import load
from minignn.gradcheck.strategies import graphs, rates, seeds, shapes, widths
from minignn.graph import from_edges
from minignn.models import GCNII, CheckpointedGCNII, Implicit
from tests.engine.verifying import normals, verify


@given(shapes(), widths, rates, seeds)
def test_a_checkpoint_changes_no_output_gradient_or_later_draw(shape, k, rate, seed):
    H, W, dZ = normals(seed, shape, (shape[1], k), (shape[0], k))
    results = []
    for block in (engine.dense, engine.checkpoint(engine.dense)):
        rng = np.random.default_rng(seed)
        Z, backward = block(H, W, rate=rate, rng=rng)
        results.append([Z, rng.random(), backward(dZ), backward(2 * dZ), rng.random()])
    assert_equal(*results)
    verify(engine.checkpoint(engine.dense), None, H, W, rate=rate, rng=rng)


def test_a_checkpoint_of_a_whole_model_takes_its_generator_by_position(rng):
    model, data = GCNII(layers=2), load("karate")
    arguments = model.init(34, 2, rng), data.features, model.operator(data.adjacency)
    grads = []
    for forward in (model.forward, engine.checkpoint(model.forward)):
        logits, backward = forward(*arguments, np.random.default_rng(1))
        grads.append(backward(logits))
    assert_equal(*grads)


def test_a_generator_that_a_checkpoint_cannot_see_is_an_error_and_not_a_wrong_gradient(rng):
    block = engine.checkpoint(lambda H: engine.dropout(H, rate=0.5, rng=rng))
    Z, backward = block(np.ones((8, 8)))
    with pytest.raises(InputError, match="pass its generator"):
        backward(Z)


@settings(max_examples=15)
@given(graphs(), st.integers(1, 7), st.integers(1, 4), st.booleans(), seeds)
def test_gcnii_with_checkpoints_is_gcnii(A, layers, block, skip, seed):
    shared = {"layers": layers, "hidden": 3, "skip": skip, "dropout": 0.3}
    plain, checkpointed = GCNII(**shared), CheckpointedGCNII(**shared, block=block)
    (X,) = normals(seed, (A.shape[0], 3))
    params, results = plain.init(3, 2, np.random.default_rng(seed), np.float64), []
    for model in (plain, checkpointed):
        logits, backward = model.forward(params, X, plain.operator(A), np.random.default_rng(seed))
        results.append({"logits": logits, **backward(logits)})
    for name, expected in results[0].items():
        if name.endswith("_in"):  # dH0 is added up block by block, which rounds differently
            assert_allclose(results[1][name], expected, rtol=1e-12, atol=1e-15)
        else:
            assert_array_equal(results[1][name], expected)


def test_gcnii_with_checkpoints_passes_the_checker():
    report = check_model(CheckpointedGCNII(layers=5, block=2, hidden=4))
    assert report.ok, report


def test_what_each_backward_pass_keeps(rng):
    A, X = from_edges(rng.integers(500, size=(1500, 2)), 500), rng.random((500, 4), np.float32)

    def embeddings_kept(model):
        params, P = model.init(4, 2, rng), model.operator(A).astype(np.float32)
        tracemalloc.start()
        _, backward = model.forward(params, X, P, rng)
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return kept / (500 * 64 * 4)

    assert embeddings_kept(GCNII(layers=64)) > 96
    assert embeddings_kept(CheckpointedGCNII(layers=64, block=8)) < 11
    assert embeddings_kept(Implicit()) < 6
