"""Training on a game. A training with other settings is shown against the one before it."""

from dataclasses import replace

from kvis.engine.experiment import Experiment
from kvis.engine.slow_player import SlowPlayer
from kvis.engine.training import Training
from kvis.models.dqn.history import History
from kvis.models.fitted import Score
from kvis.plots.context import Curves, PlotContext
from kvis.plots.text import shortened


class GamePlayer(SlowPlayer):
    stride = 500

    def __init__(self) -> None:
        super().__init__()
        self._earlier: tuple[str, History] | None = None

    def is_same_work(self, old: Experiment, new: Experiment) -> bool:
        """No edit changes a game, so another is from another project."""
        return old.data is new.data

    def drop(self) -> None:
        super().drop()
        self._earlier = None

    def _expect(self, coming: Training) -> None:
        if self.training and not coming.warm:
            changes, history = _changes(self.training, coming), self.training.curves.history
            self._earlier = (changes, history) if changes and history else None

    @property
    def curves(self) -> Curves:
        return replace(super().curves, earlier=None if self._coming else self._earlier)

    def posed(self, context: PlotContext, draft: bool) -> PlotContext:
        return replace(super().posed(context, draft), detail=1.0)

    def scores(self, context: PlotContext, draft: bool) -> tuple[Score | None, Score | None]:
        return None, None


def _changes(old: Training, new: Training) -> str:
    """The old one's settings, where they differ."""
    before, after = (
        [*training.experiment.shown_model.entries(), *training.experiment.preparation.entries()]
        for training in (old, new)
    )
    differing = (
        f"{declaration.label} {declaration.kind.show(value)}"
        for (_, declaration, value), (_, _, other) in zip(before, after, strict=True)
        if value != other
    )
    return shortened(", ".join(differing), 40)
