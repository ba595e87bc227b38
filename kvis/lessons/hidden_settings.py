"""Finds the settings that a step's task names, but that the student has no control for."""

import re
import unicodedata

from kvis.lessons.lesson import Step
from kvis.lessons.measures import SETTING, key_of
from kvis.studies import STUDIES

# Labels that are everyday words too. They name a setting only in bold, or as in "raise the noise".
_EVERYDAY = {
    *("points", "kernel", "noise", "width", "steps", "features", "filters", "layers", "input"),
    *("map", "games", "moves", "patch", "patches", "probabilities", "held out", "update", "units"),
    *("rate", "order", "method", "solver", "source", "preset", "trees", "neighbours", "copies"),
}
_ADJUSTING = (
    r"\b(?:set|raise|lower|increase|decrease|reduce|change|choose|pick|vary|slide|switch|turn|try"
    r"|double|halve|adjust)(?: up| down| on| off)? (?:the |a |another )?(?:number of )?"
)


def settings_of(step: Step) -> list[dict[str, str]]:
    """The labels, by key, of the model's, the preset's and the preparation's settings."""
    assert step.project
    experiment = step.project.experiment
    unused = experiment.model.unused(experiment.data.task)
    groups = filter(None, (experiment.model, experiment.recipe, experiment.preparation))
    return [
        {
            key_of(group, key): declaration.label
            for key, declaration, _ in group.entries()
            if group is not experiment.model or key not in unused
        }
        for group in groups
    ]


def hidden_settings(step: Step) -> dict[str, str]:
    """Their labels by key. A condition may name one, or the task's text."""
    if not (step.task and step.project) or "sidebar" in step.controls:
        return {}
    labels = {key: label for group in settings_of(step) for key, label in group.items()}
    in_panes = {key for study in STUDIES for key in study.declarations()} - labels.keys()
    measured = (m.removeprefix(SETTING) for m in step.task.measures if m.startswith(SETTING))
    keys = [key for key in measured if key not in in_panes]
    text = _with_letters(step.task.text)
    has_class_c = "C" in step.project.experiment.data.classes
    keys += (key for key, label in labels.items() if _names(text, key, label, has_class_c))
    return {key: labels.get(key, key) for key in keys if key not in step.controls}


def _with_letters(text: str) -> str:
    r"""\gamma, and the word gamma, become γ."""

    def letter(word: re.Match[str]) -> str:
        name = word[1].upper().replace("LAMBDA", "LAMDA")
        try:
            return unicodedata.lookup(f"GREEK SMALL LETTER {name}")
        except KeyError:
            return word[0]

    return re.sub(r"\\?(?:var(?=epsilon))?([A-Za-z]{2,7})(?![A-Za-z])", letter, text)


def _names(text: str, key: str, label: str, has_class_c: bool) -> bool:
    """A label such as "Penalty λ" is named by its word, or by its symbol."""
    words = label.split()
    symbol = words.pop() if len(words[-1].rstrip("²")) == 1 else ""
    name = " ".join(words).lower()
    if any(re.search(rf"\*\*{re.escape(n)}\*\*", text, re.I) for n in (label, name or label)):
        return True
    # Of Latin letters only C is surely a setting; k or p may be anything.
    if symbol and (label == symbol or not symbol.isascii()):
        before = f"(?i:{_ADJUSTING})\\$?" if has_class_c and symbol == "C" else r"(?<!\w)"
        if re.search(rf"{before}{symbol}(?![\w])", text):
            return True
    if "_" in key and key in text:
        return True
    before = _ADJUSTING if name in _EVERYDAY else r"\b"
    return bool(name and re.search(rf"{before}{re.escape(name)}(?!\w)", text, re.I))
