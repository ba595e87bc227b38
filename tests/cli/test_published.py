"""The figures that LIBSVM's authors publish, and real tables, through the command line."""

import pytest


def test_heart_scale(fit, kvis, public_data):
    heart = public_data / "libsvm" / "heart_scale"
    report = fit("--save heart.kvis", heart, gamma="auto")
    assert report["objective"] == pytest.approx(-100.877288, abs=1e-4)
    assert report["bias"] == pytest.approx(0.4245, abs=1e-4)
    assert (report["train_accuracy"], report["n_support"]) == (234 / 270, 132)
    kvis("export heart.kvis heart.model")
    true = [line.split()[0].lstrip("+") for line in heart.read_text().splitlines()]
    for model in "heart.kvis", "heart.model":
        labels, _ = kvis(f"predict {model}", heart)
        assert sum(a == b for a, b in zip(labels, true, strict=True)) == 234


@pytest.mark.parametrize(
    ("options", "accuracy", "objective"),
    [
        ("--set gamma=auto", 0.66925, -1061.5289),
        # svm-train -e 1e-5. At its default, a row that lies on the boundary makes it 96.15%.
        ("--set gamma=auto --set tol=1e-5 --scale range", 0.96125, -507.3070),
        ("--set C=2 --set gamma=2 --scale range", 0.96875, -595.5958),
    ],
)
def test_svmguide1(fit, public_data, options, accuracy, objective):
    folder = public_data / "libsvm"
    report = fit(f"{options} --test", folder / "svmguide1.t", folder / "svmguide1")
    assert (report["n_samples"], report["test_accuracy"]) == (3089, accuracy)
    assert report["objective"] == pytest.approx(objective, abs=1e-3)


def test_penguins_need_no_options_and_unusable_rows_keep_their_place(fit, kvis, public_data):
    penguins = public_data / "tabular" / "penguins.csv"
    assert "Skipped 2 rows of penguins.csv" in kvis("fit", penguins)[1]
    report = fit("--save penguins.kvis", penguins)
    assert (report["n_samples"], report["skipped"]) == (342, 2)
    assert report["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    labels, _ = kvis("predict penguins.kvis", penguins)
    true = [line.split(",")[0] for line in penguins.read_text().splitlines()[1:]]
    assert [row for row, label in enumerate(labels) if not label] == [3, 271]
    right = sum(a == b for a, b in zip(labels, true, strict=True))
    assert right / 342 == report["train_accuracy"] > 0.98
