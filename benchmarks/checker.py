"""Measure the gradient checker beside PyTorch's: python -m benchmarks.checker [PART ...].

mutants  every mechanical slip in the backward passes of the engine, the models and the solutions
correct  the same functions unchanged, on inputs of which a third are badly scaled or kinked
time     arrays of 1,000 entries and more
search   check_model, and falsify at its usual size and at ten times it
"""

import argparse
import inspect
import sys
import time
import warnings
import zlib
from collections import Counter, defaultdict
from functools import partial
from operator import call
from pathlib import Path

import numpy as np

from benchmarks.checker_cases import KINDS, Trial, draw, subjects
from benchmarks.mutation import applied, in_backward, mutants
from minignn import check_gradients, check_model, engine, falsify
from minignn.gradcheck import random_graph, strategies
from minignn.gradcheck.tracing.recording import BackwardCall, record
from minignn.gradcheck.tracing.values import copy_of
from minignn.graph import propagation_matrix
from minignn.models import GCN, GCNII, NGCN, Implicit
from minignn.models.gcn import graph_convolution

TRIES = 5  # inputs drawn in search of one on which a mutant changes a gradient
CHANGED = "changes a gradient"
SEARCHED = {"GCN": GCN(), "N-GCN": NGCN(), "GCNII-64": GCNII(layers=64), "implicit": Implicit()}


def ours(trial):
    return check_gradients(trial.fn, *trial.arrays, constants=trial.constants)


def pytorch(trial, *, fast_mode):
    """PyTorch's verdict on the same NumPy code, with its default step and tolerances."""
    import torch

    class Wrapped(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *tensors):
            output, ctx.back = trial.run([tensor.detach().numpy() for tensor in tensors])
            return torch.from_numpy(np.array(output, np.float64))

        @staticmethod
        def backward(ctx, upstream):
            gradients = ctx.back(upstream.numpy()[()])
            return tuple(torch.from_numpy(np.array(G, np.float64)) for G in gradients)

    tensors = [torch.tensor(A, requires_grad=True) for A in trial.values]
    try:
        return torch.autograd.gradcheck(
            Wrapped.apply, tensors, fast_mode=fast_mode, raise_exception=False
        )
    except Exception:
        return False


CHECKERS = {
    "minignn": ours,
    "PyTorch": partial(pytorch, fast_mode=False),
    "PyTorch, fast": partial(pytorch, fast_mode=True),
}


def effect(trial, mutant, module, rng):
    """What a mutant does to the gradients on one input. Only the original code is the judge."""
    output, backward = trial.run(copy_of(trial.values))
    upstream = np.asarray(rng.standard_normal(np.shape(output)))[()]
    right = backward(upstream)
    try:
        with applied(mutant, module):
            claimed = trial.run(copy_of(trial.values))[1](copy_of(upstream))
        pairs = list(zip(right, claimed, strict=True))
        if any(G is None for G in claimed):
            return "returns None"
        if any(
            np.shape(G) != np.shape(R) or np.asarray(G).dtype.kind not in "fiub" for R, G in pairs
        ):
            return "raises, or has a wrong shape"
    except Exception:
        return "raises, or has a wrong shape"

    def joined(arrays):
        return np.concatenate([np.ravel(A) for A in arrays], dtype=float)

    x, right, claimed = joined(trial.values), joined(right), joined(claimed)
    error = np.nan_to_num(np.abs(claimed - right), nan=np.inf)
    differs = error > 1e-4 * np.abs(right)
    # An error that moves the output by less than 1e-10 of itself, over a step as long as the
    # entry, is close to rounding. Both may be the rounding of a gradient that is truly zero.
    differs &= error * np.maximum(np.abs(x), 1) > 1e-10 * np.linalg.norm(
        np.ravel(upstream * output)
    )
    if not differs.any():
        return None
    # At a kink no one gradient is right. There the original's jumps when the input is nudged.
    nudges = [1e-9 * np.where(A == 0, 1, A) * rng.standard_normal(A.shape) for A in trial.values]
    for side in (1, -1):
        nudged = [np.asarray(A + side * v) for A, v in zip(trial.values, nudges, strict=True)]
        differs &= np.abs(joined(trial.run(nudged)[1](upstream)) - right) < 1e-3 * error
    return CHANGED if differs.any() else "differs only on kinks"


def callers():
    """{(file, function): the subjects in whose pass that function's backward runs}"""
    found, rng = defaultdict(set), np.random.default_rng(0)
    for subject in subjects():
        for _ in range(10):
            trial = draw(subject, "ordinary", rng)
            with record() as recording:
                output, backward = trial.fn(*trial.arrays, **trial.constants)
                backward(np.ones_like(output)[()])
            for step in recording.walk():
                if isinstance(step, BackwardCall):
                    found[step.call.file, step.call.code.co_qualname].add(subject)
    return {key: sorted(names) for key, names in found.items()}


def mutated_trials(every=1):
    """Each mutant with an input on which it changes something, and what it changes."""
    reached = callers()
    modules = {getattr(module, "__file__", None): module for module in list(sys.modules.values())}
    for file in sorted({file for file, _ in reached}):
        for mutant in mutants(Path(file).read_text("utf-8"), in_backward):
            key = zlib.crc32(
                f"{Path(file).name} {mutant.function} {mutant.before} {mutant.after}".encode()
            )
            if key % every or (file, mutant.function) not in reached:
                continue
            rng = np.random.default_rng(key)
            kind = KINDS[rng.integers(3)]
            for _ in range(TRIES):
                trial = draw(rng.choice(reached[file, mutant.function]), kind, rng)
                if what := effect(trial, mutant, modules[file], rng):
                    break
            yield mutant, modules[file], trial, kind, what or "changes nothing"


def is_placed(report, mutant, module):
    """Whether the culprit is the mutated function. A subclass may have inherited it."""
    blamed = report.culprit and (report.culprit.file, report.culprit.function.split(".")[-1])
    return blamed == (module.__file__, mutant.function.split(".")[-1])


def of_stretch(report, mutant):
    """What the report says of the lines in the function that it blames, and whether that is so."""
    culprit, stretch = report.culprit, report.culprit.stretch
    if stretch is None:
        return {"in wiring": culprit.wiring}
    return {
        "in wiring": culprit.wiring,
        "stretch named": culprit.wiring,
        "STRETCH MISSES": culprit.wiring and mutant.line not in stretch.lines,
        "line marked": bool(stretch.marked),
        "RIGHT LINE MARKED": bool(stretch.marked) and mutant.line not in stretch.marked,
    }


def run_mutants(checkers):
    counts, seconds = defaultdict(Counter), Counter()
    for mutant, module, trial, kind, what in mutated_trials():
        row = counts[f"{what}: {kind}" if what == CHANGED else what]
        row["trials"] += 1
        if what == "changes nothing":
            continue
        with applied(mutant, module):
            verdicts = timed(checkers, trial, seconds if what == CHANGED else Counter())
        row.update({f"{name} passed": bool(verdict) for name, verdict in verdicts.items()})
        report = verdicts["minignn"]
        row["culprit right"] += is_placed(report, mutant, module)
        if is_placed(report, mutant, module):
            row.update(said := of_stretch(report, mutant))
            if said.get("STRETCH MISSES") or said.get("RIGHT LINE MARKED"):
                print(
                    f"  MISPLACED {Path(module.__file__).name} {mutant}\n{report.culprit.stretch}"
                )
        if not is_placed(report, mutant, module) and what != "differs only on kinks":
            blamed = f"blamed {report.culprit.function}" if report.culprit else "no evidence"
            verdict = "PASSED" if report.ok else blamed
            print(f"  {verdict} ({kind}; {what}) {Path(module.__file__).name} {mutant}")
    show(counts, seconds)


def correct_trials(count):
    names = list(subjects())
    for i in range(count):
        rng = np.random.default_rng([0, i])
        subject, kind = rng.choice(names), KINDS[[0, 0, 0, 0, 1, 2][i % 6]]
        yield i, subject, kind, draw(subject, kind, rng)


def run_correct(checkers, count=2100):
    counts, seconds = defaultdict(Counter), Counter()
    for i, subject, kind, trial in correct_trials(count):
        verdicts = timed(checkers, trial, seconds)
        report, row = verdicts["minignn"], counts[kind]
        row.update({"trials": 1, "minignn found wrong": report.wrong})
        row.update({f"{name} failed": not verdict for name, verdict in verdicts.items()})
        if not report.ok:
            failed = {array.name: array.verdict for array in report.arrays if not array.ok}
            print(f"  trial {i}, {subject} ({kind}): {report.fault or failed}")
    show(counts, seconds)


def run_time(checkers):
    rng = np.random.default_rng(0)
    P, normal = propagation_matrix(random_graph(100, rng)), partial(rng.normal, 0, 1)
    labels = {"labels": rng.integers(10, size=100), "nodes": np.arange(100)}
    trials = {
        "relu, 1,000": Trial(engine.relu, (normal((100, 10)),), {}),
        "relu, 4,000": Trial(engine.relu, (normal((100, 40)),), {}),
        "relu, 1,000, with kinks": Trial(engine.relu, (normal((100, 10)).round(),), {}),
        "sigmoid, 1,000, badly scaled": Trial(
            engine.sigmoid, (normal((100, 10)) * np.logspace(-6, 3, 10),), {}
        ),
        "cross-entropy, 1,000": Trial(engine.softmax_cross_entropy, (normal((100, 10)),), labels),
        "graph convolution, 1,100": Trial(
            graph_convolution, (normal((100, 10)), normal((10, 10))), {"P": P}
        ),
        "P for P.T, 1,000": Trial(lambda H: (P @ H, lambda dZ: P @ dZ), (normal((100, 10)),), {}),
        "no mask, 1,000": Trial(lambda Z: (Z.clip(0), lambda dH: dH), (normal((100, 10)),), {}),
    }
    timed(checkers, trials["relu, 1,000"], Counter())  # the first call imports
    for name, trial in trials.items():
        runs = [Counter() for _ in range(3)]
        verdicts = [timed(checkers, trial, seconds) for seconds in runs][0]
        best = {checker: min(run[checker] for run in runs) for checker in checkers}
        cells = [f"{k} {1000 * best[k]:.0f} ms ({bool(verdicts[k])})" for k in checkers]
        print(f"{name}: {', '.join(cells)}")


def run_search(checkers):
    convolution = partial(falsify, graph_convolution, H="n d", W="d k", P="operator")
    large = propagation_matrix(random_graph(1300, np.random.default_rng(0)))
    searches = {
        **{f"check_model, {name}": partial(check_model, model) for name, model in SEARCHED.items()},
        "falsify, a graph convolution": convolution,
        "  with a strategy": partial(convolution, rate=strategies.rates),
        "  on 1,300 nodes, with widths 90 and 70": partial(
            convolution, H="n 90", W="90 70", P=large
        ),
    }
    for name, search in searches.items():
        runs = [Counter() for _ in range(3)]
        assert all(timed({"": call}, search, seconds)[""] for seconds in runs)
        print(f"{name}: {max(run[''] for run in runs):.2f} s, the worst of three")


def timed(checkers, trial, seconds):
    verdicts = {}
    for name, checker in checkers.items():
        start = time.process_time()
        verdicts[name] = checker(trial)
        seconds[name] += time.process_time() - start
    return verdicts


def show(counts, seconds):
    for name, row in sorted(counts.items()):
        print(f"{name}: {', '.join(f'{what} {count}' for what, count in row.items())}")
    print("seconds:", ", ".join(f"{name} {total:.1f}" for name, total in seconds.items()))


def main():
    parts = {"mutants": run_mutants, "correct": run_correct, "time": run_time, "search": run_search}
    parser = argparse.ArgumentParser(
        description=inspect.cleandoc(__doc__), formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--alone", action="store_true", help="without PyTorch")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if not options.alone:
        import torch

        torch.set_num_threads(1)
    checkers = {"minignn": ours} if options.alone else CHECKERS
    for part in options.parts or parts:
        parts[part](checkers)


if __name__ == "__main__":
    main()
