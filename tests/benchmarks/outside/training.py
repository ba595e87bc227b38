"""While models train: stalls, the time that a command takes, and how soon a network has learned."""

from contextlib import suppress
from math import inf, nan
from subprocess import TimeoutExpired
from time import monotonic

from tests.benchmarks.outside.dragging import Drag
from tests.benchmarks.outside.session import DONE, OFTEN, SELDOM

GIVE_UP = 5  # seconds for a command to take effect
STEP_NAMES = {"svm": "iteration", "mlp": "epoch"}


def measure_epochs(session, options):
    """The opening example. The first choice of the network loads torch, and the second is timed."""
    session.settle()
    session.choose("mlp")
    loading = session.wait(session.says("epoch [1-9]"))
    session.choose("svm")
    session.wait(session.says("iteration"))
    session.settle()
    boundary = Drag(session).boundary
    session.choose("mlp")
    seconds = session.wait(session.says("finished.*epoch 200$"), [boundary], SELDOM)
    return {"first epoch": loading, "epochs": seconds, "pictures": len(boundary.times)}


def try_models(session, seconds):
    """The longest stall with each model, from choosing it until a point has been dragged."""
    stalls, drag = {}, Drag(session)
    drag.pick_up()
    for model in "perceptron", "features", "mlp", "svm":
        session.screen.release()
        session.longest_stall = 0
        session.choose(model)
        session.watch(seconds)
        session.screen.press(drag.start)
        drag.sweep(seconds, asks=OFTEN)
        session.screen.move(drag.start)
        stalls[f"stall {model}"] = session.longest_stall
    session.screen.release()
    return stalls


def measure_stalls(session, options):
    session.settle()
    session.ask("load_torch")
    stalls = try_models(session, 1.5)
    for name in "digits", "game":
        session.open(options.projects / f"{name}.kvis")
        session.wait(session.says("press Train"))
        session.longest_stall = 0
        session.screen.keys("t")
        session.wait(session.says(r"training\D*[1-9]"))
        session.watch(3)
        stalls[f"stall {name}"] = session.longest_stall
    return stalls


def measure_commands(session, options, *, project, model, other):
    """Each command comes while `model` trains. It has taken effect when the status says so."""

    def seconds_until(effect, command):
        if session.says(DONE)():
            return nan  # there is no training left to interrupt
        command()
        return session.watch(GIVE_UP, until=session.says(effect))

    session.settle()
    session.ask("load_torch")
    session.open(options.projects / f"{project}.kvis")
    session.longest_stall = 0
    session.watch(3)
    pause = seconds_until("paused", lambda: session.screen.keys("t"))
    if pause < inf:
        session.screen.keys("t")
        session.watch(1.5)
    change = seconds_until(STEP_NAMES[other], lambda: session.choose(other))
    session.choose(model)
    session.watch(2)
    stall = session.longest_stall
    figures = {"pause": pause, "change": change, "quit": seconds_to_quit(session), "stall": stall}
    return {f"{name} {project}": seconds for name, seconds in figures.items()}


def seconds_to_quit(session):
    """From Ctrl+Q until the process has ended. A question about saving is answered at once."""
    started = monotonic()

    def has_ended():
        return session.process.poll() is not None

    session.screen.keys("Control_L+q")
    with suppress(ConnectionError):
        session.watch(GIVE_UP, until=has_ended)
    with suppress(TimeoutExpired):
        session.process.wait(started + GIVE_UP - monotonic())
    return monotonic() - started if has_ended() else inf


def warm_up(session, options):
    """Fills the caches of bytecode, compiled loops and shaders."""
    for project in "moons", "three":
        session.open(options.projects / f"{project}.kvis")
        session.settle()
        for model in "perceptron", "features", "mlp", "svm":
            session.choose(model)
            session.watch(0.5)
            session.wait(session.says(f"{DONE}|epoch [1-9]"))
        session.settle()
        if project == "moons":
            drag = Drag(session)
            drag.pick_up()
            drag.sweep(0.5)
            session.screen.release()
            session.settle()
