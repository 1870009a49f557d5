# %% [markdown]
# # 18. Learning the filter
#
# **A GCN's filter is fixed before it has seen any data. Can a model learn how far to look?**
#
# Two well-known models try. ChebNet learns a polynomial of the Laplacian, and the GCN turns out to
# be a ChebNet with its freedom taken away. JKNet lets the classifier read every depth.
#
# *You need:* the [rules](notation.md#the-rules), filters from [lesson 5](05_the_spectrum.py), and
# the transfer task from [lesson 10](10_gcnii.py).
#
# ## Predict
#
# In lesson 5, SGC did worse than no graph at all when the edges were drawn with no regard to class.
# Give the same graph to a model that learns its gain $g(\lambda)$. What shape will it learn:
# falling, rising, or flat?

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from numpy.polynomial.chebyshev import chebval

from minignn import analysis, datasets, engine, fit, graph, models, plots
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
from minignn.models.cheb import chebyshev

start_lesson()

# %% [markdown]
# ## By pencil
#
# On the path 0 - 1 - 2, the three modes have $\lambda = 0$, $1/2$ and $7/6$. Suppose that we want
# to keep only the slope, the middle one. The gain must be 0 at the other two, and 1 at $1/2$. A
# parabola does it:
#
# $$
# g(\lambda) = 3 \lambda \, (7/6 - \lambda) = 3.5 \, \lambda - 3 \lambda^2.
# $$
#
# For a mode, $Lu = \lambda u$ and $L^2 u = \lambda^2 u$. So the matrix with this gain is
# $3.5 \, L - 3 L^2$. From $x = (3, 1, 0)$ it should pick out the part $1.5 \cdot (1, 0, -1)$.

# %%
path = generators.path(3)
L, x = analysis.laplacian(path).toarray(), np.array([3.0, 1, 0])
slope_only = 3.5 * L - 3 * L @ L
matrices({"L": L, "3.5 L - 3 L²": slope_only})

left, right = panels(2, size=(8, 1.6))
draw(path, x, ax=left, title="x", limit=3)
draw(path, slope_only @ x, ax=right, title="filtered", limit=3)
plt.show()
assert same(slope_only @ x, [1.5, 0, -1.5])

# %% [markdown]
# ## Derive
#
# ### Step 1. A polynomial filter needs no eigenvectors
#
# In general, $\sum_k \theta_k L^k$ is the filter with gain $\sum_k \theta_k \lambda^k$. Finding the
# modes takes about $n^3$ operations, but a polynomial of degree $K$ takes just $K$ sparse products.
# It is also *local*: it reaches $K$ hops, and no further.

# %%
long_path, spike = generators.path(7), np.eye(7)[3]
L7 = analysis.laplacian(long_path)
by_products = spike - 3 * L7 @ spike + 2 * L7 @ (L7 @ spike)
by_modes = analysis.apply_filter(spike, long_path, lambda t: 1 - 3 * t + 2 * t**2)
draw(long_path, by_products, title="Degree 2 reaches two hops from node 3")
assert same(by_products, by_modes) and not by_products[[0, 6]].any()

# %% [markdown]
# ### Step 2. Chebyshev polynomials
#
# Plain powers are awkward to learn with: on $[0, 2]$ they differ hugely in size, and the high ones
# all have much the same shape. The **Chebyshev polynomials** all stay between $-1$ and 1 when $t$
# does:
#
# $$
# T_0(t) = 1, \qquad T_1(t) = t, \qquad T_k(t) = 2t \, T_{k-1}(t) - T_{k-2}(t).
# $$
#
# The reason is that $\cos k\phi = 2 \cos\phi \, \cos (k-1)\phi - \cos (k-2)\phi$ is the same
# recurrence, so $T_k(\cos \phi) = \cos k\phi$.

# %%
lambdas = np.linspace(0, 2, 200)
t = lambdas - 1
T = [np.ones_like(t), t]
for _ in range(3):
    T.append(2 * t * T[-1] - T[-2])

left, right = panels(2, size=(10, 3.4))
plots.lines(lambdas, {f"k = {k}": lambdas**k for k in range(5)}, ax=left, xlabel="λ")
left.set(title="Powers differ hugely in size", ylabel="$λ^k$")
plots.lines(lambdas, {f"k = {k}": T[k] for k in range(5)}, ax=right, xlabel="λ", legend=False)
right.set(title="Chebyshev polynomials stay between -1 and 1", ylabel="$T_k(λ - 1)$")
plt.show()
assert all(same(T[k], np.cos(k * np.arccos(t))) for k in range(5))

# %% [markdown]
# ### Step 3. ChebNet, forwards and backwards
#
# ChebNet uses no loops. Its Laplacian is $I - N$, with $N = D^{-1/2} A D^{-1/2}$, and has its
# spectrum in $[0, 2]$. Taking away $I$ leaves $-N$, whose spectrum is in $[-1, 1]$. The filter is
#
# $$
# z = \sum_k \theta_k \, T_k(-N) \, x.
# $$
#
# Put the signals $T_k(-N) \, x$ side by side, as the columns of a matrix $B$. Then $z = B \theta$
# is a product, and rule 2 gives $d\theta = B^\top dz$. With many features, each $\theta_k$ becomes
# a matrix $W_k$.

# %%
N, theta, dz = graph.normalise(path), np.array([0.5, -1, 2]), np.array([1.0, 0, -2])
B = np.column_stack([x, -N @ x, 2 * N @ (N @ x) - x])
matrices({"N": N, "B": B, "theta": theta, "z": B @ theta, "dz": dz, "dtheta": B.T @ dz})


def cheb_filter(theta):
    return chebyshev(np.outer(x, theta), L=-N, order=len(theta) - 1)[0].ravel()


assert same(cheb_filter(theta), B @ theta)
assert same(B.T @ dz, numerical_gradient(lambda theta: inner(dz, cheb_filter(theta)), theta))

# %% [markdown]
# ### Step 4. From ChebNet to GCN
#
# Stop at degree 1, which leaves $\theta_0 x - \theta_1 N x$. Then tie the two weights together,
# $\theta_0 = -\theta_1 = \theta$:
#
# $$
# \theta \, (I + N) \, x.
# $$
#
# This is the "loops last" matrix of lesson 1, and now we can see why it blew up: its largest
# eigenvalue is 2. The renormalisation trick replaces it with $P$, whose largest is 1. The one
# weight that is left can scale the filter, but it cannot change its shape.

# %%
I, P = np.eye(3), graph.propagation_matrix(path).toarray()
loops_last, loops_first = np.linalg.eigvalsh(I + N), np.linalg.eigvalsh(P)
matrices({"I + N": I + N, "its eigenvalues": loops_last, "P": P, "and its": loops_first})
assert same(cheb_filter([0.7, -0.7]), 0.7 * (I + N) @ x)
assert same(loops_last[-1], 2) and same(loops_first[-1], 1)

# %% [markdown]
# ### Step 5. Jumping knowledge
#
# **JKNet** (Xu et al. 2018) keeps the GCN's layers, sets all their outputs side by side,
# $J = (H_1, \dots, H_K)$, and classifies that. With no ReLUs, $H_l$ is $P^l X$ times some weights,
# so the logits are $\sum_l P^l X W_l$: a learned polynomial again. If the deep layers are useless,
# the classifier can ignore them.
#
# Going back, each $H_l$ gets its own columns of $dJ$, as in rule 7. It also fed layer $l + 1$, so
# by rule 5 it gets that gradient as well. For two bare layers, with $H_2 = P H_1$,
#
# $$
# dH_1 = dJ_1 + P^\top dJ_2.
# $$
#
# The first term comes straight from the loss, however many layers lie above.

# %%
H1, dJ = x[:, None], np.array([[1.0, 2], [0, 0], [-1, 4]])
J, _ = engine.concatenate(H1, P @ H1)
dJ1, dJ2 = np.hsplit(dJ, 2)
matrices({"J": J, "dJ": dJ, "dJ1": dJ1, "P.T dJ2": P.T @ dJ2, "dH1": dJ1 + P.T @ dJ2})
measured = numerical_gradient(lambda H1: inner(dJ, engine.concatenate(H1, P @ H1)[0]), H1)
assert same(dJ1 + P.T @ dJ2, measured)
show(models.JKNet.forward)

# %% [markdown]
# ## Experiment: which filter does each graph ask for?
#
# We return to lesson 5's graphs, with two classes and three levels of homophily. With a single
# feature, a one-layer ChebNet has just one filter for the difference between its two logits, so we
# can draw it. Its size does not affect the predictions, so we scale it to a largest value of 1.
# Each graph gets the same three starts, so any difference between their filters was learned. The
# controls are SGC, whose fixed filter reaches the same two hops, and no graph.

# %%
training = {"dropout": 0.0, "lr": 0.05, "epochs": 200}
classifiers = {
    "ChebNet": models.ChebNet(layers=1, order=2, **training),
    "SGC": models.SGC(layers=2, **training),
    "no graph": models.MLP(layers=1, **training),
}
scores, gains = {}, {}
for homophily in (0.05, 0.5, 0.95):
    blocks = generators.block_model(2000, 2, homophily=homophily)
    feature = 2.0 * blocks.labels - 1 + 1.5 * np.random.default_rng(0).standard_normal(2000)
    data = datasets.Dataset(blocks.adjacency, feature[:, None], blocks.labels, blocks.splits)
    runs = {
        name: [fit(model, data, seed=seed, progress=False) for seed in range(3)]
        for name, model in classifiers.items()
    }
    row = {name: 100 * np.mean([run.val_score for run in three]) for name, three in runs.items()}
    scores[homophily] = row
    print(f"homophily {homophily:4}:", ", ".join(f"{name} {row[name]:.0f}%" for name in row))

    # W has a row for each T_k, and a column for each class.
    Ws = [run.params["W1"].reshape(3, 2) for run in runs["ChebNet"]]
    gain = np.array([chebval(lambdas - 1, W[:, 1] - W[:, 0]) for W in Ws])  # a row for each start
    gains[f"homophily {homophily}"] = gain / np.abs(gain).max(axis=1, keepdims=True)

(ax,) = panels(1, size=(8, 3.9))
means = {name: gain.mean(axis=0) for name, gain in gains.items()}
spread = {name: (gain.min(axis=0), gain.max(axis=0)) for name, gain in gains.items()}
plots.lines(lambdas, means, spread=spread, ax=ax, xlabel="λ", ylabel="learned gain")
ax.set_title("ChebNet's gain is highest where the classes lie")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

rising, flat, falling = gains.values()
middle = np.abs(lambdas - 1) < 0.5
assert same(rising[:, -1], 1) and same(falling[:, 0], 1) and flat[:, middle].min() > 0.75
assert max(np.abs(rising[:, middle]).max(), np.abs(falling[:, middle]).max()) < 0.35
assert np.ptp(falling[:, -1]) > 0.1
assert all(row["ChebNet"] > max(row["SGC"], row["no graph"]) - 3 for row in scores.values())
assert scores[0.5]["ChebNet"] > scores[0.5]["SGC"] + 5
assert min(scores[0.05]["SGC"], scores[0.95]["SGC"]) > 95

# %% [markdown]
# The bands cover the three starts. From each, ChebNet keeps the end where the classes lie, and
# removes the noise in the middle. Its gain at the other end depends on the start, and means little.
#
# At a high or a low homophily, SGC's fixed filter does nearly as well. Learning pays only at 0.5,
# where the fixed filter does harm.
#
# Does JKNet choose its depth in the same way? Here are 16 layers of it on Cora, beside a GCN of the
# same depth and a JKNet of two layers. We measure each layer's share of the logits. One control is
# the same network before training. The other is trained on lesson 10's transfer task, with the
# class just two hops away, and with no dropout or decay.

# %%
cora, near = datasets.load("cora"), generators.transfer(2)
jknet = models.JKNet(layers=16, hidden=16, dropout=0.5, weight_decay=5e-4)
run = fit(jknet, cora, epochs=100, progress=False)
plain = fit(models.GCN(layers=16, hidden=16), cora, epochs=100, progress=False)
shallow = fit(replace(jknet, layers=2), cora, epochs=100, progress=False)
on_near = fit(replace(jknet, dropout=0.0, weight_decay=0.0), near, epochs=150, progress=False)


def shares_of_layers(data, params):
    Hs = analysis.trace(jknet, data, params).embeddings.values()
    blocks_of_W = np.vsplit(params["W_out"], 16)
    added = np.array([np.linalg.norm(H @ W) for H, W in zip(Hs, blocks_of_W, strict=True)])
    return 100 * added / added.sum()


start = jknet.init(cora.n_features, cora.n_classes, np.random.default_rng(0))
shares = {
    "Cora, trained": shares_of_layers(cora, run.params),
    "Cora, untrained": shares_of_layers(cora, start),
    "two hops, trained": shares_of_layers(near, on_near.params),
}
(ax,) = panels(1, size=(8, 3.6))
plots.lines(np.arange(1, 17), shares, ax=ax, xlabel="layer", ylabel="share of the logits (%)")
ax.set_title("On Cora, the deepest layers are faint before training too")
plt.show()

for name, one in {"JKNet, 16 layers": run, "GCN, 16 layers": plain, "JKNet, 2": shallow}.items():
    print(f"{name:17}: validation accuracy {one.val_score:.0%} on Cora")
for name, share in shares.items():
    print(f"{name:17}: layers 13 to 16 give {share[12:].sum():.1f}%")
trained, untrained, two_hops = shares.values()
assert plain.val_score + 0.2 < run.val_score < shallow.val_score + 0.02 and on_near.val_score > 0.95
assert max(trained[12:].sum(), untrained[12:].sum()) < 2 and trained.argmax() > untrained.argmax()
assert two_hops[8:].sum() > 50

# %% [markdown]
# JKNet survives a depth at which the GCN fails, but gains nothing from it, and on Cora its last
# layers add almost nothing. It is tempting to say that it chose to ignore them. But they were faint
# from the start, for the reason in [lesson 8](08_why_deep_gcns_fail.py), and training moved the
# peak *deeper*. Where two hops are enough, most of the output comes from beyond layer 8.
#
# So the shares do not tell how far a task needs to look. What the jump gives is a short route from
# each layer to the loss, so that the early layers can learn even when the late ones do not.
#
# ## Your prediction
#
# Nearly flat, over the middle of the spectrum, where almost all of that graph's modes lie. A flat
# gain is a multiple of $I$, so ChebNet has learned to all but ignore the graph, and it scores about
# as well as the classifier that never saw it. The freedom has a price: a ChebNet layer of degree
# $K$ has $K + 1$ times the weights of a GCN's, to be learned from the same few labels.
#
# ## Exercises
#
# 1. Find the parabola that keeps only the path's level mode. What is its matrix?
# 2. JKNet's polynomial has no term in $P^0$. What is its gain at $\lambda = 1$? Without its ReLUs,
#    could it learn the flat filter?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 18` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-18). Next:
# [19. When depth is needed](19_when_depth_is_needed.py).
