# %% [markdown]
# # 4. The spectrum
#
# **What does propagation keep, and what does it throw away?**
#
# A sound is a sum of pure tones, and a tone control turns each of them up or down. A graph has pure
# tones too, and $P$ is a tone control. Seen this way, three well-known models turn out to be three
# steps of one simplification.
#
# *You need:* [lesson 1](01_graphs_as_matrices.py) and [lesson 3](03_gcn_from_scratch.py).
# Eigenvectors are introduced here.
#
# ## Predict
#
# ```
# 0 --- 1 --- 2
# ```
#
# Here are two signals on this path: a slope, $(1, 0, -1)$, and a zigzag, about $(1, -1.6, 1)$.
# Multiply each by $P$ five times. Which has shrunk more? By a little, or by a lot?

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, fit, graph, models, plots
from minignn.course import inner, panels, same, show, start_lesson
from minignn.datasets import generators
from minignn.models.cheb import chebyshev

power = np.linalg.matrix_power
rng = np.random.default_rng(0)

start_lesson()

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
path = generators.path(3)
P_path = graph.propagation_matrix(path).toarray()
level, slope, zigzag = np.sqrt([2, 3, 2]), np.array([1, 0, -1]), np.sqrt([3, 8, 3]) * [1, -1, 1]
assert same(P_path @ level, level) and same(P_path @ slope, slope / 2)
assert same(P_path @ zigzag, -zigzag / 6)
assert same(analysis.spectrum(path), [0, 1 / 2, 7 / 6])

# %% [markdown]
# ## Derive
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
# kept, since $\hat x^\top \hat x = x^\top U U^\top x = x^\top x$. We check on the karate club.

# %%
A = datasets.load("karate").adjacency
P, L, I = graph.propagation_matrix(A).toarray(), analysis.laplacian(A).toarray(), np.eye(34)
eigenvalues, U = analysis.eigenpairs(A)
x = rng.standard_normal(34)
x_hat = analysis.fourier(x, U)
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
# $\lambda$ means that neighbours agree, and we can call $\lambda$ a *frequency*.

# %%
i, j = np.triu(A.toarray()).nonzero()  # each edge once
y = x / np.sqrt(A.sum(axis=1) + 1)
assert same(x @ L @ x, np.sum((y[i] - y[j]) ** 2))
assert same([analysis.dirichlet_energy(u, A) for u in U.T], eigenvalues)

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
assert same(x @ (I + P) @ x, np.sum((y[i] + y[j]) ** 2) + 2 * np.sum(y**2))
assert same(eigenvalues[0], 0) and eigenvalues[-1] < 2
assert same(analysis.spectrum(path, loops=False), [0, 1, 2])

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
# gain is 1 at $\lambda = 0$, and by step 3 it is smaller in size everywhere else.

# %%
assert same(power(P, 5) @ x, U @ ((1 - eigenvalues) ** 5 * x_hat))
show(analysis.apply_filter)

# %% [markdown]
# ### Step 5. A polynomial filter needs no eigenvectors
#
# We would like to *learn* the gain, but finding $U$ takes about $n^3$ operations. There is a way
# round. Since $L^j u = \lambda^j u$, the matrix $\sum_j \theta_j L^j$ is the filter with gain
# $\sum_j \theta_j \lambda^j$. A polynomial of degree $K$ takes just $K$ sparse products.

# %%
by_modes = analysis.apply_filter(x, A, lambda lam: 1 - 3 * lam + 2 * lam**2)
assert same(by_modes, x - 3 * L @ x + 2 * L @ (L @ x))

# %% [markdown]
# ### Step 6. ChebNet
#
# Plain powers are awkward to learn with, as they differ so much in size. The **Chebyshev
# polynomials** all stay between $-1$ and 1 when $t$ does:
#
# $$
# T_0(t) = 1, \qquad T_1(t) = t, \qquad T_k(t) = 2t \, T_{k-1}(t) - T_{k-2}(t).
# $$
#
# The reason is that $\cos k\phi = 2 \cos\phi \, \cos (k-1)\phi - \cos (k-2)\phi$ is the same
# recurrence, so $T_k(\cos \phi) = \cos k\phi$.
#
# ChebNet uses no loops. Its Laplacian is $I - N$, with $N = D^{-1/2} A D^{-1/2}$, and has its
# spectrum in $[0, 2]$. Taking away $I$ leaves $-N$, whose spectrum is in $[-1, 1]$. The filter is
# $\sum_k \theta_k T_k(-N) \, x$.

# %%
N, theta = graph.normalise(A), np.array([0.5, -1, 2])
filtered, _ = chebyshev(np.outer(x, theta), L=-N, order=2)
assert same(filtered[:, 0], theta[0] * x + theta[1] * (-N @ x) + theta[2] * (2 * N @ (N @ x) - x))

phi = np.linspace(0, np.pi, 8)
T3, _ = chebyshev(np.tile([0.0, 0, 0, 1], (8, 1)), L=np.diag(np.cos(phi)), order=3)
assert same(T3[:, 0], np.cos(3 * phi))

# %% [markdown]
# ### Step 7. From ChebNet to GCN
#
# Stop at degree 1, which leaves $\theta_0 x - \theta_1 N x$. Then tie the two weights together,
# $\theta_0 = -\theta_1 = \theta$:
#
# $$
# \theta \, (I + N) \, x.
# $$
#
# This is the "loops last" matrix of lesson 1, and now we can see why it blew up: its largest
# eigenvalue is 2. The renormalisation trick replaces it with $P$, whose largest is 1. With many
# features, the weight $\theta$ becomes a matrix, and we have the GCN layer $PXW$.

# %%
filtered, _ = chebyshev(np.outer(x, [0.7, -0.7]), L=-N, order=1)
assert same(filtered[:, 0], 0.7 * (I + N) @ x)
assert same(np.linalg.eigvalsh(I + N)[-1], 2) and same(np.linalg.eigvalsh(P)[-1], 1)

# %% [markdown]
# ### Step 8. From GCN to SGC
#
# Take the ReLU out of a two-layer GCN. The brackets can then be moved:
# $P (P X W_1) W_2 = P^2 X (W_1 W_2)$, and $W_1 W_2$ is just one matrix $W$. With $K$ layers,
#
# $$
# Z = P^K X W.
# $$
#
# This is the **simple graph convolution** (SGC): the fixed filter $(1 - \lambda)^K$, and then a
# linear classifier.

# %%
X, W1, W2 = rng.standard_normal((34, 5)), rng.standard_normal((5, 4)), rng.standard_normal((4, 2))
logits, _ = models.SGC(layers=2).forward({"W": W1 @ W2}, X, graph.propagation_matrix(A))
assert same(logits, P @ (P @ X @ W1) @ W2)

# %% [markdown]
# ## Experiment: when is it wise to keep the low frequencies?
#
# First, look at some modes. On a long path they are waves, like those of a string. Beside them are
# the gains of $P^K$.

# %%
left, right = panels(2)
frequencies, modes = analysis.eigenpairs(generators.path(40))
waves = {f"λ = {frequencies[k]:.3f}": modes[:, k] for k in (0, 1, 6)}
plots.lines(np.arange(40), waves, ax=left, xlabel="node", ylabel="value", legend=False)
left.set(title="A larger λ is a faster wave", ylim=(-0.25, 0.38))
left.legend(ncols=3, loc="upper center", columnspacing=0.8, handlelength=1)

lam = np.linspace(0, eigenvalues[-1], 200)
gains = {f"K = {K}": analysis.gcn_filter(lam, K) for K in (1, 2, 8, 32)}
plots.lines(lam, gains, ax=right, xlabel="λ, over the karate club's range", ylabel="gain")
right.set_title("More steps keep a narrower band")
plt.show()

# %% [markdown]
# Such a **low-pass** filter helps if the classes are smooth over the graph and the noise is not. We
# test that on two random graphs with three classes and equally noisy features. In one, 90% of the
# edges join nodes of the same class. That share is called the **homophily**. In the other it is a
# third, which is what chance would give.

# %%
depths, scores, shares = [1, 2, 4, 8, 16], {}, {}
lam = np.linspace(0, 1.5, 200)
for homophily in (0.9, 1 / 3):
    name = f"homophily {homophily:.2f}"
    data = generators.block_model(450, 3, homophily=homophily)
    frequencies, modes = analysis.eigenpairs(data.adjacency)
    classes = np.eye(3)[data.labels] - 1 / 3  # a centred signal for each class
    energy = np.sum(analysis.fourier(classes, modes) ** 2, axis=1)
    shares[name] = [100 * energy[frequencies <= top].sum() / energy.sum() for top in lam]
    runs = [fit(models.SGC(layers=K), data, progress=False) for K in depths]
    scores[name] = [100 * run.val_score for run in runs]
no_graph = 100 * fit(models.MLP(layers=1), data, epochs=100, lr=0.2, progress=False).val_score

left, right = panels(2)
plots.lines(lam, shares, ax=left, xlabel="λ", ylabel="share of class signal below λ (%)")
left.set_title("Homophily puts the classes at low λ")
plots.against_depth(depths, scores, ax=right, xlabel="steps K", ylabel="validation accuracy (%)")
right.axhline(no_graph, color="black", linestyle=":", label="no graph")
right.set_title("Only then does SGC gain from the graph")
right.legend()
plt.show()

smooth, rough = scores.values()
print(f"K = 2: {smooth[1]:.0f}% with homophily, {rough[1]:.0f}% without. No graph: {no_graph:.0f}%")
assert smooth[1] > no_graph + 10 and rough[1] < no_graph - 10

# %% [markdown]
# Propagation is a bet that neighbours are alike. When they are not, it filters out the answer.
#
# ## Your prediction
#
# The zigzag, by a lot. Five steps divide the slope by $2^5 = 32$, and the zigzag by $6^5 = 7776$.
# In the end only the level mode is left, and the next lesson is about that.

# %%
assert same(power(P_path, 5) @ slope, slope / 32)
assert same(power(P_path, 5) @ zigzag, -zigzag / 7776)

# %% [markdown]
# ## Exercises
#
# 1. Write $(1, 0, 0)$ as a sum of the path's three eigenvectors, and so find $P^K (1, 0, 0)$.
# 2. Use step 2 to show that the eigenvalue 0 occurs once for each connected piece of a graph.
#
# These mark themselves, with `python tutorials/mark.py 4`.
#
# - Write the backward pass: [chebyshev](exercises/write_chebyshev.py).
# - Find the bug: [high_pass](exercises/debug_high_pass.py).
#
# [Answers](solutions/README.md#lesson-4). Next: [5. Over-smoothing](05_over_smoothing.py).
