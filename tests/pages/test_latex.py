"""Walks as LaTeX."""

import re
import unicodedata

import numpy as np
import pytest

from minignn import InputError, datasets, engine, explain, models
from minignn.datasets import generators
from minignn.tools.explain.latex import escape, maths
from tests.pages import students


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("dW = beta Sᵀ dZ", r"$dW = \beta \,S{}^\top \,dZ$"),
        ("P = D̃^-1/2 Ã", r"$P = \tilde D{}^{-1/2}\,\tilde A$"),
        ("A_ij = exp(E_ij)", r"$A{}_{ij} = \text{exp}(E{}_{ij})$"),
        ("dH0 = $", r"$dH_{0} = \text{\texttt{\symbol{36}}}$"),
    ],
)
def test_a_docstring_s_equation_becomes_maths(text, written):
    assert maths(text) == written


def test_a_character_that_pdflatex_lacks_is_given_by_its_number():
    assert escape("é中") == r"\'{e}{[}U+4E2D]"


def test_the_suffix_chooses_the_format(tmp_path):
    walk = explain(engine.propagate)
    walk.save(tmp_path / "walk.tex")
    text = (tmp_path / "walk.tex").read_text()
    assert "\\documentclass" in text and "<html" not in text
    assert r"$dH = P{}^\top \,dZ$" in text and "\\begin{tikzpicture}" in text
    with pytest.raises(InputError, match=r"cannot write a \.pdf file; .* or \.tex"):
        walk.save(tmp_path / "walk.pdf")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*models.MODELS, "ista", "lista"])
def test_every_model_s_walk_compiles_with_an_entry_of_each_op_worked_out(
    typeset, explained, tmp_path, name
):
    walk = explained(name)
    walk.save(tmp_path / "walk.tex")
    assert f"{walk.title}, step by step".replace("_", "") in typeset(tmp_path / "walk.tex").replace(
        "_", ""
    )
    sections = re.split(r"\n\\(?:H|Subh)eading\{", walk.latex())[1:]
    for step, section in zip(walk.pages, sections, strict=True):
        if step.kind != "line" and not step.parts:
            assert r"= \mathbf{" in section and "\\Matrix" in section, step


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: explain(models.GAT(layers=1), 1 - np.eye(12), np.ones((12, 6)) / 7),
        lambda: explain(engine.relu, np.full((40, 30), -1.2345e-7)),
        lambda: explain(students.PlainNumPy()),
        lambda: explain(students.ForgetsTheTranspose()),
        lambda: explain(models.CheckpointedGCNII(layers=1), training=True),
    ],
    ids=["144 edges", "a large matrix", "lines of code", "a mistake", "a checkpoint"],
)
def test_unusual_walks_stay_on_the_page(typeset, tmp_path, make):
    walk = make()
    walk.save(tmp_path / "walk.tex")
    assert walk.summary()[:25] in " ".join(typeset(tmp_path / "walk.tex").split())


@pytest.mark.slow
def test_names_stay_text(typeset, tmp_path):
    ids = [r"\input{x}", "50%_$a^b#&~", "[1]*", "Łódź", "中", "<a|b>--`", "W" * 300, "a\n\nb"]
    labels, classes = [0, *[-1] * 6, 1], ["}", r"\end{document}"]
    data = datasets.Dataset(generators.path(8), np.eye(8, 2), labels, [], ids, classes)
    explain(models.SGC(layers=1), data).save(tmp_path / "walk.tex")
    text = unicodedata.normalize("NFC", typeset(tmp_path / "walk.tex")).replace(" ", "")
    for name in [*ids[:3], "ódź", "[U+4E2D]", "<a|b>--", "class}", r"class\end{document}", "Adam"]:
        assert name in text
