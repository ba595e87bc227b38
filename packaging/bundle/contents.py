"""What the self-contained app leaves out."""

import re
import sys
from collections.abc import Iterable
from importlib.metadata import files, packages_distributions, requires
from pathlib import Path, PurePath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_UNUSED_MODULES = (
    "kvis.api",
    "plotly",  # of which only plotly.js is used; see `data_files`
    "readline",  # GPL, as is the library behind _gdbm
    "_gdbm",
    "_dbm",
    "curses",
    "_curses",
    "tkinter",
    "_tkinter",
    "pydoc_data",
    "test",
    "setuptools",
    "PySide6.QtNetwork",
    "numba.np.ufunc.omppool",  # nothing is compiled as parallel
    "numba.np.ufunc.tbbpool",
    "torch.utils.benchmark",
    "torch.utils.tensorboard",
)
# torch's test suite, less the modules that an optimiser imports.
_TORCH_TESTS = re.compile(
    r"torch\.testing\._internal\.(?!(logging_tensor|common_dtype|distributed|distributed\.fake_pg)$)"
)
_UNUSED_FILES = re.compile(
    r"""
    \.(h|hpp|c|cpp|pyx|pxd|tp|lib|a|cmake)$ | (^|/)tests?/ | /meson\.build$
    | ^(?!skimage/).*\.pyi$  # scikit-image reads its own, to import lazily
    | ^torch/(include|share)/ | ^torch/bin/(?!torch_shm_manager)
    | ^torch/lib/(lib)?(\w+_test|aoti_custom_ops|backend_with_compiler)\.
    | ^PySide6/(Qt/)?translations/
    | ^matplotlib/mpl-data/(sample_data|images|fonts/afm)/
    | ^sklearn/datasets/images/
    """,
    re.VERBOSE,
)
# Every Linux desktop has these, and they must be its own: the graphics driver is built against the
# first ones, and the others know where that system keeps its fonts, keymaps and certificates.
_OF_THE_DESKTOP = re.compile(
    r"lib(stdc\+\+|gcc_s|z|expat|X11|X11-xcb|Xau|Xdmcp|bsd|md|xcb-(glx|randr|shm|sync|xfixes)"
    r"|fontconfig|freetype|png16|brotli\w+|xkbcommon|xkbcommon-x11|xcb-xkb|ssl|crypto"
    r"|glib-2\.0|gthread-2\.0|pcre2-8|dbus-1|systemd|cap|gcrypt|gpg-error|lz4)\.so"
)


def _needed(requirements: Iterable[str]) -> set[str]:
    """The distributions that installing these brings."""
    seen: set[tuple[str, str]] = set()
    waiting = [(Requirement(text), "") for text in requirements]
    while waiting:
        wanted, asked_with = waiting.pop()
        if wanted.marker is None or wanted.marker.evaluate({"extra": asked_with}):
            name = canonicalize_name(wanted.name)
            for extra in ("", *wanted.extras):
                if (name, extra) not in seen:
                    seen.add((name, extra))
                    waiting += [(Requirement(text), extra) for text in requires(name) or ()]
    return {name for name, _ in seen}


def unwanted_modules() -> list[str]:
    """With the extras and the developers' tools, which libraries import if they find them."""
    needed = _needed(["kvis"]) - {"triton"}
    strangers = [
        module
        for module, owners in packages_distributions().items()
        if needed.isdisjoint(map(canonicalize_name, owners))
        and module not in sys.stdlib_module_names
        and not module.startswith("_pyi")
    ]
    torch = (file for file in files("torch") or () if file.suffix == ".py")
    modules = (".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in torch)
    return [*strangers, *_UNUSED_MODULES, *filter(_TORCH_TESTS.match, modules)]


def modules_with_source(root: Path) -> dict[str, str]:
    """Exported scripts quote the source of games and of readers. And numba keys its cache by a
    function's file, which for a module in the archive would change with the working folder."""
    compiled = (file for file in root.glob("kvis/**/*.py") if b"@compiled" in file.read_bytes())
    names = (".".join(file.relative_to(root).with_suffix("").parts) for file in compiled)
    quoted = "kvis.data.games", "kvis.export.script.parts"
    return dict.fromkeys(quoted, "pyz+py") | dict.fromkeys(names, "py")


def data_files() -> list[tuple[str, str]]:
    """Each with its folder in the app, where Python takes a folder without code for a package."""
    [script] = (file for file in files("plotly") or () if file.match("package_data/plotly.min.js"))
    return [(str(script.locate()), str(script.parent))]


def is_wanted(place: str) -> bool:
    """`place` is a file's path within the app."""
    place = PurePath(place).as_posix()
    return not (_UNUSED_FILES.search(place) or _OF_THE_DESKTOP.match(place))
