"""A kernel perceptron: f(x) = Σ cᵢ k(xᵢ, x) − b, where |cᵢ| counts the mistakes at xᵢ."""

from dataclasses import dataclass

from kvis.core.arrays import Array
from kvis.models.contracts import Expansion, Fact, FeatureSpace, OneAgainstOne, Weight
from kvis.models.svm.model import SvmModel


@dataclass(frozen=True, eq=False)
class PerceptronModel(OneAgainstOne):
    """f has the form of an SVM's, but no margin and no objective."""

    loss_name = "perceptron loss"

    sums: SvmModel

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", self.sums.labels)
        object.__setattr__(self, "support_keys", self.sums.support_keys)

    def scores(self, X: Array) -> Array:
        return self.sums.scores(X)

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return self.sums.grid_scores(xs, ys)

    def space(self, first: int, second: int) -> FeatureSpace:
        return self.sums.space(first, second)

    def expansion(self, first: int, second: int) -> Expansion:
        return self.sums.expansion(first, second)

    def check_domain(self, X: Array) -> None:
        self.sums.check_domain(X)

    def moved(self, first: int, second: int) -> Array:
        return self.sums.moved(first, second)[:1]

    def alphas(self) -> Array:
        return self.sums.alphas()

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return self.sums.named_weights(inputs, classes)

    def facts(self) -> tuple[Fact, ...]:
        mistakes, points = int(abs(self.sums.coefficients).sum()), len(self.support_keys)
        counts = (
            Fact("n_mistakes", "Mistakes", mistakes, "Each one added y·k(xᵢ, ·) to f."),
            Fact("n_support", "Points in f", points, "Those on which it has made a mistake."),
        )
        if len(self.labels) > 2:
            return counts
        return *counts, Fact("bias", "Bias b", float(self.sums.biases[0]), "f = Σ α y k − b.")

    def arrays(self) -> dict[str, Array]:
        return self.sums.arrays()

    @property
    def nbytes(self) -> int:
        return self.sums.nbytes
