"""Step through a model's forward and backward pass."""

from argparse import ArgumentParser, Namespace

from minignn.errors import InputError
from minignn.tools.cli.data_options import add_data_arguments, load_optional_data
from minignn.tools.cli.model_options import (
    add_model_arguments,
    build_model,
    given_settings,
    model_file,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, optional=True)
    add_model_arguments(parser)
    parser.add_argument("--training", action="store_true", help="turn dropout and sampling on")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the round parameters")
    parser.add_argument("--out", metavar="FILE", help="write a page (.html) or LaTeX (.tex)")
    parser.add_argument("--overwrite", action="store_true", help="replace LaTeX even if edited")


def run(args: Namespace) -> None:
    from minignn.models import ista
    from minignn.tools.explain import explain
    from minignn.tools.explain.walk import kind_of
    from minignn.training.outputs import require_writable

    if args.out is not None:
        require_writable(args.out, args.data, args.nodes, model_file(args))
        require_writable(args.out, kind=kind_of(args.out), overwrite=args.overwrite)
    if args.model in ("ista", "lista"):
        settings, allowed = given_settings(args), {"layers"} if args.model == "lista" else set()
        if load_optional_data(args) is not None or settings.keys() - allowed:
            raise InputError(
                "ista and lista run on a small LASSO; only lista's --layers can be set"
            )
        walk = explain(
            ista if args.model == "ista" else ista.LISTA(steps=settings.get("layers", 2))
        )
    else:
        model, data = build_model(args), load_optional_data(args)
        graph = () if data is None else (data,)
        walk = explain(model, *graph, training=args.training, seed=args.seed)
    if args.out is None:
        print(walk)
        return
    walk.save(args.out, overwrite=args.overwrite)
    is_latex = args.out.lower().endswith(".tex")
    advice = f"Compile {args.out} with pdflatex." if is_latex else f"Open {args.out} in a browser."
    print(*walk.notes, walk.summary(), advice, sep="\n")
