"""What some studies record about a trained model, besides its scores."""

from minignn import analysis
from minignn.datasets import Dataset
from minignn.tools.papers.studies.study import Quantity
from minignn.training import Run, node_outputs


def smoothness(run: Run, data: Dataset) -> dict[str, float]:
    """QMS and MADGap of the last layer, the logits."""
    logits = node_outputs(run.model, run.params, data)
    gap = analysis.madgap(logits, data.adjacency)
    return {"qms": float(analysis.qms(logits)), "madgap": float(gap)}


QMS = Quantity("QMS", lambda r: r["measures"]["smoothness"]["qms"], 3, smoothness, (0, 1))
MADGAP = Quantity("MADGap", lambda r: r["measures"]["smoothness"]["madgap"], 3, smoothness, (-2, 2))
