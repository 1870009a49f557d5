# %% [markdown]
# # 13. From LASSO to GCNII
#
# **Why should a layer have an identity, a residual and a ReLU, of all things?**
#
# GCNII's authors point out that the same three parts appear in a classic algorithm that has no
# graph and no learning. Here we derive that algorithm, lay it beside GCNII as the paper does, and
# train it. [Lesson 14](14_gcnii_is_ista.py) adds the graph, and makes the connection exact.
#
# *You need:* the [rules](notation.md#the-rules), and [lesson 10](10_gcnii.py).
#
# ## Predict
#
# We see $y = Bx$, a few measurements of a longer vector $x$ that is mostly zeros. The **LASSO**
# recovers $x$ by minimising
#
# $$
# F(x) = \tfrac12 \lVert Bx - y \rVert^2 + \lambda \lVert x \rVert_1,
# $$
#
# where $\lVert x \rVert_1 = \sum_i \lvert x_i \rvert$, and $\lambda$ sets the size of the penalty.
# (In code it is `lam`. It has nothing to do with GCNII's $\lambda$.) Take just one unknown:
# minimise $\tfrac12 (x - 0.4)^2 + \lvert x \rvert$. Is the best $x$ a little below 0.4, exactly 0,
# or negative?

# %%
from itertools import islice, product

import matplotlib.pyplot as plt
import numpy as np

from minignn import engine, explain, graph
from minignn.course import inner, matrices, numerical_gradient, panels, same, show, start_lesson
from minignn.models import ista
from minignn.models.gcnii import gcnii_convolution

rng = np.random.default_rng(0)

start_lesson()

# %% [markdown]
# ## By pencil
#
# Minimise $\tfrac12 (x - z)^2 + \theta \lvert x \rvert$, for a given $z$ and $\theta \gt 0$.
#
# - Where $x \gt 0$ the slope is $x - z + \theta$. It is zero at $x = z - \theta$, which is in that
#   range only if $z \gt \theta$.
# - Where $x \lt 0$ the slope is $x - z - \theta$. It is zero at $x = z + \theta$, which needs
#   $z \lt -\theta$.
# - For any other $z$, the function falls all the way to $x = 0$ and rises after it.
#
# So move $z$ towards zero by $\theta$, and stop if you get there. This is the **soft threshold**:
#
# $$
# S_\theta(z) = \mathrm{sign}(z) \, \max(\lvert z \rvert - \theta,\ 0).
# $$
#
# With $\theta = 1$, it takes $(3,\ 0.4,\ -2)$ to $(2,\ 0,\ -1)$. A search of a fine grid agrees.

# %%
z, grid = np.array([3, 0.4, -2]), np.linspace(-4, 4, 801)
shrunk, threshold_back = engine.soft_threshold(z, 1.0)
searched = [grid[np.argmin(0.5 * (grid - value) ** 2 + np.abs(grid))] for value in z]
for value, best, ax in zip(z, shrunk, panels(3, size=(10, 2.8)), strict=True):
    ax.plot(grid, 0.5 * (grid - value) ** 2 + np.abs(grid))
    ax.plot(best, 0.5 * (best - value) ** 2 + abs(best), "o")
    ax.set(title=f"For z = {value:g}, the best x is {best:g}", xlabel="x", ylim=(0, 8))
    ax.set_ylabel("½ (x - z)² + |x|")
plt.show()
assert same(shrunk, [2, 0, -1]) and same(shrunk, searched)

# %% [markdown]
# ## Derive
#
# ### Step 1. The soft threshold is two ReLUs
#
# $\sigma(z - \theta)$ is the part to the right of $\theta$, and $-\sigma(-z - \theta)$ is the part
# to the left of $-\theta$. So $S_\theta(z) = \sigma(z - \theta) - \sigma(-z - \theta)$. If $x$ is
# not allowed to be negative, only the first is left: a ReLU with a bias.

# %%
two_relus = engine.relu(grid - 1)[0] - engine.relu(-grid - 1)[0]
(ax,) = panels(1, size=(6, 3.2))
ax.plot(grid, two_relus, color="#BBBBBB", linewidth=7, label="soft threshold, θ = 1")
ax.plot(grid, engine.relu(grid - 1)[0], label="relu(z - 1)")
ax.plot(grid, -engine.relu(-grid - 1)[0], "--", label="-relu(-z - 1)")
ax.set(title="Two ReLUs make a soft threshold", xlabel="z")
ax.legend()
plt.show()
assert same(engine.soft_threshold(grid, 1.0)[0], two_relus)

# %% [markdown]
# ### Step 2. The gradient of the smooth part
#
# Let $f(x) = \tfrac12 \lVert r \rVert^2$, with $r = Bx - y$. Each $\tfrac12 r_i^2$ has the slope
# $r_i$, so $dr = r$. By rule 2, the gradient with respect to $x$ is $g = B^\top (Bx - y)$.

# %%
B = np.array([[1.0, 0, 1], [0, 1, 1]])  # two measurements of three unknowns
y, x, lam = np.array([2.0, 1]), np.array([1.0, 0, -1]), 0.9


def f(x):
    return 0.5 * np.sum((B @ x - y) ** 2)


g = B.T @ (B @ x - y)
matrices({"B": B, "x": x, "y": y, "r = B x - y": B @ x - y, "g": g})
assert same(g, numerical_gradient(f, x))

# %% [markdown]
# ### Step 3. A simpler function that lies above $f$
#
# $B$ tangles the unknowns together, so we cannot treat them one by one. Move from $x$ to
# $v = x + \delta$, and expand the square $\tfrac12 \lVert r + B\delta \rVert^2$:
#
# $$
# f(v) = f(x) + \langle g, \delta \rangle + \tfrac12 \lVert B \delta \rVert^2.
# $$
#
# Only the last term tangles. $B$ stretches no vector by more than its largest singular value
# $s(B)$. So, with $\mu = 1 / s(B)^2$,
#
# $$
# f(v) \le f(x) + \langle g, \delta \rangle + \tfrac{1}{2\mu} \lVert \delta \rVert^2.
# $$

# %%
mu = ista.safe_step(B)
deltas = np.array([[0, 0, 0], [1, 0, 0], [1, 1, -1], [1, 1, 2]])
true = [f(x + delta) for delta in deltas]
above = [f(x) + inner(g, delta) + inner(delta, delta) / (2 * mu) for delta in deltas]
matrices(
    {
        "mu": mu,
        "delta, one in each row": deltas,
        "f(x + delta)": true,
        "the simpler function": above,
    }
)

for delta in rng.standard_normal((100, 3)):
    assert same(f(x + delta), f(x) + inner(g, delta) + 0.5 * np.sum((B @ delta) ** 2))
    assert f(x + delta) <= f(x) + inner(g, delta) + inner(delta, delta) / (2 * mu)

# %% [markdown]
# ### Step 4. Complete the square
#
# Let $z = x - \mu g$, an ordinary step downhill. Then $v - z = \delta + \mu g$, and expanding its
# squared length shows that
#
# $$
# \langle g, \delta \rangle + \tfrac{1}{2\mu} \lVert \delta \rVert^2
# = \tfrac{1}{2\mu} \lVert v - z \rVert^2 - \tfrac{\mu}{2} \lVert g \rVert^2.
# $$

# %%
delta = deltas[1]
z, v = x - mu * g, x + delta
completed = inner(v - z, v - z) / (2 * mu) - mu / 2 * inner(g, g)
expanded = inner(g, delta) + inner(delta, delta) / (2 * mu)
matrices({"z": z, "v": v, "the left side": expanded, "the right side": completed})
assert same(expanded, completed)

# %% [markdown]
# ### Step 5. Minimise the simpler function
#
# Add the penalty, drop the terms without $v$, and multiply by $\mu$. What is left to minimise is
# $\sum_i \tfrac12 (v_i - z_i)^2 + \mu \lambda \lvert v_i \rvert$. That is our pencil problem, once
# for each entry, with the threshold $\theta = \mu\lambda$. So the best $v$ is $S_\theta(z)$:
#
# $$
# x \leftarrow S_\theta \big( x - \mu B^\top (Bx - y) \big).
# $$
#
# Repeating this is **ISTA**, the iterative shrinkage-thresholding algorithm. It never raises $F$.
# For the simpler function equals $F$ at the old $x$, is no higher at the new one, and lies above
# $F$ there.

# %%
theta = mu * lam
new_x, _ = engine.soft_threshold(z, theta)
assert same(new_x, ista.ista_step(x, y, B=B, lam=lam, step=mu))
iterates = np.array(list(islice(ista.ista_iterates(y, B=B, lam=lam), 50)))
objective = ista.lasso_objective(iterates, y, B=B, lam=lam)
matrices({"x": x, "z": z, "theta": theta, "the new x": new_x})
t = np.array([1, 2, 3, 10, 50])
matrices({"step, from x = 0": t, "x, as a row": iterates[t - 1], "F": objective[t - 1]})
assert np.all(np.diff(objective) <= 1e-12) and objective[-1] < objective[0]
show(ista.ista_step)

# %% [markdown]
# The promise rests on the size of the step. With one four times as long, $F$ rises.

# %%
too_far = np.array(list(islice(ista.ista_iterates(y, B=B, lam=lam, step=4 * mu), 5)))
rising = ista.lasso_objective(too_far, y, B=B, lam=lam)
matrices({"step": np.arange(1, 6), "F, with 4 mu": rising})
assert rising[-1] > 10 * objective[0]

# %% [markdown]
# ### Step 6. The paper's analogy
#
# Multiply out the bracket, and write $W = -B^\top B$:
#
# $$
# x \leftarrow S_\theta \big( (I + \mu W) \, x + \mu B^\top y \big).
# $$
#
# | in ISTA | in GCNII |
# |---|---|
# | $I + \mu W$, the identity plus a correction | the identity mapping, $(1 - \beta) I + \beta W$ |
# | $\mu B^\top y$, the input, added at every step | the initial residual, $\alpha H_0$ |
# | the soft threshold | the ReLU |

# %%
W = -B.T @ B
matrices({"I + mu W": np.eye(3) + mu * W, "x": x, "mu B.T y": mu * B.T @ y, "z": z})
assert same(new_x, engine.soft_threshold((np.eye(3) + mu * W) @ x + mu * B.T @ y, theta)[0])

# %% [markdown]
# ### Step 7. Go back through the threshold
#
# If ten steps of ISTA are a ten-layer network, we can train it. That is **LISTA**, learned ISTA.
# We need one new backward step. An entry that survives is $h = z - \theta \, \mathrm{sign}(z)$,
# with slope 1 in $z$ and slope $-\mathrm{sign}(h)$ in $\theta$. An entry set to zero has no slope
# in either. All the entries share $\theta$, so by rule 5 their parts add:
#
# $$
# dz = dh \odot [h \ne 0], \qquad d\theta = -\langle dh, \mathrm{sign}(h) \rangle.
# $$
#
# In the pencil example, $dh = (1, 2, 3)$ gives $dz = (1, 0, 3)$ and $d\theta = -(1 - 3) = 2$.

# %%
z, dh = np.array([3, 0.4, -2]), np.array([1.0, 2, 3])
dz, dtheta = threshold_back(dh)
matrices(z=z, h=shrunk, dh=dh, dz=dz, dtheta=dtheta)
assert same(dz, [1, 0, 3]) and same(dtheta, 2)
assert same(dz, numerical_gradient(lambda z: inner(dh, engine.soft_threshold(z, 1.0)[0]), z))
assert same(dtheta, numerical_gradient(lambda t: inner(dh, engine.soft_threshold(z, t)[0]), 1.0))
show(ista.LISTA.forward)

# %% [markdown]
# The reverse loop is APPNP's from lesson 9, with one more sum, since the steps share $W$ too.
#
# ### Step through it
#
# Here is a LISTA of two steps, with the weights that make it ISTA. The page opens at step 7. Find
# the entries that the threshold has shut, and check that nothing goes back through them.

# %%
walk = explain(ista.LISTA(steps=2))
print(walk.summary())
assert walk.ok
walk.at("soft_threshold", "backward")

# %% [markdown]
# ## Experiment: ten learned steps
#
# Each signal has 40 entries, of which about 4 are not zero, and we see 20 measurements. LISTA
# starts as an exact copy of ISTA, and is then trained to get near the true signals in ten steps. We
# score both on signals that were not used in training. To be fair to ISTA we try it with four
# penalties, since the best one depends on the number of steps.

# %%
B = rng.standard_normal((20, 40)) / np.sqrt(20)
X = rng.standard_normal((5500, 40)) * (rng.random((5500, 40)) < 0.1)  # a signal in each row
Y = X @ B.T
train, fresh = slice(5000), slice(5000, None)


def error(estimate, truth=X[fresh]):
    return np.sum((estimate - truth) ** 2) / np.sum(truth**2)


ista_errors = {
    lam: [error(X_t) for X_t in islice(ista.ista_iterates(Y[fresh], B=B, lam=lam), 300)]
    for lam in (0.03, 0.1, 0.2, 0.4)
}
best_ista = np.min(list(ista_errors.values()), axis=0)

lista = ista.LISTA(steps=10)
start = lista.init(B, 0.1)
assert same(error(lista.forward(start, Y[fresh])[0]), ista_errors[0.1][9])
learned = lista.train(start, Y[train], X[train], rng, updates=1500)
lista_errors = []
lista.forward(learned, Y[fresh], watch=lambda kind, step, X_t: lista_errors.append(error(X_t)))

(ax,) = panels(1, size=(8, 3.9))
for shade, (lam, errors) in zip((0.4, 0.6, 0.8, 1.0), ista_errors.items(), strict=True):
    ax.semilogx(range(1, 301), errors, color=plt.get_cmap("Blues")(shade), label=f"ISTA, λ = {lam}")
ax.semilogx(range(1, 11), lista_errors, "o-", color="C1", label="LISTA")
ax.set(title="Ten learned steps beat fifty of ISTA's", xlabel="steps")
ax.set(ylabel="relative squared error", ylim=(0, None))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

print(f"LISTA after 10 steps: {lista_errors[-1]:.3f}")
print("the best ISTA after 10, 50 and 300:", best_ista[[9, 49, 299]].round(3))
assert lista_errors[-1] < best_ista[49]

# %% [markdown]
# Ten learned steps beat fifty of ISTA's, at any of the four penalties. Did that take learned
# matrices? The control tunes just three numbers: the size of the step, and the first and last of
# ten falling thresholds. We try it with $B^\top$, as in ISTA, and then with
# $B^\top (B B^\top)^{-1}$, which also evens out how much $B$ stretches each direction.


# %%
def ten_steps(Y, back, step, first, last):
    estimate = np.zeros((len(Y), 40))
    for threshold in np.geomspace(first, last, 10):
        Z = estimate - step * (estimate @ B.T - Y) @ back.T
        estimate, _ = engine.soft_threshold(Z, threshold)
    return estimate


choices, tuned = list(product((0.25, 0.5, 1, 2), (0.4, 0.8, 1.6), (0.02, 0.05, 0.1))), []
for name, back in {"B.T": B.T, "B.T inv(B B.T)": B.T @ np.linalg.inv(B @ B.T)}.items():
    chosen = min(choices, key=lambda c: error(ten_steps(Y[:500], back, *c), X[:500]))
    tuned.append(error(ten_steps(Y[fresh], back, *chosen)))
    print(f"ten tuned steps with {name}: {tuned[-1]:.3f}")
share = (best_ista[9] - tuned[0]) / (best_ista[9] - lista_errors[-1])
assert 0.4 < share < 0.7 and tuned[1] < lista_errors[-1]

# %% [markdown]
# Three numbers give about half of the gain, and with the second matrix they beat our LISTA. So
# ISTA's safe step is slow, and training is one way to find a faster one, but not the only way.
#
# The price is that the promise of step 5 is gone. ISTA can be left running, and settles. LISTA was
# trained for ten steps and no more: repeat its last step, and the error explodes.

# %%
estimate, later = lista.forward(learned, Y[fresh])[0], {}
for step in range(11, 51):
    Z = estimate @ learned["W"] + Y[fresh] @ learned["V"]
    estimate, _ = engine.soft_threshold(Z, np.exp(learned["log_theta"][-1]))
    later[step] = error(estimate)
print("the error after 11, 20 and 50 steps:", ", ".join(f"{later[t]:.2g}" for t in (11, 20, 50)))
assert later[50] > 100 * lista_errors[-1]

# %% [markdown]
# ## What the analogy leaves open
#
# 1. **ISTA has no graph.** Its rows never meet. In GCNII, $P$ mixes them.
# 2. **The residual goes in at another place.** ISTA adds it after the weights. GCNII adds it
#    before them, so that it is multiplied by the weights too.
# 3. **ISTA descends on a known function.** The table does not say what GCNII would descend on.
#
# We can see the first two. Change row 0 of the input, and look at row 1. Then set $H = 0$, so that
# only the residual is left, and see whether $W$ still matters.

# %%
P = graph.propagation_matrix(graph.from_edges([(0, 1)], n=2))
H, H0, W = rng.standard_normal((3, 2, 2))
changed = H + [[1], [0]]


def gcnii(H, W):
    return gcnii_convolution(H, H0, W, P=P, alpha=0.1, beta=0.5)[0]


def lista_from_zero(W):
    params = {"W": W, "V": np.eye(2), "log_theta": np.log([0.01])}
    return ista.LISTA(steps=1).forward(params, H0)[0]


ista_rows = [ista.ista_step(M, H0, B=W, lam=0.01, step=0.1) for M in (H, changed)]
moved = {"ISTA": ista_rows[1] - ista_rows[0], "GCNII": gcnii(changed, W) - gcnii(H, W)}
matrices({f"{name}: the effect of row 0": change for name, change in moved.items()})
assert not moved["ISTA"][1].any() and moved["GCNII"][1].any()

moved = {"LISTA": lista_from_zero(2 * W) - lista_from_zero(W)}
moved["GCNII"] = gcnii(0 * H, 2 * W) - gcnii(0 * H, W)
matrices({f"{name}: the effect of doubling W": change for name, change in moved.items()})
assert not moved["LISTA"].any() and moved["GCNII"].any()

# %% [markdown]
# These look like flaws in the analogy. [Lesson 14](14_gcnii_is_ista.py) shows that they are not. It
# finds a LASSO whose $B$ holds the graph and whose $y$ holds the weights. ISTA on that LASSO is
# GCNII's layer, with the residual exactly where GCNII puts it.
#
# ## Your prediction
#
# Exactly 0, since 0.4 is within $\theta = 1$ of zero. The corner of $\lvert x \rvert$ holds small
# values at zero, and that is why the LASSO's answers are sparse.
#
# ## Exercises
#
# 1. Redo the pencil problem with the penalty $\tfrac12 \theta x^2$. Is the answer ever exactly 0?
# 2. With $B = I$, what are $\mu$ and the LASSO's solution? How many steps does ISTA need?
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 13` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-13). Next:
# [14. GCNII is ISTA](14_gcnii_is_ista.py).
