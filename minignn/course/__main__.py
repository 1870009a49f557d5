"""`python -m minignn.course` marks the answers in the current folder."""

import sys
from pathlib import Path

from minignn.course.command import main

if __name__ == "__main__":
    sys.exit(main(Path()))
