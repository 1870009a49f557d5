"""Gather a model's steps into layers, at the places where its forward pass called `watch`."""

from functools import partial
from itertools import groupby

from minignn.tools.explain import weights
from minignn.tools.explain.step import Step

MOST_EQUATIONS = 8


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
        layer.settings |= part.settings
        layer.equations += part.equations
        layer.lines += part.lines if part.kind == "line" else [part.site[0]]
    if len(layer.equations) > MOST_EQUATIONS:
        layer.equations = []
    layer.find_jacobian = partial(weights.of_layer, layer)
    return layer
