"""The commands and their options."""

import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from kvis import __version__
from kvis.core.errors import KvisError

_COMMANDS = """\
commands (each has its own --help):
  kvis fit DATA [options]   train without a window
  kvis predict MODEL DATA   print a prediction for each row or image
  kvis export PROJECT OUT   write a figure, an animation, the data, the model or a script
  kvis marks LESSON DIR OUT make one table of the answers that students saved
  kvis list                 models, kernels, their settings, built-in data and views
"""
_DATA = "a table, a LIBSVM file, images, a project, or a name such as moons, digits or catch"
_DEVICES = "auto", "cpu", "cuda", "mps"


class _Parser(ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        # Abbreviations are off: one that works today would break when an option is added.
        super().__init__(prog, description=description, epilog=epilog, allow_abbrev=False)
        self.formatter_class = RawDescriptionHelpFormatter

    def error(self, message: str) -> NoReturn:
        raise KvisError(f"{message}. See {self.prog} --help.")


def parse_arguments(argv: Sequence[str]) -> Namespace:
    commands = {"fit": _fit, "predict": _predict, "export": _export, "marks": _marks, "list": _list}
    if argv and argv[0] in commands:
        return commands[argv[0]]().parse_args(argv[1:], Namespace(command=argv[0]))
    return _window().parse_args(argv, Namespace(command="open"))


def check_folder(out: Path) -> None:
    """Call this before slow work, so that a mistyped folder does not waste it."""
    if not os.path.isdir(out.parent):  # noqa: PTH112 (pathlib's raises on a name that is too long)
        raise KvisError(f"Cannot write {out}: there is no folder {out.parent}.")


def _window() -> ArgumentParser:
    parser = _Parser("kvis", "See how kernel machines and networks separate data.", _COMMANDS)
    add = parser.add_argument
    add("path", nargs="?", type=Path, metavar="PATH", help="a project, data or images to open")
    add("--version", action="version", version=f"kvis {__version__}")
    return parser


def _list() -> ArgumentParser:
    return _Parser("kvis list", "List models, kernels, their settings, built-in data and views.")


def _marks() -> ArgumentParser:
    parser = _Parser("kvis marks", "Mark students' answers, and write one table of them.")
    add = parser.add_argument
    lesson = "your own .kvislesson file, a built-in lesson's number, or course for all of those"
    add("lesson", metavar="LESSON", help=lesson)
    add("folder", type=Path, metavar="DIR", help="a folder or a zip of .kvisanswers files")
    add("out", type=Path, metavar="OUT", help="the .csv file to write")
    return parser


def _add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, a zip's file or the array of features")
    add("--header", choices=("yes", "no"), help="whether a table's first row names its columns")
    add("--encoding", metavar="NAME", help="of a text file that is not Unicode, such as gbk")


def _fit() -> ArgumentParser:
    parser = _Parser("kvis fit", "Train a model without a window, and report on it.")
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA)
    add("--model", metavar="NAME", help="one of `kvis list`; default: svm, or dqn for a game")
    tasks = "classify", "regress", "novelty"
    add("--task", choices=tasks, help="default: regress if the label is a measurement")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; repeatable")
    add("--maximise-evidence", action="store_true", help="gp: choose gamma, noise and amplitude")
    add("--label", metavar="COL", help="a column's name or number; default: a guess, printed")
    usual = "the other columns of numbers, without ids"
    add("--columns", metavar="A,B", help=f"the features, or a range such as 2-9; default: {usual}")
    _add_reading_options(parser)
    add("--fill-blanks", action="store_true", help="fill blank cells from the training rows")
    add("--merge-spellings", action="store_true", help="read labels like Cat and cat as one")
    add("--bins", metavar="N", help="classify a measured label, cut into N ranges of equal counts")
    add("--text-labels", action="store_true", help="labels as written: NA is one, 01 is not 1")
    add("--labels-from", metavar="FILE|folders|top-folders", help="where images get their classes")
    add("--levels", metavar="LOW:HIGH", help="black and white in 16-bit images; default: theirs")
    add("--size", metavar="N", help="of images, in pixels a side; default: to suit them")
    add("--fit", metavar="crop|pad", help="how an image becomes square")
    add("--colour", metavar="grey|colour", help="default: grey if all images are")
    add("--scale", metavar="standard|range|none", help="default: standard for tables, else none")
    test = parser.add_mutually_exclusive_group().add_argument
    test("--test", metavar="DATA", help="a test set")
    test("--holdout", metavar="SHARE", help="test on this share of each class, such as 0.2")
    add("--test-sheet", metavar="NAME", help="as --sheet, for the test set")
    add("--limit", metavar="N", help="train on the first N samples, or on N from a folder")
    add("--device", default="auto", metavar="auto|cpu|cuda|mps", help="where the model trains")
    add("--seed", metavar="N", help="for built-in data, the split and a network")
    add("--threshold", metavar="T", help="for two classes: a value of f(x), or one such as 80%%")
    add("--save", type=Path, metavar="FILE", help="a project (.kvis), or a LIBSVM model (.model)")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    return parser


def _predict() -> ArgumentParser:
    parser = _Parser("kvis predict", "Print each row's prediction; a blank line if it is unusable.")
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a project, or a LIBSVM model")
    add("data", nargs="+", metavar="DATA", help=f"{_DATA}; or several image files")
    _add_reading_options(parser)
    add("--probabilities", action="store_true", help="after the label, one for each class")
    add(
        "--device",
        default="auto",
        choices=_DEVICES,
        help="where a model trains or predicts",
    )
    return parser


def _export() -> ArgumentParser:
    formats = """\
the end of OUT picks the format:
  .png .svg .pdf   a figure        .gif .webp .mp4   an animation
  .csv .libsvm     the data        .model            a LIBSVM model
  .py              a script        .onnx             a network
  .html            a web page, of a project or a lesson

a figure that was saved with the project is repeated, and the options change it
a lesson (.kvislesson) in place of the project gives its handout or slides, as .pdf
"""
    parser = _Parser("kvis export", "Export from a project, without a window.", formats)
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT", help="a .kvis file")
    add("out", type=Path, metavar="OUT", help="the file to write")
    add("--view", metavar="NAME", help="one of `kvis list`; default: all, the saved panes")
    add("--column", metavar="NAME", help="of the view dependence; default: the saved one")
    add("--size", metavar="WxH", help="in pixels, such as 1920x1080; or slide, column or page")
    add("--theme", choices=("light", "dark", "bw"), help="bw is black and white; default: light")
    add("--title", metavar="TEXT", help="default: what the model is; empty for none")
    add(
        "--hide", metavar="A,B", help="kinds of mark, from `kvis list`; none shows the figure's own"
    )
    each = "a panel for each value, such as C=0.1,1,10 or model=svm,mlp; twice for a grid"
    add("--panels", action="append", metavar="KEY=V1,V2,…", help=each)
    add("--style", type=Path, metavar="FILE", help="a style that the export dialog has saved")
    add("--transparent", action="store_true", help="no background; not for .gif or .mp4")
    add("--slides", action="store_true", help="of a lesson: 16:9 slides, and not its handout")
    animation = parser.add_mutually_exclusive_group().add_argument
    motions = "play", "lift", "turn", "training"
    animation("--animate", choices=motions, help="default: the first that fits")
    animation("--sweep", metavar="KEY=FIRST:LAST", help="animate a setting, such as C=0.1:100")
    add(
        "--device",
        default="auto",
        choices=_DEVICES,
        help="where a model trains or predicts",
    )
    return parser
