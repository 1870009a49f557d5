import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from minignn import InputError, plots


@pytest.fixture
def ax():
    return plots.figure()[1][0]


def test_no_two_listed_models_share_a_colour():
    assert len(set(plots.COLOURS.values())) == len(plots.COLOURS)


def test_a_model_that_is_not_listed_is_drawn_under_its_own_name():
    assert plots.look("both", 2) == {"label": "both", "color": plots.PALETTE[2], "marker": "^"}


def test_lines_against_depth(ax):
    series = {"mine": [1, 2, 3], "gcn": [3, 2, 1]}
    assert plots.against_depth([2, 4, 8], series, spread={"gcn": [1, 1, 1]}, ax=ax) is ax
    assert ax.lines[1].get_color() == plots.COLOURS["gcn"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["mine", "GCN"]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["2", "4", "8"]
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (0, 4)


def test_degree_bins_are_named_by_their_range(ax):
    plots.degree_bins([0, 1, 4], {"gcn": [1, 2, 3]}, ax=ax)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["0", "1", "4–7"]


def test_plotting_leaves_the_users_settings_alone():
    pyplot.close(pyplot.figure())  # the first figure settles the backend
    before = dict(matplotlib.rcParams)
    ax = plots.spectra({"path": [0, 0.5, 7 / 6]})
    pyplot.close(ax.figure)
    assert ax.lines[0].get_ydata().sum() == 3
    assert dict(matplotlib.rcParams) == before


def test_names_stay_text(ax, tmp_path):
    names = [r"$\nonsense$", "_hidden"]
    plots.embedding(np.eye(2), np.arange(2), ax=ax, class_names=names, title="$5 to $10")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        svg = plots.save(ax, tmp_path / "names.svg").read_text(encoding="utf-8")
    assert all(f">{name}</text>" in svg for name in [*names, "$5 to $10"])


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_file_name_chooses_the_format(ax, tmp_path, suffix, start):
    assert plots.save(ax, tmp_path / "new" / f"a.{suffix}").read_bytes().startswith(start)
    with pytest.raises(InputError, match=".svg"):
        plots.save(ax, tmp_path / "a.doc")


def test_a_figure_that_fails_while_it_is_written_leaves_the_old_file(ax, tmp_path):
    path = plots.save(ax, tmp_path / "a.svg")
    before = path.read_bytes()
    ax.set_title(r"$\nonsense$")  # Matplotlib finds out only once it has opened the file
    with pytest.raises(ValueError, match="nonsense"):
        plots.save(ax, path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
