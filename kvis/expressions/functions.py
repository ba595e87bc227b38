"""The names that a formula may use."""

import math

CONSTANTS = {"pi": math.pi, "e": math.e}

# Functions of one argument, applied to each component, and their names in NumPy.
ELEMENTWISE = {
    **{name: name for name in ("exp", "log", "log2", "log10", "log1p", "sqrt", "abs", "sign")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
}
# The least and the greatest number of arguments.
ARGUMENTS = dict.fromkeys([*ELEMENTWISE, "norm", "sum"], (1, 1)) | {
    "dot": (2, 2),
    "dist": (2, 2),
    "pow": (2, 2),
    "min": (1, 2),
    "max": (1, 2),
}
ALIASES = {"π": "pi", "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}

# What NumPy calls each operation of a simplified tree.
NUMPY = ELEMENTWISE | {"min": "minimum", "max": "maximum"}
NUMPY_REDUCTIONS = {"sum": "sum", "least": "min", "greatest": "max"}
