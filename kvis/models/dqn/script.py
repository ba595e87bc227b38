"""Deep Q-learning as torch code that draws the same weights, moves and batches as kvis."""

from typing import TYPE_CHECKING

from kvis.core.errors import KvisError
from kvis.models.contracts import Code, Problem

if TYPE_CHECKING:
    from kvis.models.dqn.settings import DqnSettings


def dqn_code(settings: "DqnSettings", problem: Problem, steps: int) -> Code:
    raise KvisError("Export this network as ONNX (.onnx).")
