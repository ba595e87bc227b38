"""The kernel perceptron: the potential functions of Aizerman, Braverman and Rozonoer (1964)."""
