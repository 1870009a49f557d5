# %% [markdown]
# # 7. Identity mapping and GCNII
#
# **How can 64 layers of weights be trained, when a GCN of that depth learns nothing?**
#
# APPNP went deep by having no weights between its steps. GCNII (Chen et al. 2020) puts them back,
# but holds each layer's matrix close to the identity. We derive its whole backward pass, see why
# the identity matters, and train it at 64 layers.
#
# *You need:* [lesson 3](03_gcn_from_scratch.py) and [lesson 6](06_initial_residual.py).
#
# ## Predict
#
# Weight decay pulls every weight towards zero. Suppose that it wins, and every layer's $W$ becomes
# exactly 0. A GCN then outputs nothing at all. What does the layer below do?
#
# $$
# H_l = \sigma \Big( \big( (1 - \alpha) P H_{l-1} + \alpha H_0 \big)
# \big( (1 - \beta_l) I + \beta_l W_l \big) \Big), \qquad \beta_l = \ln(\lambda / l + 1)
# $$
#
# Here $\lambda$ is a setting, not an eigenvalue. We use $\alpha = 0.1$ and $\lambda = 0.5$.

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, check_model, datasets, engine, fit, graph, models, plots
from minignn.course import inner, numerical_gradient, panels, same, show, start_lesson
from minignn.datasets import generators
from minignn.models.gcnii import gcnii_convolution
from minignn.models.gcnii_star import gcnii_star_convolution

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# Break the layer into four steps. The second bracket, $M$, is the **identity mapping**.
#
# $$
# S = (1 - \alpha) P H + \alpha H_0, \qquad M = (1 - \beta) I + \beta W, \qquad Z = SM, \qquad
# H' = \sigma(Z)
# $$
#
# Take layer 1 on the path 0 - 1 - 2, with one feature: $H = (1, 0, 0)$, $H_0 = (0, 0, 1)$, $W = 2$.
#
# - $PH = (0.5,\ 0.408,\ 0)$, so $S = (0.45,\ 0.367,\ 0.1)$.
# - $\beta_1 = \ln 1.5 = 0.405$, so $M = 0.595 + 0.405 \cdot 2 = 1.405$.
# - $Z = (0.632,\ 0.516,\ 0.141)$, and the ReLU changes nothing.

# %%
alpha, beta = models.GCNII(alpha=0.1, lam=0.5).coefficients(1)
P = graph.propagation_matrix(generators.path(3))
H, H0, W = np.array([[1.0], [0], [0]]), np.array([[0.0], [0], [1]]), np.array([[2.0]])
Z, _ = gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)
assert same(beta, np.log(1.5)) and same(Z.ravel(), [0.632, 0.516, 0.141], tolerance=1e-3)

# %% [markdown]
# ## Derive
#
# A $1 \times 1$ matrix is its own transpose, so it would hide mistakes. We check on random matrices
# and a directed graph. Suppose that the layer above has handed us $dH'$.

# %%
P = graph.propagation_matrix(graph.from_edges([(0, 1), (1, 2), (2, 0), (2, 3)], 4, directed=True))
H, H0, dH_out = rng.standard_normal((3, 4, 3))
W, I = rng.standard_normal((3, 3)), np.eye(3)
S, M = (1 - alpha) * P @ H + alpha * H0, (1 - beta) * I + beta * W
Z = S @ M


def from_Z(Z):
    return inner(dH_out, np.maximum(Z, 0))


def from_inputs(H, H0, W):
    return from_Z(gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)[0])


assert same(from_inputs(H, H0, W), from_Z(Z))

# %% [markdown]
# ### Step 1. Through the ReLU
#
# By rule 4, $dZ = dH' \odot [Z \gt 0]$.

# %%
dZ = dH_out * (Z > 0)
assert same(dZ, numerical_gradient(from_Z, Z))

# %% [markdown]
# ### Step 2. Through the product
#
# $Z = SM$, so by rule 2, $dS = dZ \, M^\top$ and $dM = S^\top dZ$.

# %%
dS, dM = dZ @ M.T, S.T @ dZ
assert same(dS, numerical_gradient(lambda S: from_Z(S @ M), S))
assert same(dM, numerical_gradient(lambda M: from_Z(S @ M), M))

# %% [markdown]
# ### Step 3. To the weights
#
# $M$ is a constant plus $\beta W$. By rules 3 and 1, $dW = \beta \, dM = \beta \, S^\top dZ$.

# %%
dW = beta * dM
assert same(dW, numerical_gradient(lambda W: from_inputs(H, H0, W), W))

# %% [markdown]
# ### Step 4. To the two inputs
#
# $S$ is a sum, so by rule 3 each of its terms gets $dS$. Rule 1 brings down their factors, and rule
# 2 transposes $P$:
#
# $$
# dH = (1 - \alpha) \, P^\top dS, \qquad dH_0 = \alpha \, dS.
# $$

# %%
dH, dH0 = (1 - alpha) * P.T @ dS, alpha * dS
assert same(dH, numerical_gradient(lambda H: from_inputs(H, H0, W), H))
assert same(dH0, numerical_gradient(lambda H0: from_inputs(H, H0, W), H0))
show(gcnii_convolution, engine.identity_map)

# %% [markdown]
# ### Step 5. The whole network
#
# GCNII makes $H_0 = \sigma(X W_{\text{in}} + b_{\text{in}})$, applies $K$ layers, and ends with the
# logits $H_K W_{\text{out}} + b_{\text{out}}$. Going back, the two ends take rules 2, 4 and 6. In
# between we repeat steps 1 to 4. As in APPNP, every layer read $H_0$, and it was the first layer's
# $H$ as well, so by rule 5
#
# $$
# dH_0 = \alpha \sum_{l=1}^{K} dS_l + (1 - \alpha) \, P^\top dS_1.
# $$
#
# Here is all of it for 64 layers, in plain NumPy. The library must agree on every gradient.

# %%
model = models.GCNII(layers=64, hidden=3, alpha=0.1, lam=0.5)
params = model.init(5, 2, rng, np.float64)
X, dlogits = rng.standard_normal((4, 5)), rng.standard_normal((4, 2))

H = H0 = np.maximum(X @ params["W_in"] + params["b_in"], 0)
saved = {}
for l in range(1, 65):
    beta = np.log(0.5 / l + 1)
    S, M = (1 - alpha) * P @ H + alpha * H0, (1 - beta) * I + beta * params[f"W{l}"]
    H = np.maximum(S @ M, 0)
    saved[l] = beta, S, M, H

grads = {"W_out": H.T @ dlogits, "b_out": dlogits.sum(axis=0)}
dH, dH0 = dlogits @ params["W_out"].T, 0
for l, (beta, S, M, H) in reversed(saved.items()):
    dZ = dH * (H > 0)  # step 1
    dS, grads[f"W{l}"] = dZ @ M.T, beta * S.T @ dZ  # steps 2 and 3
    dH, dH0 = (1 - alpha) * P.T @ dS, dH0 + alpha * dS  # step 4
dZ = (dH0 + dH) * (H0 > 0)
grads["W_in"], grads["b_in"] = X.T @ dZ, dZ.sum(axis=0)

_, backward = model.forward(params, X, P)
library = backward(dlogits)
assert all(grads[name].any() and same(grads[name], library[name]) for name in params)
print(f"all {len(grads)} gradients agree")

# %% [markdown]
# The library's version adds dropout, and an optional skip connection. `check_model` tests it
# against finite differences, with the dropout on.

# %%
show(models.GCNII.forward)
assert check_model(replace(model, layers=4)).ok

# %% [markdown]
# ### Step 6. Why the identity: one layer
#
# The most that a matrix can stretch a vector is its largest **singular value**, $s(W)$. The least
# is its smallest singular value, which for a random matrix is near 0. So a plain layer all but
# erases some directions. Now take a row $h$ of length 1. In $hM = (1 - \beta) h + \beta \, hW$, the
# first term has length $1 - \beta$, and the second has at most $\beta \, s(W)$. At worst
# the second points straight against the first, and at best straight along it. So
#
# $$
# 1 - \beta - \beta \, s(W) \ \le \ \lVert hM \rVert \ \le \ 1 - \beta + \beta \, s(W).
# $$
#
# As $\beta_l$ falls with depth, both ends close in on 1. The same holds for $M^\top$, which carries
# the gradient back.

# %%
W = engine.fan_in_uniform((32, 32), rng, fan_in=32)
plain = np.linalg.svd(W, compute_uv=False)
print(f"W alone:  singular values from {plain[-1]:.3f} to {plain[0]:.3f}")
for l in (1, 8, 64):
    _, beta = model.coefficients(l)
    values = np.linalg.svd((1 - beta) * np.eye(32) + beta * W, compute_uv=False)
    print(f"layer {l:2}: singular values from {values[-1]:.3f} to {values[0]:.3f}")
    assert np.all(np.abs(values - (1 - beta)) <= beta * plain[0])

# %% [markdown]
# ### Step 7. Why the identity: many layers
#
# The layers' factors multiply. If each of 64 plain layers keeps half of the signal, then $2^{-64}$
# of it is left. With identity mapping and small weights, layer $l$ keeps about $1 - \beta_l$. Since
# $\ln(1 + t) \le t$ and $\lambda = 1/2$, that is at least $1 - 1/(2l)$. Square it:
#
# $$
# (1 - \beta_l)^2 \ \ge \ 1 - \frac{1}{l} + \frac{1}{4 l^2} \ \ge \ \frac{l - 1}{l}.
# $$
#
# In the product $\frac12 \cdot \frac23 \cdots \frac{K-1}{K}$ everything cancels but $1/K$. So
# layers 2 to $K$ together keep at least $1 / \sqrt K$. Layer 1 keeps at least a half, and so
#
# $$
# \prod_{l=1}^{K} (1 - \beta_l) \ \ge \ \frac{1}{2 \sqrt K}.
# $$
#
# The signal still fades, but no longer exponentially.

# %%
layers = np.arange(1, 65)
kept = np.cumprod([1 - model.coefficients(l)[1] for l in layers])
print(f"after 64 layers: {kept[-1]:.3f}, against {0.5**64:.0e}")
assert np.all((kept[1:] / kept[:-1]) ** 2 >= (layers[1:] - 1) / layers[1:])
assert np.all(kept >= 1 / (2 * np.sqrt(layers)))

# %% [markdown]
# ### Step 8. GCNII*
#
# The variant GCNII* gives the two terms of $S$ a matrix each:
#
# $$
# Z = (1 - \alpha) P H M_1 + \alpha H_0 M_2, \qquad M_i = (1 - \beta) I + \beta W_i.
# $$
#
# Steps 2 and 3 apply to each term, so $dW_1 = \beta (1 - \alpha) (PH)^\top dZ$ and
# $dW_2 = \beta \alpha \, H_0^\top dZ$. With $W_1 = W_2$ it is GCNII again. GCNII then uses one $W$
# twice, so by rule 5 its $dW$ must be $dW_1 + dW_2$.

# %%
H, H0, dZ = rng.standard_normal((3, 4, 3))
W, settings = rng.standard_normal((3, 3)), {"P": P, "alpha": alpha, "beta": 0.4}
Z, backward = gcnii_convolution(H, H0, W, **settings)
Z_star, star_backward = gcnii_star_convolution(H, H0, np.vstack([W, W]), **settings)
dW1, dW2 = np.vsplit(star_backward(dZ)[2], 2)
assert same(dW1, 0.4 * (1 - alpha) * (P @ H).T @ dZ) and same(dW2, 0.4 * alpha * H0.T @ dZ)
assert same(Z_star, Z) and same(dW1 + dW2, backward(dZ)[2])

# %% [markdown]
# ## Experiment: take each idea away
#
# An **ablation** removes one part at a time. With $\alpha = 0$ there is no initial residual, and
# with $\beta = 1$ there is no identity mapping. First we look inside the four networks on Cora, at
# 16 layers, before any training. Then we train each for 60 epochs. That is far shorter than the
# paper's schedule, at half its width, so that the lesson runs in seconds.

# %%
cora = datasets.load("cora")
both = models.GCNII(layers=16, hidden=32, alpha=0.1, lam=0.5, dropout=0.3, lr=0.02, epochs=60)
variants = {
    "both": both,
    "identity only": replace(both, initial_residual=False),
    "residual only": replace(both, identity_mapping=False),
    "neither": replace(both, initial_residual=False, identity_mapping=False),
}
traces = {name: analysis.trace(variant, cora) for name, variant in variants.items()}
runs = {name: fit(variant, cora, progress=False) for name, variant in variants.items()}

left, right = panels(2)
norms = {name: trace.gradient_norms for name, trace in traces.items()}
plots.lines(np.arange(17), norms, ax=left, log_y=True, xlabel="layer", ylabel="length of dH")
left.set_title("The identity carries the gradient back")
dashed = {"neither": {"linestyle": "--"}}  # it lies on top of "residual only"
losses = {name: [epoch.val_loss for epoch in run.history] for name, run in runs.items()}
plots.lines(
    np.arange(1, 61), losses, ax=right, looks=dashed, xlabel="epoch", ylabel="validation loss"
)
right.set_title("It takes both to learn well")
plt.show()

for name, run in runs.items():
    print(f"{name:14} training {run.train_score:6.1%}   validation {run.val_score:6.1%}")
assert norms["both"][1] > 1000 * norms["residual only"][1]
assert all(runs["both"].val_score > runs[name].val_score + 0.1 for name in list(runs)[1:])

# %% [markdown]
# Read the left panel from right to left, as the gradient travels. Without the identity it dies
# away. The jump at layer 0 is the residual's short cut, which delivers a gradient to $H_0$ but not
# to the layers in between.
#
# With the identity alone the gradient arrives, and the network does learn, but slowly: every layer
# still smooths, and nothing brings the features back.
#
# Why did the residual alone learn nothing, when it served APPNP so well? Look at the weights. They
# start with $s(W)$ near 1, and the strong decay on GCNII's layers shrinks them in both networks.
# With identity mapping, $M$ hardly notices. Without it, $M$ *is* $W$. That is a fact about these
# settings, and exercise 2 tries others.

# %%
stretch = {}
for name in ("both", "residual only"):
    run = runs[name]
    stretch[name] = analysis.singular_values(run.model, run.params)["W8"][0]
    print(
        f"{name:14} layer 8: s(W) = {length(run.params['W8'], 2):.3f}, s(M) = {stretch[name]:.3f}"
    )
assert stretch["both"] > 0.9 and stretch["residual only"] < 0.6

# %% [markdown]
# ### Sixty-four layers
#
# Finally, the same short schedule at full depth, beside a GCN of the same width and depth.

# %%
deep = fit(replace(both, layers=64), cora, progress=False)
plain = fit(models.GCN(layers=64, hidden=32, dropout=0.3, lr=0.02), cora, epochs=60, progress=False)
for name, run in {"GCNII": deep, "GCN": plain}.items():
    print(f"{name:5} at 64 layers: training {run.train_score:.1%}, validation {run.val_score:.1%}")
assert deep.val_score > 0.7 and plain.val_score < 0.5

# %% [markdown]
# These are single runs, measured here on the bundled split. The published figure for 64 layers is
# 85.5% on the test nodes of the standard split, with up to 1,500 epochs.
#
# ## Your prediction
#
# With $W = 0$ the matrix $M$ is $(1 - \beta) I$. Nothing is negative, so the ReLU has nothing to
# do, and the layer is a step of APPNP, scaled by $1 - \beta$. Decay pulls a GCN towards nothing,
# but it pulls GCNII towards a model that already works.

# %%
H, H0 = np.abs(H), np.abs(H0)
Z, _ = gcnii_convolution(H, H0, np.zeros((3, 3)), **settings)
assert same(engine.relu(Z)[0], (1 - 0.4) * engine.initial_residual(P @ H, H0, alpha=alpha)[0])

# %% [markdown]
# ## Exercises
#
# 1. Finish the pencil example: with $dH' = (1, 1, 1)$, find $dW$, $dH$ and $dH_0$.
# 2. Train "residual only" again with `layer_decay=0`. How much of its failure was the decay?
#
# These mark themselves, with `python tutorials/mark.py 7`.
#
# - Write the backward pass: [gcnii_layer](exercises/write_gcnii_layer.py).
# - Find the bug: [gcnii_star](exercises/debug_gcnii_star.py).
#
# [Answers](solutions/README.md#lesson-7). Next: [8. Any filter you like](08_any_filter.py).
