import math

import pytest

from kvis.export.web import frames


@pytest.fixture(scope="module", autouse=True)
def _with_no_time_limit():
    """So that what a page holds does not depend on how busy the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "LIMITS", frames.Limits(math.inf, math.inf, math.inf))
        yield
