"""What `mark.py` runs: the list of exercises, and the judgement of one answer."""

from .catalogue import EXERCISES, Exercise
from .judge import Mark, judge

__all__ = ["EXERCISES", "Exercise", "Mark", "judge"]
