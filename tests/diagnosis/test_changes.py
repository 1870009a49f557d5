"""Which changes are tried, and what they are called."""

from dataclasses import dataclass, replace

import pytest

import minignn
from minignn.datasets.generators import block_model
from minignn.models import APPNP, GCN, GCNII, MODELS, ROPTV, SGC
from minignn.tools.diagnosis.changes import put_back, rounds
from minignn.tools.diagnosis.settings import changed

BLOCKS = block_model(240, features=24)


@dataclass(frozen=True, kw_only=True)
class Spread(SGC):
    """Large starting weights take long to unlearn, so more epochs make up for them."""

    spread: float = 10.0
    epochs: int = 30

    def draw(self, name, shapes, rng):
        return self.spread * super().draw(name, shapes, rng)


class Undecorated(SGC):
    spread = 10.0


class Plain:
    hops = 2

    def __init__(self, gain=1.0, act="relu"):
        self.gain, self.act = gain, act


@pytest.mark.slow
def test_a_setting_of_your_own_is_put_back_and_named():
    diagnosis = minignn.diagnose(Spread(spread=100.0), BLOCKS, workers=1)
    assert diagnosis.causes == ["unusual setting"]
    assert (diagnosis.cure.name, diagnosis.cure.settings) == ("the usual spread", {"spread": 10})
    assert "spread is 100.0" in str(diagnosis) and "spread=10.0" in diagnosis.command
    assert diagnosis.trial("the usual epochs") in diagnosis.cures  # the rival explanation


@pytest.mark.parametrize("name", MODELS)
def test_a_model_at_its_defaults_has_nothing_to_put_back(name):
    assert put_back(MODELS[name]()) == []


def test_every_kind_of_setting_is_put_back():
    plain = Plain(gain=3, act="tanh")
    plain.hops = 9
    found = [change.settings for change in put_back(plain)]
    assert found == [{"hops": 2}, {"gain": 1.0}, {"act": "relu"}]
    assert [(c.fault, c.settings) for c in put_back(GCNII(lr=3, identity_mapping=False))] == [
        ("unusual setting", {"identity_mapping": True}),
        ("learning rate", {"lr": 0.01}),
    ]
    assert put_back(GCN(balance_classes=True)) == []


def test_your_own_alpha_is_not_taken_for_an_initial_residual():
    @dataclass(frozen=True, kw_only=True)
    class Leaky(GCN):
        alpha: float = 0.1

    faults = [put_back(cls(alpha=0.9))[0].fault for cls in (Leaky, APPNP)]
    assert faults == ["unusual setting", "too little reach"]


def test_a_change_keeps_a_setting_that_is_no_field():
    model = Undecorated()
    model.spread = 100.0
    assert changed(model, {"lr": 1.0}).spread == 100
    assert changed(model, {"spread": 10.0}).spread == 10 and model.spread == 100


WORDS = {"start": "identity start", "weight_decay": "decay|regularisation"}
WORDS |= {"layer_decay": WORDS["weight_decay"], "lr": "rate|lr"}
WORDS |= dict.fromkeys(["dropout", "input_dropout", "drop_edge"], "drop|regularisation")


@pytest.mark.parametrize("hops", [2, 8])
@pytest.mark.parametrize(
    "model", [GCN(), GCN(layers=3), GCNII(layers=4), ROPTV(order=9), ROPTV(layers=1, order=9)]
)
def test_a_name_holds_all_its_changes_and_no_others(model, hops):
    model = replace(model, dropout=0.9, weight_decay=1.0)
    for changes in rounds(model, BLOCKS, None, hops):
        for change in changes:
            for name in change.settings:
                assert any(word in change.name for word in WORDS.get(name, name).split("|"))
            assert ("layers" in change.name) == ("layers" in change.settings)
            assert ("no edges" in change.name) == change.no_edges
