import csv
import json
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from minignn import InputError, fit
from minignn.datasets import from_arrays, load
from minignn.models import GCN, GCNII, MODELS
from minignn.training import Predictor, load_model, save_model
from minignn.training.resources import memory_needed

HERE = Path(__file__).parent
EDGES, NODES = (HERE.parents[1] / "data" / "example" / name for name in ("edges.csv", "nodes.csv"))
FIXTURE = HERE / "saved" / "format-1.npz"


def trained(model, data):
    return Predictor.of(model, fit(model, data, epochs=2, progress=False).params, data)


def rewritten(source, target, change):
    rows = list(csv.reader(source.read_text("utf-8").splitlines()))
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(change(rows))
    return target


@pytest.fixture(scope="module")
def example():
    return load(EDGES, nodes=NODES, label="club")


@pytest.fixture(scope="module")
def predictor(example):
    return trained(GCN(), example)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_gives_the_same_probabilities_once_saved(tmp_path, example, name):
    before = trained(MODELS[name](), example)
    save_model(tmp_path / "model", before)
    after = load_model(tmp_path / "model")
    data = after.read(EDGES, nodes=NODES)
    assert after.model == before.model
    assert (after.probabilities(data) == before.probabilities(example)).all()
    assert len(after.embeddings(data, -1)) == example.n_nodes


def test_a_file_in_format_1_still_opens_and_predicts_the_same(tmp_path):
    (tmp_path / "edges").write_text("a,b\nb,c\n")
    (tmp_path / "nodes").write_text(
        "id,age,reading_hours,sport_hours\na,30,7,2\nb,45,3,2\nc,25,4,6\nd,20,3,7\n"
    )
    old = load_model(FIXTURE)
    assert old.class_names == ["astronomy", "chess", "rowing"]
    p = old.probabilities(old.read(tmp_path / "edges", nodes=tmp_path / "nodes"))
    np.testing.assert_allclose(p, np.loadtxt(FIXTURE.with_suffix(".txt")), atol=1e-5)


def test_rows_and_columns_may_move_and_labels_go_and_nodes_come(tmp_path, example, predictor):
    def change(rows):
        rows = [rows[0], ["New", "900", "", "1", "Eastby", ""], *rows[:0:-1]]
        return [[row[j] for j in (3, 0, 4, 2, 1)] for row in rows]

    data = predictor.read(EDGES, nodes=rewritten(NODES, tmp_path / "nodes.csv", change))
    assert data.node_ids == ["New", *example.node_ids[::-1]]
    p = predictor.probabilities(data)[:0:-1]
    np.testing.assert_allclose(p, predictor.probabilities(example), atol=1e-6)


def test_other_columns_or_other_scaling_are_refused(tmp_path, predictor):
    fewer = rewritten(NODES, tmp_path / "a.csv", lambda rows: [row[:3] for row in rows])
    with pytest.raises(InputError, match="unknown column 'sport_hours'"):
        predictor.read(EDGES, nodes=fewer)
    more = rewritten(NODES, tmp_path / "b.csv", lambda rows: [*rows, ["New", 900, 1, 1, "", ""]])
    with pytest.raises(InputError, match="Predictor.read"):
        predictor.probabilities(load(EDGES, nodes=more))
    with pytest.raises(InputError, match="--nodes"):
        predictor.read(EDGES)


def test_columns_with_no_header_must_stay_in_place(tmp_path):
    def nodes(name, columns):
        return rewritten(
            NODES, tmp_path / name, lambda rs: [[r[j] for j in columns] for r in rs[1:]]
        )

    data = load(EDGES, nodes=nodes("a", [0, 1, 2, 5]), label=-1)
    predictor = trained(GCN(), data)
    assert (predictor.read(EDGES, nodes=nodes("b", [0, 1, 2])).features == data.features).all()
    with pytest.raises(InputError, match="same columns in the same order"):
        predictor.read(EDGES, nodes=nodes("c", [0, 3, 1, 2, 5]))


def test_a_featureless_model_knows_only_its_own_graph(tmp_path):
    data = load(EDGES, nodes=NODES, label="club", features=[])
    predictor = trained(GCN(), data)
    backwards = rewritten(NODES, tmp_path / "nodes.csv", lambda rows: [rows[0], *rows[:0:-1]])
    p = predictor.probabilities(predictor.read(EDGES, nodes=backwards))
    np.testing.assert_allclose(p[::-1], predictor.probabilities(data), atol=1e-6)
    other = rewritten(EDGES, tmp_path / "edges.csv", lambda rows: rows[:50])
    with pytest.raises(InputError, match="trained with no features"):
        predictor.read(other, nodes=NODES)


def test_directions_and_weights_are_read_as_in_training(tmp_path):
    def edges(name, order):
        def change(rows):
            rows = [[*row, len(row[0]) if i else "calls"] for i, row in enumerate(rows)]
            return [[row[j] for j in order] for row in rows]

        return rewritten(EDGES, tmp_path / name, change)

    data = load(edges("a", [0, 1, 2]), nodes=NODES, label="club", weights=3, directed=True)
    save_model(tmp_path / "model", trained(GCN(), data))
    again = load_model(tmp_path / "model").read(edges("b", [2, 1, 0]), nodes=NODES)
    assert (again.adjacency != data.adjacency).nnz == 0


def test_several_labels_get_a_probability_each(tmp_path, rng):
    data = from_arrays([(0, 1)], rng.random((20, 3)), rng.integers(0, 2, (20, 4)))
    predictor = trained(GCN(), data)
    predictor.write_predictions(tmp_path / "out.csv", data)
    known_labels = []
    for _, classes, *p, known, _ in list(
        csv.reader((tmp_path / "out.csv").read_text().splitlines())
    )[1:]:
        assert classes == "|".join(str(k) for k in range(4) if float(p[k]) > 0.5)
        known_labels.append([int(str(k) in known.split("|")) for k in range(4)])
    assert known_labels == data.labels.tolist()
    with pytest.raises(InputError, match="has 2 features and the model takes 3"):
        predictor.probabilities(from_arrays([(0, 1)], np.eye(2)))


def test_files_that_are_not_models(tmp_path):
    arrays = dict(np.load(FIXTURE))
    about = json.loads(arrays["minignn"].tobytes())
    for change, message in [({"format": 4}, "upgrade"), ({"n_features": 9}, "do not fit")]:
        arrays["minignn"] = np.frombuffer(json.dumps(about | change).encode(), np.uint8)
        np.savez(tmp_path / "a.npz", **arrays)
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / "a.npz")
    np.savez(tmp_path / "a.npz", edges=[[0, 1]])
    (tmp_path / "b.npz").write_bytes(FIXTURE.read_bytes()[:500])
    for name in ("a.npz", "b.npz", "c.npz"):
        with pytest.raises(InputError, match=name):
            load_model(tmp_path / name)


def test_killing_a_save_leaves_the_previous_file_whole(tmp_path, predictor):
    save_model(tmp_path / "model", predictor)
    previous = (tmp_path / "model").read_bytes()
    script = """
import sys, time, numpy
from minignn.training import load_model, save_model
def stall(file, **arrays):
    file.write(b"half a file"); file.flush(); print("writing", flush=True); time.sleep(60)
numpy.savez = stall
save_model(sys.argv[1], load_model(sys.argv[1]))
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert (tmp_path / "model").read_bytes() == previous


@pytest.mark.parametrize("name", ["gcn", "gcnii", "gat", "dagnn", "implicit"])
def test_the_memory_estimate_is_within_a_factor_of_two(rng, name):
    data = from_arrays(rng.integers(0, 900, (2, 9000)), rng.random((900, 50)), np.arange(900) % 9)
    tracemalloc.start()
    fit(MODELS[name](), data, epochs=1, progress=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.5 < memory_needed(MODELS[name](), data) / peak < 2


def test_work_that_cannot_fit_is_refused_with_the_estimate(example):
    with pytest.raises(InputError, match=r"needs about [\d,]+ GB"):
        fit(GCNII(hidden=10**6), example)


@pytest.mark.slow
def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path, rng):
    """In the zip's entry or NumPy's header of an array that is too large to read at once."""
    before = trained(GCN(), from_arrays([(0, 1)], rng.random((9, 200)), np.arange(9) % 2))
    save_model(path := tmp_path / "model", before)
    whole = path.read_bytes()
    directory = whole.index(b"PK\x01\x02")
    for place in [*range(150), 5000, *range(directory, directory + 60)]:
        for bit in range(8):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
            with suppress(InputError):
                assert (load_model(path).params["W1"] == before.params["W1"]).all()
