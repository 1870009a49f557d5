# %% [markdown]
# # 8. Why a deep GCN will not train
#
# **A deep GCN fails even with no edges to smooth over. What is wrong with it, and how much of its
# failure is left for over-smoothing?**
#
# Lesson 6 saw an untrained GCN's outputs shrink and fall onto a line, with or without its graph.
# Here we derive both effects, try three cures, and then measure what remains.
#
# *You need:* [lesson 3](03_gcn_from_scratch.py) and [lesson 6](06_over_smoothing.py), and the mean
# and variance of a random number.
#
# ## Predict
#
# A GCN of 24 layers does badly on Cora. We keep its graph, its layers and its training, and change
# only the numbers that its weights *start* from. Can that win back most of the lost accuracy, a
# little of it, or none?

# %%
from dataclasses import dataclass, replace

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, check_gradients, check_model, datasets, engine, fit, models, plots
from minignn.course import inner, matrices, numerical_gradient, panels, same, show, start_lesson
from minignn.models.gcn import graph_convolution

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# Follow one unit, with the inputs $h = (3, 4)$. Their **mean square** is $(9 + 16) / 2 = 12.5$.
# Each of its two weights is $+c$ or $-c$, by the toss of a coin, with $c^2 = 1/2$. So
# $z = h \cdot w$ is one of $7c$, $-c$, $c$ and $-7c$.
#
# - The mean of $z^2$ is $(49 + 1 + 1 + 49) \, c^2 / 4 = 12.5$. The weights have kept the size.
# - The ReLU zeroes the two negative cases, which leaves $(49 + 1) \, c^2 / 4 = 6.25$. It has halved
#   it.

# %%
h = np.array([3.0, 4])
tosses = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * np.sqrt(1 / 2)
z = tosses @ h
matrices({"the four w": tosses, "z": z, "z²": z**2, "relu(z)²": np.maximum(z, 0) ** 2})
assert same(np.mean(z**2), 12.5) and same(np.mean(np.maximum(z, 0) ** 2), 6.25)

# %% [markdown]
# ## Derive
#
# Until step 6 we leave the graph out, so a layer is $H' = \sigma(HW)$, of width $d$.
#
# ### Step 1. The size, through one layer
#
# Let the weights be independent, as likely to be negative as positive, and of variance $v$. Write
# $E$ for the mean over their draws, and $q$ for the mean square of a row $h$. In
# $z^2 = \sum_{j,k} h_j h_k w_j w_k$, the terms with $j \ne k$ have mean 0. So
#
# $$
# E[z^2] = v \sum_j h_j^2 = d \, v \, q.
# $$
#
# $z$ is as likely to be negative as positive, so the ReLU removes half of that:
#
# $$
# E[q'] = \frac{d \, v}{2} \, q.
# $$
#
# The GCN's usual start is **Glorot's**, $v = 1/d$ for a square matrix. It was designed for layers
# with no ReLU, where it keeps the size. With one, $q$ halves in every layer. **He's** start,
# $v = 2/d$, makes up for that.

# %%
d = 256
H = rng.standard_normal((100, d))
starts = {
    "Glorot": lambda d: engine.glorot_uniform((d, d), rng),
    "He": lambda d: np.sqrt(2) * engine.glorot_uniform((d, d), rng),
}
for name, new_weights in starts.items():
    W = new_weights(d)
    factor = np.mean(np.maximum(H @ W, 0) ** 2) / np.mean(H**2)
    matrices({f"{name}: d v": d * W.var(), "the factor on q": factor}, digits=2)
    assert same(factor, d * W.var() / 2, tolerance=0.05)

# %% [markdown]
# ### Step 2. Every layer's gradient pays for the whole depth
#
# Going back, a layer applies the ReLU's mask, which zeroes about half of the entries, and then
# $W^\top$. So the mean square of $dH$ changes by about the same factor, $dv/2$. From Glorot's
# start, lengths shrink by $\sqrt 2$ in each layer, in both directions.
#
# Now $dW_l = H_{l-1}^\top dZ_l$. Its first factor has come up through $l - 1$ layers, and its
# second has come down through $K - l$. So *every* layer's gradient is smaller by about $2^{-K/2}$,
# and not only the first one's. This is the **vanishing gradient**.


# %%
def through(weights, H):
    """Every layer's H, and then every layer's dH and dW for a random gradient at the top."""
    Hs = [H]
    for W in weights:
        Hs.append(np.maximum(Hs[-1] @ W, 0))
    dHs, dWs = [rng.standard_normal(H.shape)], []
    for l in reversed(range(len(weights))):
        dZ = dHs[0] * (Hs[l + 1] > 0)
        dHs, dWs = [dZ @ weights[l].T, *dHs], [Hs[l].T @ dZ, *dWs]
    return Hs, dHs, dWs


passes = {name: through([new(d) for _ in range(32)], H) for name, new in starts.items()}
titles = {
    "H": "Glorot's H fades going up",
    "dH": "Its dH fades going down",
    "dW": "So every dW is small",
}
for part, (ax, label) in enumerate(zip(panels(3, size=(11, 3.4)), titles, strict=True)):
    sizes = {name: [length(M) for M in parts[part][-32:]] for name, parts in passes.items()}
    plots.lines(np.arange(1, 33), sizes, ax=ax, log_y=True, xlabel="layer", legend=part == 0)
    ax.set(title=titles[label], ylabel=f"length of {label}")
plt.show()

ratios = np.divide(sizes["Glorot"], sizes["He"])
print(f"Glorot's dW is {ratios.min():.0e} to {ratios.max():.0e} of He's, and 2^-16 is {2**-16:.0e}")
assert np.all(np.abs(np.log2(ratios) + 16) < 3)

# %% [markdown]
# Adam divides each gradient by its recent size, so a small gradient alone need not stop it. But it
# adds $10^{-8}$ to that size, and weight decay adds a pull of its own. A gradient far below either
# is drowned. Here is that comparison for the first layer of a new GCN on Cora.

# %%
cora = datasets.load("cora")
for layers in (2, 32):
    model = models.GCN(layers=layers, hidden=32)
    params = model.init(cora.n_features, cora.n_classes, np.random.default_rng(0))
    logits, backward = model.forward(params, cora.features, model.operator(cora.adjacency))
    train = cora.splits[0].train
    _, loss_back = engine.softmax_cross_entropy(logits, labels=cora.labels, nodes=train)
    ratio = length(backward(loss_back())["W1"]) / length(model.decay("W1") * params["W1"])
    print(f"{layers:2} layers: the labels' gradient is {ratio:.1g} times the pull of the decay")
    assert ratio > 1 if layers == 2 else ratio < 1e-3

# %% [markdown]
# ### Step 3. The rows line up
#
# He's start mends the size. It does not mend the *directions*. Take two nodes whose rows are at
# right angles, so that their cosine is 0. After a ReLU neither has a negative entry, so wherever
# both are positive their product adds to the cosine, and nothing takes away from it.
#
# For a wide layer the new cosine can be worked out. We quote it (Cho and Saul 2009), for rows at an
# angle $\phi$, and check it:
#
# $$
# \cos \phi' = \cos \phi + \frac{\sin \phi - \phi \cos \phi}{\pi}.
# $$
#
# The added term is positive unless $\phi = 0$. So each layer brings every two rows closer, until
# $H$ is nearly one row times a column of sizes. That is **rank collapse**. Scaling $W$ changes no
# angle, so it is the same for Glorot's start and He's.


# %%
def cosines(H):
    """The cosine of the angle between each two rows."""
    unit = H / length(H, axis=1, keepdims=True)
    return unit @ unit.T


Hs = passes["He"][0]
matrices({f"cosines of four rows, layer {l}": cosines(Hs[l][:4]).round(2) for l in (0, 1, 32)})

formula = [0.0]
for _ in range(32):
    phi = np.arccos(formula[-1])
    formula.append(np.cos(phi) + (np.sin(phi) - phi * np.cos(phi)) / np.pi)
pairs = np.triu_indices(100, 1)
curves = {name: [cosines(H)[pairs].mean() for H in parts[0]] for name, parts in passes.items()}

(ax,) = panels(1, size=(6.5, 3.4))
plots.lines(np.arange(33), curves, ax=ax, xlabel="layer", ylabel="mean cosine of two rows")
ax.plot(formula, "k:", label="the formula")
ax.set_title("The rows line up, with no graph at all")
ax.legend()
plt.show()
assert all(same(curve, formula, tolerance=0.08) for curve in curves.values())

# %% [markdown]
# ### Step 4. The identity start
#
# Both faults come from multiplying by one random matrix after another. So do not: start each square
# $W$ at $I$, plus a hundredth of a Glorot draw. After the first ReLU nothing in $H$ is negative, so
# $\sigma(HI) = H$. The deep network starts out as a shallow one, and keeps both sizes and angles.
#
# [Lesson 10](10_gcnii.py) builds the same idea into the layer, so that it lasts through training.

# %%
show(models.GCN.draw)
Hs, _, _ = through([np.eye(d) + 0.01 * engine.glorot_uniform((d, d), rng) for _ in range(32)], H)
matrices({f"cosines of four rows, layer {l}": cosines(Hs[l][:4]) for l in (1, 32)}, digits=2)
print(f"layer 32 has {length(Hs[32]) / length(Hs[1]):.2f} of the length of layer 1")
assert same(cosines(Hs[32]), cosines(Hs[1]), tolerance=0.1)
assert same(length(Hs[32]), length(Hs[1]), tolerance=0.1)

# %% [markdown]
# ### Step 5. Batch normalisation, and its backward pass
#
# Another cure repairs the damage after each layer. **Batch normalisation** gives each column of $Z$
# the mean 0 and the variance 1, over the $n$ nodes. Dividing restores the size. Subtracting the
# mean removes what all the rows have in common, which pushes them apart again. For one column $z$,
#
# $$
# c = z - \mathrm{mean}(z), \qquad s = \sqrt{\mathrm{mean}(c^2) + \epsilon}, \qquad y = c / s.
# $$
#
# The small $\epsilon$ keeps $s$ from being 0. (The full method then applies a learned gain and
# shift, which we leave to an exercise.)

# %%
z, dy, epsilon = np.array([0.0, 0, 4, 4, 7]), np.array([5.0, 0, 0, 0, 0]), 1e-5


def scale(c):
    return c / np.sqrt(np.mean(c**2) + epsilon)


c = z - z.mean()
s, y = np.sqrt(np.mean(c**2) + epsilon), scale(c)
matrices(z=z, c=c, s=s, y=y)
assert same(y.mean(), 0) and same(y.var(), 1, tolerance=1e-4)

# %% [markdown]
# Going back, $c$ is used twice: on top of the fraction, and inside $s$.
#
# 1. The first use returns $dy / s$.
# 2. $y_i$ has the slope $-c_i / s^2 = -y_i / s$ in $s$. All the entries share $s$, so
#    $ds = -\sum_i dy_i \, y_i / s$.
# 3. Since $s^2 = \sum_i c_i^2 / n + \epsilon$, the slope of $s$ in $c_i$ is $c_i / (ns) = y_i / n$.
#    So the second use returns $ds \cdot y / n$.
#
# By rule 5,
#
# $$
# dc = \frac{dy - y \cdot \mathrm{mean}(dy \odot y)}{s}.
# $$
#
# $z$ is also used twice. Its direct use returns $dc$. The mean was taken from every entry, so it
# gets $-\sum_i dc_i$, and hands an $n$-th of that to each entry of $z$:
#
# $$
# dz = dc - \mathrm{mean}(dc).
# $$
#
# Below, only node 0 has a gradient in $y$, and yet every node gets one in $z$.

# %%
dc = (dy - y * np.mean(dy * y)) / s
dz = dc - dc.mean()
matrices(
    {"dy": dy, "first use": dy / s, "second use": -y * np.mean(dy * y) / s, "dc": dc, "dz": dz}
)
assert same(dc, numerical_gradient(lambda c: inner(dy, scale(c)), c))
assert same(dz, numerical_gradient(lambda z: inner(dy, scale(z - z.mean())), z))

# %% [markdown]
# Here it is as an op for all the columns at once, and a GCN that uses it before each ReLU. Every
# pass sees the whole graph, so we use the same means in training and in evaluation.


# %%
def normalise_columns(Z):
    C = Z - Z.mean(axis=0)
    s = np.sqrt(np.mean(C**2, axis=0) + epsilon)
    Y = C / s

    def backward(dY):
        dC = (dY - Y * np.mean(dY * Y, axis=0)) / s
        return dC - dC.mean(axis=0)

    return Y, backward


@dataclass(frozen=True, kw_only=True)
class NormalisedGCN(models.GCN):
    reach = None  # the means read every node, however far away

    def forward(self, params, X, P, rng=None, *, watch=models.ignore):
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            is_last = l == self.layers
            Z, convolve_back = graph_convolution(H, params[f"W{l}"], P=P, is_data=l == 1)
            Y, norm_back = engine.identity(Z) if is_last else normalise_columns(Z)
            H, relu_back = engine.identity(Y) if is_last else engine.relu(Y)
            backs[l] = convolve_back, norm_back, relu_back
            watch("H", l, H)

        def backward(dH):
            grads = {}
            for l, (convolve_back, norm_back, relu_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dH, grads[f"W{l}"] = convolve_back(norm_back(relu_back(dH)))
            return grads

        return H, backward


report = check_model(NormalisedGCN(layers=3))
print(report)
assert report.ok and check_gradients(normalise_columns, H[:5, :3]).ok

# %% [markdown]
# ### Step 6. Put the graph back
#
# On an undirected graph $P$ never lengthens a signal, so it can only add to the shrinking. And it
# lines the rows up in its own way. Here are four untrained GCNs of 24 layers on Cora. The
# **effective rank** counts the directions that the rows point in, giving little weight to the faint
# ones. It is 1 when they are all multiples of one row, and so lie on a line *through the origin*.
# Rows on any other line span two directions.

# %%
along = np.array([[-1.0], [0], [1]]) * [1, 0]
beside = along + [0, np.sqrt(2 / 3)]
rank_along, rank_beside = analysis.effective_rank(along), analysis.effective_rank(beside)
matrices({f"effective rank {rank_along:.2f}": along, f"effective rank {rank_beside:.2f}": beside})
assert same(rank_along, 1) and same(rank_beside, 2)


# %%
@dataclass(frozen=True, kw_only=True)
class HeGCN(models.GCN):
    def draw(self, name, shapes, rng):
        return rng.normal(0, np.sqrt(2 / shapes[name][0]), shapes[name])


settings = {"layers": 24, "hidden": 32, "dropout": 0.0, "lr": 0.003, "stop_on_score": True}
networks = {
    "Glorot start": models.GCN(**settings),
    "He start": HeGCN(**settings),
    "identity start": models.GCN(start="identity", **settings),
    "batch norm": NormalisedGCN(**settings),
}
traces = {name: analysis.trace(model, cora) for name, model in networks.items()}
sizes = {name: t.activation_norms[:-1] / t.activation_norms[0] for name, t in traces.items()}
ranks = {name: t.measure("effective_rank")[:-1] for name, t in traces.items()}

left, right = panels(2)
plots.lines(np.arange(1, 24), sizes, ax=left, log_y=True, xlabel="layer")
left.set(title="Glorot's start loses the size", ylabel="length of H, relative to layer 1")
plots.lines(
    np.arange(1, 24), ranks, ax=right, xlabel="layer", ylabel="effective rank", legend=False
)
right.set(title="He's start still loses the rank", ylim=(0, None))
plt.show()

assert sizes["Glorot start"][-1] < 0.01 * sizes["He start"][-1]
assert ranks["identity start"][-1] > 1.5 * max(ranks["Glorot start"][-1], ranks["He start"][-1])

# %% [markdown]
# The identity start does not stop the smoothing. Here is lesson 6's Rayleigh quotient, for three
# draws of the weights. It falls a long way from both starts, by an amount that depends on the draw.

# %%
for name in ("Glorot start", "identity start"):
    drawn = [analysis.trace(networks[name], cora, seed=seed).embeddings for seed in range(3)]
    first, last = (
        np.array([analysis.rayleigh_quotient(Hs[l], cora.adjacency) for Hs in drawn])
        for l in (1, 23)
    )
    print(f"{name:14}: {first} at layer 1, and {last} at layer 23")
    assert np.all(last < first / 20)

# %% [markdown]
# ## Experiment: what is left for over-smoothing?
#
# Train the four, with a small learning rate and no dropout, whose noise would compound through the
# layers (exercise 1). A two-layer GCN shows what there is to lose. Two controls then take the
# suspects one at a time. The deep GCN with no edges has the stack of weights, and no smoothing. SGC
# has all of the smoothing, and no stack of weights.

# %%
runs = {name: fit(model, cora, epochs=150, progress=False) for name, model in networks.items()}
shallow = replace(networks["Glorot start"], layers=2, lr=0.01)
runs["2 layers"] = fit(shallow, cora, progress=False)

(ax,) = panels(1, size=(9, 3.9))
for offset, nodes in ((-0.2, "training"), (0.2, "validation")):
    scores = [run.train_score if nodes == "training" else run.val_score for run in runs.values()]
    bars = ax.bar(np.arange(5) + offset, 100 * np.array(scores), width=0.38, label=nodes)
    ax.bar_label(bars, fmt="%.0f")
ax.set_xticks(range(5), runs)
ax.set(
    title="At 24 layers, the identity start wins back most of what is lost",
    ylabel="accuracy (%)",
    ylim=(0, 112),
)
ax.legend(loc="upper left")
plt.show()

no_edges = datasets.Dataset(0 * cora.adjacency, cora.features, cora.labels, cora.splits)
pairs = {name: (runs["2 layers"], runs[name]) for name in networks}
pairs["Glorot, no edges"] = [
    fit(model, no_edges, epochs=150, progress=False)
    for model in (shallow, networks["Glorot start"])
]
pairs["SGC"] = [
    fit(models.SGC(layers=K, stop_on_score=True), cora, progress=False) for K in (2, 24)
]

lost = {name: 100 * (two.val_score - deep.val_score) for name, (two, deep) in pairs.items()}
for name, (_, deep) in pairs.items():
    print(f"{name:16} loses {lost[name]:2.0f} points from 2 layers to 24,", end=" ")
    print(f"and fits {deep.train_score:.0%} of its training nodes")
assert lost["identity start"] < 0.5 * min(lost["Glorot start"], lost["He start"])
assert runs["Glorot start"].train_score < 0.7
assert min(runs[name].train_score for name in ("identity start", "batch norm")) > 0.8
assert lost["Glorot, no edges"] > 25 and pairs["Glorot, no edges"][1].train_score < 0.7
assert 0 < lost["SGC"] < 8 and min(lost.values()) > -2

# %% [markdown]
# From Glorot's start, 150 epochs do not fit even the training nodes. He's start, which mends the
# size alone, is not enough. Batch normalisation and the identity start both let it fit most of
# them, and the identity start also does well on the others. But none beats two layers, and SGC
# loses little with no stack of weights at all. A good start undoes most of the stack's harm. We
# have not shown that the stack is of any use.
#
# These are single runs, and deep networks vary a good deal from seed to seed. Exercise 3 tries more
# seeds, and asks whether the learning rate is to blame. The project's
# [controls](../docs/results/controls.md) have longer runs at depths up to 64.
#
# ## Your prediction
#
# Most of it. That alone does not clear the graph of blame, since the two networks need not smooth
# equally, before training or after it. The two controls do. With no edges at all, Glorot's start
# still cannot fit its training nodes. And with all 24 steps of smoothing, SGC loses only a few
# points.
#
# So over-smoothing is real, as lesson 6 proved, and on Cora at this depth it costs a few points. It
# is the smaller of two problems. The next two lessons build GCNII, which has a cure for each: the
# initial residual for the graph, and identity mapping for the weights.
#
# ## Exercises
#
# 1. Dropout at rate $p$ zeroes a share $p$ of the entries and divides the rest by $1 - p$. What
#    does it do to the mean square? What does that come to over 24 layers, at $p = 0.5$?
# 2. Show that batch normalisation's $dz$ adds up to 0. Why must it?
# 3. Repeat the experiment with `seed=1` and `seed=2`. Which of its conclusions survive? Does
#    another learning rate, or no weight decay, rescue Glorot's start?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 8` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-8). Next: [9. The initial residual](09_initial_residual.py).
