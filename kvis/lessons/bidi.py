"""The order of text that mixes right-to-left scripts, such as Hebrew and Arabic, with others.

Qt and matplotlib order the letters of one string, but prose is laid out word by word. This follows
the Unicode Bidirectional Algorithm (UAX #9, rules W7, N0 to N2 and L2), without its control codes.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from unicodedata import bidirectional

_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": "+", "ET": "%"}
_NUMBER = re.compile(r"%*9+(?:[,+]9+)*%*")
_BRACKETS = re.compile(r"\(([^()]*)\)")


def is_right_to_left(text: str) -> bool:
    """By most of its letters, since a Hebrew sentence may well begin with “SVM”."""
    kinds = "" if text.isascii() else _kinds(text)
    return kinds.count("R") > kinds.count("L")


def levels(text: str) -> list[int]:
    """Each character's level in this paragraph. Those of an odd level run from right to left."""
    if text.isascii() or "R" not in (kinds := _kinds(text)):
        return [0] * len(text)
    base, other = "RL" if is_right_to_left(text) else "LR"
    # A number reads from left to right. After such letters it is one of them; else it is an N.
    kinds = _NUMBER.sub(lambda number: "N" * len(number[0]), kinds)
    kinds = re.sub("L[^LR]*", lambda run: run[0].replace("N", "L"), base + kinds)[1:]
    sides = kinds.replace("N", "R")

    def paired(pair: re.Match[str]) -> str:
        before = max(base, other, key=lambda side: sides.rfind(side, 0, pair.start()))
        side = base if base in pair[1] else before if other in pair[1] else " "
        return side + pair[1] + side

    sides = _BRACKETS.sub(paired, sides)
    sides = re.sub(f"(?<={other})[^LR]+(?={other})", lambda gap: other * len(gap[0]), sides)
    lowest = int(base == "R")
    return [2 if k == "N" else lowest + (s == other) for k, s in zip(kinds, sides, strict=True)]


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices of one line's parts, from left to right."""
    order = list(range(len(levels)))
    for level in range(max(levels, default=0), 0, -1):
        runs = groupby(order, [own >= level for own in levels].__getitem__)
        order = [index for turns, run in runs for index in list(run)[:: -1 if turns else 1]]
    return order


def _kinds(text: str) -> str:
    """A sign for each character's class. An accent or a vowel mark has that of its letter."""
    kinds = [" "]
    for character in text:
        kind = bidirectional(character)
        bracket = "(" if character in "([{" else ")" if character in ")]}" else " "
        kinds.append(kinds[-1] if kind in ("NSM", "BN") else _KINDS.get(kind, bracket))
    return "".join(kinds[1:])
