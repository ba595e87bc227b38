"""Decides what the worker does next, and when. It alone paces the work, by a clock passed in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Literal

Clock = Callable[[], float]

# All times are in seconds.
SLICE, _LONGEST_SLICE = 0.012, 0.1  # of training, between two looks at the inbox
_FIRST_VIEW_PERIOD, _OTHER_VIEW_PERIOD = 1 / 100, 1 / 45  # the least between two pictures
_CURVES_PERIOD = 0.3  # during a drag, when they show little
# A view other than the first takes at most one part in so many of the worker's time, and of the GUI
# thread's. Its drawing also holds up the first view's painting, as both need the interpreter.
_DRAWING_REST, _PAINTING_REST = 6, 5
_SLOW_VIEW = 0.1  # a view that takes longer waits until the user stops dragging
_DRAGGING = 0.04  # after a request, in which the next is expected
_PAINT_TIMEOUT = 0.5  # a view in a minimised window never reports that it has painted
_PAINT_WAIT = 0.02  # the most that watched training waits for that
_QUIET, _QUIET_FOR_REPLAY = 0.12, 0.3  # without a change, before refining and before replaying
_PATIENCE = 0.5  # that a newer request waits for the first view's picture
_MANUAL_INTERVAL = 0.4  # the least training between two pictures of manual training
_MOST_LATE = 0.1  # paced training makes up for this much delay, and no more
LEAST_DETAIL, _FAIR_DETAIL, _DETAIL_STEP = 0.2, 0.37, 0.85


@dataclass(frozen=True)
class Task:
    """One piece of the worker's work.

    train:  a slice of training.
    update: take the newest request and model, and publish their figures. The views become stale.
    draw:   one view's picture.
    refine: an update in full detail, which follows a draft once nothing changes any more.
    """

    kind: Literal["train", "update", "draw", "refine"]
    view: str = ""
    ready_at: float = -inf
    due_at: float = -inf  # of the tasks that are ready, the one that is due first is done first


@dataclass(frozen=True)
class TrainerStatus:
    is_live: bool = True
    is_training: bool = False
    pace: float | None = None  # frames a second, if it is slowed down to be watched
    has_progress: bool = False  # that is not on show yet
    wants_replay: bool = False


@dataclass
class _View:
    is_stale: bool = False
    drawn_at: float = -inf
    sent_at: float = -inf  # of a picture that it has not painted yet
    drawing_time: float = 0.0  # of its last draft, on the worker
    painting_time: float = 0.0  # on the GUI thread


class Scheduler:
    """During a drag the first view is updated first. The others share the time that is left."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._views: dict[str, _View] = {}  # the first view comes first
        self.detail = 0.7  # of drafts
        self.is_draft = True  # whether the stale views are to get drafts
        self.needs_refining = False
        self._is_asked = self._is_urgent = False
        self._asked_at = self._updated_at = self._paced_until = self._started_at = -inf
        self._training_time = self._picture_time = 0.0  # since the last update

    def note_request(self, *, is_urgent: bool = False) -> None:
        """An urgent one does not wait for the first view to paint."""
        self._is_asked, self._asked_at = True, self._clock()
        self._is_urgent |= is_urgent
        if is_urgent:
            self._paced_until = self._asked_at

    def note_painted(self, name: str, seconds: float) -> None:
        if view := self._views.get(name):
            view.sent_at, view.painting_time = -inf, seconds
            self._picture_time += seconds

    def note_update(self, stale: tuple[str, ...]) -> None:
        """These views need a new picture, and no others do."""
        order = sorted(stale, key=lambda name: name != "input")
        self._views = {name: self._views.get(name) or _View() for name in order}
        for view in self._views.values():
            view.is_stale = True

    def note_frames(self, count: int, pace: float | None) -> None:
        if pace:
            self._paced_until = max(self._paced_until, self._started_at - _MOST_LATE) + count / pace

    def next_task(self, trainer: TrainerStatus) -> Task | None:
        """The task to do now, or else the one that will be ready soonest."""
        if self._is_urgent:
            return Task("update")
        now, tasks = self._clock(), list(self._picture_tasks(trainer))
        if trainer.is_training:
            ready_at = self._paced_until + 1 / trainer.pace if trainer.pace else -inf
            if trainer.pace:
                ready_at = max(ready_at, self._painted_at(_PAINT_WAIT))
            tasks.append(Task("train", ready_at=ready_at, due_at=inf))
        elif trainer.wants_replay and not tasks:
            tasks.append(Task("train", ready_at=self._asked_at + _QUIET_FOR_REPLAY))
        if ready := [task for task in tasks if task.ready_at <= now]:
            return min(ready, key=lambda task: task.due_at)
        return min(tasks, key=lambda task: task.ready_at, default=None)

    def _painted_at(self, patience: float) -> float:
        """When to stop waiting for the views to paint.

        Two threads that run Python at once are slower than two that take turns.
        """
        return max((view.sent_at for view in self._views.values()), default=-inf) + patience

    def _picture_tasks(self, trainer: TrainerStatus) -> Iterator[Task]:
        views, quiet_at = self._views, max(self._asked_at, self._updated_at) + _QUIET
        is_dragging = self._clock() < self._asked_at + _DRAGGING
        is_behind = bool(trainer.pace and self.frames_allowed(trainer.pace))
        # While time is short, one other view is drawn for each picture of the first.
        has_had_turn = any(view.drawn_at >= self._updated_at for view in [*views.values()][1:])
        for place, (name, view) in enumerate(views.items()):
            if view.is_stale and not place:
                yield Task("draw", name)
            elif view.is_stale and not (has_had_turn and is_behind):
                rests = _DRAWING_REST * view.drawing_time, _PAINTING_REST * view.painting_time
                period = max(_OTHER_VIEW_PERIOD, *rests)
                period = _CURVES_PERIOD if name == "curves" and is_dragging else period
                due_at = min(quiet_at, view.drawn_at + period)
                # Until it is replayed, a solver's warm start has no curves, but only a dot.
                if view.drawing_time > _SLOW_VIEW or (name == "curves" and trainer.wants_replay):
                    due_at = max(due_at, self._asked_at + _QUIET)
                turn_at = self._asked_at + _DRAGGING if has_had_turn else -inf
                ready_at = max(due_at, view.sent_at + _PAINT_TIMEOUT, turn_at)
                yield Task("draw", name, ready_at, due_at)
        is_drawing = any(view.is_stale for view in views.values())
        if self._is_asked or self.wants_frame(trainer):
            due_at = self._updated_at + _FIRST_VIEW_PERIOD
            yield Task("update", "", max(due_at, self._painted_at(_PAINT_TIMEOUT)), due_at)
        elif self.needs_refining and not (trainer.is_training or is_drawing):
            yield Task("refine", "", quiet_at, quiet_at)

    def wants_frame(self, trainer: TrainerStatus) -> bool:
        """Whether training has had its share of the time, so that its progress should be shown."""
        is_waiting = not (trainer.is_training and self.frames_allowed(trainer.pace))
        return trainer.has_progress and (is_waiting or self._training_left(trainer) <= 0)

    def _training_left(self, trainer: TrainerStatus) -> float:
        """Its share of the time is a multiple of what its pictures took; less if it is watched."""
        pictures = self._picture_time
        share = 1.5 * pictures if trainer.pace else min(3 * pictures, 1 + pictures)
        return max(SLICE if trainer.is_live else _MANUAL_INTERVAL, share) - self._training_time

    def slice_length(self, trainer: TrainerStatus) -> float:
        left = self._training_left(trainer) if trainer.is_training else SLICE
        return min(_LONGEST_SLICE, max(SLICE, left))

    def frames_allowed(self, pace: float | None) -> float:
        late = min(_MOST_LATE, self._clock() - self._paced_until)
        return (late * pace + 1e-6) // 1 if pace else inf

    def gives_way(self, task: Task) -> bool:
        """Whether the task in hand should be cancelled for a newer request.

        Some drafts must be finished all the same, or a drag would show nothing.
        """
        if not self.is_draft and task.kind != "train":
            return True
        is_other_view = task.kind == "draw" and task.view != next(iter(self._views))
        return self._clock() - self._started_at > (_SLOW_VIEW if is_other_view else _PATIENCE)

    def is_too_detailed(self, task: Task) -> bool:
        """Whether the draft in hand is so slow that it should begin again at the least detail."""
        can_be_coarser = task.kind == "draw" and self.is_draft and self.detail > LEAST_DETAIL
        return can_be_coarser and self._clock() - self._started_at > _PATIENCE

    @contextmanager
    def running(self, task: Task) -> Iterator[None]:
        """Times the task. If it raises, as it does when cancelled, an update comes next."""
        started = self._started_at = self._clock()
        if task.kind in ("update", "refine"):
            self._begin_update(is_draft=task.kind == "update")
        try:
            yield
        except BaseException:
            self._is_urgent = True
            raise
        else:
            if task.kind == "draw":
                view = self._views[task.view]
                view.is_stale, view.sent_at = False, self._clock()
        finally:
            seconds = self._clock() - started
            if task.kind == "train":
                self._training_time += seconds
            else:
                self._picture_time += seconds
            if task.kind == "draw" and self.is_draft:
                view = self._views[task.view]
                view.drawn_at, view.drawing_time = started, seconds

    def _begin_update(self, *, is_draft: bool) -> None:
        self._is_asked = self._is_urgent = False
        self._training_time = self._picture_time = 0.0
        self.is_draft = is_draft
        if is_draft:
            self._updated_at = self._started_at
            self._adapt_detail()

    def _adapt_detail(self) -> None:
        slowest = max((view.drawing_time for view in self._views.values()), default=0.0)
        finer = min(1.0, self.detail / _DETAIL_STEP)
        if slowest > _time_for(self.detail):
            self.detail = max(LEAST_DETAIL, self.detail * _DETAIL_STEP)
        elif 0 < slowest < _time_for(finer) / 2:
            self.detail = finer


def _time_for(detail: float) -> float:
    """What a view's draft may take. Above fair detail, the frame rate matters more."""
    return 0.02 if detail <= _FAIR_DETAIL else 0.004
