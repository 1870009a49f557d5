import numpy as np
import pytest

from minignn import InputError
from minignn.analysis import components, homophily
from minignn.datasets import generators
from minignn.graph import is_symmetric


@pytest.mark.parametrize(
    ("A", "degrees"),
    [
        (generators.path(1), [0]),
        (generators.path(4), [1, 2, 2, 1]),
        (generators.cycle(4), [2, 2, 2, 2]),
        (generators.grid(2, 3), [2, 3, 2, 2, 3, 2]),
        (generators.star(4), [3, 1, 1, 1]),
        (generators.barbell(3), [2, 2, 3, 3, 2, 2]),
        (generators.barbell(3, 2), [2, 2, 3, 2, 2, 3, 2, 2]),
    ],
)
def test_shapes(A, degrees):
    assert A.sum(axis=1).tolist() == degrees
    assert is_symmetric(A)
    assert len(components(A)) == 1


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_block_model_has_the_homophily_and_degree_asked_for(share):
    data = generators.block_model(50_001, 4, degree=6, homophily=share, features=2)
    assert homophily(data.adjacency, data.labels) == pytest.approx(share, abs=0.01)
    assert data.adjacency.nnz / data.n_nodes == pytest.approx(6, rel=0.01)


def test_a_block_models_features_carry_the_signal():
    data = generators.block_model(6000, signal=2)
    assert np.linalg.norm(data.features[data.labels == 1].mean(axis=0)) == pytest.approx(2, abs=0.1)


def test_the_seed_decides_the_graph():
    first, again, other = (generators.block_model(seed=s).fingerprint() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("options", [{"n": 3}, {"classes": 1}, {"homophily": 2}, {"degree": -1}])
def test_an_impossible_block_model_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        generators.block_model(**options)
