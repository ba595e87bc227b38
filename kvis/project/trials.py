"""The table of models tried, in a project file and as numbers. See docs/formats.md."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number
from kvis.data.presets import SEEDS
from kvis.data.scaling import SCALINGS
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.plots.compare.ranking import Ranking, measures_for, words_of
from kvis.plots.context import PlotContext
from kvis.plots.threshold import THRESHOLDS
from kvis.project.point_rows import Rows
from kvis.studies.compare import MOST_TRIALS, Compare, subject_of
from kvis.studies.trials import BASELINE, LARGEST_SCORE, MEASURES, Scores, Trial

Json = dict[str, Any]
_ARRAY = "findings/compare/scores"
_FOLDS = Number(2, 20, whole=True)
_LONGEST = 2000  # characters of any text


def encode_trials(
    study: Compare, task: str, model_json: Callable[[ModelSettings], Json], arrays: dict[str, Array]
) -> Json:
    entries, blocks = [], [np.zeros((0, len(MEASURES) + 1))]
    for trial in study.trials:
        if trial.model and trial.model.is_foreign and not trial.scores:
            continue  # only its name would be left
        if trial.is_given:
            continue  # its scores would come back as cross-validated ones
        entry: Json = {"scale": trial.scale, "seed": trial.seed, "threshold": trial.threshold}
        if trial.model and not trial.model.is_foreign:
            entry |= model_json(trial.model)
        else:
            title, phrases = words_of(trial, task, study.trials)
            entry["words"] = [title[:_LONGEST], ", ".join(phrases)[:_LONGEST]]
        if scores := trial.scores:
            failure, folds = scores.failure[:_LONGEST], len(scores.seconds)
            entry["scores"] = {"basis": scores.basis, "folds": folds, "failure": failure}
            blocks.append(np.column_stack([scores.values, scores.seconds]))
        entries.append(entry)
    arrays[_ARRAY] = np.vstack(blocks)
    return {"subject": study.subject, "trials": entries}


def decode_trials(
    study: Compare, entry: Json, model_of: Callable[[Json], ModelSettings], stored: SavedArrays
) -> Compare:
    entries, trials = entry["trials"], []
    require(isinstance(entries, list) and 0 < len(entries) <= MOST_TRIALS + 1, "the models tried")
    table = stored.take(_ARRAY, float, None, len(MEASURES) + 1, gaps=True)
    require(not ((np.abs(table) > LARGEST_SCORE).any() or (table[:, -1] < 0).any()), _ARRAY)
    for one in entries:
        scores = None
        if scored := one.get("scores"):
            folds = int(_FOLDS.check(scored["folds"]))
            own, table = table[:folds], table[folds:]
            require(len(own) == folds, _ARRAY)
            scores = Scores(
                _text(scored["basis"]), own[:, :-1], own[:, -1], _text(scored["failure"])
            )
        title, settings = map(_text, one.get("words", ("", "")))
        trials.append(
            Trial(
                None if "words" in one else model_of(one),
                SCALINGS.check(one["scale"]),
                int(SEEDS.check(one["seed"])),
                float(THRESHOLDS.check(one["threshold"])),
                scores,
                (title, settings),
            )
        )
    require(trials[0].key == BASELINE.key and not len(table), "the models tried")
    study = replace(study, subject=_text(entry["subject"]), trials=(trials[0],))
    return study.with_trials(trials[1:])


def _text(value: Any) -> str:
    require(isinstance(value, str) and len(value.encode()) <= 4 * _LONGEST, "the models tried")
    return str(value)


def trial_numbers(context: PlotContext, fitted: Fitted) -> Rows:
    """In the table's order: every measure's mean and spread, then the chosen one's folds."""
    finding, data = context.findings.get(Compare.name), context.data
    study = finding.study if finding else None
    if not (isinstance(study, Compare) and study.subject == subject_of(data)):
        raise KvisError("The study has not been run. Open View ▸ Evaluation ▸ Compare models.")
    ranking, keys = Ranking.of(study, context.for_studies), measures_for(data, context.held_out)
    standings = *ranking.models, ranking.baseline
    folds = max(len(row.values) for row in standings)
    header = ["model", "settings", "status"]
    header += (f"{key} {part}" for key in keys for part in ("mean", "std"))
    header += "seconds a fit", *(f"{ranking.key} in fold {n + 1}" for n in range(folds))
    rows: Rows = [header]
    for row in standings:
        place = "best" if row is ranking.best else "within the spread" * row.is_tied
        cells: list[Any] = [row.title, row.settings, row.status or place]
        for key in keys:
            values = row.trial.scores.of(key) if row.trial.scores else ()
            cells += (
                (float(np.mean(values)), float(np.std(values))) if len(values) else (None, None)
            )
        rows.append(
            [*cells, row.seconds, *row.values.tolist(), *[None] * (folds - len(row.values))]
        )
    return rows
