"""Solution to the assignment, "Build your own GCNII". Run it to draw the depth plot."""

import math

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import datasets

# Stage 1: the operator


def propagation_matrix(A):
    with_loops = A + sp.eye_array(A.shape[0])
    scale = sp.diags_array(with_loops.sum(axis=1) ** -0.5)
    return sp.csr_array(scale @ with_loops @ scale)


# Stage 2: the ops


def propagate(H, *, P):
    def backward(dZ):
        return P.T @ dZ

    return P @ H, backward


def linear(H, W, b):
    def backward(dZ):
        return dZ @ W.T, H.T @ dZ, dZ.sum(axis=0)

    return H @ W + b, backward


def relu(Z):
    active = Z > 0

    def backward(dH):
        return dH * active

    return Z * active, backward


def dropout(H, *, rate, rng):
    if rng is None:
        return H, lambda dZ: dZ
    keep = rng.random(H.shape) >= rate

    def backward(dZ):
        return dZ * keep / (1 - rate)

    return H * keep / (1 - rate), backward


# Stage 3: the loss


def softmax_cross_entropy(logits, *, labels, nodes):
    Z = logits[nodes] - logits[nodes].max(axis=1, keepdims=True)  # (m, k); exp cannot overflow
    log_p = Z - np.log(np.exp(Z).sum(axis=1, keepdims=True))
    right = np.arange(len(nodes)), labels[nodes]

    def backward(dloss=1.0):
        error = np.exp(log_p)
        error[right] -= 1
        dlogits = np.zeros_like(logits)
        dlogits[nodes] = dloss * error / len(nodes)
        return dlogits

    return -log_p[right].mean(), backward


# Stage 4: Adam


class Adam:
    def __init__(self, params, *, lr, decay):
        self.lr, self.decay, self.t = lr, decay, 0
        self.m = {name: np.zeros_like(W) for name, W in params.items()}
        self.v = {name: np.zeros_like(W) for name, W in params.items()}

    def step(self, params, grads):
        self.t += 1
        stepped = {}
        for name, W in params.items():
            g = grads[name] + self.decay * W
            self.m[name] = 0.9 * self.m[name] + 0.1 * g
            self.v[name] = 0.999 * self.v[name] + 0.001 * g**2
            m_hat = self.m[name] / (1 - 0.9**self.t)
            v_hat = self.v[name] / (1 - 0.999**self.t)
            stepped[name] = W - self.lr * m_hat / (np.sqrt(v_hat) + 1e-8)
        return stepped


# Stage 5: the model and its reverse loop


def gcnii(params, X, *, P, alpha, betas, rate, rng):
    Z, in_back = linear(X, params["W_in"], params["b_in"])
    H0, first_relu_back = relu(Z)

    H, saved = H0, []
    for l, beta in enumerate(betas, 1):
        W = params[f"W{l}"]
        M = (1 - beta) * np.eye(len(W)) + beta * W
        PH, propagate_back = propagate(H, P=P)
        S = (1 - alpha) * PH + alpha * H0
        H, relu_back = relu(S @ M)
        saved.append((l, beta, M, S, propagate_back, relu_back))

    D, dropout_back = dropout(H, rate=rate, rng=rng)
    logits, out_back = linear(D, params["W_out"], params["b_out"])

    def backward(dlogits):
        grads = {}
        dD, grads["W_out"], grads["b_out"] = out_back(dlogits)
        dH = dropout_back(dD)

        dH0 = np.zeros_like(H0)
        for l, beta, M, S, propagate_back, relu_back in reversed(saved):
            dZ = relu_back(dH)
            grads[f"W{l}"] = beta * (S.T @ dZ)
            dS = dZ @ M.T
            dH0 += alpha * dS  # every layer read H0
            dH = propagate_back((1 - alpha) * dS)
        dH0 += dH  # H0 was also the first layer's H

        _, grads["W_in"], grads["b_in"] = in_back(first_relu_back(dH0))
        return grads

    return logits, backward


# Stage 6: training, and the depth plot


def initial_params(n_features, hidden, n_classes, layers, rng):
    def glorot(rows, columns):
        limit = math.sqrt(6 / (rows + columns))
        return rng.uniform(-limit, limit, (rows, columns))

    params = {"W_in": glorot(n_features, hidden), "b_in": np.zeros(hidden)}
    params |= {f"W{l}": glorot(hidden, hidden) for l in range(1, layers + 1)}
    params |= {"W_out": glorot(hidden, n_classes), "b_out": np.zeros(n_classes)}
    return params


def accuracy(params, X, labels, nodes, *, P, alpha, betas):
    logits, _ = gcnii(params, X, P=P, alpha=alpha, betas=betas, rate=0.0, rng=None)
    return np.mean(logits[nodes].argmax(axis=1) == labels[nodes])


def train(X, labels, train_nodes, val_nodes, *, P, alpha, betas, seed=0):
    rng = np.random.default_rng(seed)
    params = initial_params(X.shape[1], 32, labels.max() + 1, len(betas), rng)
    adam = Adam(params, lr=0.02, decay=5e-4)
    best, best_params = -1, params
    for _ in range(100):
        logits, model_back = gcnii(params, X, P=P, alpha=alpha, betas=betas, rate=0.5, rng=rng)
        _, loss_back = softmax_cross_entropy(logits, labels=labels, nodes=train_nodes)
        params = adam.step(params, model_back(loss_back(1.0)))

        score = accuracy(params, X, labels, val_nodes, P=P, alpha=alpha, betas=betas)
        if score > best:
            best, best_params = score, params
    return best_params


def depth_plot(data, depths):
    X, labels, split = data.features, data.labels, data.splits[0]
    P = propagation_matrix(data.adjacency)
    scores = {"GCNII": [], "GCN": []}
    for layers in depths:
        betas = [math.log(0.5 / l + 1) for l in range(1, layers + 1)]
        models = {
            "GCNII": {"P": P, "alpha": 0.2, "betas": betas},
            "GCN": {"P": P, "alpha": 0.0, "betas": [1.0] * layers},
        }
        for name, model in models.items():
            params = train(X, labels, split.train, split.val, **model)
            scores[name].append(100 * accuracy(params, X, labels, split.test, **model))
            print(f"{name} with {layers} layers: {scores[name][-1]:.1f}%")

    figure, ax = plt.subplots()
    for name, line in scores.items():
        ax.plot(depths, line, marker="o", label=name)
    ax.set_xscale("log", base=2)
    ax.set_xticks(depths, labels=depths)
    ax.set(xlabel="layers", ylabel="test accuracy (%)", ylim=(0, 100))
    ax.legend()
    return figure


if __name__ == "__main__":
    depth_plot(datasets.load("cora"), [2, 4, 8, 16, 32, 64]).savefig("depth.png")
