# %% [markdown]
# # 12. Diagnose a deep model on your own graph
#
# **Your deep model scores badly. What, exactly, is wrong with it?**
#
# There are three usual suspects: over-smoothing, a vanishing signal, and overfitting. They have
# different cures, and no single number tells them apart. We build a test for each, try the tests on
# cases whose cause we know, and then turn them on a graph read from two CSV files.
#
# *You need:* QMS from [lesson 5](05_over_smoothing.py), and singular values from
# [lesson 7](07_gcnii.py).
#
# ## Predict
#
# A GCN of 32 layers does badly, and the rows of its last layer all point the same way. Is that
# proof of over-smoothing? What would you expect to see if you deleted every edge?

# %%
from dataclasses import replace
from pathlib import Path
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np

import minignn
from minignn import analysis, datasets, engine, fit, graph, models, plots
from minignn.course import panels, same, show, start_lesson
from minignn.datasets import generators
from minignn.experiments import findings

power, length = np.linalg.matrix_power, np.linalg.norm
rng = np.random.default_rng(0)

start_lesson()
EXAMPLE = Path(minignn.__file__).parents[1] / "data" / "example"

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
assert same(P @ H @ I, P @ H @ halves) and same(analysis.qms(P @ H @ I), 0)
assert same(analysis.qms(H @ I), np.sqrt(2) / 2) and same(analysis.qms(H @ halves), 0)

# %% [markdown]
# ## Derive
#
# ### Step 1. Weights alone can line the rows up
#
# Without ReLUs, $K$ layers compute $P^K X \, (W_1 \cdots W_K)$. A long product of random matrices
# stretches one direction far more than any other, since small advantages compound. It is then
# nearly a column times a row, $a b^\top$. Whatever $Y$ stands on its left,
# $Y a b^\top = (Ya) \, b^\top$ has every row a multiple of $b^\top$. The graph played no part.

# %%
product = np.linalg.multi_dot(list(rng.standard_normal((64, 4, 4))))
first, second, *_ = np.linalg.svd(product, compute_uv=False)
print(f"the second singular value is {second / first:.0e} of the first")
assert same(analysis.numerical_rank(rng.standard_normal((50, 4)) @ product), 1, tolerance=1e-3)

# %% [markdown]
# ### Step 2. A control for over-smoothing
#
# So we need a **control**: the same weights, run with the edges removed. If the rows collapse on
# the graph and stay distinct without it, propagation is the cause. Here is SGC, whose single weight
# matrix cannot be to blame.

# %%
blocks = generators.block_model(300, 3)
no_edges = replace(blocks, adjacency=0 * blocks.adjacency)
assert same(graph.propagation_matrix(no_edges.adjacency), np.eye(300))

sgc = models.SGC(layers=128)
on, off = (analysis.qms(analysis.trace(sgc, data).logits) for data in (blocks, no_edges))
print(f"QMS is {on:.3f} on the graph, and {off:.3f} without it")
assert on < 0.01 and off > 0.3

# %% [markdown]
# ### Step 3. A signal can vanish
#
# In $H_l = \sigma(P H_{l-1} W_l)$, neither the ReLU nor an undirected graph's $P$ can lengthen
# anything, and $W_l$ stretches by at most $s(W_l)$. The backward step is a mask, then $P^\top$,
# then $W_l^\top$, and the same holds for these. So
#
# $$
# \lVert H_l \rVert \le s(W_l) \, \lVert H_{l-1} \rVert, \qquad
# \lVert dH_{l-1} \rVert \le s(W_l) \, \lVert dH_l \rVert.
# $$
#
# These are only ceilings, and the ReLU, which zeroes about half of the entries, keeps a real layer
# well below them. Whatever share a layer keeps, depth raises it to a power.

# %%
trace = analysis.trace(models.GCN(layers=32, hidden=16), blocks)
s = np.array([trace.singular_values[f"W{l}"][0] for l in range(2, 33)])
forwards, backwards = trace.activation_norms, trace.gradient_norms
assert np.all(forwards[1:] <= s * forwards[:-1]) and np.all(backwards[:-1] <= s * backwards[1:])
print(f"the signal keeps {forwards[-1] / forwards[0]:.0e} of its length")
print(f"the gradient keeps {backwards[0] / backwards[-1]:.0e}")
assert forwards[-1] < 1e-3 * forwards[0]

# %% [markdown]
# ### Step 4. Then every layer's gradient is tiny
#
# Layer $l$ has the gradient $dW_l = H_{l-1}^\top P^\top dZ_l$. A product of matrices is no longer
# than the product of their lengths, and $P^\top dZ_l$ is no longer than $dH_l$, so
#
# $$
# \lVert dW_l \rVert \le \lVert H_{l-1} \rVert \, \lVert dH_l \rVert.
# $$
#
# The first factor has passed through the layers below, and the second through the layers above. So
# *every* layer's gradient has paid for the whole depth. The symptom is a model that cannot fit even
# its training nodes. Smoothing shrinks a signal too, so we again ask that it happen without edges.

# %%
gcn = models.GCN(layers=32, hidden=16)
params = gcn.init(blocks.n_features, 3, np.random.default_rng(0))  # the weights that were traced
logits, backward = gcn.forward(params, blocks.features, gcn.operator(blocks.adjacency))
_, loss_back = engine.softmax_cross_entropy(
    logits, labels=blocks.labels, nodes=blocks.splits[0].train
)
grads = backward(loss_back())
sizes = np.array([length(grads[f"W{l}"]) for l in range(2, 33)])
print(f"the largest of the 31 gradients has length {sizes.max():.0e}")
assert np.all(sizes <= forwards[:-1] * backwards[1:]) and sizes.max() < 1e-3

# %% [markdown]
# ### Step 5. Overfitting looks different
#
# An overfitted model has the opposite symptom: it fits the training nodes well, and does badly on
# the others. Shuffle the labels, so that there is nothing true to learn, and a wide model learns
# them by heart. `fit` returns the weights that validated best, which hides this, so look at how
# the two losses move.

# %%
shuffled = replace(blocks, labels=rng.permutation(blocks.labels))
wide = models.MLP(hidden=256, dropout=0.0, weight_decay=0.0, epochs=100)
history = fit(wide, shuffled, progress=False).history
print(f"training loss   {history[0].train_loss:.2f} -> {history[-1].train_loss:.2f}")
print(f"validation loss {history[0].val_loss:.2f} -> {history[-1].val_loss:.2f}")
assert history[-1].train_loss < 0.1 and history[-1].val_loss > 2 * history[0].val_loss

# %% [markdown]
# ### The three tests together
#
# | cause | symptom | control | what to try |
# |---|---|---|---|
# | over-smoothing | the rows collapse | not so without edges | an initial residual |
# | vanishing | a low training score, and shrinking norms | also without edges | identity mapping |
# | overfitting | a high training score, a poor validation score | a shallow model | more dropout |
#
# `diagnose` trains a model, runs the controls, and reports each cause that holds. Before trusting
# it, give it cases whose cause we know, and a healthy one.

# %%
show(findings.diagnose)
healthy = models.GCNII(layers=16, hidden=16, dropout=0.2, epochs=100)
patients = {
    "SGC, 128 steps": (sgc, blocks),
    "MLP, 32 layers": (models.MLP(layers=32, hidden=8, epochs=100), blocks),
    "shuffled labels": (wide, shuffled),
    "GCNII, 16 layers": (healthy, blocks),
}
causes = {name: findings.diagnose(*case, progress=False).causes for name, case in patients.items()}
for name, found in causes.items():
    print(f"{name:17} {', '.join(found) or 'nothing found'}")
assert list(causes.values()) == [
    ["over-smoothing"],
    ["vanishing signal or gradient"],
    ["overfitting"],
    [],
]

# %% [markdown]
# ## Experiment: your own graph
#
# A graph is two files: a list of edges, and a table with a row for each node. The example is a
# made-up network of friends, and the task is to predict each one's club. **To use your own graph,
# change these three names.** The assertions below are about the example, so expect to remove them.

# %%
edges, nodes, label = EXAMPLE / "edges.csv", EXAMPLE / "nodes.csv", "club"

for file in (edges, nodes):
    print(*file.read_text(encoding="utf-8").splitlines()[:3], "...", sep="\n")
data = datasets.load(edges, nodes=nodes, label=label)

# %% [markdown]
# Ask the graph first. Homophily says whether smoothing can help at all (lesson 4), and the gap says
# how soon it will go too far (lesson 5).

# %%
A = graph.symmetrise(data.adjacency)
rate = analysis.smoothing_rate(analysis.largest_component(A))
print(f"{data.n_nodes} nodes in {len(analysis.components(A))} piece(s), {data.n_classes} classes")
print(f"homophily {analysis.homophily(A, data.labels):.2f}, gap {analysis.spectral_gap(A):.3f}")
print(f"in the largest piece, 32 steps of P shrink every mode but one to {rate**32:.0e} or less")

# %% [markdown]
# Now diagnose a deep GCN, and a GCNII of the same depth and width. The report takes QMS from the
# last layer or the logits, whichever is more varied. We plot the lengths *before* training, because
# training can inflate the weights and hide a bad start.

# %%
deep = {"gcn": gcn, "gcnii": replace(healthy, layers=32, epochs=200)}
results = {name: findings.diagnose(model, data, progress=False) for name, model in deep.items()}
for name, result in results.items():
    run = result.evidence.run
    print(f"{name}: training {run.train_score:.0%}, validation {run.val_score:.0%}")
    for finding in result.findings:
        line = f"[{'x' if finding.holds else ' '}] {finding.name}. {finding.reason}"
        print(fill(line, 96, initial_indent="  ", subsequent_indent="      "))

left, right = panels(2)
for name, result in results.items():
    evidence = result.evidence
    for before, after, style in zip(evidence.initial, evidence.final, ("-", "--"), strict=True):
        look = {"color": plots.COLOURS[name], "linestyle": style}
        look["label"] = plots.look(name)["label"] + (", no edges" if style == "--" else "")
        left.plot(evidence.trace.layers, after.qms_by_layer, **look)
        right.semilogy(evidence.trace.layers, before.activation_norms, **look)
left.set(title="Trained: the GCN's rows collapse", xlabel="layer", ylabel="QMS")
right.set(title="Untrained: the GCN's signal vanishes", xlabel="layer", ylabel="length of H")
right.legend()
plt.show()

assert results["gcnii"].evidence.run.val_score > results["gcn"].evidence.run.val_score + 0.1
assert not results["gcnii"].causes

# %% [markdown]
# GCNII is healthy, but it does not beat the two-layer baseline here. A cure for depth does not make
# depth useful on every graph.
#
# From the command line, the same diagnosis comes as a page, with a slider over the layers:
#
# ```
# minignn diagnose data/example/edges.csv --nodes data/example/nodes.csv --label club \
#     --model gcn --layers 32 --out report.html
# ```
#
# ## Your prediction
#
# It is not proof. This GCN's rows do collapse, but they collapse just the same with every edge
# deleted, so the collapse is no evidence against the graph. Its signal vanishes, as in step 3.

# %%
with_edges, without_edges = results["gcn"].evidence.final
assert with_edges.qms < 0.1 and without_edges.qms < 0.1
assert results["gcn"].causes == ["vanishing signal or gradient"]

# %% [markdown]
# Over-smoothing is real, as lesson 5 proved, and it may be waiting behind this fault. That is why
# GCNII has two cures: the identity mapping for the weights, and the initial residual for the graph.
#
# ## Exercises
#
# 1. Lesson 10 left a puzzle: why does a 16-layer GCN fail on Cora? Diagnose it.
# 2. Find a depth at which SGC on the example graph is over-smoothed. Does the gap predict it?
# 3. Run this lesson on a graph of your own. Write down your diagnosis before you read the
#    library's, apply one cure, and diagnose again. Look at the test score once, at the very end.
#
# [Answers](solutions/README.md#lesson-12). Back to the [syllabus](README.md).
