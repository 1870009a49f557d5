"""GraphSAGE (Hamilton et al. 2017) with the mean aggregator and neighbour sampling."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.engine import dense, propagate
from minignn.entries import as_edges, row_of_entries, select_entries
from minignn.errors import require_count, require_generator
from minignn.graph import as_adjacency, normalise_rows
from minignn.models.shared.stack import Stack


def sample_neighbours(P: Sparse, samples: int, rng: np.random.Generator) -> Sparse:
    """The mean over at most `samples` neighbours of each node, drawn without replacement."""
    require_count("samples", samples)
    require_generator(rng)
    P = as_edges(P)
    rows = row_of_entries(P)
    crowded = np.flatnonzero((np.diff(P.indptr) > samples)[rows])  # entries of overfull rows
    # Sorting by row + a random fraction shuffles each row; then keep the start of each.
    shuffled = crowded[np.argsort(rows[crowded] + rng.random(len(crowded)))]
    keep = np.ones(P.nnz, dtype=bool)
    keep[shuffled] = crowded - P.indptr[rows[crowded]] < samples
    return normalise_rows(select_entries(P, keep))


@dataclass(frozen=True, kw_only=True)
class GraphSAGE(Stack):
    """H ← σ(H W_self + P H W_others), with no σ on the last layer.

    GraphSAGE classifies nodes with separate weights for a node itself and for the mean of its
    neighbours. A layer's W is [W_self, W_others]. The embedding H starts as X, and ends as the
    logits. In training, P averages only a random sample of each node's neighbours.
    """

    hidden: int = 64
    first_samples: int = 25  # neighbours in layer 1
    samples: int = 10  # and in each later layer; evaluation takes them all

    @property
    def reach(self) -> int | None:
        return None if self.pair_norm else self.layers

    @property
    def blocks(self) -> int:
        return 2

    def normalise(self, A: Sparse) -> Sparse:
        """P = D^-1 A, where D holds A's row sums: the plain mean, with no edge weights."""
        return normalise_rows(as_adjacency(A).sign())

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        """Z = H W_self + P H W_others, with [W_self, W_others] = W.

        A node's own row and its neighbours' mean have separate weights.
        """
        if rng is not None:
            # P = the mean over a random sample of the neighbours: less work than all of them
            P = sample_neighbours(P, self.first_samples if l == 1 else self.samples, rng)
        Y, dense_back = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
        Y_self, Y_others = np.hsplit(Y, 2)  # [Y_self, Y_others] = Y: H times each half of W
        mean, propagate_back = propagate(Y_others, P=P)
        Z = Y_self + mean  # the node's own part, and its neighbours'

        def backward(dZ: Dense) -> tuple[Dense | None, Dense]:
            dY_others = propagate_back(dZ)
            dY = np.hstack([dZ, dY_others])  # dY = [dZ, dY_others]: Y_self went straight into Z
            return dense_back(dY)

        return Z, backward
