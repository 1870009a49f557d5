"""Models with a slip that hides at an ordinary input, or in the wiring. `slip=False` mends each."""

from dataclasses import dataclass

import numpy as np

from minignn.engine import linear, propagate, relu
from minignn.models import Base, ignore


@dataclass(frozen=True, kw_only=True)
class Small(Base):
    slip: bool = True

    def shapes(self, n_features, n_classes):
        return {"W": (n_features, n_classes)}


class Gain(Small):
    """logits = (P X W) ⊙ g, where g starts at 1."""

    def init(self, n_features, n_classes, rng, dtype=np.float32):
        return super().init(n_features, n_classes, rng, dtype) | {"g": np.ones(n_classes, dtype)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        T, g = P @ X @ params["W"], params["g"]

        def backward(dlogits):
            dT = dlogits if self.slip else dlogits * g
            return {"W": (P @ X).T @ dT, "g": (dlogits * T).sum(axis=0)}

        return T * g, backward


class Share(Small):
    """logits = (1 - a) P S + a S, where a starts at 1/2."""

    def init(self, n_features, n_classes, rng, dtype=np.float32):
        return super().init(n_features, n_classes, rng, dtype) | {"a": np.array(0.5, dtype)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, a = X @ params["W"], params["a"]

        def backward(dT):
            own = 1 - a if self.slip else a
            dS = (1 - own) * (P.T @ dT) + own * dT
            return {"W": X.T @ dS, "a": np.sum(dT * (S - P @ S))}

        return (1 - a) * (P @ S) + a * S, backward


class Capped(Small):
    """logits = min(max(Z, 0), 6)."""

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        Z = P @ X @ params["W"]
        mask = (Z > 0) & (self.slip | (Z < 6))
        return Z.clip(0, 6), lambda dH: {"W": (P @ X).T @ (dH * mask)}


class MeanOrOwn(Small):
    """The mean of the neighbours, where a node with none keeps its own row."""

    def normalise(self, A):
        return A

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, degrees = X @ params["W"], P.sum(axis=1)[:, None]
        alone, divisor = degrees == 0, np.where(degrees == 0, 1, degrees)

        def backward(dZ):
            dS = P.T @ (dZ / divisor) + (0 if self.slip else alone * dZ)
            return {"W": X.T @ dS}

        return P @ S / divisor + alone * S, backward


class SkipWhenSquare(Small):
    """A hidden layer that adds its input whenever the shapes allow it."""

    hidden = 7

    def shapes(self, n_features, n_classes):
        return {"W": (n_features, self.hidden), "V": (self.hidden, n_classes)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, V = X @ params["W"], params["V"]
        skips = V.shape[0] == V.shape[1]

        def backward(dZ):
            dH = dZ @ V.T + (dZ if skips and not self.slip else 0)
            return {"W": X.T @ dH, "V": H.T @ dZ}

        return H @ V + (H if skips else 0), backward


HIDDEN = [Gain, Share, Capped, MeanOrOwn, SkipWhenSquare]


@dataclass(frozen=True, kw_only=True)
class Miswired(Base):
    """A GCN whose backward skips "relu" or "propagate", or runs its loop in "forward order"."""

    slip: str = ""
    hidden: int = 4

    def shapes(self, n_features, n_classes):
        d = self.hidden
        return {"W_in": (n_features, d), "W1": (d, d), "W2": (d, d), "W_out": (d, n_classes)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        X, _ = propagate(X, P=P)  # X is data, so this backward is rightly never called
        H, in_back = linear(X, params["W_in"], is_data=True)
        backs = []
        for l in ("W1", "W2"):
            S, linear_back = linear(H, params[l])
            Z, propagate_back = propagate(S, P=P)
            H, relu_back = relu(Z)
            H = H + 0.1
            backs.append((l, linear_back, propagate_back, relu_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(dlogits):
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            order = backs if self.slip == "forward order" else reversed(backs)
            for l, linear_back, propagate_back, relu_back in order:
                dZ = dH if self.slip == "relu" else relu_back(dH)
                dS = dZ if self.slip == "propagate" else propagate_back(dZ)
                dH, grads[l] = linear_back(dS)
            return grads | {"W_in": in_back(dH)[1]}

        return logits, backward
