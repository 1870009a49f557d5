"""The explorer's numbers, against formulas of their own, and its page, in a real browser."""

import json
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import InputError, explore, fit
from minignn.cli import main
from minignn.datasets import Dataset, Split, generators, load
from minignn.models import GCN, GCNII, MODELS, SGC
from minignn.pages.explore import DEPTHS
from minignn.pages.explore.graphs import MAX_NODES, built_in_graphs, users_graph
from minignn.pages.explore.measuring import directions, untrained
from minignn.pages.explore.mirror import ista_beside_gcnii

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
    return explore(data, [Doubled(), SGC(), Exploding()], epochs=1, workers=1)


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


@pytest.mark.parametrize("depth", [1, 4, 64])
def test_sgcs_signal_and_filter_are_powers_of_p(page, data, depth):
    P, source = dense_operator(data), page.numbers["graphs"][0]["source"]
    signal = np.linalg.matrix_power(P, depth)[source]
    gains = np.abs(np.linalg.eigvalsh(P)[::-1]) ** depth
    for snapshot in snapshots(page, "SGC", depth):
        np.testing.assert_allclose(snapshot["signal"], 100 * signal / signal.max(), atol=0.51)
        np.testing.assert_allclose(snapshot["gains"], 100 * gains, atol=0.51)


def test_an_mlps_signal_stays_on_its_node(page):
    signal = snapshots(page, "MLP", 2)[0]["signal"]
    assert np.flatnonzero(signal).tolist() == [page.numbers["graphs"][0]["source"]]


def test_a_trained_gcns_scores_smoothness_and_gradient(page, data):
    data = replace(data, features=data.features * 3 / np.sqrt((data.features**2).sum() / 30))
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
    snapshot = untrained(GCN(layers=3, hidden=4), graph)
    assert snapshot["spread"] == snapshot["qms"][1] != snapshot["qms"][2]


def test_embeddings_stay_in_their_frame_and_parallel_ones_fall_on_one_spot(rng):
    H = np.vstack([np.outer(np.arange(1, 20), [1.0, 2.0, 3.0]), [-1.0, -2.0, -3.0]])
    points = directions(H, rng.standard_normal((20, 2)))
    assert np.ptp(points[:19], axis=0).max() < 1e-12 and np.abs(points).max() <= 1 + 1e-12
    assert np.linalg.norm(points[0] - points[19]) == pytest.approx(2)


def test_the_gcnii_layer_takes_istas_steps_towards_the_true_signal():
    mirror = ista_beside_gcnii()
    for step in mirror["steps"]:
        assert step["difference"] < 1e-12
        _, _, z, x = step["ista"]
        shrunk = np.sign(z) * np.maximum(np.abs(z) - mirror["threshold"], 0)
        np.testing.assert_allclose(x, shrunk, atol=0.0011)
    assert np.abs(x - mirror["truth"]).max() < 0.2


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_measured(name, data):
    snapshot = untrained(MODELS[name](layers=1), users_graph(data))
    assert len(snapshot["layers"]) == len(snapshot["gradient"]) > 0
    assert max(snapshot["signal"]) == 100


def test_the_block_models_differ_only_in_their_edges():
    first, *others = (graph.data for graph in built_in_graphs() if "blocks" in graph.data.name)
    assert len(others) == 2
    assert all((other.features == first.features).all() for other in others)


def test_a_large_graph_is_cut_down_with_a_note():
    graph = users_graph(load("cora"))
    assert graph.data.n_nodes == MAX_NODES and "300 of its 2,708 nodes" in graph.about


def test_gcnii_learns_a_graph_whose_features_are_small():
    """On this part of Cora, unscaled, it did no better than the commonest class: 48%."""
    model = GCNII(layers=8, hidden=16, dropout=0.0)
    assert fit(model, users_graph(load("cora")).data, epochs=50).val_score > 0.7


def test_a_split_with_no_test_nodes_is_drawn_again(data):
    only_train = replace(data, splits=[Split(np.arange(30), [], [])])
    assert users_graph(only_train).data.splits[0].test.size == 6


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
    radii = tab.eval_on_selector_all(f"#signal-{side} .node", "n => n.map(c => c.r.baseVal.value)")
    assert np.corrcoef(radii, np.sqrt(snapshot["signal"]))[0, 1] > 0.9999
    assert np.corrcoef(shown_gradient(tab, side), np.log(snapshot["gradient"]))[0, 1] < -0.9999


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

    again = visit(page, link="#" + tab.url.partition("#")[2])  # the address holds the view
    for each in (tab, again):
        assert_shows(each, 0, snapshots(page, "SGC", 4)[0])
        assert_shows(each, 1, snapshots(page, "APPNP", 4, alpha=0.5)[0])

    tab.focus("#ista-step")
    tab.keyboard.press("End")
    last = page.numbers["mirror"]["steps"][-1]
    assert f"fallen to {last['objective']}" in tab.inner_text("#agreement")
    bars = tab.locator("#gcnii-3 .bar title").all_text_contents()
    assert list(map(float, bars)) == last["gcnii"][3].tolist()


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
    assert tab.is_hidden("#warning-0") and tab.is_hidden("#alpha")
    assert "<b>twice</b>" in tab.inner_text("#equation-1")
    assert all(words in tab.inner_text("#warning-1") for words in ("do not confirm", "call watch"))
    tab.select_option("#model-1", "SGC")
    assert tab.is_hidden("#warning-1")
    tab.select_option("#model-1", "Exploding")
    assert "overflow" in tab.inner_text("#warning-1") and tab.is_hidden("#points-1")


@pytest.mark.slow
def test_a_graph_with_no_labels_is_shown_untrained(visit, tmp_path):
    (tmp_path / "edges.txt").write_text("a b\nb c\nc a\nc d\n")
    assert main(["explore", str(tmp_path / "edges.txt"), "--out", str(tmp_path / "a.html")]) == 0
    tab = visit(tmp_path / "a.html")
    assert "Nothing is trained" in tab.inner_text("#about")
    assert tab.locator("#stage button").last.is_disabled() and not tab.inner_text("#score-0")
    assert tab.locator("#signal-0 .node").count() == 4


@pytest.mark.slow
def test_the_page_works_inside_a_notebook(visit, page, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{page._repr_html_()}', encoding="utf-8")
    frame = visit(notebook, width=800).frames[1]
    frame.click("#play")
    frame.get_by_text("2 layers", exact=True).wait_for()
    frame.click("#play-steps")
    frame.get_by_text("step 64", exact=True).wait_for()


@pytest.mark.slow
def test_the_full_page_answers_its_own_questions(visit):
    page = explore()
    assert len(page.html().encode()) < 6e6
    tab, answers = visit(page), {}
    for button in tab.locator("#tour button").all():
        button.click()
        scores = tab.locator(".score b").all_inner_texts()
        answers[button.inner_text()] = [int(score.rstrip("%")) for score in scores]
    assert len(answers) == 4
    for question in ("What is over-smoothing?", "Smoothing, or a bad start?"):
        assert answers[question][1] - answers[question][0] > 25
    gcn, mlp = answers["When does the graph hurt?"]
    assert mlp > gcn + 10

    for i, graph in enumerate(page.numbers["graphs"]):
        tab.select_option("#graph-menu", graph["name"])
        assert tab.locator("#signal-0 .node").count() == len(graph["names"])
        assert (
            tab.inner_text("#score-0 b") == f"{snapshots(page, 'GCN', 2, i)[1]['scores']['test']}%"
        )
