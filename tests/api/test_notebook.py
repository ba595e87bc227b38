"""The notebook in docs/, run by a real kernel with no display."""

import base64
import io
import os
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "docs" / "notebook.ipynb"
# pyplot's inline backend has its own ways of showing a figure, which must not add a second.
WITH_PYPLOT = """import matplotlib.pyplot as plt
plt.close(plt.figure())
kvis.figure(forest, X, y, view="confusion")"""
WITHOUT_QT = """import sys
assert not {"PySide6", "pyqtgraph", "vispy"} & set(sys.modules)"""


def pictures(cell):
    shown = (output.get("data", {}).get("image/png") for output in cell.outputs)
    return [Image.open(io.BytesIO(base64.b64decode(png))) for png in shown if png]


def check_each_figure_shows_once(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        assert len(pictures(cell)) == cell.source.count("kvis.figure("), cell.source
        for picture in pictures(cell):
            assert picture.width >= 1500
            assert (np.asarray(picture.convert("L")) < 230).mean() > 0.01, cell.source
        said = "".join(output.text for output in cell.outputs if output.output_type == "stream")
        assert all(line.startswith("kvis: ") for line in said.splitlines() if line.strip()), said
    for model in ("forest", "svm", "net"):
        assert any(f"kvis.figure({model}," in cell.source for cell in cells)


def test_the_notebook_is_saved_with_its_figures():
    check_each_figure_shows_once(nbformat.read(NOTEBOOK, 4))


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells += map(nbformat.v4.new_code_cell, (WITH_PYPLOT, WITHOUT_QT))
    env = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "MPLBACKEND")}
    env |= {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path)}
    client = NotebookClient(notebook, timeout=300)
    client.km = client.create_kernel_manager()
    client.km.kernel_spec_manager.kernel_dirs = []  # then python3 is this interpreter
    client.execute(env=env, cwd=str(tmp_path), cleanup_kc=True)
    check_each_figure_shows_once(notebook)
