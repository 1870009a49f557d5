import cProfile
import sys
from functools import partial

import numpy as np
import pytest

from minignn.engine import dropout, identity, linear, propagate
from minignn.gradcheck.tracing.recording import BackwardCall, Call, record
from minignn.graph import from_edges
from minignn.models import MODELS

A = from_edges([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)], 4, directed=True)
X = np.random.default_rng(0).standard_normal((4, 3))


def layer(H, W, *, P, rng):
    D, dropout_back = dropout(H, rate=0.5, rng=rng)
    S, linear_back = linear(D, W)
    Z, propagate_back = propagate(S, P=P)

    def backward(dZ):
        dD, dW = linear_back(propagate_back(dZ))
        return dropout_back(dD), dW

    return Z, backward


def test_the_tree_has_names_places_values_and_order():
    W, dZ = np.ones((3, 2)), np.ones((4, 2))
    with record() as recording:
        Z, backward = layer(X, W, P=A, rng=np.random.default_rng(0))
        dH, _ = backward(dZ)
    call, back = recording.steps
    names = ["dropout", "linear", "propagate"]
    assert [child.function for child in call.children] == names
    assert [child.function for child in back.children] == names[::-1]
    assert (call.file, call.line) == (__file__, layer.__code__.co_firstlineno)
    assert [child.site.line - call.line for child in call.children] == [1, 2, 3]
    assert list(call.arguments) == ["H", "W", "P", "rng"]
    assert call.backward_calls == [back] and back.call is call
    assert np.array_equal(call.output, Z) and np.array_equal(back.output[0], dH)
    assert np.array_equal(back.upstream, dZ)
    assert call.children[1].output is call.children[2].arguments["H"] is call.variables["S"]
    starts = [step.started for step in recording.walk()]
    assert starts == sorted(starts) and call.finished < back.started


@pytest.mark.parametrize("name", MODELS)
def test_every_call_of_every_model_repeats_exactly(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    params, P = model.init(3, 2, rng, np.float64), model.operator(A)
    with record() as recording:
        logits, backward = model.forward(params, X, P, rng)
        backward(np.ones_like(logits))
    assert [type(step) for step in recording.steps] == [Call, BackwardCall]
    for call in recording.steps[0].walk():
        assert len(call.backward_calls) <= 1 or name == "implicit"  # it iterates backward too
        if isinstance(call.output, np.ndarray):
            assert np.array_equal(call.again()[0], call.output)


def test_later_changes_in_place_do_not_reach_the_recording():
    H = X.copy()
    with record() as recording:
        Z, _ = identity(H)
        Z += 1
        identity(Z)
    first, second = recording.steps
    assert np.array_equal(first.output, X) and np.array_equal(second.output, X + 1)


class Doubler:
    def forward(self, H):
        return 2 * H, self.backward

    def backward(self, dZ):
        return 2 * dZ


def scale_back(c, dZ):
    return c * dZ


@pytest.mark.parametrize(
    "op",
    [
        identity,
        lambda H: identity(H),
        lambda H: Doubler().forward(H),
        lambda H: (2 * H, partial(scale_back, np.full(1, 2.0))),
    ],
)
def test_backward_functions_that_look_alike_are_told_apart(op):
    with record() as recording:
        backs = [op(X)[1] for _ in range(3)]
        for i in (1, 0, 2):
            backs[i](X + i)
    for i, call in enumerate(recording.steps[:3]):
        for inner in call.walk():
            (back,) = inner.backward_calls
            assert np.array_equal(back.upstream, X + i)


def test_an_earlier_profiler_is_put_back_even_after_an_exception():
    def mine(frame, event, result):
        pass

    sys.setprofile(mine)
    try:
        with pytest.raises(ValueError), record():
            linear(X, X)
        assert sys.getprofile() is mine
    finally:
        sys.setprofile(None)

    with cProfile.Profile() as profile:
        with record():
            pass
        identity(X)
    assert any(entry.code is identity.__code__ for entry in profile.getstats())
