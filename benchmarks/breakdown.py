"""Where the time of an epoch goes, for the rows of speed.py, as a Markdown table.

    python benchmarks/breakdown.py [WORD ...]

The profiler sees the training thread, so validation that runs beside it shows only as waiting.
"""

import cProfile
import sys
from collections import Counter

from contenders import Clocked, load, time_minignn
from speed import TARGETS, print_row

from minignn import fit
from minignn.experiments import preset

SECONDS = 0.5  # of profiled epochs in each row, and never fewer than two epochs

# A function's own time goes to the first kind with a word in its name or its file's name.
KINDS = {
    "sparse products": ("_matvec", "SuperLU", "gstrs"),
    "dense products": (" linear", " identity_map", " gcnii_star_convolution"),
    "dropout": (" dropout", "_keep_mask", "select_entries", "Generator"),
    "activations, residuals": ("activations.py", "clip", " initial_residual"),
    "Adam": ("adam.py",),
    "SciPy's set-up": ("scipy",),
    "waiting for validation": ("_thread.lock",),
    "the rest": ("",),
}


class Profiled(Clocked):
    """A model that profiles `fit` from its second training step to its last."""

    def __init__(self, model, epochs):
        super().__init__(model)
        self.profile, self.last = cProfile.Profile(), epochs

    def forward(self, params, X, P, rng=None, **options):
        if rng is not None and self.starts:
            (self.profile.enable if len(self.starts) + 1 < self.last else self.profile.disable)()
        return super().forward(params, X, P, rng, **options)


def shares(model, data):
    epochs = 2 + max(int(SECONDS / time_minignn(model, data, 1)), 2)
    profiled = Profiled(model, epochs)
    fit(profiled, load(data), epochs=epochs, patience=epochs, progress=False)
    seconds = Counter()
    for entry in profiled.profile.getstats():
        code = entry.code
        name = code if isinstance(code, str) else f"{code.co_filename} {code.co_qualname}"
        kind = next(kind for kind, words in KINDS.items() if any(word in name for word in words))
        seconds[kind] += entry.inlinetime
    return [seconds[kind] / seconds.total() for kind in KINDS]


if __name__ == "__main__":
    print_row("model", "data", *KINDS)
    print_row(*["---"] * (2 + len(KINDS)))
    for name, data in TARGETS:
        if any(word in f"{name} {data}" for word in sys.argv[1:] or [""]):
            print_row(name, data, *(f"{share:.0%}" for share in shares(preset(name, data), data)))
