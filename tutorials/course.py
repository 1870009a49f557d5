"""The few helpers that every lesson uses."""

import inspect
import sys
from pathlib import Path
from textwrap import dedent

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

from minignn import plots

EXAMPLE = Path(__file__).resolve().parents[1] / "data" / "example"

np.set_printoptions(precision=4, suppress=True, linewidth=100)
plt.rc("axes", prop_cycle=plt.cycler(color=plots.PALETTE), labelsize=13, titlesize=13)
plt.rc("legend", fontsize=11, edgecolor="none")


def same(A, B, tolerance=1e-7):
    """Whether A and B have one shape, and differ by at most `tolerance` times their largest entry.

    B may also be a single number. Differences below 1e-12 are taken to be rounding.
    """
    A, B = (M.toarray() if sp.issparse(M) else np.asarray(M, dtype=float) for M in (A, B))
    if B.ndim and A.shape != B.shape:
        return False
    size = max(np.abs(A).max(), np.abs(B).max())
    return bool(np.isfinite(size) and np.abs(A - B).max() <= tolerance * size + 1e-12)


def inner(A, B):
    """<A, B>: multiply entry by entry, and add everything up."""
    return float(np.sum(A * B))


def numerical_gradient(f, X, h=1e-6):
    """The gradient of the number f(X), by nudging one entry of X at a time."""
    X = np.asarray(X, dtype=float)
    gradient = np.zeros_like(X)
    for entry in np.ndindex(X.shape):
        nudge = np.zeros_like(X)
        nudge[entry] = h
        gradient[entry] = (f(X + nudge) - f(X - nudge)) / (2 * h)
    return gradient


def panels(columns, rows=1, size=(10, 3.9)):
    """The axes of a new figure, row by row, in the library's style."""
    _, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    return [plots.axes(ax) for ax in grid.flat]


def show(*functions):
    """Display the source of functions or classes, highlighted when in a notebook."""
    source = "\n\n".join(dedent(inspect.getsource(function)) for function in functions)
    if "ipykernel" in sys.modules:
        from IPython.display import Markdown, display

        display(Markdown(f"```python\n{source}```"))
    else:
        print(source)
