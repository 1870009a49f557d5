"""Why does a model fail? Change one thing, train again, and see whether validation recovers.

Read examination.py first. changes.py lists what is tried, trials.py trains it and compares its
gain with the noise, and causes.py names what the cure has shown. report.py adds the page.
"""

from minignn.tools.diagnosis.causes import CAUSES
from minignn.tools.diagnosis.examination import examine
from minignn.tools.diagnosis.findings import Findings
from minignn.tools.diagnosis.trials import Trial

__all__ = ["CAUSES", "Findings", "Trial", "examine"]
