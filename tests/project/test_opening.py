import shutil
import subprocess

import numpy as np
import pytest
from openpyxl import Workbook
from sklearn.datasets import dump_svmlight_file, load_wine

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.engine.experiment import Experiment
from kvis.project import Project, read_project, write_project
from kvis.project.opening import model_project, read_any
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


def opened(folder, ranges, model=MODEL):
    (folder / "m.model").write_text(model)
    if ranges is not None:
        (folder / "m.range").write_text(ranges)
    return model_project(finish(read_any(folder / "m.model")), folder / "m.model")


def test_a_range_file_beside_a_model_is_applied(tmp_path):
    assert opened(tmp_path, None)[1] == ""
    project, note = opened(tmp_path, "y\n0 1\n3 4\nx\n0 1\n1 10 20\n2 -4 4\n4 0 1\n")
    assert note.startswith("m.range is applied")
    again = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    for experiment in (project.experiment, again.experiment):
        assert points(experiment.data) == [([10, 4, 0, 0], "-1"), ([20, -4, 0, 0], "1")]
        # The row scales to (4, 1, 0, 0.5).
        assert experiment.trained.fitted.scores(np.array([[50.0, 4, 7, 0.5]])).item() == 1.25


@pytest.mark.parametrize(
    "ranges",
    ["", "x\n1 1\n1 0 1", "x\n0 1\n1 0", "x\n0 1\n1 nan 1", "x\n0 1\n0 0 1", "x\n0 1\n1 0 1"],
)
def test_a_range_file_that_is_damaged_or_does_not_fit_is_refused(tmp_path, ranges):
    with pytest.raises(KvisError, match=r"^m\.range .* move it away"):
        opened(tmp_path, ranges)


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's tools")
def test_a_model_and_ranges_by_libsvms_tools_give_their_predictions(tmp_path):
    def run(line):
        return subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True).stdout

    X, y = load_wine(return_X_y=True)
    X[::2, 3] = 5  # constant in training, so it has no range
    for name, rows in (("train", np.s_[::2]), ("test", np.s_[1::2])):
        dump_svmlight_file(X[rows], y[rows], str(tmp_path / name), zero_based=False)
    (tmp_path / "train.scaled").write_bytes(run("svm-scale -l 0 -u 2 -s m.range train"))
    (tmp_path / "test.scaled").write_bytes(run("svm-scale -r m.range test"))
    run("svm-train -g 2 train.scaled m.model")
    run("svm-predict test.scaled m.model labels")
    experiment = opened(tmp_path, None, (tmp_path / "m.model").read_text())[0].experiment
    labels = [experiment.data.classes[c] for c in experiment.trained.fitted.predict(X[1::2])]
    assert labels == (tmp_path / "labels").read_text().split()
    assert len(set(labels)) == 3
