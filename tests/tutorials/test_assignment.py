import re
import runpy
from pathlib import Path

import pytest

from minignn.course import answers, mark, stand_ins
from minignn.course.exercise import catalogue
from minignn.course.marker import judge
from minignn.course.stages import stage6

TUTORIALS = Path(__file__).parents[2] / "tutorials"
SOLUTION = TUTORIALS / "solutions" / "my_gcnii.py"
STAGES = {int(name[-1]): one for name, one in catalogue().items() if one.is_stage}

# The stage, the solution's text, what a student might write in its place, and part of the hint.
SLIPS = [
    (1, "A + sp.eye_array(A.shape[0])", "A", "Add the loops"),
    (1, "sum(axis=1) ** -0.5", "sum(axis=0) ** -0.5", "sum of a row"),
    (1, "scale @ with_loops @ scale", "scale @ scale @ with_loops", "columns as well"),
    (1, "scale @ with_loops @ scale", "scale * with_loops * scale", "Use @"),
    (
        1,
        "sp.csr_array(scale @ with_loops @ scale)",
        "(scale @ with_loops @ scale).toarray()",
        "sparse",
    ),
    (2, "P.T @ dZ", "P @ dZ", "transpose"),
    (2, "dZ.sum(axis=0)", "dZ.mean(axis=0)", "linear: "),
    (2, "return dZ @ W.T,", "return None,", "linear: "),
    (2, "H @ W + b", "np.dot(H, W) + b", "sparse"),
    (2, "dH * active", "dH", "relu: "),
    (2, "return Z * active, backward", "return Z, lambda dH: dH", "should give"),
    (2, ">= rate", "< rate", "should zero 25%"),
    (2, " / (1 - rate)", "", "Divide"),
    (2, "rng.random(H.shape)", "rng.random(H.shape[1])", "dropout: "),
    (2, "rng.random(H.shape)", "np.random.rand(*H.shape)", "dropout: "),
    (2, "return H, lambda dZ: dZ", "return H * (1 - rate), lambda dZ: dZ", "rng=None"),
    (3, " - logits[nodes].max(axis=1, keepdims=True)", "", "Large logits"),
    (3, ".max(axis=1, keepdims=True)", ".max()", "Large logits"),
    (3, "return dlogits", "return dlogits[nodes]", "rows of 0 outside"),
    (3, "dloss * error", "error", "softmax_cross_entropy: "),
    (3, "error / len(nodes)", "error / len(logits)", "softmax_cross_entropy: "),
    (4, "self.m[name] / (1 - 0.9**self.t)", "self.m[name]", "first step"),
    (4, "self.t += 1", "self.t = 1", "Later steps"),
    (4, "np.sqrt(v_hat) + 1e-8", "np.sqrt(v_hat + 1e-8)", "square root"),
    (4, " + self.decay * W", "", "decay is wrong"),
    (4, "stepped = {}", "stepped = params", "changes the params"),
    (5, "P.T @ dZ", "P @ dZ", "The mistake is in propagate. A missing transpose"),
    (5, "dH0 += dH ", "pass ", "gcnii: "),
    (5, "dH0 += alpha * dS", "dH0 = alpha * dS", "gcnii: "),
    (5, "dZ @ M.T", "dZ @ M", "gcnii: "),
    (5, "beta * (S.T @ dZ)", "S.T @ dZ", "gcnii: For W1: "),
    (5, "dH = dropout_back(dD)", "dH = dD", "gcnii: "),
    (5, "dropout(H, rate=rate, rng=rng)", "dropout(H, rate=rate, rng=None)", "drop out"),
    (5, "enumerate(betas, 1)", "enumerate(betas[::-1], 1)", "should give"),
    (5, "in reversed(saved)", "in sorted(saved, key=lambda s: str(s[0]))[::-1]", "not for 12"),
    (2, "Z > 0", "Z >= 0", "slope at 0"),
    (5, "Z > 0", "Z >= 0", "slope of relu"),
    (5, "dropout(H, rate=rate,", "dropout(H, rate=0.25,", "given rate"),
    (5, "H @ W + b", "np.dot(H, W) + b", "sparse X"),
    (6, "nodes=train_nodes)", "nodes=val_nodes)", "val_nodes reach the loss"),
    (6, "rate=0.5, rng=rng", "rate=0.5, rng=None", "Train with dropout"),
    (6, "return best_params", "return params", "Return the best epoch"),
    (6, "default_rng(seed)", "default_rng()", "same seed"),
    (6, "default_rng(seed)", "default_rng(0)", "another seed"),
    (6, "rate=0.5, rng=rng", "rate=0.3, rng=rng", "rate=0.5"),
    (6, "rate=0.5, rng=rng", "rate=0.5, rng=np.random.default_rng(seed)", "repeats"),
    (6, "nodes=train_nodes)", "nodes=np.r_[train_nodes, val_nodes])", "val_nodes reach the loss"),
    (6, "labels, val_nodes, P=P", "labels, train_nodes, P=P", "Return the best epoch"),
    (6, "rate=0.0, rng=None", "rate=0.5, rng=np.random.default_rng(0)", "Return the best epoch"),
    (6, "lr=0.02, decay=5e-4", "lr=0.02, decay=0", "decay=5e-4"),
    (6, "range(100)", "range(30)", "30 epochs"),
    (6, "6 / (rows + columns)", "2 / (rows + columns)", "uniformly"),
]
# Other ways to do what the text asks.
VARIANTS = [
    (4, "g = grads[name] + self.decay * W", "g = grads[name].copy(); g += self.decay * W"),
    (2, "dZ @ W.T, H.T @ dZ, dZ.sum(axis=0)", "dict(H=dZ @ W.T, W=H.T @ dZ, b=dZ.sum(axis=0))"),
    (5, "rng.random(H.shape) >= rate", "rng.binomial(1, 1 - rate, H.shape)"),
    *(
        pytest.param(6, *change, marks=pytest.mark.slow)
        for change in [
            ("score > best", "score >= best"),
            ("(rows, columns))", "(columns, rows)).T.astype(np.float32)"),
            (
                "def initial_params(",
                "import functools\ngcnii = functools.partial(gcnii)\ndef initial_params(",
            ),
        ]
    ),
]


def mark_file(stage, path):
    return judge(stage, answers.run_script(path))


def changed(folder, old, new):
    source = SOLUTION.read_text("utf-8")
    assert old in source
    (path := folder / "my_gcnii.py").write_text(source.replace(old, new), "utf-8")
    return path


@pytest.mark.parametrize("stage", [1, 2, 3, 4, 5, pytest.param(6, marks=pytest.mark.slow)])
def test_the_solution_passes(stage):
    result = mark_file(STAGES[stage], SOLUTION)
    assert result.status == "passed", result.hint


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    "stage, old, new, hint",
    [pytest.param(*slip, marks=[pytest.mark.slow] * (slip[0] > 4)) for slip in SLIPS],
    ids=[slip[2] for slip in SLIPS],
)
def test_a_slip_fails_its_stage(tmp_path, stage, old, new, hint):
    result = mark_file(STAGES[stage], changed(tmp_path, old, new))
    assert result.status == "wrong" and hint in result.hint, result


@pytest.mark.slow
@pytest.mark.parametrize("stage, old, new", VARIANTS)
def test_what_the_text_leaves_open_is_not_tested(tmp_path, monkeypatch, stage, old, new):
    monkeypatch.setattr(stage6, "score", lambda *_: stage6.TARGET)  # in place of Cora
    work = answers.run_script(changed(tmp_path, old, new))
    result = stage6.check_training(work) if stage == 6 else judge(STAGES[stage], work)
    assert result.status == "passed", result.hint


@pytest.mark.slow
def test_a_model_that_has_not_learnt_fails_and_sees_no_test_label(tmp_path):
    old = "    for _ in range(100):"
    new = "    assert -1 in labels\n    for _ in range(100 if len(betas) < 64 else 1):"
    result = mark_file(STAGES[6], changed(tmp_path, old, new))
    assert (result.status, result.kind) == ("wrong", "accuracy")


@pytest.mark.slow
@pytest.mark.parametrize(
    "old, new",
    [
        ("split.test", "split.val"),
        ("splits[0]", "splits[-1]"),
        ("100 * accuracy", "accuracy"),
        ('"alpha": 0.0', '"alpha": 0.2'),
    ],
)
def test_a_plot_of_other_numbers_fails(tmp_path, old, new):
    work = answers.run_script(changed(tmp_path, old, new))
    assert stage6.check_plot(work).kind == "points"


@pytest.mark.parametrize("stage", STAGES)
def test_the_stand_ins_earn_no_mark(stage):
    assert judge(STAGES[stage], vars(stand_ins)).status == "not started"


@pytest.mark.parametrize("stage", [1, 2, 3, 4, 5])
def test_a_stand_in_under_another_name_is_flagged(stage):
    def disguised(function):
        return lambda *arguments, **constants: function(*arguments, **constants)

    work = {name: disguised(getattr(stand_ins, name)) for name in stand_ins.__all__}
    result = judge(STAGES[stage], work)
    assert (result.status, result.kind) == ("flagged", "library")


@pytest.mark.slow
@pytest.mark.parametrize("stage", [5, pytest.param(6, marks=pytest.mark.exhaustive)])
def test_a_stage_can_be_done_without_the_earlier_ones(tmp_path, stage):
    imports, *parts = SOLUTION.read_text("utf-8").split("\n# Stage ")
    source = f"{imports}\nfrom minignn.course.stand_ins import *\n# {parts[stage - 1]}"
    (tmp_path / "my_gcnii.py").write_text(source, "utf-8")
    result = mark_file(STAGES[stage], tmp_path / "my_gcnii.py")
    assert result.status == "passed", result.hint


def test_a_notebook_marks_the_part_of_a_stage_that_is_written(capsys):
    exec('mark("stage2")', {"mark": mark, "relu": runpy.run_path(SOLUTION)["relu"]})
    assert "relu is right. Still to write: propagate, linear, dropout." in capsys.readouterr().out


def test_the_text_gives_the_signatures_of_the_solution():
    text, source = (TUTORIALS / "assignment.md").read_text("utf-8"), SOLUTION.read_text("utf-8")
    for name in {name for stage in STAGES.values() for name in stage.defines} - {"Adam"}:
        assert f"`{re.search(rf'def ({name}[(].*):', source)[1]}`" in text
