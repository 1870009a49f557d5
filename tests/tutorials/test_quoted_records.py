"""A notebook needs no file beside it, so lesson 11 quotes the ablation. It must quote it truly."""

import ast
from pathlib import Path

import numpy as np

from minignn.experiments.records import describe, model_key, read_records
from minignn.tools.papers.studies import ablation

ROOT = Path(__file__).parents[2]
CORA = "planetoid-cora"
ROWS = {
    "gcnii": "both",
    "identity mapping only": "identity only",
    "initial residual only": "residual only",
    "neither": "neither",
}


def test_lesson_11_quotes_the_recorded_ablation_on_cora():
    lesson = ast.parse((ROOT / "tutorials" / "11_why_the_identity_trains.py").read_text("utf-8"))
    (quoted,) = [
        ast.literal_eval(line.value)
        for line in lesson.body
        if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "RECORDED_ON_CORA"
    ]
    records = read_records(ROOT / "data" / "runs.jsonl")
    records = [r for r in records if (r["model"], r["data"]) == ("gcnii", CORA)]

    means = {"training": {}, "test": {}}
    for cell in ablation.cells(CORA):
        runs = [r for r in records if model_key(r) == model_key(describe(cell.model))]
        assert len(runs) >= 3
        for part, key in {"training": "train_score", "test": "test_score"}.items():
            mean = round(100 * np.mean([run[key] for run in runs]))
            means[part].setdefault(ROWS[cell.row], []).append(mean)
    assert quoted == means
