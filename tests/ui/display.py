"""A screen of the tests' own, so that they neither need nor disturb the user's."""

import os
import subprocess
import sys

_servers = []


def use_own_display():
    """For this process and its children. The server ends when its last client has gone."""
    if sys.platform == "linux" and not _servers:
        command = ["Xvfb", "-displayfd", "1", "-terminate", "-screen", "0", "3000x1900x24"]
        _servers.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        with _servers[0].stdout as announced:
            os.environ.update(DISPLAY=f":{int(announced.readline())}", QT_QPA_PLATFORM="xcb")
