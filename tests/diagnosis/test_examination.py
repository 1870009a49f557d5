"""What a diagnosis gives back, and how it treats a user's own model and data."""

import io
import json
import sys
import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

import minignn
from minignn.datasets import Dataset, Split, generators, load
from minignn.engine import propagate
from minignn.graph import propagation_matrix
from minignn.models import GCN, SGC, ignore
from minignn.tools.diagnosis.progress import announcing

BLOCKS = generators.block_model(240, features=24)


class Plain:
    """No base class, no regularisers, and a depth that is written into the code."""

    epochs, patience, hops = 40, 40, 2

    def __init__(self, lr=0.1):
        self.lr = lr

    def init(self, n_features, n_classes, rng, dtype=np.float32):
        return {"W": rng.standard_normal((n_features, n_classes)).astype(dtype)}

    def operator(self, A, rng=None):
        return propagation_matrix(A)

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        logits, back = propagate(X @ params["W"], P=P, steps=self.hops)
        return logits, lambda dlogits: {"W": X.T @ back(dlogits)}

    def decay(self, name):
        return 0.0


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SGC(lr=1e-7), BLOCKS),
        (Plain(lr=1e-7), BLOCKS),
        (SGC(), generators.block_model(240, features=1, signal=0)),
        (SGC(), generators.block_model(240, homophily=1 / 3, signal=3)),
        (SGC(), generators.transfer(4)),
        (Plain(), generators.transfer(4)),
    ],
)
@pytest.mark.slow
def test_the_command_gives_the_score_that_was_measured(model, data):
    diagnosis = minignn.diagnose(model, data, seed=3)
    before, _, call = diagnosis.command.rpartition("; ")
    names = {"minignn": minignn, "model": model, "data": data}
    exec(before, names)
    assert eval(call, names).val_score == diagnosis.recommended.val_scores[0]
    assert f"{diagnosis.recommended.val_score:.1%}" in diagnosis.advice


def test_what_cannot_be_tried_on_a_users_model_is_said():
    model = Plain(lr=1e-7)
    diagnosis = minignn.diagnose(model, BLOCKS)
    assert diagnosis.causes == ["learning rate"]
    assert model.lr == 1e-7
    for setting in ("layers", "dropout", "weight_decay", "start"):
        assert f"the model has no setting called {setting}" in str(diagnosis)


@pytest.mark.slow
def test_a_fixed_depth_that_over_smooths_is_not_blamed_on_the_graph():
    class Deep(Plain):
        hops = 60

    assert minignn.diagnose(Deep(), BLOCKS).causes == ["over-smoothing"]


@pytest.mark.slow
def test_a_model_that_suits_one_graph_alone_is_still_diagnosed():
    class Particular(Plain):
        def operator(self, A, rng=None):
            if A.nnz != BLOCKS.adjacency.nnz:
                raise ValueError("not my graph")
            return super().operator(A)

        def decay(self, name):
            return 1e6

    diagnosis = minignn.diagnose(Particular(lr=1e-7), BLOCKS)
    assert "not my graph" in diagnosis.untried["the gradient check"]
    assert "not my graph" in diagnosis.untried["no edges"]


def test_a_forward_pass_that_cannot_be_checked_is_no_wrong_gradient():
    @dataclass(frozen=True, kw_only=True)
    class OwnNoise(SGC):
        def forward(self, params, X, *args, **options):
            noise = np.random.default_rng().uniform(0.99, 1, X.shape).astype(X.dtype)
            return super().forward(params, X * noise, *args, **options)

    diagnosis = minignn.diagnose(OwnNoise(), BLOCKS)
    assert diagnosis.causes == []
    assert "could not confirm" in str(diagnosis)


def test_a_backward_pass_that_raises_or_draws_anew_is_a_wrong_gradient():
    class Raises(Plain):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            return X @ params["W"], lambda dlogits: {"W": X @ dlogits}

    class DrawsAnew(Plain):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            def dropped():
                return X if rng is None else X * (rng.random(X.shape) < 0.5)

            return dropped() @ params["W"], lambda dlogits: {"W": dropped().T @ dlogits}

    for model in (Raises(), DrawsAnew()):
        assert minignn.diagnose(model, BLOCKS).causes == ["wrong gradient"]


@pytest.mark.slow
def test_a_transpose_that_is_forgotten_only_for_sparse_features_is_wrong_on_cora():
    class Forgets(Plain):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            back = P if sp.issparse(X) else P.T
            return P @ (X @ params["W"]), lambda dlogits: {"W": X.T @ (back @ dlogits)}

    assert minignn.diagnose(Forgets(), load("cora")).causes == ["wrong gradient"]


def test_a_forward_pass_that_needs_its_own_graph_is_no_wrong_gradient():
    class NeedsItsNodes(Plain):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            logits, backward = super().forward(params, X * np.ones((240, 1), X.dtype), P)
            return logits, backward

    diagnosis = minignn.diagnose(NeedsItsNodes(), BLOCKS)
    assert diagnosis.causes == []
    assert "could not confirm" in str(diagnosis)


@pytest.mark.slow
def test_the_test_labels_change_nothing():
    data = generators.block_model(240, homophily=1 / 3, signal=3)
    labels = data.labels.copy()
    labels[data.splits[0].test] = 0
    first, second = (minignn.diagnose(SGC(), d) for d in (data, replace(data, labels=labels)))
    assert first.causes and first.as_dict() == second.as_dict()
    assert "test" not in json.dumps(first.as_dict())


@pytest.mark.slow
def test_the_result_does_not_depend_on_the_workers():
    one, two = (minignn.diagnose(SGC(layers=30), BLOCKS, workers=w).as_dict() for w in (1, 2))
    assert one["causes"] and one == two


def test_several_labels_for_each_node():
    data = replace(BLOCKS, labels=np.eye(3, dtype=int)[BLOCKS.labels])
    assert minignn.diagnose(SGC(lr=1e-7), data).causes == ["learning rate"]


def test_validation_nodes_are_found_or_asked_for():
    split = BLOCKS.splits[0]
    data = replace(BLOCKS, splits=[Split(split.train, [], split.test)])
    assert minignn.diagnose(SGC(lr=1e-7), data).causes == ["learning rate"]
    with pytest.raises(minignn.InputError, match="label more nodes"):
        minignn.diagnose(
            GCN(), Dataset(generators.path(2), np.eye(2), [0, 1], [Split([0, 1], [], [])])
        )
    with pytest.raises(minignn.InputError, match="no split"):
        minignn.diagnose(GCN(), replace(BLOCKS, splits=()))


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        self.written.set()
        return super().write(text)


@pytest.mark.parametrize("progress", [True, False])
def test_each_step_is_announced_on_a_terminal(progress, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    minignn.diagnose(SGC(lr=1e-7), BLOCKS, progress=progress)
    shown = sys.stderr.getvalue()
    steps = ("checking the gradients", "reference models", "retraining with", "second seed")
    assert all(step in shown for step in steps) if progress else shown == ""


@pytest.mark.slow
def test_the_clock_runs_during_a_long_step(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with announcing(True):
        sys.stderr.written.clear()
        assert sys.stderr.written.wait(300)
