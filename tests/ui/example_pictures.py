"""Makes the gallery's pictures in resources/examples from the real window: `make screenshots`."""

import sys

import numpy as np
from PIL import Image

from kvis.core.palette import DARK, LIGHT
from kvis.lessons.layouts import examples
from kvis.ui.app import application, shared_process
from tests.ui.display import use_own_display
from tests.ui.driver import Driver

SIZE = 680, 290  # the gallery shows it at about two fifths of this


def open_trained(user, example):
    user.window.layouts.open_example(example)
    user.settle()
    user.until(lambda: user.app.engine.snapshot.progress.state != "training", seconds=600)
    user.settle()


def stop_the_game(user, moves):
    view = user.panes.views["game"]
    view.pause.trigger()
    view.again.trigger()
    for _ in range(moves):
        user.until(lambda: view.turn is view.match.turn)
        view.next_move.trigger()
    user.until(lambda: view.turn is view.match.turn)


def save_pictures(user, example):
    open_trained(user, example)
    views = [user.panes.views[name] for name in example.table["pictured"]]
    if "game" in example.table["pictured"]:
        stop_the_game(user, moves=5)
    for view in views:
        view.setFixedSize(SIZE[0] // len(views), SIZE[1])
        view.fit()
    for theme in LIGHT, DARK:
        user.window.themes.choose(theme)
        user.look(user.window)
        user.settle()
        picture = Image.fromarray(np.hstack([user.look(view) for view in views]).astype(np.uint8))
        paper = picture.getpixel((0, 0))
        fewer = picture.quantize(255, dither=Image.Dither.NONE)
        palette = fewer.getpalette()
        ground = 3 * fewer.getpixel((0, 0))
        palette[ground : ground + 3] = paper  # exactly that of the tile round it
        fewer.putpalette(palette)
        fewer.save(example.picture(theme.name), optimize=True)


def main(names):
    use_own_display()
    with shared_process(application()):
        for example in examples():
            if not names or example.name in names:
                example.picture(LIGHT.name).parent.mkdir(exist_ok=True)
                user = Driver((1800, 1000))
                try:
                    save_pictures(user, example)
                finally:
                    user.close()


if __name__ == "__main__":
    sys.modules.setdefault("triton", None)
    main(sys.argv[1:])
