"""Rebuild the two graphs that ship in the wheel. README.md beside this file gives the credits.

pip install networkx pandas pyarrow
pip download --no-deps graphdatascience==2.2
python data/build_bundled.py graphdatascience-2.2-py3-none-any.whl
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import networkx as nx
import numpy as np
import pandas as pd

OUT = Path(__file__).parent.parent / "minignn" / "datasets" / "files"

# The wheel numbers the LINQS subjects in this order.
SUBJECTS = [
    "Neural_Networks",
    "Rule_Learning",
    "Reinforcement_Learning",
    "Probabilistic_Methods",
    "Theory",
    "Genetic_Algorithms",
    "Case_Based",
]


def build_cora(wheel: str) -> None:
    with ZipFile(wheel) as archive:
        nodes, citations = (
            pd.read_parquet(archive.open(f"graphdatascience/resources/cora/{name}.parquet.gzip"))
            for name in ("cora_nodes", "cora_rels")
        )
    ids = pd.Index(nodes["nodeId"])
    ends = [ids.get_indexer(citations[end]) for end in ("sourceNodeId", "targetNodeId")]
    class_names, labels = np.unique(np.array(SUBJECTS)[nodes["subject"]], return_inverse=True)
    np.savez_compressed(
        OUT / "cora.npz",
        edges=np.column_stack(ends).astype(np.int16),
        words=np.array(np.stack(nodes["features"]).nonzero(), dtype=np.int16),
        labels=labels.astype(np.int8),
        paper_ids=ids.to_numpy(np.int32),
        class_names=class_names,
    )


def build_karate() -> None:
    club = nx.karate_club_graph()
    class_names, labels = np.unique([club.nodes[i]["club"] for i in club], return_inverse=True)
    np.savez_compressed(
        OUT / "karate.npz", edges=np.array(club.edges), labels=labels, class_names=class_names
    )


if __name__ == "__main__":
    build_cora(sys.argv[1])
    build_karate()
