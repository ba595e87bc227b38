"""The user's torch module as a model, against the module's own outputs and gradients."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from kvis.api.inputs import read_inputs
from kvis.core.errors import KvisError
from kvis.engine.cautions import given_warnings
from kvis.engine.messages import Command
from kvis.engine.results import result_rows
from kvis.engine.trainer import Trainer
from kvis.plots import items_of, plots_for
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.marks import Map, Scene
from kvis.plots.network import draw_network
from kvis.plots.viewpoint import Viewpoint
from tests.models.modules import (
    BYTES,
    KINDS,
    NORMALISED,
    POINTS,
    THREE,
    TWO,
    VALUES,
    ByHand,
    Convnet,
    Skipping,
    Written,
    chain,
    made,
)


def own(module, X=POINTS):
    """What the user gets from it."""
    twin = deepcopy(module).eval()
    with torch.no_grad():
        return twin(torch.tensor(X).to(next(twin.parameters()).dtype)).double().numpy()


def context_of(X, y, module, **options):
    inputs = read_inputs(X, y, module)
    return inputs.experiment.context(inputs.fitted, **options)


def difference(out):
    return out[:, 1] - out[:, 0]


def log_odds(p):
    return np.log(p / (1 - p)).ravel()


@pytest.mark.parametrize(
    ("build", "f_of"),
    [
        (lambda: chain(2), difference),
        (lambda: chain(2).double(), difference),
        (lambda: chain(1), np.ravel),
        (lambda: chain(1, nn.Sigmoid()), log_odds),
        (lambda: chain(2, nn.Softmax(1)), lambda out: log_odds(out[:, 1])),
        (lambda: chain(2, nn.LogSoftmax(1)), difference),
        (lambda: chain(2, nn.BatchNorm1d(2)), difference),
        (lambda: Written(1, lambda z, h: torch.sigmoid(z[:, 0] / -3 + 1)), log_odds),
        (lambda: Skipping(2), difference),
        (ByHand, np.ravel),
        (lambda: nn.Linear(2, 1, bias=False), np.ravel),
    ],
)
def test_the_lift_has_the_modules_logit_as_its_height(build, f_of):
    module = made(build)
    context, f = context_of(POINTS, TWO, module), f_of(own(module))
    model, scene = context.fitted.model, draw_feature_space(context)
    np.testing.assert_allclose(scene.points.places[:, 2] * model.space(0, 1).norm, f, atol=1e-5)
    w, b = (model.between(part, 0, 1) for part in model.head)
    np.testing.assert_allclose(model.features(POINTS) @ w + b, f, atol=1e-5)
    chances = model.probabilities(model.scores(POINTS))[1]
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(-f)), atol=1e-6)
    assert "exact plane" in scene.caption


def test_a_regression_in_the_users_units_has_its_plane():
    module = made(lambda: Written(1, lambda z, h: (40 * z + 1000).squeeze(1)))
    model = read_inputs(torch.tensor(POINTS), torch.tensor(VALUES)[:, None], module).fitted.model
    np.testing.assert_allclose(model.scores(POINTS)[0], own(module))
    assert model.space().norm == pytest.approx(40 * module.out.weight.norm().item())


@pytest.mark.parametrize(
    "end", [lambda z, h: z.clamp(min=-50), lambda z, h: z + h[:, :1], lambda z, h: 1 / (z + 9)]
)
def test_a_module_that_does_not_end_in_a_linear_layer_has_no_plane(end):
    module = made(lambda: Written(1, end))
    fitted = read_inputs(POINTS, VALUES, module).fitted
    np.testing.assert_allclose(fitted.predict(POINTS), own(module).ravel())
    assert not fitted.has_space


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_gives_its_probabilities_but_no_layers():
    module = made(lambda: chain(3, nn.Softmax(1))).eval()
    model = read_inputs(POINTS, THREE, torch.jit.trace(module, torch.zeros(2, 2))).fitted.model
    np.testing.assert_allclose(model.probabilities(model.scores(POINTS)).T, own(module), atol=1e-6)


def test_a_sigmoid_for_each_class_is_not_passed_off_as_a_softmax():
    module = made(lambda: chain(3, nn.Sigmoid()))
    fitted = read_inputs(POINTS, THREE, module).fitted
    np.testing.assert_array_equal(fitted.predict(POINTS), own(module).argmax(axis=1))
    assert fitted.has_space
    assert not fitted.has_probabilities


def test_neurons_are_in_the_order_of_the_calls_and_a_skip_has_none():
    module = made(lambda: Written(1))
    context = context_of(POINTS, TWO, module)
    model = context.fitted.model
    for found, layer in zip(model.dense_weights(), ("fc1", "fc2", "out"), strict=True):
        np.testing.assert_array_equal(found, getattr(module, layer).weight.detach())
    first = F.leaky_relu(module.fc1(torch.tensor(POINTS).float())).detach()
    np.testing.assert_allclose(model.hidden_layers()[0](POINTS), first)
    assert not draw_network(context).hint
    assert "plain chain" in draw_network(context_of(POINTS, TWO, made(lambda: Skipping(2)))).hint


@pytest.mark.parametrize("build", [lambda: chain(3), lambda: Skipping(3)])
def test_the_tangent_kernel_is_that_of_the_gradients(build):
    module, X = made(build).double().eval(), POINTS[:6]
    next(module.parameters()).requires_grad_(False)
    trained = [p for p in module.parameters() if p.requires_grad]
    outputs = module(torch.tensor(X))
    gradients = (torch.autograd.grad(f[2] - f[0], trained, retain_graph=True) for f in outputs)
    J = np.array([np.concatenate([g.ravel() for g in row]) for row in gradients])
    network = read_inputs(POINTS, THREE, module).fitted.model.network(0, 2)
    np.testing.assert_allclose(network.tangent(X, X[:1]), J @ J[:1].T)


def test_there_is_no_tangent_kernel_that_would_leave_parameters_out():
    module = nn.Sequential(nn.Linear(2, 4), nn.PReLU(), nn.Linear(4, 2))
    assert read_inputs(POINTS, TWO, module).fitted.model.network(0, 1) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("X", "y", "build"),
    [
        (POINTS, THREE, lambda: chain(3)),
        (POINTS, TWO, lambda: Skipping(1)),
        (POINTS, TWO, lambda: nn.Linear(2, 2)),
        (POINTS, TWO, lambda: chain(1, nn.Tanh())),
        (POINTS, VALUES, lambda: Written(1)),
        (NORMALISED, KINDS, Convnet),
    ],
)
def test_every_view_is_drawn_and_the_users_module_is_left_as_it_was(X, y, build):
    module, calls = made(build), []
    first = next(part for part in module.modules() if isinstance(part, nn.Linear))
    first.register_forward_hook(lambda *_: calls.append(1))
    module(torch.tensor(X).float()).sum().backward()

    def state():
        tensors = (*module.state_dict().values(), *(p.grad for p in module.parameters()))
        parts = [(part.training, len(part._forward_hooks)) for part in module.modules()]
        return [t.tolist() for t in (*tensors, torch.get_rng_state())], parts

    before, context = state(), context_of(X, y, module)
    calls.clear()
    for plot in plots_for(context.data.form):
        if not isinstance(picture := plot.draw(context), Map | Scene):
            items_of(picture, (640, 480))
        assert "training points" not in picture.caption or plot.group == "Studies", plot.name
    assert (state(), calls) == (before, [])


def test_dropout_that_eval_leaves_on_is_switched_off():
    inputs = read_inputs(POINTS, TWO, made(lambda: Written(2, lambda z, h: F.dropout(z, 0.5))))
    np.testing.assert_allclose(inputs.fitted.scores(POINTS).T, own(made(lambda: Written(2))))
    assert "dropout" in inputs.notes[0]


@pytest.mark.parametrize(
    "end", [lambda z, h: (h, z), lambda z, h: {"loss": z.sum(), "aux": -z, "logits": z}]
)
def test_the_logits_are_found_in_a_tuple_or_a_dictionary(end):
    inputs = read_inputs(POINTS, THREE, made(lambda: Written(3, end)))
    np.testing.assert_allclose(inputs.fitted.scores(POINTS).T, own(made(lambda: Written(3))))
    assert inputs.fitted.has_space
    assert not inputs.notes


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (2 * TWO, ("0", "1", "2")),
        (np.eye(3)[THREE], ("0", "1", "2")),
        (THREE + 1, ("1", "2", "3")),
        (np.array(["c", "a", "b"])[THREE], ("a", "b", "c")),
    ],
)
def test_each_output_is_a_class(y, classes):
    assert read_inputs(POINTS, y, made(lambda: chain(3))).experiment.data.classes == classes


@pytest.mark.parametrize(
    ("X", "y", "end", "words"),
    [
        (POINTS[:, :1], TWO, None, "fails on a batch of float32 of shape 60 × 1"),
        (POINTS, None, None, "the true y"),
        (POINTS, THREE, None, "2 outputs, and y has 3 different values"),
        (POINTS, POINTS, None, "one label or value for each row"),
        (np.full((60, 2), "a"), TWO, None, "X of numbers"),
        (POINTS * [1, np.nan], TWO, None, "NaN"),
        (POINTS, TWO, lambda z, h: z.argmax(1), "int64 of shape 60"),
        (POINTS, TWO, lambda z, h: {"loss": z.sum()}, "returns a dict that holds no tensor"),
        (POINTS, TWO, lambda z, h: z.softmax(0), "depends on the other rows"),
        (POINTS, TWO, lambda z, h: z + torch.randn_like(z), "is random"),
    ],
)
def test_what_cannot_be_shown_is_explained(X, y, end, words):
    with pytest.raises(KvisError, match=words):
        read_inputs(X, y, Written(2, end or (lambda z, h: z)))


def test_a_lambda_that_would_change_the_originals_batch_norm_is_refused():
    module, norm = Written(2), nn.BatchNorm1d(2)
    module.norm, module.end = norm, lambda z, h: norm(z)
    with pytest.raises(KvisError, match="eval"):
        read_inputs(POINTS, TWO, module)
    assert norm.num_batches_tracked == 0


def test_whole_numbers_reach_an_embedding_and_sequences_keep_their_shape():
    module = made(lambda: nn.Sequential(nn.Embedding(5, 3), nn.Flatten(), nn.Linear(12, 2)))
    X = np.random.default_rng(0).integers(0, 5, (60, 2, 2))
    scores = read_inputs(X, TWO, module).fitted.scores(X.reshape(60, 4) + 0.3)
    np.testing.assert_allclose(scores.T, module(torch.tensor(X)).detach())


@pytest.mark.parametrize(
    ("X", "y", "build"), [(POINTS, THREE, lambda: chain(3)), (BYTES, KINDS, Convnet)]
)
def test_edits_and_buttons_leave_the_model_as_it_was_given(X, y, build):
    first = read_inputs(X, y, made(build)).experiment
    trainer = Trainer(first)
    for edited in (
        first,
        first.with_data(first.data.relabelled([0, 1], 2)),
        first.with_class_name(0, "x"),
    ):
        trainer.adopt(edited, "cpu")
        for action in "reset", "play", "step":
            trainer.obey(Command(action))
        trainer.show()
        assert trainer.frame.fitted is first.trained.fitted
        assert (trainer.progress.state, trainer.progress.outdated) == ("finished", False)
    with pytest.raises(KvisError, match="class “1”, which was deleted"):
        trainer.adopt(first.without_class(1), "cpu")


def test_no_figure_claims_to_be_of_training_or_of_unseen_rows():
    inputs = read_inputs(POINTS, TWO, made(lambda: chain(2)))
    experiment, fitted = inputs.experiment, inputs.fitted
    context = experiment.context(fitted)
    assert result_rows(fitted, context.score(~context.held_out), None)[0].label == "Accuracy"
    assert (context.metrics.note, given_warnings(context)) == ("on 60 given points", [])
    split = replace(experiment, preparation=replace(experiment.preparation, holdout=0.3))
    assert "perhaps on the held-out points too" in given_warnings(split.context(fitted))[0]
    with pytest.raises(KvisError, match="never trains your module"):
        experiment.model.start(experiment.problem()[0])


def test_layers_filters_and_activations_are_the_convnets_own():
    module = made(Convnet)
    context = context_of(NORMALISED, KINDS, module, viewpoint=Viewpoint(pair=None))
    model, X = context.fitted.model, context.data.X
    assert [(layer.title, layer.shape) for layer in model.layers()] == [
        ("conv1: conv 3×3", (4, 12, 12)),
        ("max pooling 2×2", (4, 6, 6)),
        ("conv2: conv 3×3", (4, 6, 6)),
        ("sum with a skip", (4, 6, 6)),
        ("mean pooling", (4,)),
    ]
    with torch.no_grad():
        x = torch.tensor(NORMALISED).float()
        maps, sums = module.eval().maps(x), module.conv1(x)
        second = module.conv2(F.max_pool2d(maps, 2))
    np.testing.assert_array_equal(model.layers()[0].filters, module.conv1.weight.detach())
    np.testing.assert_allclose(model.activations(X, 0), maps)
    np.testing.assert_allclose(model.activations(X, 2), second)
    steps = dict(model.account(X[3], 0, (2, 0, 11)).sums)
    assert steps["with the bias"] == pytest.approx(sums[3, 2, 0, 11].item(), abs=1e-5)
    assert steps["after batch norm, ReLU"] == pytest.approx(maps[3, 2, 0, 11].item(), abs=1e-5)
    assert model.account(X[3], 1, (1, 2, 3)).sums[0][1] == pytest.approx(maps[3, 1, 4:6, 6:8].max())
    assert model.account(X[3], 2, (1, 0, 5)).sums[0][1] == pytest.approx(
        second[3, 1, 0, 5].item(), abs=1e-5
    )
    np.testing.assert_allclose(
        model.probabilities(model.scores(X[:1])).T, np.exp(own(module, NORMALISED)[:1]), atol=1e-6
    )


def test_a_deep_network_lists_some_layers_and_counts_all_parameters():
    module = nn.Sequential(*(nn.Linear(2, 2) for _ in range(30)))
    layers = read_inputs(POINTS, TWO, module).fitted.model.layers()
    assert (len(layers), sum(layer.parameters for layer in layers)) == (14, 29 * 6)


@pytest.mark.parametrize(
    "cut", [lambda run, x: run(x).detach(), lambda run, x: torch.no_grad()(run)(x)]
)
def test_layers_without_gradients_give_a_lift_but_no_tangent_kernel(cut):
    class Cut(Written):
        def forward(self, x):
            return self.out(cut(self.fc1, x).relu())

    fitted = read_inputs(POINTS, TWO, Cut(2)).fitted
    assert (fitted.has_space, fitted.model.network(0, 1)) == (True, None)


def test_a_column_of_codes_stays_within_its_embedding_and_the_others_stay_free():
    class Tabular(nn.Module):
        def __init__(self):
            super().__init__()
            self.levels, self.out = nn.Embedding(5, 2), nn.Linear(4, 2)

        def forward(self, x):
            return self.out(torch.hstack([x[:, :2], self.levels(x[:, 2].long() + 2)]))

    module, X = made(Tabular), np.c_[POINTS[:, 0], np.arange(60), THREE]
    scores = read_inputs(X, TWO, module).fitted.scores(np.array([[9, 70.5, 8], [0, 0.5, 0.9]]))
    np.testing.assert_allclose(scores.T, own(module, [[9, 70.5, 2], [0, 0.5, 1]]), rtol=1e-6)


def test_one_feature_may_come_without_its_axis():
    module = made(lambda: nn.Linear(1, 1))
    fitted = read_inputs(POINTS[:, 0], VALUES, module).fitted
    np.testing.assert_allclose(fitted.predict(POINTS[:, :1]), own(module, POINTS[:, :1]).ravel())


def test_a_loader_and_a_module_without_weights_are_explained():
    rows = torch.utils.data.TensorDataset(torch.tensor(POINTS), torch.tensor(TWO))
    with pytest.raises(KvisError, match=r"next\(iter\(DataLoader"):
        read_inputs(rows, None, chain(2))
    with pytest.raises(KvisError, match="no weights yet"):
        read_inputs(POINTS, TWO, nn.LazyLinear(2))


@pytest.mark.parametrize(
    ("X", "first", "box"),
    [
        (NORMALISED, lambda x: x, (3, 1, 3, 3)),
        (NORMALISED[..., :8], lambda x: x, (5, 1, 3, 3)),
        (NORMALISED, lambda x: F.pad(x, (2, 2, 2, 2)), (1, -1, 3, 3)),
        (NORMALISED, lambda x: F.interpolate(x, size=(24, 48)), (0.75, 0.5, 0.75, 1.5)),
    ],
)
def test_a_patch_is_marked_where_it_lies_on_the_picture(X, first, box):
    inputs = read_inputs(X, KINDS, made(lambda: Convnet(first)))
    assert inputs.fitted.model.account(inputs.experiment.data.X[0], 0, (0, 2, 4)).box == box


@pytest.mark.parametrize("kind", [bool, int, "category"])
def test_a_frame_keeps_its_names_and_the_module_gets_its_numbers(kind):
    import pandas as pd

    module = made(lambda: chain(2))
    frame = pd.DataFrame({"age": POINTS[:, 0], "ward": pd.Series(THREE).astype(kind)})
    inputs = read_inputs(frame, pd.Series(TWO), module)
    data = inputs.experiment.data
    assert data.features == ("age", "ward")
    np.testing.assert_allclose(inputs.fitted.scores(data.X).T, own(module, frame.to_numpy(float)))
