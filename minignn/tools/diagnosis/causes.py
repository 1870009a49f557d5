"""Name the cause that the cure has shown, and say why in a sentence.

No threshold on one trained model tells the causes apart. A deep MLP's rows collapse with no graph
at all, and a perfect model's rows are equal within each class. So the retrainings decide, and
the traces are read only afterwards.
"""

from minignn.tools.diagnosis import changes
from minignn.tools.diagnosis.evidence import Evidence
from minignn.tools.diagnosis.signals import CHARTS, Layers
from minignn.tools.diagnosis.trials import Trial, skill

CAUSES = (
    "wrong gradient",
    "divergence",
    "learning rate",
    "too much regularisation",
    "too few epochs",
    "unusual setting",
    "over-smoothing",
    "vanishing signal or gradient",
    "rank collapse",
    "unhelpful graph",
    "too little reach",
    "weak features",
    "overfitting",
)

VANISHED = 0.01  # the share of a signal or a gradient that is left
MEMORISED = 0.15  # how far the training score must be above the validation score

Reasons = dict[str, str]  # from each cause to the evidence for it


def name_causes(e: Evidence) -> Reasons:
    """Usually one cause. There is none if nothing helped, or if the cure has no explanation."""
    if e.has_wrong_gradient:
        assert e.gradients is not None and e.gradients.mistake is not None
        text = f"The backward pass fails the gradient check. {e.gradients.mistake.hint}"
        return {"wrong gradient": f"{text} {e.gradients.culprit or ''}".rstrip()}
    if e.divergence:
        return {"divergence": f"Training stopped because {e.divergence}."}
    is_rough = e.approximation and e.gradients is not None and not e.gradients.nearly_right
    if e.cure is None and is_rough and e.better_reference(e.as_it_is):
        return {"wrong gradient": "It is only approximate, and no change makes up for that."}
    if e.cure is None:
        return _overfitting(e, "and no model here beats chance by much") if e.is_hopeless else {}
    match e.cure.change.fault:
        case "depth":
            return _depth(e, e.cure)
        case "unhelpful graph":
            return _graph(e, e.cure)
        case "overfitting":
            return _overfitting(e, "and more regularisation narrows the gap")
        case cause:
            return {cause: _setting(e, e.cure)}


def _depth(e: Evidence, cure: Trial) -> Reasons:
    """Depth does harm. If it does little harm without edges, then propagation is to blame."""
    deep, shallow = e.as_it_is, e.trial(changes.shallower(e.model).name) or cure
    deep_alone = e.trial(changes.NO_EDGES)
    shallow_alone = e.trial(changes.control(e.model).name) or e.trial(changes.SHALLOW_MLP)
    if not e.data.adjacency.nnz:
        return _weights(e, deep, shallow)
    if not (deep_alone and shallow_alone):
        return {}
    cost = shallow.val_score - deep.val_score
    cost_alone = shallow_alone.val_score - deep_alone.val_score
    trains_alone = deep_alone.learnt >= shallow_alone.learnt / 2 and cost_alone < cost / 2
    if trains_alone and cure.name != changes.IDENTITY_START:  # a new start propagates just as far
        trains = f"With no edges the same depth scores {deep_alone.train_score:.0%} in training"
        return {"over-smoothing": f"{trains}, so propagation is to blame. {_qms(e)}"}
    return _weights(e, deep_alone, shallow_alone)


def _weights(e: Evidence, deep: Trial, shallow: Trial) -> Reasons:
    """Depth does harm with no edges too. Does the signal shrink, or does it lose its directions?"""
    fails = (
        f"The same depth fails with no edges too ({deep.train_score:.0%} in training, "
        f"{deep.val_score:.1%} in validation), so the weights are to blame."
    )
    start, shrunk = e.signals.untrained, []
    usual = e.signals.shallow = e.signals.watch(shallow.model, None, edges=False)
    # The spread of the logits can be compared for any model, whichever layers it lets us watch.
    if start.spread < VANISHED * usual.spread:
        spreads = f"{start.spread:.2g} at the start, and a shallow model's is {usual.spread:.2g}"
        shrunk.append(f"In the table of logits, their spread is {spreads}.")
    if start.layers and start.gradients[0] < VANISHED * start.gradients.max():
        shrunk.append(_fall(e, start, "gradients", int(start.gradients.argmax()), 0))
    if shrunk:
        return {"vanishing signal or gradient": " ".join([fails, *shrunk])}

    # Training can collapse even the first layer, and then only the start shows the fall.
    for trace in (e.signals.no_edges, start):
        hidden, ranks = trace.widest, trace.rank[trace.widest]
        if len(ranks) and ranks[-1] < ranks.max() / 2:
            falls = _fall(e, trace, "rank", hidden[ranks.argmax()], hidden[-1])
            return {"rank collapse": f"{fails} The signal does not vanish. {falls}"}
    return {}


def _fall(e: Evidence, trace: Layers, measure: str, high: int, low: int) -> str:
    """A sentence that quotes two points of a chart. The page marks them there."""
    points = [(measure, trace.layers[i], getattr(trace, measure)[i]) for i in (high, low)]
    e.quoted += points
    ends = " to ".join(f"{value:.3g} at layer {layer}" for _, layer, value in points)
    return f'In the chart of {CHARTS[measure]}, the line "{trace.name}" falls from {ends}.'


def _graph(e: Evidence, cure: Trial) -> Reasons:
    """Removing the edges helps. That blames the graph only if a shallow model suffers too."""
    shallow, alone = e.trial(changes.shallower(e.model).name), e.trial(changes.NO_EDGES)
    if shallow is None:  # the model is shallow already, or else its depth cannot be changed
        reference = e.trial(changes.SHALLOW_GCN)
        shallow = reference if reference and reference.beats(e.as_it_is) else e.as_it_is

    reasons = {}
    if cure.beats(shallow):
        reasons["unhelpful graph"] = (
            f"No edges ({cure.val_score:.1%}) beat even a shallow model on the graph "
            f"({shallow.val_score:.1%}). The graph's homophily is {e.homophily:.2f}."
        )
    if cure.settings and alone and cure.beats(alone):
        reasons |= _weights(e, alone, cure)
    if not reasons and e.signals.trained.logits_qms < e.signals.no_edges.logits_qms / 2:
        reasons["over-smoothing"] = f"A shallow model scores {shallow.val_score:.1%}. {_qms(e)}"
    return reasons


def _overfitting(e: Evidence, because: str) -> Reasons:
    val = e.as_it_is.val_score
    if e.fitted - val < MEMORISED or skill(e.fitted, e.chance.train_score) < MEMORISED:
        return {}
    return {"overfitting": f"Training reaches {e.fitted:.0%} and validation {val:.1%}, {because}."}


def _setting(e: Evidence, cure: Trial) -> str:
    changed = ", ".join(f"{name} is {getattr(e.model, name)}" for name in cure.settings)
    before = f"As it is ({changed})" if changed else "On the given features"
    scores = f"{e.as_it_is.train_score:.0%} in training; with {cure.name}, {cure.train_score:.0%}"
    return f"{before}, the model scores {scores}."


def _qms(e: Evidence) -> str:
    smoothed, alone = e.signals.trained.logits_qms, e.signals.no_edges.logits_qms
    return f"In the table of logits, QMS is {smoothed:.3f}, and {alone:.3f} with no edges."
