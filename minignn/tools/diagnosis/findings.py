"""The result of a diagnosis, as plain sentences and as JSON."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from minignn.experiments.records import describe
from minignn.tools.diagnosis.changes import SHALLOW_MLP
from minignn.tools.diagnosis.evidence import Evidence
from minignn.tools.diagnosis.trials import Trial

FEW_NODES = 50  # to validate on
UNSTEADY = 0.1  # a difference in score between two seeds


@dataclass(eq=False, repr=False)
class Findings(Evidence):
    """The causes, the change that cured them, and all that was tried. It prints as a report."""

    reasons: dict[str, str] = field(default_factory=dict)  # the evidence for each cause

    @property
    def causes(self) -> list[str]:
        """Names from `CAUSES`: usually one, and none for a healthy model."""
        return list(self.reasons)

    @property
    def original(self) -> Trial | None:
        """The model as it is; None if a wrong gradient kept it from being trained."""
        return self.as_it_is if self.trials else None

    @property
    def recommended(self) -> Trial | None:
        """What `command` trains: the cure, an MLP in place of no edges, or else a reference."""
        if self.cure:
            return self.trial(SHALLOW_MLP) if self.cure.change.no_edges else self.cure
        return self.better_reference(self.as_it_is) if self.retrainings else None

    @property
    def headline(self) -> str:
        if self.causes:
            return f"Cause: {' and '.join(self.causes)}."
        if self.cure:
            return "One change helps, but the traces do not show why."
        if self.retrainings:
            return "No cause found: no change helped."
        if self.approximation:
            return "The gradient is only approximate, yet no reference model does clearly better."
        return "No finding: the model is not clearly worse than it could be."

    @property
    def advice(self) -> str:
        """The cure and its gain, in words."""
        if self.has_wrong_gradient:
            return "Nothing was trained. Mend the backward pass first."
        if (cure := self.cure) is None:
            return self._without_a_cure()
        before = "divergence" if self.divergence else f"{self.as_it_is.val_score:.1%}"
        gain, margin = cure.val_score - self.as_it_is.val_score, cure.margin(self.as_it_is)
        text = f"With {cure.change}, validation goes from {before} to {cure.val_score:.1%}"
        if not self.divergence:
            text += f": a gain of {100 * gain:.1f} points, where noise allows {100 * margin:.1f}"
        text += ". Each score is the mean of two seeds"
        if (mlp := self.recommended) and mlp is not cure:
            text += f". The plainest model that uses no edges is an MLP, at {mlp.val_score:.1%}"
        return f"{text}."

    def _without_a_cure(self) -> str:
        if self.is_hopeless:
            largest = float(abs(self.data.features).max())
            return (
                "Every model and reference is near chance. Check that the labels belong to these "
                f"nodes and follow from the inputs, and the features' scale (up to {largest:.3g})."
            )
        if better := self.recommended:
            return (
                f"Yet {better.name} scores {better.val_score:.1%}, so either several things are "
                "wrong, or this kind of model does not suit the data."
            )
        if self.retrainings:
            return "None of the retrainings gained more than the noise on two seeds."
        text = f"It scores {self.as_it_is.val_score:.1%} in validation"
        if self.references:
            best = max(reference.val_score for reference in self.references)
            text += f", and the best of {len(self.references)} quick reference models {best:.1%}"
        return f"{text}, so nothing was retrained."

    @property
    def remarks(self) -> list[str]:
        """Whatever limits the finding, and what could not be tried."""
        remarks = []
        if (report := self.gradients) is not None and not (report.ok or self.has_wrong_gradient):
            why = f" {report.mistake.hint}" if report.mistake else ""
            unconfirmed = f"The gradient check could not confirm every gradient.{why}"
            remarks.append(self.approximation or unconfirmed)
        if self.trials:
            if better := self.cure and self.better_reference(self.cure):
                scores_more = f"{better.name} scores {better.val_score:.1%}"
                remarks.append(f"Yet {scores_more}, so diagnose again after this change.")
            if max(scores := self.as_it_is.val_scores) - min(scores) > UNSTEADY:
                remarks.append("As it is, two seeds score {:.1%} and {:.1%}.".format(*scores))
            if (count := len(self.data.splits[0].val)) < FEW_NODES:
                remarks.append(f"With {count} validation nodes, only a gross fault can be shown.")
        return remarks + [f"Not tried: {x}, because {why}." for x, why in self.untried.items()]

    def verdict(self, trial: Trial) -> str:
        """A word or two to stand beside a trial's score."""
        if trial.diverged:
            return "diverged"
        if trial is self.cure:
            return "the cure"
        return "helps" if trial in self.cures else ""

    @cached_property
    def command(self) -> str:
        """What to run next, as a line of Python; "" if there is nothing."""
        trial, seed = self.recommended, self.seed
        if self.has_wrong_gradient or self.approximation and not self.cure:
            return "print(minignn.check_model(model))"
        if trial is None:
            return ""
        before, model, settings = "", "model", trial.change.keywords
        if trial is not self.cure:
            model = f"minignn.models.{type(trial.model).__name__}({settings})"
        elif trial.settings.keys() & getattr(trial.model, "__dataclass_fields__", ()):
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
            for trial in self.trials:
                scores = f"{trial.train_score:5.0%} {trial.val_score:6.1%}"
                verdict = f" <- {self.verdict(trial)}" if self.verdict(trial) else ""
                lines.append(f"{'' if trial.diverged else scores:12}  {trial.change}{verdict}")
            lines += [""] * bool(self.remarks)
        return "\n".join(lines + self.remarks)

    def as_dict(self) -> dict[str, Any]:
        """What `minignn diagnose --json` prints."""
        return {
            **describe(self.model),
            "data": self.data.name,
            "seed": int(self.seed),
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
        names = ("name", "settings", "diverged", "train_score", "val_score", "val_scores")
        return {name: getattr(trial, name) for name in names} | {
            "gain": trial.val_score - self.as_it_is.val_score,
            "noise": trial.margin(self.as_it_is),
            "helps": trial in self.cures,
        }
