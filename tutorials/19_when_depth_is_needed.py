# %% [markdown]
# # 19. When depth is needed: reach and over-squashing
#
# **Some answers lie many hops away. What does it take to fetch them?**
#
# So far depth has been a danger, and two layers have been hard to beat. Here is a task that two
# layers cannot do. It brings out a third trouble of deep networks, beside weights that will not
# train and a graph that smooths too much. We find the experiment that tells each from the others,
# and then ask whether adding edges helps.
#
# *You need:* the gap from [lesson 6](06_over_smoothing.py), the initial residual from
# [lesson 9](09_initial_residual.py), and the identity start from
# [lesson 8](08_why_deep_gcns_fail.py).
#
# ## Predict
#
# A node's class is written in the features of a node five hops away, and every node's features
# have some noise. The graph is either a path or a binary tree. A network has more than five
# layers, and trains well. Will it do as well on the tree as on the path? If not, will more layers
# help? Will more edges?

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import analysis, fit, graph, models, plots
from minignn.course import draw, matrices, panels, same, start_lesson
from minignn.datasets import Dataset, generators, stratified_split

rng = np.random.default_rng(0)

start_lesson()

# %% [markdown]
# ## By pencil
#
# Take the path 0 – 1 – 2. With their loops the nodes have degrees 2, 3 and 2. Only one walk of two
# steps leads from node 0 to node 2, so
#
# $$
# (P^2)_{02} = P_{01} P_{12} = \frac{1}{\sqrt{2 \cdot 3}} \cdot \frac{1}{\sqrt{3 \cdot 2}}
# = \frac16.
# $$
#
# Now take a binary tree with a root, two children and four leaves. The degrees on the way down are
# 3, 4 and 2, so a leaf's share of the root's row is $1/\sqrt{3 \cdot 4} \cdot 1/\sqrt{4 \cdot 2}
# = 1/\sqrt{96}$, about 0.10. That is smaller, but a larger weight could make up for it. What no
# weight can undo is that *each of the other three leaves has the same share*.

# %%
small = {"path": generators.path(3), "tree": generators.binary_tree(2)}
places = {"path": [(0, 2), (0, 1), (0, 0)]}
places["tree"] = [(0, 2), (-2, 1), (2, 1), (-3, 0), (-1, 0), (1, 0), (3, 0)]


def root_row(A, steps):
    """Row 0 of P to the power `steps`."""
    return np.linalg.matrix_power(graph.propagation_matrix(A).toarray(), steps)[0]


for ax, (name, A) in zip(panels(2, size=(10, 3.4)), small.items(), strict=True):
    title = f"each node's share of the top node's row, on a {name}"
    draw(A, root_row(A, 2), ax=ax, positions=places[name], title=title, limit=0.5)
plt.show()
assert same(root_row(small["path"], 2)[2], 1 / 6)
assert same(root_row(small["tree"], 2)[3:], 1 / np.sqrt(96))

# %% [markdown]
# ## Derive
#
# ### Step 1. $K$ layers see $K$ hops
#
# The **transfer task** is many copies of one path or tree. Only the first node of each copy, its
# root, has a label. The class is written in the features of one leaf, the **source**.
#
# One layer mixes a node's row with its neighbours' rows. So after $K$ layers the root's row depends
# only on nodes within $K$ hops, whatever the weights are. If the source is further, the model can
# only guess. That is **under-reaching**.

# %%
paths = generators.transfer(5)
matrices({"features of the first path": paths.features[:6], "its labels": paths.labels[:6]})


def accuracy(model, data, seed=0):
    return 100 * fit(model, data, seed=seed, progress=False).val_score


scores = {K: accuracy(models.SGC(layers=K), paths) for K in (2, 4, 5, 8)}
matrices({"steps of SGC": list(scores), "validation accuracy": list(scores.values())}, digits=0)
assert same([scores[2], scores[4]], 100 / 3) and same([scores[5], scores[8]], 100)

# %% [markdown]
# ### Step 2. Within reach, a node's influence is bounded by $P^K$
#
# Move the features of node $j$ a little, and let $\delta_i$ be the length of the change in row $i$.
# Follow it through one layer, $\sigma(PHW)$.
#
# 1. Multiplying by $W$ stretches a row by at most $s$, the largest singular value of $W$.
# 2. Row $i$ of the product with $P$ is a weighted sum of rows. The length of a sum is at most the
#    sum of the lengths.
# 3. A ReLU never makes a change larger.
#
# So the new $\delta_i$ is at most $s \sum_k P_{ik} \delta_k$. After $K$ layers,
#
# $$
# \left\lVert \frac{\partial H_i}{\partial X_j} \right\rVert \le s_1 \cdots s_K \, (P^K)_{ij}.
# $$
#
# The left side is the **influence** of $j$ on $i$. On the right, the weights give one factor for
# all pairs of nodes, and the graph gives the rest. We measure the influence of a leaf on each node
# of its way up to the root, for an untrained GCN of 8 layers.

# %%
trees = generators.transfer(5, "tree", noise=0.2)
way_up = [62, 30, 14, 6, 2, 0]
starts = {
    "Glorot start": models.GCN(layers=8).init(3, 3, rng),
    "every W = I": {f"W{l}": np.eye(3) for l in range(1, 9)},
}
positive = replace(trees, features=abs(trees.features))  # so that with W = I no ReLU is off

share_of_bound = {}
for ax, (name, weights) in zip(panels(2, size=(10, 3.4)), starts.items(), strict=True):
    measured = analysis.influence(models.GCN(layers=8), positive, weights, source=62)[way_up]
    bound = analysis.influence_bound(trees.adjacency, list(weights.values()), source=62)[way_up]
    curves, looks = {"influence": measured, "bound": bound}, {"bound": {"linestyle": "--"}}
    plots.lines(np.arange(6), curves, ax=ax, log_y=True, looks=looks, title=name)
    ax.set(xlabel="hops from the leaf", ylabel="influence of the leaf")
    share_of_bound[name] = measured / bound
    assert measured[-1] < 0.2 * measured[0]
plt.show()
assert np.all(share_of_bound["Glorot start"] < 0.1)
assert same(share_of_bound["every W = I"], 1, tolerance=1e-4)

# %% [markdown]
# Random weights fall far short of the bound, and identity weights meet it. Either way, influence
# falls with distance.
#
# An initial residual makes it fall faster. Lesson 9 gave walks of $k$ steps the weight
# $\alpha (1 - \alpha)^k$, however deep the network is. That kept a node's own features from being
# smoothed away, and it fades distant features for the same reason.

# %%
chain = generators.path(17)
source = np.eye(17)[:, [16]]
far_over_near = {}
for alpha in (0.5, 0.1, 0.01):
    shares = analysis.apply_filter(source, chain, lambda lam, a=alpha: analysis.ppnp_filter(lam, a))
    far_over_near[alpha] = shares[0, 0] / shares[16, 0]
    print(f"alpha = {alpha:4}: 16 hops away, {far_over_near[alpha]:.0e} of the signal is left")
assert far_over_near[0.5] < 1e-9 and far_over_near[0.1] < 1e-3 and far_over_near[0.01] > 0.1

# %% [markdown]
# ### Step 3. Over-squashing is competition
#
# A small influence is not yet a failure: in step 1, SGC scaled a faint signal up. But it scales up
# everything else that reaches the root, too.
#
# Let $p$ be the root's row of $P^K$, and let each node have independent noise of size 1. The root
# gets the source's signal times $p_\text{source}$, and noise of size $\lVert p \rVert$. Their ratio
# is what a classifier has to work with:
#
# $$
# \frac{\text{signal}}{\text{noise}} = \frac{p_\text{source}}{\lVert p \rVert}.
# $$
#
# A tree of depth $k$ has $2^k$ leaves, and by symmetry all have the same share. So
# $\lVert p \rVert \ge \sqrt{2^k} \, p_\text{source}$, and the ratio is at most $2^{-k/2}$, *for
# any number of layers*. Ever more nodes are pressed into one row. That is **over-squashing**. On a
# path only $k + 1$ nodes compete.

# %%
distances = np.arange(1, 9)


def best_ratio(A):
    """The last node's signal-to-noise ratio at node 0, for the best of 1 to 256 steps."""
    P, p, best = graph.propagation_matrix(A), np.eye(A.shape[0])[0], 0
    for _ in range(256):
        p = p @ P
        best = max(best, p[-1] / np.linalg.norm(p))
    return best


ratios = {
    "path": np.array([best_ratio(generators.path(k + 1)) for k in distances]),
    "tree": np.array([best_ratio(generators.binary_tree(k)) for k in distances]),
    "the tree's bound": 2 ** (-distances / 2),
}
(ax,) = panels(1, size=(7, 3.4))
plots.lines(distances, ratios, ax=ax, log_y=True, looks={"the tree's bound": {"linestyle": "--"}})
ax.set(xlabel="distance to the source", ylabel="signal / noise, at best")
plt.show()
assert np.all(ratios["tree"] <= ratios["the tree's bound"])
assert ratios["path"][-1] > 4 * ratios["the tree's bound"][-1]

# %% [markdown]
# This argument is about averaging. A non-linear network is not bound by it, since it could learn to
# silence faint noise at each node before it averages. So the experiment tests a GCN.
#
# ### Step 4. Effective resistance finds the bottlenecks
#
# Think of each edge as a wire of resistance 1. Send a unit current in at node $i$ and out at node
# $j$. Along a wire, the current is the difference between the voltages $v$ at its ends. So the net
# current out of node $k$ is $\sum_l A_{kl} (v_k - v_l)$, which is entry $k$ of $(D - A) v$. It
# must be 1 at $i$, $-1$ at $j$ and 0 elsewhere:
#
# $$
# (D - A) v = e_i - e_j, \qquad r_{ij} = v_i - v_j.
# $$
#
# $r_{ij}$ is the **effective resistance**. Resistances in series add up, so a long route makes it
# large. Parallel routes make it small. Opposite nodes of a 6-cycle are three hops apart, like the
# ends of a path of four nodes, but have two routes.

# %%
A = generators.cycle(6).toarray()
v = np.linalg.pinv(np.diag(A.sum(axis=1)) - A) @ (np.eye(6)[0] - np.eye(6)[3])
on_cycle = analysis.effective_resistance(A, [(0, 3)])
on_path = analysis.effective_resistance(generators.path(4), [(0, 3)])
matrices({"voltages": v, "r on the cycle": on_cycle, "r on the path": on_path})
assert same(v[0] - v[3], 1.5) and same(on_cycle, 1.5) and same(on_path, 3)

# %% [markdown]
# ### Step 5. Rewiring
#
# **Rewiring** adds edges. Our rule is to join the two nodes with the highest resistance, and to
# repeat. It looks at no feature and no label. It closes a path into a cycle. In a tree, it joins
# leaves on opposite sides, which brings no leaf nearer to the root.
#
# There is a price. The bottleneck that held the signal back also held the smoothing back, and the
# gap widens.

# %%
shapes = {"path": generators.path(13), "tree": generators.binary_tree(4)}
for ax, (name, A) in zip(panels(2, size=(10, 3.6)), shapes.items(), strict=True):
    rewired = analysis.rewire(A, 1)
    ((i, j),) = np.argwhere(sp.triu(rewired - A).toarray())
    before, after = analysis.spectral_gap(A), analysis.spectral_gap(rewired)
    title = (
        f"the {name} gains the edge {i} – {j}\nand its gap goes from {before:.3f} to {after:.3f}"
    )
    draw(rewired, np.isin(np.arange(A.shape[0]), [i, j]) * 1.0, ax=ax, title=title)
    assert after > 1.4 * before
    assert (i, j) == (0, 12) if name == "path" else 15 <= i < 23 <= j
plt.show()

# %% [markdown]
# ## Experiment: three troubles, side by side
#
# Here are four GCNs that fail. None has dropout or weight decay, which would erase a faint signal
# and so add a trouble of their own. Each gets the same three changes, one at a time, from three
# seeds. A change that does not help is the control for the one that does.

# %%
gcn = models.GCN(start="identity", dropout=0.0, weight_decay=0.0, epochs=100)
noisy_paths = generators.transfer(5, noise=0.1)
failures = {
    "32 layers, Glorot start, paths": (replace(gcn, layers=32, start="glorot"), noisy_paths),
    "32 layers, blocks": (replace(gcn, layers=32), generators.block_model(300)),
    "3 layers, paths": (replace(gcn, layers=3), noisy_paths),
    "12 layers, trees": (replace(gcn, layers=12), trees),
}

table = {}
for ax, (name, (model, data)) in zip(panels(2, 2, (10, 5.6)), failures.items(), strict=True):
    changed = {
        "as it is": model,
        "identity\nstart": replace(model, start="identity"),
        "a quarter of\nthe layers": replace(model, layers=max(model.layers // 4, 1)),
        "three times\nthe layers": replace(model, layers=3 * model.layers),
    }
    trained = {m: [accuracy(m, data, seed) for seed in range(3)] for m in set(changed.values())}
    runs = np.array([trained[m] for m in changed.values()])  # (changes, seeds)
    ax.bar(list(changed), runs.mean(axis=1), color="#b8cbe0")
    ax.plot(list(changed), runs, "k.")
    ax.axhline(100 / 3, color="grey", linestyle=":")
    ax.set(title=name, ylabel="validation (%)", ylim=(0, 105))
    table[name] = runs.mean(axis=1)
plt.show()
matrices({"a row for each failure, and a column for each change": list(table.values())}, digits=0)

untrainable, smoothed, too_near, _ = (row[1:] - row[0] for row in table.values())
assert untrainable[0] > 30 and untrainable[2] < 10
assert smoothed[1] > 30 and smoothed[2] < 10
assert too_near[2] > 30 and too_near[1] < 10
assert max(table["12 layers, trees"]) < 60

# %% [markdown]
# Dots are seeds, and the dotted line is chance. The last three models have an identity start
# already, so there that change is no change.
#
# Nothing cures the trees. If competition is the reason, then removing the competitors should cure
# them, at the same depth and distance. We can do that in two ways: lower their noise, or cut off
# every branch but the source's, which leaves the path.

# %%
model, _ = failures["12 layers, trees"]
as_it_is = table["12 layers, trees"][0]
cures = {
    "no noise": generators.transfer(5, "tree", noise=0.0),
    "half the noise": generators.transfer(5, "tree", noise=0.1),
    "no other branches": generators.transfer(5, "path", noise=0.2),
}
for name, data in cures.items():
    score = np.mean([accuracy(model, data, seed) for seed in range(3)])
    print(f"{name:17} {score:3.0f}%, against {as_it_is:.0f}% as it is")
    assert score > as_it_is + 25

# %% [markdown]
# So a tree does harm only when its other nodes are noisy enough. With half the noise, this GCN
# does well on it.
#
# | trouble | what cures it | what does not |
# |---|---|---|
# | 1. the weights will not train | another start, at the same depth | more layers |
# | 2. over-smoothing | fewer layers | a good start; more layers |
# | 3a. too little reach: the source is too far | more layers | a good start; fewer layers |
# | 3b. too little reach: over-squashing | fewer competitors | a good start; more or fewer layers |
#
# Fewer layers can help the first trouble too, so that change alone does not prove over-smoothing.
#
# ### What does rewiring gain, and what does it lose?
#
# We rewire the graphs of step 5, and give SGC with 8 steps two tasks on each.
#
# - **The far task** is the transfer task, which measures reach.
# - **The near task** measures smoothing. A node's class is the half of the path or the tree that it
#   lies in, and its own features are a noisy hint of it.
#
# The control adds as many edges at random. Each point is a mean over three draws of the data.

# %%
sgc, counts, copies = models.SGC(layers=8, weight_decay=0.0, epochs=30), [0, 1, 2, 4, 8, 16], 300
halves = {"path": np.arange(13) > 6, "tree": np.zeros(31, bool)}
halves["tree"][[2, 5, 6, *range(11, 15), *range(23, 31)]] = True


def tasks(name, seed):
    far = generators.transfer({"path": 12, "tree": 4}[name], name, 0.15, seed, copies=copies)
    # A coin for each copy says which half is class 1, so that a node's place gives nothing away.
    draws = np.random.default_rng(seed)
    labels = (halves[name] ^ (draws.random((copies, 1)) < 0.5)).ravel().astype(int)
    hints = np.eye(2)[labels] + 0.7 * draws.standard_normal((len(labels), 2))
    split = stratified_split(labels, seed)
    return {"far": far, "near": Dataset(far.adjacency, hints, labels, [split])}


def by_resistance(A, count):
    return sp.block_diag([analysis.rewire(A, count)] * copies)


def at_random(A, count):
    n = A.shape[0]
    absent = np.argwhere(np.triu(A.toarray() == 0, 1))
    new = [n * copy + rng.permutation(absent)[:count] for copy in range(copies)]
    return sp.block_diag([A] * copies) + graph.from_edges(np.vstack(new), n * copies)


results = {}
for ax, (name, A) in zip(panels(2), shapes.items(), strict=True):
    drawn, curves = [tasks(name, seed) for seed in range(3)], {}
    for rule, add in {"by resistance": by_resistance, "at random": at_random}.items():
        graphs = [add(A, count) for count in counts]
        for task in ("far", "near"):
            runs = [[accuracy(sgc, replace(d[task], adjacency=G)) for d in drawn] for G in graphs]
            curves[f"{task}, {rule}"] = np.mean(runs, axis=1)
    looks = {
        key: {"color": plots.PALETTE["near" in key], "linestyle": ":" if "random" in key else "-"}
        for key in curves
    }
    plots.lines(np.arange(6), curves, ax=ax, looks=looks, marker="o", legend=name == "tree")
    ax.set_xticks(range(6), counts)
    ax.set(title=f"{name}s", xlabel="edges added to each", ylabel="validation (%)", ylim=(10, 102))
    matrices({f"{name}, {key}": curve for key, curve in curves.items()}, digits=0)
    results[name] = {key: curve - curve[0] for key, curve in curves.items()}  # points gained
plt.show()

path, tree = results["path"], results["tree"]
assert path["far, by resistance"][1] > 50 > 25 > path["far, at random"][1]
assert path["far, by resistance"][-1] < path["far, by resistance"][1] - 5
assert path["far, at random"][-1] > path["far, by resistance"][-1] - 12
assert np.all(abs(tree["far, by resistance"]) < 8)
assert path["near, by resistance"][-1] < -15 and tree["near, by resistance"][-1] < -10

# %% [markdown]
# On the path, one edge solves the far task, and one random edge does not. That is partly luck: the
# two nodes of highest resistance happen to be the root and the source. Later edges give some of the
# gain back, and 16 random edges do nearly as well. On the tree, rewiring gains next to nothing. It
# widens the gap, but all the leaves still compete, and a rule that sees only the graph cannot know
# which is the source.
#
# On both graphs the near task pays, since the new edges join nodes that were far apart, and so of
# different classes.
#
# ## Your prediction
#
# With enough noise it does much worse on the tree, where 32 leaves compete for the root's row. More
# layers did not cure that. More edges helped where the trouble was distance. They did not help
# where it was competition, and they cost accuracy on labels that depend on near nodes.
#
# ## Exercises
#
# 1. On a tree in which each node has three children, what bounds the ratio of step 3?
# 2. Find the effective resistance between two neighbours on a cycle of $n$ nodes. Add it up over
#    all the edges. Do the same for a tree of $n$ nodes.
# 3. Suppose that you knew each tree's source, and joined it to the root. With one step of $P$, what
#    is the ratio of step 3? Why is this no method?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 19` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-19). Next:
# [20. Message passing](20_message_passing.py).
