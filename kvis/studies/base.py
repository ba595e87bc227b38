"""A study is many fits. It fills in a finding, which can be shown and saved at any stage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kvis.core.arrays import Array, SavedArrays
from kvis.core.settings import Settings
from kvis.data.dataset import Dataset
from kvis.models.contracts import ModelSettings


@dataclass(frozen=True, eq=False)
class StudyInput:
    """What a study may work on. The data is in its own units."""

    data: Dataset
    held_out: Array
    scale: str
    seed: int
    model: ModelSettings


@dataclass(frozen=True, eq=False)
class Finding:
    study: "Study"
    fingerprint: str  # of what it was found on
    arrays: Mapping[str, Array]  # NaN for what is not measured yet; never changed once given out
    share: float  # of the work that is done
    note: str = ""  # how it was measured, for a caption


@dataclass(frozen=True)
class Study(Settings, ABC):
    @abstractmethod
    def fingerprint(self, study_input: StudyInput) -> str:
        """Differs when a finding would. It is quick, and the same in every process."""

    @abstractmethod
    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        """Yields at once, then about every 50 ms. Raises KvisError if it does not apply."""

    @abstractmethod
    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        """A saved finding's arrays. Raises if they do not fit."""
