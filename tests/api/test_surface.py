"""What programs and files may name. A release can add to these lists, and never take from them."""

import inspect
import re
from pathlib import Path

import pytest

import kvis
from kvis.api.figure_options import OPTIONS
from kvis.cli import main
from kvis.core.settings import Choice, Variant
from kvis.data.games import GAMES
from kvis.data.images.batch import Framing
from kvis.data.images.builtin import BUILT_IN
from kvis.data.presets import PRESETS, Recipe
from kvis.engine.experiment import Preparation
from kvis.kernels import KERNELS
from kvis.lessons.measures import MEASURES
from kvis.models import MODELS
from kvis.plots import PLOTS
from kvis.studies import STUDIES

SIGNATURES = {
    "FastfoodLinear": "(in_features, out_features, adaptive=True, *, bias=True, device=None, "
    "dtype=None)",
    "FastfoodSampler": "(gamma=1.0, n_components=100, random_state=None)",
    "KernelSVC": "(kernel='rbf', C=1.0, gamma='scale', degree=3, coef0=0.0, tol=0.001, "
    "max_iter=-1, class_weight=None, warm_start=False, device='auto', *, nu=None, "
    "probability=False, random_state=None, cache_size=256, decision_function_shape='ovr', "
    "break_ties=False, shrinking=True, verbose=False)",
    "KernelSVR": "(*, kernel='rbf', C=1.0, epsilon=0.1, nu=None, gamma='scale', degree=3, "
    "coef0=0.0, tol=0.001, max_iter=-1, cache_size=256, warm_start=False, "
    "shrinking=True, verbose=False)",
    "KernelOneClassSVM": "(*, kernel='rbf', nu=0.5, gamma='scale', degree=3, coef0=0.0, tol=0.001, "
    "max_iter=-1, cache_size=256, warm_start=False, "
    "shrinking=True, verbose=False)",
    "figure": "(model, X=None, y=None, *, view='input', test=None, against=None, threshold=None, "
    "title=None, hide=(), theme=None, size=None, **options)",
    "infinite_kernel": "(X, Z=None, *, kind='ntk', layers=1, activation='relu', "
    "weight_variance=2.0, bias_variance=0.1)",
    "lift": "(model, X, *, pair=None)",
    "load": "(path)",
    "show": "(X=None, y=None, *, model=None)",
    "tangent_kernel": "(module, X, Z=None)",
}
METHODS = {
    "FastfoodLinear": "extra_repr() forward(input) reset_parameters() weight",
    "FastfoodSampler": "fit(X, y=None) transform(X)",
    "KernelSVC": "coef_ decision_function(X) decision_grid(xs, ys) fit(X, y, sample_weight=None) "
    "predict(X) predict_log_proba(X) predict_proba(X)",
    "KernelSVR": "coef_ decision_grid(xs, ys) fit(X, y, sample_weight=None) predict(X)",
    "KernelOneClassSVM": "coef_ decision_function(X) decision_grid(xs, ys) "
    "fit(X, y=None, sample_weight=None) predict(X) score_samples(X)",
}
LOADED = """classes_ decision_function fit fit_transform get_feature_names_out get_params
n_features_in_ predict score set_params threshold_ transform"""
FIGURE_OPTIONS = """columns column row pair label cell sorting layer stage uncertainty terms kernel
colouring camera"""
FLAGS = {
    "": "--version",
    "fit": "--model --task --set --maximise-evidence --label --columns --sheet --header "
    "--encoding --fill-blanks --merge-spellings --bins --text-labels --labels-from --levels "
    "--size --fit --colour --scale --test --holdout --test-sheet --limit --device --seed "
    "--threshold --save --json",
    "predict": "--sheet --header --encoding --probabilities --device",
    "export": "--view --column --size --theme --title --hide --panels --style --transparent"
    " --slides --animate --sweep --device",
    "marks": "",
    "list": "",
}
_KERNEL = "kernel=linear|poly|rbf|laplacian|sigmoid|formula|map|ntk|nngp|arccos"
_AUGMENT = "augment=none|shift|mirror|nudge|warp|elastic|photo"
_CONVNET = (
    f"epochs batches {_AUGMENT} design=modern|lenet|fast "
    "learning_rate batch_size dropout weight_decay update=adam|muon smoothing validation"
)
SETTINGS = {
    "svm": f"{_KERNEL} C class_weight tol max_iter epsilon nu probability=off|on",
    "mlp": "preset=points|pixels|full hidden activation=tanh|relu|silu|sigmoid|linear "
    "learning_rate optimizer=adam|sgd|momentum|rmsprop batch_size epochs l1 l2 dropout",
    "perceptron": f"{_KERNEL} max_iter",
    "features": "map=fourier|nystrom|fastfood n_components gamma C penalty",
    "cnn": f"preset=quick|photos|lenet|full|best channels depth units {_CONVNET}",
    "fried": "preset=quick|photos|full|best channels depth units fastfood=adaptive|fixed "
    + _CONVNET,
    "ckn": "preset=quick|photos|supervised|full|best input=gradient|patch method=nystrom|gaussian "
    f"filters C patch sigma pooling grid patches whiten=off|on epochs learning_rate {_AUGMENT} "
    "copies",
    "pretrained": f"source {_KERNEL} C class_weight=none|balanced nu probability=off|on",
    "dqn": "preset=quick|full replay=on|off target_network=on|off steps discount learning_rate "
    "epsilon exploration replay_size target_period batch_size games filters units",
    "ridge": f"{_KERNEL} penalty solver=auto|exact|eigenpro|falkon components centres passes",
    "gp": f"{_KERNEL} noise amplitude",
    "logistic": f"{_KERNEL} C",
    "rfm": "rounds bandwidth penalty",
    "knn": "n_neighbors",
    "forest": "n_estimators min_samples_leaf",
    "wide": "width laziness layers activation=relu|erf steps learning_rate",
    "linear": "",
    "poly": "gamma coef0 degree",
    "rbf": "gamma",
    "laplacian": "gamma",
    "sigmoid": "gamma coef0",
    "formula": "formula",
    "map": "phi",
    "ntk": "layers activation=relu|erf",
    "nngp": "layers activation=relu|erf",
    "arccos": "layers order",
    "tuning": "folds sample n_jobs",
    "cover": "dimensions bias=none|free trials",
    "approximation": "most_features sample",
    "bias-variance": "resamples sample n_jobs",
    "more-data": "repeats sample n_jobs",
    "compare": "measure=auto|accuracy|balanced_accuracy|f1_macro|roc_auc|rmse|mae|r2 folds sample "
    "n_jobs",
    "double-descent": "points feature_gamma ridge",
    "importance": "measure=auc|accuracy|balanced repeats sample n_jobs",
    "dependence": "sample n_jobs",
    "why-image": "patch=large|medium|small",
    "suspects": "folds n_jobs",
    "overview": "method=tsne|pca of=features|inputs perplexity sample map_seed n_jobs",
    "Preparation": "holdout scale=none|standard|range seed",
    "Framing": "size fit=crop|pad colour=grey|colour",
}
DATA = """moons circles xor spirals blobs checkerboard separable three-classes stripes line sine
step growing-noise outliers saddle cloud
shell rings helices swiss-roll xor-3d four-blobs peak halo
digits shapes mnist fashion-mnist cifar10
catch breakout"""
VIEWS = """input lift surface curves confusion scores roc precision calibration losses
predicted residuals shares ranking why-row
importance dependence weights loadings
gallery layers stages pad
why-image suspects game play input-3d overview maths
alphas probe bumps maps gram network random-networks race zero-lines spectral metric
tangent kernel-curves before-lift after-lift before-after
tuning approximation cover bias-variance more-data double-descent compare pinned-input pinned-lift
pinned-surface comparison"""
TASK_MEASURES = """separable points changed training_errors training_accuracy held_out_accuracy
training_rmse held_out_rmse training_outside held_out_outside oddest_is_new recall
threshold_probability
model steps ended probe mercer two_maps resampled_error feature_count
lifted random_width games best_score"""


def documented(page):
    return (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def spelled(key, kind):
    if isinstance(kind, Variant):
        return f"{key}={'|'.join(option.name for option in kind.options)}"
    return f"{key}={'|'.join(kind.titles)}" if isinstance(kind, Choice) else key


def test_the_names_of_the_package():
    assert dir(kvis) == sorted([*SIGNATURES, "__version__"])
    assert {name: signature(getattr(kvis, name)) for name in kvis.__all__} == SIGNATURES
    for name, text in SIGNATURES.items():
        assert getattr(kvis, name).__doc__
        for word in name, *re.findall(r"[( ](\w+)", text):
            assert re.search(rf"[`( ]{word}[`(),=]", documented("api.md")), word


@pytest.mark.parametrize("name", METHODS)
def test_the_methods_of_a_class(name):
    kind = getattr(kvis, name)
    keys = (
        key for base in kind.__mro__ if base.__module__.startswith("kvis") for key in vars(base)
    )
    # scikit-learn adds set_fit_request and its like.
    own = {key: getattr(kind, key) for key in keys if not key.startswith(("_", "set_"))}
    found = (key + (signature(own[key]) if callable(own[key]) else "") for key in sorted(own))
    assert " ".join(found) == METHODS[name]


def test_the_state_of_a_layer_and_the_members_of_a_loaded_model():
    assert set(kvis.FastfoodLinear(3, 2).state_dict()) == {
        "signs",
        "order",
        "gains",
        "scales",
        "bias",
    }
    for path in (Path(__file__).parents[1] / "lab" / "version-1").glob("*.kvis"):
        has_softmax = path.stem in ("images-fried", "table-mlp")
        model = kvis.load(path)
        members = ["classes_", "predict"] if "game" in path.stem else LOADED.split()
        assert all(hasattr(model, name) for name in members)
        assert hasattr(model, "predict_proba") == has_softmax
        scikit_learns = {"get_metadata_routing", "set_output", "set_score_request"}
        others = {name for name in dir(model) if name[0] != "_"} - {*members, *scikit_learns}
        assert others <= {"feature_names_in_", "predict_proba"}


def test_the_options_of_a_figure():
    assert list(OPTIONS) == FIGURE_OPTIONS.split()
    assert all(f"`{name}`" in documented("api.md") for name in OPTIONS)
    assert {view for views, _ in OPTIONS.values() for view in views} <= set(VIEWS.split())
    # A study's settings are options too, so they must not have the name of another argument.
    arguments = {*OPTIONS, *inspect.signature(kvis.figure).parameters}
    assert not arguments & {key for study in STUDIES for key in study.declarations()}


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags_of_a_command(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    flags = re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert flags == FLAGS[command].split()
    assert all(flag in documented("cli.md") for flag in flags)


def test_the_settings_and_their_choices():
    found = {
        getattr(group, "name", group.__name__): " ".join(
            spelled(key, declaration.kind) for key, declaration in group.declarations().items()
        )
        for group in (*MODELS, *KERNELS, *STUDIES, Preparation, Framing)
    }
    assert found == SETTINGS
    assert list(Recipe.declarations()) == ["preset", "count", "noise", "seed"]


def test_the_names_of_data_views_and_measures():
    assert [*PRESETS, *BUILT_IN, *GAMES] == DATA.split()
    assert [plot.name for plot in PLOTS] == VIEWS.split()
    assert list(MEASURES) == TASK_MEASURES.split()
    assert all(f"`{name}`" in documented("formats.md") for name in MEASURES)
