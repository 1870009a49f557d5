import shlex
from argparse import ArgumentParser

from minignn.tools.cli import train
from minignn.tools.cli.data_options import given_data_options
from minignn.tools.cli.model_options import given_settings
from minignn.tools.cli.suggestions import command_line


def test_a_suggested_command_means_what_the_user_typed():
    parser = ArgumentParser()
    train.add_arguments(parser)
    typed = (
        "'my edges.csv' --nodes n.csv --label -1 --unlabelled=-1,x --features none --directed "
        "--source 'from $x' --target to --lr 0.5 --set alpha=0.2 --set skip=false --set head=mlp"
    )
    args = parser.parse_args(shlex.split(typed))
    line = command_line(args.data, **given_data_options(args), settings=given_settings(args))
    assert parser.parse_args(shlex.split(line)) == args


def test_flags():
    assert command_line(a=True, per_node=False, left_out=None) == "--a --no-per-node"
