"""Names for the types that pass between all the modules."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Dense: TypeAlias = NDArray[Any]
Sparse: TypeAlias = sp.csr_array
Matrix: TypeAlias = Dense | Sparse
Indices: TypeAlias = NDArray[np.integer[Any]]

Params: TypeAlias = dict[str, Dense]  # gradients have the same keys
Rng: TypeAlias = np.random.Generator | None  # None means evaluation

# Takes the output's gradient. Returns the input's gradient, or a tuple for several inputs.
Backward: TypeAlias = Callable[..., Any]
