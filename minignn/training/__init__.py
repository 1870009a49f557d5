"""Training, scoring, saving and applying a model."""

from minignn.training.apply import node_outputs
from minignn.training.loop import fit
from minignn.training.predictor import Predictor
from minignn.training.results import Epoch, Run
from minignn.training.saved import load_model, save_model
from minignn.training.scores import accuracy, mean_and_sd, micro_f1

__all__ = [
    "Epoch",
    "Predictor",
    "Run",
    "accuracy",
    "fit",
    "load_model",
    "mean_and_sd",
    "micro_f1",
    "node_outputs",
    "save_model",
]
