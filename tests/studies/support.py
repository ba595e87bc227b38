import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.data.presets import Recipe
from kvis.models.svm.settings import SvmSettings
from kvis.studies.base import StudyInput

MOONS = Recipe("moons", 80, noise=0.3).generate()


def study_input(data=MOONS, model=None, scale="none", holdout=0.0, seed=0):
    return StudyInput(data, data.held_out(holdout), scale, seed, model or SvmSettings())


def found(study, given):
    """The arrays of the last finding, after the checks that every study has to pass."""
    first, *_, last = findings = list(study.run(given))
    shares = [finding.share for finding in findings]
    assert (first.share, last.share) == (0, 1)
    assert shares == sorted(shares)
    for finding in findings:
        assert finding.fingerprint == study.fingerprint(given)
        np.testing.assert_equal(study.thaw(SavedArrays(finding.arrays)), dict(finding.arrays))
    return last.arrays
