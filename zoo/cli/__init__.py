"""The `zoo` command. Until the arguments are parsed, it imports only the standard library."""

import io
import sys
from collections.abc import Sequence

from zoo.cli.arguments import parse
from zoo.cli.exits import guarded


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code.

    >>> main(["fit", "rlddm", "--example", "valence_feedback"])
    """
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
    except SystemExit as stop:
        return int(stop.code or 0)

    if isinstance(sys.stdout, io.TextIOWrapper):  # A log's encoding may lack a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")

    def run() -> int:
        from zoo.cli import commands

        return commands.run(arguments)

    return guarded(run, traceback=arguments.traceback)
