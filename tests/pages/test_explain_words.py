"""What every model's walk must do for a reader: define its symbols, and give its reasons."""

import re

import numpy as np
import pytest

from minignn import engine, explain, models
from minignn.models import ista
from minignn.tools.explain import formulas
from minignn.tools.explain.equations import Equation, as_maths, notation, split_equations

WALKS = [*models.MODELS, "ista", "lista"]
EVERY_WALK = pytest.mark.parametrize("name", WALKS)

GREEK = {"α": "alpha", "β": "beta", "θ": "theta", "ε": "eps"}
FUNCTIONS = "exp log sqrt max sign mean softmax sigmoid"
WORDS = "and elsewhere where the of on sum rows chosen number entries identity matrix times from"
KNOWN = {*FUNCTIONS.split(), *WORDS.split()}
PYTHON = re.compile(r"""[@*'"`{]|\+=|\w\.\w*[A-Za-z]|\w\[|\b(for|in|if|self)\b|_back\b""")


def symbols(text):
    """The names in a text. S_ij is S, H_0 is H0, and W_l is W."""
    for letter, name in GREEK.items():
        text = text.replace(letter, f" {name} ")
    text = re.sub(r"_([ijklt]{1,2}\b|\(.*?\))", " ", text)
    return {word.replace("_", "") for word in re.findall(r"[A-Za-z]\w*", text, re.ASCII)}


def undefined(step, known):
    """The symbols in a step's equations that nothing has defined by the time they are used."""
    words = " ".join([step.caption, *notation(step.equations), *known, *step.settings])
    known, missing = symbols(words) | KNOWN, set()
    for equation in step.equations:
        left, right = re.split(" [=←] ", equation.text, maxsplit=1)
        missing |= symbols(right) - known - symbols(left)
        known |= symbols(left)
    return missing


@pytest.mark.slow
@EVERY_WALK
def test_every_step_has_a_reason_and_no_python_in_its_equations(explained, name):
    for step in explained(name).pages:
        assert step.caption and "`" not in step.caption, step
        assert step.equations or step.parts, step
        for equation in step.equations:
            assert not equation.is_code and not PYTHON.search(equation.text), (step, equation)
        assert not PYTHON.search(" ".join(step.arrays).replace("_in", "")), step


@pytest.mark.slow
@EVERY_WALK
def test_the_first_step_defines_its_symbols_and_its_arrays(explained, name):
    first = explained(name).pages[0]
    words = symbols(" ".join([first.caption, *notation(first.equations)]))
    assert not undefined(first, [])
    stems = {re.sub(r"\d.*", "", word) for word in words} | words
    for array in first.inputs:  # W2 is the W of layer 2
        assert symbols(array) <= words or re.sub(r"\d.*", "", array) in stems, array


@pytest.mark.slow
@EVERY_WALK
def test_each_equation_follows_from_what_is_shown_or_was_defined_before_it(explained, name):
    for step in explained(name).pages[1:]:
        known = [*step.inputs, *step.kept]
        if step.direction == "backward":  # the page shows its forward step beside it
            known += step.forward.names.values() if step.partner else []
        assert not undefined(step, known), step


@pytest.mark.slow
@EVERY_WALK
def test_every_op_s_entries_are_written_with_named_numbers(explained, name):
    for step in explained(name).steps:
        worked = formulas.worked_entries(step)
        assert worked.keys() == step.outputs.keys() or not step.parent, step
        lines = (line for entries in worked.values() for lines in entries for line in lines)
        pieces = (piece for line in lines for piece in line.worked.formula)
        assert "weight" not in {getattr(piece, "name", "") for piece in pieces}, step


def test_those_checks_can_fail():
    def scaled(H):
        """Z = Q H"""
        return 2 * H, lambda dZ: 2 * dZ

    step = explain(scaled).pages[0]
    assert undefined(step, step.inputs) == {"Q"}
    assert all(map(PYTHON.search, ["Z = Z + params[f'b{l}']", "H = step(H, *arrays)", "P.T"]))


def test_a_layer_s_equations_chain_in_the_model_s_names(explained):
    assert [equation.text for equation in explained("gcnii").find("layer 2").equations] == [
        "S = (1 - alpha) P H_1 + alpha H_0",
        "M = (1 - beta) I + beta W2",
        "Z = S M",
        "H_2 = max(Z, 0)",
    ]


def test_ista_states_its_problem_and_lowers_its_objective(explained):
    first = explained("ista").pages[0]
    X, Y, B, X_next = (first.arrays[name] for name in ("X", "Y", "B", "X_next"))
    before, after = (
        ((X @ B.T - Y) ** 2).sum() / 2 + first.settings["lam"] * np.abs(X).sum()
        for X in (X, X_next)
    )
    assert "LASSO" in first.caption and f"from {before:.4g} to {after:.4g}" in first.caption
    assert after < before and (first.arrays["Z"][X_next == 0] != 0).any()
    one_signal = explain(ista.ista_step, X[0], Y[0], constants={"B": B, "lam": 0.1, "step": 0.3})
    assert "iteration takes F" in one_signal.pages[0].caption


@pytest.mark.slow
def test_gin_s_example_has_two_nodes_that_a_sum_tells_apart_and_a_mean_does_not(explained):
    walk = explained("gin")
    A, X, logits = (walk.pages[0].arrays[name] for name in "PXH")
    assert np.isin(A, [0, 1]).all() and not np.allclose(logits[0], logits[4])
    by_mean = explain(models.GraphSAGE(), A, X).pages[0].outputs["H"]
    assert by_mean[0] == pytest.approx(by_mean[4])


@pytest.mark.parametrize(
    ("code", "maths"),
    [
        ("Z = (1 + eps) * S + P.T @ H", "Z = (1 + eps) S + Pᵀ H"),
        ("dH0 += dH * mask", "dH0 ← dH0 + dH ⊙ mask"),
        ("Z = H * mask @ W", None),
        ("Z = H / eps * S", None),
        ("Z = np.cos(H)", None),
        ("Z = H ** 2", None),
        ("Z = H[rows]", None),
    ],
)
def test_only_plain_arithmetic_is_set_as_maths(code, maths):
    line = Equation(code, is_code=True)
    assert as_maths(line, numbers=["eps"]) == (Equation(maths) if maths else line)


def test_a_docstring_gives_its_parts_first_and_only_the_words_that_apply():
    equations, words = split_equations("Z = S M, with S = P H and M = I + W: why.\n\nMore.\n\nNo.")
    assert [equation.text for equation in equations] == ["S = P H", "M = I + W", "Z = S M"]
    assert words == "Why. More."
    H, W = np.eye(2), np.ones((2, 2))
    assert "bias b" in explain(engine.linear, H, W, np.ones(2)).pages[0].caption
    assert "bias" not in explain(engine.linear, H, W).pages[0].caption
