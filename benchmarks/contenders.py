"""What each worker process of speed.py does. An epoch is a training step and a validation."""

import resource
import sys
import time
import warnings
from functools import cache

import numpy as np
import scipy.sparse as sp

import minignn
from minignn.training.resources import reusing_memory

load = cache(minignn.datasets.load)
WARM_UP = 1  # epochs at the start of each turn


class Clocked:
    """A model that notes when each training step starts."""

    def __init__(self, model):
        self.model, self.starts = model, []

    def __getattr__(self, name):
        return getattr(self.model, name)

    def forward(self, params, X, P, rng=None, **options):
        if rng is not None:
            self.starts.append(time.perf_counter())
        return self.model.forward(params, X, P, rng, **options)


def minignn_epochs(model, data, epochs):
    """The seconds that each of `epochs` epochs of the public `fit` takes."""
    clocked, total = Clocked(model), WARM_UP + epochs + 1
    minignn.fit(clocked, data, epochs=total, patience=total, progress=False)
    return np.diff(clocked.starts[WARM_UP:])


def time_minignn(model, name, epochs):
    return float(np.median(minignn_epochs(model, load(name), epochs)))


@cache
def _peer_epoch(kind, model, name):
    import torch

    if kind == "pyg":
        from peer_pyg import PygPeer as Peer
    else:
        from peer_torch import TorchPeer as Peer

    warnings.simplefilter("ignore")
    data = load(name)
    params = model.init(data.n_features, data.n_classes, np.random.default_rng(0))
    peer = Peer(model, params, data.features, data.adjacency)
    optimiser = torch.optim.Adam(peer.groups(), lr=model.lr, fused=kind == "torch")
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


def time_floor(model, name):
    """The matrix products of an epoch on the whole graph, and nothing else.

    Each weight takes four (three if it meets the features) and each hop three sparse ones.
    """
    data = load(name)
    X, P = data.features, model.operator(data.adjacency).astype(np.float32)
    params = model.init(data.n_features, data.n_classes, np.random.default_rng(0))
    ones = cache(lambda width: np.ones((data.n_nodes, width), np.float32))

    def products():
        start = time.perf_counter()
        for W in (W for key, W in params.items() if key.startswith("W")):
            H, dZ = X if len(W) == data.n_features else ones(len(W)), ones(W.shape[1])
            _ = H @ W, H @ W, H.T @ dZ, None if sp.issparse(H) else dZ @ W.T
        for H in map(ones, _hop_widths(model, data.n_classes)):
            _ = P @ H, P @ H, P.T @ H
        return time.perf_counter() - start

    return min(products() for _ in range(2))


def _hop_widths(model, classes):
    """The width of each matrix that a forward pass multiplies by P."""
    name, hidden = minignn.models.name_of(model), getattr(model, "hidden", 0)
    if name in ("sgc", "ppnp", "appnp", "dagnn"):
        return [classes] * model.layers
    if name in ("gcnii", "gcnii-star", "resgcn", "jknet"):
        return [hidden] * model.layers
    if name in ("incep", "ngcn"):
        stacks = [
            ([hidden] * (b.depth - 1) + [b.outputs]) * b.power for b in model.branches(classes)
        ]
        return sum(stacks, [])
    widths = [hidden * getattr(model, "heads", 1)] * (model.layers - 1) + [classes]
    if name == "roptv":
        return [width for l, width in enumerate(widths, 1) for _ in range(sum(model.hops(l)))]
    return widths * {"mlp": 0, "cheb": getattr(model, "order", 0)}.get(name, 1)


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
