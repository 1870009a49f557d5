"""`fit` saves work only where that cannot change the result, whoever wrote the model."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse as sp
from numpy._core._multiarray_umath import __cpu_dispatch__
from numpy.testing import assert_allclose, assert_array_equal

from minignn import fit
from minignn.datasets import Dataset, load
from minignn.engine import propagate
from minignn.graph import from_edges
from minignn.models import GCN, GCNII, MLP, MODELS, ignore, reach_of
from minignn.training.batches import batches


@dataclass(frozen=True, kw_only=True)
class Smoothed(MLP):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, mlp_back = super().forward(params, X, P, rng, watch=watch)
        logits, propagate_back = propagate(H, P=P, steps=2)
        return logits, lambda dlogits: mlp_back(propagate_back(dlogits))


@pytest.mark.slow
def test_an_mlp_that_learns_to_propagate_is_trained_on_the_graph():
    assert fit(Smoothed(), load("cora")).test_score > 0.81  # with MLP's reach of 0, it gets 0.57


def test_only_code_that_states_a_reach_has_one():
    class Stated(Smoothed):
        reach = 2

    class NewOperator(GCN):
        def normalise(self, A):
            return A @ A

    class NewLayer(GCNII):
        def convolve(self, l, H, H0, W, P):
            return super().convolve(l, H, H0, W, P @ P)

    @dataclass(frozen=True, kw_only=True)
    class NewSettings(GCN):
        layers: int = 3

        def decay(self, name):
            return 0.0

    @dataclass(frozen=True, kw_only=True)
    class CodeAsSetting(GCN):
        normalise: object = None

    class Grandchild(NewOperator):
        pass

    assert (reach_of(Stated()), reach_of(NewSettings())) == (2, 3)
    unknown = Smoothed(), NewOperator(), NewLayer(), Grandchild(), CodeAsSetting(normalise=abs)
    assert [reach_of(model) for model in (*unknown, object())] == [None] * 6


def test_the_built_in_models_keep_their_reach():
    hops = {"mlp": 0, "gcn": 2, "cheb": 4, "gcnii": 16, "gcnii-star": 16, "ngcn": 10, "roptv": 10}
    assert {name: reach_of(MODELS[name]()) for name in hops} == hops


def test_a_model_that_keeps_state_on_itself_is_never_run_in_two_threads():
    threads = set()

    class Remembering(GCNII):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            threads.add(threading.get_ident())
            logits, vars(self)["backward"] = super().forward(params, X, P, rng)
            return logits, lambda dlogits: self.backward(dlogits)

    settings, cora = {"layers": 4, "epochs": 8, "dropout": 0.0}, load("cora")
    own, built_in = fit(Remembering(**settings), cora), fit(GCNII(**settings), cora)
    assert threads == {threading.get_ident()}
    assert_allclose(own.history, built_in.history, rtol=1e-5)


@pytest.mark.slow
def test_a_seed_draws_the_same_with_the_processors_vector_paths_off():
    code = (
        "import minignn as m; model = m.models.GCNII(layers=3, drop_edge=0.5, lr=0.1, epochs=6)\n"
        "print(*(e.train_loss for e in m.fit(model, m.datasets.load('cora'), seed={}).history))"
    )

    def losses(seed, off):
        environment = {**os.environ, "NPY_DISABLE_CPU_FEATURES": " ".join(off)}
        command = [sys.executable, "-c", code.format(seed)]
        printed = subprocess.check_output(command, env=environment)
        return np.array(printed.split(), float)

    fast = losses(0, [])
    assert losses(0, __cpu_dispatch__) == pytest.approx(fast, rel=1e-5)
    assert losses(1, []) != pytest.approx(fast, rel=1e-3)


def _training_batch(model, rng):
    A = from_edges(rng.integers(30, size=(90, 2)), 30, weights=rng.random(90), directed=True)
    X = sp.random_array((30, 30), density=0.3, format="csr", rng=rng)
    data = Dataset(A, X, np.arange(30) % 2)
    ((graph,),) = batches(model, data, [np.arange(30)], np.float64)
    return graph, model.operator(A).toarray(), X.toarray()


@pytest.mark.parametrize("shape", [(30,), (30, 3), (30, 65)])
def test_prepared_matrices_and_their_copies_multiply_like_plain_ones(shape, rng):
    graph, P, X = _training_batch(GCN(), rng)
    H = rng.standard_normal(shape)
    for prepared, M in ((graph.P, P), (graph.X, X)):
        assert_array_equal(prepared @ H, sp.csr_array(M) @ H)
        assert_allclose(prepared.T @ H, M.T @ H)
        assert_allclose((2 * prepared)[[4, 1]] @ H, 2 * M[[4, 1]] @ H)
        assert_allclose((prepared @ prepared).toarray(), M @ M)


def test_a_users_model_may_give_its_operator_new_entries(rng):
    class Own(GCN):
        pass

    graph, P, _ = _training_batch(Own(), rng)
    H = rng.standard_normal((30, 3))
    for factor in (2, 4):
        graph.P.data = 2 * graph.P.data
        assert_allclose([graph.P @ H, graph.P.T @ H], [factor * P @ H, factor * P.T @ H])
