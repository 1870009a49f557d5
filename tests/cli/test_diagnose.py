import json
import shlex
from pathlib import Path

import pytest

from minignn.tools.cli import main

EXAMPLE = Path(__file__).parents[2] / "data" / "example"
OWN_GRAPH = [str(EXAMPLE / "edges.csv"), "--nodes", str(EXAMPLE / "nodes.csv"), "--label", "club"]


@pytest.mark.slow
def test_diagnose_prints_its_finding_and_writes_the_page(tmp_path, capsys):
    out = tmp_path / "new" / "report.html"
    options = ["--model", "sgc", "--layers", "150", "--epochs", "20", "--out", str(out)]
    assert main(["diagnose", "karate", *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Cause: over-smoothing."
    assert "Run: minignn train karate --model sgc --layers 2 --epochs 20" in lines
    assert lines[0] in out.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("learning rate", "--set lr=1e-7 --set pair_norm=false"),
        ("learning rate", "--lr 1e-7 --seed 2 --balance-classes --feature-per-node"),
        ("learning rate", "--lr 1e-7 --features none"),
        ("weak features", "--features town"),
    ],
)
def test_the_advised_command_gives_the_score_in_the_json(
    cause, options, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = ["--model", "gcn", "--jobs", "1", *options.split()]
    assert main(["diagnose", *OWN_GRAPH, *model, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["causes"] == [cause] and Path("report.html").exists()
    (cure,) = [trial for trial in result["retrainings"] if trial["name"] == result["cure"]]
    assert cure["helps"] and cure["gain"] > cure["noise"]

    assert main([*shlex.split(result["command"])[1:], "--jobs", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["runs"][0]["val_score"] == cure["val_scores"][0]


@pytest.mark.slow
def test_a_model_from_the_users_file(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("uphill.py").write_text(
        "from minignn.models import SGC\n"
        "class Uphill(SGC):\n"
        "    def forward(self, *args, **options):\n"
        "        logits, backward = super().forward(*args, **options)\n"
        "        return logits, lambda dlogits: backward(-dlogits)\n"
    )
    assert main(["diagnose", "karate", "--model", "uphill.py:Uphill", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["causes"] == ["wrong gradient"]
    assert result["command"] == "minignn explain --model uphill.py:Uphill"


@pytest.mark.slow
def test_the_command_puts_back_a_setting_of_your_own(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(
        "from dataclasses import dataclass\n"
        "from minignn.models import SGC\n"
        "@dataclass(frozen=True, kw_only=True)\n"
        "class Own(SGC):\n"
        "    hops: int = 2\n"
        "    def forward(self, *args, **options):\n"
        "        return SGC(layers=self.hops).forward(*args, **options)\n"
    )
    model = ["--model", "own.py:Own", "--set", "hops=150", "--epochs", "20"]
    assert main(["diagnose", "karate", *model, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["causes"], result["cure"]) == (["unusual setting"], "the usual hops")
    assert "hops=2" in shlex.split(result["command"])


def test_a_folder_is_no_place_for_the_page(tmp_path, capsys):
    (tmp_path / "report.html").mkdir()
    assert main(["diagnose", "karate", "--out", str(tmp_path / "report.html")]) == 2
    assert "report.html is not a file" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["--seed", "-1"], ["--layers", "0"], ["--jobs", "0"]])
def test_a_mistake_gets_one_line_and_no_file(options, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["diagnose", "karate", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert options[0].lstrip("-") in line
    assert not list(tmp_path.iterdir())


def test_a_wrong_suffix_is_refused_before_the_graph_is_read(tmp_path, capsys):
    assert main(["diagnose", "no such graph", "--out", str(tmp_path / "report.pdf")]) == 2
    assert "cannot write a .pdf file" in capsys.readouterr().err
