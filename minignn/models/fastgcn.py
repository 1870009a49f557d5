"""FastGCN (Chen, Ma and Xiao 2018): each layer gathers from an importance sample of the nodes."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Indices, Matrix, Params, Rng, Sparse
from minignn.entries import as_floats, as_selection, as_sparse, select_columns
from minignn.errors import require_count, require_generator
from minignn.models.base import Watch, ignore
from minignn.models.gcn import graph_convolution
from minignn.models.shared.stack import Stack


def sample_columns(P: Sparse, samples: int, rng: np.random.Generator) -> tuple[Sparse, Indices]:
    """Some columns of P, reweighted so that P_sample @ H[columns] is P @ H on average."""
    require_count("samples", samples)
    require_generator(rng)
    P = as_sparse(P)
    q = np.bincount(P.indices, weights=P.data**2, minlength=P.shape[1])
    if not q.any():  # P is all zeros, so any columns will do
        q += 1
    q = q / q.sum()  # q_j ∝ ‖P[:, j]‖²
    draws = np.bincount(rng.choice(len(q), samples, p=q), minlength=len(q))
    columns = np.flatnonzero(draws)

    # Column j is drawn samples · q_j times on average, so divide by that.
    weights = draws[columns] / (samples * q[columns])
    P_sample = select_columns(P, columns)  # P[:, columns]
    P_sample.data *= weights[P_sample.indices]
    return P_sample, columns


@dataclass(frozen=True, kw_only=True)
class FastGCN(Stack):
    """H ← σ(P H W), where training keeps only a sample of the columns of P.

    FastGCN is a GCN that classifies nodes with less work: in training, each layer gathers from a
    sample of the nodes, reweighted to be right on average. Evaluation uses all of P. The embedding
    H starts as X, and ends as the logits, with no σ. Each layer learns weights W.
    """

    samples: int = 400  # at most half of the nodes that are in reach

    @property
    def reach(self) -> int | None:
        return None if self.pair_norm else self.layers

    def sample(
        self, P: Sparse, rows: Indices | None, rng: Rng
    ) -> tuple[dict[int, Sparse], Indices | None]:
        """Each layer's operator, and the nodes whose features the first layer reads.

        Sampling starts at the last layer. The columns drawn for a layer are the only rows that
        the layer below it must compute.
        """
        P, operators = as_sparse(P), {}
        for l in range(self.layers, 0, -1):
            operators[l] = P if rows is None else P[as_selection(rows, P.shape[0])]
            rows = None
            if rng is not None:
                samples = min(self.samples, max(P.shape[0] // 2, 1))
                operators[l], rows = sample_columns(operators[l], samples, rng)
        return operators, rows

    def forward(
        self,
        params: Params,
        X: Matrix,
        P: Sparse,
        rng: Rng = None,
        *,
        watch: Watch = ignore,
        rows: Indices | None = None,
    ) -> tuple[Dense, Backward]:
        """The logits of the nodes `rows`, or of all the nodes."""
        # operators = reweighted samples of the columns of P: one for each layer to gather with
        operators, inputs = self.sample(P, rows, rng)
        X, _ = as_floats(X, params["W1"], keep_sparse=True)
        H = X if inputs is None else X[inputs]  # H = the sampled rows of X: no others are read
        return super().forward(params, H, operators, rng, watch=watch)

    def convolve(
        self, l: int, H: Matrix, W: Dense, P: dict[int, Sparse], rng: Rng
    ) -> tuple[Dense, Backward]:
        """Here P holds each layer's own operator."""
        return graph_convolution(H, W, P=P[l], rate=self.dropout, rng=rng, is_data=l == 1)
