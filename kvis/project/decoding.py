"""A project from JSON and named arrays. Every value is checked, and a wrong one raises."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.core.settings import Number, Settings, Variant, parse
from kvis.data.dataset import Dataset
from kvis.data.games import GameData
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.levels import Levels
from kvis.data.presets import Recipe
from kvis.data.records import MOST_COLUMNS, OtherColumn, Records
from kvis.data.scaling import Scaler
from kvis.data.schema import Input, Schema
from kvis.data.texts import Texts
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.pin import Pin
from kvis.engine.trained import Ending, Trained
from kvis.models import MODELS, models_for
from kvis.models.contracts import Classifier
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.plots.readings import Reading
from kvis.plots.threshold import THRESHOLDS
from kvis.project.encoding import Json
from kvis.project.figure_json import edits_from
from kvis.project.json_values import real, texts, whole
from kvis.project.layout_json import layout_from
from kvis.project.left_out import LONGEST_NAME, MOST_NAMES
from kvis.project.project import Project
from kvis.project.trials import decode_trials
from kvis.studies import STUDIES
from kvis.studies.base import Finding
from kvis.studies.compare import Compare
from kvis.tasks import TASKS

Group = TypeVar("Group", bound=Settings)


def decode_data(entry: Json, arrays: Mapping[str, Array]) -> Dataset:
    if "game" in entry:
        return GameData.named(texts([entry["game"]])[0])
    data = (_images if "images" in entry else _points)(entry, arrays)
    task = entry.get("task", "classify")
    require(task in TASKS, "the task")
    if task != "regress":
        return data.with_task(task)
    require(data.has_coordinates, "the task")
    return ValueSet.over(data, SavedArrays(arrays).take("data/values", float, len(data)))


def decode(manifest: Json, arrays: Mapping[str, Array], data: Dataset | None = None) -> Project:
    """Pass `data` if the manifest's data has been decoded already."""
    data = decode_data(manifest["data"], arrays) if data is None else data
    recipe = _settings(Recipe(), manifest["recipe"]) if manifest["recipe"] else None
    touched = bool(manifest["touched"])
    later = _threshold(manifest), _kept_labels(manifest)
    experiment = Experiment(data, *_choices(manifest), recipe, touched, *later)
    model = experiment.model
    require(type(model) in models_for(experiment.data.form), "the kind of model")
    layout = layout_from(manifest["layout"], SavedArrays(arrays, "plane/"), data)
    entries = manifest.get("findings", {})
    findings = {name: _finding(name, entry, arrays) for name, entry in entries.items()}
    pin = _pin(manifest["pin"], arrays, experiment) if manifest.get("pin") else None
    viewpoint = replace(layout.viewpoint, sketch=_sketch(arrays, data))
    figure = edits_from(manifest.get("figure", {}))
    layout = replace(layout, findings=findings, pin=pin, viewpoint=viewpoint, figure=figure)
    trained = manifest["trained"] or manifest.get("other_size")
    left_out = texts(manifest.get("left_out", []))
    is_brief = len(left_out) <= MOST_NAMES and all(len(name) <= LONGEST_NAME for name in left_out)
    require(is_brief, "what it leaves out")
    return Project(_with_trained(experiment, trained, arrays), layout, left_out)


def _sketch(arrays: Mapping[str, Array], data: Dataset) -> ImageBatch | None:
    if not ("sketch/X" in arrays and isinstance(data, ImageSet)):
        return None
    return ImageBatch.restored(SavedArrays(arrays, "sketch/"), ("",), data.shape)


def _choices(entry: Json) -> tuple[ModelSettings, Preparation]:
    return _model(entry), _settings(Preparation(), entry["preparation"])


def _threshold(entry: Json) -> float:
    return float(THRESHOLDS.check(entry.get("threshold", 0)))


def _kept_labels(manifest: Json) -> tuple[tuple[int, float], ...]:
    pairs = manifest.get("kept_labels", [])
    require(isinstance(pairs, list), "the kept labels")
    return tuple((whole(key, 0, 2**52), real(target, -1e100, 1e100)) for key, target in pairs)


def _model(entry: Json) -> ModelSettings:
    return _settings(parse("model", Variant(MODELS), entry["model"]), entry["settings"])


def _with_trained(
    experiment: Experiment, entry: Json | None, arrays: Mapping[str, Array]
) -> Experiment:
    if not entry:
        return experiment
    require(experiment.waits_for_train or not experiment.obstacle, "a model without two classes")
    return experiment.with_trained(_trained(entry, arrays, experiment))


def _pin(entry: Json, arrays: Mapping[str, Array], beside: Experiment) -> Pin:
    model, preparation = _choices(entry)
    preparation = replace(preparation, holdout=beside.preparation.holdout)
    experiment = replace(beside, model=model, preparation=preparation, threshold=_threshold(entry))
    own = {name.removeprefix("pin/"): arrays[name] for name in arrays if name.startswith("pin/")}
    return Pin.of(_with_trained(experiment, entry["trained"], own))


def _finding(name: str, entry: Json, arrays: Mapping[str, Array]) -> Finding:
    values = {key: value for key, value in entry["settings"].items() if key != "n_jobs"}
    study = _settings(parse("a study", Variant(STUDIES), name), values)
    if isinstance(study, Compare):
        study = decode_trials(study, entry, _model, SavedArrays(arrays))
    fingerprint, note = texts([entry["fingerprint"], entry["note"]])
    found = study.thaw(SavedArrays(arrays, f"findings/{name}/"))
    return Finding(study, fingerprint, found, real(entry["share"], 0, 1), note)


def _settings(settings: Group, values: Json) -> Group:
    outer = settings.declarations()
    for key in sorted(values, key=lambda key: key not in outer):
        kind, value = outer[key].kind if key in outer else None, values[key]
        if isinstance(kind, Variant) or (isinstance(kind, Number) and value == "inf"):
            value = parse(key, kind, value)
        if key not in (known for known, _, _ in settings.entries()):
            raise KvisError(f"there is no setting {key!r}")
        settings = settings.with_value(key, value)
    return settings


def _points(entry: Json, arrays: Mapping[str, Array]) -> Dataset:
    stored, (source, label) = SavedArrays(arrays, "data/"), texts([entry["source"], entry["label"]])
    schema = Schema(
        tuple(Input(texts([c["name"]])[0], texts(c["levels"])) for c in entry["inputs"]),
        label,
        bool(entry["fill_blanks"]),
        bool(entry["merge_spellings"]),
        bool(entry["named"]),
        texts(entry["file_columns"]),
        whole(entry["first_index"], 0, 1),
        tuple(real(edge, -1e100, 1e100) for edge in entry.get("bins", ())),
    )
    X = stored.take("X", float, None, len(schema.features))
    require(schema.features, "the features")
    labelling, blanks = _labelling(entry, stored, len(X)), stored.take("blanks", bool, *X.shape)
    data = Dataset(X, *labelling, schema, source, bool(entry["equal_axes"]), blanks)
    if "records" not in entry:
        return data
    return replace(data, records=_records(entry["records"], SavedArrays(arrays, "records/")))


def _records(entry: Json, stored: SavedArrays) -> Records:
    ids, names, columns = stored.take("ids", int, None), texts(entry["columns"]), []
    naming, truths = texts(entry["naming"]), texts(entry["truths"])
    require((np.diff(ids) > 0).all() and ((ids >= 0) & (ids < 2**52)).all(), "the records' ids")
    require(len(set(names)) == len(names) <= MOST_COLUMNS, "the other columns")
    require(set(naming) <= set(names) and entry["unit"] in ("line", "row"), "the rows' names")
    for place, name in enumerate(names):
        cells = numbers = None
        if stored.has(f"{place}/numbers"):
            numbers = stored.take(f"{place}/numbers", float, len(ids), gaps=True)
        if numbers is None or stored.has(f"{place}/texts"):
            content = stored.take(f"{place}/texts", np.uint8, None)
            is_whole = len(content) - np.count_nonzero(content) == len(ids)
            require(is_whole and not content[-1:].any(), "the other columns")
            cells = Texts(content)
        columns.append(OtherColumn(name, cells, numbers))
    lines = stored.take("lines", int, len(ids))
    return Records(ids, lines, entry["unit"], tuple(columns), naming, truths)


def _images(entry: Json, arrays: Mapping[str, Array]) -> ImageSet:
    images, stored = entry["images"], SavedArrays(arrays, "data/")
    framing, source = _settings(Framing(), images["framing"]), texts([entry["source"]])[0]
    batch, unsorted = (
        ImageBatch.restored(SavedArrays(arrays, prefix), texts(images[key]), framing.shape)
        for prefix, key in (("data/", "names"), ("unsorted/", "unsorted_names"))
    )
    y, ids, split_keys, classes = _labelling(entry, stored, len(batch))
    data = ImageSet.of_batch(batch, y, classes, framing, source)
    ends = [real(end, -1e39, 1e39) for end in images.get("levels") or ()]
    levels = Levels(*ends) if ends else None
    return replace(data, ids=ids, split_keys=split_keys, unsorted=unsorted, levels=levels)


def _labelling(
    entry: Json, stored: SavedArrays, count: int
) -> tuple[Array, Array, Array, tuple[str, ...]]:
    classes = texts(entry["classes"])
    y, ids = (stored.take(name, int, count) for name in ("y", "ids"))
    require(0 < len(set(classes)) == len(classes) <= MOST_CLASSES, "classes")
    require(((y >= 0) & (y < len(classes))).all(), "labels")
    require((np.diff(ids) > 0).all() and ((ids >= 0) & (ids < 2**52)).all(), "ids")
    return y, ids, stored.take("lots", float, count), classes


def _trained(entry: Json, arrays: Mapping[str, Array], experiment: Experiment) -> Trained:
    data, stored = experiment.data, SavedArrays(arrays)
    width, settings = len(data.features), _model(entry) if "model" in entry else None
    if framing := _settings(Framing(), entry["framing"]) if "framing" in entry else None:
        require(isinstance(data, ImageSet) and framing != data.framing, "the model's framing")
        width = int(np.prod(framing.shape))
    require(not settings or type(settings) in models_for(experiment.data.form), "the kind of model")
    model = (settings or experiment.model).thaw(SavedArrays(arrays, "model/"), width)
    require(model.task == data.task, "the model's task")
    # A network that was saved before an edit may know only some of the data's classes.
    if isinstance(model, Classifier):
        known = np.intersect1d(model.labels, range(len(data.classes)))
        require(len(known) >= 2 and np.array_equal(model.labels, known), "its classes")
    # A model of images is not retrained by edits, so its support vectors may have been removed.
    has_vectors = experiment.waits_for_train or np.isin(model.support_keys, data.ids).all()
    require(has_vectors, "support vectors")
    kind, size = (np.float32, 1) if experiment.waits_for_train else (float, width)
    scaler = Scaler(*(stored.take(f"scaler/{name}", kind, size) for name in ("centre", "spread")))
    require((scaler.spread > 0).all() and entry["ending"] in get_args(Ending), "its model")
    curves = stored.take("curves", float, None, 6, gaps=True)
    require(np.isfinite(curves[:, (0, 2)]).all() and (np.diff(curves[:, 0]) > 0).all(), "curves")
    alignment = None
    if "lift/landmarks" in arrays or "lift/places" in arrays:
        landmarks = stored.take("lift/landmarks", float, None, width)
        alignment = landmarks, stored.take("lift/places", float, len(landmarks), 3)
    tested = min(int(experiment.held_out.sum()), experiment.policy.sample)
    tested *= experiment.data.task == "classify"
    readings = tuple(Reading.of_numbers(numbers, tested) for numbers in curves.tolist())
    step = whole(entry["step"], 0, 2**53)
    seen = stored.take("seen", int, None) if "seen" in arrays else None
    fitted = Fitted(model, scaler)
    return Trained(fitted, entry["ending"], step, readings, alignment, settings, seen, framing)
