"""A saved project's model, for use in a program."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import finish
from kvis.data.dataset import check_coordinates
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.levels import Levels
from kvis.data.images.originals import Unreadable, original_of, read_original
from kvis.data.imported import is_shortest_number
from kvis.data.schema import Encoded, Input, Schema
from kvis.data.tables.cells import TRUTH_VALUES, is_blank, plain_number
from kvis.data.tables.encoding import one_hot
from kvis.engine.experiment import Experiment
from kvis.models.contracts import Classifier
from kvis.models.dqn.policy import Policy
from kvis.models.fitted import Fitted
from kvis.project.layout import Layout
from kvis.project.predicting import complete


class SavedModel:
    """What needs no scikit-learn, so that `show` can know one without importing it.

    A classifier's `classes_` holds numbers if every class is named by one, else strings.
    """

    def __init__(self, experiment: Experiment, layout: Layout | None = None) -> None:
        self._experiment, self._layout = experiment, layout
        if experiment.trained and isinstance(model := self._fitted.model, Classifier):
            self.classes_ = label_values([experiment.data.classes[c] for c in model.labels])

    @property
    def _fitted(self) -> Fitted:
        assert self._experiment.trained
        return self._experiment.trained.fitted

    def predict(self, X: Any) -> Array:
        """For each row, in the data's own units: its class, its value, or 1, and −1 if odd.

        A data frame's columns are matched by name, and an array's by position. Text columns are
        encoded, and blanks (NaN or None) are filled if they were in training.

        Images are paths, Pillow images or arrays of pixels from 0 to 255, of any size. If the
        model was trained on files of more than 8 bits, arrays other than uint8 hold such values.
        """
        fitted, none = self._fitted, self._experiment.data.targets[:0]
        predicted = np.concatenate([none, *map(fitted.predictions, self._scores(X))])
        if not isinstance(fitted.model, Classifier):
            return predicted
        return self.classes_[np.searchsorted(fitted.model.labels, predicted)]

    def _scores(self, X: Any) -> Iterator[Array]:
        return map(self._fitted.scores, self._inputs(X))

    def _inputs(self, X: Any) -> Iterator[Array]:
        """What the scaler takes, a block of rows at a time."""
        data, model = self._experiment.data, self._fitted.model
        if isinstance(data, ImageSet):
            batch = batch_of(X, data.framing, data.levels)
            parts = blocks(len(batch), 1, cells=model.images_at_once)
            return (model.read(batch.take(rows)) for rows in parts)
        whole = self._rows(X)
        return (whole[rows] for rows in blocks(len(whole), 1, cells=1024))

    def _rows(self, X: Any) -> Array:
        rows = complete(self._experiment, encoded_rows(X, self._experiment.data.schema))
        check_coordinates(rows)
        return rows


class SavedPolicy(SavedModel):
    """A network that plays a game. `classes_` holds the actions: 0 left, 1 stay and 2 right."""

    def __init__(self, experiment: Experiment, layout: Layout) -> None:
        super().__init__(experiment, layout)
        self.classes_ = self._fitted.classifier.labels

    def predict(self, X: Any) -> Array:
        """The best action for each frame of 0 and 1; shape (n, channels, rows, columns)."""
        policy = self._fitted.model
        assert isinstance(policy, Policy)
        needed = f"X must hold frames of 0 and 1 in the shape (n, {str(policy.image)[1:]}"
        try:
            frames = np.asarray(X, dtype=float)
        except (TypeError, ValueError):
            raise KvisError(f"{needed}.") from None
        if frames.shape[1:] != policy.image:
            raise KvisError(f"{needed}, not {frames.shape}.")
        if not np.isin(frames, (0, 1)).all():
            raise KvisError(f"{needed}, and no other values.")
        return policy.q_values(frames).argmax(axis=1)


def encoded_rows(X: Any, schema: Schema) -> Encoded:
    """A program's rows as features, with NaN for the blanks that are to be filled."""
    columns = _columns(X, schema)
    rows = np.hstack([_features(*pair) for pair in zip(columns, schema.inputs, strict=True)])
    blanks = np.isnan(rows)
    if blanks.any() and not schema.fill_blanks:
        row, feature = np.argwhere(blanks)[0]
        raise KvisError(f"Row {row} of X has no value for {quoted(schema.features[feature])}.")
    return Encoded(rows, blanks, range(len(rows)))


def _columns(X: Any, schema: Schema) -> list[Array]:
    names = [column.name for column in schema.inputs]
    titles = list(getattr(X, "columns", ()))
    if hasattr(X, "toarray"):
        X = X.toarray()
    elif schema.named and any(isinstance(title, str) for title in titles):
        if missing := [name for name in names if name not in titles]:
            raise KvisError(f"X has no column {listed(missing)}, which the model needs.")
        return [np.asarray(X[name]) for name in names]
    rows = np.asarray(X, dtype=object if any(c.levels for c in schema.inputs) else None)
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise KvisError(
            f"X has the shape {rows.shape}, and needs rows of {len(names)}: {listed(names)}."
        )
    return list(rows.T)


def _features(cells: Array, wanted: Input) -> Array:
    """NaN where a cell is blank."""
    if cells.dtype.kind in "biuf" and not wanted.levels:
        return cells.astype(float)[:, None]
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    if cells.dtype.kind == "f":  # pandas reads the categories 1 and 2 as 1.0 and 2.0, if one is NaN
        texts = [text if text in wanted.levels else text.removesuffix(".0") for text in texts]
    given = np.array([not is_blank(text) for text in texts], dtype=bool)
    if wanted.levels:
        features, cause = one_hot(texts, wanted).astype(float), "the training data never has"
        is_read = features.any(axis=1)
    else:
        numbers = [TRUTH_VALUES.get(text.lower(), plain_number(text)) for text in texts]
        features, cause = np.array(numbers, dtype=float)[:, None], "is not a number"
        is_read = ~np.isnan(features[:, 0])
    if len(faults := np.flatnonzero(given & ~is_read)):
        place = f"Row {faults[0]} of X has {quoted(texts[faults[0]])} for {quoted(wanted.name)}"
        raise KvisError(f"{place}, which {cause}.")
    features[~given] = np.nan
    return features


def label_values(classes: Sequence[str]) -> Array:
    """Class names as a program expects them: numbers if all are, and whole ones if they can be."""
    if not all(map(is_shortest_number, classes)):
        return np.array(classes)
    values = np.array([float(name) for name in classes])
    return values.astype(np.int64) if ((values % 1 == 0) & (abs(values) < 2**53)).all() else values


def batch_of(X: Any, framing: Framing, levels: Levels | None = None) -> ImageBatch:
    """A program's images, in whichever form, as those that a model takes."""
    if isinstance(X, str | PathLike | Image.Image):
        raise KvisError("X is a list of images, even if there is only one.")
    items = X if isinstance(X, np.ndarray) else list(getattr(X, "values", X))
    are_arrays = len(items) and isinstance(items[0], np.ndarray | list)
    if are_arrays and len(set(map(np.shape, items))) == 1:
        pixels = _channels_first(np.asarray(items), framing, levels)
        if pixels.shape[1:] == framing.shape:
            return ImageBatch.of(pixels)
    originals = [_original(item, framing, levels) for item in items]
    return finish(framing.of_originals(originals, [""] * len(originals)))


def _original(item: Any, framing: Framing, levels: Levels | None) -> bytes:
    if isinstance(item, Image.Image):
        return original_of(item, levels)
    if not isinstance(item, str | PathLike):
        pixels = _channels_first(np.asarray(item)[None], framing, levels)[0].transpose(1, 2, 0)
        return original_of(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
    try:
        return read_original(Path(item), levels)
    except Unreadable as reason:
        raise KvisError(f"{item} cannot be used: {reason}.") from None


def _channels_first(values: Array, framing: Framing, levels: Levels | None) -> Array:
    if levels and values.dtype != np.uint8 and values.dtype.kind in "iuf":
        values = levels.eight_bit(np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0))
    in_range = values.dtype.kind in "iuf" and ((values >= 0) & (values <= 255)).all()
    if not in_range or (values % 1).any():
        raise KvisError("Pixels must be whole numbers from 0 to 255.")
    pixels, each = values.astype(np.uint8), values.shape[1:]
    if each in (framing.shape, (np.prod(framing.shape),)):
        return pixels.reshape(-1, *framing.shape)
    if len(each) == 2 and all(each):
        return pixels[:, None]
    if len(each) == 3 and all(each) and each[2] in (1, 3, 4):
        return pixels.transpose(0, 3, 1, 2)
    raise KvisError(
        f"An image in X has the shape {each}, and needs (rows, columns), (rows, columns, 3) "
        f"or {np.prod(framing.shape):,} pixels in a row."
    )
