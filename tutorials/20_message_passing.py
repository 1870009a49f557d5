# %% [markdown]
# # 20. Message passing
#
# **What do all graph networks have in common, and what can none of this family do?**
#
# We have written every layer as a product with $P$. Most papers and libraries speak instead of
# *messages* sent along edges. This lesson translates between the two, uses the new language to
# derive attention, finds the limit of all such networks, and meets one that reaches it. It ends
# with our GCNII in PyTorch Geometric.
#
# *You need:* [lesson 3](03_gcn_from_scratch.py), and for the last part [lesson 10](10_gcnii.py).
#
# ## Predict
#
# Below are a ring of six nodes, and two triangles. Every node has the same features. Can a GCN,
# with enough layers and the right weights, give a node of the ring a different output from a node
# of a triangle? Can a network with attention? And can the second tell the centre of a star from
# its tips?

# %%
from functools import partial
from importlib.util import find_spec

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import check_gradients, engine, graph, models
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
from minignn.models import gat
from minignn.models.gin import sum_with_neighbours

rng = np.random.default_rng(0)

start_lesson()
ring = generators.cycle(6)
triangles = graph.from_edges([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)], n=6)
angles = np.arange(6) * np.pi / 3
circle = np.column_stack([np.cos(angles), np.sin(angles)])
for ax, A in zip(panels(2, size=(7, 3)), (ring, triangles), strict=True):
    draw(A, ax=ax, positions=circle)
plt.suptitle("In both graphs, every node has two neighbours")
plt.show()

# %% [markdown]
# ## By pencil
#
# Take three nodes that hold $(1, 10, 100)$. Node 0 listens to nodes 1 and 2, and node 1 listens to
# node 2. List the edges, and pass the messages in two moves.
#
# | edge | receiver | sender | message |
# |---|---|---|---|
# | 0 | 0 | 1 | 10 |
# | 1 | 0 | 2 | 100 |
# | 2 | 1 | 2 | 100 |
#
# 1. **Gather.** Each edge takes a copy of its sender's value.
# 2. **Scatter-add.** Each node adds up the messages of which it is the receiver.
#
# The result is $(110, 100, 0)$, which is $Ax$.

# %%
A = graph.from_edges([(0, 1), (0, 2), (1, 2)], n=3, directed=True)
x = np.array([1.0, 10, 100])
receivers, senders = A.nonzero()


def add_up(M, nodes, n):
    """Row i is the sum of the rows e of M for which nodes[e] is i."""
    Z = np.zeros((n, *M.shape[1:]))
    np.add.at(Z, nodes, M)
    return Z


draw(A, x, positions=[(0, 0), (1, 1.4), (2, 0)], title='An arrow means "listens to"')
total = add_up(x[senders], receivers, 3)
matrices(edge=[0, 1, 2], receiver=receivers, sender=senders, message=x[senders])
matrices(node=[0, 1, 2], total=total)
assert same(total, [110, 100, 0]) and same(total, A @ x)

# %% [markdown]
# ## Derive
#
# ### Step 1. A GCN passes messages
#
# Give each entry of $P$ that is not zero an edge $e$, the loops included, and call the entry $w_e$.
# Then
#
# $$
# (PH)_i = \sum_{e \text{ into } i} w_e \, H_{\mathrm{sender}(e)}.
# $$
#
# A **message-passing** layer is anything of this shape. It makes a message for each edge, from the
# rows at its two ends. It combines each node's messages in a way that ignores their order, such as
# a sum, a mean or a maximum. Then it updates the node's row with the result.

# %%
P = graph.propagation_matrix(A)
(receivers, senders), w = P.nonzero(), P.data[:, None]
H = np.array([[1.0, 0], [2, 1], [0, 3]])
Z = add_up(w * H[senders], receivers, 3)
matrices({"receiver": receivers, "sender": senders, "w": w, "gathered": H[senders], "Z": Z})
assert same(Z, P @ H)

# %% [markdown]
# ### Step 2. Each move is the other's backward pass
#
# A message was added to its receiver's row, so by rule 3 it gets that row of $dZ$. That is a
# gather. A row of $H$ was copied to every edge that it sends along, so by rule 5 it gets the sum of
# their gradients. That is a scatter-add.
#
# $$
# dH_j = \sum_{e \text{ out of } j} w_e \, dZ_{\mathrm{receiver}(e)}
# $$
#
# So the backward pass is message passing with the senders and receivers swapped. We have been
# calling it $P^\top dZ$. The library has the two moves as the ops `gather` and `scatter_add`.

# %%
dZ = np.array([[3.0, 0], [0, 2], [1, 1]])
dH = add_up(w * dZ[receivers], senders, 3)
matrices({"dZ": dZ, "gathered by receiver": dZ[receivers], "dH": dH, "P.T dZ": P.T @ dZ})
assert same(dH, P.T @ dZ)
assert same(dH, numerical_gradient(lambda H: inner(dZ, add_up(w * H[senders], receivers, 3)), H))
show(engine.gather, engine.scatter_add)

# %% [markdown]
# ### Step 3. The numbering does not matter
#
# A graph's nodes have no natural order. Renumber them with a **permutation matrix** $\Pi$, which is
# $I$ with its rows shuffled, so that $\Pi^\top \Pi = I$. The features become $\Pi H$. The degrees
# move with their nodes, so $P$ becomes $\Pi P \Pi^\top$. Then
#
# $$
# \sigma \big( (\Pi P \Pi^\top) (\Pi H) W \big) = \sigma(\Pi P H W) = \Pi \, \sigma(P H W).
# $$
#
# The output is the old one, renumbered. This is **equivariance**. It holds for every
# message-passing layer, since no move looks at a node's number. It is why the same weights can
# serve on a graph that the model has never seen.

# %%
Pi, W = np.eye(3)[[2, 0, 1]], np.array([[1.0, -1], [2, 1]])
before = np.maximum(P @ H @ W, 0)
after = np.maximum(graph.propagation_matrix(Pi @ A @ Pi.T) @ (Pi @ H) @ W, 0)
matrices({"Pi": Pi, "the output": before, "the output on the renumbered graph": after})
assert same(after, Pi @ before)

# %% [markdown]
# ### Step 4. Attention: let the messages set their own weights
#
# In a GCN, $w_e$ depends only on degrees. The **graph attention network** (GAT) computes it from
# the two ends of the edge. With two learned columns $a$ and $b$, the edge from sender $j$ to
# receiver $i$ gets a score, and a softmax over each receiver's edges turns the scores into weights:
#
# $$
# t_e = H_i \, a + H_j \, b, \qquad s_e = \mathrm{leaky}(t_e), \qquad
# w_e = \frac{\exp s_e}{\sum_{e' \text{ into } i} \exp s_{e'}}.
# $$
#
# The **leaky ReLU** has the slope 0.2 where the ReLU has 0. The rest of the layer is step 1.

# %%
a, b = np.array([[-1.5], [0.5]]), np.array([[1.0], [0.25]])


def weights_of(s):
    return np.exp(s) / add_up(np.exp(s), receivers, 3)[receivers]


def from_weights(w, H):
    return add_up(w * H[senders], receivers, 3)


t = (H @ a)[receivers] + (H @ b)[senders]
s, leaky_back = engine.leaky_relu(t)
w = weights_of(s)
Z = from_weights(w, H)
matrices(receiver=receivers, sender=senders, t=t, s=s, w=w, Z=Z)
assert same(add_up(w, receivers, 3), 1)
assert same(w, engine.edge_softmax(s, P=P)[0])

# %% [markdown]
# ### Step 5. Back through attention
#
# The weights are no longer constants, so they need a gradient. $w_e$ scaled the row $H_j$ on its
# way into $Z_i$, so
#
# $$
# dw_e = \langle dZ_i, H_j \rangle.
# $$
#
# Raising $s_e$ raises $w_e$, and lowers all the weights of that receiver through their shared
# denominator. The slope of $w_{e'}$ in $s_e$ is $w_e - w_e^2$ if $e' = e$, and $-w_e w_{e'}$
# otherwise. Add these up:
#
# $$
# ds_e = w_e \Big( dw_e - \sum_{e' \text{ into } i} w_{e'} \, dw_{e'} \Big).
# $$
#
# So a score is pushed only as far as its message differs from the receiver's average one. Node 2
# hears only itself, and its score gets no gradient.

# %%
dw = np.sum(dZ[receivers] * H[senders], axis=1, keepdims=True)
ds = w * (dw - add_up(w * dw, receivers, 3)[receivers])
matrices(receiver=receivers, sender=senders, w=w, dw=dw, ds=ds)
assert same(dw, numerical_gradient(lambda w: inner(dZ, from_weights(w, H)), w))
assert same(ds, numerical_gradient(lambda s: inner(dZ, from_weights(weights_of(s), H)), s))

# %% [markdown]
# The rest is rules that we know. $Ha$ was gathered by receiver and $Hb$ by sender, so $dt$ is
# scattered to each. $H$ was used three times: as the message, and in both halves of the score.


# %%
def attend(H, a, b):
    s, leaky_back = engine.leaky_relu((H @ a)[receivers] + (H @ b)[senders])
    w = weights_of(s)

    def backward(dZ):
        dw = np.sum(dZ[receivers] * H[senders], axis=1, keepdims=True)
        dt = leaky_back(w * (dw - add_up(w * dw, receivers, 3)[receivers]))
        dHa, dHb = add_up(dt, receivers, 3), add_up(dt, senders, 3)
        dH = add_up(w * dZ[receivers], senders, 3) + dHa @ a.T + dHb @ b.T
        return dH, H.T @ dHa, H.T @ dHb

    return from_weights(w, H), backward


report = check_gradients(attend, H, a, b)
print(report)
assert report.ok

# %% [markdown]
# The library's `attention` takes the same steps, each as a named op: the score, the leaky ReLU, the
# softmax and the weighted sum. It calls our $H$, $t$, $s$ and $w$ by the names `S`, `C`, `E` and
# `w`, and keeps $a$ and $b$ side by side in one row. It adds dropout, and can run several **heads**
# at once, each with a row of its own.

# %%
show(gat.attention)
their_Z, their_back = gat.attention(H, np.vstack([a, b]).T, P=P)
dH, da, db = attend(H, a, b)[1](dZ)
their_dH, their_dab = their_back(dZ)
assert same(their_Z, Z) and same(their_dH, dH) and same(their_dab, np.vstack([da, db]).T)

# %% [markdown]
# ### Step 6. What the neighbours cannot tell apart
#
# Colour the nodes so that equal features have equal colours. Then recolour: two nodes keep a common
# colour only if they had one, *and* their neighbours have the same colours in the same numbers.
# This is **colour refinement**, or the Weisfeiler-Leman test.
#
# A message-passing layer computes a node's row from its own row and its neighbours' rows, in no
# order. So if two nodes have one colour after $K$ rounds, they have one row after $K$ layers,
# whatever the weights. A GCN's $w_e$ also uses the sender's degree, which is what the first round
# finds out. So it can be one round ahead, and no more.
#
# On a path, the news of the ends moves inwards by one hop in each round. A node and its mirror
# image are never parted.


# %%
def refine(A, colours):
    """One round: a new colour for each pair of (own colour, the neighbours' colours)."""
    views = [
        (own, *sorted(colours[row > 0])) for own, row in zip(colours, A.toarray(), strict=True)
    ]
    kinds = sorted(set(views))
    return np.array([kinds.index(view) for view in views])


path, colours = generators.path(7), np.zeros(7, int)
for rounds, ax in enumerate(panels(2, 2, size=(10, 2.8))):
    draw(path, colours, ax=ax, title=f"after round {rounds}" if rounds else "at the start", limit=3)
    assert same(colours, colours[::-1]) and len(set(colours)) == rounds + 1
    colours = refine(path, colours)
plt.show()

# %% [markdown]
# ### Step 7. A network that reaches the limit
#
# Refinement is the most that a layer can do, and a layer may do less. It must tell "one neighbour
# of this colour" from "three of them", and a mean cannot: the mean of equal rows is that row. The
# weights of attention add up to 1, so it is a mean too.
#
# A sum can. Give each colour a column, and let a node's row be 1 in the column of its colour. Row
# $i$ of $AH$ then *counts* the neighbours of each colour. Add the node's own row, times a number
# $1 + \epsilon$ that is not whole, and the one entry that is not whole shows its own colour. So
# nothing is lost. The **graph isomorphism network** (GIN) hands this to a small MLP:
#
# $$
# H' = \mathrm{MLP} \big( (1 + \epsilon) H + AH \big).
# $$


# %%
def groups(Z):
    """For each two nodes, whether their rows are equal, but for rounding."""
    return np.abs(Z[:, None] - Z).max(axis=2) <= 1e-11 * np.abs(Z).max()


colours = refine(path, np.zeros(7, int))
one_hot = np.eye(2)[colours]
summed, _ = sum_with_neighbours(one_hot, np.array([0.5]), A=path)
matrices({"H": one_hot, "A H": path @ one_hot, "1.5 H + A H": summed})
assert same(groups(summed), groups(refine(path, colours)[:, None]))

# %% [markdown]
# ## Experiment: who reaches the limit?
#
# Give every node the same feature, and count the kinds of node that a model of three layers tells
# apart. Two nodes are of one kind if their outputs are equal for each of ten random draws of all
# the parameters. We count the colours after three rounds of refinement too.
#
# The ring and the triangles go into one graph. The second graph is a ring beside four nodes that
# are all joined. In the last column, the ring and the triangles get one more feature, which message
# passing could not have found: the number of triangles that a node lies on, $(A^3)_{ii} / 2$.


# %%
def by_refinement(A, X):
    colours = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    for _ in range(3):
        colours = refine(A, colours)
    return groups(colours[:, None])


def by_model(family, A, X):
    model, P = family(layers=3, hidden=16), family().operator(A)
    shapes, outputs = model.shapes(X.shape[1], 2), []
    for _ in range(10):
        params = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
        outputs.append(model.forward(params, X, P)[0])
    return groups(np.hstack(outputs))


both = sp.block_diag([ring, triangles], format="csr")
graphs = {
    "ring, triangles": both,
    "ring, four": sp.block_diag([ring, 1 - np.eye(4)], format="csr"),
    "star": generators.star(5),
    "path": path,
}
cases = {name: (A, np.ones((A.shape[0], 1))) for name, A in graphs.items()}
cases["with the count"] = both, np.column_stack([np.ones(12), (both @ both @ both).diagonal() / 2])

tests = {"refinement": by_refinement}
for family in (models.GIN, models.GCN, models.GCNII, models.GAT, models.GraphSAGE):
    tests[family.__name__] = partial(by_model, family)

kinds = {}
print(f"{'':10}" + "".join(f"{name:>17}" for name in cases))
for name, test in tests.items():
    kinds[name] = [len(np.unique(test(A, X), axis=0)) for A, X in cases.values()]
    print(f"{name:10}" + "".join(f"{count:17}" for count in kinds[name]))

assert kinds["GIN"] == kinds["refinement"] == [1, 2, 2, 4, 2]
assert kinds["GCN"] == kinds["GCNII"] == [1, 1, 2, 4, 2]
assert kinds["GAT"] == kinds["GraphSAGE"] == [1, 1, 1, 1, 2]

# %% [markdown]
# Every model fails in the first column, but only GIN's failure shows the limit. The others also
# fail where refinement succeeds. GraphSAGE takes the plain mean of its neighbours, and GAT a
# weighted one, so on equal features they see none of these shapes. The GCN and GCNII see a node's
# degree only beside those of its neighbours. Where these are all equal, a row of $P$ adds up to 1,
# whether the degree is 2 or 3.
#
# We chose those graphs, so try some that we did not choose. On each of 30 random graphs, we ask
# whether GIN groups the nodes exactly as refinement does. The control groups them by degree alone,
# in case that is all that there is to find.

# %%
tests["degree alone"] = lambda A, X: groups(A @ X)
matches = {"GIN": 0, "degree alone": 0}
for _ in range(30):
    A, X = graph.from_edges(rng.integers(20, size=(20, 2)), n=20), np.ones((20, 1))
    for name in matches:
        matches[name] += same(tests[name](A, X), by_refinement(A, X))
print("graphs out of 30 on which the groups are refinement's:", matches)
assert matches == {"GIN": 30, "degree alone": 0}

# %% [markdown]
# ## The same GCNII in PyTorch Geometric
#
# PyTorch Geometric is a library built on gather and scatter-add, and PyTorch derives its backward
# passes automatically. You now know what each of its parts does.
#
# | here | there |
# |---|---|
# | `A[i, j]`: $i$ listens to $j$ | a column $(j, i)$ of `edge_index`: the sender comes first |
# | `propagation_matrix(A)` | made inside the layer |
# | `gcnii_convolution` | `GCN2Conv`, whose `theta` is our `lam` |
# | `H @ W + b` | `Linear`, which stores $W^\top$ |
# | `backward(loss_back())` | `loss.backward()`, which fills each parameter's `.grad` |
#
# We give both the same weights on a directed graph, and compare the loss and every gradient.
# PyTorch is optional. To run this part, install it with `pip install torch torch_geometric`.

# %%
model = models.GCNII(layers=8, hidden=4, alpha=0.1, lam=0.5)
A = graph.from_edges([(0, 1), (0, 3), (1, 2), (2, 0), (2, 4), (3, 2), (4, 3)], n=5, directed=True)
X, labels = rng.standard_normal((5, 3)), np.array([0, 1, 1, 0, 1])
params = model.init(3, 2, rng, np.float64)

logits, backward = model.forward(params, X, model.operator(A))
loss, loss_back = engine.softmax_cross_entropy(logits, labels=labels, nodes=np.arange(5))
grads = backward(loss_back())
draw(A, title=f"Our loss on this graph is {loss:.6f}")


# %%
def in_pytorch_geometric():
    import torch
    from torch_geometric.nn import GCN2Conv

    p = {name: torch.nn.Parameter(torch.tensor(W)) for name, W in params.items()}
    receivers, senders = A.nonzero()
    edge_index = torch.tensor(np.stack([senders, receivers])).long()

    H = H0 = torch.relu(torch.tensor(X) @ p["W_in"] + p["b_in"])
    for l in range(1, model.layers + 1):
        convolve = GCN2Conv(model.hidden, alpha=model.alpha, theta=model.lam, layer=l)
        convolve.weight1 = p[f"W{l}"]
        H = torch.relu(convolve(H, H0, edge_index))
    loss = torch.nn.functional.cross_entropy(H @ p["W_out"] + p["b_out"], torch.tensor(labels))
    loss.backward()
    return loss.item(), {name: W.grad.numpy() for name, W in p.items()}


if find_spec("torch") and find_spec("torch_geometric"):
    their_loss, their_grads = in_pytorch_geometric()
    print(f"PyTorch Geometric's loss is {their_loss:.6f}")
    matrices({"our dW1": grads["W1"], "its dW1": their_grads["W1"]}, digits=5)
    assert same(their_loss, loss)
    assert all(grads[name].any() and same(grads[name], their_grads[name]) for name in params)
    print(f"all {len(grads)} gradients agree")
else:
    print("Skipped, since PyTorch Geometric is not installed.")

# %% [markdown]
# ## Your prediction
#
# Neither can. Each node sees two neighbours just like itself, and so do they, at every depth.
# Attention has nothing to choose between. It is a limit of message passing itself, and no training
# will lift it. What lifts it is information of another kind, such as the count of triangles.
#
# Nor can attention find the centre of a star, but that is its own fault. Refinement finds it in one
# round, and so do GIN and the GCN.
#
# Where nearly every node has features of its own, as on Cora, the colours are distinct from the
# start, and this limit says nothing. It matters on graphs such as molecules, where many atoms are
# alike and rings are important.
#
# ## Exercises
#
# 1. A node's neighbours hold $(1, 3)$, and another's hold $(1, 1, 3, 3)$. Which of the sum, the
#    mean and the maximum tell the two apart? And for $(1, 3)$ against $(2, 2)$?
# 2. Take the leaky ReLU out of step 4. Show that $a$ then has no effect, and say what $da$ is.
# 3. To classify a whole graph, one adds up the rows of the last layer. Show that the numbering has
#    no effect on that sum.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 20` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-20). Next:
# [21. Edges, links and whole graphs](21_edges_links_and_graphs.py).
