"""Data, a model and panes from a table of TOML, for the built-in lessons and the named layouts."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from kvis.core.settings import Settings
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.games import GAMES
from kvis.data.images.builtin import BUILT_IN
from kvis.data.presets import PRESETS, Recipe
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment
from kvis.models import MODELS
from kvis.plots import plots_for
from kvis.plots.extent import Extent
from kvis.plots.hiding import switched
from kvis.project.layout import Layout
from kvis.studies import STUDIES

Table = dict[str, Any]
Group = TypeVar("Group", bound=Settings)


def _with(settings: Group, values: Table) -> Group:
    changed, unused = settings.with_texts({key: str(value) for key, value in values.items()})
    assert not unused, unused
    return changed


def experiment_of(setup: Table) -> Experiment:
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
    preparation = _with(experiment.preparation, setup.get("prepare", {}))
    return with_model_of(setup, replace(experiment, preparation=preparation))


def with_model_of(setup: Table, experiment: Experiment) -> Experiment:
    kind = next(k for k in MODELS if k.name == setup.get("model", experiment.model.name))
    model = _with(experiment.default_model(kind), setup.get("set", {}))
    return replace(experiment, model=model).resolved()


def layout_of(entry: Table, experiment: Experiment) -> Layout:
    """`views` lists one or two columns of one or two views each.

    `hide` lists kinds of mark to switch off, and `show = ["net"]` switches the net on.
    """
    usual = Layout.first_for(experiment.data.form)
    left, right = entry["views"][0], entry["views"][1] if entry["views"][1:] else ()
    wanted = (*left, None)[:2] + (*right, None, None)[:2]
    others = (*usual.panes, *(plot.name for plot in plots_for(experiment.data.form)))
    spare = (name for name in dict.fromkeys(others) if name not in wanted)
    given = entry.get("look", {})
    look: Table = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    look |= {"extent": Extent(*look["extent"])} if "extent" in look else {}
    look |= {"pair": None} if look.get("pair") == "all" else {}
    hidden = switched(usual.viewpoint.hidden, entry.get("show", ()), on=True)
    look["hidden"] = switched(hidden, entry.get("hide", ()), on=False)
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
