"""Start kvis from a checkout."""

import sys

from kvis.cli import main

if __name__ == "__main__":
    sys.exit(main())
