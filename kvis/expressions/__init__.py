"""Typed formulas: read, checked, evaluated and typeset, and never executed."""
