"""Tables as people have them: what is guessed, what is said about it, and how to overrule it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kvis import load
from kvis.cli import main


def write(text, name="t.csv", encoding="utf-8"):
    Path(name).write_text(text.replace(" / ", "\n") + "\n", encoding=encoding)


def write_frame(name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def warning(report, words):
    (found,) = (sentence for sentence in report["warnings"] if words in sentence)
    return found


@pytest.fixture
def refusal(capsys):
    def message(line):
        assert main(line.split()) == 2
        return capsys.readouterr().err

    return message


@pytest.fixture
def random():
    return np.random.default_rng(0)


SMOKERS = "age,smoker,label / 30,True,ill / 31,False,well / 32,False,well / 33,True,ill"


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.ods", "t.parquet"])
def test_truth_values_are_a_feature(fit, name):
    write(f"{SMOKERS} / 34,False,well")
    frame = pd.read_csv("t.csv")
    if name != "t.csv":
        (frame.to_parquet if name == "t.parquet" else frame.to_excel)(name, index=False)
    report = fit(f"{name} --save a.kvis")
    assert (report["features"], report["train_accuracy"]) == (["age", "smoker"], 1)
    for X in frame, [[30, True]], [[30, "TRUE"]]:
        assert load("a.kvis").predict(X)[0] == "ill"


def test_truth_values_that_are_asked_for_are_one_hot_encoded(fit):
    write(SMOKERS)
    assert fit("t.csv --columns smoker")["features"] == ["smoker = False", "smoker = True"]


@pytest.mark.parametrize("scale", ["standard", "range"])
def test_a_feature_that_varies_only_by_rounding_is_constant(fit, kvis, scale, capsys):
    write("x,k,label / 0,0.3,a / 1,0.30000000000000004,a / 8,0.3,b / 9,0.30000000000000004,b")
    write("0,0.31,a / 9,0.31,b", "test.csv")
    assert fit(f"t.csv --test test.csv --scale {scale} --save a.kvis")["test_accuracy"] == 1
    kvis("export a.kvis a.py")
    exec(Path("a.py").read_text(encoding="utf-8"), {"__name__": "__main__"})
    assert "Held-out accuracy: 100" in capsys.readouterr().out


def test_one_hot_columns_are_one_label(fit, kvis):
    write("x,is_a,is_b,is_c / 0,1,0,0 / 1,1,0,0 / 5,0,1,0 / 6,0,1,0 / 9,0,0,1 / 10,0,0,1")
    report = fit("t.csv --test t.csv --save a.kvis")
    assert (report["classes"], report["features"]) == (["is_a", "is_b", "is_c"], ["x"])
    assert kvis("predict a.kvis t.csv")[0] == ["is_a", "is_a", "is_b", "is_b", "is_c", "is_c"]
    assert "“is_a”, “is_b”" in warning(fit("t.csv --label is_c"), "one-hot")


def test_an_index_before_rows_to_predict_is_no_feature(fit, kvis):
    write("h,w,label / 4,0,p / 5,1,p / 0,4,q / 1,5,q")
    fit("t.csv --save a.kvis")
    write("0,4,0 / 1,0,4", "new.csv")
    assert kvis("predict a.kvis new.csv")[0] == ["p", "q"]
    write("7,4,0 / 3,0,4", "new.csv")
    assert "holds no known class" in kvis("predict a.kvis new.csv")[1]


def test_an_unnamed_index_is_no_feature_even_with_decimal_points(fit):
    write(",x,label / 0.0,1.5,a / 1.0,2.5,a / 2.0,7.5,b")
    assert fit("t.csv")["features"] == ["x"]


def test_ids_without_a_header_are_left_out_and_can_be_taken_back(fit):
    write("700302,1.0,M / 700517,1.2,M / 7110426,5.0,B / 704002,5.1,B")
    report = fit("t.csv")
    assert report["features"] == ["column 2"]
    assert "“column 1”" in warning(report, "ids")
    assert fit("t.csv --columns 1-2")["features"] == ["column 1", "column 2"]


def test_a_table_of_words_has_no_header_unless_it_is_said_to(fit):
    write("young\tno\tsoft / old\tyes\thard / young\tyes\thard / old\tno\tsoft")
    report = fit("t.csv")
    assert (report["n_samples"], report["n_features"], report["train_accuracy"]) == (4, 4, 1)
    report = fit("t.csv --header yes")
    assert (report["n_samples"], report["label"]) == (3, "soft")


WORDS = "young,no,soft / old,yes,hard / young,yes,hard / old,no,soft"


@pytest.mark.parametrize(
    "text",
    [
        f"A survey,, / of 2024,, / {WORDS}",
        WORDS.replace(",", "  "),
        WORDS.replace("old", "over 9", 1),
    ],
    ids=["a padded title", "spaces", "a number within one cell"],
)
def test_a_table_of_words_is_found_without_numbers_to_go_by(fit, text):
    write(text)
    report = fit("t.csv")
    assert (report["n_samples"], report["classes"]) == (4, ["hard", "soft"])


def test_categories_that_differ_only_in_spelling_are_named(fit):
    write(f"{WORDS} / Old,no,soft")
    assert "“Old”, “old”" in warning(fit("t.csv"), "separate categories of “column 1”")


def test_a_supposed_header_can_be_read_as_data(fit):
    write("0,1,2,3 / 1,2,5,3 / 3,4,7,4 / 5,6,1,4")
    assert (fit("t.csv")["n_samples"], fit("t.csv --header no")["n_samples"]) == (3, 4)


def test_dates_with_spaces_do_not_hide_the_commas(fit):
    write("firm,date,price / p,Jan 1 2000,39 / p,Feb 1 2000,36 / q,Mar 1 2000,64 / q,Apr 1 2000,68")
    report = fit("t.csv")
    assert (report["label"], report["features"]) == ("firm", ["price"])


def test_prose_is_no_table(refusal):
    write(
        "The data, as it is / is old, short, and odd / so / take, care / a, b, c, d / or, not / ah"
    )
    assert "does not look like a table" in refusal("fit t.csv")


def test_a_title_that_is_ignored_is_mentioned(kvis):
    write(f"Survey of 2024 /  / {SMOKERS}")
    assert "The table starts on line 3 of t.csv" in kvis("fit t.csv")[1]


@pytest.mark.parametrize("labels", [("1.1", "1.10", "1.2"), ("001", "01", "2")])
def test_labels_that_are_equal_as_numbers_are_named_and_can_be_kept_apart(fit, labels):
    write_frame(x=range(6), label=np.repeat(labels, 2))
    assert f"“{labels[0]}”, “{labels[1]}”" in warning(fit("t.csv"), "--text-labels")
    report = fit("t.csv --text-labels --test t.csv")
    assert sorted(report["classes"]) == sorted(labels)
    assert report["test_accuracy"] == report["train_accuracy"]


def test_the_class_na_can_be_kept(fit, kvis):
    write("x,region / 0,EU / 5,NA / 9,AS")
    assert "“NA”" in warning(fit("t.csv"), "--text-labels")
    assert fit("t.csv --text-labels --save a.kvis")["classes"] == ["AS", "EU", "NA"]
    assert kvis("predict a.kvis t.csv")[0] == ["EU", "NA", "AS"]
    assert fit("a.kvis --test t.csv")["skipped"] == 0


@pytest.mark.parametrize(
    ("encoding", "header", "classes"),
    [("gbk", "长,宽,类别", ["狗", "猫"]), ("cp1251", "длина,ширина,класс", ["кот", "пёс"])],
)
def test_an_encoding_that_is_a_guess_is_named_and_can_be_given(
    fit, kvis, encoding, header, classes
):
    write(
        "{} / 0,0,{} / 0,1,{} / 5,5,{} / 5,6,{}".format(header, *np.repeat(classes, 2)),
        encoding=encoding,
    )
    assert "Western" in warning(fit("t.csv"), "--encoding")
    report = fit(f"t.csv --encoding {encoding} --save a.kvis")
    assert (report["classes"], report["warnings"]) == (classes, [])
    assert kvis(f"predict a.kvis t.csv --encoding {encoding}")[0][::2] == classes


def test_a_wrong_encoding_is_refused(refusal):
    write("x,é / 0,a / 1,b", encoding="cp1252")
    assert "is not in the encoding utf-8" in refusal("fit t.csv --encoding utf-8")
    for name in "klingon", "hex":
        assert "is no encoding" in refusal(f"fit t.csv --encoding {name}")


def test_a_label_that_only_its_place_speaks_for_is_called_a_guess(fit, random):
    np.savetxt("t.csv", random.integers(2, size=(40, 6)), "%d", ",")
    assert "“column 6”" in warning(fit("t.csv"), "guess")
    report = fit("t.csv --label 1")
    assert report["label"] == "column 1"
    assert not any("guess" in sentence for sentence in report["warnings"])


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("classes", [("no", "yes"), (1, 2, 3), (-1.0, 1.0)])
def test_the_only_column_of_classes_is_the_label(kvis, random, place, has_header, classes):
    frame = pd.DataFrame(random.normal(size=(30, 3)), columns=["p", "q", "r"])
    frame.insert(place, "sort", np.resize(classes, 30))
    frame.to_csv("t.csv", index=False, header=has_header)
    name = "sort" if has_header else f"column {place + 1}"
    assert f"The label is “{name}”" in kvis("fit t.csv")[1]


def test_a_last_column_of_counts_or_of_one_value_is_no_label(fit, random):
    counts = random.poisson(20, (200, 2)) + random.integers(40, size=(200, 2))
    write_frame(private=np.resize(["no", "yes"], 200), staff=counts[:, 0], rate=counts[:, 1])
    assert fit("t.csv")["label"] == "private"
    pixels = random.integers(256, size=(40, 6)) * (random.random((40, 6)) < 0.2)
    np.savetxt("t.csv", np.column_stack([np.arange(40) % 10, pixels, np.zeros(40)]), "%d", ",")
    assert fit("t.csv")["label"] == "column 1"


def test_several_candidates_for_the_label_are_named(refusal, random):
    answers = random.choice(["no", "yes"], (2, 30))
    write_frame(default=answers[0], student=answers[1], balance=random.normal(size=30))
    assert "“default” (2 classes), “student” (2 classes). Choose one" in refusal("fit t.csv")


def test_other_labels_and_a_column_that_marks_the_split_are_no_features(fit, random):
    (x, z), (p, q, r) = random.normal(size=(2, 30)), random.integers(2, size=(3, 30))
    write_frame(x=x, z=z, Class1=p, Class2=q, train=r == 1)
    report = fit("t.csv")
    assert (report["label"], report["features"]) == ("Class2", ["x", "z"])
    assert "“Class1”" in warning(report, "other labels")
    assert "“train”" in warning(report, "split")


def test_a_column_of_codes_is_no_feature(fit):
    write("age,ticket,label / 22,A/5 211,no / 38,1138,yes / 26,3734,yes / 35,3308,no")
    report = fit("t.csv")
    assert (report["n_samples"], report["features"]) == (4, ["age"])


def test_the_columns_that_cost_most_rows_are_named(fit, refusal, random):
    write("age,body,label / 22,,yes / 38,,yes / 26,135,no / 35,22,no")
    message = refusal("fit t.csv")
    assert all(words in message for words in ("“body” (2)", "--fill-blanks", "--columns"))
    assert fit("t.csv --fill-blanks")["n_samples"] == fit("t.csv --columns age")["n_samples"] == 4

    def write_with(count):
        rare = np.where(np.arange(200) < count, random.normal(size=200), np.nan)
        write_frame(x=random.normal(size=200), rare=rare, label=np.arange(200) % 2)

    write_with(100)
    assert "“rare” (100)" in warning(fit("t.csv"), "Only 100 of the 200 rows")
    write_with(4)
    assert "Only 4 of the 200 rows" in refusal("fit t.csv")


def test_a_test_file_may_spell_its_labels_otherwise(fit, kvis):
    write("x,label / 0,low / 1,low / 8,high / 9,high")
    write("x,label / 2,low. / 7,high.", "test.csv")
    assert fit("t.csv --test test.csv")["test_accuracy"] == 1
    assert "“low.” as “low”" in kvis("fit t.csv --test test.csv")[1]


@pytest.mark.parametrize(
    "leak",
    [lambda y, noise: y, lambda y, noise: 7 * (y == 1) + y, lambda y, noise: y + noise / 100],
    ids=["a copy", "a code", "a noisy copy"],
)
def test_a_feature_that_gives_the_label_away_is_named(fit, random, leak):
    y, (p, q, noise) = np.arange(90) % 3, random.normal(size=(3, 90))
    write_frame(p=p + y, grade=leak(y, noise), q=q, label=y)
    assert "“grade”" in warning(fit("t.csv"), "gives the label away")
    assert fit("t.csv --columns p,q")["warnings"] == []


def test_classes_that_are_far_apart_in_every_feature_are_no_leak(fit, random):
    y, (p, q) = np.arange(90) % 3, random.normal(size=(2, 90))
    write_frame(p=p + 20 * y, q=q - 20 * y, label=y)
    assert fit("t.csv")["warnings"] == []


def test_test_rows_that_are_also_in_training_are_counted(fit, random):
    frame = pd.DataFrame(random.normal(size=(120, 3))).assign(label=np.arange(120) % 2)
    frame[:100].to_csv("t.csv", index=False)
    frame[95:].to_csv("test.csv", index=False)
    assert "5 of the 25 test rows" in warning(fit("t.csv --test test.csv"), "also in the training")
    pd.concat([frame] * 3).to_csv("t.csv", index=False)
    assert warning(fit("t.csv --holdout 0.2"), "also in the training")


def test_rows_of_a_few_categories_repeat_without_a_warning(fit, random):
    for name in "t.csv", "test.csv":
        p, q, r = random.integers(7, size=(3, 300))
        write_frame(name, p=p, q=q, r=r, label=p + q > 6)
    assert fit("t.csv --test test.csv")["warnings"] == fit("t.csv --holdout 0.2")["warnings"] == []


def test_a_network_that_has_not_fitted_its_training_data_says_so(fit):
    assert "commonest class gets 50.0%" in warning(fit("spirals --model mlp", epochs=2), "fitted")
    assert fit("blobs --model mlp", epochs=60)["warnings"] == []


@pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's programs are not installed")
@pytest.mark.parametrize(
    ("first", "second", "sign"), [(2, 1, 1), (1, 2, -1), (-1, 1, 1), (1, -1, 1)]
)
def test_the_bias_is_libsvms_rho_unless_the_lower_label_comes_first(fit, first, second, sign):
    write(f"{first} 1:1 / {second} 1:3", "rows")
    subprocess.run(["svm-train", "-q", "-t", "0", "rows", "model"], check=True)
    rho = float(Path("model").read_text().split("rho")[1].split()[0])
    assert abs(rho) == 2
    assert fit("rows", kernel="linear")["bias"] == pytest.approx(sign * rho)
