"""A sweep never gives one model's result for another, nor an old result for new code."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from minignn import InputError, analysis, fit
from minignn.datasets import load
from minignn.engine import Adam
from minignn.experiments import Job, identity, read_records, repeat, sweep
from minignn.experiments.identity import model_identity, same
from minignn.models import APPNP, GCN, GCNII, MODELS, IncepGCN
from minignn.tools.papers.studies.measures import smoothness
from minignn.tools.papers.studies.study import Cell
from minignn.tools.papers.tables import collect
from minignn.training import fingerprint

KARATE, QUICK = load("karate"), GCN(epochs=4)
identify = partial(model_identity, key="", sparse=True, multilabel=False)


def loss(run, data):
    return run.history[-1].train_loss


@dataclass(frozen=True, kw_only=True)
class Scaled(GCN):
    """The scale acts on karate alone, so no trial on another graph could find it."""

    epochs: int = 4
    plain = 1.0
    _private = 1.0

    def scale(self):
        return self.plain * self._private

    def normalise(self, A):
        return super().normalise(A) * (self.scale() if A.shape[0] == 34 else 1)


def with_attribute(name, value):
    model = Scaled()
    object.__setattr__(model, name, value)
    return model


def with_closure(value):
    class Closed(Scaled):
        def scale(self):
            return value

    return Closed()


@pytest.mark.parametrize("file", [None, "runs.jsonl"])
@pytest.mark.parametrize(
    "make", [partial(with_attribute, "plain"), partial(with_attribute, "_private"), with_closure]
)
def test_models_that_differ_only_in_hidden_state_get_their_own_results(make, file, tmp_path):
    path = file and tmp_path / file
    expected = [loss(fit(make(scale), KARATE), KARATE) for scale in (0.5, 1.0, 2.0)]
    assert len(set(expected)) == 3
    for _ in range(2):
        jobs = [Job(make(scale), KARATE, measures=(loss,)) for scale in (0.5, 1.0, 2.0)]
        assert [r["measures"]["loss"] for r in sweep(jobs, path, workers=1)] == expected
    assert not path or len(read_records(path)) == 6


def test_an_edit_that_no_trial_can_see_is_trained_again_and_the_sweep_says_why(tmp_path, capsys):
    for scale in (1.0, 2.0):
        [record] = sweep([Job(with_closure(scale), KARATE, measures=(loss,))], tmp_path / "r.jsonl")
        assert record["measures"]["loss"] == loss(fit(with_closure(scale), KARATE), KARATE)
        assert "1 of the runs use a model or a measure of your own" in capsys.readouterr().err


@pytest.mark.parametrize("job", [Job(Scaled(), KARATE), Job(QUICK, KARATE, measures=(loss,))])
def test_own_code_is_reused_only_under_its_key_and_the_sweep_says_so(job, tmp_path, capsys):
    path = tmp_path / "runs.jsonl"
    for key, lines, reused in [("a", 1, 0), ("a", 1, 1), ("b", 2, 0), (None, 3, 0), ("a", 3, 1)]:
        sweep([replace(job, key=key)], path, workers=1)
        assert len(read_records(path)) == lines
        assert capsys.readouterr().err.count(f"your own code, under the key {key!r}") == reused


def test_an_edit_that_a_trial_can_see_is_trained_again_even_under_its_old_key(
    tmp_path, monkeypatch
):
    path, job = tmp_path / "runs.jsonl", Job(Scaled(), KARATE, key="a")
    sweep([job], path, workers=1)
    monkeypatch.setattr(Scaled, "decay", lambda self, name: 0.1)
    sweep([job], path, workers=1)
    assert len(read_records(path)) == 2


@pytest.mark.parametrize(
    "jobs",
    [
        [Job(with_closure(scale), KARATE, key="a") for scale in (1, 2)],
        [Job(QUICK, KARATE, measures=(lambda run, data, k=k: k,), key="a") for k in (1, 2)],
    ],
)
def test_one_key_for_two_things_that_look_alike_is_refused(jobs, tmp_path):
    with pytest.raises(InputError, match="its own key"):
        sweep(jobs, tmp_path / "runs.jsonl", workers=1)
    sweep([jobs[0], replace(jobs[1], key="b")], tmp_path / "runs.jsonl", workers=1)
    assert len(read_records(tmp_path / "runs.jsonl")) == 2


def test_a_built_in_model_needs_no_key_even_after_it_has_been_used(tmp_path, capsys):
    model = APPNP(epochs=2, layers=np.int64(3))
    sweep([Job(model, KARATE)], tmp_path / "runs.jsonl", workers=1)
    fit(model, KARATE)  # which caches its MLP on the model
    [record] = sweep([Job(model, KARATE, key="any")], tmp_path / "runs.jsonl", workers=1)
    assert len(read_records(tmp_path / "runs.jsonl")) == 1 and not capsys.readouterr().err
    assert record["settings"]["layers"] == 3


def test_measures_of_one_name_are_all_kept(tmp_path):
    def constant(run, data, value):
        return value

    one, two, three = (lambda run, data: 1), (lambda run, data: 2), partial(constant, value=3)
    jobs = [Job(QUICK, KARATE, measures=each) for each in [(one, two, three), (two,), (one,), ()]]
    expected = [
        {"<lambda>": 1, "<lambda> 2": 2, "constant": 3},
        {"<lambda>": 2},
        {"<lambda>": 1},
        {},
    ]
    for path in (None, tmp_path / "runs.jsonl", tmp_path / "runs.jsonl"):
        assert [record["measures"] for record in sweep(jobs, path, workers=1)] == expected


def test_state_on_self_does_not_pass_from_run_to_run(tmp_path):
    class Ageing(Scaled):
        def scale(self):
            object.__setattr__(self, "plain", self.plain * 1.1)
            return self.plain

    jobs = repeat(Ageing(), KARATE, 2, measures=[loss], key="a")
    for _ in range(2):
        records = sweep(jobs, tmp_path / "runs.jsonl", workers=1)
    assert records[1]["measures"]["loss"] == loss(fit(Ageing(), KARATE, seed=1), KARATE)
    assert len(read_records(tmp_path / "runs.jsonl")) == 2


def nudged(method):
    """The method with its result changed by one part in a thousand."""

    def change(value):
        if isinstance(value, dict):
            return {name: change(each) for name, each in value.items()}
        return value * 1.001

    return lambda *args, **options: change(method(*args, **options))


@pytest.mark.parametrize(
    ("owner", "name"), [(GCNII, "init"), (GCNII, "operator"), (GCNII, "decay"), (Adam, "step")]
)
def test_an_edit_to_the_library_changes_the_identity(owner, name, monkeypatch):
    before = identify(GCNII(layers=8, hidden=2048))
    monkeypatch.setattr(owner, name, nudged(getattr(owner, name)))
    after = identify(GCNII(layers=8, hidden=2048))
    assert after["computes"] and not same(before, after)


@pytest.mark.parametrize("where", ["evaluation", "training", "backward", "nowhere"])
def test_an_edit_to_one_pass_changes_the_identity(where, monkeypatch):
    before, original = identify(QUICK), GCN.forward

    def forward(self, params, X, P, rng=None, **options):
        logits, backward = original(self, params, X, P, rng, **options)
        edited = where == ("evaluation" if rng is None else "training")
        return logits * (1.001 if edited else 1 + 1e-14), (
            nudged(backward) if where == "backward" else backward
        )

    monkeypatch.setattr(GCN, "forward", forward)
    assert same(before, identify(QUICK)) == (where == "nowhere")


def test_a_built_in_measure_is_known_by_its_values(monkeypatch):
    before, qms = identity.measure_identity(smoothness, ""), analysis.qms
    monkeypatch.setattr(analysis, "qms", lambda H: qms(H))
    assert same(before, identity.measure_identity(smoothness, ""))
    monkeypatch.setattr(analysis, "qms", nudged(qms))
    assert not same(before, identity.measure_identity(smoothness, ""))


def test_a_large_model_is_tried_at_a_small_size():
    shapes = identity._smaller(IncepGCN(layers=64, hidden=2048)).shapes(6, 3)
    assert sum(np.prod(shape) for shape in shapes.values()) < 200_000


def test_a_model_is_tried_once_and_only_if_there_is_a_file(tmp_path, monkeypatch):
    tried = []
    monkeypatch.setattr(fingerprint, "of_training", lambda m, **kind: tried.append(m) or np.ones(1))
    jobs = [Job(GCN(epochs=1), KARATE, seed) for seed in range(3)]
    sweep(jobs, workers=1)
    assert not tried
    sweep(jobs, tmp_path / "runs.jsonl", workers=1)
    assert len(tried) == 1


def test_a_model_that_cannot_be_copied_or_hashed_is_still_trained(tmp_path):
    @dataclass(frozen=True, kw_only=True)
    class Locked(Scaled):
        lock: object

    job = Job(Locked(lock=threading.Lock()), KARATE)
    assert sweep([job], tmp_path / "runs.jsonl", workers=1)[0]["epochs"] == 4


@pytest.mark.slow
def test_identities_are_the_same_in_another_process_with_other_rounding(tmp_path):
    (tmp_path / "script.py").write_text(
        "import json, minignn, numpy as np\n"
        "from minignn.models import *\n"
        "from minignn.experiments.identity import *\n"
        "from minignn.tools.papers.studies.measures import smoothness\n"
        "models = [cls() for cls in MODELS.values()] + [GCN(layers=64, pair_norm=True)]\n"
        "found = [model_identity(model, '', sparse=True, multilabel=False) for model in models]\n"
        "print(json.dumps([*found, measure_identity(smoothness, '')]))\n"
    )
    from numpy._core._multiarray_umath import __cpu_dispatch__

    other = {"NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__), "OPENBLAS_CORETYPE": "Nehalem"}
    first, second = (
        json.loads(subprocess.check_output([sys.executable, tmp_path / "script.py"], env=env))
        for env in (os.environ | {"PYTHONHASHSEED": "1"}, os.environ | other)
    )
    assert all(found["computes"] for found in first) and len(first) == len(MODELS) + 2
    assert [same(a, b) for a, b in zip(first, second, strict=True)] == [True] * len(first)


def test_a_record_from_before_a_setting_existed_is_still_used(tmp_path):
    path = tmp_path / "runs.jsonl"
    [record] = sweep([Job(QUICK, KARATE)], path, workers=1)
    del record["settings"]["pair_norm"]
    path.write_text(json.dumps(record) + "\n")
    assert sweep([Job(QUICK, KARATE)], path, workers=1) == [record]
    cells = [("karate", Cell("", "", "", replace(QUICK, pair_norm=on))) for on in (False, True)]
    assert [len(result.values) for result in collect(cells, [record])] == [1, 0]


def test_a_table_never_averages_over_two_versions_of_a_model(tmp_path, monkeypatch):
    path = tmp_path / "runs.jsonl"
    sweep([Job(QUICK, KARATE, seed) for seed in range(3)], path, workers=1)
    monkeypatch.setattr(GCN, "operator", nudged(GCN.operator))
    sweep([Job(QUICK, KARATE)], path, workers=1)
    [result] = collect([("karate", Cell("", "", "", QUICK))], read_records(path))
    assert len(result.values) == 1


def test_a_record_with_any_key_missing_or_damaged_is_refused(tmp_path):
    path = tmp_path / "runs.jsonl"
    [record] = sweep([Job(QUICK, KARATE, measures=(loss,))], path, workers=1)
    damaged = [record | {key: [7]} for key in record] + [record | {"measures": {}}]
    damaged += [{k: record[k] for k in record if k != key} for key in record if key != "identity"]
    for each in damaged:
        path.write_text(json.dumps(each) + "\n")
        with pytest.raises(InputError, match="line 1"):
            read_records(path)
