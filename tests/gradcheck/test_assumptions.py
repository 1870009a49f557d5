"""What a right-looking pass may hide: sparse features, state, and a solver's tolerance."""

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import check_gradients, check_model, engine, explain, falsify
from minignn.course import mark
from minignn.gradcheck import strategies as st
from minignn.gradcheck import typical_case
from minignn.models import ignore
from tests.gradcheck.planted.model_bugs import Small


def convolve(X, W, *, P, slip=True):
    def backward(dZ):
        return None, X.T @ (P @ dZ if slip and sp.issparse(X) else P.T @ dZ)

    return P @ (X @ W), backward


class WrongIfSparse(Small):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        Z, back = convolve(X, params["W"], P=P, slip=self.slip)
        return Z, lambda dZ: {"W": back(dZ)[1]}


def test_a_slip_that_needs_sparse_features_is_found():
    report = check_model(WrongIfSparse())
    assert report.culprit.function == "convolve" and report.mistake.kind == "transpose"
    assert sp.issparse(report.failing_input["X"]) and "X is sparse" in str(report)
    mended = check_model(WrongIfSparse(slip=False))
    assert mended.ok and "sparse features" in mended.tried


@pytest.mark.slow
def test_falsify_and_explain_find_it_too():
    arguments = {"X": "n d", "W": "d k", "P": "operator", "data": ["X"]}
    assert falsify(convolve, **arguments).wrong and falsify(convolve, **arguments, slip=False).ok
    assert falsify(convolve, **arguments, slip=st.shares).wrong
    walk = explain(WrongIfSparse())
    assert [step.function for step in walk.wrong_steps] == ["convolve"] and walk.html()
    assert "X is a sparse matrix." in walk.notes and not explain(convolve, data=["X"]).ok


@pytest.mark.slow
def test_only_a_model_must_take_sparse_features():
    def dense_only(X, W):
        return X @ W, lambda dZ: (None, np.einsum("nd,nk->dk", X, dZ))

    class DenseOnly(Small):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            Z, back = dense_only(X, params["W"])
            return Z, lambda dZ: {"W": back(dZ)[1]}

    report = falsify(dense_only, X="n d", W="d k", data=["X"])
    assert report.ok and "sparse" not in report.tried
    assert "X is sparse" in str(check_model(DenseOnly()))


def tanh(Z):
    global OUTPUT
    OUTPUT = np.tanh(Z)
    return OUTPUT, lambda dH: dH * (1 - OUTPUT**2)


def relu_with_an_enclosed_mask():
    kept = {}

    def relu(Z):
        kept["mask"] = Z > 0
        return Z.clip(0), lambda dH: dH * kept["mask"]

    return relu


@pytest.mark.parametrize("op", [tanh, relu_with_an_enclosed_mask()])
@pytest.mark.parametrize("uses", [1, 2])
def test_an_op_that_keeps_state_is_the_culprit_however_often_it_is_used(op, uses):
    class Activated(Small):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            H, backs = X @ params["W"], []
            for _ in range(uses):
                H, back = op(H - 0.1)
                backs.append(back)

            def backward(dH):
                for back in reversed(backs):
                    dH = back(dH)
                return {"W": X.T @ dH}

            return H, backward

    report = check_model(Activated())
    assert report.mistake.kind == "state" and report.culprit.function == op.__name__


def test_falsify_and_the_marker_make_the_same_test():
    report = falsify(tanh, Z="n d")
    assert report.mistake.kind == "state" and "keeps state" in str(report)
    assert (result := mark(tanh)).status == "wrong" and result.kind == "state"


def test_a_kept_dropout_mask_and_a_reused_output_are_state_too(rng):
    kept, H = {"out": np.empty((4, 3))}, rng.standard_normal((4, 3))

    def dropout(H, *, rng):
        kept["mask"] = rng.random(H.shape) < 0.5
        return H * kept["mask"], lambda dZ: dZ * kept["mask"]

    def double(H):
        return np.multiply(2, H, out=kept["out"]), lambda dZ: 2 * dZ

    assert check_gradients(dropout, H).mistake.kind == "state"
    assert check_gradients(double, H).mistake.kind == "state"


def solved(X, *, P, slip=1.0, **options):
    def step(H, X):
        H, tanh_back = engine.tanh(0.5 * (P @ H) + X)
        return H, lambda dH: (0.5 * (P.T @ tanh_back(dH)), tanh_back(dH))

    H, fixed_point_back = engine.fixed_point(X, step=step, start=0 * X, contraction=0.5, **options)
    return H, lambda dH: slip * fixed_point_back(dH)


@pytest.mark.parametrize("tol", [1e-3, 0.3])
def test_a_loose_tolerance_limits_the_check_and_nothing_is_blamed(tol, rng):
    X, constants = rng.standard_normal((5, 2)), {"P": typical_case().P, "tol": tol}
    report = check_gradients(solved, X, constants=constants)
    assert report.nearly_right and not (report.ok or report.wrong or report.culprits)
    assert f"The tolerance limits the check: `fixed_point` was given tol={tol}" in str(report)
    report = check_gradients(solved, X, constants=constants | {"slip": 2.0})
    assert report.wrong and report.culprit.function == "solved"


@pytest.mark.slow
def test_the_search_and_the_walk_pass_the_default_tolerance_and_blame_no_other():
    assert falsify(solved, X="n d", P="operator").ok
    report = falsify(solved, X="n d", P="operator", tol=1e-3)
    assert report.mistake.kind == "tolerance" and not report.wrong
    walk = explain(solved, np.eye(5, 2), constants={"P": typical_case().P, "tol": 1e-3})
    assert not walk.wrong_steps and "tolerance limits the check" in str(walk)
