"""The page of `explain`, in a browser."""

import re

import numpy as np
import pytest

from minignn import datasets, explain, models
from minignn.datasets import generators
from tests.pages import students

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def walk():
    return explain(models.GCNII())


def number_of(tab):
    return int(re.search(r"(\d+) of", tab.text_content("#heading .direction"))[1])


def numbers_in(tab, selector):
    return [float(text.replace("−", "-")) for text in tab.locator(selector).all_text_contents()]


def cells(name):
    return f'#flow [data-name="{name}"] td'


def test_keys_buttons_and_links_move_through_the_pass(visit, walk):
    tab = visit(walk)
    first, second = walk.find("layer 1"), walk.find("layer 2")
    moves = [
        ("ArrowLeft", 1),
        ("ArrowRight", 2),
        ("Shift+ArrowRight", first.number),
        ("Shift+ArrowRight", second.number),
        ("x", second.partner.number),
        ("Shift+ArrowRight", first.partner.number),
        ("Shift+ArrowLeft", second.partner.number),
        ("End", len(walk.pages)),
        ("ArrowRight", len(walk.pages)),
        ("Home", 1),
    ]
    for key, number in moves:
        tab.keyboard.press(key)
        assert number_of(tab) == number, key
    for selector, number in [
        ("#next", 2),
        ("#over", first.number),
        ("#previous", first.number - 1),
        ('#outline a[data-step="30"]', 30),
        ("#beside a", walk.pages[29].partner.number),
        ("#outline .name >> text=layer 2", second.number),
    ]:
        tab.locator(selector).first.click()
        assert number_of(tab) == number, selector
        assert tab.url.endswith(f"#step-{number}")
    assert number_of(visit(walk, link="#step-24")) == 24
    assert number_of(visit(walk, link="#step-999")) == 1
    assert number_of(visit(walk.at("layer 2"))) == second.number


def test_a_backward_step_shows_its_numbers_source_verdict_and_forward_step(visit, walk):
    step = walk.find("identity_map", "backward")
    tab = visit(walk, link=f"#step-{step.number}")
    assert list(step.arrays) == ["M", "S", "dZ", "dS", "dW"]
    for name, A in step.arrays.items():
        assert numbers_in(tab, cells(name)) == pytest.approx(A.ravel(), rel=5e-3)
    assert tab.inner_text("#heading .equations").split("\n") == ["dS = dZ MT", "dW = β ST dZ"]
    assert tab.locator("#source mark").first.inner_text().strip().startswith("dS = dZ @ M.T")
    assert tab.inner_text("#verdict") == "✓ Finite differences agree"
    assert "Z = S M" in tab.inner_text("#beside .equations")


def test_choosing_an_entry_lights_its_entries_and_edges(visit, walk):
    step = walk.find("propagate", "backward")
    tab = visit(walk, link=f"#step-{step.number}")
    tab.click(f'{cells("dH")}[data-entry="10"]')  # node 3, which nodes 0, 3 and 4 gathered from

    def attributes(selector, name):
        return [element.get_attribute(name) for element in tab.locator(selector).all()]

    assert attributes(f"{cells('dZ')}.cause", "data-entry") == ["1", "10", "13"]
    assert attributes(f"{cells('P')}.weight", "data-entry") == ["3", "18", "23"]
    assert attributes("#graph .flow", "data-edge") == ["0-3", "3-3", "4-3"]
    assert numbers_in(tab, "#graph .flow text") == [0.2, 0.5, 0.5]
    tab.keyboard.press("e")
    assert tab.inner_text("#trace .chosen small") == "dH[3, 2]"
    tab.keyboard.press("Escape")
    assert tab.locator(".cause, .flow").count() == 0

    before = attributes("#graph .disc rect", "fill")
    tab.click("#legend button >> text=dZ")
    assert attributes("#graph .disc rect", "fill") != before


@pytest.mark.parametrize("subject", ["gcnii", "gat", "lista", "ista", students.PlainNumPy()])
def test_every_step_fits_a_notebook_and_every_sum_adds_up(visit, subject):
    tab = visit(explain(subject), width=800)
    read = """() => DATA.steps.map((step) => {
        go(step.number);
        chooseNext(1);
        const numbers = (selector) => [...document.querySelectorAll(selector)]
            .map((b) => Number(b.textContent.replaceAll("−", "-")));
        return [document.documentElement.scrollWidth, document.querySelector("main").innerText,
            ...[".chosen", ".term .weight", ".term .cause"].map((s) => numbers(`#trace ${s} b`))];
    })"""
    sums = 0
    for width, text, total, weights, values in tab.evaluate(read):
        assert width <= 800
        assert not re.search(r"\b(undefined|null|NaN|false)\b|\[object", text)
        if weights:
            rounding = 0.015 * np.dot(np.abs(weights), np.abs(values))
            assert total[0] == pytest.approx(np.dot(weights, values), abs=rounding)
            sums += 1
    assert sums >= 4


def test_the_quiz_hides_each_result_until_it_is_asked_for(visit, walk):
    tab = visit(walk.at("identity_map"))
    tab.check("#quiz")
    assert set(tab.locator(f"{cells('Z')}, {cells('M')}").all_text_contents()) == {"?"}
    assert "?" not in tab.locator(cells("S")).all_text_contents()
    assert tab.locator("#trace .sum").count() == 0
    tab.locator(cells("Z")).first.click()
    assert tab.locator(cells("Z")).all_text_contents().count("?") == 14
    tab.click("#reveal")
    assert "?" not in tab.inner_text("#flow")
    tab.keyboard.press("ArrowRight")
    assert "?" in tab.inner_text("#flow")
    tab.keyboard.press("q")
    assert "?" not in tab.inner_text("#flow")


def test_a_wrong_model_opens_at_its_mistake(visit):
    walk = explain(students.ForgetsTheTranspose())
    tab, step = visit(walk), walk.find("smooth", "backward")
    assert number_of(tab) == step.number
    assert step.report.mistake.hint.replace("`", "") in tab.inner_text("#hint")
    P, dZ = step.kept["P"], step.inputs["dZ"]
    for name, G in {"dH": P @ dZ, "finite differences": P.T @ dZ}.items():
        assert numbers_in(tab, cells(name)) == pytest.approx(G.ravel(), rel=5e-3, abs=1e-7)
    assert "the mistake" in tab.inner_text("#source mark")


def test_ids_and_class_names_stay_text(visit):
    tags = "</script><b id='made'>&amp;"
    ids, names = [tags, "<i>", "c"], ["<u>", tags]
    data = datasets.Dataset(generators.path(3), np.eye(3), [1, -1, 0], [], ids, names)
    tab = visit(explain(models.GCN(), data).at("propagate"))
    assert tab.locator('#flow [data-name="Z"] th').all_text_contents() == ids
    assert tab.text_content("#graph .disc title") == f"{tags}, class {tags}"
    assert tab.locator("#made, i, u").count() == 0


def test_it_steps_inside_a_notebook_s_frame(visit, walk, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(walk._repr_html_(), encoding="utf-8")
    tab = visit(notebook, width=800)
    frame = tab.frames[1]
    frame.click('#outline a[data-step="7"]')
    tab.keyboard.press("ArrowRight")
    assert number_of(frame) == 8
    assert tab.url == notebook.as_uri()
