# %% [markdown]
# # 5. The spectrum
#
# **What does propagation keep, and what does it throw away?**
#
# A sound is a sum of pure tones, and a tone control turns each of them up or down. A graph has pure
# tones too, and $P$ is a tone control. Seen this way, it is plain when propagation helps a
# classifier, and when it does harm.
#
# *You need:* [lesson 1](01_graphs_as_matrices.py) and [lesson 3](03_gcn_from_scratch.py).
# Eigenvectors are introduced here.
#
# ## Predict
#
# Drawn below are two signals on a path: a slope and a zigzag. Multiply each by $P$ five times.
# Which has shrunk more? By a little, or by a lot?
#
# And suppose that *every* edge of a graph joins two nodes of different classes. Does averaging over
# the neighbours then make the classes harder to tell apart?

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, fit, graph, models, plots
from minignn.course import draw, inner, matrices, panels, same, show, start_lesson
from minignn.datasets import generators

start_lesson()
path = generators.path(3)
slope, zigzag = np.array([1, 0, -1]), np.sqrt([3, 8, 3]) * [1, -1, 1]
left, right = panels(2, size=(8, 1.6))
draw(path, slope, ax=left, title="a slope")
draw(path, zigzag, ax=right, title="a zigzag")
plt.show()

# %% [markdown]
# ## By pencil
#
# With $s = 1/\sqrt 6$, the path has
#
# $$
# P = \begin{pmatrix} 1/2 & s & 0 \\ s & 1/3 & s \\ 0 & s & 1/2 \end{pmatrix},
# \qquad
# P \begin{pmatrix} 1 \\ 0 \\ -1 \end{pmatrix} = \begin{pmatrix} 1/2 \\ 0 \\ -1/2 \end{pmatrix}.
# $$
#
# The slope keeps its shape, and is only scaled. Such a vector is an **eigenvector**, and the factor
# is its **eigenvalue**. There are two more. It is usual to quote the eigenvalues $\lambda$ of the
# **Laplacian**, $L = I - P$, which has the same eigenvectors: $Pu = (1 - \lambda) u$ just when
# $Lu = \lambda u$.
#
# | eigenvector | $P$ scales it by | $\lambda$ |
# |---|---|---|
# | level: $(\sqrt 2, \sqrt 3, \sqrt 2)$ | $1$ | $0$ |
# | slope: $(1, 0, -1)$ | $1/2$ | $1/2$ |
# | zigzag: $(\sqrt 3, -\sqrt 8, \sqrt 3)$ | $-1/6$ | $7/6$ |
#
# The list of eigenvalues is the **spectrum**.

# %%
P = graph.propagation_matrix(path).toarray()
level = np.sqrt([2, 3, 2])
three = np.column_stack([level, slope, zigzag])
matrices({"P": P, "level, slope, zigzag": three, "P times each": P @ three})
assert same(P @ three, three * [1, 1 / 2, -1 / 6])
assert same(analysis.spectrum(path), [0, 1 / 2, 7 / 6])

# %% [markdown]
# ## Derive
#
# In this lesson every graph is undirected, so $P$ and $L$ are symmetric.
#
# ### Step 1. Every signal is a sum of eigenvectors
#
# We borrow one fact from linear algebra, the **spectral theorem**: a symmetric $n \times n$ matrix
# has $n$ eigenvectors $u_0, \dots, u_{n-1}$ of length 1, at right angles to each other. Make them
# the columns of $U$. The lengths and right angles say that $U^\top U = I$, so $U^\top$ is the
# inverse of $U$, and
#
# $$
# x = U U^\top x = \sum_k \hat x_k u_k, \qquad \hat x = U^\top x.
# $$
#
# $\hat x$ is the **graph Fourier transform** of $x$, and the $u_k$ are its **modes**. Lengths are
# kept, since $\hat x^\top \hat x = x^\top U U^\top x = x^\top x$. Below, each row of the last
# matrix adds up to that row of $x$.

# %%
L, I = analysis.laplacian(path).toarray(), np.eye(3)
eigenvalues, U = analysis.eigenpairs(path)
x = np.array([3.0, 1, 0])
x_hat = U.T @ x
matrices({"x": x, "U": U, "x_hat": x_hat, "x_hat[k] u_k, side by side": U * x_hat})
assert same(L @ U, U * eigenvalues) and same(U.T @ U, I)
assert same(U @ x_hat, x) and same(inner(x_hat, x_hat), inner(x, x))

# %% [markdown]
# ### Step 2. An eigenvalue measures roughness
#
# Let $y_i = x_i / \sqrt{d_i + 1}$. Then $x^\top x = \sum_i (d_i + 1) y_i^2$. And $x^\top P x$ is
# $y^\top \tilde A y$, which has one term for each loop and two for each edge:
# $\sum_i y_i^2 + 2 \sum_{\text{edges}} y_i y_j$. Subtract:
#
# $$
# x^\top L x = \sum_i d_i y_i^2 - 2 \sum_{\text{edges}} y_i y_j
# = \sum_{\text{edges}} (y_i - y_j)^2.
# $$
#
# The last step hands one of the $d_i$ copies of $y_i^2$ to each edge of node $i$. This sum is the
# **Dirichlet energy**. For a mode it is $u^\top L u = \lambda u^\top u = \lambda$. So a small
# $\lambda$ means that $y$ changes little along the edges, and we can call $\lambda$ a *frequency*.

# %%
i, j = [0, 1], [1, 2]  # the two ends of each edge
y = x / np.sqrt(path.sum(axis=1) + 1)
matrices({"y": y, "(y_i - y_j)² on each edge": (y[i] - y[j]) ** 2, "x.T L x": x @ L @ x})
assert same(x @ L @ x, np.sum((y[i] - y[j]) ** 2))
assert same([analysis.dirichlet_energy(u, path) for u in U.T], eigenvalues)

# %% [markdown]
# Here are three modes of the karate club. The smoothest that changes sign all but finds the club's
# split. In the roughest, the hubs are set against their own neighbours.

# %%
karate = datasets.load("karate")
frequencies, modes = analysis.eigenpairs(karate.adjacency)
for k, ax in zip((0, 1, 33), panels(3, size=(12, 3.9)), strict=True):
    draw(karate.adjacency, modes[:, k], ax=ax, title=f"mode {k}: λ = {abs(frequencies[k]):.2f}")
plt.show()

agree = np.sum((modes[:, 1] > 0) == karate.labels)
print(f"the sign of mode 1 gives the side of {max(agree, 34 - agree)} of the 34 members")
assert max(agree, 34 - agree) >= 32

# %% [markdown]
# ### Step 3. The frequencies lie between 0 and 2
#
# A sum of squares is not negative, so $\lambda \ge 0$. Now *add* the two expressions of step 2:
#
# $$
# x^\top (I + P) x = \sum_{\text{edges}} (y_i + y_j)^2 + 2 \sum_i y_i^2.
# $$
#
# For a mode the left side is $2 - \lambda$. The last sum is positive, so $\lambda \lt 2$. That sum
# comes from the loops. Without them $\lambda$ can reach 2, as it does on the path.

# %%
no_loops = analysis.spectrum(path, loops=False)
matrices({"the spectrum": [eigenvalues], "without loops": [no_loops]})
assert same(x @ (I + P) @ x, np.sum((y[i] + y[j]) ** 2) + 2 * np.sum(y**2))
assert same(no_loops, [0, 1, 2]) and frequencies[-1] < 2

# %% [markdown]
# ### Step 4. Propagation is a filter
#
# Each product with $P$ scales mode $k$ by $1 - \lambda_k$, so
#
# $$
# P^K x = \sum_k (1 - \lambda_k)^K \, \hat x_k u_k.
# $$
#
# Any map that scales each mode by some **gain** $g(\lambda_k)$ is called a **filter**. Here the
# gain is 1 at $\lambda = 0$, and by step 3 it is smaller in size everywhere else. It is usual to
# call this a **low-pass** filter. But notice that what it removes fastest is the *middle*, near
# $\lambda = 1$. Beyond that the gain grows again in size, and each step flips the sign.

# %%
gains = (1 - eigenvalues) ** 2
matrices(
    {"x_hat": x_hat, "gains": gains, "U (gains * x_hat)": U @ (gains * x_hat), "P² x": P @ P @ x}
)
assert same(P @ P @ x, U @ (gains * x_hat))
show(analysis.apply_filter)

lambdas = np.linspace(0, 2, 200)
curves = {f"K = {K}": analysis.gcn_filter(lambdas, K) for K in (1, 2, 8)}
(ax,) = panels(1, size=(6.5, 3.4))
plots.lines(
    lambdas, curves, ax=ax, xlabel="λ", ylabel="gain", title="More steps remove a wider band"
)
plt.show()

# %% [markdown]
# ### Step 5. A GCN without its ReLU is this filter
#
# Take the ReLU out of a two-layer GCN. The brackets can then be moved:
# $P (P X W_1) W_2 = P^2 X (W_1 W_2)$, and $W_1 W_2$ is just one matrix $W$. With $K$ layers,
#
# $$
# Z = P^K X W.
# $$
#
# This is the **simple graph convolution** (SGC): the fixed filter $(1 - \lambda)^K$ on each
# feature, and then a linear classifier. It lets us study propagation with nothing else in the way.

# %%
X = np.column_stack([x, [0, 0, 1]])
W1, W2 = np.array([[1.0, -1], [2, 1]]), np.array([[1.0, 0], [-1, 2]])
logits, _ = models.SGC(layers=2).forward({"W": W1 @ W2}, X, graph.propagation_matrix(path))
matrices({"P (P X W1) W2": P @ (P @ X @ W1) @ W2, "W1 W2": W1 @ W2, "SGC": logits})
assert same(logits, P @ (P @ X @ W1) @ W2)

# %% [markdown]
# ## Experiment: when does the filter help?
#
# The **homophily** of a graph is the share of its edges that join nodes of the same class. We draw
# random graphs with two classes, and turn it from 0 to 1. First, three small ones to look at.

# %%
angles = np.linspace(-1.1, 1.1, 8).repeat(2) + np.pi * np.tile([1, 0], 8)  # a class on each side
circle = np.column_stack([np.cos(angles), np.sin(angles)])
for homophily, ax in zip((0, 0.5, 1), panels(3, size=(11, 3.4)), strict=True):
    small = generators.block_model(16, 2, degree=5, homophily=homophily)
    draw(small.adjacency, 2 * small.labels - 1, ax=ax, positions=circle)
    ax.set_title(f"homophily {homophily}")
plt.show()

# %% [markdown]
# The large ones have 600 nodes, and all have the same noisy features. The noise is spread evenly
# over the modes, so the filter removes most of it. What matters is whether the *classes* survive.
# So we take the signal that is +1 on one class and -1 on the other, and see where in the spectrum
# it lies. Then we train SGC. The control is the same linear classifier with no graph.

# %%
homophilies = np.linspace(0, 1, 9)
graphs = {h: generators.block_model(600, 2, homophily=h) for h in homophilies}
classifiers = {"sgc": models.SGC(layers=2), "no graph": models.MLP(layers=1, dropout=0.0, lr=0.2)}
scores = {
    name: [100 * fit(model, data, epochs=100, progress=False).val_score for data in graphs.values()]
    for name, model in classifiers.items()
}

shares = {}
for h in (0, 0.5, 1):
    frequencies, modes = analysis.eigenpairs(graphs[h].adjacency)
    energy = (modes.T @ (2 * graphs[h].labels - 1)) ** 2
    below = [energy[frequencies <= top + 1e-9].sum() for top in lambdas]
    shares[f"homophily {h}"] = 100 * np.array(below) / energy.sum()

left, right = panels(2)
plots.lines(lambdas, shares, ax=left, xlabel="λ", ylabel="class signal below λ (%)")
left.set_title("Less homophily puts the classes at a higher λ")
left.legend(loc="upper left", bbox_to_anchor=(0, 0.92))
plots.lines(homophilies, scores, ax=right, xlabel="homophily", ylabel="validation accuracy (%)")
right.set_title("SGC fails in the middle, not at the ends")
plt.show()

sgc, no_graph = scores["sgc"], scores["no graph"][0]
print(f"SGC at homophily 0, 0.5 and 1: {sgc[0]:.0f}%, {sgc[4]:.0f}% and {sgc[8]:.0f}%")
print(f"no graph: {no_graph:.0f}%")
assert min(sgc[0], sgc[8]) > no_graph + 10 and sgc[4] < no_graph - 10
halfway = [lambdas[np.argmax(share >= 50)] for share in shares.values()]
assert halfway[0] > 1.7 and 0.7 < halfway[1] < 1.1 and halfway[2] < 0.1

# %% [markdown]
# At homophily 1 the classes lie at $\lambda = 0$, and at homophily 0 they lie near the top of the
# spectrum. Two steps keep both ends. At 0.5 the edges are drawn with no regard to class, the
# classes are spread over the middle like the noise, and they are filtered out with it.
#
# That holds for a few steps. By step 4, any gain but the one at $\lambda = 0$ dies away in the end.
# So try the other end of the range, with 64 steps. If SGC then fails, are the classes gone, or only
# faint? To find out, we also take away mode 0, magnify what is left, and classify that.

# %%
deep = {h: fit(models.SGC(layers=64), graphs[h], progress=False).val_score for h in (0, 0.875, 1)}
print("64 steps:", ", ".join(f"{score:.0%} at homophily {h}" for h, score in deep.items()))
assert max(deep[0], deep[0.875]) < 0.6 and deep[1] > 0.95

for h in (0, 0.875):
    frequencies, modes = analysis.eigenpairs(graphs[h].adjacency)
    H_hat = (1 - frequencies[:, None]) ** 64 * (modes.T @ graphs[h].features)
    rest = modes[:, 1:] @ H_hat[1:]
    size = np.linalg.norm(rest) / np.linalg.norm(H_hat)
    magnified = replace(graphs[h], features=rest / rest.std())
    score = fit(classifiers["no graph"], magnified, epochs=100, progress=False).val_score
    print(f"homophily {h}: the rest is {size:.0e} of the whole, and magnified it gives {score:.0%}")
    assert size < 1e-4 and score > 0.95

# %% [markdown]
# SGC survives only at homophily 1, where no edge joins the two classes. In the other two graphs the
# classes are still there, but they are far too faint beside mode 0 for training to find. So a *few*
# steps of propagation are a bet that **the neighbours say something about a node's class**. They
# need not share it.
#
# ## Your prediction
#
# The zigzag, by a lot. Five steps divide the slope by $2^5 = 32$, and the zigzag by $6^5 = 7776$.
# In the end only the level mode is left, and the next lesson is about that.

# %%
after = np.linalg.matrix_power(P, 5) @ three
matrices({"level, slope, zigzag": three, "after five steps": after}, digits=4)
assert same(after, three / [1, 32, -7776])

# %% [markdown]
# And with two classes and a few steps, edges that always cross make the task *easier*: if all your
# neighbours are of one class, you are of the other. With many classes, "not my class" says much
# less, as exercise 3 shows.
#
# ## Exercises
#
# 1. Write $(1, 0, 0)$ as a sum of the path's three eigenvectors, and so find $P^K (1, 0, 0)$.
# 2. Use step 2 to show that the eigenvalue 0 occurs once for each connected piece of a graph.
# 3. Repeat the experiment with five classes. At which homophily do the edges now say nothing? Does
#    SGC still gain at homophily 0?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 5` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-5). Next: [6. Over-smoothing](06_over_smoothing.py).
