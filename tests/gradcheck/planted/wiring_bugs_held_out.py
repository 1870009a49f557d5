"""Twenty slips in the wiring of a backward pass. A model wrote them without sight of the checker.

Each has one marked line, whose comment gives the mended line.
"""

from dataclasses import dataclass

import numpy as np

from minignn.engine import (
    concatenate,
    dense,
    dropout,
    elu,
    identity_map,
    initial_residual,
    layer_norm,
    linear,
    maximum,
    pair_norm,
    propagate,
    relu,
    sigmoid,
    tanh,
)
from minignn.models.base import Base, ignore


@dataclass(frozen=True, kw_only=True)
class Stack(Base):
    """The shapes of an input layer, some square layers and an output layer."""

    layers: int = 3
    hidden: int = 3

    def shapes(self, n_features, n_classes):
        d = self.hidden
        middle = {f"W{i}": (d, d) for i in range(self.layers)}
        return {"W_in": (n_features, d), **middle, "W_out": (d, n_classes)}


class OverwrittenSum(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H0, in_back = linear(X, params["W_in"], is_data=True)
        H, backs = H0, []
        for i in range(self.layers):
            PH, p_back = propagate(H, P=P)
            S, r_back = initial_residual(PH, H0, alpha=0.2)
            Z, m_back = identity_map(S, params[f"W{i}"], beta=0.4)
            H, a_back = relu(Z)
            backs.append((p_back, r_back, m_back, a_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(dlogits):
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            dH0 = np.zeros_like(dH)
            for i in reversed(range(self.layers)):
                p_back, r_back, m_back, a_back = backs[i]
                dS, grads[f"W{i}"] = m_back(a_back(dH))
                dPH, part = r_back(dS)
                dH0 = part  # slip: dH0 += part
                dH = p_back(dPH)
            dH0 = dH0 + dH
            _, grads["W_in"] = in_back(dH0)
            return grads

        return logits, backward


class ForwardOrder(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        tape = []
        for i in range(self.layers):
            S, w_back = linear(H, params[f"W{i}"])
            Z, p_back = propagate(S, P=P)
            H, a_back = tanh(Z)
            tape.append((f"W{i}", w_back, p_back, a_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(g):
            grads = {}
            g, grads["W_out"] = out_back(g)
            for entry in tape:  # slip: for entry in reversed(tape):
                name, w_back, p_back, a_back = entry
                g = a_back(g)
                g = p_back(g)
                g, grads[name] = w_back(g)
            grads["W_in"] = in_back(g)[1]
            return grads

        return logits, backward


class StaleMask(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        drops, backs = [], []
        for i in range(self.layers):
            D, drop_back = dropout(H, rate=self.dropout, rng=rng)
            S, w_back = linear(D, params[f"W{i}"])
            H, p_back = propagate(S, P=P)
            drops.append(drop_back)
            backs.append((w_back, p_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(dlogits):
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            for i in reversed(range(self.layers)):
                w_back, p_back = backs[i]
                dS = p_back(dH)
                dD, grads[f"W{i}"] = w_back(dS)
                dH = drop_back(dD)  # slip: dH = drops[i](dD)
            _, grads["W_in"] = in_back(dH)
            return grads

        return logits, backward


class MissedSkip(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = dense(X, params["W_in"], rate=self.dropout, rng=rng, is_data=True)
        backs = []
        for i in range(self.layers):
            S, w_back = linear(H, params[f"W{i}"])
            Z, p_back = propagate(S, P=P)
            F, a_back = relu(Z)
            H = H + F
            backs.append((w_back, p_back, a_back))
        logits, out_back = linear(H, params["W_out"])

        def backward(dlogits):
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            for i in reversed(range(self.layers)):
                w_back, p_back, a_back = backs[i]
                dS = p_back(a_back(dH))
                dbranch, grads[f"W{i}"] = w_back(dS)
                dH = dbranch  # slip: dH = dH + dbranch
            _, grads["W_in"] = in_back(dH)
            return grads

        return logits, backward


class ShiftedJump(Stack):
    def shapes(self, n_features, n_classes):
        wide = (self.layers * self.hidden, n_classes)
        return {**super().shapes(n_features, n_classes), "W_out": wide}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        Hs, backs = [], []
        for i in range(self.layers):
            PH, p_back = propagate(H, P=P)
            Z, w_back = linear(PH, params[f"W{i}"])
            H, a_back = elu(Z)
            Hs.append(H)
            backs.append((p_back, w_back, a_back))
        J, join_back = concatenate(*Hs)
        logits, out_back = linear(J, params["W_out"])

        def backward(dlogits):
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            dHs = join_back(dJ)
            dH = 0
            for i in reversed(range(self.layers)):
                p_back, w_back, a_back = backs[i]
                dH = dH + dHs[i - 1]  # slip: dH = dH + dHs[i]
                dPH, grads[f"W{i}"] = w_back(a_back(dH))
                dH = p_back(dPH)
            _, grads["W_in"] = in_back(dH)
            return grads

        return logits, backward


class MirroredKeys(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H, in_back = linear(X, params["W_in"], is_data=True)
        backs = []
        for i in range(self.layers):
            Z, w_back = linear(H, params[f"W{i}"])
            H, a_back = tanh(Z)
            backs.append((w_back, a_back))
        S, out_back = linear(H, params["W_out"])
        logits, p_back = propagate(S, P=P, steps=2)

        def backward(dlogits):
            dH, dW_out = out_back(p_back(dlogits))
            dWs = []
            for w_back, a_back in reversed(backs):
                dH, dW = w_back(a_back(dH))
                dWs.append(dW)  # slip: dWs.insert(0, dW)
            grads = {f"W{i}": dW for i, dW in enumerate(dWs)}
            _, dW_in = in_back(dH)
            return {"W_in": dW_in, **grads, "W_out": dW_out}

        return logits, backward


class OneHopShort(Stack):
    def shapes(self, n_features, n_classes):
        return {"W": (n_features, n_classes), "b": (n_classes,)}

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        H0, w_back = dense(X, params["W"], params["b"], rate=self.dropout, rng=rng, is_data=True)
        H, backs = H0, []
        for _ in range(self.layers):
            PH, p_back = propagate(H, P=P)
            H, r_back = initial_residual(PH, H0, alpha=0.1)
            backs.append((p_back, r_back))

        def backward(dH):
            dH0 = np.zeros_like(dH)
            last = self.layers - 1
            for k in range(last, 0, -1):  # slip: for k in range(last, -1, -1):
                p_back, r_back = backs[k]
                dPH, part = r_back(dH)
                dH0 += part
                dH = p_back(dPH)
            _, dW, db = w_back(dH0 + dH)
            return {"W": dW, "b": db}

        return H, backward


class WrongLastLayer(Stack):
    def forward(self, params, X, P, rng=None, *, watch=ignore):
        names = ["W_in", *(f"W{i}" for i in range(self.layers)), "W_out"]
        H, w_backs, p_backs, a_backs = X, {}, {}, {}
        last = len(names) - 1
        for i, name in enumerate(names):
            S, w_backs[i] = linear(H, params[name], is_data=i == 0)
            H, p_backs[i] = propagate(S, P=P)
            if i < last:
                H, a_backs[i] = relu(H)

        def backward(dH):
            grads = {}
            for i in range(last, -1, -1):
                if 0 < i < last:  # slip: if i < last:
                    dH = a_backs[i](dH)
                dS = p_backs[i](dH)
                dH, grads[names[i]] = w_backs[i](dS)
            return grads

        return H, backward


def swapped_order(H, W, *, P):
    S, w_back = linear(H, W)
    Z, p_back = propagate(S, P=P)
    out, a_back = relu(Z)

    def backward(dout):
        dS = a_back(p_back(dout))  # slip: dS = p_back(a_back(dout))
        dH, dW = w_back(dS)
        return dH, dW

    return out, backward


def swapped_unpacking(H, H0, W, *, P):
    PH, p_back = propagate(H, P=P)
    S, r_back = initial_residual(PH, H0, alpha=0.2)
    Z, m_back = identity_map(S, W, beta=0.3)

    def backward(dZ):
        dS, dW = m_back(dZ)
        dH0, dPH = r_back(dS)  # slip: dPH, dH0 = r_back(dS)
        dH = p_back(dPH)
        return dH, dH0, dW

    return Z, backward


def tied_weights(H, W, *, P):
    S1, first_back = linear(H, W)
    Z, p_back = propagate(S1, P=P)
    A, a_back = tanh(Z)
    out, second_back = linear(A, W)

    def backward(dout):
        dA, dW = second_back(dout)
        dZ = a_back(dA)
        dS1 = p_back(dZ)
        dH, dW_first = first_back(dS1)
        dW = dW_first  # slip: dW = dW + dW_first
        return dH, dW

    return out, backward


def gate_product(H, W, V, *, P):
    U, v_back = linear(H, V)
    G, gate_back = sigmoid(U)
    S, w_back = linear(H, W)
    M, p_back = propagate(S, P=P)

    def backward(dout):
        dM = dout * G
        dG = dout * S  # slip: dG = dout * M
        dS = p_back(dM)
        dU = gate_back(dG)
        dH_message, dW = w_back(dS)
        dH_gate, dV = v_back(dU)
        return dH_message + dH_gate, dW, dV

    return G * M, backward


def late_binding(H, W, *, P):
    H, w_back = linear(H, W)
    backs = []
    for _ in range(3):
        Z, pb = propagate(H, P=P)
        H, ab = tanh(Z)

        def step(g, pb=pb):  # slip: def step(g, pb=pb, ab=ab):
            return pb(ab(g))  # noqa: B023

        backs.append(step)

    def backward(g):
        for back in reversed(backs):
            g = back(g)
        return w_back(g)

    return H, backward


def copied_branch(H, W_self, W_near, *, P):
    own, self_back = linear(H, W_self)
    PH, p_back = propagate(H, P=P)
    near, near_back = linear(PH, W_near)
    out, a_back = elu(own + near)

    def backward(dout):
        dZ = a_back(dout)
        dH, dW_self = self_back(dZ)
        dPH, dW_near = self_back(dZ)  # slip: dPH, dW_near = near_back(dZ)
        dH = dH + p_back(dPH)
        return dH, dW_self, dW_near

    return out, backward


def skip_before_activation(H, W, *, P):
    S, w_back = linear(H, W)
    Z, p_back = propagate(S, P=P)
    out, a_back = relu(Z + H)

    def backward(dout):
        dZ = a_back(dout)
        dS = p_back(dZ)
        dH, dW = w_back(dS)
        dH += dout  # slip: dH += dZ
        return dH, dW

    return out, backward


def aliased_sum(H, W, V, *, P):
    A, v_back = linear(H, V)
    B, w_back = linear(A, W)
    C, p_back = propagate(A, P=P)
    out, a_back = tanh(A + B + C)

    def backward(dout):
        dZ = a_back(dout)
        dA = dZ  # slip: dA = dZ.copy()
        dA += p_back(dZ)
        part, dW = w_back(dZ)
        dA += part
        dH, dV = v_back(dA)
        return dH, dW, dV

    return out, backward


def forgotten_mean(H, W1, W2, *, P):
    heads, backs = [], []
    for W in (W1, W2):
        S, w_back = linear(H, W)
        Z, p_back = propagate(S, P=P)
        heads.append(Z)
        backs.append((w_back, p_back))
    out, a_back = elu(sum(heads) / len(heads))

    def backward(dout):
        dmean = a_back(dout)
        dhead = dmean  # slip: dhead = dmean / len(heads)
        dH, dWs = 0, []
        for w_back, p_back in backs:
            part, dW = w_back(p_back(dhead))
            dH = dH + part
            dWs.append(dW)
        return dH, *dWs

    return out, backward


def high_pass(H, W, *, P):
    S, w_back = linear(H, W)
    low, p_back = propagate(S, P=P)
    high = S - low
    out, max_back = maximum(low, high)

    def backward(dout):
        dlow, dhigh = max_back(dout)
        dlow = dlow + dhigh  # slip: dlow = dlow - dhigh
        dS = p_back(dlow)
        dS = dS + dhigh
        return w_back(dS)

    return out, backward


def swapped_return(H, W, g, b, *, P):
    S, w_back = linear(H, W)
    Z, p_back = propagate(S, P=P)
    N, norm_back = layer_norm(Z, g, b)
    out, a_back = tanh(N)

    def backward(dout):
        dN = a_back(dout)
        dZ, dg, db = norm_back(dN)
        dH, dW = w_back(p_back(dZ))
        return dH, dW, db, dg  # slip: return dH, dW, dg, db

    return out, backward


def shadowed_name(H, W, *, P):
    A, back = tanh(H)
    first_back = back
    S, w_back = linear(A, W)
    Z, p_back = propagate(S, P=P)
    out, back = pair_norm(Z)

    def backward(dout):
        dZ = back(dout)
        dS = p_back(dZ)
        dA, dW = w_back(dS)
        first_back(dA)  # slip: dA = first_back(dA)
        return dA, dW

    return out, backward


# Each case is a model's class, or a function with the shapes of its arrays.
CASES = [
    (OverwrittenSum, None),
    (ForwardOrder, None),
    (StaleMask, None),
    (MissedSkip, None),
    (ShiftedJump, None),
    (MirroredKeys, None),
    (OneHopShort, None),
    (WrongLastLayer, None),
    (swapped_order, [(5, 3), (3, 2)]),
    (swapped_unpacking, [(5, 3), (5, 3), (3, 3)]),
    (tied_weights, [(5, 3), (3, 3)]),
    (gate_product, [(5, 3), (3, 2), (3, 2)]),
    (late_binding, [(5, 3), (3, 2)]),
    (copied_branch, [(5, 3), (3, 2), (3, 2)]),
    (skip_before_activation, [(5, 3), (3, 3)]),
    (aliased_sum, [(5, 3), (2, 2), (3, 2)]),
    (forgotten_mean, [(5, 3), (3, 2), (3, 2)]),
    (high_pass, [(5, 3), (3, 2)]),
    (swapped_return, [(5, 3), (3, 4), (4,), (4,)]),
    (shadowed_name, [(5, 3), (3, 2)]),
]
