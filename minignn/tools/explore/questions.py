"""The questions at the top of the page. One is offered only if the numbers bear out its answer."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from minignn.tools.explore.graphs import DISTANCE
from minignn.tools.explore.measuring import Snapshot

CLEAR = 15  # points of accuracy; a smaller difference could be the luck of one seed


class Question(NamedTuple):
    """The answer is shown while the controls are as in `view`, apart from those that are `free`."""

    question: str
    answer: str
    holds: bool
    view: dict[str, Any]
    free: tuple[str, ...] = ("depth",)


@dataclass(frozen=True)
class Results:
    """The page's numbers, by the names that its controls use."""

    numbers: dict[str, Any]

    def snapshot(
        self, graph: str, model: str, depth: int, alpha: float = 0.1, *, trained: bool = True
    ) -> Snapshot:
        graphs = [one["name"] for one in self.numbers["graphs"]]
        (by_depth,) = (
            results
            for one, results in zip(
                self.numbers["models"], self.numbers["results"][graphs.index(graph)], strict=True
            )
            if one["name"] == model and one["alpha"] in (None, alpha) and one["lam"] in (None, 0.5)
        )
        snapshot = by_depth[self.numbers["depths"].index(depth)][trained]
        if snapshot is None:
            raise OverflowError(f"{model} has no numbers at {depth} layers")
        return snapshot

    def accuracy(self, graph: str, model: str, depth: int, alpha: float = 0.1) -> int:
        return self.snapshot(graph, model, depth, alpha)["scores"]["test"]


def over_smoothing(results: Results) -> Question:
    graph = "homophilous blocks"
    shallow, deep = (results.accuracy(graph, "SGC", depth) for depth in (2, 64))
    before, after = (results.snapshot(graph, "SGC", depth)["spread"] for depth in (2, 64))
    kept = results.accuracy(graph, "APPNP", 64)
    return Question(
        "What is over-smoothing?",
        "Press Play. Each of SGC's layers mixes a node with its neighbours, so the embeddings run "
        f"together. From 2 layers to 64, QMS (half their mean distance) falls from {before} to "
        f"{after}, and accuracy from {shallow}% to {deep}%. APPNP adds its first embeddings "
        f"back at every layer, and has {kept}% at 64 layers.",
        after < before / 5 and min(shallow, kept) > deep + CLEAR,
        {"graph": graph, "first": "SGC", "second": "APPNP", "depth": 64},
    )


def bad_start(results: Results) -> Question:
    graph, models = "barbell", ("GCN", "GCN, identity start")
    random, identity = (results.accuracy(graph, model, 64) for model in models)
    faint, strong = (results.snapshot(graph, m, 64, trained=False)["gradient"][0] for m in models)
    return Question(
        "Smoothing, or a bad start?",
        "These two have the same layers on the same graph, and differ only in their starting "
        f"weights. At 64 layers they score {random}% and {identity}%, so here the start is at "
        "fault. Look at the gradients before training: from random weights, less than a "
        "thousandth as much reaches layer 1 as from weights near the identity.",
        identity > random + CLEAR and faint < strong / 1000,
        {"graph": graph, "first": models[0], "second": models[1], "depth": 64},
        ("depth", "stage"),
    )


def alpha_keeps_it_local(results: Results) -> Question:
    snapshots = [results.snapshot("grid", "GCNII", 64, alpha) for alpha in (0.0, 0.1, 0.5)]
    reached = [int((snapshot["signal"] >= 10).sum()) for snapshot in snapshots]
    rough = [int(snapshot["gains"][-1]) for snapshot in snapshots]
    return Question(
        "What does α do?",
        "Change α, the share of its first embeddings that each GCNII layer adds back. A larger α "
        "keeps a signal near its source. At 64 layers, with α = 0, 0.1 and 0.5, there are {}, {} "
        "and {} nodes with at least a tenth of the strongest signal. The highest frequency, in "
        "which neighbours differ most, passes at {}%, {}% and {}%.".format(*reached, *rough),
        reached[0] > reached[1] > reached[2] and rough[0] < rough[1] < rough[2],
        {"graph": "grid", "first": "SGC", "second": "GCNII", "depth": 64},
        ("depth", "alpha"),
    )


def graph_hurts(results: Results) -> Question:
    graph = "heterophilous blocks"
    gcn, mlp = (results.accuracy(graph, model, 2) for model in ("GCN", "MLP"))
    control = results.accuracy("homophilous blocks", "GCN", 2)
    return Question(
        "When does the graph hurt?",
        "Here most of a node's neighbours are of another class. At 2 layers the GCN scores "
        f"{gcn}%, and the MLP, which ignores the edges, {mlp}%. On the homophilous blocks, which "
        f"have the same features but edges mostly within a class, the same GCN scores {control}%.",
        mlp > gcn + CLEAR and control > mlp,
        {"graph": graph, "first": "GCN", "second": "MLP", "depth": 2},
    )


def depth_helps(results: Results) -> Question:
    graph, chance = "long paths", 33
    short = max(results.accuracy(graph, m, K) for m in ("SGC", "GCNII") for K in (1, 2, 4))
    sgc, gcnii = results.accuracy(graph, "SGC", 16), results.accuracy(graph, "GCNII", 16)
    large_alpha = results.accuracy(graph, "GCNII", 16, alpha=0.5)
    return Question(
        "When does depth help?",
        f"Press Play. A layer carries a signal one hop, and the class lies {DISTANCE} hops from "
        f"its label. So up to 4 layers both models only guess, at {chance}%. At 16 layers SGC "
        f"scores {sgc}%, and GCNII with α = 0.1 scores {gcnii}%. Depth is not enough: with α = 0.5 "
        f"little of the signal gets that far, and GCNII scores {large_alpha}%.",
        short == chance and min(sgc, gcnii) > max(chance, large_alpha) + CLEAR,
        {"graph": graph, "first": "SGC", "second": "GCNII", "depth": 16},
        ("depth", "alpha"),
    )


QUESTIONS = (over_smoothing, bad_start, alpha_keeps_it_local, graph_hurts, depth_helps)


def questions(numbers: dict[str, Any]) -> list[dict[str, Any]]:
    """Those whose answers hold, for the built-in graphs and models."""
    asked = []
    for ask in QUESTIONS:
        with suppress(OverflowError):
            asked.append(ask(Results(numbers)))
    return [question._asdict() for question in asked if question.holds]
