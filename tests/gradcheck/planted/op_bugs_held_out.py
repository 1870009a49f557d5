"""Twenty-seven faulty functions, written without sight of the gradient checker.

They are model-written imitations of students' mistakes, three of each of nine kinds. Each has a
correct forward formula and exactly one bug, which a comment marks. `cases` supplies the inputs.
"""

import numpy as np
import scipy.sparse as sp

# transpose: right on symmetric matrices only


def two_hops(H, *, P):
    """Z = P P H."""

    def backward(dZ):
        return P @ (P @ dZ)  # bug: should use P.T

    return P @ (P @ H), backward


def bilinear_decoder(H, W):
    """A score for every pair of nodes: S = H W Hᵀ."""

    def backward(dS):
        dH = dS @ H @ W + dS.T @ H @ W  # bug: the first W should be W.T
        return dH, H.T @ dS @ H

    return H @ W @ H.T, backward


def two_layer_gcn(X, W1, W2, *, P):
    """Z = P relu(P X W1) W2."""
    A = P @ (X @ W1)
    H = np.maximum(A, 0)

    def backward(dZ):
        dHW = P.T @ dZ
        dA = (dHW @ W2.T) * (A > 0)
        dXW = P @ dA  # bug: should be P.T, as in the second layer
        return dXW @ W1.T, X.T @ dXW, H.T @ dHW

    return P @ (H @ W2), backward


# factor: off by a constant


def dirichlet_energy(H, *, L):
    """trace(Hᵀ L H), for a symmetric Laplacian L."""
    LH = L @ H

    def backward(dloss):
        return dloss * LH  # bug: a quadratic form needs a factor of 2

    return np.sum(H * LH), backward


def dropout_gcn_layer(H, W, *, P, rate, rng):
    """Z = P dropout(H) W."""
    keep = np.ones(H.shape) if rng is None else rng.random(H.shape) >= rate
    scale = 1.0 if rng is None else 1 / (1 - rate)
    D = H * keep * scale

    def backward(dZ):
        dDW = P.T @ dZ
        dH = (dDW @ W.T) * keep  # bug: the scale 1 / (1 - rate) is missing
        return dH, D.T @ dDW

    return P @ (D @ W), backward


def gcnii_layer(H, H0, W, *, P, alpha, beta):
    """Z = S ((1 - beta) I + beta W), where S = (1 - alpha) P H + alpha H0."""
    S = (1 - alpha) * (P @ H) + alpha * H0

    def backward(dZ):
        dS = (1 - beta) * dZ + beta * dZ @ W.T
        dW = S.T @ dZ  # bug: should be multiplied by beta
        return (1 - alpha) * (P.T @ dS), alpha * dS, dW

    return (1 - beta) * S + beta * S @ W, backward


# sign: plus for minus, or minus for plus


def link_loss(scores, *, targets):
    """The mean binary cross-entropy of edge logits."""
    p = 1 / (1 + np.exp(-scores))

    def backward(dloss):
        return dloss * (targets - p) / scores.size  # bug: should be p - targets

    return np.mean(np.logaddexp(0, scores) - targets * scores), backward


def chebyshev_layer(H, W0, W1, W2, *, P):
    """Z = T0 W0 + T1 W1 + T2 W2, where T0 = H, T1 = P H and T2 = 2 P T1 - T0."""
    T1 = P @ H
    T2 = 2 * (P @ T1) - H

    def backward(dZ):
        dT2 = dZ @ W2.T
        dT1 = dZ @ W1.T + 2 * (P.T @ dT2)
        dH = dZ @ W0.T + P.T @ dT1 + dT2  # bug: dT2 should be subtracted
        return dH, H.T @ dZ, T1.T @ dZ, T2.T @ dZ

    return H @ W0 + T1 @ W1 + T2 @ W2, backward


def low_and_high_pass_layer(H, W_low, W_high, *, P):
    """Z = tanh(P H W_low + (H - P H) W_high)."""
    low = P @ H
    high = H - low
    Z = np.tanh(low @ W_low + high @ W_high)

    def backward(dZ):
        dA = dZ * (1 - Z**2)
        dlow, dhigh = dA @ W_low.T, dA @ W_high.T
        dW_high = (low - H).T @ dA  # bug: should be H - low
        return dhigh + P.T @ (dlow - dhigh), low.T @ dA, dW_high

    return Z, backward


# mask: gradient flows where the forward pass was cut off


def inverted_dropout(H, *, rate, rng):
    """Zero each entry with probability `rate`, and scale up the rest."""
    if rng is None:
        return H, lambda dZ: dZ
    keep = rng.random(H.shape) >= rate

    def backward(dZ):
        return dZ / (1 - rate)  # bug: not multiplied by keep

    return H * keep / (1 - rate), backward


def training_cross_entropy(logits, *, labels, train):
    """The mean cross-entropy over the nodes where `train` is True."""
    E = np.exp(logits - logits.max(axis=1, keepdims=True))
    p = E / E.sum(axis=1, keepdims=True)
    Y = np.eye(logits.shape[1])[labels]

    def backward(dloss):
        return dloss * (p - Y) / train.sum()  # bug: rows outside train should be zero

    return -(Y * np.log(p))[train].sum() / train.sum(), backward


def two_layer_gcn_with_bias(X, W1, b1, W2, *, P):
    """Z = P relu(P X W1 + b1) W2."""
    PX = P @ X
    PH = P @ np.maximum(PX @ W1 + b1, 0)

    def backward(dZ):
        dA = P.T @ (dZ @ W2.T)  # bug: the ReLU mask is never applied
        return P.T @ (dA @ W1.T), PX.T @ dA, dA.sum(axis=0), PH.T @ dZ

    return PH @ W2, backward


# term: one path of the chain rule is left out


def normalise_rows(H):
    """Each row divided by its length."""
    length = np.linalg.norm(H, axis=1, keepdims=True)

    def backward(dZ):
        return dZ / length  # bug: the term for the change in length is missing

    return H / length, backward


def residual_gcn_layer(H, W, *, P):
    """Z = H + relu(P H W)."""
    PH = P @ H
    A = PH @ W

    def backward(dZ):
        dA = dZ * (A > 0)
        dH = P.T @ (dA @ W.T)  # bug: the skip connection should add dZ
        return dH, PH.T @ dA

    return H + np.maximum(A, 0), backward


def attention_layer(H, W, a_self, a_other, *, P):
    """One graph attention head, over the stored entries of P."""
    G = H @ W
    raw = (G @ a_self)[:, None] + (G @ a_other)[None, :]
    slopes = np.where(raw > 0, 1.0, 0.2)
    E = np.exp(raw * slopes) * (P.toarray() != 0)
    weights = E / E.sum(axis=1, keepdims=True)

    def backward(dZ):
        dweights = dZ @ G.T
        draw = slopes * weights * (dweights - (dweights * weights).sum(axis=1, keepdims=True))
        dself, dother = draw.sum(axis=1), draw.sum(axis=0)
        dG = weights.T @ dZ + np.outer(dself, a_self)  # bug: lacks outer(dother, a_other)
        return dG @ W.T, H.T @ dG, G.T @ dself, G.T @ dother

    return weights @ G, backward


# mean: the forward pass averages, and the backward pass treats it as a sum


def squared_error(Z, *, targets, nodes):
    """The mean squared error over the rows in `nodes`."""
    error = Z[nodes] - targets[nodes]

    def backward(dloss):
        dZ = np.zeros_like(Z)
        dZ[nodes] = 2 * dloss * error  # bug: not divided by error.size
        return dZ

    return np.mean(error**2), backward


def sage_layer(H, W_self, W_neighbours, *, A):
    """Z = H W_self + M W_neighbours, where M is the mean over each node's neighbours."""
    degree = A.sum(axis=1)[:, None]
    M = (A @ H) / degree

    def backward(dZ):
        dM = dZ @ W_neighbours.T
        dH = dZ @ W_self.T + A.T @ dM  # bug: dM is not divided by the degree
        return dH, H.T @ dZ, M.T @ dZ

    return H @ W_self + M @ W_neighbours, backward


def graph_classifier(X, W1, W2, *, P):
    """The logits of a whole graph: a tanh layer, the mean over nodes, and a linear layer."""
    PX = P @ X
    H = np.tanh(PX @ W1)
    pooled = H.mean(axis=0)

    def backward(dlogits):
        dH = np.tile(W2 @ dlogits, (len(H), 1))  # bug: not divided by the number of nodes
        dA = dH * (1 - H**2)
        return P.T @ (dA @ W1.T), PX.T @ dA, np.outer(pooled, dlogits)

    return pooled @ W2, backward


# shape: a gradient is not shaped like its argument


def add_bias(H, b):
    """Z = H + b."""

    def backward(dZ):
        return dZ, dZ  # bug: db should be summed over the rows

    return H + b, backward


def gated_propagation(H, gate, *, P):
    """Z = gate P H + (1 - gate) H, for an (n, 1) gate."""
    PH = P @ H

    def backward(dZ):
        dgate = (dZ * (PH - H)).sum(axis=1)  # bug: (n,) for (n, 1), without keepdims
        return P.T @ (gate * dZ) + (1 - gate) * dZ, dgate

    return gate * PH + (1 - gate) * H, backward


def mlp_then_propagate(X, W1, W2, *, P):
    """Z = P relu(X W1) W2."""
    H = np.maximum(X @ W1, 0)

    def backward(dZ):
        dHW = P.T @ dZ
        dA = (dHW @ W2.T) * (H > 0)
        dW1 = dA.T @ X  # bug: (k, d) for (d, k); should be X.T @ dA
        return dA @ W1.T, dW1, H.T @ dHW

    return P @ (H @ W2), backward


# mutation: the caller's array is overwritten


def rectify(Z):
    """H = max(Z, 0)."""
    active = Z > 0
    H = Z
    H[~active] = 0  # bug: H is the caller's Z, not a copy
    return H, lambda dH: dH * active


def gin_layer(H, W, *, A, eps):
    """Z = ((1 + eps) H + A H) W."""
    messages = A @ H
    H *= 1 + eps  # bug: scales the caller's H
    S = H + messages

    def backward(dZ):
        dS = dZ @ W.T
        return (1 + eps) * dS + A.T @ dS, S.T @ dZ

    return S @ W, backward


def two_layer_embedding(X, W1, W2, *, P):
    """Z = tanh(P tanh(P X W1) W2)."""
    PX = P @ X
    H = np.tanh(PX @ W1)
    PH = P @ H
    Z = np.tanh(PH @ W2)

    def backward(dZ):
        dZ *= 1 - Z**2  # bug: overwrites the caller's dZ
        dA = (P.T @ (dZ @ W2.T)) * (1 - H**2)
        return P.T @ (dA @ W1.T), PX.T @ dA, PH.T @ dZ

    return Z, backward


# randomness: a draw is not frozen


def drop_node(H, *, rate, rng):
    """Zero each row with probability `rate`, and scale up the rest."""
    if rng is None:
        return H, lambda dZ: dZ

    def mask():
        return (rng.random((len(H), 1)) >= rate) / (1 - rate)

    def backward(dZ):
        return dZ * mask()  # bug: draws a new mask

    return H * mask(), backward


def drop_edge_layer(H, W, *, P, rate, rng):
    """Z = Q H W, where Q is P after dropout on its entries."""
    Q = P.copy()
    if rng is not None:
        draws = np.random.rand(Q.nnz)  # bug: the global generator, not rng  # noqa: NPY002
        Q.data *= (draws >= rate) / (1 - rate)
    QH = Q @ H

    def backward(dZ):
        return Q.T @ (dZ @ W.T), QH.T @ dZ

    return QH @ W, backward


def checkpointed_gcn(X, W1, W2, *, P, rate, rng):
    """Z = P dropout(relu(P X W1)) W2, recomputing the hidden layer to save memory."""

    def hidden():
        A = P @ (X @ W1)
        slopes = (A > 0).astype(A.dtype)
        if rng is not None:
            slopes *= (rng.random(A.shape) >= rate) / (1 - rate)
        return A * slopes, slopes

    def backward(dZ):
        H, slopes = hidden()  # bug: rng has moved on, so the dropout differs
        dHW = P.T @ dZ
        dXW = P.T @ ((dHW @ W2.T) * slopes)
        return dXW @ W1.T, X.T @ dXW, H.T @ dHW

    return P @ (hidden()[0] @ W2), backward


def cases(rng):
    """A list of (kind, function, arrays, constants). No two cases share an array."""
    n, d, h, k = 7, 4, 5, 3
    edges = (rng.random((n, n)) < 0.3) | np.eye(n, dtype=bool) | np.eye(n, k=1, dtype=bool)
    edges[1, 0] = False  # the edge (0, 1) goes one way, so the graph is never symmetric
    undirected = (edges | edges.T).astype(float)

    def normal(*shapes):
        return tuple(rng.normal(size=shape) for shape in shapes)

    def adjacency():
        return {"A": sp.csr_array(edges.astype(float))}

    def walk():
        return {"P": sp.csr_array(edges / edges.sum(axis=1, keepdims=True))}

    def noise(rate):
        return {"rate": rate, "rng": np.random.default_rng(1)}

    laplacian = {"L": sp.csr_array(np.diag(undirected.sum(axis=1)) - undirected)}
    links = {"targets": rng.integers(2, size=10).astype(float)}
    classes = {"labels": rng.integers(k, size=n), "train": np.arange(n) % 2 == 0}
    regression = {"targets": rng.normal(size=(n, k)), "nodes": np.array([0, 2, 3, 6])}
    strengths = {"alpha": 0.1, "beta": 0.4}
    layer, model = [(n, d), (d, k)], [(n, d), (d, h), (h, k)]

    return [
        ("transpose", two_hops, normal((n, d)), walk()),
        ("transpose", bilinear_decoder, normal((n, d), (d, d)), {}),
        ("transpose", two_layer_gcn, normal(*model), walk()),
        ("factor", dirichlet_energy, normal((n, d)), laplacian),
        ("factor", dropout_gcn_layer, normal(*layer), walk() | noise(0.3)),
        ("factor", gcnii_layer, normal((n, d), (n, d), (d, d)), walk() | strengths),
        ("sign", link_loss, normal(10), links),
        ("sign", chebyshev_layer, normal(*layer, (d, k), (d, k)), walk()),
        ("sign", low_and_high_pass_layer, normal(*layer, (d, k)), walk()),
        ("mask", inverted_dropout, normal((n, d)), noise(0.5)),
        ("mask", training_cross_entropy, normal((n, k)), classes),
        ("mask", two_layer_gcn_with_bias, normal((n, d), (d, h), h, (h, k)), walk()),
        ("term", normalise_rows, normal((n, d)), {}),
        ("term", residual_gcn_layer, normal((n, d), (d, d)), walk()),
        ("term", attention_layer, normal(*layer, k, k), walk()),
        ("mean", squared_error, normal((n, k)), regression),
        ("mean", sage_layer, normal(*layer, (d, k)), adjacency()),
        ("mean", graph_classifier, normal(*model), walk()),
        ("shape", add_bias, normal((n, d), d), {}),
        ("shape", gated_propagation, (*normal((n, d)), rng.random((n, 1))), walk()),
        ("shape", mlp_then_propagate, normal(*model), walk()),
        ("mutation", rectify, normal((n, d)), {}),
        ("mutation", gin_layer, normal(*layer), adjacency() | {"eps": 0.1}),
        ("mutation", two_layer_embedding, normal(*model), walk()),
        ("randomness", drop_node, normal((n, d)), noise(0.5)),
        ("randomness", drop_edge_layer, normal(*layer), walk() | noise(0.3)),
        ("randomness", checkpointed_gcn, normal(*model), walk() | noise(0.5)),
    ]
