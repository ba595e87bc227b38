"""`kvis fit`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from kvis.cli.arguments import check_folder
from kvis.cli.progress import say, warn, with_progress
from kvis.cli.sources import given_options, is_game, is_images, limit_of, load
from kvis.core.errors import KvisError, counted
from kvis.core.settings import Variant, parse
from kvis.data.dataset import Form
from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import sample_order
from kvis.engine.cautions import data_warnings, pretrained_advice, unfitted_note
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.results import Row, game_rows, result_rows
from kvis.engine.training import Training, advice, evaluate
from kvis.export import files
from kvis.models import MODELS, models_for
from kvis.models.contracts import Classifier
from kvis.models.dqn.policy import Policy
from kvis.models.dqn.settings import DqnSettings
from kvis.models.evidence import with_greatest_evidence
from kvis.models.fitted import Fitted, Score
from kvis.models.gp import GpSettings
from kvis.models.large_ridge.model import LargeRidge
from kvis.models.ridge import RidgeSettings
from kvis.models.settings import ModelSettings
from kvis.models.svm.libsvm import check_fits_file
from kvis.models.svm.settings import SvmSettings
from kvis.plots.threshold import read_threshold, threshold_for
from kvis.project import SUFFIX, is_project, write_project

_HOLDS: dict[Form, str] = {
    "points": "holds rows of numbers",
    "images": "holds images",
    "games": "is a game",
    "values": "holds values to predict",
    "unlabelled points": "is to be searched for outliers",
    "unlabelled images": "is to be searched for odd images",
}
_DATA_KEYS = (
    *("n_samples", "n_features", "classes", "skipped", "train_accuracy", "test_accuracy"),
    *("task", "label", "features", "train_rmse", "test_rmse", "test_r2"),
    *("train_outside", "test_outside", "test_accuracy_interval"),
)
_MODEL_KEYS = (
    *("n_support", "bias", "objective", "margin", "n_parameters", "mean_return"),
    *("epsilon", "log_evidence", "centres", "components"),
)
_EVIDENCE_KEYS = "gamma", "noise", "amplitude"
_Summary = tuple[str, dict[str, Any], list[Row]]


def fit(arguments: Namespace) -> list[str]:
    # Mistakes in the options are reported before any slow reading.
    seed = _preparation(arguments, Preparation()).seed
    if not is_project(Path(arguments.data)):
        chosen, _ = _model(arguments, DqnSettings() if is_game(arguments.data) else SvmSettings())
        if is_images(arguments.data, arguments.sheet) and arguments.task in (None, "classify"):
            _check_takes(chosen, arguments.data, "images")
    Framing().with_texts(given_options(arguments, Framing))
    limit = limit_of(arguments)
    if arguments.threshold is not None:
        read_threshold(arguments.threshold)
    saves_libsvm = bool(arguments.save) and arguments.save.suffix.lower() in files.MODELS
    if path := arguments.save:
        if not (is_project(path) or saves_libsvm):
            raise KvisError(
                f"--save takes a name that ends in {SUFFIX} or .model, not {path.name}."
            )
        check_folder(path)
    source = load(arguments, seed)
    given = source.project.experiment
    model, warnings = _model(arguments, given.model, given)
    preparation = _preparation(arguments, given.preparation)
    experiment = _limited(replace(given.with_model(model), preparation=preparation), limit)
    _check_takes(model, arguments.data, experiment.data.form)
    if experiment.data.has_rows:
        _check_trainable(experiment, arguments.data)
    if arguments.threshold is not None:
        _check_two_classes(experiment, arguments.data)
    if saves_libsvm:
        files.check_format(experiment, path, "model")
        check_fits_file(model)
    if arguments.maximise_evidence:
        experiment = _with_greatest_evidence(experiment)

    if faster := advice(experiment, "--model features"):
        say(faster)
    if better := pretrained_advice(experiment):
        say(f"{better} Try --model pretrained.")
    started = perf_counter()
    training = Training(experiment, arguments.device, earlier=source.earlier)
    steps = training.to_the_end(recording=bool(path) and not saves_libsvm)
    with_progress(steps, lambda: f"{model.step_name} {training.run.steps:,}")
    seconds, fitted = perf_counter() - started, training.freeze()
    if arguments.threshold is not None:
        experiment = experiment.with_threshold(threshold_for(fitted, arguments.threshold))
    fitted, unfitted = fitted.at_threshold(experiment.threshold), []
    if isinstance(fitted.model, Policy):
        context = f"{fitted.model.game.title} for {training.run.steps:,} moves"
        figures, rows = dict.fromkeys(_DATA_KEYS), game_rows(fitted.model)
    else:
        scores = evaluate(experiment, fitted)
        context, figures, rows = _summary(experiment, fitted, scores, source.skipped)
        # A network that diverged has a warning of its own.
        if training.run.converged is None and (note := unfitted_note(experiment, scores[0])):
            unfitted.append(note)
    warnings += [*source.warnings, *data_warnings(experiment), *training.warnings, *unfitted]
    for line in filter(None, (source.description, *source.guesses, *fitted.model.method_notes())):
        say(line)
    warn(warnings)
    if saves_libsvm:
        saving = files.save_libsvm_model(experiment.with_trained(training.trained()), path)
        say(with_progress(saving, f"saving {path}"))
    elif path:
        project = replace(source.project, experiment=experiment.with_trained(training.trained()))
        with_progress(write_project(project, path), f"saving {path}")

    if arguments.json:
        facts = {fact.key: fact.value for fact in fitted.model.facts()}
        report = (
            {"model": model.name, "device": training.run.device}
            | figures
            | {"converged": training.run.converged, "seconds": seconds, "warnings": warnings}
            | {key: facts.get(key) for key in _MODEL_KEYS}
            | {"solver": _solver(model, fitted)}
            | {"threshold": fitted.threshold if fitted.has_two_classes else None}
        )
        return [json.dumps(report, allow_nan=False)]
    heading = f"{model.title} on {context}, {seconds:.2f} s on {training.run.device}"
    return [heading, *(f"{row.label:<22}{row.text}" for row in rows)]


def _solver(settings: ModelSettings, fitted: Fitted) -> str | None:
    if isinstance(fitted.model, LargeRidge):
        return fitted.model.method.solver
    return "exact" if isinstance(settings, RidgeSettings) else None


def _with_greatest_evidence(experiment: Experiment) -> Experiment:
    if not isinstance(experiment.model, GpSettings):
        raise KvisError("--maximise-evidence is for a Gaussian process. Add --model gp.")
    model = with_greatest_evidence(experiment.model, experiment.problem()[0])
    found = (f"{key}={value:g}" for key, _, value in model.entries() if key in _EVIDENCE_KEYS)
    say(f"The evidence is greatest with {', '.join(found)}.")
    return replace(experiment, model=model)


def _check_trainable(experiment: Experiment, name: str) -> None:
    if experiment.kind == "images" and not len(experiment.data):
        raise KvisError(f"{name} has no labelled images. Put each class in a subfolder.")
    if not len(experiment.data):
        raise KvisError(f"{name} has no points.")
    if experiment.obstacle and experiment.data.task != "classify":
        raise KvisError(f"{name}: {experiment.obstacle}")
    if experiment.obstacle:
        data = experiment.data.take(~experiment.held_out)
        raise KvisError(
            f"{data.source}: training needs two classes, but all {len(data):,} training samples "
            f"are in class {data.classes[data.y[0]]}."
        )


def _check_two_classes(experiment: Experiment, name: str) -> None:
    data = experiment.data
    count = len(np.unique(data.y[~experiment.held_out]))
    if data.form not in ("points", "images"):
        raise KvisError(f"--threshold needs two classes, and {name} {_HOLDS[data.form]}.")
    if count != 2:
        raise KvisError(f"--threshold needs two classes, and {name} has {count}.")


def _summary(
    experiment: Experiment, fitted: Fitted, scores: tuple[Score, Score | None], skipped: int
) -> _Summary:
    """What the model was trained on, the figures for --json, and the rows to print."""
    data, count = experiment.data, int((~experiment.held_out).sum())
    labels = fitted.model.labels if isinstance(fitted.model, Classifier) else ()
    classes = [data.classes[label] for label in labels]
    figures: dict[str, Any] = dict.fromkeys(_DATA_KEYS)
    figures |= {"n_samples": count, "n_features": len(data.features), "skipped": skipped}
    figures |= {"task": data.task, "classes": classes or None}
    for one in (one for one in experiment.task.figures(*scores) if one.key):
        figures[one.key] = one.value
        if one.interval:
            figures[f"{one.key}_interval"] = one.interval
    if data.has_coordinates:
        figures |= {"label": data.schema.label or None, "features": list(data.features)}
    scale = experiment.preparation.scale
    context = f"{count:,} samples of {counted(len(data.features), 'feature')} (scaling: {scale})"
    rows = [Row("Classes", ", ".join(classes), "")] if classes else []
    return context, figures, rows + result_rows(fitted, *scores, experiment.baseline)


def _check_takes(model: ModelSettings, name: str, form: Form) -> None:
    fitting = [other.name for other in models_for(form)]
    if model.name not in fitting:
        choice = f"among {', '.join(fitting)}" if fitting[1:] else fitting[0]
        raise KvisError(
            f"{name} {_HOLDS[form]}, which the model {model.name} does not take. Choose {choice}."
        )


def _preparation(arguments: Namespace, default: Preparation) -> Preparation:
    return default.with_texts(given_options(arguments, Preparation))[0]


def _model(
    arguments: Namespace, default: ModelSettings, given: Experiment | None = None
) -> tuple[ModelSettings, list[str]]:
    texts = {}
    for assignment in arguments.set:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise KvisError(f"--set takes KEY=VALUE, not {assignment!r}.")
        texts[key.strip()] = text
    if arguments.model not in (None, default.name):
        default = parse("--model", Variant(MODELS), arguments.model)
        # A model with gamma=scale adapts by itself; the others need settings to suit the images.
        adapts = "gamma" in default.every_declaration() and not isinstance(default, RidgeSettings)
        if given and given.kind == "images" and not adapts:
            default = given.suited(default)
    model, unused = default.with_texts(texts)
    unused += [key for key in texts if given and key in model.unused(given.data.task)]
    return model, [f"{key} has no effect with these settings." for key in unused]


def _limited(experiment: Experiment, limit: int | None) -> Experiment:
    if limit is None:
        return experiment
    data, rows = experiment.data, np.flatnonzero(~experiment.held_out)
    # A folder's files come class by class, so its first N could all be of one class.
    if isinstance(data, ImageSet) and any(data.names):
        rows = rows[sample_order(data.y[rows], experiment.preparation.seed)]
    return experiment.with_data(data.removed(rows[limit:]))
