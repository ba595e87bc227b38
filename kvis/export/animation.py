"""Animations as GIF, WebP and MP4."""

import io
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from kvis.core.errors import KvisError
from kvis.core.files import save
from kvis.core.palette import Theme, rgb
from kvis.core.steps import Steps, finish, within
from kvis.export.figure import Panel, font_note, make_panel, raster
from kvis.export.files import ANIMATIONS, MOST_ANIMATION_PIXELS, find_ffmpeg, suffix_among
from kvis.export.page import Page
from kvis.export.storyboard import PER_SECOND, Moment, Storyboard

_DETAIL = 0.6  # the grids' resolution relative to a figure's: moving pictures can be coarser


def save_animation(page: Page, planning: Steps[Storyboard], path: Path) -> Steps[str]:
    suffix = suffix_among(ANIMATIONS, path)
    if suffix == ".mp4" and not find_ffmpeg():
        raise KvisError("MP4 needs the program ffmpeg, which was not found. Use .gif or .webp.")
    if page.size.pixels[0] * page.size.pixels[1] > MOST_ANIMATION_PIXELS:
        raise KvisError("An animation has at most as many pixels as 1920 × 1200.")
    if page.context.fitted is None:
        raise KvisError("There is no model to animate.")
    storyboard = yield from within(planning, 0, 0.2)
    page = replace(page, transparent=page.transparent and suffix == ".webp")
    if suffix == ".webp":
        encoding = _looped(_images(page, storyboard), storyboard, "WEBP", quality=88, method=2)
    else:
        encoding = (_video if suffix == ".mp4" else _gif)(page, storyboard)
    content = yield from within(encoding, 0.2, 1)
    return (yield from save(path, content, font_note(page, path)))


def _images(page: Page, storyboard: Storyboard) -> Iterator[Image.Image]:
    """An image for each moment. The views that do not move are drawn only once."""
    fixed = (make_panel(page, view) for view in page.boxes if view not in storyboard.moving)
    background, clear = finish(raster(page, fixed)), replace(page, transparent=True)
    rows = {view: len(make_panel(page, view).wrapped_caption) or 1 for view in storyboard.moving}
    context, panels = None, list[Panel]()
    for moment in storyboard.moments:
        if moment.context is not context:
            context = moment.context
            coarse = replace(page, context=replace(context, detail=_DETAIL))
            panels = [make_panel(coarse, view, rows[view]) for view in storyboard.moving]
        yield Image.alpha_composite(background, finish(raster(clear, _at_moment(panels, moment))))


def _at_moment(panels: list[Panel], moment: Moment) -> Iterator[Panel]:
    for panel in panels:
        yield replace(
            panel,
            title=f"{panel.title}, {moment.stamp}" if moment.stamp else panel.title,
            lifted=panel.lifted if moment.lifted is None else moment.lifted,
            camera=replace(panel.camera, azimuth=panel.camera.azimuth + moment.turn),
        )


def _gif(page: Page, storyboard: Storyboard) -> Steps[bytes]:
    """All frames share one palette, or the parts that do not move would flicker."""
    moments = storyboard.moments
    some = list(dict.fromkeys([moments[0], moments[len(moments) // 2], moments[-1]]))
    palette = _palette(_images(page, replace(storyboard, moments=some)), page.theme)
    images = (
        image.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
        for image in _images(page, storyboard)
    )
    return (yield from _looped(images, storyboard, "GIF"))


def _palette(images: Iterable[Image.Image], theme: Theme) -> Image.Image:
    """Half of it for the commonest tints, to avoid banding, and half for the rare colours."""
    sample = Image.fromarray(np.vstack([np.asarray(image)[::2, ::2, :3] for image in images]))
    methods = Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE
    colours = np.vstack(
        [np.reshape(sample.quantize(124, method).getpalette() or [], (-1, 3)) for method in methods]
    )
    # Add the colours of a game's missed ball and its bars, which the sample may lack.
    colours = np.vstack([colours, *(255 * rgb(theme.colour(p)) for p in ("negative", 0, 1, 2))])
    # Pillow matches colours roughly, so drop those near the background's or they would tint it.
    paper = (255 * rgb(theme.paper)).round()
    colours = np.vstack([paper, colours[np.linalg.norm(colours - paper, axis=1) > 11]])
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.astype(np.uint8).tobytes())
    return palette


def _looped(
    images: Iterator[Image.Image], storyboard: Storyboard, kind: str, **options: int
) -> Steps[bytes]:
    kept = []
    for image in images:
        kept.append(image)
        yield 0.9 * len(kept) / len(storyboard.moments)
    lengths = [1000 * moment.length // PER_SECOND for moment in storyboard.moments]
    content = io.BytesIO()
    kept[0].save(
        content, kind, save_all=True, append_images=kept[1:], duration=lengths, loop=0, **options
    )
    return content.getvalue()


@contextmanager
def _scratch() -> Iterator[str]:
    try:
        with TemporaryDirectory() as folder:
            yield folder
    except OSError as error:
        raise KvisError(f"Cannot write the video's temporary files: {error.strerror}.") from None


def _video(page: Page, storyboard: Storyboard) -> Steps[bytes]:
    """Video players need an even width and height, so an odd side gains a pixel."""
    with _scratch() as folder:
        playlist = []
        images = zip(storyboard.moments, _images(page, storyboard), strict=True)
        for index, (moment, image) in enumerate(images):
            yield 0.9 * index / len(storyboard.moments)
            image.save(Path(folder, f"{index}.png"), compress_level=1)
            playlist += [f"file {index}.png\n"] * moment.length
        Path(folder, "list").write_text("".join(playlist))
        pad = f"pad=ceil(iw/2)*2:ceil(ih/2)*2:color={page.theme.paper}"
        command = f"-nostdin -v error -r {PER_SECOND} -f concat -i list -vf {pad} -crf 18"
        command += " -pix_fmt yuv420p -movflags +faststart video.mp4"
        words = [str(find_ffmpeg()), *command.split()]
        done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise KvisError(f"ffmpeg failed: {done.stderr.decode(errors='replace')[-200:]}")
        return Path(folder, "video.mp4").read_bytes()
