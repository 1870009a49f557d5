"""Cases built to have one cause each, and a healthy one, on two graphs and three seeds."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from minignn.datasets import generators
from minignn.experiments.findings import diagnose
from minignn.models import GCN, GCNII, MLP, SGC, JKNet

GRAPHS = {
    "three blocks": generators.block_model(300, 3, features=32),
    "five blocks": generators.block_model(400, 5, degree=16, homophily=0.7, features=64, seed=1),
}


@dataclass(frozen=True, kw_only=True)
class SmallMLP(MLP):
    def draw(self, name, shapes, rng):
        return 0.1 * super().draw(name, shapes, rng)


CASES = {
    "over-smoothing": SGC(layers=100, epochs=50),
    "vanishing signal or gradient": SmallMLP(layers=16, hidden=16, epochs=100),
    "overfitting": GCN(hidden=256),
    None: GCNII(hidden=32, epochs=100),
}
RUNS = [
    pytest.param(graph, seed, marks=[pytest.mark.slow] if i or seed else [])
    for i, graph in enumerate(GRAPHS)
    for seed in range(3)
]


@pytest.mark.parametrize(("graph", "seed"), RUNS)
@pytest.mark.parametrize("cause", CASES)
def test_a_case_with_one_cause_gets_that_finding_alone(cause, graph, seed):
    data = GRAPHS[graph]
    if cause == "overfitting":
        data = replace(data, labels=np.random.default_rng(seed).permutation(data.labels))
    diagnosis = diagnose(CASES[cause], data, seed=seed)
    assert diagnosis.causes == ([cause] if cause else [])
    assert any("beats chance" in remark for remark in diagnosis.remarks) == (cause == "overfitting")


def test_a_model_that_reads_its_early_layers_is_not_over_smoothed():
    diagnosis = diagnose(JKNet(layers=24, hidden=16, epochs=40), GRAPHS["three blocks"])
    assert diagnosis.evidence.final.with_graph.qms_by_layer[-1] < 0.1
    assert diagnosis.causes == []


def test_a_graph_that_misleads_is_pointed_out():
    data = generators.block_model(300, homophily=1 / 3, signal=3)
    assert "ignores the graph" in str(diagnose(GCN(epochs=20), data))


def test_a_weak_model_with_no_finding_is_not_called_healthy():
    diagnosis = diagnose(GCNII(layers=2, epochs=1, lr=1e-6), GRAPHS["three blocks"])
    assert diagnosis.causes == []
    assert "more --epochs" in str(diagnosis)
