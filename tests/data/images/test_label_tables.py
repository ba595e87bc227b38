"""Images whose classes are in a table."""

import pytest

from kvis.core.errors import KvisError
from kvis.data.images.labelling import Overrides
from tests.data.images.support import parts, read, tree

NAMES = [f"images/{n}.png" for n in (1, 2, 10, 11)]
PETS = dict(zip(NAMES, ("cat", "dog", "cat", "dog"), strict=True))


def table(path, text):
    path.write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "file,label / 1.png,cat / 2.png,dog / 10.png,cat / 11.png,dog",
        "1.png,cat / 2.png,dog / 10.png,cat / 11.png,dog",
        "1.png cat / 2.png dog / 10.png cat / 11.png dog",
        "breed;id / dog;11 / cat;10 / dog;2 / cat;1",
        "id,breed / 001,cat / 002,dog / 010,cat / 011,dog",
        ",id,breed / 0,10,cat / 1,2,dog / 2,1,cat / 3,11,dog",
        r"path,y / C:\a\1.PNG,cat / ./images/2.png,dog / /home/b/10.jpg,cat / images\11.png,dog",
        "id,width,sex,class / 1,.5,m,cat / 2,.7,m,dog / 10,.1,f,cat / 11,.2,f,dog",
        "id,code,pet / 1,0,cat / 2,1,dog / 10,0,cat / 11,1,dog",
        "image_id,cat,dog / 1,1,0 / 2,0,1 / 10,1.0,0.0 / 11,0,1",
    ],
)
def test_a_table_gives_the_classes(tmp_path, text):
    table(tree(tmp_path, *NAMES) / "labels.csv", text)
    imported = read(tmp_path)
    assert (parts(imported.dataset), imported.warnings) == ((PETS, {}, []), ())
    assert [guess.startswith("The classes are from the") for guess in imported.guesses] == [True]


def test_kaggles_layout_has_an_unlabelled_test_folder(tmp_path):
    tree(tmp_path, "train/1.png", "train/2.png", "test/1.png", "test/2.png")
    table(tmp_path / "trainLabels.csv", "id,label / 1,cat / 2,dog")
    table(tmp_path / "sampleSubmission.csv", "id,label / 1,dog / 2,cat")
    assert parts(read(tmp_path).dataset) == (
        {"train/1.png": "cat", "train/2.png": "dog"},
        {},
        ["test/1.png", "test/2.png"],
    )


@pytest.mark.parametrize(
    "tables",
    [
        {"train.csv": "id,pet / 1,cat / 2,dog", "test.csv": "id,pet / 10,cat / 11,dog"},
        {"all.csv": "id,pet,set / 1,cat,train / 2,dog,train / 10,cat,test / 11,dog,test"},
    ],
)
def test_tables_give_the_test_set(tmp_path, tables):
    for name, text in tables.items():
        table(tree(tmp_path, *NAMES) / name, text)
    pairs = [*PETS.items()]
    assert parts(read(tmp_path).dataset) == (dict(pairs[:2]), dict(pairs[2:]), [])


def test_rows_that_cannot_be_used_are_named(tmp_path):
    text = "file,label / 1.png,cat / 2.png,dog / 7.png,dog / 10.png,cat / 10.png,dog / 11.png,"
    imported = read(table(tree(tmp_path, *NAMES) / "labels.csv", text).parent)
    assert parts(imported.dataset) == (dict([*PETS.items()][:2]), {}, NAMES[2:])
    assert imported.warnings == (
        "labels.csv names no image that is here in 1 row: “7.png”.",
        "labels.csv gives more than one class, and so none, to 1 image: “images/10.png”.",
    )


def test_several_likely_columns_are_named_and_one_can_be_chosen(tmp_path):
    text = "id,sex,pet / 1,m,cat / 2,m,dog / 10,f,cat / 11,f,dog"
    table(tree(tmp_path, *NAMES) / "about.csv", text)
    imported = read(tmp_path)
    assert imported.notes == ("Choose the column of about.csv with the classes: “sex”, “pet”.",)
    assert len(imported.dataset) == 0
    assert parts(read(tmp_path, overrides=Overrides(label="Pet")).dataset)[0] == PETS
    with pytest.raises(KvisError, match=r"no column “age”.*“sex”, “pet”"):
        read(tmp_path, overrides=Overrides(label="age"))


def test_folders_of_classes_give_way_only_to_a_table_of_labels(tmp_path):
    tree(tmp_path, "cat/1.png", "cat/2.png", "dog/3.png", "dog/4.png")
    notes = table(tmp_path / "notes.csv", "id,camera / 1,a / 2,b / 3,a / 4,b")
    assert read(tmp_path).dataset.classes == ("cat", "dog")
    assert read(tmp_path, overrides=Overrides("notes.csv")).dataset.classes == ("a", "b")
    notes.rename(tmp_path / "labels.csv")
    assert read(tmp_path).dataset.classes == ("a", "b")
    assert read(tmp_path, overrides=Overrides("folders")).dataset.classes == ("cat", "dog")


def test_a_table_may_lie_outside_the_folder(tmp_path):
    tree(tmp_path, *NAMES)
    path = table(tmp_path / "labels.csv", "id,label / 1,cat / 2,dog / 10,cat / 11,dog")
    folder = tmp_path / "images"
    for imported in (read(folder, overrides=Overrides(str(path))), read(folder, path)):
        assert imported.dataset.X[imported.dataset.y == 1, 0].tolist() == [3, 1]
    with pytest.raises(KvisError, match=r"No column of labels\.csv names the images"):
        read(folder, overrides=Overrides(str(table(path, "id,label / a,cat / b,dog"))))
