"""What every kind of model provides before it is trained: its settings, and a run of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.data.dataset import Dataset, Form, TaskName
from kvis.data.scaling import Scaler
from kvis.kernels import Gaussian
from kvis.models.contracts import Model, Problem

if TYPE_CHECKING:
    from kvis.models.fitted import Fitted

OWN_FAMILY = "Yours"  # of a foreign model


@dataclass(frozen=True)
class Code:
    """Python for an exported script: the body of `train(X, y)`, which returns a `predict(X)`."""

    imports: tuple[str, ...]
    body: str
    f: str = ""  # for two classes: the function f, as an expression where the last `return` stands
    has_probabilities: bool = False  # whether it defines `probabilities`, a member of `predict`
    has_scores: bool = False  # whether `predict` has the member `f`

    def at_threshold(self, threshold: float, first: int, second: int) -> "Code":
        """Its `predict` gives the second class where f is above the threshold."""
        if not self.f:
            raise KvisError("A script of this model cannot hold a moved threshold. Reset it first.")
        training = self.body.rpartition("\nreturn ")[0]
        kept = "decide.probabilities = probabilities\n" * self.has_probabilities
        return Code(
            self.imports,
            f"{training}\nf = {self.f}\nthreshold = {threshold!r}  # the model's own is 0\n"
            f"\ndef decide(X):\n    return np.where(f(X) > threshold, {second}, {first})\n\n"
            f"decide.f = f\n{kept}return decide",
            has_probabilities=self.has_probabilities,
            has_scores=True,
        )


class Run(Protocol):
    """A training in progress. It owns all that changes, and advances in short steps."""

    steps: int
    # It may also have a `phase`: words for what it is doing, such as "encoding images, 40%".
    # One that makes its own scaler has `fitted()`; see `Fitted.of`.
    # One that may know its model's scores at the problem's points has `training_scores()`.
    # One that works on between calls of `advance` has `pause()`, and its own `set_up_time`.

    @property
    def device(self) -> str: ...

    @property
    def ready(self) -> bool:
        """False while it is still catching up with an edit and cannot be frozen."""

    @property
    def finished(self) -> bool: ...

    @property
    def converged(self) -> bool | None: ...

    @property
    def warnings(self) -> tuple[str, ...]: ...

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Go on with an edited problem. False means that only a new run can."""

    def advance(self, until_step: int, deadline: float) -> None:
        """Do some work, and stop at that step or soon after that `time.perf_counter()`."""

    def freeze(self) -> Model: ...


@dataclass(frozen=True)
class ModelSettings(Settings, ABC):
    """The class attributes default to those of a kernel machine."""

    family: ClassVar[str] = "Kernel machine"  # its button in the window
    step_name: ClassVar[str] = "iteration"
    has_steps: ClassVar[bool] = True  # or else it is solved in one go, and has no curves
    # A solver has one answer, whatever its path. The others are shaped by all they have seen.
    is_solver: ClassVar[bool] = True
    takes: ClassVar[tuple[Form, ...]] = ("points", "images")
    loads_weights: ClassVar[bool] = False  # from the internet or a folder
    reads_pixels: ClassVar[bool] = True  # if not, its model's `read` makes features, left unscaled
    # The user's own model, from a program. It is not in MODELS, and no file holds it.
    is_foreign: ClassVar[bool] = False
    # One that came trained, on unknown rows, and stays so. It has `given`, and its `start` raises.
    is_given: ClassVar[bool] = False

    @property
    def takes_blanks(self) -> bool:
        """Whether its problem and its model get NaN for a blank, in place of a filled cell."""
        return False

    @property
    def may_have_space(self) -> bool:
        """False for a foreign model that is not of a kind with a feature space."""
        return True

    @property
    def outline(self) -> str:
        """What a foreign model is, such as "StandardScaler → SVC"."""
        return self.title

    @property
    def changes(self) -> dict[str, Any]:
        """The parameters of a foreign model that were set in the window, for its `set_params`."""
        return {}

    def key_for(self, name: str) -> str:
        """Of the setting that is usually so named, such as C. A foreign model has its own keys."""
        return name

    def takes_data(self, data: Dataset) -> bool:
        return data.form in self.takes

    def scaler(self, method: str, X: Array) -> Scaler:
        """A foreign model gets the data in its own units, whatever the method."""
        return Scaler.fit("none" if self.is_foreign else method, X)

    @property
    @abstractmethod
    def formula(self) -> str:
        """The formula in force, in matplotlib's mathtext."""

    @abstractmethod
    def start(self, problem: Problem, device: str = "auto") -> Run: ...

    def given(self, data: Dataset) -> "Fitted":
        """The model of settings that are `is_given`. Raises if it does not suit this data."""
        raise NotImplementedError

    def start_after(self, earlier: Model | None, problem: Problem, device: str) -> Run:
        """As `start`, with the same result, but it may reuse what an earlier model computed."""
        return self.start(problem, device)

    def resume(self, problem: Problem, device: str, model: Any, steps: int) -> Run:
        """A run that goes on from a model of these settings. A solver may as well start again."""
        return self.start(problem, device)

    @abstractmethod
    def thaw(self, stored: SavedArrays, features: int) -> Model:
        """A saved model of these settings, whose arrays show its task. Raises if they misfit."""

    def code(self, problem: Problem, steps: int) -> Code:
        """Every model that takes points has it."""
        raise NotImplementedError

    def unused(self, task: TaskName) -> tuple[str, ...]:
        """The keys of the settings that play no part in this task, which forms leave out."""
        return ()

    def is_direct(self, task: TaskName) -> bool:
        """Whether it does this task in one go."""
        return not self.has_steps

    def prominent(self, task: TaskName) -> tuple[str, ...]:
        """The keys of rare settings that this task shows among the common ones."""
        return ()

    def for_task(self, task: TaskName) -> Self:
        """With the window's first values for the settings whose meaning depends on the task."""
        return self

    def resolved(self, problem: Problem) -> Self:
        """With a number for each word that stands for one, such as gamma=scale."""
        return self

    def suited_to(self, problem: Problem) -> Self:
        """With what depends on the size of the features set anew, for a table."""
        return self

    def with_kernel_of(self, other: "ModelSettings") -> Self:
        """With the other model's kernel, if both have one, so that the two can be compared."""
        kernel = getattr(other, "kernel", None)
        if kernel and hasattr(self, "kernel"):
            return self.with_value("kernel", kernel)
        if isinstance(kernel, Gaussian) and hasattr(self, "gamma"):
            return self.with_value("gamma", kernel.gamma)
        return self

    def with_class_renamed(self, old: str, new: str) -> Self:
        return self

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        """These settings without what belongs to other classes than these."""
        return self


@dataclass(frozen=True)
class NetworkSettings(ModelSettings):
    """A network starts as it resumes, but from random weights."""

    is_solver = False

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return self.resume(problem, device, None, 0)

    @abstractmethod
    def resume(self, problem: Problem, device: str, model: Any, steps: int) -> Run: ...
