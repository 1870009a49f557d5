"""What counts as more than the noise."""

from dataclasses import replace

import numpy as np
import pytest

from minignn.datasets.generators import block_model
from minignn.models import GCN
from minignn.tools.diagnosis.changes import SHALLOW_GCN, Change
from minignn.tools.diagnosis.evidence import Evidence
from minignn.tools.diagnosis.trials import Trial, constant_logits, node_marks
from minignn.training import micro_f1


def trial(*right, n=100, classes=None):
    """For each seed, the first so many of n nodes are right."""
    marks = np.array([np.arange(n) < count for count in right], float)
    return Trial(Change(str(right)), GCN(), marks, np.zeros(n) if classes is None else classes)


def test_the_margin_is_two_standard_errors_of_the_paired_differences():
    assert trial(70).margin(trial(50)) == pytest.approx(2 * np.sqrt(0.2 * 0.8 / 99))


def test_the_margin_is_at_least_four_points_and_two_nodes():
    assert not trial(5300, n=10_000).beats(trial(5000, n=10_000))
    assert trial(5500, n=10_000).beats(trial(5000, n=10_000))
    each_alone = {"n": 8, "classes": np.arange(8)}  # so that no variation can be seen
    assert not trial(6, **each_alone).beats(trial(4, **each_alone))
    assert trial(7, **each_alone).beats(trial(4, **each_alone))


def test_one_lucky_seed_is_no_gain():
    assert trial(80, 80).beats(trial(30, 70))
    assert not trial(60, 100).beats(trial(30, 70))
    assert not trial(72, 72).beats(trial(30, 70))


def test_equally_good_models_seldom_beat_each_other(rng):
    def noisy():
        return Trial(Change(""), GCN(), (rng.random((1, 60)) < 0.7) * 1.0, np.arange(60) % 3)

    assert 5 < sum(noisy().beats(noisy()) for _ in range(1000)) < 45


def test_a_cure_needs_two_seeds_and_must_beat_chance():
    data = block_model(500, 2)
    to_chance, one_seed, real = trial(52, 52), trial(95), trial(80, 80)
    evidence = Evidence(GCN(), data, 0, trials=[trial(10, 10), to_chance, one_seed, real])
    assert evidence.cures == [real]


def test_the_first_cure_stands_unless_a_later_one_clearly_beats_it():
    first, close, better = trial(80, 80), trial(82, 82), trial(99, 99)
    evidence = Evidence(GCN(), block_model(500, 2), 0, trials=[trial(10, 10), first, close])
    assert evidence.cure is first
    evidence.trials.append(better)
    assert evidence.cure is better


def test_a_cure_that_catches_up_goes_before_one_that_does_not():
    partial, full = trial(90, 90), trial(94, 94)
    evidence = Evidence(GCN(), block_model(500, 2), 0, trials=[trial(10, 10), partial, full])
    assert evidence.cure is partial
    evidence.references = [replace(trial(97), change=Change(SHALLOW_GCN))]
    assert evidence.cure is full


def test_the_marks_of_several_labels_give_micro_f1_and_its_error(rng):
    labels = (rng.random((200, 5)) < 0.3).astype(int)
    logits = labels - 0.5 + 0.5 * rng.standard_normal((200, 5))
    marks = node_marks(logits, labels)
    assert marks.mean() == pytest.approx(micro_f1(logits, labels))
    resampled = [micro_f1(logits[i], labels[i]) for i in rng.integers(200, size=(1000, 200))]
    assert marks.std() / np.sqrt(200) == pytest.approx(np.std(resampled), rel=0.1)


def test_chance_is_the_commonest_class():
    data = block_model(30)
    assert constant_logits(data, np.array([0, 1, 4])).argmax(axis=1).tolist() == [1, 1, 1]
