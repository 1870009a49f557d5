"""Each cause is planted, and must be the only one named. So are cases that look like a cause."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

import minignn
from minignn.datasets import load
from minignn.datasets.generators import block_model, transfer
from minignn.models import (
    APPNP,
    GCN,
    GCNII,
    GIN,
    MLP,
    NGCN,
    PPNP,
    ROPTV,
    SGC,
    FastGCN,
    Implicit,
    IncepGCN,
)
from minignn.tools.diagnosis import CAUSES

pytestmark = pytest.mark.filterwarnings("error")
slow = pytest.mark.slow
TOO_MUCH = "too much regularisation"

BLOCKS = block_model(240, features=24)
MIXED = block_model(240, homophily=1 / 3, signal=3)
SHUFFLED = replace(BLOCKS, labels=np.random.default_rng(0).permutation(BLOCKS.labels))
NOISE = block_model(240, features=1, signal=0)
FAR, FAINT = transfer(8), block_model(signal=0.5)
NO_EDGES = replace(MIXED, adjacency=sp.csr_array((240, 240)))


def diagnose(model, data=BLOCKS, **options):
    return minignn.diagnose(model, data, workers=1, **options)


@dataclass(frozen=True, kw_only=True)
class WrongSign(GCN):
    def forward(self, *args, **options):
        logits, backward = super().forward(*args, **options)
        return logits, lambda dlogits: backward(-dlogits)


@dataclass(frozen=True, kw_only=True)
class SmallStart(GCN):
    def draw(self, name, shapes, rng):
        return 0.01 * super().draw(name, shapes, rng)


@dataclass(frozen=True, kw_only=True)
class RankOne(GCN):
    def draw(self, name, shapes, rng):
        d, k = shapes[name]
        return np.full((d, k), 1 / d) if d == k else super().draw(name, shapes, rng)


PLANTED = {
    "wrong gradient": (WrongSign(), BLOCKS),
    "divergence": (GCN(layers=3, lr=1e30, epochs=40), BLOCKS),
    "learning rate": (GCN(lr=1e-6), BLOCKS),
    "too much regularisation": (GCN(weight_decay=1e3), BLOCKS),
    "too few epochs": (GCN(epochs=1), BLOCKS),
    "unusual setting": (GCN(hidden=1), BLOCKS),
    "over-smoothing": (SGC(layers=30), BLOCKS),
    "vanishing signal or gradient": (SmallStart(layers=8, epochs=30), BLOCKS),
    "rank collapse": (RankOne(layers=5, epochs=30), BLOCKS),
    "unhelpful graph": (SGC(), MIXED),
    "too little reach": (SGC(layers=4), FAR),
    "weak features": (SGC(), NOISE),
    "overfitting": (MLP(dropout=0, epochs=40), SHUFFLED),
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=slow)])
@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_cause_is_the_only_one_named(cause, seed):
    diagnosis = diagnose(*PLANTED[cause], seed=seed)
    assert diagnosis.causes == [cause]
    assert str(diagnosis).startswith(f"Cause: {cause}.")


def test_a_wrong_sign_is_caught_before_any_training():
    diagnosis = diagnose(WrongSign(epochs=5))
    assert diagnosis.original is None and not diagnosis.retrainings
    assert "sign" in str(diagnosis) and "epochs" not in str(diagnosis)


def test_a_perfect_model_whose_classes_are_components_is_healthy():
    diagnosis = diagnose(SGC(layers=50), block_model(120, homophily=1))
    assert diagnosis.signals.trained.logits_qms < 0.01  # which looks like over-smoothing
    assert (diagnosis.causes, diagnosis.retrainings) == ([], [])
    assert diagnosis.original.val_score == 1


def test_a_model_as_good_as_the_references_is_not_retrained():
    diagnosis = diagnose(GCN(), block_model(240, degree=3, homophily=0.7))
    assert diagnosis.original.val_score < 0.9 and len(diagnosis.references) > 3
    assert (diagnosis.causes, diagnosis.retrainings, diagnosis.command) == ([], [], "")


@pytest.mark.exhaustive
@slow
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SGC(layers=128), "over-smoothing"),
        (GCN(epochs=5), "too few epochs"),
        (GCN(lr=5), "learning rate"),
        (GCN(layers=16), "vanishing signal or gradient"),
    ],
)
def test_faults_on_cora(model, cause):
    diagnosis = diagnose(model, load("cora"))
    assert diagnosis.causes == [cause]
    assert diagnosis.cure.val_score > 0.76


@slow
@pytest.mark.parametrize("model", [SGC(layers=4), GCN(layers=4)], ids=["SGC", "GCN"])
def test_a_class_out_of_reach_gets_a_depth_that_works(model):
    diagnosis = diagnose(model, FAR)
    assert diagnosis.causes == ["too little reach"]
    assert minignn.fit(replace(model, **diagnosis.cure.settings), FAR).test_score == 1
    assert ("identity start" in diagnosis.cure.name) == isinstance(model, GCN)


@pytest.mark.exhaustive
@slow
def test_a_gcnii_that_is_deep_enough_but_at_chance_is_cured():
    diagnosis = diagnose(GCNII(hidden=16, epochs=300), FAR)
    assert diagnosis.original.val_score < 0.5 and diagnosis.cure.val_score == 1
    assert "labels" not in str(diagnosis)


@pytest.mark.exhaustive
@slow
@pytest.mark.parametrize(
    ("model", "data", "cause", "setting"),
    [
        (APPNP(alpha=0.9, epochs=200), FAINT, "too little reach", "alpha"),
        (GCN(drop_edge=0.99), FAINT, TOO_MUCH, "drop_edge"),
        (APPNP(drop_edge=0.99, epochs=200), FAINT, TOO_MUCH, "drop_edge"),
        (GIN(hidden=16), transfer(4), "too little reach", "layers"),
        (Implicit(alpha=0.9, hidden=8, epochs=60), transfer(3), "too little reach", "alpha"),
    ],
)
def test_what_holds_a_signal_back_is_not_blamed_on_the_features(model, data, cause, setting):
    diagnosis = diagnose(model, data)
    assert diagnosis.causes == [cause] and setting in diagnosis.cure.settings
    assert "raised" not in str(diagnosis)


@slow
def test_a_lucky_feature_for_each_node_does_not_hide_the_deep_references():
    diagnosis = diagnose(SGC(layers=6), transfer(12, seed=36, classes=2, copies=120))
    assert diagnosis.causes == ["too little reach"]


@slow
def test_the_labels_are_blamed_only_if_the_deep_references_fail_too():
    model, far = MLP(hidden=4, epochs=10), transfer(32)
    solvable = diagnose(model, far)
    assert "labels" not in str(solvable) and "SGC with 128 steps scores 100.0%" in solvable.advice
    blank = diagnose(model, replace(far, features=np.ones_like(far.features)))
    assert "Check that the labels" in blank.advice and blank.recommended is None


@pytest.mark.slow
def test_a_gcnii_is_told_the_setting_that_worked_and_not_to_try_gcnii():
    diagnosis = diagnose(GCNII(layers=3, hidden=8, lr=30, epochs=60))
    assert diagnosis.causes == ["learning rate"]
    assert diagnosis.cure.settings == {"lr": 0.01}
    assert "gcnii" not in str(diagnosis).lower()


@slow
def test_when_nothing_helps_it_says_what_was_tried():
    diagnosis = diagnose(MLP(hidden=4, epochs=10, patience=5), block_model(240, signal=0.5))
    assert diagnosis.causes == [] and diagnosis.cure is None
    assert len(diagnosis.retrainings) >= 8
    assert all(trial.name in str(diagnosis) for trial in diagnosis.retrainings)
    assert "several things are wrong" in str(diagnosis)


@slow
def test_a_model_with_no_use_for_edges_is_never_over_smoothed():
    assert diagnose(MLP(layers=24, hidden=4, epochs=30), MIXED).causes == [
        "vanishing signal or gradient"
    ]


@slow
def test_depth_is_judged_on_a_graph_with_no_edges():
    diagnosis = diagnose(SmallStart(layers=8, epochs=30), NO_EDGES)
    assert diagnosis.causes == ["vanishing signal or gradient"]
    assert "no edges" in diagnosis.untried


@slow
def test_two_faults_that_hide_each_other_are_both_named():
    diagnosis = diagnose(SmallStart(layers=8), MIXED)
    assert diagnosis.causes == ["unhelpful graph", "vanishing signal or gradient"]


@pytest.mark.exhaustive
@slow
@pytest.mark.parametrize(
    ("model", "cause", "setting"),
    [
        (
            ROPTV(layers=1, order=1, input_dropout=0.999, epochs=60),
            TOO_MUCH,
            "input_dropout",
        ),
        (PPNP(alpha=1e-5, hidden=8, epochs=60), "over-smoothing", "alpha"),
        (GIN(hidden=16, lr=1e-7), "learning rate", "lr"),
        (Implicit(hidden=8, weight_decay=1e3, epochs=60), TOO_MUCH, "weight_decay"),
        (FastGCN(lr=1e-7), "learning rate", "lr"),
        (NGCN(order=1, copies=1, weight_decay=1e3, epochs=40), TOO_MUCH, "weight_decay"),
        (IncepGCN(layers=2, hidden=8, lr=1e-7, epochs=40), "learning rate", "lr"),
    ],
)
def test_other_families(model, cause, setting):
    diagnosis = diagnose(model)
    assert diagnosis.causes == [cause]
    assert setting in diagnosis.cure.settings
    assert diagnosis.signals.trained.layers
