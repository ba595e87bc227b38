"""Films as GIF, WebP and MP4."""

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
from kvis.core.files import write_atomically
from kvis.core.palette import Theme, rgb
from kvis.core.steps import Steps, finish, within
from kvis.export.figure import make_panel, raster, saved_note
from kvis.export.formats import FILMS, MOST_FILM_PIXELS, animation_formats, suffix_among
from kvis.export.page import Page
from kvis.export.panel import Panel
from kvis.export.storyboard import PER_SECOND, Moment, Storyboard

_DETAIL = 0.6  # of the grids; what moves need not be as fine


def save_animation(page: Page, planning: Steps[Storyboard], path: Path) -> Steps[str]:
    suffix = suffix_among(FILMS, path)
    if suffix not in animation_formats():
        raise KvisError("MP4 needs the program ffmpeg, which was not found. Use .gif or .webp.")
    if page.size.pixels[0] * page.size.pixels[1] > MOST_FILM_PIXELS:
        raise KvisError("An animation has at most as many pixels as 1920 × 1200.")
    if page.context.fitted is None:
        raise KvisError("There is no model to animate.")
    film = yield from within(planning, 0, 0.2)
    page = replace(page, transparent=page.transparent and suffix == ".webp")
    encode = _video if suffix == ".mp4" else _gif if suffix == ".gif" else _webp
    content = yield from within(encode(page, film), 0.2, 1)
    yield 1
    write_atomically(path, content)
    return saved_note(page, path)


def _images(page: Page, film: Storyboard) -> Iterator[Image.Image]:
    """One for each moment. The views that stand still are drawn once."""
    still = (make_panel(page, view) for view in page.boxes if view not in film.moving)
    ground, clear = finish(raster(page, still)), replace(page, transparent=True)
    rows = {view: len(make_panel(page, view).wrapped_caption) or 1 for view in film.moving}
    context, panels = None, list[Panel]()
    for moment in film.moments:
        if moment.context is not context:
            context = moment.context
            rough = replace(page, context=replace(context, detail=_DETAIL))
            panels = [make_panel(rough, view, rows[view]) for view in film.moving]
        yield Image.alpha_composite(ground, finish(raster(clear, _posed(panels, moment))))


def _posed(panels: list[Panel], moment: Moment) -> Iterator[Panel]:
    for panel in panels:
        yield replace(
            panel,
            title=f"{panel.title}, {moment.stamp}" if moment.stamp else panel.title,
            lifted=panel.lifted if moment.lifted is None else moment.lifted,
            camera=replace(panel.camera, azimuth=panel.camera.azimuth + moment.turn),
        )


def _gif(page: Page, film: Storyboard) -> Steps[bytes]:
    """All frames share one palette, or what stands still would flicker."""
    moments = film.moments
    some = list(dict.fromkeys([moments[0], moments[len(moments) // 2], moments[-1]]))
    palette = _palette(_images(page, replace(film, moments=some)), page.theme)
    images = (
        image.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
        for image in _images(page, film)
    )
    return (yield from _looped(images, film, "GIF"))


def _palette(images: Iterable[Image.Image], theme: Theme) -> Image.Image:
    """Half for the tints that cover most, or they would band, and half for the rare colours."""
    sample = Image.fromarray(np.vstack([np.asarray(image)[::2, ::2, :3] for image in images]))
    methods = Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE
    colours = np.vstack(
        [np.reshape(sample.quantize(124, method).getpalette() or [], (-1, 3)) for method in methods]
    )
    # A game's missed ball and its bars need not be in the sample.
    colours = np.vstack([colours, *(255 * rgb(theme.colour(p)) for p in ("negative", 0, 1, 2))])
    # Pillow matches colours roughly, and would tint the ground with one that is nearly its own.
    paper = (255 * rgb(theme.paper)).round()
    colours = np.vstack([paper, colours[np.linalg.norm(colours - paper, axis=1) > 11]])
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.astype(np.uint8).tobytes())
    return palette


def _webp(page: Page, film: Storyboard) -> Steps[bytes]:
    return _looped(_images(page, film), film, "WEBP", quality=88, method=2)


def _looped(
    images: Iterator[Image.Image], film: Storyboard, kind: str, **options: int
) -> Steps[bytes]:
    kept = []
    for image in images:
        kept.append(image)
        yield 0.9 * len(kept) / len(film.moments)
    lengths = [1000 * moment.length // PER_SECOND for moment in film.moments]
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


def _video(page: Page, film: Storyboard) -> Steps[bytes]:
    """Players need even sides, so an odd one gains a pixel."""
    with _scratch() as folder:
        playlist = []
        for index, (moment, image) in enumerate(
            zip(film.moments, _images(page, film), strict=True)
        ):
            yield 0.9 * index / len(film.moments)
            image.save(Path(folder, f"{index}.png"), compress_level=1)
            playlist += [f"file {index}.png\n"] * moment.length
        Path(folder, "list").write_text("".join(playlist))
        pad = f"pad=ceil(iw/2)*2:ceil(ih/2)*2:color={page.theme.paper}"
        command = f"ffmpeg -nostdin -v error -r {PER_SECOND} -f concat -i list -vf {pad} -crf 18"
        command += " -pix_fmt yuv420p -movflags +faststart film.mp4"
        done = subprocess.run(command.split(), cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise KvisError(f"ffmpeg failed: {done.stderr.decode(errors='replace')[-200:]}")
        return Path(folder, "film.mp4").read_bytes()
