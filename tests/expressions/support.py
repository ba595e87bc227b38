"""Random formulas, written so that Python reads them too, and Python's value as an oracle."""

import numpy as np
from hypothesis import strategies as st

FUNCTIONS = "exp", "log", "log2", "log10", "log1p", "sqrt", "abs", "sign", "sinh", "cosh", "tanh"
NAMES = {name: getattr(np, name) for name in (*FUNCTIONS, "sin", "cos", "tan", "sum")} | {
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "norm": np.linalg.norm,
    "dot": lambda a, b: np.sum(a * b),
    "dist": lambda a, b: np.linalg.norm(a - b),
    "min": lambda a, b=None: np.min(a) if b is None else np.minimum(a, b),
    "max": lambda a, b=None: np.max(a) if b is None else np.maximum(a, b),
    "pi": np.pi,
}
_LEAVES = "s", "t", "s", "t", "(s - t)", "s1", "t1", "s2", "t2", "2", "0.5", "3", "pi", "2.5e-7"
_ONE = [f"{name}({{}})" for name in NAMES if name not in ("dot", "dist", "pi")]
_ONE += ["-{}", "({})", "({})**2", "({})**3", "({})**-1", "norm({})**2"] * 2
_TWO = [f"{name}({{}}, {{}})" for name in ("dot", "dist", "min", "max")]
_TWO += ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "({}) * ({})", "{} - ({})", "{} / ({})"]
_TWO += ["abs({})**tanh({})"]


def random_formula(random, depth=4):
    if not depth or random.random() < 0.1:
        return str(random.choice(_LEAVES))
    form = str(random.choice(_ONE if random.random() < 0.4 else _TWO))
    return form.format(*(random_formula(random, depth - 1) for _ in range(form.count("{}"))))


formulas = st.integers(0, 10**6).map(lambda seed: random_formula(np.random.default_rng(seed)))


def pythons_gram(text, A, B):
    code = compile(text, "formula", "eval")

    def value(s, t):
        return eval(code, NAMES, {"s": s, "t": t, "s1": s[0], "t1": t[0], "s2": s[1], "t2": t[1]})

    with np.errstate(all="ignore"):
        return np.array([[value(s, t) for t in B] for s in A], float)


def exported(kernel):
    """The function that an exported script hands to SVC."""
    imports, argument = kernel.code()
    names = {}
    exec("\n".join([*imports, argument]), names)
    return names["kernel"]
