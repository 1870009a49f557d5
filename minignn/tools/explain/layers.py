"""Gather a model's steps into layers, where it called `watch`, and chain their equations."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from minignn.tools.explain import weights
from minignn.tools.explain.equations import Equation, sentences_of, symbols_in
from minignn.tools.explain.step import Arrays, Step

MOST_EQUATIONS = 12
_SUMMARY = "This sums up the steps inside it, each of which gives its own reason."


def _forward_titles(model: Step, marks: list[tuple[int, int]]) -> list[str | None]:
    """A mark (count, l) says that layer l was done after so many parts."""
    titles: list[str | None] = []
    for count, l in marks:
        titles += [f"layer {l}" if l else "input layer"] * (count - len(titles))
    has_an_output_layer = marks and model.code.co_name == "forward"
    titles += ["output layer" if has_an_output_layer else None] * (len(model.parts) - len(titles))
    has_layers = [any(inner.kind == "layer" for inner in part.parts) for part in model.parts]
    return [None if nested else title for title, nested in zip(titles, has_layers, strict=True)]


def _backward_titles(model: Step) -> list[str | None]:
    """A call is in the same layer as its forward step, and a line in that of the call before it."""
    titles: list[str | None] = [None]
    for part in model.parts:
        holder = part.partner and part.partner.parent
        title = holder.function if holder and holder.kind == "layer" else None
        titles.append(title if holder else titles[-1])
    return titles[1:]


def group_in_layers(model: Step, marks: list[tuple[int, int]], names: dict[int, str]) -> None:
    """Replace a model's parts by layers that hold them. `names` has the watched arrays, by id."""
    if all(part.kind == "line" for part in model.parts):
        return
    is_forward = model.direction == "forward"
    titles = _forward_titles(model, marks) if is_forward else _backward_titles(model)
    forward = {part.function: part for part in model.partner.parts} if model.partner else {}
    grouped = []
    for title, pairs in groupby(zip(titles, model.parts, strict=True), key=lambda pair: pair[0]):
        parts = [part for _, part in pairs]
        if title is None:
            grouped += parts
            continue
        layer = _layer(model, title, parts, names)
        if layer_forward := forward.pop(title, None):
            layer.partner, layer_forward.partner = layer_forward, layer
        grouped.append(layer)
    model.parts = grouped


def _layer(model: Step, title: str, parts: list[Step], names: dict[int, str]) -> Step:
    """A layer takes what none of its parts makes, and gives what none of them uses up."""
    layer = Step(kind="layer", direction=model.direction, function=title, code=model.code)
    layer.parent, layer.parts = model, parts
    made = {id(A) for part in parts for A in part.outputs.values()}
    used = {id(A) for part in parts for A in part.inputs.values()} - names.keys()
    for part in parts:
        for own, arrays, inside in (
            (layer.inputs, part.inputs, made),
            (layer.outputs, part.outputs, used),
        ):
            for name, A in arrays.items():
                if id(A) not in inside and not any(A is other for other in own.values()):
                    own[names.get(id(A)) or part.aliases.get(id(A), name)] = A
        part.parent = layer
        layer.lines += part.lines if part.kind == "line" else [part.site[0]]
    layer.find_jacobian = partial(weights.of_layer, layer)
    return layer


def chain_equations(step: Step) -> None:
    """A step with no equations of its own gets those of its parts, all in the same names."""
    *inside, _ = step.in_finishing_order()
    step.caption = step.caption or _SUMMARY * bool(inside)
    if step.equations or not inside or any(inner.kind == "layer" for inner in inside):
        return
    names, parts = step.names, list(_with_equations(step))
    equations = [_renamed(e, part, names) for part in parts for e in part.equations]
    if len(equations) <= MOST_EQUATIONS:
        step.equations = equations
        step.settings = {name: value for part in parts for name, value in part.settings.items()}
        # A letter that is no array, such as the f of a fixed point, brings its definition along.
        letters = symbols_in(equations) - {*names.values(), *step.settings}
        sentences = (s for part in parts for s in sentences_of(part.caption))
        defining = (s for s in sentences if re.match(r"Here (\w+)", s) and s.split()[1] in letters)
        step.caption = " ".join([step.caption, *dict.fromkeys(defining)])


def _with_equations(step: Step) -> Iterator[Step]:
    """Its parts. A model's docstring is only a sketch, so the model's own parts stand for it."""
    for part in step.parts:
        is_model = part.kind == "call" and part.forward.code.co_name == "forward"
        yield from _with_equations(part) if is_model or not part.equations else [part]


def _renamed(equation: Equation, part: Step, names: dict[int, str]) -> Equation:
    def rename(text: str, arrays: Arrays) -> str:
        def name(match: re.Match[str]) -> str:
            new = names[id(arrays[match[1]])] if match[1] in arrays else match[1]
            return (f"({new})" if match[2] and "_" in new else new) + (match[2] or "")

        return re.sub(r"\b(\w+?)(_[ijk]+)?\b", name, text, flags=re.ASCII)

    if equation.is_code:
        return equation
    left, _, right = equation.text.replace(" ← ", " = ").partition(" = ")
    arrays = part.forward.arrays | part.arrays
    given = {k: A for k, A in (arrays | part.inputs).items() if k not in part.settings}
    left, right = rename(left, arrays), rename(right, given)
    is_update = left.replace("_", "") in right.replace("_", "").split()
    return Equation(f"{left} {'←' if is_update else '='} {right}")
