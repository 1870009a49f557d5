"""The explorer's numbers, against formulas of their own, and its page, in a real browser."""

import copy
import json
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import InputError, analysis, explore, fit
from minignn.datasets import Dataset, Split, generators, load
from minignn.models import APPNP, GAT, GCN, GCNII, MODELS, SGC
from minignn.tools.cli import main
from minignn.tools.explore import DEPTHS, Exploration
from minignn.tools.explore.graphs import MAX_NODES, built_in_graphs, users_graph
from minignn.tools.explore.ista_panel import ACTIVATIONS, SETTINGS, ista_panel
from minignn.tools.explore.measuring import Probe, directions, snapshot, untrained
from minignn.tools.explore.menu import ABOUT, built_in_models, menu_with
from minignn.tools.explore.questions import QUESTIONS, Results, questions

MARKUP = "</script><img src=x onerror=alert(1)>"


@dataclass(frozen=True, kw_only=True)
class Doubled(SGC):
    """Its gradient is <b>twice</b> too large."""

    def forward(self, params, X, P, rng=None, *, watch=None):
        logits, backward = super().forward(params, X, P, rng)
        return logits, lambda dlogits: backward(2 * dlogits)


@dataclass(frozen=True, kw_only=True)
class Exploding(SGC):
    def normalise(self, A):
        return 1e6 * super().normalise(A)


@pytest.fixture(scope="module")
def data():
    blocks = generators.block_model(30, 2, degree=8, homophily=0.8)
    names = {"node_ids": [f"{MARKUP}{i}" for i in range(30)], "class_names": [MARKUP, "&amp;"]}
    return replace(blocks, name=MARKUP, **names)


@pytest.fixture(scope="module")
def page(data):
    return explore(data, epochs=2, workers=1)


@pytest.fixture(scope="module")
def users_page(data):
    return explore(
        data, [Doubled(), SGC(), Exploding(), MODELS["implicit"](hidden=4)], epochs=1, workers=1
    )


def snapshots(page, name, depth, graph=0, alpha=0.1, lam=0.5):
    """Before and after training."""
    (model,) = (
        i
        for i, model in enumerate(page.numbers["models"])
        if model["name"] == name and model["alpha"] in (None, alpha) and model["lam"] in (None, lam)
    )
    return page.numbers["results"][graph][model][DEPTHS.index(depth)]


def dense_operator(data):
    A = data.adjacency.toarray().astype(float) + np.eye(data.n_nodes)
    return A / np.sqrt(np.outer(A.sum(axis=1), A.sum(axis=1)))


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 4, 64])
def test_sgcs_signal_and_filter_are_powers_of_p(page, data, depth):
    P, source = dense_operator(data), page.numbers["graphs"][0]["source"]
    signal = np.linalg.matrix_power(P, depth)[source]
    shown = page.numbers["graphs"][0]["eigenvalues"]
    exact = 1 - np.linalg.eigvalsh(P)
    exact = exact[np.abs(exact - shown[:, None]).argmin(axis=1)]
    np.testing.assert_allclose(shown, exact, atol=0.00051)
    for one in snapshots(page, "SGC", depth):
        np.testing.assert_allclose(one["signal"], 100 * signal / signal.max(), atol=0.51)
        np.testing.assert_allclose(one["gains"], 100 * np.abs(1 - exact) ** depth, atol=0.51)


def test_a_trained_appnps_dots_lie_on_its_filter():
    (graph,) = (one for one in built_in_graphs() if one.data.name == "homophilous blocks")
    model, probe = APPNP(alpha=0.5, layers=64, hidden=16, dropout=0.0), Probe(graph)
    gains = snapshot(model, fit(model, graph.data, epochs=25, lr=0.03).params, probe)["gains"]
    assert gains[0] == 100 and len(gains) > 15
    np.testing.assert_allclose(gains, 100 / (1 + probe.eigenvalues), atol=0.51)


@pytest.mark.parametrize("model", [GCNII(layers=3), GAT(), GCN(pair_norm=True)], ids=type)
def test_each_nudge_is_measured_by_itself(model, data):
    """Copies of the graph share a pass only if that changes nothing. PairNorm would mix them."""
    probe = Probe(users_graph(data))
    params = model.init(probe.graph.data.n_features, 2, np.random.default_rng(0))
    together = probe.responses(model, params)
    probe.together = None
    np.testing.assert_allclose(together, probe.responses(model, params), atol=1e-7)


@pytest.mark.slow
def test_an_mlps_signal_stays_on_its_node(page):
    signal = snapshots(page, "MLP", 2)[0]["signal"]
    assert np.flatnonzero(signal).tolist() == [page.numbers["graphs"][0]["source"]]


@pytest.mark.slow
def test_a_trained_gcns_scores_smoothness_and_gradient(page, data):
    data = replace(data, features=data.features * 3 / np.sqrt((data.features**2).sum() / 30))
    data = replace(data, splits=[replace(data.splits[0], val=[])])
    run = fit(GCN(dropout=0.0), data, epochs=2)
    P, (W1, W2), train = dense_operator(data), run.params.values(), data.splits[0].train
    H = np.maximum(P @ (data.features @ W1), 0)
    logits = P @ H @ W2
    error = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True) - np.eye(2)[data.labels]
    dlogits = error * np.isin(np.arange(30), train)[:, None] / len(train)
    unit = H / np.linalg.norm(H, axis=1, keepdims=True)
    qms = np.linalg.norm(unit[:, None] - unit, axis=2).sum() / (2 * 30 * 29)

    after = snapshots(page, "GCN", 2)[1]
    norms = [np.linalg.norm(P.T @ dlogits @ W2.T), np.linalg.norm(dlogits)]
    assert after["gradient"] == pytest.approx(norms, rel=0.05)  # the page keeps two digits
    assert after["qms"][0] == after["spread"] == pytest.approx(qms, abs=0.005)
    assert after["predicted"].tolist() == logits.argmax(axis=1).tolist()
    assert after["scores"] == {
        "train": round(100 * run.train_score),
        "test": round(100 * run.test_score),
    }


def test_the_embedding_is_the_last_hidden_layer_even_if_the_classes_outnumber_it(data):
    graph = users_graph(replace(data, labels=np.arange(30) % 5, class_names=()))
    shown = untrained(GCN(layers=3, hidden=4), Probe(graph))
    assert shown["spread"] == shown["qms"][1] != shown["qms"][2]


def test_embeddings_stay_in_their_frame_and_parallel_ones_fall_on_one_spot(rng):
    H = np.vstack([np.outer(np.arange(1, 20), [1.0, 2.0, 3.0]), [-1.0, -2.0, -3.0]])
    points = directions(H, rng.standard_normal((20, 2)))
    assert np.ptp(points[:19], axis=0).max() < 1e-12 and np.abs(points).max() <= 1 + 1e-12
    assert np.linalg.norm(points[0] - points[19]) == pytest.approx(2)


@pytest.mark.parametrize("graph", built_in_graphs(), ids=lambda graph: graph.data.name)
def test_the_ista_panel_shows_gcniis_layer_descending_to_the_lassos_solution(graph):
    panel, P = ista_panel(graph), dense_operator(graph.data)
    H0, alpha, M = np.array(panel["input"]), SETTINGS["alpha"], SETTINGS["M"]
    assert (1 - alpha) * M < 1 and H0.min() < -0.8 and H0.max() > 0.8
    for activation, descent in zip(ACTIVATIONS, panel["descents"], strict=True):
        H, theta = np.array(descent["signals"]), activation.theta  # (1 + layers, n)
        S = (1 - alpha) * H[:-1] @ P + alpha * H0
        Z = S * M
        np.testing.assert_allclose(descent["stages"], np.stack([H[:-1] @ P, S, Z], 1), atol=2e-3)
        shrunk = np.maximum(Z - theta, 0) - (not activation.non_negative) * np.maximum(
            -Z - theta, 0
        )
        np.testing.assert_allclose(H[1:], shrunk, atol=2e-3)

        terms = H**2 / 2 - (1 - alpha) * M * H * (H @ P) / 2 - alpha * M * H * H0 + theta * abs(H)
        energies = descent["energies"]
        np.testing.assert_allclose(energies, terms.sum(axis=1), atol=5e-3)
        assert (np.diff(energies) <= 0).all()
        assert 0 <= energies[-1] - descent["least"] < (energies[0] - descent["least"]) / 100
        assert max(descent["differences"]) < 1e-13
        assert descent["zeros"] == (H == 0).sum(axis=1).tolist()
    zeros = panel["descents"][0]["zeros"]
    assert zeros[0] == 0 and len(H0) / 4 < zeros[-1] < 0.9 * len(H0)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_measured_and_its_caption_gives_values(name, data):
    choice = menu_with([MODELS[name]()])[1]
    shown = untrained(choice.at_depth(2), Probe(users_graph(data)))
    assert len(shown["layers"]) == len(shown["gradient"]) > 0
    assert max(shown["signal"]) == 100
    assert choice.caption(4) and not re.search("`|hidden|is layers|to order", choice.caption(4))


def test_a_caption_gives_the_settings_at_that_depth():
    _, gat, sgc, _ = menu_with([GAT(heads=3, hidden=5), SGC()])
    assert "3 heads of width 5" in gat.caption(2) and "K is 16" in sgc.caption(16)


def test_the_block_models_differ_only_in_their_edges():
    first, *others = (graph.data for graph in built_in_graphs() if "blocks" in graph.data.name)
    assert len(others) == 2
    assert all((other.features == first.features).all() for other in others)


def test_a_large_graph_is_cut_down_with_a_note():
    graph = users_graph(load("cora"))
    assert graph.data.n_nodes == MAX_NODES and "300 of its 2,708 nodes" in graph.about


def test_gcnii_learns_a_graph_whose_features_are_small():
    """On this part of Cora, unscaled, it did no better than the commonest class: 48%."""
    model = next(one for one in built_in_models() if one.name == "GCNII" and one.alpha == 0.1)
    assert fit(model.at_depth(8), users_graph(load("cora")).data).test_score > 0.7


def test_a_split_with_no_test_nodes_is_drawn_again(data):
    only_train = replace(data, splits=[Split(np.arange(30), [], [])])
    assert users_graph(only_train).data.splits[0].test.size == 12


def test_a_graph_of_many_components_keeps_whole_ones_and_is_trained():
    graph = users_graph(generators.transfer(5, copies=60))
    assert [len(one) for one in analysis.components(graph.data.adjacency)] == [6] * 50
    assert "300 of its 360 nodes" in graph.about and graph.data.splits[0].test.size >= 18
    assert fit(SGC(layers=8), graph.data).test_score == 1


def test_the_components_that_are_kept_have_labels_and_every_class():
    paths = generators.transfer(5, copies=600)
    labels = np.full(paths.n_nodes, -1)
    labels[1800::6] = np.arange(300) // 100  # none in the first half, then one class after another
    kept = users_graph(replace(paths, labels=labels, splits=())).data
    assert kept.labelled.sum() >= 49 and set(kept.labels) == {-1, 0, 1, 2}


def test_a_small_graph_in_pieces_is_kept_whole():
    paths = generators.transfer(2, copies=30)
    kept = users_graph(paths).data
    assert (kept.n_nodes, kept.name) == (90, paths.name)
    assert kept.splits[0].test.tolist() == paths.splits[0].test.tolist()


def test_every_built_in_graph_has_enough_test_nodes():
    sizes = {graph.data.name: graph.data.splits[0].test.size for graph in built_in_graphs()}
    assert min(sizes.values()) >= 18 and sizes["long paths"] == 30


@pytest.mark.parametrize("item", list(built_in_models()), ids=lambda item: item.name)
def test_the_symbols_of_an_equation_are_defined_beside_it(item):
    """H is defined above both models, and a variant of the GCN leaves the GCN's symbols to it."""
    words = ABOUT[item.name] + (ABOUT["GCN"] if "GCN" in item.name else "")
    symbol = r"H₀|[αβλσ]|\b[PWIbl]\b"
    assert set(re.findall(symbol, item.equation)) <= set(re.findall(symbol, words))


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"data": GCN()}, "data set first"),
        ({"models": [GCN]}, r"such as GCN\(\)"),
        ({"models": object()}, "cannot set the depth"),
        ({"epochs": 0}, "epochs"),
        ({"data": Dataset(sp.csr_array((3, 3)), np.eye(3), np.zeros(3))}, "no edges"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        explore(**arguments)


def test_the_command_never_writes_over_its_input(tmp_path, capsys):
    edges = tmp_path / "edges.html"
    edges.write_text("a b\nb c\n")
    assert main(["explore", str(edges), "--out", str(edges)]) == 2
    assert "overwrite" in capsys.readouterr().err and edges.read_text() == "a b\nb c\n"


@pytest.mark.slow
def test_a_wrong_suffix_is_refused(page, tmp_path, capsys):
    assert main(["explore", "--out", str(tmp_path / "depth.pdf")]) == 2
    assert ".html" in capsys.readouterr().err
    with pytest.raises(InputError, match=".html"):
        page.save(tmp_path / "depth.png")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_takes_a_students_model_and_sees_an_edit_to_it(tmp_path):
    source, out = tmp_path / "explored.py", tmp_path / "a.html"
    command = ["explore", "karate", "--model", f"{source}:Mine", "--epochs", "1", "--out", str(out)]
    signals = []
    for operator in ("super().normalise(A)", "super().normalise(0 * A)"):
        source.write_text(
            "from minignn.models import SGC\n"
            f"class Mine(SGC):\n    def normalise(self, A):\n        return {operator}\n"
        )
        assert main([*command, "--jobs", "2"]) == 0
        numbers = json.loads(re.search("const DATA = (.*);", out.read_text("utf-8"))[1])
        assert [model["name"] for model in numbers["models"]] == ["GCN", "Mine", "GCNII"]
        signals.append(numbers["results"][0][1][0][1]["signal"])
    assert np.count_nonzero(signals[0]) > np.count_nonzero(signals[1]) == 1


# ---- In the browser


def press(tab, group, text):
    tab.locator(f"#{group}").get_by_role("button", name=text, exact=True).click()


def shown_gradient(tab, side):
    """The heights of a model's curve in the chart of gradients."""
    path = tab.locator(f"#gradient .side-{side} path").get_attribute("d")
    return [float(y) for y in re.findall(r",([-\d.e]+)", path)]


def assert_shows(tab, side, snapshot):
    assert tab.inner_text(f"#score-{side} b") == f"{snapshot['scores']['test']}%"
    radii = tab.eval_on_selector_all(f"#signal-{side} .halo", "n => n.map(c => c.r.baseVal.value)")
    assert np.corrcoef(np.square(radii), snapshot["signal"])[0, 1] > 0.9999
    assert np.corrcoef(shown_gradient(tab, side), np.log(snapshot["gradient"]))[0, 1] < -0.9999


@pytest.mark.slow
def test_each_control_shows_the_numbers_that_it_names(visit, page):
    tab = visit(page)
    assert_shows(tab, 1, snapshots(page, "GCNII", 32)[1])
    tab.focus("#depth")
    for _ in range(3):
        tab.keyboard.press("ArrowLeft")
    assert tab.inner_text("#layers") == "4 layers"
    assert_shows(tab, 0, snapshots(page, "GCN", 4)[1])
    press(tab, "alpha", "0.5")
    assert_shows(tab, 1, snapshots(page, "GCNII", 4, alpha=0.5)[1])
    press(tab, "lambda", "1.5")
    press(tab, "stage", "before training")
    assert_shows(tab, 1, snapshots(page, "GCNII", 4, alpha=0.5, lam=1.5)[0])
    tab.select_option("#model-0", "SGC")
    tab.select_option("#model-1", "APPNP")
    assert tab.locator("#lambda button").first.is_disabled()

    press(tab, "activation", "shifted ReLU")
    tab.locator("#ista-map .node").nth(7).dispatch_event("click")
    tab.focus("#ista-layer")
    tab.keyboard.press("ArrowRight")
    panel = page.numbers["graphs"][0]["ista"]
    descent = panel["descents"][1]
    signals = [panel["input"], descent["signals"][1], *descent["stages"][1], descent["signals"][2]]

    again = visit(page, link="#" + tab.url.partition("#")[2])  # the address holds the view
    for each in (tab, again):
        assert_shows(each, 0, snapshots(page, "SGC", 4)[0])
        assert_shows(each, 1, snapshots(page, "APPNP", 4, alpha=0.5)[0])
        names = ["input", "start", "propagate", "residual", "map", "threshold"]
        followed = [each.inner_text(f"#value-{name}").replace("−", "-") for name in names]
        assert list(map(float, followed)) == pytest.approx([H[7] for H in signals], abs=5.1e-4)
        assert f"to {descent['energies'][2]:.4f};".replace("-", "−") in each.inner_text(
            "#agreement"
        )
        snapped = (np.array(signals[1]) != 0) & (np.array(signals[-1]) == 0)
        assert each.locator("#ista-threshold .zero").count() == descent["zeros"][2]
        assert each.locator("#ista-threshold .snapped").count() == snapped.sum() > 0
        assert f"including {snapped.sum()} that were not before" in each.inner_text("#agreement")


@pytest.mark.slow
def test_the_page_fits_the_screen_and_explains_itself(visit, page, screen):
    tab = visit(page, **screen)
    assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    for slider in ("#depth", "#ista-layer"):
        assert tab.locator(slider).bounding_box()["width"] > 120
    assert {"P", "H₀", "σ", "QMS"} <= set(tab.locator("#symbols dt").all_inner_texts())
    assert "graph convolutional network" in tab.inner_text("#about-0")
    assert "for GCNII, W = 0" in tab.inner_text("figure:has(#filter)")
    assert f"of {page.numbers['graphs'][0]['sizes'][0][1]} test nodes" in tab.inner_text("#score-0")
    assert tab.locator("#signal-0").bounding_box()["width"] > 200
    keys = tab.locator(".charts .key").all_inner_texts()
    assert [key.split()[:2] for key in keys] == [["GCN", "GCNII"]] * 4
    colours = tab.eval_on_selector_all("#signal-0 .node", "n => n.map(c => c.style.fill)")
    assert len(set(zip(colours, page.numbers["graphs"][0]["labels"], strict=True))) == 2
    assert len(set(colours)) == 2
    # The panel's controls stay in reach while its charts are watched.
    tab.locator("#energy").scroll_into_view_if_needed()
    assert tab.locator("#play-layers").bounding_box()["y"] >= 0


@pytest.mark.slow
def test_a_question_closes_when_its_answer_stops_holding(visit, page):
    view = {"graph": MARKUP, "first": "SGC", "second": "APPNP"}
    asked = {"question": "Why?", "answer": "Because.", "view": view, "free": ["depth"]}
    page = Exploration(page.numbers | {"questions": [asked]})
    tab = visit(page)
    for leave in (lambda: tab.select_option("#model-0", "MLP"), lambda: press(tab, "alpha", "0")):
        press(tab, "tour", "Why?")
        tab.press("#depth", "ArrowLeft")
        link = "#" + tab.url.partition("#")[2]
        assert tab.inner_text("#look") == "Because."
        leave()
        assert tab.is_hidden("#look") and tab.locator("#tour [aria-pressed=true]").count() == 0
    assert visit(page, link=link).inner_text("#look") == "Because."
    assert visit(page, link=link.replace("SGC", "MLP")).is_hidden("#look")


@pytest.mark.slow
def test_it_says_when_training_did_not_help(visit, page):
    numbers = copy.deepcopy(page.numbers)
    for name, after in (("GCN", 40), ("GCNII", 90)):
        for one, score in zip(snapshots(Exploration(numbers), name, 32), (50, after), strict=True):
            one["scores"]["train"] = score
    tab = visit(Exploration(numbers))
    assert "did not improve" in tab.inner_text("#warning-0") and tab.is_hidden("#warning-1")


@pytest.mark.slow
def test_the_main_path_in_firefox(visit_in_firefox, page):
    tab = visit_in_firefox(page)
    tab.press("#depth", "ArrowLeft")
    assert tab.inner_text("#score-0 b") == f"{snapshots(page, 'GCN', 16)[1]['scores']['test']}%"
    tab.press("#ista-layer", "ArrowRight")
    assert tab.inner_text("#agreement").startswith("Layer 2 ") and "layer=2" in tab.url


@pytest.mark.slow
def test_names_stay_text_and_the_page_fits_a_notebook(visit, page):
    tab = visit(page, width=800, link="#depth=7&graph=<img>")
    assert tab.inner_text("#layers") == "32 layers" and tab.locator("img").count() == 0
    assert tab.input_value("#graph-menu") == MARKUP
    assert MARKUP in tab.inner_text("#classes") and "&amp;" in tab.inner_text("#classes")
    assert f"node {MARKUP}0," in tab.locator("#signal-0 .node title").first.text_content()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 800


@pytest.mark.slow
def test_a_wrong_gradient_and_an_overflow_are_said_to_be_so(visit, users_page):
    tab = visit(users_page)
    assert "confirm" not in tab.inner_text("#warning-0") and tab.is_hidden("#alpha")
    assert "<b>twice</b>" in tab.inner_text("#equation-1")
    assert all(words in tab.inner_text("#warning-1") for words in ("do not confirm", "call watch"))
    tab.select_option("#model-1", "SGC")
    assert not any(words in tab.inner_text("#warning-1") for words in ("confirm", "watch"))
    tab.select_option("#model-1", "Exploding")
    assert "overflow" in tab.inner_text("#warning-1") and tab.is_hidden("#points-1")
    tab.select_option("#model-1", "Implicit")
    assert "depth cannot be set" in tab.inner_text("#warning-1") and tab.is_visible("#points-1")


@pytest.mark.slow
def test_a_graph_with_no_labels_is_shown_untrained(visit, tmp_path):
    (tmp_path / "edges.txt").write_text("a b\nb c\nc a\nc d\n")
    assert main(["explore", str(tmp_path / "edges.txt"), "--out", str(tmp_path / "a.html")]) == 0
    tab = visit(tmp_path / "a.html")
    assert "Nothing is trained" in tab.inner_text("#about")
    assert tab.locator("#stage button").last.is_disabled() and not tab.inner_text("#score-0")
    assert tab.locator("#signal-0 .node").count() == tab.locator("#ista-input .node").count() == 4
    assert tab.locator("#accuracy, #gradient").count() == 0
    assert tab.locator(".charts svg").count() == 2
    assert "trained" not in tab.text_content("#method")


@pytest.mark.slow
def test_the_page_works_inside_a_notebook(visit, page, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{page._repr_html_()}', encoding="utf-8")
    frame = visit(notebook, width=800).frames[1]
    # Each value is shown only briefly, so collect them as they come.
    frame.evaluate("""() => { window.shown = []; document.addEventListener("input", () =>
        setTimeout(() => shown.push(...[...document.querySelectorAll("output")].map(
            (output) => output.textContent))), true) }""")
    for button, text in {"#play": "2 layers", "#play-layers": "layer 3"}.items():
        frame.click(button)
        frame.wait_for_function("(text) => shown.includes(text)", arg=text, timeout=30_000)


@pytest.mark.exhaustive
@pytest.mark.slow
def test_the_full_page_answers_its_own_questions(visit):
    page = explore()
    assert len(page.html().encode()) < 6e6
    tab, asked = visit(page), page.numbers["questions"]
    assert len(asked) == len(QUESTIONS)  # one whose answer does not hold is left out
    for question in asked:
        press(tab, "tour", question["question"])
        assert tab.inner_text("#look") == question["answer"]
        assert tab.input_value("#graph-menu") == question["view"]["graph"]

    for i, graph in enumerate(page.numbers["graphs"]):
        tab.select_option("#graph-menu", graph["name"])
        assert tab.is_hidden("#look")
        for picture in ("#signal-0", "#ista-input"):
            assert tab.locator(f"{picture} .node").count() == len(graph["names"])
        score = snapshots(page, "SGC", 16, i)[1]["scores"]["test"]
        assert tab.inner_text("#score-0 b") == f"{score}%"
    assert Results(page.numbers).snapshot("mixed blocks", "SGC", 1)["scores"]["train"] > 80

    # The control: if no model had learned anything, or if all were the same, nothing would be said.
    results = page.numbers["results"]
    same = [[graph[0]] * len(graph) for graph in results]
    assert questions(page.numbers | {"results": same}) == []
    unlearned = [[[[s[0], s[0]] for s in model] for model in graph] for graph in results]
    left = questions(page.numbers | {"results": unlearned})
    assert [one["question"] for one in left] == ["What does α do?"]  # true of any weights
