# The self-contained app: dist/kvis, and on macOS dist/kvis.app. `make bundle` runs this.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

HERE = Path(SPECPATH)
ROOT = HERE.parents[1]
sys.path.insert(0, SPECPATH)

from contents import data_files, is_wanted, modules_with_source, unwanted_modules
from notices import write_notices

from kvis import __version__

FILE_TYPES = {"kvis": "kvis project", "kvislesson": "kvis lesson"}
work = Path(workpath)

found = Analysis(
    [str(HERE / "start.py")],
    pathex=[str(ROOT)],
    # gdown reads its own version from its metadata.
    datas=[(str(ROOT / "resources"), "kvis/resources"), *copy_metadata("gdown"), *data_files()],
    hiddenimports=["vispy.app.backends._pyside6"],  # which vispy imports by name
    hookspath=[str(HERE / "hooks")],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    excludes=unwanted_modules(),
    module_collection_mode=modules_with_source(ROOT),
)
files = [entry for entry in (*found.binaries, *found.datas) if is_wanted(entry[0])]
# That hook has matplotlib list the system's fonts anew at each start.
scripts = [entry for entry in found.scripts if entry[0] != "pyi_rth_mplconfig"]

beside = work / "beside"
shutil.rmtree(beside, ignore_errors=True)
sources = [
    source
    for _, source, kind in (*scripts, *found.pure, *files)
    # Links, namespace packages, and the archive of standard modules that PyInstaller has just made.
    if kind != "SYMLINK" and source != "-" and Path(source).name != "base_library.zip"
]
write_notices(sources, beside)

reader = QImageReader(str(ROOT / "resources/icon.svg"))
reader.setScaledSize(QSize(512, 512))
icon = beside / "kvis.png"  # PyInstaller makes .ico and .icns from it
assert reader.read().save(str(icon))

archive = PYZ(found.pure)


def program(name, **options):
    picture = None if sys.platform == "linux" else str(icon)
    return EXE(archive, scripts, exclude_binaries=True, name=name, icon=picture, **options)


if sys.platform == "darwin":
    programs = [program("kvis", console=False)]
elif sys.platform == "win32":
    programs = [program("kvis"), program("kvisw", console=False)]  # as python and pythonw
else:
    programs = [program("kvis")]

if sys.platform == "darwin":  # the app is signed, and can take nothing afterwards
    files += [
        (str(file.relative_to(beside)), str(file), "DATA")
        for file in beside.rglob("*")
        if file.is_file()
    ]
folder = COLLECT(*programs, files, name="kvis")

if sys.platform == "darwin":
    documents = [
        {"CFBundleTypeName": title, "CFBundleTypeExtensions": [suffix], "CFBundleTypeRole": "Editor"}
        for suffix, title in FILE_TYPES.items()
    ]
    BUNDLE(
        folder,
        name="kvis.app",
        icon=str(icon),
        version=__version__,
        bundle_identifier="app.kvis",
        info_plist={"CFBundleDocumentTypes": documents},
    )
else:
    desktop = HERE.parent / ("windows" if sys.platform == "win32" else "linux")
    for extras in (beside, desktop):
        shutil.copytree(extras, folder.name, dirs_exist_ok=True)
