"""Where a model trains."""

from kvis.core.errors import KvisError
from kvis.core.kinds import Choice

DEVICES = Choice({"auto": "Automatic", "cpu": "CPU", "cuda": "CUDA", "mps": "Apple MPS"})


def choose_device(wanted: str, *, worth_a_gpu: bool) -> str:
    """The torch device for `wanted`. `auto` takes a GPU only for work large enough to gain."""
    if wanted not in DEVICES.titles:
        raise KvisError(f"device must be {DEVICES.describe()}, not {wanted!r}.")
    if wanted == "cpu" or (wanted == "auto" and not worth_a_gpu):
        return "cpu"

    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((name for name, found in present.items() if found), "cpu")
    if not present[wanted]:
        raise KvisError(
            f"PyTorch finds no {wanted.upper()} device on this computer. "
            "Choose the CPU, or install the build of PyTorch for your GPU."
        )
    return wanted
