"""What an estimator is, and what it is made of. Anything with scikit-learn's interface will do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from kvis.core.errors import KvisError
from kvis.data.dataset import TaskName
from kvis.models.foreign.columns import Columns

_TASKS: dict[str, TaskName] = {
    "classifier": "classify",
    "regressor": "regress",
    "outlier_detector": "novelty",
}
_ENCODERS = OneHotEncoder, OrdinalEncoder, TargetEncoder, CategoricalNB
_LONGEST_MESSAGE = 300


class EstimatorError(KvisError):
    """The user's estimator has raised an exception."""


@contextmanager
def blamed(estimator: Any, doing: str, columns: Columns | None = None) -> Iterator[None]:
    """An exception of the user's code becomes one line that says whose it is."""
    try:
        with config_context(**columns.configuration if columns else {}):
            yield
    except (KvisError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        kind, lines = type(error).__name__, str(error).strip().splitlines()
        if any(line.startswith("Traceback") for line in lines):  # a search quotes its fits' errors
            kind, lines = (
                "an error",
                [next(x for x in lines[::-1] if "Error: " in x or x == lines[0])],
            )
        said = " ".join(" ".join(lines).split())
        said = said if len(said) <= _LONGEST_MESSAGE else said[:_LONGEST_MESSAGE] + "…"
        said = f": {said}{'.' * (said[-1] not in '.…?!')}" if said else "."
        raise EstimatorError(f"Your {title_of(estimator)} raised {kind} {doing}{said}") from error


def is_search(estimator: Any) -> bool:
    """Such as GridSearchCV."""
    return hasattr(estimator, "estimator") and hasattr(type(estimator), "_run_search")


def taken_apart(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that transform X, and the estimator after them. A search stands for its best."""
    if is_search(estimator) or isinstance(estimator, FrozenEstimator):
        return taken_apart(getattr(estimator, "best_estimator_", estimator.estimator))
    if not isinstance(estimator, Pipeline):
        return [], estimator
    *first, last = (step for _, step in estimator.steps)
    more, final = taken_apart(last)
    return [step for step in first if hasattr(step, "transform")] + more, final


def title_of(estimator: Any) -> str:
    """Such as "SVC", "SVC pipeline" or "SVC search"."""
    steps, final = taken_apart(estimator)
    return type(final).__name__ + (" search" if is_search(estimator) else " pipeline" * bool(steps))


def task_of(estimator: Any) -> TaskName | None:
    """None if the estimator does not say. Raises TypeError if it is not one that kvis can show."""
    name, kind = type(estimator).__name__, getattr(estimator, "_estimator_type", None)
    if isinstance(estimator, type):
        raise TypeError(f"model must be an estimator, not its class: {estimator.__name__}().")
    tags = None
    with suppress(AttributeError):  # it need not inherit from BaseEstimator
        tags = get_tags(estimator)
        kind = tags.estimator_type or kind
    if getattr(taken_apart(estimator)[1], "novelty", True) is False:
        raise KvisError(f"Your {title_of(estimator)} can score new points only with novelty=True.")
    if is_search(estimator) and not estimator.refit:
        raise KvisError(f"Your {name} keeps no model, as it has refit=False.")
    if kind not in (*_TASKS, None) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise TypeError(
            "model must be a classifier, a regressor or an outlier detector with scikit-learn's "
            f"fit and predict, a torch module or a loaded project, not {name}."
        )
    if tags and tags.input_tags.pairwise:
        raise KvisError(
            f"Your {title_of(estimator)} takes a precomputed matrix, so it cannot score new "
            "points. Give it its kernel or metric by name, or as a function."
        )
    has_classes = hasattr(estimator, "predict_proba") or hasattr(estimator, "classes_")
    return _TASKS.get(kind or "classifier" * has_classes)


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except AttributeError as error:  # NotFittedError is one too
        learned = (name.endswith("_") and not name.startswith("__") for name in vars(estimator))
        return not isinstance(error, ValueError) and any(learned)
    return True


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Nested ones too."""
    return dict(estimator.get_params(deep=True)) if hasattr(estimator, "get_params") else {}


@dataclass(frozen=True)
class Usage:
    """What an estimator does with the columns of X, as far as its parts show. All are positions."""

    unused: frozenset[int] = frozenset()
    categorical: frozenset[int] = frozenset()  # a value between two known ones would be refused
    picks_by_type: bool = False

    @classmethod
    def of(cls, estimator: Any, X: Any, names: Sequence[Any]) -> "Usage":
        steps, final = taken_apart(estimator)
        first, every = steps[0] if steps else final, range(len(names))
        while isinstance(first, Pipeline):
            first = first[0]
        categorical = set(every) if _encodes(estimator) else set[int]()
        if not steps and not isinstance(own := getattr(final, "categorical_features", ""), str):
            categorical |= _positions(own, X, names)
        picks_by_type = False
        parts = [first, *parameters_of(estimator).values()]
        for part in (part for part in parts if isinstance(part, ColumnTransformer)):
            for _, transformer, chosen in part.transformers:
                picks_by_type |= _tells_whole_numbers(chosen, X)
                is_of_x = part is first or not steps or np.asarray(chosen).dtype.kind in "UO"
                if is_of_x and _encodes(transformer):
                    categorical |= _positions(chosen, X, names)
        used = set(every)
        if isinstance(first, ColumnTransformer) and first.remainder == "drop":
            kept = (c for _, transformer, c in first.transformers if transformer != "drop")
            used = set().union(*(_positions(chosen, X, names) for chosen in kept)) or used
        return cls(frozenset(every) - used, frozenset(categorical), picks_by_type)


def _encodes(estimator: Any) -> bool:
    """Whether it takes each value of its input for a category."""
    steps, final = taken_apart(estimator)
    others = (part for part in (*steps, final) if not isinstance(part, SimpleImputer))
    first = next(others, None)
    return _encodes(first) if isinstance(first, Pipeline) else isinstance(first, _ENCODERS)


def _positions(chosen: Any, X: Any, names: Sequence[Any]) -> set[int]:
    """Of the columns that a ColumnTransformer's entry picks. Unknown names are left for its fit."""
    places = {name: place for place, name in enumerate(names)}
    with suppress(Exception):
        chosen = chosen(X) if callable(chosen) else chosen
        if isinstance(chosen, slice):
            start, stop = chosen.start, chosen.stop
            start = places[start] if isinstance(start, str) else start
            stop = places[stop] + 1 if isinstance(stop, str) else stop  # as with pandas's loc
            return set(range(len(names))[start : stop : chosen.step])
        if (chosen := np.atleast_1d(chosen)).dtype.kind in "biu":
            return set(np.arange(len(names))[chosen].tolist())
        return {places[name] for name in chosen.tolist() if name in places}
    return set()


def _tells_whole_numbers(chosen: Any, X: Any) -> bool:
    """Whether a selector such as make_column_selector would pick otherwise if all were floats."""
    if not (callable(chosen) and hasattr(X, "select_dtypes")):
        return False
    with suppress(Exception):
        floats = X.astype(dict.fromkeys(X.select_dtypes("integer").columns, float))
        return list(chosen(X)) != list(chosen(floats))
    return False
