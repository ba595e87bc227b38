"""The built-in lessons and the timeline, from `resources/lessons`.

A step in their TOML names a preset or lists points, where a lesson file holds a whole project.
The TOML is internal to the course, and may change between versions.
"""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from kvis.core.files import asset
from kvis.core.settings import Settings
from kvis.core.steps import Steps, finish
from kvis.data.dataset import Dataset
from kvis.data.games import GAMES
from kvis.data.images.builtin import BUILT_IN
from kvis.data.presets import PRESETS, Recipe
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.lessons.lesson import Lesson, Step, task_of
from kvis.models import MODELS
from kvis.plots import plots_for
from kvis.plots.extent import Extent
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.studies import STUDIES

TALK = "talk"
Table = dict[str, Any]
Group = TypeVar("Group", bound=Settings)


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    summary: str
    part: str  # of the course
    number: int | None  # None for the talk


@dataclass(frozen=True)
class Milestone:
    year: int
    result: str
    authors: str
    lesson: str


@cache
def _source(name: str) -> Table:
    return tomllib.loads(asset(f"lessons/{name}.toml").read_text(encoding="utf-8"))


def contents() -> list[Entry]:
    listed = [(n, part["title"]) for part in _source("course")["parts"] for n in part["lessons"]]
    numbered = [(name, part, number) for number, (name, part) in enumerate(listed, 1)]
    return [
        Entry(name, _source(name)["title"], _source(name)["summary"], part, number)
        for name, part, number in (*numbered, (TALK, "A one-hour talk", None))
    ]


def milestones() -> list[Milestone]:
    return [Milestone(**entry) for entry in _source("course")["timeline"]]


def load_lesson(name: str) -> Steps[Lesson]:
    entries, steps = _source(name)["steps"], list[Step]()
    made: dict[tuple[str, str], Experiment] = {}
    for entry in entries:
        yield len(steps) / len(entries)
        home = name
        if "from" in entry:
            home, key = entry["from"].split("#")
            entry = next(step for step in _source(home)["steps"] if step["id"] == key) | entry
        for setup in filter(None, (entry.get("setup"), entry.get("pin"))):
            if (home, setup) not in made:
                made[home, setup] = _experiment(_source(home)["setups"][setup])
        steps.append(_step(entry, {s: e for (h, s), e in made.items() if h == home}))
    return Lesson(_source(name)["title"], tuple(steps))


def _unwrapped(text: str) -> str:
    """Join the source's wrapped lines, as a step's text has each paragraph on one line."""
    return re.sub(r"(?<=[^\n])(?<!\$\$)\n *(?!\n|- |\$\$)", " ", text.strip())


def _step(entry: Table, setups: dict[str, Experiment]) -> Step:
    project = task = None
    if "setup" in entry:
        experiment = setups[entry["setup"]]
        pin = Pin(setups[entry["pin"]]) if "pin" in entry else None
        project = Project(experiment, replace(_layout(entry, experiment), pin=pin))
    if asked := entry.get("task"):
        words = {key: _unwrapped(asked[key]) for key in ("text", "answer")}
        task = task_of({"when": []} | asked | words)
    text, controls = _unwrapped(entry["text"]), tuple(entry.get("controls", ()))
    options = {key: entry[key] for key in ("tool", "start") if key in entry}
    step = Step(entry["title"], text, project, controls, task=task or None, **options)
    return replace(step, has_timeline=entry.get("timeline", False))


def _with(settings: Group, values: Table) -> Group:
    changed, unused = settings.with_texts({key: str(value) for key, value in values.items()})
    assert not unused, unused
    return changed


def _experiment(setup: Table) -> Experiment:
    experiment, name = Experiment.opening(), setup.get("data")
    if name in PRESETS:
        experiment = experiment.with_recipe(_with(Recipe(name), setup.get("recipe", {})))
    elif name in GAMES:
        experiment = experiment.with_game(name)
    elif name in BUILT_IN:
        assert not BUILT_IN[name].download
        images = finish(BUILT_IN[name].load(name, 0))
        experiment = experiment.with_images(images.take(slice(setup.get("limit"))))
    elif name == "coin-flips":
        random = np.random.default_rng(setup["seed"])
        X = random.uniform(-1, 1, (setup["count"], 2))
        y = random.integers(2, size=len(X))
        experiment = Experiment(Dataset.of(X, y, features=("x₁", "x₂")), experiment.model)
    elif "values" in setup:
        x, values = np.array(setup["values"], float).T
        data = Dataset.of(x[:, None], np.zeros(len(x), int), features=("x",))
        data = ValueSet.over(replace(data, schema=replace(data.schema, label="y")), values)
        experiment = Experiment(data, experiment.model)
    else:
        groups = [np.array(places, float).reshape(len(places), -1) for places in setup["points"]]
        X, y = np.vstack(groups), np.repeat(range(len(groups)), [len(g) for g in groups])
        features = ("x",) if X.shape[1] == 1 else ("x₁", "x₂")
        experiment = Experiment(Dataset.of(X, y, features=features), experiment.model)
    kind = next(k for k in MODELS if k.name == setup.get("model", experiment.model.name))
    model = experiment.default_model(kind)
    preparation = _with(experiment.preparation, setup.get("prepare", {}))
    model = _with(model, setup.get("set", {}))
    return replace(experiment, model=model, preparation=preparation).resolved()


def _layout(entry: Table, experiment: Experiment) -> Layout:
    """`views` lists one or two columns of one or two views each."""
    usual = Layout.first_for(experiment.data.form)
    left, right = entry["views"][0], entry["views"][1] if entry["views"][1:] else ()
    wanted = (*left, None)[:2] + (*right, None, None)[:2]
    others = (*usual.panes, *(plot.name for plot in plots_for(experiment.data.form)))
    spare = (name for name in dict.fromkeys(others) if name not in wanted)
    given = entry.get("look", {})
    look: Table = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    look |= {"extent": Extent(*look["extent"])} if "extent" in look else {}
    look |= {"pair": None} if look.get("pair") == "all" else {}
    findings = {}
    for kind in (kind for kind in STUDIES if kind.name in entry.get("studies", ())):
        begun = next(_with(kind(), entry["studies"][kind.name]).run(experiment.study_input))
        findings[kind.name] = replace(begun, fingerprint="")  # out of date, so it runs when shown
    return replace(
        usual,
        panes=tuple(name or next(spare) for name in wanted),
        closed=tuple(place for place, name in enumerate(wanted) if name is None),
        splits=tuple(entry.get("splits", (0.5, 0.5, 0.5))),
        size=(1000, 620),
        cameras={v: replace(usual.camera(v), **c) for v, c in entry.get("cameras", {}).items()},
        lifted=entry.get("lifted", 1.0),
        viewpoint=replace(usual.viewpoint, **look),
        findings=findings,
    )
