"""The CPU time and memory of loading 5,000,000 edges, and a table of 30,000 nodes by 300 numbers.

python benchmarks/loading.py [edges | nodes]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

LINES, NODES, BLOCK = 5_000_000, 1_000_000, 100_000
EDGE_FORMS = {"numbers": "{0}\t{1}\n", "names and a timestamp": "user{0},user{1},{2}\n"}
ROWS, COLUMNS = 30_000, 300
CELL_FORMS = {
    "decimals": lambda rng: map("{:.6f}".format, rng.normal(size=COLUMNS).tolist()),
    "zeros and ones": lambda rng: map(str, rng.integers(0, 2, COLUMNS).tolist()),
}

# Prints the seconds that the call takes, once its modules are loaded.
TIMED = """
import sys, time, pandas, minignn.datasets.readers.graph
edges, nodes = sys.argv[1:]
start = time.process_time()
{}
print(time.process_time() - start)
"""


def run(*arguments):
    """What a Python process prints, its CPU seconds, and its peak memory in bytes."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the graph did not load")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return printed, usage.ru_utime + usage.ru_stime, peak


def edges(folder):
    for name, form in EDGE_FORMS.items():
        rng = np.random.default_rng(0)
        with (folder / "edges.txt").open("w") as file:
            for _ in range(LINES // BLOCK):
                rows = rng.integers([0, 0, 10**9], [NODES, NODES, 2 * 10**9], (BLOCK, 3))
                file.writelines(form.format(*row) for row in rows.tolist())
        _, seconds, peak = run("-m", "minignn", "info", folder / "edges.txt")
        print(f"{LINES:,} lines of {name}: {seconds:.1f} s, {peak / 1e9:.2f} GB")


def nodes(folder):
    files = folder / "ring.csv", folder / "nodes.csv"
    files[0].write_text("".join(f"n{i},n{(i + 1) % ROWS}\n" for i in range(ROWS)))
    for name, cells in CELL_FORMS.items():
        rng = np.random.default_rng(0)
        with files[1].open("w") as file:
            print("id", *(f"x{k}" for k in range(COLUMNS)), "kind", sep=",", file=file)
            file.writelines(f"n{i},{','.join(cells(rng))},c{i % 7}\n" for i in range(ROWS))
        calls = "minignn.datasets.load(edges, nodes=nodes, label='kind')", "pandas.read_csv(nodes)"
        ours, theirs = ([run("-c", TIMED.format(call), *files) for _ in range(3)] for call in calls)
        seconds, parsing = (min(float(printed) for printed, *_ in runs) for runs in (ours, theirs))
        peak = max(peak for *_, peak in ours)
        print(
            f"{ROWS:,} x {COLUMNS:,} {name}: {seconds:.2f} s, {seconds / parsing:.1f}x read_csv; "
            f"{peak / 1e9:.2f} GB, {peak / (8 * ROWS * COLUMNS):.1f}x the numbers in float64"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for benchmark in (edges, nodes):
            if sys.argv[1:] in ([], [benchmark.__name__]):
                benchmark(Path(folder))
