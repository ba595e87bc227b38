import pytest

from kvis.core.errors import KvisError
from kvis.data.imported import Skipped
from kvis.data.sources import to_dataset, to_test_dataset
from kvis.data.tables.ids import id_remark
from kvis.data.tables.selection import Selection, select
from tests.data.support import imported, parsed, points, read


def test_defaults_and_given_names():
    table = parsed("x,Target,town,y", "1,0,Oslo,2", "3,1,Rome,4")
    assert select(table) == Selection("Target", ("x", "y"))
    assert select(table, "town") == Selection("town", ("x", "Target", "y"))
    assert select(table, features=["Y", "x"]) == Selection("Target", ("y", "x"))
    assert select(parsed("a,b,c", "1,2,3")) == Selection("c", ("a", "b"))


@pytest.mark.parametrize(
    ("label", "features", "cause"),
    [
        ("z", None, "no column “z”. Its columns are “x”, “town”, “class”"),
        (None, ["x", "x"], "more than once"),
        ("x", ["x"], "is the label"),
        (None, [], "at least one"),
    ],
)
def test_wrong_choices_are_explained(label, features, cause):
    with pytest.raises(KvisError, match=cause):
        select(parsed("x,town,class", "1,Oslo,a", "2,Rome,b"), label, features)


def test_blanks_are_skipped_and_are_not_a_class():
    result = imported(parsed("x,y,class", "0,5,a", "1,5,b", "", ",5,a", "2,5,"))
    assert (len(result.dataset), result.dataset.classes) == (2, ("a", "b"))
    assert result.summary() == (
        "Skipped 2 rows of data.csv: line 5 (“x” is blank), line 6 (“class” is blank)."
    )


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("oops,2,c", "“x” is “oops”"),
        ("1_0,2,c", "“x” is “1_0”"),
        ("1,NaN,c", "“y” is “NaN”"),
        ("1,-inf,c", "“y” is “-inf”, which is too large"),
        ("1e101,2,c", "“x” is “1e101”, which is too large"),
        ("1,2,NA", "“class” is “NA”"),
        ("1,2", "2 cells instead of 3"),
        ("1,5,2,c", "4 cells instead of 3"),
    ],
)
def test_a_bad_row_is_reported_and_its_column_kept(row, reason):
    result = imported(parsed("x,y,class", "1,2,a", row, "3,4,b"))
    assert result.skipped == (Skipped(3, reason),)
    assert (result.dataset.X.tolist(), result.dataset.classes) == ([[1, 2], [3, 4]], ("a", "b"))


def test_only_chosen_columns_can_skip_a_row_or_be_ambiguous():
    table = parsed("x;y;class", "1;;a", "2;1,234;b")
    result = to_dataset(table, select(table, features=["x"]))
    assert (len(result.dataset), result.summary()) == (2, "")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("+1 1.0 10 2 -1 -0 0", ("-1", "0", "1", "2", "10")),
        ("0.5 1.50", ("0.5", "1.5")),
        ("dog cat", ("cat", "dog")),
        ("+ -", ("+", "-")),
        ("'=1+1 None", ("=1+1", "None")),
        ("5% 10%", ("10%", "5%")),
        (
            "12345678901234567890 12345678901234567891",
            tuple(f"1234567890123456789{n}" for n in "01"),
        ),
        ("e\u0301 é", ("é",)),
        ("a a", ("a",)),
        ("a b c a b c", ("a", "b", "c")),
        ("1 2 other", ("1", "2", "other")),
        ("0 1 " * 5 + "oops", ("0", "1")),
    ],
)
def test_classes(labels, classes):
    table = parsed("x,class", *(f"7,{label}" for label in labels.split()))
    assert imported(table).dataset.classes == classes


@pytest.mark.parametrize("value", [str, "id{}".format, lambda i: i % 20 / 8, lambda i: i % 101])
def test_an_id_or_a_measurement_is_refused_as_classes(value):
    table = parsed("x,kind,last", *(f"{i},{'ab'[i % 2]},{value(i)}" for i in range(300)))
    with pytest.raises(KvisError, match=r"“last”.*id or a measurement.*labels .*: “kind”\."):
        imported(table, "last", task="classify")
    assert select(table).label == "kind"


def test_a_measured_label_is_predicted_and_whole_numbers_stay_classes():
    data = imported(parsed("x,price", *(f"7,{i * 1.37}" for i in range(30)))).dataset
    assert (data.task, data.targets.tolist()) == ("regress", [i * 1.37 for i in range(30)])
    (note,) = imported(parsed("x,age", *(f"7,{20 + i % 40}" for i in range(200)))).notes
    assert "Each of the 40 numbers in “age” is a class. They can be predicted as values" in note


@pytest.mark.parametrize(
    ("name", "cells"), [("Remarks", "p q p"), ("seen", "? p ?"), ("z", "? ? ?")]
)
def test_a_column_of_remarks_is_not_the_default_label(name, cells):
    rows = (f"{i},{'ab'[i % 2]},{cell}" for i, cell in enumerate(cells.split()))
    assert select(parsed(f"x,kind,{name}", *rows)) == Selection("kind", ("x",))


@pytest.mark.parametrize("gap", ["-", "#DIV/0!", "NA"])
def test_a_column_with_many_gaps_is_still_numeric(gap):
    result = imported(parsed("x,y,class", "4,5,a", *[f"1,{gap},a"] * 3, "6,7,b"))
    assert (result.dataset.X.tolist(), len(result.skipped)) == ([[4, 5], [6, 7]], 3)


@pytest.mark.parametrize("cells", [("5 kg", "6 kg", "7.5kg"), ("4", "5 kg", "some")])
def test_a_column_of_nearly_numbers_is_not_left_out_in_silence(cells):
    result = imported(parsed("x,mass,town,class", *(f"1,{cell},Oslo,a" for cell in cells)))
    assert result.notes == ("Column “mass” is left out, as it holds text such as “5 kg”.",)


def test_ids_are_flagged_and_named_ones_left_out():
    rows = (f"{i * 7},{i},p{i},{i % 5},{i % 3},{'ab'[i % 2]}" for i in range(60))
    table = parsed("PassengerId,n,name,acid,shop id,class", *rows)
    assert {name: id_remark(table, table.column(name)) for name in table.columns[:-1]} == {
        "PassengerId": "ids",
        "n": "row numbers",
        "name": "ids",
        "acid": "",
        "shop id": "",
    }
    assert select(table).features == ("acid", "shop id")
    (note,) = imported(table, features=["PassengerId", "acid"]).notes
    assert "“PassengerId” seems to hold ids" in note


def test_spellings_are_pointed_out_and_merged_on_request():
    names = ["big cat", "Big-Cat", "big cat", "BIG_CAT.", "A+", "A-", "A+", "A-", "A+", "A-"]
    table = parsed("x,class", *(f"1,{name}" for name in names))
    assert "“BIG_CAT.”, “Big-Cat”, “big cat” differ only in spelling" in imported(table).notes[0]
    merged = imported(table, merge_spellings=True)
    assert [name for _, name in points(merged.dataset)] == ["big cat"] * 4 + names[4:]
    assert merged.notes == ()
    test = to_test_dataset(parsed("x,class", "1,BigCat", "1,BigCat", "1,a+"), merged.dataset)
    assert test.dataset.classes == ("A+", "big cat")


def test_a_test_table_joins_by_class_name_and_tells_of_new_classes():
    training = imported(parsed("x,class", "1,b", "2,c")).dataset
    test = to_test_dataset(parsed("x,class", "3,c", "4,a", ",b", name="test.csv"), training)
    assert test.warnings == (
        "Skipped 1 row of test.csv: line 4 (“x” is blank).",
        "test.csv has classes that the training data lacks: “a”.",
    )
    joined = training.with_test_set(test.dataset)
    assert points(joined.take(joined.held_out(0))) == [([3], "c"), ([4], "a")]


@pytest.mark.parametrize(
    "lines", [("class,extra,Y,x", "1.0,q,6,5"), ("5,6,+1",), ("x;y;class", "5;6;1", "7;8;what")]
)
def test_a_test_table_follows_the_training_table(lines):
    training = parsed("x,y,class", "1,2,0", "3,4,1")
    test = to_test_dataset(parsed(*lines), imported(training).dataset).dataset
    assert (test.X.tolist(), test.features, test.classes) == ([[5, 6]], ("x", "y"), ("1",))


def test_a_test_table_may_have_a_class_for_each_row():
    training = parsed("x,class", "1,0", "3,1")
    table = parsed("x,class", *(f"1,{i}" for i in range(12)))
    assert len(to_test_dataset(table, imported(training).dataset).dataset.classes) == 12


@pytest.mark.parametrize(
    ("lines", "cause"), [(("x,class", "1,a"), "no column “y”"), (("1,a",), "has 2 columns")]
)
def test_a_test_table_with_other_columns_is_refused(lines, cause):
    training = parsed("x,y,class", "1,2,a", "3,4,b")
    with pytest.raises(KvisError, match=cause):
        to_test_dataset(parsed(*lines), imported(training).dataset)


@pytest.mark.parametrize(
    ("name", "label", "shape", "skipped"),
    [
        ("tabular/penguins.csv", "species", (342, 5), [5, 273]),
        ("tabular/iris.csv", "species", (150, 4), []),
        ("toy2d/banana.csv", "y", (5300, 2), []),
    ],
)
def test_public_tables(public_data, name, label, shape, skipped):
    table = read(public_data / name)
    result = imported(table)
    assert (select(table).label, result.dataset.X.shape) == (label, shape)
    assert ([row.line for row in result.skipped], result.notes) == (skipped, ())
