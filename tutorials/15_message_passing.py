# %% [markdown]
# # 15. Message passing
#
# **What do all graph networks have in common, and what can none of this family do?**
#
# We have written every layer as a product with $P$. Most papers and libraries speak instead of
# *messages* sent along edges. This lesson translates between the two, uses the new language to
# derive attention, and finds its limit. It ends with our GCNII in PyTorch Geometric.
#
# *You need:* [lesson 3](03_gcn_from_scratch.py), and for the last part [lesson 7](07_gcnii.py).
#
# ## Predict
#
# Below are a ring of six nodes, and two triangles. Every node has the same features. Can a GCN,
# with enough layers and the right weights, give a node of the ring a different output from a node
# of a triangle? Can a network with attention?

# %%
from importlib.util import find_spec

import matplotlib.pyplot as plt
import numpy as np

from minignn import check_gradients, engine, graph, models
from minignn.course import draw, inner, matrices, numerical_gradient, panels, same, start_lesson
from minignn.datasets import generators
from minignn.models.gat import attention as library_attention

rng = np.random.default_rng(0)

start_lesson()
ring = generators.cycle(6)
triangles = graph.from_edges([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)], n=6)
angles = np.arange(6) * np.pi / 3
circle = np.column_stack([np.cos(angles), np.sin(angles)])
for ax, A in zip(panels(2, size=(7, 2.8)), (ring, triangles), strict=True):
    draw(A, ax=ax, positions=circle)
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
matrices(receivers=receivers, senders=senders, messages=x[senders], total=total)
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
# calling it $P^\top dZ$.

# %%
dZ = np.array([[3.0, 0], [0, 2], [1, 1]])
dH = add_up(w * dZ[receivers], senders, 3)
matrices({"dZ": dZ, "gathered by receiver": dZ[receivers], "dH": dH, "P.T dZ": P.T @ dZ})
assert same(dH, P.T @ dZ)
assert same(dH, numerical_gradient(lambda H: inner(dZ, add_up(w * H[senders], receivers, 3)), H))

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
assert same(Z, library_attention(H, np.vstack([a, b]).T, P=P)[0])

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
# ## Experiment: try to tell them apart
#
# Put the ring and the triangles into one graph. Every node has two neighbours, so refinement never
# splits the one colour. We try four of the library's models, with 20 random draws of the weights
# each, and record the largest difference between any two nodes' outputs.
#
# Then we give each node one more feature, which message passing could not have found: the number of
# triangles that it lies on, $(A^3)_{ii} / 2$.

# %%
both = graph.from_edges(np.vstack([np.argwhere(ring), 6 + np.argwhere(triangles)]), n=12)
assert not refine(both, np.zeros(12, int)).any()

alike = np.ones((12, 1))
counted = np.column_stack([alike, (both @ both @ both).diagonal() / 2])


def largest_difference(model, X):
    draws = [model.init(X.shape[1], 2, rng, np.float64) for _ in range(20)]
    outputs = [model.forward(params, X, model.operator(both))[0] for params in draws]
    return max(np.ptp(Z, axis=0).max() for Z in outputs)


print(f"{'':10}{'equal features':>16}{'with the count':>16}")
for family in (models.GCN, models.GAT, models.GraphSAGE, models.GCNII):
    without, with_count = (largest_difference(family(layers=4), X) for X in (alike, counted))
    print(f"{family.__name__:10}{without:16.6f}{with_count:16.6f}")
    assert without < 1e-12 and with_count > 1e-3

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
# | `gcnii_convolution` | `GCN2Conv`, which calls $\lambda$ `theta` |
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
# [files](exercises), which `python tutorials/mark.py 15` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-15). Next: the [reading list](reading.md).
