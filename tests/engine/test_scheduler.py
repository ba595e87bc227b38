"""The scheduler alone, on a clock that moves only when the test says so."""

from collections import Counter
from itertools import pairwise

import pytest

from kvis.engine.scheduler import LEAST_DETAIL, Scheduler, TrainerStatus

IDLE = TrainerStatus()


class Simulation:
    """Does the scheduler's tasks, each of which takes the time that `costs` gives."""

    def __init__(self, paints=True, **costs):
        self.now, self.done, self.paints = 0.0, [], paints
        self.costs = {"update": 0.003, "refine": 0.003} | costs
        self.views = tuple(name for name in costs if name not in ("update", "refine"))
        self.scheduler = Scheduler(lambda: self.now)

    def run(self, seconds, status=IDLE, dragging=False):
        """Returns how often each task was done. A drag sends 125 requests a second."""
        scheduler, end, first, next_request = self.scheduler, self.now + seconds, len(self.done), 0
        while self.now < end:
            if dragging and self.now >= next_request:
                scheduler.note_request()
                next_request = self.now + 0.008
            task = scheduler.next_task(status)
            if task is None or task.ready_at > self.now:
                self.now += 0.0005
                continue
            with scheduler.running(task):
                self._do(task, status)
            if task.view and self.paints:
                scheduler.note_painted(task.view, 0.0)
        return Counter(self.done[first:])

    def _do(self, task, status):
        scheduler = self.scheduler
        if task.kind == "train" and status.pace:
            count = int(scheduler.frames_allowed(status.pace))
            scheduler.note_frames(count, status.pace)
            self.done += ["frame"] * count
        elif task.kind == "train":
            self.now += scheduler.slice_length(status)
        else:
            self.now += self.costs[task.view or task.kind]
        if task.kind in ("update", "refine"):
            scheduler.note_update(self.views)
            scheduler.needs_refining = task.kind == "update"
        self.done.append(task.view or task.kind)


def test_an_edit_is_drafted_input_first_and_refined_once_nothing_changes():
    simulation = Simulation(lift=0.005, input=0.003)
    simulation.scheduler.note_request()
    simulation.run(0.1)
    assert simulation.done == ["update", "input", "lift"]
    simulation.run(1)
    assert simulation.done[3:] == ["refine", "input", "lift"]
    assert simulation.scheduler.next_task(IDLE) is None


def test_in_a_drag_a_slow_view_gets_fewer_pictures_than_a_quick_one_and_the_input_space_most():
    counts = Simulation(input=0.003, lift=0.02, surface=0.002).run(1, dragging=True)
    assert counts["input"] > counts["surface"] > counts["lift"] >= 9  # one in each 6 × 20 ms
    assert counts["input"] >= 40
    assert counts["refine"] == 0


def test_in_a_drag_at_most_one_other_view_comes_between_two_pictures_of_the_first():
    simulation = Simulation(input=0.003, lift=0.004, surface=0.002, curves=0.001)
    counts = simulation.run(1, dragging=True)
    drawn = [name for name in simulation.done if name != "update"]
    assert all("input" in pair for pair in pairwise(drawn))
    assert min(counts["lift"], counts["surface"]) > 20 > 5 >= counts["curves"] >= 4


def test_the_curves_of_a_warm_start_wait_until_the_drag_pauses():
    simulation, warm = Simulation(input=0.003, curves=0.001), TrainerStatus(wants_replay=True)
    assert simulation.run(1, warm, dragging=True)["curves"] == 0
    assert simulation.run(0.2, warm)["curves"] > 0


def test_a_view_that_is_slow_to_paint_takes_a_fifth_of_a_drag():
    simulation = Simulation(input=0.003, lift=0.001)
    note_painted = simulation.scheduler.note_painted
    simulation.scheduler.note_painted = lambda name, _: note_painted(name, 0.02 * (name == "lift"))
    assert 8 <= simulation.run(1, dragging=True)["lift"] <= 10


def test_without_the_input_space_the_first_view_takes_its_place():
    counts = Simulation(lift=0.02).run(1, dragging=True)
    assert counts["lift"] >= 40


def test_a_very_slow_view_waits_for_the_end_of_the_drag():
    simulation = Simulation(input=0.003, gram=0.3)
    assert simulation.run(2, dragging=True)["gram"] == 1
    assert simulation.run(0.2)["gram"] == 1


def test_a_view_gets_no_picture_before_it_has_painted_the_last_unless_it_never_does():
    counts = Simulation(paints=False, input=0.003, lift=0.003).run(0.9, dragging=True)
    assert (counts["input"], counts["lift"]) == (2, 2)


def test_watched_training_keeps_its_pace_and_is_drawn_meanwhile():
    status = TrainerStatus(is_training=True, pace=100, has_progress=True)
    counts = Simulation(input=0.01, lift=0.01).run(2, status)
    assert counts["frame"] == pytest.approx(200, abs=11)
    assert min(counts["input"], counts["lift"]) > 30


@pytest.mark.parametrize(("cost", "share"), [(0.01, 0.9), (0.3, 0.7), (3, 0.5)])
def test_manual_training_gets_most_of_the_time_and_every_view_shows_each_frame(cost, share):
    status = TrainerStatus(is_live=False, is_training=True, has_progress=True)
    counts = Simulation(gallery=cost / 2, lift=cost / 2).run(60, status)
    assert 1 - counts["gallery"] * cost / 60 > share
    assert counts["gallery"] - counts["lift"] in (0, 1)


def test_a_solver_is_replayed_only_after_the_user_has_rested():
    simulation, status = Simulation(input=0.003), TrainerStatus(wants_replay=True)
    assert simulation.run(1, status, dragging=True)["train"] == 0
    assert simulation.run(0.25, status)["train"] == 0
    assert simulation.run(0.1, status)["train"] > 0


@pytest.mark.parametrize(("cost", "detail"), [(0.05, LEAST_DETAIL), (0.001, 1)])
def test_the_detail_of_drafts_follows_their_cost(cost, detail):
    simulation = Simulation(input=cost)
    simulation.run(1, dragging=True)
    assert simulation.scheduler.detail == detail
