import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from minignn.training import load_model

GRAPH = "edges.csv --nodes nodes.csv"
TRAIN = f"train {GRAPH} --label club --model gcn --epochs 30 --jobs 1"


def rows(path):
    return list(csv.reader(Path(path).read_text("utf-8").splitlines()))


def test_info(minignn):
    facts = json.loads(minignn(f"info {GRAPH} --label club --json").out)
    keys = ("nodes", "edges", "components", "features", "classes", "labelled")
    assert [facts[key] for key in keys] == [120, 346, 2, 6, 3, 100]
    assert "features, one-hot: town" in minignn(f"info {GRAPH} --label -1").out
    assert "(directed)" in minignn("info edges.csv --directed").out
    assert json.loads(minignn(f"info {GRAPH} --features age,3 --json").out)["features"] == 2


def test_a_graph_with_no_features_still_learns(minignn):
    assert json.loads(minignn(f"{TRAIN} --features none --json").out)["test_mean"] > 0.6


def test_the_saved_run_is_the_one_that_validates_best(minignn):
    runs = json.loads(minignn(f"{TRAIN} --runs 3 --save best --json").out)["runs"]
    assert len({run["val_score"] for run in runs}) > 1
    minignn(f"{TRAIN} --seed {max(runs, key=lambda run: run['val_score'])['seed']} --save one")
    assert (load_model("best").params["W1"] == load_model("one").params["W1"]).all()


def test_predictions_and_embeddings_come_back_by_id(minignn):
    minignn(f"{TRAIN} --save model")
    minignn(f"predict model {GRAPH} --out out.csv")
    header, *predicted = rows("out.csv")
    assert header == ["id", "class", "p_astronomy", "p_chess", "p_rowing", "known_label", "split"]
    known = {row[0]: row[-1] for row in rows("nodes.csv")[1:]}
    assert [row[0] for row in predicted] == list(known)
    assert [row[5] for row in predicted] == list(known.values())
    assert np.mean([known[node] == club for node, club, *_ in predicted if known[node]]) > 0.6
    np.testing.assert_allclose(np.array([row[2:5] for row in predicted], float).sum(1), 1, 1e-5)
    minignn(f"predict model {GRAPH} --layer 1 --out one.csv")
    minignn(f"predict model {GRAPH} --layer -2 --out same.csv")
    assert np.shape(rows("one.csv")) == (121, 17) and rows("one.csv") == rows("same.csv")


@pytest.mark.parametrize("model", ["gin", "implicit"])
def test_what_predict_writes_scores_as_train_said(minignn, model):
    command = f"{TRAIN} --model {model} --epochs 10 --no-feature-per-node --save model.npz --json"
    score = json.loads(minignn(command).out)["test_mean"]
    minignn(f"predict model.npz {GRAPH} --out out.csv")
    assert np.mean([r[1] == r[5] for r in rows("out.csv") if r[6] == "test"]) == score > 0.5


def test_a_change_of_units_is_refused_unless_the_user_insists(minignn):
    minignn(f"{TRAIN} --epochs 1 --no-feature-per-node --save model")
    header, *table = rows("nodes.csv")
    lines = [header, *([node, f"{age}000", *rest] for node, age, *rest in table)]
    Path("nodes.csv").write_text("\n".join(map(",".join, lines)), "utf-8")
    command = f"predict model {GRAPH} --out out.csv"
    assert "age runs from" in minignn(command, status=2).err and not Path("out.csv").exists()
    minignn(f"{command} --force")
    assert len(rows("out.csv")) == 121


def test_no_cell_is_a_spreadsheet_formula(minignn):
    Path("edges.csv").write_text("=1+1,@b\n@b,-7\n")
    Path("nodes.csv").write_text("id,club\n=1+1,=x\n@b,=x\n-7,+y\n007,+y\n")
    minignn(f"{TRAIN} --save model")
    minignn(f"predict model {GRAPH} --out out.csv")
    assert [row[0] for row in rows("out.csv")] == ["id", "'=1+1", "'@b", "-7", "007"]
    assert {row[1] for row in rows("out.csv")[1:]} <= {"'=x", "'+y"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train edges.csv", "no labels to train on"),
        ("train edges.csv --label club", "--nodes FILE"),
        (f"train {GRAPH} --label clubs", "did you mean 'club'"),
        (f"{TRAIN} --model gcni", "did you mean 'gcnii'"),
        (f"{TRAIN} --dropout 2", "dropout must be"),
        (f"{TRAIN} --runs 0", "runs must be"),
        (f"{TRAIN} --save nodes.csv", "would overwrite"),
        (f"{TRAIN} --save .", "not a file"),
        (f"{TRAIN} --epochs 99999999 --patience 99999999 --save no/model", "cannot write"),
        ("train absent.csv --save model.pt", "end the name in .npz"),
        (f"predict absent {GRAPH} --out out.xlsx", "end the name in .csv"),
        ("info karate --bipartite", "leave out --bipartite"),
        ("info edges.csv --nodes absent.csv", "cannot read absent.csv"),
        (f"predict model {GRAPH} --out ./edges.csv", "would overwrite"),
        (f"predict model {GRAPH} --out model", "would overwrite"),
        (f"predict model {GRAPH} --layer 9 --out out.csv", "layers 1 to 2"),
        (f"predict edges.csv {GRAPH} --out out.csv", "train --save"),
        ("predict model karate --out out.csv", "does not fit karate"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(minignn, command, message):
    minignn(f"{TRAIN} --epochs 1 --save model")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = minignn(command, status=2)
    assert out == "" and err.count("\n") == 1 and message in err
    assert files == {path: path.read_bytes() for path in Path().iterdir()}


def test_training_on_a_bundled_graph_imports_no_reader():
    script = """
import sys
from minignn.tools.cli import main
main("train karate --model gcn --epochs 1".split())
sys.exit(", ".join({"networkx", "scipy.io", "pooch", "matplotlib"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
