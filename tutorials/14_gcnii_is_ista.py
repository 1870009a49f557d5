# %% [markdown]
# # 14. GCNII is ISTA
#
# **If GCNII's layers are the steps of an algorithm, what problem is it solving?**
#
# [Lesson 13](13_lasso_to_gcnii.py) found the three parts of GCNII's layer in ISTA, but ISTA had no
# graph. Here we build one function of the embeddings, a term at a time. Going downhill on it gives
# APPNP first, then over-smoothing, then the ReLU, and at last GCNII's whole layer, unchanged.
#
# *You need:* [lesson 9](09_initial_residual.py) and [lesson 13](13_lasso_to_gcnii.py).
#
# ## Predict
#
# On the path 0 - 1 - 2, let $H_0 = (1,\ 0,\ -0.2)$. Start from $H = 0$, and repeat this layer:
#
# $$
# H \leftarrow S_{0.05} \big( 0.5 \, P H + 0.5 \, H_0 \big).
# $$
#
# Every layer smooths, and every layer shrinks each entry towards zero. After a thousand layers, is
# $H$ zero, the same at every node, or something else?

# %%
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np

from minignn import datasets, engine, fit, graph, models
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
from minignn.models import ista
from minignn.models.gcnii import gcnii_convolution
from minignn.models.ppnp import pagerank
from minignn.training import node_outputs

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# The path's $P$ has $(\tfrac12, \tfrac13, \tfrac12)$ on its diagonal, and $0.408$ on each edge.
#
# - **Layer 1.** $PH = 0$, so the bracket is $(0.5,\ 0,\ -0.1)$. Shrink each entry by 0.05:
#   $H_1 = (0.45,\ 0,\ -0.05)$.
# - **Layer 2.** $PH_1 = (0.225,\ 0.163,\ -0.025)$, so the bracket is $(0.6125,\ 0.082,\ -0.1125)$,
#   and $H_2 = (0.5625,\ 0.032,\ -0.0625)$.
#
# The second layer moved $H$ less than the first did.

# %%
path = generators.path(3)
P, H0 = graph.propagation_matrix(path).toarray(), np.array([[1], [0], [-0.2]])
H1, _ = engine.soft_threshold(0.5 * H0, 0.05)
H2, _ = engine.soft_threshold(0.5 * P @ H1 + 0.5 * H0, 0.05)
values = {"H0": H0, "H1": H1, "H2": H2}
for ax, (name, value) in zip(panels(3, size=(10, 1.7)), values.items(), strict=True):
    draw(path, value, ax=ax, title=name, limit=1)
plt.show()
assert same(H1.ravel(), [0.45, 0, -0.05]) and same(H2.ravel(), [0.5625, 0.03165, -0.0625], 1e-5)

# %% [markdown]
# ## Derive
#
# ### Step 1. Two aims, as one number
#
# We want $H$ to stay near the input $H_0$. We also want it to be smooth, which means a small
# Dirichlet energy $\langle H, LH \rangle$, with $L = I - P$. Give the first aim the weight
# $\alpha$, and the second the rest. Their sum is the **graph energy**:
#
# $$
# G(H) = \tfrac{\alpha}{2} \lVert H - H_0 \rVert^2 + \tfrac{1 - \alpha}{2} \langle H, LH \rangle.
# $$
#
# The input itself meets the first aim only. Zero meets the second only. Half of the input is
# better than either.

# %%
alpha, L = 0.5, np.eye(3) - P


def terms(H):
    return alpha / 2 * inner(H - H0, H - H0), (1 - alpha) / 2 * inner(H, L @ H)


def G(H):
    return sum(terms(H))


shares = [1, 0, 0.5]
far, rough = np.array([terms(share * H0) for share in shares]).T
matrices({"H, as a share of H0": shares, "far from H0": far, "rough": rough, "G": far + rough})
assert far[0] == 0 == rough[1] and np.argmin(far + rough) == 2

# %% [markdown]
# ### Step 2. A step downhill is a layer of APPNP
#
# The first term's gradient is $\alpha (H - H_0)$. In the second, $H$ appears twice, and the
# gradients of its two uses add (rule 5). So it gives $\tfrac{1 - \alpha}{2} (L + L^\top) H$. On an
# undirected graph $L^\top = L$, and that is $(1 - \alpha)(H - PH)$. Add the two:
#
# $$
# dH = H - \big( (1 - \alpha) P H + \alpha H_0 \big).
# $$
#
# Now take a gradient step of size 1. In $H - dH$ the old $H$ cancels, and what is left is
# APPNP's layer: $H \leftarrow (1 - \alpha) P H + \alpha H_0$.

# %%
dH = numerical_gradient(G, H1)
layer, _ = engine.initial_residual(P @ H1, H0, alpha=alpha)
matrices({"H": H1, "dH, by finite differences": dH, "H - dH": H1 - dH, "APPNP's layer": layer})
print(f"G falls from {G(H1):.4f} to {G(layer):.4f}")
assert same(H1 - dH, layer) and G(layer) < G(H1)

# %% [markdown]
# ### Step 3. The lowest point is PPNP
#
# At the lowest point the gradient is zero, so $H = (1 - \alpha) P H + \alpha H_0$. Solve for $H$:
#
# $$
# H = \alpha \big( I - (1 - \alpha) P \big)^{-1} H_0.
# $$
#
# That is PPNP, which lesson 9 found as the limit of a random walk. So more layers of APPNP are
# more steps towards that one answer.

# %%
lowest, _ = pagerank(H0, P=graph.propagation_matrix(path), alpha=alpha)
H, by_layer = 0 * H0, []
for _ in range(30):
    H = (1 - alpha) * P @ H + alpha * H0
    by_layer.append(G(H))
t = np.array([1, 2, 3, 5, 30])
matrices({"layer": t, "G": np.array(by_layer)[t - 1]}, digits=4)
matrices({"node": [0, 1, 2], "H at layer 30": H, "PPNP": lowest}, digits=4)
assert same(H, lowest) and np.abs(numerical_gradient(G, lowest)).max() < 1e-9

# %% [markdown]
# ### Step 4. Over-smoothing is the same descent, with one aim left out
#
# Put $\alpha = 0$. The step is now $H \leftarrow PH$, the propagation of a plain GCN, and $G$ asks
# for smoothness alone. On a connected graph, its lowest points are the multiples of
# $\sqrt{d_i + 1}$, where $G = 0$. Those are the over-smoothed signals of
# [lesson 6](06_over_smoothing.py).
#
# So over-smoothing is no failure of the descent. The descent succeeds, on a function that has
# nothing to hold $H$ to the input. Below, the input marks the karate club's two factions, and we
# take 200 steps with the first aim and without it.

# %%
karate = datasets.load("karate")
P_club = graph.propagation_matrix(karate.adjacency)
faction = 1 - 2.0 * karate.labels[:, None]  # +1 or -1
root_degrees = np.sqrt(karate.adjacency.sum(axis=1) + 1)[:, None]
signal = faction + 0.3  # with a mean, so that the over-smoothed limit is not near zero

agreeing, outcomes = {}, {0.1: "the factions stay apart", 0.0: "only the degrees are left"}
for ax, a in zip(panels(2, size=(9, 3.6)), outcomes, strict=True):
    H = signal
    for _ in range(200):
        H = (1 - a) * (P_club @ H) + a * signal
    agreeing[a] = int(np.sum(np.sign(H - np.median(H)) == faction))
    draw(karate.adjacency, H, ax=ax, title=f"With α = {a:g}, {outcomes[a]}")
plt.show()
print(f"nodes on their faction's side of the median: {agreeing[0.1]} and {agreeing[0.0]}, of 34")
assert (
    same(H / root_degrees, H[0, 0] / root_degrees[0, 0])
    and agreeing[0.1] >= 30 > 22 > agreeing[0.0]
)

# %% [markdown]
# ### Step 5. The activation is a third aim
#
# Add the LASSO's penalty $\theta \lVert H \rVert_1$, whose aim is zeros. Lesson 13 showed how ISTA
# deals with it. First take the gradient step, to $Z$. Then choose each entry $h$ to minimise
# $\tfrac12 (h - z)^2 + \theta \lvert h \rvert$. This second part is called the **proximal step**,
# and its answer was the soft threshold. We now have the layer of the pencil example.
#
# Try another aim: no entry may be negative. The proximal step must then find the $h \ge 0$ that is
# nearest to $z$. That is $z$ itself if $z \ge 0$, and otherwise 0. **It is the ReLU.** With both
# aims it is $\sigma(z - \theta)$.

# %%
z, grid = np.array([1.5, 0.4, -2]), np.linspace(-3, 3, 601)
costs = {
    "few non-zeros": np.abs(grid),
    "none negative": np.where(grid < 0, np.inf, 0),
    "both": np.where(grid < 0, np.inf, grid),
}
best = {
    aim: [grid[np.argmin(0.5 * (grid - value) ** 2 + cost)] for value in z]
    for aim, cost in costs.items()
}
matrices({"z": z, **best})
assert same(best["few non-zeros"], engine.soft_threshold(z, 1.0)[0])
assert same(best["none negative"], engine.relu(z)[0]) and same(best["both"], engine.relu(z - 1)[0])

# %% [markdown]
# ### Step 6. Put in the weights
#
# Multiply out $G$, and drop the constant $\tfrac{\alpha}{2} \lVert H_0 \rVert^2$. What is left is
# $\tfrac12 \lVert H \rVert^2 - \tfrac{1 - \alpha}{2} \langle H, PH \rangle - \alpha \langle H, H_0
# \rangle$. Each inner product rewards a node for agreeing with something: with its neighbours, and
# with its input. So far, column 1 can agree only with column 1. Let a matrix $M$ say how much any
# two columns count as agreeing, and add the penalty:
#
# $$
# E(H) = \tfrac12 \lVert H \rVert^2 - \tfrac{1 - \alpha}{2} \langle H, PHM \rangle
# - \alpha \langle H, H_0 M \rangle + \theta \lVert H \rVert_1.
# $$
#
# As in step 2, $\langle H, PHM \rangle$ has the gradient $PHM + P^\top H M^\top$. If $M$ is
# symmetric too, the two are equal. The gradient of all but the penalty is then
#
# $$
# dH = H - \big( (1 - \alpha) P H + \alpha H_0 \big) M.
# $$
#
# Write $M = (1 - \beta) I + \beta W$. A gradient step of size 1 is GCNII's convolution, and the
# proximal step for $H \ge 0$ is its ReLU. **With $H \ge 0$ and $\theta = 0$, one step of ISTA on
# $E$ is one layer of GCNII.**

# %%
H0, H = np.array([[1, 0], [0, 0.5], [-0.2, 1]]), np.array([[0.5, 0], [0.1, 0.2], [0, 0.4]])
beta, W = 0.4, np.array([[1, -2], [-2, 0.5]])
M = (1 - beta) * np.eye(2) + beta * W


def gradient_step(M):
    return H - numerical_gradient(
        lambda H: ista.graph_lasso_objective(H, H0, M, P=P, alpha=alpha, theta=0), H
    )


Z, _ = gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)
matrices({"M": M, "H": H, "H - dH": gradient_step(M), "GCNII's Z": Z, "ReLU(Z)": engine.relu(Z)[0]})
assert same(gradient_step(M), Z)
upper = np.triu(M)  # the control: with no symmetry, the layer is not the gradient step
assert not same(gradient_step(upper), ((1 - alpha) * P @ H + alpha * H0) @ upper, 0.01)
show(ista.graph_lasso_objective, ista.graph_lasso_step)

# %% [markdown]
# ### Step 7. $E$ really is a LASSO
#
# Lay the rows of $H$ end to end, as one vector $x$. For a symmetric $M$, $PHM$ becomes
# $(P \otimes M) \, x$. This **Kronecker product** is $P$ with each entry $P_{ij}$ replaced by the
# block $P_{ij} M$. Multiplied out, the LASSO's first term is
# $\tfrac12 \langle x, B^\top B x \rangle - \langle x, B^\top y \rangle$ and a constant. So $E$ is a
# LASSO if
#
# $$
# B^\top B = I - (1 - \alpha) \, P \otimes M, \qquad B^\top y = \alpha H_0 M, \text{ laid end to
# end}.
# $$
#
# Such a $B$ exists if all the eigenvalues of $I - (1 - \alpha) \, P \otimes M$ are positive. Those
# of $P \otimes M$ are the products of one of $P$'s, which lie from $-1$ to 1, and one of $M$'s. So
# it is enough that $(1 - \alpha) \, s(M) \lt 1$. Here $s(M)$ is the largest singular value. Then
# they all lie between 0 and 2.
#
# We can now give $B$ and $y$ to lesson 13's solver, which knows nothing of graphs or layers.

# %%
theta = 0.05
BtB, Bty = np.eye(6) - (1 - alpha) * np.kron(P, M), alpha * (H0 @ M).ravel()
B = np.linalg.cholesky(BtB).T  # one matrix that has this BᵀB
y = np.linalg.solve(B.T, Bty)
by_lasso = ista.ista(y, B=B, lam=theta).reshape(3, 2)

layers = list(islice(ista.graph_lasso_iterates(H0, M, P=P, alpha=alpha, theta=theta), 200))
eigenvalues = np.linalg.eigvalsh(BtB)
matrices({"B.T B": BtB, "its eigenvalues": eigenvalues}, digits=2)
matrices({"the LASSO's solution": by_lasso, "200 layers": layers[-1]}, digits=6)
assert eigenvalues.min() > 0 and eigenvalues.max() < 2 and same(by_lasso, layers[-1])

# %% [markdown]
# ### Step 8. No layer raises $E$
#
# Lesson 13 promised a descent for steps up to $1 / s(B)^2$. Ours has size 1, and $s(B)^2$ may be
# nearly 2, so we need a sharper argument. Let a layer move $x$ by $\delta$.
#
# - Lesson 13's simpler function, with $\mu = 1$, is
#   $Q(v) = \tfrac12 \lVert v - z \rVert^2 + \theta \lVert v \rVert_1$ and a constant. It equals $E$
#   at $x$, and the layer goes to its lowest point, $x + \delta$.
# - From its lowest point, $Q$ curves upwards at least as fast as the square alone. So
#   $Q(x + \delta) \le E(x) - \tfrac12 \lVert \delta \rVert^2$.
# - $Q$ was made by putting $\tfrac12 \lVert \delta \rVert^2$ in the place of
#   $\tfrac12 \lVert B \delta \rVert^2$. So $E(x + \delta) = Q(x + \delta) - \tfrac12 \lVert \delta
#   \rVert^2 + \tfrac12 \lVert B \delta \rVert^2$.
#
# So $E$ falls by at least $\lVert \delta \rVert^2 - \tfrac12 \lVert B \delta \rVert^2$. That is
# positive, since $s(B)^2 \lt 2$. In a layer where no entry reaches or crosses zero, it is the exact
# fall.

# %%
Hs = np.array([0 * H0, *layers[:6]])
E = np.array([ista.graph_lasso_objective(H, H0, M, P=P, alpha=alpha, theta=theta) for H in Hs])
deltas = np.diff(Hs, axis=0).reshape(6, -1)
promised = length(deltas, axis=1) ** 2 - length(deltas @ B.T, axis=1) ** 2 / 2
matrices(
    {"layer": np.arange(1, 7), "E": E[1:], "its fall": -np.diff(E), "promised": promised}, digits=5
)
assert np.all(-np.diff(E) >= promised - 1e-12) and np.all(promised > 0)

# %% [markdown]
# ## Experiment: watch the layers solve it
#
# On the karate club, the input is $+1$ at one leader and $-1$ at the other, with noise at every
# node. The layers spread the two values through the factions. Meanwhile the threshold sets to
# exactly zero the nodes whose evidence is weak.

# %%
H0 = 0.1 * rng.standard_normal((34, 1))
H0[0], H0[33] = 1, -1
settings = {"P": P_club, "alpha": 0.1, "theta": 0.008}
layers = list(islice(ista.graph_lasso_iterates(H0, np.eye(1), **settings), 100))

for ax, l in zip(panels(3, size=(11, 3.3)), (1, 3, 100), strict=True):
    H = layers[l - 1]
    title, zeros = f"Layer {l} leaves {np.sum(H == 0)} zeros", np.where(H[:, 0] == 0, "0", "")
    draw(karate.adjacency, H, ax=ax, title=title, names=list(zeros), limit=0.05)
plt.show()

unpenalised, _ = pagerank(H0, P=P_club, alpha=0.1)  # the limit at θ = 0
wrong, wrong_unpenalised = np.sum(H * faction < 0), np.sum(unpenalised * faction < 0)
print(f"in the limit, {np.sum(H == 0)} nodes are zero and {wrong} have the other faction's sign")
print(f"with θ = 0, {np.sum(unpenalised == 0)} are zero and {wrong_unpenalised} have that sign")
assert unpenalised.all() and np.abs(unpenalised[H == 0]).max() < np.median(np.abs(unpenalised))

# %% [markdown]
# The proof used three conditions: $M$ is symmetric, $(1 - \alpha) \, s(M) \lt 1$, and the graph is
# undirected. They are sufficient, and without any one of them $E$ *can* rise.

# %%
H0 = np.hstack([H0, rng.standard_normal((34, 1))])
symmetric = np.array([[0.8, 0.2], [0.2, 0.8]])
one_way = graph.propagation_matrix(np.triu(karate.adjacency.toarray()))
cases = {
    "all three hold": (P_club, symmetric),
    "M is not symmetric": (P_club, np.array([[0.8, 0.6], [-0.6, 0.8]])),
    "M is too large": (P_club, -1.3 * symmetric),
    "the graph is directed": (one_way, symmetric),
}
rises = {}
for ax, (name, (P_case, M)) in zip(panels(4, size=(11.5, 2.9)), cases.items(), strict=True):
    settings = {"P": P_case, "alpha": 0.1, "theta": 0.008}
    layers = [0 * H0, *islice(ista.graph_lasso_iterates(H0, M, **settings), 30)]
    E = np.array([ista.graph_lasso_objective(H, H0, M, **settings) for H in layers])
    up = 1 + np.flatnonzero(np.diff(E) > 1e-12)
    rises[name] = len(up)
    ax.plot(E)
    ax.plot(up, E[up], ".", color="C1")
    ax.set(title=f"When {name},\nE rises in {len(up)} layers", xlabel="layer", ylabel="E")
plt.show()
assert rises.pop("all three hold") == 0 and min(rises.values()) > 0

# %% [markdown]
# A matrix that is too large can fail in two ways. By step 7, what counts is
# $(1 - \alpha) \, p \, m$, for an eigenvalue $p$ of $P$ and $m$ of $M$. Where that is above 1, $E$
# has no lowest point, and falls without limit. Where it is below $-1$, the steps overshoot, and $E$
# rises. A positive $M$ can do either. On a ring of four nodes, a level input has $p = 1$, and a
# zigzag has $p = -1/3$.

# %%
settings["P"], M = graph.propagation_matrix(generators.cycle(4)), np.array([[4.0]])
by_input = {}
for name, H0 in {"level": np.ones((4, 1)), "zigzag": np.array([[1.0], [-1], [1], [-1]])}.items():
    layers = [0 * H0, *islice(ista.graph_lasso_iterates(H0, M, **settings), 3)]
    by_input[f"E, {name}"] = [ista.graph_lasso_objective(H, H0, M, **settings) for H in layers]
matrices({"layer, with M = 4": np.arange(4), **by_input})
assert np.all(np.diff(by_input["E, level"]) < 0) and np.all(np.diff(by_input["E, zigzag"]) > 0)

# %% [markdown]
# ## Where a trained GCNII departs from this
#
# | ISTA on $E$ | the trained GCNII |
# |---|---|
# | every step has the same $M$ | each layer has its own $W_l$ and its own $\beta_l$ |
# | $M$ is symmetric, and $(1 - \alpha) \, s(M) \lt 1$ | nothing enforces either |
# | it runs until $H$ settles | it stops at layer $K$ |
# | every step is exact | in training, dropout changes $H$ before each layer |
#
# Two other differences do not matter. GCNII's ReLU is the case $H \ge 0$ with $\theta = 0$. And it
# starts from $H_0$ and not from 0, which changes the route but not the lowest point.
#
# So no theorem says that a trained GCNII descends on anything. How far off is it? We train one on
# Cora from each of three seeds, and look at the matrices of the first.

# %%
cora = datasets.load("cora")
model = models.GCNII(layers=16, hidden=32, dropout=0.3, lr=0.02, epochs=100, stop_on_score=True)
runs = [fit(model, cora, seed=seed, progress=False) for seed in range(3)]
Ms = np.array([model.effective_weights(runs[0].params)[f"W{l}"] for l in range(1, 17)])
l = np.array([1, 2, 4, 8, 16])
asymmetry = [length(M - M.T) / length(M) for M in Ms[l - 1]]
distance = [length(M - Ms[-1]) / length(Ms[-1]) for M in Ms[l - 1]]
stretch = [(1 - model.alpha) * length(M, 2) for M in Ms[l - 1]]
matrices(
    {
        "layer": l,
        "|M - M.T| / |M|": asymmetry,
        "distance from the last M": distance,
        "(1 - alpha) s(M)": stretch,
    }
)
assert 0 < max(asymmetry) < 0.1 and max(distance) > 0.1 and max(stretch) < 1

# %% [markdown]
# The matrices are nearly symmetric, and small enough. Weight decay has kept each $W_l$ small, so
# $M_l$ is near $(1 - \beta_l) I$, and it is mostly $\beta_l$ that tells the layers apart.
#
# Now the real test. Throw the 16 layers away. Keep the two dense layers, and put between them the
# exact minimiser of $E$ for one symmetric $M$. We take the last layer's, since lesson 10 showed
# that the late layers count most. Then we count the nodes that get the same class as before.
#
# Three controls put a number in the place of the matrix: $1 - \beta_{16}$, which is that layer with
# $W = 0$; 0.95, which is a little less, as the earlier layers are; and 1, which is PPNP. The last
# control has no layers at all.

# %%
P_cora, I = model.operator(cora.adjacency), np.eye(32)
_, last_beta = model.coefficients(16)


def minimiser(H0, M):
    layers = ista.graph_lasso_iterates(H0, M, P=P_cora, alpha=0.1, theta=0, non_negative=True)
    return next(islice(layers, 100, None))


def classes(H, params):
    return np.argmax(H @ params["W_out"] + params["b_out"], axis=1)


agreement = {}
for params in (run.params for run in runs):
    H0, _ = engine.relu(cora.features @ params["W_in"] + params["b_in"])
    M = model.effective_weights(params)["W16"]
    stand_ins = {
        "the learned M": minimiser(H0, (M + M.T) / 2),
        "M = (1 - β) I": minimiser(H0, (1 - last_beta) * I),
        "M = 0.95 I": minimiser(H0, 0.95 * I),
        "M = I": minimiser(H0, I),
        "no layers": H0,
    }
    trained = classes(node_outputs(model, params, cora, layer=16), params)
    for name, H in stand_ins.items():
        agreement.setdefault(name, []).append(np.mean(classes(H, params) == trained))

print("the share of Cora's 2,708 nodes that keep their class, for three seeds")
for name, shares in agreement.items():
    print(f"{name:14}", *(f"{share:5.0%}" for share in shares))
learned, without_W, scalar, ppnp, no_layers = np.mean(list(agreement.values()), axis=1)
assert scalar > learned > ppnp > no_layers and scalar > 0.94 and abs(learned - without_W) < 0.03
rescaled_ppnp = 0.095 / 0.145 * pagerank(H0, P=P_cora, alpha=0.145)[0]
assert same(stand_ins["M = 0.95 I"], rescaled_ppnp, tolerance=1e-4)

# %% [markdown]
# The learned matrix beats PPNP, but not through anything that it learned. It does as well with
# $W = 0$, and the number 0.95 does better still. With that number a layer is
# $H \leftarrow 0.855 \, PH + 0.095 \, H_0$, whose limit is PPNP at $\alpha = 0.145$, times
# $0.095 / 0.145$.
#
# So this GCNII does end near the lowest point of an $E$, but of the simplest one: **it is nearly a
# rescaled PPNP.** That is on one graph, with the paper's strong decay. Exercise 3 takes the decay
# away, so that the weights matter.
#
# ## Your prediction
#
# Something else: the lowest point of $E$. The input is put back in every layer, so the smoothing
# cannot remove it, and nor can so small a threshold. Node 1 was zero after one layer, and is not
# zero in the end, since its neighbour's value outweighs the penalty.

# %%
H0 = np.array([[1], [0], [-0.2]])
layers = ista.graph_lasso_iterates(H0, np.eye(1), P=P, alpha=0.5, theta=0.05)
limit = next(islice(layers, 999, None))
draw(path, limit, title="layer 1,000", limit=1)
assert same(limit.ravel(), [0.622183, 0.081507, -0.044483], 1e-5)

# %% [markdown]
# If the layers settle, why stop at any depth? [Lesson 16](16_what_the_backward_pass_remembers.py)
# trains the limit itself.
#
# ## Exercises
#
# 1. In the pencil example, find $E(H_1)$ and $E(H_2)$, with $M = 1$.
# 2. Show that the limit is $H = 0$ exactly when no entry of $\alpha H_0 M$ is larger than $\theta$
#    in size. What is the smallest such $\theta$ in the pencil example?
# 3. Train the GCNII again with `layer_decay=0.0`. Which of the conditions fail now? Is it still
#    nearly a rescaled PPNP?
# 4. A plain GCN has $\alpha = 0$ and $\beta = 1$. With one symmetric $W$ and $s(W) \lt 1$, where is
#    the lowest point of its $E$?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 14` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-14). Next: [15. Depth as time](15_depth_as_time.py).
