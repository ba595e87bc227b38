import pickle
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from kvis.core.settings import parse
from kvis.expressions.tree import FormulaError
from kvis.kernels import ExplicitMap, Formula
from kvis.models.svm.settings import SvmSettings
from tests.expressions.support import exported, formulas, pythons_gram, random_formula

S, T = np.array([[3.0, 4]]), np.array([[1.0, -2]])
KIND = Formula.declarations()["formula"].kind


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2", 512),
        ("-s1**2", -9),
        ("2^-1*s1", 1.5),
        ("s1 - s2 - t1", -2),
        ("s2/2/t2", -1),
        ("(1 + s·t)²", 16),
        ("2·s@t", -10),
        ("s₁ × t₂ − s_2 ÷ 2", -8),
        ("√s2·π", 2 * np.pi),
        ("s2⁻¹", 0.25),
        ("‖s‖ + ||s|| + |s| + |t2|", 17),
        ("‖s − t‖²", 40),
        ("sum(abs(s - t))", 8),
        ("min(s) + max(t) + sum(max(s, 3.5))", 11.5),
        ("ln(e) + pow(s1, 2) + .5e1 + log10(100)", 17),
        (" dot(s,\n\tt) ", -5),
    ],
)
def test_what_people_type(text, value):
    assert Formula(text)(S, T).item() == pytest.approx(value)


def test_random_formulas_and_their_source_have_pythons_value():
    random, compared = np.random.default_rng(0), 0
    for _ in range(400):
        text = f"sum({random_formula(random)})"
        A, B = random.uniform(0.1, 0.9, (2, 3)), random.uniform(0.1, 0.9, (4, 3))
        try:
            expected = pythons_gram(text, A, B)
        except ZeroDivisionError:
            continue
        if not np.isfinite(expected).all():
            with pytest.raises(FormulaError):
                Formula(text)(A, B)
            continue
        with suppress(FormulaError), np.errstate(all="ignore"):  # such as tanh(log(0))
            kernel, near = Formula(text), {"rtol": 1e-7, "atol": 1e-10, "err_msg": text}
            np.testing.assert_allclose(kernel(A, B), expected, **near)
            np.testing.assert_allclose(exported(kernel)(A, B), expected, **near)
            np.testing.assert_allclose(kernel.diagonal(A), np.diag(kernel(A, A)), **near)
            compared += 1
    assert compared > 200


@pytest.mark.parametrize(
    ("text", "part", "says"),
    [
        ("  2s1 + 1", "2s1", "as in 2*s1"),
        ("(s1)(t1)", ")(", "to multiply"),
        ("1 + dott(s, t)", "dott", "did you mean dot?"),
        ("Exp(s1)", "Exp", "did you mean exp?"),
        ("st", "st", "s*t"),
        ("dot(x, t)", "x", "use s and t"),
        ("gamma*s1", "gamma", "write a number"),
        ("s[1]*t[1]", "[", "counting from 1"),
        ("s0", "s0", "s1, s2"),
        ("exp(-dist(s, t)", "(", "never closed"),
        ("s1*t1)", ")", "closes no bracket"),
        ("s1 +", "", "missing at the end"),
        ("s1 * * t1", "*", "missing before"),
        ("1 + dot(s)", "dot(s)", "two arguments, not 1"),
        ("exp", "exp", "is a function"),
        ("0,5*s1", "5*s1", "decimal"),
        ("s1 + 9**9**9**9", "9**9**9", "too large"),
        ("s1 + sqrt(-1)", "sqrt(-1)", "not defined"),
        ("1e999", "1e999", "too large"),
        ("np.exp(s1)", ".", "name alone"),
        ("__import__('os')", "_", "no meaning"),
        ("k = s1", "=", "right-hand side"),
        (" ", " ", "empty"),
    ],
)
def test_a_mistake_is_pointed_at(text, part, says):
    ways = Formula, lambda text: parse("formula", KIND, text)
    for make in *ways, lambda text: SvmSettings().with_texts({"formula": text}):
        with pytest.raises(FormulaError) as caught:
            make(text)
        error = pickle.loads(pickle.dumps(caught.value))
        assert text[error.start : error.end] == part
        assert says in str(error)
        assert says == "empty" or f"character {error.start + 1} " in str(error)


@pytest.mark.parametrize(
    "text",
    ["(" * 10_000, "(" * 400, "-" * 400 + "s", "|" * 400, "s^" * 200, "s/" * 90, "1+" * 200],
    ids=lambda text: text[:4],
)
def test_size_is_bounded(text):
    with pytest.raises(FormulaError, match="at most"):
        Formula(text + "1")


def test_any_text_is_read_or_refused_in_one_line():
    pieces = [*"stx1209.e+-*/^(),|√²₁·π \n\0$٣", "dot(", "min(", "exp(", "s1", "dist(s,t)"]
    random, refused = np.random.default_rng(0), []
    for _ in range(3000):
        text = "".join(random.choice(pieces, random.integers(1, 7)))
        for kernel in Formula, ExplicitMap:
            try:
                kernel(text).resolved(np.vstack([S, T])).code()
            except FormulaError as error:
                refused.append((error, text))
    assert 3000 < len(refused) < 5900
    for error, text in refused:
        assert 0 <= error.start <= error.end <= len(text)
        assert str(error).isprintable()


@pytest.mark.parametrize(
    ("text", "typeset"),
    [
        ("((s1 + t1))^2", r"(s_{1}+t_{1})^{2}"),
        ("s1 - (t1 - 1) + (2*s1)", r"s_{1}-(t_{1}-1)+2\,s_{1}"),
        ("(s1^2)^3 * -t1 * 2", r"(s_{1}^{2})^{3}\,({-}t_{1})\cdot2"),
        ("(s1/(1 + t1))^2", r"\left(\frac{s_{1}}{1+t_{1}}\right)^{2}"),
        ("dist(s, t + 1)^2", r"\Verts-(t+1)\Vert^{2}"),
        ("2e-7^dot(s, t)", r"(2\times10^{-7})^{\langles,\,t\rangle}"),
    ],
)
def test_brackets_stand_where_they_are_needed(text, typeset):
    assert Formula(text).mathtext.replace(" ", "") == "k(s,t)=" + typeset


def width(kernel):
    return MathTextParser("path").parse(f"${kernel.mathtext}$").width


@pytest.mark.slow
@settings(max_examples=80)
@given(formulas, st.booleans())
def test_mathtext_accepts_every_formula(text, as_map):
    kernel = None
    with suppress(FormulaError):
        kernel = ExplicitMap(re.sub(r"\bt(?!an)", "x", f"x, {text}")) if as_map else Formula(text)
    assume(kernel)
    assert width(kernel) > 0


@pytest.mark.parametrize(
    "text",
    ["s1" + "/t1" * 16, "exp(" * 15 + "s1/t1" + ")" * 15, "s1^" * 16 + "t1", "s1+" * 99 + "t1"],
    ids=lambda text: text[:6],
)
def test_mathtext_accepts_the_largest_formulas(text):
    assert width(Formula(text)) > 0
