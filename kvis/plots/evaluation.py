"""The confusion matrix, the scores of each class, and ROC curves, as pictures."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.exam import CLASS_SCORES, area_under
from kvis.plots.extent import Extent
from kvis.plots.marks import Chart, Charts, Grid, LegendEntry, Line
from kvis.plots.subject import Subject
from kvis.plots.text import caption, shortened

_UNIT_SQUARE = Extent(-0.02, 1.02, -0.02, 1.02)


def draw_confusion(subject: Subject) -> Grid:
    if subject.fitted is None or not len(subject.data):
        return Grid(hint=subject.hint)
    exam = subject.exam
    names, counts = tuple(subject.data.classes[label] for label in exam.labels), exam.confusion
    return Grid(
        caption=exam.note,
        axes=("predicted", "true"),
        rows=names,
        columns=names,
        texts=tuple(tuple(f"{count:,}" for count in row) for row in counts.tolist()),
        shades=counts / counts.sum(axis=1, keepdims=True).clip(min=1),
        paints=tuple(exam.labels.tolist()),
        labels=tuple(exam.labels.tolist()) if subject.kind == "images" else (),
        picked=subject.viewpoint.cell,
    )


def draw_class_scores(subject: Subject) -> Grid:
    if subject.fitted is None or not len(subject.data):
        return Grid(hint=subject.hint)
    exam = subject.exam
    scores, sizes = exam.class_scores, exam.confusion.sum(axis=1)
    return Grid(
        caption=exam.note,
        rows=tuple(subject.data.classes[label] for label in exam.labels),
        columns=(*CLASS_SCORES, subject.kind),
        texts=tuple(
            (*("–" if np.isnan(score) else f"{score:.1%}" for score in row), f"{size:,}")
            for row, size in zip(scores, sizes, strict=True)
        ),
        shades=np.pad(np.nan_to_num(scores) ** 3 * 0.7, ((0, 0), (0, 1))),
        paints=tuple(exam.labels.tolist()),
    )


def draw_roc(subject: Subject) -> Charts:
    if subject.fitted is None or not len(subject.data):
        return Charts(hint=subject.hint)
    exam = subject.exam
    if not exam.rocs:
        return Charts(hint="A ROC curve needs points of two classes to test on.")
    chance = Line(np.array([(0.0, 0), (1, 1)]), "muted", dashed=True, opacity=0.7)
    lines = [Line(_corners(curve), label, width=2) for label, curve in exam.rocs.items()]
    return Charts(
        caption=caption("each class against the rest" if len(lines) > 1 else "", exam.note),
        legend=tuple(
            LegendEntry(
                f"{shortened(subject.data.classes[c])}, AUC {area_under(curve):.3f}", "line", c
            )
            for c, curve in exam.rocs.items()
        ),
        across="False positive rate",
        charts=(Chart("True positive rate", (chance, *lines), _UNIT_SQUARE, square=True),),
    )


def _corners(curve: Array) -> Array:
    """Without the places in the middle of a level or an upright run."""
    inside_a_run = (curve[:-2] == curve[2:]).any(axis=1)
    return curve[np.r_[True, ~inside_a_run, True]]
