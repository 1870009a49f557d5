# %% [markdown]
# # 10. Identity mapping and GCNII
#
# **How can 64 layers of weights be trained, when an ordinary GCN of that depth learns nothing?**
#
# APPNP went deep by having no weights between its steps. GCNII (Chen et al. 2020) puts them back,
# but holds each layer's matrix close to the identity. We derive its whole backward pass, see why
# the identity matters, and train it at 64 layers.
#
# *You need:* [lesson 3](03_gcn_from_scratch.py) and [lesson 9](09_initial_residual.py).
#
# ## Predict
#
# Weight decay pulls every weight towards zero. Suppose that it wins, and every layer's $W$ becomes
# exactly 0. A GCN then outputs nothing at all. What does the layer below do?
#
# $$
# H_l = \sigma \Big( \big( (1 - \alpha) P H_{l-1} + \alpha H_0 \big)
# \big( (1 - \beta_l) I + \beta_l W_l \big) \Big), \qquad \beta_l = \ln(\kappa / l + 1)
# $$
#
# We use $\alpha = 0.1$ and $\kappa = 0.5$. The paper writes $\kappa$ as $\lambda$, and so it is
# `lam` in code. In this course $\lambda$ is always an eigenvalue.

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, check_model, datasets, engine, explain, fit, graph, models, plots
from minignn.course import (
    draw,
    inner,
    matrices,
    numerical_gradient,
    panels,
    same,
    show,
    start_lesson,
)
from minignn.datasets import generators
from minignn.models.gcnii import gcnii_convolution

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
path = generators.path(3)
P = graph.propagation_matrix(path)
H, H0, W = np.array([[1.0], [0], [0]]), np.array([[0.0], [0], [1]]), np.array([[2.0]])
Z, _ = gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)
S = (1 - alpha) * P @ H + alpha * H0
values = {"H": H, "H0": H0, "S": S, "Z": Z}
for ax, (name, value) in zip(panels(4, size=(11, 1.6)), values.items(), strict=True):
    draw(path, value, ax=ax, title=name, limit=1)
plt.show()
assert same(beta, np.log(1.5)) and same(Z.ravel(), [0.632, 0.516, 0.141], tolerance=1e-3)

# %% [markdown]
# ## Derive
#
# A $1 \times 1$ matrix is its own transpose, so it would hide mistakes. So we take two features,
# and a directed ring, on which $P$ is not $P^\top$. To keep the numbers round, let $\alpha = 0.2$
# and $\beta = 0.5$. Suppose that the layer above has handed us $dH'$.

# %%
ring = graph.from_edges([(0, 1), (1, 2), (2, 0)], n=3, directed=True)
P, I, alpha, beta = graph.propagation_matrix(ring), np.eye(2), 0.2, 0.5
H, H0 = np.array([[2.0, 0], [1, 1], [0, 3]]), np.array([[1.0, 3], [3, 2], [6, 1]])
W, dH_out = np.array([[1.0, 2], [-2, 0]]), np.array([[1.0, 2], [3, -1], [2, 1]])
S, M = (1 - alpha) * P @ H + alpha * H0, (1 - beta) * I + beta * W
Z = S @ M

draw(ring)
matrices({"P": P, "H": H, "P H": P @ H, "H0": H0, "S": S})
matrices({"W": W, "M": M, "Z": Z, "H'": np.maximum(Z, 0)})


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
matrices({"dH'": dH_out, "Z > 0": Z > 0, "dZ": dZ})
assert same(dZ, numerical_gradient(from_Z, Z))

# %% [markdown]
# ### Step 2. Through the product
#
# $Z = SM$, so by rule 2, $dS = dZ \, M^\top$ and $dM = S^\top dZ$.

# %%
dS, dM = dZ @ M.T, S.T @ dZ
matrices({"dZ": dZ, "M.T": M.T, "dS": dS})
matrices({"S.T": S.T, "dZ": dZ, "dM": dM})
assert same(dS, numerical_gradient(lambda S: from_Z(S @ M), S))
assert same(dM, numerical_gradient(lambda M: from_Z(S @ M), M))

# %% [markdown]
# ### Step 3. To the weights
#
# $M$ is a constant plus $\beta W$. By rules 3 and 1, $dW = \beta \, dM = \beta \, S^\top dZ$.

# %%
dW = beta * dM
matrices(dM=dM, dW=dW)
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
matrices({"P.T": P.T, "dS": dS, "dH": dH, "dH0": dH0})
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
alpha, I = 0.1, np.eye(8)
model = models.GCNII(layers=64, hidden=8, alpha=alpha, lam=0.5)
params = model.init(5, 2, rng, np.float64)
X, dlogits = rng.standard_normal((3, 5)), rng.standard_normal((3, 2))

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
# The library's version adds dropout. Its `convolve` is `gcnii_convolution` with layer $l$'s
# $\beta$. `check_model` tests it against finite differences, with the dropout on.

# %%
show(models.GCNII.forward)
assert check_model(replace(model, layers=4)).ok

# %% [markdown]
# ### Step through it
#
# Here is a whole GCNII with one layer, on five nodes. The page opens at steps 2 and 3. Switch on
# the quiz, and work out $dS$ and $dW$ by pencil before you uncover them. Follow the gradient down
# to the two parts of `dH0`. Then ask for three layers, and watch $\beta$ fall.

# %%
walk = explain(models.GCNII(layers=1, alpha=0.1, lam=0.5))
print(walk.summary())
assert walk.ok
walk.at("identity_map", "backward")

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
# of it is left. With identity mapping and small weights, $M_l$ keeps about $1 - \beta_l$. Since
# $\ln(1 + t) \le t$ and $\kappa = 1/2$, that is at least $1 - 1/(2l)$. Square it:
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
# So the *weights* no longer cost an exponential factor.

# %%
layers = np.arange(1, 65)
kept = np.cumprod([1 - model.coefficients(l)[1] for l in layers])
K = np.array([1, 4, 16, 64])
matrices({"K": K, "product of 1 - β": kept[K - 1], "its floor": 0.5 / K**0.5})
assert np.all(kept >= 1 / (2 * np.sqrt(layers)))

# %% [markdown]
# ### Step 8. What still fades, and what that costs
#
# The weights are not the only factor. In step 4, each layer also multiplies $dH$ by $1 - \alpha$.
# So the gradient that passes *through* $K$ layers does fall exponentially, as $(1 - \alpha)^K$ or
# faster while the weights are small. Going forwards, what layer 1 computed fades at just the same
# rate.
#
# The residual makes up for it. Every layer is handed a fresh $\alpha H_0$, so the forward
# signal is sustained. And $H_0$ is handed $\alpha \, dS_l$ by every layer, the last ones included,
# so the input weights get a gradient at any depth. Here is an untrained GCNII of 128 layers on
# Cora, with and without the residual.

# %%
cora = datasets.load("cora")
very_deep = models.GCNII(layers=128, hidden=16, alpha=0.1, lam=0.5)
traces = {
    "α = 0.1": analysis.trace(very_deep, cora),
    "α = 0": analysis.trace(replace(very_deep, initial_residual=False), cora),
}
signals = {name: t.activation_norms / t.activation_norms[0] for name, t in traces.items()}
gradients = {name: t.gradient_norms / t.gradient_norms[-1] for name, t in traces.items()}

layers = np.arange(129)
left, right = panels(2)
plots.lines(layers, signals, ax=left, xlabel="layer l", ylabel="length of H, relative to H0")
left.set(title="The residual sustains the signal", ylim=(0, None))
plots.lines(layers, gradients, ax=right, log_y=True, xlabel="layer l")
right.plot(layers, 0.9 ** (128 - layers), "k:", label="0.9 for each layer")
right.set(
    title="But the gradient fades on its way down", ylabel="length of dH, relative to the top"
)
right.legend()
plt.show()

signal, gradient = signals["α = 0.1"], gradients["α = 0.1"]
print(f"layer 128 has {signal[-1]:.2f} of the signal's length")
print(f"layer 1 gets {gradient[1]:.0e} of the gradient, and H0 gets {gradient[0]:.2f}")
assert signal[-1] > 0.5 > 0.1 > signals["α = 0"][-1]
assert gradient[1] < 0.9**127 and gradient[0] > 0.1

# %% [markdown]
# Read the right panel from right to left, as the gradient travels. With $\alpha = 0$ it fades only
# slowly, as step 7 promised. With the residual it fades exponentially, and then jumps at layer 0,
# where the short cuts arrive. So a very deep GCNII is not 128 layers that all matter. It is a blend
# of paths of every length, in which the long ones count for little, as in lesson 9.
#
# That has a price when the answer lies far away. In the **transfer task**, one end of each of many
# paths must report a class that is written at the other end. There are three classes and no noise,
# so each class that the network learns is worth 33%. We train 16 layers, with no dropout. The
# controls are a short path, no residual, no weight decay, and an input that is 100 times as large.

# %%
base = models.GCNII(layers=16, hidden=16, dropout=0.0, epochs=150, stop_on_score=True)
far_task = generators.transfer(8)
trials = {
    "8 hops": (base, far_task),
    "2 hops": (base, generators.transfer(2)),
    "8 hops, α = 0": (replace(base, initial_residual=False), far_task),
    "8 hops, no decay": (replace(base, weight_decay=0.0, layer_decay=0.0), far_task),
    "8 hops, 100 X": (base, replace(far_task, features=100 * far_task.features)),
}
reached = {}
for name, (network, task) in trials.items():
    reached[name] = [fit(network, task, seed=seed, progress=False).val_score for seed in range(3)]
    print(f"{name:17}", *(f"{score:5.0%}" for score in reached[name]), " for three seeds")
far, *controls = reached.values()
assert max(far) < 0.7 and np.min(controls) > 0.95

# %% [markdown]
# Sixteen layers could carry the class twice as far, yet with its usual settings GCNII fails at 8
# hops. The distant signal does arrive, since a larger input cures it. But the residual leaves it
# faint. It would take large weights to read it, and the decay holds them down. So $\alpha$ trades
# reach for safety, and a task that needs distant nodes needs a smaller $\alpha$ or less decay. On
# Cora, as we see next, the trade is a good one.
#
# ## Experiment: take each idea away
#
# An **ablation** removes one part at a time. With $\alpha = 0$ there is no initial residual, and
# with $\beta = 1$ there is no identity mapping. We train the four networks on Cora, at 16 layers.
# The schedule is far shorter than the paper's, at half its width, so that the lesson runs in
# seconds.
#
# An ablation can mislead. GCNII's strong weight decay was chosen for the whole model, and may not
# suit what is left of it. So each network is trained twice: with that decay, and with almost none.

# %%
both = models.GCNII(layers=16, hidden=32, dropout=0.3, lr=0.02, epochs=100, stop_on_score=True)
variants = {
    "both": both,
    "identity only": replace(both, initial_residual=False),
    "residual only": replace(both, identity_mapping=False),
    "neither": replace(both, initial_residual=False, identity_mapping=False),
}
decays = {"GCNII's decay": {}, "almost no decay": {"layer_decay": 0.0, "weight_decay": 5e-5}}
runs = {
    (name, decay): fit(replace(variant, **settings), cora, progress=False)
    for name, variant in variants.items()
    for decay, settings in decays.items()
}

(ax,) = panels(1, size=(8, 3.9))
for offset, decay in zip((-0.2, 0.2), decays, strict=True):
    scores = [100 * runs[name, decay].val_score for name in variants]
    ax.bar_label(ax.bar(np.arange(4) + offset, scores, width=0.38, label=decay), fmt="%.0f")
ax.set_xticks(range(4), variants)
ax.set(title="Both ideas do best, and one alone suffers from GCNII's decay", ylim=(0, 100))
ax.set_ylabel("validation accuracy (%)")
ax.legend()
plt.show()

best = {name: max(runs[name, decay].val_score for decay in decays) for name in variants}
print(", ".join(f"{name} {score:.0%}" for name, score in best.items()))
assert best["both"] > max(best["identity only"], best["residual only"])
assert min(best["identity only"], best["residual only"]) > best["neither"] + 0.1
assert runs["residual only", "GCNII's decay"].val_score < 0.4
assert runs["identity only", "GCNII's decay"].val_score < best["identity only"]

# %% [markdown]
# Judged under GCNII's own decay, the residual alone would seem worthless. (About 32% is what a
# network gets by giving every node the commonest class.) The weights show why. The decay shrinks
# $W$ in both networks. With identity mapping, $M$ hardly notices. Without it, $M$ *is* $W$, and
# little gets through a layer.


# %%
def after_30_epochs(model):
    seen = []
    fit(model, cora, epochs=30, progress=False, on_epoch=lambda params, _: seen.append(params))
    return seen[-1]


for name in ("both", "residual only"):
    params = after_30_epochs(variants[name])
    W, M = params["W8"], variants[name].effective_weights(params)["W8"]
    print(f"{name:14} layer 8: s(W) = {length(W, 2):.2f}, s(M) = {length(M, 2):.2f}")
    assert length(W, 2) < 0.5 and (length(M, 2) > 0.9) == (name == "both")

# %% [markdown]
# These are single short runs. Over seeds 0, 1 and 2, with each network under its better decay, we
# measured 81% to 84% with both ideas, 48% to 75% with one, and 32% with neither. Which of the two
# does better alone changes with the seed. The project's
# [longer ablation](../docs/results/ablation.md) goes to 64 layers, where only the network with both
# ideas has gained from its depth.
#
# ### Sixty-four layers
#
# Finally, a short schedule at full depth, beside a GCN of the same width and depth.

# %%
deep = fit(replace(both, layers=64), cora, epochs=60, progress=False)
plain = fit(models.GCN(layers=64, hidden=32, dropout=0.3, lr=0.02), cora, epochs=60, progress=False)
for name, run in {"GCNII": deep, "GCN": plain}.items():
    print(f"{name:5} at 64 layers: training {run.train_score:.1%}, validation {run.val_score:.1%}")
assert deep.val_score > 0.7 and plain.val_score < 0.5

# %% [markdown]
# These figures are measured on the bundled split. The published figure for 64 layers is 85.5% on
# the test nodes of the standard split, with up to 1,500 epochs.
# [Lesson 8](08_why_deep_gcns_fail.py) showed what stops the GCN.
#
# ## Your prediction
#
# With $W = 0$ the matrix $M$ is $(1 - \beta) I$. Nothing is negative, so the ReLU has nothing to
# do, and the layer is a step of APPNP, scaled by $1 - \beta$. Decay pulls a GCN towards nothing,
# but it pulls GCNII towards a model that already works. To see how well, let the decay win. The
# control is that same network with no edges.

# %%
crushed = fit(replace(both, layer_decay=1000.0), cora, progress=False)
largest = max(np.abs(crushed.params[f"W{l}"]).max() for l in range(1, 17))
print(f"the largest weight in the 16 layers is {largest:.3f}")
print(f"validation accuracy {crushed.val_score:.1%}, against {best['both']:.1%} before")
no_edges = datasets.Dataset(0 * cora.adjacency, cora.features, cora.labels, cora.splits)
alone = fit(crushed.model, no_edges, progress=False)
print(f"and with no edges, {alone.val_score:.1%}")
assert alone.val_score < crushed.val_score - 0.1
assert largest < 0.05 and crushed.val_score > best["both"] - 0.03

# %% [markdown]
# It does about as well. On Cora, at this schedule, GCNII's accuracy comes from its propagation and
# its two dense layers. The identity mapping lets the layers have weights without being harmed by
# them, and whether they are of use depends on the data.
#
# ## Exercises
#
# 1. Finish the pencil example: with $dH' = (1, 1, 1)$, find $dW$, $dH$ and $dH_0$.
# 2. The variant **GCNII\*** gives the two terms of $S$ a matrix each:
#    $Z = (1 - \alpha) P H M_1 + \alpha H_0 M_2$, with $M_i = (1 - \beta) I + \beta W_i$. Find
#    $dW_1$ and $dW_2$. If $W_1 = W_2$, how do they relate to GCNII's $dW$?
# 3. "Identity only" also did badly under GCNII's decay. Train it again with that decay and
#    `dropout=0.0`. Why should dropout hurt more when there is no residual?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 10` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-10). You can now [build your own GCNII](assignment.md), from
# an empty file to 64 layers on Cora. Next:
# [11. Why the identity trains](11_why_the_identity_trains.py).
