# %% [markdown]
# # 21. Edges, links and whole graphs
#
# **So far the edges were given, and the labels were on the nodes. What if we ask about an edge, or
# about a whole graph?**
#
# We derive the gradient of an edge, and use it to find the edges that decided a prediction. Then we
# predict the edges that a graph lacks, and classify whole graphs. Neither task needs a new layer,
# only a new last step before the loss.
#
# *You need:* the [rules](notation.md#the-rules), and gather, scatter-add and GIN from
# [lesson 20](20_message_passing.py).
#
# ## Predict
#
# On the path below, the loss reads only node 0, after one step of $P$. The edge 1 - 2 carries no
# message to node 0. Is the gradient of that edge's weight zero?
#
# And suppose that we hide some of Cora's edges, and train a network to find them. If we forget to
# take them out of $P$, how well does the network find them *before any training*?

# %%
import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import check_gradients, datasets, engine, fit, graph, models, plots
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

start_lesson()
path = generators.path(3)
draw(path, title="The loss reads node 0")

# %% [markdown]
# ## By pencil
#
# Let the nodes hold $h = (1, 2, 4)$, and let the loss be node 0's output:
#
# $$
# \ell = p_{00} \cdot 1 + p_{01} \cdot 2,
# $$
#
# where $p_{ij}$ is an entry of $P$. Treat each entry as a number that we may change. The slope of
# the loss in $p_{00}$ is 1, and in $p_{01}$ it is 2: each is the value that the entry carries. No
# other entry appears, so the others have the slope 0.

# %%
P, h = graph.propagation_matrix(path), np.array([1.0, 2, 4])
slopes = numerical_gradient(lambda P: (P @ h)[0], P.toarray()) * (P.toarray() > 0)
matrices({"P": P, "h": h, "the slope in each entry of P that is not zero": slopes})
assert same(slopes, [[1, 2, 0], [0, 0, 0], [0, 0, 0]])

# %% [markdown]
# ## Derive
#
# ### Step 1. The gradient of an entry of $P$
#
# $Z = PH$ is a product, so rule 2 gives $dP = dZ \, H^\top$. That matrix has $n^2$ entries, which
# is too many for a large graph. We need only those on the edges and the loops:
#
# $$
# dp_{ij} = \langle dZ_i, H_j \rangle.
# $$
#
# So an entry matters when what its sender holds is what its receiver's gradient asks for. The
# library keeps one number for each stored entry of $P$, row after row.

# %%
H, dZ = np.array([[1.0, 2], [0, 1], [3, 0]]), np.array([[1.0, 0], [2, 1], [0, -1]])
(i, j), p = P.nonzero(), P.data
dp = np.sum(dZ[i] * H[j], axis=1)
matrices({"dZ": dZ, "H.T": H.T, "dZ H.T": dZ @ H.T, "i": i, "j": j, "dp": dp})
assert same(dp, [1, 0, 4, 1, 6, -1, 0])
assert same(dp, numerical_gradient(lambda p: inner(dZ, graph.with_entries(P, p) @ H), p))
show(engine.propagate_edges)

# %% [markdown]
# ### Step 2. Back through the normalisation, to the degrees
#
# The entries of $P$ are not free. They are made from the weights $w_{ij}$ of $\tilde A$, which are
# all 1 here. Write $c_i = \sum_j w_{ij}$ for the degree of node $i$, with its loop. Then
#
# $$
# p_{ij} = w_{ij} \, c_i^{-1/2} \, c_j^{-1/2}.
# $$
#
# The slope of $c^{-1/2}$ is $-c^{-1/2} / (2c)$. So each entry in row $k$ has the slope
# $-p_{kj} / (2 c_k)$ in $c_k$, and each entry in column $k$ has $-p_{ik} / (2 c_k)$. The loop is in
# both. By rule 5 they add up:
#
# $$
# dc_k = -\frac{1}{2 c_k} \Big( \sum_j dp_{kj} \, p_{kj} + \sum_i dp_{ik} \, p_{ik} \Big).
# $$

# %%
w = np.ones(7)
c = np.bincount(i, weights=w)  # a scatter-add of single numbers
by_row, by_column = np.bincount(i, weights=dp * p), np.bincount(j, weights=dp * p)
dc = -(by_row + by_column) / (2 * c)
matrices(
    {"node": [0, 1, 2], "c": c, "dp p, by row": by_row, "dp p, by column": by_column, "dc": dc}
)
assert same(p, w / np.sqrt(c[i] * c[j]))
assert same(dc, numerical_gradient(lambda c: inner(dp, w / np.sqrt(c[i] * c[j])), c))

# %% [markdown]
# ### Step 3. On to the weights
#
# $w_{ij}$ is used twice: on top of its own fraction, and as a term of $c_i$. By rule 5 again,
#
# $$
# dw_{ij} = \frac{dp_{ij}}{\sqrt{c_i \, c_j}} + dc_i.
# $$
#
# A heavier edge sends more of its own message, which is the first term. It also weakens every other
# message to and from node $i$, which is the second.

# %%
direct = dp / np.sqrt(c[i] * c[j])
dw = direct + dc[i]
matrices({"i": i, "j": j, "first term": direct, "second term": dc[i], "dw": dw})
assert same(dw, numerical_gradient(lambda w: inner(dp, engine.normalise_edges(w, P=P)[0]), w))
assert same(dw, engine.normalise_edges(w, P=P)[1](dp))

# %% [markdown]
# ### Step 4. An edge in a whole network
#
# Every layer uses the same $P$, so the layers' $dp$ add up. Here is a GCN whose backward pass
# returns the gradient of the edges, and not of its matrices $W_l$.


# %%
def gcn_of_edges(w, *, loops, X, params):
    """The logits of a GCN on the graph `loops`, whose stored entries are given the weights w."""
    p, normalise_back = engine.normalise_edges(w, P=loops)
    H, backs = X, []
    for l in range(1, len(params) + 1):
        S, linear_back = engine.linear(H, params[f"W{l}"])
        Z, propagate_back = engine.propagate_edges(p, S, P=loops)
        H, relu_back = engine.relu(Z) if l < len(params) else engine.identity(Z)
        backs.append((linear_back, propagate_back, relu_back))

    def backward(dH):
        dp = 0
        for linear_back, propagate_back, relu_back in reversed(backs):
            dp_from_layer, dS = propagate_back(relu_back(dH))
            dp = dp + dp_from_layer
            dH, _ = linear_back(dS)
        return normalise_back(dp)

    return H, backward


gcn = models.GCN(layers=3)
params = gcn.init(2, 2, np.random.default_rng(0), np.float64)
constants = {"loops": graph.add_loops(path), "X": H, "params": params}
report = check_gradients(gcn_of_edges, w, constants=constants)
print(report)
assert report.ok and same(gcn_of_edges(w, **constants)[0], gcn.forward(params, H, P)[0])

# %% [markdown]
# ### Step 5. The score of a link
#
# A **link** is a pair of nodes that may or may not be joined. Give each node a row of $Z$, and
# score the pair $(i, j)$ by $s = \langle Z_i, Z_j \rangle$. By rule 2, each end gets $ds$ times the
# *other* end's row. The rows were gathered, so their gradients are scattered back.


# %%
def score_links(Z, *, pairs):
    first, first_back = engine.gather(Z, senders=pairs[:, 0])
    second, second_back = engine.gather(Z, senders=pairs[:, 1])

    def backward(ds):
        return first_back(ds * second) + second_back(ds * first)

    return np.sum(first * second, axis=1, keepdims=True), backward


pairs, ds = np.array([(0, 1), (0, 2)]), np.array([[1.0], [-1]])
s, links_back = score_links(H, pairs=pairs)
matrices(Z=H, pairs=pairs, s=s, ds=ds, dZ=links_back(ds))
assert same(
    links_back(ds), numerical_gradient(lambda Z: inner(ds, score_links(Z, pairs=pairs)[0]), H)
)

# %% [markdown]
# ### Step 6. One row for a whole graph
#
# To classify a graph we need one row for it, whatever its size and however its nodes are numbered.
# A **sum readout** adds up the rows of its nodes.
#
# Many graphs can go through the network at once, as the pieces of one large graph, since no message
# passes between pieces. The readout is then a scatter-add, in which each node sends its row to its
# own graph. So its backward pass is a gather: each node gets its graph's gradient.


# %%
def join(graphs):
    """One graph with these as its pieces, and the number of the piece that each node is in."""
    sizes = [A.shape[0] for A in graphs]
    return sp.block_diag(graphs, format="csr"), np.repeat(np.arange(len(graphs)), sizes)


A, piece = join([path, generators.path(2)])
Z, dG = np.array([[1.0], [2], [4], [10], [20]]), np.array([[1.0], [-1]])
G, readout_back = engine.scatter_add(Z, receivers=piece, n=2)
matrices(A=A, piece=piece, Z=Z, G=G, dG=dG, dZ=readout_back(dG))
assert same(G, [[7], [30]]) and same(readout_back(dG), dG[piece])

# %% [markdown]
# ## Experiment: three new questions
#
# ### Which edges decided a prediction?
#
# To test an explanation we need a graph on which we know the answer, so we plant one. The graph is
# 300 small trees, and only their roots have labels. Each leaf holds one of six letters. Just one
# leaf of a tree holds A, B or C, and that is the root's class. The others hold x, y or z, which
# mean nothing. So the three edges from that leaf to the root are the **planted edges**.

# %%
rng = np.random.default_rng(0)
task = generators.transfer(3, "tree", copies=300)
place = np.arange(task.n_nodes) % 15  # 0 is the root, 7 to 14 the leaves; k hangs from (k - 1) // 2
is_source = task.features.any(axis=1)
decoys = np.eye(3)[rng.integers(3, size=task.n_nodes)] * ((place >= 7) & ~is_source)[:, None]
X = np.hstack([task.features, decoys])
trees = datasets.Dataset(task.adjacency, X, task.labels, task.splits)

gcn = models.GCN(layers=3, dropout=0.0, weight_decay=0.0, epochs=100)
runs = [fit(gcn, trees, seed=seed, progress=False) for seed in range(3)]
print("validation accuracy for three seeds:", *(f"{run.val_score:.0%}" for run in runs))
assert min(run.val_score for run in runs) > 0.95

# %% [markdown]
# An undirected edge is two entries, so its gradient is $dw_{ij} + dw_{ji}$. Call minus that its
# **importance**: how fast the loss falls as the edge gets heavier. The trees are separate, so one
# backward pass serves all the validation roots. For each, we ask whether the three most important
# of its 14 edges are just the planted ones.
#
# The control is the same network, untrained. If it found them too, the gradient would be telling us
# about the input, and not about what the network has learned.

# %%
loops, roots = graph.add_loops(trees.adjacency), trees.splits[0].val
children = np.arange(1, 15)  # each edge of a tree is named after its lower end
parents = (children - 1) // 2


def importance(params):
    """A row for each root, with a number for each edge of its tree."""
    logits, backward = gcn_of_edges(np.ones(loops.nnz), loops=loops, X=X, params=params)
    _, loss_back = engine.softmax_cross_entropy(logits, labels=trees.labels, nodes=roots)
    dW = graph.with_entries(loops, backward(loss_back()))
    return np.array([-(dW + dW.T)[root + children, root + parents] for root in roots])


leaves = np.array([is_source[root : root + 15].argmax() for root in roots])
planted = np.column_stack([(leaves - 3) // 4, (leaves - 1) // 2, leaves])
networks = {
    "trained": [run.params for run in runs],
    "untrained": [gcn.init(6, 3, np.random.default_rng(seed)) for seed in range(3)],
}
found = {}
print(f"the share of the {len(roots)} roots whose planted edges rank first, for three seeds")
for name, three in networks.items():
    tops = [np.sort(children[np.argsort(-importance(params))[:, :3]]) for params in three]
    found[name] = [np.all(top == planted, axis=1).mean() for top in tops]
    print(f"{name:9}", *(f"{share:5.0%}" for share in found[name]))
assert min(found["trained"]) >= 0.9 and max(found["untrained"]) < 0.4

# %%
depth = np.log2(np.arange(1, 16)).astype(int)
points = np.column_stack([(np.arange(1, 16) + 0.5) / 2**depth, -0.13 * depth])
(ax,) = panels(1, size=(7, 3.2))
values = importance(runs[0].params)[0]
names = ["ABCxyz"[row.argmax()] if row.any() else "" for row in X[roots[0] : roots[0] + 15]]
draw(generators.binary_tree(3), ax=ax, positions=points, names=names)
for child, parent, value in zip(children, parents, values / np.abs(values).max(), strict=True):
    colour = "#D55E00" if value > 0 else "#0072B2"
    ax.plot(*points[[child, parent]].T, color=colour, linewidth=9 * abs(value), zorder=1.5)
ax.set_title("More weight lowers the loss on orange edges, and raises it on blue")
plt.show()
assert same(children[values > 0.1 * values.max()], planted[0]) and values.min() < 0

# %% [markdown]
# The blue edges beside the planted path are step 3's second term at work. They weaken the one
# message that counts.
#
# A gradient describes only a small change. Where two edges bring the same news, each may look
# important although either could go. So on a real graph, delete the edges that it names, and see
# whether the prediction changes.
#
# ### Which edges are missing?
#
# Split Cora's edges: 85% to train on, 5% for validation and 10% for the test. A two-layer GCN gives
# each node a row of 16 numbers, and step 5 scores the pairs. The training edges should score high,
# and as many random pairs, drawn afresh in each epoch, should score low. The loss is the
# cross-entropy of that choice between two classes.
#
# We measure the **AUC**: the chance that a hidden edge scores higher than a pair with no edge.
# Guessing gives 50%.

# %%
cora = datasets.load("cora")
n, edges = cora.n_nodes, np.column_stack(sp.triu(cora.adjacency).nonzero())


def auc(Z, joined, apart):
    high, low = score_links(Z, pairs=joined)[0], score_links(Z, pairs=apart)[0].T
    return 100 * np.mean((high > low) + 0.5 * (high == low))


def predict_links(edges_in_P, seed):
    """The test AUC with no network, before training, and at the best validation AUC."""
    rng = np.random.default_rng(seed)
    test, val, train = np.split(rng.permutation(edges), [len(edges) // 10, 3 * len(edges) // 20])
    apart = rng.integers(n, size=edges.shape)
    apart = apart[graph.add_loops(cora.adjacency)[apart[:, 0], apart[:, 1]] == 0]
    test_apart, val_apart = apart[: len(test)], apart[-len(val) :]

    shown = {"training edges": train, "no edges": train[:0], "all edges": edges}[edges_in_P]
    model = models.GCN(layers=2, hidden=32)
    P, params = model.operator(graph.from_edges(shown, n)), model.init(cora.n_features, 16, rng)
    adam, is_edge = engine.Adam(params, lr=0.01), np.repeat([[1], [0]], len(train), axis=0)

    history = []
    for _ in range(200):
        Z, backward = model.forward(params, cora.features, P)
        history.append((auc(Z, val, val_apart), Z))
        s, links_back = score_links(Z, pairs=np.vstack([train, rng.integers(n, size=train.shape)]))
        _, loss_back = engine.binary_cross_entropy(s, labels=is_edge, nodes=np.arange(len(s)))
        params = adam.step(params, backward(links_back(loss_back())))
    first, best = history[0], max(history, key=lambda epoch: epoch[0])
    smoothed_words = (P @ (P @ cora.features)).toarray()
    return [auc(Z, test, test_apart) for Z in (smoothed_words, first[1], best[1])]


# %% [markdown]
# The hidden edges must stay out of $P$ as well as out of the loss. We run it that way, and then
# with two controls: no edges in $P$, and the mistake of leaving them all in. A third control has no
# network, and scores the rows of $P^2 X$ themselves. Each figure is the mean of three seeds.

# %%
aucs = {}
print(
    f"{'P is made from':16}{'no network':>11}{'untrained':>11}{'trained':>9}   each seed, trained"
)
for edges_in_P in ("training edges", "no edges", "all edges"):
    seeds = np.array([predict_links(edges_in_P, seed) for seed in range(3)])
    bare, before, after = aucs[edges_in_P] = seeds.mean(axis=0)
    print(f"{edges_in_P:16}{bare:11.1f}{before:11.1f}{after:9.1f}   {seeds[:, 2].round(1)}")

fair, no_graph, leaky = aucs.values()
assert fair[0] > fair[2] >= 88 and fair[2] > fair[1] + 10 and abs(fair[2] - no_graph[2]) < 2
assert min(fair[0], no_graph[2]) > no_graph[0] + 7
assert leaky[0] > 98 and leaky[1] > fair[1] + 8 and leaky[2] > fair[2] + 3

# %% [markdown]
# The trained network finds the hidden edges well, but $P^2 X$, with nothing learned, does a little
# better. And with $P = I$ the network does nearly as well. Papers that cite each other use the same
# words, which alone gives about 80. The training edges add ten points or so, whether they are used
# in $P$ or as *labels*, and this small network gains little from having both. Without the controls
# we would have given it the credit.
#
# ### Which graphs have a hub?
#
# We draw random trees of 12 to 20 nodes. A tree is of class 1 if it has a **hub**, a node with five
# neighbours or more. The size is drawn before the class is looked at, so counting nodes or edges is
# no help. Every node has the same single feature, 1. Only the shape can tell.


# %%
def random_tree(has_hub, rng):
    n = rng.integers(12, 21)
    while True:  # join each node to an earlier one, until the tree is of the class that we want
        edges = np.column_stack([np.arange(1, n), rng.integers(np.arange(1, n))])
        if (np.bincount(edges.ravel()).max() >= 5) == has_hub:
            return graph.from_edges(edges, n)


classes = np.arange(200) % 2
to_learn, to_test = ([random_tree(has_hub, rng) for has_hub in classes] for _ in range(2))
for ax, A, has_hub in zip(panels(4, size=(12, 3)), to_learn, classes, strict=False):
    draw(A, A.sum(axis=1) >= 5, ax=ax, title=f"class {has_hub}")
plt.show()

# %% [markdown]
# A GIN gives each node two numbers, and their sums over a tree are its logits. The control is the
# very same network, with the *mean* of the neighbours in place of their sum.
#
# One detail matters when all the features are equal. With biases of zero, every node's row starts
# as a multiple of one row, and the ReLUs treat all the degrees alike. So the biases start at
# random.


# %%
def classify_graphs(operator, seed):
    """The accuracy on the 200 unseen trees, after each epoch on the other 200."""
    rng, model = np.random.default_rng(seed), models.GIN(layers=2, hidden=32)
    params = model.init(1, 2, rng, np.float64)
    params |= {name: rng.uniform(-1, 1, 32) for name in ("b1", "b2")}
    adam = engine.Adam(params, lr=0.01)
    learning, testing = ((operator(A), piece) for A, piece in map(join, (to_learn, to_test)))

    def forward(params, P, piece):
        Z, gin_back = model.forward(params, np.ones((len(piece), 1)), P)
        logits, readout_back = engine.scatter_add(Z, receivers=piece, n=200)
        return logits, lambda dlogits: gin_back(readout_back(dlogits))

    accuracies = []
    for _ in range(200):
        logits, backward = forward(params, *learning)
        _, loss_back = engine.softmax_cross_entropy(logits, labels=classes, nodes=np.arange(200))
        params = adam.step(params, backward(loss_back()))
        accuracies.append(100 * np.mean(forward(params, *testing)[0].argmax(axis=1) == classes))
    return accuracies


operators = {"sum of the neighbours": lambda A: A, "mean of the neighbours": graph.normalise_rows}
curves = {
    name: np.array([classify_graphs(operator, seed) for seed in range(3)])
    for name, operator in operators.items()
}

(ax,) = panels(1, size=(7, 3.6))
means = {name: runs.mean(axis=0) for name, runs in curves.items()}
spread = {name: (runs.min(axis=0), runs.max(axis=0)) for name, runs in curves.items()}
plots.lines(np.arange(1, 201), means, spread=spread, ax=ax, xlabel="epoch")
ax.set(title="A sum finds the hubs, and a mean cannot", ylabel="accuracy on unseen trees (%)")
plt.show()

for name, runs in curves.items():
    print(f"{name}: {runs[:, -1]}% for the three seeds")
by_sum, by_mean = curves.values()
assert by_sum[:, -1].min() >= 95 and by_mean.max() < 60

# %% [markdown]
# Has the sum found the hubs, or only that the degrees are uneven? One number measures that: a
# tree's mean squared degree. We choose the best threshold for it on the training trees.

# %%
seen, unseen = (
    np.array([np.mean(A.sum(axis=1) ** 2) for A in sample]) for sample in (to_learn, to_test)
)
threshold = max(seen, key=lambda t: np.mean((seen >= t) == classes))
by_threshold = 100 * np.mean((unseen >= threshold) == classes)
print(f"the threshold scores {by_threshold:.1f}% on the unseen trees")
assert 75 < by_threshold < by_sum[:, -1].min() - 5

# %% [markdown]
# The threshold gets most of the trees right, but the sum does better from every seed.
#
# A mean of equal rows is that row again, so in the control every node of every tree has the same
# output. Its readout can count the nodes, and no more. This is the hardest case for a mean. With
# features that differ, it does see something of the shape.
#
# ## Your prediction
#
# It is not zero. The edge 1 - 2 is part of node 1's degree, which divides the message from node 1
# to node 0. By step 2, $dc_1 = -(2 \cdot 1/\sqrt 6) / (2 \cdot 3) = -0.136$, and by step 3 that is
# also $dw_{12}$.

# %%
p, normalise_back = engine.normalise_edges(w, P=P)
dp, _ = engine.propagate_edges(p, h[:, None], P=P)[1](np.array([[1.0], [0], [0]]))
dW = graph.with_entries(P, normalise_back(dp))
matrices({"dp": graph.with_entries(P, dp), "dw": dW})
assert same(dW[1, 2], -1 / (3 * np.sqrt(6)))

# %% [markdown]
# And with the hidden edges left in $P$, the untrained network finds them far better than a guess,
# with an AUC some ten points higher than it deserves. With no network, it is nearly perfect.
# Propagation makes the two ends of an edge alike, and the score rewards just that. Training does
# not remove the error, so take the hidden edges out first.
#
# ## Exercises
#
# 1. Multiply every weight $w_{ij}$, the loops included, by one number. What happens to $P$? So what
#    is $\sum_{ij} w_{ij} \, dw_{ij}$? Check it on step 3.
# 2. The score $\langle Z_i, Z_j \rangle$ cannot say which of two papers cites the other. Why not?
#    Does $Z_i B Z_j^\top$ with a learned matrix $B$ do better, and what is $dB$?
# 3. Give all the nodes of a ring of six the same features. Can any message-passing network, with
#    step 5's score, rank the pair (0, 2) above the pair (0, 3)?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 21` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-21). Next:
# [22. Diagnose a deep model](22_diagnose_your_graph.py).
