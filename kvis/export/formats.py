"""The kinds of file that can be exported, by suffix."""

import shutil
from pathlib import Path

from kvis.core.errors import KvisError

FIGURES = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}
ANIMATIONS = {".gif": "GIF animation", ".webp": "WebP animation", ".mp4": "MP4 video"}
DATA = {".csv": "CSV table", ".libsvm": "LIBSVM data"}
MODELS = {".model": "LIBSVM model"}
NETWORKS = {".onnx": "ONNX network"}
SCRIPTS = {".py": "Python script"}
MOST_ANIMATION_PIXELS = 1920 * 1200


def animation_formats() -> dict[str, str]:
    """The animation formats that this computer can write: MP4 needs ffmpeg."""
    return {s: title for s, title in ANIMATIONS.items() if s != ".mp4" or shutil.which("ffmpeg")}


def suffix_among(formats: dict[str, str], path: Path) -> str:
    if path.suffix.lower() not in formats:
        raise KvisError(f"Cannot export {path.name}: end its name in {', '.join(formats)}.")
    return path.suffix.lower()
