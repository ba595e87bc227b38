"""A tree as matplotlib's mathtext."""

from kvis.expressions.tree import Node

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
