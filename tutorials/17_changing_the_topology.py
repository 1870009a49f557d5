# %% [markdown]
# # 17. Changing the topology
#
# **Can we hold off over-smoothing by changing who listens to whom?**
#
# GCNII changes the layer. **ROPTV** (Bai et al. 2022), short for *relieving the over-smoothing
# problem from the topological view*, changes the propagation. It has two ingredients: drop some
# edges at random, and average over several distances. We take them one at a time, and then put them
# together.
#
# *You need:* the [rules](notation.md#the-rules), the spectral gap from
# [lesson 6](06_over_smoothing.py), and [lesson 8](08_why_deep_gcns_fail.py).
#
# ## Predict
#
# A smaller spectral gap means slower smoothing. Remove just one of the karate club's 78 edges. For
# how many of them does the gap *grow*: none, a few, or about half?

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse.linalg import eigsh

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

power, rng = np.linalg.matrix_power, np.random.default_rng(0)

start_lesson()

# %% [markdown]
# ## By pencil
#
# Take the edge 1 - 2 out of the path 0 - 1 - 2. Nodes 0 and 1 are left with one neighbour each, and
# node 2 with none. Add the loops and normalise *afresh*:
#
# $$
# P_{\text{drop}} = \begin{pmatrix} 1/2 & 1/2 & 0 \\ 1/2 & 1/2 & 0 \\ 0 & 0 & 1 \end{pmatrix}.
# $$
#
# Node 2 now keeps its own value at any depth. Before, one number survived from the whole signal.
# Now two do, one for each piece.

# %%
path, cut = generators.path(3), graph.from_edges([(0, 1)], n=3)
P, P_cut = graph.propagation_matrix(path).toarray(), graph.propagation_matrix(cut).toarray()
x, in_line = np.array([1.0, 0, 7]), [(0, 0), (1, 0), (2, 0)]

first, second, third = panels(3, size=(10, 1.6))
draw(path, x, ax=first, title="x", limit=7)
draw(path, power(P, 100) @ x, ax=second, title="after 100 steps", limit=7)
draw(cut, power(P_cut, 100) @ x, ax=third, title="with an edge dropped", positions=in_line, limit=7)
plt.show()
assert same(P_cut, [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])
assert same(power(P_cut, 100) @ x, [0.5, 0.5, 7])

# %% [markdown]
# ## Derive
#
# ### Step 1. DropEdge
#
# At each training step, **DropEdge** (Rong et al. 2020) removes a random share $p$ of the edges,
# and builds $P$ from the rest. Evaluation uses the whole graph. Since $P_{\text{drop}}$ is the
# propagation matrix of an ordinary graph, it is still symmetric, and its largest eigenvalue is
# still 1.
#
# Once it is drawn, $P_{\text{drop}}$ is a constant like any other, so
# $dH = P_{\text{drop}}^\top dZ$. It must be the *same* draw that the forward pass used, and the
# closure sees to that. Here are two draws on a grid, with a signal that has taken four steps from
# the corner.

# %%
grid, places = generators.grid(3, 4), [(i % 4, i // 4) for i in range(12)]
thinned = {"the whole grid": grid}
thinned |= {f"draw {k}, with p = 0.4": graph.drop_edges(grid, 0.4, rng) for k in (1, 2)}
for ax, (title, A) in zip(panels(3, size=(11, 3.4)), thinned.items(), strict=True):
    P_drop = graph.propagation_matrix(A).toarray()
    draw(A, power(P_drop, 4)[:, 0].round(2), ax=ax, positions=places, title=title, limit=0.4)
    assert same(P_drop, P_drop.T) and same(np.linalg.eigvalsh(P_drop)[-1], 1)
plt.show()

# %% [markdown]
# ### Step 2. Zeroing is not the same as dropping
#
# One could skip the fresh normalisation, and just set each entry of $P$ to zero with probability
# $p$. An entry is then $P_{ij}$ with probability $1 - p$, and 0 otherwise, so on average
#
# $$
# P_{\text{zero}} = (1 - p) \, P.
# $$
#
# Each hop weakens the signal in training, but not in evaluation. And the two directions of an edge
# are zeroed separately, so this matrix is not symmetric: here the transpose in the backward pass
# matters even on an undirected graph. The ROPTV paper's words describe zeroing. The library offers
# both, and drops by default.

# %%
zeroing = models.ROPTV(drop_edge=0.5, dropping="zero")
draws = [zeroing.operator(path, rng).toarray() for _ in range(1000)]
P_zero = next(M for M in draws if not same(M, M.T))
matrices({"P": P, "one draw": P_zero, "the mean of 1,000": np.mean(draws, axis=0)}, digits=2)
assert same(np.mean(draws, axis=0), 0.5 * P, tolerance=0.15)

# %% [markdown]
# ### Step 3. Mixed-order propagation
#
# Instead of keeping only the last of $K$ steps, average them all:
#
# $$
# \mathrm{mix}(H) = \frac{1}{K + 1} \, (H + PH + \dots + P^K H).
# $$
#
# On a mode, $P$ is the number $q = 1 - \lambda$. Multiply $1 + q + \dots + q^K$ by $1 - q$, and all
# but $1 - q^{K+1}$ cancels. So for $\lambda \gt 0$ the gain is
#
# $$
# g(\lambda) = \frac{1 - (1 - \lambda)^{K+1}}{(K + 1) \, \lambda}.
# $$
#
# It falls as $1/K$, where $(1 - \lambda)^K$ falls exponentially. Over-smoothing is slowed. It is
# not stopped, as it was by the initial residual of lesson 9.

# %%
P = graph.propagation_matrix(path)
mixed, _ = engine.mixed_order(x, P=P, order=2)
matrices({"x": x, "P x": P @ x, "P² x": P @ P @ x, "mix(x)": mixed})

eigenvalues, U = analysis.eigenpairs(path)
lambdas, K = eigenvalues[1:], 8
gains = (1 - (1 - lambdas) ** (K + 1)) / ((K + 1) * lambdas)
matrices({"λ": lambdas, "the gain of order 8": gains, "(1 - λ)^8": (1 - lambdas) ** K})
assert same(engine.mixed_order(U[:, 1:], P=P, order=K)[0], U[:, 1:] * gains)

# %% [markdown]
# ### Step 4. Back through the mixture
#
# $H$ is used $K + 1$ times. The use in $P^k H$ returns $(P^k)^\top dZ = (P^\top)^k dZ$, and by
# rule 5 these add up. So the backward pass is the same mixture, with $P^\top$:
#
# $$
# dH = \frac{1}{K + 1} \, (dZ + P^\top dZ + \dots + (P^\top)^K dZ).
# $$
#
# We check it with the lopsided matrix of step 2.

# %%
dZ = np.array([3.0, -6, 9])
terms = [power(P_zero.T, k) @ dZ for k in range(3)]
dH = np.mean(terms, axis=0)
matrices({"P.T": P_zero.T, "dZ": terms[0], "P.T dZ": terms[1], "P.T P.T dZ": terms[2], "dH": dH})
show(engine.mixed_order)
measured = numerical_gradient(lambda H: inner(dZ, engine.mixed_order(H, P=P_zero, order=2)[0]), x)
assert same(dH, measured)

# %% [markdown]
# ### Step 5. ROPTV
#
# ROPTV drops edges, mixes the features once for each "layer", and gives the result to one small
# MLP:
#
# $$
# Z = \mathrm{MLP} \big( \mathrm{mix}(\cdots \mathrm{mix}(X)) \big).
# $$
#
# There are no weights between the mixes, so a deep ROPTV has no more weights than a shallow one.
# The library's model is a *reconstruction*: the text that was available lacks some equations and
# all of the settings. [The models page](../docs/models.md) says which choices are ours.

# %%
X = np.column_stack([x, [0, 3, 0]])
model = models.ROPTV(layers=2, order=2, hidden=2)
W1, W2 = np.array([[1.0, -1], [-2, 2]]), np.array([[1.0, 0], [-1, 2]])
params = {"W1": W1, "b1": np.zeros(2), "W2": W2, "b2": np.zeros(2)}

once, _ = engine.mixed_order(X, P=P, order=2)
twice, _ = engine.mixed_order(once, P=P, order=2)
hidden = np.maximum(twice @ W1, 0)
matrices({"X": X, "mixed": once, "mixed again": twice, "hidden layer": hidden, "Z": hidden @ W2})
assert same(model.forward(params, X, P)[0], hidden @ W2)

# %% [markdown]
# ### Step 6. Many mixes smooth like any other walk
#
# Gains multiply, so $l$ mixes have the gain $g(\lambda)^l$, which is exponential once more. How
# does it compare with plain steps? A mix of order 2 takes 0, 1 or 2 hops, which is one on average.
# And for a small $\lambda$,
#
# $$
# g(\lambda) = \frac{1 + (1 - \lambda) + (1 - \lambda)^2}{3} = 1 - \lambda + \frac{\lambda^2}{3}
# \approx 1 - \lambda.
# $$
#
# So on the smooth modes, 32 such mixes should act much as 32 steps of $P$ do. Both also remove the
# middle of the spectrum. They part at the top: near $\lambda = 2$ a plain step has a gain near
# $-1$, and a mix has about $1/3$.

# %%
lambdas = np.linspace(0, 2, 401)
titles = {2: "Two mixes and two steps differ", 32: "32 of each differ only near λ = 2"}
for depth, ax in zip(titles, panels(2, size=(10, 3.4)), strict=True):
    curves = {"plain steps": analysis.gcn_filter(lambdas, depth)}
    curves["mixes of order 2"] = analysis.mixed_order_filter(lambdas, 2) ** depth
    looks = {"mixes of order 2": {"linestyle": "--"}}
    plots.lines(lambdas, curves, ax=ax, looks=looks, xlabel="λ", ylabel="gain")
    ax.set_title(titles[depth])
plt.show()
difference = np.abs(curves["plain steps"] - curves["mixes of order 2"])
assert difference[lambdas < 1.85].max() < 0.01 and difference[-1] > 0.99

# %% [markdown]
# Whether the top matters depends on the graph. Take two groups of 50 nodes, with every edge between
# them and none within. The signal that is $+1$ on one group and $-1$ on the other is a mode, with
# $\lambda = 1.96$. Plain steps keep a good part of it, and the mixes smooth it away. Cora has no
# such mode.

# %%
cora = datasets.load("cora")
sides = np.repeat([1.0, -1], 50)
P_across = graph.propagation_matrix(1.0 * (sides[:, None] != sides))
by_steps = by_mixes = sides
for _ in range(32):
    by_steps, by_mixes = P_across @ by_steps, engine.mixed_order(by_mixes, P=P_across, order=2)[0]
top = 1 - eigsh(graph.propagation_matrix(cora.adjacency), 1, which="SA")[0][0]
print(f"32 steps keep {by_steps[0]:.3f} of the signal, and 32 mixes keep {abs(by_mixes[0]):.3f}")
print(f"Cora's largest λ is {top:.2f}")
assert same(by_steps, (49 / 51) ** 32 * sides) and same(by_mixes, 0) and top < 1.85

# %% [markdown]
# ## Experiment: which ingredient lets ROPTV go deep?
#
# We train ROPTV on Cora at 2, 8 and 32 mixes, and take its ingredients away. Without DropEdge it
# still mixes. SGC has neither ingredient, and like ROPTV it has no weights between its steps. The
# GCN has them. The control is a GCN with no edges, which has nothing to smooth over. These are
# single runs of 100 epochs at width 16, so look at the large differences only.

# %%
depths = [2, 8, 32]
small = {"hidden": 16, "input_dropout": 0.0, "dropout": 0.2, "weight_decay": 5e-4, "lr": 0.03}
no_edges = datasets.Dataset(0 * cora.adjacency, cora.features, cora.labels, cora.splits)
families = {
    "roptv": (models.ROPTV, {**small, "drop_edge": 0.5}, cora),
    "ROPTV, no DropEdge": (models.ROPTV, {**small, "drop_edge": 0.0}, cora),
    "sgc": (models.SGC, {}, cora),
    "gcn": (models.GCN, {}, cora),
    "GCN with DropEdge": (models.GCN, {"drop_edge": 0.5}, cora),
    "GCN, no edges": (models.GCN, {}, no_edges),
}
runs = {
    name: [
        fit(family(layers=K, stop_on_score=True, **settings), data, epochs=100, progress=False)
        for K in depths
    ]
    for name, (family, settings, data) in families.items()
}
scores = {name: [100 * run.val_score for run in row] for name, row in runs.items()}

(ax,) = panels(1, size=(8.5, 3.9))
looks = {
    "ROPTV, no DropEdge": {"color": plots.COLOURS["roptv"], "linestyle": "--"},
    "GCN with DropEdge": {"color": plots.COLOURS["gcn"], "linestyle": "--"},
    "GCN, no edges": {"color": plots.COLOURS["gcn"], "linestyle": ":"},
}
plots.against_depth(depths, scores, ax=ax, looks=looks, ylabel="validation accuracy (%)")
ax.set(title="Only the models with weights between their hops collapse", ylim=(0, 90))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

for name, row in runs.items():
    label, run = plots.look(name)["label"], row[-1]
    print(f"{label:18} at 32: training {run.train_score:6.1%}, validation {run.val_score:6.1%}")
assert min(scores[name][-1] for name in ("roptv", "ROPTV, no DropEdge", "sgc")) > 65
assert abs(scores["ROPTV, no DropEdge"][-1] - scores["sgc"][-1]) < 7 and scores["gcn"][-1] < 45
assert max(row[-1].train_score for name, row in runs.items() if "gcn" in name.lower()) < 0.6

# %% [markdown]
# At 32 layers ROPTV is far ahead of the GCN, as its paper reports. But so is SGC, which does
# nothing at all about over-smoothing. As step 6 foretold, the mixing alone is within a few points
# of SGC. DropEdge does not rescue the GCN. Does it help ROPTV? That is a small difference, so we
# need more seeds.

# %%
means = {}
for name in ("roptv", "ROPTV, no DropEdge"):
    deepest = runs[name][-1]
    more = [fit(deepest.model, cora, seed=seed, epochs=100, progress=False) for seed in (1, 2)]
    seeds = [run.val_score for run in (deepest, *more)]
    means[name] = np.mean(seeds)
    print(f"{plots.look(name)['label']:18} at 32:", *(f"{score:6.1%}" for score in seeds))
assert abs(means["roptv"] - means["ROPTV, no DropEdge"]) < 0.03

# %% [markdown]
# It adds a point or so, which is no more than a change of seed can.
#
# So most of ROPTV's advantage at depth comes from having no weights between its hops. The deep GCNs
# cannot even fit their training nodes, with edges or without. (Giving every node the same class
# scores 14% there, but can score more in validation, where the classes are uneven.) That is the
# failure of [lesson 8](08_why_deep_gcns_fail.py), and the edges are not its cause.
#
# ## Your prediction
#
# About half. The gap reflects the narrowest passage through the graph, relative to the size of the
# parts that it joins. Removing an edge between the club's two sides narrows the passage. But most
# edges lie within a side, and removing one of those can make the passage relatively wider. It takes
# many dropped edges to slow the smoothing reliably, and then the graph also falls into pieces.

# %%
karate = datasets.load("karate")
A, sides = karate.adjacency, karate.labels
edges, gap = np.argwhere(np.triu(A.toarray())), analysis.spectral_gap(A)
gaps = [analysis.spectral_gap(graph.from_edges(np.delete(edges, e, 0), 34)) for e in range(78)]
grows = np.array(gaps) > gap
crossing = sides[edges[:, 0]] != sides[edges[:, 1]]
print(f"the gap grows for {grows[~crossing].sum()} of the {(~crossing).sum()} edges within a side")
print(f"and for {grows[crossing].sum()} of the {crossing.sum()} edges between the sides")
assert 0.4 < grows.mean() < 0.6 and not grows[crossing].any()

halves = [graph.drop_edges(A, 0.5, rng) for _ in range(100)]
smaller = sum(analysis.spectral_gap(half) < gap for half in halves)
pieces = np.mean([len(analysis.components(half)) for half in halves])
print(f"with half of the edges dropped, it shrinks in {smaller} of 100 draws")
print(f"and the club falls into {pieces:.1f} pieces on average")
assert smaller > 80 and pieces > 2

# %% [markdown]
# ## Exercises
#
# 1. DropEdge with $p = 1$ removes every edge. What is $P_{\text{drop}}$, and what model is being
#    trained? What does zeroing with $p = 1$ give?
# 2. Step 2 found the average of $P_{\text{zero}}$. Is the average of $P_{\text{zero}}^2$ equal to
#    $(1 - p)^2 P^2$? Try a graph of one node.
# 3. One mix of order 64 also takes 32 hops on average. Compare its gain at $\lambda = 0.5$ with
#    that of 32 mixes of order 2. Which keeps more of the detail?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 17` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-17). Next:
# [18. Learning the filter](18_learning_the_filter.py).
