"""Backward passes with one mistake each, written by the checker's author."""

import numpy as np
import scipy.sparse as sp

from minignn.engine import dropout, softmax


def forgets_to_transpose(H, *, P):
    return P @ H, lambda dZ: P @ dZ


def forgets_to_transpose_square_weights(H, W):
    return H @ W, lambda dZ: (dZ @ W, H.T @ dZ)


def forgets_beta(S, W, *, beta):
    M = (1 - beta) * np.eye(len(W)) + beta * W
    return S @ M, lambda dZ: (dZ @ M.T, S.T @ dZ)


def forgets_dropout_scale(H, *, rate, rng):
    keep = rng.random(H.shape) >= rate
    return H * keep / (1 - rate), lambda dZ: dZ * keep


def flips_the_threshold_sign(Z, theta):
    H = np.sign(Z) * np.maximum(np.abs(Z) - theta, 0)
    return H, lambda dH: (dH * (H != 0), (dH * np.sign(H)).sum())


def flips_the_error(Z, *, target):
    return ((Z - target) ** 2).sum(), lambda dloss: 2 * dloss * (target - Z)


def forgets_the_inner_relu(W1, W2, *, X):
    H = np.maximum(X @ W1, 0)
    return H @ W2, lambda dZ: (X.T @ (dZ @ W2.T), H.T @ dZ)


def forgets_the_dropout_mask(H, *, rate, rng):
    return dropout(H, rate=rate, rng=rng)[0], lambda dZ: dZ / (1 - rate)


def forgets_the_skip(H, *, P):
    return P @ H + H, lambda dZ: P.T @ dZ


def softmax_with_only_its_diagonal(Z):
    return softmax(Z), lambda dS: dS * softmax(Z)


def softmax_returning_zeros(Z):
    return softmax(Z), np.zeros_like


def overwrites_a_reused_gradient(H0, *, P, steps):
    H = H0
    for _ in range(steps):
        H = 0.8 * (P @ H) + 0.2 * H0

    def backward(dH):
        for _ in range(steps):
            dH0 = 0.2 * dH
            dH = 0.8 * (P.T @ dH)
        return dH0 + dH

    return H, backward


def sums_the_loss(Z, *, labels):
    one_hot = np.eye(Z.shape[1])[labels]
    return -(np.log(softmax(Z)) * one_hot).sum(1).mean(), lambda d: d * (softmax(Z) - one_hot)


def centres_with_a_sum(H):
    return H - H.mean(axis=0), lambda dZ: dZ - dZ.sum(axis=0)


def leaves_the_bias_unsummed(H, b):
    return H + b, lambda dZ: (dZ, dZ)


def returns_too_few(H, W):
    return H @ W, lambda dZ: H.T @ dZ


def clips_its_input(Z):
    Z[Z < 0] = 0
    return Z, lambda dH: dH * (Z > 0)


def scales_the_upstream_in_place(Z):
    return 3 * Z, lambda dH: np.multiply(dH, 3, out=dH)


def makes_its_own_generator(H):
    keep = np.random.default_rng().random(H.shape) < 0.5
    return H * keep, lambda dZ: dZ * keep


def draws_again(H, *, rng):
    return H * (rng.random(H.shape) < 0.5), lambda dZ: dZ * (rng.random(H.shape) < 0.5)


def ignores_the_upstream(Z):
    return np.tanh(Z), lambda dH: 1 - np.tanh(Z) ** 2


def swaps_its_gradients(A, B):
    return A * B, lambda dZ: (dZ * A, dZ * B)


def differentiates_another_function(Z):
    return np.sin(Z), lambda dH: dH * np.exp(Z)


def cases(rng):
    H, H2, W, W2 = map(rng.standard_normal, [(7, 4), (7, 4), (4, 4), (4, 3)])
    P = sp.csr_array(rng.random((7, 7)) * (rng.random((7, 7)) < 0.4) + np.eye(7))
    return [
        ("transpose", forgets_to_transpose, (H,), {"P": P}),
        ("transpose", forgets_to_transpose_square_weights, (H, W), {}),
        ("factor", forgets_beta, (H, W), {"beta": 0.4}),
        ("factor", forgets_dropout_scale, (H,), {"rate": 0.3}),
        ("sign", flips_the_threshold_sign, (H, 0.3), {}),
        ("sign", flips_the_error, (H,), {"target": H2}),
        ("mask", forgets_the_inner_relu, (W, W2), {"X": H}),
        ("mask", forgets_the_dropout_mask, (H,), {"rate": 0.5}),
        ("term", forgets_the_skip, (H,), {"P": P}),
        ("term", softmax_with_only_its_diagonal, (H,), {}),
        ("term", softmax_returning_zeros, (H,), {}),
        ("term", overwrites_a_reused_gradient, (H,), {"P": P, "steps": 3}),
        ("mean", sums_the_loss, (H,), {"labels": rng.integers(4, size=7)}),
        ("mean", centres_with_a_sum, (H,), {}),
        ("shape", leaves_the_bias_unsummed, (H, H[0]), {}),
        ("shape", returns_too_few, (H, W), {}),
        ("mutation", clips_its_input, (H,), {}),
        ("mutation", scales_the_upstream_in_place, (H,), {}),
        ("randomness", makes_its_own_generator, (H,), {}),
        ("randomness", draws_again, (H,), {}),
        ("upstream", ignores_the_upstream, (H,), {}),
        ("order", swaps_its_gradients, (H, H2), {}),
        ("unknown", differentiates_another_function, (H,), {}),
    ]
