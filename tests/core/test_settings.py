import math

import pytest

from kvis.core.errors import KvisError
from kvis.core.settings import parse
from kvis.data.presets import Recipe
from kvis.kernels import KERNELS, Linear, Polynomial
from kvis.models import MODELS
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings


@pytest.mark.parametrize("group", [*MODELS, *KERNELS, Recipe])
def test_every_default_reads_back_from_its_text(group):
    for key, declaration, value in group().entries():
        assert parse(key, declaration.kind, declaration.kind.show(value)) == value


def test_texts_reach_the_kernel_in_any_order():
    texts = {"degree": "2.0", "coef0": " −1 ", "kernel": "poly", "class_weight": "a:b:2, c:0.5"}
    expected = SvmSettings(Polynomial(coef0=-1, degree=2), class_weight=(("a:b", 2), ("c", 0.5)))
    assert SvmSettings().with_texts(texts) == (expected, [])


def test_a_setting_of_another_kernel_is_checked_and_reported():
    texts = {"kernel": "linear", "gamma": "2"}
    assert SvmSettings().with_texts(texts) == (SvmSettings(Linear()), ["gamma"])
    with pytest.raises(KvisError, match="gamma must be"):
        SvmSettings().with_texts(texts | {"gamma": "wide"})


@pytest.mark.parametrize(
    ("group", "key", "texts"),
    [
        (SvmSettings, "C", ["0", "-1", "nan", "", "1,5"]),
        (SvmSettings, "max_iter", ["1.5", "inf", "-2"]),
        (SvmSettings, "kernel", ["gaussian", ""]),
        (SvmSettings, "class_weight", ["A", "A:0", "A:x", "A:1,"]),
        (MlpSettings, "hidden", ["", "0", "4,x", "1.5", "4096", "1," * 9]),
        (MlpSettings, "optimizer", ["lbfgs"]),
    ],
)
def test_bad_text_is_refused_by_name(group, key, texts):
    for text in texts:
        with pytest.raises(KvisError, match=f"^{key} must be .*, not '{text}'"):
            group().with_texts({key: text})


@pytest.mark.parametrize("value", [None, "1", [1], math.nan, 10**400, 1j])
def test_a_bad_value_is_refused_by_name(value):
    with pytest.raises(KvisError, match=r"^gamma must be"):
        SvmSettings().with_value("gamma", value)


def test_class_weights_follow_their_classes():
    settings = SvmSettings(class_weight=(("A", 2), ("B", 3))).with_class_renamed("A", "cat")
    assert settings.with_classes(("cat", "dog")).class_weight == (("cat", 2),)
    assert settings.with_classes(("dog",)).class_weight == "none"
