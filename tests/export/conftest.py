import shutil

import pytest

from kvis.plots import plots_for
from tests.engine.support import preset
from tests.plots.support import context_of


@pytest.fixture(scope="session")
def context():
    return context_of(preset(holdout=0.2), detail=0.4)


@pytest.fixture(scope="session")
def pictures(context):
    return {plot.name: plot.draw(context) for plot in plots_for("points")}


@pytest.fixture(params=["svg", pytest.param("pdf", marks=pytest.mark.slow)])
def vector_path(request, tmp_path):
    if request.param == "pdf" and not shutil.which("pdftotext"):
        pytest.skip("reading a PDF needs Poppler's tools")
    return tmp_path / f"figure.{request.param}"
