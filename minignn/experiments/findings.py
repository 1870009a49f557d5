"""Why does a model fail? Read the controls' evidence, and say what it shows in plain words.

No threshold on one measure tells the causes apart: a deep MLP's rows collapse with no graph at
all, and a healthy GCNII's gradients differ a hundred thousand times between layers. So each
finding needs a symptom, and a control that rules out the other explanations.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from minignn.datasets import Dataset
from minignn.experiments.controls import Contrast, Evidence, run_controls
from minignn.models import Model

COLLAPSED = 0.1  # QMS; random directions score about 0.7
CONTRAST = 3  # times the QMS that the control must reach
VANISHED = 0.01  # the share of a norm that is left after all the layers
FITS = 0.5  # skill: the share of the way from chance to a perfect score
NEAR_CHANCE = 0.15  # skill
FAR_BELOW = 0.15  # score, and at least two standard errors


class Finding(NamedTuple):
    """A possible cause, whether the evidence shows it, why, and what to try if it does."""

    name: str
    holds: bool
    reason: str
    advice: str


@dataclass(frozen=True)
class Diagnosis:
    """Every cause that was tested. str() gives the ones that hold."""

    findings: list[Finding]
    remarks: list[str]
    evidence: Evidence = field(repr=False)

    @property
    def causes(self) -> list[str]:
        return [finding.name for finding in self.findings if finding.holds]

    @property
    def headline(self) -> str:
        if self.causes:
            return f"The controls show {' and '.join(self.causes)}."
        return "The controls show no over-smoothing, vanishing signal or overfitting."

    def __str__(self) -> str:
        found = [f"{f.name}: {f.reason} {f.advice}" for f in self.findings if f.holds]
        return "\n".join([self.headline, *found, *self.remarks])


def diagnose(model: Model, data: Dataset, *, seed: int = 0, progress: bool = True) -> Diagnosis:
    """Train `model` and its controls. Several causes may hold, or none."""
    e = run_controls(model, data, seed=seed, progress=progress)
    if e.run is None:
        reason = f"Training stopped because {e.error}. The traces are of the untrained model."
        advice = "Try a lower learning rate, scaled features or fewer layers, then diagnose again."
        return Diagnosis([Finding("divergence", True, reason, advice)], [], e)
    train, val = max(e.run.train_score, e.last_train_score), e.run.val_score
    findings = [_over_smoothing(e), _vanishing(e, train), _overfitting(e, train, val)]
    return Diagnosis(findings, _remarks(e, train, val, any(f.holds for f in findings)), e)


def _over_smoothing(e: Evidence) -> Finding:
    """The rows collapse, and they do not in the same model with P = I."""
    qms, control = (signals.qms for signals in e.final)
    holds = qms < COLLAPSED < control and CONTRAST * qms < control
    if holds:
        reason = "Propagation makes the nodes' outputs nearly alike"
    elif qms < COLLAPSED:
        reason = "The nodes' outputs are nearly alike, but hardly less so without the graph"
    else:
        reason = "The nodes' outputs stay distinct"
    reason += f": QMS is {qms:.3f} on the graph, and {control:.3f} with its edges removed."
    advice = "Try fewer layers, or an initial residual: --model gcnii or appnp, with more alpha."
    return Finding("over-smoothing", holds, reason, advice)


def _vanishing(e: Evidence, train: float) -> Finding:
    """The training score is low, and norms shrink by orders of magnitude, with P = I too."""
    stages = {"after training": e.final, "before training": e.initial}
    when = next((name for name in stages if _shrinks(stages[name])), "after training")
    is_low = _skill(train, e.chance["train"]) < FITS
    signals, control = stages[when]
    reason = (
        f"The model {'does not fit' if is_low else 'fits'} its training nodes "
        f"({train:.0%}; chance is {e.chance['train']:.0%})."
    )
    if is_low and e.trace.layers:
        reason += (
            f" Across the layers {when}, activations keep {signals.activations:.1g} of their size "
            f"and gradients {signals.gradients:.1g}; with the edges removed, "
            f"{control.activations:.1g} and {control.gradients:.1g}."
        )
    advice = "Try identity mapping (--model gcnii), fewer layers, or less weight decay."
    return Finding(
        "vanishing signal or gradient", is_low and _shrinks(stages[when]), reason, advice
    )


def _shrinks(contrast: Contrast) -> bool:
    # Smoothing alone shrinks a signal too, so it must also happen without the graph.
    return all(s.activations < VANISHED or s.gradients < VANISHED for s in contrast)


def _overfitting(e: Evidence, train: float, val: float) -> Finding:
    """The training score is high, and validation is near chance or far below a baseline's."""
    # Where no model beats chance, even a modest fit can only be memorised.
    is_high = _skill(train, e.chance["train"]) >= (NEAR_CHANCE if _hopeless(e, val) else FITS)
    is_poor = _near_chance(e, val) or _far_below(e, val, _best_baseline(e))
    reason = (
        f"Training reaches {train:.0%}. Validation is {val:.0%}, against {e.chance['val']:.0%} "
        f"by chance and {_best_baseline(e):.0%} for the better two-layer baseline."
    )
    advice = "Try a smaller --hidden, more --dropout or --weight-decay, or more labelled nodes."
    return Finding("overfitting", is_high and is_poor and train - val > FAR_BELOW, reason, advice)


def _remarks(e: Evidence, train: float, val: float, explained: bool) -> list[str]:
    remarks = []
    is_weak = _skill(train, e.chance["train"]) < FITS or _far_below(e, val, _best_baseline(e))
    if is_weak and not explained:
        remarks.append(
            f"Yet the model scores only {train:.0%} in training and {val:.0%} in validation. "
            "Try more --epochs and --patience, another --lr, or fewer layers."
        )
    if _hopeless(e, val):
        remarks.append(
            "No model here beats chance by much. "
            "Check that the labels follow from the features or the graph."
        )
    gcn, mlp = (e.baselines.get(name) for name in ("gcn", "mlp"))
    if gcn and mlp and _far_below(e, gcn.val_score, mlp.val_score):
        remarks.append(
            "An MLP that ignores the graph does far better than a GCN, so neighbours may differ "
            "in class. Try --model gcnii --set alpha=0.5, or --model sage."
        )
    if (count := len(e.data.splits[0].val)) < 30:
        remarks.append(f"The validation set is small ({count}), so its scores are rough.")
    return remarks


def _skill(score: float, chance: float) -> float:
    """0 at chance and 1 at a perfect score. With one class, the two are the same."""
    return (score - chance) / (1 - chance) if chance < 1 else score


def _best_baseline(e: Evidence) -> float:
    return max((run.val_score for run in e.baselines.values()), default=math.nan)


def _hopeless(e: Evidence, val: float) -> bool:
    return _near_chance(e, max(val, _best_baseline(e)))


def _near_chance(e: Evidence, val: float) -> bool:
    """A small validation set can beat chance by luck, so the margin widens, at most twofold."""
    chance = e.chance["val"]
    # Three standard errors, since three models each chose their best epoch on these nodes.
    luck = 3 * math.sqrt(chance * (1 - chance) / len(e.data.splits[0].val))
    margin = min(max(NEAR_CHANCE, _skill(chance + luck, chance)), 2 * NEAR_CHANCE)
    return _skill(val, chance) < margin


def _far_below(e: Evidence, score: float, other: float) -> bool:
    variance = (score * (1 - score) + other * (1 - other)) / len(e.data.splits[0].val)
    return other - score > max(FAR_BELOW, 2 * math.sqrt(variance))
