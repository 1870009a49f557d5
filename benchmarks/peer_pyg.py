"""The models that PyTorch Geometric has layers for, written as its examples write them."""

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn

from minignn.models import name_of

SUPPORTED = ("mlp", "gcn", "cheb", "sgc", "appnp", "jknet", "gcnii", "gcnii-star", "gat", "sage")


class PygPeer(torch.nn.Module):
    """Starts from minignn's parameters, and can give its gradients back in their layout."""

    def __init__(self, model, params, X, A):
        super().__init__()
        self.m, self.params, self.kind = model, params, name_of(model)
        self.dtype = torch.tensor(next(iter(params.values()))).dtype
        self.X = torch.tensor(X.toarray(), dtype=self.dtype)
        # Messages run from source to target, so row i of A lists the sources of target i.
        targets, sources = A.tocoo().coords
        self.edges = (torch.tensor(np.stack([sources, targets])).long(),)
        if (A.data != 1).any() and self.kind not in ("gat", "sage"):
            self.edges += (torch.tensor(A.data, dtype=self.dtype),)
        self.ties = []  # (our name, their parameter, the view of our array that it holds)
        self.convs = torch.nn.ModuleList()
        self._build()
        self.to(self.dtype)
        for name, parameter, view in self.ties:
            parameter.data = torch.tensor(view(params[name]).copy()).reshape(parameter.shape)

    def _tie(self, name, parameter, view=np.transpose):
        self.ties.append((name, parameter, view))

    def _linear(self, W, b=None):
        layer = torch.nn.Linear(*self.params[W].shape, bias=b is not None)
        self._tie(W, layer.weight)
        if b:
            self._tie(b, layer.bias)
        return layer

    def _build(self):
        m = self.m
        if self.kind in ("mlp", "appnp"):
            self.first, self.last = self._linear("W1", "b1"), self._linear("W2", "b2")
            if self.kind == "appnp":
                self.convs.append(gnn.APPNP(m.layers, m.alpha, cached=True))
        elif self.kind == "sgc":
            self.convs.append(gnn.SGConv(*self.params["W"].shape, m.layers, True, bias=False))
            self._tie("W", self.convs[0].lin.weight)
        else:
            self.convs.extend(self._conv(l) for l in range(1, m.layers + 1))
        if self.kind.startswith("gcnii"):
            self.first, self.last = self._linear("W_in", "b_in"), self._linear("W_out", "b_out")
        if self.kind == "jknet":
            self.jump, self.last = gnn.JumpingKnowledge("cat"), self._linear("W_out")

    def _conv(self, l):
        m, W = self.m, f"W{l}"
        d, k = self.params[W].shape
        if self.kind in ("gcn", "jknet"):
            conv = gnn.GCNConv(d, k, cached=True, bias=False)
            self._tie(W, conv.lin.weight)
        elif self.kind in ("cheb", "sage"):
            if self.kind == "cheb":
                conv = gnn.ChebConv(d, k // (m.order + 1), m.order + 1, bias=False)
            else:
                conv = gnn.SAGEConv(d, k // 2, bias=False)  # all neighbours: it does not sample
            linears = conv.lins if self.kind == "cheb" else [conv.lin_r, conv.lin_l]
            for i, linear in enumerate(linears):
                self._tie(W, linear.weight, lambda W, i=i: np.hsplit(W, len(linears))[i].T)
        elif self.kind == "gat":
            heads = len(self.params[f"a{l}"])
            conv = gnn.GATConv(d, k // heads, heads, dropout=m.dropout, bias=False)
            self._tie(W, conv.lin.weight)
            self._tie(f"a{l}", conv.att_dst, lambda a: np.hsplit(a, 2)[0])
            self._tie(f"a{l}", conv.att_src, lambda a: np.hsplit(a, 2)[1])
        else:
            conv = gnn.GCN2Conv(k, m.alpha, m.lam, l, shared_weights=d == k, cached=True)
            self._tie(W, conv.weight1, lambda W: W[:k])
            if d > k:
                self._tie(W, conv.weight2, lambda W: W[k:])
        return conv

    def groups(self):
        decays = [self.m.decay(name) for name, _, _ in self.ties]
        pairs = list(zip(self.ties, decays, strict=True))
        return [
            {"params": [tie[1] for tie, own in pairs if own == decay], "weight_decay": decay}
            for decay in set(decays)
        ]

    def gradients(self):
        grads = {name: np.zeros_like(W) for name, W in self.params.items()}
        for name, parameter, view in self.ties:
            view(grads[name]).flat = parameter.grad.numpy().ravel()
        return grads

    def forward(self, nodes):
        def drop(H):
            return F.dropout(H, self.m.dropout, self.training)

        H = self.X
        if self.kind in ("mlp", "appnp"):
            H = self.last(drop(self.first(drop(H)).relu()))
            return (self.convs[0](H, *self.edges) if self.convs else H)[nodes]
        if self.kind.startswith("gcnii"):
            H = H0 = self.first(drop(H)).relu()
            for conv in self.convs:
                H = conv(drop(H), H0, *self.edges).relu()
            return self.last(drop(H))[nodes]

        options = {"lambda_max": 2.0} if self.kind == "cheb" else {}
        activate, Hs = F.elu if self.kind == "gat" else F.relu, []
        for conv in self.convs:
            Z = conv(drop(H), *self.edges, **options)
            H = activate(Z)
            Hs.append(H)
        return (self.last(drop(self.jump(Hs))) if self.kind == "jknet" else Z)[nodes]
