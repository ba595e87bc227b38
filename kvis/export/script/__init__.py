"""A model as a Python script that needs no kvis. A table's script starts from the user's file."""

from pathlib import Path

import numpy as np

from kvis.core.files import save
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.export.files import check_format, trained_of
from kvis.export.script import forms
from kvis.export.script.reading import find_reading
from kvis.export.script.source import assignment, import_lines
from kvis.export.script.table import reading_note, table_script
from kvis.models.dqn.script import game_script
from kvis.models.dqn.settings import DqnSettings
from kvis.models.settings import Code

_SCRIPT = '''\
"""{title}, exported from kvis. Run it to train the model and print {form.figure}."""

{imports}

{constants}

{train}

def main():
    rows = np.loadtxt(DATA.splitlines(), delimiter=",")
    X, y, held_out = rows[:, :-2], rows[:, -2]{form.cast}, rows[:, -1] == 1
{training}

{data}
if __name__ == "__main__":
    main()
'''


def save_script(experiment: Experiment, path: Path) -> Steps[str]:
    yield None
    check_format(experiment, path, "script")
    data, trained, note = experiment.data, trained_of(experiment), ""
    if isinstance(settings := experiment.as_trained().model, DqnSettings):
        return (yield from save(path, game_script(settings, experiment.problem()[0]).encode()))
    code, fitted = experiment.model.code(experiment.problem()[0], trained.step), trained.fitted
    is_table = not experiment.is_drawing
    if fitted.threshold or (is_table and fitted.has_two_classes and code.f):
        code = code.at_threshold(fitted.threshold, *fitted.classifier.labels.tolist())
    if is_table:
        reading = yield from find_reading(data, experiment.touched, path.parent)
        text, note = table_script(experiment, code, reading), reading_note(data, reading)
    else:
        text = _drawing_script(experiment, code)
    return (yield from save(path, text.encode(), note))


def _drawing_script(experiment: Experiment, code: Code) -> str:
    data = experiment.data
    constants = {"SOURCE": data.source, "FEATURES": list(data.features)}
    constants |= {"CLASSES": list(data.classes)} if data.task == "classify" else {}
    examples = np.column_stack([data.X, data.targets])
    return _SCRIPT.format(
        title=experiment.model.title,
        form=forms.FORMS[data.task],
        imports=import_lines(forms.imports_of(experiment, code)),
        constants="".join(assignment(*pair) for pair in constants.items()),
        train=forms.train_function(experiment, code),
        training=forms.training_lines(experiment),
        data=forms.data_block(experiment, examples, experiment.held_out),
    )
