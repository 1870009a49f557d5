"""Nothing is lost and there is no traceback, whatever the computer does to a command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from minignn import InputError, processes
from minignn.datasets.limits import require_memory
from minignn.tools import cli

MINIGNN = [sys.executable, "-m", "minignn"]
QUICK = "train karate --model gcn --epochs 2"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def limited(ulimit, arguments):
    return run(["bash", "-c", f'ulimit {ulimit}; exec "$@"', "-", *MINIGNN, *arguments.split()])


def assert_one_line(result, message):
    assert result.returncode == 2, result.stderr
    assert result.stderr.count("\n") == 1 and message in result.stderr


@pytest.mark.slow
@linux
def test_a_disk_that_fills_up_leaves_the_old_file_whole(minignn):
    minignn("train cora --model gcn --epochs 1 --save model")
    Path("out.csv").write_text("id,class,p_a,p_b\n0,a,0.9,0.1\n")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    assert_one_line(limited("-f 8", "predict model cora --out out.csv"), "cannot write out.csv")
    assert files == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_under_another_name_is_not_overwritten(minignn, link):
    link("nodes.csv", "alias")
    command = "train edges.csv --nodes nodes.csv --label club --save alias"
    assert "would overwrite" in minignn(command, status=2).err


@linux
@pytest.mark.slow
def test_a_model_too_large_for_the_address_space_is_refused_before_training():
    result = limited("-v 2000000", "train cora --model gcnii --layers 4096 --epochs 2")
    assert_one_line(result, "ulimit -v allows")


@linux
@pytest.mark.slow
def test_a_limit_that_is_enough_changes_nothing(minignn):
    result = limited("-v 2000000", QUICK)
    assert (result.returncode, result.stdout, result.stderr) == (0, *minignn(QUICK))


def test_running_out_of_memory_gets_one_line(minignn, monkeypatch):
    monkeypatch.setattr(processes, "container_limit", lambda: 5e8)
    monkeypatch.setattr(cli.models, "run", lambda args: bytearray(2**62))
    out, err = minignn("models", status=2)
    assert not out and err.count("\n") == 1
    assert "ran out of memory, of which this container allows 0.50 GB" in err


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "300000000"}),
        ("0::/not/mounted", {"memory.max": "300000000"}),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": "300000000"}),
    ],
)
def test_work_too_large_for_a_container_is_refused(line, files, tmp_path, monkeypatch):
    for name, text in {"cgroup": f"1:cpu:/\n{line}", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(processes, "_MY_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(processes, "_CGROUPS", tmp_path)
    require_memory(2e8, "this", "use less")
    with pytest.raises(InputError, match="0.40 GB of memory and this container allows 0.30 GB"):
        require_memory(4e8, "this", "use less")


ENDLESS = """
import os, pathlib, time
from minignn.models import GCN

class Endless(GCN):
    def init(self, *args):
        pathlib.Path(f"{os.getpid()}.started").touch()
        time.sleep(600)
"""


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@linux
@pytest.mark.slow
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL", "SIGINT", "a worker is killed"])
def test_no_worker_outlives_the_command(stop, tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    arguments = ["train", "karate", "--model", "endless.py:Endless", "--runs", "8", "--jobs", "2"]
    command = [*MINIGNN, *arguments]
    # A suite that was started in the background ignores Ctrl-C, and would pass that on.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "text": True}
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, **options) as parent:
        family = [psutil.Process(parent.pid)]
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.started"))) == 2)
            family += family[0].children(recursive=True)
            if stop.startswith("SIG"):
                parent.send_signal(getattr(signal, stop))
            else:
                os.kill(int(next(tmp_path.glob("*.started")).stem), signal.SIGKILL)
            wait_until(lambda: all(map(has_ended, family)))
        finally:
            for process in (process for process in family if not has_ended(process)):
                process.kill()
        err = parent.stderr.read()
    if stop == "a worker is killed":
        assert parent.returncode == 2 and err.count("\n") == 1 and "--jobs 1" in err
    elif stop != "SIGKILL":
        assert (parent.returncode, err) == (128 + getattr(signal, stop), "")


def test_a_record_with_a_key_missing_gets_one_line(minignn):
    line = (Path(__file__).parents[2] / "data" / "runs.jsonl").read_text("utf-8").splitlines()[0]
    record = {key: value for key, value in json.loads(line).items() if key != "test_score"}
    Path("runs.jsonl").write_text(json.dumps(record) + "\n")
    out, err = minignn("reproduce --redraw runs.jsonl", status=2)
    assert not out and err.count("\n") == 1 and "line 1" in err and "'test_score'" in err


@pytest.mark.slow
def test_output_survives_a_cp1252_stream(minignn):
    nodes = Path("nodes.csv")
    nodes.write_text(nodes.read_text("utf-8").replace("chess", "Łódź"), "utf-8")
    graph = "edges.csv --nodes nodes.csv"
    for command in (
        f"info {graph} --label club",
        f"train {graph} --label club --model gcn --epochs 2 --runs 2 --jobs 1 --save Łódź",
        f"predict Łódź {graph} --out out.csv",
        "models",
        "reproduce",
    ):
        env = os.environ | {"PYTHONIOENCODING": "cp1252"}
        result = run([*MINIGNN, *command.split()], env=env, encoding="cp1252")
        assert result.returncode == 0, result.stderr
    assert "p_Łódź" in Path("out.csv").read_text("utf-8")


@pytest.mark.slow
@linux
def test_a_closed_pipe_gets_no_traceback():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end) as pipe:
        result = subprocess.run([*MINIGNN, "models"], stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (141, b"")
