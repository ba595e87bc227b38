"""The command line. Each command imports what it needs, and only the window imports Qt."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from kvis.cli.arguments import parse_arguments
from kvis.core.errors import KvisError, explain


def main(argv: Sequence[str] | None = None) -> int:
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        # On Windows, redirected output would be in a code page that lacks "−", "γ" and most names.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    try:
        _print(_run(parse_arguments(sys.argv[1:] if argv is None else argv)))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except Exception as error:
        print(f"kvis: {explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, KvisError) else 1
    return 0


def _run(arguments: Namespace) -> list[str]:
    """Returns the lines for standard output."""
    if arguments.command == "fit":
        from kvis.cli.fit import fit

        return fit(arguments)
    if arguments.command == "predict":
        from kvis.cli.predict import predict

        return predict(arguments)
    if arguments.command == "list":
        from kvis.cli.listing import listing

        return [listing()]
    if arguments.command == "export":
        from kvis.cli.export import export

        export(arguments)
        return []
    if arguments.command == "marks":
        from kvis.cli.marks import marks

        marks(arguments)
        return []
    if arguments.path and not os.path.lexists(arguments.path):
        raise KvisError(f"{arguments.path} is neither a file nor a command. See kvis --help.")

    from kvis.ui.launch import launch

    launch(path=arguments.path)
    return []


def _print(lines: list[str]) -> None:
    try:
        for line in lines:
            print(line)
        sys.stdout.flush()
    except OSError as error:
        # Or exit would flush it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise KvisError(f"Cannot write the output: {error.strerror}.") from None
