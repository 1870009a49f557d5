"""A cell is read the same way wherever it stands, and a doubtful one is never guessed at."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minignn import InputError
from minignn.datasets import from_arrays
from minignn.datasets.readers.layout import Layout
from minignn.datasets.summary import summarise


@pytest.mark.slow
@pytest.mark.parametrize(
    ("above", "below", "categories"),
    [
        (["01", "02"], ["01", "red", "red", "blue", "blue"], ["01", "02", "blue", "red"]),
        (["TRUE", "FALSE"], ["maybe"], ["false", "maybe", "true"]),
        (["TRUE", "FALSE"], ["2", "3"], None),
        (["TRUE", "FALSE"], [""], None),
    ],
)
def test_a_column_is_read_alike_in_a_narrow_and_a_wide_table(read, above, below, categories):
    """At 1,100 columns, pandas chooses types for 512 rows at a time."""
    cells = [*np.resize(above, 520), *np.resize(below, 880)]

    def with_columns(more):
        header = "id,c" + "".join(f",x{j}" for j in range(more))
        rows = "".join(f"\nn{i},{cell}" + ",0" * more for i, cell in enumerate(cells))
        return read("n0 n1\n", header + rows, features="c")

    narrow, wide = with_columns(1), with_columns(1098)
    assert wide.recipe.categories.get("c") == categories
    assert (wide.recipe, wide.fingerprint()) == (narrow.recipe, narrow.fingerprint())


@pytest.mark.parametrize(
    ("above", "more"), [(4, 1), pytest.param(4, 2000, marks=pytest.mark.slow), (200, 1)]
)
@pytest.mark.parametrize(("thousands", "decimal"), [("1.200", "0,25"), ("1,200", "0.25")])
def test_the_decimal_mark_is_found_however_long_or_wide_the_table(
    read, above, more, thousands, decimal
):
    header = "id;a;b" + "".join(f";x{j}" for j in range(more))
    cells = [f"{thousands};1"] * above + [f"1200;{decimal}"]
    rows = "".join(f"\nn{i};{pair}" + ";0" * more for i, pair in enumerate(cells))
    assert read("n0 n1\n", header + rows, features="a").recipe.mean == [1200]


@pytest.mark.parametrize("stem", ["a" * 7, "a" * 8, "a" * 14, "a" * 15, "a" * 16, "é" * 7, "é" * 8])
@pytest.mark.parametrize("rows_above", [0, 100])
def test_ids_of_any_length_stay_whole_and_apart(read, edges_of, stem, rows_above):
    pairs = [("p", "q")] * rows_above + [(stem + "é", stem + "è"), (stem + "x", stem + "y")]
    pairs += [("b" + stem[1:] + "x", stem + "x"), ("NA", "null"), ("007", "7")]
    text = "source,target\n" + "".join(f"{a},{b}\n" for a, b in pairs)
    assert set(edges_of(read(text, directed=True))) == set(pairs)


LINES = ["1,2", "a,b", "_c,d", "", ",", " e,f", "% c", "//", "--", "(2 rows)", "1,2 # c", "h,h"]


@given(st.lists(st.sampled_from(LINES[:3]) | st.sampled_from(LINES)), st.booleans())
def test_the_shortcut_for_plain_files_keeps_the_same_rows(lines, has_last_newline):
    content = "\n".join(["title", "h,h", *lines] + [""] * has_last_newline).encode()
    layout = Layout(header_line="h,h\n", start=3)
    rows = {number: text for number, text in layout.rows(content) if number >= 3}
    data, numbers = layout.data(content)
    assert (data.decode(), numbers.tolist()) == ("".join(rows.values()), list(rows))


@pytest.mark.parametrize("minus", ["-", "–"])
def test_a_minus_beside_a_plus_is_not_taken_for_no_label(read, minus):
    nodes = f"id,sign\na,+\nb,{minus}\nc,0\nd,\n"
    with pytest.raises(InputError, match=f"line 3: '{minus}' could be a class or a missing label"):
        read("a b\n", nodes, label="sign")
    with pytest.raises(InputError, match="could be a class"):
        from_arrays([(0, 1)], labels=["+", minus, "0"])
    three = read("a b\n", nodes, label="sign", unlabelled=[])
    assert set(three.class_names) == {"+", minus, "0"} and three.labelled.sum() == 3
    assert read("a b\n", nodes, label="sign", unlabelled=[minus]).class_names == ["+", "0"]
    words = nodes.replace("+", "up")
    assert read("a b\n", words, label="sign").class_names == ["0", "up"]


@pytest.mark.parametrize(
    ("rows", "name"),
    [("a,,x\nb,,y\n", "age"), ("a,NA,x\nb,?,y\n", "age"), ("a,1,\nb,2,\n", "town")],
)
def test_a_wholly_empty_column_is_refused_in_a_graph_to_predict_on(read, rows, name):
    recipe = read("a b\n", "id,age,town\na,1,x\nb,5,y\nc,3,x\nd,7,y\n").recipe
    with pytest.raises(InputError, match=f"nodes.txt: {name} is empty"):
        read("a b\n", "id,age,town\n" + rows, like=recipe)
    assert read("a b\n", "id,age,town\na,,x\nb,2,\n", like=recipe).n_nodes == 2


@pytest.mark.parametrize(
    ("edges", "nodes", "options"),
    [
        ("a b x y\nb c x\nc d y x z\nd a x\n", None, {"ends": (1, 2)}),
        ("1,2,5\n2,3\n3,4,5,6\n", None, {"ends": (1, 2)}),
        ("n1 n2\nn2 n3\n", "n1,x\nn2,x,y\nn3,y\n", {"label": 2}),
    ],
)
def test_uneven_rows_are_refused_with_the_cause_alone(read, edges, nodes, options):
    with pytest.raises(InputError, match=r"line \d: \d cells where \d were expected") as refusal:
        read(edges, nodes, **options)
    assert "adj" not in str(refusal.value).partition(", line")[2]


@pytest.mark.parametrize("separator", [" ", ","])
@pytest.mark.parametrize("names", ["1 2 3 4 5 6 7 8 9", "ann bob cat dan eve fay gus hal ian"])
def test_edges_with_any_number_of_tags_are_read_rightly_or_refused(
    read, edges_of, names, separator
):
    rng = np.random.default_rng(0)
    for _ in range(10):
        pairs = [tuple(rng.choice(names.split(), 2, replace=False)) for _ in range(8)]
        rows = [[*pair, *rng.choice(["x", "y", "z"], rng.integers(4))] for pair in pairs]
        text = "".join(separator.join(row) + "\n" for row in rows)
        try:
            assert set(edges_of(read(text, ends=(1, 2), directed=True))) == set(pairs), text
        except InputError as refusal:
            assert "adjlist" not in str(refusal)


def test_an_uneven_first_edge_is_not_taken_for_a_title(read):
    with pytest.raises(InputError, match="line 1.*may not be a title"):
        read("jo cat x y\neve cat x\ncat bob y x z\nhal bob\nian gus x z y\n", ends=(1, 2))


@pytest.mark.parametrize(
    ("text", "directed", "edges"),
    [("1 2\n2 1\n2 3\n", True, 3), ("1 2\n2 1\n2 3\n", False, 2), ("1 2\n2 1\n", True, 2)],
)
def test_each_direction_is_an_edge_of_a_directed_graph(read, text, directed, edges):
    facts = summarise(read(text, directed=directed))
    assert (facts["edges"], facts["directed"], facts["components"]) == (edges, directed, 1)
