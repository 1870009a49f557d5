"""What `minignn train` chooses and scores when a benchmark is given to it as a user's own graph.

Usage: python benchmarks/defaults.py NAME ...
"""

import sys

from minignn.datasets import from_arrays, load, with_drawn_splits
from minignn.experiments import assess, choose
from minignn.models import name_of

RUNS = 3

if __name__ == "__main__":
    for name in sys.argv[1:]:
        given = load(name)
        features = None if given.recipe.nodes or name == "karate" else given.features
        data = with_drawn_splits(from_arrays(given.adjacency, features, given.labels), range(RUNS))
        choice = choose(data)
        result = assess(choice, RUNS)
        inputs = " with a feature for each node" if choice.data.recipe.nodes else ""
        scores = {"model": result.test_mean, **result.baselines}
        figures = [f"{key} {100 * score:.1f}" for key, score in scores.items() if score is not None]
        print(f"{name}: {name_of(choice.model)}{inputs}: {', '.join(figures)}", flush=True)
