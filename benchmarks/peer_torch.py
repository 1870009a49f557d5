"""Every model in plain PyTorch, written for speed.

The operator is CSR with its transpose ready, and the features stay sparse, with dropout on their
stored entries. Each function takes minignn's settings and parameters and returns logits.
"""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F

from minignn.models import name_of


class Csr:
    """A constant sparse matrix. Autograd would transpose it again at every step."""

    def __init__(self, M, dtype):
        M = sp.csr_array(M).sorted_indices()
        T = sp.csr_array((np.arange(M.nnz), M.indices, M.indptr), M.shape).T.tocsr()
        self.shape = M.shape
        self.values = torch.tensor(M.data, dtype=dtype)
        self.order = torch.tensor(T.data)  # where the transpose's entries come from
        self.pattern = torch.tensor(M.indptr), torch.tensor(M.indices)
        self.pattern_t = torch.tensor(T.indptr), torch.tensor(T.indices)
        self.rows, self.cols = (torch.tensor(axis).long() for axis in M.tocoo().coords)
        self.whole = self.product(self.values)

    def product(self, values):
        """The function H -> M H, for the matrix with this pattern and these entries."""
        M = torch.sparse_csr_tensor(*self.pattern, values, self.shape, check_invariants=False)
        values_t = values.index_select(0, self.order)
        T = torch.sparse_csr_tensor(
            *self.pattern_t, values_t, self.shape[::-1], check_invariants=False
        )
        return lambda H: _Product.apply(M, T, H)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, M, T, H):
        ctx.T = T
        return M @ H.contiguous()

    @staticmethod
    def backward(ctx, dZ):
        return None, None, ctx.T @ dZ.contiguous()


class TorchPeer(torch.nn.Module):
    def __init__(self, model, params, X, A):
        super().__init__()
        self.m, self.w = model, {k: torch.nn.Parameter(torch.tensor(W)) for k, W in params.items()}
        self.weights = torch.nn.ParameterList(self.w.values())
        self.dtype = self.weights[0].dtype
        self.A, self.scipy_X, self.scipy_P = A, X, model.operator(A)
        self.X, self.P = Csr(X, self.dtype), Csr(self.scipy_P, self.dtype)
        self.logits = getattr(self, name_of(model).replace("-", "_"))
        self.cache = {}
        self.rng = np.random.default_rng(0)

    def groups(self):
        decays = {name: self.m.decay(name) for name in self.w}
        return [
            {"params": [self.w[k] for k in self.w if decays[k] == decay], "weight_decay": decay}
            for decay in set(decays.values())
        ]

    def forward(self, nodes):
        if self.logits in (self.sgc, self.ppnp, self.roptv, self.fastgcn):  # the scored rows alone
            return self.logits(nodes)
        P = self.P.whole
        if self.training and self.m.drop_edge:
            P = Csr(self.m.operator(self.A, self.rng), self.dtype).whole
        return self.logits(P)[nodes]

    def drop(self, H):
        return F.dropout(H, self.m.dropout, self.training)

    def dense(self, H, W, b=None):
        """dropout(H) W + b, where H is None for the input features."""
        if H is not None:
            return (
                self.drop(H) @ self.w[W] if b is None else self.w[b].addmm(self.drop(H), self.w[W])
            )
        X = self.X.product(self.drop(self.X.values)) if self.training else self.X.whole
        return X(self.w[W]) if b is None else X(self.w[W]) + self.w[b]

    def first(self, W):
        """X W, with dropout on X only if the model asks for it."""
        return self.dense(None, W) if self.m.drop_inputs else self.X.whole(self.w[W])

    def stack(self, layer):
        H = None
        for l in range(1, self.m.layers):
            H = layer(l, H).relu_()
        return layer(self.m.layers, H)

    def f(self):
        return self.dense(self.dense(None, "W1", "b1").relu_(), "W2", "b2")

    def mlp(self, P):
        return self.stack(lambda l, H: self.dense(H, f"W{l}", f"b{l}"))

    def gcn(self, P):
        return self.stack(lambda l, H: P(self.dense(H, f"W{l}")))

    def resgcn(self, P):
        H = self.dense(None, "W_in").relu_()
        for l in range(1, self.m.layers + 1):
            H = self.drop(H)
            H = ((P(H) + H) @ self.w[f"W{l}"]).relu_()
        return self.dense(H, "W_out")

    def cheb(self, P):
        def layer(l, H):
            Y0, Y1, Y2 = self.dense(H, f"W{l}").chunk(3, dim=1)  # order 2
            return Y0 - Y2 + P(Y1 + 2 * P(Y2))

        return self.stack(layer)

    def sgc(self, nodes):
        if nodes not in self.cache:
            X = self.scipy_X.toarray()
            for _ in range(self.m.layers):
                X = self.scipy_P @ X
            self.cache[nodes] = torch.tensor(X, dtype=self.dtype)[nodes]
        return self.cache[nodes] @ self.w["W"]

    def ppnp(self, nodes):
        if nodes not in self.cache:
            P, alpha = torch.tensor(self.scipy_P.toarray(), dtype=self.dtype), self.m.alpha
            self.cache[nodes] = alpha * (torch.eye(len(P)) - (1 - alpha) * P).inverse()[nodes]
        return self.cache[nodes] @ self.f()

    def appnp(self, P):
        H = H0 = self.f()
        for _ in range(self.m.layers):
            H = P(H).lerp(H0, self.m.alpha)
        return H

    def dagnn(self, P):
        Zs = [self.f()]
        for _ in range(self.m.layers):
            Zs.append(P(Zs[-1]))
        Z = torch.stack(Zs)
        return ((Z @ self.w["s"]).sigmoid() * Z).sum(0)

    def jknet(self, P):
        Hs = [P(self.first("W1")).relu_()]
        for l in range(2, self.m.layers + 1):
            Hs.append(P(self.dense(Hs[-1], f"W{l}")).relu_())
        return self.dense(torch.cat(Hs, dim=1), "W_out")

    def incep(self, P):
        outputs = []
        for i in range(1, self.m.layers + 1):
            H = P(self.first(f"W1_branch{i}")).relu_()
            for l in range(2, i + 1):
                H = P(self.dense(H, f"W{l}_branch{i}")).relu_()
            outputs.append(H)
        return self.dense(torch.cat(outputs, dim=1), "W_out")

    def ngcn(self, P):
        outputs = []
        for power, branches in self.m.branches.items():
            Hs = [None] * self.m.copies
            for l in range(1, self.m.layers + 1):
                pairs = zip(branches, Hs, strict=True)
                H = torch.cat([self.dense(H, f"W{l}_branch{i}") for i, H in pairs], dim=1)
                for _ in range(power):
                    H = P(H)
                H = H.relu_() if l < self.m.layers else H
                Hs = H.chunk(self.m.copies, dim=1)
            outputs.append(H)
        return self.dense(torch.cat(outputs, dim=1), "W_out")

    def gcnii(self, P, star=False):
        H = H0 = self.dense(None, "W_in", "b_in").relu_()
        I = torch.eye(self.m.hidden, dtype=self.dtype)
        for l in range(1, self.m.layers + 1):
            (alpha, beta), W, PH = self.m.coefficients(l), self.w[f"W{l}"], P(self.drop(H))
            if star:
                M1, M2 = (I.lerp(half, beta) for half in W.chunk(2))
                H = (PH @ ((1 - alpha) * M1)).addmm_(H0, alpha * M2).relu_()
            else:
                H = (PH.lerp(H0, alpha) @ I.lerp(W, beta)).relu_()
        return self.dense(H, "W_out", "b_out")

    def gcnii_star(self, P):
        return self.gcnii(P, star=True)

    def roptv(self, nodes):
        def mixed_rows(P):
            PT, R = Csr(P.T, self.dtype).whole, torch.zeros(P.shape[0], len(nodes))
            ones, order = (nodes, torch.arange(len(nodes))), self.m.order
            c = np.polynomial.polynomial.polypow([1 / (order + 1)] * (order + 1), self.m.layers)
            R[ones] = c[-1]
            for c_k in c[-2::-1]:
                R = PT(R)
                R[ones] += c_k
            return self.cache["XT"](R).T

        if "XT" not in self.cache:
            self.cache["XT"] = Csr(self.scipy_X.T, self.dtype).whole
        if self.training:
            mixed = F.dropout(mixed_rows(self.m.operator(self.A, self.rng)), self.m.input_dropout)
        else:  # nothing is dropped, so the mixed features never change
            if nodes not in self.cache:
                self.cache[nodes] = mixed_rows(self.scipy_P).contiguous()
            mixed = self.cache[nodes]
        return self.dense(self.w["b1"].addmm(mixed, self.w["W1"]).relu_(), "W2", "b2")

    def sage(self, P):
        def layer(l, H):
            mean, rows = P, self.P.rows
            if self.training:
                samples = self.m.first_samples if l == 1 else self.m.samples
                starts = self.P.pattern[0]
                crowded = (starts.diff() > samples)[rows].nonzero()[:, 0]
                shuffled = crowded[(rows[crowded] + torch.rand(len(crowded)).double()).argsort()]
                values = self.P.values.clamp(min=1 / samples)
                values[shuffled[crowded - starts[rows[crowded]] >= samples]] = 0
                mean = self.P.product(values)
            own, other = self.dense(H, f"W{l}").chunk(2, dim=1)
            return own + mean(other)

        return self.stack(layer)

    def fastgcn(self, nodes):
        scales, rows, P = {}, nodes, self.P
        for l in range(self.m.layers, 0, -1) if self.training else ():
            wanted = torch.zeros(P.shape[0]).index_fill_(0, rows, 1).index_select(0, P.rows)
            q = P.cols.bincount(wanted * P.values**2, minlength=P.shape[0]).float()
            q /= q.sum()
            draws = torch.multinomial(q, self.m.samples, True).bincount(minlength=len(q))
            scales[l], rows = (draws / (self.m.samples * q)).nan_to_num_(), draws.nonzero()[:, 0]

        def layer(l, H):
            S = self.dense(H, f"W{l}")
            return P.whole(S * scales[l][:, None] if self.training else S)

        return self.stack(layer)[nodes]

    def gat(self, P):
        rows, cols, H = self.P.rows, self.P.cols, None
        for l in range(1, self.m.layers + 1):
            a = self.w[f"a{l}"]
            S = self.dense(H, f"W{l}").unflatten(1, (len(a), -1))  # (n, heads, d)
            own, other = ((S * half).sum(2) for half in a.chunk(2, dim=1))
            E = F.leaky_relu(own.index_select(0, rows) + other.index_select(0, cols), 0.2)
            E = (E - E.detach().max()).exp()
            A = self.drop(E / torch.zeros_like(own).index_add_(0, rows, E).index_select(0, rows))
            messages = (A[:, :, None] * S.index_select(0, cols)).flatten(1)
            H = torch.zeros_like(S.flatten(1)).scatter_add_(
                0, rows[:, None].expand_as(messages), messages
            )
            H = F.elu(H) if l < self.m.layers else H
        return H

    def gin(self, P):
        def layer(l, H):
            S = self.dense(H, f"W{l}")
            U = (P(S) + self.w[f"b{l}"]).addcmul_(S, 1 + self.w[f"eps{l}"]).relu_()
            return self.w[f"c{l}"].addmm(U, self.w[f"V{l}"])

        return self.stack(layer)

    def implicit(self, P):
        H0, V = self.dense(None, "W_in", "b_in").relu_(), self.w["V"]
        I = torch.eye(self.m.hidden, dtype=self.dtype)
        M = I.lerp(V / (1 + V.square().sum()).sqrt(), self.m.beta)
        H = self.fixed_point(lambda H: (P(H).lerp(H0, self.m.alpha) @ M).relu_(), H0)
        return self.dense(H, "W_out", "b_out")

    def fixed_point(self, layer, start):
        """As deep equilibrium models are written: solve with no tape, then record one layer."""
        with torch.no_grad():
            H = self.solve(layer, start)
        if torch.is_grad_enabled():
            probe = H.clone().requires_grad_()
            probed, H = layer(probe), layer(H)

            def sent_back(G):
                return torch.autograd.grad(probed, probe, G, retain_graph=True)[0]

            H.register_hook(lambda dH: self.solve(lambda G: sent_back(G).add_(dH), dH))
        return H

    def solve(self, f, H):
        return iterate(f, H, 1e-3 if self.dtype == torch.float32 else 1e-12)


def iterate(f, H, tol):
    """The plain iteration, until the changes that are still to come add up to about `tol`."""
    last_change = np.inf
    while True:
        H, previous = f(H), H
        change, size = (H - previous).norm().item(), H.norm().item()
        if change <= max(tol * (1 - change / last_change), torch.finfo(H.dtype).eps) * size:
            return H
        last_change = change
