import json
import runpy
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons

from kvis.cli import main
from kvis.expressions.tree import FormulaError
from kvis.kernels import ExplicitMap, Formula
from tests.expressions.support import exported, random_formula

X = np.random.default_rng(0).normal(size=(60, 2))
GAUSSIANS = "exp(-dist(s,t)**2/10)", "1*exp(-0.1*‖t - s‖²)", "e^(-sum((s - t)^2)/10)"


@pytest.mark.parametrize("features", [1, 2, 30])
@pytest.mark.parametrize("text", [*GAUSSIANS, "exp(-dot(s - t, s - t)/10) + 0"])
def test_distances_are_exact_far_from_the_origin(text, features):
    far = np.random.default_rng(0).normal(size=(10, features)) + 1e9
    expected = np.exp(-cdist(far, far, "sqeuclidean") / 10)
    np.testing.assert_allclose(Formula(text)(far, far), expected, rtol=1e-10)


def test_memory_is_bounded_and_tiles_join_up():
    A, B = np.split(np.random.default_rng(0).random((3040, 400)), [40])
    tracemalloc.start()
    values = Formula("sum(max(s, t) - min(s, t)) + dot(s, t)")(A, B)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # one vector for each pair would be 384 MB
    np.testing.assert_allclose(values, cdist(A, B, "cityblock") + A @ B.T)


@pytest.mark.parametrize(
    "text",
    [
        *GAUSSIANS[:2],
        "(1 + dot(s, t))**3 + 2*s1*t1",
        "exp(-dist(s, t)) * exp(dot(s, t)/2)",
        "dot(s, t)/(norm(s)*norm(t))",
        "(1 + dist(s, t)^2)^-0.5",
        "exp(-sum(abs(s - t))) + cos(3*(s1 - t1))",
        "exp(2*dot(s, t) - dot(s, s) - dot(t, t))",
        "exp(-(s1 - t1)^2 - 4*(s2 - t2)^2)",
    ],
)
def test_kernels_that_are_proved_by_their_form(text):
    values = np.linalg.eigvalsh(Formula(text)(X, X))
    assert Formula(text).definite
    assert values[0] > -1e-12 * values[-1]


def test_nothing_false_is_proved():
    seeds = "dot(s,t) dist(s,t) dist(s,t)^2 abs(s1-t1) (s1-t1) s1*t1 s1*t2 s1 (s1+t1) 1 2 .5"
    forms = "-{} exp({}) exp(-{}) ({})^2 ({})^3 ({})^1.5 sqrt({}) 1/(1+{}) cos({}) log1p({})"
    forms += " sinh({}) ({}+{}) ({}-{}) {}*{} {}/{} dot({},{})"
    random, proved = np.random.default_rng(0), 0

    def made(depth):
        form = str(random.choice((forms if depth else seeds).split()))
        return form.format(*(made(random.integers(depth)) for _ in range(form.count("{}"))))

    for text in [made(3) for _ in range(2000)] + [random_formula(random, 2) for _ in range(300)]:
        with suppress(FormulaError):
            if (kernel := Formula(text)).definite:
                matrix = kernel(X[:25] / 2, X[:25] / 2)
                matrix /= np.abs(matrix).max() or 1
                assert np.allclose(matrix, matrix.T), text
                assert np.linalg.eigvalsh(matrix)[0] > -1e-9, text
                proved += 1
    assert proved > 300


def test_other_formulas_are_judged_afresh_on_the_data():
    kernel = Formula("sum(min(s, t))")  # a kernel where no coordinate is negative
    good = kernel.resolved(np.abs(X))
    assert (kernel.definite, good.definite, good.resolved(X).definite) == (False, True, False)
    assert good.resolved(np.abs(X)).definite
    assert good == kernel
    assert not good.with_value("formula", "-dist(s, t)").definite
    assert not kernel.resolved(X[:0]).definite


@pytest.mark.parametrize(
    ("kernel", "part", "says"),
    [
        (Formula("s1*t2"), "s1*t2", "not symmetric"),
        (Formula("1 + s*t"), "1 + s*t", "vector of 2 numbers"),
        (Formula("s1*t1 + s3*t3"), "s3", "only 2 features"),
        (Formula("1 + sqrt(dot(s, t))"), "sqrt(dot(s, t))", "not defined at s = "),
        (Formula("2 + 1/dist(s, t)"), "1/dist(s, t)", "infinite"),
        (ExplicitMap("x1, 1 + log(x2)"), "log(x2)", "not defined at x = "),
        (ExplicitMap("x3"), "x3", "only 2 features"),
        (ExplicitMap("x, x^2"), "x", "has 4 coordinates"),
    ],
    ids=str,
)
def test_what_does_not_suit_the_data_is_refused(kernel, part, says):
    with pytest.raises(FormulaError, match=says) as caught:
        kernel.resolved(X)
    [(_, _, text)] = kernel.entries()
    assert text[caught.value.start : caught.value.end] == part


@pytest.mark.parametrize(
    ("text", "point", "lifted", "axes"),
    [
        (ExplicitMap().phi, [3], [3, 9], ("x", "x²")),
        (ExplicitMap().phi, [3, 4], [3, 4, 25], ("x₁", "x₂", "x₁² + x₂²")),
        ("(x₁², √2·x₁·x₂, x₂²)", [1, 2], [1, 8**0.5, 4], ("x₁²", "√2·x₁x₂", "x₂²")),
        ("(s/√2, s/√2)", [2], [2**0.5] * 2, ("x/√2", "x/√2")),
        ("(x + 1)*2, 1", [1, 2], [4, 6, 1], ("(x₁ + 1)·2", "(x₂ + 1)·2", "1")),
        ("x4, norm(x)", [0, 0, 3, 4], [4, 5], ("x₄", "‖x‖")),
        ("x" + " + x" * 9, [1], [10], ("φ₁(x)",)),
    ],
)
def test_a_map_lifts_and_names_its_axes(text, point, lifted, axes):
    points = np.array([point], float)
    kernel = ExplicitMap(text).resolved(points)
    np.testing.assert_allclose(kernel.lift(points), [lifted])
    assert kernel.axes == axes
    for value in kernel(points, points), kernel.diagonal(points), exported(kernel)(points, points):
        assert value.item() == pytest.approx(np.dot(lifted, lifted))


def test_a_map_is_quietly_nan_beyond_the_data():
    lifted = ExplicitMap("x, log(x)").lift(np.array([[-1.0], [0], [1]]))
    np.testing.assert_array_equal(lifted, [[-1, np.nan], [0, np.nan], [1, 0]])


def test_two_maps_of_one_kernel():
    line = X[:, :1]
    for kernel in ExplicitMap("s"), ExplicitMap("s/√2, s/√2"), Formula("s*t"):
        np.testing.assert_allclose(kernel(line, line), np.outer(line, line))


def test_a_map_fits_points_that_give_it_at_most_three_coordinates():
    assert [ExplicitMap("x, 1").fits(n) for n in (2, 3)] == [True, False]


@pytest.mark.parametrize(
    ("typed", "coef0"),
    [
        (["kernel=formula", "formula=(1 + dot(s, t))**2"], 1),
        (["kernel=map", "phi=x1^2, √2*x1*x2, x2^2"], 0),
    ],
    ids=["formula", "map"],
)
def test_a_typed_polynomial_is_the_built_in_from_fit_to_export(
    typed, coef0, tmp_path, monkeypatch, capsys
):
    def run(line, settings=(), status=0):
        assert main([*line.split(), *(f"--set={each}" for each in settings)]) == status
        return capsys.readouterr()[bool(status)]

    monkeypatch.chdir(tmp_path)
    np.savetxt("new.csv", make_moons(50, noise=0.3, random_state=0)[0], delimiter=",")
    built_in = ["kernel=poly", "degree=2", "gamma=1", f"coef0={coef0}"]
    ours, theirs = (
        json.loads(run(f"fit moons --json --save {name}.kvis", [*settings, "tol=1e-9"]))
        for name, settings in [("typed", typed), ("poly", built_in)]
    )
    for key in "objective", "bias", "margin", "n_support", "train_accuracy":
        assert ours[key] == pytest.approx(theirs[key], rel=1e-6)
    assert run("predict typed.kvis new.csv") == run("predict poly.kvis new.csv")

    run("export typed.kvis model.py")
    runpy.run_path("model.py", run_name="__main__")
    assert capsys.readouterr().out == f"Training accuracy: {ours['train_accuracy']:.4%}\n"
    title = (Formula if coef0 else ExplicitMap).title
    assert title in run("export typed.kvis a.model", status=2)
