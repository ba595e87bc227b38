"""The licences of what is in the self-contained app. A file of unknown origin stops the build."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_LICENCE_NAME = re.compile(r"(^|/)(licen[cs]e|copying|notice)(?!.*\.pyc?$)|/sboms/.*dx\.json", re.I)
_QT = "qt.txt", "LGPL-3.txt", "GPL-3.txt", "qt-incorporated.txt"
# What a wheel holds, or is under, without the text.
_LACKING = {
    "pyside6_essentials": _QT,
    "shiboken6": _QT,
    "qtawesome": ("icon-fonts.txt", "OFL-1.1.txt", "Apache-2.0.txt"),
    "numpy": ("LGPL-2.1.txt",),  # libquadmath
    "scipy": ("LGPL-2.1.txt",),
    "torch": ("intel-mkl.txt", "gcc-runtime.txt", "GPL-3.txt"),
    "liac-arff": ("liac-arff.txt",),
    "plotly": ("plotly-js.txt", "Apache-2.0.txt"),
}
_QT_UNDER_LGPL = re.compile(
    r"Qt6?(Core|DBus|Gui|OpenGL|OpenGLWidgets|Svg|Test|Widgets|XcbQpa|WaylandClient)\b"
)
_MICROSOFT = re.compile(r"(vcruntime|msvcp|vcomp|concrt|ucrtbase|api-ms-win)[\w-]*\.dll", re.I)
_HEADING = """\
kvis is under the MIT licence, in LICENSE. This app also holds the work below, each part under its
own terms. Their texts are in the folder of that name under licences.

Qt and PySide6 are used under the LGPL, version 3. licences/pyside6_essentials/qt.txt says how to
get their source, and how to replace them.
"""


class MissingNotice(Exception):
    pass


@dataclass(frozen=True)
class Part:
    name: str
    version: str
    terms: str
    texts: tuple[tuple[str, Path], ...]  # the name to give each, and the file


def write_notices(sources: Iterable[str | Path], folder: Path) -> list[Part]:
    """`sources` are the files from which the app was made."""
    found = {_part_of(Path(source).resolve()) for source in set(sources)}
    parts = sorted(filter(None, found), key=lambda part: part.name)
    lines = [_HEADING]
    for part in parts:
        if not part.texts or not all(text.is_file() for _, text in part.texts):
            raise MissingNotice(f"{part.name} comes without the text of its licence.")
        for name, text in part.texts:
            copy = folder / "licences" / part.name / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
        lines.append(f"{part.name:<26} {part.version:<24} {part.terms}".rstrip())
    (folder / "NOTICES.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    shutil.copyfile(ROOT / "LICENSE", folder / "LICENSE")
    return parts


def _part_of(file: Path) -> Part | None:
    """None for kvis itself."""
    if any(file.is_relative_to(ROOT / own) for own in ("kvis", "resources", "packaging")):
        return None
    if owner := _owners().get(file):
        _check_covered(file)
        return _package(owner)
    if _MICROSOFT.fullmatch(file.name):
        return Part("microsoft-runtime", "", "Distributable Code", _kept("microsoft.txt"))
    if _is_of_python(file):
        return _python()
    return _system_library(file)


def _check_covered(file: Path) -> None:
    """A newer wheel may bring what the texts kept here do not speak of."""
    is_qt_library = "PySide6" in file.parts and re.match(r"(lib)?Qt6?[A-Z]", file.name)
    if is_qt_library and not _QT_UNDER_LGPL.search(file.name):
        raise MissingNotice(f"{file} is not among the parts of Qt known to be under the LGPL.")
    if "qtawesome" in file.parts and file.suffix == ".ttf":
        [(_, listing)] = _kept("icon-fonts.txt")
        if f"\n{file.name.split('-')[0]} " not in listing.read_text(encoding="utf-8"):
            raise MissingNotice(f"{listing} does not name {file.name}.")


def _kept(*names: str) -> tuple[tuple[str, Path], ...]:
    return tuple((name, ROOT / "packaging/licences" / name) for name in names)


@cache
def _owners() -> dict[Path, Distribution]:
    return {
        Path(file.locate()).resolve(): package
        for package in distributions()
        for file in package.files or ()
    }


@cache
def _package(package: Distribution) -> Part:
    name, metadata = package.name.lower(), package.metadata
    own = [
        (re.sub(r"^[^/]*\.dist-info/(licenses/)?", "", file.as_posix()), Path(file.locate()))
        for file in package.files or ()
        if _LICENCE_NAME.search(file.as_posix())
    ]
    texts = (*own, *_kept(*_LACKING.get(name, ())))
    if all(text.suffix == ".json" for _, text in texts):  # a list of parts is no licence
        texts = ()
    terms = metadata.get("License-Expression") or metadata.get("License") or "see its text"
    return Part(name, package.version, terms if len(terms) < 160 else "see its text", texts)


def _is_of_python(file: Path) -> bool:
    if "site-packages" in file.parts:
        return False
    home = Path(sys.base_prefix).resolve()
    if home != Path("/usr"):
        return file.is_relative_to(home)
    return file.is_relative_to(sysconfig.get_path("stdlib"))


@cache
def _python() -> Part:
    home = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    texts = ("LICENSE.txt", Path(home, "LICENSE.txt")), *_kept("python-incorporated.txt")
    return Part("python", platform.python_version(), "PSF-2.0", texts)


def _system_library(file: Path) -> Part:
    """By Debian's records, which may know it by its place before /lib was merged into /usr."""
    places = [str(file), str(file).removeprefix("/usr")]
    owners = re.findall(r"^([\w.+-]+)(?::\w+)?: /", _ask_dpkg("-S", *places), re.MULTILINE)
    if not owners:
        raise MissingNotice(f"{file} is not from Python, a Python package or a Debian package.")
    name = owners[0]
    notice = Path("/usr/share/doc", name, "copyright")
    text = notice.read_text(encoding="utf-8") if notice.exists() else ""
    cited = sorted(set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)))
    texts = [(path.name, path) for path in (notice, *map(Path, cited))]
    version = _ask_dpkg("-W", "-f", "${Version}\n", name).split()[0]
    return Part(name, version, f"see its text; source: apt-get source {name}", tuple(texts))


def _ask_dpkg(*arguments: str) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True).stdout
