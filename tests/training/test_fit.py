import os
import subprocess
import sys
import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal

from minignn import InputError, check_gradients, fit
from minignn.datasets import Dataset, Split, load
from minignn.engine import linear, softmax
from minignn.gradcheck.strategies import seeds
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCN, GCNII, MLP, ignore
from minignn.training import micro_f1, node_outputs, validation
from minignn.training.batches import batches
from minignn.training.objectives import balanced_cross_entropy
from minignn.training.scores import summarise_scores


@pytest.fixture(scope="module")
def cora():
    return load("cora")


@pytest.fixture(params=[False, True], ids=["in turn", "in a thread"])
def schedule(request, monkeypatch):
    monkeypatch.setattr(validation, "second_thread_pays", lambda *arguments: request.param)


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


def test_on_epoch_sees_each_epochs_weights_and_the_newest_entry(schedule):
    karate, seen = load("karate"), []
    run = fit(GCN(), karate, epochs=7, on_epoch=lambda params, epoch: seen.append((params, epoch)))
    assert [epoch for _, epoch in seen] == run.history and len(seen) == 7
    assert_equal(seen[run.best_epoch - 1][0], run.params)
    val = karate.splits[0].val
    for params, epoch in seen:
        p = softmax(node_outputs(GCN(), params, karate))
        assert epoch.val_loss == pytest.approx(-np.log(p[val, karate.labels[val]]).mean(), 1e-5)


def test_each_score_is_of_its_own_nodes_in_the_split_that_was_asked_for(cora):
    other = Split(np.arange(200, 300), np.arange(100), np.arange(300, 500))
    run = fit(GCN(epochs=10), replace(cora, splits=[cora.splits[0], other]), split=1, seed=4)
    right = node_outputs(run.model, run.params, cora).argmax(axis=1) == cora.labels
    expected = [right[nodes].mean() for nodes in (other.train, other.val, other.test)]
    assert [run.train_score, run.val_score, run.test_score] == expected
    assert (run.seed, run.split) == (4, 1)


def test_with_no_validation_nodes_it_keeps_the_last_of_all_the_epochs(path_graph):
    data = Dataset(path_graph, np.eye(3), [0, 1, 1], [Split([0, 2], [], [])])
    run = fit(GCN(epochs=9, patience=2), data)
    assert len(run.history) == run.best_epoch == 9
    assert np.isnan([run.val_score, run.test_score]).all()


@given(st.integers(2, 8), seeds)
def test_the_balanced_loss_weighs_every_class_the_same(n, seed):
    rng = np.random.default_rng(seed)
    Z, labels, nodes = rng.standard_normal((n, 3)), rng.integers(3, size=n), rng.permutation(n)[1:]
    y = labels[nodes]
    expected = np.average(-np.log(softmax(Z)[nodes, y]), weights=1 / np.bincount(y)[y])
    constants = {"labels": labels, "nodes": nodes}
    assert balanced_cross_entropy(Z, **constants)[0] == pytest.approx(expected)
    assert check_gradients(balanced_cross_entropy, Z, constants=constants).ok


def test_balancing_the_classes_undoes_their_frequencies():
    labels = np.arange(20) % 10 == 0  # and the features say nothing
    split = Split(np.arange(10), np.arange(10, 20), [])
    data = Dataset(from_edges([], 20), np.ones((20, 1)), labels.astype(int), [split])
    for balance, expected in [(False, 0.1), (True, 0.5)]:
        run = fit(MLP(layers=1, dropout=0, lr=0.05, balance_classes=balance), data)
        p = softmax(node_outputs(run.model, run.params, data))
        assert p[0, 1] == pytest.approx(expected, abs=0.01)


def test_validating_in_a_thread_changes_nothing(cora, monkeypatch):
    model = GCNII(layers=4, drop_edge=0.2, epochs=12)
    threads = set()

    def evaluate(*arguments, evaluate=validation.evaluate):
        threads.add(threading.current_thread())
        return evaluate(*arguments)

    monkeypatch.setattr(validation, "evaluate", evaluate)
    monkeypatch.setattr(validation, "second_thread_pays", lambda *arguments: True)
    threaded = fit(model, cora)
    assert threads - {threading.current_thread()}
    monkeypatch.setattr(validation, "second_thread_pays", lambda *arguments: False)
    in_turn = fit(model, cora)
    assert threaded.history == in_turn.history
    assert_equal(threaded.params, in_turn.params)


def test_only_a_long_validation_of_a_built_in_model_on_a_large_graph_gets_a_thread(cora):
    def pays(model, data, seconds):
        (val,) = batches(model, data, [np.arange(0, data.n_nodes, 2)], np.float32)
        return validation.second_thread_pays(model, data, val, seconds)

    assert pays(GCN(), cora, 0.01) and not pays(GCN(), cora, 1e-4)
    assert not pays(GCN(), load("karate"), 0.01) and not pays(Mine(), cora, 0.01)


def test_test_labels_change_no_weight(cora):
    labels, test = cora.labels.copy(), cora.splits[0].test
    labels[test] = (labels[test] + 1) % 7
    run, relabelled = (fit(GCN(epochs=20), data) for data in (cora, replace(cora, labels=labels)))
    assert_equal(run.params, relabelled.params)
    assert run.test_score != relabelled.test_score


@pytest.mark.slow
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
