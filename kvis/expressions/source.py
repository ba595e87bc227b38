"""A simplified tree as NumPy source, for exported scripts. No typed text gets into it."""

from collections.abc import Mapping

from kvis.expressions.tree import NUMPY, NUMPY_REDUCTIONS, Node, apply, number

_LEVELS = {"+": 0, "-": 0, "*": 1, "/": 1, "neg": 2, "^": 3}
_ATOM = 4


def source(node: Node, points: Mapping[str, str], least: int = 0) -> str:
    """`points` gives the code for each point, an array with its components on the first axis."""
    op, args = node.op, node.args
    level = _LEVELS.get(op, _ATOM)
    if op == "number":
        text = repr(float(node.value))
        level = _LEVELS["neg"] if text[0] == "-" else _ATOM
    elif op == "point":
        text = points[node.name] + (f"[{node.index - 1}]" if node.index else "")
    elif op == "neg":
        text = "-" + source(args[0], points, level)
    elif op == "^":
        text = f"{source(args[0], points, _ATOM)} ** {source(args[1], points, level)}"
    elif op in _LEVELS:
        text = f"{source(args[0], points, level)} {op} {source(args[1], points, level + 1)}"
    elif op in NUMPY:
        text = f"np.{NUMPY[op]}({', '.join(source(arg, points) for arg in args)})"
    else:
        text = f"np.{NUMPY_REDUCTIONS.get(op, 'sum')}({source(_terms(node), points)}, axis=0)"
    return text if level >= least else f"({text})"


def _terms(node: Node) -> Node:
    """The vector that a reduction reduces."""
    if node.op in NUMPY_REDUCTIONS:
        return node.args[0]
    if node.op == "dot":
        return apply("*", *node.args)
    gap = node.args[0] if node.args[1] == number(0) else apply("-", *node.args)
    return apply("abs", gap) if node.op == "manhattan" else apply("^", gap, number(2))
