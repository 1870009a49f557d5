"""Step through the forward and backward pass of any model or function, on small numbers.

model_walks.py and function_walks.py direct the work. example.py and example_parameters.py choose
the numbers, passes.py runs the pass under a tracer, and outline.py turns what it saw into steps.
equations.py reads their equations and words from the source, layers.py groups and chains them,
labels.py names their rows, and formulas.py writes each entry out. A `Walk` holds the steps: text.py
prints them, page.py gives them to the browser, and handout.py to LaTeX. worksheet.py makes
questions of them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minignn.arrays import Params
from minignn.errors import InputError, require_count
from minignn.gradcheck import exception_fault
from minignn.models import build, ista
from minignn.tools.explain import small_graph
from minignn.tools.explain.function_walks import explain_function
from minignn.tools.explain.model_walks import explain_lista, explain_model
from minignn.tools.explain.step import Step
from minignn.tools.explain.walk import Walk

__all__ = ["Step", "Walk", "explain"]


def explain(
    subject: Any,
    *arrays: Any,
    constants: Mapping[str, Any] | None = None,
    upstream: Any = None,
    data: Sequence[str] = (),
    labels: Any = None,
    params: Params | None = None,
    training: bool = False,
    seed: int = 0,
) -> Walk:
    """Record a pass, step by step. The result prints as text, and saves or shows as a page.

        explain(model)                         on five nodes, with round numbers
        explain(model, A, X, labels=labels)    on your graph; a Dataset may stand for all three
        explain(fn, *arrays, constants={...})  `upstream` is the gradient of fn's output

    A model is shrunk and given round parameters, unless you pass `params`. With `training`,
    dropout and sampling are on. `seed` chooses other parameters and other draws. `labels` has a
    class for each node, or -1. `data` names a function's arrays whose gradient may be None.

    If no step is wrong, the checker searches other inputs, and the walk is on any that fails.
    """
    require_count("seed", seed, least=0)
    if isinstance(subject, str):
        subject = {"ista": ista, "lista": ista.LISTA}.get(subject.lower()) or build(subject.lower())
    subject = subject() if isinstance(subject, type) else subject
    subject = ista.ista_step if subject is ista or subject is ista.ista and not arrays else subject
    is_model = all(hasattr(subject, name) for name in ("init", "forward"))
    if not is_model and not callable(subject):
        raise InputError(f"explain takes a model or a function, not a {type(subject).__name__}")
    unused = (constants, upstream, data or None) if is_model else (labels, params)
    if any(option is not None for option in unused):
        raise InputError(
            "constants, upstream and data are for a function; labels and params, a model"
        )

    try:
        with np.errstate(all="ignore"):
            if isinstance(subject, ista.LISTA):
                return explain_lista(subject, arrays, params)
            if is_model:
                graph = small_graph.graph_of(subject, arrays, labels)
                return explain_model(subject, graph, params, training, seed)
            return explain_function(subject, arrays, dict(constants or {}), upstream, data, seed)
    except InputError:
        raise
    except Exception as error:
        raise InputError(exception_fault(error, "The pass").hint) from error
