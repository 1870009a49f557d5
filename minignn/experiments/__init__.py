"""Published settings, sweeps, and the papers' tables and figures."""

from minignn.experiments.presets import preset
from minignn.experiments.records import read_records
from minignn.experiments.sweeps import Job, repeat, sweep

__all__ = ["Job", "preset", "read_records", "repeat", "sweep"]
