import shutil
from pathlib import Path

import pytest

from minignn.tools.cli import main


@pytest.fixture
def minignn(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds the example, and return what it printed."""
    shutil.copytree(Path(__file__).parents[2] / "data" / "example", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run
