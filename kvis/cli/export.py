"""`kvis export`."""

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from kvis.cli.arguments import check_folder
from kvis.cli.figure_options import FIGURE_OPTIONS, edits_of, is_given, size_in_pixels
from kvis.cli.progress import say, warn, warn_of_left_out, with_progress
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.settings import parse
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.export import files, storyboard
from kvis.export.page import ALL, Page
from kvis.export.script import save_script
from kvis.export.variants import trained_cells, versions
from kvis.lessons.lesson import LESSON
from kvis.models.svm.libsvm import check_fits_file
from kvis.plots import PLOTS
from kvis.plots.categories import columns_of
from kvis.project import Project, read_project

_WRITERS = (
    dict.fromkeys(files.DATA, ("data", files.save_data))
    | dict.fromkeys(files.MODELS, ("model", files.save_libsvm_model))
    | dict.fromkeys(files.SCRIPTS, ("script", save_script))
)
_PICTURES = files.FIGURES | files.ANIMATIONS


def export(arguments: Namespace) -> None:
    out: Path = arguments.out
    if out.suffix.lower() in files.WEB_PAGES:
        _export_web_page(arguments)
        return
    if LESSON.names(arguments.project):
        _export_handout(arguments)
        return
    others = files.DATA | files.MODELS | files.NETWORKS | files.SCRIPTS | files.WEB_PAGES
    suffix = files.suffix_among(_PICTURES | others, out)
    _check_options(arguments, suffix)
    check_folder(out)
    size_in_pixels(arguments)  # a wrong size is refused before the project is read
    project = _with_column(_read(arguments.project), arguments.column)
    if suffix in _PICTURES:
        say(with_progress(_picture(project, arguments), f"writing {out}"))
        return
    if suffix in files.LABELS and "labels" in project.experiment.data.exports:
        say(with_progress(files.save_labels(project.experiment, out), f"writing {out}"))
        return
    if suffix in _WRITERS:
        files.check_format(project.experiment, out, _WRITERS[suffix][0])
    if suffix in files.MODELS:
        check_fits_file(project.experiment.model)
    if suffix not in files.DATA:
        project = with_progress(project.with_model(arguments.device), "training")
    if suffix in _WRITERS:
        steps = _WRITERS[suffix][1](project.experiment, out)
    else:
        from kvis.export.onnx import save_onnx

        steps = save_onnx(project.experiment.as_trained(), out)
    say(with_progress(steps, f"writing {out}"))


def _export_web_page(arguments: Namespace) -> None:
    from kvis.export.web import pages

    source, out, theme = arguments.project, arguments.out, arguments.theme or ""
    is_lesson = LESSON.names(source)
    taken = {"command", "project", "out", "device", "theme"}
    taken |= set() if is_lesson else {"view", "column", "sweep", "title", "hide", "style"}
    for option in (name for name in vars(arguments) if name not in taken):
        if is_given(arguments, option):
            whose = "a lesson's web page" if is_lesson else "a web page"
            raise KvisError(f"--{option} is not for {whose}.")
    if theme == "bw":
        raise KvisError("--theme bw is not for a web page, which is light or dark.")
    check_folder(out)
    if is_lesson:
        steps = pages.save_lesson_page(LESSON.read(source), out, arguments.device, theme)
    else:
        project = _as_asked(_with_column(_read(source), arguments.column), arguments)
        steps = pages.save_project_page(project, source.stem, out, arguments.device, theme)
    say(with_progress(steps, f"writing {out}"))


def _read(path: Path) -> Project:
    project = read_project(path)
    warn_of_left_out(project)
    return project


def _with_column(project: Project, name: str | None) -> Project:
    if name is None:
        return project
    data, layout = project.experiment.data, project.layout
    firsts = {own: first for first, own in columns_of(data).items()} if data.has_coordinates else {}
    if name not in firsts:
        known = f"; it reads {listed(list(firsts))}" if firsts else ""
        raise KvisError(f"The model reads no column {quoted(name)}{known}.")
    viewpoint = replace(layout.viewpoint, column=firsts[name])
    return replace(project, layout=replace(layout, viewpoint=viewpoint))


def _as_asked(project: Project, arguments: Namespace) -> Project:
    """With the figure, the view and the sweep that the options choose for its web page."""
    layout = project.layout.suited_to(project.experiment.data.form)
    edits = edits_of(arguments, layout, is_animation=False)
    if arguments.sweep:
        sweep = _sweep(arguments.sweep, project.experiment)
        edits = replace(edits, sweep=(sweep.key, str(sweep.first), str(sweep.last)))
    if arguments.view not in (None, ALL):
        Page.of(project.context(), layout, replace(edits, panels=()))  # refuses a wrong view
        panes = tuple(dict.fromkeys((arguments.view, *layout.panes)))[: len(layout.panes)]
        layout = replace(layout, panes=panes, maximised=0, closed=())
    return replace(project, layout=replace(layout, figure=edits))


def _export_handout(arguments: Namespace) -> None:
    from kvis.export.handout import save_handout
    from kvis.export.slides import save_slides

    out, options = arguments.out, (*FIGURE_OPTIONS, "animate", "sweep", "transparent")
    if out.suffix.lower() != ".pdf" or any(is_given(arguments, option) for option in options):
        raise KvisError("A lesson exports as a handout: give a name that ends in .pdf, alone.")
    check_folder(out)
    save = save_slides if arguments.slides else save_handout
    steps = save(LESSON.read(arguments.project), out, arguments.device)
    say(with_progress(steps, f"writing {out}"))


def _check_options(arguments: Namespace, suffix: str) -> None:
    out = arguments.out
    if arguments.slides:
        raise KvisError("--slides is for a lesson. A project's figure takes --size slide.")
    for option in ("animate", "sweep"):
        if getattr(arguments, option) and suffix not in files.ANIMATIONS:
            raise KvisError(f"--{option} needs a name that ends in {', '.join(files.ANIMATIONS)}.")
    if (arguments.view or arguments.size) and suffix not in _PICTURES:
        raise KvisError(f"--view and --size are for figures and animations, not for {out.name}.")
    for option in FIGURE_OPTIONS:
        if is_given(arguments, option) and suffix not in _PICTURES:
            raise KvisError(f"--{option} is for figures and animations, not for {out.name}.")
    if arguments.panels and suffix not in files.FIGURES:
        raise KvisError(f"--panels needs a name that ends in {', '.join(files.FIGURES)}.")
    if arguments.transparent and suffix not in (clear := (*files.FIGURES, ".webp")):
        raise KvisError(f"--transparent needs a name that ends in {', '.join(clear)}.")


def _sweep(text: str, experiment: Experiment) -> storyboard.Sweep:
    match, known = re.fullmatch(r"(\w+)=([^:]+):([^:]+)", text), storyboard.sweepable(experiment)
    if not match or match[1] not in known:
        keys = ", ".join(known)
        raise KvisError(f"--sweep takes KEY=FIRST:LAST with a key among {keys}; not {text!r}.")
    key, *ends = match.groups()
    first, last = (parse(key, known[key].kind, end) for end in ends)
    if isinstance(first, str) or isinstance(last, str) or first == last:
        raise KvisError(f"--sweep needs two different numbers, not {text!r}.")
    return storyboard.Sweep(key, first, last)


def _usual_animation(page: Page) -> str:
    if "game" in page.boxes:
        return "play"
    has_space = not page.context.fitted or page.context.fitted.has_space
    if "lift" in page.boxes and page.context.data.has_coordinates and has_space:
        return "lift"
    has_scene = any(plot.is_scene and plot.name in page.boxes for plot in PLOTS)
    return "turn" if has_scene else "training"


def _check_views(page: Page, source: Path) -> None:
    """Warn of views that have nothing to show, and refuse to export if all are empty."""
    from kvis.export.figure import make_panel

    pages = [replace(page, context=cell.context) for cell in page.cells] or [page]
    hints = [(view, make_panel(each, view).picture.hint) for each in pages for view in page.boxes]
    nothing = f"has nothing to show of {source.name}"
    empty = [f"The view {view} {nothing}. {hint}" for view, hint in hints if hint]
    if len(empty) == len(hints):
        raise KvisError(empty[0])
    warn(list(dict.fromkeys(empty)))


def _picture(project: Project, arguments: Namespace) -> Steps[str]:
    """Trains what the figure or animation needs, and returns the steps that write it."""
    from kvis.export.animation import save_animation
    from kvis.export.figure import save_figure

    out, device = arguments.out, arguments.device
    is_animation = out.suffix.lower() in files.ANIMATIONS
    layout = project.layout.suited_to(project.experiment.data.form)
    edits = edits_of(arguments, layout, is_animation=is_animation)
    if edits.panels:  # a wrong view or value is refused before anything trains
        Page.of(project.context(), layout, edits)
        versions(project.experiment, edits.panels)
    project = with_progress(project.with_model(device), "training")
    views = layout.boxes(layout.size) if edits.view == ALL else [edits.view]
    project = with_progress(project.with_findings(views), "running the study")
    page = Page.of(project.context(), project.layout, edits)
    page = replace(page, size=size_in_pixels(arguments) or page.size)
    if edits.panels:
        training = trained_cells(versions(project.experiment, edits.panels), page.context, device)
        page = replace(page, cells=with_progress(training, "training the panels"))
    _check_views(page, arguments.project)
    if not is_animation:
        return save_figure(page, out)
    motion: str | storyboard.Sweep = edits.motion or _usual_animation(page)
    if motion == "sweep":
        motion = _sweep(arguments.sweep or "{}={}:{}".format(*edits.sweep), project.experiment)
    return save_animation(page, storyboard.plan(page, project.experiment, motion, (), device), out)
