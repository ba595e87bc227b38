import numpy as np
import pytest
from sklearn.svm import SVC

from kvis.core.palette import class_colour, rgb
from kvis.core.steps import finish
from kvis.export.figure import save_figure
from kvis.export.page import Page, Size, screen_size


def test_the_cursor_reads_the_same_f_as_svc(user):
    data, view = user.app.data, user.panes.input
    at = np.round(user.at((1.0, -1.0))[0])
    user.move(view, at)
    oracle = SVC(C=10, gamma=1).fit(data.X, data.y)
    expected = oracle.decision_function(view.graph.to_places(at)[None])[0]
    assert view.readout
    user.settle()  # the verdict comes from another thread
    shown = view.readout.split("f(x) = ")[1].split()[0].replace("−", "-")
    assert float(shown) == pytest.approx(expected, abs=0.02)


def test_the_readout_never_has_the_verdict_of_where_a_stroke_began(user, monkeypatch):
    view, (start, end) = user.panes.input, user.at((-1.2, -0.5), (0.7, 0.8))
    user.move(view, start)
    user.settle()
    assert view.readout.endswith("→ A")
    with monkeypatch.context() as patch:
        patch.setattr(user.app.jobs, "query", lambda *_: None)  # the answer has not come yet
        user.drag(view, [start, end])
        assert "f(x)" not in view.readout
    user.keys("Ctrl+Z")
    user.settle()
    assert view.readout.endswith("→ B")


def test_a_point_hovered_in_one_view_lights_up_in_the_others(user):
    views = user.panes.input, user.panes.lift, user.panes.views["surface"]
    for source in views:
        user.move(user.panes.views["curves"], None)
        before = [user.look(view) for view in views]
        user.move(source, source.pixels[-1])
        assert user.app.pointer.hovered is not None
        for view, old in zip(views, before, strict=True):
            x, y = view.pixels[view.ids == user.app.pointer.hovered][0].astype(int)
            ring = np.s_[y - 12 : y + 12, x - 12 : x + 12]
            assert (user.look(view)[ring] != old[ring]).any()


def test_markers_in_space_have_their_class_colour_where_the_camera_puts_them(user):
    view = user.panes.lift
    view.slider.setValue(0)
    view.set_camera(view.camera.turned(0, 60))
    user.settle()
    x, y = view.pixels.astype(int).T
    wanted = 255 * np.array([rgb(class_colour(label)) for label in user.app.data.y])
    assert (np.abs(user.look(view)[y, x] - wanted).max(axis=1) < 8).mean() > 0.4  # some overlap
    nearest_blue = user.look(view)[y, x] @ (-1, 0, 1) > 0
    assert (nearest_blue == user.app.data.y).mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["input", "lift", "surface"])
def test_an_export_shows_what_the_screen_shows(user, name, tmp_path):
    from matplotlib.image import imread

    view = user.panes.views[name]
    screen = user.look(view)
    layout = user.panes.arrangement()
    page = Page(
        user.app.engine.snapshot.context.afresh(), layout, name, Size(screen_size(layout, name))
    )
    finish(save_figure(page, tmp_path / "f.png"))
    figure = 255 * imread(tmp_path / "f.png")[..., :3]

    def warm_and_cold(image):
        balance = image @ (1, 0, -1)
        return np.array([(balance > 40).sum(), (balance < -40).sum()])

    assert warm_and_cold(figure) == pytest.approx(warm_and_cold(screen), rel=0.25)


def test_the_camera_turns_keeps_its_pose_through_edits_and_resets(user):
    view = user.panes.views["surface"]
    home = view.camera
    user.drag(view, [(100, 100), (160, 120)])
    turned = view.camera
    assert turned.azimuth != home.azimuth
    assert turned.elevation > home.elevation
    user.stroke((0, 1))
    user.keys("Ctrl+Z")
    user.settle()
    assert view.camera == turned
    user.push(view.buttons[0])
    assert view.camera == home


@pytest.mark.slow
def test_play_lifts_the_plane_from_flat(user):
    view, seen = user.panes.lift, []
    view.slider.valueChanged.connect(seen.append)
    user.push(view.play)
    user.until(lambda: view.lifted == 1)
    assert seen[0] == 0
    assert seen == sorted(seen)


@pytest.mark.slow
def test_the_lift_divides_the_chosen_pair_of_classes(user):
    user.push(user.window.sidebar.data.presets["three-classes"])
    user.settle()
    user.pick(user.panes.lift.picker, "B vs C")
    points = user.settle().pictures["lift"].points
    assert np.array_equal(points.faint, points.labels == 0)
    user.pick(user.panes.lift.picker, "All")
    assert not user.settle().pictures["lift"].has_plane


def test_only_views_on_screen_are_computed(user):
    panes = user.panes
    panes.place(panes.panes[0], panes.views["surface"])
    assert [pane.view.name for pane in panes.panes] == ["surface", "curves", "lift", "input"]
    user.keys("X")
    assert set(user.settle().pictures) == {"surface"}
    assert panes.views["surface"].width() > 900
    user.keys("X")
    assert len(user.settle().pictures) == 4


@pytest.mark.slow
def test_a_passing_notice_covers_neither_the_panes_nor_the_menus(user):
    window, banners, bar = user.window, user.window.banners, user.window.menuBar()
    sizes = [pane.size() for pane in user.panes.shown]
    for text, moves_panes in ("Saved moons.kvis.", False), ("A long sentence. " * 20, True):
        user.app.notices.tell(text)
        user.settle()
        parts = [bar.actionGeometry(menu) for menu in bar.actions()]
        for part in (*user.panes.shown, window.toolbar):
            parts.append(part.rect().translated(part.mapTo(window, part.rect().topLeft())))
        assert window.rect().contains(banners.geometry())
        assert not any(banners.geometry().intersects(part) for part in parts)
        assert (sizes != [pane.size() for pane in user.panes.shown]) == moves_panes


def test_the_panes_make_room_for_a_banner_that_stays_but_not_during_a_drag(user):
    banners, view = user.window.banners, user.panes.input

    def covered():
        user.settle()
        top = banners.mapToGlobal(banners.rect().topLeft()).y()
        return [p for p in user.panes.panes if p.mapToGlobal(p.rect().bottomLeft()).y() >= top]

    graph = view.graph
    user.keys("H")
    user.press(view)
    user.app.notices.warn("Trouble that takes more than one line. " * 5)
    assert covered()
    assert view.graph == graph
    user.release(view)
    user.until(lambda: not covered())
    banners.say(banners.fault, "")
    user.settle()
    assert view.graph.box == graph.box
