"""Things that learn. A new model is one package and one entry in MODELS."""

from kvis.data.dataset import Form
from kvis.models.baselines.forest import ForestSettings
from kvis.models.baselines.neighbours import NeighboursSettings
from kvis.models.ckn.settings import CknSettings
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.dqn.settings import DqnSettings
from kvis.models.features.model import FeaturesSettings
from kvis.models.gp import GpSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.nets.model import MlpSettings
from kvis.models.nets.wide import WideSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.rfm import RfmSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings

MODELS: tuple[type[ModelSettings], ...] = (
    SvmSettings,
    MlpSettings,
    PerceptronSettings,
    FeaturesSettings,
    CnnSettings,
    FriedSettings,
    CknSettings,
    PretrainedSettings,
    DqnSettings,
    RidgeSettings,
    GpSettings,
    LogisticSettings,
    RfmSettings,
    NeighboursSettings,
    ForestSettings,
    WideSettings,
)


def models_for(form: Form) -> list[type[ModelSettings]]:
    return [model for model in MODELS if form in model.takes]
