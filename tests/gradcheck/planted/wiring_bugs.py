"""Models whose ops are right and whose wiring is not. A comment marks each wrong line."""

import inspect
from dataclasses import dataclass

import numpy as np

from minignn.engine import linear, propagate, relu, tanh
from minignn.models import Base, ignore


@dataclass(frozen=True, kw_only=True)
class Square(Base):
    hidden: int = 3

    def shapes(self, n_features, n_classes):
        d = self.hidden
        return {"W_in": (n_features, d), "W1": (d, d), "W2": (d, d), "W_out": (d, n_classes)}


class NotReversed(Square):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        backs = []
        for name in ("W1", "W2"):
            Z, linear_back = linear(H, params[name])
            H, relu_back = relu(Z)
            backs.append((name, linear_back, relu_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(dlogits):
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            for name, linear_back, relu_back in backs:  # slip
                dZ = relu_back(dH)
                dH, grads[name] = linear_back(dZ)
            _, grads["W_in"] = in_back(dH)
            return grads

        return logits, backward


class Swapped(Square):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H0, in_back = linear(X, params["W_in"], is_data=True)
        H1, first_back = linear(H0, params["W1"])
        H2, second_back = linear(H1, params["W2"])
        logits, out_back = linear(H2, params["W_out"])

        def backward(dlogits):
            dH2, dW_out = out_back(dlogits)
            dH1, dW2 = second_back(dH2)
            dH0, dW1 = first_back(dH1)
            _, dW_in = in_back(dH0)
            return {"W_in": dW_in, "W1": dW2, "W2": dW1, "W_out": dW_out}  # slip

        return logits, backward


class SharedWeight(Square):
    def shapes(self, n_features, n_classes):
        return {"W_in": (n_features, n_classes), "W": (n_classes, n_classes)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        backs = []
        for _ in range(3):
            Z, linear_back = linear(H, params["W"])
            H, tanh_back = tanh(Z)
            backs.append((linear_back, tanh_back))

        def backward(dH):
            dW = np.zeros_like(params["W"])
            for linear_back, tanh_back in reversed(backs):
                dH, dW_l = linear_back(tanh_back(dH))
                dW = dW_l  # slip
            return {"W_in": in_back(dH)[1], "W": dW}

        return H, backward


class OtherOpsBackward(Square):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H0, in_back = linear(X, params["W_in"], is_data=True)
        Z1, first_back = linear(H0, params["W1"])
        H1, _first_relu_back = relu(Z1)
        Z2, second_back = linear(H1, params["W2"])
        H2, second_relu_back = relu(Z2)
        logits, out_back = linear(H2, params["W_out"])

        def backward(dlogits):
            dH2, dW_out = out_back(dlogits)
            dZ2 = second_relu_back(dH2)
            dH1, dW2 = second_back(dZ2)
            dZ1 = second_relu_back(dH1)  # slip
            dH0, dW1 = first_back(dZ1)
            _, dW_in = in_back(dH0)
            return {"W_in": dW_in, "W1": dW1, "W2": dW2, "W_out": dW_out}

        return logits, backward


class DropsAnEarlyTerm(Square):
    """The slip comes before several gradients that are right."""

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H0, in_back = linear(X, params["W_in"], is_data=True)
        H1, first_back = linear(H0, params["W1"])
        H2, second_back = linear(H1, params["W2"])
        logits, out_back = linear(H2 + H0, params["W_out"])

        def backward(dlogits):
            dH, dW_out = out_back(dlogits)  # slip: H0's share of dH is not kept
            dH, dW2 = second_back(dH)
            dH, dW1 = first_back(dH)
            _, dW_in = in_back(dH)
            return {"W_in": dW_in, "W1": dW1, "W2": dW2, "W_out": dW_out}

        return logits, backward


class ScalesAfterTheOp(Square):
    """What `propagate_back` is handed is not the derivative by its output, and that is no slip."""

    def shapes(self, n_features, n_classes):
        return {"W": (n_features, n_classes)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, linear_back = linear(X, params["W"], is_data=True)
        Z, propagate_back = propagate(S, P=P)

        def backward(dlogits):
            dS = propagate_back(dlogits)
            dS = 0.9 * dS + 0.9 * dlogits  # slip
            _, dW = linear_back(dS)
            return {"W": dW}

        return 0.9 * Z + 0.1 * S, backward


def line_of_slip(cls):
    lines, first = inspect.getsourcelines(cls)
    return first + next(i for i, line in enumerate(lines) if "# slip" in line)


# Each model, and the first array that is wrong.
FIRST_WRONG = {
    NotReversed: "dZ",
    Swapped: "dW2",
    SharedWeight: "dW",
    OtherOpsBackward: "dZ1",
    DropsAnEarlyTerm: "dH",
    ScalesAfterTheOp: "dS",
}
