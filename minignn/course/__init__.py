"""What the lessons use: ways to show and to compare numbers, and the marker of the exercises."""

from minignn.course.compare import inner, numerical_gradient, same
from minignn.course.display import draw, matrices, panels, show, start_lesson
from minignn.course.marker import Mark, mark

__all__ = [
    "Mark",
    "draw",
    "inner",
    "mark",
    "matrices",
    "numerical_gradient",
    "panels",
    "same",
    "show",
    "start_lesson",
]
