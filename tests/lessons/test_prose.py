import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvis.export.fonts import authored_outlines, outlines
from kvis.lessons.prose import flow, formulas


class Typewriter:
    maths_scale = 1.0

    def width(self, text, style, size):
        return len(text) * size

    def outlines(self, formula):
        return [] if "bad" in formula else [np.array([(0, -1), (len(formula) - 0.04, 0.5)])]


def lines(text, width=1000):
    return [[(p.text, p.style) for p in row.pieces] for row in flow(text, width, 1, Typewriter())]


def test_marks_give_styles():
    assert lines("a **b $c$** *d*, $e^2$.") == [
        [
            *[("a", "plain"), ("b", "bold"), ("c", "maths"), ("d", "italic"), (",", "plain")],
            *[("e^2", "maths"), (".", "plain")],
        ]
    ]


@pytest.mark.parametrize(
    "text", ["$5 or $10", "2 * 3 * 4", "a*b*c", "<b>x</b> &amp;", "US$ 4 and US$ 5", "$bad$", "$$"]
)
def test_other_text_stays_as_it_is(text):
    assert lines(text) == [[(word, "plain") for word in text.split()]]


@pytest.mark.parametrize(
    "text",
    ["_a_ __b__", "`a` [b](c) ![d](e)", "# a", "1. a", "> a", r"a\_b \\ c", "<http://a>", "---"],
)
def test_the_rest_of_markdown_is_text(text):
    assert lines(text) == [[(word, "plain") for word in text.split()]]


def test_emphasis_may_end_in_punctuation_and_touch_the_next_word():
    assert lines("**核：**是") == [[("核：", "bold"), ("是", "plain")]]
    assert lines("$a*b$*c*") == [[("a*b", "maths"), ("c", "italic")]]


def test_a_backslash_keeps_a_mark():
    assert "".join(text for text, _ in lines(r"\$x\$\*y\*")[0]) == "$x$*y*"


def test_a_formula_keeps_its_comma_and_an_item_its_indent():
    rows = flow("- aaa $bb$,", 7, 1, Typewriter())
    assert [[(p.text, round(p.x, 2)) for p in row.pieces] for row in rows] == [
        [("•", 0), ("aaa", 1.1)],
        [("bb", 1.1), (",", 3.1)],
    ]


def test_a_displayed_formula_is_centred_or_shrunk():
    (short,), (long,) = (
        row.pieces for row in flow("$$ab$$\n$$" + "a" * 50 + "$$", 10, 1, Typewriter())
    )
    assert short.x + short.width / 2 == pytest.approx(5)
    assert (long.x, long.width) == pytest.approx((0, 10))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab 核$*-\\\n", max_size=60), st.integers(4, 30))
def test_no_letter_is_lost_or_leaves_the_column(text, width):
    pieces = [piece for row in flow(text, width, 1, Typewriter()) for piece in row.pieces]
    letters = [c for piece in pieces for c in piece.text if c in "ab核"]
    assert letters == [c for c in text if c in "ab核"]
    assert all(piece.x + 1e-9 >= 0 and piece.x + piece.width <= width + 1e-9 for piece in pieces)
    assert {piece.text for piece in pieces if piece.style == "maths"} <= set(formulas(text))


@pytest.mark.parametrize(
    "formula", [r"\nosuch", "x^", "{" * 200 + "}" * 200, "x" * 401, r"\input{/etc/passwd}", r"\,"]
)
def test_a_formula_that_cannot_be_set_has_no_outlines(formula):
    assert authored_outlines(formula) == []


@pytest.mark.parametrize(
    ("everyday", "plain"),
    [
        (r"a \le b \ge \left(c\right)", r"a \leq b \geq \left(c\right)"),
        (r"\tfrac12 \lVert w\rVert", r"\frac{1}{2} \Vert w\Vert"),
        (r"\mathbf w \in \mathbb R", r"\mathbf{w} \in \mathbb{R}"),
        (r"\big(a\Bigr) \iff \bigcup b", r"(a) \Longleftrightarrow \bigcup b"),
    ],
)
def test_everyday_tex_is_set(everyday, plain):
    assert np.array_equal(np.vstack(authored_outlines(everyday)), np.vstack(outlines(plain)))
