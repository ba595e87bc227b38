"""A study fits many models. Its result, a `Finding`, can be shown and saved while incomplete."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.models.contracts import ModelSettings

_PACE = 0.05  # seconds between two findings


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


def findings(
    study: Study, study_input: StudyInput, arrays: dict[str, Array], note: str, work: Steps[None]
) -> Iterator[Finding]:
    """Run `work`, which fills in `arrays`, and yield a copy of them as a finding now and then."""
    fingerprint = study.fingerprint(study_input)

    def found(share: float) -> Finding:
        return Finding(study, fingerprint, {k: a.copy() for k, a in arrays.items()}, share, note)

    yield found(0.0)
    due = perf_counter() + _PACE
    for share in work:
        if perf_counter() > due and share is not None and share < 1:
            yield found(share)
            due = perf_counter() + _PACE
    yield found(1.0)


def settings_text(settings: Settings, without: Collection[str] = ()) -> str:
    """The settings as text, for a fingerprint."""
    entries = (entry for entry in settings.entries() if entry[0] not in without)
    return repr([settings.name, *((key, d.kind.show(value)) for key, d, value in entries)])


def digest(*parts: Array | str | float) -> str:
    summed = sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            summed.update(repr(part.shape).encode() + part.astype("<f8").tobytes())
        else:
            summed.update(ascii(part).encode())
    return summed.hexdigest()[:32]
