import shutil

import pytest

from tests.lab.support import preset
from tests.plots.support import pictures_of


@pytest.fixture(scope="session")
def pictures():
    return pictures_of(preset(holdout=0.2), detail=0.4)


@pytest.fixture(params=["svg", "pdf"])
def vector_path(request, tmp_path):
    if request.param == "pdf" and not shutil.which("pdftotext"):
        pytest.skip("reading a PDF needs Poppler's tools")
    return tmp_path / f"figure.{request.param}"
