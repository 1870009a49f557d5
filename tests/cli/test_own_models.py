"""--model my_file.py:MyModel"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from minignn import InputError, fit
from minignn.datasets import load
from minignn.training import Predictor, load_model, save_model
from minignn.training.own_models import import_class

MINE = """
from dataclasses import dataclass
from minignn.engine import linear
from minignn.graph import propagation_matrix
from minignn.models import GCN
from beside import FACTOR

print("a student's own output")

@dataclass(frozen=True, kw_only=True)
class Lazy(GCN):
    stay: float = 0.5

    def normalise(self, A):
        return FACTOR * (1 - self.stay) * super().normalise(A)

class Plain:
    lr, epochs, patience = 0.1, 20, 20

    def __init__(self, hops=1):
        self._hops = hops

    def init(self, n_features, n_classes, rng, dtype=float):
        return {"W": rng.standard_normal((n_features, n_classes)).astype(dtype)}

    def operator(self, A, rng=None):
        return propagation_matrix(A)

    def decay(self, name):
        return 0.0

    def forward(self, params, X, P, rng=None, *, watch=None):
        for _ in range(self._hops):
            X = P @ X
        Z, back = linear(X, params["W"], is_data=True)
        return Z, lambda dZ: {"W": back(dZ)[1]}

class Half:
    def forward(self): ...
"""


@pytest.fixture(autouse=True)
def files(minignn, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("code").mkdir()
    Path("code/Mine.py").write_text(MINE)
    Path("code/beside.py").write_text("FACTOR = 1.0")
    yield
    for name in ("Mine", "beside"):
        sys.modules.pop(name, None)


def probabilities(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(2, 3))


@pytest.mark.parametrize(
    ("name", "setting", "value"), [("Lazy", "stay", 0.25), ("Plain", "hops", 3)]
)
def test_train_save_and_predict_give_what_fit_gives(minignn, name, setting, value):
    spec, data = f"code/Mine.py:{name}", load("karate")
    out = minignn(f"train karate --model {spec} --set {setting}={value} --epochs 9 --save m --json")
    model = import_class(spec)(**{setting: value})
    run = fit(model, data, epochs=9)
    assert json.loads(out.out)["test_mean"] == run.test_score
    minignn(f"predict m karate --model {spec} --out out.csv")
    expected = Predictor.of(model, run.params, data).probabilities(data)
    np.testing.assert_allclose(probabilities("out.csv"), expected, rtol=1e-6)


@pytest.mark.slow
def test_workers_train_the_file_as_it_is_now(minignn):
    results = []
    for factor in ("FACTOR", "0 * FACTOR"):
        Path("code/Mine.py").write_text(MINE.replace("return FACTOR", f"return {factor}"))
        command = "train karate --model code/Mine.py:Lazy --epochs 30 --runs 2 --json --jobs"
        results.append(minignn(f"{command} 2").out)
        assert results[-1] == minignn(f"{command} 1").out
    assert results[0] != results[1]


def test_a_saved_model_needs_its_class_as_it_was(minignn):
    minignn("train karate --model code/Mine.py:Lazy --epochs 2 --save m")
    predict = "predict m karate --out out.csv"
    assert "--model Mine.py:Lazy" in minignn(predict, status=2).err
    Path("code/Mine.py").write_text(MINE.replace("(1 - self.stay)", "(2 - self.stay)"))
    assert "does not compute" in minignn(f"{predict} --model code/Mine.py:Lazy", status=2).err
    Path("code/Mine.py").write_text(MINE.replace("(1 - self.stay)", "(-self.stay + 1)"))
    minignn(f"{predict} --model code/Mine.py:Lazy")
    minignn("train karate --model gcn --epochs 2 --save m")
    assert "leave out --model" in minignn(f"{predict} --model code/Mine.py:Lazy", status=2).err


def test_a_model_that_could_not_be_loaded_is_not_saved():
    cls, data = import_class("code/Mine.py:Plain"), load("karate")
    predictor = Predictor.of(cls(hops=3), fit(cls(hops=3), data).params, data)
    with pytest.raises(InputError, match="cannot be rebuilt"):
        save_model("m", predictor)
    save_model("m", predictor, hops=3)
    assert (load_model("m", cls).probabilities(data) == predictor.probabilities(data)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("code/Mine.py", "my_file.py:MyModel"),
        ("absent.py:Lazy", "no such file"),
        ("code/Mine.py:Lazzy", "did you mean 'Lazy'"),
        ("code/Mine.py:Half", "Half has no init"),
        ("code/Mine.py:Lazy --set stya=1", "did you mean 'stay'"),
        ("code/Mine.py:Lazy --save code/Mine.py", "would overwrite"),
        ("broken.py:Lazy", "broken.py, line 2: ZeroDivisionError"),
        ("unfinished.py:Lazy", "line 1"),
        ("json.py:Lazy", "rename the file"),
    ],
)
def test_a_mistake_gets_one_line(minignn, options, message):
    Path("code/Mine.py").write_text(MINE.replace("print(", "str("))
    for name, text in {"broken": "\n1 / 0", "unfinished": "class Lazy(", "json": ""}.items():
        Path(f"{name}.py").write_text(text)
    out, err = minignn(f"train karate --model {options}", status=2)
    assert not out and err.count("\n") == 1 and message in err
