# %% [markdown]
# # 1. Graphs as matrices
#
# **How can one matrix product let every node hear from its neighbours?**
#
# A graph network classifies a node by looking at the nodes around it. All of that looking is done
# by one matrix, $P$. In this lesson we try the obvious candidate, find two things wrong with it,
# and repair them.
#
# *You need:* matrix multiplication. The symbols are collected on the [notation page](notation.md).
# Every `assert` below checks the claim just above it: `same(A, B)` is true when the two agree to
# seven digits. `matrices` displays small matrices, with positive entries in red and negative ones
# in blue, and `draw` draws a graph.

# %%
import matplotlib.pyplot as plt
import numpy as np

from minignn import datasets, graph
from minignn.course import draw, matrices, panels, same, show, start_lesson

start_lesson()
A = graph.from_edges([(0, 1), (0, 2), (1, 2), (2, 3)], n=4).toarray()
x = np.array([12.0, 0, 0, 0])
places = [(0, 0), (1, 1.5), (2, 0), (3.8, 0)]
draw(A, x, positions=places)

# %% [markdown]
# ## Predict
#
# Node 0 holds the number 12 and the others hold 0. Again and again, every node replaces its
# number with the average over itself and its neighbours. Do the four numbers settle down? Do they
# end up equal, and if so, to what? Would it matter if node 2 had held the 12 instead? Write your
# answers down before you read on.

# %% [markdown]
# ## By pencil
#
# The **adjacency matrix** has $A_{ij} = 1$ if an edge joins nodes $i$ and $j$, and 0 otherwise.
# The sum of row $i$ counts the neighbours of node $i$. It is called the **degree**, $d_i$.
#
# The library stores only the entries that are not zero, since a real graph has few edges for its
# size. Above, `toarray()` wrote out the whole matrix.

# %%
degrees = A.sum(axis=1)
matrices(A=A, degrees=degrees)
assert same(degrees, [2, 2, 3, 1])

# %% [markdown]
# A **signal** $x$ puts one number on each node. Entry $i$ of $Ax$ is $\sum_j A_{ij} x_j$. The
# factor $A_{ij}$ is 1 for the neighbours of $i$ and 0 for everyone else, so
#
# $$
# (Ax)_i = \text{the sum of } x \text{ over the neighbours of } i.
# $$
#
# Take $x = (12, 0, 0, 0)$. Nodes 1 and 2 have node 0 as a neighbour, so each gets 12.

# %%
matrices({"A": A, "x": x, "A x": A @ x})
assert same(A @ x, [0, 12, 12, 0])

# %% [markdown]
# ## Derive
#
# ### Step 1. Add loops
#
# The first fault has just shown itself: node 0 lost its own 12, because a node is not its own
# neighbour. So give every node an edge to itself, a **loop**:
#
# $$
# \tilde A = A + I, \qquad \tilde A x = Ax + x.
# $$

# %%
I = np.eye(4)
A_loops = A + I
matrices({"A + I": A_loops, "x": x, "(A + I) x": A_loops @ x})
assert same(A_loops @ x, [12, 12, 12, 0])
assert same(A_loops, graph.add_loops(A))

# %% [markdown]
# ### Step 2. Average, so that nothing explodes
#
# The second fault is that sums grow. The total has gone from 12 to 36 in one step, and a deep
# network takes many steps.

# %%
totals = [np.sum(np.linalg.matrix_power(A_loops, k) @ x) for k in range(6)]
print("the total after 0 to 5 steps:", np.array(totals))
assert totals[5] > 100 * totals[0]

# %% [markdown]
# Node $i$ adds up $d_i + 1$ numbers, so let it divide by $d_i + 1$. Put these counts on the
# diagonal of a matrix $\tilde D$. A diagonal matrix on the *left* of a product scales the *rows*,
# so the averaging matrix is
#
# $$
# R = \tilde D^{-1} \tilde A.
# $$
#
# By pencil, $Rx = (12/3,\ 12/3,\ 12/4,\ 0/2)$.

# %%
counts = degrees + 1
R = np.diag(1 / counts) @ A_loops
matrices({"R": R, "x": x, "R x": R @ x})
assert same(R @ x, [4, 4, 3, 0])
assert same(R, graph.random_walk_matrix(A))

# %% [markdown]
# ### Step 3. Make it symmetric
#
# $R$ would do, but it is lopsided. Node 3 gives node 2 the weight $1/2$, while node 2 gives node 3
# only $1/4$. Symmetric matrices are much easier to analyse, as lesson 5 shows. So split the
# division in two: a square root on the left, for the rows, and one on the right, for the columns.
#
# $$
# P = \tilde D^{-1/2} \tilde A \tilde D^{-1/2}, \qquad
# P_{ij} = \frac{\tilde A_{ij}}{\sqrt{(d_i + 1)(d_j + 1)}}
# $$
#
# Swapping $i$ and $j$ now changes nothing. By pencil, $P_{23} = P_{32} = 1/\sqrt{4 \cdot 2}$.

# %%
root, inverse_root = np.diag(counts**0.5), np.diag(counts**-0.5)
P = inverse_root @ A_loops @ inverse_root
matrices(R=R, P=P)
assert same(P[2, 3], 1 / np.sqrt(8))
assert same(P, P.T) and not same(R, R.T)

# %% [markdown]
# This is the **propagation matrix**, and the rest of the course is built on it. The library makes
# it in the same two moves, without ever forming a dense matrix.

# %%
show(graph.propagation_matrix, graph.add_loops, graph.normalise)
assert same(P, graph.propagation_matrix(A))

# %% [markdown]
# ### Step 4. $P$ still averages
#
# Have we lost what step 2 gained? Write $\tilde D^{-1/2}$ as $\tilde D^{1/2} \tilde D^{-1}$:
#
# $$
# P = \tilde D^{1/2} \, (\tilde D^{-1} \tilde A) \, \tilde D^{-1/2}
#   = \tilde D^{1/2} R \, \tilde D^{-1/2}.
# $$
#
# In the product $PP$ the inner factors $\tilde D^{-1/2} \tilde D^{1/2}$ cancel, and so they do in
# every higher power:
#
# $$
# P^k = \tilde D^{1/2} R^k \tilde D^{-1/2}.
# $$
#
# So $k$ steps of $P$ are one rescaling, $k$ averagings, and the rescaling undone. An average never
# exceeds the largest number in it, so nothing can explode.

# %%
power = np.linalg.matrix_power
matrices({"R^10": power(R, 10), "P^10": power(P, 10)})
assert all(same(power(P, k), root @ power(R, k) @ inverse_root) for k in (1, 2, 10))

# %% [markdown]
# ### Step 5. $k$ steps reach $k$ hops
#
# By the rule for a product, $(P^2)_{ij} = \sum_v P_{iv} P_{vj}$. No term is negative, and the term
# for $v$ is positive just when $v$ is next to (or equal to) both $i$ and $j$. So $(P^2)_{ij}$ is
# positive just when $j$ is at most two edges, or **hops**, from $i$. Each further factor adds one
# hop. Node 3 is two hops from node 0, and it hears of the 12 at the second step.

# %%
matrices({"P": P, "P²": P @ P})
for k, ax in enumerate(panels(3, size=(10, 2.8))):
    draw(A, power(P, k) @ x, ax=ax, positions=places, title=["x", "P x", "P² x"][k], limit=6)
plt.show()
assert (P @ x)[3] == 0 and (P @ P @ x)[3] > 0

# %% [markdown]
# ### Step 6. Many features at once
#
# A node usually has many numbers, its **features**. Make them a row of a matrix $X$. Each column
# of $X$ is then a signal, and $PX$ propagates every column separately. A matrix $W$ on the *right*
# does the opposite: it mixes the features within each row, and ignores the graph. A graph
# convolution is the two together, $PXW$, and they can be done in either order.

# %%
X = np.column_stack([x, [0, 0, 0, 1]])
W = np.array([[1.0, 0, 2], [0, 1, -1]])
matrices({"X": X, "P X": P @ X, "W": W, "X W": X @ W, "P X W": P @ X @ W})
assert same((P @ X)[:, 0], P @ x)
assert same((X @ W)[3], X[3] @ W)
assert same((P @ X) @ W, P @ (X @ W))

# %% [markdown]
# ## Experiment: does the order of the repairs matter?
#
# We added loops and then normalised. One could normalise first, and add the loops afterwards:
# $I + D^{-1/2} A D^{-1/2}$, where $D$ holds the plain degrees. Kipf and Welling arrived at that
# matrix first, and called the change to $P$ the **renormalisation trick**.
#
# Try both on Zachary's karate club, a network of 34 friends that split in two. The signal is -1 on
# the instructor (node 0), +1 on the club's officer (node 33), and 0 elsewhere.

# %%
karate = datasets.load("karate")
club = karate.adjacency
signal = np.zeros(34)
signal[[0, 33]] = -1, 1
spread = power(graph.propagation_matrix(club).toarray(), 3) @ signal

before, after = panels(2, size=(10, 4.2))
draw(club, signal, ax=before, title="The signal starts on the two leaders")
draw(club, spread, ax=after, title="Three steps of P spread it through the club")
plt.show()

# %%
operators = {
    r"sum, $A + I$": graph.add_loops(club).toarray(),
    r"loops last, $I + D^{-1/2} A D^{-1/2}$": np.eye(34) + graph.normalise(club).toarray(),
    r"loops first, $P$": graph.propagation_matrix(club).toarray(),
}

left, right = panels(2)
growth = []
for name, M in operators.items():
    lengths = [np.linalg.norm(power(M, k) @ signal) for k in range(21)]
    left.semilogy(lengths, label=name)
    growth.append(lengths[-1] / lengths[0])
left.set(title="Of the three, only P does not blow up", xlabel="steps", ylabel="length of signal")
left.set_xticks(range(0, 21, 5))
left.legend()

for side, name in enumerate(karate.class_names):
    members = np.flatnonzero(karate.labels == side)
    right.bar(members, spread[members], label=f"joined {name}")
right.set(title="Three steps of P nearly find the split", xlabel="member", ylabel="signal")
right.set_ylim(top=0.16)
right.legend(loc="upper left")
plt.show()

correct = np.sum((spread < 0) == (karate.labels == karate.labels[0]))
print("growth in 20 steps:", ", ".join(f"{factor:.2g}" for factor in growth))
print(f"the sign gives the side of {correct} of the 34 members")
assert growth[0] > growth[1] > 1.7**20 and growth[2] < 1
assert correct >= 32

# %% [markdown]
# With the loops added last, the signal comes to double at every step, or nearly. With $P$ it does
# not grow. And with two labels and no learning at all, propagation sorts almost the whole club.
#
# Is that the work of the friendships, or would any edges do? A **control** repeats an experiment
# with the supposed cause taken away. Here we let the other 32 members swap places at random, 100
# times over. We also try the other end of the range: the true graph, and very many steps.


# %%
def sorted_correctly(P, steps):
    return np.sum((power(P, steps) @ signal < 0) == (karate.labels == karate.labels[0]))


P_club, rng = graph.propagation_matrix(club).toarray(), np.random.default_rng(0)
orders = [[0, *rng.permutation(np.arange(1, 33)), 33] for _ in range(100)]
shuffled = [sorted_correctly(P_club[order][:, order], 3) for order in orders]
print(f"shuffled members: {np.mean(shuffled):.0f} right on average, and {max(shuffled)} at best")
print(f"1,000 steps:      {sorted_correctly(P_club, 1000)} right")
by_friend = np.sum(club @ signal == np.where(karate.labels == karate.labels[0], -1, 1))
print(f"{by_friend} of the other 32 are friends with their own leader, and not with the other")
assert 24 < by_friend < correct - 2
assert np.mean(shuffled) < 20 and max(shuffled) < correct and sorted_correctly(P_club, 1000) == 17

# %% [markdown]
# Both do about as well as a coin. It takes the true edges, and not too many steps. But the club is
# an easy case: most members can be sorted just by asking which leader is their friend.
#
# ## Your prediction
#
# The numbers do settle, and they end up equal. But it matters who starts with the 12, because
# averaging does not keep the plain total. It keeps the total weighted by $d_i + 1$, and these
# weights add up to $3 + 3 + 4 + 2 = 12$. From node 0 the limit is $3 \cdot 12 / 12 = 3$. From
# node 2, which has more neighbours, it is $4 \cdot 12 / 12 = 4$.

# %%
matrices({"from node 0": power(R, 100) @ x, "from node 2": power(R, 100) @ np.roll(x, 2)})
assert same(counts @ R @ x, counts @ x)
assert same(power(R, 100) @ x, 3) and same(power(R, 100) @ np.roll(x, 2), 4)

# %% [markdown]
# A few steps share information, and many steps make all the nodes alike. That tension is the
# subject of this course.
#
# ## Exercises
#
# 1. Write down $P$ for the path 0 - 1 - 2 by pencil, and check it with `propagation_matrix`.
# 2. What is $P$ for a graph with no edges? What goes wrong with $D^{-1/2} A D^{-1/2}$ there?
# 3. Prove that averaging keeps the weighted total: with $c_i = d_i + 1$, show $c^\top R = c^\top$.
# 4. Take two nodes, one edge and no loops, and average over the neighbours only. Does $(1, 0)$
#    settle?
#
# [Answers](solutions/README.md#lesson-1). Next:
# [2. Backpropagation without autograd](02_backpropagation.py).
