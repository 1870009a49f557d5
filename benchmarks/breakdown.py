"""Where the time of a training step goes, for the rows of speed.py, as a Markdown table.

    python benchmarks/breakdown.py [WORD ...]

Each line of minignn is timed with all that it calls in NumPy and SciPy. Validation is left out,
since it is shorter than the step and usually runs beside it.
"""

import linecache
import sys
from collections import Counter
from time import perf_counter

import numpy as np
from contenders import load
from speed import ROWS, print_row
from threadpoolctl import threadpool_limits

import minignn
from minignn.engine import Adam
from minignn.experiments import preset
from minignn.training.batches import batches
from minignn.training.loop import loss_and_gradients
from minignn.training.resources import reusing_memory

SECONDS = 0.5  # of steps in each row, and never fewer than one step

# A line with an @ is a product. Any other goes by the name of its file or its function.
KINDS = {
    "products": (" @ ", "__matmul__", "cores.py", "dot_rows"),
    "dropout": ("dropout", "keep_mask", "Bits", "_drop_stored", "select_entries"),
    "activations, residuals": ("activations.py", "positive_part", "initial_residual"),
    "Adam": ("adam.py",),
    "building operators": ("graph.py", "adjacency.py", "entries.py", "batches.py", "sample"),
    "the rest": ("",),
}
ARGUMENT_CHECKS = ("as_floats", "as_operator", "as_selection", "_converted", "_is_compressed")


class LineClock:
    """A trace function that adds up the seconds of each line. Its own time is not counted."""

    def __init__(self):
        self.seconds, self.line, self.started = Counter(), None, 0.0

    def __call__(self, frame, event, argument):
        ended = perf_counter()
        if not frame.f_code.co_filename.startswith(minignn.__path__[0]):
            return None
        if self.line:
            self.seconds[self.line] += ended - self.started
        running = frame.f_back if event == "return" else frame
        self.line = running.f_code, running.f_lineno
        self.started = perf_counter()
        return self


def kind_of(code, number):
    if code.co_qualname.startswith(ARGUMENT_CHECKS):
        return "the rest"
    statement = linecache.getline(code.co_filename, number or 0).partition("#")[0]
    place = f"{code.co_filename} {code.co_qualname}" + " @ " * (" @ " in statement)
    return next(kind for kind, words in KINDS.items() if any(word in place for word in words))


def descend(model, params, train, rng):
    adam = Adam(params, lr=model.lr, decay=model.decay)
    while True:
        params = adam.step(params, loss_and_gradients(model, train[0], params, rng)[1])
        yield


def seconds_of_each_kind(model, data):
    rng, clock, count = np.random.default_rng(0), LineClock(), 0
    params = model.init(data.n_features, data.n_classes, rng)
    (train,) = batches(model, data, [data.splits[0].train], np.float32)
    steps = descend(model, params, train, rng)
    with threadpool_limits(1, user_api="blas"), reusing_memory():
        next(steps)  # the first step also faults its memory in
        start = perf_counter()
        sys.settrace(clock)
        while perf_counter() - start < SECONDS:
            next(steps)
            count += 1
        sys.settrace(None)
    seconds = Counter()
    for line, spent in clock.seconds.items():
        seconds[kind_of(*line)] += spent / count
    return seconds


if __name__ == "__main__":
    print_row("model", "data", "products, ms", *KINDS)
    print_row(*["---"] * (3 + len(KINDS)))
    for name, data in ROWS:
        if any(word in f"{name} {data}" for word in sys.argv[1:] or [""]):
            seconds = seconds_of_each_kind(preset(name, data), load(data))
            shares = (f"{seconds[kind] / seconds.total():.0%}" for kind in KINDS)
            print_row(name, data, f"{1e3 * seconds['products']:,.2f}", *shares)
