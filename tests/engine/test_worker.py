import threading
from dataclasses import replace

import numpy as np
import pytest

from kvis.engine.messages import Command, Painted, Request
from kvis.engine.trainer import Trainer
from kvis.engine.worker import Worker
from kvis.kernels import KERNELS
from tests.engine.support import MLP, SVM, TIMEOUT, badly_scaled, endless, preset, trained, wait_for


@pytest.fixture
def seen():
    return []


@pytest.fixture
def worker(seen):
    def receive():
        seen.append(worker.state.latest)
        worker.send(*(Painted(name, 0.0) for name in seen[-1].results))

    worker = Worker(receive)
    worker.start()
    yield worker
    worker.close()


def answer(worker, settled=True):
    def ready():
        latest = worker.state.latest
        current = latest and latest.number == worker.number
        return latest if current and (latest.settled or not settled) else None

    return wait_for(ready)


def randomly_edited(experiment, random):
    data = experiment.data
    rows, label = random.choice(len(data), 2, replace=False), int(random.integers(2))
    places = random.normal(size=(2, 2))
    kernel = KERNELS[random.integers(len(KERNELS))].for_drawing()
    edits = [
        {"data": data.added(places, label)},
        {"data": data.removed(rows)},
        {"data": data.moved(rows, places)},
        {"data": data.relabelled(rows, label)},
        {"model": replace(experiment.model, C=10 ** random.uniform(-1, 1))},
        {"model": replace(experiment.model, kernel=kernel)},
        {"preparation": replace(experiment.preparation, holdout=random.uniform(0, 0.4))},
    ]
    return replace(experiment, **edits[random.integers(len(edits))])


def test_the_newest_request_wins_and_no_command_is_dropped(worker, seen, monkeypatch):
    entered, release, show = threading.Event(), threading.Event(), Trainer.show
    monkeypatch.setattr(Trainer, "show", lambda t: (entered.set(), release.wait(TIMEOUT), show(t)))
    worker.send(Request(preset()))
    assert entered.wait(TIMEOUT)
    waiting = [preset(count=count) for count in range(30, 40)]
    for experiment in waiting:
        worker.send(Request(experiment))
    for action in ("reset", "step", "step", "step"):
        worker.send(Command(action))
    release.set()
    last = answer(worker)
    assert (last.experiment, last.progress.step) == (waiting[-1], 3)
    assert not any(snapshot.experiment in waiting[:-1] for snapshot in seen)


@pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])
def test_snapshots_keep_coming_during_a_stream_of_edits(worker, seen, model):
    experiment, random = preset(model, count=300), np.random.default_rng(0)

    def edit_once_more():
        moved = experiment.data.moved(np.array([0]), random.normal(size=(1, 2)))
        worker.send(Request(experiment.with_data(moved), ("input",)))
        return len({id(s.results["input"]) for s in seen if s.results}) >= 10

    wait_for(edit_once_more)
    numbers = [snapshot.number for snapshot in seen]
    assert numbers == sorted(numbers)
    for snapshot in seen.copy():
        for result in snapshot.results.values():
            assert np.array_equal(result.picture.points.places, result.request.experiment.data.X)
            assert result.picture.field


@pytest.mark.parametrize("seed", range(4))
def test_after_random_edits_and_commands_it_settles_on_the_cold_fit(worker, seen, seed):
    random = np.random.default_rng(seed)
    experiment = preset(replace(SVM, tol=1e-7), count=30)
    commands = [*map(Command, ("play", "pause", "step", "reset")), Command("seek", 2)]
    for _ in range(30):
        experiment = randomly_edited(experiment, random)
        worker.send(Request(experiment, ("input", "curves")))
        for index in random.integers(len(commands), size=random.integers(3)):
            worker.send(commands[index])
        if random.random() < 0.5:
            answer(worker, settled=False)
    worker.send(Command("play"))
    answer(worker, settled=False)
    experiment = randomly_edited(experiment, random)  # an edit is solved at full speed
    worker.send(Request(experiment, ("input", "curves")))
    last, cold, X = answer(worker), trained(experiment).freeze(), experiment.data.X
    assert (last.experiment, last.progress.state) == (experiment, "converged")
    assert last.fitted.scores(X) == pytest.approx(cold.scores(X), abs=1e-4)
    assert not any(snapshot.trouble for snapshot in seen)


def test_an_exception_becomes_trouble_and_the_thread_lives_on(worker, monkeypatch):
    monkeypatch.setattr(Trainer, "train", lambda *_: [][0])
    worker.send(Request(preset()))
    assert "IndexError" in answer(worker).trouble
    monkeypatch.undo()
    worker.send(Command("step"))
    recovered = answer(worker)
    assert (recovered.trouble, recovered.progress.step) == ("", 1)


def test_pause_stops_an_endless_fit(worker):
    worker.send(Request(endless()))
    assert answer(worker, settled=False).progress.state == "training"
    worker.send(Command("pause"))
    assert answer(worker).progress.state == "paused"


@pytest.mark.parametrize(
    "experiment",
    [endless(), badly_scaled(max_iter=10**12), preset(replace(MLP, epochs=10**7))],
    ids=["svm", "badly scaled", "mlp"],
)
def test_close_returns_in_mid_training(worker, experiment):
    worker.send(Request(experiment, ("input", "lift")))
    answer(worker, settled=False)
    closing = threading.Thread(target=worker.close)
    closing.start()
    closing.join(30)
    assert not closing.is_alive()
    assert "kvis worker" not in [thread.name for thread in threading.enumerate()]
