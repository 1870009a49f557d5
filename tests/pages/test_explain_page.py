"""The page of `explain`, in a browser."""

import math
import re

import numpy as np
import pytest

from minignn import datasets, engine, explain, models
from minignn.datasets import generators
from tests.pages import students

pytestmark = pytest.mark.slow

OTHER_WALKS = {
    "plain NumPy": lambda: explain(students.PlainNumPy()),
    "GAT in training": lambda: explain("gat", training=True),
    "PairNorm": lambda: explain(models.GCN(pair_norm=True)),
    "several labels": lambda: explain("sgc", labels=[[1, 0], [-1, -1], [0, 0], [1, 1], [-1, -1]]),
    "propagate_edges": lambda: explain(engine.propagate_edges),
    "layer_norm": lambda: explain(engine.layer_norm),
}


@pytest.fixture(scope="module")
def walk(explained):
    return explained("gcnii")


def number_of(tab):
    return int(re.search(r"(\d+) of", tab.text_content("#heading .direction"))[1])


def numbers_in(tab, selector):
    return [float(text.replace("−", "-")) for text in tab.locator(selector).all_text_contents()]


def cells(name):
    return f'#flow [data-name="{name}"] td'


def test_keys_buttons_and_links_move_through_the_pass(visit, walk, screen):
    tab = visit(walk, **screen)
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
    assert list(step.arrays) == ["dZ", "M", "S", "dS", "dW"]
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


# On every step, choose every entry, and read its formula as a student would. A step that calls
# others repeats their formulas, so only the lines of its first entry are read.
READ_EVERY_FORMULA = """() => DATA.steps.flatMap((step) => {
    go(step.number);
    const entries = entriesOf(step.outputs).slice(0, step.hasParts ? 1 : undefined);
    return entries.flatMap((chosen) => writtenOut(step, chosen)).map((line) => {
        const sum = sumOf(line), pieces = [...sum.querySelectorAll(".term > *")];
        const written = pieces.map((piece) => (piece.querySelector("b") ?? piece).textContent);
        const numbers = pieces.map((piece) => piece.matches(".factor"));
        return [step.number, sum.querySelector("b").textContent, written, numbers];
    });
})"""


def value_and_rounding(written, is_number):
    """A formula's value, and how far rounding each of its numbers to three digits can move it."""
    signs = {"×": "*", "−": "-", "²": "**2", "[": "(", "]": ")"}
    names = {"exp": math.exp, "log": math.log, "tanh": math.tanh, "sqrt": math.sqrt}
    names |= {"sign": np.sign, "sigmoid": lambda x: 1 / (1 + math.exp(-x))}
    pairs = list(zip(written, is_number, strict=True))
    x = [float(word.replace("−", "-")) if number else 0 for word, number in pairs]
    words = [f"x[{i}]" if number else signs.get(w, w) for i, (w, number) in enumerate(pairs)]
    formula = compile(" ".join(words).replace("−", "-"), "<formula>", "eval")
    value, rounding = eval(formula, names | {"x": x}), 0
    for i in np.flatnonzero(x):
        rounding += abs(eval(formula, names | {"x": [*x[:i], 1.005 * x[i], *x[i + 1 :]]}) - value)
    return value, rounding


@pytest.mark.exhaustive
@pytest.mark.parametrize("subject", [*models.MODELS, "lista", "ista", *OTHER_WALKS])
def test_every_written_sum_on_every_step_adds_up(visit, explained, subject):
    walk = OTHER_WALKS[subject]() if subject in OTHER_WALKS else explained(subject)
    written_in = set()
    for number, total, written, is_number in visit(walk).evaluate(READ_EVERY_FORMULA):
        if written:
            value, rounding = value_and_rounding(written, is_number)
            total = float(total.replace("−", "-"))
            assert abs(total - value) <= rounding + 0.005 * abs(total) + 1e-9, (number, written)
            written_in.add(number)
    assert {step.number for step in walk.steps} <= written_in
    assert written_in


# Next is pressed from the foot of the page, on every step.
READ_EVERY_STEP = """() => DATA.steps.slice(1).map(() => {
    scrollTo(0, document.body.scrollHeight);
    byId("next").click();
    const top = document.querySelector(".masthead").getBoundingClientRect().bottom;
    const boxes = ["#heading", "#flow .output", "#trace .sum"]
        .flatMap((s) => document.querySelector(s) ?? [])
        .map((part) => part.getBoundingClientRect());
    const hidden = [...document.querySelectorAll("#flow .matrix")].filter((matrix) =>
        matrix.querySelector("table").offsetWidth > matrix.offsetWidth + 1);
    return {
        step: state.step.number,
        isInView: boxes.every((box) => box.top >= top && box.bottom <= innerHeight),
        width: document.documentElement.scrollWidth,
        signs: hidden.map((matrix) => matrix.innerText.includes("more columns")),
        text: document.querySelector("main").innerText,
    };
})"""


@pytest.mark.parametrize("subject", ["gcnii", "gat", "implicit"])
def test_next_shows_the_equation_the_result_and_its_formula(visit, screen, explained, subject):
    seen = visit(explained(subject), **screen).evaluate(READ_EVERY_STEP)
    assert [one["step"] for one in seen if not one["isInView"]] == []
    assert max(one["width"] for one in seen) <= screen["width"]
    signs = [sign for one in seen for sign in one["signs"]]
    assert all(signs) and (signs or (subject, screen["width"]) != ("gat", 390))
    for one in seen:
        assert not re.search(r"\b(undefined|null|NaN|false)\b|\[object", one["text"])


def test_attention_is_labelled_by_edge_and_head(visit, explained):
    tab = visit(explained("gat").at("edge_softmax"))
    assert tab.locator('#flow [data-name="w"] th').all_text_contents()[1:6] == [
        *("head 0", "head 1", "0←0", "0←1", "0←3")
    ]
    tab.click(f'{cells("w")}[data-entry="2"]')
    into_node_0 = ["E[0←0, head 0]", "E[0←1, head 0]", "E[0←3, head 0]"]
    names = tab.locator("#trace small").all_text_contents()
    assert names == ["w[0←1, head 0]", "E[0←1, head 0]", *into_node_0]
    assert tab.locator("#graph .valued").count() == 12


def test_an_entry_of_a_composite_op_is_worked_through_its_parts(visit, walk):
    tab = visit(walk.at("gcnii_convolution"))
    heads = tab.locator(".sum > .factor small").all_text_contents()
    assert [head.partition("[")[0] for head in heads] == ["Z", "M", "S", "PH"]
    assert tab.locator(f"{cells('M')}.weight").count() == 3


def test_back_returns_from_a_link_to_the_view_that_was_left(visit, walk):
    tab = visit(walk, link="#step-31")
    tab.locator("#flow .output td").last.click()
    before = tab.inner_text("#step")
    tab.click("#flow a >> text=step 30")
    assert number_of(tab) == 30
    tab.go_back()
    assert tab.inner_text("#step") == before
    tab.go_forward()
    assert number_of(tab) == 30


def test_a_link_holds_the_whole_view(visit, walk):
    tab = visit(walk.at("identity_map"))
    first = tab.inner_html("main")
    for key in "oqee":
        tab.keyboard.press(key)
    tab.click("#legend button >> text=S")
    other = visit(walk, link=tab.evaluate("location.hash"))
    assert other.inner_html("main") == tab.inner_html("main") != first
    assert other.is_checked("#quiz") and not other.is_visible("nav")
    assert number_of(visit(walk, link="#step-9&entry=99.x&graph=-1&quiz&shown=7.7,,")) == 9


def test_folding_the_outline_makes_the_numbers_larger(visit, walk):
    tab = visit(walk.at("propagate"), width=1920, height=1080)
    size = "parseFloat(getComputedStyle(document.querySelector('#flow td')).fontSize)"
    before = tab.evaluate(size)
    tab.click("#fold")
    assert tab.evaluate(size) >= 1.7 * before
    assert tab.locator("#trace").bounding_box()["y"] < 1000


def test_the_main_path_in_firefox(visit_in_firefox, walk):
    step = walk.find("identity_map", "backward")
    tab = visit_in_firefox(walk, link=f"#step-{step.number - 1}")
    tab.click("#next")
    tab.click(f'{cells("dW")}[data-entry="1"]')
    assert tab.inner_text("#trace .chosen small") == "dW[0, 1]"
    assert tab.inner_text("#trace .term small") == "β"
    tab.click("#beside a")
    assert number_of(tab) == step.partner.number
    tab.go_back()
    assert tab.inner_text("#trace .chosen small") == "dW[0, 1]"
    tab.press("body", "q")
    tab.press("body", "o")
    assert tab.inner_text(cells("dW")) == "?" and tab.url.endswith("&quiz&folded")
    assert all(one["isInView"] for one in tab.evaluate(f"go(1); ({READ_EVERY_STEP})()"))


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
    assert "the mistake" in tab.inner_text("#source mark.bad")
    assert tab.locator("#source mark").count() == 1


def test_a_slip_in_the_wiring_is_told_at_the_top_and_marks_no_line(visit):
    walk = explain(students.ForgetsTheSkip())
    tab = visit(walk)
    assert " ".join(str(walk.start.stretch).replace("`", "").split()) in tab.inner_text("#wiring")
    assert tab.locator("#wiring").bounding_box()["y"] < tab.locator("#step").bounding_box()["y"]
    assert tab.locator("#source mark").count() == 0


def test_ids_and_class_names_stay_text(visit):
    tags = "</script><b id='made'>&amp;"
    ids, names = [tags, "<i>", "c"], ["<u>", tags]
    data = datasets.Dataset(generators.path(3), np.eye(3), [1, -1, 0], [], ids, names)
    tab = visit(explain(models.GCN(), data).at("propagate"))
    assert tab.locator('#flow [data-name="Z"] [scope=row]').all_text_contents() == ids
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


def test_a_vector_s_heading_counts_its_entries(visit, explained):
    headings = visit(explained("gin")).locator("#flow figcaption span").all_text_contents()
    assert {"5×2", "3 entries", "1 entry"} <= set(headings)
