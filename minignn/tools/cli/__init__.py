"""The `minignn` command. Each subcommand imports the library only once it runs."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from minignn import __version__
from minignn.errors import InputError, unknown
from minignn.processes import memory_limit
from minignn.tools.cli import (
    demo,
    diagnose,
    explain,
    explore,
    info,
    models,
    predict,
    reproduce,
    train,
    worksheet,
)

# Each module has a docstring for the help, add_arguments(parser) and run(args).
COMMANDS = {
    "demo": demo,
    "info": info,
    "models": models,
    "train": train,
    "explain": explain,
    "worksheet": worksheet,
    "explore": explore,
    "diagnose": diagnose,
    "predict": predict,
    "reproduce": reproduce,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="minignn", description="Deep graph convolutional networks from scratch.")
    parser.add_argument("--version", action="version", version=f"minignn {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
        raise unknown("command", argv[0], COMMANDS)
    args, extra = parser.parse_known_args(argv or ["--help"])
    if extra:
        options = [f"--{name.replace('_', '-')}" for name in vars(args) if name != "command"]
        raise unknown("option", extra[0], options)
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gets one line on standard error, and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe has no "Ł"
    if argv is None:  # otherwise it was called from Python, whose process is not ours to manage
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that drafts are deleted
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        COMMANDS[args.command].run(args)
        _flush()
    except BrokenPipeError:  # as in `minignn models | head -1`
        _discard_output()
        return 141
    except (InputError, OSError) as error:
        print(f"minignn: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except MemoryError:
        limit, whose = memory_limit()
        problem = f"ran out of memory, of which {whose} {limit / 1e9:,.2f} GB"
        print(f"minignn: {problem}; use a smaller model or graph, or allow more", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:  # a full disk or a closed pipe
        _discard_output()
        raise


def _discard_output() -> None:
    """Otherwise Python tries again to write what is left as it exits, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
