"""The settings of an SVM on a pretrained network's features."""

from dataclasses import dataclass
from typing import Any, Self

from kvis.core.arrays import SavedArrays
from kvis.core.settings import Choice, setting
from kvis.kernels import Gaussian, Kernel
from kvis.models.contracts import ModelSettings, Problem, Run
from kvis.models.pretrained.model import PretrainedModel, thawed
from kvis.models.svm.settings import SvmSettings

_KERNEL, _C = (SvmSettings.declarations()[key] for key in ("kernel", "C"))


@dataclass(frozen=True)
class Source:
    def check(self, value: Any) -> str:
        if not (isinstance(value, str) and value.strip() and value.isprintable()):
            raise ValueError(value)
        return value

    def parse(self, text: str) -> str:
        return text

    def show(self, value: str) -> str:
        return value

    def describe(self) -> str:
        return "the name of a model on Hugging Face, or a folder"


@dataclass(frozen=True)
class PretrainedSettings(ModelSettings):
    name = "pretrained"
    title = "Pretrained features"
    family = "Kernel machine"
    step_name = "iteration"
    is_solver = True
    takes_points = False
    takes_images = True
    loads_weights = True
    reads_pixels = False

    source: str = setting(
        "facebook/dinov2-small",
        Source(),
        "Source",
        "The network that turns each image into features of unit length: its name on Hugging "
        "Face, from where it is downloaded once, or a folder.",
    )
    kernel: Kernel = setting(Gaussian(), _KERNEL.kind, _KERNEL.label, _KERNEL.help)
    C: float = setting(10.0, _C.kind, _C.label, _C.help)
    class_weight: str = setting(
        "none",
        Choice({"none": "Equal", "balanced": "Balanced"}),
        "Class weights",
        "Balanced gives rare classes as much say as common ones.",
        rare=True,
    )

    @property
    def svm(self) -> SvmSettings:
        return SvmSettings(self.kernel, self.C, self.class_weight)

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(kernel=Gaussian(1.0))  # near `scale`, as the features have unit length

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.pretrained.run import PretrainedRun

        return PretrainedRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> PretrainedModel:
        return thawed(stored, self.kernel, self.source)
