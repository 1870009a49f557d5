# %% [markdown]
# # 4. Property-based gradient checks
#
# **Your new layer passes its gradient check. On which graph would it have failed?**
#
# A check on one input shows that the gradient is right for that input. In this lesson we invent a
# layer, derive its backward pass, and then search for an input that breaks it.
#
# *You need:* [lesson 2](02_backpropagation.py) and [lesson 3](03_gcn_from_scratch.py).
#
# ## Predict
#
# A backward pass has $P$ where it should have $P^\top$. What is the smallest graph that exposes
# it? How many nodes, and how many edges?

# %%
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

from minignn import check_gradients, check_model, datasets, engine, falsify, fit, graph, models
from minignn.course import (
    draw,
    inner,
    matrices,
    numerical_gradient,
    panels,
    same,
    start_lesson,
)
from minignn.gradcheck import strategies

start_lesson()

# %% [markdown]
# ## By pencil
#
# Our layer lets each node decide how much to listen. A **gate** $g_i$, between 0 and 1, is computed
# from the node's own features and a learned column $w$:
#
# $$
# s = Hw, \qquad g_i = \frac{1}{1 + e^{-s_i}}, \qquad N = PH, \qquad
# Z_{ij} = g_i N_{ij} + (1 - g_i) H_{ij}.
# $$
#
# The function that makes $g$ from $s$ is the **sigmoid**. Take two nodes, one edge, $H = (4, 0)$
# and $w = 0$. Both gates are $1/2$ and $N = (2, 2)$, so $Z = (3, 1)$.


# %%
def blend(g, N, H):
    return g * N + (1 - g) * H  # g is a column, so each row has its own gate


def gate(H, w):
    return engine.sigmoid(H @ w)[0]


H, P = np.array([[4.0], [0]]), np.full((2, 2), 0.5)
g = gate(H, np.zeros((1, 1)))
matrices(H=H, g=g, N=P @ H, Z=blend(g, P @ H, H))
assert same(blend(g, P @ H, H), [[3], [1]])

# %% [markdown]
# ## Derive
#
# ### Step 1. Back to the gates
#
# $Z_{ij}$ has the slope $N_{ij} - H_{ij}$ in $g_i$. The whole of row $i$ shares that gate, so by
# rule 5 we add along the row:
#
# $$
# dg_i = \sum_j dZ_{ij} \, (N_{ij} - H_{ij}).
# $$

# %%
one_way = graph.from_edges([(0, 1), (1, 2)], n=3, directed=True)
P = graph.propagation_matrix(one_way)
H, w = np.array([[2.0, 0], [1, 3], [0, 1]]), np.array([[1.0], [-0.5]])
dZ = np.array([[1.0, 2], [-1, 1], [2, 0]])
g, N = gate(H, w), P @ H
draw(one_way, g, title="Each gate comes from its node's features", limit=1)

dg = np.sum(dZ * (N - H), axis=1, keepdims=True)
matrices({"H": H, "N": N, "dZ": dZ, "dZ * (N - H)": dZ * (N - H), "dg": dg})
assert same(dg, numerical_gradient(lambda g: inner(dZ, blend(g, N, H)), g))

# %% [markdown]
# ### Step 2. Back through the sigmoid
#
# The slope of $(1 + e^{-s})^{-1}$ is $e^{-s} / (1 + e^{-s})^2$. That is the product of
# $1 / (1 + e^{-s}) = g$ and $e^{-s} / (1 + e^{-s}) = 1 - g$. By rule 4,
# $ds = dg \odot g \odot (1 - g)$.

# %%
ds = dg * g * (1 - g)
matrices({"dg": dg, "g (1 - g)": g * (1 - g), "ds": ds})
assert same(ds, numerical_gradient(lambda s: inner(dZ, blend(engine.sigmoid(s)[0], N, H)), H @ w))

# %% [markdown]
# ### Step 3. Back to the weights
#
# $s = Hw$, so by rule 2, $dw = H^\top ds$.

# %%
dw = H.T @ ds
matrices({"H.T": H.T, "ds": ds, "dw": dw})
assert same(dw, numerical_gradient(lambda w: inner(dZ, blend(gate(H, w), N, H)), w))

# %% [markdown]
# ### Step 4. Back to $H$, three times
#
# $H$ is used in the gate, in $N = PH$, and directly. Scaling row $i$ of $N$ by $g_i$ is a product,
# $GN$, where $G$ has the gates on its diagonal. By rule 2, $dN = G^\top dZ$. A diagonal matrix is
# its own transpose, so that scales the rows of $dZ$ likewise: $dN = g \odot dZ$. The direct use is
# the same, with $1 - g$. Rule 2 takes us back through $s = Hw$ and $N = PH$, and rule 5 adds the
# three:
#
# $$
# dH = ds \, w^\top + P^\top (g \odot dZ) + (1 - g) \odot dZ.
# $$

# %%
uses = {"through the gate": ds @ w.T, "through N": P.T @ (g * dZ), "directly": (1 - g) * dZ}
dH = sum(uses.values())
matrices({**uses, "dH": dH})
assert same(dH, numerical_gradient(lambda H: inner(dZ, blend(gate(H, w), P @ H, H)), H))

# %% [markdown]
# ## Write it, with slips
#
# Here is the layer in the library's pattern. We leave the middle term of $dH$ open, so that we can
# try the right one beside three slips that are easy to make.


# %%
def gated_layer(middle_term):
    def gated(H, w, *, P):
        g, N = gate(H, w), P @ H

        def backward(dZ):
            ds = np.sum(dZ * (N - H), axis=1, keepdims=True) * g * (1 - g)
            return ds @ w.T + middle_term(P, g, dZ) + (1 - g) * dZ, H.T @ ds

        return blend(g, N, H), backward

    return gated


correct = gated_layer(lambda P, g, dZ: P.T @ (g * dZ))
slips = {
    "term left out": gated_layer(lambda P, g, dZ: 0),
    "gate applied last": gated_layer(lambda P, g, dZ: g * (P.T @ dZ)),
    "no transpose": gated_layer(lambda P, g, dZ: P @ (g * dZ)),
}


def check(layer, A):
    """Check the layer on the graph A, with random features and weights."""
    rng = np.random.default_rng(0)
    H, w = rng.standard_normal((A.shape[0], 2)), rng.standard_normal((2, 1))
    return check_gradients(layer, H, w, constants={"P": graph.propagation_matrix(A)})


karate = datasets.load("karate")
report = check(slips["no transpose"], karate.adjacency)
print(report)
assert report.ok

# %% [markdown]
# A wrong layer has just passed on a real graph. What we want to claim is a **property**: the check
# passes on *every* input. `falsify` searches for an input on which that is false.
#
# We tell it only the shapes. The letter `n` is the number of nodes, `d` is a width of its choice,
# and `"operator"` asks for a propagation matrix. It tries large and small numbers, and the awkward
# graphs that we tend to forget: directed, weighted, or with nodes that have no neighbours.

# %%
shapes = {"H": "n d", "w": "d 1"}
report = falsify(slips["no transpose"], **shapes, P="operator")
print(report)
assert not report.ok and report.mistake.kind == "transpose"

# %% [markdown]
# It reports the smallest failure that it finds. Here is the graph for each of the three slips.

# %%
failures = {name: falsify(layer, **shapes, P="operator") for name, layer in slips.items()}
smallest = {name: report.case.A for name, report in failures.items()}
matrices({f"A, for {name}": A for name, A in smallest.items()})
for ax, (name, A) in zip(panels(3, size=(9, 1.4)), smallest.items(), strict=True):
    draw(A, ax=ax, title=name)
plt.show()
assert smallest["term left out"].shape == (1, 1)
assert smallest["gate applied last"].shape == (2, 2)

# %% [markdown]
# Each graph is a clue. A failure on one node has nothing to do with edges. A failure that needs an
# edge is about how two nodes meet. And each is small enough to redo by pencil.
#
# For the correct layer the search finds nothing, and says what it tried. That is strong evidence,
# though it is not a proof. In a test suite, `assert falsify(...).ok` is the whole test.

# %%
report = falsify(correct, **shapes, P="operator")
print(report)
assert report.ok

# %% [markdown]
# `falsify` is built on the Hypothesis library, where a recipe for random values is a **strategy**.
# On a failure Hypothesis **shrinks** what it drew: it tries simpler and simpler values, and keeps
# each that still fails. Any argument may be a strategy, and
# [`strategies`](../minignn/gradcheck/strategies.py) has some for graphs.
#
# A search is only as good as its inputs. Allow it only undirected graphs, and the slip passes.

# %%
report = falsify(slips["no transpose"], **shapes, P=strategies.operators(directed=False))
print("On undirected graphs, the slip", "passes." if report.ok else "is caught.")
assert report.ok

# %% [markdown]
# ## Experiment: which graphs catch which slip?
#
# We draw 30 random lists of edges between six nodes. From each we make three graphs: with none of
# the edges, with each edge both ways, and with each edge one way. Then we count the checks that
# fail. The correct layer is the control: if it failed too, we would only have learned that directed
# graphs upset the checker.

# %%
rng = np.random.default_rng(0)
edge_lists = [rng.integers(6, size=(8, 2)) for _ in range(30)]
families = {
    "no edges": [graph.from_edges([], 6) for _ in edge_lists],
    "undirected": [graph.from_edges(edges, 6) for edges in edge_lists],
    "directed": [graph.from_edges(edges, 6, directed=True) for edges in edge_lists],
}
failed = {
    name: [100 * np.mean([not check(layer, A).ok for A in sample]) for sample in families.values()]
    for name, layer in (slips | {"correct (the control)": correct}).items()
}

(ax,) = panels(1, size=(8, 3.9))
for offset, (name, shares) in zip((-0.3, -0.1, 0.1, 0.3), failed.items(), strict=True):
    ax.bar_label(ax.bar(np.arange(3) + offset, shares, width=0.19, label=name), fmt="%.0f")
ax.set_xticks(range(3), families)
ax.set(title="Only directed graphs catch all three slips", ylabel="checks that fail (%)")
ax.set_ylim(0, 110)
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

assert failed["correct (the control)"] == [0, 0, 0]
assert failed["gate applied last"][0] == 0 and failed["no transpose"][:2] == [0, 0]
assert all(failed[name][2] > 90 for name in slips)

# %% [markdown]
# ## From a layer to a model
#
# A model names the shapes of its parameters, and chains its layers. `check_model` makes the same
# search, for every parameter. It also moves the parameters away from their starting values, where a
# slip can hide: a forgotten factor does no harm while it is still 1. Once a model passes, `fit` can
# train it like any other.


# %%
@dataclass(frozen=True, kw_only=True)
class Gated(models.Base):
    layer: Callable = correct

    def shapes(self, n_features, n_classes):
        return {"W": (n_features, n_classes), "w": (n_classes, 1)}

    def forward(self, params, X, P, rng=None, *, watch=models.ignore):
        H, dense_back = engine.dense(X, params["W"], rate=self.dropout, rng=rng, is_data=True)
        backs = []
        for _ in range(self.layers):
            H, layer_back = self.layer(H, params["w"], P=P)
            backs.append(layer_back)

        def backward(dH):
            dw = 0  # the layers share w, so its gradient is a sum
            for layer_back in reversed(backs):
                dH, dw_from_layer = layer_back(dH)
                dw = dw + dw_from_layer
            return {"W": dense_back(dH)[1], "w": dw}

        return H, backward


report = check_model(Gated(layers=4))
print(report)
run = fit(Gated(layers=4), karate, epochs=100, progress=False)
print(f"training loss {run.history[0].train_loss:.2f} -> {run.history[-1].train_loss:.2f}")
assert report.ok and run.history[-1].train_loss < run.history[0].train_loss

# %% [markdown]
# ### Which function is wrong?
#
# A model is many calls deep, and one slip spoils every gradient below it. So "`W` is wrong" does
# not say where to look. But each call is itself a function with a backward pass, and can be checked
# alone, on the inputs that it really had. The checker does that, and names the innermost call that
# fails as the **culprit**. Put a slip into the model, and see.

# %%
report = check_model(Gated(layers=4, layer=slips["no transpose"]))
print(f"wrong gradients: {[array.name for array in report.arrays if not array.ok]}")
print(f"the culprit: {report.culprit.function}")
print(report.culprit.report)
assert not report.ok and report.culprit.function == "gated"

# %% [markdown]
# The gradient of `W` is wrong, yet the dense layer that computed it is not to blame: it was handed
# a wrong `dH`. And within the culprit, only the gradient of `H` fails, which is where we put the
# slip.
#
# ## Your prediction
#
# Two nodes and one one-way edge. With one node, or with only two-way edges, $P$ equals $P^\top$.

# %%
P = graph.propagation_matrix(smallest["no transpose"])
matrices({"P": P, "P.T": P.T})
assert smallest["no transpose"].shape == (2, 2) and smallest["no transpose"].nnz == 1

# %% [markdown]
# ## Exercises
#
# 1. "Gate applied last" passes on a graph with no edges. It also passes on *every* graph for one
#    value of $w$. Which, and what does that say about checking at the starting weights?
# 2. Gradients are not the only property. State one that says "a node more than one hop away has no
#    effect on this layer's output", and test it with Hypothesis's `@given`.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 4` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-4). Next: [5. The spectrum](05_the_spectrum.py).
