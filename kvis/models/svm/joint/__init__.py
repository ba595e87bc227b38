"""Solving all the machines of an SVM together, on working sets, with shared kernel rows."""
