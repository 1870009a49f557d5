import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import InputError, datasets, engine, explain, models
from minignn.datasets import generators
from minignn.graph import propagation_matrix
from minignn.models import ista
from minignn.models.gcnii import gcnii_convolution
from minignn.tools.explain import formulas
from tests.gradcheck.planted import model_bugs, wiring_bugs
from tests.pages import students


def gcnii_by_pencil(params, X, P):
    """{(layer, step, direction): {name: value}}, as lesson 10 derives them, with no op."""
    alpha, labels, nodes, known = 0.1, np.array([0, -1, -1, -1, 1]), np.array([0, 4]), {}

    def both(layer, name, forward, backward):
        known[layer, name, "forward"], known[layer, name, "backward"] = forward, backward

    Z_in = X @ params["W_in"] + params["b_in"]
    H, betas, PH, S, M, Z = {0: np.maximum(Z_in, 0)}, {}, {}, {}, {}, {}
    for l in (1, 2):
        betas[l] = np.log(0.5 / l + 1)
        PH[l] = P @ H[l - 1]
        S[l] = (1 - alpha) * PH[l] + alpha * H[0]
        M[l] = (1 - betas[l]) * np.eye(3) + betas[l] * params[f"W{l}"]
        Z[l] = S[l] @ M[l]
        H[l] = np.maximum(Z[l], 0)
    logits = H[2] @ params["W_out"] + params["b_out"]
    p = np.exp(logits[nodes]) / np.exp(logits[nodes]).sum(axis=1, keepdims=True)
    dlogits = np.zeros((5, 2))
    dlogits[nodes] = (p - np.eye(2)) / 2
    given = {"logits": logits, "nodes": nodes, "labels": labels, "log_p": np.log(p)}
    both(
        None,
        "softmax_cross_entropy",
        given | {"loss": -np.log(p.diagonal()).mean()},
        given | {"dloss": 1, "error": p - np.eye(2), "dlogits": dlogits},
    )

    def dense_layer(layer, H, key, Z, dZ):
        given = {"H": H, "W": params[f"W_{key}"], "b": params[f"b_{key}"]}
        grads[f"dW_{key}"], grads[f"db_{key}"] = H.T @ dZ, dZ.sum(axis=0)
        back = {"dZ": dZ, "dH": dZ @ given["W"].T, "dW": H.T @ dZ, "db": dZ.sum(axis=0)}
        both(layer, "linear", given | {"Z": Z}, given | back)

    def relu(layer, Z, dH):
        back = {"Z": Z, "dH": dH, "active": Z > 0, "dZ": dH * (Z > 0)}
        both(layer, "relu", {"Z": Z, "active": Z > 0, "H": np.maximum(Z, 0)}, back)
        return back["dZ"]

    grads, dH, dH0 = {}, {2: dlogits @ params["W_out"].T}, np.zeros((5, 3))
    dense_layer("output layer", H[2], "out", logits, dlogits)
    for l in (2, 1):
        layer, W = f"layer {l}", params[f"W{l}"]
        dZ = relu(layer, Z[l], dH[l])
        dS, dW = dZ @ M[l].T, betas[l] * S[l].T @ dZ
        dPH, from_layer = (1 - alpha) * dS, alpha * dS
        dH[l - 1], grads[f"dW{l}"] = P.T @ dPH, dW
        forward = {"H": H[l - 1], "H0": H[0], "W": W, "P": P, "PH": PH[l], "S": S[l], "M": M[l]}
        backward = {"dZ": dZ, "dS": dS, "dW": dW, "dPH": dPH, "dH0": from_layer, "dH": dH[l - 1]}
        forward, backward = forward | {"Z": Z[l]}, forward | backward
        both(layer, "gcnii_convolution", forward, backward)
        both(layer, "identity_map", forward, backward)
        both(layer, "initial_residual", forward | {"H": PH[l]}, backward | {"dH": dPH})
        both(layer, "propagate", forward | {"Z": PH[l]}, backward | {"dZ": dPH})
        sums = {"dH0_from_layer": from_layer, "dH0": (dH0, dH0 := dH0 + from_layer)}
        known[layer, "dH0 += dH0_from_layer", "backward"] = sums
    known["layer 1", "dH0 += dH", "backward"] = {"dH": dH[0], "dH0": (dH0, dH0 + dH[0])}
    dH[0] = dH0 + dH[0]
    dense_layer("input layer", X, "in", Z_in, relu("input layer", Z_in, dH[0]))

    whole = params | grads | {"X": X, "P": P, "logits": logits, "dlogits": dlogits}
    both(None, "GCNII.forward", whole, whole)
    whole |= {f"H_{l}": H[l] for l in H} | {f"dH_{l}": dH[l] for l in dH}
    for layer in ("input layer", "layer 1", "layer 2", "output layer"):
        both(None, layer, whole, whole)
    after_layer_2 = known["layer 2", "dH0 += dH0_from_layer", "backward"]["dH0"]
    known[None, "layer 2", "backward"] = whole | {"dH0": after_layer_2}
    known[None, "layer 1", "backward"] = whole | {"dH0": after_layer_2[1]}
    for name, W in params.items():
        g = grads[f"d{name}"] + (5e-4 if "_" in name else 0.01) * W
        whole |= {f"g of {name}": g, f"new {name}": W - 0.01 * g / (np.abs(g) + 1e-8)}
    return known | {(None, "Adam.step", "update"): whole}


def test_every_value_of_gcnii_matches_the_derivation(explained):
    walk = explained("gcnii")
    params = dict(walk.outline[0].inputs)
    X, P = params.pop("X"), params.pop("P")
    known, compared = gcnii_by_pencil(params, X, P), 0
    for step in walk.pages:
        layer = next((outer.function for outer in step.ancestors if outer.kind == "layer"), None)
        values = known.pop((layer, step.function, step.direction))
        for group in (step.inputs, step.kept, step.working, step.outputs, step.measured):
            for name, A in group.items():
                value = values[name]
                value = value[group is step.outputs] if isinstance(value, tuple) else value
                tolerance = 1e-6 if group is step.measured else 1e-12
                np.testing.assert_allclose(A, value, atol=tolerance, err_msg=f"{name} in {step}")
                compared += 1
    assert not known
    assert compared > 200


def test_lesson_7s_pencil_example():
    H, H0, W = [[1], [0], [0]], [[0], [0], [1]], [[2]]
    constants = {"P": propagation_matrix(generators.path(3)), "alpha": 0.1, "beta": np.log(1.5)}
    walk = explain(gcnii_convolution, H, H0, W, constants=constants, upstream=np.ones((3, 1)))
    forward, backward = walk.find("identity_map"), walk.find("identity_map", "backward")
    assert forward.inputs["S"].ravel() == pytest.approx([0.45, 0.367, 0.1], abs=1e-3)
    assert forward.working["M"].item() == pytest.approx(1.405, abs=1e-3)
    assert backward.outputs["dW"].item() == pytest.approx(0.405 * 0.917, abs=1e-3)
    assert walk.ok


@pytest.mark.parametrize("name", ["gcn", "gcnii"])
def test_the_default_numbers_are_round_and_hide_nothing(explained, name):
    walk = explained(name)
    given = dict(walk.outline[0].inputs)
    P = given.pop("P")
    assert not np.allclose(P, P.T)
    assert all(np.isin(2 * A, range(-4, 5)).all() for A in given.values())
    assert all(G.all() for G in walk.steps[-1].outputs.values())
    relus = [step for step in walk.steps if step.function == "relu"]
    assert all(step.inputs["Z"].all() for step in relus if step.direction == "forward")
    assert any(s.inputs["dH"][s.outputs["dZ"] == 0].any() for s in relus if "dH" in s.inputs)


def test_the_steps_are_the_calls_in_the_order_in_which_they_finished(explained):
    steps = explained("gcn").steps
    layer = ["linear", "propagate", "graph_convolution"]
    forward = [*layer, "relu", *layer, "GCN.forward", "softmax_cross_entropy"]
    assert [step.function for step in steps[:9]] == forward
    assert [step.direction for step in steps] == ["forward"] * 9 + ["backward"] * 9
    assert [step.ok for step in steps] == [None] * 9 + [True] * 9
    assert explained("gcn").pages[-1].function == "Adam.step"


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", list(models.MODELS))
def test_every_model_is_confirmed_down_to_every_parameter(explained, name, training):
    walk = explain(name, training=True) if training else explained(name)
    update, grads = walk.pages[-1], walk.steps[-1].outputs
    assert walk.ok
    assert {f"d{key.removeprefix('new ')}" for key in update.outputs} == set(grads)
    assert all(G.any() for G in grads.values())
    assert len(walk.html().encode()) < 2_000_000


def test_equations_come_from_docstrings_less_what_plays_no_part(explained):
    def written(name, direction):
        return [equation.text for equation in explained("gcn").find(name, direction).equations]

    assert written("propagate", "backward") == ["dH = Pᵀ dZ"]
    assert written("linear", "forward") == ["Z = H W"]
    assert written("linear", "backward") == ["dH = dZ Wᵀ", "dW = Hᵀ dZ"]


def test_ista_is_a_step_of_gradient_descent_and_a_threshold():
    walk = explain(ista)
    X, Y, B = (walk.pages[0].inputs[name] for name in "XYB")
    Z = X - 0.5 * (X @ B.T - Y) @ B
    threshold = walk.find("soft_threshold")
    assert threshold.outputs["H"] == pytest.approx(np.sign(Z) * np.maximum(np.abs(Z) - 0.1, 0))
    assert threshold.weights("H", 0, 0)["Z"].sum() == 1
    assert not walk.ok  # there is no backward pass to confirm


def test_a_long_run_of_ista_is_cut_with_a_note(rng):
    walk = explain(ista.ista, rng.normal(size=(2, 2)), constants={"B": np.eye(2, 3) + 1, "lam": 1})
    assert "Only its first 12 calls are shown." in walk.notes
    assert sum(step.function == "soft_threshold" for step in walk.steps) == 12


def test_lista_runs_back_to_its_parameters():
    walk = explain(ista.LISTA())
    assert walk.ok and walk.report.tried
    assert list(walk.pages[-1].outputs) == ["new W", "new V", "new log_theta"]
    assert all(G.any() for G in walk.steps[-1].outputs.values())


def test_an_entry_comes_from_a_row_of_P_and_its_gradient_from_a_column(explained):
    forward, backward = (explained("gcn").find("propagate", way) for way in ("forward", "backward"))
    P = forward.inputs["P"]
    assert forward.weights("Z", 2, 1)["H"] == pytest.approx(np.outer(P[2], [0, 1, 0]))
    assert backward.weights("dH", 2, 1)["dZ"] == pytest.approx(np.outer(P[:, 2], [0, 1]))


def test_a_layer_s_weights_follow_the_chain_rule(explained):
    layer = explained("gcn").find("layer 2")
    weights = layer.weights("H_2", 0, 1)
    assert weights["H_1"] == pytest.approx(np.outer(layer.inputs["P"][0], layer.inputs["W2"][:, 1]))


def test_a_model_in_plain_numpy_is_shown_line_by_line():
    walk = explain(students.PlainNumPy())
    line = walk.find("H = np.tanh(F @ p['U'])")
    slopes = (1 - line.outputs["H"][3, 2] ** 2) * line.inputs["p['U']"][:, 2]
    assert line.weights("H", 3, 2)["F"][3] == pytest.approx(slopes, abs=1e-6)
    assert walk.ok


def test_a_wrong_op_is_found_with_both_values_and_a_hint():
    walk = explain(students.ForgetsTheTranspose())
    step = walk.start
    assert (step.function, step.direction, step.ok) == ("smooth", "backward", False)
    assert step is next(s for s in walk.steps if s.ok is False)
    assert walk.wrong_steps == [step] and not walk.ok
    assert step.disputed["dH"] == pytest.approx(step.kept["P"].T @ step.inputs["dZ"], abs=1e-6)
    assert step.report.mistake.kind == "transpose"
    assert step.report.mistake.hint in str(walk) and "dH by finite differences" in str(walk)


def test_a_function_that_hands_on_a_wrong_backward_is_not_the_one_blamed():
    def layer(H, *, P):
        return students.smooth(H, P=P)

    walk = explain(layer)
    assert [step.function for step in walk.steps] == ["smooth", "layer"] * 2
    assert walk.wrong_steps == [walk.find("smooth", "backward")]
    assert walk.html()


def test_wrong_wiring_is_followed_to_the_first_gradient_that_is_wrong():
    walk = explain(students.ForgetsTheSkip())
    assert walk.start.function == "ForgetsTheSkip.forward"
    assert list(walk.start.disputed) == ["dW1"]
    misled, dZ = walk.start.first_misled, walk.find("relu", "backward").outputs["dZ"]
    assert misled.ok and misled.site[1] == "_, dW1 = first_back(dS)"
    assert misled.disputed["dZ"] == pytest.approx(misled.inputs["dZ"] + dZ, abs=1e-6)


def test_a_mistake_that_only_training_shows_is_not_passed():
    walk = explain(students.ForgetsDropout())
    assert not walk.ok and walk.start.is_wrong
    assert "Dropout and sampling are on, as in training." in walk.notes


@pytest.mark.exhaustive
@pytest.mark.parametrize("cls", model_bugs.HIDDEN[:4])
@pytest.mark.slow
def test_a_slip_that_round_numbers_hide_is_shown_and_its_mended_twin_passes(cls):
    for seed in range(20):
        walk = explain(cls(), seed=seed)
        assert not walk.ok and walk.start.is_wrong and walk.start.disputed, seed
        assert explain(cls(slip=False), seed=seed).ok, seed
    assert walk.html() and walk.latex()


class WrongOnLargeGraphs(model_bugs.Small):
    def forward(self, params, X, P, rng=None, *, watch=models.ignore):
        F = P @ X
        return F @ params["W"], lambda dZ: {"W": F[:100].T @ dZ[:100]}


class WrongWithRows(model_bugs.Small):
    def forward(self, params, X, P, rng=None, *, watch=models.ignore, rows=None):
        F = P @ X
        logits = (F if rows is None else F[rows]) @ params["W"]
        return logits, lambda dZ: {"W": F[: len(dZ)].T @ dZ}


@pytest.mark.parametrize("cls", [WrongOnLargeGraphs, WrongWithRows])
@pytest.mark.slow
def test_a_failing_input_may_be_too_large_to_draw_or_ask_for_some_rows(cls):
    walk = explain(cls())
    assert list(walk.start.disputed) == ["dW"] and walk.html() and walk.latex()


def test_a_pass_says_what_else_was_tried(explained):
    assert explained("gcn").report.tried in str(explained("gcn"))


def test_a_function_s_sample_arrays_are_searched_too():
    def mix(H, *, P, beta):  # the sample beta is 1/2
        return (1 - beta) * (P @ H) + beta * H, lambda dZ: beta * (P.T @ dZ) + (1 - beta) * dZ

    walk = explain(mix)
    assert walk.start.is_wrong and walk.start.settings["beta"] != 0.5
    assert "smallest failing input" in walk.notes[-1]
    assert not explain(mix, constants={"P": np.tri(5)}).ok


def test_an_op_that_gives_a_weight_no_gradient_is_the_one_blamed():
    def product(H, W):
        return H @ W, lambda dZ: (dZ @ W.T, None)

    def layer(H, W):
        Z, product_back = product(H, W)
        return 2 * Z, lambda dZ: product_back(2 * dZ)

    H, W = np.ones((3, 2)), np.eye(2)
    assert [step.function for step in explain(layer, H, W).wrong_steps] == ["product"]
    assert explain(layer, H, W, data=["W"]).ok


@pytest.mark.parametrize(("cls", "array"), wiring_bugs.FIRST_WRONG.items())
@pytest.mark.slow
def test_a_slip_in_the_wiring_gets_its_stretch_and_no_line_is_marked(cls, array):
    walk = explain(cls())
    stretch = walk.start.stretch
    assert stretch.array == array and wiring_bugs.line_of_slip(cls) in stretch.lines
    assert not stretch.marked and not walk.start.lines
    assert all(line in str(walk) for line in str(stretch).splitlines())
    assert "mask" not in " ".join(
        array.mistake.hint for array in walk.start.report.arrays if array.mistake
    )


def written(walk, step, output, entry):
    """An entry's formula, with its numbers' names for the numbers."""
    worked = formulas.worked_entries(step)
    return " ".join(
        walk.labels.entry(*piece[:3])
        if isinstance(piece, formulas.Entry)
        else getattr(piece, "name", piece)
        for piece in (worked[output][entry][0].worked.formula if output in worked else [])
    )


def test_a_common_factor_is_written_once_under_its_name(explained):
    walk = explained("gcnii")
    text = written(walk, walk.find("identity_map", "backward"), "dW", 1)
    assert re.fullmatch(r"beta × \( S\[(\d), 0\] × dZ\[\1, 1\]( \+ S.*)? \)", text)


def test_an_equation_that_holds_entry_by_entry_is_written_with_its_numbers():
    walk = explain(engine.sigmoid)
    assert written(walk, walk.pages[0], "H", 1) == "1 / ( 1 + exp ( - Z[0, 1] ) )"
    assert written(walk, walk.pages[1], "dZ", 1) == "dH[0, 1] × H[0, 1] × ( 1 - H[0, 1] )"

    def doubled(H):
        """Z = 3 H"""
        return 2 * H, lambda dZ: 2 * dZ

    walk = explain(doubled)  # a docstring that is false is not believed
    assert written(walk, walk.pages[0], "Z", 1) == "weight × H[0, 1]"


def test_an_op_s_formula_is_written_only_if_it_adds_up():
    def formula(labels):
        constants = {"labels": np.array(labels), "nodes": np.arange(1)}
        walk = explain(engine.binary_cross_entropy, [[1, 2]], constants=constants)
        return written(walk, walk.pages[0], "loss", 0)

    assert "log ( 1 - sigmoid ( logits[0, 1] ) )" in formula([[1, 0]])
    assert "sigmoid" not in formula([[0.9, 0.2]])  # that formula is for labels of 0 and 1


@pytest.mark.slow
def test_rows_are_labelled_by_what_they_are_and_not_by_their_count():
    walk = explain(models.GAT(hidden=6))  # W2 has 12 rows, and the graph 12 edges
    kinds = {name: walk.labels.kinds(A) for name, A in walk.find("attention").arrays.items()}
    assert kinds["w"] == ("edge", "head") and kinds["a"] == ("head", None)
    assert kinds["S"] == ("node", "column of a head") and kinds["P"] == ("node", "node")
    W2 = walk.outline[0].inputs["W2"]
    assert len(W2) == len(walk.labels.edges) and walk.labels.kinds(W2) == (None, None)
    assert walk.labels.rows(walk.find("softmax_cross_entropy").inputs["nodes"]) == ["0", "4"]
    assert walk.outline[0].caption.startswith("… with 2 heads of width 6")
    assert re.search(r"head 0 +head 1.*\n +0←0 \[", str(walk))


def test_a_fixed_point_is_one_step_with_its_two_equations():
    def halve(H, B):
        return H / 2 + B, lambda dZ: (dZ / 2, dZ)

    B = np.array([[1.0, 2]])
    walk = explain(engine.fixed_point, B, constants={"step": halve, "start": 0 * B, "tol": 1e-12})
    forward, backward = walk.outline
    assert walk.ok and [step.function for step in walk.pages].count("halve") == 2
    assert forward.equations[0].text == "H = f(H, B)"
    assert backward.equations[0].text == "G = dH + JᵀG"
    assert forward.outputs["H"] == pytest.approx(2 * B)
    assert backward.working["G"] == pytest.approx(2 * backward.inputs["dH"])
    assert written(walk, backward.parts[0], "G", 1) == "dH[0, 1] + JᵀG[0, 1]"
    assert backward.parts[0].inputs["JᵀG"] == pytest.approx(backward.inputs["dH"])


@pytest.mark.slow
def test_a_checkpoint_runs_its_forward_steps_again_on_the_way_back():
    walk = explain(models.CheckpointedGCNII(layers=1), training=True)
    first, again = (s for s in walk.steps if (s.function, s.direction) == ("propagate", "forward"))
    assert walk.find("checkpointed", "backward") in again.ancestors
    assert np.array_equal(first.outputs["Z"], again.outputs["Z"])
    assert walk.ok and walk.html()


@pytest.mark.slow
def test_a_function_in_a_timed_cell_has_its_equations():
    pytest.importorskip("IPython")
    cell = "%%time\ndef double(H):\n    Z = 2 * H\n    return Z, lambda dZ: 2 * dZ\n"
    script = f"""
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config
shell = InteractiveShell.instance(config=Config({{"HistoryManager": {{"enabled": False}}}}))
shell.run_cell({cell!r}, store_history=True)
shell.run_cell("import minignn; print(minignn.explain(double))", store_history=True)
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "Z = 2 * H" in out and "dH = 2 * dZ" in out


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info < (3, 14), reason="older prompts keep no source")
def test_a_function_typed_at_the_prompt_has_its_equations():
    typed = "def f(H):\n    Z = 2 * H\n    return Z, lambda dZ: 2 * dZ\n\n"
    typed += "import minignn\nminignn.explain(f)\n"
    done = subprocess.run([sys.executable, "-i"], input=typed, capture_output=True, text=True)
    assert "Z = 2 * H" in done.stdout and "dH = 2 * dZ" in done.stdout


def test_a_backward_pass_that_raises_is_shown_up_to_that_line():
    def product(H, W):
        def backward(dZ):
            dW = H.T @ dZ
            dH = dZ @ W
            return dH, dW

        return H @ W, backward

    walk = explain(product, [[1, 2]], [[1, 2, 3], [4, 5, 6]])
    assert walk.start.is_wrong and "`dH = dZ @ W`" in walk.start.report.mistake.hint
    assert list(walk.start.working) == ["dW"]
    assert walk.html()


def test_a_function_with_a_dict_and_two_outputs(rng):
    def split(params, *, X):
        Z = X @ params["W"]
        return (Z, Z**2), lambda d: {"W": X.T @ (d[0] + 2 * Z * d[1])}

    X = rng.normal(size=(3, 2))
    walk = explain(split, {"W": rng.normal(size=(2, 2))}, constants={"X": X})
    assert walk.ok
    assert walk.pages[0].weights("output[0]", 1, 0)["W"][:, 0] == pytest.approx(X[1])


@pytest.mark.parametrize("op", [engine.dropout, engine.soft_threshold, engine.scatter_add])
def test_an_op_needs_no_arrays(op):
    walk = explain(op)
    assert walk.ok and walk.html()


def test_whole_numbers_become_floats_unless_they_are_indices():
    def gather(H, rows):
        return H[rows], lambda dZ: np.eye(len(H))[rows].T @ dZ

    assert explain(gather, [[1, 2], [3, 4]], [0, 0, 1]).ok
    assert explain(lambda x: (x * x, lambda dy: 2 * x * dy), 3).ok


def test_a_missing_gradient_is_not_passed():
    walk = explain(lambda H, W: (H @ W, lambda dZ: dZ @ W.T), np.ones((3, 2)), np.eye(2))
    assert not walk.ok and "1 gradient" in walk.summary()


def test_a_function_with_no_source_still_has_its_numbers():
    namespace = {}
    exec("def double(H):\n    return 2 * H, lambda dZ: 2 * dZ", namespace)
    walk = explain(namespace["double"], np.ones((2, 2)))
    assert walk.ok and walk.steps[0].outputs["Z"].tolist() == [[2, 2], [2, 2]]
    assert not walk.steps[0].equations
    assert walk.html()


def test_the_arguments_and_the_debugger_are_left_as_they_were():
    def careless(H):
        H *= 2
        return H, lambda dZ: 2 * dZ

    H, hooks = np.ones(3), (sys.gettrace(), sys.getprofile())
    assert not explain(careless, H).ok
    assert H.tolist() == [1, 1, 1]
    assert (sys.gettrace(), sys.getprofile()) == hooks


def test_your_own_graph_labels_and_parameters_are_used_as_they_are():
    A, X, W = generators.path(3), np.array([[1.0, 0], [0, 2], [3, 1]]), np.array([[0.3, 1], [2, 0]])
    walk = explain(models.GCN(layers=1), A, X, labels=[1, -1, 0], params={"W1": W})
    assert walk.outline[1].inputs["logits"] == pytest.approx(propagation_matrix(A) @ X @ W)
    assert walk.outline[1].inputs["nodes"].tolist() == [0, 2]


@pytest.mark.slow
def test_a_large_graph_is_cut_down_with_a_note():
    walk = explain(models.SGC(), datasets.load("karate"))
    assert walk.ok and walk.outline[0].inputs["X"].shape == (8, 3)
    assert walk.notes[0].startswith("The graph is cut down from 34 nodes to the 8 nearest")


def broken(H):
    return H @ np.ones((7, 7)), lambda dZ: dZ


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: explain(3), "a model or a function, not"),
        (lambda: explain(np.tanh, np.ones(2)), "written in Python"),
        (lambda: explain(lambda H: (-H, np.negative), np.ones(2)), "written in Python"),
        (lambda: explain(lambda H: (H.sum(), lambda: 1), np.ones(2)), "must take one argument"),
        (lambda: explain("gcniii"), "did you mean 'gcnii'"),
        (lambda: explain(engine.relu, np.ones((200, 200))), "up to 10,000 entries, not 40,000"),
        (lambda: explain(engine.propagate, np.ones((2, 2))), "cannot call propagate: .*'P'"),
        (lambda: explain(engine.relu, np.ones(3), upstream=[1]), r"output's shape, \(3,\)"),
        (lambda: explain(broken, np.ones((2, 2))), r"ValueError.*line \d+ of test_explain.py"),
        (lambda: explain(models.GCN(), sp.eye_array(3), np.ones((4, 2))), "each of 3 nodes"),
        (lambda: explain(models.GCN(), labels=[-1] * 5, upstream=1), "are for a function"),
        (lambda: explain(models.GCN(), params={"W": np.ones((2, 2))}), "params must have"),
        (lambda: explain(engine.relu).find("rellu"), "did you mean 'relu'"),
    ],
)
def test_bad_input_gets_one_line(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.slow
def test_a_model_that_fits_is_not_shrunk():
    walk = explain(replace(models.SGC(), layers=5))
    assert sum(step.function == "propagate" for step in walk.steps) == 10
    assert not any("Shrunk" in note for note in walk.notes)


def test_settings_come_in_the_order_of_the_source():
    def scaled(H):
        """Z = (f + e + d + c + b + a) H"""
        f, e, d, c, b, a = 1.0, 2.0, 3.0, 4.0, 5.0, 6.0
        return (f + e + d + c + b + a) * H, lambda dZ: 21 * dZ

    assert list(explain(scaled).pages[0].settings) == list("fedcba")


def test_a_parent_s_forward_pass_has_its_own_name_and_words():
    walk = explain(models.FastGCN())
    outer, inner = walk.find("FastGCN.forward"), walk.find("Stack.forward")
    assert inner.parent.function == outer.function
    assert "sample" in outer.caption and "sample" not in inner.caption
