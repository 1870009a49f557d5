# %% [markdown]
# # 7. How much smoothing is right?
#
# **Why do a few steps of propagation help, when many do harm? And how many are best?**
#
# Lesson 6 explained the fall in accuracy, but not the rise that comes before it. Averaging removes
# noise, and it also mixes the classes. We compute both effects exactly, and so predict the whole
# curve of accuracy against depth before training anything.
#
# *You need:* modes and SGC from [lesson 5](05_the_spectrum.py), the limit from
# [lesson 6](06_over_smoothing.py), and the mean and variance of a normal random number.
#
# ## Predict
#
# A graph has 1,000 nodes in two classes. A node has about 8 neighbours, and 80% of them share its
# class. It has a noisy score for each class, and the larger score is right 64% of the time.
#
# You multiply the scores by $P$ several times, and again take the larger. Which number of steps is
# best: 1, 4, 16 or 64? If every node had four times as many neighbours, would you want more steps,
# or fewer?

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr as Phi

from minignn import analysis, datasets, fit, graph, models, plots
from minignn.course import draw, matrices, panels, same, start_lesson
from minignn.datasets import Dataset, generators, stratified_split
from minignn.datasets.splits import per_class_split

power, length = np.linalg.matrix_power, np.linalg.norm
rng = np.random.default_rng(0)

start_lesson()

# %% [markdown]
# ## By pencil
#
# On the path 0 – 1 – 2, let nodes 0 and 1 have class 0, and node 2 class 1. Each node has one
# feature for each class: 1 for its own and 0 for the other, plus noise of size 1. We give a node
# the class of its larger feature.
#
# With no propagation, its own class leads by 1, against noise of size 1. Now take one step. The
# rows of $P$ are $(0.5, 0.408, 0)$, $(0.408, 0.333, 0.408)$ and $(0, 0.408, 0.5)$.
#
# - The **lead** is the weight that a node gives to its own class, less the weight that it gives to
#   the other.
# - The **noise** is the length of its row, because independent noises add up in squares.
#
# | node | lead | noise | lead / noise |
# |---|---|---|---|
# | 0 | $0.5 + 0.408 = 0.908$ | $\sqrt{1/4 + 1/6} = 0.645$ | $1.41$ |
# | 1 | $0.408 + 0.333 - 0.408 = 0.333$ | $\sqrt{1/6 + 1/9 + 1/6} = 0.667$ | $0.50$ |
# | 2 | $0.5 - 0.408 = 0.092$ | $\sqrt{1/6 + 1/4} = 0.645$ | $0.14$ |
#
# Every node has less noise than before. But only node 0, whose neighbour shares its class, has
# kept enough of its lead to gain.

# %%
path, classes = generators.path(3), np.array([0, 0, 1])
P_path = graph.propagation_matrix(path).toarray()


def lead_and_noise(F, labels):
    """Both for every node, when the (n, n) matrix F is applied to two classes."""
    sign = 1 - 2 * labels  # +1 for class 0, and -1 for class 1
    return sign * (F @ sign), length(F, axis=1)


lead, noise = lead_and_noise(P_path, classes)
left, right = panels(2, size=(8, 1.6))
draw(path, classes, ax=left, title="the classes")
draw(path, lead / noise, ax=right, title="lead / noise, after one step")
plt.show()
assert same(lead, [0.908, 0.333, 0.092], tolerance=1e-3)
assert same(noise**2, [5 / 12, 4 / 9, 5 / 12])

# %% [markdown]
# ## Derive
#
# Let $Y$ hold the labels: $Y_{ic}$ is 1 if node $i$ has class $c$, and 0 if not. Our model of the
# features is
#
# $$
# X = sY + N.
# $$
#
# The number $s$ is the strength of the signal. The entries of $N$ are independent and normal, with
# mean 0 and variance 1. We apply a fixed matrix $F$, such as $P^K$, and give each node the class of
# its largest entry in $Z = FX$.
#
# ### Step 1. The signal and the noise
#
# One entry of $Z$ is a fixed number plus a weighted sum of noises:
#
# $$
# Z_{ic} = s \, (FY)_{ic} + \sum_j F_{ij} N_{jc}.
# $$
#
# A sum of independent normal numbers is normal, and their variances add. So $Z_{ic}$ has the mean
# $s (FY)_{ic}$ and the variance $\sum_j F_{ij}^2 = \lVert F_i \rVert^2$, where $F_i$ is row $i$.
# Two classes read different columns of $N$, so their entries are independent.
#
# ### Step 2. From the ratio to the accuracy
#
# Let node $i$ have class $y$, and let $c$ be another. Its lead over $c$, in units of its noise, is
# the **signal-to-noise ratio**
#
# $$
# \rho_{ic} = s \, \frac{(FY)_{iy} - (FY)_{ic}}{\lVert F_i \rVert}.
# $$
#
# With two classes, the node is right when $Z_{iy} - Z_{ic} \gt 0$. In the same units, that
# difference has the mean $\rho_{ic}$ and the variance $1 + 1$. So the chance is
#
# $$
# a_i = \Phi \big( \rho_{ic} / \sqrt 2 \big),
# $$
#
# where $\Phi(t)$ is the chance that a standard normal number is below $t$. Scaling $F$ up scales
# the lead and the noise alike, and changes nothing. We check this on 100,000 draws of the noise.


# %%
def chance(F, labels, s):
    """Each node's chance of being right, for two classes."""
    lead, noise = lead_and_noise(F, labels)
    return Phi(s * lead / noise / np.sqrt(2))


by_depth = {f"K = {K}": chance(power(P_path, K), classes, s=1) for K in (0, 1, 2)}
Z = P_path @ (np.eye(2)[classes] + rng.standard_normal((100_000, 3, 2)))  # (draws, nodes, classes)
counted = np.mean(Z.argmax(axis=2) == classes, axis=0)
matrices({**by_depth, "K = 1, counted in the draws": counted})
assert same(by_depth["K = 1"], counted, tolerance=0.01)
assert by_depth["K = 2"][2] < 0.5

# %% [markdown]
# After two steps node 2 is *below* 50%, since it gives more weight to the other class than to its
# own.
#
# ### Step 3. Any number of classes
#
# Now $y$ must beat every other class. Suppose that the noise in its own entry is $z$, in units of
# $\lVert F_i \rVert$. It beats $c$ if the noise there is below $z + \rho_{ic}$. Once $z$ is given,
# these events are independent, so their chances multiply. Then average over $z$, whose density is
# the bell curve $\varphi$:
#
# $$
# a_i = \int \varphi(z) \prod_{c \ne y} \Phi(z + \rho_{ic}) \, dz.
# $$
#
# The library computes this for any $F = \sum_k \theta_k P^k$. It takes the coefficients $\theta_k$,
# so `[0, 1]` means $P$.

# %%
three = analysis.expected_accuracy(P_path, [0, 1, 2], [0, 1], signal=1)
Z = P_path @ (np.eye(3) + rng.standard_normal((100_000, 3, 3)))
counted = np.mean(Z.argmax(axis=2) == [0, 1, 2], axis=0)
matrices({"three classes, by the formula": three, "counted": counted})
assert same(three, counted, tolerance=0.02)

# %% [markdown]
# ### Step 4. Why there is a best depth
#
# Take $F = P^K$ on a connected, undirected graph. In lesson 5's modes, row $i$ has the squared
# length
#
# $$
# \lVert F_i \rVert^2 = \sum_k (1 - \lambda_k)^{2K} \, u_k(i)^2 \; \ge \; u_0(i)^2.
# $$
#
# So the noise falls as $K$ grows, but it has a **floor**. The mode $u_0$, which we call the **top
# mode**, never fades, and nor does the noise in it. The floor is about $1 / \sqrt n$, the noise in
# a mean over all $n$ nodes.
#
# In the limit all nodes read the same mixture of the classes, so what favours one class counts
# against the other. If the two are alike in size and degree, the mean lead falls to 0. If not, it
# has a floor too, but only because every node leans to the same class. The ratio rises while the
# noise falls faster than the lead, and falls once it does not.
#
# Here is the graph of your prediction. It is a **block model**: its edges are drawn at random,
# with a given share inside the classes.


# %%
def blocks(degree=8, homophily=0.8, seed=0):
    """The adjacency matrix and the labels of a two-class block model's largest piece."""
    data = generators.block_model(1000, 2, degree=degree, homophily=homophily, seed=seed)
    piece = analysis.components(data.adjacency)[0]
    return data.adjacency[piece][:, piece].astype(float), data.labels[piece]


A, labels = blocks()
P, n, s = graph.propagation_matrix(A), len(labels), 0.5
steps = np.arange(17)
each_power = np.eye(17)  # row K holds the coefficients of P^K
leads, noises = analysis.signal_and_noise(P, labels, each_power)
predicted = 100 * analysis.expected_accuracy(P, labels, each_power, signal=s).mean(axis=1)
best = predicted.argmax()

parts = {"s × lead": s * leads.mean(axis=(1, 2)), "noise": noises.mean(axis=1)}
left, right = panels(2)
plots.lines(steps, parts, ax=left, log_y=True, xlabel="steps K", ylabel="mean over the nodes")
left.set_title("The noise stops falling, and the lead does not")
plots.lines(steps, {"a": predicted}, ax=right, legend=False, xlabel="steps K")
right.set(title=f"The predicted best depth is {best}", ylabel="predicted accuracy (%)")
plt.show()

floor = np.sqrt((A.sum(axis=1) + 1) / (A.sum() + n))  # u0, from lesson 6
assert np.all(np.diff(noises, axis=0) < 0) and same(noises[-1], floor, tolerance=0.01)
assert 0 < leads[16].mean() < leads[8].mean() / 5
assert same(lead_and_noise(power(P_path, 64), classes)[0].mean(), 1 / 7)  # unequal classes
assert best == 4 and round(predicted[0]) == 64 and predicted[-1] < 56

# %% [markdown]
# ## Experiment: does the prediction hold?
#
# The formula says 4 steps, and nothing has been trained. Now we draw the features ten times, and
# try the rule that the formula describes: take the largest entry of $P^K X$. We also train SGC,
# which is $P^K X W$. Both are scored on 200 test nodes in each draw.
#
# Before you run it: can learning $W$ do better than the rule, or move the best depth?


# %%
def features(labels, s):
    return s * np.eye(2)[labels] + rng.standard_normal((len(labels), 2))


def accuracies(P, X, labels, nodes, depths):
    """How often the largest entry of P^K X is the class of `nodes`, for each K in `depths`."""
    curve = []
    for _ in range(max(depths) + 1):
        curve.append(100 * np.mean(X[nodes].argmax(axis=1) == labels[nodes]))
        X = P @ X
    return np.array(curve)[depths]


def sgc(K, data):
    return 100 * fit(models.SGC(layers=K), data, progress=False).test_score


depths = [1, 2, 4, 8, 12]
draws = [Dataset(A, features(labels, s), labels, [stratified_split(labels, k)]) for k in range(10)]
runs = {
    "largest entry": [accuracies(P, d.features, labels, d.splits[0].test, depths) for d in draws],
    "trained SGC": [[sgc(K, data) for K in depths] for data in draws],
}
means = {name: np.mean(curves, axis=0) for name, curves in runs.items()}
errors = {name: np.std(curves, axis=0, ddof=1) / np.sqrt(10) for name, curves in runs.items()}

(ax,) = panels(1, size=(7, 3.6))
plots.lines(steps, {"predicted": predicted}, ax=ax, marker="")
for (name, mean), colour in zip(means.items(), plots.PALETTE[1:], strict=False):
    ax.errorbar(depths, mean, 2 * errors[name], fmt="o", color=colour, label=name)
ax.set(xlabel="steps K", ylabel="test accuracy (%)", title="SGC goes on rising past the peak")
ax.legend(loc=(0.15, 0.02), title="bars: ± 2 standard errors", title_fontsize="small")
plt.show()
matrices({"K": depths, "predicted": predicted[depths], **means}, digits=1)
assert np.all(abs(means["largest entry"] - predicted[depths]) < 3 * errors["largest entry"])
assert same(means["trained SGC"][:3], predicted[depths[:3]], tolerance=0.04)
assert min(means["trained SGC"][3:]) > predicted.max() + 3

# %% [markdown]
# The rule follows the formula. SGC follows it up to the predicted peak, and then **goes on
# rising**. So the formula is not a limit on what can be learned. What has SGC found?
#
# The *sum* of the two features is $s$ plus noise, whatever the class. Propagation turns it into a
# clean copy of the top mode, with which $W$ can cancel the top mode in their *difference*. If this
# is the reason, then a column of ones, which ignores the classes, should do as well as the sum.

# %%
with_ones = [replace(data, features=data.features @ [[1, 0], [-1, 0]] + [0, 1]) for data in draws]
ones = np.mean([sgc(12, data) for data in with_ones])
both, rule = means["trained SGC"][-1], means["largest entry"][-1]
print(f"at 12 steps: SGC {both:.0f}%, with ones for the sum {ones:.0f}%; the rule {rule:.0f}%")
assert abs(both - ones) < 2 and ones > rule + 20

# %% [markdown]
# It does. So the best depth belongs to a filter *and* a rule for reading it. We keep the rule.
#
# ### What moves the best depth?
#
# We change the degree, the homophily and the signal, one at a time. Each line is the formula's mean
# over three new graphs, and the legend gives the best $K$ on each of them.

# %%
changes = {"degree": (4, 8, 32), "homophily": (0.5, 0.7, 0.9), "signal": (0.2, 0.5, 1.5)}
titles = {
    "degree": "A higher degree peaks sooner",
    "homophily": "More homophily peaks later",
    "signal": "A weak signal peaks later",
}
peaks = {}
for ax, (name, values) in zip(panels(3, size=(12, 3.7)), changes.items(), strict=True):
    curves = {}
    for value in values:
        settings, formula = {"signal": s, name: value}, []
        signal = settings.pop("signal")
        for seed in (1, 2, 3):
            B, y = blocks(**settings, seed=seed)
            Q = graph.propagation_matrix(B)
            formula.append(analysis.expected_accuracy(Q, y, np.eye(13), signal=signal).mean(axis=1))
        peaks[name, value] = np.argmax(formula, axis=1)
        best = ", ".join(map(str, peaks[name, value]))
        curves[f"{name} {value}: best at {best}"] = 100 * np.mean(formula, axis=0)
    plots.lines(range(13), curves, ax=ax, marker="", xlabel="steps K", ylabel="accuracy (%)")
    ax.set(ylim=(30, 101), title=titles[name])
    ax.legend(loc="lower left")
plt.show()

assert peaks["degree", 4].min() > peaks["degree", 8].max()
assert peaks["degree", 8].min() > peaks["degree", 32].max()
assert peaks["homophily", 0.9].min() > peaks["homophily", 0.7].max()
assert peaks["homophily", 0.5].max() == 0 < peaks["homophily", 0.7].min()
assert peaks["signal", 0.2].min() > peaks["signal", 1.5].max()

# %% [markdown]
# On these graphs:
#
# - **More neighbours call for fewer steps.** The noise reaches its floor sooner.
# - **More homophily, from 0.5 upwards, allows more steps.** The lead fades more slowly. At 0.5 the
#   edges say nothing about the classes, and it is best not to propagate.
# - **Noisier features call for more steps.** With a clear signal, most nodes are soon almost surely
#   right. The mean then follows the few that propagation harms.
#
# ### Take the floor away
#
# The formula holds for any $F$, so it can judge a remedy too. The floor of the noise was in the top
# mode. When the degrees are alike, that mode is almost constant, and **centring** removes it: after
# each step, subtract the mean over the nodes. The control removes a random direction instead. We
# try three graphs like the first, and three with a homophily of 0.6.


# %%
def by_doubling(F, labels):
    """The predicted accuracy of F, F², F⁴, ..., F⁶⁴."""
    curve = [chance(F, labels, s).mean()]
    for _ in range(6):
        F = F @ F
        curve.append(chance(F, labels, s).mean())
    return 100 * np.array(curve)


names, ends = ["Pᴷ", "centred", "a random direction removed"], {}
for ax, homophily in zip(panels(2, size=(11, 3.9)), (0.8, 0.6), strict=True):
    by_graph = []
    for seed in (1, 2, 3):
        B, y = blocks(homophily=homophily, seed=seed)
        Q, other = graph.propagation_matrix(B).toarray(), rng.standard_normal(len(y))
        filters = Q, Q - Q.mean(axis=0), Q - np.outer(other, other @ Q) / (other @ other)
        by_graph.append([by_doubling(F, y) for F in filters])
    ends[homophily] = np.swapaxes(by_graph, 0, 1)  # (filters, graphs, depths)
    curves = dict(zip(names, np.mean(by_graph, axis=0), strict=True))
    looks = {names[2]: {"linestyle": ":"}}
    plots.against_depth(2 ** np.arange(7), curves, ax=ax, looks=looks, legend=homophily == 0.6)
    ax.set(title=f"homophily {homophily}", xlabel="steps K", ylim=(45, 101))
    ax.set_ylabel("predicted accuracy (%)")
plt.show()

plain, centred, control = ends[0.8]
assert np.all(plain[:, -1] < 51) and same(control, plain, tolerance=0.02)
assert np.all(centred[:, -1] > plain.max(axis=1) + 3) and np.all(ends[0.6][1, :, -1] < 58)

# %% [markdown]
# **With centring, 64 steps beat the best of $P^K$**, at homophily 0.8. What is left is the slowest
# of the *other* modes, whose sign is nearly the class, as in lesson 5. **PairNorm**
# ([lesson 8](08_why_deep_gcns_fail.py)) centres in this way, and then rescales.
#
# It is no cure in general. At homophily 0.6 that mode has little to do with the classes, and
# centring only slows the fall. And once a single mode is left, the largest entry can name only two
# classes, however many there are.
#
# ### A real graph
#
# Cora's features are words, not classes plus noise. So we first train a linear classifier that
# never sees the graph, and treat its scores for the seven classes as $X$. One number is fitted: we
# choose $s$ so that the formula matches the classifier with no steps. The rest of the curve is a
# prediction. We use three splits, and score all the nodes outside each training set.

# %%
cora = datasets.load("cora")
P, y = graph.propagation_matrix(cora.adjacency), cora.labels
far = [0, 1, 2, 4, 8, 16, 32, 64, 128]

trials = []
for seed in range(3):
    split = per_class_split(y, 20, val=500, test=1000, seed=seed)
    no_edges = replace(cora, adjacency=0 * cora.adjacency, splits=[split])
    W = fit(models.SGC(layers=1), no_edges, seed=seed, progress=False).params["W"]
    trials.append((cora.features @ W, np.setdiff1d(np.arange(len(y)), split.train)))
measured = np.array([accuracies(P, X, y, scored, far) for X, scored in trials])


def with_no_steps(s):
    return 100 * analysis.expected_accuracy(np.eye(7), range(7), [1], signal=s)[0]


fitted = brentq(lambda s: with_no_steps(s) - measured[:, 0].mean(), 0, 10)  # solves for s
predicted = 100 * analysis.expected_accuracy(P, y, np.eye(129)[far], signal=fitted).mean(axis=1)
print(f"s = {fitted:.2f}")
matrices({"K": far, "predicted": predicted, "measured, in each split": measured.T}, digits=0)
assert np.all(predicted.max() - measured.max(axis=1) > 5)
assert np.all(measured.max(axis=1) - measured[:, predicted.argmax()] < 3)
assert np.all(measured[:, predicted.argmax()] > measured[:, far.index(2)])
assert np.all(abs(measured[:, -1] - predicted[-1]) < 8) and np.all(measured[:, -1] < measured[:, 0])

# %% [markdown]
# The shape is right: a quick rise, a long flat top, and a fall to below where it began. Stopping at
# the predicted depth loses little, and beats the usual two steps. But **the predicted peak is about
# 10 points too high.**
#
# We assumed that the nodes' noises are independent. But papers that cite each other use similar
# words, and a shared error does not average out. The control is to **shuffle** the scores among the
# nodes of each class. That keeps the accuracy with no steps, and cuts every tie between a node's
# error and its place in the graph.

# %%
shuffled = []
for X, scored in trials:
    order = np.arange(len(y))
    for c in range(7):
        members = scored[y[scored] == c]
        order[members] = rng.permutation(members)
    shuffled.append(accuracies(P, X[order], y, scored, far))

curves = {"measured": measured, "shuffled within each class": np.array(shuffled)}
(ax,) = panels(1, size=(7.5, 4))
plots.against_depth(far, {"predicted": predicted}, ax=ax, marker="")
spread = {name: (each.min(axis=0), each.max(axis=0)) for name, each in curves.items()}
means = {name: each.mean(axis=0) for name, each in curves.items()}
plots.against_depth(far, means, spread=spread, ax=ax, xlabel="steps K", linestyle="")
ax.set(ylabel="accuracy (%)", title="On Cora, the formula's peak is too high")
ax.legend(title="bands span the three splits", title_fontsize="small")
plt.show()

before, after = (predicted.max() - each.max(axis=1) for each in curves.values())
matrices({"the gap at the peak, in each split": before, "after the shuffle": after}, digits=1)
assert np.all(0.2 * before < after) and np.all(after < 0.6 * before)

# %% [markdown]
# That closes 40 to 80% of the gap, depending on the split and the shuffle. Exercise 4 finds the
# rest. So on real features, trust the curve's shape more than its height.
# [The gallery](../docs/gallery.md) has the same curves for three more real graphs.
#
# One warning. The formula reads **every** label, those of the test nodes too. Use it to explain a
# curve. To choose a model's depth, use the validation nodes.
#
# ## Your prediction
#
# Four steps, which take the accuracy from 64% to 88%. By 16 it is nearly a guess. With four times
# as many neighbours, two steps are best, since the noise reaches its floor sooner.
#
# ## Exercises
#
# 1. A node has $d$ neighbours, each of degree $d$, and a share $h$ of them have its class. There
#    are two classes. Find its lead and its noise after one step. For $d = 8$, which $h$ make that
#    step worth taking?
# 2. On the path, find node 0's lead and noise after two steps, from its row of $P^2$, which is
#    $(0.417, 0.340, 0.167)$. Is its ratio higher than after one step?
# 3. With two classes and homophily 0, what does the largest entry of $PX$ say? And of $P^2 X$?
#    Check with `blocks(homophily=0)`.
# 4. The shuffle leaves one of our assumptions false. Which? Look at the mean of `X` over the nodes
#    of each class, and design a control.
#
# The rest mark themselves. In the notebook each has a cell below, to edit and run. They are also
# [files](exercises), which `python tutorials/mark.py 7` marks.

# %% [markdown]
# [Answers](solutions/README.md#lesson-7). Next:
# [8. Why a deep GCN will not train](08_why_deep_gcns_fail.py).
