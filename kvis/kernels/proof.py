"""Proves from its form that a simplified formula is positive semidefinite.

The rules are the closure properties of kernels, and Schoenberg's: exp(−g) and g^(−p) are kernels
when g is of negative type, as ‖s − t‖ and ‖s − t‖² are. A vector has a property if each of its
components has it. False means only that no proof was found.
"""

from collections import Counter
from dataclasses import replace

from kvis.expressions.tree import Node, apply, number

_ONE = number(1)


def is_kernel(node: Node) -> bool:
    return all(weight >= 0 and _is_product(term) for weight, term in summands(node))


def _mirrored(node: Node) -> Node:
    if node.op == "point":
        return replace(node, name="t" if node.name == "s" else "s")
    return replace(node, args=tuple(map(_mirrored, node.args)))


def _pair_up(nodes: list[Node]) -> bool:
    """Whether each function of s has its twin in t."""
    return Counter(nodes) == Counter(map(_mirrored, nodes))


def _are_twins(nodes: tuple[Node, ...]) -> bool:
    return len(nodes[0].points) == 1 and _mirrored(nodes[0]) == nodes[1]


def summands(node: Node, weight: float = 1.0) -> list[tuple[float, Node]]:
    """The node as a weighted sum."""
    if node.op in ("+", "-"):
        left, right = node.args
        return summands(left, weight) + summands(right, weight if node.op == "+" else -weight)
    if node.op not in ("number", "neg", "*", "/"):
        return [(weight, node)]
    scale, factors = _factors(node)
    if len(factors) == 1 and factors[0].op in ("+", "-"):
        return summands(factors[0], weight * scale)
    return [(weight * scale, factors[0] if len(factors) == 1 else apply("product", *factors))]


def _factors(node: Node) -> tuple[float, list[Node]]:
    """The node as a number times a product. A divisor becomes a power of −1."""
    if node.op == "number":
        return node.value, []
    if node.op == "neg":
        scale, factors = _factors(node.args[0])
        return -scale, factors
    if node.op not in ("*", "/"):
        return 1.0, [node]
    (a, left), (b, right) = map(_factors, node.args)
    if node.op == "*":
        return a * b, left + right
    return a / b if b else float("nan"), left + [apply("^", each, number(-1)) for each in right]


def _is_product(node: Node) -> bool:
    """Of kernels, and of pairs f(s)·f(t)."""
    factors = node.args if node.op == "product" else (node,)
    return _pair_up([each for each in factors if len(each.points) == 1]) and all(
        _is_factor(each) for each in factors if len(each.points) == 2
    )


def _is_factor(node: Node) -> bool:
    op, first = node.op, node.args[0]
    if op in ("+", "-"):
        return is_kernel(node)
    if op == "dot":
        return is_kernel(apply("*", *node.args))
    if op in ("sum", "sinh", "cosh"):
        return is_kernel(first)
    if op == "cos":
        terms = summands(first)
        is_difference = len(terms) == 2 and terms[0][0] == -terms[1][0]
        return is_difference and _are_twins(tuple(term for _, term in terms))
    if op == "exp":
        return _is_exponent(first)
    if op == "^" and node.args[1].op == "number":
        power = float(node.args[1].value)
        return _is_distance(first) if power < 0 else power.is_integer() and is_kernel(first)
    return False


def _is_exponent(node: Node) -> bool:
    """Whether exp of it is a product of kernels."""
    terms = summands(node)
    alone = [apply("*", number(weight), term) for weight, term in terms if len(term.points) == 1]
    return _pair_up(alone) and all(
        _is_product(term) if weight >= 0 else _is_distance(term)
        for weight, term in terms
        if len(term.points) == 2
    )


def _is_distance(node: Node) -> bool:
    """Whether it is never negative, and of negative type."""
    return all(weight >= 0 and _is_distance_term(term) for weight, term in summands(node))


def _is_distance_term(node: Node) -> bool:
    if not node.points:
        return True
    if node.op in ("squared", "manhattan"):
        return _are_twins(node.args)
    if node.op in ("sum", "sqrt", "log1p"):
        return _is_distance(node.args[0])
    base, power = node.args if node.op == "^" else (node, _ONE)
    if power.op != "number" or not 0 < power.value <= 2:
        return False
    if base.op == "abs" or (base.op == "-" and power.value == 2):
        gap = base.args[0] if base.op == "abs" else base
        return gap.op == "-" and _are_twins(gap.args)
    if base.op == "sqrt":
        return _is_distance(base.args[0])
    return node.op == "^" and power.value <= 1 and _is_distance(base)
