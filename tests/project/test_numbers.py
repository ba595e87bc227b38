from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.tables.delimited import delimited_text
from kvis.kernels import Linear
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, numbers
from tests.engine.support import MLP, SVM, drawn, solved, survey
from tests.plots.support import whole_lab

RBF, LINEAR = replace(SVM, tol=1e-8), SvmSettings(Linear(), C=10, tol=1e-8)
TABLES = {entry.title: entry.rows for entry in numbers.NUMBERS if "points" in entry.takes}


class Case:
    """A table with a gap in its ids and some rows held out, and SVC on the same rows."""

    def __init__(self, model, classes=("no", "yes")):
        whole = survey(model, classes, holdout=0.3)
        experiment = solved(whole.with_data(whole.data.removed(np.array([0, 7]))))
        self.context, self.data = Project(experiment).context(), experiment.data
        self.held_out, self.rows = experiment.held_out, np.flatnonzero(~experiment.held_out)
        self.X = StandardScaler().fit(self.data.X[self.rows]).transform(self.data.X)
        self.names = np.array(list(classes))[self.data.y]
        kernel = "linear" if model is LINEAR else "rbf"
        self.svc = SVC(C=10, kernel=kernel, gamma=1, tol=1e-8, decision_function_shape="ovo")
        self.svc.fit(self.X[self.rows], self.names[self.rows])

    def columns(self, title):
        header, *rows = TABLES[title](self.context, self.context.fitted)
        return dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True))


def close(values):
    return pytest.approx(values, abs=1e-4, nan_ok=True)


def test_points_and_predictions():
    case = Case(RBF)
    table = case.columns("Points and predictions")
    assert table["point"].tolist() == list(range(1, 39))
    assert np.array_equal(table["class"], case.names)
    assert np.array_equal(table["pay"], case.data.X[:, 1])
    assert np.array_equal(table["held out"], case.held_out)
    assert table["f(x)"] == close(case.svc.decision_function(case.X))
    assert np.array_equal(table["predicted"], case.svc.predict(case.X))


def test_alphas_of_two_classes():
    case = Case(RBF)
    table, order = case.columns("Support vectors and α"), np.argsort(case.svc.support_)
    rows = case.rows[case.svc.support_[order]]
    assert np.array_equal(table["point"], rows + 1)
    assert np.array_equal(table["age"], case.data.X[rows, 0])
    assert table["α"] == close(np.abs(case.svc.dual_coef_[0, order]))


def test_alphas_of_three_classes_are_those_of_each_pair_alone():
    case = Case(RBF, "abc")
    table = case.columns("Support vectors and α")
    for own, other in "ab", "ba", "ac", "ca", "bc", "cb":
        rows = case.rows[np.isin(case.names[case.rows], (own, other))]
        svc, alphas = SVC(C=10, gamma=1, tol=1e-8).fit(case.X[rows], case.names[rows]), np.zeros(38)
        alphas[rows[svc.support_]] = np.abs(svc.dual_coef_[0])
        mine = table["class"] == own
        assert table[f"α against {other}"][mine] == close(alphas[table["point"][mine] - 1])
        assert np.isnan(table[f"α against {own}"][mine]).all()


def test_the_gram_matrix_is_of_the_scaled_training_points():
    case = Case(RBF)
    table = case.columns("Gram matrix")
    gram = np.column_stack([table[str(row + 1)] for row in case.rows])
    assert np.array_equal(table["point"], case.rows + 1)
    assert gram == pytest.approx(rbf_kernel(case.X[case.rows], gamma=1))


def test_linear_weights_and_the_height_of_the_lift():
    case = Case(LINEAR)
    table, w = case.columns("Weights"), case.svc.coef_[0]
    assert table["from"].tolist() == [*(f"{name} (scaled)" for name in case.data.features), "1"]
    assert set(table["to"]) == {"f: yes against no"}
    assert table["weight"] == close([*w, *case.svc.intercept_])
    distances = case.svc.decision_function(case.X) / np.linalg.norm(w)
    assert case.columns("Lifted coordinates")["f(x)/‖w‖"] == close(distances)


def test_a_networks_weights_compute_its_f():
    case = Case(MLP)
    table = case.columns("Weights")
    values = {f"{name} (scaled)": x for name, x in zip(case.data.features, case.X.T, strict=True)}
    for unit in dict.fromkeys(table["to"]):
        into = table["to"] == unit
        terms = zip(table["from"][into], table["weight"][into], strict=True)
        total = sum(weight * (1 if name == "1" else values[name]) for name, weight in terms)
        values[unit] = np.tanh(total) if unit.startswith("layer") else total
    f = values["logit of yes"] - values["logit of no"]
    assert case.columns("Points and predictions")["f(x)"] == close(f)


def test_the_curves_end_at_the_models_scores():
    case = Case(RBF)
    table = case.columns("Learning curves")
    assert (table["iteration"][0], table["dual objective"][0]) == (0, 0)
    for part, rows in ("training", case.rows), ("held-out", case.held_out):
        X, y = case.X[rows], case.names[rows]
        assert table[f"{part} accuracy"][-1] == close(case.svc.score(X, y))
        assert table[f"{part} loss"][-1] == close(
            metrics.hinge_loss(y, case.svc.decision_function(X))
        )


def test_the_confusion_matrix_the_scores_and_the_roc_curve():
    case = Case(RBF)
    X, y = case.X[case.held_out], case.names[case.held_out]
    confusion, scores = case.columns("Confusion matrix"), case.columns("Scores by class")
    counts = np.column_stack([confusion["predicted no"], confusion["predicted yes"]])
    assert np.array_equal(counts, metrics.confusion_matrix(y, case.svc.predict(X)))
    expected = metrics.precision_recall_fscore_support(y, case.svc.predict(X))
    for title, values in zip(("precision", "recall", "F1", "points"), expected, strict=True):
        assert scores[title] == close(values)
    roc, f = case.columns("ROC curves"), case.svc.decision_function(X)
    false, true, _ = metrics.roc_curve(y, f, pos_label="yes", drop_intermediate=False)
    assert (roc["false positive rate"], roc["true positive rate"]) == (close(false), close(true))


def test_the_curves_of_a_network_have_no_dual_objective():
    case = Case(MLP)
    table, last = case.columns("Learning curves"), case.context.curves.readings[-1]
    assert list(table)[:2] == ["epoch", "training accuracy"]
    assert table["held-out loss"][-1] == last.held_out.loss


def test_the_figures_of_a_worked_example():
    context = Project(solved(drawn([(0, 0), (2, 0), (3, 1)], [0, 1, 1], LINEAR))).context()
    assert dict(TABLES["Figures of the model"](context, context.fitted)[1:]) == close(
        {"Support vectors": 2, "Margin 2/‖w‖": 2, "Bias b": 1, "Dual objective": 0.5}
        | {"Training accuracy": 1}
    )


@pytest.mark.parametrize(
    ("model", "refused"),
    [
        (RBF, {"Weights", "Calibration", "Own kernels", "Kernel curves", "Before and after"}),
        (MLP, {"Support vectors and α", "α, slack and role", "Probe"}),
    ],
    ids=["svm", "mlp"],
)
def test_every_table_of_three_classes_is_whole_as_text_or_says_why_not(model, refused):
    context = Case(model, ("=1+1", "b", "c")).context
    refused |= {"Choosing C and γ", "Approximating the kernel", "Cover’s theorem", "Comparison"}
    refused |= {"The race", "Spectral bias", "Learned metric"}
    refused |= {"Bias and variance", "Error against data", "Double descent"}
    refused |= {"Permutation importance", "Partial dependence", "Linear weights", "Compare models"}
    refused |= {"Suspect labels"}
    for title in refused:
        with pytest.raises(
            KvisError, match=r"^Only|Choose|not been run|no pinned model|no probabilities"
        ):
            TABLES[title](context, context.fitted)
    for title in TABLES.keys() - refused:
        cells = [
            line.split("\t")
            for line in delimited_text(TABLES[title](context, context.fitted), "\t").splitlines()
        ]
        assert len(cells) > 1
        assert {len(row) for row in cells} == {len(cells[0])}
        assert not {"nan", "None", "=1+1"} & {cell for row in cells for cell in row}


def test_a_large_gram_matrix_is_refused(monkeypatch):
    monkeypatch.setattr(numbers, "MOST_GRAM_POINTS", 20)
    with pytest.raises(KvisError, match="at most 20 points"):
        Case(RBF).columns("Gram matrix")


def test_the_studies_and_the_comparison_as_tables():
    project = whole_lab()
    context, findings = project.context(), project.layout.findings
    header, *cells = TABLES["Choosing C and γ"](context, context.fitted)
    found = findings["tuning"].arrays
    assert len(cells) == found["accuracy"].size
    assert cells[1][:3] == [found["C"][0], found["gamma"][1], found["accuracy"][0, 1]]
    assert TABLES["Cover’s theorem"](context, context.fitted)[4][::3] == [4, 0.5]
    header, exact, *rows = TABLES["Approximating the kernel"](context, context.fitted)
    assert (exact[:3], len(rows), len(header)) == (["exact", None, 0], 9, 6)
    figures = {row[0]: row[1:] for row in TABLES["Comparison"](context, context.fitted)}
    assert figures["Parameters"] == [None, 2 * 8 + 8 + 8 * 2 + 2]
