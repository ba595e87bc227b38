import numpy as np
import pytest
from openpyxl import Workbook

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.lab.experiment import Experiment
from kvis.lab.opening import range_note, read_any
from kvis.lab.projects import Project, write_project
from tests.data.support import points, points_of

MODEL = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
0.5 1:1
-0.5 2:1
"""


@pytest.mark.parametrize("name", ["data", "data.txt", "data.csv", "data.model"])
@pytest.mark.parametrize("text", ["x,y,class\n2,3,1\n", "1 1:2 2:3\n"])
def test_rows_are_known_by_their_content(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert points_of(finish(read_any(tmp_path / name))) == [([2, 3], "1")]


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_model_opens_with_its_support_vectors_as_points(tmp_path, encoding):
    (tmp_path / "any.txt").write_text(f"\n{MODEL}", encoding, newline="\r\n")
    experiment = Project.of_libsvm_model(finish(read_any(tmp_path / "any.txt"))).experiment
    assert points(experiment.data) == [([0, 1], "-1"), ([1, 0], "1")]
    assert experiment.trained.fitted.scores(np.array([[4.0, 1.0]])).item() == 1.25


def test_workbooks_and_projects_are_known_by_their_suffix(tmp_path):
    book = Workbook()
    book.create_sheet("Data").append([2, "a"])
    book.save(tmp_path / "data.XLSX")
    assert points_of(finish(read_any(tmp_path / "data.XLSX", "Data"))) == [([2], "a")]
    experiment = Experiment.opening()
    path = finish(write_project(Project(experiment), tmp_path / "work.kvis"))
    assert points(finish(read_any(path)).experiment.data) == points(experiment.data)
    with pytest.raises(KvisError, match="not a workbook"):
        finish(read_any(path, "Data"))


def test_a_large_model_is_read_in_steps(tmp_path):
    header = MODEL.replace("total_sv 2", "total_sv 20002").replace("nr_sv 1 1", "nr_sv 1 20001")
    (tmp_path / "big").write_text(header + "-0.5 1:0.123456 2:0.123456 3:0.123456\n" * 20_000)
    assert len(list(read_any(tmp_path / "big"))) > 3


def test_a_range_file_beside_a_model_is_pointed_out(tmp_path):
    assert range_note(tmp_path / "m.model") == ""
    (tmp_path / "m.range").touch()
    assert "svm-scale -r m.range" in range_note(tmp_path / "m.model")
