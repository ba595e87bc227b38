"""Makes the pictures in docs/pictures from the real window: `make screenshots`."""

from pathlib import Path

from sklearn.datasets import load_iris, load_wine

from kvis.core.palette import DARK, LIGHT
from kvis.lessons.setups import experiment_of
from kvis.plots.camera import Camera
from kvis.ui.app import application, shared_process
from tests.ui.display import use_own_display
from tests.ui.driver import Driver
from tests.ui.example_pictures import stop_the_game
from tests.ui.test_layouts import find

FOLDER = Path(__file__).parents[2] / "docs" / "pictures"
GRAPES = "Barolo", "Grignolino", "Barbera"


def save(user, theme, name):
    user.window.themes.choose(theme)
    user.panes.input.setFocus()
    user.settle()
    user.window.repaint()
    user.settle()
    user.window.screen().grabWindow(user.window.winId()).save(str(FOLDER / f"{name}.png"))


def save_dialog(user, name):
    user.settle()
    user.open_dialog.grab().save(str(FOLDER / f"{name}.png"))
    user.open_dialog.reject()
    user.activate()


def iris_with_a_gap(folder):
    iris, path = load_iris(), folder / "iris.csv"
    rows = [["id", *iris.feature_names, "species"]]
    for number, (x, y) in enumerate(zip(iris.data, iris.target, strict=True), 1):
        rows.append([str(number), *map(str, x), iris.target_names[y]])
    rows[4][2] = ""
    path.write_text("\n".join(map(",".join, rows)))
    return path


def save_lab(user):
    panes, data, model = user.panes, user.window.sidebar.data, user.window.sidebar.model

    def arrange(preset, count, kernel, *views):
        data.presets[preset].trigger()
        user.type(data.recipe.fields["count"].entry, str(count))
        user.pick(model.form.fields["kernel"].picker, kernel)
        panes.show_views(views, (0.5, 0.52, 0.52))

    arrange("circles", 120, "Explicit", "input", "maps", "lift", "gram")
    save(user, LIGHT, "maps")
    arrange("moons", 200, "Gaussian", "input", "cover", "tuning", "approximation")
    save(user, LIGHT, "studies")
    arrange("moons", 24, "Linear", "input", "probe", "maths", "alphas")
    user.type(model.form.fields["C"].entry, "1")
    save(user, LIGHT, "lab")
    arrange("spirals", 400, "Gaussian", "input", "curves", "network", "lift")
    user.keys("Ctrl+2")
    panes.lift.set_lifted(0.5)
    save(user, DARK, "neurons")
    user.window.images.built_in["shapes"].trigger()
    user.answer("Discard")
    user.settle()
    user.keys("T")
    user.app.pointer.select(user.app.data.ids[[4]])
    save(user, LIGHT, "images")


def save_lift(user):
    """The circles' lift, exported from the dialog as a GIF."""
    setup = {"kernel": "map", "phi": "x1, x2, x1^2 + x2^2", "C": 100}
    recipe = {"count": 140, "noise": 0.09}
    user.app.load(experiment_of({"data": "circles", "recipe": recipe, "set": setup}), "Circles")
    user.panes.lift.set_camera(Camera(azimuth=-24, elevation=11))
    user.panes.lift.setFocus()
    user.settle()
    user.keys("Ctrl+E")
    dialog = user.open_dialog
    user.pick(dialog.motion.motion, "The lift")
    user.pick(dialog.form.format, "GIF")
    marks, names = {"margins": False, "rings": False}, {"A": "ring", "B": "centre"}
    dialog.draft.restyle(shape="custom", pixels=(800, 480), text_scale=0.85)
    dialog.draft.restyle(marks=marks, class_names=names)
    said = (
        "No straight line separates the two classes. · Lift each point, and a plane separates "
        "them. · Seen from above, the cut is a circle: the boundary."
    )
    dialog.draft.change(titles={"lift": "Lift, then cut"}, captions={"lift": said})
    for key, value in ("frames", 90), ("first_hold", 1.2), ("last_hold", 3):
        dialog.motion.timing.boxes[key].setValue(value)
    (FOLDER / "lift.gif").unlink(missing_ok=True)
    dialog.save.click()
    user.choose_file(FOLDER / "lift.gif")
    user.until(lambda: not user.app.jobs.running, seconds=600)


def save_novelty(user):
    user.pick(user.window.sidebar.data.task, "Find outliers")
    save(user, LIGHT, "novelty")


def save_regression(user):
    user.pick(user.window.sidebar.data.task, "Predict values")
    user.type(user.window.sidebar.model.form.fields["epsilon"].entry, "0.2")
    save(user, LIGHT, "regression")


def save_race(user):
    find(user, "layouts the race")
    user.window.banners.say(user.window.banners.about, "")
    save(user, LIGHT, "race")


def save_explained(user):
    wine, path = load_wine(as_frame=True), user.home / "wine.csv"
    wine.data.assign(grape=wine.target.map(dict(enumerate(GRAPES)))).to_csv(path, index=False)
    user.confirm(user.open(path))
    find(user, "layouts explain the model")
    user.window.banners.say(user.window.banners.about, "")
    save(user, LIGHT, "explain")


def save_game(user):
    user.window.opener.games["breakout"].trigger()
    user.settle()
    user.keys("T")
    user.until(lambda: user.app.engine.snapshot.progress.state == "finished", seconds=900)
    user.settle()
    stop_the_game(user, moves=32)
    save(user, DARK, "games")


def save_lessons(user):
    lesson_commands = user.window.lesson_commands
    lesson_commands.lessons.open_built_in("circles")
    user.settle()
    user.keys("PgDown")
    user.settle()
    user.panes.lift.set_lifted(1)
    user.until(lambda: lesson_commands.checker.is_solved)
    save(user, LIGHT, "lesson")
    size = user.window.size()
    user.keys("PgDown", "F5")
    user.window.resize(size)
    save(user, DARK, "presenting")
    user.keys("F5")
    user.window.resize(size)
    user.keys("PgUp")
    lesson_commands.edit.trigger()
    save(user, LIGHT, "editor")


def main():
    FOLDER.mkdir(exist_ok=True)
    use_own_display()
    with shared_process(application()):
        user = Driver((1440, 860))
        try:
            save(user, LIGHT, "window")
            user.keys("Ctrl+E")
            user.pick(user.open_dialog.form.view, "Feature space")
            user.pick(user.open_dialog.form.shape, "Slide")
            save_dialog(user, "export")
            user.open(iris_with_a_gap(user.home))
            save_dialog(user, "import")
            data = user.window.sidebar.data
            data.presets["three-classes"].trigger()
            user.type(data.preparation.fields["holdout"].entry, "0.25")
            user.keys("Ctrl+2")
            save(user, DARK, "network")
        finally:
            user.close()
        works = save_lift, save_lab, save_regression, save_novelty, save_race, save_lessons
        for work in *works, save_explained, save_game:
            user = Driver((1440, 860))
            try:
                work(user)
            finally:
                user.close()


if __name__ == "__main__":
    main()
