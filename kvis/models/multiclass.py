"""The two ways in which a classifier's scores choose among classes."""

from functools import cached_property
from itertools import combinations

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Classifier


class HighestScore(Classifier):
    """Each class has a score, and the highest wins. A tie goes to the earliest class."""

    def decide(self, scores: Array) -> tuple[Array, Array]:
        best, runner_up = scores[0], np.full(scores.shape[1], -np.inf)
        winner = np.zeros(scores.shape[1], dtype=int)
        for index, own in enumerate(scores[1:], start=1):
            winner[own > best] = index
            runner_up = np.maximum(runner_up, np.minimum(best, own))
            best = np.maximum(best, own)
        return self.labels[winner], best - runner_up

    def between(self, scores: Array, first: int, second: int) -> Array:
        """Takes any array with a row per class: scores, the planes' weights or their biases."""
        i, j = np.searchsorted(self.labels, (first, second))
        return scores[j].astype(float) - scores[i]


class OneAgainstOne(Classifier):
    """One f for each pair of classes, positive for the later class, and their vote."""

    coefficient = "α·y", r"\alpha_i\, y_i"

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """As places in `labels`, in the order of the scores: (0, 1), (0, 2), …, (1, 2), …."""
        return list(combinations(range(len(self.labels)), 2))

    @cached_property
    def pairs_of(self) -> Array:
        """Shape (classes, classes − 1): for each class, its pair with each other class."""
        count = len(self.labels)
        own, other = np.ogrid[:count, : count - 1]
        i, j = np.minimum(own, other), np.maximum(own, other + 1)
        return i * (2 * count - i - 3) // 2 + j - 1

    def pair(self, first: int, second: int) -> int:
        return self._places[first, second]

    @cached_property
    def _places(self) -> dict[tuple[int, ...], int]:
        return {pair: place for place, pair in enumerate(combinations(self.labels.tolist(), 2))}

    def decide(self, scores: Array) -> tuple[Array, Array]:
        """A tie goes to the earliest class. The lead is negative where none beats all others."""
        if len(self.labels) == 2:
            return self.labels[(scores[0] > 0).astype(int)], np.abs(scores[0])
        from kvis.models.votes import count_votes

        votes, worst = count_votes(np.require(scores, float, ["C", "W"]), len(self.labels))
        return self.labels[votes.argmax(axis=0)], worst.max(axis=0)

    def between(self, scores: Array, first: int, second: int) -> Array:
        return scores[self.pair(first, second)]

    def votes(self, scores: Array) -> Array:
        """(classes, points): each class's votes, plus less than ⅓ for its confidence, as in SVC."""
        from kvis.models.votes import count_votes

        votes, confidence = count_votes(scores, len(self.labels))[0], []
        for own, pairs in enumerate(self.pairs_of):
            confidence.append(scores[pairs[:own]].sum(axis=0) - scores[pairs[own:]].sum(axis=0))
        return votes + np.divide(confidence, 3 * (np.abs(confidence) + 1))

    def scores_at(self, f: Array) -> Array:
        return np.tile(f, (len(self.pairs), 1))

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of max(0, m − y·f) over points and their pairs. m is 1 with margins, or 0."""
        return float((self.has_margins - self.signed_scores(scores, y)).clip(min=0).mean())

    def signed_scores(self, scores: Array, y: Array) -> Array:
        """y·f of each point against each other class, shape (points, classes − 1)."""
        own = np.searchsorted(self.labels, y)
        f = scores[self.pairs_of[own], np.arange(len(y))[:, None]]
        signs = np.where(np.arange(len(self.labels) - 1) < own[:, None], 1, -1)
        return signs * f
