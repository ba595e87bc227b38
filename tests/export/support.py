"""Saving a page, and reading back what was saved."""

import subprocess
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from kvis.core.steps import finish
from kvis.export.canvas import draw_items
from kvis.export.figure import render, save_figure
from kvis.export.page import Page, Size
from kvis.plots.axes import lay_out_map
from kvis.plots.extent import Graph
from kvis.project.layout import Layout

SVG = "{http://www.w3.org/2000/svg}"


def page_of(context, view, pixels=(720, 540), layout=None, **options):
    return Page(context, layout or Layout(), view, Size(pixels), **options)


def draw_map(canvas, picture, size):
    graph = Graph.within(size, picture.extent, picture.equal_axes, picture.levels[1])
    draw_items(canvas, lay_out_map(picture, graph))


def save(page, path):
    finish(save_figure(page, path))
    return path


def save_shot(panel, path, **options):
    """For a picture that no subject would give, at one pixel for each logical one."""
    page = page_of(None, "all", panel.size, Layout(size=panel.size), **options)
    path.write_bytes(finish(render(page, [panel], path.suffix[1:])))
    return path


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
