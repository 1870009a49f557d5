"""Write pencil questions on a model, and their key, in LaTeX."""

from argparse import ArgumentParser, Namespace

from minignn.tools.cli.model_options import add_model_arguments, build_model


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--variants", type=int, default=1, metavar="N", help="how many; default 1")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the numbers")
    parser.add_argument(
        "--ops",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="NAME,NAME",
        help="the steps to ask about, as explain names them; default each op of the model",
    )
    parser.add_argument(
        "--out",
        default="worksheet",
        metavar="DIR",
        help="the folder for questions.tex and answers.tex; default worksheet",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace them even if edited")
    parser.set_defaults(data=None)


def run(args: Namespace) -> None:
    from minignn.tools.explain.worksheet import files_in, worksheet

    model = build_model(args)
    questions, answers = files_in(args.out, args.overwrite)
    sheet = worksheet(model, variants=args.variants, seed=args.seed, ops=args.ops)
    sheet.save(args.out, overwrite=args.overwrite)
    print(f"Each variant asks for the forward and backward steps of {', '.join(sheet.ops)}.")
    print(f"Wrote {questions} and {answers}. Compile them with pdflatex.")
