"""Kernel ridge past the reach of the exact solve: EigenPro, Falkon and principal components."""
