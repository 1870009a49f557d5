"""Time an epoch of the implicit model beside four solvers in PyTorch, each as accurate as ours.

    python benchmarks/implicit.py

The error is the largest relative error in the logits or in a parameter's gradient, against a
float64 solution, after 20 epochs of training. Each peer gets the loosest tolerance that matches it.
"""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from contenders import epoch_of, load, minignn_epochs
from peer_torch import TorchPeer, iterate
from speed import CORA, UNTUNED, print_row
from torchdeq import get_deq
from torchdeq.solver import anderson_solver, register_solver

import minignn
from minignn.engine import softmax_cross_entropy
from minignn.engine.iteration import MEMORY
from minignn.experiments import preset
from minignn.training.resources import reusing_memory

TOLERANCES = [1e-2 / 2**k for k in range(14)]
ROUNDS, EPOCHS = 3, 20


class PlainLoop(TorchPeer):
    def __init__(self, *arguments, tol):
        super().__init__(*arguments)
        self.tol = tol

    def solve(self, f, H):
        return iterate(f, H, self.tol)


class OurSolver(PlainLoop):
    def solve(self, f, H):
        """Anderson's mix of the last four steps, after every fourth, without our safeguard."""
        Fs, Rs = torch.empty(2, MEMORY, H.numel())
        while True:
            for k in range(MEMORY):
                F = f(H)
                Fs[k] = F.reshape(-1)
                if torch.sub(Fs[k], H.reshape(-1), out=Rs[k]).norm() <= self.tol * F.norm():
                    return F
                H = F
            w = torch.linalg.solve((Rs @ Rs.T).double(), torch.ones(MEMORY).double())
            H = ((w / w.sum()).float() @ Fs).view_as(H)


class TorchDEQ(TorchPeer):
    def __init__(self, *arguments, tol, solver):
        super().__init__(*arguments)
        settings = {"solver": solver, "tol": tol, "stop_mode": "rel", "max_iter": 200}
        self.deq = get_deq(ift=True, **{f"{p}_{k}": v for k, v in settings.items() for p in "fb"})

    def fixed_point(self, layer, start):
        """TorchDEQ solves a batch of problems, and the whole graph is one."""
        Hs, _ = self.deq(lambda H: layer(H[0])[None], start[None])
        return Hs[-1][0]


# `lam` is added to the residuals' products. Its default, 1e-4, is far larger than a gradient's.
register_solver("anderson", partial(anderson_solver, lam=1e-20))

PEERS = {
    "PyTorch, a plain loop": PlainLoop,
    "PyTorch, our solver": OurSolver,
    "TorchDEQ, plain": partial(TorchDEQ, solver="fixed_point_iter"),
    "TorchDEQ, Anderson": partial(TorchDEQ, solver="anderson"),
}


def our_arrays(model, params, data, dtype):
    params = {name: W.astype(dtype) for name, W in params.items()}
    X, P = data.features.astype(dtype), model.operator(data.adjacency).astype(dtype)
    logits, backward = model.forward(params, X, P)
    nodes = data.splits[0].train
    _, loss_back = softmax_cross_entropy(logits, labels=data.labels, nodes=nodes)
    return {"logits": logits, **backward(loss_back())}


def peer_arrays(Peer, model, params, data):
    peer, nodes = Peer(model, params, data.features, data.adjacency), data.splits[0].train
    logits = peer.train()(torch.arange(data.n_nodes))
    torch.nn.functional.cross_entropy(logits[nodes], torch.tensor(data.labels[nodes])).backward()
    return {"logits": logits.detach().numpy(), **{k: W.grad.numpy() for k, W in peer.w.items()}}


def error(arrays, exact):
    return max(np.linalg.norm(arrays[k] - A) / np.linalg.norm(A) for k, A in exact.items())


def compare(name):
    data, model = load(name), preset("implicit", name)
    params = minignn.fit(model, data, epochs=EPOCHS, progress=False).params
    no_dropout = replace(model, dropout=0.0)
    exact = our_arrays(no_dropout, params, data, np.float64)
    errors = {"minignn": error(our_arrays(no_dropout, params, data, np.float32), exact)}
    turns = {"minignn": lambda: minignn_epochs(model, data, EPOCHS)}
    for label, Peer in PEERS.items():
        for tol in TOLERANCES:
            tuned = partial(Peer, tol=tol)
            errors[label] = error(peer_arrays(tuned, no_dropout, params, data), exact)
            if errors[label] <= errors["minignn"]:
                break
        turns[label] = partial(peer_epochs, tuned, model, name)

    seconds = np.array([[np.median(turn()) for turn in turns.values()] for _ in range(ROUNDS)])
    for label, column in zip(turns, seconds.T, strict=True):
        times = f"{1e3 * np.median(column):.0f}", f"{np.median(column / seconds[:, 0]):.1f}×"
        print_row(name, label, f"{errors[label]:.1e}", *times)


def peer_epochs(Peer, model, name):
    epoch = epoch_of(Peer, model, name)
    with reusing_memory():
        seconds = [epoch() for _ in range(EPOCHS)]
    time.sleep(0.2)  # PyTorch's threads go on spinning for a while after their work
    return seconds


if __name__ == "__main__":
    print_row("data", "solver", "error", "epoch, ms", "ratio")
    print_row(*["---"] * 5)
    for name in (CORA, UNTUNED):
        compare(name)
