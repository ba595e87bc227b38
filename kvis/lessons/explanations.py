"""What each view says about itself, from `resources/explanations.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache

from kvis.core.files import asset
from kvis.data.dataset import Form
from kvis.lessons.setups import Table


@dataclass(frozen=True)
class Explanation:
    shows: str
    read: str
    to_try: str
    lesson: str
    step: str  # its id; empty for the lesson's start


@cache
def _tables() -> dict[str, Table]:
    return tomllib.loads(asset("explanations.toml").read_text(encoding="utf-8"))


def _keys(view: str, form: Form) -> Table:
    table = _tables()[view]
    return (_keys(table["like"], form) if "like" in table else {}) | table | table.get(form, {})


def explanation_of(view: str, form: Form) -> Explanation:
    keys = _keys(view, form)
    lesson, _, step = keys["lesson"].partition("#")
    return Explanation(keys["shows"], keys["read"], keys["try"], lesson, step)


def other_names_of(view: str) -> str:
    """With commas between them."""
    return _tables()[view]["words"]
