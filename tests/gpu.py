"""`python -m tests.gpu` runs every GPU test and benchmark. It needs no Qt, and ends in ten minutes.

It finds them by itself: tests marked `gpu`, and benchmarks that have a function `on_device`.
"""

import platform
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from time import monotonic

from kvis.core.devices import choose_device, present_devices
from kvis.core.errors import KvisError

ROOT = Path(__file__).resolve().parents[1]
SECONDS = 570  # in all
_SHARE_FOR_TESTS = 0.4
_BENCHMARK = "import sys, tests.benchmarks.{} as benchmark; benchmark.on_device(sys.argv[1])"


def _files_with(text, pattern):
    """Found by reading, since importing the others would need Qt."""
    paths = sorted((ROOT / "tests").glob(pattern))
    return [path for path in paths if text in path.read_text(encoding="utf-8")]


def gpu_tests():
    """The arguments for pytest. Of its plugins, pytest-qt would need Qt."""
    files = [str(path.relative_to(ROOT)) for path in _files_with("pytest.mark.gpu", "**/test_*.py")]
    return ["--disable-plugin-autoload", "-m", "gpu", "-q", *files]


def gpu_benchmarks():
    return [path.stem for path in _files_with("\ndef on_device(", "benchmarks/*.py")]


def _outcome(name, arguments, seconds):
    """In a process of its own, so that a fault of the device does not spoil the later parts."""
    print(f"\n{name}\n", flush=True)
    started = monotonic()
    try:
        code = subprocess.call([sys.executable, "-u", *arguments], cwd=ROOT, timeout=seconds)
    except subprocess.TimeoutExpired:
        return False, f"{name}: OUT OF TIME after {seconds:.0f} s"
    return not code, f"{name}: {'FAILED' if code else 'done'} in {monotonic() - started:.0f} s"


def main(arguments):
    deadline, known = monotonic() + SECONDS, ["tests", *gpu_benchmarks()]
    parser = ArgumentParser("python -m tests.gpu", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(known)}")
    parser.add_argument("--device", default="auto", help="cuda or mps; cpu rehearses the command")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(known):
        parser.error(f"there is no part {min(unknown)}")
    try:
        device = choose_device(options.device, worth_a_gpu=True)
    except KvisError as error:
        parser.error(str(error))
    if device == "cpu" and options.device != "cpu":
        parser.error("PyTorch finds no GPU that works")

    import torch

    print(present_devices()[device], f"PyTorch {torch.__version__}", platform.platform(), sep=", ")
    parts, outcomes = options.parts or known, []
    for place, part in enumerate(parts):
        left = deadline - monotonic()
        seconds = left / (len(parts) - place)  # what a part leaves over goes to the later ones
        if part == "tests":
            command, seconds = ["-m", "pytest", *gpu_tests()], max(seconds, _SHARE_FOR_TESTS * left)
        else:
            command = ["-c", _BENCHMARK.format(part), device]
        outcomes.append(_outcome(part, command, seconds))
    print("", *(words for _, words in outcomes), sep="\n")
    return int(not all(is_done for is_done, _ in outcomes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
