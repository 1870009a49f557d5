import numpy as np
import pytest
from numpy.testing import assert_allclose

from minignn import engine


def test_decay_goes_through_adam_and_only_to_its_group():
    params = {"w": np.ones(1), "b": np.ones(1)}
    adam = engine.Adam(params, lr=0.01, decay={"w": 5e-4, "b": 0}.get)
    stepped = adam.step(params, {"w": np.zeros(1), "b": np.zeros(1)})
    assert_allclose(stepped["w"], 0.99, atol=1e-6)
    assert stepped["b"] == 1 and params["w"] == 1


def test_steps_match_the_papers_formula(rng):
    W, m, v = rng.standard_normal(5), 0, 0
    params = {"W": W}
    adam = engine.Adam(params, lr=0.1, decay=lambda name: 0.01)
    for t in range(1, 20):
        G = 1e-7 * rng.standard_normal(5)
        params = adam.step(params, {"W": G})
        g = G + 0.01 * W
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        W = W - 0.1 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    assert_allclose(params["W"], W, rtol=1e-10)


def test_initialisers_have_the_stated_spread(rng):
    for draw in (engine.glorot_uniform, engine.glorot_normal):
        assert draw((300, 100), rng).var() == pytest.approx(2 / 400, rel=0.03)
    assert np.abs(engine.fan_in_uniform((9999,), rng, fan_in=25)).max() == pytest.approx(0.2, 0.01)
