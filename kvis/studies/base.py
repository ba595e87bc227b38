"""A study fits many models. Its result, a `Finding`, can be shown and saved while incomplete."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kvis.core.arrays import Array, SavedArrays
from kvis.core.settings import Settings
from kvis.data.dataset import Dataset
from kvis.models.contracts import ModelSettings


@dataclass(frozen=True, eq=False)
class StudyInput:
    """The data, unscaled, and the settings that a study starts from."""

    data: Dataset
    held_out: Array
    scale: str
    seed: int
    model: ModelSettings


@dataclass(frozen=True, eq=False)
class Finding:
    study: "Study"
    fingerprint: str  # a hash of the study's input, to tell when it is out of date
    arrays: Mapping[str, Array]  # NaN where not measured yet; never changed once yielded
    share: float  # the fraction of the work that is done
    note: str = ""  # how it was measured, for a caption


@dataclass(frozen=True)
class Study(Settings, ABC):
    @abstractmethod
    def fingerprint(self, study_input: StudyInput) -> str:
        """A quick hash of all that the finding depends on; the same in every process."""

    @abstractmethod
    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        """Yields at once, then about every 50 ms. Raises KvisError if it does not apply."""

    @abstractmethod
    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        """A saved finding's arrays. Raises if their shapes or values are wrong."""
