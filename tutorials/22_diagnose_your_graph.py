# %% [markdown]
# # 22. Diagnose a deep model on your own graph
#
# **Your deep model scores badly. What, exactly, is wrong with it?**
#
# It is tempting to measure the trained model, and to read the cause off the numbers. We first see
# why that fails. Then we do what an experimenter does: change one thing, train again, and see
# whether the model recovers.
#
# *You need:* SGC from [lesson 5](05_the_spectrum.py), QMS and the Rayleigh quotient from
# [lesson 6](06_over_smoothing.py), and [lesson 8](08_why_deep_gcns_fail.py).
#
# ## Predict
#
# A GCN of 32 layers does badly, and the rows of its last layer all point the same way. Is that
# proof of over-smoothing? What would you expect if you deleted every edge, and trained it again?

# %%
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np

from minignn import analysis, datasets, diagnose, fit, graph, models, training
from minignn.course import draw, matrices, panels, same, start_lesson
from minignn.datasets import generators

rng = np.random.default_rng(0)

start_lesson()

# %% [markdown]
# ## By pencil
#
# Two nodes share an edge, and start with the rows $(1, 0)$ and $(0, 1)$, so $H = I$. Here are two
# layers $PHW$.
#
# - In the first, $W = I$. Averaging makes both rows $(1/2,\ 1/2)$.
# - In the second, every entry of $W$ is $1/2$. Both rows again become $(1/2,\ 1/2)$.
#
# The outputs are identical, so no measure of the output can tell the layers apart. Now delete the
# edge, so that $P = I$. The first layer keeps the rows distinct. The second still makes them equal:
# there, the *weights* did it.

# %%
H = I = np.eye(2)
P = halves = np.full((2, 2), 0.5)
matrices({"with the edge: first layer": P @ H @ I, "second layer": P @ H @ halves})
matrices({"without it: first layer": H @ I, "second layer": H @ halves})
assert same(P @ H @ I, P @ H @ halves) and same(analysis.qms(P @ H @ I), 0)
assert same(analysis.qms(H @ I), np.sqrt(2) / 2) and same(analysis.qms(H @ halves), 0)

# %% [markdown]
# ## Derive
#
# ### Step 1. A measure can miss a collapse
#
# Let $H$ be a column $a$ times a row $b$, so that it has **rank 1**. Each node is down to one
# number, $a_i$, which is as collapsed as a matrix can be without being zero.
#
# QMS need not notice. Scaled to length 1, row $i$ is $b / \lVert b \rVert$ if $a_i$ is positive,
# and its opposite if $a_i$ is negative. Opposite rows are as far apart as rows can be, so with half
# of each sign QMS is at least $1/2$. It is 0 only if all the signs agree, as they do after a ReLU.

# %%
a, b = np.array([1.0, -2, 3, -1]), np.array([2.0, 1])
for name, M in {"mixed signs": np.outer(a, b), "one sign": np.outer(abs(a), b)}.items():
    matrices({name: M, "rank": np.linalg.matrix_rank(M), "QMS": analysis.qms(M)})
assert same(analysis.qms(np.outer(a, b)), 2 / 3) and same(analysis.qms(np.outer(abs(a), b)), 0)

# %% [markdown]
# ### Step 2. A measure can raise a false alarm
#
# Take a graph in two pieces, one for each class. Propagating for ever makes the rows within each
# piece equal, and the Rayleigh quotient is 0. By that measure the features are utterly
# over-smoothed. Yet the noise has been averaged away, and every node is now on the right side of
# zero.

# %%
pieces = graph.from_edges([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)], n=6)
noisy = np.array([2.0, -1, 2, -3, 1, -1])
smoothed = analysis.stationary(noisy, pieces)
places = [(0, 0), (2, 0), (1, 1.5), (3.5, 0), (5.5, 0), (4.5, 1.5)]

for ax, x in zip(panels(2, size=(10, 2.8)), (noisy, smoothed), strict=True):
    title = f"The Rayleigh quotient is {analysis.rayleigh_quotient(x, pieces):.2f}"
    draw(pieces, x, ax=ax, positions=places, title=title, limit=3)
plt.show()
assert same(smoothed, [1, 1, 1, -1, -1, -1])

# %% [markdown]
# ### Step 3. A cause is shown by its cure
#
# So we do not ask what the model looks like. We ask what would make it better. Depth has two ways
# to do harm, and they predict different things when we delete the edges.
#
# - If it is **over-smoothing**, depth is harmless without edges.
# - If it is the stack of **weights**, depth does harm without edges too.
#
# That takes four trainings: deep and shallow, with and without edges. Here they are for two models
# whose scores, as they stand, look alike.

# %%
blocks = generators.block_model(600, 3)
no_edges = replace(blocks, adjacency=0 * blocks.adjacency)
patients = {"SGC": models.SGC(layers=64), "GCN": models.GCN(layers=32, hidden=8, epochs=100)}

titles = {"SGC": "Depth harms the SGC only on the graph", "GCN": "It harms the GCN either way"}
cost = {}
for ax, (name, deep) in zip(panels(2, size=(10, 3.6)), patients.items(), strict=True):
    scores = [
        [100 * fit(model, data, progress=False).val_score for data in (blocks, no_edges)]
        for model in (replace(deep, layers=2), deep)
    ]
    for offset, layers, row in zip((-0.2, 0.2), (2, deep.layers), scores, strict=True):
        bars = ax.bar(np.arange(2) + offset, row, width=0.38, label=f"{layers} layers")
        ax.bar_label(bars, fmt="%.0f")
    ax.set_xticks([0, 1], ["on the graph", "with no edges"])
    ax.set(title=titles[name], ylabel="validation accuracy (%)", ylim=(0, 112))
    ax.legend(loc="upper right")
    cost[name] = np.subtract(*scores)
plt.show()

assert cost["SGC"][0] > 30 and cost["SGC"][1] == 0
assert cost["GCN"][0] > 30 and cost["GCN"][1] > 20

# %% [markdown]
# The SGC is over-smoothed. The GCN has something wrong with its weights, which
# [lesson 8](08_why_deep_gcns_fail.py) explains. Over-smoothing may be waiting behind that fault,
# so after one cure, diagnose again.
#
# ### Step 4. A gain must beat the noise
#
# Try enough changes, and one will score higher by luck. So how large is luck? Score two models on
# the same $n$ validation nodes, and give each node $+1$ if only the second is right, $-1$ if only
# the first is, and 0 otherwise. The gain is the mean of these marks. Like any mean, it has a
# **standard error**:
#
# $$
# \frac{\text{the standard deviation of the marks}}{\sqrt n}.
# $$
#
# A gain below two standard errors is no evidence. But luck alone passes that test about one time in
# 40. Here is one model trained from 20 seeds, so that nothing at all has changed. We compare each
# run with each of the others.

# %%
val = blocks.splits[0].val


def is_right(seed):
    run = fit(models.MLP(hidden=16, epochs=30), blocks, seed=seed, progress=False)
    logits = training.node_outputs(run.model, run.params, blocks)
    return (logits.argmax(axis=1) == blocks.labels)[val].astype(float)


right = np.array([is_right(seed) for seed in range(20)])
marks = right[:, None] - right  # (20, 20, n): one run's marks against another
gains, errors = 100 * marks.mean(axis=2), 100 * marks.std(axis=2) / np.sqrt(len(val))
lucky = np.sum(gains > 2 * errors)
print(f"{lucky} of the 380 comparisons pass, and the largest gain is {gains.max():.0f} points")
assert 0 < lucky < 38 and gains.max() > 5

# %% [markdown]
# Some runs pass the test, with no change to show for it. We are about to try a dozen changes, so a
# change must also win from a second seed.
#
# ### Step 5. Rule out the dull causes first
#
# A wrong gradient or a wild learning rate spoils any model, deep or shallow. `diagnose` first
# checks the gradients. Then it compares the model with a few quick ones, shallow and deep. If it is
# clearly worse, it is trained again with one change at a time, the dull ones first. A change counts
# only if it beats the noise, over two seeds.
#
# | cause | what shows it |
# |---|---|
# | wrong gradient | the gradient check fails |
# | divergence | the loss stops being finite |
# | learning rate | a usual rate helps |
# | too much regularisation | less weight decay or less dropout helps |
# | too few epochs | more epochs help |
# | unusual setting | putting any other setting back to its default helps |
# | over-smoothing | fewer layers help, and depth is harmless without edges |
# | vanishing signal or gradient | fewer layers help, and depth does harm without edges too |
# | rank collapse | the same, but the rows line up and do not shrink |
# | unhelpful graph | no edges beat even a shallow model |
# | too little reach | more layers or a smaller $\alpha$ help |
# | weak features | a feature for each node helps |
# | overfitting | training is fitted, and more regularisation helps or nothing beats chance |
#
# [The manual](../docs/diagnosis.md) has the details. Before trusting it, give it cases whose cause
# we know. The distant class is the transfer task of [lesson 10](10_gcnii.py). The last two
# cases are the controls, with nothing wrong.

# %%
cases = {
    "SGC, 64 steps": (patients["SGC"], blocks),
    "GCN, 3 epochs": (models.GCN(epochs=3), blocks),
    "GCN, random edges": (models.GCN(), generators.block_model(600, 3, homophily=1 / 3)),
    "SGC, a distant class": (models.SGC(), generators.transfer(6)),
    "SGC, with enough steps": (models.SGC(layers=12), generators.transfer(6)),
    "GCN, as it should be": (models.GCN(), blocks),
}
causes = {name: diagnose(*case, progress=False).causes for name, case in cases.items()}
for name, found in causes.items():
    print(f"{name:23} {', '.join(found) or 'nothing found'}")
planted = ["over-smoothing", "too few epochs", "unhelpful graph", "too little reach"]
assert list(causes.values()) == [[cause] for cause in planted] + [[], []]

# %% [markdown]
# ## Experiment: your own graph
#
# A graph is two files: a list of edges, and a table with a row for each node. To have an example,
# we make up 400 students, their friendships, and the hours that each spends on three things. The
# task is to predict each one's club.

# %%
folder = TemporaryDirectory()
edges, nodes = Path(folder.name, "edges.csv"), Path(folder.name, "nodes.csv")
school = generators.block_model(400, 3, degree=6, features=3, signal=2)
clubs = np.array(["chess", "choir", "rowing"])[school.labels]

friends = [f"s{i},s{j}" for i, j in np.argwhere(school.adjacency) if i < j]
hours = [",".join(f"{5 + value:.1f}" for value in row) for row in school.features]
students = [f"s{i},{hours[i]},{clubs[i]}" for i in range(400)]
edges.write_text("\n".join(["source,target", *friends]))
nodes.write_text("\n".join(["id,reading,music,sport,club", *students]))
for file in (edges, nodes):
    print(file.name, *file.read_text().splitlines()[:3], "...", sep="\n  ")

# %% [markdown]
# **To use your own graph, change the three arguments below.** The assertions that follow are about
# the example, so expect to remove them. [Your graph](../docs/your-graph.md) lists the formats.
#
# Ask the graph first. Homophily, set against what chance would give, is a first sign of whether the
# edges say anything (lesson 5). The gap says how soon smoothing will go too far (lesson 6).

# %%
data = datasets.load(edges, nodes=nodes, label="club")
folder.cleanup()

A = graph.symmetrise(data.adjacency)
shuffled = rng.permutation(data.labels)  # the control: the same edges, on unrelated labels
homophily, by_chance = analysis.homophily(A, data.labels), analysis.homophily(A, shuffled)
rate = analysis.smoothing_rate(analysis.largest_component(A))
print(f"{data.n_nodes} nodes in {len(analysis.components(A))} piece(s), {data.n_classes} classes")
print(f"homophily {homophily:.2f}, and with the labels shuffled {by_chance:.2f}")
print(f"the gap is {analysis.spectral_gap(A):.3f}")
print(f"in the largest piece, 32 steps of P shrink every mode but one to {rate**32:.0e} or less")
assert homophily > by_chance + 0.3

# %% [markdown]
# Now diagnose a GCN of 32 layers.

# %%
gcn = models.GCN(layers=32, hidden=16, epochs=100)
diagnosis = diagnose(gcn, data, progress=False)
print(diagnosis)
assert diagnosis.causes == ["vanishing signal or gradient"]

# %% [markdown]
# A cell that ends on `diagnosis` shows it as a page, with a chart of the retrainings and a slider
# over the layers. `diagnosis.save("page.html")` writes that page, and so does the command line:
#
# ```
# minignn diagnose edges.csv --nodes nodes.csv --label club --model gcn --layers 32 --out page.html
# ```
#
# Does GCNII cure it? Give it the same depth and width. The control is our GCN with two layers.

# %%
gcnii = models.GCNII(layers=32, hidden=16, dropout=0.2, epochs=200)
second = diagnose(gcnii, data, progress=False)
print(second)
shallow = fit(replace(gcn, layers=2), data, progress=False)
print(f"two layers of GCN score {shallow.val_score:.1%}")
assert not second.causes and second.original.val_score > diagnosis.original.val_score + 0.2
assert second.original.val_score < shallow.val_score + 0.04

# %% [markdown]
# GCNII is healthy, but it is no better than two layers, which leave it little to gain. (With
# about 80 validation nodes, one node is worth more than a point.) A cure for depth does not make
# depth useful on every graph.
#
# ## Your prediction
#
# It is not proof. This GCN's rows do come to point one way, as those of two layers do not. But with
# every edge deleted it fails as well, so mending the graph alone would not have saved it.

# %%
trials = {trial.name: trial for trial in [diagnosis.original, *diagnosis.retrainings]}
for name in ("as it is", "no edges", "fewer layers and no edges"):
    print(f"{name:26} validation accuracy {trials[name].val_score:.0%}")
deep_qms, shallow_qms = (
    analysis.trace(run.model, data, run.params).measure("qms")[-2]
    for run in (fit(gcn, data, progress=False), shallow)
)
print(f"QMS of the last hidden layer: {deep_qms:.3f}, and with two layers {shallow_qms:.3f}")
assert deep_qms < 0.1 and shallow_qms > 0.3
assert trials["no edges"].val_score < trials["fewer layers and no edges"].val_score - 0.2

# %% [markdown]
# Was over-smoothing waiting behind that fault? The identity start of lesson 8 mends the weights,
# provided that dropout is off and the learning rate is small. So repeat step 3's four trainings,
# each from three seeds.

# %%
mended = replace(gcn, start="identity", dropout=0.0, lr=0.003, epochs=200, stop_on_score=True)
graphs = {"on the graph": data, "with no edges": replace(data, adjacency=0 * data.adjacency)}
means = {}
for where, task in graphs.items():
    for layers in (2, 32):
        model = replace(mended, layers=layers)
        seeds = [fit(model, task, seed=seed, progress=False).val_score for seed in range(3)]
        means[where, layers] = np.mean(seeds)
        print(f"{layers:2} mended layers, {where:13}", *(f"{score:5.0%}" for score in seeds))
assert means["on the graph", 32] < means["on the graph", 2] - 0.08
assert means["with no edges", 32] > means["with no edges", 2] - 0.04 > 0.7

# %% [markdown]
# It was. Depth is now harmless without edges, and still does harm on the graph, by an amount that
# depends on the seed. That is why GCNII has two cures.
#
# ## Exercises
#
# 1. Diagnose a GCN of 16 layers on Cora. Does the diagnosis agree with lesson 8?
# 2. Find a depth at which SGC on the example graph is over-smoothed. Does the gap predict it?
# 3. Run this lesson on a graph of your own. Write down your diagnosis before you read the
#    library's, apply one cure, and diagnose again. Look at the test score once, at the very end.

# %% [markdown]
# [Answers](solutions/README.md#lesson-22). Next: the [reading list](reading.md).
