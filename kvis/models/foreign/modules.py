"""The user's torch module as a model's settings. It has none to change, and is never trained.

kvis does not know its loss, its optimiser or the rows that it learned from, so any training here
would give another model under the same name. This file does not import torch.
"""

import sys
from dataclasses import dataclass
from typing import Any

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError, quoted
from kvis.data.dataset import Dataset
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.settings import OWN_FAMILY, ModelSettings, Run

NO_TRAINING = (
    "This needs the model trained anew, and kvis never trains your module. Choose one of kvis's "
    "own models for it."
)


def is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


@dataclass(frozen=True, eq=False)
class ModuleSettings(ModelSettings):
    name = "module"
    family = OWN_FAMILY
    is_foreign = is_given = True
    has_steps = False
    reads_pixels = False  # so they stay from 0 to 255, by which its copy knows the user's images

    fitted: Fitted
    kind: str  # the name of its class
    origin: tuple[str, ...]  # of the data that came with it
    classes: tuple[str, ...]  # that its outputs stand for; none for a regression

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"{self.kind} module"

    @property
    def outline(self) -> str:
        return "kvis never trains it, so edits change the rows and leave the model as it is."

    @property
    def formula(self) -> str:
        return ""

    def takes_data(self, data: Dataset) -> bool:
        return data.origin == self.origin

    def given(self, data: Dataset) -> Fitted:
        if not self.takes_data(data):
            raise KvisError(
                "Your module takes only data like the X that it came with. Undo the change of "
                "size or task, or choose another model."
            )
        # A class may get a new name, but deleting one moves the later ones off their outputs.
        places = {name: place for place, name in enumerate(data.classes)}
        moved = any(places.get(name, place) != place for place, name in enumerate(self.classes))
        if moved or len(places) < len(self.classes):
            gone = next((name for name in self.classes if name not in places), self.classes[0])
            raise KvisError(
                f"Your module has an output for the class {quoted(gone)}, which was deleted. Undo "
                "that; its rows can be removed without the class."
            )
        return self.fitted

    def start(self, problem: Problem, device: str = "auto") -> Run:
        """Cross-validation and the other studies end here, as they would test on seen rows."""
        raise KvisError(NO_TRAINING)

    def thaw(self, stored: SavedArrays, features: int) -> Model:
        raise KvisError("A file never holds a model of the user's own.")

    def __deepcopy__(self, memo: object) -> "ModuleSettings":
        return self

    __eq__, __hash__ = object.__eq__, object.__hash__  # the base's take all modules for equal
