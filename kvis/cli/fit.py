"""`kvis fit`."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from kvis.cli.sources import load
from kvis.core.errors import KvisError
from kvis.core.kinds import Number
from kvis.core.settings import Variant, parse
from kvis.data.conflicts import conflict_note
from kvis.lab.experiment import Experiment, Preparation
from kvis.lab.results import result_rows
from kvis.lab.training import FOREVER, Training, evaluate
from kvis.models import MODELS
from kvis.models.contracts import ModelSettings

_MODEL_KEYS = ("n_support", "bias", "objective", "margin", "n_parameters", "mean_return")


def fit(arguments: Namespace) -> None:
    model, warnings = _model(arguments)
    texts = {key: getattr(arguments, key) for key in Preparation.declarations()}
    preparation, _ = Preparation().with_texts({k: v for k, v in texts.items() if v is not None})
    source = load(arguments, preparation.seed)
    if arguments.scale is None:
        preparation = replace(preparation, scale=source.scale)
    experiment = _limited(Experiment(source.data, model, preparation), arguments.limit)
    data = experiment.data.take(~experiment.held_out)
    if experiment.obstacle:
        raise KvisError(
            f"{data.source}: training needs two classes, but all {len(data):,} training samples "
            f"are in class {data.classes[data.y[0]]}."
        )

    started = perf_counter()
    training = _train(experiment, arguments.device)
    seconds, fitted = perf_counter() - started, training.freeze()
    scores = evaluate(experiment, fitted)
    warnings += [*source.warnings, *_data_warnings(experiment), *training.run.warnings]
    for line in filter(None, [source.description, *(f"warning: {text}" for text in warnings)]):
        print(line, file=sys.stderr)

    facts = {fact.key: fact.value for fact in fitted.model.facts()}
    report: dict[str, Any] = {
        "model": model.name,
        "device": training.run.device,
        "n_samples": len(data),
        "n_features": len(data.features),
        "classes": [data.classes[label] for label in fitted.model.labels],
        "skipped": source.skipped,
        "train_accuracy": scores[0].accuracy,
        "test_accuracy": scores[1].accuracy if scores[1] else None,
        "converged": training.run.converged,
        "seconds": seconds,
        "warnings": warnings,
    } | {key: facts.get(key) for key in _MODEL_KEYS}
    if arguments.json:
        print(json.dumps(report, allow_nan=False))
        return
    print(
        f"{model.title} on {len(data):,} samples of {len(data.features):,} features "
        f"(scaling: {preparation.scale}), {seconds:.2f} s on {training.run.device}"
    )
    print(f"{'Classes':<22}{', '.join(report['classes'])}")
    for row in result_rows(fitted, *scores):
        print(f"{row.label:<22}{row.text}")


def _model(arguments: Namespace) -> tuple[ModelSettings, list[str]]:
    texts = {}
    for assignment in arguments.set:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise KvisError(f"--set takes KEY=VALUE, not {assignment!r}.")
        texts[key.strip()] = text
    model, unused = parse("--model", Variant(MODELS), arguments.model).with_texts(texts)
    return model, [f"{key} has no effect with these settings." for key in unused]


def _limited(experiment: Experiment, limit: str | None) -> Experiment:
    if limit is None:
        return experiment
    most = parse("--limit", Number(2, 10**12, whole=True), limit)
    surplus = np.flatnonzero(~experiment.held_out)[most:]
    return experiment.with_data(experiment.data.removed(surplus))


def _train(experiment: Experiment, device: str) -> Training:
    training = Training(experiment, device)
    while True:
        training.advance(FOREVER, perf_counter() + 2)
        if training.run.finished:
            return training
        print(f"{experiment.model.step_name} {training.run.steps:,}", file=sys.stderr)


def _data_warnings(experiment: Experiment) -> list[str]:
    data, held_out = experiment.data, experiment.held_out
    found = []
    if note := conflict_note(data.X[~held_out], data.y[~held_out]):
        found.append(note + ".")
    if len(unseen := np.setdiff1d(data.y[held_out], data.y[~held_out])):
        names = ", ".join(data.classes[label] for label in unseen)
        found.append(
            f"The test set has classes that training lacks, which count as errors: {names}."
        )
    if experiment.preparation.holdout and not held_out.any():
        found.append("The held-out share is too small to hold any sample.")
    return found
