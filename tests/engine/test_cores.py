"""A product in blocks is the plain product, whoever computes the blocks."""

import threading
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minignn
from minignn import engine
from minignn.engine import cores
from minignn.errors import Diverged
from minignn.gradcheck.strategies import operators, seeds, shares, widths
from minignn.models import GCNII
from minignn.models.gcnii_star import gcnii_star_convolution
from tests.engine.verifying import normals, verify


def tiny_blocks():
    """So that the products of a test are cut up as large ones are."""
    return patch.object(cores, "BLOCK_WORK", 1)


@given(st.integers(0, 70), st.integers(0, 70), widths, st.integers(1, 3), seeds)
def test_a_product_in_blocks_is_the_product(rows, inner, columns, threads, seed):
    A, B = normals(seed, (rows, inner), (inner, columns))
    with tiny_blocks(), cores.sharing_products(threads):
        assert_allclose(cores.product_in_blocks(A, B), A @ B, atol=1e-12)


@given(operators(), widths, shares, seeds)
def test_ops_that_share_their_products_keep_their_values_and_gradients(P, d, share, seed):
    n = P.shape[0]
    H, H0, U, V, b = normals(seed, (n, d), (n, d), (d, d), (d, d), d)
    PH = P @ H
    star = 0.9 * (PH + share * (PH @ U - PH)) + 0.1 * (H0 + share * (H0 @ V - H0))
    with tiny_blocks(), cores.sharing_products(2):
        verify(engine.linear, H @ U + b, H, U, b)
        verify(engine.identity_map, H + share * (H @ U - H), H, U, beta=share)
        verify(gcnii_star_convolution, star, H, H0, np.vstack([U, V]), P=P, alpha=0.1, beta=share)


@pytest.mark.parametrize("name", ["gcn", "gcnii", "gcnii-star"])
def test_the_cores_change_no_digit_of_a_run_and_leave_plain_arrays(name):
    model, data = minignn.models.build(name, layers=3), minignn.datasets.load("karate")
    with tiny_blocks(), patch("os.cpu_count", return_value=4):
        shared, alone = (minignn.fit(model, data, epochs=3, threads=n) for n in (None, 1))
    uncut = minignn.fit(model, data, epochs=3)
    for key, W in shared.params.items():
        assert type(W) is np.ndarray
        assert_array_equal(W, alone.params[key])
        assert_allclose(W, uncut.params[key], atol=1e-4)


@pytest.mark.parametrize("threads, is_shared", [(None, True), (1, False), (2, False)])
def test_products_go_to_other_threads_unless_threads_is_given(threads, is_shared):
    seen, plain = set(), np.matmul

    def matmul(*arrays, **options):
        seen.add(threading.current_thread())
        return plain(*arrays, **options)

    data = minignn.datasets.load("karate")
    with tiny_blocks(), patch("os.cpu_count", return_value=2), patch("numpy.matmul", matmul):
        minignn.fit(GCNII(layers=2), data, epochs=1, threads=threads)
    assert seen and bool(seen - {threading.current_thread()}) == is_shared


@pytest.mark.filterwarnings("error")
def test_an_overflow_in_another_thread_is_reported_once_by_fit():
    data = minignn.datasets.load("karate")
    with tiny_blocks(), patch("os.cpu_count", return_value=2), pytest.raises(Diverged):
        minignn.fit(GCNII(layers=4), data, epochs=5, lr=1e30)
