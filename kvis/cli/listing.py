"""`kvis list`."""

from kvis.core.settings import Settings
from kvis.data.games import GAMES
from kvis.data.images.builtin import BUILT_IN
from kvis.data.presets import PRESETS
from kvis.kernels import KERNELS
from kvis.models import MODELS
from kvis.models.settings import ModelSettings
from kvis.plots import PLOTS
from kvis.project.figure import SWITCHES


def listing() -> str:
    sections = {
        "Models (--model NAME, --set KEY=VALUE)": [line for m in MODELS for line in _group(m())],
        "Kernels (--set kernel=NAME)": [line for k in KERNELS for line in _group(k())],
        "Built-in data": [
            f"  {name:<16}{preset.title} ({preset.task})" for name, preset in PRESETS.items()
        ],
        "Built-in images": [
            f"  {name:<16}{entry.title}{' (a download)' if entry.download else ''}"
            for name, entry in BUILT_IN.items()
        ],
        "Games": [f"  {name:<16}{game.rule}" for name, game in GAMES.items()],
        "Views": [f"  {plot.name:<16}{plot.title}" for plot in PLOTS]
        + [f"  {'all':<16}The saved panes side by side"],
        "Marks (export --hide A,B)": [f"  {name:<16}{title}" for name, title in SWITCHES.items()],
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items())


def _scope(group: Settings) -> str:
    """A note on which data a model takes."""
    return f" (for {', '.join(group.takes)})" if isinstance(group, ModelSettings) else ""


def _group(defaults: Settings) -> list[str]:
    lines = [f"  {defaults.name:<16}{defaults.title}{_scope(defaults)}"]
    for key, declaration in defaults.declarations().items():
        kind = declaration.kind
        default = f"{key}={kind.show(getattr(defaults, key))}"
        lines += [f"    {default:<20}  {kind.describe()}", f"{'':<26}{declaration.help}"]
    return lines
