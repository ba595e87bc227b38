"""Any view as a matplotlib figure, with no Qt."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kvis.api.figure_options import check_options, studies_of, with_options
from kvis.api.figure_rows import Rows, shown_of
from kvis.core.errors import KvisError, listed
from kvis.core.progress import in_one_line
from kvis.core.settings import Choice, Number, parse
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.engine.candidates import candidates
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.export.figure import make_panels
from kvis.export.inline import inline_figure
from kvis.export.page import ALL, PIXELS_PER_INCH, SIZES, THEMES, Page, Size
from kvis.export.panel import Panel
from kvis.plots import PLOTS
from kvis.plots.threshold import threshold_for
from kvis.project import Project
from kvis.project.figure import MOST_LETTERS, SWITCHES, TITLE
from kvis.project.layout import Layout
from kvis.studies.compare import Compare
from kvis.studies.trials import Trial

_PINNED = {"comparison", "pinned-input", "pinned-lift", "pinned-surface"}
_TAKE_ANOTHER = {*_PINNED, "compare", "bias-variance", "more-data"}
_INCHES = {1: (8, 5), 2: (10, 4.5), 3: (10, 6.5), 4: (10, 7.5)}  # by the number of views
_SHARPNESS = 2  # pixels of the figure to one of the window
# For each number of views, the one in each pane: down the left, then down the right.
_PANES = {1: (0, None, None, None), 2: (0, None, 1, None), 3: (0, None, 1, 2), 4: (0, 2, 1, 3)}


def figure(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    view: str | Sequence[str] = "input",
    test: tuple[Any, Any] | None = None,
    against: Any = None,
    threshold: float | str | None = None,
    title: str | None = None,
    hide: str | Sequence[str] = (),
    theme: str | None = None,
    size: tuple[float, float] | str | None = None,
    **options: Any,
) -> Figure:
    """One of the window's views of a model, or up to four of them, as a matplotlib figure.

    `model` is a scikit-learn estimator or pipeline, a torch module or a loaded project. A fitted
    one is shown as it is; otherwise a copy is fitted to X and y. `test` is a pair (X, y) of
    held-out rows. `against` is another model to compare it with, or for "compare" a list of them.

    `threshold` is a value of f(x), or a probability such as "30%". `size` is (width, height) in
    inches, or "slide", "column" or "page". `options` are those of the view, such as
    `columns=("Age", "Chol")`, `row=3` or `repeats=30`.
    """
    views = _views(view)
    check_options(views, options)
    page_size, rows = _size(size, len(views)), Rows.of(X, y, test)
    shown = shown_of(model, rows)
    _check_suits(views, shown.project.experiment.data)
    project = _trained(_styled(shown.project, views, title, hide, theme))
    if threshold is not None:
        project = _at_threshold(project, threshold)
    others = _others(project, views, against, rows)
    project = with_options(replace(shown, project=project), views, options)
    project = in_one_line(_with_studies(project, views, options, others), "kvis: measuring")
    page = Page.of(project.context(), project.layout, project.layout.figure)
    page = replace(page, size=page_size)
    panels = in_one_line(make_panels(page), "kvis: drawing")
    for note in (*shown.notes, *_empty_notes(panels)):
        warnings.warn(note, stacklevel=2)
    return inline_figure(page, panels)


def _words(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _views(view: Any) -> list[str]:
    views, known = _words(view), [plot.name for plot in PLOTS]
    if unknown := [one for one in views if one not in known]:
        raise KvisError(f"There is no view {unknown[0]!r}; there are {', '.join(known)}.")
    if len(views) not in _PANES or len(set(views)) < len(views):
        raise KvisError("view must name one to four different views.")
    return views


def _check_suits(views: Sequence[str], data: Dataset) -> None:
    suited = [plot.name for plot in PLOTS if plot.suits(data)]
    if wrong := [view for view in views if view not in suited]:
        raise KvisError(f"The view {wrong[0]} is not for this data, which has {', '.join(suited)}.")


def _size(size: Any, count: int) -> Size:
    if isinstance(size, str) and size in SIZES:
        return SIZES[size]
    if len(inches := _INCHES[count] if size is None else _words(size)) != 2:
        raise KvisError(f"size must be (width, height) or one of {', '.join(SIZES)}, not {size!r}.")
    per_inch = _SHARPNESS * PIXELS_PER_INCH
    width, height = (parse("size, in inches,", Number(2, 40), str(side)) for side in inches)
    return Size((round(width * per_inch), round(height * per_inch)), per_inch, _SHARPNESS)


def _styled(project: Project, views: list[str], title: Any, hide: Any, theme: Any) -> Project:
    """A project's figure keeps the style, the words and the notes from its export dialog."""
    edits, hidden = project.layout.figure, _words(hide)
    if unknown := [kind for kind in hidden if kind not in list(SWITCHES)]:
        raise KvisError(f"hide takes some of {', '.join(SWITCHES)}; not {unknown[0]!r}.")
    name, titles, marks = ALL if views[1:] else views[0], dict(edits.titles), edits.style.marks
    captions = {view: text for view, text in edits.captions.items() if view != ALL}
    titles.pop(ALL, None)  # which was of other panes
    if title is not None:
        titles[name], marks = str(title)[:MOST_LETTERS], {**marks, TITLE: True}
    style = replace(edits.style, marks={**marks, **dict.fromkeys(hidden, False)})
    if theme is not None:
        style = replace(style, theme=parse("theme", Choice(dict.fromkeys(THEMES, "")), str(theme)))
    edits = replace(edits, view=name, style=style, titles=titles, captions=captions)
    edits = replace(edits, panels=(), motion="still")
    return replace(project, layout=replace(_with_panes(project.layout, views), figure=edits))


def _with_panes(layout: Layout, views: list[str]) -> Layout:
    places = _PANES[len(views)]
    return replace(
        layout,
        panes=tuple(views[place or 0] for place in places),
        closed=tuple(pane for pane, place in enumerate(places) if place is None),
        splits=(0.5, 0.5, 0.5),
        maximised=None,
    )


def _trained(project: Project) -> Project:
    if not project.experiment.trained and project.experiment.obstacle:
        raise KvisError("The model is not fitted, and needs rows of two classes to be fitted to.")
    return in_one_line(project.with_model(), "kvis: training")


def _at_threshold(project: Project, threshold: float | str) -> Project:
    trained = project.experiment.trained
    assert trained
    value = threshold_for(trained.fitted, str(threshold))
    return replace(project, experiment=project.experiment.with_threshold(value))


def _others(project: Project, views: Sequence[str], against: Any, rows: Rows) -> list[Experiment]:
    """The models of `against`, each on the project's rows."""
    if against is None:
        if not project.layout.pin and (wanted := _PINNED & set(views)):
            raise KvisError(f"The view {min(wanted)} needs another model, as against=model.")
        return []
    if not _TAKE_ANOTHER & set(views):
        raise KvisError(f"against is for the views {', '.join(sorted(_TAKE_ANOTHER))}.")
    models = list(against) if isinstance(against, list | tuple) else [against]
    if len(models) != 1 and _TAKE_ANOTHER & set(views) != {"compare"}:
        raise KvisError("Only the view compare takes a list of models as against.")
    own = project.experiment.data
    others = [shown_of(model, rows).project.experiment for model in models]
    for data in (other.data for other in others):
        if (data.task, data.classes) != (own.task, own.classes):
            raise KvisError("The models of a figure must have one task and the same classes.")
        if apart := sorted(set(data.features) ^ set(own.features)):
            raise KvisError(f"The models must take the same columns. One lacks {listed(apart)}.")
        if not np.array_equal(data.X, own.X):
            raise KvisError("The models of a figure must be for the same rows.")
    return others


def _with_studies(
    project: Project, views: Sequence[str], options: dict[str, Any], others: list[Experiment]
) -> Steps[Project]:
    """And with the other model as its pinned one."""
    if others and set(views) & _TAKE_ANOTHER != {"compare"}:
        pin = Pin.of((yield from Project(others[0]).with_model()).experiment)
        project = replace(project, layout=replace(project.layout, pin=pin))
    studies, findings = studies_of(project, views, options), project.layout.findings
    complete = {name: finding for name, finding in findings.items() if finding.share == 1}
    project = replace(project, layout=replace(project.layout, findings=complete))
    for study in studies:
        if isinstance(study, Compare):
            study = _with_rivals(study, project.experiment, others)
        project = yield from project.with_finding(study)
    return project


def _with_rivals(study: Compare, experiment: Experiment, others: list[Experiment]) -> Compare:
    """The user's; or else those that a project has tried; or else kvis's own candidates."""
    study = study.for_data(experiment.data)
    if others:
        return study.with_trials(Trial.of(other.study_input) for other in others)
    has_rivals = len(study.trials) > 2  # beside the baseline and the model itself
    return study if has_rivals else study.with_trials(candidates(experiment))


def _empty_notes(panels: Sequence[Panel]) -> list[str]:
    """Why views have nothing to show. Raises if none has anything."""
    hints = ((panel.view, panel.picture.hint) for panel in panels)
    notes = [f"The view {view} has nothing to show. {hint}" for view, hint in hints if hint]
    if len(notes) == len(panels):
        raise KvisError(notes[0])
    return notes
