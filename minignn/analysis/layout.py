"""Where to draw the nodes of a small graph."""

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from minignn.arrays import Dense, Sparse
from minignn.entries import with_small_indices
from minignn.graph import as_adjacency


def layout(A: Sparse, steps: int = 200) -> Dense:
    """(n, 2) positions, as far apart as the nodes are in hops. Each step takes time n²."""
    A = with_small_indices(as_adjacency(A))
    n = A.shape[0]
    hops = shortest_path(A, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1  # components sit side by side
    weights = 1 / np.maximum(hops, 1) ** 2  # near pairs matter most

    # Start from the plane that keeps the distances best. Noise parts nodes that have equal hops.
    centring = np.eye(n) - 1 / n
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    points = 0.1 * np.random.default_rng(0).standard_normal((n, 2))
    points[:, :n] += (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]

    # Stress majorisation: move each node to the weighted mean of where the others want it.
    for _ in range(steps):
        pulls = weights * hops / np.maximum(cdist(points, points), 1e-9)
        wanted = (weights - pulls) @ points + pulls.sum(axis=1, keepdims=True) * points
        points = wanted / weights.sum(axis=1, keepdims=True)
    return points - points.mean(axis=0)
