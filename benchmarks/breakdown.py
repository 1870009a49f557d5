"""Where the time of an epoch goes, for the rows of speed.py, as a Markdown table.

    python benchmarks/breakdown.py [WORD ...]

The profiler sees the training thread, so validation that runs beside it shows only as waiting.
"""

import cProfile
import sys
from collections import Counter
from itertools import count

from contenders import load, time_minignn
from speed import ROWS, print_row

from minignn import fit
from minignn.experiments import preset

SECONDS = 0.5  # of profiled epochs in each row, and never fewer than two epochs

# A function's own time goes to the first kind with a word in its name or its file's name.
KINDS = {
    "sparse products": ("_matvec", "SuperLU", "gstrs"),
    "dense products": (" linear", " identity_map", " gcnii_star_convolution"),
    "dropout": (" dropout", "keep_mask", "select_entries", "Generator"),
    "activations, residuals": ("activations.py", "clip", " initial_residual"),
    "Adam": ("adam.py",),
    "SciPy's set-up": ("scipy",),
    "waiting for validation": ("_thread.lock",),
    "the rest": ("",),
}


def shares(model, data):
    epochs = 2 + max(int(SECONDS / time_minignn(model, data, 1)), 2)
    profile, finished = cProfile.Profile(), count(1)

    def on_epoch(params, epoch):  # leave out the set-up and the final scoring
        (profile.enable if next(finished) < epochs - 1 else profile.disable)()

    fit(model, load(data), epochs=epochs, patience=epochs, progress=False, on_epoch=on_epoch)
    seconds = Counter()
    for entry in profile.getstats():
        code = entry.code
        name = code if isinstance(code, str) else f"{code.co_filename} {code.co_qualname}"
        kind = next(kind for kind, words in KINDS.items() if any(word in name for word in words))
        seconds[kind] += entry.inlinetime
    return [seconds[kind] / seconds.total() for kind in KINDS]


if __name__ == "__main__":
    print_row("model", "data", *KINDS)
    print_row(*["---"] * (2 + len(KINDS)))
    for name, data in ROWS:
        if any(word in f"{name} {data}" for word in sys.argv[1:] or [""]):
            print_row(name, data, *(f"{share:.0%}" for share in shares(preset(name, data), data)))
