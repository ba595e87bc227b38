"""Why this image: at full size, with what mattered, each class's score and the nearest images."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.imageset import ImageSet
from kvis.plots.context import PlotContext
from kvis.plots.findings import is_stale
from kvis.plots.images.gallery import images_of
from kvis.plots.images.why_layout import Explanation, Neighbour, Score, lay_out
from kvis.plots.items import Drawing
from kvis.plots.marks import Paint
from kvis.plots.text import UNTRAINED, caption, shortened
from kvis.studies.base import Finding
from kvis.studies.why_image import WhyImage

_ODDNESS: tuple[tuple[str, Paint], ...] = ("usual", "accent"), ("odd", "negative")


def draw_why_image(context: PlotContext) -> Drawing:
    classes = context.data.classes
    return _drawn(context, tuple((name, label) for label, name in enumerate(classes)))


def draw_why_odd(context: PlotContext) -> Drawing:
    return _drawn(context, _ODDNESS)


def _drawn(context: PlotContext, classes: tuple[tuple[str, Paint], ...]) -> Drawing:
    """`classes` has a name and a paint for each label that the model may give."""
    data, chosen = images_of(context), context.for_studies.image
    if not chosen:
        return Drawing(hint=context.hint)
    rows = data.rows_of(np.array([] if chosen.key is None else [chosen.key]))
    is_labelled = len(rows) and (classes is not _ODDNESS or len(data.classes) > 1)
    is_held_out = bool(context.held_out[rows].any())
    is_cropped = data.framing.fit == "crop" and not context.for_studies.model.loads_weights
    shown = Explanation(
        chosen.batch.originals[0] or np.asarray(chosen.batch.original(0)),
        len(classes),
        is_cropped=is_cropped,
        label=(data.classes[data.y[rows[0]]], int(data.y[rows[0]])) if is_labelled else None,
        is_held_out=is_held_out,
        waiting=context.hint or ("" if context.fitted else UNTRAINED),
    )
    finding, notes = context.findings.get(WhyImage.name), ["held out" * is_held_out]
    finding = None if finding and is_stale(context, finding) else finding
    if finding:
        shown = replace(shown, photo=finding.arrays["photo"].tobytes() or shown.photo)
    if finding and max(finding.arrays.get("labels", [len(classes)])) < len(classes):
        shown = _explained(context, shown, finding, classes)
        done = f"{finding.share:.0%} done" * (finding.share < 1)
        notes = [done, *notes, context.threshold_note, finding.note]
    return Drawing(
        caption=caption(shortened(chosen.name), *notes),
        advice="click a class to see its map" * bool(shown.scores),
        lay_out=partial(lay_out, shown),
        least=(500, 230),
        most_enlarged=1.35,
        narrow=Drawing(lay_out=partial(lay_out, shown), least=(330, 400), most_enlarged=1.35),
    )


def _explained(
    context: PlotContext,
    shown: Explanation,
    finding: Finding,
    classes: tuple[tuple[str, Paint], ...],
) -> Explanation:
    found, labels = finding.arrays, finding.arrays["labels"].tolist()
    leads, winner = found["leads"], int(found["winner"][0])
    if context.threshold and len(labels) == 2:
        leads = leads + np.array([1, -1]) * context.threshold
        winner = labels[int(leads[1] > 0)]
    wanted = context.viewpoint.explained
    mapped = wanted if wanted is not None and wanted in labels else winner
    scores = [
        Score(label, classes[label][0], classes[label][1], lead, chance)
        for label, lead, chance in zip(labels, leads, found["chances"], strict=True)
    ]
    is_wrong = classes is not _ODDNESS and shown.label and shown.label[1] != winner
    return replace(
        shown,
        scores=tuple(sorted(scores, key=lambda score: (score.label != winner, -score.lead))),
        is_wrong=bool(is_wrong),
        of_classes=classes is not _ODDNESS,
        mapped=mapped,
        falls=found["falls"][labels.index(mapped)],
        nearest=_neighbours(images_of(context), found["nearest"], found["distances"]),
        among=context.training_word,
    )


def _neighbours(data: ImageSet, ids: Array, distances: Array) -> tuple[Neighbour, ...]:
    return tuple(
        Neighbour(
            int(key),
            data.row_name(row),
            data.originals[row] or np.asarray(data.batch(row[None]).original(0)),
            (data.classes[data.y[row]], int(data.y[row])) if len(data.classes) > 1 else None,
            float(distance),
        )
        for key, distance in zip(ids, distances, strict=True)
        for row in data.rows_of(key)
    )
