"""Typed formulas: read, checked, evaluated and typeset, and never executed."""

from kvis.expressions.tree import FormulaError
from kvis.expressions.typed import Typed

__all__ = ["FormulaError", "Typed"]
