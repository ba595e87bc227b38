"""The plane that the points live in, coloured by the model's verdict."""

from kvis.data.conflicts import conflict_note
from kvis.plots import regions
from kvis.plots.legend import point_legend
from kvis.plots.marks import LegendEntry, Line, Map
from kvis.plots.subject import Subject
from kvis.plots.text import caption

GRID_SIDE = 256


def draw_input_space(subject: Subject) -> Map:
    data, legend = subject.data, point_legend(subject)
    extent = subject.viewpoint.extent or subject.around_data(0.1)
    field, lines = None, []
    if subject.fitted:
        model, verdicts = subject.fitted.model, subject.verdicts(extent, GRID_SIDE)
        field = regions.tinted(model, extent, *verdicts)
        if model.has_margins:
            lines.append(Line(regions.margins(model, extent, *verdicts), dashed=True, opacity=0.6))
            legend += (LegendEntry("margin", "dashes"),)
        lines.append(Line(regions.boundary(model, extent, *verdicts), width=2))
        legend += (LegendEntry("boundary", "line"),)
    training = ~subject.held_out
    return Map(
        caption=caption(conflict_note(data.X[training], data.y[training]), subject.sample_note),
        hint=subject.hint,
        legend=legend,
        extent=extent,
        axes=data.features,
        equal_axes=data.equal_axes,
        points=subject.points,
        field=field,
        lines=tuple(lines),
    )
