"""What each worker process of speed.py does. An epoch is a training step and a validation."""

import os
import resource
import sys
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import minignn
from minignn.training.resources import reusing_memory

load = cache(minignn.datasets.load)
WARM_UP = 2  # epochs at the start of each turn; `fit` times its first validation by itself


def minignn_epochs(model, data, epochs):
    """The seconds that each of `epochs` epochs of the public `fit` takes."""
    ends, total = [], WARM_UP + epochs + 1  # the last is left out, as no step runs beside it

    def on_epoch(params, epoch):
        ends.append(time.perf_counter())

    minignn.fit(model, data, epochs=total, patience=total, progress=False, on_epoch=on_epoch)
    return np.diff(ends[WARM_UP - 1 : -1])


def time_minignn(model, name, epochs):
    return float(np.median(minignn_epochs(model, load(name), epochs)))


@cache
def _peer_epoch(kind, model, name, seed=0):
    if kind == "pyg":
        from peer_pyg import PygPeer as Peer
    else:
        from peer_torch import TorchPeer as Peer
    return epoch_of(Peer, model, name, seed, fused=kind == "torch")


def epoch_of(Peer, model, name, seed=0, fused=True):
    """A function that trains the peer for one more epoch, and returns the seconds."""
    import torch

    warnings.simplefilter("ignore")
    data = load(name)
    params = model.init(data.n_features, data.n_classes, np.random.default_rng(seed))
    peer = Peer(model, params, data.features, data.adjacency)
    optimiser = torch.optim.Adam(peer.groups(), lr=model.lr, fused=fused)
    train, val, labels = map(torch.tensor, (data.splits[0].train, data.splits[0].val, data.labels))

    # The peer must do the same work: the same parameters give the same logits.
    ours = minignn.training.node_outputs(model, params, data)[val]
    with torch.no_grad():
        np.testing.assert_allclose(peer.eval()(val), ours, atol=1e-3 * np.abs(ours).max())

    def epoch():
        start = time.perf_counter()
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(peer.train()(train), labels[train]).backward()
        optimiser.step()
        with torch.no_grad():
            logits = peer.eval()(val)
            torch.nn.functional.cross_entropy(logits, labels[val]).item()
            (logits.argmax(1) == labels[val]).float().mean().item()
        return time.perf_counter() - start

    return epoch


def time_peer(kind, model, name, epochs):
    with reusing_memory():  # `fit` spares itself these page faults, so spare the peers too
        epoch = _peer_epoch(kind, model, name)
        for _ in range(WARM_UP):
            epoch()
        return float(np.median([epoch() for _ in range(epochs)]))


def peer_runs(kind, model, name, seeds):
    """A whole command's work in PyTorch, on one thread: all the epochs, for each seed."""
    import torch

    torch.set_num_threads(1)
    with reusing_memory():
        for seed in seeds:
            epoch = _peer_epoch(kind, model, name, seed)
            for _ in range(model.epochs):
                epoch()


def use_one_core():
    """Hold every thread of this process to one core. It needs Linux."""
    core = min(os.sched_getaffinity(0))
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
