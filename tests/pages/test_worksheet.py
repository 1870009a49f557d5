"""Worksheets. The keys are worked out again from the LaTeX of the questions, with no op."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from minignn import InputError, engine, models
from minignn.tools.explain.worksheet import worksheet
from tests.pages import students


def sigmoid(Z):
    return 1 / (1 + np.exp(-Z))


def on_edges(x, values):
    """A column with a row for each edge, as an (n, n) matrix."""
    matrix = np.zeros_like(x["P"])
    matrix[x["P"] != 0] = values[:, 0]
    return matrix


def score_edges(x):
    u, v = np.split(x["a"][0], 2)
    return np.add.outer(x["S"] @ u, x["S"] @ v)[x["P"] != 0][:, None]


def edge_softmax(x):
    powers = on_edges(x, np.exp(x["E"]))
    return (powers / powers.sum(axis=1, keepdims=True))[x["P"] != 0][:, None]


def chebyshev(x):
    Y0, Y1, Y2 = np.hsplit(x["Y"], 3)
    return Y0 + x["L"] @ Y1 + (2 * x["L"] @ x["L"] - np.eye(4)) @ Y2


def gcnii_star(x):
    M1, M2 = ((1 - x["beta"]) * np.eye(2) + x["beta"] * W for W in np.vsplit(x["W"], 2))
    return (1 - x["alpha"]) * x["P"] @ x["H"] @ M1 + x["alpha"] * x["H0"] @ M2


def cross_entropy(x):
    nodes = x["nodes"].ravel().astype(int)
    p = np.exp(x["logits"]) / np.exp(x["logits"]).sum(axis=1, keepdims=True)
    return -np.log(p[nodes, x["labels"].ravel().astype(int)[nodes]]).mean().reshape(1, 1)


FORWARD = {
    "linear": lambda x: x["H"] @ x["W"] + x.get("b", 0),
    "relu": lambda x: np.maximum(x["Z"], 0),
    "leaky_relu": lambda x: np.maximum(x["Z"], x["slope"] * x["Z"]),
    "elu": lambda x: np.where(x["Z"] > 0, x["Z"], np.exp(x["Z"]) - 1),
    "sigmoid": lambda x: sigmoid(x["Z"]),
    "propagate": lambda x: np.linalg.matrix_power(x["P"], int(x.get("steps", 1))) @ x["H"],
    "initial_residual": lambda x: (1 - x["alpha"]) * x["H"] + x["alpha"] * x["H0"],
    "identity_map": lambda x: (1 - x["beta"]) * x["S"] + x["beta"] * x["S"] @ x["W"],
    "residual_convolution": lambda x: (x["P"] @ x["H"] + x["H"]) @ x["W"],
    "pagerank": lambda x: (
        x["alpha"] * np.linalg.solve(np.eye(4) - (1 - x["alpha"]) * x["P"], x["H0"])
    ),
    "concatenate": lambda x: np.hstack([H for name, H in x.items() if name.startswith("H")]),
    "mixed_order": lambda x: (x["H"] + x["P"] @ x["H"] + x["P"] @ x["P"] @ x["H"]) / 3,
    "gate": lambda x: sigmoid(x["Z"] @ x["s"]) * x["Z"],
    "sum_with_neighbours": lambda x: (1 + x["varepsilon"]) * x["S"] + x["A"] @ x["S"],
    "shrink": lambda x: x["V"] / np.sqrt(1 + (x["V"] ** 2).sum()),
    "attend": lambda x: on_edges(x, x["w"]) @ x["S"],
    "score_edges": score_edges,
    "edge_softmax": edge_softmax,
    "chebyshev": chebyshev,
    "gcnii_star_convolution": gcnii_star,
    "softmax_cross_entropy": cross_entropy,
    "PlainNumPy.forward": lambda x: np.tanh(x["P"] @ x["X"] @ x["U"]) @ x["V"],
    "root": lambda x: np.sqrt(x["H"]),
}


def usual_operator(A):
    degrees = A.sum(axis=1) + 1
    return (A + np.eye(5)) / np.sqrt(np.outer(degrees, degrees))


OPERATORS = {  # by the start of the printed equation
    r"$P = \tilde D": usual_operator,
    "$P = A + I": lambda A: A + np.eye(5),
    "$P = A$": lambda A: A,
    "$P = -D": lambda A: -A / np.sqrt(np.outer(A.sum(axis=1), A.sum(axis=1))),
    "$P = D{}^{-1}": lambda A: A / A.sum(axis=1, keepdims=True),
}


def questions_in(document):
    """For each variant, its questions as (heading, text)."""
    document = document.replace(r"\texttt{\symbol{95}}", "_")
    variants = document.split("\\clearpage")[1:]
    return [re.findall(r"\\Heading\{(.*)\}\n((?:(?!\\Heading)[\s\S])*)", one) for one in variants]


def numbers_in(text):
    """The printed matrices and settings, by name."""

    def plain(name):
        return re.sub(r"\\text(tt)?|\W|_", "", name)

    def entries(row):
        return [float(x.replace(r"{\cdot}10^{", "e").rstrip("} ")) for x in row.split("&")]

    found = {}
    for name, rows in re.findall(r"\\Matrix\{(.*?)\}\{(?:\\Label.*)?\}\{\d+\}\{\n([^%]*)\}%", text):
        found[plain(name)] = np.array([entries(row) for row in rows.split("\\\\")[:-1]])
    for settings in re.findall(r"Here \$(.*?)\$", text):
        pairs = re.findall(r"(\\\w+|\\text\{\w+\}) += ([\d.]+)", settings)
        found |= {plain(name): float(value) for name, value in pairs}
    return found


def gradient(f, X):
    nudges = 1e-6 * np.eye(X.size).reshape(-1, *X.shape)
    return np.reshape([(f(X + nudge) - f(X - nudge)) / 2e-6 for nudge in nudges], X.shape)


def answer(heading, text):
    """What a careful student would get: {name: matrix}."""
    if "Build the operator" in heading:
        A = np.zeros((5, 5))
        for i, j in re.findall(r"(\d)--(\d)", text):
            A[int(i), int(j)] = A[int(j), int(i)] = 1
        (rule,) = (rule for start, rule in OPERATORS.items() if start in text)
        return {"P": rule(A)}
    assert "\\hspace*{1.5em}" in text, "the question has no equation"
    given, forward = numbers_in(text), FORWARD[heading.split(": ")[1]]
    asked = re.split(", | and ", re.search(r"Find (.*)\.", text)[1])
    asked = [re.sub(r"\\text(tt)?|\W|_", "", name) for name in asked]
    if "Forward" in heading:
        return {asked[0]: forward(given)}
    (upstream,) = (G for name, G in given.items() if name.startswith("d"))
    return {
        name: gradient(
            lambda X, k=name[1:]: np.vdot(upstream, forward(given | {k: X})), given[name[1:]]
        )
        for name in asked
    }


def check_keys(sheet):
    """Returns how many matrices were compared."""
    compared = 0
    for questions, keys in zip(*map(questions_in, (sheet.questions, sheet.answers)), strict=True):
        for (heading, text), (key_heading, key) in zip(questions, keys, strict=True):
            assert heading == key_heading
            for name, A in answer(heading, text).items():
                digits = np.where(np.abs(A) < 1, 3, 4)  # the key is right to its last digit
                unit = 10.0 ** (np.floor(np.log10(np.abs(A) + 1e-300)) + 1 - digits)
                assert (np.abs(numbers_in(key)[name] - A) <= unit / 2 + 1e-7).all(), (heading, name)
                compared += 1
    return compared


@pytest.fixture(scope="module")
def sheet():
    return worksheet("gcnii", variants=2, seed=5)


@pytest.mark.slow
def test_each_key_follows_from_its_printed_question(sheet):
    assert sheet.ops == ["linear", "relu", "propagate", "initial_residual", "identity_map"]
    assert check_keys(sheet) == 2 * 15


def test_the_questions_do_not_hold_their_answers(sheet):
    for questions, keys in zip(*map(questions_in, (sheet.questions, sheet.answers)), strict=True):
        printed = [A for _, text in questions for A in numbers_in(text).values()]
        for (heading, text), (_, key) in zip(questions, keys, strict=True):
            for name in answer(heading, text):
                assert not any(np.array_equal(numbers_in(key)[name], A) for A in printed)


@pytest.mark.slow
def test_a_seed_fixes_each_variant_however_many_there_are(sheet):
    first, second = questions_in(sheet.questions)
    assert all(one != other for one, other in zip(first, second, strict=True))
    assert questions_in(worksheet("gcnii", seed=5).questions)[0][:-1] == first[:-1]


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.parametrize("name", list(models.MODELS))
def test_every_model_s_keys_are_right_and_compile(typeset, tmp_path, name):
    sheet = worksheet(name, variants=2)
    assert check_keys(sheet) >= 2 * 2 * len(sheet.ops)
    sheet.save(tmp_path)
    assert "Key" not in typeset(tmp_path / "questions.tex")
    assert "variant 2" in typeset(tmp_path / "answers.tex")


@pytest.mark.slow
def test_thirty_variants_have_their_own_graphs_and_compile(typeset, tmp_path):
    sheet = worksheet("gcnii", variants=30)
    assert check_keys(sheet) == 30 * 15
    assert len({questions[0] for questions in questions_in(sheet.questions)}) == 30
    sheet.save(tmp_path / "new folder")
    for name in ("questions.tex", "answers.tex"):
        assert "variant 30" in typeset(tmp_path / "new folder" / name)


def root(H):
    """Z = sqrt(H)"""
    return np.sqrt(H), lambda dZ: dZ / (2 * np.sqrt(H))


@dataclass(frozen=True, kw_only=True)
class Rooted(models.Base):
    def shapes(self, n_features, n_classes):
        return {"W": (n_features, n_classes)}

    def forward(self, params, X, P, rng=None, *, watch=models.ignore):
        S, linear_back = engine.linear(X, params["W"], is_data=True)
        Z, root_back = root(S**2 + 1)
        return Z, lambda dZ: {"W": linear_back(2 * S * root_back(dZ))[1]}


@pytest.mark.parametrize(
    ("model", "ops", "asked"),
    [
        (students.PlainNumPy(), None, ["PlainNumPy.forward"]),
        (Rooted(), None, ["linear", "root"]),
        (models.SGC(), ["softmax_cross_entropy"], ["softmax_cross_entropy"]),
    ],
)
@pytest.mark.slow
def test_your_own_model_and_your_own_choice_of_ops(model, ops, asked):
    sheet = worksheet(model, ops=ops)
    assert sheet.ops == asked and check_keys(sheet) >= 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: worksheet("sgc", variants=0), "variants must be a whole number"),
        (lambda: worksheet("sgc", variants=10**6), "up to 2,000 variants"),
        (lambda: worksheet("sgc", ops=["propogate"]), "did you mean 'propagate'"),
        (lambda: worksheet(engine.relu), "needs a graph model"),
        (lambda: worksheet(students.ForgetsTheTranspose()), "no key .* smooth is wrong"),
    ],
)
def test_bad_input_gets_one_line(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.slow
def test_attention_weights_are_possible_and_are_not_called_by_the_adjacency_s_letter():
    for questions in questions_in(worksheet("gat", variants=3).questions):
        assert not any(re.search(r"\$d?A\b", text) for _, text in questions[1:])
        x = numbers_in(next(text for heading, text in questions if "attend" in heading))
        assert (x["w"] > 0).all() and on_edges(x, x["w"]).sum(axis=1) == pytest.approx(1)


def test_the_key_of_a_composite_op_prints_its_parts_and_works_an_entry_through_them():
    sheet = worksheet("gcnii", ops=["gcnii_convolution"])
    ((_, (_, question), _),), ((_, (_, key), _),) = map(
        questions_in, (sheet.questions, sheet.answers)
    )
    x, parts = numbers_in(question), numbers_in(key)
    assert parts["M"] == pytest.approx((1 - x["beta"]) * np.eye(2) + x["beta"] * x["W"])
    assert parts["Z"] == pytest.approx(parts["S"] @ parts["M"], rel=5e-3, abs=5e-3)
    assert sorted(re.findall(r"^\$(\w+)\$\{\[\}", key, re.MULTILINE)) == ["M", "PH", "S", "Z"]
