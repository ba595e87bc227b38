"""The controls that an estimator's parameters become."""

import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from kvis.api.inputs import read_inputs
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number
from kvis.models.foreign.parameters import AS_GIVEN, parameters, to_estimator
from tests.api.own import patients, pipeline

FRAME, VERDICTS, _ = patients()


def common(settings):
    shown = ((key, d) for key, d, _ in settings.entries() if key not in settings.unused("classify"))
    return [declaration.label for _, declaration in shown if not declaration.rare]


def test_the_main_parameters_come_first_and_follow_the_kernel():
    settings = read_inputs(FRAME, VERDICTS, pipeline(SVC(C=5e5))).experiment.model
    assert common(settings) == ["kernel", "C", "gamma", "class_weight"]
    assert common(settings.with_value("own_svc__kernel", "linear")) == [
        "kernel",
        "C",
        "class_weight",
    ]
    C = settings.declarations()["own_svc__C"]
    assert (C.kind.slider, C.kind.log) == ((0.01, 5e5), True)
    assert C.help.startswith("svc__C: Regularization parameter.")
    with pytest.raises(KvisError):
        settings.with_value("own_svc__C", -1)


def test_only_what_was_changed_is_set_and_words_become_values():
    model = pipeline(RandomForestClassifier(max_depth=3, class_weight={"ill": 2}))
    settings = read_inputs(FRAME, VERDICTS, model).experiment.model
    assert (settings.changes, settings.own_randomforestclassifier__class_weight) == ({}, AS_GIVEN)
    scaler = "columntransformer__pipeline__standardscaler__with_mean"
    changed = settings.with_value("own_randomforestclassifier__max_depth", "None")
    changed = changed.with_value(f"own_{scaler}", "False")
    assert changed.changes == {"randomforestclassifier__max_depth": None, scaler: False}


class Boosted(ClassifierMixin, BaseEstimator):
    def __init__(self, max_depth=None, shrink=0.3, rounds=7, booster="tree", fast=True, n_jobs=2):
        vars(self).update({key: value for key, value in locals().items() if key != "self"})


def test_without_constraints_the_values_and_names_decide():
    kinds = {one.name: one.declaration.kind for one in parameters(Boosted())}
    assert list(kinds) == ["max_depth", "booster", "fast", "rounds", "shrink"]
    assert (kinds["max_depth"].words, kinds["max_depth"].whole) == (("None",), True)
    assert (kinds["rounds"].whole, kinds["shrink"].whole) == (True, False)
    assert (kinds["booster"].check("dart"), list(kinds["fast"].titles)) == (
        "dart",
        ["False", "True"],
    )


def validate(model):
    if hasattr(model, "_parameter_constraints"):
        model._validate_params()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")  # of estimators that are deprecated
def test_scikit_learn_accepts_every_choice_and_both_ends_of_every_slider():
    count = 0
    for _, kind in all_estimators(["classifier", "regressor", "transformer"]):
        try:
            model = kind()
            validate(model)
        except TypeError:  # it needs another estimator
            continue
        for one in parameters(model):
            own = one.declaration.kind
            assert own.check(one.first) == one.first
            values = list(own.titles) if isinstance(own, Choice) else []
            values += [*(own.slider or ()), *own.words] if isinstance(own, Number) else []
            for value in set(map(own.check, values)) - {one.first}:
                validate(clone(model).set_params(**{one.path: to_estimator(value)}))
                count += 1
    assert count > 1000
