"""Animations as GIF, WebP and MP4."""

import io
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from kvis.core.arrays import blocks
from kvis.core.errors import KvisError
from kvis.core.files import save
from kvis.core.palette import Theme, rgb
from kvis.core.steps import Steps, finish, within
from kvis.export.figure import Panel, font_note, make_panel, raster
from kvis.export.files import ANIMATIONS, MOST_ANIMATION_PIXELS, find_ffmpeg, suffix_among
from kvis.export.page import Page
from kvis.export.storyboard import Moment, Storyboard
from kvis.plots.lifting import Phases, before_the_cut, has_answer
from kvis.plots.marks import Map, Scene

_DETAIL = 0.6  # the grids' resolution relative to a figure's: moving pictures can be coarser
_MOST_PIXELS = 150 * MOST_ANIMATION_PIXELS  # of all frames, which a GIF or a WebP holds in memory


def save_animation(page: Page, planning: Steps[Storyboard], path: Path) -> Steps[str]:
    suffix = suffix_among(ANIMATIONS, path)
    if suffix == ".mp4" and not find_ffmpeg():
        raise KvisError("MP4 needs the program ffmpeg, which was not found. Use .gif or .webp.")
    if page.size.pixels[0] * page.size.pixels[1] > MOST_ANIMATION_PIXELS:
        raise KvisError("An animation has at most as many pixels as 1920 × 1200.")
    if page.context.fitted is None:
        raise KvisError("There is no model to animate.")
    storyboard = yield from within(planning, 0, 0.2)
    most = _MOST_PIXELS // prod(page.size.pixels)
    if len(storyboard.moments) > most and suffix != ".mp4":
        raise KvisError(f"At this size a GIF or WebP has at most {most} frames. Make it smaller.")
    page = replace(page, transparent=page.transparent and suffix == ".webp")
    if suffix == ".webp":
        encoding = _looped(_images(page, storyboard), storyboard, "WEBP", quality=88, method=2)
    else:
        encoding = (_video if suffix == ".mp4" else _gif)(page, storyboard)
    content = yield from within(encoding, 0.2, 1)
    return (yield from save(path, content, font_note(page, path)))


def _images(page: Page, storyboard: Storyboard) -> Iterator[Image.Image]:
    """An image for each moment. The views that do not move are drawn only once."""
    if storyboard.moments[0].lifted is not None:  # its last caption is the longest
        page = replace(page, layout=replace(page.layout, lifted=1.0))
    fixed = [make_panel(page, view) for view in page.boxes if view not in storyboard.moving]
    clear = replace(page, transparent=True)

    @cache
    def background(is_cut: bool) -> Image.Image:
        return finish(raster(page, fixed if is_cut else map(_before_the_cut, fixed)))

    rows = {view: len(make_panel(page, view).wrapped_caption) or 1 for view in storyboard.moving}
    context, panels = None, list[Panel]()
    for moment in storyboard.moments:
        if moment.context is not context:
            context = moment.context
            coarse = replace(page, context=replace(context, detail=_DETAIL))
            panels = [make_panel(coarse, view, rows[view]) for view in storyboard.moving]
        moving = finish(raster(_noted(clear, moment), _at_moment(panels, moment)))
        yield Image.alpha_composite(background(_is_cut(panels, moment)), moving)


def _noted(page: Page, moment: Moment) -> Page:
    """A note that is tied to the lifted scene waits until the lift has ended."""
    if not page.edits or moment.lifted in (None, 1):
        return page
    notes = tuple(note for note in page.edits.notes if len(note.place) < 3)
    return replace(page, edits=replace(page.edits, notes=notes))


def _is_cut(panels: list[Panel], moment: Moment) -> bool:
    scene = panels[0].picture
    if moment.lifted is None or not (isinstance(scene, Scene) and has_answer(scene)):
        return True
    return Phases.at(scene, moment.lifted)[1].cut > 0


def _before_the_cut(panel: Panel) -> Panel:
    """The input space beside a lift must not give the answer away. Its plot stays where it is."""
    if not isinstance(panel.picture, Map):
        return panel
    early = before_the_cut(panel.picture)
    later = tuple(entry for entry in panel.picture.legend if entry not in early.legend)
    return replace(panel, picture=replace(early, spare_legend=later), keeps_spare=True)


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
    some = [moments[n] for n in np.unique(np.linspace(0, len(moments) - 1, 5).astype(int))]
    palette = _Palette(_images(page, replace(storyboard, moments=some)), page.theme)
    images = map(palette.indexed, _images(page, storyboard))
    return (yield from _looped(images, storyboard, "GIF"))


class _Palette:
    """Pillow matches colours only roughly, which bands smooth shading and tints the paper."""

    def __init__(self, images: Iterable[Image.Image], theme: Theme) -> None:
        """Most of it for the commonest tints, and the rest for the rare colours."""
        paper = (255 * rgb(theme.paper)).round()
        *others, last = (np.asarray(image)[..., :3] for image in images)
        parts = last, *(other[::2, ::2] for other in others)  # the last is looked at longest
        pixels = np.vstack([part.reshape(-1, 3) for part in parts])
        sample = Image.fromarray(
            np.vstack([pixels[:1], pixels[(pixels != paper).any(axis=1)]])[None]
        )
        methods = (Image.Quantize.MEDIANCUT, 160), (Image.Quantize.MAXCOVERAGE, 90)
        found = (sample.quantize(count, method).getpalette() or [] for method, count in methods)
        # With the colours of a game's missed ball and its bars, which the sample may lack.
        rare = [255 * rgb(theme.colour(paint)) for paint in ("negative", 0, 1, 2)]
        colours = np.vstack([paper, *(np.reshape(some, (-1, 3)) for some in found), *rare])
        self._colours = colours.round()
        self._nearest = np.full(2**24, -1, np.int16)  # by 0xBBGGRR; filled in as colours occur

    def indexed(self, image: Image.Image) -> Image.Image:
        codes = np.asarray(image).view("<u4")[..., 0] & 0xFFFFFF
        new = np.unique(codes[self._nearest[codes] < 0])
        for rows in blocks(len(new), len(self._colours)):
            channels = (new[rows, None] >> (0, 8, 16)) & 255
            gaps = (self._colours**2).sum(axis=1) - 2 * channels @ self._colours.T
            self._nearest[new[rows]] = gaps.argmin(axis=1)
        indexed = Image.fromarray(self._nearest[codes].astype(np.uint8))
        indexed.putpalette(self._colours.astype(np.uint8).tobytes())
        return indexed


def _looped(
    images: Iterator[Image.Image], storyboard: Storyboard, kind: str, **options: int
) -> Steps[bytes]:
    kept = []
    for image in images:
        kept.append(image)
        yield 0.9 * len(kept) / len(storyboard.moments)
    order, lengths = zip(*storyboard.playlist, strict=True)
    # A GIF counts in hundredths of a second. Rounding the ends keeps the whole length true.
    ends = np.round(100 * np.cumsum([0, *lengths]) / storyboard.timing.per_second)
    first, *later = (kept[index] for index in order)
    duration = (10 * np.diff(ends)).astype(int).tolist()
    content = io.BytesIO()
    first.save(
        content, kind, save_all=True, append_images=later, duration=duration, loop=0, **options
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
        for index, image in enumerate(_images(page, storyboard)):
            yield 0.9 * index / len(storyboard.moments)
            image.save(Path(folder, f"{index}.png"), compress_level=1)
        playlist = (f"file {index}.png\n" * length for index, length in storyboard.playlist)
        Path(folder, "list").write_text("".join(playlist))
        pad = f"pad=ceil(iw/2)*2:ceil(ih/2)*2:color={page.theme.paper}"
        speed = storyboard.timing.per_second
        command = f"-nostdin -v error -r {speed} -f concat -i list -vf {pad} -crf 18"
        command += " -pix_fmt yuv420p -movflags +faststart video.mp4"
        words = [str(find_ffmpeg()), *command.split()]
        done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise KvisError(f"ffmpeg failed: {done.stderr.decode(errors='replace')[-200:]}")
        return Path(folder, "video.mp4").read_bytes()
