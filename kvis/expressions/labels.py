"""The coordinates of a map in plain Unicode, for the axes of a picture."""

from dataclasses import replace
from functools import reduce

from kvis.expressions.tokens import SUBSCRIPTS, SUPERSCRIPTS
from kvis.expressions.tree import REDUCTIONS, Node, apply, number
from kvis.expressions.typeset import ATOM, POWER, PRODUCT, SIGNED, SUM

_LONGEST = 28
_BELOW = str.maketrans("0123456789", SUBSCRIPTS)
_ABOVE = str.maketrans("0123456789", SUPERSCRIPTS)


def axis_labels(entries: tuple[Node, ...], features: int) -> tuple[str, ...]:
    """A label for each coordinate of the map; for each entry if `features` is 0 (unknown)."""
    if features:
        entries = tuple(
            _component(entry, index, features)
            for entry in entries
            for index in range(1, (features if entry.is_vector else 1) + 1)
        )
    return tuple(
        text if len(text := _plain(entry)) <= _LONGEST else f"Φ{place}(x)".translate(_BELOW)
        for place, entry in enumerate(entries, 1)
    )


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
