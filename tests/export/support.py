"""Saving a shot, and reading back what was saved."""

import subprocess
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from kvis.core.palette import LIGHT
from kvis.core.steps import finish
from kvis.export.figure import save_figure

SVG = "{http://www.w3.org/2000/svg}"


def save(shot, path, theme=LIGHT, scale=1):
    return finish(save_figure(shot, path, theme, scale))


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def pixels_of(path):
    """RGB from 0 to 1."""
    if path.suffix == ".pdf":
        run("pdftoppm", "-png", "-r", "96", "-singlefile", path, path)
        path = path.with_suffix(".pdf.png")
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")) / 255


def text_of(path):
    if path.suffix == ".pdf":
        return run("pdftotext", "-raw", "-enc", "UTF-8", path, "-")
    return "\n".join(node.text for node in ElementTree.parse(path).iter(SVG + "text"))


def where(pixels, colour, tolerance=0.01):
    return np.abs(pixels - colour).max(axis=-1) < tolerance
