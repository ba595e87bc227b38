"""An estimator's parameters as declared settings, which the window makes controls of."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from inspect import getdoc
from numbers import Integral, Real
from typing import Any

import numpy as np

from kvis.core.settings import Choice, Declaration, Kind, NumberOrWord, Widths
from kvis.models.foreign.structure import is_search, parameters_of, taken_apart

AS_GIVEN = "as given"  # for a value that no control can hold, such as a function
_CONSTANTS = {"None": None, "True": True, "False": False}
_LARGEST, _SMALLEST = 1e12, 1e-12
_MOST_COMMON, _LONGEST_HELP = 6, 320
# They change how a fit is computed or reported, or the columns that it takes, and not the model.
_LEFT_OUT = re.compile(
    r"verbos.*|silent|n_?jobs|nthread|copy.*|random_state|seed|warm_start|memory|cache_size|device"
    r"|remainder|sparse.*|decision_function_shape|break_ties|refit|return_train_score|error_score"
    r"|pre_dispatch|missing.*|.*_missing_value|unknown_value|handle_unknown|feature_name.*|dtype"
    r"|oob_score|novelty|store_.*|compute_score|precompute|validate.*|check_inverse|accept_sparse"
    r"|keep_empty_features|force_int_remainder_cols|transform_input|categorical_features|leaf_size"
    r"|categories|use_legacy_attributes|transformer_weights|fill_value|enable_categorical"
)
# The parameters that matter most, in order, with the ends of a slider that suits them.
_MAIN: dict[str, tuple[float, float] | None] = {
    "kernel": None,
    "hidden_layer_sizes": None,
    "activation": None,
    "C": (1e-2, 1e4),
    "nu": (0.01, 1),
    "gamma": (1e-3, 1e3),
    "degree": (1, 8),
    "epsilon": (1e-3, 100),
    "alpha": (1e-6, 1e3),
    "n_neighbors": (1, 100),
    "weights": None,
    "n_estimators": (1, 1000),
    "learning_rate": (1e-3, 1),
    "learning_rate_init": (1e-5, 1),
    "max_depth": (1, 30),
    "num_leaves": (2, 256),
    "min_samples_leaf": (1, 100),
    "max_features": None,
    "contamination": (0.01, 0.5),
    "n_components": None,
    "threshold": None,
    "var_smoothing": (1e-12, 1),
    "reg_param": (0, 1),
    "class_weight": None,
}
_ENDS = _MAIN | {
    "tol": (1e-8, 1e-1),
    "max_iter": (10, 10_000),
    "coef0": (-5, 5),
    "l1_ratio": (0, 1),
    "ccp_alpha": (0, 1),
    "min_samples_split": (2, 100),
    "max_leaf_nodes": (2, 256),
    "subsample": (0.05, 1),
    "cv": (2, 10),
}


@dataclass(frozen=True)
class Word(Kind):
    """Of a parameter whose choices the estimator does not declare."""

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or not 0 < len(value) <= 100:
            raise ValueError(value)
        return value

    def describe(self) -> str:
        return "a word that the estimator knows"


@dataclass(frozen=True, eq=False)
class Parameter:
    path: str  # as set_params takes it
    declaration: Declaration
    first: Any  # the user's value, as its control holds it

    @property
    def key(self) -> str:
        """The prefix keeps it apart from a member of the settings, and from kvis's own `kernel`."""
        return "own_" + re.sub(r"\W", "_", self.path, flags=re.ASCII)

    @property
    def name(self) -> str:
        return self.path.rpartition("__")[2]


def to_estimator(value: Any) -> Any:
    """A control's value, as the estimator takes it."""
    return _CONSTANTS.get(value, value) if isinstance(value, str) else value


def parameters(estimator: Any) -> list[Parameter]:
    """The last step's come first, and the most important of each step first."""
    values, final = parameters_of(estimator), taken_apart(estimator)[1]
    searched, found = set(_searched(estimator, values)), list[tuple[Any, Parameter]]()
    for path, value in values.items():
        prefix, _, name = path.rpartition("__")
        owner = values.get(prefix) if prefix else estimator
        is_searched = any(path == one or path.startswith(f"{one}__") for one in searched)
        is_step = hasattr(value, "get_params") or name not in _own_names(owner)
        if is_searched or is_step or _LEFT_OUT.fullmatch(name):
            continue
        if kind := _kind(name, value, getattr(owner, "_parameter_constraints", {}).get(name)):
            group = type(owner).__name__
            group += f" ({prefix.split('__')[0 if prefix.count('__') < 2 else 1]})" * _has_twin(
                owner, values
            )
            help = f"{path}: {_documented(owner, name)}".removesuffix(": ")
            declaration = Declaration(kind[0], name, help, rare=True, group=group)
            found.append((owner, Parameter(path, declaration, kind[1])))
    owners = list(dict.fromkeys([id(final), *(id(owner) for owner, _ in found)]))
    ranks = {name: rank for rank, name in enumerate(_MAIN)}
    found.sort(key=lambda pair: (owners.index(id(pair[0])), ranks.get(pair[1].name, len(ranks))))
    main = [
        one for owner, one in found if _is_main(one, owner is final or hasattr(owner, "predict"))
    ]
    common = (main or [one for _, one in found][:3])[:_MOST_COMMON]
    return [
        replace(one, declaration=replace(one.declaration, rare=one not in common))
        for _, one in found
    ]


def _is_main(parameter: Parameter, predicts: bool) -> bool:
    kind, name = parameter.declaration.kind, parameter.name
    if name in ("learning_rate", "epsilon") and (
        isinstance(kind, Choice) or parameter.first == 1e-8
    ):
        return False  # a network's schedule, and the ε of Adam
    if name == "alpha" and getattr(kind, "high", _LARGEST) <= 1:
        return False  # gradient boosting's quantile, which its usual loss ignores
    return name in _MAIN if predicts else name in ("degree", "n_components", "gamma")


def _own_names(owner: Any) -> dict[str, Any]:
    return owner.get_params(deep=False) if hasattr(owner, "get_params") else {}


def _has_twin(owner: Any, values: dict[str, Any]) -> bool:
    return any(type(other) is type(owner) and other is not owner for other in values.values())


def _searched(estimator: Any, values: dict[str, Any]) -> Iterator[str]:
    """The paths that a search sets by itself."""
    for prefix, part in {"": estimator, **{f"{path}__": v for path, v in values.items()}}.items():
        if is_search(part):
            grids = getattr(part, "param_grid", None) or getattr(part, "param_distributions", ())
            for grid in [grids] if isinstance(grids, dict) else grids:
                yield from (f"{prefix}estimator__{path}" for path in grid)


def _kind(name: str, value: Any, constraints: Any) -> tuple[Kind, Any] | None:
    """And the value as that kind holds it. `constraints` are scikit-learn's, where it has any."""
    if name == "hidden_layer_sizes" and 0 < np.size(value) <= 12:
        widths = tuple(map(int, np.ravel(value)))
        return (Widths(12, max(4096, *widths)), widths) if min(widths) > 0 else None
    is_truth = isinstance(value, bool | np.bool_)
    is_number = isinstance(value, Real) and not is_truth and not math.isnan(value)
    word = str(value) if is_truth or value is None or isinstance(value, str) else AS_GIVEN
    if word in ("deprecated", "warn"):
        return None
    constraints = constraints if isinstance(constraints, list) else _guessed(name, value)
    intervals = [one for one in map(_interval, constraints) if one]
    words = [word for one in constraints for word in _words(one) if word != "precomputed"]
    if intervals:
        words += [] if is_number else [word]
        kind = _number(name, value if is_number else None, intervals, tuple(dict.fromkeys(words)))
        return kind, kind.check(value if is_number else word)
    if len(choices := dict.fromkeys(sorted({*words, word}, key=str.lower))) > 1:
        return Choice({choice: choice for choice in choices}), word
    return (Word(), value) if str in constraints and isinstance(value, str) and value else None


def _guessed(name: str, value: Any) -> list[Any]:
    if isinstance(value, bool | np.bool_):
        return ["boolean"]
    if value is None and (ends := _ENDS.get(name)):  # as XGBoost leaves all of them
        return [None, Integral if ends[0] >= 1 else Real]
    return [kind for kind in (Integral, Real, str) if isinstance(value, kind)][:1]


def _words(constraint: Any) -> list[str]:
    if constraint is bool or (isinstance(constraint, str) and constraint == "boolean"):
        return ["False", "True"]
    if constraint is None or (isinstance(constraint, str) and constraint == "cv_object"):
        return ["None"]
    options = set(getattr(constraint, "options", ())) - set(getattr(constraint, "deprecated", ()))
    return sorted(option for option in options if isinstance(option, str))


_Interval = tuple[bool, float, float]  # whether it is of whole numbers, and its closed ends


def _interval(constraint: Any) -> _Interval | None:
    if constraint is Integral or constraint is Real:
        return constraint is Integral, -_LARGEST, _LARGEST
    if isinstance(constraint, str) and constraint == "cv_object":
        return True, 2, 1000
    if not hasattr(constraint, "closed"):
        return None
    is_whole, left, right = constraint.type is Integral, constraint.left, constraint.right
    low = -_LARGEST if left is None else max(-_LARGEST, left)
    high = _LARGEST if right is None else min(_LARGEST, right)
    step = 1 if is_whole else _SMALLEST
    low += step * (constraint.closed in ("right", "neither") and low > -_LARGEST)
    high -= step * (constraint.closed in ("left", "neither") and high < _LARGEST)
    return is_whole, low, high


def _number(
    name: str, value: Any, intervals: list[_Interval], words: tuple[str, ...]
) -> NumberOrWord:
    """Where both a count and a share are allowed, the control is for what the user gave."""
    wants_whole = isinstance(value, Integral) or (value is None and name != "max_features")
    is_whole, low, high = max(intervals, key=lambda interval: interval[0] == wants_whole)
    is_whole &= value in (None, math.inf) or float(value).is_integer()
    now = float(value) if value is not None and math.isfinite(value) else None
    start, end = _ENDS.get(name) or _ends_around(now, is_whole, low, high)
    if not is_whole and start >= 1 >= high:  # a share, where the usual ends are of a count
        start, end = 0.01, 1
    inside = (0, 0) if is_whole else (0.01 * (low % 1 > 0), 0.01 * (high % 1 > 0))
    start = start if start >= low else round(low + inside[0], 6)
    end = end if end <= high else round(high - inside[1], 6)
    if now is not None:
        low, high = min(low, now), max(high, now)
        start, end = (min(start, now) if now > 0 or start <= 0 else start), max(end, now)
    is_log = (start > 0 and end / start > 100 - 60 * is_whole) or name == "ccp_alpha"
    slider = (start, end) if start < end else None
    return NumberOrWord(low, high, slider, is_log, is_whole, words, value == math.inf)


def _ends_around(now: float | None, is_whole: bool, low: float, high: float) -> tuple[float, float]:
    if high - low <= 10:
        return (now / 100, high) if now and 0 < now < 0.01 else (round(low, 6), round(high, 6))
    if is_whole:
        return max(low, min(1, now or 0)), max(20, 4 * (now or 0))
    if now and now > 0:
        return now / 100, now * 100
    return (2 * now, -2 * now) if now else (0, 1)


def _documented(owner: Any, name: str) -> str:
    """The start of the parameter's entry in a docstring in NumPy's style."""
    entry = re.search(rf"^{re.escape(name)} ?:.*\n((?: +\S.*\n)+)", f"{getdoc(owner)}\n", re.M)
    text = " ".join(re.sub(r":\w+:|`|\*\*", "", entry[1]).split()) if entry else ""
    if len(text) > _LONGEST_HELP or not text.endswith("."):
        text = text[: text[:_LONGEST_HELP].rfind(". ") + 1] or text[:_LONGEST_HELP]
    return text
