"""`minignn reproduce` on a user's own graphs."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from minignn import InputError
from minignn.datasets import generators, with_drawn_splits
from minignn.models import GCN
from minignn.tools.cli import main
from minignn.tools.papers import reproduction
from minignn.tools.papers.reproduction import reproduce
from minignn.tools.papers.studies import STUDIES
from minignn.tools.papers.studies.study import Cell, Study


def cells(data):
    published = "81.5" * (data == "planetoid-cora")
    return [Cell(data, "gcn", K, GCN(layers=K, epochs=3), published=published) for K in (2, 3)]


@pytest.fixture(autouse=True)
def small_study(tmp_path, monkeypatch):
    """A quick study called "small", which is drawn only by the tests that ask for it."""
    about = {"title": "Small", "method": "Quick.", "split": "The public split."}
    study = Study(**about, cells=cells, datasets=("planetoid-cora",), minutes=1, x_axis="layers")
    monkeypatch.setitem(STUDIES, "small", study)
    monkeypatch.chdir(tmp_path)
    Path("nodes.csv").write_text(
        "id,size,kind,part\n"
        + "".join(
            f"n{i},{i % 7},{'ab'[i % 2]},{('train', 'train', 'val', 'test')[i // 5]}\n"
            for i in range(20)
        )
    )


@pytest.fixture
def no_figure(monkeypatch):
    monkeypatch.setattr(reproduction, "as_figure", lambda study, results: None)


def ring(path, stride=1):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(f"n{i},n{(i + stride) % 20}\n" for i in range(20)))
    return path


def run(*paths, out="out", options=()):
    data = [word for path in paths for word in ("--data", path)]
    table = ["--nodes", "nodes.csv", "--label", "kind", "--features", "size", *options]
    return main(["reproduce", "small", *data, *table, "--runs", "2", "--jobs", "1", "--out", out])


def runs_by_graph(path):
    rows = csv.DictReader(Path(path).read_text("utf-8").splitlines())
    return {row["data"]: row["runs"] for row in rows if row["runs"] != "0"}


def test_a_users_graph_is_read_with_its_options_and_its_split_is_described(capsys):
    assert run(ring("edges.csv"), options=["--split", "part"]) == 0
    text = capsys.readouterr().out
    assert "10 training, 5 validation and 5 test nodes" in text and "public split" not in text
    assert Image.open("out/small.png").width > 800


def test_several_splits_are_described(no_figure):
    data = with_drawn_splits(generators.block_model(30), range(5))
    page, _ = reproduce("small", "out", data=[data], runs=2, workers=1)
    assert "take turns on 2 splits" in page.read_text("utf-8")


def test_two_files_of_one_name_are_known_by_their_paths(no_figure):
    assert run(ring("a/edges.csv"), ring("b/edges.csv", 2)) == 0
    assert runs_by_graph("out/small.csv") == {"a/edges.csv": "2", "b/edges.csv": "2"}


def test_two_files_of_one_name_stay_apart_in_one_file_of_runs(no_figure):
    assert run(ring("a/edges.csv")) == run(ring("b/edges.csv", 2)) == 0
    assert main(["reproduce", "small", "--redraw", "out/runs.jsonl", "--out", "again"]) == 0
    found = runs_by_graph("again/small.csv")
    assert list(found.values()) == ["2", "2"] and all(n.startswith("edges.csv (") for n in found)


def test_a_users_graph_never_passes_for_a_published_one(no_figure):
    data = replace(generators.block_model(30), name="planetoid-cora", is_user_graph=True)
    page, _ = reproduce("small", "out", data=[data], runs=1, workers=1)
    text = page.read_text("utf-8")
    assert "your planetoid-cora" in text and "81.5]" not in text and "public split" not in text


def test_a_name_stays_text(no_figure):
    data = replace(generators.block_model(30), name="=<img src=x>|[a](b)")
    page, table = reproduce("small", "out", data=[data], runs=1, workers=1)
    assert page.read_text("utf-8").count(r"=\<img src=x\>\|\[a\](b)") == 2
    assert list(runs_by_graph(table)) == [f"'{data.name}"]


def test_no_output_replaces_an_input(capsys):
    before = Path(ring("small.csv")).read_text()
    assert run("small.csv", out=".") == 2
    assert "would overwrite" in capsys.readouterr().err
    assert Path("small.csv").read_text() == before and not Path("runs.jsonl").exists()


def test_panels_are_saved_for_slides_and_linked():
    assert run(ring("edges.csv"), options=["--panels", "pdf"]) == 0
    assert Path("out/panels/small-1.pdf").read_bytes().startswith(b"%PDF")
    assert "](panels/small-1.pdf)" in Path("out/small.md").read_text("utf-8")


def test_a_wrong_suffix_is_refused_before_any_work(capsys):
    assert run(ring("edges.csv"), out="small.svg") == main(["demo", "--out", "demo.png"]) == 2
    assert capsys.readouterr().err.count("name a folder") == 2
    with pytest.raises(InputError, match="figure format"):
        reproduce("small", "out", panels="doc")
    assert not any(map(Path.exists, map(Path, ["small.svg", "demo.png", "out"])))


def test_options_without_a_graph_are_refused(capsys):
    assert run() == 2
    assert "describes a graph" in capsys.readouterr().err


def test_runs_recorded_before_a_setting_existed_are_redrawn(no_figure, capsys):
    assert run(ring("edges.csv")) == 0
    records = [json.loads(line) for line in Path("out/runs.jsonl").read_text().splitlines()]
    for record in records:
        del record["settings"]["start"], record["identity"], record["measured_by"]
    records.append(records[0] | {"settings": records[0]["settings"] | {"hidden": 5}})
    Path("old.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert main(["reproduce", "small", "--redraw", "old.jsonl", "--out", "again"]) == 0
    assert runs_by_graph("again/small.csv") == {"edges.csv": "2"}
    assert "the settings of 1 of the runs" in capsys.readouterr().err
