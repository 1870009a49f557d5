"""How good and how fast is the predicted best depth? python benchmarks/prediction.py [speed|depth]

speed: the curve to 64 steps for 1,000 of Pubmed's nodes must take under 15 s and 1 GB.
depth: on 20 random block models, what does it cost to stop at the predicted best depth?
"""

import sys
import time
import tracemalloc
from dataclasses import replace

import numpy as np

from minignn import analysis, datasets, fit, models
from minignn.datasets import generators
from minignn.graph import propagation_matrix

DEPTHS = [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32]
DRAWS, TRAINED_DRAWS = 200, 3  # of the noise, on each graph


def speed():
    data = datasets.load("planetoid-pubmed")
    P, nodes = propagation_matrix(data.adjacency), data.splits[0].test
    fade = 0.9 ** np.arange(65)
    curves = {
        "P^64 alone": np.eye(65)[64],
        "P^0 to P^64": np.eye(65),
        "APPNP, 0 to 64 steps": np.tril(np.tile(0.1 * fade, (65, 1)), -1) + np.diag(fade),
    }
    for name, coefficients in curves.items():
        tracemalloc.start()
        start = time.process_time()
        analysis.expected_accuracy(P, data.labels, coefficients, signal=1, nodes=nodes)
        seconds, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"{name:22}{seconds:5.1f} s of CPU{peak / 1e6:5.0f} MB", flush=True)
        assert seconds < 15 and peak < 1e9


def simulated(P, labels, X):
    """The accuracy of the largest entry at each depth. X is (n, draws, classes)."""
    curve = []
    for _ in range(DEPTHS[-1] + 1):
        curve.append(np.mean(X.argmax(axis=2) == labels[:, None]))
        X = (P @ X.reshape(len(X), -1)).reshape(X.shape)
    return 100 * np.array(curve)[DEPTHS]


def trained(data, P, X):
    """SGC's test accuracy at each depth: a linear classifier, trained on P^K X."""
    curve, no_edges = [], 0 * data.adjacency
    for K in range(DEPTHS[-1] + 1):
        if K in DEPTHS:
            task = replace(data, adjacency=no_edges, features=X)
            curve.append(fit(models.SGC(layers=1), task, progress=False).test_score)
        X = P @ X
    return 100 * np.array(curve)


def depth():
    """The graphs' seeds and settings are used nowhere else. The rival always stops at 2 steps."""
    rng, losses = np.random.default_rng(90210), []
    print("nodes classes degree homophily signal | best depth: formula, simulated, SGC | lost")
    for seed in range(7000, 7020):
        n, classes = int(rng.integers(600, 1800)), int(rng.integers(2, 7))
        degree, homophily, signal = rng.uniform([2.5, 0.25, 0.25], [24, 0.97, 1.6])
        data = generators.block_model(n, classes, degree=degree, homophily=homophily, seed=seed)
        P, labels = propagation_matrix(data.adjacency), data.labels
        X = signal * np.eye(classes)[labels, None] + rng.standard_normal((n, DRAWS, classes))

        predicted = analysis.expected_accuracy(P, labels, np.eye(33)[DEPTHS], signal=signal)
        best = predicted.mean(axis=1).argmax()
        sgc = np.mean([trained(data, P, X[:, draw]) for draw in range(TRAINED_DRAWS)], axis=0)
        curves = simulated(P, labels, X), sgc
        lost = np.array([curve.max() - curve[[best, DEPTHS.index(2)]] for curve in curves])
        losses.append(lost)  # (curves, rules)
        depths = "".join(f"{DEPTHS[i]:4}" for i in (best, *map(np.argmax, curves)))
        settings = f"{n:5}{classes:8}{degree:7.1f}{homophily:10.2f}{signal:7.2f}"
        print(f"{settings} |{depths} |{lost[0, 0]:5.1f}{lost[1, 0]:5.1f}", flush=True)

    losses = np.array(losses)  # (graphs, curves, rules)
    for c, curve in enumerate(("the simulation", "a trained SGC")):
        for r, rule in enumerate(("the predicted depth", "2 steps")):
            lost = losses[:, c, r]
            print(
                f"{curve}, at {rule}: within a point of its best on {np.sum(lost <= 1)} of "
                f"{len(lost)} graphs; loses {lost.mean():.2f} on average, {lost.max():.2f} at most"
            )
    assert losses[:, 0, 0].max() <= 1


if __name__ == "__main__":
    for job in (speed, depth):
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            job()
