"""Games on the command line, and their projects in a program."""

import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from kvis import load
from kvis.cli import main
from kvis.core.errors import KvisError
from kvis.data.games import GAMES
from kvis.plots.games import usual_frames
from kvis.project import read_project
from tests.export.support import text_of

SMALL = {"steps": 800, "games": 16, "filters": 3, "units": 8}


@pytest.fixture
def policy():
    shutil.copy(Path(__file__).parents[1] / "lab" / "version-1" / "game-dqn.kvis", "catch.kvis")
    return read_project(Path("catch.kvis")).experiment.trained.fitted.model


@pytest.mark.parametrize(("name", "channels"), [("catch", 1), ("breakout", 4)])
def test_the_report_is_that_of_the_saved_network_and_the_seed_decides_it(fit, name, channels):
    report = fit(f"{name} --seed 4 --save a.kvis", **SMALL)
    saved = read_project(Path("a.kvis")).experiment.trained.fitted.model
    assert {key: value for key, value in report.items() if value is not None} == {
        "model": "dqn",
        "device": "cpu",
        "seconds": report["seconds"],
        "warnings": [],
        "n_parameters": 3 * (9 * channels + 1) + 8 * (3 * 64 + 1) + 3 * 9,
        "mean_return": saved.test_returns.mean(),
    }
    assert report.keys() == fit("moons").keys()
    for options, is_same in ("--model dqn", True), ("--seed 5", False):
        fit(f"a.kvis {options} --save b.kvis")
        again = read_project(Path("b.kvis")).experiment.trained.fitted.model
        assert np.array_equal(again.head[0], saved.head[0]) == is_same


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            "fit catch --model svm",
            "catch is a game, which the model svm does not take. Choose dqn.",
        ),
        ("fit catch.kvis --model cnn", "is a game"),
        ("fit moons --model dqn", "the model dqn does not take"),
        ("fit digits --model dqn", "the model dqn does not take"),
        *(
            (f"fit catch {option}", f"{option.split()[0]} is not for a game")
            for option in ("--holdout 0.2", "--scale none", "--limit 9", "--test moons")
        ),
        ("fit catch --label y", "--label is for tables"),
        ("fit catch --size 8", "--size is for images"),
        ("fit catch --sheet one", "not a workbook"),
        ("fit catch --set C=1", "dqn has no setting 'C'"),
        ("fit moons --test catch", "is a game, which has no rows"),
        ("fit pong", "catch, breakout"),
        ("predict catch.kvis moons", "plays a game, and labels no rows"),
        ("export catch.kvis a.csv", "not games"),
        ("export catch.kvis a.model", "not games"),
        ("export catch.kvis a.png --view input", "not for games"),
        ("export catch.kvis a.gif --animate lift", "no flat plane"),
        ("export catch.kvis a.gif --animate play --view curves", "choose the view “game”"),
    ],
)
def test_what_does_not_suit_a_game_is_refused_in_one_line(policy, capsys, line, words):
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), [*Path().iterdir()]) == ("", 1, [Path("catch.kvis")])
    assert words in err


def test_a_file_comes_before_a_game_of_its_name(fit, kvis):
    Path("catch").write_text("1 1:1\n-1 1:-1\n")
    assert fit("catch")["n_support"] == 2
    assert f"  breakout        {GAMES['breakout'].rule}" in kvis("list")[0]


def test_a_figure_has_the_four_views_and_their_figures(kvis, policy):
    kvis("export catch.kvis a.svg")
    words = set(text_of(Path("a.svg")).split("\n"))
    assert {"The network plays", "Learning curves", "Feature space", "You play"} <= words
    assert {"chosen", "chance", "best action", "0.33", f"{policy.mean_return:.2f}"} <= words


@pytest.mark.slow
def test_the_usual_animation_is_the_game_being_played(kvis, policy):
    kvis("export catch.kvis a.gif --view game --size 200x130")
    with Image.open("a.gif") as film:
        lengths = [picture.info["duration"] for picture in ImageSequence.Iterator(film)]
    episode = [150] * 9 + [450]  # milliseconds; its last picture stays, to show the catch or miss
    assert lengths == (7 * episode)[:68]
    assert sum(lengths) == 12_000


def test_the_onnx_file_gives_the_q_values(kvis, policy):
    kvis("export catch.kvis a.onnx")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession("a.onnx", providers=["CPUExecutionProvider"])
    frames = np.random.default_rng(0).integers(2, size=(5, 1, 10, 10)).astype(np.float32)
    (values,) = session.run(["q_values"], {"input": frames})
    np.testing.assert_allclose(values, policy.q_values(frames), atol=1e-4)


def test_the_script_scores_what_kvis_does(fit, kvis, capsys):
    report = fit("catch --seed 2 --save a.kvis", **SMALL)
    kvis("export a.kvis a.py")
    runpy.run_path("a.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(report["mean_return"])


def test_a_loaded_network_plays_and_takes_only_frames(policy):
    model, game, total = load("catch.kvis"), GAMES["catch"](), 0
    for seed in range(20):
        frame, is_over = game.reset(seed=seed)[0], False
        while not is_over:
            frame, reward, is_over, _, _ = game.step(model.predict([frame])[0])
        total += reward
    assert (total > 0, model.classes_.tolist()) == (True, [0, 1, 2])
    frames = usual_frames(GAMES["catch"])
    for wrong in frames[0], usual_frames(GAMES["breakout"]), 255 * frames, "left":
        with pytest.raises(KvisError, match=r"frames of 0 and 1 in the shape \(n, 1, 10, 10\)"):
            model.predict(wrong)
