import os
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_equal

from minignn import InputError, fit
from minignn.datasets import Dataset, Split, load
from minignn.engine import linear
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCN, GCNII, MLP, ignore
from minignn.training import micro_f1, node_outputs, resources
from minignn.training.scores import summarise_scores


@pytest.fixture(scope="module")
def cora():
    return load("cora")


@pytest.fixture(params=[resources._in_turn, resources._side_by_side])
def schedule(request, monkeypatch):
    monkeypatch.setattr(resources, "_in_turn", request.param)
    monkeypatch.setattr(resources, "_side_by_side", request.param)


class Mine:
    """A user's own model: no base class, no registration, and no optional member."""

    lr, epochs, patience = 0.1, 30, 30

    def init(self, n_features, n_classes, rng, dtype=np.float32):
        return {"W": np.zeros((n_features, n_classes), dtype)}

    def operator(self, A, rng=None):
        return propagation_matrix(A)

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        logits, backward = linear(P @ X, params["W"])
        return logits, lambda dlogits: {"W": backward(dlogits)[1]}

    def decay(self, name):
        return 0.0


def test_gcn_learns_cora_in_float32(cora):
    run = fit(GCN(), cora)
    assert run.test_score > 0.77 and run.train_score > 0.95
    assert {W.dtype for W in run.params.values()} == {np.dtype(np.float32)}
    right = node_outputs(run.model, run.params, cora).argmax(axis=1) == cora.labels
    assert right[cora.splits[0].test].mean() == pytest.approx(run.test_score, abs=0.0011)
    assert right[cora.splits[0].val].mean() == pytest.approx(run.val_score, abs=0.0021)


def test_stopping_on_the_score_keeps_the_most_accurate_epoch(cora):
    by_loss, by_score = (
        fit(GCN(layers=4, dropout=0, stop_on_score=on), cora, epochs=80, seed=2)
        for on in (False, True)
    )
    _, losses, scores = np.transpose(by_score.history)
    assert by_score.best_epoch == 1 + scores.argmax() != by_loss.best_epoch == 1 + losses.argmin()


def test_a_users_own_class_trains(cora):
    assert fit(Mine(), cora).test_score > 0.65


def test_early_stopping_restores_and_scores_the_best_epoch(schedule):
    class Scripted(Mine):
        losses, evaluated = [1.0, 0.6, 0.7, 0.8, 0.1], []

        def forward(self, params, X, P, rng=None):
            if rng is not None:
                return super().forward(params, X, P)
            self.evaluated.append(params["W"].copy())
            loss = self.losses[min(len(self.evaluated), 5) - 1]
            return np.tile([0, np.log(np.expm1(loss))], (3, 1)), None  # that loss, for class 0

    data = Dataset(from_edges([(0, 1)], 3), np.eye(3), [1, 0, 0], [Split([0], [1], [2])])
    run = fit(Scripted(), data, patience=2)
    assert [epoch.val_loss for epoch in run.history] == pytest.approx([1.0, 0.6, 0.7, 0.8])
    assert run.best_epoch == 2 and not np.array_equal(*Scripted.evaluated[1:3])
    assert_equal([run.params["W"], Scripted.evaluated[-1]], [Scripted.evaluated[1]] * 2)


def test_validating_in_a_thread_changes_nothing(cora, monkeypatch):
    model = GCNII(layers=4, drop_edge=0.2, epochs=12)
    monkeypatch.setattr(resources, "_in_turn", None)  # so this run must use the thread
    threaded = fit(model, cora)
    monkeypatch.undo()
    monkeypatch.setattr(resources, "_side_by_side", resources._in_turn)
    in_turn = fit(model, cora)
    assert threaded.history == in_turn.history
    assert_equal(threaded.params, in_turn.params)


def test_test_labels_change_no_weight(cora):
    labels, test = cora.labels.copy(), cora.splits[0].test
    labels[test] = (labels[test] + 1) % 7
    run, relabelled = (fit(GCN(epochs=20), data) for data in (cora, replace(cora, labels=labels)))
    assert_equal(run.params, relabelled.params)
    assert run.test_score != relabelled.test_score


def test_a_seed_gives_one_result_in_any_process():
    code = (
        "import minignn as m; d = m.datasets.load('cora')\n"
        "print(d.class_names, m.fit(m.models.GCN(epochs=5, drop_edge=0.5), d, seed={}).history)"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", code.format(seed)], env={**os.environ, "PYTHONHASHSEED": hashing}
        )
        for seed, hashing in [(3, "1"), (3, "2"), (4, "1")]
    ]
    assert outputs[0] == outputs[1] != outputs[2]


@pytest.mark.filterwarnings("error")
def test_divergence_is_an_error_naming_the_epoch(schedule):
    with pytest.raises(InputError, match=r"epoch 1\b.*learning rate"):
        fit(GCN(layers=4), load("karate"), lr=1e20)


@pytest.mark.parametrize(
    "options", [{"epochs": 0}, {"patience": 0}, {"lr": 0}, {"seed": -1}, {"split": 1}]
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        fit(GCN(), load("karate"), **options)


def test_work_that_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"needs about [\d,]+ GB"):
        fit(GCNII(hidden=10**7), load("karate"))


def test_scores():
    assert summarise_scores([0.80, 0.82, 0.84]) == "82.0 ± 2.0 (3 runs)"
    logits, labels = np.array([[1, 1, -1], [1, -1, -1]]), np.array([[1, 0, 1], [1, 0, 1]])
    assert micro_f1(logits, labels) == 4 / 7


@pytest.fixture
def several_graphs(rng):
    """Six graphs. A label says whether a feature is positive on average around the node."""
    blocks = [from_edges(rng.integers(80, size=(160, 2)), 80) for _ in range(6)]
    A, X = sp.block_diag(blocks, format="csr"), rng.standard_normal((480, 4))
    graph_id, labels = np.repeat(np.arange(6), 80), propagation_matrix(A) @ X > 0
    split = Split(graph_id < 4, graph_id == 4, graph_id == 5)
    return Dataset(A, X, labels, [split], graph_id=graph_id)


def test_inductive_multilabel_learning_generalises_to_unseen_graphs(several_graphs):
    options = {"hidden": 32, "dropout": 0.0, "epochs": 60}
    run = fit(GCNII(layers=2, skip=True, layer_decay=0, **options), several_graphs)
    assert run.test_score > 0.85 > 0.75 > fit(MLP(**options), several_graphs).test_score
    assert run.val_score == max(epoch.val_score for epoch in run.history)


def test_each_step_sees_one_training_graph_and_no_other(several_graphs):
    @dataclass(frozen=True)
    class Spy(GCN):
        seen = []

        def forward(self, params, X, P, rng=None):
            if rng is not None:
                self.seen.append(np.sort(X[:, 0]).tolist())
            return super().forward(params, X, P, rng)

    fit(Spy(epochs=1), several_graphs)
    graphs = np.sort(np.float32(several_graphs.features[:320, 0]).reshape(4, 80)).tolist()
    assert sorted(Spy.seen) == sorted(graphs)
