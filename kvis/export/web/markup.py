"""A lesson's prose as HTML. Formulas become outlines, and all else that was typed stays text."""

from html import escape
from itertools import groupby

import numpy as np

from kvis.export.fonts import printable
from kvis.export.typesetting import authored_outlines
from kvis.export.web.svg import path_data
from kvis.lessons.bidi import is_right_to_left
from kvis.lessons.prose import Span, paragraphs, spans_of

_FINE = 250  # steps of an outline in a font size
_MATHS_SCALE = 1.14  # which makes a formula's letters as tall as the text's
_TAGS = {"bold": "strong", "italic": "em"}


def text(words: str) -> str:
    """For an element or for an attribute."""
    return escape(printable(words.replace("\t", " ")))


def direction(words: str) -> str:
    return ' dir="rtl"' if is_right_to_left(words) else ""


def prose(source: str) -> str:
    blocks = []
    for is_list, lines in groupby(paragraphs(source), lambda line: line.startswith("- ")):
        tag = "li" if is_list else "p"
        parts = "".join(
            f"<{tag}{_prose_direction(line)}>{inline(line[2 * is_list :])}</{tag}>"
            for line in lines
        )
        blocks.append(f"<ul>{parts}</ul>" if is_list else parts)
    return "".join(blocks)


def _prose_direction(line: str) -> str:
    return direction("".join(span.text for span in spans_of(line) if span.style != "maths"))


def inline(line: str) -> str:
    """Punctuation that touches a formula stays on its row."""
    spans, parts, taken = list(spans_of(line)), list[str](), 0
    for span, after in zip(spans, [*spans[1:], None], strict=False):
        words, taken = span.text[taken:], 0
        if span.style == "maths" and (formula := _formula(span)):
            rest = after.text if after and after.style != "maths" else ""
            taken = len(rest) - len(rest.lstrip(".,;:?!)"))
            kind = "displayed" if span.is_displayed else "formula"
            parts.append(f'<span class="{kind}">{formula}{text(rest[:taken])}</span>')
        elif tag := _TAGS.get(span.style):
            parts.append(f"<{tag}>{text(words)}</{tag}>")
        else:
            parts.append(text(span.typed or words))
    return "".join(parts)


def _formula(span: Span) -> str:
    """Empty if it cannot be typeset."""
    if not (outlines := authored_outlines(span.text)):
        return ""
    places = np.vstack([*outlines, [(0, 0)]])
    low, high = places.min(axis=0) - 0.02, places.max(axis=0) + 0.02
    box = " ".join(str(round(edge * _FINE)) for edge in (*low, *(high - low)))
    width, depth = (high[0] - low[0]) * _MATHS_SCALE, high[1] * _MATHS_SCALE
    return (
        f'<svg role="img" aria-label="{text(span.text)}" viewBox="{box}" '
        f'style="width:{width:.3f}em;vertical-align:{-depth:.3f}em">'
        f'<path d="{path_data(outlines, _FINE, closed=True)}"/></svg>'
    )
