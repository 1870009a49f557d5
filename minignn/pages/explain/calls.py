"""Check one recorded call, and name the gradients that its backward pass returned."""

from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck import Report, check_gradients
from minignn.gradcheck.recording import BackwardCall, Call
from minignn.gradcheck.values import map_leaves
from minignn.pages.explain.step import as_dense, flatten


def named_gradients(call: Call, returned: Any) -> dict[str, Any]:
    if isinstance(returned, dict):
        return returned
    keywords = call.code.co_varnames[call.code.co_argcount :][: call.code.co_kwonlyargcount]
    given = {k: v for k, v in call.arguments.items() if k not in ("self", *keywords)}
    names = [k for k, v in flatten(given).items() if np.ndim(v) or isinstance(v, float)]
    returned = returned if isinstance(returned, tuple | list) else [returned]
    return dict(zip(names, returned, strict=False))


def _as_function(call: Call) -> tuple[Any, dict[str, Any]]:
    given, returned = flatten(call.arguments), call.backward_calls[0].output
    arrays = {k: given[k] for k, G in named_gradients(call, returned).items() if G is not None}

    def changed(name: str, value: Any, new: dict[str, Any]) -> Any:
        names = iter(flatten({name: value}))
        return map_leaves(lambda leaf: new.get(next(names), leaf), value)

    def fn(*values: Any) -> Any:
        new = dict(zip(arrays, values, strict=True))
        output, backward = call.again(
            **{k: changed(k, v, new) for k, v in call.arguments.items() if k != "self"}
        )
        return output, lambda d: tuple(map(named_gradients(call, backward(d)).get, arrays))

    return fn, arrays


def check_call(call: Call) -> Report:
    fn, arrays = _as_function(call)
    return check_gradients(fn, *arrays.values(), names=list(arrays)) if arrays else Report("")


def measured_gradients(back: BackwardCall) -> dict[str, Dense]:
    fn, arrays = _as_function(back.call)
    measured = {}
    for name, A in arrays.items():
        A = as_dense(A)
        G = measured[name] = np.zeros(A.shape)
        for entry in np.ndindex(A.shape):
            h = np.zeros(A.shape)
            h[entry] = 1e-6
            up, down = (fn(*(arrays | {name: A + s * h}).values())[0] for s in (1, -1))
            G[entry] = np.sum(back.upstream * (as_dense(up) - as_dense(down))) / 2e-6
    return measured
