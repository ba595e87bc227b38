"""Layouts and examples, from `resources/layouts.toml`: a model and panes that make one point."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from kvis.core.arrays import Array
from kvis.core.files import asset
from kvis.data.scaling import Scaler
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.lessons.setups import Table, experiment_of, layout_of, with_model_of
from kvis.project import Project

_MOST_POINTS = 200
_GAMMAS = 1e-12, 1e12


@dataclass(frozen=True, eq=False)
class NamedLayout:
    """Its table has the keys of a lesson's setup and of its step, and a `pin` is a setup."""

    name: str
    table: Table

    @property
    def title(self) -> str:
        return self.table["title"]

    @property
    def help(self) -> str:
        return self.table["help"]

    @property
    def takes(self) -> list[str]:
        return self.table.get("takes", [])

    @property
    def summary(self) -> str:
        return self.table.get("example", "")

    @property
    def other_names(self) -> str:
        return self.table.get("words", "")

    def picture(self, theme: str) -> Path:
        return asset("examples") / f"{self.name}-{theme}.png"

    def suits(self, experiment: Experiment) -> bool:
        return _is_preset(experiment) or experiment.data.form in self.takes

    def with_own_data(self) -> Project:
        return self._project(experiment_of(self.table), with_model_of)

    def applied(self, experiment: Experiment) -> Project:
        """The user's own data stays. A preset gives way to the one that shows the point best."""
        if _is_preset(experiment):
            return self.with_own_data()
        experiment, set_up = self._scaled(experiment), self._on_users_data
        if "model" in self.table and not self.table.get("keeps_model"):
            experiment = set_up(self.table, experiment)
        elif self.table.get("model") == experiment.model.name:
            values = self.table.get("set", {})
            experiment = experiment.with_model(replace(experiment.model, **values))
        return self._project(experiment, set_up)

    def _project(
        self, experiment: Experiment, set_up: Callable[[Table, Experiment], Experiment]
    ) -> Project:
        pin = Pin(set_up(self.table["pin"], experiment)) if "pin" in self.table else None
        return Project(experiment, replace(layout_of(self.table, experiment), pin=pin))

    def _scaled(self, experiment: Experiment) -> Experiment:
        """A network saturates on columns of thousands, and a small table is opened unscaled."""
        is_raw = experiment.preparation.scale == "none" and not experiment.is_drawing
        if not (is_raw and self.table.get("standardise")):
            return experiment
        return replace(experiment, preparation=replace(experiment.preparation, scale="standard"))

    def _on_users_data(self, setup: Table, experiment: Experiment) -> Experiment:
        """A γ gives way to the one that is as flexible here as it is on the layout's preset."""
        values = setup.get("set", {})
        if "gamma" in values and len(distances := _squared_distances(experiment)):
            usual = _squared_distances(experiment_of(self.table))
            gamma = _gamma_with_mean(np.exp(-values["gamma"] * usual).mean(), distances)
            setup = setup | {"set": values | {"gamma": gamma}}
        return with_model_of(setup, experiment)


def _squared_distances(experiment: Experiment) -> Array:
    """Between different places among some training points, as the model receives them."""
    from scipy.spatial.distance import pdist

    if experiment.obstacle:
        return np.zeros(0)
    X = experiment.data.X[experiment.data.sample(_MOST_POINTS, ~experiment.held_out)]
    found = pdist(Scaler.fit(experiment.preparation.scale, X)(X), "sqeuclidean")
    return found[np.isfinite(found) & (found > 0)]


def _gamma_with_mean(wanted: float, squared_distances: Array) -> float:
    """The γ, to two digits, at which the mean of exp(−γd²) is nearest the wanted one."""
    gammas = np.clip(np.geomspace(1e-3, 1e3, 61) / np.median(squared_distances), *_GAMMAS)
    means = np.array([np.exp(-gamma * squared_distances).mean() for gamma in gammas])
    return float(f"{gammas[np.abs(means - wanted).argmin()]:.2g}")


def _is_preset(experiment: Experiment) -> bool:
    return bool(experiment.recipe) and not experiment.touched


@cache
def _all() -> tuple[NamedLayout, ...]:
    tables = tomllib.loads(asset("layouts.toml").read_text(encoding="utf-8"))
    return tuple(NamedLayout(name, table) for name, table in tables.items())


def named_layouts() -> list[NamedLayout]:
    """Those of View ▸ Layouts, which also take the user's data."""
    return [one for one in _all() if one.takes]


def examples() -> list[NamedLayout]:
    """Those of the gallery."""
    return [one for one in _all() if one.summary]
