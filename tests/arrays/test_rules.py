"""The rules for arrays in docs/architecture.md, for every function in the table."""

import pickle
import pkgutil
from collections import Counter
from importlib import import_module
from zlib import crc32

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minignn import InputError, analysis, engine, graph, models
from minignn.errors import ShapeError
from minignn.gradcheck.strategies import seeds
from minignn.gradcheck.tracing.values import is_pair, leaves
from tests.arrays.table import BASES_AND_RESULTS, INNER_STEPS, ROWS, TAKE_NO_ARRAY, inputs

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # for np.matrix
REFUSALS = (InputError, ShapeError)
every_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def dense(A):
    return A.toarray() if sp.issparse(A) else np.asarray(A)


def scrambled(A):
    """The same matrix, with each row's entries in reverse order and each stored as two."""
    A = sp.csr_array(A)
    ends = zip(A.indptr[:-1], A.indptr[1:], strict=True)
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in ends]).repeat(2)
    parts = np.where(np.arange(len(order)) % 2, A.data[order] - 1, 1).astype(A.dtype)
    return sp.csr_array((parts, A.indices[order], 2 * A.indptr), shape=A.shape)


def as_from_networkx(A):
    """Integers, with 64-bit indices."""
    A = sp.csr_array(A).astype(np.int64)
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    return A


def with_stored_zeros(A):
    """As after A.setdiag(0), or in a matrix that is stored as blocks."""
    return sp.bsr_array(dense(A), blocksize=(1, A.shape[1]))


MATRIX_FORMS = [
    *(sp.csr_matrix, sp.csc_array, sp.coo_matrix, sp.lil_array, sp.dia_array, sp.dok_array),
    *(scrambled, as_from_networkx, with_stored_zeros, dense),
    lambda A: np.asmatrix(dense(A)),
]


def as_list(A):
    return dense(A).tolist()


class Trial:
    """A row, with its arguments drawn."""

    def __init__(self, row, seed, n, d):
        drawn, (by_position, _, by_keyword) = inputs(seed, n, d), row.arrays.partition("|")
        self.row, self.n, self.rng = row, n, np.random.default_rng(seed)
        self.positional, self.pattern = by_position.split(), drawn["D"][1]
        self.keywords = {x.partition("=")[0]: x.rpartition("=")[2] for x in by_keyword.split()}
        names = [*self.positional, *self.keywords.values()]
        self.kinds = {name: drawn[name][0] for name in names}
        self.arrays = {name: drawn[name][1] for name in names}
        self.varied = [
            k for k in names if np.ndim(self.arrays[k]) and k not in row.as_given.split()
        ]
        self.floats = [name for name in self.varied if self.arrays[name].dtype.kind == "f"]
        self.expected = self.run({})

    def run(self, changes, upstream=lambda dZ: dZ, order=None):
        """The output and the gradients. No argument may change, or share memory with them."""
        arrays = self.arrays | changes
        before = [stored(A) for A in arrays.values()]
        keywords = {keyword: arrays[name] for keyword, name in self.keywords.items()}
        call = self.row.call or self.row.function
        result = call(*map(arrays.get, self.positional), **keywords, **self.row.settings)
        passed = list(arrays.values())
        if is_pair(result):
            Z, backward = result
            dZ = (np.arange(np.prod(Z.shape, dtype=int)).reshape(Z.shape) + 1) % 3
            dZ = self.renumbered(dZ, self.row.results[0], order).astype(Z.dtype)
            passed.append(upstream(dZ) if dZ.ndim else dZ)
            before.append(stored(passed[-1]))
            result = Z, backward(passed[-1])
        results = [value for _, value in leaves(result)]
        assert [stored(A) for A in passed] == before
        if not self.row.hands_on:
            theirs = [part for A in passed for part in buffers(A)]
            ours = [part for A in results for part in buffers(A)]
            assert not any(np.may_share_memory(a, b) for a in ours for b in theirs)
        return results

    def renumbered(self, value, kind, order):
        """`value` in the graph whose node k is node order[k]."""
        if order is None or kind in ".?":
            return value
        if kind == "g":
            moved = dense(value)[order][:, order]
            return sp.csr_array(moved) if sp.issparse(value) else moved
        if kind == "e":
            numbers = graph.with_entries(self.pattern, np.arange(self.pattern.nnz) + 1)
            return value[self.renumbered(numbers, "g", order).data.astype(int) - 1]
        return np.argsort(order)[value] if kind == "i" else value[order]


def buffers(A):
    if sp.issparse(A):
        parts = [getattr(A, name, None) for name in ("data", "indices", "indptr")]
        return [part for part in parts if isinstance(part, np.ndarray)]
    return [A] if isinstance(A, np.ndarray) else []


def stored(A):
    return pickle.dumps(buffers(A) or A)


def assert_same(results, expected, tol=1e-6):
    assert len(results) == len(expected)
    for A, B in zip(results, expected, strict=True):
        if A is not None:  # a sparse H is data, and gets no gradient
            assert not isinstance(A, np.matrix | sp.spmatrix | list)
            A, B = dense(A), dense(B)
            assert A.shape == B.shape and A.dtype.kind == B.dtype.kind
            scale = np.abs(B[np.isfinite(B)] * 1.0).max(initial=1)
            if not (np.abs(np.nan_to_num(A * 1.0) - np.nan_to_num(B * 1.0)) <= tol * scale).all():
                assert_allclose(A, B, rtol=0, atol=tol * scale)
            assert (np.isnan(A) == np.isnan(B)).all()


def integers_and_booleans_give_what_floats_give(trial, choose):
    def as_int64(A):
        return A.astype(np.int64)

    def as_uint8(A):  # large enough for a sum to overflow
        return (abs(A) * 50).astype(np.uint8)

    def as_bool(A):
        return A.astype(bool)

    for convert in choose([as_int64, as_uint8, as_bool]):
        for names in choose([trial.floats, *([name] for name in trial.floats)]):
            whole = {name: convert(trial.arrays[name]) for name in names}
            copies = {name: A.astype(float) for name, A in whole.items()}
            try:
                expected = trial.run(copies, lambda dZ, f=convert: f(dZ).astype(float))
            except REFUSALS:  # as when labels of 1 have become 50
                with pytest.raises(REFUSALS):
                    trial.run(whole)
            else:
                assert_same(trial.run(whole, convert), expected)


def float32_stays_float32(trial, choose):
    single = {
        k: A.astype(np.float32) for k, A in trial.arrays.items() if np.ndim(A) and A.dtype == float
    }
    for A in [] if trial.row.is_float64 else trial.run(single):
        assert not hasattr(A, "dtype") or A.dtype.kind != "f" or A.dtype == np.float32
    for A in trial.run(single) if trial.row.is_float64 else []:
        assert dense(A).dtype.kind in "fi"


def the_form_of_an_array_changes_nothing(trial, choose):
    for name in trial.varied:
        A = trial.arrays[name]
        is_matrix = A.ndim == 2 and name in trial.floats
        for form in choose([as_list, *MATRIX_FORMS] if is_matrix else [as_list]):
            if (
                trial.row.takes_csr
                and sp.issparse(A)
                and form not in (sp.csr_matrix, as_from_networkx)
            ):
                with pytest.raises(InputError, match="csr_array|sum_duplicates"):
                    trial.run({name: form(A)})
            else:
                assert_same(trial.run({name: form(A)}), trial.expected)
    for form in (as_list, lambda dZ: np.asmatrix(dZ) if dZ.ndim == 2 else dZ):
        assert_same(trial.run({}, upstream=form), trial.expected)


def renumbering_the_nodes_renumbers_the_results(trial, choose):
    order = trial.rng.permutation(trial.n)
    moved = {k: trial.renumbered(A, trial.kinds[k], order) for k, A in trial.arrays.items()}
    results = trial.run(moved, order=order)
    assert len(results) <= len(trial.row.results)
    for A, B, kind in zip(results, trial.expected, trial.row.results, strict=False):
        B = trial.renumbered(B, kind, order)
        if kind != "?":
            assert_same([A], [np.sort(B) if kind == "i" else B])


def a_vector_is_a_column_or_is_refused(trial, choose):
    columns = [name for name in trial.varied if trial.arrays[name].shape[1:] == (1,)]
    for names in choose([columns, *([name] for name in columns)]):
        try:
            results = trial.run({name: trial.arrays[name][:, 0] for name in names})
        except REFUSALS as refusal:
            assert "\n" not in str(refusal)
        else:
            assert_same(*([dense(A).ravel() for A in x] for x in (results, trial.expected)))


def an_array_with_a_row_too_few_is_refused(trial, choose):
    on_graph = [name for name in trial.varied if trial.kinds[name] in "neg"]
    if len(on_graph) > 1 and trial.row.function is not models.MLP:
        for name in choose([name for name in on_graph if trial.kinds[name] != "g"]):
            with pytest.raises(REFUSALS):
                trial.run({name: trial.arrays[name][:-1]})


RULES = [
    integers_and_booleans_give_what_floats_give,
    float32_stays_float32,
    the_form_of_an_array_changes_nothing,
    renumbering_the_nodes_renumbers_the_results,
    an_array_with_a_row_too_few_is_refused,
]


@every_row
def test_each_rule_on_one_example(row):
    """Each row tries one choice of type or form, and different rows try different ones."""
    number = crc32(row.name.encode())  # so that a new row changes no other's example

    def choose(options):
        return options and [options[number % len(options)]]

    trial = Trial(row, seed=number, n=5, d=2)
    for rule in RULES:
        rule(trial, choose)


@pytest.mark.parametrize(
    "name", ["soft_threshold", "mixed_order", "chebyshev", "pagerank", "LISTA", "normalise_edges"]
)
def test_every_type_of_integer(name):
    (row,) = [row for row in ROWS if row.name == name]
    integers_and_booleans_give_what_floats_give(Trial(row, seed=0, n=5, d=2), list)


@pytest.mark.slow
@every_row
@given(seeds, st.integers(3, 8), st.integers(1, 3), st.randoms(use_true_random=True))
def test_each_rule(row, seed, n, d, random):
    def choose(options):
        return random.sample(options, min(len(options), 2))

    trial = Trial(row, seed, n, d)
    for rule in [*RULES, a_vector_is_a_column_or_is_refused]:
        rule(trial, choose)


@pytest.mark.slow
@every_row
def test_every_type_and_form(row):
    for rule in RULES:
        rule(Trial(row, seed=0, n=5, d=2), list)
    a_vector_is_a_column_or_is_refused(Trial(row, seed=0, n=5, d=1), list)


def names_with_no_row():
    """The public functions and classes that the table neither tries nor excuses."""
    modules = [graph]
    for package in (engine, models, analysis):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules += [package, *(import_module(module.name) for module in found)]
    public = {
        value
        for module in modules
        for name, value in vars(module).items()
        if callable(value) and name[0] != "_"
        if getattr(value, "__module__", None) == module.__name__
    }
    untried = Counter(value.__name__ for value in public - {row.function for row in ROWS})
    return set(untried - Counter(f"{TAKE_NO_ARRAY} {INNER_STEPS} {BASES_AND_RESULTS}".split()))


def test_every_public_function_has_a_row():
    assert not names_with_no_row(), "add a row to tests/arrays/table.py"
    assert not {*engine.__all__, *analysis.__all__} & {*INNER_STEPS.split()}


@pytest.mark.parametrize("name", ["swish", "relu", "norm"])  # new; like a row's; like an excuse
@pytest.mark.parametrize("source", ["def {}(H): return H", "class {}: pass"])
def test_a_new_function_is_missed_until_it_has_a_row(source, name, monkeypatch):
    defined = {"__name__": graph.__name__}
    exec(source.format(name), defined)
    monkeypatch.setattr(graph, name, defined[name], raising=False)
    assert name in names_with_no_row()
