"""Models as students write them, right and wrong."""

from dataclasses import dataclass

import numpy as np

from minignn.engine import dropout, linear, propagate, relu
from minignn.graph import propagation_matrix
from minignn.models import Base, ignore


def smooth(H, *, P):
    Z = P @ H

    def backward(dZ):
        return P @ dZ  # the mistake

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class Student(Base):
    hidden: int = 16

    def shapes(self, n_features, n_classes):
        return {"W1": (n_features, self.hidden), "W2": (self.hidden, n_classes)}


class ForgetsTheTranspose(Student):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, first_back = linear(X, params["W1"])
        Z, smooth_back = smooth(S, P=P)
        H, relu_back = relu(Z)
        logits, out_back = linear(H, params["W2"])

        def backward(dlogits):
            dH, dW2 = out_back(dlogits)
            _, dW1 = first_back(smooth_back(relu_back(dH)))
            return {"W1": dW1, "W2": dW2}

        return logits, backward


class ForgetsTheSkip(Student):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, first_back = linear(X, params["W1"])
        PS, propagate_back = propagate(S, P=P)
        H, relu_back = relu(PS + S)
        logits, out_back = linear(H, params["W2"])

        def backward(dlogits):
            dH, dW2 = out_back(dlogits)
            dZ = relu_back(dH)
            dS = propagate_back(dZ)
            _, dW1 = first_back(dS)
            return {"W1": dW1, "W2": dW2}

        return logits, backward


class ForgetsDropout(Student):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, first_back = linear(X, params["W1"])
        D, _ = dropout(H, rate=self.dropout, rng=rng)
        logits, out_back = linear(D, params["W2"])

        def backward(dlogits):
            dD, dW2 = out_back(dlogits)
            return {"W1": first_back(dD)[1], "W2": dW2}

        return logits, backward


class PlainNumPy:
    """It calls no op, and does not inherit from Base."""

    lr, epochs, patience = 0.01, 10, 10

    def init(self, n_features, n_classes, rng, dtype=np.float32):
        return {"U": rng.normal(size=(n_features, 4)), "V": rng.normal(size=(4, n_classes))}

    def operator(self, A, rng=None):
        return propagation_matrix(A)

    def decay(self, name):
        return 0.0

    def forward(self, p, X, P, rng=None):
        F = P @ X
        H = np.tanh(F @ p["U"])

        def back(g):
            dZ = g @ p["V"].T * (1 - H**2)
            return {"U": F.T @ dZ, "V": H.T @ g}

        return H @ p["V"], back
