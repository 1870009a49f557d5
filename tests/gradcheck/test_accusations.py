"""A report blames only what is wrong, and names a mistake only on good evidence."""

import copy
from dataclasses import dataclass, field

import numpy as np
import pytest

from minignn import check_gradients, check_model, engine, falsify
from minignn.gradcheck import check_call, random_graph
from minignn.gradcheck.tracing.recording import record
from minignn.graph import propagation_matrix
from minignn.models import CheckpointedGCNII, FastGCN, Implicit, ignore
from minignn.models.dagnn import gate
from minignn.models.implicit import shrink
from tests.gradcheck.planted.model_bugs import Small

MORE = [pytest.mark.slow, pytest.mark.exhaustive]


@pytest.fixture(params=[0, *(pytest.param(s, marks=MORE) for s in range(1, 20))])
def seed(request):
    return request.param


@pytest.fixture
def normal(seed):
    return np.random.default_rng(seed).standard_normal


def affine(H, W, b):
    return H @ W + b, lambda dZ: (dZ @ W.T, None, dZ.sum(axis=0))


def test_none_passes_only_for_data_and_the_op_is_the_culprit(seed, normal):
    def layer(X, H, W, b):
        Y, first_back = engine.linear(X, H, is_data=True)
        Z, affine_back = affine(Y, W, b)

        def backward(dZ):
            dY, dW, db = affine_back(dZ)
            return *first_back(dY), dW, db

        return Z, backward

    X, H, W, b = normal((5, 4)), normal((4, 3)), normal((3, 2)), normal(2)
    report = check_gradients(affine, H, W, b, seed=seed)
    assert not report.ok and report["H"].ok and "data=['W']" in report["W"].mistake.hint
    assert check_gradients(affine, H, W, b, data=["W"], seed=seed).ok
    (culprit,) = check_gradients(layer, X, H, W, b, data=["X"], seed=seed).culprits
    assert (culprit.function, culprit.wiring, culprit.right) == ("affine", False, ("linear",))


def centre(X, *, running, reads=False):
    running *= 0.9
    running += 0.1 * X.mean()
    return X - X.mean(axis=0) - reads * running, lambda dZ: dZ - dZ.mean(axis=0)


def test_a_constant_that_changes_but_is_not_read_gets_a_note(seed, normal):
    X, constants = normal((5, 3)), {"running": np.zeros(1)}
    report = check_gradients(centre, X, constants=constants, seed=seed)
    assert report.ok and report.notes == (
        "The constant running changed in place. The output does not read it.",
    )
    report = check_gradients(centre, X, constants=constants | {"reads": True}, seed=seed)
    assert report.mistake.kind == "mutation" and not report.backward_is_wrong


@dataclass(frozen=True, kw_only=True)
class Centred(Small):
    running: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        Z, centre_back = centre(X @ params["W"], running=self.running, reads=self.slip)
        return Z, lambda dZ: {"W": X.T @ centre_back(dZ)}


def test_so_does_a_models_running_mean(seed):
    report = check_model(Centred(slip=False), seed=seed)
    assert report.ok and "changes self.running" in report.notes[0]
    assert check_model(Centred(slip=True), seed=seed).mistake.kind == "state"


def loosely_solved(B, W, *, P, tol=1e-4):
    """H = tanh(P H W + B), by iteration until the change is below tol."""

    def solve(step, H):
        while np.abs((new := step(H)) - H).max() > tol:
            H = new
        return new

    H = solve(lambda H: np.tanh(P @ H @ W + B), 0 * B)

    def backward(dH):
        dB = solve(lambda G: (dH + P.T @ G @ W.T) * (1 - H**2), 0 * B)
        return dB, (P @ H).T @ dB

    return H, backward


def test_a_loosely_solved_fixed_point_is_nearly_right_with_no_named_mistake(seed, normal):
    A = random_graph(6, np.random.default_rng(seed)).sign()
    B, W, constants = normal((6, 3)), normal((3, 3)), {"P": propagation_matrix(A)}
    W *= 0.7 / np.linalg.norm(W, 2)
    report = check_gradients(loosely_solved, B, W, constants=constants, seed=seed)
    assert not report.ok and report.nearly_right and report.mistake.kind == "nearly right"
    assert "off by about" in str(report) and "is wrong" not in str(report)
    assert check_gradients(loosely_solved, B, W, constants=constants | {"tol": 1e-14}).ok


@pytest.mark.slow
def test_the_search_does_not_accuse_an_iteration_where_it_stops_early():
    """On a part of the graph where B is 0, a tiny change in B does not delay the last step."""

    def pagerank(B, *, P):
        def step(H, B):
            return 0.9 * (P @ H) + 0.1 * B, lambda dZ: (0.9 * (P.T @ dZ), 0.1 * dZ)

        return engine.fixed_point(B, step=step, start=0 * B)

    def loose(B, W, *, P):
        W_small, shrink_back = shrink(W)
        H, backward = loosely_solved(B, 0.7 * W_small, P=P)
        return H, lambda dH: (backward(dH)[0], shrink_back(0.7 * backward(dH)[1]))

    report = falsify(pagerank, B="n d", P="operator")
    assert report.ok or report.nearly_right, report
    assert falsify(loose, B="n d", W="d d", P="operator").nearly_right


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cls", "settings"),
    [(Implicit, {"alpha": 0.9}), (CheckpointedGCNII, {"layers": 3, "block": 2})],
)
def test_a_backward_that_is_repeated_or_recomputed_is_not_accused(cls, settings):
    class Doubled(cls):
        def forward(self, params, X, P, rng=None, *, watch=ignore):
            logits, backward = super().forward(params, X, P, rng)
            return 2 * logits, backward

    assert check_model(cls(hidden=2, **settings)).ok
    (culprit,) = check_model(Doubled(hidden=2, **settings)).culprits
    assert culprit.file == __file__ and not culprit.unchecked


def test_a_wrong_op_is_found_inside_a_checkpoint_or_a_fixed_point(rng):
    def halve(H, B):
        return H / 2 + B, lambda dZ: (dZ / 3, dZ)

    def solved(B):
        return engine.fixed_point(B, step=halve, start=0 * B, tol=1e-12)

    H, B = rng.standard_normal((2, 3))
    for report in check_gradients(engine.checkpoint(halve), H, B), check_gradients(solved, B):
        assert report.culprit.function == "halve"


def test_a_backward_iteration_that_diverges_is_traced_to_its_step(rng):
    def halve(H, B):
        return H / 2 + B, lambda dZ: (2 * dZ, dZ)

    constants = {"step": halve, "start": np.zeros(3), "max_steps": 100}
    report = check_gradients(engine.fixed_point, rng.standard_normal(3), constants=constants)
    assert report.backward_is_wrong and report.culprit.function == "halve"


def test_an_input_outside_the_domain_blames_no_function():
    report = check_gradients(lambda x: (np.log(x), lambda d: d / x), [-1.0, 1.0])
    assert not report.ok and report.culprit is None and "domain" in str(report)


def test_a_mask_that_is_drawn_again_is_called_a_wrong_mask(seed, normal):
    def dropout(H, *, rate, rng):
        keep, later = rng.random(H.shape) >= rate, copy.deepcopy(rng)
        return H * keep, lambda dZ: dZ * (copy.deepcopy(later).random(H.shape) >= rate)

    report = check_gradients(dropout, normal((8, 5)), constants={"rate": 0.5}, seed=seed)
    assert report.mistake.kind == "mask"


def test_a_saturated_sigmoid_whose_last_digit_is_magnified_is_not_called_wrong(seed, normal):
    """0.5 + 0.5 tanh is quantised near 0, though the tiny output looks precise."""
    for logit in (-33, -35, -37):
        for rows in (1, 3):
            Z, s = 30 * normal((rows, 2)), normal((2, 1))
            Z[0] += (logit - Z[0] @ s[:, 0]) * s[:, 0] / np.vdot(s, s)
            assert not check_gradients(gate, Z, s, seed=seed).wrong


def test_a_dict_of_operators_is_not_taken_for_parameters(rng):
    model = FastGCN(hidden=2)
    with record() as recording:
        P = model.operator(random_graph(4, rng))
        model.forward(model.init(3, 2, rng, float), rng.normal(size=(4, 3)), P, rng)
    assert not any(check_call(call).wrong for call in recording.steps[0].walk())
