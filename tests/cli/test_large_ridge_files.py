"""A reduction of dimension is stated, and is kept by projects, predictions and scripts."""

import runpy

import numpy as np
import pytest
from sklearn.decomposition import PCA

from kvis import load
from tests.models.large import flat_problem


@pytest.mark.parametrize("solver", ["falkon", pytest.param("eigenpro", marks=pytest.mark.slow)])
def test_from_a_table_to_predictions_and_a_script(fit, kvis, capsys, solver):
    problem = flat_problem(150, features=9, rank=3)
    np.savetxt("rows.csv", np.column_stack([problem.X, problem.y]), "%.6g", ",")
    line = f"rows.csv --model ridge --scale none --set solver={solver} --set components=3"
    out, err = kvis(f"fit {line}")
    assert "The kernel sees only 3 principal components of the 9 features" in err
    assert ["Components", "3", "of", "9"] in [row.split() for row in out]
    report = fit(f"{line} --save m.kvis")
    assert (report["solver"], report["components"]) == (solver, 3)
    predicted = np.array(kvis("predict m.kvis rows.csv")[0], int)
    assert (predicted == problem.y).mean() == report["train_accuracy"] > 0.8

    model, unseen = load("m.kvis"), PCA().fit(problem.X).components_[-1]
    assert (model.predict(problem.X + 50 * unseen) == predicted).mean() > 0.99
    kvis("export m.kvis m.py")
    runpy.run_path("m.py", run_name="__main__")
    assert capsys.readouterr().out == f"Training accuracy: {report['train_accuracy']:.4%}\n"
