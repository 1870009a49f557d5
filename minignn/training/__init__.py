"""Training, scoring and applying a model."""

from minignn.training.apply import node_outputs
from minignn.training.loop import Epoch, Run, fit
from minignn.training.scores import accuracy, mean_and_sd, micro_f1

__all__ = ["Epoch", "Run", "accuracy", "fit", "mean_and_sd", "micro_f1", "node_outputs"]
