import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from minignn.graph import from_edges

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def path_graph():
    """The graph 0 - 1 - 2."""
    return from_edges([(0, 1), (1, 2)], 3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def benchmarks():
    """The folder of downloaded benchmarks. Tests never download them."""
    folder = os.environ.get("MINIGNN_DATA")
    if not folder or not all((Path(folder) / part).is_dir() for part in ("planetoid", "geom-gcn")):
        pytest.skip("needs the Planetoid and Geom-GCN files in $MINIGNN_DATA")
    return Path(folder)
