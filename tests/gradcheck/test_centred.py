import subprocess
import sys

import numpy as np

from minignn.gradcheck import centred_difference, has_kink, numerical_gradient


def test_the_error_falls_as_the_square_of_the_step():
    coarse, fine = (centred_difference(np.exp, h) - 1 for h in (1e-2, 1e-3))
    assert np.isclose(coarse / fine, 100, rtol=1e-3)


def test_a_number_gives_a_gradient_and_an_array_a_jacobian():
    X, W = np.arange(6).reshape(2, 3), np.array([1.0, -2, 3])
    assert np.allclose(numerical_gradient(lambda X: np.sum(X**2), X), 2 * X)
    assert np.allclose(numerical_gradient(lambda W: X @ W, W), X)
    assert np.isclose(numerical_gradient(np.sin, 0.0), 1)


def test_kinks_are_marked_and_curves_are_not():
    slopes = numerical_gradient(lambda x: abs(x).sum(), [-2, 0, 3], mark_kinks=True)
    assert np.allclose(slopes, [-1, np.nan, 1], equal_nan=True)
    assert has_kink(lambda t: np.array([abs(t), 9 * t**2, t])).tolist() == [True, False, False]


def test_importing_it_does_not_load_the_rest_of_the_checker():
    script = "import sys, minignn.gradcheck.centred; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if ".gradcheck." in name] == ["minignn.gradcheck.centred"]
