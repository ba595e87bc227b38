import json
import shutil
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageSequence
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, class_colour, rgb
from kvis.core.steps import at_once, finish
from kvis.engine.training import Training
from kvis.export import storyboard
from kvis.export.animation import save_animation
from kvis.export.figure import make_panel, raster
from kvis.export.storyboard import Moment, Storyboard, Sweep
from kvis.kernels import Polynomial
from kvis.plots.camera import Camera
from kvis.project import Project
from kvis.project.figure import FigureEdits
from kvis.project.layout import Layout
from kvis.project.timing import Timing
from tests.engine.support import MLP, SVM, drawn, game, preset, solved
from tests.export.support import page_of, run, where
from tests.plots.support import context_of

SIZE = (321, 241)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="MP4 needs ffmpeg")


def filmed(page, film, path, chosen=slice(None)):
    """Only the chosen moments are drawn, as drawing takes the time."""
    moments = np.array(film.moments)[chosen].tolist()
    finish(save_animation(page, at_once(lambda: replace(film, moments=moments)), path))
    return path


def frames_of(path):
    """RGB from 0 to 1, and the milliseconds of each."""
    with Image.open(path) as image:
        assert image.info["loop"] == 0
        frames = [
            (np.asarray(frame.convert("RGB")) / 255, frame.info["duration"])
            for frame in ImageSequence.Iterator(image)
        ]
    return zip(*frames, strict=True)


def still_of(page):
    """As a figure, but with the lift's caption below its title, where a film keeps it."""
    rows = len(make_panel(page, "lift").wrapped_caption)
    rough = replace(page, context=replace(page.context, detail=0.6))
    panels = [make_panel(rough, view, rows if view == "lift" else None) for view in page.boxes]
    return np.asarray(finish(raster(page, panels)).convert("RGB")) / 255


def unlike(a, b):
    return (~where(a, b, 0.25)).mean()


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_a_lift_runs_from_the_flat_plane_to_the_feature_space(context, name, tmp_path):
    page = page_of(context, "lift", SIZE, theme=DARK)
    film = storyboard.lift_storyboard(page)
    heights = [moment.lifted for moment in film.moments]
    assert (heights[0], heights[-1], sorted(set(heights))) == (0, 1, heights)
    frames, lengths = frames_of(filmed(page, film, tmp_path / name, [0, 24, -1]))
    assert lengths == (1050, 50, 2050)
    assert {frame.shape for frame in frames} == {(241, 321, 3)}
    figure = still_of(page)
    flat, halfway, lifted = (unlike(frame, figure) for frame in frames)
    assert lifted < 0.005 < 0.02 < min(flat, halfway)


def timed(context, view, timing, size=SIZE, layout=None):
    return page_of(context, view, size, layout, edits=FigureEdits(view, timing=timing))


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_a_film_has_its_length_its_speed_its_holds_and_its_way_back(context, name, tmp_path):
    page = timed(context, "lift", Timing(4, 8, 0.5, 1, there_and_back=True))
    film = storyboard.lift_storyboard(page)
    frames, lengths = frames_of(filmed(page, film, tmp_path / name))
    assert lengths == pytest.approx((625, 125, 125, 1125, 125, 125), abs=5)
    assert sum(lengths) == 2250 == 1000 * page.edits.timing.seconds
    assert unlike(frames[1], frames[5]) < 0.002 > unlike(frames[2], frames[4])
    assert unlike(frames[1], frames[2]) > 0.005


def test_a_sweep_and_a_training_last_as_long_as_they_are_asked_to():
    experiment = preset(count=20)
    page = timed(context_of(experiment), "input", Timing(10))
    for motion in "training", Sweep("C", 1, 10):
        moments = finish(storyboard.plan(page, experiment, motion)).moments
        assert sum(moment.length for moment in moments) == 10 > len(moments) > 2


@pytest.mark.slow
def test_the_input_space_beside_a_lift_has_no_shading_until_the_cut(context, tmp_path):
    layout = Layout(("input", "points", "lift", "points"), size=(840, 400))
    page = timed(context, "all", Timing(3), (840, 400), layout)
    frames, _ = frames_of(filmed(page, storyboard.lift_storyboard(page), tmp_path / "a.gif"))
    flat, risen, cut = (frame[:, :420] for frame in frames)
    assert np.array_equal(flat[60:], risen[60:])
    assert where(flat, 1).mean() > 0.8 > 0.6 > where(cut, 1).mean()
    points = [where(frame[:340], rgb(class_colour(1)), 0.06) for frame in (flat, cut)]
    assert (points[0] & points[1]).sum() > 0.8 * points[1].sum() > 100  # they have not moved


def test_a_turn_goes_once_round_and_moves_only_the_scenes(context, tmp_path):
    layout = Layout(("scores", "points", "lift", "points"), size=(840, 320))
    page = page_of(context, "all", (840, 320), layout)
    film = storyboard.turn_storyboard(page)
    assert np.diff([moment.turn for moment in film.moments], append=360) == pytest.approx(4)
    (first, half), _ = frames_of(filmed(page, film, tmp_path / "a.gif", [0, 45]))
    assert np.array_equal(first[:, :420], half[:, :420])
    behind = replace(layout, cameras={"lift": Camera(elevation=15).turned(180, 0)})
    figure = still_of(replace(page, layout=behind))
    assert unlike(half, figure) < 0.005 < unlike(first, figure)


@pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])
def test_training_runs_from_the_first_step_to_the_trained_model(model, tmp_path):
    experiment = preset(model)
    page = page_of(Project(solved(experiment)).context(), "input", SIZE)
    film = finish(storyboard.training_storyboard(page, experiment))
    steps = [moment.context.curves.now for moment in film.moments]
    assert (steps[0], steps[-1]) == (0, page.context.curves.readings[-1].step)
    assert sorted(set(steps)) == steps
    assert [moment.stamp for moment in film.moments] == [f"{model.step_name} {n}" for n in steps]
    assert film.moments[-1].context.scores == pytest.approx(page.context.scores)
    (first, last), _ = frames_of(filmed(page, film, tmp_path / "a.gif", [0, -1]))
    assert unlike(first, last) > 0.01
    assert first[0, 0].tolist() == last[0, 0].tolist() == [1, 1, 1]


def test_a_timeline_is_shown_as_it_is():
    training = Training(preset(MLP))
    finish(training.to_the_end())
    frames, page = training.timeline.frames[:9], page_of(context_of(preset(MLP)), "curves")
    film = finish(storyboard.training_storyboard(page, training.experiment, frames))
    assert [moment.context.fitted for moment in film.moments] == [f.fitted for f in frames]


def test_each_moment_of_a_sweep_is_the_model_that_its_stamp_names(tmp_path):
    experiment = preset(replace(SVM, tol=1e-6), count=30)
    page, data = page_of(context_of(experiment), "input", SIZE), experiment.data
    film = finish(storyboard.sweep_storyboard(page, experiment, Sweep("gamma", 0.1, 10)))
    gammas = [float(moment.stamp.removeprefix("γ = ")) for moment in film.moments]
    assert gammas == pytest.approx(np.geomspace(0.1, 10, 30), rel=0.005)
    for gamma, moment in zip(gammas, film.moments, strict=True):
        f = SVC(C=10, gamma=gamma, tol=1e-6).fit(data.X, data.y).decision_function(data.X)
        assert moment.context.scores[0] == pytest.approx(f, abs=1e-3)
    (first, last), _ = frames_of(filmed(page, film, tmp_path / "a.webp", [0, -1]))
    assert unlike(first, last) > 0.01


def test_a_sweep_of_a_whole_number_takes_each_once_and_owns_up_to_a_cap():
    experiment = preset(replace(SVM, kernel=Polynomial.for_drawing(), max_iter=2))
    page = page_of(context_of(experiment), "curves")
    film = finish(storyboard.sweep_storyboard(page, experiment, Sweep("degree", 3, 1)))
    assert [m.stamp for m in film.moments] == [f"Degree = {n}, not converged" for n in (3, 2, 1)]


def test_only_a_webp_keeps_a_transparent_ground(context, tmp_path):
    page = page_of(context, "scores", SIZE, transparent=True)
    film = Storyboard([Moment(context, "one"), Moment(context, "two")], ("scores",))
    for name, alpha in ("a.webp", 0), ("a.gif", 255):
        with Image.open(filmed(page, film, tmp_path / name)) as image:
            assert image.convert("RGBA").getpixel((0, 0))[3] == alpha


@pytest.mark.slow
@needs_ffmpeg
def test_an_mp4_has_even_sides_and_every_frame(context, tmp_path):
    page = page_of(context, "lift", SIZE)
    path = filmed(page, storyboard.lift_storyboard(page), tmp_path / "it's a film.mp4", [0, 24, -1])
    [video] = json.loads(run("ffprobe", "-of", "json", "-show_streams", path))["streams"]
    assert (video["width"], video["height"], video["pix_fmt"]) == (322, 242, "yuv420p")
    assert (video["nb_frames"], video["r_frame_rate"]) == ("63", "20/1")


def test_without_ffmpeg_an_mp4_is_refused_at_once(context, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("kvis.export.files.MAC_PROGRAMS", ())
    with pytest.raises(KvisError, match="needs the program ffmpeg"):
        next(save_animation(page_of(context, "lift"), at_once(pytest.fail), tmp_path / "a.mp4"))


@needs_ffmpeg
def test_a_mac_app_finds_ffmpeg_without_the_shells_path(context, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "kvis.export.files.MAC_PROGRAMS", [str(Path(shutil.which("ffmpeg")).parent)]
    )
    monkeypatch.setattr("kvis.export.files.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setenv("PATH", str(tmp_path))
    page = page_of(context, "lift", SIZE)
    path = filmed(page, storyboard.lift_storyboard(page), tmp_path / "a.mp4", [0])
    assert path.read_bytes()[4:8] == b"ftyp"


def test_what_cannot_be_filmed_is_refused_at_once(context, tmp_path):
    for page, words in [
        (page_of(context, "lift", (1921, 1200)), "1920 × 1200"),
        (page_of(context_of(drawn([], [])), "lift"), "no model"),
    ]:
        with pytest.raises(KvisError, match=words):
            next(save_animation(page, at_once(pytest.fail), tmp_path / "a.gif"))
    page = timed(context, "lift", Timing(151), (1920, 1200))
    with pytest.raises(KvisError, match="at most 150 frames"):
        filmed(page, storyboard.lift_storyboard(page), tmp_path / "a.gif")


@pytest.mark.parametrize("name", ["a.gif", pytest.param("a.mp4", marks=needs_ffmpeg)])
def test_a_film_reports_progress_and_cancelling_it_leaves_the_old_file(context, name, tmp_path):
    path, page = tmp_path / name, page_of(context, "lift", SIZE)
    path.write_bytes(b"old")
    steps = save_animation(page, at_once(lambda: storyboard.lift_storyboard(page)), path)
    shares = [next(steps) for _ in range(3)]
    steps.close()
    assert 0 <= shares[0] < shares[1] < shares[2] < 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_in_a_film_of_training_each_network_plays_the_same_episodes():
    training = Training(game(steps=2500))
    finish(training.to_the_end())
    experiment, frames = (
        training.experiment.with_trained(training.trained()),
        training.timeline.frames,
    )
    page = page_of(Project(experiment).context(), "all")
    moments = finish(storyboard.training_storyboard(page, experiment, frames)).moments
    assert (moments[0].stamp, moments[-1].stamp) == ("move 0", "move 2,500")
    firsts = [next(same) for _, same in groupby(moments, lambda moment: moment.stamp)]
    assert len(firsts) == 7
    assert len({moment.context.viewpoint.turn.ball for moment in firsts}) == 1
    for moment, following in pairwise(moments):
        turn, policy = moment.context.viewpoint.turn, moment.context.fitted.model
        if not turn.is_last and following.stamp == moment.stamp:
            paddle = np.clip(turn.paddle + policy.act(turn.frame) - 1, 0, 9)
            assert following.context.viewpoint.turn.paddle == paddle
