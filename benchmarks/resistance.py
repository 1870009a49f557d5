"""Time resistance beside NetworkX, and rewiring: python benchmarks/resistance.py [WORD ...].

Only the rows whose names hold one of the words are run. NetworkX inverts the dense Laplacian, so it
is timed on Cora alone. It answers one pair or all pairs, and gets the quicker of those two calls.
"""

import sys

import networkx as nx
import numpy as np
import scipy.sparse as sp
from analysis import peak_megabytes, seconds

from minignn import analysis, datasets
from minignn.datasets import generators

rng = np.random.default_rng(0)


def resistance(A, pairs):
    pairs = rng.integers(A.shape[0], size=(pairs, 2)) if isinstance(pairs, int) else pairs
    return lambda: analysis.effective_resistance(A, pairs)


def rewiring(A, edges):
    return lambda: analysis.rewire(A, edges)


def trees(copies):
    return generators.transfer(5, "tree", copies=copies).adjacency


def random_graph(n):
    return analysis.largest_component(generators.block_model(n, degree=6).adjacency)


def calls():
    cora = analysis.largest_component(datasets.load("cora").adjacency)
    pubmed = datasets.load("planetoid-pubmed").adjacency
    G = nx.from_scipy_sparse_array(cora)
    ours = {
        "resistance, Cora, 1 pair": resistance(cora, 1),
        "resistance, Cora, every edge": resistance(cora, np.argwhere(sp.triu(cora))),
        "resistance, Cora, every pair": resistance(cora, np.argwhere(np.tri(cora.shape[0]))),
        "resistance, Pubmed, 1 pair": resistance(pubmed, 1),
        "resistance, Pubmed, 1,000 pairs": resistance(pubmed, 1_000),
        "resistance, 8,000 nodes, 1 pair": resistance(random_graph(8_000), 1),
        "resistance, 9,000 nodes, 1 pair": resistance(random_graph(9_000), 1),
        "resistance, 200,000 nodes, 10 pairs": resistance(random_graph(200_000), 10),
        "rewire, 150 trees, 8 edges each": rewiring(trees(150), 8),
        "rewire, 1,500 trees, 8 edges each": rewiring(trees(1_500), 8),
        "rewire, Cora, 10 edges": rewiring(cora, 10),
        "rewire, Cora, 100 edges": rewiring(cora, 100),
    }
    peers = {
        "resistance, Cora, 1 pair": lambda: nx.resistance_distance(G, 0, 1_000),
        "resistance, Cora, every edge": lambda: nx.resistance_distance(G),
        "resistance, Cora, every pair": lambda: nx.resistance_distance(G),
    }
    return ours, peers


if __name__ == "__main__":
    ours, peers = calls()
    for name, call in ours.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            line = f"{name:38}{seconds(call):7.3f} s{peak_megabytes(call):6.0f} MB"
            if name in peers:
                line += f"   NetworkX {seconds(peers[name]):7.3f} s"
            print(line, flush=True)
