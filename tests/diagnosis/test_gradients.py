"""An approximate gradient is reported, and the diagnosis goes on. A wrong one stops it."""

from dataclasses import dataclass

import numpy as np
import pytest

import minignn
from minignn.datasets.generators import block_model
from minignn.models import APPNP, GCN, SGC

BLOCKS = block_model(240, features=24)
slow = pytest.mark.slow


@dataclass(frozen=True, kw_only=True)
class Truncated(SGC):
    """Ten steps of PageRank, whose backward pass takes only `steps`."""

    steps: int = 3
    reach = None

    def forward(self, params, X, P, rng=None, *, watch=None):
        def pagerank(H0, P, steps):
            H = H0
            for _ in range(steps):
                H = 0.9 * (P @ H) + 0.1 * H0
            return H

        logits = pagerank(X @ params["W"], P, 10)
        return logits, lambda dlogits: {"W": X.T @ pagerank(dlogits, P.T, self.steps)}


def with_activation(activation, slope):
    class Activated(GCN):
        def forward(self, params, X, P, rng=None, *, watch=None):
            Z = P @ (X @ params["W1"])
            PH = P @ activation(Z)

            def backward(dlogits):
                dZ = slope(Z) * (P.T @ dlogits @ params["W2"].T)
                return {"W1": X.T @ (P.T @ dZ), "W2": PH.T @ dlogits}

            return PH @ params["W2"], backward

    return Activated(epochs=60)


class OneStepBack(APPNP):
    """Several arrays are off, so the checker names no one kind of mistake."""

    def forward(self, params, X, P, rng=None, **options):
        short = APPNP(layers=1, hidden=self.hidden, dropout=0)
        return super().forward(params, X, P, **options)[0], short.forward(params, X, P)[1]


STRAIGHT_THROUGH = with_activation(np.sign, lambda Z: 1 - np.tanh(Z) ** 2)


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(Truncated(), marks=slow),
        pytest.param(OneStepBack(hidden=8, epochs=60), marks=slow),
        pytest.param(Truncated(steps=0), marks=slow),
        pytest.param(STRAIGHT_THROUGH, marks=slow),
    ],
)
def test_an_approximate_gradient_that_trains_well_is_said_to_be_so(model):
    diagnosis = minignn.diagnose(model, BLOCKS, workers=1)
    assert diagnosis.gradients.wrong and not diagnosis.gradients.nearly_right
    assert diagnosis.causes == [] and diagnosis.original.val_score > 0.9
    assert "approximate" in diagnosis.headline and "check_model" in diagnosis.command


@slow
def test_another_fault_is_found_behind_an_approximate_gradient():
    diagnosis = minignn.diagnose(Truncated(lr=1e-7), BLOCKS, workers=1)
    assert diagnosis.causes == ["learning rate"]
    assert "The gradient is approximate" in str(diagnosis)


@slow
def test_a_forgotten_mask_is_no_approximation():
    model = with_activation(lambda Z: np.maximum(Z, 0), np.ones_like)
    assert minignn.diagnose(model, BLOCKS).causes == ["wrong gradient"]


@slow
@pytest.mark.parametrize("factor", [0, 0.9, 2])
def test_a_lost_factor_is_no_approximation(factor):
    model = with_activation(np.tanh, lambda Z: factor * (1 - np.tanh(Z) ** 2))
    assert minignn.diagnose(model, BLOCKS).causes == ["wrong gradient"]


@slow
def test_a_mistake_that_this_graph_hides_is_no_approximation():
    class WrongOnSmallGraphs(Truncated):
        def forward(self, params, X, P, rng=None, *, watch=None):
            return Truncated(steps=3 if X.shape[0] < 20 else 10).forward(params, X, P)

    assert minignn.diagnose(WrongOnSmallGraphs(), BLOCKS).causes == ["wrong gradient"]
