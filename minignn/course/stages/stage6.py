"""Training, and the depth plot. The marker scores what `train` returns with a model of its own."""

import math
from typing import Any

import numpy as np

import minignn
from minignn.arrays import Params
from minignn.course import stand_ins
from minignn.course.compare import same
from minignn.course.exercise import Work
from minignn.course.marker import Mark, borrowing, plain
from minignn.errors import InputError
from minignn.graph import propagation_matrix

SECONDS = 300  # a right answer takes ten
TARGET = 80  # per cent of Cora's test nodes


def small_graph() -> Any:
    """Noisy enough that another model, or other nodes, give another score."""
    return minignn.datasets.generators.block_model(150, degree=4, homophily=0.7, signal=1)


def model(name: str, data: Any, layers: int) -> dict[str, Any]:
    betas = [math.log(0.5 / l + 1) for l in range(1, layers + 1)]
    P = propagation_matrix(data.adjacency)
    if name == "GCN":
        return {"P": P, "alpha": 0.0, "betas": [1.0] * layers}
    return {"P": P, "alpha": 0.2, "betas": betas}


def trained(work: Work, data: Any, settings: dict[str, Any]) -> Params:
    split, labels = data.splits[0], np.full(data.n_nodes, -1)
    for nodes in (split.train, split.val):  # `train` never sees a test label
        labels[nodes] = data.labels[nodes]
    params = work["train"](data.features, labels, split.train, split.val, **settings, seed=0)
    layers = len(settings["betas"])
    names = {"W_in", "b_in", *(f"W{l}" for l in range(1, layers + 1)), "W_out", "b_out"}
    if not isinstance(params, dict) or set(params) != names:
        raise InputError(f"it must return a dict of W_in, b_in, W1 to W{layers}, W_out and b_out")
    return params


def score(work: Work, data: Any, settings: dict[str, Any]) -> float:
    params, test = trained(work, data, settings), data.splits[0].test
    logits, _ = stand_ins.gcnii(params, data.features, **settings, rate=0.0, rng=None)
    return 100 * int(np.sum(logits[test].argmax(axis=1) == data.labels[test])) / len(test)


def check_training(work: Work) -> Mark:
    data = small_graph()
    settings = model("GCNII", data, 2)
    if not (result := borrowing(lambda: trained(work, data, settings), "minignn.training")):
        return result
    if not same(trained(work, data, settings)["W1"], trained(work, data, settings)["W1"]):
        hint = "The same seed must give the same result. Draw from default_rng(seed) alone."
        return Mark("wrong", hint, "randomness")

    cora = minignn.datasets.load("cora")
    accuracy = score(work, cora, model("GCNII", cora, 64))
    hint = f"64 layers score {accuracy:.1f}% on Cora's test nodes."
    if accuracy < TARGET:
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
    if not ({"GCNII", "GCN"} <= set(lines) and ax.get_xlabel() and ax.get_ylabel()):
        hint = "Label the two lines GCNII and GCN, and give each axis a label."
        return Mark("wrong", hint, "labels")
    for name in ("GCNII", "GCN"):
        expected = [[layers, score(work, data, model(name, data, layers))] for layers in depths]
        if not same(points := lines[name].get_xydata(), expected, 1e-3):
            hint = f"On a small graph, {name}'s line goes through {plain(points)}. The depths, "
            hint += f"and your train's test accuracies in per cent, are {plain(expected)}."
            return Mark("wrong", hint, "points")
    return Mark("passed")


CHECKS = {"train": check_training, "depth_plot": check_plot}
