# %% [markdown]
# # 15. Depth as time
#
# **If a layer is a step of an algorithm, does a better algorithm make a better network?**
#
# Count the layers as ticks of a clock, and a network is a motion. Plain propagation moves as heat
# does, which is slowly. We find out how slowly, and what the weights can change. Then we give the
# layers momentum, derive its backward pass, and train a GCNII that has it.
#
# *You need:* the modes of [lesson 5](05_the_spectrum.py), the transfer task of
# [lesson 10](10_gcnii.py), and [lesson 14](14_gcnii_is_ista.py).
#
# ## Predict
#
# Put a 1 on one node of a very long path, and repeat $H \leftarrow PH$. Say that the signal has
# *arrived* at a node once that node's entry is 5% of the signal's length. It arrives 8 hops away
# after 24 layers. When does it arrive 32 hops away: after about 100 layers, or 200, or over 400?

# %%
from dataclasses import dataclass, replace
from itertools import islice, takewhile

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import expm

from minignn import check_model, datasets, engine, fit, graph, models, plots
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
from minignn.models.base import ignore
from minignn.models.ppnp import pagerank

rng, length = np.random.default_rng(0), np.linalg.norm

start_lesson()

# %% [markdown]
# ## By pencil
#
# Away from a path's ends, $P$ replaces each entry by the mean of three: itself and its neighbours.
# Here are the five middle nodes of a path, with a 9 at the centre.
#
# - $H_0 = (0, 0, 9, 0, 0)$ gives $H_1 = (0, 3, 3, 3, 0)$, and then $H_2 = (1, 2, 3, 2, 1)$.
# - Now give it **momentum**: after each layer, repeat the last move as well. That move was
#   $H_1 - H_0 = (0, 3, -6, 3, 0)$, and so $H_2 = (1, 5, -3, 5, 1)$.
#
# The entries still add up to 9. But without momentum they stay heaped at the centre, and with it
# two crests move outwards. In general we repeat a share $\gamma$ of the last move:
#
# $$
# H_{l+1} = f(H_l) + \gamma \, (H_l - H_{l-1}),
# $$
#
# where $f$ is any layer. Before the first layer there was no move, so $H_{-1} = H_0$.


# %%
def run(f, H0, layers, gamma=0.0):
    """H_0 to H_layers, as one array."""
    Hs = [H0, H0]
    for _ in range(layers):
        Hs.append(f(Hs[-1]) + gamma * (Hs[-1] - Hs[-2]))
    return np.array(Hs[1:])


P, H0 = graph.propagation_matrix(generators.path(9)), 9 * np.eye(9)[4]
plain, moving = (run(P.dot, H0, 2, gamma)[:, 2:7] for gamma in (0, 1))
values = {"H1": plain[1], "H2": plain[2], "H2, with momentum": moving[2]}
for ax, (name, value) in zip(panels(3, size=(11, 1.7)), values.items(), strict=True):
    draw(generators.path(5), value, ax=ax, title=name, limit=5)
plt.show()
assert same(plain[2], [1, 2, 3, 2, 1]) and same(moving[2], [1, 5, -3, 5, 1])

# %% [markdown]
# ## Derive
#
# ### Step 1. A layer is Euler's step
#
# Heat flows along each edge from the warmer node to the colder. With $L = I - P$, the **heat
# equation** says that $H$ changes at the rate $-LH$. **Euler's method** follows such an equation by
# holding the rate fixed for a short time $\tau$:
#
# $$
# H \leftarrow H - \tau L H.
# $$
#
# With $\tau = 1$ this is $H \leftarrow PH$. So $K$ layers let the heat flow for the time $K$.
#
# Could longer steps save layers? A step multiplies the mode with the eigenvalue $\lambda$ by
# $1 - \tau \lambda$. If all steps are equal, that must not fall below $-1$, so
# $\tau \le 2 / \lambda_{\max}$. On a long path $\lambda_{\max}$ is nearly $4/3$, and the limit is
# only 1.5.

# %%
L = np.eye(9) - P


def euler(tau, layers):
    return run(lambda H: H - tau * L @ H, H0, layers)[-1]


exact = expm(-4 * L) @ H0  # at time 4; it multiplies each mode by exp(-4 λ)
errors = [length(euler(4 / K, K) - exact) for K in (4, 40, 400)]
matrices({"tau": [1, 0.1, 0.01], "error at time 4": errors}, digits=4)
assert same(euler(1, 1), P @ H0) and errors[0] > 5 * errors[1] > 25 * errors[2]

limit = 2 / np.linalg.eigvalsh(L)[-1]
below, above = length(euler(0.95 * limit, 200)), length(euler(1.05 * limit, 200))
print(f"200 steps just below τ = {limit:.2f} leave the length {below:.1f}; just above, {above:.0e}")
assert below < 9 and above > 1e6

# %% [markdown]
# ### Step 2. Heat spreads as the square root of time
#
# Number the nodes of a long path from its centre, and let the entries $h_i$ add up to 1. Measure
# their spread by $v = \sum_i i^2 h_i$, the mean squared distance. $P$ moves a third of each entry
# one hop each way, and
#
# $$
# \tfrac13 \big( (i - 1)^2 + i^2 + (i + 1)^2 \big) = i^2 + \tfrac23.
# $$
#
# So each layer adds $\tfrac23$ to $v$. After $K$ layers the signal is $\sqrt{2K/3}$ hops wide.
# $K$ layers *can* see $K$ hops, but what comes from that far has the factor $3^{-K}$.

# %%
P, hops = graph.propagation_matrix(generators.path(801)), np.arange(-400, 401)
spike, K = 1.0 * (hops == 0), np.array([6, 24, 96, 384])
v = run(P.dot, spike, 384)[K] @ hops**2
matrices({"K": K, "v": v, "width": np.sqrt(v)})
assert same(v, 2 * K / 3)

# %% [markdown]
# ### Step 3. The sign of the weights chooses what survives
#
# Put weights in the rate: $H \leftarrow H + \tau P H W$, with a symmetric $W$. Take $H = u z^\top$,
# where $u$ is a mode, and $z$ is an eigenvector of $W$ with the eigenvalue $w$. Then
# $PHW = (1 - \lambda) \, w \, H$, and so a layer multiplies $H$ by
#
# $$
# 1 + \tau \, (1 - \lambda) \, w.
# $$
#
# Every $H$ is a sum of such terms, and in time the one with the largest factor outweighs the rest.
# Keep $\tau \lvert w \rvert \le 1$, so that no factor is negative. If $w \gt 0$, the winner has the
# smallest $\lambda$: that is over-smoothing. If $w \lt 0$ it has the *largest*, and neighbours are
# driven apart: that is **over-sharpening** (Di Giovanni et al. 2023).
#
# Sharpening is of use where neighbours tend to differ. Take 600 nodes of two classes, in which 90%
# of the edges join unlike nodes. Start from one column of pure noise, learn nothing, and after 100
# layers split the nodes in two by their values. To be fair to every case, we use whichever
# threshold matches the classes best. One control has edges that ignore the classes. The other
# drops the $H +$, so that the sign of $w$ can only flip the sign of $H$.

# %%
eigenvalues, U = np.linalg.eigh(L)
W, H = np.array([[0.0, 1], [1, 0]]), np.outer(U[:, -1], [1, -1])  # this z has w = -1
assert same(H + 0.5 * (H - L @ H) @ W, (1 - 0.5 * (1 - eigenvalues[-1])) * H)


def best_split(layer, homophily, seed):
    """The share of nodes on their class's side of the best threshold, after 100 layers."""
    data = generators.block_model(600, classes=2, homophily=homophily, seed=seed)
    P, noise = graph.propagation_matrix(data.adjacency), rng.standard_normal(600)
    H = run(lambda H: layer(H, P), noise, 100)[-1]
    thresholds = H[:, None]  # try each entry as the threshold
    agreement = np.mean((thresholds < H) == data.labels, axis=1)
    return max(agreement.max(), 1 - agreement.min())


cases = {
    "w = -1": (lambda H, P: H - P @ H, 0.1),
    "w = +1": (lambda H, P: H + P @ H, 0.1),
    "w = -1, edges at random": (lambda H, P: H - P @ H, 0.5),
    "w = -1, without H +": (lambda H, P: -(P @ H), 0.1),
}
found = {name: [best_split(*case, seed) for seed in range(3)] for name, case in cases.items()}
for name, shares in found.items():
    print(f"{name:24}", *(f"{share:5.0%}" for share in shares), " for three seeds")
assert min(found.pop("w = -1")) > 0.95 and np.max(list(found.values())) < 0.6

# %% [markdown]
# A negative weight finds the classes, since the roughest mode changes sign across most edges, as
# they do.
#
# ### Step 4. Momentum turns heat into a wave
#
# Put $f(H) = PH = H - LH$ and $\gamma = 1$ into the pencil example's rule, and rearrange:
#
# $$
# (H_{l+1} - H_l) - (H_l - H_{l-1}) = -L H_l.
# $$
#
# Now $-LH$ is not the velocity but the *change* of velocity. That is the **wave equation**. To see
# how fast it spreads, use step 2 again. Since $v$ is linear in $H$, its gain in a layer is
# $\tfrac23$, plus $\gamma$ times its gain in the layer before.
#
# - With $\gamma = 1$ the gains are $\tfrac23, \tfrac43, \tfrac63, \ldots$, and
#   $v = K (K + 1) / 3$. The width is in proportion to $K$, and not to its root.
# - With $\gamma \lt 1$ the gains level off at $\tfrac23 / (1 - \gamma)$. In the end this is heat
#   again, but with a step of $1 / (1 - \gamma)$. For $\gamma = 0.9$ that is 10, where Euler's
#   method blows up past 1.5.

# %%
wave, damped = (run(P.dot, spike, 384, gamma) @ hops**2 for gamma in (1, 0.9))
assert same(wave[K], K * (K + 1) / 3) and same(damped[-1] - damped[-2], 10 * 2 / 3)

motions = {
    "P alone": run(P.dot, spike, 700),
    "a step of 1.5": run(lambda H: H - 1.5 * (H - P @ H), spike, 700),
    "momentum, γ = 0.9": run(P.dot, spike, 700, gamma=0.9),
}
shares = {name: Hs / length(Hs, axis=1, keepdims=True) for name, Hs in motions.items()}
for ax, (name, share) in zip(panels(3, size=(11, 3.3)), shares.items(), strict=True):
    look = {"cmap": "RdBu_r", "vmin": -0.4, "vmax": 0.4, "origin": "lower", "aspect": "auto"}
    image = ax.imshow(share[:61, 360:441], extent=(-40.5, 40.5, -0.5, 60.5), **look)
    ax.set(title=name, xlabel="hops from the start", ylabel="layer")
    ax.grid(False)
plt.colorbar(image, label="entry / length", extend="both")
plt.show()

distances = np.array([8, 16, 32])
arrival = {name: np.argmax(s[:, 400 + distances] >= 0.05, axis=0) for name, s in shares.items()}
print("the layer at which the signal arrives:")
matrices({"hops": distances, **arrival})
assert same(arrival["P alone"], [24, 119, 643]) and same(arrival["momentum, γ = 0.9"], [11, 25, 53])
assert arrival["a step of 1.5"][-1] > 5 * 53

# %% [markdown]
# Each entry is divided by the signal's length, so making the whole signal larger would gain
# nothing. The longest equal steps about halve the count. Momentum takes 53 layers in place of 643.
#
# ### Step 5. The backward pass of momentum
#
# $H_l$ is now used three times: in $f(H_l)$ and in $+\gamma H_l$, on the way to $H_{l+1}$, and as
# $-\gamma H_l$, on the way to $H_{l+2}$. By rule 5 the three add. Write $J_l^\top$ for the backward
# pass of $f$ at $H_l$:
#
# $$
# dH_l = J_l^\top dH_{l+1} + \gamma \, (dH_{l+1} - dH_{l+2}).
# $$
#
# This is the forward rule again, with time reversed: the gradient has momentum too. Two ends need
# care. There is no $H_{K+1}$, so $dH_{K+1} = 0$. And $H_0$ also served as $H_{-1}$, so it gets
# $-\gamma \, dH_1$ as well. We check it for $f(H) = \tanh(PH)$, on a directed ring.

# %%
P = graph.propagation_matrix(graph.from_edges([(0, 1), (1, 2), (2, 0)], n=3, directed=True))
H0, dH3, gamma = np.array([1.0, 0, -2]), np.array([1.0, 2, 3]), 0.5


def f(H):
    return np.tanh(P @ H)


Hs, dH = run(f, H0, 3, gamma), {4: 0, 3: dH3}
for l in (2, 1, 0):
    through_f = P.T @ (dH[l + 1] * (1 - f(Hs[l]) ** 2))
    dH[l] = through_f + gamma * (dH[l + 1] - dH[l + 2])
dH[0] -= gamma * dH[1]

measured = numerical_gradient(lambda H0: inner(dH3, run(f, H0, 3, gamma)[-1]), H0)
matrices({**{f"dH{l}": dH[l] for l in (3, 2, 1, 0)}, "by finite differences": measured})
assert same(dH[0], measured)

# %% [markdown]
# ### Step 6. FISTA is ISTA with momentum
#
# Lesson 14's layers go downhill on an energy, and momentum speeds that up too. **FISTA** (Beck and
# Teboulle 2009) repeats part of the last move *first*, and takes ISTA's step from there. It has no
# $\gamma$ to tune: the share starts at 0, and rises towards 1.
#
# $$
# x_{k+1} = f \big( x_k + \gamma_k \, (x_k - x_{k-1}) \big), \qquad
# \gamma_k = \frac{t_k - 1}{t_{k+1}}, \qquad t_{k+1} = \frac{1 + \sqrt{1 + 4 t_k^2}}{2}, \qquad
# t_1 = 1.
# $$
#
# They prove that after $k$ steps the objective is within a constant over $k^2$ of its least value.
# ISTA's promise is a constant over $k$. We do not repeat the proof, but we can follow the steps.
#
# Take $B = \mathrm{diag}(1,\ 0.2)$, $y = (2,\ 0.2)$ and a penalty of 0.01. On the second entry,
# ISTA's step is $f(x) = 0.96 \, x + 0.03$. So $x_1 = 0.03$, and as $\gamma_1 = 0$, $x_2 = 0.0588$.
# Then $t_2 = 1.618$, $t_3 = 2.194$ and $\gamma_2 = 0.282$. So $x_3 = f(0.0669) = 0.0942$, where
# ISTA has 0.0864.


# %%
def fista(f, x):
    """x_1, x_2, ... for any step f."""
    ahead, t = x, 1.0
    while True:
        x, before = f(ahead), x
        t, t_before = (1 + np.sqrt(1 + 4 * t**2)) / 2, t
        ahead = x + (t_before - 1) / t * (x - before)
        yield x


problem = {"Y": np.array([2, 0.2]), "B": np.diag([1, 0.2]), "lam": 0.01}
ours = list(islice(fista(lambda x: 0.96 * x + 0.03, 0.0), 4))
fast, slow = (
    np.array(list(islice(iterates(**problem), 4)))[:, 1]
    for iterates in (ista.fista_iterates, ista.ista_iterates)
)
matrices({"k": [1, 2, 3, 4], "ISTA": slow, "FISTA": fast}, digits=4)
assert same(ours, fast) and same([fast[2], slow[2]], [0.0942, 0.0864], 1e-3)
show(ista.fista_iterates)

# %% [markdown]
# Now on a graph. Let $H_0$ hold Cora's training labels. Start there, as APPNP does, and go downhill
# on lesson 14's $G$. APPNP's layer is a step of 1. FISTA's proof needs a step of at most
# $1 / s(B)^2$, and Cora allows $\tfrac23$. Plain steps may be twice that, so one control takes 1.3.
# We count the layers until $G$ has made all but $10^{-4}$ of its fall. FISTA can climb again, so we
# take the last time that it passes that mark.

# %%
cora = datasets.load("cora")
P, train = graph.propagation_matrix(cora.adjacency), cora.splits[0].train
H0 = np.zeros((cora.n_nodes, 7))
H0[train, cora.labels[train]] = 1


def repeat(f, x):
    while True:
        x = f(x)
        yield x


def shares_left(method, step, alpha, layers):
    """The share of G's fall that is left after each layer. It stops early if G blows up."""
    lowest, _ = pagerank(H0, P=P, alpha=alpha)

    def dG(H):
        return H - (1 - alpha) * (P @ H) - alpha * H0

    def excess(H):  # G is quadratic, and has no gradient at its lowest point
        return inner(H - lowest, dG(H)) / 2

    Hs, whole_fall = method(lambda H: H - step * dG(H), H0), excess(H0)
    shares = (excess(H) / whole_fall for H in islice(Hs, layers))
    return np.array([1, *takewhile(lambda share: share < 1e6, shares)])


methods = {
    "APPNP": (repeat, 1),
    "a step of 1.3": (repeat, 1.3),
    "FISTA": (fista, 2 / 3),
    "FISTA with a step of 1": (fista, 1),
}
needed = {name: [] for name in methods}
for ax, (alpha, layers) in zip(panels(2, size=(10, 3.6)), [(0.1, 60), (0.001, 300)], strict=True):
    for name, how in methods.items():
        left = shares_left(*how, alpha, layers)
        ax.semilogy(left, label=name, linewidth=1.2)
        needed[name].append(np.flatnonzero(left > 1e-4)[-1] + 1 if left[-1] < 1e-4 else np.inf)
    ax.axhline(1e-4, color=plots.GREY, linestyle=":")
    ax.set(title=f"α = {alpha}", xlabel="layer", ylabel="share of the fall left", ylim=(1e-7, 10))
ax.legend(loc="upper right")
plt.show()

for name, (near, far) in needed.items():
    print(f"{name:23} needs {near:3} layers at α = 0.1, and {far:4} at α = 0.001")
gain = np.minimum(needed["APPNP"], needed["a step of 1.3"]) / needed["FISTA"]
assert 1 < gain[0] < 1.3 and 1.5 < gain[1] < 2 and min(needed["FISTA with a step of 1"]) == np.inf

# %% [markdown]
# With a step of 1, FISTA blows up here. At GCNII's usual $\alpha = 0.1$ the answer is local and
# soon reached, and FISTA gains little. When $\alpha$ is small, it saves nearly half of the layers,
# and more if we ask for more digits. Momentum changes the route and not the end, since once $H$
# stops moving, the extra term is zero.
#
# ## Experiment: a GCNII with momentum
#
# Let $f$ be GCNII's layer, with no dropout. Only the lines marked `# momentum` are new. Cover the
# backward ones, and write them yourself from step 5. Then `check_model` will judge them.


# %%
@dataclass(frozen=True, kw_only=True)
class MomentumGCNII(models.GCNII):
    gamma: float = 0.9
    dropout: float = 0.0

    def forward(self, params, X, P, rng=None, *, watch=ignore):
        Z, in_back = engine.linear(X, params["W_in"], is_data=True)
        H0, relu_back = engine.relu(Z + params["b_in"])
        H, before, backs = H0, H0, {}
        for l in range(1, self.layers + 1):
            Z, convolve_back = self.convolve(l, H, H0, params[f"W{l}"], P)
            F, activate_back = engine.relu(Z)
            H, before = F + self.gamma * (H - before), H  # momentum
            backs[l] = convolve_back, activate_back
        logits, out_back = engine.linear(H, params["W_out"])

        def backward(dlogits):
            grads = {"b_out": dlogits.sum(axis=0)}
            dH, grads["W_out"] = out_back(dlogits)
            dH0, d_after = 0, 0
            for l, (convolve_back, activate_back) in reversed(backs.items()):
                through_f, to_H0, grads[f"W{l}"] = convolve_back(activate_back(dH))
                dH0 = dH0 + to_H0
                dH, d_after = through_f + self.gamma * (dH - d_after), dH  # momentum
            dH0 = dH0 + dH - self.gamma * d_after  # momentum: H0 was also the first `before`
            dZ = relu_back(dH0)
            grads["W_in"], grads["b_in"] = in_back(dZ)[1], dZ.sum(axis=0)
            return grads

        return logits + params["b_out"], backward


assert check_model(MomentumGCNII(layers=4, hidden=4)).ok

without = MomentumGCNII(layers=4, gamma=0.0)  # this must be the library's GCNII
params = without.init(7, 3, rng, np.float64)
assert same(without.forward(params, H0, P)[0], models.GCNII(layers=4).forward(params, H0, P)[0])

# %% [markdown]
# The task is lesson 10's, made harder. The class is written 16 hops from the node that must report
# it, and every node's features have noise of size 0.05. Without noise, a faint signal would need
# only to be scaled up. Step 4 says that a wave needs about 25 layers, so we take 28.
#
# Lesson 10 showed that the residual and the decay both cut the reach. So we take $\alpha = 0.01$
# and no decay, and $\kappa = 0.1$ keeps the layers near $I$. Each run is scored on 600 new paths,
# where guessing gets 33%.

# %%
fresh = generators.transfer(16, noise=0.05, seed=100, copies=600)
P, roots = graph.propagation_matrix(fresh.adjacency), fresh.labels >= 0
no_decay = {"weight_decay": 0.0, "layer_decay": 0.0}
base = MomentumGCNII(layers=28, hidden=16, alpha=0.01, lam=0.1, epochs=100, **no_decay)


def accuracy(logits):
    return 100 * np.mean(logits[roots].argmax(axis=1) == fresh.labels[roots])


def trained(model, seed):
    task = generators.transfer(16, noise=0.05, seed=seed, copies=90)
    params = fit(model, task, seed=seed, progress=False).params
    return accuracy(model.forward(params, fresh.features, P)[0])


rates, scores = [0.01, 0.1, 0.3], {}
for gamma in (0.0, 0.9):
    tried = [replace(base, gamma=gamma, lr=lr) for lr in rates]
    scores[gamma] = np.array([[trained(model, seed) for seed in range(3)] for model in tried])
matrices({"rate": rates, **{f"γ = {g}, three seeds": s for g, s in scores.items()}}, digits=2)
assert scores[0.0][:2].max() < 45 and scores[0.9][:2].min() > 90

# %% [markdown]
# At the two lower rates, every run with momentum solves the task, and every run without it guesses.
# But at the highest rate a plain GCNII can solve it too: of seeds 0 to 5, four reach 99%.
# So momentum widens the range of rates that work, and is not the only way to solve the task.
#
# Why does it help? Try the dullest explanation: that **nothing need be learned**. Propagate the
# features themselves, and report the largest of the root's three entries. Scaling cannot change
# that answer. Each bar is the mean of three draws of the noise, on 600 paths.


# %%
def wave_with(alpha, layers):
    return lambda X: run(lambda H: (1 - alpha) * (P @ H) + alpha * X, X, layers, gamma=0.9)


rivals = {
    "P alone": lambda X: run(P.dot, X, 28),
    "a step of 1.5": lambda X: run(lambda H: H - 1.5 * (H - P @ H), X, 28),
    "momentum, α = 0.01": wave_with(0.01, 28),
    "the same, at 32 layers": wave_with(0.01, 32),
    "momentum, α = 0.1": wave_with(0.1, 28),
    "P alone, 8 times the layers": lambda X: run(P.dot, X, 224),
    # The noise never reaches 0.5, and the class's 1 always does.
    "P alone, after a threshold": lambda X: run(P.dot, np.maximum(X - 0.5, 0), 28),
}
draws = [generators.transfer(16, noise=0.05, seed=s, copies=600).features for s in (100, 101, 102)]
unlearned = {name: [accuracy(rival(X)[-1]) for X in draws] for name, rival in rivals.items()}
(ax,) = panels(1, size=(8, 3.2))
bars = ax.barh(list(unlearned), [np.mean(three) for three in unlearned.values()])
ax.bar_label(bars, fmt="%.0f", padding=8)
ax.axvline(100 / 3, color=plots.GREY, linestyle=":")
ax.set(title="With nothing learned, three things solve the task", xlabel="accuracy (%)")
ax.set_xlim(0, 110)
ax.invert_yaxis()
plt.show()
solved = {name for name, three in unlearned.items() if min(three) > 90}
assert solved == {"momentum, α = 0.01", "P alone, 8 times the layers", "P alone, after a threshold"}
assert all(max(three) < 50 for name, three in unlearned.items() if name not in solved)
later_crest = accuracy(wave_with(0.1, 36)(draws[0])[-1])
assert max(unlearned["the same, at 32 layers"]) < 10 and 85 < later_crest < 95

# %% [markdown]
# What survives is this: **at the same depth, momentum brings a distant signal in above the noise of
# the nearer nodes.** Equal longer steps do not. There are three limits.
#
# - Momentum only saves layers. Eight times as many plain layers solve the task too.
# - Plain layers do deliver the signal, very faintly. That is enough if a threshold removes the
#   noise first, and a GCNII can make one (exercise 4).
# - A wave has troughs. At 32 layers the signal has the wrong sign, which only training can undo.
#   With the usual $\alpha = 0.1$, the crests move: 28 layers only guess, but 36 reach about 90%.
#
# **Here the theorems stop.** Steps 2 and 4 are about $P$ on a path, and FISTA's promise is about an
# energy. A trained GCNII has a different matrix in each layer, and descends no energy that we know
# of. For it we have only this experiment, on a task that was made to need reach.
#
# ## Your prediction
#
# Over 400: it takes 643 layers, or 53 with momentum. By step 2, four times the distance needs 16
# times the layers, and then more, since a wider signal has less of its length at any one node.
#
# ## Exercises
#
# 1. In the pencil example with momentum, find $H_3$ on the seven middle nodes. Divide it by 9, and
#    check that $v = K (K + 1) / 3$.
# 2. With $f(H) = PH$ and momentum, a mode's size follows
#    $h_{l+1} = (1 - \lambda + \gamma) \, h_l - \gamma \, h_{l-1}$. Try $h_l = z^l$. If the two
#    roots $z$ are complex, what is $\lvert z \rvert$? What does that say of $\gamma \gt 1$?
# 3. Solve the rule of momentum for $H_{l-1}$. Why does this let a backward pass keep no layers but
#    the last two? What happens to rounding errors if $\gamma$ is small? `write_reversible`, below,
#    asks for the code.
# 4. Train the network with no momentum for longer: `gamma=0.0, lam=0.5, lr=0.03, epochs=400,
#    patience=400`. Can it solve the task? Which of its weights could make a threshold?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 15` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-15). Next:
# [16. What the backward pass must remember](16_what_the_backward_pass_remembers.py).
