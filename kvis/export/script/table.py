"""The script of a table: it reads the user's file, trains, and scores new rows."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import counted
from kvis.data.dataset import Dataset, TaskName
from kvis.data.tables.cells import BLANKS, DASHES
from kvis.engine.experiment import Experiment
from kvis.export.script import forms
from kvis.export.script.reading import FileRows, Reader, Reading, example_rows, features_call
from kvis.export.script.source import Named, assignment, import_lines, quoted_parts
from kvis.models.settings import Code

_HEAD = '''\
"""{title}, exported from kvis. It trains the model on {origin}.

python SCRIPT.py                           prints {figure}
python SCRIPT.py --predict NEW OUT.csv     also saves the rows of NEW with their predictions

In a program, `fit()` returns a function that scores rows: dicts, or a data frame.
"""

{imports}

{constants}

{train}

'''
_FUNCTIONS = '''\
def read(path):
    """The line of each row, and its cells by column."""
{read}


def features(row):
    return {features}


{load}

def fit():
    """Train the model and print {form.figure}. Returns a function that scores new rows."""
    rows = load()
    X, y, held_out = rows[:, :-2], rows[:, -2]{form.cast}, rows[:, -1] == 1
{filling}{training}
    def score(rows):
        """A dict for each row: what the model says of it, or else its "problem"."""
        results, usable = [], []
        for row in rows.to_dict("records") if hasattr(rows, "to_dict") else rows:
            try:
                usable.append(features(row))
                results.append({{}})
            except ValueError as reason:
                results.append({{"problem": str(reason)}})
        if usable:
            X = {prepared}
{columns}
            for place, result in enumerate([result for result in results if not result]):
                result.update({{name: values[place] for name, values in columns.items()}})
        return results

    return score


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--predict", nargs=2, type=Path, metavar=("NEW", "OUT"))
    arguments, others = parser.parse_known_args()  # a notebook or a test has arguments of its own
    if others:
        print("Arguments are ignored, except --predict NEW OUT.", file=sys.stderr)
    if not arguments.predict:
        fit()
        return
    new, out = arguments.predict
    if out.resolve() == new.resolve():
        sys.exit("The predictions need a file of their own.")
    try:
        rows = [row for _, row in read(new)]
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{{new}} cannot be read. {{error}}")
    results = fit()(rows)
    write_table(out, rows, results)
    scored = sum("problem" not in result for result in results)
    print(f"Saved {{out}}, with predictions for {{scored:,}} of {{len(rows):,}} rows.")


'''
_FILLING = """\
    usual = usual_values(X[~held_out], COLUMNS)
    X = np.where(np.isnan(X), usual, X)
"""
_CHECK = """\
    if zlib.crc32((np.array(rows, "<f8") + 0.0).tobytes()) != CHECKSUM:
        print("The data has changed since kvis read it, so the model differs.", file=sys.stderr)
"""
_IMPORTS = (
    *("import argparse", "import csv", "import re", "import sys", "from pathlib import Path"),
    *("from collections.abc import Iterator", "from typing import Any"),
)
_COMMENTS = {
    "COLUMNS": "The columns that the model takes. Each text of a column is a feature of 0 or 1.",
    "SPELLINGS": "Labels in the file that stand for a class of another name.",
    "EDGES": "The classes are ranges of the label. A value on an edge goes up.",
    "FILE_COLUMNS": "The file's columns are known by their order.",
}


def table_script(experiment: Experiment, code: Code, found: Reading | str) -> str:
    """Without a reading of the file, the script holds all the rows."""
    data, reading = experiment.data, None if isinstance(found, str) else found
    reader = reading.reader if reading else Reader.of_csv(data.schema)
    features, target = features_call(data.schema, reader), reading.target if reading else None
    constants: dict[str, Any] = {"CLASSES": list(data.classes)} if data.task == "classify" else {}
    for call in filter(None, (target, features, reader.naming)):
        constants |= call.constants
    head = [_path(name, file) for name, file in _files(reading)]
    head += [assignment(name, value, _COMMENTS.get(name, "")) for name, value in constants.items()]
    prepared = "np.array(usable)"
    if data.schema.fill_blanks:
        prepared = "np.where(np.isnan(usable), usual, usable)"
    functions = _FUNCTIONS.format(
        form=forms.FORMS[data.task],
        read=reader.body(),
        features=features.text("row"),
        load="\n".join(_load_lines(data, reading)) + "\n",
        filling=_FILLING * data.schema.fill_blanks,
        training=forms.training_lines(experiment),
        prepared=prepared if experiment.preparation.scale == "none" else f"scaled({prepared})",
        columns="\n".join(" " * 12 + line for line in _result_lines(data.task, code)),
    )
    imports = [*forms.imports_of(experiment, code), *_IMPORTS, *reader.imports]
    imports += ["import zlib"] if reading else []
    imports += ["from bisect import bisect_right"] if "EDGES" in constants else []
    start = _HEAD.format(
        title=experiment.model.title,
        origin="the rows of FILE" if reading else "the rows that it holds",
        figure=forms.FORMS[data.task].figure,
        imports=import_lines(imports),
        constants="".join(head),
        train=forms.train_function(experiment, code),
    )
    end = "".join(_row_constants(experiment, reading))
    main = 'if __name__ == "__main__":\n    main()\n'
    return f"{start}{functions}{quoted_parts(functions)}\n\n{end}\n{main}"


def reading_note(data: Dataset, found: Reading | str) -> str:
    """For the user: where the script takes its rows from."""
    if isinstance(found, str):
        return found and f"The script holds the rows itself, as {found}."
    files = [file for _, file in _files(found)]
    counts = {
        "changes {}": sum(len(file.changed) for file in files),
        "leaves out {}": sum(len(file.left_out) for file in files),
        "holds {} more": len(_held(data, found)),
    }
    edits = [words.format(counted(count, "row")) for words, count in counts.items() if count]
    names = " and ".join(file.path.name for file in files)
    listing = " and ".join(filter(None, (", ".join(edits[:-1]), *edits[-1:])))
    also = f" To have the rows that kvis has, it {listing}." if edits else ""
    return f"The script reads {names}.{also}"


def _files(reading: Reading | None) -> list[tuple[str, FileRows]]:
    """Each with the prefix of its constants."""
    both = (("", reading.training), ("TEST_", reading.test)) if reading else ()
    return [(prefix, file) for prefix, file in both if file]


def _path(prefix: str, file: FileRows) -> str:
    return f"{prefix}FILE = Path({str(file.path)!r})\n"


def _held(data: Dataset, reading: Reading | None) -> Array:
    """The rows that no file gives."""
    return np.delete(np.arange(len(data)), [r for _, f in _files(reading) for r in f.rows.tolist()])


def _load_lines(data: Dataset, reading: Reading | None) -> Iterator[str]:
    if reading:
        target = reading.target.text("row") if reading.target else "0"
        yield f"def example(row):\n    return [*features(row), {target}]\n\n"
    yield "def load():"
    yield f'    """Each row: the features, {forms.FORMS[data.task].target}, and 1 if held out."""'
    for prefix, file in _files(reading):
        yield f"    table = examples({prefix}FILE, read, example)"
        if file.left_out or file.changed:
            yield f"    table = edited(table, NAMES, {prefix}LEFT_OUT, {prefix}CHANGED)"
        if prefix:
            yield "    rows += [[*row, 1] for row in table.values()]"
        else:
            yield "    rows = [[*row, line in HELD_OUT] for line, row in table.items()]"
    held = 'np.loadtxt(DATA.splitlines(), delimiter=",", ndmin=2)'
    if not reading:
        yield f"    return {held}"
        return
    yield _CHECK.rstrip()
    yield (
        f"    return np.vstack([rows, {held}])"
        if len(_held(data, reading))
        else ("    return np.array(rows)")
    )


def _result_lines(task: TaskName, code: Code) -> Iterator[str]:
    """They make `columns`, a list for each thing that the model says of the rows X."""
    values = "[CLASSES[i] for i in predict(X)]" if task == "classify" else "predict(X).tolist()"
    yield f'columns = {{"predicted": {values}}}'
    if code.has_scores:
        yield 'columns["score"] = predict.f(X).tolist()'
    if code.has_probabilities:
        yield "for i, chances in zip(np.unique(y[~held_out]), predict.probabilities(X).T):"
        yield '    columns[f"P({CLASSES[i]})"] = chances.tolist()'


def _row_constants(experiment: Experiment, reading: Reading | None) -> Iterator[str]:
    data, held_out = experiment.data, experiment.held_out
    yield assignment(
        "BLANKS", set(BLANKS), "Cells that count as blank; dashes, only among numbers."
    )
    yield assignment("DASHES", set(DASHES))
    if reading:
        own, files = reading.training, _files(reading)
        lines = set(own.lines[held_out[own.rows]].tolist())
        yield "\n" + assignment("HELD_OUT", lines, "The lines of FILE that kvis kept for testing.")
        rows = np.concatenate([file.rows for _, file in files])
        numbers = np.column_stack([example_rows(data, rows), held_out[rows]]).astype("<f8") + 0.0
        yield assignment("CHECKSUM", zlib.crc32(numbers.tobytes()), "Of the rows that kvis had.")
        if edited := [pair for pair in files if pair[1].left_out or pair[1].changed]:
            yield "\n" + assignment("NAMES", [*data.features, data.schema.label])
        for prefix, file in edited:
            unused = f"Lines of {prefix}FILE that kvis did not use, such as rows deleted there."
            yield assignment(f"{prefix}LEFT_OUT", file.left_out, unused)
            changed = {line: _named(data, values) for line, values in file.changed.items()}
            yield assignment(f"{prefix}CHANGED", changed, "By line, what was edited in kvis.")
    if len(rows := _held(data, reading)):
        yield "\n# Rows that come from no file that this script reads.\n" if reading else "\n"
        yield forms.data_block(experiment, example_rows(data, rows), held_out[rows])


def _named(data: Dataset, values: dict[int, float]) -> dict[str, Any]:
    names = *data.features, data.schema.label
    named: dict[str, Any] = {names[place]: value for place, value in values.items()}
    if data.task == "classify" and (index := values.get(len(data.features))) is not None:
        named[names[-1]] = Named(f"CLASSES.index({data.classes[int(index)]!r})", index)
    return named
