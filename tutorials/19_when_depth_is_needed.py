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
# *You need:* the gap from [lesson 6](06_over_smoothing.py), the signal-to-noise ratio from
# [lesson 7](07_how_much_smoothing.py), the identity start from
# [lesson 8](08_why_deep_gcns_fail.py), and the initial residual from
# [lesson 9](09_initial_residual.py).
#
# ## Predict
#
# A node's class is written in the features of a node five hops away, and every node's features
# have some noise. The graph is either a path or a binary tree. A network has more than five
# layers, and trains well. Will it do as well on the tree as on the path? If not, will more layers
# help? Will more edges?

# %%
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import analysis, fit, graph, models, plots
from minignn.course import draw, matrices, panels, same, start_lesson
from minignn.datasets import Dataset, generators, stratified_split
from minignn.datasets.splits import per_class_split
from minignn.training import node_outputs

rng = np.random.default_rng(0)

start_lesson()


def table(rows, columns):
    """Print rounded numbers, with a name for each row and each column."""
    widths = [max(len(str(name)), 3) + 3 for name in columns]
    for name, row in {"": columns, **{k: np.round(v).astype(int) for k, v in rows.items()}}.items():
        cells = (str(cell).rjust(width) for cell, width in zip(row, widths, strict=True))
        print(name.ljust(max(map(len, rows))) + "".join(cells))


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
    title = f"On a {name}, node 0 takes these shares"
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
#
# A task has only 30 validation roots, too few to judge by. So every score in this lesson is on
# nodes that training never saw, here the roots of 600 fresh copies, and comes from three seeds.

# %%
paths = generators.transfer(5)
matrices({"features of the first path": paths.features[:6], "its labels": paths.labels[:6]})


def transfer_task(shape, noise):
    """For each of three seeds, a data set to train on and a fresh one to be scored on."""
    draw_task = partial(generators.transfer, 5, shape, noise)
    return [(draw_task(seed), draw_task(seed + 100, copies=600)) for seed in range(3)]


def accuracies(model, task):
    """Each seed's accuracy on the labelled nodes of its fresh data set."""
    scores = []
    for seed, (data, fresh) in enumerate(task):
        params = fit(model, data, seed=seed, progress=False).params
        is_right = node_outputs(model, params, fresh).argmax(axis=1) == fresh.labels
        scores.append(100 * is_right[fresh.labelled].mean())
    return np.array(scores)


clean_paths = transfer_task("path", noise=0.0)
scores = {K: accuracies(models.SGC(layers=K), clean_paths) for K in (2, 4, 5, 8)}
seeds = ["seed 0", "seed 1", "seed 2"]
table({f"SGC, {K} steps": each for K, each in scores.items()}, seeds)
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
# of its way up to the root, for untrained GCNs of 8 layers.

# %%
trees = generators.transfer(5, "tree", noise=0.2)
way_up = [62, 30, 14, 6, 2, 0]
starts = {
    "three Glorot starts": [models.GCN(layers=8).init(3, 3, rng) for _ in range(3)],
    "every W = I": [{f"W{l}": np.eye(3) for l in range(1, 9)}],
}
positive = replace(trees, features=abs(trees.features))  # so that with W = I no ReLU is off

share_of_bound = {name: [] for name in starts}
looks = {"influence": {"color": plots.PALETTE[0], "marker": "o"}}
looks["bound"] = {"color": plots.PALETTE[1], "marker": "", "linestyle": "--"}
for ax, name in zip(panels(2, size=(10, 3.4)), starts, strict=True):
    for index, weights in enumerate(starts[name]):
        measured = analysis.influence(models.GCN(layers=8), positive, weights, source=62)[way_up]
        bound = analysis.influence_bound(trees.adjacency, list(weights.values()), 62)[way_up]
        curves = {"influence": measured, "bound": bound}
        plots.lines(np.arange(6), curves, ax=ax, log_y=True, looks=looks, legend=index == 0)
        share_of_bound[name].append(measured / bound)
        assert measured[-1] < 0.2 * measured[0]
    ax.set(title=name, xlabel="hops from the leaf", ylabel="influence of the leaf")
plt.show()
assert np.max(share_of_bound["three Glorot starts"]) < 0.1
assert same(share_of_bound["every W = I"], 1, tolerance=1e-4)

# %% [markdown]
# Random weights fall far short of the bound, and identity weights meet it. Either way, influence
# falls with distance after the first hop.
#
# Enough plain steps would even that out, since their limit forgets where a signal began. With an
# initial residual the fall stays at any depth. Lesson 9 gave walks of $k$ steps the weight
# $\alpha (1 - \alpha)^k$. That kept a node's own features from being smoothed away, and it fades
# distant features for the same reason.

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
# Take any linear model $\sum_k P^k X W_k$. The root reads the nodes' features through rows
# $p = \sum_k \theta_k (P^k)_0$. If each feature has independent noise of size $\varepsilon$,
# lesson 7 gives the signal-to-noise ratio at the root:
#
# $$
# \rho = \frac{1}{\varepsilon} \cdot \frac{p_\text{source}}{\lVert p \rVert}.
# $$
#
# How large can the second factor be, with the best coefficients $\theta_k$?
#
# - **On a path it can be 1.** Each step reaches one new node, so the coefficients can cancel every
#   node but the source.
# - **On a tree of depth $k$ it is at most $2^{-k/2}$.** By symmetry, all $2^k$ leaves have the
#   same share, so $\lVert p \rVert \ge \sqrt{2^k} \, p_\text{source}$. The best filter adds up the
#   leaves and ignores the rest. No number of layers does better.
#
# Ever more nodes are pressed into one row. That is **over-squashing**. Lesson 7's formula turns the
# ratio into an accuracy, here for three classes and $\varepsilon = 0.2$.

# %%
distances = np.arange(1, 9)


def shares(A, distance):
    """p_source / ‖p‖ at node 0: for the best of 1 to 256 plain steps, and for the best filter."""
    P, rows = graph.propagation_matrix(A), [np.eye(A.shape[0])[0]]
    for _ in range(256):
        rows.append(rows[-1] @ P)
    # The best p is the one nearest to a row that reads only the source, which is the last node.
    basis, only_source = np.transpose(rows[: distance + 1]), np.eye(A.shape[0])[-1]
    p = basis @ np.linalg.lstsq(basis, only_source, rcond=None)[0]
    return max(row[-1] / np.linalg.norm(row) for row in rows), p[-1] / np.linalg.norm(p)


def accuracy_at(ratio):
    """The root is like a node with no edges, whose signal is this ratio."""
    return 100 * analysis.expected_accuracy(np.eye(3), [0, 1, 2], [1], signal=ratio)[0]


best = {}
best["path, best Pᴷ"], best["path, best filter"] = np.transpose(
    [shares(generators.path(k + 1), k) for k in distances]
)
best["tree, best Pᴷ"], best["tree, best filter"] = np.transpose(
    [shares(generators.binary_tree(k), k) for k in distances]
)
ceilings = {name: [accuracy_at(share / 0.2) for share in each] for name, each in best.items()}
looks = {
    name: {"color": plots.PALETTE["tree" in name], "linestyle": "--" if "Pᴷ" in name else "-"}
    for name in best
}
left, right = panels(2)
plots.lines(distances, best, ax=left, log_y=True, looks=looks, marker="o")
left.set(xlabel="distance to the source", ylabel=r"$p_\mathrm{source} \, / \, \|p\|$")
plots.lines(distances, ceilings, ax=right, looks=looks, marker="o", legend=False)
right.set(xlabel="distance to the source", ylabel="predicted accuracy (%)", ylim=(30, 103))
plt.suptitle("The best filter keeps the signal on a path, but not on a tree")
plt.show()
assert same(best["path, best filter"], 1) and same(best["tree, best filter"], 2 ** (-distances / 2))

many = generators.transfer(5, "tree", noise=0.2, copies=6000)
sum_of_leaves = many.features.reshape(6000, 63, 3)[:, 31:].sum(axis=1)
counted = 100 * np.mean(sum_of_leaves.argmax(axis=1) == many.labels[::63])
ceiling = ceilings["tree, best filter"][4]
print(f"at depth 5 the formula says {ceiling:.0f}%, and adding the leaves gives {counted:.0f}%")
assert abs(counted - ceiling) < 2

# %% [markdown]
# So on these trees no linear model can pass about 60%, while on the paths one can be perfect. The
# argument does not bind a non-linear model, and the experiment will test one.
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
        f"The {name} gains the edge {i} – {j},\nand its gap goes from {before:.3f} to {after:.3f}"
    )
    draw(rewired, np.isin(np.arange(A.shape[0]), [i, j]) * 1.0, ax=ax, title=title)
    assert after > 1.4 * before
    assert (i, j) == (0, 12) if name == "path" else 15 <= i < 23 <= j
plt.show()

# %% [markdown]
# ## Experiment: three troubles, side by side
#
# Here are four GCNs that do badly. None has dropout or weight decay, which would erase a faint
# signal and so add a trouble of their own. Each gets the same three changes, one at a time. A
# change that does not help is the control for the one that does.


# %%
def block_task(seed):
    """A block model to train on, and the same with labels only on its 720 test nodes."""
    data = generators.block_model(1000, seed=seed)
    split = per_class_split(data.labels, 60, val=100, test=720, seed=seed)
    test_labels = np.where(np.isin(np.arange(1000), split.test), data.labels, -1)
    return replace(data, splits=[split]), replace(data, labels=test_labels, splits=[])


gcn = models.GCN(start="identity", dropout=0.0, weight_decay=0.0, epochs=100)
noisy_paths, noisy_trees = transfer_task("path", noise=0.1), transfer_task("tree", noise=0.2)
blocks = [block_task(seed) for seed in range(3)]
failures = {
    "32 layers, Glorot start, paths": (replace(gcn, layers=32, start="glorot"), noisy_paths),
    "32 layers, blocks": (replace(gcn, layers=32), blocks),
    "4 layers, paths": (replace(gcn, layers=4), noisy_paths),
    "12 layers, trees": (replace(gcn, layers=12), noisy_trees),
}

runs = {}  # for each failure, (changes, seeds)
for ax, (name, (model, task)) in zip(panels(2, 2, (10, 5.6)), failures.items(), strict=True):
    changed = {
        "as it is": model,
        "identity start": replace(model, start="identity"),
        "layers / 4": replace(model, layers=model.layers // 4),
        "16 more layers": replace(model, layers=model.layers + 16),
    }
    trained = {each: accuracies(each, task) for each in set(changed.values())}
    runs[name] = np.array([trained[each] for each in changed.values()])
    ax.bar(list(changed), runs[name].mean(axis=1), color="#b8cbe0")
    ax.plot(list(changed), runs[name], "k.")
    ax.axhline(100 / 3, color="grey", linestyle=":")
    ax.set(title=name, ylabel="accuracy (%)", ylim=(0, 105))
plt.show()
table({name: each.mean(axis=1) for name, each in runs.items()}, list(changed))

untrainable, smoothed, too_near, squashed = (each[1:] - each[0] for each in runs.values())
assert untrainable[0].min() > 20 and untrainable[2].max() < 10
assert smoothed[1].min() > 20 and smoothed[2].max() < 10
assert too_near[2].min() > 30 and too_near[1].max() < 10
assert runs["12 layers, trees"].max() < ceiling

# %% [markdown]
# Dots are seeds, and the dotted line is chance. The last three models have an identity start
# already, so there that change is no change.
#
# Fewer layers cure the second model, but that alone does not prove over-smoothing. Perhaps it is
# just too deep to train. Then it should do as badly with no edges.


# %%
def changed_task(task, change):
    """The task, with the same change made to all of its data sets."""
    return [(change(data), change(fresh)) for data, fresh in task]


no_edges = changed_task(blocks, lambda data: replace(data, adjacency=0 * data.adjacency))
deep = {"32 layers, blocks": runs["32 layers, blocks"][0]}
deep["32 layers, no edges"] = accuracies(replace(gcn, layers=32), no_edges)
table(deep, seeds)
assert np.all(deep["32 layers, no edges"] > deep["32 layers, blocks"] + 10)

# %% [markdown]
# It does better with no edges, so the graph is doing harm.
#
# None of the three changes lifts the trees above step 3's limit for a linear model. If competition
# is the reason, then quieting the competitors should help, at the same depth and distance. We can
# remove the noise, or cut off every branch but the source's, which leaves the path.
#
# Or we can leave the task alone, and **silence the noise before it is averaged**. The source's
# feature is near 1 and all others are near 0, so we give the GCN $\sigma(X - 0.5)$ in place of $X$.
# The control is the same ReLU with no threshold.


# %%
def above(threshold, data):
    return replace(data, features=np.maximum(data.features - threshold, 0))


cures = {
    "no noise": transfer_task("tree", noise=0.0),
    "no other branches": transfer_task("path", noise=0.2),
    "σ(X - 0.5)": changed_task(noisy_trees, partial(above, 0.5)),
    "σ(X), the control": changed_task(noisy_trees, partial(above, 0.0)),
}
as_it_is = runs["12 layers, trees"][0]
cured = {name: accuracies(replace(gcn, layers=12), task) for name, task in cures.items()}
table({"as it is": as_it_is, **cured}, seeds)
assert cured["no noise"].min() > 95 and cured["σ(X - 0.5)"].min() > 90
assert min(cured["no other branches"] - as_it_is) > 15
assert cured["σ(X), the control"].max() < ceiling

# %% [markdown]
# With no noise the trees are easy, so the faintness of the signal is not the trouble. And **one
# threshold cures them**, far beyond what any linear model can do. This GCN cannot learn that step.
# It averages before its first ReLU, and it has no bias, so it has no fixed level to compare a
# feature with. Over-squashing depends on what is averaged, and not on the graph alone.
#
# | trouble | what helped | what did not |
# |---|---|---|
# | 1. the weights will not train | another start, at the same depth | more layers |
# | 2. over-smoothing | fewer layers | a good start; more layers |
# | 3a. under-reaching | more layers | a good start; fewer layers |
# | 3b. over-squashing | fewer or quieter competitors; a threshold | a good start; another depth |
#
# ### What does rewiring gain, and what does it lose?
#
# We rewire the graphs of step 5, and give SGC with 8 steps two tasks on each.
#
# - **The far task** is the transfer task, which measures reach.
# - **The near task** measures smoothing. A node's class is the half of the path or the tree that it
#   lies in, and its own features are a noisy hint of it.
#
# One control adds as many edges at random. For the near task, another adds them at random within
# each half. Each point is a mean over three seeds, each scored on 300 fresh copies.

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


def at_random(A, count, allowed=True):
    n = A.shape[0]
    absent = np.argwhere(np.triu((A.toarray() == 0) & allowed, 1))
    new = [n * copy + rng.permutation(absent)[:count] for copy in range(copies)]
    return sp.block_diag([A] * copies) + graph.from_edges(np.vstack(new), n * copies)


def score_on(G, task):
    return accuracies(sgc, changed_task(task, lambda data: replace(data, adjacency=G))).mean()


results = {}
for ax, (name, A) in zip(panels(2), shapes.items(), strict=True):
    drawn, curves = [(tasks(name, seed), tasks(name, seed + 100)) for seed in range(3)], {}
    both = {kind: [(data[kind], fresh[kind]) for data, fresh in drawn] for kind in ("far", "near")}
    for rule, add in {"by resistance": by_resistance, "at random": at_random}.items():
        graphs = [add(A, count) for count in counts]
        for kind, task in both.items():
            curves[f"{kind}, {rule}"] = np.array([score_on(G, task) for G in graphs])
    same_half = halves[name][:, None] == halves[name]
    graphs = [at_random(A, count, allowed=same_half) for count in counts]
    curves["near, within a half"] = np.array([score_on(G, both["near"]) for G in graphs])

    dashes = {"by resistance": "-", "at random": ":", "within a half": "--"}
    looks = {
        key: {"color": plots.PALETTE["near" in key], "linestyle": dashes[key.split(", ")[1]]}
        for key in curves
    }
    plots.lines(np.arange(6), curves, ax=ax, looks=looks, marker="o", legend=name == "tree")
    ax.set_xticks(range(6), counts)
    ax.set(title=f"{name}s", xlabel="edges added to each", ylabel="accuracy (%)", ylim=(0, 102))
    results |= {f"{name}, {key}": curve for key, curve in curves.items()}
plt.show()
table(results, [f"+{count}" for count in counts])

gain = {key: curve - curve[0] for key, curve in results.items()}
assert gain["path, far, by resistance"][1] > 50 > 25 > gain["path, far, at random"][1]
assert gain["path, far, by resistance"][-1] < gain["path, far, by resistance"][1] - 5
assert results["path, far, at random"][-1] > results["path, far, by resistance"][-1] - 10
assert np.all(abs(gain["tree, far, by resistance"]) < 8)
for name in shapes:
    assert gain[f"{name}, near, by resistance"][-1] < -10 > gain[f"{name}, near, at random"][-1]
    assert gain[f"{name}, near, within a half"][-1] > -2

# %% [markdown]
# On the path, one edge solves the far task, and one random edge does not. That is partly luck: the
# two nodes of highest resistance happen to be the root and the source. Later edges give some of the
# gain back, and 16 random edges do nearly as well. On the tree, rewiring gains next to nothing. It
# widens the gap, but all the leaves still compete, and a rule that sees only the graph cannot know
# which is the source.
#
# On both graphs the near task pays, since the new edges join nodes that were far apart, and so of
# different classes. Edges that stay within a half cost nothing.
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
