"""An experiment as a Python script that needs no kvis."""

import textwrap

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.imported import shortest
from kvis.engine.experiment import Experiment
from kvis.models.dqn.script import game_script
from kvis.models.dqn.settings import DqnSettings

MOST_SCRIPT_CELLS = 5_000_000
_SCALINGS = {
    "none": "",
    "standard": "    X = StandardScaler().fit(X[~held_out]).transform(X)\n",
    "range": (
        "    low, high = X[~held_out].min(axis=0), X[~held_out].max(axis=0)\n"
        "    X = (X - (high + low) / 2) / np.where(high > low, (high - low) / 2, 1)  # -1 to 1\n"
    ),
}
# Names from the user enter the script only through `repr`, so they cannot become code.
_SCRIPT = '''\
"""{title}, exported from kvis. Run it to train the model and print its accuracy."""

{imports}

SOURCE = {source!r}
FEATURES = {features!r}
CLASSES = {classes!r}


def train(X, y):
    """Returns a function that predicts indices into CLASSES."""
{body}


def main():
    rows = np.loadtxt(DATA.splitlines(), delimiter=",")
    X, y, held_out = rows[:, :-2], rows[:, -2].astype(int), rows[:, -1] == 1
{scaling}\
    predict = train(X[~held_out], y[~held_out])
    right = predict(X) == y
    print(f"Training accuracy: {{right[~held_out].mean():.4%}}")
{held_out}\


# Each row: the features, the index of its class, and 1 if it is held out.
DATA = """\\
{data}"""

if __name__ == "__main__":
    main()
'''
_HELD_OUT = '    print(f"Held-out accuracy: {right[held_out].mean():.4%}")\n'


def script_text(experiment: Experiment, steps: int) -> str:
    data, scale = experiment.data, experiment.preparation.scale
    if isinstance(settings := experiment.as_trained().model, DqnSettings):
        return game_script(settings, experiment.problem()[0])
    if data.X.size > MOST_SCRIPT_CELLS:
        raise KvisError(f"A script holds its data, and so at most {MOST_SCRIPT_CELLS:,} numbers.")
    code = experiment.model.code(experiment.problem()[0], steps)
    imports = {"import numpy as np", *code.imports}
    if scale == "standard":
        imports.add("from sklearn.preprocessing import StandardScaler")
    rows = np.column_stack([data.X, data.y, experiment.held_out]).tolist()
    return _SCRIPT.format(
        title=experiment.model.title,
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        source=data.source,
        features=list(data.features),
        classes=list(data.classes),
        body=textwrap.indent(code.body, "    "),
        scaling=_SCALINGS[scale],
        held_out=_HELD_OUT if experiment.held_out.any() else "",
        data="".join(",".join(map(shortest, row)) + "\n" for row in rows),
    )
