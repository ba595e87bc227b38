"""Writing pages, and reading their data back without a browser."""

import base64
import gzip
import json
import re
from itertools import accumulate

import numpy as np

from kvis.core.steps import finish
from kvis.export.web.pages import save_lesson_page
from kvis.lessons.lesson import Lesson
from kvis.project import Project
from kvis.project.layout import Layout


def showing(experiment, *views, **more):
    """Side by side."""
    spare = [name for name in ("curves", "gram", "maths", "input", "alphas") if name not in views]
    panes = views[0], spare[0], (*views, spare[1])[1], spare[2]
    return Project(experiment, Layout(panes, closed=(1, 3) if views[1:] else (1, 2, 3), **more))


def lesson_page(path, *steps, title="A lesson"):
    note = finish(save_lesson_page(Lesson(title, steps), path, "cpu"))
    return Saved(path, note)


class Saved:
    def __init__(self, path, note=""):
        self.path, self.note, self.html = path, note, path.read_text(encoding="utf-8")
        listing = json.loads(re.search(r'id="parts">(.*?)</script>', self.html)[1])
        packed = re.search(r'id="packed">(.*?)</script>', self.html)[1]
        self.unpacked = gzip.decompress(base64.b64decode(packed))
        ends = accumulate(length for _, length in listing["parts"])
        self._parts = [
            (kind, self.unpacked[end - length : end])
            for (kind, length), end in zip(listing["parts"], ends, strict=True)
        ]
        self.steps = [None if n is None else self.read(n) for n in self.read(listing["first"])]

    def read(self, number, low=0, step=1):
        kind, content = self._parts[number]
        if kind == "steps":
            whole = np.frombuffer(content, "<i4").cumsum(dtype=np.int32)
            return np.where(whole == -(2**31), np.nan, low + whole * step)
        if kind != "json":
            return content
        return json.loads(
            content, object_hook=lambda o: self.read(o.pop("$"), **o) if "$" in o else o
        )

    def texts(self, step=0):
        """What each control of a step offers."""
        return {control["label"]: control["texts"] for control in self.steps[step]["controls"]}

    def solution(self, step=0):
        data = self.steps[step]
        at = data["frames"][data["solution"]["frame"]]["at"]
        return [control["texts"][n] for control, n in zip(data["controls"], at, strict=True)]

    def marks(self, pane=0, frame=0, step=0, theme="light"):
        return self.read(self.steps[step]["frames"][frame]["panes"][pane][theme]["marks"])
