"""A row for every public function of graph.py, engine/, models/ and analysis/.

A row names the function's arrays from `inputs`, with those passed by keyword after a |. It then
says what each result lies on, with a letter of `inputs` for each, and a ? for a result that the
numbering may change. For an op, the results are its output and then its gradients.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import scipy.sparse as sp

from minignn import analysis, engine, graph, models
from minignn.analysis import deep_linear
from minignn.analysis.layout import layout
from minignn.datasets import Dataset
from minignn.models import (
    cheb,
    dagnn,
    fastgcn,
    gat,
    gcn,
    gcnii,
    gcnii_star,
    gin,
    implicit,
    ista,
    ppnp,
    resgcn,
    roptv,
    sage,
)


def inputs(seed, n, d):
    """{name: (what it lies on, value)}, for n nodes and d columns. All are whole numbers.

    n: a row for each node; e: a row for each entry of D; g: a graph; i: numbers of nodes;
    a dot: none of these.
    """
    rng = np.random.default_rng(seed)

    def whole(*shape, low=-3, high=3):
        return rng.integers(low, high + 1, shape).astype(float)

    def edges():
        return whole(n, n, low=1) * (rng.random((n, n)) < 0.4) + np.eye(n, k=1) * (np.arange(n) < 3)

    D, upper = sp.csr_array(edges()), np.triu(edges(), 1)
    return {
        **{name: ("n", whole(n, d)) for name in ("H", "H0")},
        "S": ("n", whole(n, 2 * d)),
        "Y3": ("n", whole(n, 3 * d)),
        "Y": ("n", whole(n, 3)),
        "x": ("n", whole(n)),
        "degrees": ("n", whole(n, low=0)),
        "classes": ("n", rng.integers(d, size=n)),
        "labels": ("n", np.arange(n) % 2),
        "flags": ("n", whole(n, d, low=0, high=1)),
        "D": ("g", D),  # directed, with loops
        "A": ("g", sp.csr_array(upper + upper.T)),
        "unweighted": ("g", sp.csr_array(np.sign(upper + upper.T))),
        "w": ("e", whole(D.nnz, low=1)),
        "E": ("e", whole(D.nnz, 2)),
        "M": (".", whole(7, d)),
        "ends": ("i", rng.integers(n, size=7)),
        "pairs": ("i", rng.integers(n, size=(7, 2))),
        "nodes": ("i", rng.permutation(n)[:2]),
        "source": ("i", rng.integers(n)),
        "weights": (".", whole(7, low=1)),
        **{name: (".", whole(d, d)) for name in ("W", "V")},
        "W2": (".", whole(2 * d, d)),
        **{name: (".", whole(d)) for name in ("b", "g")},
        "theta": (".", whole(d, low=0, high=2)),
        "c": (".", whole(2)),
        "a": (".", whole(2, 2 * d)),
        "s": (".", whole(d, 1)),
        "eps": (".", whole(1)),
        "B": (".", whole(3, d, low=0, high=1) + 4 * np.eye(3, d)),
        "lam": (".", whole(4, low=0, high=2)),
        "n": (".", n),
        "Ms": (".", whole(2, d, d)),
    }


@dataclass
class Row:
    function: Callable
    arrays: str
    results: str
    settings: dict = field(default_factory=dict)
    call: Callable | None = None  # how to call the function, if not directly
    hands_on: bool = False  # it may return an argument itself, or a slice of one
    takes_csr: bool = False  # the order of P's entries has a meaning, so other forms are refused
    is_float64: bool = False  # it measures in float64, whatever it is given
    as_given: str = ""  # the arrays that are tried in no other form
    name: str = ""

    def __post_init__(self):
        self.name = self.name or self.function.__qualname__
        self.is_float64 |= self.function.__module__.startswith("minignn.analysis")


def seeded(function):
    return lambda *arrays, **settings: function(*arrays, **settings, rng=np.random.default_rng(0))


def third(iterates):
    return lambda *arrays, **settings: next(islice(iterates(*arrays, **settings), 2, None))


def start(model, X, dtype=np.float64):
    """With no bias of 0, or whole numbers that cancel would leave a ReLU's slope to rounding."""
    params = model.init(np.shape(X)[-1], 2, np.random.default_rng(0), dtype)
    return {name: W + 0.0123 for name, W in params.items()}


def on_data(function):
    """With a small GCN, a data set and parameters in front of the other arguments."""

    def call(A, X, labels, *more):
        model, data = models.GCN(hidden=3), Dataset(A, X, labels)
        return function(model, data, start(model, data.features), *more)

    return call


def two_adam_steps(W, dW):
    adam = engine.Adam({"W": W}, lr=0.1, decay=lambda name: 0.5)
    return adam.step(adam.step({"W": W}, {"W": dW}), {"W": dW})


def half_of_the_last(H, X):
    """H ← H / 2 + X, from ops."""
    return engine.initial_residual(H, X, alpha=0.5)


def lista(Y, B):
    model = ista.LISTA(steps=2)
    return model.forward(model.init(B, 0.5), Y)


def trained_lista(Y, X, B, rng):
    model = ista.LISTA(steps=2)
    return model.train(model.init(B, 0.5), Y, X, rng, updates=1, batch=2)


def projector(A):
    """Eigenvectors are free up to a rotation, but U Λ Uᵀ is not."""
    values, U = analysis.eigenpairs(A)
    return values, U * values @ U.T


def forward(model, X, P, rng=None, **options):
    dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    return model.forward(start(model, X, dtype), X, P, rng, **options)


def model_rows(name, cls):
    small = {"hidden": 2, "layers": min(cls.layers, 2), "order": 1, "copies": 1, "heads": 2}
    model = cls(**{setting: value for setting, value in small.items() if hasattr(cls, setting)})
    run = partial(forward, model)
    if name == "implicit":
        run = partial(lambda X, P, rng=None: forward(model, X, model.operator(P), rng))
    return [
        Row(cls, "D", "g", call=model.operator, name=f"{name}.operator"),
        Row(cls, "H D", "n" + "." * 20, call=run, name=f"{name}.forward"),
        # Dropout draws once for each stored entry of a sparse X, so X's form changes the draws.
        Row(cls, "H D", "?" * 21, call=seeded(run), as_given="H", name=f"{name}.training"),
    ]


MIX = {"alpha": 0.25, "beta": 0.5}
LASSO = {"alpha": 0.25, "theta": 0.5}
MODELS = models.MODELS | {"checkpointed": models.CheckpointedGCNII}
# fmt: off
ROWS = [
    Row(graph.from_edges, "pairs n | weights", "g", is_float64=True),
    Row(graph.symmetrise, "D", "g"),
    Row(graph.propagation_matrix, "D", "g"),
    Row(graph.random_walk_matrix, "D", "g"),
    Row(graph.add_loops, "D", "g"),
    Row(graph.normalise, "D", "g"),
    Row(graph.normalise_rows, "D", "g"),
    Row(graph.inverse, "degrees", "n"),
    Row(graph.drop_edges, "D", "?", {"rate": 0.5}, seeded(graph.drop_edges)),
    Row(graph.within_hops, "D nodes", "i", {"hops": 1}),
    Row(graph.is_symmetric, "D", "."),
    Row(graph.with_entries, "D w", "g", takes_csr=True, as_given="D"),

    Row(engine.identity, "H", "nn", hands_on=True),
    *[Row(f, "H", "nn") for f in (engine.relu, engine.leaky_relu, engine.elu)],
    *[Row(f, "H", "nn") for f in (engine.sigmoid, engine.tanh, engine.pair_norm)],
    Row(engine.soft_threshold, "H theta", "nn."),
    Row(engine.layer_norm, "H g b", "nn.."),
    Row(engine.propagate, "H | P=D", "nn", {"steps": 2}),
    Row(engine.mixed_order, "H | P=D", "nn", {"order": 2}),
    Row(engine.linear, "H W b", "nn.."),
    Row(engine.dense, "H W b", "nn..", {"rate": 0.5, "rng": None}),
    Row(engine.dropout, "H", "nn", {"rate": 0.5, "rng": None}, hands_on=True, name="no dropout"),
    Row(engine.dropout, "D", "??", {"rate": 0.5}, seeded(engine.dropout), as_given="D"),
    Row(engine.initial_residual, "H H0", "nnn", {"alpha": 0.25}),
    Row(engine.identity_map, "H W", "nn.", {"beta": 0.25}),
    Row(engine.concatenate, "H S", "nnn", hands_on=True),
    Row(engine.maximum, "H H0", "nnn"),
    Row(engine.weighted_sum, "c H H0", "n.nn"),
    Row(engine.gather, "H | senders=ends", ".n"),
    Row(engine.scatter_add, "M | receivers=ends n", "n."),
    Row(engine.propagate_edges, "w H | P=D", "nen", takes_csr=True),
    Row(engine.normalise_edges, "w | P=D", "ee", takes_csr=True),
    Row(engine.edge_softmax, "E | P=D", "ee", takes_csr=True),
    Row(engine.softmax, "H", "n"),
    Row(engine.softmax_cross_entropy, "H | labels=classes nodes", ".n"),
    Row(engine.binary_cross_entropy, "H | labels=flags nodes", ".n"),
    Row(engine.Adam, "W V", ".", call=two_adam_steps),
    Row(engine.checkpoint, "H | P=D", "nn", call=engine.checkpoint(engine.propagate)),
    Row(engine.fixed_point, "H | start=H0", "nn", {"step": half_of_the_last}),
    Row(engine.fixed_point, "H | start=H0", "nn", name="fixed_point, to a tolerance",
        settings={"step": half_of_the_last, "tol": 1e-7, "contraction": 0.5}),

    *[row for name, cls in MODELS.items() for row in model_rows(name, cls)],
    Row(cheb.chebyshev, "Y3 | L=D", "nn", {"order": 2}),
    Row(dagnn.gate, "H s", "nn."),
    Row(fastgcn.sample_columns, "D", "??", {"samples": 3}, seeded(fastgcn.sample_columns)),
    Row(gat.attention, "S a | P=D", "nn."),
    Row(gat.score_edges, "S a | P=D", "en.", takes_csr=True),
    Row(gat.attend, "E S | P=D", "nen", takes_csr=True),
    Row(gcn.graph_convolution, "H W | P=D", "nn."),
    Row(gcn.activate, "H", "nn", {"is_last": False, "normalise": True}),
    Row(gcnii.gcnii_convolution, "H H0 W | P=D", "nnn.", MIX),
    Row(gcnii.with_skip, "H H0 W | P=D", "nnn.", MIX, gcnii.with_skip(gcnii.gcnii_convolution)),
    Row(gcnii_star.gcnii_star_convolution, "H H0 W2 | P=D", "nnn.", MIX),
    Row(gin.sum_with_neighbours, "H eps | A=D", "nn."),
    Row(implicit.gcnii_layer, "H H0 W | P=D", "nnn.", MIX),
    Row(implicit.shrink, "W", "..", as_given="W"),
    Row(ppnp.pagerank, "H | P=D", "nn", {"alpha": 0.987}),
    Row(resgcn.residual_convolution, "H W | P=D", "nn."),
    Row(roptv.mixed_features, "H D nodes", ".", {"order": 1, "mixes": 2}),
    Row(sage.sample_neighbours, "D", "?", {"samples": 1}, seeded(sage.sample_neighbours)),
    *[Row(cls, "H D | rows=nodes", "." * 6, call=partial(forward, cls(layers=2, hidden=2)),
          name=f"{cls.__name__}, for some rows")
      for cls in (models.DAGNN, models.ROPTV, models.FastGCN)],
    Row(ista.lasso_objective, "H Y | B", "n", {"lam": 0.5}),
    Row(ista.safe_step, "B", "."),
    Row(ista.ista_step, "H Y | B", "n", {"lam": 0.5, "step": 0.125}),
    Row(ista.ista_iterates, "Y | B", "n", {"lam": 0.5}, third(ista.ista_iterates)),
    Row(ista.fista_iterates, "Y | B", "n", {"lam": 0.5}, third(ista.fista_iterates)),
    Row(ista.ista, "Y | B", "n", {"lam": 0.5, "tol": 1e-8}),
    Row(ista.graph_lasso_objective, "H H0 W | P=A", ".", LASSO),
    Row(ista.graph_lasso_step, "H H0 W | P=A", "n", LASSO),
    Row(ista.graph_lasso_iterates, "H0 W | P=A", "n", LASSO, third(ista.graph_lasso_iterates)),
    Row(ista.LISTA, "Y B", "n...", call=lista),
    Row(ista.LISTA, "Y H B", "???", call=seeded(trained_lista), name="LISTA.train"),

    Row(analysis.trace, "D H labels", "n", call=on_data(lambda *x: analysis.trace(*x).logits),
        as_given="labels"),
    Row(analysis.influence, "D H labels source", "n", call=on_data(analysis.influence),
        as_given="labels"),
    Row(analysis.responses, "D H labels H0", "n", as_given="labels",
        call=on_data(lambda *x: next(analysis.responses(*x[:3], x[3:])))),
    Row(analysis.influence_bound, "D W source", "n",
        call=lambda A, W, source: analysis.influence_bound(A, [W, W], source)),
    Row(analysis.singular_values, "Y", ".",
        call=lambda W: analysis.singular_values(models.GCN(), {"W1": W})),
    Row(analysis.homophily, "D labels", "."),
    Row(analysis.expected_accuracy, "D labels c", "n", {"signal": 0.5}),
    Row(analysis.signal_and_noise, "D labels c", "nn"),
    Row(analysis.accuracy_by_degree, "degrees D", "..."),
    Row(analysis.silhouette, "H labels", "."),
    Row(analysis.principal_plane, "H", "?"),  # two directions may have the same variance
    Row(analysis.stationary, "H A", "n"),
    Row(analysis.lazy_walk, "H A", "n", call=lambda x, A: analysis.lazy_walk(x, A, 2)[-1]),
    Row(analysis.paper_bound, "H unweighted", ".", {"steps": 2}),
    Row(analysis.sharp_bound, "H A", ".", {"steps": 2}),
    Row(analysis.node_errors, "degrees A", "nnn", {"steps": 2}),
    Row(analysis.subspace_distance, "H A", "."),
    Row(analysis.oono_suzuki_bound, "H A W", ".",
        call=lambda H, A, W: analysis.oono_suzuki_bound(H, A, [W, W])),
    Row(analysis.in_powers_of_p, "weights", "."),
    Row(analysis.polynomial_gcnii, "c", "." * 7, call=lambda c: analysis.polynomial_gcnii(c)[1]),
    *[Row(f, "lam", ".", {"steps": 3})
      for f in (analysis.gcn_filter, analysis.lazy_filter, analysis.appnp_filter)],
    Row(analysis.mixed_order_filter, "lam", ".", {"order": 2}),
    Row(analysis.ppnp_filter, "lam", "."),
    Row(analysis.gcnii_filter, "lam c", "."),
    Row(analysis.apply_filter, "H A", "n", {"response": np.exp}),
    *[Row(f, "H A", ".") for f in (analysis.dirichlet_energy, analysis.rayleigh_quotient)],
    *[Row(f, "H", ".") for f in (analysis.numerical_rank, analysis.effective_rank, analysis.qms)],
    Row(analysis.qms_per_node, "H nodes", "."),
    Row(analysis.mad, "H D", ".", {"hops": (1, 2)}),
    Row(analysis.madgap, "H D", ".", {"near": 1, "remote": 2}),
    Row(analysis.effective_resistance, "A pairs", "."),
    Row(analysis.rewire, "A", "?", {"edges": 1}),  # a tie goes to the lowest numbers
    Row(analysis.components, "D", "?" * 9),  # likewise
    Row(analysis.largest_component, "D", "?"),
    Row(layout, "D", "?", {"steps": 2}),  # it starts from random places
    Row(analysis.laplacian, "A", "g"),
    *[Row(f, "A", ".") for f in (analysis.spectrum, analysis.spectral_gap)],
    Row(analysis.smoothing_rate, "A", "."),
    Row(analysis.eigenpairs, "A", ".g", call=projector),
    Row(analysis.fourier, "H S", "."),
    Row(analysis.inverse_fourier, "W H", "n"),
    Row(deep_linear.product_loss, "Ms | Sigma=W T=V", ".."),
    Row(deep_linear.hardt_ma_bound, "Ms | Sigma=W T=V", "."),
    Row(deep_linear.descend, "Ms | Sigma=W T=V", "..", {"lr": 0.125, "steps": 1}),
    Row(deep_linear.tuned_descent, "Ms | T=V", "..", {"steps": 1}),
    Row(deep_linear.conditioning, "x | P=D", ".", {"alpha": 0.5, "layers": 2}),
]
# fmt: on

BASES_AND_RESULTS = """
    Model Base Stack Decoupled MixedStack JumpingKnowledge
    Bits DegreeBins Estimate NodeErrors Trace
"""
TAKE_NO_ARRAY = """
    glorot_uniform glorot_normal fan_in_uniform fan_out_uniform ignore layer_sizes reach_of
    takes_rows check_settings require_room must_converge build is_stateless name_of random_problem
    sharing_products
"""
# Each is a step of a function in the table, which hands it arrays that are in order already.
INNER_STEPS = """
    positive_part row_maxima add_rows rows_at dot_rows largest_in_row keep_mask checksums factorise
    lowest_eigenpairs as_rows rescaled norm largest_singular_values direct_solver iterative_solver
    hops_from_one_end undirected take_rows as_distinct_rows iterate steps anderson length
    across_cores Shared product_in_blocks
"""
