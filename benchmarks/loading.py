"""The time and peak memory of `minignn info` on an edge list of 5,000,000 lines."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LINES, NODES, BLOCK = 5_000_000, 1_000_000, 100_000
FORMS = {"numbers": "{0}\t{1}\n", "names and a timestamp": "user{0},user{1},{2}\n"}


def write(path, form):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(LINES // BLOCK):
            rows = rng.integers([0, 0, 10**9], [NODES, NODES, 2 * 10**9], (BLOCK, 3))
            file.writelines(form.format(*row) for row in rows.tolist())


def measure(path):
    """Seconds and bytes, for a whole process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "minignn", "info", path]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"could not load {path}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, form in FORMS.items():
            write(Path(folder) / "edges.txt", form)
            seconds, peak = measure(Path(folder) / "edges.txt")
            print(f"{LINES:,} lines of {name}: {seconds:.1f} s, {peak / 1e9:.2f} GB")
