"""Lets a notebook import ../course.py, as the lesson that it was built from does."""

from pathlib import Path

__file__ = str(Path(__file__).parents[1] / "course.py")
exec(compile(Path(__file__).read_bytes(), __file__, "exec"))
