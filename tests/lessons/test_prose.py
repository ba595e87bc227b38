import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.font_manager import findfont, get_font
from matplotlib.textpath import text_to_path

from kvis.export.typesetting import authored_outlines, outlines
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
@given(st.text("ab 核()$*-\\\n", max_size=60), st.integers(4, 30))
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
        (
            r"\frac\alpha2 \lt \frac{\frac1n}{\sqrt2}",
            r"\frac{\alpha}{2} < \frac{\frac{1}{n}}{\sqrt{2}}",
        ),
    ],
)
def test_everyday_tex_is_set(everyday, plain):
    assert np.array_equal(np.vstack(authored_outlines(everyday)), np.vstack(outlines(plain)))


def test_a_formula_may_be_in_brackets_or_displayed_within_a_paragraph():
    text = "so \\( a \\) and $$b$$, then\\[c\\]end $$\nd\n$$"
    assert formulas(text) == ["a", "b", "c", "d"]
    rows = flow(text, 40, 1, Typewriter())
    assert [[piece.text for piece in row.pieces] for row in rows] == [
        *(["so", "a", "and"], ["b", ","], ["then"], ["c"], ["end"], ["d"])
    ]
    assert rows[3].pieces[0].x + rows[3].pieces[0].width / 2 == pytest.approx(20)


@pytest.mark.parametrize("text", [r"\(bad\)", "a $$bad$$ b", r"\( a", r"a \]", "$$ $$"])
def test_a_formula_that_fails_stays_as_it_was_typed(text):
    assert lines(text) == [[(word, "plain") for word in text.split()]]


def middles(formula):
    return np.array([(part.min(axis=0) + part.max(axis=0)) / 2 for part in outlines(formula)])


def test_a_matrix_has_rows_and_columns_between_brackets_that_span_them():
    formula = r"\begin{pmatrix} 1 & 1 \\ 1 & 1 \\ 1 & 1 \\ \end{pmatrix} ="
    left, *ones, right, upper, lower = middles(formula)
    cells = np.reshape(ones, (3, 2, 2))
    assert np.ptp(cells[..., 0], axis=0) == pytest.approx(0)
    assert np.ptp(cells[..., 1], axis=1) == pytest.approx(0)
    assert (np.diff([left[0], *cells[0, :, 0], right[0], upper[0]]) > 0.2).all()
    assert (np.diff(cells[:, 0, 1]) > 1).all()
    assert left[1] == pytest.approx((upper[1] + lower[1]) / 2, abs=0.03)
    bracket, *rest = (part[:, 1] for part in outlines(formula)[:7])
    assert bracket.min() < np.hstack(rest).min() < np.hstack(rest).max() < bracket.max()


@pytest.mark.parametrize(
    ("formula", "strokes"),
    [
        (r"\begin{bmatrix}1\\2\end{bmatrix}^T \quad \begin{vmatrix}1&2\end{vmatrix}", 9),
        (r"\left[\begin{array}{lr}1&2\\3\end{array}\right]", 5),
        (r"\begin{cases}1 & 2\\ 3 & 5\end{cases}", 5),
        (r"\begin{aligned}1 &= 2\\ &= 3\end{aligned}", 7),
        (r"\begin{nosuch}1\end{nosuch}", 0),
        (r"\begin{pmatrix}1", 0),
        (r"\text{猫}", 0),
    ],
)
def test_other_environments_are_set_whole_or_not_at_all(formula, strokes):
    assert len(authored_outlines(formula)) == strokes


def glyphs(text):
    """From left to right, as matplotlib's own implementation of Unicode's algorithm has them."""
    font = get_font(findfont("DejaVu Sans"))
    names = [glyph[0] for glyph in text_to_path.get_glyphs_with_font(font, text)[0]]
    space = text_to_path.get_glyphs_with_font(font, " ")[0][0][0]
    return [name for name in names if name != space]


@pytest.mark.parametrize(
    "text",
    [
        "אחת שתיים, שלוש!",
        "The words אחת שתיים שלוש, then English.",
        "המודל (טוב מאוד) עם 3.5 נקודות או 20% בלבד",
        "הפונקציה f(x) של support vector, וגם (A) בסוף המשפט.",
        "1. مرحبا بالعالم، هذا نص 2024.",
        "Class אחת 12 שתיים (and more) here",
    ],
)
def test_hebrew_and_arabic_are_in_the_order_of_the_whole_line(text):
    (row,) = flow(text, 1000, 1, Typewriter())
    assert [piece.x for piece in row.pieces] == sorted(piece.x for piece in row.pieces)
    marked = ("\u200e\u200f"[piece.level % 2] + piece.text for piece in row.pieces)
    assert [glyph for piece in marked for glyph in glyphs(piece)] == glyphs(text)


def test_a_hebrew_item_starts_at_the_right_even_with_a_latin_word_and_wraps_downwards():
    rows = flow("- SVM אחת $ab$ שתיים שלוש", 12, 1, Typewriter())
    assert [[(p.text, round(p.x + p.width, 2)) for p in row.pieces] for row in rows] == [
        [("•", 12), ("ab", 2.9), ("אחת", 6.9), ("SVM", 10.9)],
        [("שלוש", 4.9), ("שתיים", 10.9)],
    ]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("aאב1, ()$*-\n", max_size=60), st.integers(4, 30))
def test_mixed_directions_lose_no_letter_and_overlap_nowhere(text, width):
    rows = [sorted(row.pieces, key=lambda p: p.x) for row in flow(text, width, 1, Typewriter())]
    letters = [c for row in rows for piece in row for c in piece.text if c.isalnum()]
    assert sorted(letters) == sorted(filter(str.isalnum, text))
    for row in rows:
        edges = [edge for piece in row for edge in (piece.x, piece.x + piece.width)]
        assert (np.diff([0, *edges, width]) > -1e-9).all()
