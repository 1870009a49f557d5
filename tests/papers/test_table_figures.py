import statistics
from dataclasses import replace

import numpy as np
import pytest

from minignn import plots
from minignn.models import GCN
from minignn.tools.papers.studies.study import Cell, Claim, Study
from minignn.tools.papers.table_figures import as_figure
from minignn.tools.papers.tables import Result, as_csv

STUDY = Study(
    title="Accuracy against depth",
    method="",
    cells=lambda data: [],
    datasets=("planetoid-cora", "planetoid-pubmed"),
    minutes=1,
    claim=Claim("Depth hurts", lambda means: means["gcn"][8] < means["gcn"][2]),
    x_axis="layers",
)


def results(data="planetoid-cora", row="gcn", deep=(1, 1, 40)):
    shallow = Cell(data, row, 2, GCN(), published="81.5†")
    return [
        Result(shallow, data, [100, 100, 70], 0),
        Result(Cell(data, row, 4, GCN()), data, [50, 60, 70], 0),
        Result(Cell(data, row, 8, GCN()), data, list(deep), 0),
    ]


def test_a_curve_has_its_means_a_band_that_is_possible_and_the_published_points():
    figure = as_figure(STUDY, results())
    (ax,) = figure.axes
    ours, published, _chance = ax.lines
    np.testing.assert_array_equal(ours.get_xydata(), [(2, 90), (4, 60), (8, 14)])
    np.testing.assert_array_equal(published.get_ydata(), [81.5, np.nan, np.nan])
    band = {(x, round(y, 1)) for x, y in ax.collections[0].get_paths()[0].vertices}
    assert band == {(2, 72.7), (2, 100), (4, 50), (4, 70), (8, 0), (8, 36.5)}
    assert "3 runs" in figure.get_supxlabel() and "published" in figure.get_supxlabel()


@pytest.mark.parametrize(
    "shown, title, exception",
    [
        (results(), "On Cora, depth hurts", ""),
        (
            results() + results("planetoid-pubmed", deep=()),
            "On Cora, depth hurts",
            "There are too few runs to tell on Pubmed.",
        ),
        (results() + results("mine.csv"), "On Cora and mine.csv, depth hurts", ""),
        (results() + results("a", deep=[99]), "On Cora, depth hurts", "This does not hold on a."),
        (results(deep=[99]), "These runs do not show that depth hurts", ""),
        (results(deep=()), STUDY.title, ""),
        ([*results()[:2], results()[2]._replace(splits=10)], STUDY.title, ""),
    ],
)
def test_the_claim_is_the_title_only_where_its_test_passes(shown, title, exception):
    figure = as_figure(STUDY, shown)
    assert figure.get_suptitle() == title
    assert figure.get_supxlabel().rpartition("\n")[0] == exception


def test_a_name_keeps_its_capital_in_the_title():
    study = replace(STUDY, claim=STUDY.claim._replace(text="GCN fails"))
    assert as_figure(study, results()).get_suptitle() == "On Cora, GCN fails"


def test_chance_is_marked_where_it_is_known_and_near():
    def levels(shown):
        (ax,) = as_figure(STUDY, shown).axes
        return [text.get_position()[1] for text in ax.texts if text.get_text() == "chance"]

    assert levels(results()) == [100 / 7] and levels(results("planetoid-pubmed")) == [100 / 3]
    assert levels(results("mine.csv")) == levels(results(deep=[70])) == []


def test_a_panels_note_counts_its_own_runs():
    once = [r._replace(values=r.values[:1]) for r in results("planetoid-pubmed")]
    figure = as_figure(STUDY, results() + once)
    cora, pubmed = (panel.get_supxlabel() for panel in plots.panels(figure))
    assert "of 1 to 3 runs" in figure.get_supxlabel()
    assert "of 3 runs" in cora and "one run each" in pubmed


def test_the_csv_names_its_columns():
    header, first, *_ = as_csv(STUDY, results()).splitlines()
    assert header == "data,quantity,model,layers,runs,diverged,mean,sd,published"
    assert first.startswith("planetoid-cora,test accuracy (%),gcn,2,3,0,90.0000,")


def test_each_panel_stands_alone_with_its_own_legend():
    shown = [r for data in STUDY.datasets for row in ("gcn", "sgc") for r in results(data, row)]
    figure = as_figure(STUDY, shown)
    panels = list(plots.panels(figure))
    assert [[ax.get_title() for ax in panel.axes] for panel in panels] == [["Cora"], ["Pubmed"]]
    for panel in panels:
        assert [[text.get_text() for text in each.texts] for each in panel.legends] == [
            ["GCN", "SGC"]
        ]
    assert plots.describe(panels[1]) == "Pubmed: test accuracy (%) against layers"
    assert len(figure.axes) == 2 and plots.describe(figure).startswith("On Cora and Pubmed")


def test_only_the_chosen_rows_are_drawn():
    study = replace(STUDY, drawn=("gcn-identity-dropedge",))
    figure = as_figure(study, results() + results(row="gcn-identity-dropedge"))
    names = [text.get_text() for text in figure.legends[0].texts]
    assert names == ["GCN, identity start + DropEdge"]


def test_one_point_is_no_curve():
    assert as_figure(STUDY, results()[:1]) is None


def test_a_graph_with_a_lone_curve_is_left_out_of_a_comparison():
    def panels(shown):
        return [ax.get_title() for ax in as_figure(STUDY, shown).axes]

    one_curve_each = results() + results("planetoid-pubmed")
    assert panels(one_curve_each) == ["Cora", "Pubmed"]
    assert panels(one_curve_each + results(row="gcnii")) == ["Cora"]


def test_a_table_without_an_axis_has_a_dot_for_each_row_and_a_panel_for_each_graph():
    scores = {"gcn": [80, 82], "gcnii": [84, 85]}
    cells = [
        Cell("", row, data, GCN(), published="81.5") for data in STUDY.datasets for row in scores
    ]
    shown = [Result(cell, cell.column, scores[cell.row], 1) for cell in cells]
    figure = as_figure(replace(STUDY, x_axis=""), shown)
    assert [ax.get_title() for ax in figure.axes] == ["Cora", "Pubmed"]
    ax = figure.axes[0]
    published, ours = (list(line.get_xdata()) for line in ax.lines)
    assert (published, ours) == ([81.5, 81.5], [81, 84.5])
    assert [text.get_text() for text in ax.get_yticklabels()] == ["GCN", "GCNII"]
    (low, _), (high, _) = ax.collections[0].get_segments()[0]
    assert high - low == pytest.approx(2 * statistics.stdev(scores["gcn"]))
    assert "diverged (4)" in figure.get_supxlabel()
