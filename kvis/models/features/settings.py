"""The settings of a linear SVM on random features."""

from dataclasses import dataclass, replace
from typing import Self

from kvis.core.arrays import SavedArrays
from kvis.core.settings import Choice, Number, setting
from kvis.features import MAPS
from kvis.features.base import Plan
from kvis.kernels import Gaussian
from kvis.models.contracts import Code, ModelSettings, Problem, Run
from kvis.models.features.model import FeaturesModel
from kvis.models.svm.settings import SvmSettings

_GAMMA = Gaussian.declarations()["gamma"]
_FIT = """
model = SVC(kernel="linear", C={C!r}).fit(features(X), y)
return lambda X: model.predict(features(X))"""


@dataclass(frozen=True)
class FeaturesSettings(ModelSettings):
    name = "features"
    title = "Random features"
    family = "Kernel machine"
    step_name = "iteration"
    is_solver = True
    takes_images = True

    map: str = setting(
        "fourier",
        Choice({name: kind.title for name, kind in MAPS.items()}),
        "Map",
        "How points become features whose dot product is near the Gaussian kernel.",
    )
    n_components: int = setting(
        512,
        Number(1, 65536, slider=(2, 2048), log=True, whole=True),
        "Features",
        "More features come closer to the exact kernel; Nyström has at most one for each point.",
    )
    gamma: float | str = setting("scale", _GAMMA.kind, _GAMMA.label, _GAMMA.help)
    C: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True),
        "C",
        "The price of a point inside the margin: a larger C fits the training points more tightly.",
    )

    @property
    def formula(self) -> str:
        return MAPS[self.map].mathtext

    def plan(self, problem: Problem) -> Plan:
        gamma = float(self.resolved(problem).gamma)
        return Plan(problem.X, gamma, self.n_components, problem.seed, problem.keys)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.features.run import FeaturesRun

        return FeaturesRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> FeaturesModel:
        inner = SavedArrays(stored.arrays, stored.prefix + "map/")
        return FeaturesModel.thaw(stored, MAPS[self.map].thaw(inner, features, self.n_components))

    def code(self, problem: Problem, steps: int) -> Code:
        imports, features = MAPS[self.map].code(self.plan(problem))
        return Code((*imports, "from sklearn.svm import SVC"), features + _FIT.format(C=self.C))

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(n_components=256, gamma=1.0, C=10.0)

    def resolved(self, problem: Problem) -> Self:
        return replace(self, gamma=Gaussian(self.gamma).resolved(problem.X).gamma)

    def suited_to(self, problem: Problem) -> Self:
        exact = SvmSettings(Gaussian()).suited_to(problem).kernel
        assert isinstance(exact, Gaussian)
        return replace(self, gamma=exact.gamma)
