"""The tables of numbers that are the wide network's own."""

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.models.nets.wide import Wide
from kvis.plots.context import PlotContext
from kvis.plots.wide.parts import NOT_WIDE
from kvis.project.point_rows import Rows, of_columns


def _wide(fitted: Fitted) -> Wide:
    if not isinstance(fitted.model, Wide):
        raise KvisError(NOT_WIDE)
    return fitted.model


def race(context: PlotContext, fitted: Fitted) -> Rows:
    model = _wide(fitted)
    return of_columns(
        {
            "step": model.race.steps,
            "mean rate": model.race.rates,
            "gap to the kernel": model.unit * model.race.gaps,
            "change of the first weights": model.race.changes,
        }
    )


def spectral_bias(context: PlotContext, fitted: Fitted) -> Rows:
    found = _wide(fitted).race
    modes = zip(found.ranks.tolist(), found.values.tolist(), strict=True)
    rows = (
        [rank + 1, value, step, float(found.measured[row, mode]), float(found.predicted[row, mode])]
        for mode, (rank, value) in enumerate(modes)
        for row, step in enumerate(found.steps.tolist())
    )
    return [["eigenfunction", "μ/n", "step", "share left", "predicted share"], *rows]
