"""What the model says of one place, for the cursor and the probe."""

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted
from kvis.plots.text import figure, shortened
from kvis.tasks import TASKS


def verdict_on(fitted: Fitted, data: Dataset, place: Array, whose: str = "") -> str:
    """Empty if the model overflows there."""
    names = [shortened(name) for name in data.classes]
    try:
        verdict = TASKS[data.task].verdict(names, fitted, fitted.scores(place[None]))
        if (deviations := fitted.deviations(place[None])) is not None:
            verdict += f", s.d. {figure(deviations.item(), 3)}"
    except KvisError:
        return ""
    return f"{whose}: {verdict}" if whose else verdict
