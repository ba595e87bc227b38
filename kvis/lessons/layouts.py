"""Named layouts, from `resources/layouts.toml`: a model and panes that make one point together."""

import tomllib
from dataclasses import dataclass, replace
from functools import cache

from kvis.core.files import asset
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.lessons.setups import Table, experiment_of, layout_of, with_model_of
from kvis.project import Project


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

    def suits(self, experiment: Experiment) -> bool:
        return _is_example(experiment) or experiment.data.form in self.table["takes"]

    def applied(self, experiment: Experiment) -> Project:
        """The user's own data stays. A preset gives way to the one that shows the point best."""
        if _is_example(experiment):
            experiment = experiment_of(self.table)
        else:
            experiment = with_model_of(self.table, experiment)
        pin = Pin(with_model_of(self.table["pin"], experiment)) if "pin" in self.table else None
        return Project(experiment, replace(layout_of(self.table, experiment), pin=pin))


def _is_example(experiment: Experiment) -> bool:
    return bool(experiment.recipe) and not experiment.touched


@cache
def named_layouts() -> tuple[NamedLayout, ...]:
    tables = tomllib.loads(asset("layouts.toml").read_text(encoding="utf-8"))
    return tuple(NamedLayout(name, table) for name, table in tables.items())
