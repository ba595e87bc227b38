import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_the_parsers_accept_or_refuse_damaged_input_within_their_caps():
    command = sys.executable, "-m", "tests.fuzz", "0", "150"
    lines = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    counts = [line.split()[1:] for line in lines.splitlines()]
    assert len(counts) == 6
    assert all(int(accepted) and int(refused) for accepted, refused in counts)
