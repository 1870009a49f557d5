import pytest

from minignn.datasets import load


@pytest.fixture
def read(tmp_path):
    """Load an edge list, and perhaps a node table, from their text."""

    def read(edges, nodes=None, *, name="edges.txt", **options):
        (tmp_path / name).write_bytes(edges.encode())
        if nodes is not None:
            options["nodes"] = tmp_path / "nodes.txt"
            options["nodes"].write_bytes(nodes.encode())
        return load(tmp_path / name, **options)

    return read


@pytest.fixture(scope="session")
def edges_of():
    """A data set's edges as {(id, id): weight}, each undirected edge both ways."""

    def edges_of(data):
        A, ids = data.adjacency.tocoo(), data.node_ids
        return {(ids[i], ids[j]): w for i, j, w in zip(A.row, A.col, A.data, strict=True)}

    return edges_of
