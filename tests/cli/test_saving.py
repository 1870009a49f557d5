"""A command replaces only what it could have written itself, and refuses before it works."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from minignn import InputError, datasets, models
from minignn.course import command, gradebook
from minignn.course.marker import Mark
from minignn.tools.explain import explain
from minignn.tools.explain.worksheet import worksheet
from minignn.training import Predictor, load_model, save_model

TRAIN = "train karate --model gcn --epochs 1 --save"
RELEASED = sorted((Path(__file__).parents[1] / "training" / "saved").glob("*/gcn.npz"))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(minignn, line, name):
    before = files()
    out, err = minignn(line, status=2)
    assert not out and err.count("\n") == 1 and name in err and files() == before
    return err


@pytest.fixture
def predictor(minignn, rng):
    data, model = datasets.load("karate"), models.GCN()
    params = model.init(data.n_features, data.n_classes, rng, np.float32)
    predictor = Predictor.of(model, params, data)
    save_model("model.npz", predictor)
    return predictor


def test_a_model_replaces_only_a_model(minignn, predictor):
    np.savez("mine.npz", x=[1, 2])
    Path("notes").write_text("not even a zip file")
    for name in ("mine.npz", "notes"):
        # The graph does not exist, so the refusal comes before it is read.
        assert "--overwrite" in refused(minignn, f"train absent.csv --save {name}", name)
        with pytest.raises(InputError, match="is not a saved model.*overwrite=True"):
            save_model(name, predictor)
    minignn(f"{TRAIN} mine.npz --overwrite")
    save_model("notes", predictor, overwrite=True)
    assert load_model("mine.npz").class_names == load_model("notes").class_names


def test_a_model_replaces_one_of_an_earlier_release(predictor):
    assert RELEASED
    for old in RELEASED:
        Path("old.npz").write_bytes(old.read_bytes())
        save_model("old.npz", predictor)
        assert load_model("old.npz").n_features == predictor.n_features


@pytest.mark.parametrize(
    "text",
    [
        "id,class\n0,a\n",
        "id,class,p_value\n0,a,0.05\n",
        "id,class,p_a,p_b,checked by\n0,a,0.9,0.1,me\n",
        "id,h1,h2,comment\n0,1,2,odd\n",
        "\x00\xff",
    ],
)
@pytest.mark.parametrize("option", ["", "--layer 1"])
def test_a_table_of_the_user_s_own_is_kept(minignn, text, option):
    Path("mine.csv").write_text(text, "latin-1")
    refused(minignn, f"predict absent.npz karate --out mine.csv {option}", "mine.csv")


def test_predictions_and_embeddings_replace_only_their_own_kind(minignn, predictor):
    predict = "predict model.npz karate --out"
    for line in 2 * [f"{predict} p.csv", f"{predict} h.csv --layer 1"]:
        minignn(line)
    refused(minignn, f"{predict} h.csv", "h.csv")
    refused(minignn, f"{predict} p.csv --layer 1", "p.csv")
    with pytest.raises(InputError, match="h.csv is not a table of minignn's predictions"):
        predictor.write_predictions("h.csv", datasets.load("karate"))
    with pytest.raises(InputError, match="p.csv is not a table of minignn's embeddings"):
        predictor.write_embeddings("p.csv", datasets.load("karate"), 1)
    minignn(f"{predict} h.csv --overwrite")
    minignn(f"{predict} p.csv --layer 1 --overwrite")
    assert Path("h.csv").read_text().startswith("id,class,")
    assert Path("p.csv").read_text().startswith("id,h1,")


def test_predictions_are_known_again_whatever_the_classes_are_called(predictor):
    predictor.class_names[:2] = ['a, "b"', "two\nlines"]
    for _ in range(2):
        predictor.write_predictions("p.csv", datasets.load("karate"))
    assert Path("p.csv").read_text().startswith('id,class,"p_a, ""b""","p_two\nlines"')


def test_an_empty_file_is_replaced_but_never_a_folder_or_an_input(minignn, predictor):
    Path("empty.npz").touch()
    save_model("empty.npz", predictor)
    assert load_model("empty.npz").n_features == predictor.n_features
    Path("folder").mkdir()
    refused(minignn, f"{TRAIN} folder --overwrite", "folder")
    refused(minignn, "predict model.npz edges.csv --out edges.csv --overwrite", "edges.csv")


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_stands_for_its_target(minignn, predictor):
    for link, target in {"a": "nodes.csv", "b": "model.npz", "c": "new.npz", "d": "d"}.items():
        Path(link).symlink_to(target)
    assert "not a saved model" in refused(minignn, f"{TRAIN} a", "a")
    assert "can be replaced" in refused(minignn, f"{TRAIN} d", "d")
    for link in map(Path, "bc"):
        save_model(link, predictor)
        assert link.is_symlink() and load_model(link.resolve())


@pytest.fixture(scope="module")
def walk():
    return explain(models.SGC(layers=1))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("step by step", "week 3"),
        lambda text: text + "% to do\n",
        lambda text: "".join(line for line in text.splitlines(True) if "checksum" not in line),
    ],
    ids=["a word", "a comment", "no checksum, as in version 0.3"],
)
def test_edited_latex_is_kept(minignn, walk, edit):
    path = Path("walk.tex")
    path.write_text(edit(walk.latex()), "utf-8")
    refused(minignn, "explain absent.csv --out walk.tex", "walk.tex has been edited")
    with pytest.raises(InputError, match="edited"):
        walk.save(path)
    walk.save(path, overwrite=True)
    assert path.read_text("utf-8") == walk.latex()


def test_unedited_latex_and_any_page_are_replaced(minignn, walk):
    Path("walk.tex").write_text(walk.latex(), "utf-8", newline="\r\n")
    minignn("explain --model ista --out walk.tex")
    assert "SGC" not in Path("walk.tex").read_text("utf-8")
    Path("walk.html").write_text("anything")
    walk.save("walk.html")
    assert "SGC" in Path("walk.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["questions.tex", "answers.tex"])
@pytest.mark.slow
def test_one_edited_file_of_a_worksheet_keeps_both(minignn, name):
    sheet, path = worksheet(models.SGC(layers=1), ops=["linear"]), Path("week", name)
    sheet.save("week")
    sheet.save("week")
    path.write_text(path.read_text("utf-8").replace("11pt", "12pt"), "utf-8")
    line = "worksheet --model sgc --layers 1 --ops linear --seed 1 --out week"
    refused(minignn, line, name)
    with pytest.raises(InputError, match=name):
        sheet.save("week")
    minignn(f"{line} --overwrite")
    assert all("(seed 1)" in file.read_text("utf-8") for file in Path("week").iterdir())


@pytest.fixture
def mark(minignn, monkeypatch):
    """Marks the class in `room`, where every answer is wrong."""

    def run(options=""):
        line = f"mark.py write_tanh --class room --csv marks.csv {options}"
        monkeypatch.setattr(sys, "argv", line.split())
        run.marked.clear()
        assert command.main(Path()) == 0

    def mark_files(paths, settings):
        run.marked += paths
        return {path: {settings.exercises[0]: Mark("wrong", 'Łódź, "x"\r')} for path in paths}

    run.marked = []
    monkeypatch.setattr(gradebook, "_mark_files", mark_files)
    for student in ("ada", "bob"):
        Path("room", student).mkdir(parents=True)
    Path("room/ada/write_tanh.py").touch()
    run()
    return run


def test_a_gradebook_is_marked_again_after_late_work(mark):
    assert "bob,write_tanh,missing" in Path("marks.csv").read_text("utf-8")
    Path("room/bob/write_tanh.py").touch()
    mark()
    assert "bob,write_tanh,wrong" in Path("marks.csv").read_text("utf-8")


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("missing", "passed"),
        lambda text: text.replace("\n", ",comment\n"),
        lambda text: text[: text.index("bob,")],
        lambda text: "student,exercise,status,kind,hint,file\nada,write_tanh,wrong,,,\n",
    ],
    ids=["a mark", "a column", "a row", "no checksum, as in version 0.3"],
)
def test_an_edited_gradebook_is_kept(mark, edit, capsys):
    path = Path("marks.csv")
    written = path.read_bytes()
    path.write_text(edit(path.read_text("utf-8")), "utf-8")
    before = files()
    with pytest.raises(SystemExit, match="2"):
        mark()
    assert "marks.csv has been edited" in capsys.readouterr().err
    assert not mark.marked and files() == before
    mark("--overwrite")
    assert path.read_bytes() == written
