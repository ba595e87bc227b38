"""`kvis export`."""

import re
from argparse import Namespace
from pathlib import Path

from kvis.cli.arguments import check_folder
from kvis.cli.progress import say, warn, with_progress
from kvis.core.errors import KvisError
from kvis.core.palette import DARK, LIGHT
from kvis.core.settings import parse
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.export import files, storyboard
from kvis.export.page import ALL, SIZES, Page, Size, like_screen
from kvis.lessons.lesson import LESSON
from kvis.models.svm.libsvm import check_fits_file
from kvis.plots import PLOTS
from kvis.project import Project, read_project

_WRITERS = (
    dict.fromkeys(files.DATA, ("data", files.save_data))
    | dict.fromkeys(files.MODELS, ("model", files.save_libsvm_model))
    | dict.fromkeys(files.SCRIPTS, ("script", files.save_script))
)
_PICTURES = files.FIGURES | files.ANIMATIONS
_NAMED_SIZES = dict(zip(("slide", "column", "page"), SIZES.values(), strict=True))


def export(arguments: Namespace) -> None:
    out: Path = arguments.out
    if LESSON.names(arguments.project):
        _export_handout(arguments)
        return
    others = files.DATA | files.MODELS | files.NETWORKS | files.SCRIPTS
    suffix = files.suffix_among(_PICTURES | others, out)
    _check_options(arguments, suffix)
    check_folder(out)
    size = None if arguments.size is None else _size(arguments.size)
    project = read_project(arguments.project)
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
    elif suffix in files.NETWORKS:
        from kvis.export.onnx import save_onnx

        steps = save_onnx(project.experiment.as_trained(), out)
    else:
        view = arguments.view or ALL
        size = size or like_screen(project.layout, view, 1 if suffix in files.ANIMATIONS else 2)
        theme = DARK if arguments.theme == "dark" else LIGHT
        views = project.layout.boxes(project.layout.size) if view == ALL else [view]
        project = with_progress(project.with_findings(views), "running the study")
        page = Page(project.context(), project.layout, view, size, theme, arguments.transparent)
        steps = _figure_or_animation(page, project, arguments)
    say(with_progress(steps, f"writing {out}"))


def _export_handout(arguments: Namespace) -> None:
    from kvis.export.handout import save_handout

    out, options = arguments.out, ("view", "size", "animate", "sweep", "theme", "transparent")
    if out.suffix.lower() != ".pdf" or any(getattr(arguments, option) for option in options):
        raise KvisError("A lesson exports as a handout: give a name that ends in .pdf, alone.")
    check_folder(out)
    steps = save_handout(LESSON.read(arguments.project), out, arguments.device)
    say(with_progress(steps, f"writing {out}"))


def _check_options(arguments: Namespace, suffix: str) -> None:
    out = arguments.out
    for option in ("animate", "sweep"):
        if getattr(arguments, option) and suffix not in files.ANIMATIONS:
            raise KvisError(f"--{option} needs a name that ends in {', '.join(files.ANIMATIONS)}.")
    if (arguments.view or arguments.size) and suffix not in _PICTURES:
        raise KvisError(f"--view and --size are for figures and animations, not for {out.name}.")
    if arguments.theme and suffix not in _PICTURES:
        raise KvisError(f"--theme is for figures and animations, not for {out.name}.")
    if arguments.transparent and suffix not in (clear := (*files.FIGURES, ".webp")):
        raise KvisError(f"--transparent needs a name that ends in {', '.join(clear)}.")


def _size(text: str) -> Size:
    if text in _NAMED_SIZES:
        return _NAMED_SIZES[text]
    match = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text.strip())
    if not match:
        names = ", ".join(_NAMED_SIZES)
        raise KvisError(f"--size takes WxH in pixels, such as 1920x1080, or {names}; not {text!r}.")
    return Size((int(match[1]), int(match[2])))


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

    hints = {view: make_panel(page, view).picture.hint for view in page.boxes}
    nothing = f"has nothing to show of {source.name}"
    empty = [f"The view {view} {nothing}. {hint}" for view, hint in hints.items() if hint]
    if len(empty) == len(hints):
        raise KvisError(empty[0])
    warn(empty)


def _figure_or_animation(page: Page, project: Project, arguments: Namespace) -> Steps[str]:
    from kvis.export.animation import save_animation
    from kvis.export.figure import save_figure

    out, animate = arguments.out, arguments.animate
    _check_views(page, arguments.project)
    if out.suffix.lower() in files.FIGURES:
        return save_figure(page, out)
    animate = animate or _usual_animation(page)
    sweep = _sweep(arguments.sweep, project.experiment) if arguments.sweep else None
    planning = storyboard.plan(page, project.experiment, sweep or animate, (), arguments.device)
    return save_animation(page, planning, out)
