"""Neural networks. Only their runs import torch."""
