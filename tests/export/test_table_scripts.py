"""The script of a table is run, and compared with the model that kvis has."""

import ast
import csv
import gzip
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kvis
from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.export.script import save_script
from kvis.lessons.lesson import LESSON, Lesson, Step
from kvis.project import PROJECT, read_project
from tests.api.test_load import people
from tests.engine.support import solved
from tests.export.support import run
from tests.export.test_scripts import report
from tests.project.test_project_files import manifest_of

TABLE, NEW = people(80, 0), people(40, 1)
USUAL = "--columns age,town,member,pay --fill-blanks --holdout 0.25 --set tol=1e-8"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The data, the project and the script are each in a folder of their own."""
    for name in "data", "work", "out":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    TABLE.to_csv(tmp_path / "data/t.csv", index=False)
    return tmp_path


def fitted(name="t.csv", options=USUAL):
    assert main(["fit", str(Path("../data") / name), *options.split(), "--save", "a.kvis"]) == 0
    return read_project(Path("a.kvis")).experiment


def exported(experiment):
    """What the user is told, and the script's names."""
    said = finish(save_script(experiment, Path("../out/a.py")))
    return said.partition("a.py.")[2].strip(), runpy.run_path("../out/a.py")


def assert_same_rows(script, experiment):
    rows, data = script["load"](), experiment.data
    ours = np.column_stack([np.where(data.blanks, np.nan, data.X), data.targets])
    for held_out in False, True:
        own = rows[rows[:, -1] == held_out]
        np.testing.assert_array_equal(own[:, :-1], ours[experiment.held_out == held_out])


def printed_by(script, capsys):
    capsys.readouterr()
    score = script["fit"]()
    return score, *capsys.readouterr()


@pytest.mark.parametrize("scale", ["standard", "range", "none"])
def test_it_reads_the_file_and_scores_new_rows_as_the_model_does(scale, capsys):
    experiment = fitted(options=f"{USUAL} --scale {scale}")
    said, script = exported(experiment)
    assert said == "The script reads t.csv."
    assert "DATA" not in script
    score, out, err = printed_by(script, capsys)
    assert (out.splitlines(), err) == (report(experiment), "")
    expected = kvis.load("a.kvis").predict(NEW).tolist()
    for rows in NEW, NEW.convert_dtypes(), NEW.to_dict("records"):
        assert [result["predicted"] for result in score(rows)] == expected


@pytest.mark.parametrize(
    "options",
    [
        "--label member --columns age,town,pay --threshold -0.9 --set probability=on",
        "--label pay --columns age,town,class",
        "--label pay --columns age,town,class --bins 3",
        "--task novelty --columns age,town,pay",
    ],
)
def test_each_task_saves_the_predictions_that_kvis_makes(options, monkeypatch):
    exported(fitted(options=f"{options} --fill-blanks --set tol=1e-8"))
    NEW[NEW.columns[::-1]].to_csv("new.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["a.py", "--predict", "new.csv", "scored.csv"])
    runpy.run_path("../out/a.py", run_name="__main__")
    scored, model = pd.read_csv("scored.csv"), kvis.load("a.kvis")
    pd.testing.assert_frame_equal(scored[NEW.columns], NEW, check_dtype=False)
    if (expected := model.predict(NEW)).dtype.kind == "f":
        np.testing.assert_allclose(scored.predicted, expected, rtol=1e-5)
    else:
        assert scored.predicted.astype(str).tolist() == expected.astype(str).tolist()
    if "--label pay" not in options:
        np.testing.assert_allclose(scored.score, model.decision_function(NEW), atol=1e-5)
    if "probability" in options:
        np.testing.assert_allclose(scored["P(True)"], model.predict_proba(NEW)[:, 1], atol=2e-3)


def test_an_unusable_row_keeps_its_place_and_a_wrong_file_is_refused(capsys, monkeypatch):
    score, _, err = printed_by(exported(fitted(options="--columns age,town"))[1], capsys)
    assert err.startswith("Skipped in t.csv: line 2 ('age' is blank), line 9 ('age' is blank)")
    rows = [("old", "Bath"), (30, "Rome"), (None, "Bath"), ("1,5", "Bath"), (30, "bath")]
    results = score([{"age": age, "town": town} for age, town in rows] + [{"age": 3}])
    assert [result.get("problem") for result in results] == [
        *("'age' is 'old'", "'town' is 'Rome'", "'age' is blank", "'age' is '1,5'"),
        *(None, "no cell for 'town'"),
    ]
    NEW.drop(columns="town").to_csv("new.csv")
    monkeypatch.setattr(sys, "argv", ["a.py", "--predict", "new.csv", "scored.csv"])
    with pytest.raises(SystemExit, match="has no column 'town'"):
        runpy.run_path("../out/a.py", run_name="__main__")
    sys.argv[-1] = "./new.csv"
    with pytest.raises(SystemExit, match="a file of their own"):
        runpy.run_path("../out/a.py", run_name="__main__")


def test_edits_are_written_out_and_the_model_is_the_edited_one(capsys):
    experiment = fitted()
    data = experiment.data.removed(np.array([1, 79])).relabelled(np.array([2]), 0)
    data = data.moved(np.array([4]), [99, *data.X[4, 1:]]).added(data.X[5:6] * 1.0, 2)
    assert experiment.data.y[3] != 0
    experiment = solved(experiment.with_data(data).with_class_name(1, "so-so"))
    said, script = exported(experiment)
    assert said.endswith("it changes 2 rows, leaves out 2 rows and holds 1 row more.")
    assert script["CHANGED"] == {5: {"class": 0}, 7: {"age": 99}}
    assert (script["LEFT_OUT"], script["SPELLINGS"]) == ({3, 81}, {"middle": "so-so"})
    assert_same_rows(script, experiment)
    _, out, err = printed_by(script, capsys)
    assert (out.splitlines(), err) == (report(experiment), "")


def test_a_test_file_is_read_too_or_else_held():
    NEW.to_csv("../data/test.csv", index=False)
    experiment = fitted(options="--columns age,town --fill-blanks --test ../data/test.csv")
    said, script = exported(experiment)
    assert said == "The script reads t.csv and test.csv."
    assert_same_rows(script, experiment)
    Path("../data/test.csv").unlink()
    said, script = exported(experiment)
    assert said.endswith("it holds 40 rows more.")
    assert_same_rows(script, experiment)


def test_a_file_that_changes_or_moves_after_the_export(capsys):
    script, path = exported(fitted())[1], Path("../data/t.csv")
    path.rename("../out/t.csv")
    assert printed_by(script, capsys)[2] == ""
    TABLE.assign(pay=TABLE.pay + 1).to_csv("../out/t.csv", index=False)
    assert "has changed since kvis read it" in printed_by(script, capsys)[2]
    Path("../out/t.csv").unlink()
    with pytest.raises(SystemExit, match=r"t\.csv has moved"):
        script["fit"]()


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (None, "t.csv was not found"),
        (TABLE[:0], "can no longer be read"),
        (TABLE[:70], "does not give the rows"),
        (TABLE.replace({"pay": {TABLE.pay[5]: 1}}), "does not give the rows"),
    ],
)
def test_without_the_same_file_it_holds_the_rows_and_still_scores(rows, why, capsys):
    experiment, path = fitted(), Path("../data/t.csv")
    path.unlink() if rows is None else rows.to_csv(path, index=False, header=len(rows) > 0)
    said, script = exported(experiment)
    assert said.startswith("The script holds the rows itself")
    assert why in said
    assert_same_rows(script, experiment)
    expected = kvis.load("a.kvis").predict(NEW).tolist()
    assert [result["predicted"] for result in script["fit"]()(NEW)] == expected


def text_file(before="", encoding="utf-8", **options):
    return lambda path: path.write_text(before + TABLE.to_csv(**options), encoding, newline="")


def money(path):
    TABLE.assign(pay=TABLE.pay.map("${:,.2f}".format)).to_csv(path, index=False)


WRITERS = {
    "titled.csv": text_file("A survey\n\n", "utf-8-sig", lineterminator="\r\n"),
    "german.csv": text_file(encoding="cp1252", sep=";", decimal=",", index=False),
    "wide.tsv": text_file(encoding="utf-16", sep="\t", index=False),
    "r.txt": text_file(sep=" ", na_rep="NA", index_label=False),
    "bare.data": text_file(header=False, index=False, na_rep="?"),
    "money.csv": money,
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv(index=False).encode())),
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
    "t.parquet": TABLE.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_kinds_of_table(name, capsys):
    WRITERS[name](path := Path("../data") / name)
    columns = "1-4" if name == "bare.data" else "age,town,member,pay"
    experiment = fitted(name, f"--columns {columns} --fill-blanks --holdout 0.3 --set tol=1e-8")
    said, script = exported(experiment)
    assert said == f"The script reads {name}."
    assert_same_rows(script, experiment)
    score, _, err = printed_by(script, capsys)
    assert err == ""
    expected = [
        experiment.data.classes[c] for c in experiment.trained.fitted.predict(experiment.data.X)
    ]
    assert [r["predicted"] for r in score([row for _, row in script["read"](path)])] == expected


@pytest.mark.slow
def test_it_stands_alone_and_a_users_text_stays_text():
    names = '"""\nraise SystemExit(3)', "'); import os #", "{0}\\", "=1+1"
    rows = pd.DataFrame({names[1]: [names[0], names[2], names[3]] * 8, "{x}": range(24)})
    rows[names[2]] = [names[3]] * 12 + [names[0]] * 12
    rows.to_csv(path := Path("../data/it's {1} #.csv"), index=False)
    experiment = fitted(path.name, "--columns 1,2 --label 3")
    data = experiment.data.relabelled(np.array([0]), 0)
    experiment = solved(experiment.with_data(data).with_class_name(0, names[0] + "'"))
    assert exported(experiment)[0].endswith("it changes 1 row.")
    printed = run(sys.executable, "../out/a.py", "--predict", path, "scored.csv").splitlines()
    assert printed[:-1] == report(experiment)
    with Path("scored.csv").open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", names[0] + "'"} <= cells
    assert "=1+1" not in cells
    nodes = ast.walk(ast.parse(Path("../out/a.py").read_text(encoding="utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert modules - sys.stdlib_module_names == {"numpy", "sklearn"}


def test_a_project_keeps_the_path_from_the_home_folder_and_a_lesson_keeps_none(folder, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(folder))
    assert fitted().data.file.path == folder / "data/t.csv"
    assert manifest_of(Path("a.kvis"))["file"]["path"] == "~/data/t.csv"
    project = read_project(Path("a.kvis"))
    manifest, _ = LESSON.encode(Lesson("a", (Step("b", "", project),)))
    assert "data/t.csv" not in str(manifest)

    manifest, arrays = manifest_of(Path("a.kvis")), PROJECT.encode(project)[1]
    for path in "", "a\0b", 3:
        with pytest.raises(KvisError):
            PROJECT.decode(manifest | {"file": manifest["file"] | {"path": path}}, arrays)
    shared = manifest | {"file": manifest["file"] | {"path": r"\\server\share\t.csv"}}
    assert PROJECT.decode(shared, arrays).experiment.data.file.path == Path("t.csv")


def test_a_project_that_has_moved_with_its_file_finds_it_beside_the_script():
    experiment = fitted()
    Path("../data/t.csv").rename("../out/t.csv")
    for data in experiment.data, replace(experiment.data, file=None):
        moved = replace(experiment, data=data).with_trained(experiment.trained)
        assert exported(moved)[0] == "The script reads t.csv."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("real/Heart.csv", "--columns 2-14 --fill-blanks"),
        ("real/Heart.csv", "--columns 2-14 --model forest"),
        ("real/Heart.csv", "--columns 2-14 --model mlp --set epochs=5 --threshold -1"),
        ("tabular/penguins.csv", "--columns 2-7 --fill-blanks"),
        ("real/credit-g.arff", ""),
        ("real/Default.xlsx", "--label default --limit 500"),
        ("real/horse-colic.data", "--label 24 --columns 4-8 --fill-blanks"),
        ("real/brown-selected.tab", "--fill-blanks"),
        ("real/iris.npz", ""),
        ("real/ex6data2.mat", ""),
        ("libsvm/heart_scale", ""),
    ],
)
def test_public_tables(name, options, public_data, capsys):
    experiment = fitted(public_data / name, f"{options} --holdout 0.2")
    said, script = exported(experiment)
    assert said.startswith(f"The script reads {Path(name).name}.")
    assert_same_rows(script, experiment)
    _, out, err = printed_by(script, capsys)
    assert out.splitlines() == report(experiment)
    assert "changed" not in err
