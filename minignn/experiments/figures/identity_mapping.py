"""What does identity mapping do to a deep GCNII's weights and gradients?"""

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.datasets import Dataset
from minignn.models import GCNII
from minignn.training import fit

CASES = {"with identity mapping": True, "without": False}


def draw(data: Dataset, *, layers: int = 32, epochs: int = 100) -> Figure:
    depths = np.arange(1, layers + 1)
    medians, ranges, gradients = {}, {}, {}
    for case, is_on in CASES.items():
        model = GCNII(layers=layers, identity_mapping=is_on)
        trace = analysis.trace(model, data, fit(model, data, epochs=epochs).params)
        s = np.array([trace.singular_values[f"W{l}"] for l in depths])  # (layers, d), descending
        medians[case], ranges[case] = np.median(s, axis=1), (s[:, -1], s[:, 0])
        gradients[case] = trace.gradient_norms[1:]  # layer 0 is H0

    on, off = (np.median(values) for values in medians.values())
    fig, (left, right) = plots.figure(
        1,
        2,
        title=f"A typical singular value is {on:.2g} with identity mapping, and {off:.1g} without",
        note=f"Measured on {data.name}: GCNII at its best of {epochs} epochs. "
        "A band spans all of a layer's singular values.",
    )
    plots.axes(left, "layer", "singular values of (1 − β) I + β W")
    plots.lines(depths, medians, spread=ranges, ax=left, log_y=True, legend=False)
    plots.lines(
        depths, gradients, ax=right, xlabel="layer", ylabel="gradient norm ‖dH‖", log_y=True
    )
    return fig
