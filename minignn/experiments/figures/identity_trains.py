"""Why does a deep linear network train from the identity, and what does the graph do to that?"""

import numpy as np
from matplotlib.figure import Figure

from minignn import plots
from minignn.analysis import deep_linear
from minignn.arrays import Dense
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part
from minignn.graph import propagation_matrix

WIDTH, SEEDS, ALPHA, HOPS = 8, 8, 0.1, 128
TRAINED = 1e-3  # a run has trained once its loss is below this
LARGEST_CONDITION = 1e24  # a larger one would measure rounding


def draw(data: Dataset, *, depths: tuple[int, ...] = (2, 4, 8, 16, 32), steps: int = 500) -> Figure:
    K = depths[-1]
    losses: dict[str, list[Dense]] = {}
    for seed in range(SEEDS):
        T, starts = deep_linear.random_problem(K, d=WIDTH, seed=seed)
        for start, Ms in starts.items():
            losses.setdefault(start, []).append(deep_linear.tuned_descent(Ms, T=T, steps=steps)[1])
    trained = {start: sum(run[-1] < TRAINED for run in runs) for start, runs in losses.items()}
    sizes = [[largest_weight(depth, seed, steps) for depth in depths] for seed in range(SEEDS)]

    _, A, name = connected_part(data)
    P, n = propagation_matrix(A), A.shape[0]
    H0 = np.random.default_rng(0).standard_normal((n, min(WIDTH, n)))
    conditions = {
        f"α = {alpha:g}": np.minimum(
            deep_linear.conditioning(H0, P=P, alpha=alpha, layers=HOPS), LARGEST_CONDITION
        )
        for alpha in (ALPHA, 0.0)
    }

    fig, (left, middle, right) = plots.figure(
        1,
        3,
        title=f"At {K} linear layers, {trained['identity']} of {SEEDS} runs train from the "
        f"identity, {trained['random entries']} from random entries, "
        f"and {trained['one reflection']} from a reflection",
        note=f"Measured at width {WIDTH}, each run at its best of {len(deep_linear.RATES)} "
        f"learning rates; it has trained if its loss is below {TRAINED:g}. Middle: the median and "
        f"range of {SEEDS} seeds. Right: normal random features on {name}, propagated "
        f"with and without the initial residual; values stop at {LARGEST_CONDITION:g}.",
        panel=(4.7, 4.2),
    )
    plots.axes(left, "steps of gradient descent", "loss", f"Three starts, at {K} layers")
    first_runs = {start: runs[0] for start, runs in losses.items()}
    plots.lines(np.arange(steps + 1), first_runs, ax=left, log_y=True, linewidth=1)
    for line, runs in zip(list(left.lines), losses.values(), strict=True):
        left.plot(np.transpose(runs[1:]), color=line.get_color(), linewidth=1)
    left.set_ylim(1e-6, 1e5)  # with room for the legend
    plots.axes(middle, "", "largest ‖M − I‖₂ after training", "The weights that descent finds")
    median, extremes = np.median(sizes, axis=0), np.quantile(sizes, (0, 1), axis=0)
    label = "from the identity"
    plots.against_depth(depths, {label: median}, spread={label: extremes}, ax=middle, log_y=True)
    guide = {"1 / layers": 1 / np.array(depths)}
    plots.lines(depths, guide, ax=middle, color=plots.GREY, linestyle=":", marker="")
    plots.axes(right, "layers", "condition number of Hᵀ H", "What propagation does to the features")
    plots.lines(np.arange(HOPS + 1), conditions, ax=right, log_y=True)
    return fig


def largest_weight(K: int, seed: int, steps: int) -> float:
    """The largest ‖M_l - I‖₂ after descent from the identity."""
    T, starts = deep_linear.random_problem(K, d=WIDTH, seed=seed)
    Ms, _ = deep_linear.tuned_descent(starts["identity"], T=T, steps=steps)
    return float(np.linalg.norm(Ms - np.eye(WIDTH), 2, axis=(1, 2)).max())
