"""Apply a saved model to a graph, and write each node's class or embedding."""

import sys
from argparse import ArgumentParser, Namespace

from minignn.errors import require_suffix
from minignn.tools.cli.data_options import add_data_arguments, ends_of, print_notes
from minignn.tools.cli.model_options import model_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL_FILE", help="from 'minignn train --save'")
    add_data_arguments(parser, choices=False)
    parser.add_argument(
        "--out", required=True, metavar="FILE.csv", help="gets id, class and probabilities"
    )
    parser.add_argument("--overwrite", action="store_true", help="let --out replace any file")
    parser.add_argument("--model", metavar="FILE.py:CLASS", help="if the model is your own")
    parser.add_argument(
        "--layer",
        type=int,
        metavar="N",
        help="write this layer's embeddings instead; -1 is the last",
    )
    parser.add_argument(
        "--force", action="store_true", help="accept a column far outside what training saw"
    )


def run(args: Namespace) -> None:
    from minignn.training import load_model
    from minignn.training.outputs import require_writable
    from minignn.training.own_models import import_class
    from minignn.training.predictor import EMBEDDINGS, PREDICTIONS

    require_writable(args.out, args.model_file, args.data, args.nodes, model_file(args))
    require_suffix(args.out, ".csv")
    kind = PREDICTIONS if args.layer is None else EMBEDDINGS
    require_writable(args.out, kind=kind, overwrite=args.overwrite)
    predictor = load_model(args.model_file, import_class(args.model) if args.model else None)
    options = {name: getattr(args, name) for name in ("nodes", "weights", "decimal", "force")}
    data = predictor.read(args.data, ends=ends_of(args), **options)
    if args.layer is None:
        predictor.write_predictions(args.out, data, overwrite=args.overwrite)
    else:
        predictor.write_embeddings(args.out, data, args.layer, overwrite=args.overwrite)
    print_notes(data)
    print(f"wrote {data.n_nodes:,} nodes to {args.out}", file=sys.stderr)
