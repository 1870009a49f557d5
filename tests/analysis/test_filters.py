"""Each filter must equal what the model's own code does."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from minignn import analysis
from minignn.engine import mixed_order
from minignn.gradcheck.strategies import graphs
from minignn.graph import propagation_matrix
from minignn.models import APPNP, SGC
from minignn.models.gcnii import gcnii_convolution
from minignn.models.ppnp import pagerank
from minignn.models.resgcn import residual_convolution

I = np.eye(2)


def sgc(x, P):
    return SGC(layers=3).forward({"W": I}, x, P)[0]


def resgcn(x, P):
    for _ in range(3):
        x, _ = residual_convolution(x, I / 2, P=P)
    return x


def appnp(x, P):
    f_is_identity = {"W1": np.hstack([I, -I]), "W2": np.vstack([I, -I])}
    f_is_identity |= {"b1": np.zeros(4), "b2": np.zeros(2)}
    return APPNP(layers=3, alpha=0.2).forward(f_is_identity, x, P)[0]


def gcnii(x, P):
    h = x
    for w in (3, -2):
        h, _ = gcnii_convolution(h, x, w * I, P=P, alpha=0.2, beta=0.5)
    return h


@pytest.mark.parametrize(
    ("propagate", "response"),
    [
        (sgc, partial(analysis.gcn_filter, steps=3)),
        (resgcn, partial(analysis.lazy_filter, steps=3)),
        (appnp, partial(analysis.appnp_filter, steps=3, alpha=0.2)),
        (gcnii, partial(analysis.gcnii_filter, gains=[2, -0.5], alpha=0.2)),
        (lambda x, P: pagerank(x, P=P, alpha=0.1)[0], analysis.ppnp_filter),
        (
            lambda x, P: mixed_order(x, P=P, order=2)[0],
            partial(analysis.mixed_order_filter, order=2),
        ),
    ],
)
@given(A=graphs(directed=False))
def test_filtering_is_propagating(propagate, response, A):
    x = np.random.default_rng(0).standard_normal((A.shape[0], 2))
    expected = propagate(x, propagation_matrix(A))
    assert_allclose(analysis.apply_filter(x, A, response), expected, atol=1e-12)
