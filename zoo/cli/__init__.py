"""The `zoo` command. Until the arguments are parsed, it imports only the standard library."""

from collections.abc import Sequence

from zoo.cli.arguments import parser
from zoo.cli.exits import guarded


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code.

    >>> main(["fit", "rlddm", "--example", "valence_feedback"])
    """
    try:
        arguments = parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)

    def run() -> int:
        from zoo.cli import commands

        return commands.run(arguments)

    return guarded(run, traceback=arguments.traceback)
