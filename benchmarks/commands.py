"""Time whole commands, on the example and on a graph of 100,000 nodes.

Usage: python benchmarks/commands.py [small] [large]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLE = Path(__file__).parents[1] / "data" / "example"
GRAPH = "edges.csv --nodes nodes.csv"
COMMANDS = [
    "--help",
    f"info {GRAPH} --label club",
    f"train {GRAPH} --label club --model gcn --no-feature-per-node --save model.npz",
    f"predict model.npz {GRAPH} --out out.csv",
    f"train {GRAPH} --label club",
]


def write_small(folder: Path) -> None:
    for name in ("edges.csv", "nodes.csv"):
        (folder / name).write_bytes((EXAMPLE / name).read_bytes())


def write_large(folder: Path, n: int = 100_000, m: int = 500_000, classes: int = 8) -> None:
    """Half of the edges stay within a class, and 16 noisy columns hint at it."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(n, size=(2, m))
    target = np.where(rng.random(m) < 0.5, target - target % classes + source % classes, target)
    pd.DataFrame({"source": source, "target": target}).to_csv(folder / "edges.csv", index=False)
    club = np.arange(n) % classes
    X = 0.3 * rng.standard_normal((classes, 16))[club] + rng.standard_normal((n, 16))
    nodes = pd.DataFrame(X.round(3)).add_prefix("x").assign(club=club)
    nodes.to_csv(folder / "nodes.csv", index_label="id")


if __name__ == "__main__":
    for size in sys.argv[1:] or ("small", "large"):
        with tempfile.TemporaryDirectory() as folder:
            {"small": write_small, "large": write_large}[size](Path(folder))
            for command in COMMANDS:
                start = time.perf_counter()
                words = [sys.executable, "-m", "minignn", *command.split()]
                subprocess.run(words, cwd=folder, check=True, capture_output=True)
                print(f"{size:6}{time.perf_counter() - start:7.2f} s  {command}", flush=True)
