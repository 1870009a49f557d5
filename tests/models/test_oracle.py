"""Agreement with PyTorch Geometric and PyTorch, as recorded by benchmarks/record_oracle.py."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minignn import fit
from minignn.datasets import Dataset, Split
from minignn.engine import Adam, softmax_cross_entropy
from minignn.graph import as_adjacency
from minignn.models import build

ORACLE = dict(np.load(Path(__file__).with_name("oracle.npz")))
NAMES = sorted({key.split("/")[0] for key in ORACLE if "/" in key})


def under(prefix):
    return {key.removeprefix(prefix): v for key, v in ORACLE.items() if key.startswith(prefix)}


def test_the_recording_covers_the_main_models():
    assert {"gcn", "sgc", "appnp", "gcnii", "gcnii-star", "gat", "sage", "cheb"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_logits_gradients_and_ten_adam_losses_match(name):
    recorded, params = under(f"{name}/"), under(f"{name}/params/")
    model = build(name, **json.loads(str(recorded["settings"])))
    P = model.operator(as_adjacency(recorded["A"]))
    adam, losses = Adam(params, lr=model.lr, decay=model.decay), []
    for step in range(10):
        logits, backward = model.forward(params, ORACLE["X"], P)
        loss, back = softmax_cross_entropy(logits, labels=ORACLE["labels"], nodes=ORACLE["train"])
        grads = backward(back())
        if step == 0:
            assert_allclose(logits, recorded["logits"], rtol=0, atol=1e-10)
            for key in params:
                assert_allclose(grads[key], recorded[f"grads/{key}"], rtol=0, atol=1e-10)
        losses.append(loss)
        params = adam.step(params, grads)
    assert_allclose(losses, recorded["losses"], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_fit_itself_takes_the_recorded_steps(name, monkeypatch):
    recorded = under(f"{name}/")
    model = build(name, **json.loads(str(recorded["settings"])))
    monkeypatch.setattr(type(model), "init", lambda *arguments: under(f"{name}/params/"))
    splits = [Split([1, 2], [3], [5]), Split(ORACLE["train"], [1, 3], [5])]
    data = Dataset(recorded["A"], ORACLE["X"], ORACLE["labels"], splits)
    run = fit(model, data, split=1, epochs=10, dtype=np.float64)
    # A Dataset keeps its features in float32, which costs the last digits.
    assert_allclose([epoch.train_loss for epoch in run.history], recorded["losses"], 0, 3e-7)
