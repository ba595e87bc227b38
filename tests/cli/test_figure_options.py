"""`kvis export` repeats a project's figure, and its options change it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.project import read_project, write_project
from kvis.project.figure import FigureEdits, FigureStyle, Note, Variation
from kvis.project.figure_json import read_style, style_bytes
from tests.export.support import text_of

LAB = Path(__file__).parents[1] / "lab" / "version-2"
PROJECT, STYLE = LAB / "figure-edits.kvis", LAB / "journal.kvisstyle"


def words(*options, project=PROJECT):
    assert main(["export", str(project), "a.svg", *options]) == 0
    return text_of(Path("a.svg")).splitlines()


def test_a_saved_figure_and_a_saved_style_open_whole():
    style = FigureStyle(
        "slide", (800, 600), "bw", True, 1.1, 0.8, True, ("", "#112233"),
        {"margins": False, "net": True}, {"x₁": "length"}, {"A": "healthy"},
    )  # fmt: skip
    assert read_style(STYLE) == style
    figure = read_project(PROJECT).layout.figure
    assert figure == FigureEdits(
        "input",
        style,
        {"input": "Two values of $C$"},
        {"lift": "A caption"},
        (
            Note("text", "a remark", "input", (0.5, 0.2), panel=1),
            Note("formula", r"\frac{2}{\|w\|}", "input", (1, 1), plot=0),
            Note("arrow", "here", "lift", (0.5, 0, 0.8), (0, 0, 0), plot=0),
        ),
        (Variation("C", ("0.1", "10")),),
        sweep=("C", "0.1", "10"),
    )


def test_the_saved_figure_is_repeated():
    found = words()
    assert {"Two values of $C$", "C = 0.1", "C = 10", "a remark", "length"} <= {*found}
    assert not {"margin", "here"} & {*found}


@pytest.mark.slow
def test_options_change_the_saved_figure():
    found = words("--title", "Other", "--panels", "none", "--hide", "rings")
    assert {"Other", "SVM, linear kernel, C = 1", "healthy (−1)"} <= {*found}
    assert not {"margin", "support vector", "C = 10", "a remark"} & {*found}
    assert {"margin", "C = 3"} <= {*words("--hide", "none", "--panels", "C=2,3")}
    found = words("--view", "lift", "--panels", "none")
    assert "Soft-margin SVM: feature space A caption" in " ".join(found)
    assert "here" in found


def test_a_style_is_used_on_a_project_without_a_figure():
    project = read_project(PROJECT)
    plain = replace(project, layout=replace(project.layout, figure=FigureEdits()))
    finish(write_project(plain, Path("plain.kvis")))
    found = words("--view", "input", "--style", str(STYLE), "--title", "", project="plain.kvis")
    assert "length" in found
    assert not {"margin", "Soft-margin SVM"} & {*found}
    options = "--panels", "C=1,2", "--style", str(STYLE), "--size", "400x300", "--theme", "dark"
    assert main(["export", "plain.kvis", "a.png", *options]) == 0
    with Image.open("a.png") as image:
        assert (image.size, image.getpixel((0, 0))[3]) == ((400, 300), 0)


@pytest.mark.slow
def test_four_views_in_a_column_get_a_warning(kvis):
    _, said = kvis("export --view all --panels none --size column", PROJECT, "a.svg")
    assert "smallest text is 3." in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("a.png --hide ring", "--hide takes some of boundary"),
        ("a.png --panels C", "--panels takes KEY=V1,V2"),
        ("a.png --view all", "Choose a view other than all"),
        ("a.png --view tuning", "does not show one model"),
        ("a.gif --panels C=1,2", "--panels needs a name that ends in .png"),
        ("a.csv --title T", "--title is for figures"),
        ("a.png --style none.kvisstyle", "none.kvisstyle does not exist"),
    ],
)
def test_wrong_options_are_refused(options, message, capsys):
    assert main(["export", str(PROJECT), *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_list_names_what_can_be_hidden(kvis):
    lines, _ = kvis("list")
    names = {line.split()[0] for line in lines[lines.index("Marks (export --hide A,B)") + 1 :]}
    assert {"margins", "net", "rings", "slacks", "floor", "legend", "caption", "title"} <= names


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text_scale": 9}, "text_scale must be a number from 0.5 to 2"),
        ({"text_scale": float("nan")}, "text_scale must be a number"),
        ({"colours": ["red"]}, "each is a colour such as #1F7FCB"),
        ({"pixels": [800]}, "pixels must be a list of 2"),
        ({"marks": {"ring": False}}, "each name is one of boundary"),
        ({"class_names": {"A": "x" * 401}}, "at most 400 characters"),
        ({"theme": ["bw"]}, "theme must be one of light, dark, bw"),
        ({"colour": []}, "there is no key “colour”"),
        ({"version": 2}, "Update kvis"),
        ({"format": "other"}, "is not a style"),
        ({"x": "x" * 1_000_000}, "over 1 MB"),
    ],
)
def test_a_wrong_style_is_refused_with_its_cause(change, message):
    (path := Path("a.kvisstyle")).write_text(
        json.dumps(json.loads(style_bytes(FigureStyle())) | change)
    )
    with pytest.raises(KvisError, match=message):
        read_style(path)
