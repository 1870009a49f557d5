# %% [markdown]
# # 9. The initial residual
#
# **Can a node listen to the whole graph without forgetting who it is?**
#
# Propagating for ever erases the input. The cure is one extra term: at every step, mix a little of
# the *starting* signal back in. This is the first of GCNII's two ideas, and it is older than graph
# networks, for it is how PageRank works.
#
# *You need:* the [rules](notation.md#the-rules), filters from [lesson 5](05_the_spectrum.py), and
# over-smoothing from [lesson 6](06_over_smoothing.py).
#
# ## Predict
#
# $$
# H_k = (1 - \alpha) \, P H_{k-1} + \alpha H_0
# $$
#
# Let $\alpha = 0.1$, and take 1,000 steps. Each of them is nine parts smoothing to one part
# memory. Is the result all but as smooth as with $\alpha = 0$, or can you still tell where the
# signal began?

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, engine, explain, fit, graph, models, training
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
from minignn.models.ppnp import pagerank

power = np.linalg.matrix_power

start_lesson()

# %% [markdown]
# ## By pencil
#
# Take two nodes and one edge, so that $P$ replaces both numbers by their mean. Start from
# $H_0 = (1, 0)$. One plain step gives $(0.5, 0.5)$, and the start is lost for good. With
# $\alpha = 0.1$,
#
# $$
# H_1 = 0.9 \cdot (0.5,\ 0.5) + 0.1 \cdot (1,\ 0) = (0.55,\ 0.45).
# $$
#
# The mean of $H_1$ is again 0.5, so $H_2$ is the same, and so is every later step. The term
# $\alpha H_0$ is called the **initial residual**.


# %%
def iterate(H0, P, alpha, steps):
    H = H0
    for _ in range(steps):
        H, _ = engine.initial_residual(P @ H, H0, alpha=alpha)
    return H


show(engine.initial_residual)
pair = np.full((2, 2), 0.5)
matrices({f"H_{k}": iterate(np.array([1.0, 0]), pair, 0.1, k) for k in (0, 1, 2, 50)})
assert all(same(iterate(np.array([1.0, 0]), pair, 0.1, k), [0.55, 0.45]) for k in (1, 2, 50))

# %% [markdown]
# ## Derive
#
# ### Step 1. Unroll the steps
#
# Write $Q = (1 - \alpha) P$, so that a step is $H_k = Q H_{k-1} + \alpha H_0$. Then
# $H_1 = Q H_0 + \alpha H_0$, and $H_2 = Q^2 H_0 + \alpha Q H_0 + \alpha H_0$. Each step multiplies
# what is there by $Q$ and adds a new $\alpha H_0$, so
#
# $$
# H_K = Q^K H_0 + \alpha \, (I + Q + \dots + Q^{K-1}) \, H_0.
# $$
#
# A walk of $k$ hops has the weight $\alpha (1 - \alpha)^k$. Short walks keep their weight however
# deep we go. We check on the path 0 - 1 - 2, with $K = 3$.

# %%
path = graph.from_edges([(0, 1), (1, 2)], n=3)
P, H0, alpha = graph.propagation_matrix(path), np.array([[1.0], [0], [0]]), 0.1
I, Q = np.eye(3), (1 - alpha) * P.toarray()
terms = {"α H0": alpha * H0, "α Q H0": alpha * Q @ H0, "α Q² H0": alpha * Q @ Q @ H0}
terms["Q³ H0"] = power(Q, 3) @ H0
matrices({"Q": Q, **terms, "H_3": iterate(H0, P, alpha, 3)})
assert same(iterate(H0, P, alpha, 3), sum(terms.values()))

# %% [markdown]
# ### Step 2. Find where the steps stand still
#
# A step leaves $Z$ unchanged if $Z = QZ + \alpha H_0$, that is, if $(I - Q) Z = \alpha H_0$. The
# eigenvalues of $P$ lie between $-1$ and 1, so those of $I - Q$ are at least $\alpha$. None is
# zero, and the matrix has an inverse:
#
# $$
# Z = \alpha \, (I - (1 - \alpha) P)^{-1} H_0.
# $$
#
# Unlike the limit of lesson 6, it remembers which end the signal came from.

# %%
Z = alpha * np.linalg.solve(I - Q, H0)
left, right = panels(2, size=(8, 1.6))
draw(
    path,
    power(P.toarray(), 1000) @ H0,
    ax=left,
    title="With α = 0, the two ends are equal",
    limit=0.5,
)
draw(path, Z, ax=right, title="With α = 0.1, node 0 stays highest", limit=0.5)
plt.show()
assert same(Z, Q @ Z + alpha * H0)
assert same(Z, pagerank(H0, P=P, alpha=alpha)[0])

# %% [markdown]
# $Z$ is called **personalised PageRank**, after a story about a walker. The story needs
# probabilities, and the rows of $P$ do not add up to 1. Those of lesson 1's averaging matrix
# $R = \tilde D^{-1} \tilde A$ do: $R_{ij}$ is the chance of stepping from $i$ to $j$.
#
# A walker sets out from node $i$. Before each step it stops, with probability $\alpha$. So it takes
# exactly $k$ steps with probability $\alpha (1 - \alpha)^k$, and its chance of stopping on node $j$
# is entry $(i, j)$ of
#
# $$
# \Pi = \sum_{k \ge 0} \alpha (1 - \alpha)^k R^k = \alpha \, (I - (1 - \alpha) R)^{-1}.
# $$
#
# Since $P^k = \tilde D^{1/2} R^k \tilde D^{-1/2}$, our $Z$ is
# $\tilde D^{1/2} \, \Pi \, \tilde D^{-1/2} H_0$: the walker's matrix, between two rescalings. Let
# 100,000 walkers set out from node 0.

# %%
R, rng = graph.random_walk_matrix(path).toarray(), np.random.default_rng(0)
Pi = alpha * np.linalg.inv(I - (1 - alpha) * R)

walking, stopped = np.array([100_000, 0, 0]), np.zeros(3)  # how many are on each node
while walking.any():
    stopping = rng.binomial(walking, alpha)
    stopped += stopping
    walking = sum(rng.multinomial(walking[i] - stopping[i], R[i]) for i in range(3))

matrices({"R": R, "Pi": Pi, "where the walkers stopped": [stopped / 100_000]})
root = np.sqrt(path.sum(axis=1) + 1)[:, None]
assert same(stopped / 100_000, Pi[0], tolerance=0.02) and same(Z, root * (Pi @ (H0 / root)))

# %% [markdown]
# ### Step 3. The steps go there
#
# Subtract $Z = QZ + \alpha H_0$ from $H_k = Q H_{k-1} + \alpha H_0$. The residuals cancel, leaving
# $H_k - Z = Q \, (H_{k-1} - Z)$. On an undirected graph $P$ never lengthens a vector (lesson 5),
# so $Q$ shrinks it to at most $1 - \alpha$ of its length:
#
# $$
# \lVert H_K - Z \rVert \le (1 - \alpha)^K \, \lVert H_0 - Z \rVert.
# $$

# %%
steps = np.array([0, 1, 2, 5, 10])
distances = [np.linalg.norm(iterate(H0, P, alpha, K) - Z) for K in steps]
bounds = (1 - alpha) ** steps * np.linalg.norm(H0 - Z)
matrices({"K": steps, "distance from Z": distances, "bound": bounds})
assert np.all(distances <= bounds)

# %% [markdown]
# ### Step 4. No frequency is erased
#
# Let $u$ be an eigenvector of $L = I - P$ with the eigenvalue $\lambda$, so that
# $Pu = (1 - \lambda) u$. Then $I - Q$ multiplies $u$ by $1 - (1 - \alpha)(1 - \lambda)$, and its
# inverse divides by that. So the filter is
#
# $$
# g(\lambda) = \frac{\alpha}{1 - (1 - \alpha)(1 - \lambda)}.
# $$
#
# It is 1 at $\lambda = 0$, and it falls as $\lambda$ grows, but since $\lambda \lt 2$ it stays
# above $\alpha / (2 - \alpha)$. Compare $(1 - \lambda)^K$, which tends to 0.

# %%
eigenvalues, U = np.linalg.eigh(I - P.toarray())
gains = alpha / (1 - (1 - alpha) * (1 - eigenvalues))
matrices({"λ": eigenvalues, "g(λ)": gains, "(1 - λ)^10": (1 - eigenvalues) ** 10})
assert same(pagerank(U, P=P, alpha=alpha)[0], U * gains)
assert gains.min() > alpha / (2 - alpha)

# %% [markdown]
# Two models come of this. Both first let a small MLP make a guess $H_0 = f(X)$ for each node, and
# then smooth the guesses. **PPNP** solves for $Z$. **APPNP** approximates it with $K$ steps. To
# train $f$, each needs $dH_0$.
#
# ### Step 5. Back through the solve
#
# Let $Z = M^{-1} H$ for a fixed $M$. It is a product, so rule 2 gives $dH = (M^{-1})^\top dZ$.
# Transposing $M^{-1} M = I$ gives $M^\top (M^{-1})^\top = I$, so $(M^{-1})^\top$ is the inverse of
# $M^\top$. That is **rule 8**: to go back through a solve, solve with the transpose. For PPNP,
#
# $$
# dH_0 = \alpha \, (I - Q^\top)^{-1} dZ.
# $$
#
# From here on we use a graph with one-way edges, so that a lost transpose would show.

# %%
one_way = graph.from_edges([(0, 1), (1, 2)], n=3, directed=True)
draw(one_way)
P = graph.propagation_matrix(one_way)
Q, dZ = (1 - alpha) * P.toarray(), np.array([[1.0], [-2], [3]])
dH0 = alpha * np.linalg.solve(I - Q.T, dZ)
matrices({"I - Q.T": I - Q.T, "dZ": dZ, "dH0": dH0})
assert same(dH0, numerical_gradient(lambda H0: inner(dZ, pagerank(H0, P=P, alpha=alpha)[0]), H0))

# %% [markdown]
# ### Step 6. Back through one step
#
# APPNP is harder, because two steps read $H_0$ three times. So pretend that there are three
# separate copies, $A$, $B$ and $C$:
#
# $$
# H_1 = QA + \alpha B, \qquad H_2 = Q H_1 + \alpha C.
# $$
#
# Go back through the second step with rules 3, 2 and 1: $dH_1 = Q^\top dH_2$ and
# $dC = \alpha \, dH_2$. The first step is the same: $dA = Q^\top dH_1$ and $dB = \alpha \, dH_1$.


# %%
def loss_of_copies(A, B, C):
    return inner(dZ, Q @ (Q @ A + alpha * B) + alpha * C)


dH1, dC = Q.T @ dZ, alpha * dZ
dA, dB = Q.T @ dH1, alpha * dH1
matrices({"Q.T": Q.T, "dH2": dZ, "dC": dC, "dH1": dH1, "dB": dB, "dA": dA})
assert same(dA, numerical_gradient(lambda A: loss_of_copies(A, H0, H0), H0))
assert same(dB, numerical_gradient(lambda B: loss_of_copies(H0, B, H0), H0))
assert same(dC, numerical_gradient(lambda C: loss_of_copies(H0, H0, C), H0))

# %% [markdown]
# ### Step 7. The copies add up
#
# In truth, a change in $H_0$ is the same change in all three copies, so
#
# $$
# \Delta \ell \approx \langle dA, \Delta H_0 \rangle + \langle dB, \Delta H_0 \rangle
# + \langle dC, \Delta H_0 \rangle = \langle dA + dB + dC, \Delta H_0 \rangle.
# $$
#
# This is rule 5. In code it is the `+=` in the reverse loop, and one more after the loop for $A$.

# %%
matrices(dA=dA, dB=dB, dC=dC, dH0=dA + dB + dC)
assert same(dA + dB + dC, numerical_gradient(lambda H0: inner(dZ, iterate(H0, P, alpha, 2)), H0))
show(models.APPNP.forward)

# %% [markdown]
# Notice $dC = \alpha \, dH_K$. At any depth, this part of the gradient goes straight from the
# output to $H_0$. The residual is a short cut in both directions.
#
# ### Step through it
#
# Here is a whole APPNP with two steps, on five nodes. The page opens where the gradient first
# splits. Go on with the arrow keys, and watch `dH0` collect its three parts.

# %%
walk = explain(models.APPNP(layers=2, alpha=0.1))
split = walk.find("initial_residual", "backward")
print(walk.summary())
assert walk.ok and same(split.outputs["dH0"], 0.1 * split.inputs["dS"])
walk.at("initial_residual", "backward")

# %% [markdown]
# ## Experiment: how deep can we go?
#
# Train an MLP on Cora, without the graph, and take its class probabilities as $H_0$. Then smooth
# them with no more training, so that any change in accuracy is the work of propagation alone.
# There are three controls. One is $\alpha = 0$. One is the same graph with its nodes shuffled, so
# that the edges say nothing about the classes. The last is $\alpha = 0$ with lesson 6's limit
# subtracted, in case the limit merely hides the classes, as it did in lesson 5.

# %%
cora = datasets.load("cora")
run = fit(models.MLP(hidden=16), cora, epochs=200, progress=False)
guesses = engine.softmax(training.node_outputs(run.model, run.params, cora))
P_cora, val = graph.propagation_matrix(cora.adjacency), cora.splits[0].val

depths = [2**k for k in range(11)]
order = rng.permutation(cora.n_nodes)


def accuracies(P, alpha, H0=guesses):
    smoothed = [iterate(H0, P, alpha, K) for K in depths]
    return [training.accuracy(H[val], cora.labels[val]) for H in smoothed]


scores = {alpha: accuracies(P_cora, alpha) for alpha in (0.0, 0.1, 0.5)}
shuffled = accuracies(P_cora[order][:, order], 0.1)
no_limit = accuracies(P_cora, 0.0, guesses - analysis.stationary(guesses, cora.adjacency))

(ax,) = panels(1, size=(9, 3.9))
for alpha, curve in scores.items():
    ax.semilogx(depths, 100 * np.array(curve), "o-", base=2, label=f"α = {alpha:g}")
    print(f"α = {alpha}: best {max(curve):.1%}, after {depths[-1]} steps {curve[-1]:.1%}")
ax.semilogx(depths, 100 * np.array(shuffled), "s--", base=2, label="α = 0.1, shuffled")
ax.semilogx(depths, 100 * np.array(no_limit), "^--", base=2, label="α = 0, limit subtracted")
ax.axhline(100 * run.val_score, color="black", linestyle=":", label="no propagation")
ax.set(title="With a residual and true edges, accuracy rises and stays", xlabel="steps K")
ax.set(ylabel="validation accuracy on Cora (%)")
ax.set_xticks(depths, map(str, depths))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

assert scores[0.0][-1] < run.val_score < scores[0.5][-1] < scores[0.1][-1]
assert scores[0.1][-1] > max(scores[0.1]) - 0.03 and abs(scores[0.1][-1] - max(scores[0.0])) < 0.03
assert max(shuffled) < run.val_score and abs(shuffled[-1] - shuffled[-5]) < 0.01
assert no_limit[depths.index(128)] > run.val_score > no_limit[-1]

# %% [markdown]
# On the shuffled graph the accuracy also settles, but below where it began. And plain propagation,
# stopped at its best depth, does about as well as the residual. So the gain comes from the edges.
# What the residual adds is that more steps do no harm. Subtracting the limit only delays the harm.
#
# ## Your prediction
#
# You can still tell. Without the residual, accuracy rises and then falls below where it began. With
# $\alpha = 0.1$ it rises and stays. The steps settle on $Z$, in which the average walk is only
# $(1 - \alpha) / \alpha = 9$ hops long, whatever $K$ is. With $\alpha = 0.5$ it is one hop long,
# which is too short to gain as much.

# %%
hops = np.arange(1000)
mean_hops = {alpha: np.sum(hops * alpha * (1 - alpha) ** hops) for alpha in (0.1, 0.5)}
matrices({f"the mean walk at α = {alpha}": mean for alpha, mean in mean_hops.items()})
assert same(list(mean_hops.values()), [9, 1])

# %% [markdown]
# APPNP is deep only in its propagation. It has no weights and no ReLU between its steps, so its
# filter is fixed by $\alpha$ and $K$. The next lesson puts them back.
#
# ## Exercises
#
# 1. Find $Z$ for the two-node graph, with $H_0 = (1, 0)$ and any $\alpha$. What happens as $\alpha$
#    tends to 0, and to 1?
# 2. An *ordinary* residual mixes in the previous layer, $H_k = (1 - \alpha) P H_{k-1} + \alpha
#    H_{k-1}$. Find its filter after $K$ steps. Does it prevent over-smoothing?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 9` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-9). Next: [10. Identity mapping and GCNII](10_gcnii.py).
