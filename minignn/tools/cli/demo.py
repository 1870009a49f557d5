"""Show, offline, why a plain GCN collapses with depth and GCNII does not."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minignn.tools.cli.reproduce import add_panels_argument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("minignn-demo"), metavar="DIR", help="for the figure"
    )
    add_panels_argument(parser)


def run(args: Namespace) -> None:
    from minignn import plots
    from minignn.tools.papers import demo
    from minignn.tools.papers.reproduction import outputs, save_panels

    (path,) = outputs(args.out, "demo", ["png"], inputs=())
    for report in demo.check():
        if not report.ok:
            raise SystemExit(str(report))
        print(f"{report.subject}: all {len(report.arrays)} gradients match finite differences")
    print("Training three models on Cora at six depths...", file=sys.stderr)
    results = demo.train()

    for part, heading in (("test", "test accuracy (%)"), ("train", "training accuracy (%)")):
        print(f"\n{heading + ' at depth':30}" + "".join(f"{depth:7}" for depth in demo.DEPTHS))
        for name, scores in demo.accuracies(results, part).items():
            print(f"{plots.look(name)['label']:30}" + "".join(f"{score:7.1f}" for score in scores))
    print(f"\n{demo.finding(results)}.", *demo.reading(results), sep="\n")
    figure = demo.draw(results)
    saved = [plots.save(figure, path), *save_panels(figure, path, args.panels)]
    print("", *(f"Saved {each}" for each in saved), sep="\n")
