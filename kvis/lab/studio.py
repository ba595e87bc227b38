"""The worker's work, without its thread: follow requests, train in slices, make snapshots."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

from kvis.core.arrays import Array
from kvis.core.errors import explain
from kvis.lab.image_player import ImagePlayer
from kvis.lab.player import Player
from kvis.lab.snapshot import Request, Snapshot
from kvis.lab.training import CURVE_SAMPLE, FOREVER, curve_sample
from kvis.models.fitted import Score
from kvis.models.svm.separation import Inseparable
from kvis.plots import plots_for
from kvis.plots.images.common import UNTRAINED
from kvis.plots.subject import Curves, Subject
from kvis.plots.text import caption

Command = Callable[[Player], None]

NO_MODEL = "There is no model. The message says why."
_DRAFT_TIME = 0.03  # seconds; slower drafts get coarser grids
_LEAST_DETAIL = 0.2
_REST = 0.12  # seconds without news before a draft is redone in full
_PATIENCE = 0.4  # seconds that a newer request waits for the last one's first picture


class Superseded(Exception):
    """A newer request is waiting, so slow finishing work gives way."""


class Studio:
    def __init__(self, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called during slow finishing work, and may raise Superseded."""
        self._pause = pause
        self._player = Player()
        self._request: Request | None = None
        self._number = 0
        self._failure, self._is_hopeless = "", False
        self._memory: dict[str, Any] = {}
        self._detail = 0.7
        self._last: Snapshot | None = None
        self._owed = False  # a snapshot, for the last request or slice
        self._finish_at: float | None = None

    def take(self, number: int, request: Request | None, commands: list[Command]) -> None:
        self._number = number
        self._last = None if request or commands else self._last
        if request:
            old, new = self._request and self._request.experiment, request.experiment
            same_model = new.is_images or (old and type(old.model) is type(new.model))
            if not (old and old.data.origin == new.data.origin and same_model):
                self._memory, self._failure = {}, ""
            if new.is_images != isinstance(self._player, ImagePlayer):
                self._player = ImagePlayer() if new.is_images else Player()
            if new.trained and new is not old:
                self._memory = {"lift": new.trained.alignment} if new.trained.alignment else {}
            self._request = request
            self._attempt(lambda player: player.adopt(new, request.device))
        for command in commands:
            self._failure = "" if self._is_images else self._failure
            self._attempt(command)
        self._owed = self._request is not None

    @property
    def wait(self) -> float | None:
        """Seconds until there is work; None if there will be none."""
        if self._owed:
            return 0.0
        finish = None if self._finish_at is None else max(0.0, self._finish_at - perf_counter())
        return min((w for w in (self._player.wait, finish) if w is not None), default=None)

    def work(self) -> Snapshot | None:
        if self._finish_at is not None and perf_counter() >= self._finish_at and not self._owed:
            self._finish_at = None
            try:
                return self._snapshot(draft=False)
            except Superseded:
                return None
        if not self._train() or not self._owed:
            return None
        self._owed, started = False, perf_counter()
        progress, frame = self._player.progress, self._player.frame
        last, is_running = self._last, progress.state == "training"
        if self._is_images and last and is_running and last.fitted is (frame and frame.fitted):
            self._last = replace(last, progress=progress)
            return None if progress == last.progress else self._last
        snapshot = self._last = self._snapshot(draft=True)
        rough = self._is_images or self._detail < 1 or snapshot.sampled
        resting = snapshot.progress.state != "training"
        self._finish_at = perf_counter() + _REST if rough and resting else None
        self._adapt(perf_counter() - started)
        return replace(snapshot, settled=snapshot.settled and not rough)

    @property
    def _is_images(self) -> bool:
        return isinstance(self._player, ImagePlayer)

    def _train(self) -> bool:
        """One slice, or more to catch up with an edit: else a drag could outrun every picture."""
        deadline = perf_counter() + _PATIENCE
        while perf_counter() < deadline:
            if self._attempt(lambda player: player.work()):
                self._owed = True
            if self._player.caught_up:
                return True
        return False

    def _adapt(self, seconds: float) -> None:
        if seconds > _DRAFT_TIME:
            self._detail = max(_LEAST_DETAIL, self._detail * 0.85)
        elif seconds < _DRAFT_TIME / 2:
            self._detail = min(1.0, self._detail / 0.85)

    def _attempt(self, action: Callable[[Player], object]) -> object:
        try:
            return action(self._player)
        except Exception as error:
            self._player.fail()
            self._failure, self._owed = explain(error), True
            self._is_hopeless = isinstance(error, Inseparable)
            return None

    def _snapshot(self, draft: bool) -> Snapshot:
        assert self._request
        request, player = self._request, self._player
        experiment, frame = request.experiment, player.frame
        snapshot = Snapshot(self._number, experiment, player.progress, settled=player.wait is None)
        has_failed = player.training is None and not experiment.obstacle and not self._is_images
        if has_failed and not self._is_hopeless:  # the last pictures stay, dimmed
            return replace(snapshot, trouble=self._failure)

        subject = experiment.subject(
            frame.fitted if frame else None,
            views=request.plots,
            findings=request.findings,
            viewpoint=request.viewpoint,
            curves=self._curves(),
            detail=self._detail if draft else 1.0,
            pause=None if draft else self._pause,
            memory=self._memory,
            most_examined=CURVE_SAMPLE if draft else FOREVER,
        )
        if self._is_images:
            subject = self._of_images(subject, draft)
        elif has_failed:
            subject = replace(subject, hint=NO_MODEL)
        if request.pin and not self._is_images:
            subject = request.pin.beside(subject)
        pictures, trouble = {}, list(player.training.run.warnings if player.training else ())
        trouble += [self._failure] if has_failed or (self._is_images and self._failure) else []
        with _noting(trouble):
            snapshot = self._scored(snapshot, subject, draft)
        for plot in plots_for(self._is_images):
            if plot.name in request.plots:
                with _noting(trouble):
                    pictures[plot.name] = plot.draw(subject)
        return replace(
            snapshot,
            pictures=pictures,
            trouble=" ".join(dict.fromkeys(trouble)),
            subject=subject.afresh(),
            seen=player.training.seen if player.training and self._is_images else None,
            settings=player.training.experiment.model if player.training else None,
            frames=tuple(player.training.timeline.frames if player.training else ()),
        )

    def _of_images(self, subject: Subject, draft: bool) -> Subject:
        assert self._request
        training = self._player.training
        rough = draft and not subject.recall.known.all()
        return replace(
            subject.unless_seen(training.seen) if training else subject,
            hint=subject.hint or ("Training…" if self._player.wait == 0 else UNTRAINED),
            detail=0.5 if draft else 1.0,
            most_examined=curve_sample(self._request.experiment) if rough else FOREVER,
        )

    def _scored(self, snapshot: Snapshot, subject: Subject, draft: bool) -> Snapshot:
        if subject.fitted is None or self._player.training is None:
            return snapshot
        parts = ~subject.held_out, subject.held_out
        if (pinned := subject.pinned) and pinned.fitted and not pinned.lagging:
            own = pinned.score(parts[0])
            assert own
            snapshot = replace(snapshot, pinned=(pinned.fitted, own, pinned.score(parts[1])))
        scores: tuple[Score | None, ...]
        if draft and subject.curves.now is None and not self._is_images:
            reading = self._player.training.timeline.readings[-1]
            scores = reading.training, reading.held_out
        else:
            scores = tuple(map(subject.score, parts))
        sampled = _is_sampled(subject.held_out, subject.most_examined)
        return replace(
            snapshot, fitted=subject.fitted, training=scores[0], held_out=scores[1], sampled=sampled
        )

    def _curves(self) -> Curves:
        training, progress = self._player.training, self._player.progress
        if training is None:
            return Curves()
        model, held_out = training.experiment.model, training.experiment.held_out
        most = curve_sample(training.experiment)
        note = caption(
            "warm start, since the last edit" if training.warm and model.is_solver else "",
            f"on samples of {most:,}" + (" images" if self._is_images else " points")
            if _is_sampled(held_out, most)
            else "",
        )
        now = progress.step if progress.frame < progress.frames - 1 else None
        return Curves(tuple(training.timeline.readings), model.step_name, now, note)


@contextmanager
def _noting(trouble: list[str]) -> Iterator[None]:
    try:
        yield
    except Superseded:
        raise
    except Exception as error:
        trouble.append(explain(error))


def _is_sampled(held_out: Array, most: int) -> bool:
    return bool(max(held_out.sum(), (~held_out).sum()) > most)
