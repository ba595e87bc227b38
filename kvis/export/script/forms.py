"""What the scripts of drawings and of tables share: scaling, training and the report."""

import textwrap
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.imported import shortest
from kvis.data.scaling import ROUNDING
from kvis.engine.experiment import Experiment
from kvis.models.settings import Code

MOST_SCRIPT_CELLS = 5_000_000
_SCALINGS = {
    "none": "",
    "standard": "    scaled = StandardScaler().fit(X[~held_out]).transform\n    X = scaled(X)\n",
    "range": (
        "    low, high = X[~held_out].min(axis=0), X[~held_out].max(axis=0)\n"
        f"    constant = np.isclose(low, high, rtol={ROUNDING}, atol=0)\n"
        "\n    def scaled(X):  # from -1 to 1\n"
        "        return (X - (high + low) / 2) / np.where(constant, 1, (high - low) / 2)\n\n"
        "    X = scaled(X)\n"
    ),
}


@dataclass(frozen=True)
class Form:
    """The words and the code in which the scripts of the tasks differ."""

    figure: str
    predictions: str
    target: str
    cast: str
    judging: str
    report: str  # an f-string's text, on the rows ROWS


FORMS = {
    "classify": Form(
        "its accuracy",
        "indices into CLASSES",
        "the index of its class",
        ".astype(int)",
        "right = predict(X) == y",
        "accuracy: {right[ROWS].mean():.4%}",
    ),
    "regress": Form(
        "its RMSE",
        "values",
        "its value",
        "",
        "squares = (predict(X) - y) ** 2",
        "RMSE: {squares[ROWS].mean() ** 0.5:.6g}",
    ),
    "novelty": Form(
        "the share outside",
        "1 for a usual point and -1 for an outlier",
        "a number that is not used",
        ".astype(int)",
        "outside = predict(X) < 0",
        "outside: {outside[ROWS].mean():.4%}",
    ),
}


def imports_of(experiment: Experiment, code: Code) -> list[str]:
    is_standard = experiment.preparation.scale == "standard"
    scaler = ["from sklearn.preprocessing import StandardScaler"] * is_standard
    return ["import numpy as np", *code.imports, *scaler]


def train_function(experiment: Experiment, code: Code) -> str:
    words = f"Returns a function that predicts {FORMS[experiment.data.task].predictions}."
    return f'def train(X, y):\n    """{words}"""\n{textwrap.indent(code.body, "    ")}\n'


def training_lines(experiment: Experiment) -> str:
    """From X, y and `held_out` to `predict`, `scaled` if there is scaling, and the report."""
    form, parts = FORMS[experiment.data.task], {"Training": "~held_out"}
    parts |= {"Held-out": "held_out"} if experiment.held_out.any() else {}
    reports = (f"{name} {form.report.replace('ROWS', part)}" for name, part in parts.items())
    return (
        f"{_SCALINGS[experiment.preparation.scale]}"
        f"    predict = train(X[~held_out], y[~held_out])\n    {form.judging}\n"
    ) + "".join(f'    print(f"{report}")\n' for report in reports)


def data_block(experiment: Experiment, examples: Array, held_out: Array) -> str:
    """`examples` has the features and then the target."""
    if examples[:, :-1].size > MOST_SCRIPT_CELLS:
        raise KvisError(
            f"This script would have to hold its data, and holds at most {MOST_SCRIPT_CELLS:,} "
            "numbers."
        )
    rows = np.column_stack([examples, held_out]).tolist()
    target = FORMS[experiment.data.task].target
    lines = "".join(",".join(map(shortest, row)) + "\n" for row in rows)
    comment = f"# Each row: the features, {target}, and 1 if it is held out."
    return f'{comment}\nDATA = """\\\n{lines}"""\n'
