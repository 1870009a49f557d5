# %% [markdown]
# # 6. Over-smoothing
#
# **What is left of the input after very many layers, and how soon is the rest gone?**
#
# Each layer makes neighbours more alike, until the nodes can no longer be told apart. This is
# **over-smoothing**. We find the limit, prove Theorem 1 of the GCNII paper (Chen et al. 2020) on
# how fast it comes, and learn to measure it.
#
# *You need:* modes, filters and the Dirichlet energy from [lesson 5](05_the_spectrum.py).
#
# ## Predict
#
# Start from $x = (1, 0, 0)$ on the path below, and multiply by $P$ for ever. Does the signal fade
# to zero, become the same on all three nodes, or do something else? Could you tell from the result
# that it began on node 0 and not on node 2?

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, graph, models, plots
from minignn.course import draw, inner, matrices, panels, same, show, start_lesson
from minignn.datasets import generators

power, length = np.linalg.matrix_power, np.linalg.norm

start_lesson()
path, start = generators.path(3), np.array([1.0, 0, 0])
draw(path, start)

# %% [markdown]
# ## By pencil
#
# With $s = 1/\sqrt 6$, the rows of $P$ are $(1/2, s, 0)$, $(s, 1/3, s)$ and $(0, s, 1/2)$. So
#
# $$
# Px = (1/2,\ s,\ 0), \qquad P^2 x = (1/4 + 1/6,\ s/2 + s/3,\ 1/6) = (0.417,\ 0.340,\ 0.167).
# $$
#
# The difference between the two ends halves at each step: 1, then 1/2, then 1/4.

# %%
P_path = graph.propagation_matrix(path).toarray()
after = {K: power(P_path, K) @ start for K in (0, 1, 2, 4, 8, 16)}
matrices({"node": [0, 1, 2]} | {f"K = {K}": h for K, h in after.items()})
assert all(same(h[0] - h[2], 0.5**K) for K, h in after.items())

# %% [markdown]
# ## Derive
#
# Let the graph be connected and undirected, with $n \ge 2$ nodes, $m$ edges and no weights. We
# check each step on the karate club, with a signal that starts on member 16.
#
# ### Step 1. The mode that never fades
#
# The energy $\sum_{\text{edges}} (y_i - y_j)^2$ is zero only if $y$ is equal across every edge. In
# a connected graph, that makes $y$ constant. Since $y_i = x_i / \sqrt{d_i + 1}$, there is just one
# mode with $\lambda = 0$, and it is proportional to $\sqrt{d_i + 1}$. Each edge adds to two
# degrees, so the squares of these entries sum to $2m + n$, and the mode of length 1 is
#
# $$
# u_0(i) = \sqrt{\frac{d_i + 1}{2m + n}}.
# $$
#
# The next eigenvalue, $\lambda_1 \gt 0$, is called the **spectral gap**.

# %%
karate = datasets.load("karate")
A, n, m = karate.adjacency, 34, 78
degrees, P = A.sum(axis=1), graph.propagation_matrix(A).toarray()
eigenvalues, U = analysis.eigenpairs(A)
gap = analysis.spectral_gap(A)
print(f"the gap is {gap:.4f}")
u0 = np.sqrt((degrees + 1) / (2 * m + n))
few = [0, 2, 9, 11, 16, 33]
matrices({"member": [few], "degree": [degrees[few]], "u0": [u0[few]]})
assert same(u0, U[:, 0]) and same(P @ u0, u0) and same(gap, eigenvalues[1])

# %% [markdown]
# ### Step 2. The lazy walk
#
# The theorem is about a GCN with an ordinary residual connection, which keeps half of its input at
# each step. With the weights and ReLUs left out, that is the **lazy walk**:
#
# $$
# h_K = \Big( \frac{I + P}{2} \Big)^K x = \sum_k (1 - \lambda_k / 2)^K \, \hat x_k u_k,
# $$
#
# because one step scales a mode by $(1 + 1 - \lambda) / 2$. As $0 \le \lambda \lt 2$, these gains
# are positive, and they fall as $\lambda$ rises.

# %%
x = np.eye(n)[16]
x_hat, walk = analysis.fourier(x, U), analysis.lazy_walk(x, A, 100)
for K, ax in zip((2, 10, 100), panels(3, size=(12, 3.9)), strict=True):
    draw(A, walk[K], ax=ax, title=f"K = {K}: the largest value is {walk[K].max():.3f}")
plt.show()
assert same(walk[10], power((np.eye(n) + P) / 2, 10) @ x)
assert same(walk[10], U @ ((1 - eigenvalues / 2) ** 10 * x_hat))

# %% [markdown]
# ### Step 3. The limit
#
# Every gain but the first is below 1, so its powers tend to 0. What remains is
#
# $$
# \pi = \hat x_0 u_0, \qquad
# \pi(j) = \frac{\sum_i \sqrt{d_i + 1} \, x_i}{2m + n} \, \sqrt{d_j + 1}.
# $$
#
# One number survives from the whole of $x$. Nodes differ only by their degree. In the last drawing
# above, the hubs stand out, and member 16 does not.

# %%
pi = inner(u0, x) * u0
columns = {"member": few, "degree": degrees[few], "x": x[few], "K = 10": walk[10][few]}
matrices({**columns, "K = 100": walk[100][few], "the limit": pi[few]})
assert same(pi, analysis.stationary(x, A)) and same(pi, analysis.lazy_walk(x, A, 1000)[-1])

# %% [markdown]
# ### Step 4. How fast
#
# $h_K - \pi$ is the sum in step 2 without its first term. The Fourier transform keeps lengths, and
# the largest gain left is that of $\lambda_1$, so
#
# $$
# \lVert h_K - \pi \rVert^2 = \sum_{k \ge 1} (1 - \lambda_k / 2)^{2K} \, \hat x_k^2
# \le (1 - \lambda_1 / 2)^{2K} \sum_{k \ge 1} \hat x_k^2.
# $$
#
# The last sum is $\lVert x - \pi \rVert^2$. Take square roots:
#
# $$
# \lVert h_K - \pi \rVert \le (1 - \lambda_1 / 2)^K \, \lVert x - \pi \rVert.
# $$
#
# We call this the **sharp bound**, because for $x = u_1$ it is an equality.

# %%
steps = np.arange(101)
sharp = (1 - gap / 2) ** steps * length(x - pi)
some = [0, 1, 10, 30, 100]
matrices(
    {"K": some, "distance": length(walk - pi, axis=1)[some], "sharp bound": sharp[some]}, digits=4
)
assert np.all(length(walk - pi, axis=1) <= sharp + 1e-12)
assert same(sharp, analysis.sharp_bound(x, A, steps))
assert same(length(analysis.lazy_walk(U[:, 1], A, 10)[-1]), (1 - gap / 2) ** 10)

# %% [markdown]
# ### Step 5. The gap is at most 1
#
# The eigenvalues of a matrix add up to the sum of its diagonal. For $P$ that sum is
# $\sum_i 1 / (d_i + 1)$, which is at least 1, because $d_i + 1 \le n$. One eigenvalue of $P$ is 1,
# so the others add up to 0 or more. Then the largest of them, $1 - \lambda_1$, cannot be negative.
# Hence $\lambda_1 \le 1$, and so $\lambda_1^2 \le \lambda_1$.

# %%
examples = {"path": path, "karate club": A, "five nodes, all joined": np.ones((5, 5))}
matrices({f"gap: {name}": analysis.spectral_gap(M) for name, M in examples.items()})
assert same(np.sum(1 - eigenvalues), np.sum(1 / (degrees + 1))) and gap <= 1
assert same(analysis.spectral_gap(np.ones((5, 5))), 1)  # a complete graph gets there

# %% [markdown]
# ### Step 6. Theorem 1
#
# Loosen the sharp bound in four places.
#
# 1. One entry of a vector is no larger than the vector's length.
# 2. $1 - \lambda_1 / 2 \le 1 - \lambda_1^2 / 2$, by step 5.
# 3. $\lVert x - \pi \rVert \le \lVert x \rVert$, since it only leaves out the term $\hat x_0^2$.
# 4. $\lVert x \rVert \le \sum_i \lvert x_i \rvert$: square both, and the right has extra terms.
#
# At every node $j$, then,
#
# $$
# \lvert h_K(j) - \pi(j) \rvert \le \Big( \sum_i \lvert x_i \rvert \Big) (1 - \lambda_1^2 / 2)^K.
# $$

# %%
theorem = np.abs(x).sum() * (1 - gap**2 / 2) ** steps
worst = np.abs(walk - pi).max(axis=1)
(ax,) = panels(1, size=(6.5, 3.6))
curves = {"worst node": worst, "sharp bound": sharp, "Theorem 1": theorem}
plots.lines(steps, curves, ax=ax, log_y=True, xlabel="steps K", ylabel="distance from the limit")
ax.set_title("Theorem 1 holds, but is loose")
plt.show()
assert np.all(worst <= sharp) and np.all(sharp <= theorem)
assert same(theorem, analysis.paper_bound(x, A, steps)) and theorem[-1] > 100 * worst[-1]
assert same(worst[100] / worst[99], 1 - gap / 2, tolerance=1e-3)

# %% [markdown]
# The sharp bound has the true slope, while Theorem 1 pays for squaring the gap.
#
# ### Where the theorem stops
#
# Each assumption was needed.
#
# - **Signs.** The paper's form has $\sum_i x_i$, and so needs $x \ge 0$. For $(1, 0, -1)$ on
#   the path that sum is 0, but one step leaves an error of $3/4$.
# - **Weights.** Step 5 fails. Two nodes joined with weight 3 have a gap of $3/2$, and after two
#   steps from $(1, 0)$ the error is $1/32$, against a "bound" of $1/64$.
# - **Pieces.** In a graph that is not connected, each piece has a limit of its own, and an
#   eigenvalue 0 of its own. There "the gap" means the smallest eigenvalue that is *not* 0, which
#   belongs to the slowest piece. That is what `spectral_gap` returns.

# %%
signed = np.array([1.0, 0, -1])
error = np.abs(analysis.lazy_walk(signed, path, 1)[-1] - analysis.stationary(signed, path)).max()
print(f"signs:   error {error:.4f}, against {signed.sum():.4f}")
assert same(error, 3 / 4) and error > signed.sum()

heavy = graph.from_edges([(0, 1)], n=2, weights=[3])
error = analysis.node_errors(np.array([1.0, 0]), heavy, 2).absolute.max()
claimed = (1 - analysis.spectral_gap(heavy) ** 2 / 2) ** 2
print(f"weights: error {error:.4f}, against {claimed:.4f}")
assert same(error, 1 / 32) and same(claimed, 1 / 64)

pieces = graph.from_edges([(0, 1), (2, 3)], n=4)
limit = analysis.lazy_walk(np.array([1.0, 0, 0, 0]), pieces, 50)[-1]
draw(
    pieces, limit, positions=[(0, 0), (1, 0), (2, 0), (3, 0)], title="Each piece has its own limit"
)
assert same(limit, [0.5, 0.5, 0, 0])
assert same(analysis.spectral_gap(pieces), 1)  # each piece is a complete graph

# %% [markdown]
# ### Step 7. Degree
#
# The bound is the same at every node, but $\pi(j)$ grows as $\sqrt{d_j + 1}$. So the bound on the
# *relative* error is smaller at a node with many neighbours. The paper conjectures from this that
# such nodes over-smooth first. A bound cannot prove that, so we measure it on the largest piece of
# Cora.
#
# The test must be fair. A signal of one size everywhere starts further from the limit at some
# degrees than at others. So we take random signals that grow as $\sqrt{d_j + 1}$, like the limit,
# and check that at $K = 0$ no degree has a head start.

# %%
piece = analysis.largest_component(datasets.load("cora").adjacency)
scale = np.sqrt(piece.sum(axis=1) + 1)[:, None]
signals = scale * np.random.default_rng(0).random((len(scale), 20))
by_degree = {}
for K in (0, 2, 8, 32):
    relative = analysis.node_errors(signals, piece, K).relative.mean(axis=1)
    bins = analysis.accuracy_by_degree(relative, piece)  # the mean of anything, by degree
    by_degree[f"K = {K}"] = bins.accuracy[:5]  # the higher bins hold only a few nodes

(ax,) = panels(1, size=(7, 3.6))
plots.degree_bins(bins.low[:5], by_degree, ax=ax, log_y=True, ylabel="mean relative error")
ax.set_title("On Cora, nodes of high degree smooth first")
ax.yaxis.set_major_formatter("{x:g}")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

at_start, *later = (errors[0] / errors[-1] for errors in by_degree.values())
assert 0.9 < at_start < 1.1 and min(later) > 1.6

# %% [markdown]
# The conjecture holds here: nodes with 16 to 31 neighbours have about half the relative error of
# nodes with one.
#
# ### Step 8. Measuring it
#
# A real network has a matrix $H$, and weights that may shrink or stretch it. Three measures are in
# common use, and each is 0 in the limit.
#
# - The **Dirichlet energy**, added up over the columns of $H$. It also falls if $H$ merely shrinks.
# - The **Rayleigh quotient**, which is the energy divided by $\lVert H \rVert^2$. It does not.
# - **QMS**, a measure of smoothness (Bai et al. 2022): scale each row to length 1, and take half
#   the mean distance between two rows. In the limit, row $j$ is $\sqrt{d_j + 1}$ times a row that
#   all share, so the scaled rows are equal.
#
# A fourth, **MADGap**, asks how much more the far pairs of nodes differ in direction than the near
# pairs do. Far means 8 hops or more, so it is undefined on a graph as small as the karate club.

# %%
show(analysis.rayleigh_quotient)
H = np.random.default_rng(0).standard_normal((n, 4))
cases = {"random H": H, "H / 10": H / 10, "16 steps": power(P, 16) @ H}
cases["the limit"] = analysis.stationary(H, A)
table = {
    name: [analysis.dirichlet_energy(M, A), analysis.rayleigh_quotient(M, A), analysis.qms(M)]
    for name, M in cases.items()
}
print(f"{'':10}{'energy':>10}{'Rayleigh':>10}{'QMS':>10}")
for name, row in table.items():
    print(f"{name:10}" + "".join(f"{value:10.4f}" for value in row))
assert same(table["H / 10"], np.array(table["random H"]) * [0.01, 1, 1])
assert np.max(table["the limit"]) < 1e-6 and np.isnan(analysis.madgap(H, A))

# %% [markdown]
# ## Experiment: is it the graph that does it?
#
# Now a real GCN, with its weights and ReLUs, but untrained. It has two outputs, so each member is a
# point in the plane. The colours are the two sides of the split, which the network never sees.
#
# The points will collapse. Before we blame the graph, we need a control: the same network with
# every edge deleted, so that $P = I$. That is the second row.

# %%
operators = {"graph": graph.propagation_matrix(A), "no edges": graph.propagation_matrix(0 * A)}


def outputs(model, P, seed):
    params = model.init(n, 2, np.random.default_rng(seed), np.float64)
    return model.forward(params, np.eye(n), P)[0]


axes = iter(panels(4, 2, size=(11, 5.6)))
for name, operator in operators.items():
    for K in (1, 4, 16, 64):
        Z = outputs(models.GCN(layers=K, hidden=16), operator, seed=0)
        size = np.abs(Z).max()
        ax = plots.embedding(Z / size, karate.labels, ax=next(axes), legend=False)
        ax.set(title=f"{name}, K = {K}", xlabel=f"in units of {size:.0e}", ylabel="")
    assert analysis.numerical_rank(Z) < 1.01 and size < 1e-6
plt.suptitle("The points shrink and fall onto a line, with edges or without")
plt.show()

# %% [markdown]
# By 64 layers the points lie on a line, and have become tiny. But **both things happen with no
# edges at all**, so neither is evidence of over-smoothing. A long chain of random weights and ReLUs
# does that by itself, as [lesson 8](08_why_deep_gcns_fail.py) shows.
#
# What does the graph add? One draw of the weights can mislead, so here are the medians and
# quartiles of 50 draws. SGC is the opposite control: all of the graph, and no chain of weights.

# %%
depths = [1, 2, 4, 8, 16, 64]
families = {
    "GCN": (models.GCN, operators["graph"]),
    "GCN, no edges": (models.GCN, operators["no edges"]),
    "SGC": (models.SGC, operators["graph"]),
}
draws = {
    name: [[outputs(family(layers=K), operator, seed) for K in depths] for seed in range(50)]
    for name, (family, operator) in families.items()
}
measures = {"QMS": analysis.qms, "Rayleigh quotient": lambda Z: analysis.rayleigh_quotient(Z, A)}
titles = ["In all three, the rows come to point one way", "With no edges, the quotient stays high"]

final = {}
for ax, (label, measure), title in zip(panels(2), measures.items(), titles, strict=True):
    medians, spread = {}, {}
    for name, runs in draws.items():
        values = [[measure(Z) for Z in run] for run in runs]
        low, medians[name], high = np.percentile(values, [25, 50, 75], axis=0)
        spread[name], final[label, name] = (low, high), medians[name][-1]
    plots.against_depth(
        depths, medians, spread=spread, ax=ax, ylabel=label, title=title, log_y=True
    )
plt.show()

assert max(final["QMS", name] for name in families) < 0.05
assert final["Rayleigh quotient", "GCN, no edges"] > 1000 * final["Rayleigh quotient", "GCN"]

# %% [markdown]
# QMS falls in all three, so a low QMS cannot say what caused it. The graph's own mark is *where* on
# the line each node ends up. With edges, its place is set by $\sqrt{d_j + 1}$, as the theorem says,
# and the Rayleigh quotient falls towards 0. In this network with no edges, it does not.
#
# Is a low quotient then proof that the graph did it? Try a deep MLP with random biases, which never
# sees an edge. Its input fades and its biases do not, so all of its rows end up equal. We measure
# them against the karate club, and against a ring of as many nodes.

# %%
mlp, rng = models.MLP(layers=32, hidden=16), np.random.default_rng(0)
params = mlp.init(n, 2, rng, np.float64)
params |= {name: rng.normal(0, 0.1, b.shape) for name, b in params.items() if name[0] == "b"}
Z, _ = mlp.forward(params, np.eye(n), operators["no edges"])
on_club, on_ring = (analysis.rayleigh_quotient(Z, M) for M in (A, generators.cycle(n)))
print(f"the MLP's Rayleigh quotient is {on_club:.2f} on the club, and {on_ring:.0e} on the ring")
assert on_ring < 1e-6 and on_club > 1000 * final["Rayleigh quotient", "GCN"]

# %% [markdown]
# It is no proof. On a ring all the degrees are equal, so equal rows *are* the limit of step 3,
# however they came about. The quotient tells the two causes apart only when the degrees differ. A
# measure says how smooth $H$ is. To learn why, run the control.
#
# ## Your prediction
#
# Something else. $P$ has the same limit as the lazy walk, and step 3 gives
# $\tfrac{\sqrt 2}{7} (\sqrt 2, \sqrt 3, \sqrt 2)$, which is highest in the middle. Starting on
# node 2 gives just the same, so you could not tell.

# %%
for node, ax in zip((0, 2), panels(2, size=(8, 1.6)), strict=True):
    limit = power(P_path, 100) @ np.eye(3)[node]
    draw(path, limit, ax=ax, title=f"the limit from node {node}", limit=0.5)
    assert same(limit, np.array([2, np.sqrt(6), 2]) / 7)
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. How many lazy steps does the sharp bound need to shrink by a factor of 100 on the karate club?
#    And on Cora's largest piece, whose gap is 0.0036?
# 2. Plain $P^K$ has the gains $(1 - \lambda)^K$, which can be negative. What replaces
#    $1 - \lambda_1 / 2$ in step 4? Try it on two groups of three nodes, with all nine edges between
#    them.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 6` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-6). Next:
# [7. How much smoothing is right?](07_how_much_smoothing.py).
