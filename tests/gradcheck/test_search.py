"""The search over inputs: `check_model`, `search` and `falsify`."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import strategies as st

from minignn import InputError, check_gradients, check_model, engine, falsify
from minignn.gradcheck import cases, search, strategies
from minignn.graph import is_symmetric
from minignn.models import GCN, ignore
from minignn.models.gcn import graph_convolution
from tests.gradcheck.planted.model_bugs import HIDDEN, Capped, Gain, MeanOrOwn, Small
from tests.gradcheck.planted.model_bugs_held_out import SLIPS

FIRST_OR_ALL = [
    range(1),
    pytest.param(range(1, 20), marks=[pytest.mark.slow, pytest.mark.exhaustive]),
]


@pytest.mark.parametrize("seeds", FIRST_OR_ALL, ids=["seed 0", "19 more"])
@pytest.mark.parametrize("cls", HIDDEN)
def test_a_slip_that_hides_at_one_input_is_found_and_its_mended_twin_passes(cls, seeds):
    for seed in seeds:
        report = check_model(cls(), seed=seed)
        assert report.wrong and report.backward_is_wrong and not report.nearly_right, seed
        assert check_model(cls(slip=False), seed=seed).ok, seed


@pytest.mark.slow
@pytest.mark.parametrize("name", SLIPS)
def test_so_is_each_slip_that_was_written_without_sight_of_the_search(name):
    wrong, mended = SLIPS[name]
    for seed in range(2):
        report = check_model(wrong, seed=seed)
        assert report.wrong and not report.nearly_right and check_model(mended, seed=seed).ok


def test_a_failure_is_the_smallest_and_can_be_run_again():
    report = check_model(MeanOrOwn())
    given = report.failing_input
    assert given["A"].shape == given["X"].shape == (1, 1) and given["n_classes"] == 1
    assert "The smallest failing input:\n  A = [[0]]" in str(report) and not report.tried
    constants = {name: copy.deepcopy(given[name]) for name in ("X", "P", "rng")}
    assert check_gradients(MeanOrOwn().forward, given["params"], constants=constants).wrong


def test_a_given_graph_and_features_are_kept_while_the_parameters_move(path_graph):
    X = np.full((3, 2), 2.0)
    given = check_model(Capped(), path_graph, X, n_classes=4).failing_input
    assert np.array_equal(given["X"], X) and given["params"]["W"].shape == (2, 4)
    assert "on a graph of 3 nodes." in check_model(Gain(slip=False), path_graph, X).tried


def test_a_pass_says_what_was_tried_and_which_gradients_were_always_zero():
    class Idle(Small):
        def shapes(self, n_features, n_classes):
            return {"W": (n_features, n_classes), "unused": (2,)}

        def forward(self, params, X, P, rng=None, *, watch=ignore):
            if len(X) == 1:
                raise ValueError("needs two nodes")
            return X @ params["W"], lambda dZ: {"W": X.T @ dZ, "unused": np.zeros(2)}

    report = check_model(Idle())
    assert report.ok and report.tried in str(report) and "\n" not in report.tried
    assert "Tried 56 inputs" in report.tried and "Skipped 6" in report.tried
    assert "2 to 130 nodes (directed, weighted, with isolated nodes)" in report.tried
    assert report.tried.endswith("The gradient of `unused` was zero throughout.")
    assert "zero throughout" not in check_model(GCN()).tried


def test_cases_are_fresh_seeded_and_smallest_first():
    first = cases(3)[-1]
    drawn = first.normal(2)
    first.P.data[:] = first.A.data[:] = 0
    again = cases(3)[-1]
    assert np.array_equal(again.normal(2), drawn) and again.P.sum() and again.A.sum()
    assert [case.n for case in cases()] == sorted(case.n for case in cases())


def untransposed(H, *, P):
    return P @ H, lambda dZ: P @ dZ


def test_search_takes_a_function_of_the_case():
    def inputs(case):
        return {"H": case.normal(case.n, case.d)}, {"P": case.P}

    report = search(untransposed, inputs)
    assert (report.case.n, report.case.A.nnz, report.mistake.kind) == (2, 1, "transpose")
    assert search(engine.propagate, inputs).ok


def test_the_hint_comes_from_an_input_that_is_large_enough_to_tell():
    def one_term(Z):
        return (Z**2).sum(axis=0) + Z, lambda dH: dH

    report = falsify(one_term, Z="n d")
    assert report.failing_input["Z"].size == 1 and report.mistake.kind == "term"
    assert "larger input" in str(report)


@pytest.mark.slow
def test_falsify_passes_a_graph_convolution_and_finds_the_smallest_asymmetric_graph():
    assert falsify(graph_convolution, H="n d", W="d k", P="operator", rate=strategies.rates).ok
    for P in ("operator", "graph", strategies.operators()):
        given = falsify(untransposed, H="n d", P=P).failing_input
        assert given["H"].shape == (2, 1) and not is_symmetric(given["P"])


def test_a_wrong_shape_is_found_on_the_smallest_input_that_has_it():
    def squeezed(H, b):
        return H + b, lambda dZ: (dZ, dZ.sum(axis=0).squeeze())  # only if there is one column

    def transposed(H):
        return 2 * H, lambda dZ: 2 * dZ.T

    for report, shape in [
        (falsify(squeezed, H="n d", b="d"), (1, 1)),
        (falsify(transposed, H="n d"), (2, 1)),
    ]:
        assert report.mistake.kind == "shape" and report.failing_input["H"].shape == shape


def test_falsify_shrinks_what_a_strategy_draws():
    def power(Z, *, k):
        return Z**k, lambda dH: dH * min(k, 4) * Z ** (k - 1)

    assert falsify(power, Z="n", k=st.integers(1, 9)).failing_input["k"] == 5


def test_falsify_takes_settings_and_operators_by_position_too():
    def layer(H, P, activate, alpha, b=None, slip=False):
        def backward(dZ):
            return (alpha if slip else 1 - alpha) * (P.T @ dZ) + alpha * dZ

        return activate((1 - alpha) * (P @ H) + alpha * H), backward

    given = {"H": "n d", "P": "operator", "activate": np.positive}
    assert falsify(layer, **given, alpha=0.5, slip=True).ok  # where the slip does no harm
    assert falsify(layer, **given, alpha=strategies.shares, slip=True).wrong


@pytest.mark.slow
def test_falsify_fits_arguments_to_one_another():
    labels = strategies.FromCase(lambda case: case.rng.integers(case.k, size=case.n))
    nodes = strategies.FromCase(lambda case: np.arange(case.n))
    assert falsify(engine.softmax_cross_entropy, logits="n k", labels=labels, nodes=nodes).ok
    assert falsify(engine.propagate_edges, w="nnz", H="n 2", P="operator").ok
    assert falsify(engine.concatenate, H1="n d", H2="n m").ok


def test_falsify_needs_a_gradient_for_each_array_but_the_data():
    assert falsify(lambda data: (2 * data, lambda dH: 2 * dH), data="n d").ok
    assert falsify(engine.linear, H="n d", W="d k", is_data=True)["H"].verdict == "wrong"
    assert falsify(engine.linear, H="n d", W="d k", is_data=True, data=["H"]).ok
    assert falsify(lambda Z, c: (c * Z, lambda dH: c * dH), Z="n", c="")["c"].verdict == "wrong"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"H": "n d"}, "needs P"),
        ({"H": "n d", "P": "operator", "step": 2}, "did you mean 'steps'"),
        ({"H": "n, d", "P": "operator"}, "H is 'n, d', which is no shape"),
        ({"H": "n d", "P": "operater"}, "did you mean 'operator'"),
        ({"H": "n d", "P": "operator", "data": ["X"]}, "data.*'X'"),
        ({"H": "n d", "P": "operator", "steps": st.nothing()}, "no value"),
        ({"H": "n d", "P": "operator", "seed": -1}, "seed"),
    ],
)
def test_falsify_refuses_in_one_line(arguments, words):
    with pytest.raises(InputError, match=words):
        falsify(engine.propagate, **arguments)


@pytest.mark.exhaustive
@pytest.mark.slow
def test_falsify_repeats_itself_and_leaves_no_files(tmp_path):
    code = (
        "import minignn; from hypothesis import strategies as st;"
        "f = lambda Z, *, c, word: (c * Z, lambda d: min(c, 3.3) * d);"
        "print(minignn.falsify(f, Z='n d', c=st.floats(0, 9), word=st.text()))"
    )
    run = [sys.executable, "-c", code]
    first, second = (subprocess.check_output(run, cwd=tmp_path, text=True) for _ in range(2))
    assert "FAILED" in first and first == second and not list(tmp_path.iterdir())
