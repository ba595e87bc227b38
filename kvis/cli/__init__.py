"""The command line. Each command imports what it needs, and only the window imports Qt."""

import io
import os
import sys
from collections.abc import Sequence

from kvis.cli.arguments import parse_arguments
from kvis.core.errors import KvisError, explain


def main(argv: Sequence[str] | None = None) -> int:
    # If torch finds triton after Mesa has loaded, their two LLVMs clash and the process dies.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        if arguments.command == "fit":
            from kvis.cli.fit import fit

            fit(arguments)
        elif arguments.command == "list":
            from kvis.cli.listing import listing

            print(listing())
        else:
            from kvis.cli.window import open_window

            return open_window(arguments.path)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        print(f"kvis: {explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, KvisError) else 1
    return 0
