"""The result of a diagnosis, as plain sentences and as JSON."""

from dataclasses import dataclass, is_dataclass
from typing import Any

from minignn.diagnosis.causes import Reasons
from minignn.diagnosis.changes import Change
from minignn.diagnosis.evidence import Evidence
from minignn.diagnosis.references import SHALLOW_MLP
from minignn.diagnosis.signals import Signals
from minignn.diagnosis.trials import Trial
from minignn.experiments.records import describe

FEW_NODES = 50  # to validate on
UNSTEADY = 0.1  # a difference in score between two seeds


@dataclass(eq=False, repr=False)
class Findings:
    """The causes, the change that cured them, and all that was tried. It prints as a report."""

    evidence: Evidence
    reasons: Reasons
    command: str = ""  # what to run next; by default, a line of Python

    def __post_init__(self) -> None:
        self.command = self.command or self._python()

    @property
    def causes(self) -> list[str]:
        return list(self.reasons)

    @property
    def original(self) -> Trial | None:
        """The model as it is; None if a wrong gradient kept it from being trained."""
        return self.evidence.original if self.evidence.trials else None

    @property
    def retrainings(self) -> list[Trial]:
        return self.evidence.retrainings

    @property
    def references(self) -> list[Trial]:
        return self.evidence.references

    @property
    def cure(self) -> Trial | None:
        return self.evidence.cure

    @property
    def untried(self) -> dict[str, str]:
        return self.evidence.untried

    @property
    def signals(self) -> Signals:
        return self.evidence.signals

    @property
    def recommended(self) -> Trial | None:
        """What `command` trains: the cure, or in place of a model with no edges, an MLP."""
        if self.cure and self.cure.change.no_edges:
            return self.evidence.trial(SHALLOW_MLP)
        return self.cure

    @property
    def headline(self) -> str:
        if self.causes:
            return f"Cause: {' and '.join(self.causes)}."
        if self.cure:
            return "One change helps, but the traces do not show why."
        if self.retrainings:
            return "No cause found: no single change helped."
        return "No finding: the model is not clearly worse than it could be."

    @property
    def advice(self) -> str:
        e, cure = self.evidence, self.cure
        if e.has_wrong_gradient:
            return "Nothing was trained. Mend the backward pass first."
        if cure is None:
            return self._without_a_cure()
        before = "divergence" if e.divergence else f"{e.original.val_score:.1%}"
        gain, margin = cure.val_score - e.original.val_score, cure.margin(e.original)
        text = f"With {label(cure.change)}, validation goes from {before} to {cure.val_score:.1%}"
        if not e.divergence:
            text += f": a gain of {100 * gain:.1f} points, where noise allows {100 * margin:.1f}"
        if self.recommended and self.recommended is not cure:
            mlp = self.recommended.val_score
            return f"{text}. The plainest model that uses no edges is an MLP, at {mlp:.1%}."
        return f"{text}."

    def _without_a_cure(self) -> str:
        e = self.evidence
        if e.is_hopeless:
            largest = float(abs(e.data.features).max())
            return (
                "Every model is near chance. Check that the labels belong to these nodes and "
                f"follow from the inputs, and the features' scale (the largest is {largest:.3g})."
            )
        if e.retrainings:
            return "None of the retrainings gained more than the noise on two seeds."
        text = f"It scores {e.original.val_score:.1%} in validation"
        if e.references:
            best = max(reference.val_score for reference in e.references)
            text += f", and the best of {len(e.references)} quick reference models {best:.1%}"
        return f"{text}, so nothing was retrained."

    @property
    def remarks(self) -> list[str]:
        """Whatever limits the finding, and what could not be tried."""
        e, remarks = self.evidence, []
        if e.gradients is not None and not e.gradients.ok and not e.has_wrong_gradient:
            why = f" {e.gradients.fault.hint}" if e.gradients.fault else ""
            remarks.append(f"The gradient check could not confirm every gradient.{why}")
        if e.trials:
            if better := e.better_reference(self.cure or e.original):
                remarks.append(
                    f"Yet {better.name} scores {better.val_score:.1%}, so "
                    + ("diagnose again after this change." if self.cure else _SEVERAL)
                )
            if max(scores := e.original.val_scores) - min(scores) > UNSTEADY:
                remarks.append("As it is, two seeds score {:.1%} and {:.1%}.".format(*scores))
            if (count := len(e.data.splits[0].val)) < FEW_NODES:
                remarks.append(f"With {count} validation nodes, only a gross fault can be shown.")
        return remarks + [f"Not tried: {name}, because {why}." for name, why in e.untried.items()]

    def verdict(self, trial: Trial) -> str:
        """A word or two to stand beside a trial's score."""
        if trial.diverged:
            return "diverged"
        if trial is self.cure:
            return "the cure"
        return "helps" if trial in self.evidence.cures else ""

    def _python(self) -> str:
        trial, seed = self.recommended, self.evidence.seed
        if self.evidence.has_wrong_gradient:
            return "print(minignn.check_model(model))"
        if trial is None:
            return ""
        settings = _assignments(trial.change)
        before, model = "", "model"
        if trial is not self.cure:
            model = f"minignn.models.MLP({settings})"
        elif settings and is_dataclass(trial.model):
            before, model = "import dataclasses; ", f"dataclasses.replace(model, {settings})"
        else:
            before = "".join(f"model.{name} = {x!r}; " for name, x in trial.settings.items())
        data = "data"
        if trial.change.feature_per_node:
            data = "minignn.datasets.with_feature_per_node(data)"
        return f"{before}minignn.fit({model}, {data}{f', seed={seed}' if seed else ''})"

    def __repr__(self) -> str:
        lines = [self.headline, *self.reasons.values(), self.advice]
        if self.command:
            lines.append(f"Run: {self.command}")
        if self.retrainings:
            lines += ["", "train    val"]
            for trial in self.evidence.trials:
                scores = f"{trial.train_score:5.0%} {trial.val_score:6.1%}"
                verdict = f" <- {self.verdict(trial)}" if self.verdict(trial) else ""
                lines.append(
                    f"{'' if trial.diverged else scores:12}  {label(trial.change)}{verdict}"
                )
            lines += [""] * bool(self.remarks)
        return "\n".join(lines + self.remarks)

    def as_dict(self) -> dict[str, Any]:
        """What `minignn diagnose --json` prints."""
        e = self.evidence
        return {
            **describe(e.model),
            "data": e.data.name,
            "seed": int(e.seed),
            "causes": self.causes,
            "reasons": self.reasons,
            "advice": self.advice,
            "cure": self.cure and self.cure.name,
            "command": self.command or None,
            "original": self.original and self._entry(self.original),
            "retrainings": list(map(self._entry, self.retrainings)),
            "references": list(map(self._entry, self.references)),
            "untried": self.untried,
            "remarks": self.remarks,
        }

    def _entry(self, trial: Trial) -> dict[str, Any]:
        return {
            "name": trial.name,
            "settings": trial.settings,
            "diverged": trial.diverged,
            "train_score": trial.train_score,
            "val_score": trial.val_score,
            "val_scores": trial.val_scores,
            "gain": trial.val_score - self.evidence.original.val_score,
            "noise": trial.margin(self.evidence.original),
            "helps": trial in self.evidence.cures,
        }


_SEVERAL = "either several things are wrong, or this kind of model does not suit the data."


def label(change: Change) -> str:
    """Such as "fewer layers (layers=2)"."""
    return f"{change.name} ({_assignments(change)})" if change.settings else change.name


def _assignments(change: Change) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in change.settings.items())
