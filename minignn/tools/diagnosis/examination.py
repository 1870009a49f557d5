"""The steps of a diagnosis: check the gradients, train, compare, and change one thing at a time."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from minignn.analysis.by_layer import require_room
from minignn.arrays import Params
from minignn.datasets.splits import with_validation
from minignn.errors import Diverged, InputError
from minignn.experiments.identity import is_built_in
from minignn.gradcheck import check_model
from minignn.models import Model
from minignn.tools.diagnosis import changes, trials
from minignn.tools.diagnosis.causes import name_causes
from minignn.tools.diagnosis.changes import Change
from minignn.tools.diagnosis.findings import Findings
from minignn.tools.diagnosis.gradients import approximation
from minignn.tools.diagnosis.progress import announcing
from minignn.tools.diagnosis.trials import LEAST_GAIN, Trial
from minignn.training import Epoch, fit, node_outputs
from minignn.training.checks import require_trainable
from minignn.training.scores import score


def examine(findings: Findings, *, progress: bool = True, workers: int | None = None) -> None:
    """Fill in `findings` for its model, on the first split. The test nodes are never looked at."""
    model, data, seed = findings.model, findings.data, findings.seed
    require_trainable(model, data, seed, 0, model.lr, epochs=model.epochs, patience=model.patience)
    require_room(model, data)
    split = with_validation(data.splits[0], data.labels)
    if not split.val.size:
        raise InputError(f"{data.name} has too few labels to validate on; label more nodes")
    findings.data = data if split is data.splits[0] else replace(data, splits=[split])
    with announcing(progress) as announce:
        _Examination(findings, announce, progress, workers).run()
        announce("tracing the layers")
        findings.reasons = name_causes(findings)


@dataclass
class _Examination:
    e: Findings
    announce: Callable[[str], None]
    progress: bool
    workers: int | None

    def run(self) -> None:
        e = self.e
        self.announce("checking the gradients")
        try:
            e.gradients = check_model(e.model)
        except Exception as error:  # a user's model may suit their own graph alone
            e.untried["the gradient check"] = f"on a small graph, it raised {error!r}"
        if e.gradients is not None and e.has_wrong_gradient and not e.gradients.fault:
            with suppress(Exception):  # a backward pass that raises is simply wrong
                e.approximation = approximation(e.gradients, e.model, e.data)
        if e.has_wrong_gradient:
            return  # no training can be trusted
        self.train_original()
        if e.as_it_is.val_score >= 1 - LEAST_GAIN:
            return  # nothing could be clearly better
        self.announce("training the reference models")
        e.references = self.train(changes.shallow_references(e.data), e.seed)
        # The deep references are costly, and are not needed if an unusual setting explains a gap.
        if any(t.beats(e.as_it_is) for t in e.working_references):
            self.retrain(changes.rounds(e.model, e.data, e.run, e.useful_hops)[0])
            if e.full_cures:
                return
        self.train_deep_references()
        is_behind = e.retrainings or e.better_reference(e.as_it_is) or e.is_at_chance(e.as_it_is)
        if e.run and not is_behind:
            return

        # If the given features suffice for a reference, more inputs could only hide another fault.
        if not all(map(e.better_reference, e.working_references)):
            e.untried[changes.OWN_FEATURE] = "a reference model does well without one"
        for planned in changes.rounds(e.model, e.data, e.run, e.useful_hops):
            self.retrain([change for change in planned if not e.trial(change.name)])
            if e.full_cures:
                return

    def train_original(self) -> None:
        self.announce("training the model as it is")
        e, latest, start = self.e, {}, time.perf_counter()

        def keep(params: Params, epoch: Epoch) -> None:
            latest.update(params)

        result, train = None, e.data.splits[0].train
        try:
            e.run = fit(e.model, e.data, seed=e.seed, progress=self.progress, on_epoch=keep)
        except Diverged as error:
            e.divergence = str(error)
        else:
            result = trials.outcome(e.run, e.data)
            # Early stopping restores weights from before any memorising, so score the last too.
            last = score(node_outputs(e.model, latest, e.data)[train], e.data.labels[train])
            e.fitted = max(e.run.train_score, last)
        e.trials.append(trials.trial_of(Change("as it is"), e.model, e.data, result))
        # Starting processes takes a second, and a user's model may not survive being sent to one.
        if self.workers is None and (time.perf_counter() - start < 1 or not is_built_in(e.model)):
            self.workers = 1

    def train_deep_references(self) -> None:
        """Ever deeper ones, until one is nearly perfect or is beaten."""
        e = self.e
        self.announce("training the deep reference models")
        for plan in changes.deep_references(e.data):
            (deep,) = self.train([plan], e.seed)
            e.references.append(deep)
            if deep.val_score >= 1 - LEAST_GAIN or any(t.beats(deep) for t in e.working_references):
                return

    def retrain(self, planned: list[Change]) -> None:
        """Train each change. Those that seem to help get a second seed, as does the original."""
        e = self.e
        e.untried |= changes.impossible(e.model, e.data)
        planned = list({change.name: change for change in planned}.values())  # each once
        planned = [c for c in planned if c.name not in e.untried and self.is_trainable(c)]
        self.announce(f"retraining with {'; '.join(change.name for change in planned)}")
        new = self.train([(change, e.model) for change in planned], e.seed)
        e.trials += new

        # Half of the margin will do here, since the original's one seed may have been lucky.
        ahead = [t for t in new if t.val_score - e.as_it_is.val_score > t.margin(e.as_it_is) / 2]
        hopeful = [trial for trial in ahead if trial.beats(e.chance)]
        if hopeful and len(e.as_it_is.val_scores) == 1:
            hopeful.append(e.as_it_is)
        self.announce(f"trying a second seed: {'; '.join(trial.name for trial in hopeful)}")
        again = self.train([(trial.change, e.model) for trial in hopeful], e.seed + 1)
        for first, second in zip(hopeful, again, strict=True):
            e.trials[e.trials.index(first)] = first.with_seed_of(second)

    def is_trainable(self, change: Change) -> bool:
        """Whether one epoch runs. A user's model may fix its depth, say, or need its edges."""
        try:
            with suppress(Diverged):  # that is a result
                fit(*change.apply(self.e.model, self.e.data), epochs=1, progress=False)
        except Exception as error:
            self.e.untried[change.name] = f"it raised {error!r}"
        return change.name not in self.e.untried

    def train(self, plans: list[tuple[Change, Model]], seed: int) -> list[Trial]:
        return trials.train(plans, self.e.data, seed, self.workers, self.progress)
