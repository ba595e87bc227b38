"""A project holds none of the user's own model, and says so."""

from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.svm import SVC

import kvis
from kvis.api.inputs import read_inputs
from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.pin import Pin
from kvis.export import files
from kvis.export.onnx import save_onnx
from kvis.export.script import save_script
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, read_project, write_project
from kvis.project.layout import Layout
from kvis.project.left_out import left_out_note
from tests.api.own import patients, pipeline
from tests.project.test_project_files import VERSION_1

FRAME, VERDICTS, _ = patients()
SAMPLE = VERSION_1.with_name("version-2") / "left-out.kvis"


@pytest.fixture(scope="module")
def own():
    return read_inputs(FRAME, VERDICTS, pipeline(SVC()).fit(FRAME, VERDICTS)).experiment


def test_the_file_names_the_model_and_keeps_the_data(own, tmp_path):
    tuned = own.with_model(own.model.with_value("own_svc__C", 4)).with_threshold(0.3)
    path = finish(write_project(Project(tuned, Layout(pin=Pin.of(own))), tmp_path / "a.kvis"))
    project = read_project(path)
    assert project.left_out == ("SVC pipeline, C = 4", "pinned SVC pipeline")
    saved = project.experiment
    assert (saved.model.name, saved.trained, saved.threshold) == ("svm", None, 0)
    assert project.layout.pin is None
    np.testing.assert_array_equal(saved.data.X, own.data.X)
    with ZipFile(path) as archive:
        assert not any(b"sklearn" in archive.read(name) for name in archive.namelist())
    assert not read_project(finish(write_project(project, path))).left_out


def test_a_pinned_model_alone_leaves_the_one_on_show(own, tmp_path):
    project = Project(own.with_model(SvmSettings(C=7)), Layout(pin=Pin.of(own)))
    project = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    assert project.experiment.model.C == 7
    assert left_out_note(project).endswith("leaves out the pinned SVC pipeline.")


def test_whatever_opens_it_says_what_is_missing(capsys, tmp_path):
    said = "leaves out the SVC pipeline, C = 4. It has kvis’s own model in its place: Support"
    with pytest.warns(UserWarning, match=said):
        kvis.load(SAMPLE)
    assert main(["export", str(SAMPLE), str(tmp_path / "a.csv")]) == 0
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("save", "name"),
    [(save_script, "a.py"), (files.save_libsvm_model, "a.model"), (save_onnx, "a.onnx")],
)
def test_a_file_of_the_model_alone_is_refused_with_the_reason(own, save, name, tmp_path):
    with pytest.raises(KvisError, match=r"(?i)your"):
        finish(save(own, tmp_path / name))
    assert not list(tmp_path.iterdir())
