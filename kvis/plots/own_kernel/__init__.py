"""The views of a finite network's own kernels: as they are, as they move, and under an SVM."""
