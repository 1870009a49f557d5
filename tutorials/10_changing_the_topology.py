# %% [markdown]
# # 10. Changing the topology
#
# **Can we hold off over-smoothing by changing who listens to whom?**
#
# GCNII changes the layer. The methods in this lesson leave the layer alone and change the wiring.
# DropEdge removes edges at random. JKNet lets the classifier read every depth. Mixed-order
# propagation averages over several distances. ROPTV combines the first and the last.
#
# *You need:* the [rules](notation.md#the-rules), and the spectral gap from
# [lesson 5](05_over_smoothing.py).
#
# ## Predict
#
# A smaller spectral gap means slower smoothing. Remove just one of the karate club's 78 edges. For
# how many of them does the gap *grow*: none, a few, or about half?

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, engine, fit, graph, models, plots
from minignn.course import inner, numerical_gradient, panels, same, show, start_lesson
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
P_cut = graph.propagation_matrix(cut).toarray()
assert same(P_cut, [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])
assert same(power(P_cut, 100) @ [1, 0, 7], [0.5, 0.5, 7])

# %% [markdown]
# ## Derive
#
# ### Step 1. DropEdge
#
# At each training step, **DropEdge** (Rong et al. 2020) removes a random share $p$ of the edges,
# and builds $P$ from the rest. Evaluation uses the whole graph. Since $P_{\text{drop}}$ is the
# propagation matrix of an ordinary graph, it is still symmetric, and its largest eigenvalue is
# still 1.

# %%
show(graph.drop_edges)
A = datasets.load("karate").adjacency
thinned = graph.drop_edges(A, 0.5, rng)
P, P_drop = graph.propagation_matrix(A), graph.propagation_matrix(thinned).toarray()
assert thinned.nnz == A.nnz / 2
assert same(P_drop, P_drop.T) and same(np.linalg.eigvalsh(P_drop)[-1], 1)

# %% [markdown]
# ### Step 2. Back through a random graph
#
# Once it is drawn, $P_{\text{drop}}$ is a constant like any other, so $dH = P_{\text{drop}}^\top
# dZ$. It must be the *same* draw that the forward pass used. The closure sees to that.

# %%
H, dZ = rng.standard_normal((2, 34, 2))
_, backward = engine.propagate(H, P=graph.propagation_matrix(thinned))
assert same(backward(dZ), numerical_gradient(lambda H: inner(dZ, P_drop @ H), H))

# %% [markdown]
# ### Step 3. Zeroing is not the same as dropping
#
# One could skip the fresh normalisation, and just set each entry of $P$ to zero with probability
# $p$. An entry is then $P_{ij}$ with probability $1 - p$, and 0 otherwise, so on average
#
# $$
# P_{\text{zero}} = (1 - p) \, P.
# $$
#
# Each hop weakens the signal in training, but not in evaluation. Dividing by $1 - p$ restores the
# average. And the two directions of an edge are zeroed separately, so this matrix is not symmetric:
# here the transpose in the backward pass matters even on an undirected graph.

# %%
zeroing = models.ROPTV(drop_edge=0.5, dropping="zero")
draws = [zeroing.operator(path, rng).toarray() for _ in range(2000)]
assert same(np.mean(draws, axis=0), 0.5 * graph.propagation_matrix(path), tolerance=0.1)
assert not all(same(draw, draw.T) for draw in draws)

# %% [markdown]
# ### Step 4. Mixed-order propagation
#
# Instead of keeping only the last of $K$ steps, average them all:
#
# $$
# Z = \frac{1}{K + 1} \, (H + PH + \dots + P^K H).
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
# not stopped, as it was by the initial residual.

# %%
eigenvalues, U = analysis.eigenpairs(A)
lam, K = eigenvalues[1:], 8
gains = (1 - (1 - lam) ** (K + 1)) / ((K + 1) * lam)
assert same(engine.mixed_order(U[:, 1:], P=P, order=K)[0], U[:, 1:] * gains)

# %% [markdown]
# ### Step 5. Back through the mixture
#
# $H$ is used $K + 1$ times. The use in $P^k H$ returns $(P^k)^\top dZ = (P^\top)^k dZ$, and by rule
# 5 these add up. So the backward pass is the same mixture, with $P^\top$:
#
# $$
# dH = \frac{1}{K + 1} \, (dZ + P^\top dZ + \dots + (P^\top)^K dZ).
# $$

# %%
show(engine.mixed_order)
P_zero = zeroing.operator(A, rng)
dH = np.mean([power(P_zero.toarray().T, k) @ dZ for k in range(4)], axis=0)
measured = numerical_gradient(lambda H: inner(dZ, engine.mixed_order(H, P=P_zero, order=3)[0]), H)
assert same(dH, measured)

# %% [markdown]
# ### Step 6. ROPTV
#
# **ROPTV** (Bai et al. 2022) drops edges, mixes the features over $K$ orders, and gives the result
# to a network, here a GCN. The library's model is a *reconstruction*: the text that was available
# lacks some equations and all of the settings, so the open choices are options.
#
# Mixing acts on the left of $X$, and the weights on the right. So we may apply $W$ first, and mix a
# few columns in place of thousands. One layer is
#
# $$
# P \, \mathrm{mix}(X) \, W = \mathrm{mix}(PXW).
# $$


# %%
def roptv(layers, order):
    choices = {"dropping": "renormalise", "head": "gcn", "mix": "once"}
    training = {"drop_edge": 0.3, "dropout": 0.5, "weight_decay": 5e-4, "lr": 0.01}
    return models.ROPTV(layers=layers, order=order, hidden=16, **choices, **training)


X, W = rng.standard_normal((34, 5)), rng.standard_normal((5, 2))
logits, _ = roptv(layers=1, order=2).forward({"W1": W}, X, P)
assert same(logits, P @ engine.mixed_order(X, P=P, order=2)[0] @ W)

# %% [markdown]
# ### Step 7. Jumping knowledge
#
# **JKNet** (Xu et al. 2018) sets the outputs of all its layers side by side, $J = (H_1, \dots,
# H_K)$, and classifies that. If the deep layers are useless, the classifier can ignore them.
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
dJ = rng.standard_normal((34, 4))
dJ1, dJ2 = np.hsplit(dJ, 2)
measured = numerical_gradient(lambda H1: inner(dJ, engine.concatenate(H1, P @ H1)[0]), H)
assert same(dJ1 + P.T @ dJ2, measured)
show(models.JKNet.forward)

# %% [markdown]
# ## Experiment: slower smoothing, better accuracy?
#
# On the left we propagate 16 random mixtures of Cora's features, with no training, and measure how
# distinct the nodes stay. On the right we train. These are single runs of 100 epochs at width 16,
# so look at the large differences only. ROPTV appears twice: once it gains layers, and once it
# keeps two layers and gains orders of mixing.

# %%
cora = datasets.load("cora")
P_cora = graph.propagation_matrix(cora.adjacency)
P_half = graph.propagation_matrix(graph.drop_edges(cora.adjacency, 0.5, rng))
H = cora.features @ rng.standard_normal((cora.n_features, 16))
steps = [2, 8, 32, 128, 512]
smoothed = {
    "plain": [engine.propagate(H, P=P_cora, steps=K)[0] for K in steps],
    "half the edges": [engine.propagate(H, P=P_half, steps=K)[0] for K in steps],
    "mixed orders": [engine.mixed_order(H, P=P_cora, order=K)[0] for K in steps],
}
qms = {name: [analysis.qms(Z, sample=200) for Z in Zs] for name, Zs in smoothed.items()}

depths = [2, 4, 16]
families = {
    "gcn": lambda K: models.GCN(layers=K, hidden=16),
    "gcn-dropedge": lambda K: models.GCN(layers=K, hidden=16, drop_edge=0.3),
    "jknet": lambda K: models.JKNet(layers=K, hidden=16, dropout=0.5, weight_decay=5e-4, lr=0.01),
    "roptv": lambda K: roptv(layers=K, order=2),
    "ROPTV, by order": lambda K: roptv(layers=2, order=K),
}
runs = {
    name: [fit(build(K), cora, epochs=100, progress=False) for K in depths]
    for name, build in families.items()
}
scores = {name: [100 * run.val_score for run in row] for name, row in runs.items()}

left, right = panels(2)
plots.against_depth(steps, qms, ax=left, xlabel="steps K", ylabel="QMS")
left.set_title("Both changes slow the smoothing")
looks = {"ROPTV, by order": {"color": plots.COLOURS["roptv"], "linestyle": "--"}}
plots.against_depth(depths, scores, ax=right, looks=looks, ylabel="validation accuracy (%)")
right.set(title="But deep stacks still fail", xlabel="layers, or order", ylim=(0, 90))
plt.show()

for name, row in runs.items():
    label, run = plots.look(name)["label"], row[-1]
    print(f"{label:15} at 16: training {run.train_score:6.1%}, validation {run.val_score:6.1%}")
assert qms["plain"][-1] < min(qms["half the edges"][-1], qms["mixed orders"][-1])
assert min(scores["jknet"][-1], scores["ROPTV, by order"][-1]) > 65
assert max(runs[name][-1].train_score for name in ("gcn", "gcn-dropedge", "roptv")) < 0.6

# %% [markdown]
# Sixteen *hops* do no harm: ROPTV with two layers of weights is fine at order 16. Sixteen *layers
# of weights* do, unless, as in JKNet, the gradient has a way round them. The models that fail
# cannot even fit their training nodes. (Giving every node the same class scores 14% there, but
# can score more in validation, where the classes are uneven.) Longer, tuned schedules may do
# better, but something other than smoothing is at work. Lesson 12 finds out what.
#
# ## Your prediction
#
# About half. The gap reflects the narrowest passage through the graph, relative to the size
# of the parts that it joins. Removing an edge between the club's two sides narrows the passage. But
# most edges lie within a side, and removing one of those can make the passage relatively wider.
# DropEdge slows smoothing by removing many edges, which cuts the graph into pieces.

# %%
edges, sides = np.argwhere(np.triu(A.toarray())), datasets.load("karate").labels
gaps = [analysis.spectral_gap(graph.from_edges(np.delete(edges, e, 0), 34)) for e in range(78)]
grows = np.array(gaps) > analysis.spectral_gap(A)
crossing = sides[edges[:, 0]] != sides[edges[:, 1]]
print(f"the gap grows for {grows[~crossing].sum()} of the {(~crossing).sum()} edges within a side")
print(f"and for {grows[crossing].sum()} of the {crossing.sum()} edges between the sides")
pieces = len(analysis.components(cora.adjacency)), len(analysis.components(P_half))
print("Cora has {} pieces, and {} with half of its edges".format(*pieces))
assert 0.4 < grows.mean() < 0.6 and not grows[crossing].any() and pieces[1] > pieces[0]

# %% [markdown]
# ## Exercises
#
# 1. DropEdge with $p = 1$ removes every edge. What is $P_{\text{drop}}$, and what model is being
#    trained? What does zeroing with $p = 1$ give?
# 2. Step 3 found the average of $P_{\text{zero}}$. Is the average of $P_{\text{zero}}^2$ equal to
#    $(1 - p)^2 P^2$? Try a graph of one node.
#
# These mark themselves, with `python tutorials/mark.py 10`.
#
# - Write the backward pass: [jump_max](exercises/write_jump_max.py).
# - Find the bug: [mixed_order](exercises/debug_mixed_order.py) and
#   [drop_entries](exercises/debug_drop_entries.py).
#
# [Answers](solutions/README.md#lesson-10). Next:
# [11. Property-based gradient checks](11_property_based_checks.py).
