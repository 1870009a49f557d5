"""Files of the kinds that people bring, each with its right answer."""

from pathlib import Path

import numpy as np
import pytest

from minignn import InputError, fit
from minignn.datasets import load
from minignn.datasets.summary import summarise
from minignn.models import MLP

FILES = Path(__file__).parent / "files"


def counts(data):
    return data.n_nodes, summarise(data)["edges"]


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "weights"),
    [
        ("adj_float.csv", 6, 6, {1}),
        ("adj_savetxt.txt", 6, 6, {1}),
        ("adj_corr.csv", 6, 15, None),
        ("knn.adjlist", 5, 10, {1}),
        ("triples.csv", 6, 4, {1}),
        ("neo_rels.csv", 6, 4, {1}),
        ("hash_header.tsv", 4, 3, {0.9, 0.4, 0.7}),
        ("nx_default.edgelist", 3, 2, {3, 5}),
        ("konect.bip", 5, 5, {1}),
        ("default_for_all.graphml", 3, 2, {2.5, 4}),
        ("g.gexf", 6, 6, {1}),
        ("g.json", 6, 6, {1}),
        ("pajek.net", 4, 3, {1}),
        ("edge.csv.gz", 3, 2, {1}),
    ],
)
def test_a_small_file_gives_its_counts(name, nodes, edges, weights):
    data = load(FILES / name)
    assert counts(data) == (nodes, edges)
    assert weights is None or set(data.adjacency.data) == weights
    assert data.n_features == nodes


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("incidence.csv", "a matrix that is not square"),
        ("edge_index_rows.csv", "a matrix that is not square"),
        ("bip.sif", "triples"),
        ("cyto.csv", "not two columns of ids"),
        ("ragged.txt", "2 cells where 4 were expected"),
        ("user_item.csv", "user 1 and item 1 could be two nodes or one.*--bipartite"),
        ("konect.dynamic", "adds and removes edges"),
    ],
)
def test_a_refusal_names_what_the_file_seems_to_be(name, kind):
    with pytest.raises(InputError, match=f"{name}.*{kind}"):
        load(FILES / name)


@pytest.mark.parametrize(
    ("name", "options", "nodes", "edges"),
    [
        ("gephi09.gexf", {}, 3, 2),
        ("empty_label.gml", {}, 4, 2),
        ("user_item.csv", {"bipartite": True}, 6, 6),
        ("savetxt_edges.txt", {"nodes": FILES / "blocks_n.csv"}, 30, 62),
    ],
)
def test_the_counts_of_an_awkward_file(name, options, nodes, edges):
    assert counts(load(FILES / name, **options)) == (nodes, edges)


def test_the_direction_is_the_files(edges_of):
    assert edges_of(load(FILES / "two_way.json", directed=True)) == {("a", "b"): 2, ("b", "a"): 5}
    arcs = edges_of(load(FILES / "arcs_and_edges.net", directed=True))
    assert set(map("".join, arcs)) == {"ab", "bc", "cb", "cd", "dc"}
    for name in ("g.json", "pajek.net"):  # these say that they are undirected
        assert edges_of(load(FILES / name, directed=True)) == edges_of(load(FILES / name))


def test_a_header_behind_a_hash_names_the_weights():
    assert set(load(FILES / "hash_score.tsv", weights="score").adjacency.data) == {0.9, 0.5}


def test_one_hot_labels_with_rows_of_zeros_are_classes():
    data = load(FILES / "onehot_zero_rows.npz")
    assert (data.is_multilabel, data.n_classes, data.labelled.sum()) == (False, 3, 15)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("short_vectors.csv", "two numbers or a decimal.*--decimal point.*--decimal comma"),
        ("no_ids.csv", "no id column.*row numbers"),
        ("word_indices.tsv", "a list of indices"),
    ],
)
def test_a_refused_table_of_nodes_gets_the_right_remedy(name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load(FILES / "blocks_e.csv", nodes=FILES / name, label="label")


def test_triples_are_read_once_their_ends_are_named():
    data = load(FILES / "bip.sif", ends=(1, 3))
    assert counts(data) == (6, 4) and "binds" not in data.node_ids


def test_a_table_of_only_the_labelled_nodes():
    data = load(FILES / "six_e.csv", nodes=FILES / "six_only_labelled.csv", label="kind")
    assert counts(data) == (6, 6)
    labels = dict(zip(data.node_ids, data.labels, strict=True))
    assert labels == {"1": 1, "2": 1, "3": -1, "4": 0, "5": -1, "6": 0}
    assert any("so unlabelled: 2" in note for note in data.notes)


def test_one_label_a_class_trains_for_all_its_epochs():
    data = load(FILES / "six_e.csv", nodes=FILES / "six_n.csv", label="kind")
    assert [len(nodes) for nodes in (data.splits[0].train, data.splits[0].val)] == [2, 0]
    assert len(fit(MLP(epochs=7, patience=2), data, progress=False).history) == 7


def with_nodes(name, label):
    return load(FILES / "e.csv", nodes=FILES / name, label=label)


def test_unknown_is_no_class():
    data = with_nodes("unknown.csv", "kind")
    assert (data.class_names, data.labelled.sum()) == (["1", "2"], 20)
    assert "taken as no label: unknown" in data.notes


def test_a_quantity_and_lists_of_tags_are_refused():
    with pytest.raises(InputError, match="regress.csv.*a quantity"):
        with_nodes("regress.csv", "price")
    with pytest.raises(InputError, match="multi.csv.*lists of tags"):
        with_nodes("multi.csv", "tags")


def test_text_with_few_values_is_one_hot_and_decides_the_label():
    data = with_nodes("categorical.csv", "kind")
    assert data.recipe.categories == {"colour": ["blue", "pink", "red", "teal"]}
    assert data.features[:2].tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert fit(MLP(epochs=30), data, progress=False).test_score == 1


def test_a_vector_in_one_cell():
    data = with_nodes("vector.csv", "kind")
    assert data.n_features == 3
    first = data.features[0] * data.recipe.scale + data.recipe.mean
    np.testing.assert_allclose(first, [0.99, -0.8, 0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "nodes", "label", "expected"),  # nodes, edges, features, classes
    [
        ("wiki-Vote.txt", None, None, (7115, 100_762, 7115, 0)),
        ("foodweb-baydry.konect", None, None, (128, 2106, 128, 0)),
        ("quaker-edges.csv", "quaker-nodes.csv", "gender", (96, 162, 2, 2)),
        ("chesapeake.mtx", None, None, (39, 170, 39, 0)),
        ("polbooks.gml", None, "value", (105, 441, 105, 3)),
        ("cora.cites", "cora.content", -1, (2708, 5278, 1433, 7)),
        ("email-Eu-core.txt", "email-Eu-core-department-labels.txt", 2, (1005, 16_064, 1005, 42)),
        ("chameleon_filtered.npz", None, None, (890, 8854, 2325, 5)),
        ("gnn-benchmark-cora.npz", None, None, (2708, 5278, 1433, 7)),
    ],
)
def test_a_published_file_gives_its_counts(benchmarks, name, nodes, label, expected):
    folder = benchmarks.parent / "user-files"
    if not (folder / name).exists():
        pytest.skip(f"needs {name} in a folder user-files beside $MINIGNN_DATA")
    data = load(folder / name, nodes=nodes and folder / nodes, label=label)
    assert (*counts(data), data.n_features, data.n_classes) == expected
