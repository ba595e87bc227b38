"""The command line. Each command imports what it needs, and only the window imports Qt."""

import io
import os
import sys
from collections.abc import Sequence

from kvis.cli.arguments import parse_arguments
from kvis.core.errors import KvisError, explain


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        if arguments.command == "fit":
            from kvis.cli.fit import fit

            fit(arguments)
        elif arguments.command == "predict":
            from kvis.cli.predict import predict

            predict(arguments)
        elif arguments.command == "export":
            from kvis.cli.export import export

            export(arguments)
        elif arguments.command == "list":
            from kvis.cli.listing import listing

            print(listing())
        else:
            from kvis.ui.launch import launch

            if arguments.path and not arguments.path.exists():
                raise KvisError(
                    f"{arguments.path} is neither a file nor a command. See kvis --help."
                )
            launch(path=arguments.path)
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
