# %% [markdown]
# # 11. Why the identity trains
#
# **Why can gradient descent train many layers near the identity, and not many random ones?**
#
# GCNII's authors take identity mapping from Hardt and Ma (2017), who gave two reasons for it. Near
# the identity, descent has nowhere to get stuck. And a deep network need not go far from the
# identity. We prove the first for a network with no ReLU, and the second for a simple target. Then
# we put the graph in, and ask how much of GCNII's ablation this explains.
#
# *You need:* the modes of [lesson 5](05_the_spectrum.py), PPNP from
# [lesson 9](09_initial_residual.py), and singular values from [lesson 10](10_gcnii.py).
#
# ## Predict
#
# The smallest deep network multiplies its input by $a$, and then by $b$. We want it to double the
# input. Here is its loss, written without the identity and with it:
#
# $$
# \ell = (ab - 2)^2, \qquad \ell = \big( (1 + a)(1 + b) - 2 \big)^2.
# $$
#
# The first has a point where the gradient is zero, though the loss is not. Does the second have
# one? And with 64 factors in place of two, must each weight be larger or smaller?

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, fit, graph, models, plots
from minignn.analysis import deep_linear
from minignn.course import inner, matrices, numerical_gradient, panels, same, show, start_lesson

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# Weights start small, and weight decay keeps them small. So start at $a = b = 0$.
#
# - **Without the identity,** $da = 2 (ab - 2) \, b$ and $db = 2 (ab - 2) \, a$. Each weight's
#   gradient is multiplied by the other weight, so both are 0. The loss stays at 4 for ever.
# - **With it,** $da = 2 \big( (1 + a)(1 + b) - 2 \big) (1 + b) = -2$, and so is $db$. A step with
#   the learning rate 0.1 goes to $a = b = 0.2$. The loss falls from 1 to $(1.44 - 2)^2 = 0.3136$.
#
# A point with no gradient is a **critical point**. This one is a **saddle**: the loss falls along
# $a = b$, and rises along $a = -b$. Below, the dots are 20 steps of descent from $a = b = 0$.


# %%
def descend_two_numbers(shift):
    """Rows of (a, b, loss), for the loss ((shift + a)(shift + b) - 2)²."""
    a, b, rows = 0.0, 0.0, []
    for _ in range(21):
        error = (shift + a) * (shift + b) - 2
        rows.append((a, b, error**2))
        a, b = a - 0.1 * 2 * error * (shift + b), b - 0.1 * 2 * error * (shift + a)
    return np.array(rows)


view = {"projection": "3d", "computed_zorder": False, "elev": 38, "azim": -35}
_, axes = plt.subplots(1, 2, figsize=(10, 4.4), subplot_kw=view, layout="constrained")
a, b = np.meshgrid(np.linspace(-2, 2, 81), np.linspace(-2, 2, 81))
titles = "Without the identity, 0 is the saddle", "With it, 0 is on a slope"
for shift, (ax, title) in enumerate(zip(axes, titles, strict=True)):
    height = np.log1p(((shift + a) * (shift + b) - 2) ** 2)
    ax.plot_surface(a, b, height, cmap="Blues_r", vmax=5, linewidth=0, antialiased=False)
    route = descend_two_numbers(shift)
    ax.plot(route[:, 0], route[:, 1], np.log1p(route[:, 2]), "o-", color="C1")
    ax.set(title=title, xlabel="a", ylabel="b", zlabel="ln(1 + loss)", zticks=[0, 2, 4])
    ax.set(xticks=[-2, -1, 0, 1, 2], yticks=[-2, -1, 0, 1, 2])
    ax.set_box_aspect(None, zoom=0.9)
plt.show()
assert same(descend_two_numbers(0)[:, 2], 4)
assert same(descend_two_numbers(1)[1], [0.2, 0.2, 0.3136]) and route[-1, 2] < 1e-6

# %% [markdown]
# ## Derive
#
# ### Step 1. A deep linear network
#
# Now take $K$ square matrices, $M_l = I + V_l$, with nothing between them. The network outputs
# $X M_1 \cdots M_K$, and should output $XT$, for some **target** matrix $T$. Write
# $E = M_1 \cdots M_K - T$ for the error in the product, and $\Sigma = X^\top X$. Then
#
# $$
# \ell = \lVert XE \rVert^2 = \langle E, \Sigma E \rangle, \qquad dE = 2 \, \Sigma E.
# $$
#
# The gradient is rule 2, applied to $XE$. One matrix could do all that this network does, but the
# product is harder to *train*.

# %%
X, T, I = np.array([[1.0, 0], [1, 1], [0, 2]]), np.array([[2.0, 1], [0, 1]]), np.eye(2)
Vs = np.array([[[0.2, 0.1], [0, 0]], [[0, 0], [-0.2, 0.1]], [[0.1, 0], [0.1, -0.2]]])
M1, M2, M3 = Ms = I + Vs
Sigma, E = X.T @ X, M1 @ M2 @ M3 - T


def loss_of(Ms):
    return length(X @ np.linalg.multi_dot(Ms) - X @ T) ** 2


loss, dE = inner(E, Sigma @ E), 2 * Sigma @ E
matrices(M1=M1, M2=M2, M3=M3, T=T)
matrices(Sigma=Sigma, E=E, dE=dE, loss=loss)
assert same(loss, loss_of(Ms)) and same(dE, numerical_gradient(lambda E: length(X @ E) ** 2, E))

# %% [markdown]
# ### Step 2. The gradient of a product
#
# $M_l$ has some factors on its left, and some on its right. By rule 2, each group is transposed,
# and stays on its side:
#
# $$
# dM_l = (M_1 \cdots M_{l-1})^\top \, dE \, (M_{l+1} \cdots M_K)^\top.
# $$
#
# As $I$ is a constant, $dV_l = dM_l$. Just as with two numbers, each layer's gradient is multiplied
# by *all the other layers*. If every $M_l$ is a hundredth of $I$, the gradient has the factor
# $0.01^{K-1}$. So around $M = 0$ the loss is flat, and flatter with every layer.

# %%
dMs = np.array([dE @ (M2 @ M3).T, M1.T @ dE @ M3.T, (M1 @ M2).T @ dE])
matrices(dM1=dMs[0], dM2=dMs[1], dM3=dMs[2])
assert same(dMs, numerical_gradient(loss_of, Ms))
assert same(dMs, deep_linear.product_loss(Ms, Sigma=Sigma, T=T)[1]())
show(deep_linear.product_loss)

# %% [markdown]
# ### Step 3. Near the identity, no layer can erase the gradient
#
# Suppose that no $V_l$ stretches a row by more than $\rho$. That is, $s(V_l) \le \rho$, and let
# $\rho \lt 1$. For a row $h$, the length of $hM_l = h + hV_l$ is then at least
# $(1 - \rho) \lVert h \rVert$. The same holds for $M_l^\top$, and for columns. In step 2, $dE$
# meets $K - 1$ such matrices, so
#
# $$
# \lVert dM_l \rVert \ \ge \ (1 - \rho)^{K-1} \, \lVert dE \rVert.
# $$

# %%
K, rho = len(Vs), max(length(V, 2) for V in Vs)
lengths, floor = length(dMs, axis=(1, 2)), (1 - rho) ** (K - 1) * length(dE)
matrices({"rho": rho, "length of each dM": lengths, "their floor": floor})
assert rho < 1 and np.all(lengths >= floor)

# %% [markdown]
# ### Step 4. Hardt and Ma's bound
#
# It remains to compare $dE$ with the loss. $\Sigma$ is symmetric, and no eigenvalue of it is
# negative. Call the smallest $\lambda_{\min}$. Split $E$ along the eigenvectors of $\Sigma$, and
# let the part with the eigenvalue $\lambda_i$ have the length $e_i$. Then
#
# $$
# \lVert dE \rVert^2 = 4 \sum_i \lambda_i^2 e_i^2 \ \ge \ 4 \lambda_{\min} \sum_i \lambda_i e_i^2
# = 4 \lambda_{\min} \, \ell.
# $$
#
# Square step 3, put this in, and add up the $K$ layers:
#
# $$
# \sum_l \lVert dM_l \rVert^2 \ \ge \ 4 K \, (1 - \rho)^{2K - 2} \, \lambda_{\min} \, \ell.
# $$
#
# If the columns of $X$ are independent, $\lambda_{\min} \gt 0$. Then **wherever $\rho \lt 1$, the
# gradient is zero only if the loss is.** That region has no saddle and no false minimum.
#
# The bound cannot be improved. It is an equality when $\Sigma = I$ and every $M_l = (1 - \rho) I$.

# %%
bound = 4 * K * (1 - rho) ** (2 * K - 2) * np.linalg.eigvalsh(Sigma)[0] * loss
assert same(bound, deep_linear.hardt_ma_bound(Ms, Sigma=Sigma, T=T))

worst = np.array([0.7 * I] * K)
d_worst = deep_linear.product_loss(worst, Sigma=I, T=T)[1]()
squares = [inner(dMs, dMs), inner(d_worst, d_worst)]
bounds = [bound, deep_linear.hardt_ma_bound(worst, Sigma=I, T=T)]
matrices({"squared gradient: ours, and the worst case": squares, "the bound": bounds})
assert squares[0] > bounds[0] > 0 and same(squares[1], bounds[1])

# %% [markdown]
# ### Step 5. Small weights are enough
#
# That would be little use if the answer lay outside the region. Let $T$ be symmetric, with
# positive eigenvalues $t_i$. Share it equally among the layers: each $M_l$ has the eigenvectors of
# $T$, and the eigenvalues $t_i^{1/K}$. Those of $V_l$ are
#
# $$
# t_i^{1/K} - 1 = e^{(\ln t_i) / K} - 1 \ \approx \ \frac{\ln t_i}{K}.
# $$
#
# So $\rho \approx c / K$, where $c$ is the largest $\lvert \ln t_i \rvert$. **The deeper the
# network, the smaller its weights can be.** Hardt and Ma prove this, with a larger $c$, for any $T$
# with a positive determinant. It rescues the bound, too. The factor $(1 - \rho)^{2K-2}$ looks
# exponentially small, but with $\rho = c / K$ it tends to the constant $e^{-2c}$.

# %%
T = np.array([[2.0, 1], [1, 2]])
t, U = np.linalg.eigh(T)
K = np.array([2, 8, 32, 128])
roots = [U @ np.diag(t ** (1 / k)) @ U.T for k in K]
rho = np.array([length(M - I, 2) for M in roots])
factor = (1 - rho) ** (2 * K - 2)
matrices({"K": K, "rho": rho, "K rho": K * rho, "ln 3": np.log(3), "the bound's factor": factor})
assert all(same(np.linalg.matrix_power(M, k), T) for M, k in zip(roots, K, strict=True))
assert same(K[-1] * rho[-1], np.log(3), 0.01) and same(factor[-1], 1 / 9, 0.01)

# %% [markdown]
# GCNII builds such sizes in. Its $M_l = (1 - \beta_l) I + \beta_l W_l$ has
# $V_l = \beta_l (W_l - I)$, and $\beta_l = \ln(\kappa / l + 1)$ is just under $\kappa / l$. So
# while $W_l$ is of ordinary size, $V_l$ is of size $1 / l$. That is not quite $1 / K$: the early
# layers get more, and need not know how many follow. The $\beta_l$ add up to at most
# $\kappa \, (1 + \ln K)$, where sizes of $1 / K$ would add up to a constant.

# %%
betas = np.array([models.GCNII(lam=0.5).coefficients(l)[1] for l in range(1, 129)])
total, ceiling = np.cumsum(betas)[K - 1], 0.5 * (1 + np.log(K))
matrices({"K": K, "K times the last β": K * betas[K - 1], "sum of β": total, "at most": ceiling})
assert same(128 * betas[-1], 0.5, 0.01) and np.all(total <= ceiling)

# %% [markdown]
# ### Step 6. The features set the pace
#
# The bound has one more factor, $\lambda_{\min}$. If that is small, why not scale $X$ up, or raise
# the learning rate $\eta$? Near the identity, every $dM_l \approx 2 \Sigma E$, and the changes of
# the $K$ layers add up. So one step multiplies the part of $E$ with the eigenvalue $\lambda_i$ by
#
# $$
# 1 - 2 K \eta \lambda_i.
# $$
#
# The largest eigenvalue limits the rate: we need $K \eta \lambda_{\max} \lt 1$, or its part grows.
# At half that limit, the slowest part is multiplied by $1 - \lambda_{\min} / \lambda_{\max}$. The
# ratio $\lambda_{\max} / \lambda_{\min}$ is the **condition number** of $\Sigma$. After that many
# steps, about $1 / e$ of the slowest part is still left. Scaling $X$ does not change the ratio.


# %%
def error_left(condition, *, scale=1.0, share_of_limit=0.5):
    """The share left of each part of E, after as many steps as the condition number."""
    Sigma, lr = scale * np.diag([1, 1 / condition]), share_of_limit / (8 * scale)
    Ms, _ = deep_linear.descend(np.array([I] * 8), Sigma=Sigma, T=1.01 * I, lr=lr, steps=condition)
    return np.abs(np.diag(np.linalg.multi_dot(Ms)) - 1.01) / 0.01


left = {f"condition {c}": error_left(c) for c in (100, 1000)}
left["the same, X times 100"] = error_left(1000, scale=1e4)
too_fast = error_left(1000, share_of_limit=1.1)
matrices({**left, "past the limit": too_fast})  # the fast part is above, and the slow part below
assert all(same(parts, [0, 1 / np.e], 0.03) for parts in left.values()) and too_fast[0] > 1

# %% [markdown]
# ### Step 7. Put the graph in
#
# With $\alpha = 0$ and no ReLU, GCNII's layers compute $P^K H_0 \, M_1 \cdots M_K$. That is our
# network, with $X = P^K H_0$, so all of the above holds. But on a connected graph, smoothing turns
# every column of $X$ towards one vector. The columns become nearly dependent, and the condition
# number grows exponentially with $K$. The identity can do nothing about that.
#
# The initial residual can. With every $M_l = I$, the layers tend to the PPNP of
# [lesson 9](09_initial_residual.py). That multiplies the mode with the eigenvalue $\lambda$ of $L$
# by $\alpha / (\alpha + (1 - \alpha) \lambda)$. As $\lambda$ lies from 0 to 2, this lies from
# $\alpha / (2 - \alpha)$ to 1. So with $\alpha = 0.1$, no signal is shrunk more than 19 times as
# much as another. $\Sigma$ holds squared lengths, so in the limit its condition number has grown
# by a factor of at most $19^2 = 361$.
#
# Here are 16 features of an untrained first layer, from three seeds, on Cora's largest component.
# They are all positive, so the columns are alike from the start. The control subtracts each
# column's mean.

# %%
cora = datasets.load("cora")
nodes = analysis.components(cora.adjacency)[0]
P = graph.propagation_matrix(cora.adjacency)
(ax,) = panels(1, size=(7, 3.6))
for seed in range(3):
    H0 = np.maximum(cora.features @ np.random.default_rng(seed).standard_normal((1433, 16)), 0)
    kept, ruined, centred = (
        deep_linear.conditioning(H, P=P[nodes][:, nodes], alpha=alpha, layers=128)
        for H, alpha in [(H0[nodes], 0.1), (H0[nodes], 0), (H0[nodes] - H0[nodes].mean(axis=0), 0)]
    )
    for colour, numbers in enumerate([kept, ruined, centred]):
        ax.semilogy(numbers, color=f"C{colour}", linewidth=1.2)
    whole = deep_linear.conditioning(H0, P=P, alpha=0, layers=64)[64]
    print(f"at 64 layers: {kept[64]:.0f} with the residual, and {ruined[64]:.0f} without", end=" ")
    print(f"({centred[64]:.0f} if centred, and {whole:.0f} on the whole graph)")
    assert kept[128] < 1.01 * kept[64] < 361 * kept[0] and ruined[64] > 100 * kept[64]
    assert centred[128] > 10 * centred[64] and max(centred[64], whole) < 1000
ax.set(title="Smoothing ruins the conditioning, and the residual limits the harm")
ax.set(xlabel="layers", ylabel="condition number of Σ")
ax.legend(["α = 0.1", "α = 0", "α = 0, centred"])
plt.show()

# %% [markdown]
# Centring buys some layers, but the number still climbs. With the residual it levels off.
#
# On the whole of Cora it is still under 1,000 at 64 layers, since each small component is smoothed
# to a row of its own. That does not help to tell apart the 92% of nodes in the largest.
#
# **Here the theorem stops.** It is about a linear network with $\alpha = 0$, a squared error, and
# plain gradient descent. With $\alpha \gt 0$ the output is a sum of products of every length, and
# no longer one product. GCNII also has ReLUs, dropout, decay, the cross-entropy and Adam. For
# GCNII, steps 1 to 7 are a guess at what matters, and a guess must be tested.
#
# ## Experiment: what does the theory explain?
#
# ### The linear network
#
# First, the network of the theorem. We take $\Sigma = I$, and compare the identity with a start of
# random entries. Three dull things could make the identity win, so we rule them out.
#
# - *It starts nearer the answer.* So the target is far from $I$, with random rotations in it.
# - *The random start is too large or too small.* So it keeps a row's length, on average.
# - *The learning rate suits it.* So every run gets the best of six, from $0.002 / K$ to $2 / K$.
#
# The proof used only that no layer shrinks any row by much. So the third start is a **reflection**,
# which shrinks none: the identity, with one 1 changed to $-1$. We try eight seeds, at width 8.

# %%
depths, trained, sizes, squeezed = [2, 8, 32], {}, {}, []
for K, ax in zip(depths, panels(3, size=(11, 3.4)), strict=True):
    for seed in range(8):
        T, starts = deep_linear.random_problem(K, d=8, seed=seed)
        for colour, (start, Ms) in enumerate(starts.items()):
            Ms, losses = deep_linear.tuned_descent(Ms, T=T, steps=500)
            ax.semilogy(losses, color=f"C{colour}", linewidth=1)
            trained.setdefault(start, dict.fromkeys(depths, 0))[K] += losses[-1] < 1e-3
            if start == "identity":
                sizes.setdefault(K, []).append(length(Ms - np.eye(8), 2, axis=(1, 2)).max())
                if losses[-1] >= 1e-3:
                    squeezed.append(length(np.linalg.multi_dot(Ms), -2))  # least singular value
    ax.set(title=f"{K} layers", xlabel="steps", ylabel="loss", ylim=(1e-6, 100))
ax.figure.legend(ax.lines[:3], starts, loc="outside upper center", ncols=3)
plt.show()

counts = {start: np.array(list(by_depth.values())) for start, by_depth in trained.items()}
print("runs of 8 that reach a loss of 0.001:")
matrices({"K": depths, **counts})
rho = np.array([np.median(sizes[K]) for K in depths])
matrices({"K": depths, "median rho, after training from I": rho, "K rho": depths * rho}, digits=2)
print("the product's least singular value, in the slow runs from I:", np.round(squeezed, 3))
assert min(counts["identity"]) > 4 and same(counts["one reflection"][1:], 0)
assert same(counts["random entries"], [8, 0, 0]) and np.median(squeezed) < 0.1
assert 3 < rho[1] / rho[2] < 5  # 1 / K would give 4, and 1 / √K only 2

# %% [markdown]
# With two layers, every start trains. With 8 or 32, only the identity does in these 500 steps, and
# not always. The weights that it finds shrink nearly as fast as $1 / K$, unasked.
#
# In its slow runs, the product has squeezed some direction almost to nothing, and the gradient in
# that direction with it. The bound allows this. It promises a large gradient only while $K \rho$ is
# small, and these targets take $K \rho$ to about 5.
#
# The reflection *must* squeeze one. Its determinant is negative and the target's is positive, so on
# the way the product becomes singular, and a deep one stalls there. What survives is this:
# **descent usually trains these networks from the identity, if the target's determinant is
# positive.** Keeping each row's length is not enough, on average or even exactly. Random rotations
# would do as well: in turned axes, they *are* the identity start, with a rotated target.
#
# ### The recorded ablation
#
# The theory suggests that a deep GCNII needs both ingredients: the identity for the factor
# $(1 - \rho)^{2K-2}$, and the residual for $\lambda_{\min}$. It is a theory of *training*, so it
# says that with either one missing, a deep network should fail even on its training nodes.
#
# These are the measured means of the [longer ablation](../docs/results/ablation.md), from three
# runs or more on Cora's standard split. The two networks with no identity had almost no weight
# decay, as they learn nothing with GCNII's.

# %%
RECORDED_ON_CORA = {  # accuracy (%) at 2, 4, 8, 16, 32 and 64 layers
    "training": {
        "both": [100, 100, 99, 99, 99, 98],
        "identity only": [100, 97, 83, 37, 18, 14],
        "residual only": [100, 100, 100, 100, 100, 100],
        "neither": [100, 100, 82, 14, 14, 14],
    },
    "test": {
        "both": [82, 83, 84, 84, 85, 85],
        "identity only": [82, 81, 72, 39, 20, 20],
        "residual only": [79, 77, 73, 70, 74, 71],
        "neither": [76, 74, 53, 20, 32, 32],
    },
}
for ax, (part, rows) in zip(panels(2), RECORDED_ON_CORA.items(), strict=True):
    plots.against_depth([2, 4, 8, 16, 32, 64], rows, ax=ax, legend=part == "training")
    ax.set(title=f"Recorded on Cora's {part} nodes", ylabel="accuracy (%)", ylim=(0, 105))
plt.show()
fails_to_train = {name for name, row in RECORDED_ON_CORA["training"].items() if row[-1] < 90}
assert fails_to_train == {"identity only", "neither"}

# %% [markdown]
# On Cora, three rows are as the theory suggests. **"Residual only" is not.** It fits the training
# nodes at 64 layers, and loses only on new nodes. The residual gives $H_0$ a route to the output
# through the last layer alone, so that network need not train a long product. A bound on the
# gradient says nothing about new nodes, so it does not explain what the identity adds here.
#
# ### Is it the conditioning that stops "identity only"?
#
# That row fits the theory, but it has a duller explanation. Dropout removes 60% of the entries
# before every layer, and with no residual nothing puts them back. We can tell the two apart. With
# no edges $P = I$, so nothing is smoothed, and if conditioning is the whole cause, the network will
# train. We try 32 narrow layers, with and without the edges and the dropout. There is no weight
# decay and no early stopping, so neither can be to blame. We score the 140 training nodes, where
# guessing gets 14%.

# %%
split = cora.splits[0]
with_edges = replace(cora, splits=[replace(split, val=split.val[:0])])
no_edges = replace(with_edges, adjacency=0 * cora.adjacency)
no_decay = {"weight_decay": 0.0, "layer_decay": 0.0}
deep = models.GCNII(layers=32, hidden=16, lr=0.02, epochs=120, initial_residual=False, **no_decay)
trials = {
    "smoothing and dropout": (deep, with_edges),
    "dropout alone": (deep, no_edges),
    "no smoothing, no dropout": (replace(deep, dropout=0.0), no_edges),
    "smoothing alone": (replace(deep, dropout=0.0), with_edges),
    "the same, at 3 times the rate": (replace(deep, dropout=0.0, lr=0.06), with_edges),
    "both, but with the residual": (replace(deep, initial_residual=True), with_edges),
}
fitted = {}
for name, (model, data) in trials.items():
    fitted[name] = [fit(model, data, seed=seed, progress=False).train_score for seed in range(3)]
    print(f"{name:30}", *(f"{score:5.0%}" for score in fitted[name]), " for three seeds")
baseline, dropped, neither, smoothed, faster, cured = map(np.mean, fitted.values())
assert dropped < 0.25 and dropped < baseline < 0.5
assert baseline < smoothed < 0.85 and faster < 0.93 and min(neither, cured) > 0.97

# %% [markdown]
# The dull explanation is enough. With no smoothing at all, dropout alone stops the training, and
# the edges even help against it. So the recorded row is **no evidence** for step 7: it would look
# as bad if step 7 were false.
#
# The evidence is in the next three rows, and it is modest. With no dropout, 32 layers near the
# identity fit the training nodes. Putting the edges back slows them, and a higher rate makes up for
# only a part of that. Steps 6 and 7 predict this, but the edges change more than the condition
# number, so it is not a proof. The residual cures both troubles at once, since it hands each layer
# a copy of $H_0$ that is neither smoothed nor dropped.
#
# So the theory explains why a long *product* trains from the identity, but not why GCNII needs both
# ingredients on Cora.
#
# ## Your prediction
#
# The second loss has a saddle too, at $a = b = -1$. It is the same surface, moved by 1 each way.
# The identity removes no critical point. It moves the place where small weights lie, from the
# saddle to the middle of a region that has none but the answers. And more factors need smaller
# weights: 64 of them double the input with $2^{1/64} - 1 = 0.011$ each, where two need 0.414.

# %%
at_saddle = numerical_gradient(lambda v: (np.prod(1 + v) - 2) ** 2, np.array([-1.0, -1]))
assert same(at_saddle, 0) and same([2 ** (1 / 64) - 1, 2**0.5 - 1], [0.011, 0.414], 1e-3)

# %% [markdown]
# ## Exercises
#
# 1. In the pencil example with the identity, find both sides of step 4's bound at $a = b = 0$, and
#    at $a = b = 0.2$.
# 2. Change that example's target from 2 to $-1$. Where does descent from $a = b = 0$ end, with a
#    small learning rate? Why does that not contradict step 4?
# 3. GCNII trains $W_l$, and not $V_l$. Take every $W_l = 0$ and $\kappa = 1/2$. With step 7 of
#    lesson 10, show that in the linear network,
#    $\sum_l \lVert dW_l \rVert^2 \ge 4 \beta_1^2 \, \lambda_{\min} \, \ell / K$.
# 4. By how much can the condition number grow in step 7, if $\alpha = 0.5$? And if $\alpha = 0.01$?
#    What does a large $\alpha$ cost?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 11` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-11). Next: [12. Any filter you like](12_any_filter.py).
