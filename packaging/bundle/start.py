"""The self-contained app's entry point."""

import os
import sys
from pathlib import Path

from kvis.cli import main

# The loader has already read PyInstaller's search path. Programs that kvis starts, such as ffmpeg,
# must get the user's own.
if sys.platform == "linux":
    os.environ.pop("LD_LIBRARY_PATH", None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
if sys.platform == "darwin":  # or OpenSSL looks inside the Python that built the app
    os.environ.setdefault("SSL_CERT_FILE", "/etc/ssl/cert.pem")
if sys.stdout is None:  # on Windows without a console
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115

# The folder may be shared or signed, so compiled code is kept with the user's other caches.
os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", "UserWideCacheLocator")
sys.exit(main())
