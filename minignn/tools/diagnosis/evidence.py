"""Everything that a diagnosis measured, and the comparisons that it makes between the trials."""

from dataclasses import dataclass, field
from functools import cached_property

from minignn import analysis
from minignn.datasets import Dataset
from minignn.gradcheck import Report
from minignn.models import SGC, Model
from minignn.tools.diagnosis.changes import SHALLOW, SHALLOW_GCN, SHALLOW_MLP, Change
from minignn.tools.diagnosis.signals import Signals
from minignn.tools.diagnosis.trials import Trial, constant_logits, node_marks, trial_of
from minignn.training import Run
from minignn.training.scores import score


@dataclass(eq=False, repr=False)
class Evidence:
    """An examination fills this in, and stops as soon as it has its answer."""

    model: Model
    data: Dataset
    seed: int = 0
    gradients: Report | None = None  # None if the check could not be run
    approximation: str = ""  # how a gradient that failed the check is still near the true one
    run: Run | None = None  # of the model as it is; None if it diverged or was not trained
    divergence: str = ""  # the error, if it diverged
    fitted: float = 0.0  # the better of the training scores at the best epoch and at the last
    trials: list[Trial] = field(default_factory=list)  # the model as it is, then the retrainings
    references: list[Trial] = field(default_factory=list)
    untried: dict[str, str] = field(default_factory=dict)  # what could not be tried, and why
    quoted: list[tuple[str, int, float]] = field(default_factory=list)  # (measure, layer, value)

    @property
    def has_wrong_gradient(self) -> bool:
        """An approximate gradient does not count, since it can be trained with."""
        report = self.gradients
        return report is not None and report.backward_is_wrong and not self.approximation

    @property
    def as_it_is(self) -> Trial:
        return self.trials[0]

    @property
    def retrainings(self) -> list[Trial]:
        """A trial for each change that was tried."""
        return self.trials[1:]

    def trial(self, name: str) -> Trial | None:
        """The retraining or the reference of that name, if it was trained."""
        return next((t for t in self.trials + self.references if t.name == name), None)

    @cached_property
    def chance(self) -> Trial:
        """The best constant answer, as a trial to compare others with."""
        data, train, val = self.data, self.data.splits[0].train, self.data.splits[0].val
        marks = node_marks(constant_logits(data, val), data.labels[val])
        train_score = score(constant_logits(data, train), data.labels[train])
        return trial_of(Change("chance"), self.model, data, (marks, train_score, 0.0))

    @cached_property
    def signals(self) -> Signals:
        """The model's traces, layer by layer."""
        return Signals(self.model, self.data, self.run.params if self.run else None, self.seed)

    def better_reference(self, trial: Trial) -> Trial | None:
        """The best of the reference models that clearly beat `trial`, if any does."""
        better = [t for t in self.references if t.beats(trial) and not self.is_at_chance(t)]
        return max(better, key=lambda reference: reference.val_score, default=None)

    @property
    def useful_hops(self) -> int:
        """The depth that suits the references. If all are at chance, some depth is worth a try."""
        deep = [t for t in self.working_references if isinstance(t.model, SGC)]
        best = _first_unbeaten([t for t in deep if all(map(t.beats, [self.chance, *self.shallow]))])
        if best:
            return int(best.settings["layers"])
        return SHALLOW if self.working_references else 8

    @property
    def working_references(self) -> list[Trial]:
        """The references that do better than chance on the given features."""
        plain = [trial for trial in self.references if not trial.change.feature_per_node]
        return [trial for trial in plain if not self.is_at_chance(trial)]

    @property
    def shallow(self) -> list[Trial]:
        """The two-layer references on the given features."""
        return [t for t in self.references if t.name in (SHALLOW_MLP, SHALLOW_GCN)]

    @property
    def cures(self) -> list[Trial]:
        """The retrainings that, over two seeds, clearly beat both the model as it is and chance."""
        twice = [trial for trial in self.retrainings if len(trial.val_scores) > 1]
        return [trial for trial in twice if trial.beats(self.as_it_is) and trial.beats(self.chance)]

    @property
    def full_cures(self) -> list[Trial]:
        """Those that catch up with the two-layer references, or with all if those are at chance.

        What more inputs or more depth could add to a model that works is for the next diagnosis.
        """
        rivals = self.references if all(map(self.is_at_chance, self.shallow)) else self.shallow
        return [cure for cure in self.cures if not any(t.beats(cure) for t in rivals)]

    @property
    def cure(self) -> Trial | None:
        """The first of the cures that no other clearly beats. A full cure goes before a partial."""
        return _first_unbeaten(self.full_cures or self.cures)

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


def _first_unbeaten(rivals: list[Trial]) -> Trial | None:
    return next((t for t in rivals if not any(other.beats(t) for other in rivals)), None)
