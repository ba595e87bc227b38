"""What the studies share: giving out findings at a steady pace, and fingerprints."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.studies.base import Finding, Study, StudyInput

_PACE = 0.05  # seconds between two findings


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
