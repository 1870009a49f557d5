"""Time an epoch of minignn beside PyTorch and PyTorch Geometric, and print a Markdown table.

    pip install -e ".[benchmarks]"
    python benchmarks/speed.py [WORD ...]     # only the rows whose names hold one of the words

Each contender has a process of its own and every core. They take turns for several rounds, and a
row's ratio is the median over the rounds of the faster peer's time over minignn's.
"""

import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context, set_forkserver_preload
from pathlib import Path

import numpy as np
from contenders import peak_megabytes, time_floor, time_minignn, time_peer
from threadpoolctl import threadpool_info

from minignn.experiments import preset
from minignn.models import MODELS

ROUNDS = 3
SECONDS = 0.3  # of epochs in each turn, and never fewer than two epochs
CORA, CITESEER, PUBMED = (f"planetoid-{graph}" for graph in ("cora", "citeseer", "pubmed"))
UNTUNED = "geom-chameleon"  # directed, and seven times as dense as Cora

TARGETS = {
    ("gcnii", CORA): 3,
    ("gcnii", CITESEER): 2,
    ("gcnii", PUBMED): 2,
    **{(name, data): 4 for name in ("gcn", "appnp") for data in (CORA, PUBMED)},
}
for data in (CORA, UNTUNED):
    TARGETS |= {(name, data): 2 for name in MODELS if (name, data) not in TARGETS}


def has_pyg_version(name, data):
    from peer_pyg import SUPPORTED

    return name in SUPPORTED and (name, data) != ("cheb", UNTUNED)  # it differs when directed


def compare(name, data, target):
    model = preset(name, data, **({"scaling": "equation"} if name == "gcnii-star" else {}))
    with ExitStack() as stack:
        ours, torch, pyg = (
            stack.enter_context(ProcessPoolExecutor(1, get_context(method)))
            for method in ("spawn", "forkserver", "forkserver")
        )
        turns = {ours: (time_minignn,), torch: (time_peer, "torch")}
        if pyg.submit(has_pyg_version, name, data).result():
            turns[pyg] = time_peer, "pyg"
        seconds = {worker: [] for worker in turns}
        for _ in range(ROUNDS):
            for worker, call in turns.items():
                epochs = max(int(SECONDS / seconds[worker][-1]), 2) if seconds[worker] else 3
                seconds[worker].append(worker.submit(*call, model, data, epochs).result())
        peaks = " / ".join(f"{worker.submit(peak_megabytes).result():,.0f}" for worker in turns)
        floor = ours.submit(time_floor, model, data).result()

    mine, *peers = seconds.values()
    ratio = np.median(np.min(peers, axis=0) / mine)
    times = [f"{1e3 * np.median(turn):,.1f}" for turn in seconds.values()] + ["–"]
    size = f"{model.layers} × {model.hidden}" if hasattr(model, "hidden") else model.layers
    verdict = f"{target}×" + ("" if ratio >= target else ", missed")
    above_floor = f"{np.median(mine) / floor:.1f}"
    print_row(f"{name} {size}", data, *times[:3], f"**{ratio:.1f}×**", verdict, above_floor, peaks)


def whole_process():
    """From the shell prompt to a test score, for 200 epochs of GCN on Cora."""
    peer = "from contenders import *; time_peer({!r}, minignn.models.GCN(), {!r}, 200 - WARM_UP)"
    commands = [["-m", "minignn", "train", CORA, "--model", "gcn"]]
    commands += [["-c", peer.format(kind, CORA)] for kind in ("torch", "pyg")]
    seconds = np.array([[wall_time(command) for command in commands] for _ in range(ROUNDS)])
    ratio = np.median(seconds[:, 1:].min(axis=1) / seconds[:, 0])
    times = (f"{1e3 * median:,.0f}" for median in np.median(seconds, axis=0))
    verdict = "5×" + ("" if ratio >= 5 else ", missed")
    print_row("gcn, whole process", CORA, *times, f"**{ratio:.1f}×**", verdict, "–", "–")
    print(f"\n`minignn --help`: {min(wall_time(['-m', 'minignn', '-h']) for _ in range(5)):.2f} s")


def wall_time(arguments):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], cwd=Path(__file__).parent, check=True, capture_output=True
    )
    return time.perf_counter() - start


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    set_forkserver_preload(["peer_torch", "peer_pyg"])
    words = sys.argv[1:] or [""]
    print("BLAS:", {pool.get("architecture") for pool in threadpool_info()}, end="\n\n")
    header = "model", "data", "minignn, ms", "PyTorch, ms", "PyG, ms", "ratio", "target"
    print_row(*header, "time / floor", "peak MB")
    print_row(*["---"] * 9)
    for (name, data), target in TARGETS.items():
        if any(word in f"{name} {data}" for word in words):
            compare(name, data, target)
    if any(word in "whole process" for word in words):
        whole_process()
