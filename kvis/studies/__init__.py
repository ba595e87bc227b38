"""Experiments of many fits. A new study is one module and one entry in STUDIES."""

from kvis.studies.approximation import Approximation
from kvis.studies.base import Study
from kvis.studies.bias_variance import BiasVariance
from kvis.studies.compare import Compare
from kvis.studies.cover import Cover
from kvis.studies.dependence import Dependence
from kvis.studies.double_descent import DoubleDescent
from kvis.studies.importance import Importance
from kvis.studies.more_data import MoreData
from kvis.studies.overview import Overview
from kvis.studies.suspects import Suspects
from kvis.studies.tuning import Tuning
from kvis.studies.why_image import WhyImage

STUDIES: tuple[type[Study], ...] = (
    Tuning,
    Cover,
    Approximation,
    BiasVariance,
    MoreData,
    DoubleDescent,
    Importance,
    Dependence,
    WhyImage,
    Suspects,
    Compare,
    Overview,
)
