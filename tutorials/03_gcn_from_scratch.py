# %% [markdown]
# # 3. A GCN from scratch
#
# **Only a few nodes have labels. How does a network learn anything from the others?**
#
# We build a two-layer **graph convolutional network** (GCN), derive each of its gradients, and
# train it. The gradients themselves will answer the question.
#
# *You need:* $P$ from [lesson 1](01_graphs_as_matrices.py), and the
# [rules](notation.md#the-rules) from [lesson 2](02_backpropagation.py).
#
# ## Predict
#
# The graph is a path of four nodes, drawn below. Only node 0 has a label, and the network has two
# layers. Whose features can affect what it learns: those of node 0 alone, of nodes 0 and 1, of
# nodes 0 to 2, or of all four?

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import check_gradients, datasets, engine, explain, fit, graph, models, plots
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
from minignn.models.gcn import graph_convolution

start_lesson()
A = graph.from_edges([(0, 1), (1, 2), (2, 3)], n=4)
draw(A, title="Only node 0 has a label")

# %% [markdown]
# ## By pencil
#
# A layer mixes the features with $W$, gathers from the neighbours with $P$, and applies the ReLU,
# $\sigma$. The last layer has no ReLU. Name every value on the way:
#
# $$
# S_1 = X W_1, \quad Z_1 = P S_1, \quad H = \sigma(Z_1), \quad S_2 = H W_2, \quad Z_2 = P S_2.
# $$
#
# $Z_2$ has a row for each node and a column for each class. Its entries are scores, called
# **logits**.
#
# On the path above, $d_i + 1$ is $(2, 3, 3, 2)$, so row 0 of $P$ is $(1/2,\ 1/\sqrt 6,\ 0,\ 0)$.
# With the numbers below, $S_1$ starts with the rows $(1, -1)$ and $(2, 1)$. So row 0 of $Z_1$ is
# $\tfrac12 (1, -1) + \tfrac{1}{\sqrt 6} (2, 1) = (1.316, -0.092)$, and the ReLU zeroes its second
# entry.

# %%
P = graph.propagation_matrix(A)
X = np.array([[1.0, 0], [0, 1], [0, 1], [1, 1]])
W1 = np.array([[1.0, -1], [2, 1]])
W2 = np.array([[1.0, 0], [-1, 2]])

S1 = X @ W1
Z1 = P @ S1
H = np.maximum(Z1, 0)
S2 = H @ W2
Z2 = P @ S2
matrices(X=X, W1=W1, S1=S1)
matrices(P=P, Z1=Z1, H=H)
matrices(W2=W2, S2=S2, Z2=Z2)
assert same(Z1[0], [1.316, -0.092], tolerance=1e-3) and H[0, 1] == 0

# %% [markdown]
# The **softmax** turns a row of logits $z$ into probabilities, $p_c = e^{z_c} / \sum_j e^{z_j}$.
# If the node's true class is $y$, its loss is $-\log p_y$, the **cross-entropy**. That is near 0
# when the network is sure and right, and large when it is sure and wrong. The whole loss is the
# mean over the labelled nodes. Here there is one: node 0, of class 1.

# %%
labels, labelled = np.array([1, -1, -1, -1]), np.array([0])  # -1 means no label
z = Z2[0]
p = np.exp(z) / np.exp(z).sum()
loss, loss_back = engine.softmax_cross_entropy(Z2, labels=labels, nodes=labelled)
matrices({"z": [z], "p": [p], "loss": loss})
assert same(loss, -np.log(p[1]))

# %% [markdown]
# ## Derive
#
# We now walk back from the loss, one value at a time. To check each gradient by nudging, we need
# the loss as a function of that value. Each function here takes one step and hands on to the next.


# %%
def from_Z2(Z2):
    return engine.softmax_cross_entropy(Z2, labels=labels, nodes=labelled)[0]


def from_S2(S2):
    return from_Z2(P @ S2)


def from_Z1(Z1):
    return from_S2(np.maximum(Z1, 0) @ W2)


def from_S1(S1):
    return from_Z1(P @ S1)


assert same(from_S1(S1), loss)

# %% [markdown]
# ### Step 1. Through one node's loss
#
# Take the logarithm of the softmax, and the loss falls into two terms:
#
# $$
# -\log p_y = -z_y + \log \sum_j e^{z_j}.
# $$
#
# With respect to $z_c$, the first term has slope $-1$ if $c = y$, and 0 otherwise. By the chain
# rule, the second has slope $e^{z_c} / \sum_j e^{z_j}$, which is $p_c$. So the gradient is $p$,
# with 1 taken off at the true class: what the network said, minus what it should have said.

# %%
dz = p - [0, 1]
matrices({"p": [p], "the truth": [[0, 1]], "dz": [dz]})
assert same(dz, numerical_gradient(lambda z: -z[1] + np.log(np.exp(z).sum()), z))

# %% [markdown]
# ### Step 2. Through the mean over the labelled nodes
#
# The mean divides each labelled row's gradient by their number (rule 1), which here is 1. The loss
# never reads the other rows, so they get zero (rule 7).

# %%
dZ2 = np.zeros_like(Z2)
dZ2[labelled] = dz / len(labelled)
matrices(dZ2=dZ2)
assert same(dZ2, numerical_gradient(from_Z2, Z2))
assert same(dZ2, loss_back())
show(engine.softmax_cross_entropy)

# %% [markdown]
# ### Step 3. Through the second propagation
#
# $Z_2 = P S_2$ is a product, with $P$ on the left. By rule 2,
#
# $$
# dS_2 = P^\top dZ_2.
# $$
#
# Look at the rows: node 1 has no label, and yet it now has a gradient.

# %%
dS2 = P.T @ dZ2
matrices({"P.T": P.T, "dZ2": dZ2, "dS2": dS2})
assert same(dS2, numerical_gradient(from_S2, S2))

# %% [markdown]
# ### Step 4. Through the second weights
#
# $S_2 = H W_2$, so by rule 2 again, $dW_2 = H^\top dS_2$ and $dH = dS_2 \, W_2^\top$. We keep the
# first for training, and carry the second further back.

# %%
dW2, dH = H.T @ dS2, dS2 @ W2.T
matrices({"H.T": H.T, "dS2": dS2, "dW2": dW2})
matrices({"dS2": dS2, "W2.T": W2.T, "dH": dH})
assert same(dW2, numerical_gradient(lambda W2: from_S2(H @ W2), W2))
assert same(dH, numerical_gradient(lambda H: from_S2(H @ W2), H))

# %% [markdown]
# ### Step 5. Through the ReLU
#
# $H = \sigma(Z_1)$, so by rule 4, $dZ_1 = dH \odot [Z_1 \gt 0]$. The entry that the ReLU zeroed in
# our pencil work passes nothing back.

# %%
dZ1 = dH * (Z1 > 0)
matrices({"dH": dH, "Z1 > 0": Z1 > 0, "dZ1": dZ1})
assert same(dZ1, numerical_gradient(from_Z1, Z1))
assert dH[0, 1] != 0 and dZ1[0, 1] == 0

# %% [markdown]
# ### Step 6. Through the first propagation
#
# This is step 3 over again: $dS_1 = P^\top dZ_1$. The gradient spreads one hop further. The
# drawings show the length of each node's row.

# %%
dS1 = P.T @ dZ1
matrices({"P.T": P.T, "dZ1": dZ1, "dS1": dS1})
spreading = {"dZ2: at the label": dZ2, "dS2: one hop": dS2, "dS1: two hops": dS1}
for ax, (title, G) in zip(panels(3, size=(10, 1.7)), spreading.items(), strict=True):
    draw(A, np.linalg.norm(G, axis=1), ax=ax, title=title)
plt.show()
assert same(dS1, numerical_gradient(from_S1, S1))

# %% [markdown]
# ### Step 7. Through the first weights
#
# $S_1 = X W_1$, so $dW_1 = X^\top dS_1$. The features are data, which we do not train, so we stop.

# %%
dW1 = X.T @ dS1
matrices({"X.T": X.T, "dS1": dS1, "dW1": dW1})
assert same(dW1, numerical_gradient(lambda W1: from_S1(X @ W1), W1))

# %% [markdown]
# ### The same steps in the library
#
# `graph_convolution` is steps 3 and 4, and `GCN.forward` loops over the layers. Its gradients are
# the ones that we have just found. Three things in it are new. `dense` is `linear` after
# **dropout**, which in training zeroes a random share of the entries, so that the network cannot
# lean on any one of them; with no `rng` it does nothing. `activate` is the ReLU, which the last
# layer leaves out. And `watch` lets us look inside.

# %%
show(graph_convolution, models.GCN.forward)
logits, backward = models.GCN(layers=2, hidden=2).forward({"W1": W1, "W2": W2}, X, P)
grads = backward(dZ2)
assert same(logits, Z2) and same(grads["W1"], dW1) and same(grads["W2"], dW2)

# %% [markdown]
# ### Step through it
#
# `explain` records that same pass, on our numbers, as a page that you can walk through with the
# arrow keys. Each step shows its equation, its line of the library and its matrices. It opens at
# step 3. Choose an entry of the result, and the entries and edges that it came from light up. Then
# find steps 4 to 7. (In a script, `print(walk)` gives the steps as text, and
# `walk.save("walk.html")` the page.)

# %%
walk = explain(models.GCN(layers=2, hidden=2), A, X, labels=labels, params={"W1": W1, "W2": W2})
print(walk.summary())
assert walk.ok and same(walk.find("propagate", "backward").outputs["dH"], dS2)
walk.at("propagate", "backward")

# %% [markdown]
# ### Why write $P^\top$, when $P$ is symmetric?
#
# Because it is not always. Take two nodes and the one-way edge $0 \to 1$, so that node 0 listens to
# node 1 and node 1 only to itself. An error at node 0 is then partly node 1's fault, and must be
# sent *to* node 1. An arrow means "listens to". So values travel against the arrows, and blame
# travels along them. Using $P$ going backwards would leave node 1 with no blame at all.

# %%
arrow = graph.from_edges([(0, 1)], n=2, directed=True)
one_way, error = graph.propagation_matrix(arrow), np.array([1.0, 0])
cases = {
    "the error": error,
    "right: P.T error": one_way.T @ error,
    "wrong: P error": one_way @ error,
}
matrices({"P": one_way, "P.T": one_way.T})
for ax, (title, blame) in zip(panels(3, size=(9, 1.6)), cases.items(), strict=True):
    draw(arrow, blame, ax=ax, title=title, limit=1)
plt.show()
assert same(one_way.T @ error, numerical_gradient(lambda s: inner(error, one_way @ s), [1, 1]))

# %% [markdown]
# So this mistake passes every check on an undirected graph, and fails on two nodes and an arrow.


# %%
def careless_propagate(H, *, P):
    return P @ H, lambda dZ: P @ dZ


assert check_gradients(careless_propagate, X, constants={"P": P}).ok  # the bug hides
report = check_gradients(careless_propagate, X[:2], constants={"P": one_way})
print(report)
assert report.mistake.kind == "transpose"

# %% [markdown]
# ## Experiment: train it
#
# Training is now three lines in a loop: forwards, backwards, and a small step against the
# gradient. In the karate club we label only the two leaders. The members have no features, so $X$
# is the identity matrix, which just gives each of them a row of $W_1$.
#
# There are three controls. One is the network before training. One is trained with no edges, so
# that $P = I$. The last has no network at all: as in lesson 1, it spreads the two labels with $P$.

# %%
karate = datasets.load("karate")
model, leaders = models.GCN(layers=2, hidden=16), np.array([0, 33])


def train(A, steps):
    """The logits and the loss after so many steps."""
    P, params = model.operator(A), model.init(34, 2, np.random.default_rng(0))
    for _ in range(steps + 1):
        logits, backward = model.forward(params, karate.features, P)
        loss, loss_back = engine.softmax_cross_entropy(logits, labels=karate.labels, nodes=leaders)
        params = {name: params[name] - 0.5 * dW for name, dW in backward(loss_back()).items()}
    return logits, loss


club = karate.adjacency
results = {
    "trained": train(club, 200),
    "untrained": train(club, 0),
    "no edges": train(0 * club, 200),
}
correct = {}
for name, (logits, loss) in results.items():
    correct[name] = np.delete(logits.argmax(axis=1) == karate.labels, leaders).sum()
    print(f"{name:9}: loss {loss:.3f}, and {correct[name]} of the 32 other members are right")

spread = model.operator(club) @ model.operator(club)[:, leaders].toarray()  # a column per leader
correct["no network"] = np.delete(spread.argmax(axis=1) == karate.labels, leaders).sum()
print(f"two steps of P, with nothing learned: {correct['no network']} are right")

truth, learned = panels(2, size=(10, 4.2))
draw(karate.adjacency, 2 * karate.labels - 1, ax=truth, title="The members took these sides")
belief = 2 * engine.softmax(results["trained"][0])[:, 1] - 1
draw(karate.adjacency, belief, ax=learned, title="Two labels give the GCN this guess", limit=1)
plt.show()
assert max(results["trained"][1], results["no edges"][1]) < 0.1 * results["untrained"][1]
assert correct["trained"] >= 28 and max(correct["untrained"], correct["no edges"]) < 24
assert abs(correct["trained"] - correct["no network"]) <= 2

# %% [markdown]
# With no edges the loss falls too, but the network learns nothing about the other members. A low
# loss says only that the labelled nodes are fitted. And $P$ alone does about as well as the trained
# network. With no features to learn from, the weights only pass the two labels on.
#
# `fit` is that loop with dropout, a better step rule (Adam), and a pull of the weights towards zero
# (weight decay). One pass of the loop is an **epoch**. It learns from the *training* nodes, and
# keeps the weights with the lowest loss on separate *validation* nodes. A third set, the *test*
# nodes, is for a final score only. We compare models on validation nodes throughout the course.
#
# Cora is a graph of 2,708 papers and their citations, with words for features. Just 140 papers
# have training labels. The control is a multi-layer perceptron (MLP), which never sees the graph.
# We also count the nodes that the labels' gradient reaches after each product with $P^\top$.

# %%
cora = datasets.load("cora")
runs = {
    "MLP": fit(models.MLP(hidden=16), cora, epochs=200, progress=False),
    "GCN": fit(models.GCN(hidden=16), cora, epochs=200, progress=False),
}

with_labels, P_cora = cora.splits[0].train, graph.propagation_matrix(cora.adjacency)
blame = np.zeros(cora.n_nodes)
blame[with_labels] = 1
reached = []
for hops in range(9):
    reached.append(np.count_nonzero(blame) / cora.n_nodes)
    assert same(np.flatnonzero(blame), graph.within_hops(cora.adjacency, with_labels, hops))
    blame = P_cora.T @ blame

left, right = panels(2)
for name, run in runs.items():
    curve = [100 * epoch.val_score for epoch in run.history]
    left.plot(curve, label=name, color=plots.COLOURS[name.lower()])
    print(f"{name}: validation accuracy {run.val_score:.1%}")
left.set(
    title="On Cora, the graph adds about 20 points",
    xlabel="epoch",
    ylabel="validation accuracy (%)",
)
left.legend()
right.bar(range(9), 100 * np.array(reached))
right.set(title="Each layer reaches further", xlabel="layers", ylabel="nodes with a gradient (%)")
plt.show()

print(f"two layers reach {reached[2]:.0%} of the nodes")
assert 0.15 < runs["GCN"].val_score - runs["MLP"].val_score < 0.25
assert reached[2] < 2 / 3 and reached[8] > 0.9

# %% [markdown]
# ## Your prediction
#
# Nodes 0 to 2. The gradient began in one row, and each $P^\top$ spread it by one hop, so row 3 of
# $dS_1$ is zero. In $dW_1 = X^\top dS_1$, the features of node 3 are multiplied by that zero. We
# can change them as we please, and the network learns exactly the same.

# %%
changed = X.copy()
changed[3] = 100, -100
logits, backward = models.GCN(layers=2, hidden=2).forward({"W1": W1, "W2": W2}, changed, P)
_, loss_back = engine.softmax_cross_entropy(logits, labels=labels, nodes=labelled)
dW1_changed = backward(loss_back())["W1"]
matrices({"X, changed": changed, "dW1 before": dW1, "dW1 now": dW1_changed})
assert same(dW1_changed, dW1)
assert dS1[2].any() and not dS1[3].any()

# %% [markdown]
# So a node's features teach a network of $K$ layers only if it is within $K$ hops of a label. (Its
# edges count from one hop further, since they change its neighbours' degrees.) On Cora, two layers
# leave over a third of the features out of training. That is one reason to try going deeper.
# Lessons 6 and 8 show why it is hard.
#
# ## Exercises
#
# 1. Show that each row of $dZ_2$ sums to zero. What does that say about adding the same number to
#    all of a node's logits?
# 2. $P(XW)$ equals $(PX)W$. Cora has 13,264 entries in $P$ and 1,433 features, and $W_1$ has 16
#    columns. How many multiplications does the product with $P$ take in each order?
# 3. Delete the edge 2 - 3. Does $dW_1$ change? Find the entry of $P$ that explains your answer.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 3` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-3). Next:
# [4. Property-based gradient checks](04_property_based_checks.py).
