"""Everything that a diagnosis measured, and the comparisons that it makes between the trials."""

from dataclasses import dataclass, field
from functools import cached_property

from minignn import analysis
from minignn.datasets import Dataset
from minignn.diagnosis import trials
from minignn.diagnosis.signals import Signals
from minignn.diagnosis.trials import Trial
from minignn.gradcheck import Report
from minignn.models import Model
from minignn.training import Run


@dataclass(eq=False, repr=False)
class Evidence:
    """An examination fills this in, and stops as soon as it has its answer."""

    model: Model
    data: Dataset
    seed: int
    gradients: Report | None = None  # None if the check could not be run
    run: Run | None = None  # of the model as it is; None if it diverged or was not trained
    divergence: str = ""  # the error, if it diverged
    fitted: float = 0.0  # the better of the training scores at the best epoch and at the last
    trials: list[Trial] = field(default_factory=list)  # the model as it is, then the retrainings
    references: list[Trial] = field(default_factory=list)
    untried: dict[str, str] = field(default_factory=dict)  # what could not be tried, and why

    @property
    def has_wrong_gradient(self) -> bool:
        """A fault of the forward pass, such as an overflow, stops the check but does not count."""
        if self.gradients is None:
            return False
        fault = self.gradients.fault
        is_in_backward = fault is not None and "backward" in fault.hint.partition(":")[0]
        return is_in_backward or any(array.verdict == "wrong" for array in self.gradients.arrays)

    @property
    def original(self) -> Trial:
        return self.trials[0]

    @property
    def retrainings(self) -> list[Trial]:
        return self.trials[1:]

    def trial(self, name: str) -> Trial | None:
        """The retraining or the reference of that name, if it was trained."""
        return next((t for t in self.trials + self.references if t.name == name), None)

    @cached_property
    def chance(self) -> Trial:
        return trials.chance(self.model, self.data)

    @cached_property
    def signals(self) -> Signals:
        return Signals(self.model, self.data, self.run.params if self.run else None, self.seed)

    def better_reference(self, trial: Trial) -> Trial | None:
        """The best of the reference models that clearly beat `trial`, if any does."""
        better = [reference for reference in self.references if reference.beats(trial)]
        return max(better, key=lambda reference: reference.val_score, default=None)

    @property
    def features_suffice(self) -> bool:
        """Whether a reference does well on the given features, and no better with more."""
        plain = [trial for trial in self.references if not trial.change.feature_per_node]
        return any(not (self.is_at_chance(t) or self.better_reference(t)) for t in plain)

    def is_gain(self, trial: Trial) -> bool:
        """To rise from below chance to chance is no recovery, so a gain must beat both."""
        return trial.beats(self.original) and trial.beats(self.chance)

    @property
    def cures(self) -> list[Trial]:
        """The retrainings that gained with two seeds, in the order in which they were tried."""
        return [t for t in self.retrainings if len(t.val_scores) > 1 and self.is_gain(t)]

    @property
    def full_cures(self) -> list[Trial]:
        """Those that catch up with the references."""
        return [trial for trial in self.cures if not self.better_reference(trial)]

    @property
    def cure(self) -> Trial | None:
        """The first of the cures that no other clearly beats. A full cure goes before a partial."""
        cures = self.full_cures or self.cures
        return next((t for t in cures if not any(other.beats(t) for other in cures)), None)

    def is_at_chance(self, trial: Trial) -> bool:
        """Whether its lead over chance could be luck, and is under a third of the way to 100%."""
        luck = 1.5 * trial.margin(self.chance)  # wider than usual, since a dozen models get a try
        return trial.val_score - self.chance.val_score < min(luck, (1 - self.chance.val_score) / 3)

    @property
    def is_hopeless(self) -> bool:
        """Whether the model was retrained, and every model that was tried is at chance."""
        finished = [trial for trial in self.trials + self.references if not trial.diverged]
        return bool(self.retrainings and finished) and all(map(self.is_at_chance, finished))

    @cached_property
    def homophily(self) -> float:
        """Without the test nodes' labels, which must guide nothing."""
        labels = self.data.labels.copy()
        labels[self.data.splits[0].test] = -1
        return analysis.homophily(self.data.adjacency, labels)
