"""Rewrites every spelling of a distance or a dot product to one form, and folds constants.

`norm` and `dist` become `squared(a, b)` = ‖a − b‖² or `manhattan(a, b)` = ‖a − b‖₁, which kernels
compute quickly. A reduction of a scalar, such as sum(x1), is replaced by its value.
"""

from dataclasses import replace

from kvis.expressions.evaluate import evaluate
from kvis.expressions.tree import REDUCTIONS, Node, apply, number

_TWO = number(2)


def simplified(node: Node) -> Node:
    if not node.args:
        return node
    new = _rewritten(node.op, tuple(map(simplified, node.args)))
    if not new.points and new.args:
        new = number(float(evaluate(new, {})))
    return replace(new, start=node.start, end=node.end)


def _rewritten(op: str, args: tuple[Node, ...]) -> Node:
    first = args[0]
    if op == "norm":
        return _rewritten("dist", first.args if first.op == "-" else (first, number(0)))
    if op in REDUCTIONS and not any(arg.is_vector for arg in args):
        if op == "dist":
            return apply("abs", apply("-", *args))
        return apply("*", *args) if op == "dot" else first
    if op == "dist":
        return apply("sqrt", apply("squared", *args))
    if op == "dot" and first == args[1] and first.op == "-":
        return apply("squared", *first.args)
    if op == "^" and args[1] == _TWO and first.op == "sqrt" and first.args[0].op == "squared":
        return first.args[0]
    if op == "sum" and first.op == "*":
        return _rewritten("dot", first.args)
    if op == "sum" and first.args and first.args[0].op == "-":
        if first.op == "abs":
            return apply("manhattan", *first.args[0].args)
        if first.op == "^" and first.args[1] == _TWO:
            return apply("squared", *first.args[0].args)
    return Node(op, args)
