"""Makes the pictures in docs/pictures from the real window: `make screenshots`."""

from pathlib import Path

from kvis.core.palette import DARK, LIGHT
from kvis.ui.app import application, shared_process
from tests.ui.display import use_own_display
from tests.ui.driver import Driver

FOLDER = Path(__file__).parents[2] / "docs" / "pictures"


def save(user, theme, name):
    user.window.themes.choose(theme)
    user.panes.input.setFocus()
    user.settle()
    user.window.grab().save(str(FOLDER / f"{name}.png"))


def main():
    FOLDER.mkdir(exist_ok=True)
    use_own_display()
    with shared_process(application()):
        user = Driver((1440, 860))
        try:
            save(user, LIGHT, "window")
            data = user.window.sidebar.data
            data.presets["three-classes"].trigger()
            user.type(data.preparation.fields["holdout"].entry, "0.25")
            user.keys("Ctrl+2")
            save(user, DARK, "network")
        finally:
            user.close()


if __name__ == "__main__":
    main()
