"""Describe a graph: its size, its labels and splits, and how it was read."""

import json
from argparse import ArgumentParser, Namespace

from minignn.tools.cli.data_options import add_data_arguments, load_data


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    from minignn.datasets.summary import summarise

    facts = summarise(load_data(args))
    if args.json:
        print(json.dumps(facts))
        return
    kinds = [kind for kind in ("directed", "weighted") if facts[kind]]
    print(facts["name"] + (f" ({', '.join(kinds)})" if kinds else ""))
    for name in ("nodes", "edges", "graphs", "components", "features", "classes", "labelled"):
        if name != "graphs" or facts[name] > 1:
            print(f"  {name:12}{facts[name]:,}")
    if splits := facts["splits"]:
        sizes = "{train:,} train, {val:,} val, {test:,} test ({name})".format(**splits[0])
        print(f"  {'split':12}{sizes}" + (f", first of {len(splits)}" if splits[1:] else ""))
    for note in facts["notes"]:
        print(f"  {'note':12}{note}")
