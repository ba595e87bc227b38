"""What a task can measure in the window. The measures' names are part of the file format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.settings import Declaration, Settings
from kvis.core.steps import finish
from kvis.data.dataset import TaskName
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.engine.messages import Snapshot
from kvis.kernels import ExplicitMap, Formula, Linear
from kvis.models.contracts import Fact
from kvis.models.settings import ModelSettings
from kvis.plots.context import MOST_GRAM_ROWS
from kvis.plots.findings import is_stale
from kvis.plots.novelty.ranking import oddness_of
from kvis.plots.theory.maps import Maps
from kvis.plots.threshold import probability_at
from kvis.project.layout import Layout

Value = float | str
SETTING, FACT = "setting:", "fact:"


@dataclass(frozen=True, eq=False)
class Situation:
    """What a task is checked against: the state of the window now."""

    start: Experiment  # as the step began
    snapshot: Snapshot
    layout: Layout

    @property
    def has_points(self) -> bool:
        return self.snapshot.experiment.data.has_coordinates

    @property
    def facts(self) -> tuple[Fact, ...]:
        """None until a solver converges, or Reset would solve a task like "few support vectors"."""
        snapshot = self.snapshot
        settings = snapshot.settings or snapshot.experiment.model
        on_its_way = settings.is_solver and not snapshot.progress.is_complete
        return () if on_its_way else snapshot.facts

    @property
    def settings(self) -> dict[str, tuple[Declaration, object]]:
        """The shown model's settings, so a change that waits for Train does not count yet."""
        snapshot = self.snapshot
        experiment = snapshot.experiment
        model = snapshot.settings or experiment.model
        studies = (finding.study for finding in self.layout.findings.values())
        groups = *studies, experiment.preparation, experiment.recipe, model
        return {
            key_of(group, key): (declaration, value.name if isinstance(value, Settings) else value)
            for group in filter(None, groups)
            for key, declaration, value in group.entries()
            if isinstance(value, Settings | int | float | str)
        }

    def measure(self, name: str) -> Value | None:
        if name.startswith(FACT):
            return next((fact.value for fact in self.facts if FACT + fact.key == name), None)
        if name.startswith(SETTING):
            value = self.settings.get(name.removeprefix(SETTING), (None, None))[1]
            return value if isinstance(value, int | float | str) else None
        return MEASURES[name][1](self)

    def titles(self) -> dict[str, str]:
        """The measures to offer an author."""
        return (
            {name: title for name, (title, _) in MEASURES.items()}
            | {FACT + fact.key: fact.label for fact in self.facts}
            | {SETTING + key: f"Setting: {d.label}" for key, (d, _) in self.settings.items()}
        )


def key_of(group: Settings, key: str) -> str:
    """A setting's name in a lesson, where a preset and a model can both have a seed or a noise."""
    if key == "noise" and isinstance(group, ModelSettings):
        return "noise_variance"
    return "preset_seed" if key == "seed" and isinstance(group, Recipe) else key


def _yes(answer: object) -> str:
    return "yes" if answer else "no"


def _separable(situation: Situation) -> Value | None:
    """Whether a hard-margin linear SVM exists for every pair of classes."""
    from kvis.models.svm.separation import widest_margin  # which loads numba

    data = situation.snapshot.experiment.data
    if not situation.has_points or len(np.unique(data.y)) < 2:
        return None
    X = data.X - data.X.mean(axis=0)
    X /= np.where(X.any(axis=0), np.abs(X).max(axis=0), 1)
    for pair in combinations(np.unique(data.y), 2):
        rows = np.isin(data.y, pair)
        signs = np.where(data.y[rows] == pair[1], 1.0, -1.0)
        if finish(widest_margin(Linear(), X[rows], signs)) is None:
            return "no"
    return "yes"


def _changed(situation: Situation) -> Value | None:
    """How many points were moved, relabelled, added or removed since the step began."""
    old, new = situation.start.data, situation.snapshot.experiment.data
    if not situation.has_points or old.origin != new.origin:
        return None
    kept, before, after = np.intersect1d(old.ids, new.ids, return_indices=True)
    altered = (old.X[before] != new.X[after]).any(axis=1)
    altered |= old.targets[before] != new.targets[after]
    return int(altered.sum()) + len(old) + len(new) - 2 * len(kept)


def _metric(task: TaskName, situation: Situation, *, held_out: bool = False) -> float | None:
    """The task's own measure of a fit, in per cent if it is a share. None for another task."""
    snapshot = situation.snapshot
    score, own = snapshot.held_out if held_out else snapshot.training, snapshot.experiment.task
    if not score or own.name != task:
        return None
    return score.metric * (100 if own.is_metric_a_share else 1)


def _errors(situation: Situation) -> Value | None:
    accuracy, held_out = _metric("classify", situation), situation.snapshot.experiment.held_out
    return None if accuracy is None else round((1 - accuracy / 100) * int((~held_out).sum()))


def _oddest_is_new(situation: Situation) -> Value | None:
    context = situation.snapshot.context
    if not (context and context.fitted and context.data.form == "unlabelled points"):
        return None
    oddness = oddness_of(context, context.shown, context.scores[0])
    oddest = context.data.ids[context.shown[oddness.argmax()]]
    return _yes(oddest not in situation.start.data.ids)


def _recall(situation: Situation) -> Value | None:
    context = situation.snapshot.context
    if not (situation.has_points and context and context.fitted and len(context.labels) == 2):
        return None
    rows = context.examined[context.data.y[context.examined] == context.labels[1]]
    found = context.fitted.predict(context.data.X[rows]) == context.labels[1]
    return 100 * float(found.mean()) if len(rows) else None


def _threshold_probability(situation: Situation) -> Value | None:
    fitted = situation.snapshot.fitted
    chance = probability_at(fitted, fitted.threshold) if fitted and fitted.has_two_classes else None
    return None if chance is None else round(100 * chance, 6)


def _probe(situation: Situation) -> Value | None:
    context, probe = situation.snapshot.context, situation.layout.viewpoint.probe
    if not (situation.has_points and context and context.fitted and probe):
        return None
    scores = context.fitted.scores(np.array([probe]))
    f = context.fitted.classifier.between(scores, *context.pair) if context.pair else scores
    return float(f.item())


def _mercer(situation: Situation) -> Value | None:
    context = situation.snapshot.context
    if not (situation.has_points and context and context.fitted and context.fitted.has_space):
        return None
    return _yes(not context.gram[2].fails)


def _two_maps(situation: Situation) -> Value | None:
    """Whether both typed maps give the kernel, ⟨φ(s), φ(t)⟩ = k(s, t), and differ."""
    data = situation.snapshot.experiment.data
    if not situation.has_points or len(data) < 2:
        return None
    maps = Maps.of(situation.layout.viewpoint.maps, len(data.features))
    X = data.X[data.sample(MOST_GRAM_ROWS)]
    try:
        gram = Formula(maps.kernel).resolved(X)(X, X)
        first, second = (ExplicitMap(phi).resolved(X).lift(X) for phi in (maps.first, maps.second))
    except KvisError:
        return None
    error = max(np.abs(lifted @ lifted.T - gram).max() for lifted in (first, second))
    are_one = first.shape == second.shape and np.allclose(first, second)
    return _yes(error < 1e-9 * (np.abs(gram).max() or 1) and not are_one)


def _resampled_error(situation: Situation) -> Value | None:
    context, finding = situation.snapshot.context, situation.layout.findings.get("bias-variance")
    if not (context and finding and finding.share == 1) or is_stale(context, finding):
        return None
    return float(finding.arrays["parts"][0].sum()) * (100 if context.task.is_metric_a_share else 1)


def _steps(situation: Situation) -> Value | None:
    return situation.snapshot.progress.step if situation.snapshot.fitted else None


def _has_ended(situation: Situation) -> Value:
    return _yes(situation.snapshot.progress.is_complete)


def _best_score(situation: Situation) -> Value | None:
    return max(situation.layout.viewpoint.scores, default=None)


MEASURES: dict[str, tuple[str, Callable[[Situation], Value | None]]] = {
    "separable": ("A line separates the classes", _separable),
    "points": ("Points or images", lambda now: len(now.snapshot.experiment.data)),
    "changed": ("Points moved, added or removed", _changed),
    "training_errors": ("Training errors", _errors),
    "training_accuracy": ("Training accuracy, %", partial(_metric, "classify")),
    "held_out_accuracy": ("Held-out accuracy, %", partial(_metric, "classify", held_out=True)),
    "training_rmse": ("Training RMSE", partial(_metric, "regress")),
    "held_out_rmse": ("Held-out RMSE", partial(_metric, "regress", held_out=True)),
    "training_outside": ("Training points outside, %", partial(_metric, "novelty")),
    "held_out_outside": ("Held-out points outside, %", partial(_metric, "novelty", held_out=True)),
    "oddest_is_new": ("The oddest point was added in this step", _oddest_is_new),
    "recall": ("Recall of the second class, %", _recall),
    "threshold_probability": ("Probability at the threshold, %", _threshold_probability),
    "model": ("Model", lambda now: now.snapshot.experiment.model.name),
    "steps": ("Steps of training", _steps),
    "ended": ("Training has ended", _has_ended),
    "probe": ("f at the probe", _probe),
    "mercer": ("Mercer's test passes", _mercer),
    "two_maps": ("Two different maps give the kernel", _two_maps),
    "resampled_error": ("Test error in Bias and variance", _resampled_error),
    "feature_count": (
        "Features picked in Double descent",
        lambda now: now.layout.viewpoint.feature_count,
    ),
    "lifted": ("Share of the lift", lambda now: now.layout.lifted),
    "random_width": ("Width of the random networks", lambda now: now.layout.viewpoint.random_width),
    "games": ("Games that the student played", lambda now: len(now.layout.viewpoint.scores)),
    "best_score": ("The student's best score", _best_score),
}


def is_measure(name: str) -> bool:
    return name in MEASURES or name.startswith((FACT, SETTING))
