"""Refuse work that cannot fit in memory, before it starts."""

from minignn.errors import InputError

BYTES_PER_NODE = 250  # of a Dataset, mostly for the node's id


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse `work` if it needs more bytes than this computer has."""
    import psutil

    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{work} needs about {needed / 1e9:,.0f} GB of memory and this computer has "
            f"{total / 1e9:,.0f} GB; {remedy}"
        )
