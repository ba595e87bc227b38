"""`kvis export`."""

import re
from argparse import Namespace
from pathlib import Path

from kvis.cli.arguments import check_folder
from kvis.cli.progress import say, with_progress
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, at_once
from kvis.export import files, films, formats
from kvis.export.page import ALL, Page, Size, like_screen
from kvis.lab.projects import Project, read_project
from kvis.plots import PLOTS

_WRITERS = (
    dict.fromkeys(formats.DATA, files.save_data)
    | dict.fromkeys(formats.MODELS, files.save_libsvm_model)
    | dict.fromkeys(formats.SCRIPTS, files.save_script)
)


def export(arguments: Namespace) -> None:
    out: Path = arguments.out
    pictures = formats.FIGURES | formats.FILMS
    suffix = formats.suffix_among(pictures | formats.DATA | formats.MODELS | formats.SCRIPTS, out)
    if arguments.animate and suffix not in formats.FILMS:
        raise KvisError(f"--animate needs a name that ends in {', '.join(formats.FILMS)}.")
    if (arguments.view or arguments.size) and suffix not in pictures:
        raise KvisError(f"--view and --size are for figures and animations, not for {out.name}.")
    check_folder(out)
    size = None if arguments.size is None else _size(arguments.size)
    project = read_project(arguments.project)
    if suffix not in formats.DATA:
        project = with_progress(project.with_model(), "training")
    if suffix in _WRITERS:
        steps = _WRITERS[suffix](project.experiment, out)
    else:
        view = arguments.view or ALL
        size = size or like_screen(project.layout, view, 1 if suffix in formats.FILMS else 2)
        page = Page(project.subject(), project.layout, view, size)
        steps = _pictured(page, project, arguments.animate, out)
    say(with_progress(steps, f"writing {out}"))


def _size(text: str) -> Size:
    match = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text.strip())
    if not match:
        raise KvisError(f"--size takes WxH in pixels, such as 1920x1080, not {text!r}.")
    return Size((int(match[1]), int(match[2])))


def _pictured(page: Page, project: Project, animate: str | None, out: Path) -> Steps[str]:
    from kvis.export.animation import save_film
    from kvis.export.figure import save_figure

    if out.suffix.lower() in formats.FIGURES:
        return save_figure(page, out)
    has_scene = any(plot.is_scene and plot.name in page.boxes for plot in PLOTS)
    animate = animate or ("lift" if "lift" in page.boxes else "turn" if has_scene else "training")
    if animate == "training":
        return save_film(page, films.training_film(page, project.experiment), out)
    plan = films.lift_film if animate == "lift" else films.turn_film
    return save_film(page, at_once(lambda: plan(page)), out)
