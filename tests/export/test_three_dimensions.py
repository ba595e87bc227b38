"""The input space in 3D and the overview, as figures."""

import numpy as np
import pytest

from kvis.core.palette import LIGHT, rgb
from kvis.core.steps import finish
from kvis.plots.overview import ONLY_NEIGHBOURS
from kvis.project import Project
from kvis.project.figure import FigureEdits
from tests.engine.support import SVM, preset
from tests.export.support import page_of, pixels_of, save, text_of, where
from tests.plots.support import context_of

pytestmark = pytest.mark.slow
SHELL = preset(SVM, "shell", 60)


def has_words(path, *phrases):
    text = "".join(text_of(path).split())
    return all("".join(phrase.split()) in text for phrase in phrases)


def test_the_input_space_in_3d_is_vectors_with_real_text(vector_path):
    save(page_of(context_of(SHELL, detail=0.3), "input-3d"), vector_path)
    assert has_words(vector_path, "the surface is the boundary", *SHELL.data.features)
    assert b"/Subtype /Image" not in vector_path.read_bytes()
    assert b"<image" not in vector_path.read_bytes()


def test_the_surface_tints_a_large_part_of_the_figure(tmp_path):
    def tinted(context):
        pixels = pixels_of(save(page_of(context, "input-3d"), tmp_path / "a.png"))
        return np.mean(~where(pixels, rgb(LIGHT.paper), 0.05))

    assert tinted(context_of(SHELL, detail=0.3)) > tinted(SHELL.context(None)) + 0.02


def test_a_figure_of_the_overview_says_what_tsne_keeps(vector_path):
    context = finish(Project(SHELL).with_findings(["overview"])).context()
    save(page_of(context, "overview", (1000, 600), edits=FigureEdits()), vector_path)
    assert has_words(vector_path, ONLY_NEIGHBOURS, "60 points", *SHELL.data.classes)
    assert not has_words(vector_path, "PCA")
