import pytest

from minignn.cli import main


def test_diagnose_prints_its_finding_and_writes_the_page(tmp_path, capsys):
    out = tmp_path / "new" / "report.html"
    options = ["--model", "sgc", "--layers", "150", "--epochs", "20", "--out", str(out)]
    assert main(["diagnose", "karate", *options]) == 0
    headline = capsys.readouterr().out.splitlines()[0]
    assert headline == "The controls show over-smoothing."
    assert headline in out.read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [["--out", "graph.csv"], ["--seed", "-1"], ["--layers", "0"]])
def test_a_mistake_gets_one_line_and_no_file(options, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["diagnose", "karate", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert options[0].lstrip("-") in line
    assert not list(tmp_path.iterdir())
