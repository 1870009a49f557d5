"""Show, offline, that a plain GCN collapses with depth and GCNII does not."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("minignn-demo"), metavar="DIR", help="for the figure"
    )


def run(args: Namespace) -> None:
    from minignn import plots
    from minignn.experiments import demo

    args.out.mkdir(parents=True, exist_ok=True)
    for report in demo.check():
        if not report.ok:
            raise SystemExit(str(report))
        print(f"{report.subject}: all {len(report.arrays)} gradients match finite differences")
    print("Training both on Cora at six depths (width 32, up to 200 epochs)...", file=sys.stderr)
    results = demo.train()

    print(f"\n{'accuracy, % at depth':20}" + "".join(f"{depth:7}" for depth in results["gcn"]))
    for name, runs in results.items():
        for part in ("test", "train"):
            scores = "".join(f"{100 * run[f'{part}_score']:7.1f}" for run in runs.values())
            print(f"{name.upper():7}{part:13}{scores}")
    print(
        "\nThe deep GCN cannot fit even its training nodes, so over-smoothing is not the whole"
        "\nstory: its signal also vanishes. `minignn diagnose` runs controls that tell them apart."
    )
    print(f"\nSaved {plots.save(demo.draw(results), args.out / 'demo.png')}")
