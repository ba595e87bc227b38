import sys

from kvis.cli import main

sys.exit(main())
