"""The columns that are not features, and the names of rows."""

import json
import random
import re

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data import records
from kvis.data.dataset import Dataset
from kvis.data.sources import to_dataset, to_test_dataset
from kvis.data.tables.selection import select
from kvis.data.tables.typed import of_array, of_objects, typed_table, with_index
from kvis.data.texts import Texts
from kvis.engine.experiment import Experiment
from kvis.models.svm.settings import SvmSettings
from kvis.project import read_project, write_project
from kvis.project.decoding import decode
from kvis.project.document import Document
from kvis.project.encoding import encode
from kvis.project.project import Project
from tests.data.support import imported, parsed

PEOPLE = (
    "patient_id,name,x,town,class",
    "007,Zoë,1,Oslo,a",
    "008,Skipped,,Oslo,a",
    "010,=Bob,2,,b",
    "123456789012345678,猫,3,Rome,a",
    ",Dan,4,Rome,b",
)
NAMES = ["patient_id 007", "patient_id 010", "patient_id 123456789012345678", "Dan"]


def people():
    return imported(parsed(*PEOPLE), features=["x"]).dataset


def names(data):
    return [data.row_name(row) for row in range(len(data))]


def cells(data, name):
    return data.records.cells(data.records.column(name), data.ids)


def test_other_columns_are_kept_as_written_beside_the_rows_that_were_read():
    data = people()
    assert data.features == ("x",)
    assert names(data) == NAMES
    assert cells(data, "name") == ["Zoë", "=Bob", "猫", "Dan"]
    assert cells(data, "town") == ["Oslo", "", "Rome", "Rome"]
    assert [column.name for column in data.records.id_columns] == ["patient_id", "name"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (('"",x,class', "5,1,a", "9,2,b"), ["id 5", "id 9"]),
        (("x,class", "Fiat 128,1,a", "Volvo,2,b"), ["Fiat 128", "Volvo"]),
        (("# survey", "x,class", "1,a", "", "2,b"), ["line 3", "line 5"]),
        (("1 1:0.5", "-1 1:2"), ["line 1", "line 2"]),
    ],
)
def test_a_row_is_named_by_its_index_or_else_its_line(lines, expected):
    assert names(imported(parsed(*lines)).dataset) == expected


def test_a_data_frames_index_names_its_rows():
    table = typed_table("frame", ["x", "class"], [of_array(np.arange(2.0)), of_objects("ab")])
    assert names(imported(table).dataset) == ["row 1", "row 2"]
    assert names(imported(with_index(table, of_objects("PQ"))).dataset) == ["P", "Q"]
    numbered = with_index(table, of_array(np.array([2**60 + 1, 4])), "key")
    assert names(imported(numbered).dataset) == [f"key {2**60 + 1}", "key 4"]
    assert names(Dataset.of([(0, 0), (1, 1)], [0, 1])) == ["point 1", "point 2"]


def test_names_stay_with_their_rows_through_edits_and_undo():
    document = Document(Experiment(people(), SvmSettings()))
    edits = (
        lambda data: data.removed(np.array([0, 3])),
        lambda data: data.added(np.array([[9.0]]), 0),  # must not take the deleted row's place
        lambda data: data.moved(np.array([0]), np.array([7.0])).relabelled(np.array([1]), 1),
    )
    for edit in edits:
        document.edit(document.experiment.with_data(edit(document.experiment.data)), "Edit")
    assert names(document.experiment.data) == [*NAMES[1:3], "point 3"]
    assert cells(document.experiment.data, "name") == ["=Bob", "猫", ""]
    for _ in edits:
        document.undo()
    assert names(document.experiment.data) == NAMES


def test_a_test_set_brings_its_own_columns_and_replaces_an_earlier_ones():
    data = people()
    for lines in (("name,x,class", "Old,1,a"), ("x,class,name,age", "5,a,Eve,30", "6,b,Fay,41")):
        data = data.with_test_set(to_test_dataset(parsed(*lines), data).dataset)
    assert names(data) == [*NAMES, "Eve (test set)", "Fay (test set)"]
    assert cells(data, "age") == ["", "", "", "", "30", "41"]
    assert cells(data, "town")[3:] == ["Rome", "", ""]


def test_a_project_keeps_them_but_not_those_of_deleted_rows(tmp_path):
    data = people().removed(np.array([0]))
    project = Project(Experiment(data, SvmSettings()))
    opened = read_project(finish(write_project(project, tmp_path / "a.kvis"))).experiment.data
    assert (names(opened), cells(opened, "town")) == (NAMES[1:], ["", "Rome", "Rome"])
    assert not any("Zoë".encode() in array.tobytes() for array in encode(project)[1].values())


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("records/1/texts", lambda array: array[:-1]),
        ("records/1/texts", lambda array: np.append(array, np.uint8(65))),
        ("records/0/numbers", lambda array: array[1:]),
        ("records/ids", lambda array: array[::-1]),
        ("records/lines", lambda array: array[1:]),
    ],
)
def test_damaged_records_are_refused(name, damage):
    manifest, arrays = encode(Project(Experiment(people(), SvmSettings())))
    with pytest.raises(KvisError, match="wrong values"):
        decode(json.loads(json.dumps(manifest)), arrays | {name: damage(arrays[name])})


def test_columns_beyond_the_limit_are_named_and_ids_are_kept_first(monkeypatch):
    monkeypatch.setattr(records, "MOST_COLUMNS", 2)
    table = parsed("x,town,name,note,class", "1,Oslo,Ann,hm,a", "2,Oslo,Bob,hm,b")
    result = to_dataset(table, select(table))
    assert [column.name for column in result.dataset.records.columns] == ["town", "name"]
    assert result.notes[-1].endswith("It leaves out “note”.")


def test_texts_are_searched_and_ranked_as_python_does_it():
    choose = random.Random(0)
    words = ["".join(choose.choices("aAbß猫 019", k=choose.randrange(12))) for _ in range(400)]
    texts, folded = Texts.of(words), [word.casefold() for word in words]
    assert [texts[place] for place in range(len(texts))] == words
    for part in ("a", "SS", "猫 ", "b1", "zz", ""):
        assert texts.containing(part).tolist() == [part.casefold() in word for word in folded]
        assert texts.containing(part, whole=True).tolist() == [part.casefold() == w for w in folded]
    keys = [(re.sub(r"\d*$", "", w).encode(), len(w.encode()), w.encode()) for w in folded]
    assert texts.ranks.tolist() == list(map(sorted(set(keys)).index, keys))
    assert Texts.of(["P10", "p2", "Q", "P2"]).ranks.tolist() == [1, 0, 2, 0]
