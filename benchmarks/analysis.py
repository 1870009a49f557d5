"""Time each analysis tool beside its peer: python benchmarks/analysis.py [WORD ...].

Only the rows whose names hold one of the words are run. A row's input is built outside the clock.
The peers are SciPy's and NumPy's routines, or else the formula written directly.
"""

import sys
import time
import tracemalloc
from functools import cache

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, laplacian, shortest_path
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist, pdist

from minignn import analysis, datasets
from minignn.datasets import generators
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCNII

load = cache(datasets.load)
rng = np.random.default_rng(0)


def random_graph_with_a_chain(n=20_000, chain=3_000):
    tail = np.arange(n - 1, n - 1 + chain)
    edges = np.vstack([rng.integers(n, size=(5 * n, 2)), np.column_stack([tail, tail + 1])])
    return from_edges(edges, n + chain)


def small_components(count):
    return sp.kron(sp.eye_array(count), generators.path(4), format="csr")


def plain_silhouette(H, labels):
    members = np.eye(labels.max() + 1)[labels]
    sums, sizes = cdist(H, H) @ members, members.sum(axis=0)
    a = (sums * members).sum(axis=1) / (sizes[labels] - 1)
    b = np.where(members, np.inf, sums / sizes).min(axis=1)
    return np.mean((b - a) / np.maximum(a, b))


def plain_madgap(H, A):
    hops, distances = shortest_path(A, unweighted=True), cdist(H, H, "cosine")
    remote, near = hops >= 8, (hops > 0) & (hops <= 3)
    return distances.mean(axis=1, where=remote).mean() - distances.mean(axis=1, where=near).mean()


def plain_walk(x, P, steps):
    for _ in range(steps):
        x = (x + P @ x) / 2
    return x


def every_filter(lam):
    for steps_filter in ("gcn", "lazy", "mixed_order", "appnp"):
        getattr(analysis, f"{steps_filter}_filter")(lam, 64)
    return analysis.ppnp_filter(lam), analysis.gcnii_filter(lam, [1.0] * 64)


def calls():
    """Our calls by name, and for some of those names a peer and its call."""
    pubmed, cora = load("planetoid-pubmed"), load("cora")
    A, C = pubmed.adjacency.astype(float), cora.adjacency.astype(float)
    P, L, L_cora = propagation_matrix(A), analysis.laplacian(A), analysis.laplacian(C).toarray()
    H, x = rng.standard_normal((pubmed.n_nodes, 64)), rng.random(pubmed.n_nodes)
    G = H[: cora.n_nodes]
    unit = G / np.linalg.norm(G, axis=1, keepdims=True)
    collapsed = 1 + 1e-6 * H  # the slowest input: every pair is subtracted directly
    chain, few, many = random_graph_with_a_chain(), *map(small_components, (10_000, 100_000))
    U, edges = H[:, :30].copy(), A.nonzero()
    root = np.sqrt(A.sum(axis=1) + 1) / np.sqrt(A.nnz + len(x))  # the unit vector with P u = u
    deep = GCNII(layers=64)
    weights = deep.init(500, 3, rng)

    ours = {
        "eigenpairs k=30, Pubmed": lambda: analysis.eigenpairs(A, 30),
        "spectrum k=30, Pubmed": lambda: analysis.spectrum(A, 30),
        "spectral_gap, Pubmed": lambda: analysis.spectral_gap(A),
        "smoothing_rate, Pubmed": lambda: analysis.smoothing_rate(A),
        "spectral_gap, chain": lambda: analysis.spectral_gap(chain),
        "spectral_gap, 10,000 components": lambda: analysis.spectral_gap(few),
        "spectral_gap, 100,000 components": lambda: analysis.spectral_gap(many),
        "spectrum, Cora": lambda: analysis.spectrum(C),
        "apply_filter, Cora": lambda: analysis.apply_filter(G, C, analysis.ppnp_filter),
        "the six filters, 19,717 values": lambda: every_filter(x),
        "fourier and its inverse, Pubmed": lambda: analysis.inverse_fourier(
            analysis.fourier(H, U), U
        ),
        "laplacian, Pubmed": lambda: analysis.laplacian(A),
        "components, Pubmed": lambda: analysis.components(A),
        "largest_component, Pubmed": lambda: analysis.largest_component(A),
        "madgap, Cora": lambda: analysis.madgap(G, C),
        "qms_per_node, Cora": lambda: analysis.qms_per_node(G),
        "qms, Cora": lambda: analysis.qms(G),
        "mad, Cora": lambda: analysis.mad(G),
        "silhouette, Cora": lambda: analysis.silhouette(G, cora.labels),
        "qms, Pubmed": lambda: analysis.qms(H),
        "qms, Pubmed, collapsed": lambda: analysis.qms(collapsed),
        "madgap, Pubmed": lambda: analysis.madgap(H, A),
        "dirichlet_energy, Pubmed": lambda: analysis.dirichlet_energy(H, A),
        "rayleigh_quotient, Pubmed": lambda: analysis.rayleigh_quotient(H, A),
        "effective_rank, Pubmed": lambda: analysis.effective_rank(H),
        "numerical_rank, Pubmed": lambda: analysis.numerical_rank(H),
        "principal_plane, Pubmed": lambda: analysis.principal_plane(H),
        "homophily, Pubmed": lambda: analysis.homophily(A, pubmed.labels),
        "accuracy_by_degree, Pubmed": lambda: analysis.accuracy_by_degree(x > 0.5, A),
        "node_errors, Pubmed, 64 steps": lambda: analysis.node_errors(x, A, 64),
        "lazy_walk, Pubmed, 64 steps": lambda: analysis.lazy_walk(x, A, 64),
        "stationary, Pubmed": lambda: analysis.stationary(H, A),
        "subspace_distance, Pubmed": lambda: analysis.subspace_distance(H, A),
        "paper_bound, Pubmed": lambda: analysis.paper_bound(x, A, 64),
        "sharp_bound, Pubmed": lambda: analysis.sharp_bound(x, A, 64),
        "oono_suzuki_bound, Pubmed": lambda: analysis.oono_suzuki_bound(H, A, [H[:64]] * 16),
        "polynomial_gcnii, degree 32": lambda: analysis.polynomial_gcnii(x[:33]),
        "in_powers_of_p, degree 32": lambda: analysis.in_powers_of_p(x[:33]),
        "singular_values of GCNII-64": lambda: analysis.singular_values(deep, weights),
        "trace of GCNII-16, Pubmed": lambda: analysis.trace(GCNII(), pubmed),
    }
    peers = {
        "eigenpairs k=30, Pubmed": ("eigsh", lambda: eigsh(P, 30, which="LA")),
        "laplacian, Pubmed": ("csgraph", lambda: laplacian(A, normed=True)),
        "components, Pubmed": ("csgraph", lambda: connected_components(A, directed=False)),
        "madgap, Cora": ("formula", lambda: plain_madgap(G, C)),
        "qms_per_node, Cora": ("cdist", lambda: cdist(unit, unit).mean(axis=1) / 2),
        "homophily, Pubmed": ("formula", lambda: np.equal(*pubmed.labels[np.array(edges)]).mean()),
        "lazy_walk, Pubmed, 64 steps": ("formula", lambda: plain_walk(x, P, 64)),
        "stationary, Pubmed": ("formula", lambda: np.outer(root, root @ H)),
        "subspace_distance, Pubmed": (
            "formula",
            lambda: np.linalg.norm(H - np.outer(root, root @ H)),
        ),
        "singular_values of GCNII-64": (
            "svd",
            lambda: [np.linalg.svd(W, compute_uv=False) for W in weights.values() if W.ndim == 2],
        ),
        "spectrum k=30, Pubmed": ("eigsh", lambda: eigsh(P, 30, which="LA")),
        "spectral_gap, Pubmed": ("eigsh", lambda: eigsh(P, 2, which="LA")),
        "smoothing_rate, Pubmed": ("eigsh", lambda: eigsh(P, 2)),
        "spectrum, Cora": ("eigvalsh", lambda: np.linalg.eigvalsh(L_cora)),
        "apply_filter, Cora": ("eigh", lambda: np.linalg.eigh(L_cora)),
        "qms, Cora": ("pdist", lambda: pdist(unit).mean() / 2),
        "mad, Cora": ("pdist", lambda: pdist(G, "cosine").mean()),
        "silhouette, Cora": ("cdist", lambda: plain_silhouette(G, cora.labels)),
        "dirichlet_energy, Pubmed": ("formula", lambda: np.vdot(H, L @ H)),
        "rayleigh_quotient, Pubmed": ("formula", lambda: np.vdot(H, L @ H) / np.vdot(H, H)),
        "effective_rank, Pubmed": ("svd", lambda: np.linalg.svd(H, compute_uv=False)),
        "numerical_rank, Pubmed": ("norm", lambda: np.linalg.norm(H, 2)),
        "principal_plane, Pubmed": (
            "svd",
            lambda: np.linalg.svd(H - H.mean(axis=0), full_matrices=False),
        ),
    }
    return ours, peers


def seconds(call):
    """The least of up to five timings, taken within about a second."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(call):
    """Of NumPy's and Python's allocations during the call."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    ours, peers = calls()
    for name, call in ours.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            line = f"{name:34}{seconds(call):7.3f} s{peak_megabytes(call):6.0f} MB"
            if name in peers:
                peer, peer_call = peers[name]
                line += f"   {peer:10}{seconds(peer_call):7.3f} s"
            print(line, flush=True)
