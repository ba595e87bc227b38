"""Suspect labels: a card for each row, with its label, the suggested one, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.plots.context import PlotContext
from kvis.plots.findings import is_stale
from kvis.plots.images.gallery import as_photos, held_out_mark
from kvis.plots.items import Box, Item, Markers, Photo, Polygon, Size
from kvis.plots.legend import HELD_OUT
from kvis.plots.listing import Listing
from kvis.plots.markers import class_style
from kvis.plots.marks import Line
from kvis.plots.shapes import rectangle, rounded
from kvis.plots.text import Label, caption, figure, fitted, shortened
from kvis.studies.base import Finding
from kvis.studies.suspects import LEAST_SIGMAS, MOST_LISTED, SuspectRows, Suspects

OPEN, ACCEPTED, KEPT, CHANGED = "", "accepted", "kept", "relabelled"
_SIDE, _HEIGHT, _TEXT = 56, 72, 178  # pixels
_NO_ID = -(2**60)  # of the markers beside the names of classes, which are no points


@dataclass(frozen=True, eq=False, kw_only=True)
class SuspectList(Listing):
    data: Dataset | None = None
    found: SuspectRows | None = None
    held_out: Array = field(default_factory=lambda: np.empty(0, bool))
    states: Array = field(default_factory=lambda: np.empty(0, str))  # what the user has decided

    @property
    def cell_size(self) -> Size:
        return _TEXT + (_SIDE + 8 if isinstance(self.data, ImageSet) else 10), _HEIGHT

    def _targets(self, place: int) -> list[tuple[int | None, str, str]]:
        """For its label and for the suggested one: the class, its name, and its probability."""
        assert self.data is not None
        assert self.found
        targets = float(self.found.labels[place]), float(self.found.suggested[place])
        if self.data.task == "regress":
            return [(None, figure(value, 6), "") for value in targets]
        chances = self.found.chances[place], self.found.sureness[place]
        return [
            (int(label), self.data.classes[int(label)], _percent(chance))
            for label, chance in zip(targets, chances, strict=True)
        ]

    def describe(self, place: int) -> str:
        assert self.data is not None
        label, suggested = (
            shortened(name, 60) + f", with the probability {chance}" * bool(chance)
            for _, name, chance in self._targets(place)
        )
        return caption(
            f"{place + 1:,}. {self.data.row_name(self.rows[place])}",
            *(f"labelled {label}", f"suggested {suggested}", self.states[place]),
            "held out" * bool(self.held_out[place]),
        )

    def cell_items(self, place: int, box: Box) -> Iterator[Item]:
        data, found, row, state = self.data, self.found, self.rows[place], self.states[place]
        assert data is not None
        assert found
        card = box[0] + 3, box[1] + 3, box[2] - 6, box[3] - 6
        yield Polygon(rounded(card, 5), "window") if state else Line(rounded(card, 5), "rule")
        left, top, right = card[0] + 8, card[1], card[0] + card[2] - 7
        marked: Box = card[0], top + 5, card[2] - 4, 0
        if isinstance(data, ImageSet):
            marked = card[0] + 5, top + 5, _SIDE, _SIDE
            yield Photo(marked, as_photos(data.X[row], data.shape)[0])
            left += _SIDE + 4
        if self.held_out[place]:
            yield from held_out_mark(marked)
        name = data.row_name(row)
        name = name.replace("\\", "/").rpartition("/")[2] if isinstance(data, ImageSet) else name
        yield Label(left, top + 11, fitted(name, right - left - 8, 10), 10, "muted", align="left")

        for line, (label, name, chance) in enumerate(self._targets(place)):
            title = ("value" if label is None else "label", "suggested")[line]
            x, y, end = left + 56, top + 26 + 15 * line, right - 30 * bool(chance)
            is_chosen = state == (KEPT, ACCEPTED)[line]
            yield Label(left, y, title, 10, "muted", align="left", room=53)
            if label is not None:
                styles = np.array([class_style(label)])
                yield Markers(np.array([(x + 5, y)]), styles, 3.6, np.array([_NO_ID]))
                yield Label(right, y, chance, 10, "muted", align="right", room=29)
                x += 13
            paint = "muted" if state and not is_chosen else "ink"
            name, is_bold = fitted(name, end - x + 10, 11), is_chosen or (line == 1 and not state)
            yield Label(x, y, name, 11, paint, align="left", bold=is_bold, room=end - x)
        yield from self._foot(place, left, right, top + 56)

    def _foot(self, place: int, left: float, right: float, y: float) -> Iterator[Item]:
        """The user's decision, or else how sure the suggestion is."""
        data, found, state = self.data, self.found, self.states[place]
        assert data is not None
        assert found
        is_value, sureness = data.task == "regress", float(found.sureness[place])
        if state:
            now = data.targets[self.rows[place]].item()
            new = f" {figure(now, 6) if is_value else data.classes[now]}" * (state == CHANGED)
            said = fitted(f"✓ {state}{new}", right - left, 10)
            yield Label(left, y, said, 10, "success", align="left", bold=True)
        elif is_value:
            yield Label(left, y, f"{figure(sureness, 2)} σ off", 10, "muted", align="left", room=53)
            width = (right - left - 56) * sureness / (found.sureness.max() or 1)
            yield rectangle((left + 56, y - 2, width, 4), "accent")
        else:
            width, own = right - left, float(found.chances[place])
            rest = min(sureness, 1 - own) * width
            yield rectangle((left, y - 2, width, 4), "rule")
            yield rectangle((left, y - 2, own * width, 4), int(found.labels[place]))
            yield rectangle((right - rest, y - 2, rest, 4), int(found.suggested[place]))


def _percent(chance: float) -> str:
    if not 0.0005 <= chance < 0.995:
        return "<0.1%" if chance < 0.5 else ">99%"
    return f"{chance:.1%}" if chance < 0.095 else f"{chance:.0%}"


def draw_suspects(context: PlotContext) -> SuspectList:
    data, finding = context.data, context.findings.get(Suspects.name)
    is_refitted = context.settings and not context.settings.is_given
    if is_refitted and (obstacle := data.obstacle(np.zeros(len(data), bool))):
        return SuspectList(hint=obstacle)
    if finding is None:
        return SuspectList(hint="This study has not been run.")
    found, rows = SuspectRows.of(finding.arrays).still_in(data)
    if not len(rows):
        return _without_suspects(context, finding)
    now, kept = data.targets[rows], set(context.kept_labels)
    is_kept = [pair in kept for pair in zip(found.ids.tolist(), now.tolist(), strict=True)]
    states = np.select(
        [now == found.suggested, now != found.labels, is_kept], [ACCEPTED, CHANGED, KEPT], OPEN
    )
    count = f"{len(rows):,} suspect" + "s" * (len(rows) != 1)
    decided = (f"{n:,} {state}" for state in (ACCEPTED, KEPT) if (n := (states == state).sum()))
    is_old = is_stale(context, finding)
    is_reviewed = is_old and Suspects.is_reviewed(finding, context.for_studies)
    return SuspectList(
        caption=caption(
            "Out of date: found on other data or settings" * (is_old and not is_reviewed),
            "the first " * (len(finding.arrays["ids"]) == MOST_LISTED) + count,
            *decided,
            f"by {finding.note}",
        ),
        advice="Run ranks them afresh" if is_old else "select one, then Accept or Keep",
        legend=(HELD_OUT,) * bool(context.held_out[rows].any()),
        rows=rows,
        ids=found.ids,
        data=data,
        found=found,
        held_out=context.held_out[rows],
        states=states,
    )


def _without_suspects(context: PlotContext, finding: Finding) -> SuspectList:
    if is_stale(context, finding):
        return SuspectList(hint="This study has not been run on these rows and settings.")
    is_given = context.settings and context.settings.is_given
    if finding.share < 1:
        hint = f"{'Scoring' if is_given else 'Cross-validation'} is {finding.share:.0%} done."
        return SuspectList(caption=f"by {finding.note}", hint=hint)
    judge = "your module" if is_given else "the model that was trained without it"
    none = f"No suspects: every label agrees with {judge}."
    if context.data.task == "regress":
        none = f"No suspects: every value is within {LEAST_SIGMAS:g} σ of its prediction."
    return SuspectList(caption=f"by {finding.note}", hint=none)
