"""`fit --save`, `predict` and `export`."""

import runpy
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor
from sklearn.datasets import load_iris, load_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.cli import main
from kvis.core.palette import DARK
from kvis.core.steps import finish
from kvis.export import storyboard
from kvis.plots import PLOTS
from kvis.project import Project, read_project, write_project
from kvis.project.layout import Layout
from kvis.project.timing import Timing
from tests.engine.support import drawn, preset, solved
from tests.export.support import text_of

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["=1+1", "b c", "猫"])


def write(name, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def save(experiment, name, **layout):
    finish(write_project(Project(experiment, Layout(**layout)), Path(name)))


@pytest.fixture
def iris(fit):
    write("iris.csv", "a,b,c,d,class", ([*x, NAMES[y]] for x, y in zip(X, Y, strict=True)))
    return fit("iris.csv --save iris.kvis", tol=1e-6)


def oracle(points):
    return make_pipeline(StandardScaler(), SVC(tol=1e-6)).fit(X, Y).predict(points)


def test_predict_matches_columns_by_name_and_leaves_a_blank_for_an_unusable_row(iris, kvis):
    new = (X + np.random.default_rng(0).normal(0, 0.4, X.shape)).round(2)
    rows = [["x", *row[::-1]] for row in new]
    rows[5][2] = "?"
    write("new.csv", "note,d,c,b,a", rows)
    expected = NAMES[oracle(new)].tolist()
    labels, errors = kvis("predict iris.kvis new.csv")
    assert labels == [*expected[:5], "", *expected[6:]]
    assert errors.startswith("warning: Skipped 1 row of new.csv: line 7")


@pytest.mark.parametrize(
    "options", ["--set tol=1e-10", "--model mlp --set epochs=3 --seed 4"], ids=["svm", "mlp"]
)
def test_saving_changes_no_figure_and_a_project_fits_again_as_it_did(fit, kvis, options):
    line = f"moons --holdout 0.25 --scale range {options}"
    plain, saved, again = (
        fit(text) | {"seconds": 0} for text in (line, f"{line} --save a.kvis", "a.kvis")
    )
    assert plain == again
    # Stopping to record the curves alters a solver's path, within tol.
    assert saved == {k: pytest.approx(v) if isinstance(v, float) else v for k, v in plain.items()}
    experiment = read_project(Path("a.kvis")).experiment
    right = np.array(kvis("predict a.kvis a.kvis")[0]) == np.array(["A", "B"])[experiment.data.y]
    assert right[experiment.held_out].mean() == saved["test_accuracy"]
    assert len(experiment.trained.readings) > 3


def test_options_change_a_project_and_its_panes_stay(fit):
    save(preset(), "a.kvis", maximised=1)
    assert fit("a.kvis --limit 20 --save a.kvis", C=0.5)["n_samples"] == 20
    project = read_project(Path("a.kvis"))
    model = project.experiment.model
    assert (model.C, model.kernel.gamma, project.layout.maximised) == (0.5, 1, 1)


def test_a_project_without_a_model_is_trained_and_not_written(kvis):
    save(preset(), "a.kvis")
    before, data = Path("a.kvis").read_bytes(), preset().data
    expected = SVC(C=10, gamma=1).fit(data.X, data.y).predict(data.X)
    assert kvis("predict a.kvis a.kvis")[0] == ["AB"[label] for label in expected]
    assert Path("a.kvis").read_bytes() == before


def test_the_data_comes_out_as_it_went_in(iris, fit, kvis):
    assert kvis("export iris.kvis out.csv") == ([], "Saved out.csv.\n")
    assert fit("out.csv", tol=1e-6) | {"seconds": 0} == iris | {"seconds": 0}
    assert ",=1+1" not in Path("out.csv").read_text(encoding="utf-8")
    kvis("export iris.kvis out.libsvm")
    points, labels = load_svmlight_file("out.libsvm")
    assert np.array_equal(points.toarray(), X)
    assert np.array_equal(np.unique(labels, return_inverse=True)[1], Y)


@pytest.mark.skipif(not shutil.which("svm-predict"), reason="needs LIBSVM's tools")
def test_libsvms_tools_give_our_predictions_from_an_exported_model(iris, kvis):
    kvis("export iris.kvis iris.libsvm")
    assert "svm-scale -r iris.range" in kvis("export iris.kvis iris.model")[1]
    scaled = subprocess.check_output(["svm-scale", "-r", "iris.range", "iris.libsvm"])
    Path("scaled").write_bytes(scaled)
    subprocess.check_output(["svm-predict", "scaled", "iris.model", "labels"])
    theirs = Path("labels").read_text().split()
    assert np.array_equal(np.unique(theirs, return_inverse=True)[1], oracle(X))
    assert kvis("predict iris.model iris.libsvm")[0] == theirs
    Path("iris.range").unlink()
    assert kvis("predict iris.model scaled")[0] == theirs


def test_an_unscaled_model_is_not_written_beside_an_earlier_range_file(iris, fit, kvis, capsys):
    kvis("export iris.kvis iris.model")
    before = [Path(name).read_bytes() for name in ("iris.range", "iris.model")]
    fit("iris.kvis --scale none --save raw.kvis")
    assert main(["export", "raw.kvis", "iris.model"])
    assert "iris.range would be applied" in capsys.readouterr().err
    assert [Path(name).read_bytes() for name in ("iris.range", "iris.model")] == before


def test_a_script_prints_the_accuracy_of_the_fit(iris, kvis, capsys):
    kvis("export iris.kvis model.py")
    runpy.run_path("model.py", run_name="__main__")
    assert capsys.readouterr().out == f"Training accuracy: {iris['train_accuracy']:.4%}\n"


def test_a_figure_has_the_saved_panes_or_the_view_and_the_size_asked_for(kvis):
    save(solved(preset()), "a.kvis", panes=("roc", "points", "scores", "curves"), size=(600, 400))
    titles = {plot.title for plot in PLOTS}
    for options, expected in [
        ("", {"ROC curves", "Scores by class", "Learning curves"}),
        ("--view confusion", {"Confusion matrix"}),
    ]:
        kvis(f"export a.kvis a.svg {options}")
        assert set(text_of(Path("a.svg")).split("\n")) & titles == expected
    for options, size in ("", (1200, 800)), ("--size 801x601", (801, 601)):
        kvis(f"export a.kvis a.PNG {options}")
        with Image.open("a.PNG") as image:
            assert (image.format, image.size) == ("PNG", size)


def test_one_empty_pane_among_others_is_a_warning(kvis):
    save(solved(preset()), "a.kvis", panes=("input", "network", "lift", "roc"), closed=(2, 3))
    assert "warning: The view network has nothing to show" in kvis("export a.kvis a.svg")[1]
    assert Path("a.svg").exists()


def test_a_figure_has_the_ground_and_the_named_size_asked_for(kvis):
    save(solved(preset()), "a.kvis")

    def corner(options):
        kvis(f"export a.kvis a.png --view scores {options}")
        with Image.open("a.png") as image:
            return image.size, image.getpixel((0, 0))

    assert corner("--size slide") == ((1920, 1080), (255, 255, 255, 255))
    assert corner("--size 90x90 --theme dark")[1] == ImageColor.getcolor(DARK.paper, "RGBA")
    assert corner("--size 90x90 --transparent")[1][3] == 0
    for name, millimetres in ("column", 88), ("page", 180):
        kvis(f"export a.kvis a.svg --view scores --size {name}")
        points = float(ElementTree.parse("a.svg").getroot().get("width").removesuffix("pt"))
        assert points / 72 * 25.4 == pytest.approx(millimetres, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "frames"),
    [
        ("--view lift", 2),
        ("--view surface", 3),
        ("--view curves", 4),
        ("--view lift --animate turn", 3),
        ("--view lift --animate training", 4),
        ("--view input --sweep gamma=0.1:10", 5),
    ],
)
def test_an_animation_is_the_one_asked_for_or_the_first_that_fits(
    kvis, monkeypatch, options, frames
):
    counts = {"lift": 2, "turn": 3, "training": 4 * storyboard._STEP, "sweep": 5 * storyboard._FIT}
    monkeypatch.setattr(storyboard, "timing_of", lambda page, motion: Timing(counts[motion]))
    save(solved(preset(count=20)), "a.kvis")
    kvis(f"export a.kvis a.gif --size 211x161 {options}")
    with Image.open("a.gif") as image:
        assert (image.size, image.n_frames) == ((211, 161), frames)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit moons --save a.zip", "ends in .kvis or .model, not a.zip"),
        ("fit moons --save no/a.kvis", "there is no folder no"),
        ("fit cut.kvis --save a.kvis", "cut.kvis is damaged"),
        ("fit empty.kvis", "empty.kvis has no points"),
        ("fit a.kvis --sheet x", "a.kvis is not a workbook"),
        ("predict a.kvis", "DATA"),
        ("predict missing.kvis moons", "missing.kvis cannot be read"),
        ("predict cut.kvis moons", "cut.kvis is damaged"),
        ("predict empty.kvis moons", "empty.kvis has no model"),
        ("predict wide.csv a.kvis", "MODEL comes first"),
        ("predict a.kvis missing.csv", "missing.csv does not exist"),
        ("predict a.kvis wide.csv", "wide.csv has 5 columns"),
        ("predict a.kvis empty.kvis", "has no points"),
        ("export a.kvis", "OUT"),
        ("export a.kvis a.jpg", "end its name in .png, .svg, .pdf, .gif"),
        ("export a.kvis no/a.gif", "there is no folder no"),
        ("export cut.kvis a.png", "cut.kvis is damaged"),
        ("export wide.csv a.png", "is not a kvis project"),
        ("export a.kvis a.png --view nope", "no view 'nope'; there are input, lift"),
        ("export a.kvis a.gif --view nope --size 99x99", "no view 'nope'"),
        ("export a.kvis a.png --size 800", "--size takes WxH"),
        ("export a.kvis a.png --size 99999x100", "50 to 16,000 pixels"),
        ("export a.kvis a.gif --size 4000x3000", "1920 × 1200"),
        ("export a.kvis a.png --animate lift", "--animate needs a name that ends in .gif"),
        ("export a.kvis a.gif --animate spin", "invalid choice"),
        ("export a.kvis a.gif --view input --animate lift", "choose the view “lift”"),
        ("export a.kvis a.gif --view input --animate turn", "choose lift or surface"),
        ("export a.kvis a.png --sweep C=1:9", "--sweep needs a name that ends in .gif"),
        ("export a.kvis a.gif --sweep C=1:9 --animate lift", "not allowed with"),
        ("export a.kvis a.gif --sweep C=1", "KEY=FIRST:LAST"),
        ("export a.kvis a.gif --sweep epochs=1:9", "a key among gamma, C"),
        ("export a.kvis a.gif --sweep C=-1:9", "C must be"),
        ("export a.kvis a.gif --sweep gamma=auto:9", "two different numbers"),
        ("export a.kvis a.gif --transparent", "ends in .png, .svg, .pdf, .webp"),
        ("export a.kvis a.py --theme dark", "is for figures and animations"),
        ("export a.kvis a.csv --view input", "are for figures and animations"),
        ("export empty.kvis a.gif", "nothing to show of empty.kvis"),
        ("export empty.kvis a.model", "no trained model"),
        ("export empty.kvis a.py", "no trained model"),
        ("fit week.kvislesson", "is a lesson"),
        ("predict week.kvislesson moons", "is a lesson"),
        ("export empty.kvis a.png", "nothing to show of empty.kvis. Draw points"),
        ("export a.kvis a.png --view network", "The view network has nothing to show of a.kvis"),
        ("export a.kvis a.gif --view pinned-lift", "The view pinned-lift has nothing to show"),
    ],
)
def test_bad_input_exits_with_2_and_one_line_and_writes_nothing(capsys, line, cause):
    save(solved(drawn([(0, 0), (1, 1)], [0, 1])), "a.kvis")
    save(drawn([], []), "empty.kvis")
    Path("cut.kvis").write_bytes(Path("a.kvis").read_bytes()[:-40])
    write("wide.csv", "a,b,c,d,e", [range(5), range(1, 6)])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    (message,) = err.splitlines()
    assert not out
    assert cause in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--model mlp --set epochs=1", "LIBSVM"), ("--set kernel=laplacian", "aplacian")],
)
def test_a_model_that_libsvm_cannot_hold_is_refused_by_name(fit, capsys, options, cause):
    fit(f"moons --save a.kvis {options}")
    assert main(["export", "a.kvis", "a.model"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("a.model").exists()
