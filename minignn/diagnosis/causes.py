"""Name the cause that the cure has shown, and say why in a sentence.

No threshold on one trained model tells the causes apart. A deep MLP's rows collapse with no graph
at all, and a perfect model's rows are equal within each class. So the retrainings decide, and
the traces are read only afterwards.
"""

import numpy as np

from minignn.diagnosis.changes import CONTROL, FEWER_LAYERS, NO_EDGES
from minignn.diagnosis.evidence import Evidence
from minignn.diagnosis.references import SHALLOW_GCN, SHALLOW_MLP
from minignn.diagnosis.trials import Trial, skill

CAUSES = (
    "wrong gradient",
    "divergence",
    "learning rate",
    "too much regularisation",
    "too few epochs",
    "over-smoothing",
    "vanishing signal or gradient",
    "rank collapse",
    "unhelpful graph",
    "weak features",
    "overfitting",
)

VANISHED = 0.01  # the share of a signal or a gradient that is left
MEMORISED = 0.15  # how far the training score must be above the validation score

Reasons = dict[str, str]  # from each cause to the evidence for it


def name_causes(e: Evidence) -> Reasons:
    """Usually one cause. There is none if nothing helped, or if the cure has no explanation."""
    if e.has_wrong_gradient:
        return {"wrong gradient": _wrong_gradient(e)}
    if e.divergence:
        return {"divergence": f"Training stopped because {e.divergence}."}
    if e.cure is None:
        return _overfitting(e, "and no model here beats chance by much") if e.is_hopeless else {}
    match e.cure.change.fault:
        case "depth":
            return _depth(e)
        case "unhelpful graph":
            return _graph(e, e.cure)
        case "overfitting":
            return _overfitting(e, "and more regularisation narrows the gap")
        case cause:
            return {cause: _setting(e, e.cure)}


def _depth(e: Evidence) -> Reasons:
    """Depth does harm. If it does little harm without edges, then propagation is to blame."""
    deep, shallow = e.original, e.trial(FEWER_LAYERS) or e.cure
    deep_alone, shallow_alone = e.trial(NO_EDGES), e.trial(CONTROL) or e.trial(SHALLOW_MLP)
    if not e.data.adjacency.nnz:
        return _weights(e, deep, shallow)
    if not (shallow and deep_alone and shallow_alone):
        return {}
    cost = shallow.val_score - deep.val_score
    cost_alone = shallow_alone.val_score - deep_alone.val_score
    if deep_alone.learnt >= shallow_alone.learnt / 2 and cost_alone < cost / 2:
        trains = f"With no edges the same depth scores {deep_alone.train_score:.0%} in training"
        return {"over-smoothing": f"{trains}, so propagation is to blame. {_qms(e)}"}
    return _weights(e, deep_alone, shallow_alone)


def _weights(e: Evidence, deep: Trial, shallow: Trial | None) -> Reasons:
    """Depth does harm with no edges too. Does the signal shrink, or does it lose its directions?"""
    fails = (
        f"The same depth fails with no edges too ({deep.train_score:.0%} in training, "
        f"{deep.val_score:.0%} in validation), so the weights are to blame."
    )
    start = e.signals.untrained
    # The spread of the logits can be compared for any model, whichever layers it lets us watch.
    spread = e.signals.watch(shallow.model, None, edges=False).spread if shallow else np.nan
    with np.errstate(all="ignore"):
        signal = np.float64(start.spread) / spread
        gradient = start.gradients[0] / start.gradients.max() if start.layers else np.nan
    shrunk = []
    if signal < VANISHED:
        shrunk.append(f"the nodes' logits differ {signal:.1g} times as much as a shallow model's")
    if gradient < VANISHED:
        shrunk.append(f"the first layer's gradient is {gradient:.1g} of the largest")
    if shrunk:
        return {"vanishing signal or gradient": f"{fails} At the start, {', and '.join(shrunk)}."}

    # Training can collapse even the first layer, and then only the start shows the fall.
    for when, trace in {"after training": e.signals.no_edges, "at the start": start}.items():
        ranks = trace.hidden_ranks
        if len(ranks) and ranks[-1] < ranks.max() / 2:
            falls = f"its effective rank falls from {ranks.max():.1f} to {ranks[-1]:.1f}"
            return {"rank collapse": f"{fails} The signal does not vanish, but {when} {falls}."}
    return {}


def _graph(e: Evidence, cure: Trial) -> Reasons:
    """Removing the edges helps. That blames the graph only if a shallow model suffers too."""
    shallow, alone = e.trial(FEWER_LAYERS), e.trial(NO_EDGES)
    if shallow is None:  # the model is shallow already, or else its depth cannot be changed
        reference = e.trial(SHALLOW_GCN)
        shallow = reference if reference and reference.beats(e.original) else e.original

    reasons = {}
    if cure.beats(shallow):
        reasons["unhelpful graph"] = (
            f"No edges ({cure.val_score:.0%}) beat even a shallow model on the graph "
            f"({shallow.val_score:.0%}). The graph's homophily is {e.homophily:.2f}."
        )
    if cure.name == CONTROL and alone and cure.beats(alone):
        reasons |= _weights(e, alone, cure)
    if not reasons and e.signals.trained.logits_qms < e.signals.no_edges.logits_qms / 2:
        helps = f"The graph is of use to a shallow model, which scores {shallow.val_score:.0%}."
        reasons["over-smoothing"] = f"{helps} {_qms(e)}"
    return reasons


def _overfitting(e: Evidence, because: str) -> Reasons:
    val = e.original.val_score
    if e.fitted - val < MEMORISED or skill(e.fitted, e.chance.train_score) < MEMORISED:
        return {}
    return {"overfitting": f"Training reaches {e.fitted:.0%} and validation {val:.0%}, {because}."}


def _setting(e: Evidence, cure: Trial) -> str:
    changed = ", ".join(f"{name} is {getattr(e.model, name):g}" for name in cure.settings)
    before = f"As it is ({changed})" if changed else "On the given features"
    return (
        f"{before}, the model scores {e.original.train_score:.0%} in training; "
        f"with {cure.name}, {cure.train_score:.0%}."
    )


def _qms(e: Evidence) -> str:
    smoothed, alone = e.signals.trained.logits_qms, e.signals.no_edges.logits_qms
    return f"The logits' QMS is {smoothed:.3f} on the graph, and {alone:.3f} without its edges."


def _wrong_gradient(e: Evidence) -> str:
    assert e.gradients is not None and e.gradients.mistake is not None
    text = f"The backward pass fails the gradient check. {e.gradients.mistake.hint}"
    return f"{text} {e.gradients.culprit}" if e.gradients.culprit else text
