"""`falsify`: the search over inputs for any function, with Hypothesis to draw and to shrink."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from numbers import Real
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp
from hypothesis import HealthCheck, Phase, configuration, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from minignn.arrays import Backward
from minignn.errors import InputError, require_count, unknown
from minignn.gradcheck import strategies
from minignn.gradcheck.check import name_of, positional_names, problem_for
from minignn.gradcheck.inputs import Case, cases, typical_case
from minignn.gradcheck.report import Report
from minignn.gradcheck.searching import Point, Searcher, point_for, with_sparse_features
from minignn.gradcheck.tracing.values import is_array, leaves
from minignn.graph import as_adjacency

DRAWS_PER_CASE = 3  # of the arguments that are strategies
RANDOM_CASES = 40  # after the fixed ones
_GRAPHS = ("operator", "graph")
_SHAPE = re.compile(r"\s*((nnz|[A-Za-z]|\d+)(\s+|$))*")


def falsify(
    fn: Callable[..., tuple[Any, Backward]],
    /,
    *,
    data: Sequence[str] = (),
    seed: int = 0,
    **arguments: Any,
) -> Report:
    """Search for an input on which the gradient of `fn` is wrong, and report the smallest.

        falsify(fn, H="n d", W="d k", P="operator", alpha=strategies.shares, steps=2)

    Each of fn's `arguments` is a shape in letters, "operator", "graph", a Hypothesis strategy or a
    plain value. In a shape, n is the graph's size and nnz the number of entries that its operator
    stores; "" is a single number. The positional arguments are differentiated, and `data` names the
    arrays among them whose gradient may be None. The same `seed` gives the same search.
    """
    subject, parameters = name_of(fn), inspect.signature(fn).parameters
    if "data" in parameters and not isinstance(data, list | tuple):  # it is meant for fn
        arguments["data"], data = data, ()
    positional = _positional(fn, arguments)
    require_count("seed", seed, least=0)
    for name, spec in arguments.items():
        _refuse_misspelling(name, spec)
    drawn = {k: v for k, v in arguments.items() if isinstance(v, st.SearchStrategy)}
    defaults = {k: p.default for k, p in parameters.items()}

    def point(case: Case, values: dict[str, Any]) -> Point:
        given = {k: defaults[k] for k in positional if k not in arguments} | arguments | values
        graphs = [A for A in given.values() if sp.issparse(A) and A.shape[0] == A.shape[1]]
        case = case.on(as_adjacency(abs(graphs[0]))) if graphs else case.fresh()
        made = {name: _value(spec, case) for name, spec in given.items()}
        if "rng" in positional and "rng" not in arguments:
            made["rng"] = np.random.default_rng(case.seed)
        arrays = {name: made.pop(name) for name in positional if _is_numeric(made[name])}
        numbers = [name for name in arrays if isinstance(given[name], Real)]  # are settings
        names = [*([data] if isinstance(data, str) else data), *numbers]
        return point_for(case, problem_for(fn, arrays, made, names, case.seed, positional))

    def failure_in(source: st.SearchStrategy[Case], examples: int) -> Point | None:
        points = st.builds(point, source, st.fixed_dictionaries(drawn))
        with suppress(NoSuchExample, Unsatisfiable):
            return _find(points, searcher.fails, examples, random)
        return None

    def failures() -> Iterator[Point | None]:
        if drawn:
            yield from (failure_in(st.just(case), DRAWS_PER_CASE) for case in cases(seed))
        fixed = with_sparse_features(point(case, simplest) for case in cases(seed))
        yield from filter(searcher.fails, (one for one in fixed if one.sparse or not drawn))
        yield failure_in(strategies.cases(), RANDOM_CASES)

    random = Random(seed)
    with _leaving_no_files():
        try:
            simplest = _find(st.fixed_dictionaries(drawn), lambda _: True, 1, random)
        except Unsatisfiable:
            raise InputError(f"Hypothesis can draw no value for {', '.join(drawn)}") from None
        searcher = Searcher(subject, lambda seed: point(typical_case(seed), simplest), seed)
        return searcher.report(filter(None, failures()))


def _positional(fn: Callable[..., Any], arguments: dict[str, Any]) -> list[str]:
    """The arguments to pass by position. Names that fn lacks fill its *arrays, if it has them."""
    parameters, names = inspect.signature(fn).parameters, positional_names(fn)
    kinds = {p.kind for p in parameters.values()}
    named = {k: p for k, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    required = [name for name, p in named.items() if p.default is p.empty and name != "rng"]
    if absent := [name for name in required if name not in arguments]:
        raise InputError(f'{name_of(fn)} needs {", ".join(absent)}: say, {absent[0]}="n d"')
    extra = [name for name in arguments if name not in named]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        if extra and inspect.Parameter.VAR_KEYWORD not in kinds:
            raise unknown("argument", extra[0], named)
        extra = []
    while names and names[-1] not in arguments and not extra:
        names.pop()
    return names + extra


def _refuse_misspelling(name: str, spec: Any) -> None:
    """Other text is a plain value, such as mode="sum", unless it is close to one of ours."""
    if isinstance(spec, str) and spec not in _GRAPHS and not _SHAPE.fullmatch(spec):
        if get_close_matches(spec, _GRAPHS, cutoff=0.8):
            raise unknown("kind of argument", spec, _GRAPHS)
        if not spec.isidentifier() and _SHAPE.fullmatch(re.sub(r"\W+", " ", spec)):
            raise InputError(f'{name} is {spec!r}, which is no shape; write one as "n d"')


def _value(spec: Any, case: Case) -> Any:
    if isinstance(spec, strategies.FromCase):
        return spec.make(case)
    if not isinstance(spec, str):
        return spec
    if spec in _GRAPHS:
        return case.P if spec == "operator" else case.A
    if not _SHAPE.fullmatch(spec):
        return spec
    lengths = [
        case.P.nnz if word == "nnz" else int(word) if word.isdecimal() else case.size(word)
        for word in spec.split()
    ]
    return case.normal(*lengths)


def _is_numeric(value: Any) -> bool:
    return all(is_array(leaf) or isinstance(leaf, Real) for _, leaf in leaves(value))


def _find(
    source: st.SearchStrategy[Any], condition: Callable[[Any], bool], examples: int, random: Random
) -> Any:
    options = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    return find(source, condition, settings=options, random=random)


@contextmanager
def _leaving_no_files() -> Iterator[None]:
    """Hypothesis keeps a cache, by default in the current folder."""
    earlier = vars(configuration).get("__hypothesis_home_directory")  # there is no public getter
    with TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(earlier)
