"""Training, and the depth plot.

The marker records each call of the student's model while `train` runs on a small graph, and holds
the calls to the five steps of the text. Then it scores what `train` returns on Cora.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn import datasets, engine
from minignn.arrays import Params
from minignn.course import stand_ins
from minignn.course.compare import same
from minignn.course.exercise import Work
from minignn.course.marker import Mark, borrowing, plain
from minignn.errors import InputError
from minignn.gradcheck.tracing.recording import Call, record
from minignn.graph import propagation_matrix

SECONDS = 300  # a right answer takes ten
TARGET = 80  # per cent of Cora's test nodes
EPOCHS, HIDDEN = 100, 32


def small_graph() -> datasets.Dataset:
    """Noisy enough that another model, another epoch or other nodes give another score."""
    data = datasets.generators.block_model(300, degree=4, homophily=0.7, signal=1)
    split = data.splits[0]  # with many validation nodes, few epochs tie for the best
    return replace(data, splits=[replace(split, train=split.val, val=split.train), split])


def model(name: str, data: datasets.Dataset, layers: int) -> dict[str, Any]:
    betas = [math.log(0.5 / l + 1) for l in range(1, layers + 1)]
    P = propagation_matrix(data.adjacency)
    if name == "GCN":
        return {"P": P, "alpha": 0.0, "betas": [1.0] * layers}
    return {"P": P, "alpha": 0.2, "betas": betas}


def trained(work: Work, data: datasets.Dataset, settings: dict[str, Any], seed: int = 0) -> Params:
    split, labels = data.splits[0], data.labels.copy()
    labels[split.test] = -1
    X = sp.csr_array(data.features)
    params = work["train"](X, labels, split.train, split.val, **settings, seed=seed)
    layers = len(settings["betas"])
    names = {"W_in", "b_in", *(f"W{l}" for l in range(1, layers + 1)), "W_out", "b_out"}
    if not isinstance(params, dict) or set(params) != names:
        raise InputError(f"it must return a dict of W_in, b_in, W1 to W{layers}, W_out and b_out")
    return params


def accuracy(params: Params, data: datasets.Dataset, settings: dict[str, Any], nodes: Any) -> float:
    logits, _ = stand_ins.gcnii(params, data.features, **settings, rate=0.0, rng=None)
    return 100 * int(np.sum(logits[nodes].argmax(axis=1) == data.labels[nodes])) / len(nodes)


def score(work: Work, data: datasets.Dataset, settings: dict[str, Any]) -> float:
    return accuracy(trained(work, data, settings), data, settings, data.splits[0].test)


def alike(params: Params, others: Params) -> bool:
    return all(same(params[name], W, 1e-5) for name, W in others.items())  # float32 will do


def faults_of_start(params: Params, data: datasets.Dataset) -> Iterator[tuple[str, str]]:
    if params["W_out"].shape != (HIDDEN, data.labels.max() + 1):
        yield "start", f"Make the parameters with d = {HIDDEN} and k = labels.max() + 1."
    if params["b_in"].any() or params["b_out"].any():
        yield "start", "The biases must start at 0."
    # Each matrix, in units of its limit, should be spread over -1 to 1.
    scaled = [W / math.sqrt(6 / sum(W.shape)) for W in params.values() if W.ndim == 2]
    largest = max(np.abs(W).max() for W in scaled)
    if not 0.98 < largest < 1.0001 or any(min(W.max(), -W.min()) < 0.6 for W in scaled):
        yield (
            "start",
            "Draw each matrix uniformly between -sqrt(6 / (r + c)) and sqrt(6 / (r + c)).",
        )


def faults_of_run(
    epochs: list[Call], returned: Params, data: datasets.Dataset, settings: dict[str, Any]
) -> Iterator[tuple[str, str]]:
    """The kind and the hint of each way in which these calls of the model depart from the text."""
    split, given = data.splits[0], [call.arguments for call in epochs]
    params = [next(iter(arguments.values())) for arguments in given]
    yield from faults_of_start(params[0], data)
    if len(epochs) != EPOCHS:
        yield "epochs", f"It trains for {len(epochs)} epochs, and should train for {EPOCHS}."
    if not all(same(one[name], settings[name]) for one in given for name in ("alpha", "betas")):
        yield "settings", "Run the model with the alpha and the betas that train is given."
    if any(one["rng"] is None or one["rate"] != 0.5 for one in given):
        yield "dropout", "Train with dropout: run the model with rate=0.5 and your generator."
    elif len({one["rng"].random() for one in given}) < len(given):
        yield "dropout", "The dropout repeats itself. Make one generator, outside the loop."

    backs = [call.backward_calls[0] for call in epochs]
    for call, back in zip(epochs, backs, strict=True):
        _, loss_back = engine.softmax_cross_entropy(
            call.output, labels=data.labels, nodes=split.train
        )
        if np.any(back.upstream[split.val]):
            yield "labels", "The labels of val_nodes reach the loss. Take it on train_nodes alone."
        elif not same(back.upstream, loss_back(1.0), 1e-3):
            yield "loss", "The model's backward should get the gradient of the loss on train_nodes."

    adam = stand_ins.Adam(params[0], lr=0.02, decay=5e-4)
    stepped = [adam.step(old, back.output) for old, back in zip(params, backs, strict=True)]
    if not all(map(alike, params[1:], stepped)):
        yield "step", "Each epoch should take one step of one Adam, with lr=0.02 and decay=5e-4."
        return
    scores = [accuracy(one, data, settings, split.val) for one in stepped]
    if not any(
        alike(returned, one) for one, s in zip(stepped, scores, strict=True) if s == max(scores)
    ):
        found = f"{accuracy(returned, data, settings, split.val):.1f}%"
        hint = (
            f"On a small graph, epoch {np.argmax(scores) + 1} has {max(scores):.1f}% of val_nodes"
        )
        yield "best epoch", f"Return the best epoch. {hint} right, and what it returns has {found}."


def check_training(work: Work) -> Mark:
    data, results = small_graph(), []
    settings = model("GCNII", data, 2)
    result = borrowing(lambda: results.append(trained(work, data, settings)), "minignn.training")
    if not result:
        return result
    names = {"gcnii", getattr(work.get("gcnii"), "__name__", "")}
    for seed in (0, 1):
        with record() as recording:
            results.append(trained(work, data, settings, seed))
        calls = [call for call in recording.walk() if isinstance(call, Call) and not call.delegates]
        calls = [call for call in calls if call.function in names and "rate" in call.arguments]
        if not (epochs := [call for call in calls if call.backward_calls]):
            return Mark("wrong", "In each epoch, call your gcnii and its backward.", "epochs")
        if faults := dict(faults_of_run(epochs, results[-1], data, settings)):
            return Mark("wrong", " ".join(faults.values()), next(iter(faults)))
    if not alike(results[0], results[1]) or alike(results[1], results[2]):
        hint = "The same seed must give the same result, and another seed another."
        return Mark("wrong", f"{hint} Draw from default_rng(seed) alone.", "randomness")

    cora = datasets.load("cora")
    reached = score(work, cora, model("GCNII", cora, 64))
    hint = f"64 layers score {reached:.1f}% on Cora's test nodes."
    if reached < TARGET:
        advice = "Print the loss and the validation accuracy at each epoch, and check the settings."
        return Mark("wrong", f"{hint} They need {TARGET}%. {advice}", "accuracy")
    return Mark("passed", hint)


def check_plot(work: Work) -> Mark:
    from matplotlib import pyplot as plt
    from matplotlib.figure import Figure

    data, depths = small_graph(), [2, 8]
    figure = work["depth_plot"](data, list(depths))
    if not isinstance(figure, Figure) or not figure.axes:
        return Mark("wrong", "It must return the figure that plt.subplots() made.", "figure")
    plt.close(figure)
    ax = figure.axes[0]
    lines = {line.get_label(): line for line in ax.lines}
    has_legend = ax.get_legend() or figure.legends
    if not ({"GCNII", "GCN"} <= set(lines) and ax.get_xlabel() and ax.get_ylabel() and has_legend):
        hint = "Label the two lines GCNII and GCN, give each axis a label, and add a legend."
        return Mark("wrong", hint, "labels")
    for name in ("GCNII", "GCN"):
        expected = [[layers, score(work, data, model(name, data, layers))] for layers in depths]
        if not same(points := lines[name].get_xydata(), expected, 1e-3):
            hint = f"On a small graph, {name}'s line goes through {plain(points)}. The depths, "
            hint += f"and your train's test accuracies in per cent, are {plain(expected)}."
            return Mark("wrong", hint, "points")
    return Mark("passed")


CHECKS = {"train": check_training, "depth_plot": check_plot}
