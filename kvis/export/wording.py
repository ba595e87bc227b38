"""A figure's title and caption, and the user's own names for axes and classes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from kvis.export.page import ALL, OF_OTHER_MODELS, Page
from kvis.plots import PLOTS, Plot
from kvis.plots.context import PlotContext
from kvis.plots.description import default_caption, in_a_sentence, model_name
from kvis.plots.hiding import HIDEABLE, switched
from kvis.plots.marks import Charts, Grid, Map, Picture, Scene
from kvis.project.figure import TITLE, FigureStyle
from kvis.studies.overview import METHODS, Overview

_OF_INPUTS = ALL, "input", "input-3d"


def plot_named(view: str) -> Plot:
    return next(plot for plot in PLOTS if plot.name == view)


def restyled(context: PlotContext, style: FigureStyle) -> PlotContext:
    """With the style's names for classes, and its marks switched on or off."""
    hidden, data = context.viewpoint.hidden, context.data
    for on in (True, False):
        kinds = (kind for kind in HIDEABLE if style.marks.get(kind) is on)
        hidden = switched(hidden, kinds, on=on)
    classes = tuple(style.class_names.get(name, "").strip() or name for name in data.classes)
    if classes != data.classes and data.has_rows:
        data = replace(data, classes=classes)
    pinned = context.pinned and replace(context.pinned, data=data)
    viewpoint = replace(context.viewpoint, hidden=hidden)
    return replace(context, data=data, viewpoint=viewpoint, pinned=pinned)


def axis_names(picture: Picture) -> tuple[str, ...]:
    """Those that the user can change."""
    names: Iterable[str] = ()
    if isinstance(picture, Charts):
        names = picture.across, *(chart.title for chart in picture.charts)
    elif isinstance(picture, Map | Scene | Grid):
        origin = picture.origin if isinstance(picture, Scene) else None
        names = *picture.axes, *(origin.axes if origin else ())
    return tuple(dict.fromkeys(filter(None, names)))


def renamed(picture: Picture, names: Mapping[str, str]) -> Picture:
    def name(old: str) -> str:
        return names.get(old, "").strip() or old

    if not names:
        return picture
    if isinstance(picture, Charts):
        charts = tuple(replace(chart, title=name(chart.title)) for chart in picture.charts)
        return replace(picture, across=name(picture.across), charts=charts)
    if isinstance(picture, Scene) and picture.origin:
        origin = replace(picture.origin, axes=tuple(map(name, picture.origin.axes)))
        picture = replace(picture, origin=origin)
    if isinstance(picture, Map | Scene | Grid):
        return replace(picture, axes=tuple(map(name, picture.axes)))
    return picture


def usual_title(page: Page) -> str:
    """Of a picture of the model, it says what that is, such as "Soft-margin SVM"."""
    view = next(iter(page.boxes)) if len(page.boxes) == 1 else ALL
    contexts, task = [cell.context for cell in page.cells] or [page.context], page.context.data.task
    title = "" if view == ALL else plot_named(view).title_for(page.context.data.form)
    if view == Overview.name and (finding := page.context.findings.get(view)):
        assert isinstance(finding.study, Overview)
        return METHODS[finding.study.method]
    models = [context.settings for context in contexts if context.settings and context.fitted]
    if not models or view not in (*_OF_INPUTS, "lift", "surface"):  # the rest say what they are
        return title
    names = {model_name(model, task) for model in models}
    if len(names) > 1:  # soft and hard margins are both a support vector machine's
        names = {model.title for model in models}
    name = names.pop() if len(names) == 1 else "Models compared"
    pinned = page.context.pinned if any(v.startswith("pinned-") for v in page.boxes) else None
    if pinned and pinned.settings and (other := model_name(pinned.settings, task)) != name:
        return f"{name} against {in_a_sentence(other)}"
    return name if view in _OF_INPUTS else f"{name}: {in_a_sentence(title)}"


def lead_of(context: PlotContext, view: str, title: str = "") -> str:
    """How the view's caption starts. It does not repeat a name that the title begins with."""
    lead = "" if view in OF_OTHER_MODELS else default_caption(context)
    name, _, settings = lead.partition(", ")
    return settings if title.partition(": ")[0] == name else lead


def title_of(page: Page) -> str:
    assert page.edits
    is_shown = page.style.marks.get(TITLE, True)
    return page.edits.titles.get(page.view, usual_title(page)) if is_shown else ""


def own_caption_of(page: Page) -> str | None:
    """The user's, which is empty if the caption is hidden; None if it is the usual one."""
    assert page.edits
    is_shown = page.style.marks.get("caption", page.context.shows("caption"))
    return page.edits.captions.get(page.view) if is_shown else ""
