"""Find the bug.

s[e] is the inner product of Z[first[e]] and Z[second[e]]: the score of the e-th pair of nodes.
"""

import numpy as np


def link_scores(Z, *, first, second):
    s = np.sum(Z[first] * Z[second], axis=1)  # (pairs,)

    def backward(ds):
        dZ = np.zeros_like(Z)
        np.add.at(dZ, first, ds[:, None] * Z[second])
        return dZ

    return s, backward


# For the marker
LESSON = 21
MISTAKE = "term"


def inputs(case):
    first, second = case.P.nonzero()
    return {"Z": case.normal(case.n, case.d), "first": first, "second": second}
