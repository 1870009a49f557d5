"""Memory and time on large graphs, and whether late epochs cost more than early ones.

python benchmarks/scaling.py
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from timeit import repeat

import numpy as np
from contenders import load, minignn_epochs, peak_megabytes

from minignn.datasets import Dataset, stratified_split
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCN, GCNII


def large_graph(n):
    """Seconds per epoch, seconds per sparse product, and peak MB, with 5 n random edges."""
    rng = np.random.default_rng(0)
    A, labels = from_edges(rng.integers(n, size=(5 * n, 2)), n), rng.integers(8, size=n)
    data = Dataset(A, rng.standard_normal((n, 32), np.float32), labels, [stratified_split(labels)])
    epoch = np.median(minignn_epochs(GCNII(layers=8, hidden=32), data, epochs=3))
    peak, P = peak_megabytes(), propagation_matrix(A).astype(np.float32)
    return epoch, np.median(repeat(lambda: P @ data.features, number=1, repeat=5)), peak


def late_epochs():
    """A deep GCN's gradients vanish, and subnormal floats are slow on some processors."""
    seconds = minignn_epochs(GCN(layers=64, hidden=32), load("cora"), epochs=300)
    return np.median(seconds[:30]), np.median(seconds[-30:])


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


if __name__ == "__main__":
    results = {n: in_a_new_process(large_graph, n) for n in (100_000, 1_000_000)}
    for n, (epoch, product, peak) in results.items():
        print(
            f"GCNII 8 x 32, {n:,} nodes: epoch {epoch:.2f} s, P @ H {product:.4f} s, {peak:,.0f} MB"
        )
    epoch, product, _ = np.divide(results[1_000_000], results[100_000])
    print(f"From the one to the other, an epoch grows {epoch:.1f}x and the product {product:.1f}x")
    early, late = in_a_new_process(late_epochs)
    print(
        f"GCN 64 x 32 on Cora: {1e3 * early:.1f} ms an epoch at first, {1e3 * late:.1f} ms by 300"
    )
