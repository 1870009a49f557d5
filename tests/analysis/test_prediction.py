import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import binom, norm

import minignn
from minignn import InputError
from minignn.analysis import expected_accuracy, prediction, signal_and_noise
from minignn.datasets import generators
from minignn.graph import propagation_matrix

PATH = propagation_matrix(generators.path(3))


@st.composite
def problems(draw):
    """A directed, weighted graph, labels with some unknown, and a few filters of any signs."""
    n, classes = draw(st.integers(2, 7)), draw(st.integers(2, 4))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    P = propagation_matrix(rng.exponential(size=(n, n)) * (rng.random((n, n)) < 0.4))
    labels = rng.permutation([classes - 1, *rng.integers(-1, classes, n - 1)])
    row = st.lists(st.sampled_from([0, 1, -1, 0.3]), min_size=4, max_size=4)
    return P, labels, np.array(draw(st.lists(row, min_size=1, max_size=3))), rng


def dense_filter(P, c):
    return sum(c_k * np.linalg.matrix_power(P.toarray(), k) for k, c_k in enumerate(c))


@pytest.mark.parametrize(
    ("labels", "coefficients", "expected"),
    [
        ((0, 0, 1), (1,), [0.760250] * 3),
        ((0, 0, 1), (0, 1), [0.840116, 0.638163, 0.540030]),
        ((0, 0, 1), (0, 0, 1), [0.770681, 0.684318, 0.454909]),
        ((0, 1, 2), (1,), [0.633702] * 3),
        ((0, 1, 2), (0, 0), [1 / 3] * 3),  # every class ties
        ((0, -1, 1), (1,), [0.760250, np.nan, 0.760250]),
    ],
)
def test_known_values_on_a_path(labels, coefficients, expected):
    accuracy = expected_accuracy(PATH, labels, coefficients, signal=1)
    np.testing.assert_allclose(accuracy, expected, atol=1e-6)


@settings(max_examples=30)
@given(problems(), st.floats(-1, 3))
def test_the_formula_meets_a_simulation(problem, signal):
    P, labels, filters, rng = problem
    draws, known, Y = 4000, labels >= 0, labels[:, None] == np.arange(labels.max() + 1)
    F = dense_filter(P, filters[0])
    Z = F @ (signal * Y + rng.standard_normal((draws, *Y.shape)))
    is_clear = np.linalg.norm(F, axis=1) > 1e-9  # in a row of zeros, argmax breaks no tie fairly
    right = (Z.argmax(axis=2) == labels).sum(axis=0)[known & is_clear]
    accuracy = expected_accuracy(P, labels, filters[0], signal=signal)
    low, high = binom.interval(1 - 1e-7, draws, accuracy[known & is_clear].clip(0, 1))
    assert np.all((low <= right) & (right <= high)) and np.isnan(accuracy[~known]).all()


@settings(max_examples=30)
@given(problems())
def test_each_row_of_coefficients_gives_its_own_filters_leads_and_noise(problem):
    P, labels, filters, _ = problem
    Y, known = labels[:, None] == np.arange(labels.max() + 1), labels >= 0
    for c, leads, noise in zip(filters, *signal_and_noise(P, labels, filters), strict=True):
        F = dense_filter(P, c)
        means, own = (F @ Y)[known], Y[known]
        expected = means[own][:, None] - means[~own].reshape(len(own), -1)
        np.testing.assert_allclose(leads[known], expected, atol=1e-12)
        np.testing.assert_allclose(noise, np.linalg.norm(F, axis=1), atol=1e-12)


@settings(max_examples=15)
@given(problems())
def test_renumbering_the_nodes_renumbers_the_result(problem):
    P, labels, filters, rng = problem
    filters, order = filters + [2, 0, 0, 0], rng.permutation(len(labels))
    expected = expected_accuracy(P, labels, filters, signal=1, nodes=order)
    renumbered = expected_accuracy(P[order][:, order], labels[order], filters, signal=1)
    np.testing.assert_allclose(renumbered, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [10, 300])
def test_the_sum_meets_the_integral_with_many_classes(classes):
    exact, _ = quad(lambda z: norm.pdf(z) * norm.cdf(z + 2.5) ** (classes - 1), -10, 10)
    ours = expected_accuracy(sp.eye(classes), range(classes), [1], signal=2.5, nodes=0)
    assert ours == pytest.approx([exact], abs=1e-6)


def test_every_form_of_the_input_gives_one_answer_and_is_left_as_it_was():
    A = generators.path(5).astype(int)
    M, labels, c = A @ A + 2 * sp.triu(A), np.array([0, 0, 1, 2, 1]), np.array([1, -1, 2])
    M = sp.csr_array((M.data[::-1], M.indices[::-1], M.nnz - M.indptr[::-1]))  # unsorted
    before = [array.copy() for array in (M.data, M.indices, labels, c)]
    expected = expected_accuracy(1.0 * M.toarray(), labels, 1.0 * c, signal=2.0)
    formats = (sp.coo_matrix, sp.csc_array, sp.lil_array, sp.dok_array, sp.dia_array)
    for P in [M, M.toarray().tolist(), *(form(M.toarray()) for form in formats)]:
        for y in (labels, labels.tolist(), labels.astype(np.uint8), 1.0 * labels):
            np.testing.assert_allclose(expected_accuracy(P, y, c, signal=2), expected)
    for nodes in ([1, 3], np.arange(5) % 2 == 1, slice(1, 4, 2), range(1, 4, 2)):
        chosen = expected_accuracy(M, labels, c, signal=2, nodes=nodes)
        np.testing.assert_allclose(chosen, expected[[1, 3]])
    assert expected_accuracy(M, labels, c, signal=2, nodes=[]).shape == (0,)
    assert all(map(np.array_equal, before, (M.data, M.indices, labels, c)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": np.ones((3, 2))}, "shape"),
        ({"P": np.full((3, 3), np.nan)}, "finite"),
        ({"P": 1e100 * PATH}, "too large"),
        ({"P": 1e-100 * PATH}, "too small"),
        ({"labels": [0, 1]}, "3 class numbers"),
        ({"labels": [0, 0.5, 1]}, "class numbers"),
        ({"labels": np.eye(3)}, "class numbers"),
        ({"labels": ["a", "a", "b"]}, "numbers"),
        ({"labels": [0, 0, -1]}, "two classes"),
        ({"coefficients": 2}, "a list"),
        ({"coefficients": []}, "a list"),
        ({"coefficients": [[1], [0, 1]]}, "equal length"),
        ({"signal": np.inf}, "one finite number"),
        ({"signal": [1, 2, 3]}, "one finite number"),
        ({"nodes": [3]}, "from 0 to 2"),
    ],
)
def test_bad_input_is_refused_in_one_line(change, message):
    given = {"P": PATH, "labels": [0, 0, 1], "coefficients": [0, 0, 1], "signal": 1} | change
    with pytest.raises(InputError, match=message) as error:
        expected_accuracy(**given)
    assert "\n" not in str(error.value)


def test_a_curve_takes_no_more_products_than_its_deepest_point():
    products = []

    class Counted:
        def __matmul__(self, H):
            products.append(1)
            return PATH @ H

    appnp = np.tril(np.tile(0.1 * 0.9 ** np.arange(9), (9, 1)), -1) + np.diag(0.9 ** np.arange(9))
    for filters in (np.eye(9), appnp):
        products.clear()
        assert len(list(prediction._filtered(Counted(), filters, np.eye(3)))) == 9
        assert len(products) == 8


def test_rows_come_in_blocks_and_no_square_matrix_is_formed():
    n = 3000
    P, labels = propagation_matrix(generators.cycle(n)), np.arange(n) % 2
    tracemalloc.start()
    _, noise = signal_and_noise(P, labels, [0, 1])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(noise, 3**-0.5)
    assert peak < 8 * n * n / 4


def test_nothing_that_chooses_a_model_uses_the_formula():
    """It reads the test nodes' labels. So only two figures, which choose nothing, may reach it."""
    package = Path(minignn.__file__).parent
    sources = {path: path.read_text("utf-8") for path in package.rglob("*.py")}

    def users(pattern):
        found = (path for path, text in sources.items() if re.search(pattern, text))
        return {path.relative_to(package).as_posix().removesuffix(".py") for path in found}

    figures = {f"experiments/figures/{n}" for n in ("best_depth", "degree", "propagated_scores")}
    defined_in = {"analysis/__init__", "analysis/prediction"}
    formula = r"\b(expected_accuracy|signal_and_noise)\b|analysis\.prediction"
    assert "analysis/prediction" in users(formula) <= defined_in | figures
    assert users(r"\b(best_depth|propagated_scores)\b|figures(\.| import .*)degree\b") <= figures
