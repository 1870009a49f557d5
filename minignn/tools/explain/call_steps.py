"""One recorded call as a step: its equations and caption, its inputs and its outputs."""

import re
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any

from minignn.gradcheck import (
    expected_gradients,
    named_gradients,
)
from minignn.gradcheck.tracing.recording import BackwardCall, Call
from minignn.gradcheck.tracing.values import is_array
from minignn.tools.explain import weights
from minignn.tools.explain.equations import (
    docstring_of,
    docstring_of_class,
    name_of_output,
    split_equations,
)
from minignn.tools.explain.step import Arrays, Step, flatten, is_value
from minignn.tools.explain.working import KnownArrays

MOST_MEASURED = 500  # entries of a right op's gradients, for which the page shows the evidence


def forward_step(call: Call, known: KnownArrays) -> Step:
    is_model = call.code.co_name == "forward" and "self" in call.arguments
    docstring = is_model and docstring_of_class(call.owner)
    equations, caption = split_equations(docstring or docstring_of(call.code))
    given, shown = flatten(call.arguments), _shown_names(call)
    differentiated = [named_gradients(back) for back in call.backward_calls]
    inputs = {k: v for k, v in given.items() if is_array(v) or k in chain(*differentiated)}
    name = name_of_output(call, [] if is_model else equations)
    step = Step(
        kind="call",
        direction="forward",
        function=call.function,
        code=call.code,
        equations=equations,
        caption=caption,
        inputs=known.arrays({shown[k]: A for k, A in inputs.items()}),
        outputs=known.arrays(flatten({name: call.output})),
        settings=_settings(call, inputs),
    )
    if call.backward:
        step.find_jacobian = partial(weights.of_forward_call, step, call, shown)
    return step


def backward_step(back: BackwardCall, forward: Step, report: Any, known: KnownArrays) -> Step:
    """`report` is the checker's, or None if the walk is not checked."""
    equations, caption = split_equations(docstring_of(back.code))
    upstream = [leaf for leaf in flatten({"": back.upstream}).values() if is_value(leaf)]
    shown = _shown_names(back.call)
    gradients = {shown.get(k, k): G for k, G in named_gradients(back).items()}
    names = list(back.arguments)  # as the source has them, unless that would confuse
    if len(names) != len(upstream) or {*names} & {f"d{k}" for k in gradients}:
        names = [f"d{k}" for k in forward.outputs]
    for name in (name for name, G in gradients.items() if G is None):
        equations = [e for e in equations if not e.text.startswith(f"d{name} = ")]
        if not back.children:
            caption += f" d{name} is not computed: this step takes {name} as fixed data."
    caption = "It returned nothing" if back.output is None else caption.strip()
    step = Step(
        kind="call",
        direction="backward",
        function=back.function,
        code=back.code,
        partner=forward,
        equations=equations,
        caption=caption,
        inputs=known.arrays(dict(zip(names, upstream, strict=False))),
        outputs=known.arrays({f"d{k}": G for k, G in gradients.items()}),
        settings=_settings(back.call, forward.inputs),
        report=report,
    )
    fits = [G.shape for G in step.inputs.values()] == [Z.shape for Z in forward.outputs.values()]
    is_small = sum(G.size for G in step.outputs.values()) <= MOST_MEASURED
    is_worth_measuring = step.is_wrong or report is not None and is_small and not back.children
    if fits and step.outputs and is_worth_measuring:
        step.measured = {f"d{shown.get(k, k)}": G for k, G in expected_gradients(back).items()}
    forward.partner = forward.partner or step
    step.find_jacobian = partial(weights.of_backward_call, step, forward)
    return step


def _shown_names(call: Call) -> dict[str, str]:
    """Hs[0] is shown as H_1, P[2] as P_2, and any other item as the op inside names it."""
    shown = {}
    for name, A in flatten(call.arguments).items():
        item = re.fullmatch(r"([A-Z])(s?)\[(\d+)\]", name)
        shown[name] = f"{item[1]}_{int(item[3]) + len(item[2])}" if item else name
        if shown[name].endswith("]") and call.children:
            taken, theirs = {*shown.values(), *call.arguments}, call.children[-1].arguments.items()
            shown[name] = next((k for k, B in theirs if B is A and k not in taken), name)
    return shown


def _settings(call: Call, inputs: Arrays) -> dict[str, float]:
    return numbers_among({k: v for k, v in flatten(call.arguments).items() if k not in inputs})


def numbers_among(values: dict[str, Any]) -> dict[str, float]:
    numbers = {k: v for k, v in values.items() if isinstance(v, Real) and not isinstance(v, bool)}
    return {name: float(value) for name, value in numbers.items()}
