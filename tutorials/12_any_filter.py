# %% [markdown]
# # 12. Any filter you like
#
# **Without its ReLUs, a GCN is stuck with one filter. Which filters can a GCNII apply?**
#
# Theorem 2 of the GCNII paper answers: every polynomial one. We follow the usual argument, find two
# places where it breaks, and build weights that work exactly, with the ReLU left in.
#
# *You need:* filters from [lesson 5](05_the_spectrum.py), and the layer from
# [lesson 10](10_gcnii.py).
#
# ## Predict
#
# The only thing that GCNII does with the graph is to average over neighbours, and its layers never
# output a negative number. Can it *sharpen* a signal, and compute $Lx = x - Px$ exactly, for every
# $x$?

# %%
import matplotlib.pyplot as plt
import numpy as np
from numpy.polynomial import Polynomial

from minignn import analysis, datasets, engine, graph, plots
from minignn.course import draw, matrices, panels, same, show, start_lesson
from minignn.datasets import generators

power = np.linalg.matrix_power

start_lesson()

# %% [markdown]
# ## By pencil
#
# On the path 0 - 1 - 2, take $x = (1, 0, 0)$. Then $Px = (1/2,\ 1/\sqrt 6,\ 0)$, and the target is
# $Lx = (1/2,\ -1/\sqrt 6,\ 0)$. The initial residual keeps $x$ to hand, so we can get there in two
# moves of the form "propagate, and add some $x$":
#
# $$
# h = -x, \qquad \text{and then} \qquad Ph + x = Lx.
# $$
#
# But both moves have negative entries, which a ReLU would wipe out.

# %%
path = generators.path(3)
P, L = graph.propagation_matrix(path).toarray(), analysis.laplacian(path).toarray()
x = np.array([1.0, 0, 0])
moves = {"x": x, "h = -x": -x, "P h + x": P @ -x + x}
for ax, (name, value) in zip(panels(3, size=(10, 1.6)), moves.items(), strict=True):
    draw(path, value, ax=ax, title=name, limit=1)
plt.show()
assert same(P @ -x + x, [1 / 2, -1 / np.sqrt(6), 0]) and same(P @ -x + x, L @ x)

# %% [markdown]
# ## Derive
#
# The goal is $\big( \sum_{k=0}^{K} \theta_k L^k \big) x$, for any numbers $\theta_k$. Since
# $L^k u = \lambda^k u$ for a mode $u$, this is the filter whose gain is the polynomial
# $\sum_k \theta_k \lambda^k$.
#
# ### Step 1. Change to powers of $P$
#
# A layer multiplies by $P$, not by $L$. The binomial theorem gives
# $L^k = (I - P)^k = \sum_l \binom{k}{l} (-1)^l P^l$. Collect the terms in each $P^l$:
#
# $$
# \sum_k \theta_k L^k = \sum_l c_l P^l, \qquad c_l = (-1)^l \sum_{k \ge l} \binom{k}{l} \theta_k.
# $$
#
# For example, $I + 2L + 3L^2 = I + 2(I - P) + 3(I - 2P + P^2) = 6I - 8P + 3P^2$.

# %%
theta = [1, 2, 3]
c = analysis.in_powers_of_p(theta)
target = x + 2 * L @ x + 3 * L @ L @ x
matrices({"6 x": 6 * x, "-8 P x": -8 * P @ x, "3 P² x": 3 * P @ P @ x, "(I + 2L + 3L²) x": target})
assert same(c, [6, -8, 3]) and same(target, sum(c[l] * power(P, l) @ x for l in range(3)))

# %% [markdown]
# ### Step 2. Horner's rule
#
# Nest the sum: $c_0 x + c_1 P x + c_2 P^2 x = P \big( P (c_2 x) + c_1 x \big) + c_0 x$. In other
# words, start from $h = 0$, and for $c = c_K, \dots, c_0$ in turn,
#
# $$
# h \leftarrow Ph + c \, x.
# $$
#
# This already looks like a layer with an initial residual.

# %%
h, stages = np.zeros(3), {}
for coefficient in c[::-1]:
    h = stages[f"h, after c = {coefficient:g}"] = P @ h + coefficient * x
matrices(stages)
assert same(h, target)

# %% [markdown]
# ### Step 3. The usual argument
#
# With one feature and $\alpha = 1/2$, a GCNII layer is $h \leftarrow \sigma(\gamma (Ph + x))$. Its
# one weight, $\gamma = M/2$, scales $Ph$ and $x$ *together*. Ignore the ReLU, and apply $\gamma_2$,
# then $\gamma_1$, then $\gamma_0$, starting from $h = 0$:
#
# $$
# h = \gamma_0 \, x + \gamma_0 \gamma_1 \, Px + \gamma_0 \gamma_1 \gamma_2 \, P^2 x.
# $$
#
# To match the coefficients, take $\gamma_0 = c_0$ and $\gamma_l = c_l / c_{l-1}$.


# %%
def ratios(c):
    return np.append(c[0], c[1:] / c[:-1])


def one_channel(c, activation):
    h = np.zeros(3)
    for gamma in ratios(c)[::-1]:
        h, _ = activation(gamma * (P @ h + x))
    return h


matrices({"c": c, "gamma": ratios(c), "h": one_channel(c, engine.identity), "wanted": target})
assert same(one_channel(c, engine.identity), target)

# %% [markdown]
# ### Step 4. Where it breaks
#
# **A zero.** The plain filter $P^2$ has $c = (0, 0, 1)$, so the ratios divide by zero. No other
# choice helps: $\gamma_0$ must be 0, and that wipes out every term.
#
# **A negative.** The ReLU may be ignored only while nothing is negative. That holds if $x \ge 0$
# and every $c_l$ is positive. Our example has $c_1 = -8$, and with the ReLU it comes out wrong.

# %%
with np.errstate(divide="ignore", invalid="ignore"):
    assert np.isnan(one_channel(np.array([0.0, 0, 1]), engine.identity)).all()

matrices({"wanted": target, "with the ReLU": one_channel(c, engine.relu)})
assert not same(one_channel(c, engine.relu), target)
assert same(one_channel(np.abs(c), engine.relu), one_channel(np.abs(c), engine.identity))

# %% [markdown]
# ### Step 5. Carry a sign in two channels
#
# A **channel** is a column of $H$. Split a signal into $h^+ = \sigma(h)$ and $h^- = \sigma(-h)$.
# Neither is negative, and $h = h^+ - h^-$. Now let
#
# $$
# J = \begin{pmatrix} 1 & -1 \\ -1 & 1 \end{pmatrix}, \qquad \text{so that} \qquad
# (a,\ b) \, J = (a - b,\ b - a).
# $$
#
# If two channels have the difference $h$, then $J$ turns them into $(h, -h)$, and the ReLU turns
# that into $(h^+, h^-)$. The difference is still $h$. The ReLU has lost nothing.


# %%
def split(h):
    return np.column_stack([np.maximum(h, 0), np.maximum(-h, 0)])


J, h = np.array([[1.0, -1], [-1, 1]]), np.array([2.0, -3, 1])
mixed = P @ split(h)
matrices({"h": h, "split": split(h), "times P": mixed, "times J": mixed @ J})
matrices({"after the ReLU": engine.relu(mixed @ J)[0], "P h": P @ h})
assert same(engine.relu(P @ split(h) @ J)[0], split(P @ h))

# %% [markdown]
# ### Step 6. Keep $h$ and $x$ in different channels
#
# The ratios arose because one weight scaled both terms. So use four channels, with
# $H = (h^+, h^-, 0, 0)$ and $H_0 = (0, 0, x^+, x^-)$. The residual then sets them side by side:
#
# $$
# S = \big( (1 - \alpha) P h^+,\ (1 - \alpha) P h^-,\ \alpha x^+,\ \alpha x^- \big).
# $$
#
# The top rows of $M$ act on the first pair, and the bottom rows on the second. Choose
#
# $$
# M = \begin{pmatrix} J / (1 - \alpha) & 0 \\ c \, J / \alpha & 0 \end{pmatrix},
# \qquad \text{so that} \qquad SM = (v,\ -v,\ 0,\ 0), \quad v = Ph + c \, x.
# $$
#
# After the ReLU we have $(v^+, v^-, 0, 0)$. That is one step of Horner's rule, for any $c$, any
# signs, and any $\alpha$ strictly between 0 and 1.

# %%
alpha, coefficient, x = 0.1, -8, np.array([1.0, -2, 0.5])
blank, zero = np.zeros((3, 2)), np.zeros((2, 2))
H, H0 = np.hstack([split(h), blank]), np.hstack([blank, split(x)])
S, _ = engine.initial_residual(P @ H, H0, alpha=alpha)
M = np.block([[J / (1 - alpha), zero], [coefficient * J / alpha, zero]])
matrices(H=H, H0=H0, S=S)
matrices({"M": M, "relu(S M)": engine.relu(S @ M)[0], "P h - 8 x": P @ h + coefficient * x})
assert same(engine.relu(S @ M)[0], np.hstack([split(P @ h + coefficient * x), blank]))

# %% [markdown]
# ### Step 7. Identity mapping allows any $M$
#
# The layer's parameter is $W$, in $M = (1 - \beta) I + \beta W$. As $\beta \gt 0$, we can solve for
# it: $W = (M - (1 - \beta) I) / \beta$. So identity mapping forbids no matrix. It only makes the
# ones far from $I$ need large weights.

# %%
beta = 0.05
W = (M - (1 - beta) * np.eye(4)) / beta
matrices({"M": M, "W, for β = 0.05": W}, digits=1)
assert same(engine.identity_map(S, W, beta=beta)[0], S @ M)

# %% [markdown]
# ### Step 8. Put it together
#
# The input layer makes $H_0$ from $x$. GCNII starts from $H = H_0$, while Horner's rule starts from
# 0, so a first layer with $M = 0$ clears it. Then comes one layer for each of the $K + 1$
# coefficients, and the output layer takes $h^+ - h^-$. So **a GCNII of width 4 and depth $K + 2$
# can apply any polynomial filter of degree $K$**, on every graph at once.

# %%
show(analysis.polynomial_gcnii)


def run_gcnii(theta, x, A):
    model, params = analysis.polynomial_gcnii(theta)
    return model.forward(params, x[:, None], model.operator(A))[0].ravel()


assert same(run_gcnii([1, 2, 3], x, path), x + 2 * L @ x + 3 * L @ L @ x)
assert same(run_gcnii([1, -2, 1], x, path), P @ P @ x)  # the one with zeros

# %% [markdown]
# ## Experiment: three filters, to order
#
# We fit polynomials of degree 8 to three shapes, and build a GCNII for each. Then we *measure* its
# gains on the karate club, by putting in each mode and seeing how much of it comes out. Gains
# describe only a linear map, so we also try a random signal, which mixes all the modes. The control
# is the same network with the random weights from which training would start.

# %%
A = datasets.load("karate").adjacency
eigenvalues, U = analysis.eigenpairs(A)
lambdas = np.linspace(0, eigenvalues[-1], 200)
shapes = {
    "low-pass": np.exp(-5 * lambdas),
    "band-pass": np.exp(-12 * (lambdas - 0.7) ** 2),
    "high-pass": 1 - np.exp(-2 * lambdas**2),
}
rng = np.random.default_rng(0)
signal = rng.standard_normal(34)

for ax, (name, shape) in zip(panels(3, size=(11.5, 3.4)), shapes.items(), strict=True):
    polynomial = Polynomial.fit(lambdas, shape, deg=8).convert()
    gains = np.array([u @ run_gcnii(polynomial.coef, u, A) for u in U.T])
    ax.plot(lambdas, polynomial(lambdas), color=plots.GREY, label="wanted")
    ax.plot(eigenvalues, gains, "o", color=plots.COLOURS["gcnii"], markersize=5, label="GCNII")

    model, params = analysis.polynomial_gcnii(polynomial.coef)
    start = model.init(1, 1, rng, np.float64)
    untrained = [u @ model.forward(start, u[:, None], model.operator(A))[0].ravel() for u in U.T]
    ax.set(title=name, xlabel="λ", ylabel="gain")

    largest = max(np.abs(W).max() for W in params.values())
    error, by_chance = (np.abs(g - polynomial(eigenvalues)).max() for g in (gains, untrained))
    print(f"{name:9}: error {error:.0e} (random weights: {by_chance:.1f}),", end=" ")
    print(f"largest weight {largest:,.0f}")
    assert same(gains, polynomial(eigenvalues), tolerance=1e-9) and not same(untrained, gains, 0.5)
    assert same(run_gcnii(polynomial.coef, signal, A), U @ (gains * (U.T @ signal)))
    assert largest > 10 and max(np.abs(W).max() for W in start.values()) < 1
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.suptitle("Each GCNII has exactly the gains that we asked for")
plt.show()

# %% [markdown]
# The gains agree with the polynomials to nine digits. But look at the weights of this construction,
# which are in the tens or far more. Another might need less, but training starts from weights below
# 1, and decay pulls them lower still. The theorem says that depth does not *force* GCNII to
# over-smooth. It does not say that training will find any filter you like.
# [Lesson 18](18_learning_the_filter.py) has a model that learns its filter directly.
#
# ## Your prediction
#
# It can, with $\theta = (0, 1)$ and three layers. The sharpening comes from subtracting a smoothed
# signal from the remembered one, and the signs travel in pairs of channels.

# %%
matrices({"x": x, "L x": L @ x, "GCNII": run_gcnii([0, 1], x, path)})
assert same(run_gcnii([0, 1], x, path), L @ x)
assert analysis.polynomial_gcnii([0, 1])[0].layers == 3

# %% [markdown]
# ## Exercises
#
# 1. Find the $c_l$ for $L^2$. Which of the two faults of step 4 does it meet?
# 2. The construction divides by $\alpha$. Show that with $\alpha = 0$, no biases and no ReLU, $K$
#    layers of any width give only multiples of $P^K x$.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 12` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-12). We now know what GCNII's layers *can* compute. The next
# lesson asks where their form comes from, and finds it in a method for another problem. Next:
# [13. From LASSO to GCNII](13_lasso_to_gcnii.py).
