"""Files from courses and repositories, against pandas, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff, loadmat
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.cli import main


def plain(path, **options):
    frame = pd.read_csv(path, header=None, na_values="?", skipinitialspace=True, **options)
    return frame.rename(columns=lambda place: f"column {place + 1}")


def numbers(frame):
    return frame.select_dtypes("number")


def of_arff(path):
    return pd.DataFrame(arff.loadarff(path)[0])


def of_arrays(X, y, label):
    return pd.DataFrame(X).assign(**{label: y.ravel()})


def of_npz(path):
    with np.load(path) as file:
        return of_arrays(file["data"], file["label"], "label")


def of_heart(path):
    return pd.read_csv(path, index_col=0).drop(columns=["ChestPain", "Thal"])


def of_adult(path, **options):
    frame = plain(path, **options)
    return numbers(frame).assign(**{"column 15": frame["column 15"].str.rstrip(".")})


def of_orange(path):
    return pd.read_csv(path, sep="\t", skiprows=[1, 2], na_values="?").drop(columns="gene")


def of_horses(path):
    frame = plain(path, sep=r"\s+")
    return frame.fillna(frame.median())


def of_default(path):
    return pd.read_excel(path, engine="openpyxl")[["default", "balance", "income"]]


FILES = {
    "wine.data": ("column 1", plain),
    "glass.data": ("column 11", lambda path: plain(path).iloc[:, 1:]),
    "mnist_train_100.csv": ("column 1", plain),
    "SPECT.train --label 1": ("column 1", plain),
    "lenses.txt": ("column 5", lambda path: plain(path, sep="\t")),
    "cs229_ds1_a.csv": ("y", pd.read_csv),
    "Heart.csv": ("AHD", of_heart),
    "brown-selected.tab": ("function", of_orange),
    "horse-colic.data --fill-blanks --label 24": ("column 24", of_horses),
    "Default.xlsx --label default": ("default", of_default),
    "iris.arff": ("class", of_arff),
    "credit-g.arff": ("class", of_arff),
    "iris.npz": ("label", of_npz),
    "iris.parquet": ("virginica", pd.read_parquet),
    "ex6data2.mat": ("y", lambda path: of_arrays(*map(loadmat(path).get, "Xy"), "y")),
}


def oracle(frame, label):
    X, y = pd.get_dummies(frame.drop(columns=label)).to_numpy(float), frame[label].astype(str)
    return make_pipeline(StandardScaler(), SVC(tol=1e-8)).fit(X, y), X, y


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Workbook contains no default style")
@pytest.mark.parametrize("line", FILES)
def test_rows_features_label_and_accuracy(fit, public_data, line):
    (name, _, options), (label, reader) = line.partition(" "), FILES[line]
    report = fit(options, path := public_data / "real" / name, tol=1e-8)
    model, X, y = oracle(reader(path).dropna(), label)
    assert (report["n_samples"], report["n_features"], report["label"]) == (*X.shape, label)
    assert report["train_accuracy"] == pytest.approx(model.score(X, y), abs=1e-9)


@pytest.mark.slow
def test_adult_with_its_own_test_file(fit, public_data):
    training, test = (public_data / "real" / f"adult-{part}.csv" for part in ("train", "test"))
    report = fit("--limit 3000 --test", test, training)
    model, X, _ = oracle(of_adult(training)[:3000], "column 15")
    new = of_adult(test, comment="|")
    expected = model.score(new.iloc[:, :-1].to_numpy(float), new["column 15"])
    assert (report["n_samples"], report["n_features"], report["warnings"]) == (*X.shape, [])
    assert report["test_accuracy"] == pytest.approx(expected, abs=2e-4)
    assert round(expected, 3) == 0.817


@pytest.mark.parametrize(
    ("name", "need"),
    [("horse-colic.data", "Only 6 of the 300 rows"), ("Default.xlsx", "“default” (2 classes)")],
)
def test_a_file_that_needs_an_option_says_which(public_data, capsys, name, need):
    assert main(["fit", str(public_data / "real" / name)]) == 2
    assert need in capsys.readouterr().err
