# %% [markdown]
# # 16. What the backward pass must remember
#
# **Must a deeper network need more memory?**
#
# The backward pass of a layer uses values from its forward pass, so they have to be kept until it
# runs. We count what GCNII keeps. Then we keep less and compute it again. At last we train a
# network of infinite depth, which keeps one layer.
#
# *You need:* [lesson 10](10_gcnii.py) and [lesson 14](14_gcnii_is_ista.py).
#
# ## Predict
#
# A GCNII of 64 layers and width 64 has 1.4 MB of weights on Cora, which has 2,708 nodes. When its
# forward pass ends, how much does the backward pass hold: about 1 MB, 10 MB or 100 MB? And how
# much would a network of infinitely many layers hold?

# %%
import inspect
import tracemalloc
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from minignn import check_model, datasets, engine, explain, fit, graph, models
from minignn.course import inner, matrices, numerical_gradient, panels, same, show, start_lesson
from minignn.datasets import generators
from minignn.engine.iteration import anderson
from minignn.models.implicit import gcnii_layer, shrink

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# Go through one layer of GCNII, and ask of each backward step: which $n \times d$ array does it
# read?
#
# | forward | backward | it must keep | bytes for each entry |
# |---|---|---|---|
# | dropout | multiplies by the same mask | the mask | 1 |
# | $PH$ | $P^\top dZ$ | nothing: all the layers share $P$ | 0 |
# | the initial residual | multiplies by $1 - \alpha$ and by $\alpha$ | nothing | 0 |
# | $Z = SM$ | $dW = \beta \, S^\top dZ$ | $S$, in float32 | 4 |
# | ReLU | multiplies by $[Z \gt 0]$ | that mask | 1 |
#
# That is 6 bytes for each entry. On Cora a layer has $2{,}708 \times 64$ entries, so it keeps 1.04
# MB.
#
# The engine has no list of these arrays. Each `backward` is a **closure**: a function that holds on
# to the variables that it uses. Python can tell us which they are.

# %%
cora = datasets.load("cora")
P_cora = graph.propagation_matrix(cora.adjacency).astype(np.float32)
H, W = rng.random((2708, 64), np.float32), rng.random((64, 64), np.float32)
backwards = {
    "dropout": engine.dropout(H, rate=0.6, rng=rng)[1],
    "propagate": engine.propagate(H, P=P_cora)[1],
    "initial_residual": engine.initial_residual(H, H, alpha=0.1)[1],
    "identity_map": engine.identity_map(H, W, beta=0.4)[1],
    "relu": engine.relu(H)[1],
}
total = 0
for op, backward in backwards.items():
    held = inspect.getclosurevars(backward).nonlocals
    large = {name: value.nbytes for name, value in held.items() if np.shape(value) == H.shape}
    total += sum(large.values())
    print(f"{op:17} holds {', '.join(sorted(held)):12} bytes in n x d arrays: {large or 0}")
assert total == 6 * H.size

# %% [markdown]
# ## Derive
#
# ### Step 1. Keep the input, and run the layers again
#
# Everything that a block of layers keeps can be computed again from the block's input. So run the
# block, and throw its `backward` away. When the gradient arrives, run the block a second time, and
# use the new `backward` at once. The saved input is called a **checkpoint**.


# %%
def first_try(block):
    def checkpointed(*arrays, **constants):
        output, _ = block(*arrays, **constants)

        def backward(doutput):
            _, block_back = block(*arrays, **constants)
            return block_back(doutput)

        return output, backward

    return checkpointed


H, W, dZ = np.array([[1.0, 2], [3, 4], [5, 6]]), np.eye(2), np.ones((3, 2))
_, kept_back = engine.linear(H, W)
_, recomputing_back = first_try(engine.linear)(H, W)
(_, dW), (_, dW_again) = kept_back(dZ), recomputing_back(dZ)
matrices({"dW": dW, "dW, from a second run": dW_again})
assert np.array_equal(dW, dW_again)

# %% [markdown]
# ### Step 2. The generator is an input too
#
# With dropout in the block, the second run draws new masks. Its `backward` is then the gradient of
# a network that we never ran. No error is raised, and the shapes are right.
#
# The cure is to save a copy of the generator as it stood before the first run, and to give the
# second run that copy. The real generator is left alone, so later layers draw what they would have
# drawn. The library's `checkpoint` does this, and also checks that the two runs agree.

# %%
gradients = {}
ways = {"kept": engine.dense, "first try": first_try(engine.dense)}
ways["checkpoint"] = engine.checkpoint(engine.dense)
for name, dense in ways.items():
    _, backward = dense(H, W, rate=0.5, rng=np.random.default_rng(1))
    gradients[name], _ = backward(dZ)
matrices({f"dH: {name}": dH for name, dH in gradients.items()})
assert np.array_equal(gradients["checkpoint"], gradients["kept"])
assert not np.array_equal(gradients["first try"], gradients["kept"])
show(engine.checkpoint)

# %% [markdown]
# ### Step 3. How long should a block be?
#
# Cut $K$ layers into blocks of $b$. There are $K / b$ checkpoints, at 4 bytes an entry. On the way
# back, one block at a time is run again, and keeps its 6 bytes for each of $b$ layers. So the most
# that is ever held, for each entry, is
#
# $$
# \frac{4K}{b} + 6b.
# $$
#
# The slope in $b$ is zero at $b = \sqrt{2K/3}$, where the two terms are equal. So memory grows as
# $\sqrt K$, and no longer as $K$. The price is one more forward pass, whatever $b$ is.

# %%
K, b = 1024, np.arange(1, 1025)
megabytes = (4 * K / b + 6 * b) * 2708 * 64 / 1e6
shown = np.array([1, 8, 26, 32, 128, 1024])
matrices({"b": shown, "MB on Cora, for 1,024 layers": megabytes[shown - 1]}, digits=0)
assert b[megabytes.argmin()] == round(np.sqrt(2 * K / 3))

# %% [markdown]
# ### Step 4. A network of infinite depth
#
# Give every layer the same weights, and no dropout. Call that layer $f$. It is a **contraction** if
# it brings any two inputs closer together, by at least a fixed factor. On an undirected graph,
# neither $P$ nor the ReLU lengthens a difference, so GCNII's layer multiplies distances by at most
# $(1 - \alpha) \, s(M)$.
#
# If that is below 1, then repeating $f$ leads from every start to the same **fixed point**:
#
# $$
# H^* = f(H^*, H_0, W).
# $$
#
# Lesson 14 asked for the same bound, but here $M$ need not be symmetric. To keep to it while it
# learns, we set $W = V / \sqrt{1 + \lVert V \rVert^2}$ and train $V$. The length $\lVert V \rVert$
# takes in every entry, and is at least $s(V)$. For $0 \lt \beta \le 1$, then, $s(W) \lt 1$, and so
# $s(M) \lt 1$. Below, two different starts meet. With large positive entries in $W$, they move
# apart.

# %%
P = graph.propagation_matrix(generators.path(3))
H0, V = np.array([[1, 0], [0, 0.5], [0.2, 1]]), np.array([[2.0, -3], [1, 1]])
W, _ = shrink(V)
f = partial(gcnii_layer, P=P, alpha=0.3, beta=0.5)


def distances(W):
    """Between two runs of 40 layers, from 0 and from 5."""
    first, second, apart = 0 * H0, 0 * H0 + 5, []
    for _ in range(40):
        first, second = f(first, H0, W)[0], f(second, H0, W)[0]
        apart.append(length(first - second))
    return np.array(apart)


t = np.array([1, 2, 5, 10, 40])
near, far = distances(W), distances(10 * np.abs(W))
matrices({"layer": t, "distance": near[t - 1], "with W too large": far[t - 1].round(0)})
assert np.all(near[1:] <= 0.7 * near[:-1]) and far[-1] > far[0]

# %% [markdown]
# ### Step 5. The gradient of a fixed point
#
# Take one number first: $h = \tfrac12 h + x$, so $h = 2x$. The slope should be 2. Going back
# through one layer gives $x$ the gradient $dh$, and sends $\tfrac12 dh$ to the layer before. That
# gives $x$ another $\tfrac12 dh$, and so on. The total is
# $g = dh \, (1 + \tfrac12 + \tfrac14 + \dots) = 2 \, dh$. We can find it without the series, since
# it solves $g = dh + \tfrac12 g$.
#
# Matrices work the same way. At the fixed point, let $J$ be the linear map from a small change in
# $f$'s first input to the change in its output. Let $J_W$ be that for $W$. A change in $W$ moves
# the output directly, and the output is also the input:
#
# $$
# \Delta H = J \, \Delta H + J_W \, \Delta W, \qquad \text{so} \qquad
# \Delta H = (I - J)^{-1} J_W \, \Delta W.
# $$
#
# Going back through an inverse is solving with the transpose (rule 8), which gives
# $G = (I - J^\top)^{-1} dH$. Then:
#
# $$
# G = dH + J^\top G, \qquad dW = J_W^\top G,
# $$
#
# and likewise for $dH_0$. We never form $J$. **The layer's own `backward` multiplies by $J^\top$
# and by $J_W^\top$.** So the first equation is another fixed point, which we reach by calling that
# one `backward` again and again. It converges for the same reason as the forward loop: $J^\top$
# stretches a vector no more than $J$ does. This is the **implicit gradient**.

# %%
H, fixed_point_back = engine.fixed_point(H0, W, step=f, start=0 * H0)
_, layer_back = f(H, H0, W)  # all that we keep

G = dH = np.array([[1.0, -1], [0, 2], [1, 0]])
for _ in range(100):
    G = dH + layer_back(G)[0]
_, dH0, dW = layer_back(G)


def loss(W):
    return inner(dH, engine.fixed_point(H0, W, step=f, start=0 * H0)[0])


by_differences = numerical_gradient(loss, W)
matrices({"H*": H, "dH": dH, "G": G, "dW": dW, "by finite differences": by_differences})
assert same(f(H, H0, W)[0], H) and same(dW, by_differences) and same(dW, fixed_point_back(dH)[1])
show(engine.fixed_point)

# %% [markdown]
# ### Step 6. It is the limit of ordinary backpropagation
#
# Build the network of $K$ such layers, keep every `backward`, and go back through them as in
# lesson 10. The layers share $W$, so their gradients add up. As $K$ grows, the sum tends to the
# implicit gradient. The late layers all sit at $H^*$, so they have the same `backward`. The early
# ones differ, but almost no gradient reaches them.


# %%
def unrolled_gradient(K):
    H, backs = 0 * H0, []
    for _ in range(K):
        H, back = f(H, H0, W)
        backs.append(back)
    G, total = dH, 0
    for back in reversed(backs):
        G, _, dW_from_layer = back(G)
        total = total + dW_from_layer
    return total


Ks = [1, 2, 4, 8, 16, 32]
errors = [length(unrolled_gradient(K) - dW) / length(dW) for K in Ks]
matrices({"layers": Ks, "relative distance from the implicit dW": errors})
assert errors[0] > 0.3 and errors[-1] < 1e-6

# %% [markdown]
# ### Step 7. When to stop, and how to get there sooner
#
# A computer cannot repeat $f$ for ever. The **residual** $R = f(H) - H$ is the next change. If $f$
# multiplies distances by at most $c$, the changes after it are at most $c \lVert R \rVert$,
# $c^2 \lVert R \rVert$, and so on. They add up to
#
# $$
# \lVert H^* - H \rVert \le \frac{\lVert R \rVert}{1 - c}.
# $$
#
# So we stop when that is below a **tolerance** times $\lVert H \rVert$. This is the plain
# iteration. When $c$ is near 1 it is slow.
#
# **Anderson's method** is a short cut. Near $H^*$ the layer is nearly linear, so a mix of earlier
# guesses has the same mix of their residuals. Find the weights, with sum 1, whose mix of the last
# four residuals is shortest, and go on from that mix of the four $f(H)$. The library's
# `fixed_point` does this after every fourth step, in both passes. If the mix does not shorten the
# residual, it takes the plain step instead.


# %%
def plain_iteration(f, H, *, c, tol):
    while True:
        H, previous = f(H), H
        if length(H - previous) / (1 - c) <= tol * length(H):
            return H


def step(H, H0):
    """APPNP's layer, on a cycle of 200 nodes. It contracts by 1 - α = 0.99."""
    calls.append(H)
    return 0.99 * (P_cycle @ H) + 0.01 * H0, lambda G: (0.99 * (P_cycle.T @ G), 0.01 * G)


P_cycle, x = graph.propagation_matrix(generators.cycle(200)), rng.standard_normal(200)
exact = np.linalg.solve(np.eye(200) - 0.99 * P_cycle.toarray(), 0.01 * x)
solvers = {
    "plain": lambda: plain_iteration(lambda H: step(H, x)[0], x, c=0.99, tol=1e-4),
    "Anderson": lambda: engine.fixed_point(x, step=step, start=x, contraction=0.99, tol=1e-4)[0],
}
counts = {}
for name, solve in solvers.items():
    calls = []
    error = length(solve() - exact) / length(exact)
    counts[name] = len(calls)
    print(f"{name:9} {len(calls):4} layers, relative error {error:.0e}")
    assert error <= 1e-4
assert counts["Anderson"] < counts["plain"] / 3
show(anderson)

# %% [markdown]
# ### Step through it
#
# Here is the fixed point of step 5. The page opens at its backward step. Find $G$, and compare it
# with the gradient that arrives. `minignn explain --model implicit` shows the whole model, which
# puts this fixed point between GCNII's two dense layers.


# %%
def infinite_layers(H0, W):
    H, backward = engine.fixed_point(H0, W, step=f, start=np.zeros_like(H0))
    return H, backward


walk = explain(infinite_layers, H0, W)
print(walk.summary())
assert walk.ok
walk.at("fixed_point", "backward")

# %% [markdown]
# ## Experiment: memory against depth
#
# `tracemalloc` counts the bytes that Python and NumPy allocate. We measure the most that one
# forward and backward pass on Cora ever holds, for each of the three ways. The blocks have
# $\sqrt K$ layers, a whole number near the best length.


# %%
def one_pass(model):
    """The peak in MB, and the gradients."""
    rng = np.random.default_rng(0)
    params = model.init(cora.n_features, cora.n_classes, rng)
    tracemalloc.start()
    logits, backward = model.forward(params, cora.features, P_cora, rng)
    grads = backward(np.ones_like(logits))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6, grads


depths, plain, checkpointed = [16, 64, 256], [], []
for K in depths:
    peak, grads = one_pass(models.GCNII(layers=K))
    less, grads_again = one_pass(models.CheckpointedGCNII(layers=K, block=round(np.sqrt(K))))
    assert all(np.array_equal(grads[f"W{l}"], grads_again[f"W{l}"]) for l in range(1, K + 1))
    plain.append(peak)
    checkpointed.append(less)
implicit = {alpha: one_pass(models.Implicit(alpha=alpha))[0] for alpha in (0.3, 0.02)}

(ax,) = panels(1, size=(7, 3.9))
ax.loglog(depths, plain, "o-", label="keep every layer")
ax.loglog(depths, checkpointed, "o-", label="checkpoints")
ax.axhline(implicit[0.02], color="C2", label="the fixed point, at infinite depth")
ax.set(title="Memory grows as K, as its square root, or not at all", xlabel="layers, K")
ax.set(ylabel="peak MB", ylim=(4, 400))
ax.set_xticks(depths, depths)
ax.set_yticks([10, 30, 100, 300], [10, 30, 100, 300])
ax.minorticks_off()
ax.legend()
plt.show()

matrices({"layers": depths, "MB": plain, "with checkpoints": checkpointed}, digits=0)
print(
    f"the fixed point: {implicit[0.3]:.0f} MB at α = 0.3, and {implicit[0.02]:.0f} MB at α = 0.02"
)
assert same((plain[2] - plain[1]) / (256 - 64), 1.04, tolerance=0.05)
assert checkpointed[2] < 2.2 * checkpointed[1] and plain[2] > 3.5 * plain[1]
assert same(implicit[0.3], implicit[0.02], tolerance=0.05) and implicit[0.02] < checkpointed[0]

# %% [markdown]
# Each layer adds what we counted by pencil. Four times the depth needs only twice the memory with
# checkpoints. A small $\alpha$ makes the fixed point take many more iterations, and no more memory.
#
# ### Train the infinite network
#
# Does a network that keeps one layer still learn? We train it beside a GCNII of 16 layers, on the
# short schedule of lesson 10, from three seeds. Its $\beta$ is only 0.02, so $M$ is nearly $I$. One
# control has $\beta = 0$, which takes $W$ away. The other has $\alpha = 1$, which takes the graph
# away.

# %%
short = {"hidden": 32, "dropout": 0.3, "lr": 0.02, "epochs": 100, "stop_on_score": True}
infinite = models.Implicit(**short)
assert check_model(replace(infinite, hidden=4)).ok
networks = {
    "infinite depth": infinite,
    "GCNII, 16 layers": models.GCNII(layers=16, **short),
    "infinite, no W": replace(infinite, beta=0.0),
    "no graph": replace(infinite, alpha=1.0),
}
mean = {}
print(f"accuracy on {len(cora.splits[0].test):,} test nodes, for each seed")
for name, model in networks.items():
    scores = [fit(model, cora, seed=seed, progress=False).test_score for seed in range(3)]
    mean[name] = np.mean(scores)
    print(f"{name:17}", *(f"{score:6.1%}" for score in scores))
assert mean["infinite depth"] > max(mean["GCNII, 16 layers"] - 0.02, mean["no graph"] + 0.15)
assert abs(mean["infinite depth"] - mean["infinite, no W"]) < 0.015

# %% [markdown]
# It does about as well as GCNII, and the graph is worth over 20 points. But it does just as well
# with no $W$. Then $M = I$, and since $H_0 \ge 0$ the ReLU does nothing: the fixed point is lesson
# 9's PPNP. So this shows that the implicit gradient can train a network, here its first dense
# layer. It does not show that weights inside the loop help. The project's
# [table](../docs/results/semi-supervised.md) has full runs of both models.
#
# ### A tolerance limits the reach
#
# At the exact fixed point every node affects every other, but distant ones hardly do. The layer is
# a contraction *because* it forgets: a signal from $r$ hops away is multiplied by at most
# $(1 - \alpha)^r$. Now, the tolerance compares the error with the length of *all* of $H$. So an
# entry that has faded below the tolerance can be wholly wrong. We put a 1 at one end of a path, and
# compare each node's value with that of an exact solve. Everything is in float64, so rounding is
# not the cause.

# %%
P_path, source = graph.propagation_matrix(generators.path(60)), np.eye(60)[0]
exact = np.linalg.solve(np.eye(60) - 0.9 * P_path.toarray(), 0.1 * source)


def spread(H, H0):
    return 0.9 * (P_path @ H) + 0.1 * H0, lambda G: (0.9 * (P_path.T @ G), 0.1 * G)


(ax,) = panels(1, size=(7, 3.9))
ax.semilogy(exact, color="black", label="the exact fixed point")
reach = []
for tol in (1e-3, 1e-6, 1e-9):
    H, _ = engine.fixed_point(source, step=spread, start=source, contraction=0.9, tol=tol)
    assert length(H - exact) <= tol * length(exact)
    reach.append(np.argmax(abs(H - exact) > exact / 2) - 1)  # the hops that are at least half right
    ax.semilogy(np.where(H > 0, H, np.nan), ".", label=f"tolerance {tol:.0e}: {reach[-1]} hops")
ax.set(title="A smaller tolerance lets the signal travel further", ylim=(1e-16, 1))
ax.set(xlabel="hops from the source", ylabel="the node's value")
ax.legend()
plt.show()
assert reach[0] < 20 and reach[0] + 5 < reach[1] and reach[1] + 5 < reach[2]

# %% [markdown]
# All three answers meet their tolerance, and each loses the signal at some distance. So a solver
# makes even the infinite network finite. To see further, lower $\alpha$, so that the signal fades
# more slowly, or lower the tolerance: `Implicit(alpha=0.01, tol=1e-5)`. Both cost more iterations.
# Float32 allows no tolerance below about $10^{-7} / \alpha$.
#
# ## Your prediction
#
# Nearer to 100 MB: 64 layers keep 67 MB, some fifty times the size of the weights. On a graph, it
# is the nodes' embeddings that fill the memory. The infinite network keeps less than the finite
# one.
#
# ## Exercises
#
# 1. How many bytes for each entry does a layer of APPNP keep? Why so few?
# 2. For $h = \sigma(w h + x)$ with $w = 0.8$ and $x = 1$, find $h$. Then find $g$, $dw$ and $dx$
#    for $dh = 1$, and check them against the formula for $h$.
# 3. Stop the backward iteration at once, so that $G = dH$. Which unrolled network does that
#    resemble? For $h = \tfrac12 h + x$, how wrong is it?
# 4. Why can the loop of the infinite network not draw a new dropout mask in each layer?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 16` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-16). Next:
# [17. Changing the topology](17_changing_the_topology.py).
