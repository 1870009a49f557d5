"""A checkpoint runs its function twice. That must be harmless, or be refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minignn import InputError, engine

H = np.arange(6.0).reshape(3, 2)
MEAN = np.zeros(2)


def in_a_global(H):
    MEAN[:] = 0.9 * MEAN + 0.1 * H.mean(axis=0)
    return engine.tanh(H)


def in_an_argument(H, *, state):
    state["mean"] = 0.9 * state["mean"] + 0.1 * H.mean(axis=0)
    return engine.tanh(H)


def in_a_closure():
    mean = 0.0

    def op(H):
        nonlocal mean
        mean = 0.9 * mean + 0.1 * float(H.mean())
        return engine.tanh(H)

    return op


class InAnAttribute:
    mean = 0

    def __call__(self, H):
        self.mean = 0.9 * self.mean + 0.1 * H.mean(axis=0)
        return engine.tanh(H)


@pytest.mark.parametrize(
    ("op", "constants"),
    [
        (in_a_global, {}),
        (lambda H: in_a_global(H), {}),
        (in_an_argument, {"state": {"mean": 0}}),
        (in_a_closure(), {}),
        (InAnAttribute(), {}),
        (InAnAttribute().__call__, {}),
    ],
)
def test_a_running_mean_is_refused(op, constants):
    Z, backward = engine.checkpoint(op)(H, **constants)
    with pytest.raises(InputError, match="running mean"):
        backward(Z)


def test_counting_the_calls_or_watching_them_is_allowed():
    calls, latest = [], {}

    def watched(H):
        calls.append(H)
        latest["H"] = 2 * H
        return engine.tanh(H)

    for scale in (1, 2):
        Z, backward = engine.checkpoint(watched)(scale * H)
        assert_array_equal(backward(Z), engine.tanh(scale * H)[1](Z))
    assert len(calls) == 4


def test_a_random_state_is_replayed_too():
    def noisy(H, *, rng):
        noise = rng.rand(*H.shape)
        return H * noise, lambda dZ: dZ * noise

    Z, backward = engine.checkpoint(noisy)(H, rng=np.random.RandomState(0))
    assert_array_equal(backward(H), Z)
    with pytest.raises(InputError, match="default_rng"):
        engine.checkpoint(engine.dropout)(H, rate=0.5, rng=np.random.RandomState(0))


def test_a_longdouble_is_compared_by_value_and_not_by_its_spare_bytes():
    fillers = iter([0, 255])

    def double(H):
        Z = np.full(H.nbytes, next(fillers), np.uint8).view(H.dtype).reshape(H.shape)
        return np.multiply(H, 2, out=Z), lambda dZ: 2 * dZ

    Z, backward = engine.checkpoint(double)(H.astype(np.longdouble))
    assert_array_equal(backward(Z), 4 * H)
    assert Z.dtype == np.longdouble
