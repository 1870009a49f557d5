"""Thirty models whose backward passes have one slip each, which hides at a special point.

They are model-written, without sight of the checker. Each docstring says where the slip hides, and
`mended=True` gives the right twin.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from minignn.engine import dense, propagate
from minignn.models.base import Base, ignore

SLIPS = {}


def slip(name):
    """Enter a class in SLIPS, as a wrong model and a mended one."""

    def register(cls):
        SLIPS[name] = cls(), cls(mended=True)
        return cls

    return register


def softmax(Z):
    E = np.exp(Z - Z.max(axis=-1, keepdims=True))
    return E / E.sum(axis=-1, keepdims=True)


def links(P):
    """A dense 0/1 matrix of each node's neighbours, without the node itself."""
    N = (P.toarray() != 0).astype(float)
    np.fill_diagonal(N, 0)
    return N


@dataclass(frozen=True, kw_only=True)
class Sandwich(Base):
    """logits = head(block(X W_in) W_out). A subclass replaces `block` or `head`.

    Their backward passes return the input's gradient, and a dict for the parameters in `extras`.
    """

    hidden: int = 4
    dropout: float = 0.0
    mended: bool = False

    def extras(self, n_classes):
        """The start values of further parameters. A tuple is a shape, to be drawn as usual."""
        return {}

    def shapes(self, n_features, n_classes):
        shapes = {"W_in": (n_features, self.hidden), "W_out": (self.hidden, n_classes)}
        for name, start in self.extras(n_classes).items():
            shapes[name] = start if isinstance(start, tuple) else start.shape
        return shapes

    def draw(self, name, shapes, rng):
        start = self.extras(shapes["W_out"][1]).get(name)
        return start if isinstance(start, np.ndarray) else super().draw(name, shapes, rng)

    def block(self, S, params, P, rng):
        Z, propagate_back = propagate(S, P=P)
        return Z, lambda dZ: (propagate_back(dZ), {})

    def head(self, Y, params):
        return Y, lambda dY: (dY, {})

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        S, in_back = dense(X, params["W_in"], rate=self.dropout, rng=rng, is_data=True)
        Z, block_back = self.block(S, params, P, rng)
        Y, out_back = dense(Z, params["W_out"], rate=self.dropout, rng=rng)
        logits, head_back = self.head(Y, params)

        def backward(dlogits):
            dY, head_grads = head_back(dlogits)
            dZ, dW_out = out_back(dY)
            dS, block_grads = block_back(dZ)
            _, dW_in = in_back(dS)
            return {"W_in": dW_in, "W_out": dW_out, **block_grads, **head_grads}

        return logits, backward


# Start values


@slip("gain_forgotten")
class GainForgotten(Sandwich):
    """The input's gradient omits the gain. Hides at its start value, 1."""

    def extras(self, n_classes):
        return {"gain": np.ones(self.hidden)}

    def block(self, S, params, P, rng):
        G = P @ S

        def backward(dZ):
            dG = dZ * params["gain"] if self.mended else dZ
            return P.T @ dG, {"gain": (dZ * G).sum(axis=0)}

        return G * params["gain"], backward


@slip("rezero_branch")
class RezeroBranch(Sandwich):
    """A residual branch omits tanh's slope. Hides while the branch's scale is 0."""

    def extras(self, n_classes):
        return {"a": np.zeros(1)}

    def block(self, S, params, P, rng):
        T = np.tanh(P @ S)

        def backward(dZ):
            dT = params["a"] * dZ
            dG = dT * (1 - T**2) if self.mended else dT
            return dZ + P.T @ dG, {"a": np.array([np.vdot(dZ, T)])}

        return S + params["a"] * T, backward


@slip("low_rank_scale")
class LowRankScale(Sandwich):
    """The first factor of a low-rank update omits the scale. Hides while the second is 0."""

    def extras(self, n_classes):
        return {"U": (self.hidden, 2), "V": np.zeros((2, self.hidden))}

    def block(self, S, params, P, rng):
        G, U, V, scale = P @ S, params["U"], params["V"], 2.0

        def backward(dZ):
            dlow = dZ @ V.T
            dU = (scale if self.mended else 1) * (G.T @ dlow)
            return P.T @ (dZ + scale * dlow @ U.T), {"U": dU, "V": scale * (G @ U).T @ dZ}

        return G + scale * G @ U @ V, backward


@slip("log_temperature")
class LogTemperature(Sandwich):
    """The chain rule stops short of exp(t). Hides at t = 0."""

    def extras(self, n_classes):
        return {"t": np.zeros(1)}

    def head(self, Y, params):
        scale = np.exp(params["t"])

        def backward(dZ):
            dscale = np.array([np.vdot(dZ, Y)])
            return dZ * scale, {"t": dscale * scale if self.mended else dscale}

        return Y * scale, backward


@slip("gate_sides_swapped")
class GateSidesSwapped(Sandwich):
    """A highway gate's g and 1 - g are swapped. Hides at g = 1/2."""

    def extras(self, n_classes):
        return {"gate": (self.hidden,)}

    def block(self, S, params, P, rng):
        g, G = 0.5 + 0.5 * np.tanh(params["gate"] / 2), P @ S

        def backward(dZ):
            far, near = (g, 1 - g) if self.mended else (1 - g, g)
            dgate = (dZ * (G - S)).sum(axis=0) * g * (1 - g)
            return P.T @ (far * dZ) + near * dZ, {"gate": dgate}

        return g * G + (1 - g) * S, backward


@slip("slope_before_bias")
class SlopeBeforeBias(Sandwich):
    """The slope is recomputed without the bias. Hides at a zero bias."""

    def extras(self, n_classes):
        return {"b": (self.hidden,)}

    def block(self, S, params, P, rng):
        G = P @ S

        def backward(dZ):
            dG = dZ * (1 - np.tanh(G + params["b"] if self.mended else G) ** 2)
            return P.T @ dG, {"b": dG.sum(axis=0)}

        return np.tanh(G + params["b"]), backward


@slip("prelu_constant")
class PreluConstant(Sandwich):
    """The leak became a parameter, and backward kept the constant. Hides at its start, 0.25."""

    def extras(self, n_classes):
        return {"leak": np.full(self.hidden, 0.25)}

    def block(self, S, params, P, rng):
        G = P @ S

        def backward(dZ):
            dG = dZ * np.where(G > 0, 1, params["leak"] if self.mended else 0.25)
            return P.T @ dG, {"leak": (dZ * np.minimum(G, 0)).sum(axis=0)}

        return np.where(G > 0, G, params["leak"] * G), backward


@slip("horner_reversed")
class HornerReversed(Sandwich):
    """Horner's rule takes the coefficients in the wrong order. Hides while they are equal."""

    def extras(self, n_classes):
        return {"c": np.full(3, 1 / 3)}

    def block(self, S, params, P, rng):
        c, powers = params["c"], [S, P @ S, P @ (P @ S)]

        def backward(dZ):
            dS = np.zeros_like(S)
            for coefficient in c[::-1] if self.mended else c:
                dS = P.T @ dS + coefficient * dZ
            return dS, {"c": np.array([np.vdot(dZ, power) for power in powers])}

        return np.tensordot(c, powers, axes=1), backward


@slip("softmax_plain_mean")
class SoftmaxPlainMean(Sandwich):
    """Softmax's backward subtracts an unweighted mean. Hides at uniform weights."""

    def extras(self, n_classes):
        return {"theta": (3,)}

    def block(self, S, params, P, rng):
        w, powers = softmax(params["theta"]), [S, P @ S, P @ (P @ S)]

        def backward(dZ):
            dw = np.array([np.vdot(dZ, power) for power in powers])
            dS = w[0] * dZ + P.T @ (w[1] * dZ + w[2] * (P.T @ dZ))
            return dS, {"theta": w * (dw - (w @ dw if self.mended else dw.mean()))}

        return np.tensordot(w, powers, axes=1), backward


@slip("abs_without_sign")
class AbsWithoutSign(Sandwich):
    """A step size is kept positive by abs, whose sign is omitted. Hides until it crosses 0."""

    def extras(self, n_classes):
        return {"step": np.ones(1)}

    def block(self, S, params, P, rng):
        step, change = np.abs(params["step"]), P @ S - S

        def backward(dZ):
            dstep = np.array([np.vdot(dZ, change)])
            if self.mended:
                dstep = dstep * np.sign(params["step"])
            return dZ + step * (P.T @ dZ - dZ), {"step": dstep}

        return S + step * change, backward


# Symmetries


@slip("identity_start_transpose")
class IdentityStartTranspose(Sandwich):
    """A square weight is not transposed. Hides while it is symmetric, as at its start, I."""

    def extras(self, n_classes):
        return {"M": np.eye(self.hidden)}

    def block(self, S, params, P, rng):
        G, M = P @ S, params["M"]

        def backward(dZ):
            return P.T @ (dZ @ (M.T if self.mended else M)), {"M": G.T @ dZ}

        return G @ M, backward


@slip("twin_weights")
class TwinWeights(Sandwich):
    """One branch goes back through the other's matrix. Hides while the two are equal."""

    def extras(self, n_classes):
        start = np.random.default_rng(0).uniform(-0.8, 0.8, (self.hidden, self.hidden))
        return {"own": start, "other": start.copy()}

    def block(self, S, params, P, rng):
        G = P @ S

        def backward(dZ):
            dG = dZ @ params["other" if self.mended else "own"].T
            return dZ @ params["own"].T + P.T @ dG, {"own": S.T @ dZ, "other": G.T @ dZ}

        return S @ params["own"] + G @ params["other"], backward


@slip("product_order")
class ProductOrder(Sandwich):
    """(U V).T is taken for U.T V.T. Hides while they commute, as V starts at I / 2."""

    def extras(self, n_classes):
        return {"U": (self.hidden, self.hidden), "V": np.eye(self.hidden) / 2}

    def block(self, S, params, P, rng):
        G, U, V = P @ S, params["U"], params["V"]

        def backward(dZ):
            dG = dZ @ V.T @ U.T if self.mended else dZ @ U.T @ V.T
            return P.T @ dG, {"U": G.T @ dZ @ V.T, "V": (G @ U).T @ dZ}

        return G @ U @ V, backward


@slip("solve_untransposed")
class SolveUntransposed(Sandwich):
    """PageRank's backward solves the forward system. Hides on a symmetric P."""

    def block(self, S, params, P, rng):
        M = np.eye(len(S)) - 0.5 * P.toarray()

        def backward(dZ):
            return np.linalg.solve(M.T if self.mended else M, dZ), {}

        return np.linalg.solve(M, S), backward


@slip("degree_wrong_side")
class DegreeWrongSide(Sandwich):
    """A mean divides by the sender's degree on the way back. Hides on a regular graph."""

    def block(self, S, params, P, rng):
        N = links(P) + np.eye(len(S))
        count = N.sum(axis=1, keepdims=True)

        def backward(dZ):
            return (N.T @ (dZ / count) if self.mended else N.T @ dZ / count), {}

        return N @ S / count, backward


# Saturated and rare branches


@slip("relu6_ceiling")
class Relu6Ceiling(Sandwich):
    """ReLU6 has plain ReLU's mask. Hides while every activation is below 6."""

    def block(self, S, params, P, rng):
        G = P @ S

        def backward(dZ):
            return P.T @ (dZ * ((G > 0) & (G < 6) if self.mended else G > 0)), {}

        return np.clip(G, 0, 6), backward


@slip("clipped_logits")
class ClippedLogits(Sandwich):
    """A safety clip has no mask. Hides while the logits are within 30 of zero."""

    def head(self, Y, params):
        def backward(dZ):
            return (dZ * (np.abs(Y) < 30) if self.mended else dZ), {}

        return np.clip(Y, -30, 30), backward


@slip("max_norm")
class MaxNorm(Sandwich):
    """Shrinking a long row is treated as a constant scale. Hides while norms are below 10."""

    def block(self, S, params, P, rng):
        G = P @ S
        norm = np.maximum(np.linalg.norm(G, axis=1, keepdims=True), 10)

        def backward(dZ):
            if self.mended:
                dZ = dZ - (norm > 10) * G * (dZ * G).sum(axis=1, keepdims=True) / norm**2
            return P.T @ (dZ * 10 / norm), {}

        return G * 10 / norm, backward


@slip("norm_floor")
class NormFloor(Sandwich):
    """A norm held at its floor still passes a gradient. Hides while norms are above 0.01."""

    def block(self, S, params, P, rng):
        G = P @ S
        norm = np.maximum(np.linalg.norm(G, axis=1, keepdims=True), 0.01)
        Z = G / norm

        def backward(dZ):
            along = (dZ * Z).sum(axis=1, keepdims=True)
            if self.mended:
                along = along * (norm > 0.01)
            return P.T @ ((dZ - Z * along) / norm), {}

        return Z, backward


@slip("tied_maximum")
class TiedMaximum(Sandwich):
    """Every winner of a max-pool gets the whole gradient. Hides unless nodes share features."""

    def block(self, S, params, P, rng):
        N = links(P) + np.eye(len(S))
        offered = np.where(N[:, :, None] > 0, S[None], -np.inf)
        Z = offered.max(axis=1)

        def backward(dZ):
            wins = offered == Z[:, None]
            share = wins / wins.sum(axis=1, keepdims=True) if self.mended else wins
            return (share * dZ[:, None]).sum(axis=0), {}

        return Z, backward


@slip("scaled_in_evaluation")
class ScaledInEvaluation(Sandwich):
    """Dropout's backward rescales even with dropout off. Hides in training."""

    def block(self, S, params, P, rng):
        keep = 1.0 if rng is None else rng.random(S.shape) >= 0.2
        scale = 1.0 if rng is None else 1 / 0.8

        def backward(dZ):
            return (P.T @ dZ) * keep * (scale if self.mended else 1 / 0.8), {}

        return P @ (S * keep * scale), backward


# Shapes and classes


@slip("heads_for_classes")
class HeadsForClasses(Sandwich):
    """A mean over three heads divides by the wrong axis's length. Hides with three classes."""

    def extras(self, n_classes):
        return {"gains": (3, n_classes)}

    def head(self, Y, params):
        gains = params["gains"]
        T = np.tanh(Y[:, None] * gains)  # (n, heads, classes)

        def backward(dZ):
            dU = dZ[:, None] * (1 - T**2) / T.shape[1 if self.mended else 2]
            return (dU * gains).sum(axis=1), {"gains": (dU * Y[:, None]).sum(axis=0)}

        return T.mean(axis=1), backward


@slip("shared_bias_mean")
class SharedBiasMean(Sandwich):
    """A bias that the classes share averages over them. Hides with a single class."""

    def extras(self, n_classes):
        return {"b": (1,)}

    def head(self, Y, params):
        def backward(dZ):
            columns = dZ.sum(axis=0)
            return dZ, {"b": np.array([columns.sum() if self.mended else columns.mean()])}

        return Y + params["b"], backward


@slip("chunks_overwritten")
class ChunksOverwritten(Sandwich):
    """Each chunk of rows overwrites the gradient. Hides on graphs of up to 32 nodes."""

    def block(self, S, params, P, rng):
        chunks = [slice(start, start + 32) for start in range(0, len(S), 32)]

        def backward(dZ):
            dS = np.zeros_like(S)
            for rows in chunks:
                part = P[rows].T @ dZ[rows]
                dS = dS + part if self.mended else part
            return dS, {}

        return np.vstack([P[rows] @ S for rows in chunks]), backward


# Special graphs and features


@slip("lonely_fallback")
class LonelyFallback(Sandwich):
    """A node with no neighbours keeps its row, but gets no gradient. Hides if there is none."""

    def block(self, S, params, P, rng):
        N = links(P)
        count = N.sum(axis=1, keepdims=True)
        mean = N / np.maximum(count, 1)

        def backward(dZ):
            dS = mean.T @ dZ
            return (dS + dZ * (count == 0) if self.mended else dS), {}

        return np.where(count == 0, S, mean @ S), backward


@slip("edge_weights_dropped")
class EdgeWeightsDropped(Sandwich):
    """Messages are weighted going forward, and not going back. Hides with unit weights."""

    def normalise(self, A):
        return sp.csr_array(A + sp.eye_array(A.shape[0]))

    def block(self, S, params, P, rng):
        edges = P.tocoo()
        Z = np.zeros_like(S)
        np.add.at(Z, edges.row, edges.data[:, None] * S[edges.col])

        def backward(dZ):
            dS, dM = np.zeros_like(S), dZ[edges.row]
            np.add.at(dS, edges.col, edges.data[:, None] * dM if self.mended else dM)
            return dS, {}

        return Z, backward


@slip("hub_cap")
class HubCap(Sandwich):
    """A mean of at most eight neighbours divides by them all going back. Hides with no hub."""

    def block(self, S, params, P, rng):
        N = links(P)
        kept = N * (N.cumsum(axis=1) <= 8)

        def count(M):
            return np.maximum(M.sum(axis=1, keepdims=True), 1)

        def backward(dZ):
            return dZ + kept.T @ (dZ / count(kept if self.mended else N)), {}

        return S + kept @ S / count(kept), backward


@slip("component_mean")
class ComponentMean(Sandwich):
    """Each component is centred, but backward centres the whole. Hides on a connected graph."""

    def block(self, S, params, P, rng):
        _, part = connected_components(sp.csr_array(links(P)), directed=False)
        together = part[:, None] == part
        mean = together / together.sum(axis=1, keepdims=True)

        def backward(dZ):
            return dZ - (mean.T @ dZ if self.mended else dZ.mean(axis=0)), {}

        return S - mean @ S, backward


@slip("one_way_return")
class OneWayReturn(Sandwich):
    """Two-hop echoes are removed going forward only. Hides if no edge runs both ways."""

    def block(self, S, params, P, rng):
        N = links(P) / 2
        echo = (N * N.T).sum(axis=1, keepdims=True)

        def backward(dZ):
            dS = dZ + N.T @ (N.T @ dZ)
            return (dS - echo * dZ if self.mended else dS), {}

        return S + N @ (N @ S) - echo * S, backward


@slip("binary_features")
class BinaryFeatures(Sandwich):
    """A factorisation machine uses X for X squared. Hides on features of 0 and 1."""

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        X, V = X.toarray() if sp.issparse(X) else X, params["W_in"]
        S = X @ V
        G = P @ (S + (S**2 - X**2 @ V**2) / 2)

        def backward(dlogits):
            dF = P.T @ (dlogits @ params["W_out"].T)
            dV = X.T @ (dF * (1 + S)) - V * ((X**2 if self.mended else X).T @ dF)
            return {"W_in": dV, "W_out": G.T @ dlogits}

        return G @ params["W_out"], backward
