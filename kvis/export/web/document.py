"""The HTML of a page: its text, the places for its panes, its scripts and its data."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

from kvis import __version__
from kvis.core.files import asset
from kvis.core.palette import DARK, LIGHT, Theme
from kvis.export.web.markup import direction, inline, prose, text
from kvis.export.web.panes import Pane
from kvis.export.web.store import Json, Packed, data_address
from kvis.lessons import course
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.tasks import HEADINGS, Task

_SCRIPTS = "store", "tips", "flat", "traces", "scene", "overlay", "pane", "task", "step", "page"
_FOOTER = (
    '<footer><a id="back" class="button">Back</a><span id="count"></span>'
    '<a id="next" class="button main">Next</a></footer>'
)
_NEEDS_APP = "This task needs the kvis app: a web page cannot change the data or train a model."
_WITHHELD = "This lesson's answers are withheld. Answer in the kvis app, which saves your answers."


def lesson_page(lesson: Lesson, sections: Sequence[str], data: Packed, theme: str) -> bytes:
    links = "".join(
        f'<a href="#step-{number}" title="{number}. {text(step.title)}"></a>'
        for number, step in enumerate(lesson.steps, 1)
    )
    heading = f"<h1{direction(lesson.title)}>{inline(lesson.title)}</h1>"
    header = f'{heading}<nav aria-label="Steps">{links}</nav>'
    return _page(lesson.title, header, f"<main>{''.join(sections)}</main>{_FOOTER}", data, theme)


def project_page(
    title: str, caption: str, panes: Sequence[Pane], data: Packed, theme: str
) -> bytes:
    """The page names the model itself, under the caption, as the sliders change it."""
    own = f"<p{direction(caption)}>{text(caption)}</p>" if caption else ""
    section = _section(
        1, "step project", f'<div class="words">{own}<p class="model"></p></div>', panes
    )
    header = f"<h1{direction(title)}>{text(title)}</h1>"
    return _page(title, header, f"<main>{section}</main>", data, theme)


def step_section(number: int, step: Step, panes: Sequence[Pane], data: Json | None) -> str:
    words = f'<h2 tabindex="-1"{direction(step.title)}>{inline(step.title)}</h2>{prose(step.text)}'
    if step.has_timeline:
        events = (
            f"<li><b>{event.year}</b><span>{text(event.result)}"
            f"<em>{text(event.authors)}</em></span></li>"
            for event in course.milestones()
        )
        words += f'<ol class="timeline">{"".join(events)}</ol>'
    if step.picture:
        kind = "png" if step.picture.startswith(b"\x89PNG") else "jpeg"
        words += f'<img alt="The picture of this step" src="{data_address(kind, step.picture)}">'
    side = f'<div class="words">{words}</div>{_task(step.task, data) if step.task else ""}'
    return _section(number, "step" if panes else "step reading", side, panes)


def _section(number: int, kind: str, side: str, panes: Sequence[Pane]) -> str:
    return (
        f'<section class="{kind}" id="step-{number}"><div class="side">{side}'
        f'<div class="controls"></div><dl class="results"></dl></div>{_stage(panes)}</section>'
    )


def _stage(panes: Sequence[Pane]) -> str:
    """The scripts fill each pane. Its size tells the styles what shape its picture has."""
    columns = [[pane for pane in panes if pane.column == side] for side in (0, 1)]
    if not (columns := [column for column in columns if column]):
        return ""
    markup = "".join(
        f'<div class="column" style="flex-grow:{column[0].size[0]:.0f}">'
        + "".join(
            f'<figure class="pane" data-index="{panes.index(pane)}" data-view="{pane.view}" '
            f'style="--width:{pane.size[0]:.0f};--height:{pane.size[1]:.0f}"></figure>'
            for pane in column
        )
        + "</div>"
        for column in columns
    )
    return f'<div class="stage" style="--rows:{max(map(len, columns))}">{markup}</div>'


def _task(task: Task, data: Json | None) -> str:
    """What marks a reply is in its attributes. A withheld task has nothing to put there."""
    kind, solution, reply, marking = task.kind, data and data["solution"], "", ""
    if task.withheld and kind != "think":
        choices = "".join(f"<li{direction(one)}>{inline(one)}</li>" for one in task.choices)
        reply = f'<ul>{choices}</ul><p class="where">{_WITHHELD}</p>'
    elif kind == "do":
        reply = f'<p class="where">{_where(solution) if solution else _NEEDS_APP}</p>'
    elif kind == "choice":
        marking = f' data-right="{task.right}"'
        reply = "".join(
            f'<button class="choice"{direction(choice)}><span>{inline(choice)}</span></button>'
            for choice in task.choices
        )
    elif kind == "number":
        marking = f' data-number="{task.number!r}" data-within="{task.within!r}"'
        reply = (
            '<div class="entry"><input aria-label="Your number" placeholder="Your number" '
            'autocomplete="off" maxlength="60"><button class="button">Check</button></div>'
        )
    elif kind == "written":
        reply = '<textarea aria-label="Your answer" placeholder="Your answer" dir="auto">'
        reply += "</textarea>"
    answer = ""
    if task.solution or solution:
        summary = "Compare with the solution" if kind == "written" else "Show the solution"
        answer = f"<details><summary>{summary}</summary>{prose(task.solution)}</details>"
    return (
        f'<div class="task"{marking}><h3>{HEADINGS[kind]}</h3>{prose(task.text)}'
        f'{reply}<p class="verdict" role="status"></p>{answer}</div>'
    )


def _where(solution: Json) -> str:
    names = " and ".join(f"<strong>{text(label)}</strong>" for label in solution["moved"])
    means = f"{names} below" if names else "the slider under the 3D view"
    return f"You can do this here, with {means}."


def _colours(theme: Theme) -> str:
    named = ((field.name, getattr(theme, field.name)) for field in fields(theme))
    colours = ((name, value) for name, value in named if str(value).startswith("#"))
    return "".join(f"--{name.replace('_', '-')}:{value};" for name, value in colours)


def _plotly() -> str:
    """plotly.js, which comes with the Python package. Nothing else of that package is used."""
    spec = find_spec("plotly")
    assert spec
    folder = next(iter(spec.submodule_search_locations or ()))
    return Path(folder, "package_data", "plotly.min.js").read_text(encoding="utf-8")


def _resource(name: str) -> str:
    return asset(f"web/{name}").read_text(encoding="utf-8")


def _page(title: str, header: str, body: str, data: Packed, theme: str) -> bytes:
    own = "".join(_resource(f"{name}.js") for name in _SCRIPTS)
    scripts = _plotly(), f'"use strict";(() => {{\n{own}}})();'
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    # No connection of any kind, and no script but these two.
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data: blob:; "
        "style-src 'unsafe-inline'; script-src "
        + " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    )
    icon = data_address("svg+xml", asset("icon.svg").read_bytes())
    listing, packed = data
    return f"""<!DOCTYPE html>
<html data-opens-in="{theme}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="kvis {__version__}">
<title>{text(title)}</title>
<link rel="icon" href="{icon}">
<style>
:root {{ color-scheme: light; {_colours(LIGHT)} }}
:root[data-theme="dark"] {{ color-scheme: dark; {_colours(DARK)} }}
{_resource("page.css")}</style>
</head>
<body>
<header>{header}<button id="theme" class="icon" title="Light or dark"></button></header>
<p id="notice">The pictures appear once this page's scripts have run.</p>
{body}
<div id="tip" role="tooltip" hidden></div>
<script type="application/json" id="parts">{listing}</script>
<script type="text/plain" id="packed">{packed}</script>
<script>{scripts[0]}</script>
<script>{scripts[1]}</script>
</body>
</html>
""".encode()
