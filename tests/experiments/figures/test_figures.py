import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import InputError, fit, plots
from minignn.datasets import generators, load
from minignn.experiments.figures import (
    FIGURES,
    best_depth,
    degree,
    graph_lasso,
    identity_mapping,
    ista,
    karate,
    memory,
    oono_suzuki,
    polynomials,
    smoothing,
    soft_threshold,
)
from minignn.experiments.figures.subgraph import connected_part

SHORT = {
    "smoothing": lambda data: smoothing.draw(data, depths=(2, 4), seeds=2, epochs=2, workers=1),
    "identity-mapping": lambda data: identity_mapping.draw(data, layers=4, epochs=2),
    "best-depth": lambda data: best_depth.draw(data, block_nodes=40),
    "identity-trains": lambda data: FIGURES["identity-trains"].draw(data, depths=(2, 4), steps=2),
    "ista": lambda data: ista.draw(updates=5),
    "memory": lambda data: memory.draw(data, depths=(4, 16)),
}


@pytest.fixture(scope="module")
def awkward():
    """Directed, weighted and disconnected, with a name that is not valid as a formula."""
    data = generators.block_model(40, degree=2)
    return replace(data, adjacency=2.5 * sp.triu(data.adjacency), name=r"$\what$")


# Matplotlib 3.10.0 itself calls pyparsing by names that are deprecated.
@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore:.* deprecated( -|,) use :DeprecationWarning")
@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_draws_on_an_awkward_graph(name, awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(karate, "SEEDS", 3)
    monkeypatch.setattr(degree, "FEWEST", 3)  # the graph has only 40 nodes
    fig = SHORT.get(name, FIGURES[name].draw)(awkward)
    plots.save(fig, tmp_path / "figure.png", dpi=30)
    assert fig.get_suptitle() and "nan" not in fig.get_suptitle()
    assert all(ax.has_data() for ax in fig.axes if ax.axison)
    assert all(ax.get_xlabel() or ax.get_title() for ax in fig.axes if ax.axison)


@pytest.mark.parametrize(
    ("name", "owner", "function", "spoil", "finding"),
    [
        ("soft-threshold", soft_threshold, "relu", lambda out: (2 * out[0], out[1]), "is two"),
        ("polynomials", polynomials.analysis, "fourier", lambda out: 2 * out, "applies"),
        ("oono-suzuki", oono_suzuki.analysis, "oono_suzuki_bound", lambda out: out / 2, "under"),
        ("graph-lasso", graph_lasso, "graph_lasso_step", lambda out: 1.5 * out, "lowers"),
    ],
)
def test_a_title_drops_its_finding_when_the_numbers_do(
    name, owner, function, spoil, finding, monkeypatch
):
    data, right = load("karate"), getattr(owner, function)
    assert finding in FIGURES[name].draw(data).get_suptitle()
    monkeypatch.setattr(owner, function, lambda *args, **options: spoil(right(*args, **options)))
    assert finding not in FIGURES[name].draw(data).get_suptitle()


def test_the_graph_lasso_makes_zeros_only_with_a_threshold():
    axes = FIGURES["graph-lasso"].draw(None).axes
    zeros, control = (line.get_ydata() for line in axes[5].lines)
    assert zeros[0] == 0 < zeros[-1] < 34 and not control.any()
    assert len(axes[4].collections[-1].get_offsets()) == zeros[-1]  # the crosses


def test_memory_grows_with_depth_and_less_with_checkpoints():
    ax = memory.draw(generators.block_model(500), depths=(4, 64)).axes[0]
    plain, checkpointed, implicit = (line.get_ydata() for line in ax.lines)
    assert plain[1] > 5 * plain[0] and implicit[1] < checkpointed[1] < plain[1] / 2


def test_a_title_is_computed_from_the_default_graph():
    title = FIGURES["polynomials"].draw(None).get_suptitle()
    assert float(title.split()[-1]) < 1e-10


def test_the_lazy_walk_stays_under_the_bounds_drawn():
    ax = FIGURES["lazy-walk"].draw(load("karate")).axes[0]
    sharp, error, worst, paper = (line.get_ydata() for line in ax.lines)
    assert (error <= sharp + 1e-12).all()
    assert (worst <= paper).all()


def test_the_smoothing_figure_shows_the_mean_and_the_range_of_its_seeds():
    data, model = load("karate"), replace(smoothing.MODELS["gcn"], layers=4, epochs=2)
    scores = [100 * fit(model, data, seed=seed).test_score for seed in range(3)]
    ax = smoothing.draw(data, depths=(2, 4), seeds=3, epochs=2, workers=1).axes[0]
    band = [y for x, y in ax.collections[0].get_paths()[0].vertices if x == 4]
    assert ax.lines[0].get_ydata()[1] == pytest.approx(np.mean(scores))
    assert min(band) == min(scores) < max(scores) == max(band)


def test_the_gallery_shows_every_figure():
    docs = Path(__file__).parents[3] / "docs"
    linked = set(re.findall(r"\]\(figures/(.*?)\.png\)", (docs / "gallery.md").read_text("utf-8")))
    assert linked == {*FIGURES, "demo"} - {"degree"}  # which is with the reproduction
    assert "(figures/degree.png)" in (docs / "reproduction.md").read_text("utf-8")


def test_a_part_says_what_it_left_out(awkward):
    assert connected_part(awkward).name.startswith("the largest component of undirected")
    nodes, A, name = connected_part(load("karate"), 10)
    assert (len(nodes), A.shape, name) == (10, (10, 10), "a 10-node part of karate")


def test_a_graph_that_cannot_be_drawn_is_refused(awkward):
    with pytest.raises(InputError, match="no edges"):
        FIGURES["spectrum"].draw(replace(awkward, adjacency=sp.csr_array((40, 40))))
    with pytest.raises(InputError, match="two classes"):
        FIGURES["karate"].draw(replace(awkward, labels=np.full(40, -1), splits=()))


def test_listing_the_figures_does_not_load_matplotlib():
    code = "import sys, minignn.experiments.figures; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
