import csv
import re
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

from minignn import fit, plots
from minignn.datasets import load
from minignn.experiments import read_records
from minignn.experiments.figures import FIGURES
from minignn.experiments.identity import model_identity, same
from minignn.experiments.records import describe
from minignn.models import GCN, build
from minignn.tools.cli import main
from minignn.tools.papers import demo
from minignn.tools.papers.reproduction import redraw
from minignn.tools.papers.studies import STUDIES, reach
from minignn.tools.papers.studies.study import Cell
from minignn.tools.papers.tables import as_markdown, collect, finding, verdicts

ROOT = Path(__file__).parents[2]
RECORDS = ROOT / "data" / "runs.jsonl"
recorded = cache(lambda: read_records(RECORDS))


@pytest.mark.slow
def test_the_published_tables_and_figures_come_from_the_records(tmp_path, monkeypatch):
    stamps = {}  # a figure's title holds a hash of the numbers drawn, so nothing need be rendered
    monkeypatch.setattr(plots, "save", lambda _, path, title: stamps.update({path: title}) or path)
    fresh = [path.relative_to(tmp_path) for path in redraw(RECORDS, tmp_path)]
    published = ROOT / "docs" / "results"
    assert {published / path for path in fresh} == set(published.glob("*.*"))
    for path in fresh:
        if tmp_path / path in stamps:
            assert stamps[tmp_path / path].encode() in (published / path).read_bytes(), path
        else:
            assert (tmp_path / path).read_bytes() == (published / path).read_bytes(), path


def recorded_results(name):
    study = STUDIES[name]
    graphs = ["ppi-rebuilt.npz"] if name == "ppi" else study.datasets
    return collect([(d, cell) for d in graphs for cell in study.cells(d)], recorded())


@pytest.mark.parametrize("name", [name for name in STUDIES if STUDIES[name].claim])
def test_no_claim_survives_scores_that_are_all_alike(name):
    for score in (10, 100):
        flat = [r._replace(values=[score] * len(r.values)) for r in recorded_results(name)]
        assert set(verdicts(STUDIES[name], flat).values()) == {False}
        assert not finding(STUDIES[name], flat)


def test_a_model_solves_the_path_at_distance_32_where_others_have_stopped():
    means = {
        r.cell.row: r.mean_and_sd[0]
        for r in recorded_results("reach")
        if r.data == "paths, distance 32"
    }
    assert means["sgc"] == 100 and means["gcn"] < 50 and means["gcnii, α = 0.1"] < 50
    data = reach.load("paths, distance 32")
    assert fit(dict(reach.models(64))["sgc"], data, epochs=20).test_score == 1
    assert fit(dict(reach.models(31))["sgc"], data, epochs=20).test_score < 0.5  # a hop too few


def test_the_demo_reads_nothing_into_flat_curves():
    run = {"test_score": 0.1, "train_score": 0.1, "measures": {"by_layer": {"size": [1, 1]}}}
    results = {name: {2: run, 64: run} for name in demo.MODELS}
    assert demo.reading(results) == []
    results["gcnii"][64] = {"test_score": 0.07}
    assert demo.finding(results) == "From 2 to 64 layers a GCN loses nothing, and GCNII 3 points"


def test_the_records_are_of_todays_data(benchmarks):
    graphs = {(record["data"], record["fingerprint"]) for record in read_records(RECORDS)}
    for name, fingerprint in graphs:
        if not name.endswith(".npz"):
            data = reach.load(name) if name in reach.GRAPHS else load(name)
            assert data.fingerprint() == fingerprint, name
            for study in STUDIES.values():
                assert study.classes.get(name, data.n_classes) == data.n_classes, name


@pytest.mark.slow
def test_the_records_are_of_todays_models():
    on_cora = [record for record in recorded() if record["data"] == "planetoid-cora"]
    for record in {record["model"]: record for record in reversed(on_cora)}.values():
        model = build(record["model"], **record["settings"])
        assert same(record["identity"], model_identity(model, "", sparse=True, multilabel=False))


def test_a_cell_shows_its_runs_its_divergences_and_the_published_figure():
    def record(seed, score, **changes):
        about = {"data": "d", "version": "1", "fingerprint": "f", "seed": seed, "split": 0}
        return {**describe(GCN()), **about, "diverged": None, "test_score": score, **changes}

    records = [record(7, 0.1, fingerprint="old"), *map(record, range(3), (0.8, 0.82, 0.84))]
    records += [record(3, None, diverged="at epoch 2"), record(4, float("nan"))]
    cells = [Cell("", "a", "x", GCN(), published="81.5†"), Cell("", "b", "x", GCN(layers=3))]
    text = as_markdown(STUDIES["depth"], collect([("d", cell) for cell in cells], records))
    assert "| a | **82.0** ± 2.0 (3), 1 diverged, 1 undefined [81.5†] |" in text
    assert "| b | not run |" in text


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(n, marks=() if n == "roptv-madgap" else pytest.mark.slow)
        for n in STUDIES
        if n != "reach"
    ],
)
def test_a_table_runs_on_any_graph(name, tmp_path, capsys):
    options = ["--data", "karate", "--runs", "1", "--epochs", "2", "--jobs", "1"]
    assert main(["reproduce", name, *options, "--out", str(tmp_path), "--format", "svg"]) == 0
    assert "at most 2 epochs" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text("utf-8").splitlines()))
    assert any(row["runs"] == "1" and 0 <= float(row["mean"]) <= 100 for row in rows)
    assert f"<dc:title>{name} " in (tmp_path / f"{name}.svg").read_text("utf-8")


def test_the_reach_study_makes_its_own_graphs(tmp_path, capsys):
    assert main(["reproduce", "reach", "--data", "karate", "--out", str(tmp_path)]) == 2
    assert "leave out --data" in capsys.readouterr().err


def test_the_list_names_everything_and_a_misspelling_gets_a_suggestion(capsys, tmp_path):
    assert main(["reproduce"]) == 0
    listed = capsys.readouterr().out.split()
    assert all(name in listed for name in [*STUDIES, *FIGURES])
    assert main(["reproduce", "detph", "--out", str(tmp_path / "new")]) == 2
    assert "'depth'" in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_a_figure_is_drawn_by_name(tmp_path):
    assert main(["reproduce", "spectrum", "--data", "karate", "--out", str(tmp_path)]) == 0
    assert Image.open(tmp_path / "spectrum.png").width > 400


@pytest.mark.exhaustive
@pytest.mark.slow
def test_the_demo_tells_its_story_in_three_curves(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("vanishes", "not over-smoothing", "loses nothing"))
    rows = re.findall(r"^(GCN.*?)((?: +[\d.]+){6})$", printed, re.M)
    assert [name for name, _ in rows] == ["GCN", "GCN, identity start", "GCNII"] * 2
    plain, identity, gcnii, plain_on_train, _, _ = (
        dict(zip(demo.DEPTHS, map(float, scores.split()), strict=True)) for _, scores in rows
    )
    assert plain[64] < 40 and plain_on_train[64] < 40
    assert identity[64] - plain[64] > (plain[2] - plain[64]) / 2  # most of the collapse
    assert gcnii[64] > identity[64] and gcnii[64] >= plain[2] - 2
    assert Image.open(tmp_path / "demo.png").width > 1000
