"""A model and its settings in words, for the title and the caption of a figure."""

import math
from typing import Any

from kvis.core.settings import Declaration, Kind, Number, Settings
from kvis.expressions.typed import Typed
from kvis.expressions.typeset import plain_text
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import PlotContext
from kvis.plots.text import figure, shortened

_SCALINGS = {"standard": "standardised inputs", "range": "inputs scaled to −1…1"}
_NAMES = "Gaussian", "Laplacian", "Fastfood", "Recursive", "Deep", "Convolutional Kernel"
_LABELS = {"Tube ε": "ε", "c₀ (coef0)": "c₀", "Rate": "learning rate"}  # without a form round them


def default_caption(context: PlotContext) -> str:
    """Such as "SVM, linear kernel, C = 10". Empty if nothing is trained."""
    if not (context.settings and context.fitted):
        return ""
    return ", ".join(described_parts(context).values())


def described_parts(context: PlotContext) -> dict[str, str]:
    """The caption's phrases, by the key of what each states. A rare setting is there if changed."""
    assert context.study_input
    model, task = context.study_input.model, context.data.task
    parts, changed = {"model": short_title(model)}, changed_keys(model)
    for key, declaration, value in model.entries():
        is_prominent = key in model.prominent(task) and value != "off"
        is_minor = declaration.rare and key not in changed and not is_prominent
        if not (is_minor or key in (*model.unused(task), "preset") or value == "auto"):
            parts[key] = setting_phrase(key, declaration, _resolved(context, key, value))
    if "phi" in parts or "formula" in parts:  # which says more than the kernel's title
        del parts["kernel"]
    readings = context.curves.readings
    if not model.is_solver and readings and context.curves.now is None:
        count, noun = readings[-1].step, model.step_name
        plural = "batches" if noun == "batch" else f"{noun}s"
        parts.pop(plural, None)  # what was planned; training may have been paused
        parts["trained"] = f"after {count:,} {noun if count == 1 else plural}"
    if context.study_input.scale in _SCALINGS and model.reads_pixels and not model.is_foreign:
        parts["scale"] = _SCALINGS[context.study_input.scale]
    return parts


def changed_keys(model: ModelSettings) -> set[str]:
    """Of the settings that differ from their defaults, both for a file and for a drawing."""
    defaults = () if model.is_given else (type(model)(), model.for_drawing())
    usual = [{key: value for key, _, value in one.entries()} for one in defaults]
    return {key for key, _, value in model.entries() if all(value != u.get(key) for u in usual)}


def setting_phrase(key: str, declaration: Declaration, value: Any) -> str:
    if isinstance(value, Settings):
        lacks_noun = key == "kernel" and "kernel" not in value.title and "map" not in value.title
        return in_a_sentence(value.title.replace(" (RBF)", "")) + " kernel" * lacks_noun
    label = _LABELS.get(declaration.label, declaration.label)
    is_number = isinstance(declaration.kind, Number) and not isinstance(value, str)
    text = figure(value) if is_number else shortened(_shown(declaration.kind, value), 60)
    is_list = "," in text and not is_number and key != "formula"
    return f"{in_a_sentence(label)} = {f'({text})' if is_list else text}"


def _shown(kind: Kind, value: Any) -> str:
    return plain_text(kind.parsed(value).written) if isinstance(kind, Typed) else kind.show(value)


def short_title(model: ModelSettings) -> str:
    return "SVM" if isinstance(model, SvmSettings) else model.title


def model_name(model: ModelSettings, task: str) -> str:
    """What a lecturer would call it: an SVM by its form, and other models by their titles."""
    if not isinstance(model, SvmSettings):
        return model.title
    if task != "classify":
        return "Support vector regression" if task == "regress" else "One-class SVM"
    if model.nu != "off":
        return "ν-SVM"
    return "Hard-margin SVM" if math.isinf(model.C) else "Soft-margin SVM"


def in_a_sentence(title: str) -> str:
    """With a small first letter, unless it starts with a name or a symbol such as C or L2."""
    is_word = title[:1].isascii() and title[1:2].islower() and not title.startswith(_NAMES)
    return title[0].lower() + title[1:] if is_word else title


def _resolved(context: PlotContext, key: str, value: Any) -> Any:
    """The number that gamma=scale stood for."""
    if value == "scale" and context.expansion:
        return getattr(context.expansion.kernel, key.rpartition("_")[2], value)
    return value
