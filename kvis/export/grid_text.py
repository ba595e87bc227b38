"""What a grid of panels says: once, what all its models share; under each heading, the rest."""

from collections.abc import Sequence

from kvis.core.errors import counted
from kvis.export.variants import Cell
from kvis.export.wording import lead_of
from kvis.plots.comparison import measures_of
from kvis.plots.context import PlotContext
from kvis.plots.description import described_parts, in_a_sentence
from kvis.plots.text import caption, figure
from kvis.tasks.intervals import with_interval

_MOST_WITH_ALL_FIGURES = 4  # panels; more have room for only one figure each


def cell_words(
    cells: Sequence[Cell], captions: Sequence[str], view: str, note: str
) -> tuple[str, list[str]]:
    """The whole figure's caption, and each panel's. `captions` are those of their pictures."""
    is_of_model = bool(lead_of(cells[0].context, view))
    settings = [[*described_parts(cell.context).values()] if is_of_model else [] for cell in cells]
    remarks = [words.split(" · ") for words in captions]
    shared_settings, shared_remarks = _common(settings), _common(remarks)
    kernels = {getattr(cell.context.settings, "kernel", None) for cell in cells}
    # Models of different kinds have too many settings to fit under their headings.
    are_alike = len({type(cell.context.settings) for cell in cells}) == 1
    models, own = [", ".join(shared_settings)] * are_alike, []
    for cell, stated, remarked in zip(cells, settings, remarks, strict=True):
        headed = cell.heading.lower().split(", ")
        rest = [phrase for phrase in stated[1:] if phrase.lower() not in headed]
        if are_alike:
            rest = [phrase for phrase in rest if phrase not in shared_settings]
        else:
            models, rest = [*models, ", ".join([*stated[:1], *rest])], []
        # Margins in different feature spaces cannot be compared.
        figures = _telling_figures(cell.context, with_margin=len(kernels) == 1)
        if len(cells) > _MOST_WITH_ALL_FIGURES:
            figures = figures[-1:] if cell.context.held_out.any() else figures[:1]
        unsaid = (one for one in remarked if one not in (*shared_remarks, *stated, *figures))
        ending = "" if cell.is_converged else "not converged"
        own.append(caption(ending, *figures, ", ".join(rest), *unsaid))
    shared_remarks = [remark for remark in shared_remarks if remark not in shared_settings]
    return caption(*dict.fromkeys(models), *shared_remarks, note), own


def _common(phrases: Sequence[Sequence[str]]) -> list[str]:
    return [phrase for phrase in phrases[0] if all(phrase in others for others in phrases)]


def _telling_figures(context: PlotContext, *, with_margin: bool) -> list[str]:
    """An SVM's margin and support vectors, and how well a model does, on held-out points if any."""
    assert context.fitted
    facts = {fact.key: fact.value for fact in context.fitted.model.facts()}
    texts = []
    if context.fitted.model.has_margins and with_margin and (margin := facts.get("margin")):
        texts.append(f"margin {figure(margin, 3)}")
    if (count := facts.get("n_support")) and not context.fitted.model.keeps_every_point:
        texts.append(counted(int(count), "support vector"))
    measures = [one for one in measures_of(context) if one.value is not None]
    if measures and (len(texts) < 2 or context.held_out.any()):
        last = measures[-1]
        assert last.value is not None
        value = f"{last.value:.1%}" if last.is_share else figure(last.value, 3)
        value = with_interval(last.value, last.count) if last.count else value
        texts.append(f"{in_a_sentence(last.label)} {value}")
    return texts
