import numpy as np
import pytest

from minignn import InputError, fit
from minignn.datasets import (
    column_features,
    from_arrays,
    load,
    with_drawn_splits,
    with_feature_per_node,
)
from minignn.models import GCN
from minignn.training import Predictor, load_model, save_model

EDGES = "source,target\n" + "".join(f"n{i},n{(i + 1) % 12}\n" for i in range(12))
ROWS = [f"n{i},{i * i % 7},{'xy'[i % 2]}\n" for i in range(12)]
NODES = "id,size,kind\n" + "".join(ROWS)


def saved_and_opened(data, path):
    model = GCN(epochs=2)
    save_model(path, Predictor.of(model, fit(model, data, progress=False).params, data))
    return load_model(path)


def test_the_identity_stands_beside_the_columns_once(read):
    plain = read(EDGES, NODES, label="kind")
    data = with_feature_per_node(plain)
    assert (data.features.toarray() == np.hstack([plain.features, np.eye(12)])).all()
    assert (column_features(data).toarray() == plain.features).all()
    assert with_feature_per_node(data) is data
    assert column_features(read(EDGES)) is None
    assert read(EDGES, NODES, label="kind", feature_per_node=True).recipe == data.recipe


def test_a_saved_model_follows_moved_rows_and_refuses_another_graph(read, tmp_path):
    data = read(EDGES, NODES, label="kind", feature_per_node=True)
    predictor = saved_and_opened(data, tmp_path / "model")
    backwards = read(EDGES, "id,size,kind\n" + "".join(ROWS[::-1]), like=predictor.recipe)
    p = predictor.probabilities(backwards)[::-1]
    np.testing.assert_allclose(p, predictor.probabilities(data), atol=1e-6)
    with pytest.raises(InputError, match="a feature for each node, so it knows only"):
        read(EDGES + "n0,n5\n", NODES, like=predictor.recipe)


def test_ready_made_features_can_have_one_too(read, tmp_path):
    data = load("karate", feature_per_node=True)
    predictor = saved_and_opened(data, tmp_path / "model")
    assert data.n_features == 68
    assert (
        predictor.probabilities(predictor.read("karate")) == predictor.probabilities(data)
    ).all()
    with pytest.raises(InputError, match="knows only"):
        predictor.read("cora")
    with pytest.raises(InputError, match="ready-made"):
        read(EDGES, like=predictor.recipe)


def test_a_split_that_was_drawn_can_be_drawn_again(read):
    data = read(EDGES, NODES, label="kind")
    assert data.is_user_graph and data.has_drawn_split
    same, other = with_drawn_splits(data, [0, 2]).splits
    assert same.train.tolist() == data.splits[0].train.tolist() != other.train.tolist()
    assert from_arrays([(0, 1)], labels=[0, 1]).has_drawn_split
    assert not load("karate").is_user_graph and not load("karate").has_drawn_split


def test_a_given_split_may_be_too_small_for_validation(read):
    data = read("1 2\n2 3\n", "id,kind,split\n1,x,train\n2,y,train\n3,x,test\n", label="kind")
    assert not data.has_drawn_split
    assert (data.splits[0].name, data.splits[0].val.size) == ("given split", 0)
