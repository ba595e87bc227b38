"""Writing a tree out: as mathtext, as plain text, or as NumPy code for an exported script."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from kvis.expressions.parser import SUBSCRIPTS, SUPERSCRIPTS
from kvis.expressions.tree import NUMPY, NUMPY_REDUCTIONS, REDUCTIONS, Node, apply, number

SUM, SIGNED, PRODUCT, POWER, ATOM = range(5)  # precedence, lowest first

_NAMES = {
    **{name: rf"\{name}" for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: rf"\arc{name[1:]}" for name in ("asin", "acos", "atan")},
    "min": r"\min",
    "least": r"\min",
    "max": r"\max",
    "greatest": r"\max",
    "log2": r"\log_{2}",
    "log10": r"\log_{10}",
}
_LONGEST = 28
_BELOW = str.maketrans("0123456789", SUBSCRIPTS)
_ABOVE = str.maketrans("0123456789", SUPERSCRIPTS)


def mathtext(node: Node) -> str:
    return _set(node)[0]


def bracketed(inside: str, left: str = "(", right: str = ")") -> str:
    """Stretchy brackets only round fractions: round a small letter they would shrink."""
    if r"\frac" in inside:
        return rf"\left{left} {inside} \right{right}"
    return f"{left} {inside} {right}"


def _at_least(level: int, node: Node) -> str:
    """The node's mathtext, in brackets if its precedence is below `level`."""
    text, own = _set(node)
    return text if own >= level else bracketed(text)


def _set(node: Node) -> tuple[str, int]:
    """The node's mathtext and its precedence."""
    op, args = node.op, node.args
    if op == "number":
        return _number(node)
    if op == "point":
        return node.name + (f"_{{{node.index}}}" if node.index else ""), ATOM
    if op in ("+", "-"):
        return f"{mathtext(args[0])} {op} {_at_least(PRODUCT, args[1])}", SUM
    if op == "neg":
        return f"{{-}}{_at_least(PRODUCT, args[0])}", SIGNED
    if op == "*":
        return _product(*args)
    if op == "/":
        if args[0].op == "neg":
            return "{-}" + mathtext(Node("/", (args[0].args[0], args[1]))), SIGNED
        return rf"\frac{{{mathtext(args[0])}}}{{{mathtext(args[1])}}}", POWER
    if op == "^":
        return f"{_at_least(ATOM, args[0])}^{{{mathtext(args[1])}}}", POWER
    if op == "sqrt":
        return rf"\sqrt{{{mathtext(args[0])}}}", POWER
    if op in ("norm", "dist"):
        inside = mathtext(args[0] if op == "norm" else Node("-", args))
        return bracketed(inside, r"\Vert", r"\Vert"), ATOM
    if op == "abs" and not node.is_vector:  # bars round a vector would read as its length
        return bracketed(mathtext(args[0]), r"\vert", r"\vert"), ATOM
    inside = r",\, ".join(map(mathtext, args))
    if op == "dot":
        return bracketed(inside, r"\langle", r"\rangle"), ATOM
    return _NAMES.get(op, rf"\mathrm{{{op}}}") + bracketed(inside), ATOM


def _number(node: Node) -> tuple[str, int]:
    if node.name:
        return r"\pi " if node.name == "pi" else "e", ATOM
    digits, _, exponent = f"{node.value:.10g}".partition("e")
    if not exponent:
        return digits, SIGNED if node.value < 0 else ATOM
    power = f"10^{{{int(exponent)}}}"
    if digits == "1":
        return power, POWER
    return rf"{digits} \times {power}", SIGNED if node.value < 0 else PRODUCT


def _product(left: Node, right: Node) -> tuple[str, int]:
    first, second = _at_least(SIGNED, left), _at_least(PRODUCT, right)
    sign = r"\,"
    if left.is_vector and right.is_vector:
        sign = r"\odot"
    elif second[0].isdigit() or second.startswith(r"\frac"):  # side by side, "2 3" and "2½" misread
        sign = r"\cdot"
    return f"{first} {sign} {second}", SIGNED if first.startswith("{-}") else PRODUCT


def axis_labels(entries: tuple[Node, ...], features: int) -> tuple[str, ...]:
    """A label for each coordinate of the map; for each entry if `features` is 0 (unknown)."""
    if features:
        entries = tuple(
            _component(entry, index, features)
            for entry in entries
            for index in range(1, (features if entry.is_vector else 1) + 1)
        )
    return tuple(
        text if len(text := _plain(entry)) <= _LONGEST else f"φ{place}(x)".translate(_BELOW)
        for place, entry in enumerate(entries, 1)
    )


def plain_text(entries: tuple[Node, ...]) -> str:
    """Such as "x₁, x₁² + x₂²", for a caption."""
    return ", ".join(map(_plain, entries))


def _component(node: Node, index: int, features: int) -> Node:
    """Component `index` of a vector expression. In up to 3 dimensions ‖x‖² is written out."""
    if node.op == "point":
        return replace(node, index=0 if features == 1 else node.index or index)
    squares = node.op == "^" and node.args[1] == number(2) and node.args[0].op == "norm"
    inner = node.args[0] if squares else node
    if features <= 3 and inner.args and all(arg.is_vector and not arg.args for arg in inner.args):
        x = inner.args[0]
        if squares or inner.op == "dot":
            terms = (apply("^", _component(x, i + 1, features), number(2)) for i in range(features))
            return reduce(lambda a, b: apply("+", a, b), terms)
    if node.op in REDUCTIONS:
        return node
    return replace(node, args=tuple(_component(arg, index, features) for arg in node.args))


def _plain(node: Node, least: int = SUM) -> str:
    """The node as text, in brackets if its precedence is below `least`."""
    op, args, level = node.op, node.args, ATOM
    if op == "number":
        text = {"pi": "π", "e": "e"}.get(node.name, f"{node.value:.4g}".replace("-", "−"))
    elif op == "point":
        text = node.name + str(node.index or "").translate(_BELOW)
    elif op in ("+", "-"):
        sign = "+" if op == "+" else "−"
        text, level = f"{_plain(args[0])} {sign} {_plain(args[1], PRODUCT)}", SUM
    elif op == "neg":
        text, level = "−" + _plain(args[0], PRODUCT), SIGNED
    elif op in ("*", "/"):
        left, right = _plain(args[0], SIGNED), _plain(args[1], POWER)
        side_by_side = op == "*" and left[-1] in SUBSCRIPTS + SUPERSCRIPTS and right[0] == "x"
        sign = "" if side_by_side and "/" not in left else op.replace("*", "·")
        text, level = left + sign + right, SIGNED if left[0] == "−" else PRODUCT
    elif op == "^":
        power = _plain(args[1], ATOM)
        power = power.translate(_ABOVE) if power.isdecimal() else "^" + power
        text, level = _plain(args[0], ATOM) + power, POWER
    elif op == "sqrt":
        text, level = "√" + _plain(args[0], ATOM), POWER
    elif op in ("norm", "dist"):
        text = f"‖{_plain(args[0] if op == 'norm' else apply('-', *args))}‖"
    else:
        name = {"least": "min", "greatest": "max"}.get(op, op)
        text = f"{name}({', '.join(map(_plain, args))})"
    return text if level >= least else f"({text})"


def source(node: Node, points: Mapping[str, str]) -> str:
    """NumPy code for a simplified tree. No text that the user typed gets into it.

    `points` gives the code for each point, an array with its components on the first axis.
    """
    op = node.op
    if op == "number":
        return repr(float(node.value))
    if op == "point":
        return points[node.name] + (f"[{node.index - 1}]" if node.index else "")
    if op in REDUCTIONS:
        return f"np.{NUMPY_REDUCTIONS.get(op, 'sum')}({source(_terms(node), points)}, axis=0)"
    args = [f"({source(arg, points)})" for arg in node.args]
    if op in NUMPY:
        text = f"np.{NUMPY[op]}({', '.join(args)})"
    else:
        text = f"-{args[0]}" if op == "neg" else op.replace("^", "**").join(args)
    return ast.unparse(ast.parse(text))  # which drops the needless brackets


def _terms(node: Node) -> Node:
    """The vector that a reduction reduces."""
    if node.op in NUMPY_REDUCTIONS:
        return node.args[0]
    if node.op == "dot":
        return apply("*", *node.args)
    gap = node.args[0] if node.args[1] == number(0) else apply("-", *node.args)
    return apply("abs", gap) if node.op == "manhattan" else apply("^", gap, number(2))
