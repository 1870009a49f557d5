import subprocess
import sys

import pytest

import minignn
from minignn.models import MODELS
from minignn.tools.cli import main


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_loads_no_heavy_library():
    code = "from minignn.tools.cli import main\ntry: main(['--help'])\nexcept SystemExit: pass"
    heavy = {"numpy", "scipy", "matplotlib", "tqdm", "pooch", "joblib", "threadpoolctl"}
    assert not heavy & modules_after(code)


def test_the_mathematics_imports_only_numpy_and_scipy():
    before = modules_after("import numpy.random, scipy.sparse")
    added = {name.split(".")[0] for name in modules_after("import minignn.models") - before}
    assert added - sys.stdlib_module_names == {"minignn"}


def test_every_public_name_loads():
    assert all(getattr(minignn, name) for name in minignn.__all__)
    assert callable(minignn.gradcheck.strategies.graphs)


def test_models_lists_every_model(capsys):
    assert main(["models"]) == 0
    assert set(MODELS) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    "command, message",
    [
        ("trian karate", "did you mean 'train'"),
        ("train karate --layres 3", "did you mean '--layers'"),
        ("train karate --model gncii", "did you mean 'gcnii'"),
        ("train karate --set alhpa=0.2", "did you mean 'alpha'"),
        ("train karate --set alpha", "NAME=VALUE"),
        ("train karate --layers many", "--layers"),
        ("train karate --runs 0", "runs must be"),
        ("train karate --jobs 0", "jobs must be"),
        ("train karate --model gcn --layers 4 --lr 1e20", "epoch 1"),
        ("train", "DATA"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(command, message, capsys):
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1
