from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from minignn.datasets import load
from minignn.experiments.figures import identity_trains


@pytest.fixture(autouse=True)
def two_seeds(monkeypatch):
    monkeypatch.setattr(identity_trains, "SEEDS", 2)


@pytest.mark.slow
def test_the_title_counts_the_runs_that_are_drawn():
    fig = identity_trains.draw(load("karate"), depths=(8,), steps=250)
    left, _, right = fig.axes
    below = [line.get_color() for line in left.lines if line.get_ydata()[-1] < 1e-3]
    identity, random, reflected = (below.count(line.get_color()) for line in left.lines[:3])
    assert identity > random == reflected == 0
    counts = f"{identity} of 2 runs train from the identity, 0 from random entries, and 0 from"
    assert counts in fig.get_suptitle()
    kept, ruined = (line.get_ydata() for line in right.lines)
    assert kept[-1] < 361 * kept[0] and ruined[-1] > 1e12


def test_nothing_is_said_to_train_in_two_steps_and_a_complete_graph_is_drawn():
    complete = replace(load("karate"), adjacency=sp.csr_array(1 - np.eye(34)))
    fig = identity_trains.draw(complete, depths=(2, 4), steps=2)
    assert "0 of 2 runs train" in fig.get_suptitle()
    assert fig.axes[2].lines[1].get_ydata()[-1] == identity_trains.LARGEST_CONDITION
