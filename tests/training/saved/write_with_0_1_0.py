"""Write the folder 0.1.0. Run it with minignn 0.1.0 (commit a903867) on PYTHONPATH."""

from itertools import product
from pathlib import Path

import numpy as np

import minignn
from minignn.experiments import repeat, sweep
from minignn.models import GCN, MODELS, build
from minignn.training import Predictor, save_model

assert minignn.__version__ == "0.1.0"
OUT = Path(__file__).parent / "0.1.0"
EXAMPLE = Path(__file__).parents[3] / "data" / "example"
FILES = {"source": EXAMPLE / "edges.csv", "nodes": EXAMPLE / "nodes.csv"}

CASES = [(name, {}, {}) for name in MODELS]
CASES += [
    (name, {"pair_norm": True, "layers": 3}, {})
    for name in ("gcn", "cheb", "sage", "fastgcn", "roptv")
]
CASES += [
    ("roptv", {"head": head, "mix": mix, "layers": layers, "order": 2}, {})
    for head, mix, layers in product(("gcn", "mlp"), ("once", "every-layer"), (1, 3))
]
CASES += [
    ("roptv", {"dropping": "zero", "order": 0}, {}),
    ("cheb", {"order": 3}, {}),
    ("gat", {"heads": 2, "layers": 3}, {}),
    ("gcnii", {"layers": 3, "skip": True, "activation": "soft-threshold"}, {}),
    ("gcnii", {"layers": 1, "initial_residual": False, "identity_mapping": False}, {}),
    ("gcnii-star", {"layers": 3, "scaling": "code"}, {}),
    ("gcn", {"drop_edge": 0.3}, {"directed": True}),
    ("gcn", {"layers": 2}, {"features": []}),
]

probabilities = {}
for name, settings, reading in CASES:
    narrow = {"hidden": 5} if hasattr(MODELS[name], "hidden") else {}
    model = build(name, **narrow, **settings)
    data = minignn.datasets.load(**FILES, label="club", **reading)
    predictor = Predictor.of(model, minignn.fit(model, data, epochs=20, lr=0.03).params, data)
    case = "_".join([name, *(f"{key}-{value}" for key, value in settings.items()), *reading])
    save_model(OUT / f"{case}.npz", predictor)
    probabilities[case] = predictor.probabilities(data)[::12]
    assert np.ptp(probabilities[case], axis=0).max() > 1e-3, f"{case} gives every node one answer"
np.savez(OUT.with_name("0.1.0-probabilities.npz"), **probabilities)


def size(run, data):
    return {"W1": run.params["W1"].shape}


karate = minignn.datasets.load("karate")
jobs = repeat(GCN(epochs=3), karate, 2, measures=[size]) + repeat(GCN(layers=4, lr=1e20), karate, 1)
sweep(jobs + repeat(build("roptv", epochs=3), karate, 1), OUT / "runs.jsonl", workers=1)
