import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

import minignn
from minignn import analysis
from minignn.datasets import Dataset, Split, generators, load
from minignn.models import GCN, SGC
from minignn.tools.diagnosis import report as page
from minignn.tools.diagnosis.report import pull_in

DATA = generators.block_model(90, degree=8)
ODD = r"</script><i>R&D $\x$"


@pytest.fixture(scope="module")
def diagnosis():
    names = {"name": ODD, "class_names": [ODD, "b", "c"], "notes": [ODD]}
    data = replace(DATA, node_ids=[f"{ODD}{i}" for i in range(90)], **names)
    return minignn.diagnose(SGC(layers=70, epochs=20), data)


@pytest.mark.slow
def test_the_page_opens_with_the_finding_and_a_bar_for_each_retraining(diagnosis, visit):
    tab = visit(diagnosis)
    assert tab.inner_text("#headline") == "Cause: over-smoothing."
    assert tab.inner_text("#command") == diagnosis.command
    trials, rows = diagnosis.trials, tab.locator("#trials .trial:not(.yardstick)").all()
    for trial, row in zip(trials, rows, strict=True):
        bar, track = (row.locator(part).bounding_box() for part in (".fill", ".track"))
        assert bar["width"] / track["width"] == pytest.approx(trial.val_score, abs=0.01)
        assert bar["y"] + bar["height"] < 800  # on the first screen
        assert ("the cure" in row.inner_text()) == (trial is diagnosis.cure)


@pytest.mark.slow
def test_the_slider_moves_the_nodes_and_names_stay_text(diagnosis, visit):
    tab = visit(diagnosis, width=380)
    first = tab.locator("#cloud circle").first
    before = first.get_attribute("cx"), first.get_attribute("cy")
    tab.fill("#slider", "64")
    assert tab.inner_text("#layer").startswith("layer 70: QMS 0.0")
    assert (first.get_attribute("cx"), first.get_attribute("cy")) != before
    assert first.text_content() == f"{ODD}0: {ODD}"
    assert ODD in tab.inner_text("h1") and ODD in tab.inner_text("#facts")
    assert tab.locator("i").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_a_notebook_shows_the_page(diagnosis, visit, tmp_path):
    (tmp_path / "cell.html").write_text(diagnosis._repr_html_(), encoding="utf-8")
    frame = visit(tmp_path / "cell.html").frame_locator("iframe")
    assert frame.locator("#headline").inner_text() == diagnosis.headline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (GCN(layers=8), load("cora")),
        (GCN(layers=32, hidden=8, epochs=20), DATA),
        (SGC(layers=70, epochs=20), DATA),
        (SGC(), generators.block_model(240, homophily=1 / 3, signal=3)),
    ],
    ids=["rank", "vanishing", "smoothing", "graph"],
)
def test_each_number_in_the_finding_is_in_a_chart_or_a_table(model, data, visit, monkeypatch):
    axes, image = [], page._image
    monkeypatch.setattr(page, "_image", lambda ax: axes.append(ax) or image(ax))
    diagnosis = minignn.diagnose(model, data, workers=1)
    tab = visit(diagnosis)
    (reason,) = diagnosis.reasons.values()

    charts = {ax.get_ylabel(): ax for ax in axes}
    names = [text.get_text() for text in axes[-1].figure.legends[0].texts]
    quote = r'In the chart of (.+?), the line "(.+?)" falls from (.+?\d)\.(?!\d)'
    for chart, line, points in re.findall(quote, reason):
        drawn = dict(charts[chart].lines[names.index(line)].get_xydata())
        for value, layer in re.findall(r"(\S+) at layer (\d+)", points):
            assert f"{drawn[int(layer)]:.3g}" == value
            assert value in [text.get_text() for text in charts[chart].texts]

    number = r"\d[\d.e+-]*\d%?|\d%?"
    shown = " ".join(tab.inner_text(part) for part in ("#trials", "#logits", "#facts"))
    quoted = re.findall(number, re.sub(quote, "", reason))
    assert quoted and set(quoted) <= set(re.findall(number, shown))
    assert "mean of two seeds" in tab.inner_text("#advice")


@pytest.mark.slow
def test_the_charts_can_be_read_on_any_screen(diagnosis, visit, screen):
    tab = visit(diagnosis, **screen)
    assert tab.url.startswith("file://")
    # Text of 11 points, drawn at 150 dots an inch, must stay at least 9 pixels high.
    scales = tab.eval_on_selector_all("img", "all => all.map(i => i.width / i.naturalWidth)")
    assert len(scales) == 7 and 11 * 150 / 72 * min(scales) >= 9
    assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]


@pytest.mark.slow
def test_no_key_is_cut_off(diagnosis, monkeypatch):
    axes, image = [], page._image
    monkeypatch.setattr(page, "_image", lambda ax: axes.append(ax) or image(ax))
    diagnosis.html()
    for ax in axes[-4:]:
        assert ax.figure.legends[0].get_window_extent().x1 <= ax.figure.bbox.x1


def test_losses_that_barely_differ_are_one_flat_line():
    ax = page._chart()
    ax.plot([1.09861207] * 5)
    ax.plot([1.09861219] * 5)
    page._image(ax)
    low, high = ax.get_ylim()
    assert low <= 0 and 1.1 < high < 1.5 and not ax.yaxis.get_offset_text().get_text()


@pytest.mark.slow
def test_a_few_labelled_nodes_are_all_drawn_and_on_top(visit):
    tab = visit(minignn.diagnose(SGC(layers=100), generators.transfer(19, copies=90), workers=1))
    names = tab.locator("#cloud circle").all_text_contents()
    assert ["unlabelled" in name for name in names] == [True] * 1410 + [False] * 90


@pytest.mark.parametrize("scale", [1, 1e-200])
def test_outliers_do_not_squeeze_the_other_nodes_into_a_dot(rng, scale):
    H = rng.standard_normal((200, 6)) * [1, 1, 0, 0, 0, 0]
    H[:20, 2:] = 1e6 * rng.standard_normal((20, 4))
    assert np.ptp(analysis.principal_plane(H)[20:], axis=0).max() < 0.01
    moved, is_far = pull_in(scale * H)
    assert is_far[:20].all() and not is_far[20:].any()
    assert np.ptp(analysis.principal_plane(moved)[20:], axis=0).min() > 0.5


@dataclass(frozen=True, kw_only=True)
class Silent(SGC):
    def forward(self, params, X, P, rng=None, *, watch=None):
        return super().forward(params, X, P, rng)


@dataclass(frozen=True, kw_only=True)
class Wrong(SGC):
    def forward(self, *args, **options):
        logits, backward = super().forward(*args, **options)
        return logits, lambda dlogits: backward(2 * dlogits)


QUICK = SGC(epochs=10, patience=5)
AWKWARD = {
    "Cause: divergence": (GCN(layers=8, lr=1e30, epochs=5), DATA),
    "Cause: wrong gradient": (Wrong(), DATA),
    "never calls": (Silent(), DATA),
    "directed, weighted": (QUICK, replace(DATA, adjacency=2.5 * sp.triu(DATA.adjacency))),
    "micro-F1": (QUICK, replace(DATA, labels=(DATA.features[:, :3] > 0).astype(int))),
    "features 1,": (QUICK, replace(DATA, features=np.zeros((90, 1)))),
    "edges 0,": (QUICK, replace(DATA, adjacency=sp.csr_array((90, 90)))),
    "classes 1,": (QUICK, replace(DATA, labels=np.zeros(90), class_names=())),
    "nodes 2,": (QUICK, Dataset(generators.path(2), np.eye(2), [0, 1], [Split([0], [1], [])])),
}


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("words", AWKWARD)
def test_an_awkward_case_gets_a_whole_page(words, visit):
    text = visit(minignn.diagnose(*AWKWARD[words])).inner_text("main")
    assert words in text
    assert not re.search(r"\bnan\b", text)
