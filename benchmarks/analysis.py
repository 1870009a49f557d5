"""Time and peak memory of the spectral and pairwise tools: python benchmarks/analysis.py [DATA].

Each line is measured in a fresh process. The time is the call's alone, and the memory is the whole
process's, with Python, the libraries and the data set in it.
"""

import resource
import subprocess
import sys
import time

import numpy as np

from minignn import InputError, analysis, datasets


def collapsed(data):
    """The slowest input: rows so nearly equal that every pair is subtracted directly."""
    return 1 + 1e-6 * np.random.default_rng(0).standard_normal((data.n_nodes, 64))


CALLS = {
    "spectral gap": lambda data: analysis.spectral_gap(data.adjacency),
    "QMS, features": lambda data: analysis.qms(data.features),
    "MADGap, features": lambda data: analysis.madgap(data.features, data.adjacency),
    "QMS, collapsed rows": lambda data: analysis.qms(collapsed(data)),
    "MADGap, collapsed rows": lambda data: analysis.madgap(collapsed(data), data.adjacency),
    "full spectrum, largest": lambda data: analysis.spectrum(data.adjacency)[-1],
}


def measure(source, name):
    data = datasets.load(source)
    start = time.perf_counter()
    try:
        value = CALLS[name](data)
        result = f"{value:.4g}" + (f" ± {value.se:.1g}" if hasattr(value, "se") else "")
    except InputError as error:
        result = f"refused: {error}"
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"{name:24}{seconds:6.2f} s{peak / 1e6:6.0f} MB   {result}")


if __name__ == "__main__":
    source, *chosen = sys.argv[1:] or ["planetoid-pubmed"]
    if chosen:
        measure(source, chosen[0])
    else:
        for name in CALLS:
            subprocess.run([sys.executable, __file__, source, name], check=True)
