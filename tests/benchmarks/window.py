"""the real window on a virtual screen at 1280 x 720, 1,000 points, all four views on"""

from functools import partial

import numpy as np

from kvis.models import models_for
from tests.benchmarks.feel import drag, real_window, train
from tests.benchmarks.report import print_table, print_targets

SECONDS = 5
LEAST_RATE, LONGEST_STALL = 30, 0.1
LAB = "maths", "probe", "bumps", "gram", "network"
VIEWS = "Input/s", "Curves/s", "Feature space/s", "Surface/s"


def whole_milliseconds(seconds):
    return f"{1000 * seconds:,.0f} ms"


def cells(feel):
    return *(f"{rate:.0f}" for rate in feel.rates.values()), whole_milliseconds(feel.stall)


def delays(feel):
    return map(whole_milliseconds, np.percentile(feel.delays, [50, 95]))


def choose(user, model):
    user.window.sidebar.model.choices[model].trigger()


def pause(user):
    if user.app.snapshot.progress.state == "training":
        user.keys("T")
    user.settle()


def on_points(user):
    first, training, dragging = {}, {}, {}
    for model in models_for("points"):
        first[model.title] = train(user, 3 * SECONDS, partial(choose, user, model.name))
        user.keys("R")
        user.settle()
        training[model.title] = train(user, SECONDS, partial(user.keys, "T"))
        dragging[model.title] = drag(user, SECONDS)  # a paused network would not follow
        pause(user)
    rows = [[name, *cells(feel), *delays(feel)] for name, feel in dragging.items()]
    print_table(["Dragging", *VIEWS, "Longest stall", "Median delay", "95% within"], rows)
    rows = [
        [name, *cells(feel), whole_milliseconds(first[name].stall)]
        for name, feel in training.items()
    ]
    print()
    print_table(["Training", *VIEWS, "Longest stall", "On first choosing it"], rows)
    return [*dragging.values()], [*training.values(), *first.values()]


def in_the_lab(user):
    feels = {}
    for name in LAB:
        choose(user, "mlp" if name == "network" else "svm")
        user.panes.show_views(("input", "curves", "lift", name), (0.5, 0.7, 0.5))
        train(user, 2 * SECONDS, lambda: None)
        feels[user.panes.views[name].title] = drag(user, SECONDS)
        pause(user)
    rows = [[name, *cells(feel), *delays(feel)] for name, feel in feels.items()]
    header = *VIEWS[:3], "That view/s", "Longest stall", "Median delay", "95% within"
    print_table(["Dragging, beside", *header], rows)


def on_images_and_games(user):
    """The pretrained model is left out, as it would be downloaded."""
    feels = {}
    user.window.images.built_in["shapes"].trigger()
    user.answer("Discard")
    user.settle()
    for model in models_for("images"):
        if model.name != "pretrained":
            choose(user, model.name)
            user.settle()
            feels[model.title] = train(user, 2 * SECONDS, partial(user.keys, "T"))
            pause(user)
    user.window.opener.games["breakout"].trigger()
    if user.open_dialog:
        user.answer("Discard")
    user.settle()
    feels["DQN on Breakout"] = train(user, 2 * SECONDS, partial(user.keys, "T"))
    rows = [
        [name, f"{feel.rates['lift']:.1f}", whole_milliseconds(feel.stall)]
        for name, feel in feels.items()
    ]
    print_table(["Training on images or a game", "Feature space/s", "Longest stall"], rows)
    return [*feels.values()]


def run():
    with real_window() as user:
        dragging, training = on_points(user)
        print()
        in_the_lab(user)
        print()
        training += on_images_and_games(user)
    rates = [feel.rates["input"] for feel in dragging]
    return print_targets(
        {
            f"{LEAST_RATE} inputs a second, dragging with the SVM": rates[0] >= LEAST_RATE,
            "the same with every model": min(rates) >= LEAST_RATE,
            "no stall over 100 ms": all(f.stall <= LONGEST_STALL for f in dragging + training),
        }
    )
