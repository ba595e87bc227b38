"""The worker's work, without its thread: it takes messages, does tasks and makes snapshots."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from kvis.core.devices import SMALL_BYTES, one_blas_thread
from kvis.core.errors import explain
from kvis.core.steps import Cancelled, cancellable
from kvis.engine.cautions import given_warnings
from kvis.engine.messages import Command, Message, Painted, Request, Snapshot, ViewResult
from kvis.engine.results import game_rows, result_rows
from kvis.engine.scheduler import LEAST_DETAIL, SLICE, Clock, Scheduler, Task
from kvis.engine.trainer import Trainer
from kvis.engine.training import FOREVER, is_sampled
from kvis.models.dqn.policy import Policy
from kvis.models.fitted import Score
from kvis.models.svm.separation import Inseparable
from kvis.plots import plots_for
from kvis.plots.context import PlotContext
from kvis.plots.text import UNTRAINED

NO_MODEL = "There is no model. The message says why."


class Engine:
    """One piece of work, such as a project or a lesson's step, with its training."""

    def __init__(self, request: Request, clock: Clock = perf_counter) -> None:
        self.latest = Snapshot(0, request.experiment)
        self._clock, self._scheduler = clock, Scheduler(clock)
        self.trainer = Trainer(request.experiment, request.device)
        self._request: Request | None = None  # that the trainer has adopted
        self._newer: Request | None = None
        self._number = 0
        self._context: PlotContext | None = None  # that the stale views are to be drawn from
        self._shown = request  # that the context was made for
        self._memory: dict[str, Any] = {}
        self._failure = ""  # of the training, in words
        self._is_inseparable = False  # whether that failure is a hard margin that does not exist
        self._trouble: list[str] = []  # of the model, as opposed to a view
        self._is_changed = False  # by a request or a command since the last update
        self._needs_slice = False
        self.take(0, [request])

    def take(self, number: int, messages: Iterable[Message]) -> None:
        """`number` counts the requests and commands so far; snapshots carry it back."""
        self._number = number
        for message in messages:
            if isinstance(message, Painted):
                self._scheduler.note_painted(message.view, message.seconds)
                continue
            self._is_changed = True
            self._scheduler.note_request(is_urgent=is_urgent(message))
            if isinstance(message, Request):
                self._newer = message  # adopted at the next update, when it may be replaced again
            else:
                self._obey(message)

    def _obey(self, command: Command) -> None:
        self._adopt()
        frame, self._needs_slice = self.trainer.frame, True
        if command.action not in ("pause", "seek"):
            self._failure = ""
        with self._guarded(), cancellable(None):
            self.trainer.obey(command)
        # The next update may take long with a large model, and Pause must show at once.
        is_same = self.trainer.frame is frame and self.trainer.experiment is self.latest.experiment
        if command.action in ("pause", "play") and is_same and not self._newer:
            self._publish_progress()

    def _adopt(self) -> None:
        old, request, self._newer = self._request, self._newer, None
        if request is None:
            return
        self._request, experiment = request, request.experiment
        if old and old.experiment is experiment and old.device == request.device:
            return
        if not (old and experiment.follows(old.experiment)):
            self._memory, self._failure = {}, ""
        if experiment.trained and not (old and experiment.trains_as(old.experiment)):
            alignment = experiment.trained.alignment
            self._memory = {"lift": alignment} if alignment else {}
        if experiment.policy.is_live:
            self._failure, self._needs_slice = "", True
        with self._guarded(), cancellable(None):
            self.trainer.adopt(experiment, request.device)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.trainer.fail()
            self._failure, self._is_changed = explain(error), True
            self._is_inseparable = isinstance(error, Inseparable)
            hidden = self._request.viewpoint.hidden if self._request else ()
            if isinstance(error, Inseparable) and "kernel" in hidden:
                self._failure = error.without_kernel or self._failure
            self._scheduler.note_request()

    @property
    def wait(self) -> float | None:
        """Seconds until there is work; None if there is none before the next message."""
        task = self._scheduler.next_task(self.trainer.status)
        return max(0.0, task.ready_at - self._clock()) if task else None

    def work(self, inbox: Callable[[], Iterable[Message | None]] = tuple) -> None:
        """Do one task, if one is ready. `inbox` gives the messages that have come meanwhile."""
        task = self._scheduler.next_task(self.trainer.status)
        if task is None or task.ready_at > self._clock():
            return
        wants_frame = self._scheduler.wants_frame(self.trainer.status)
        must_stop, fitted = partial(self._must_stop, task, inbox), self.latest.fitted
        is_small = bool(fitted and fitted.model.nbytes <= SMALL_BYTES and task.kind != "train")
        try:
            with self._scheduler.running(task), cancellable(must_stop), one_blas_thread(is_small):
                if task.kind == "train":
                    self._train()
                elif task.kind == "draw":
                    self._draw(task.view)
                else:
                    self._update(wants_frame=wants_frame)
        except Cancelled:
            self._is_changed = True
        if self.wait is None:
            self._publish(settled=True)

    def _must_stop(self, task: Task, inbox: Callable[[], Iterable[Message | None]]) -> bool:
        scheduler = self._scheduler
        if self.trainer.experiment.policy.draft_detail is None and scheduler.is_too_detailed(task):
            scheduler.detail = LEAST_DETAIL
            return True
        news = [message for message in inbox() if not isinstance(message, Painted)]
        return any(map(is_urgent, news)) or (bool(news) and scheduler.gives_way(task))

    def _train(self) -> None:
        scheduler, status = self._scheduler, self.trainer.status
        with self._guarded():
            if status.is_training:
                self._train_for(scheduler.slice_length(status))
            elif self.trainer.replay(SLICE):
                scheduler.needs_refining = True  # a draft of the same answer would only flicker
        if not status.is_live and self.trainer.status.is_training and not self._newer:
            self._publish_progress()

    def _train_for(self, seconds: float) -> None:
        pace = self.trainer.status.pace
        count = self.trainer.train(seconds, max(1, self._scheduler.frames_allowed(pace)))
        self._scheduler.note_frames(count, pace)

    def _update(self, *, wants_frame: bool) -> None:
        self._adopt()
        trainer, scheduler, frame = self.trainer, self._scheduler, self.trainer.frame
        with self._guarded():
            needs_slice, self._needs_slice = self._needs_slice, False
            if needs_slice and trainer.status.is_live and trainer.status.is_training:
                self._train_for(SLICE)
            # In manual training a new frame is dear, so a click on an image does not bring one.
            if wants_frame or trainer.status.is_live or not trainer.status.is_training:
                trainer.show()
        if scheduler.is_draft and not self._is_changed and trainer.frame is frame:
            self._publish_progress()
            return
        self._is_changed = scheduler.needs_refining = False
        assert self._request
        self._shown = self._request
        self._context = self._new_context()
        self._publish_figures()

    def _new_context(self) -> PlotContext | None:
        """None if the last pictures should stay, dimmed: there is no model to replace them."""
        request, trainer, scheduler = self._shown, self.trainer, self._scheduler
        experiment, policy, status = request.experiment, request.experiment.policy, trainer.status
        # A hard margin that does not exist is an answer, so the points are drawn without a model.
        has_failed = self._failure and not self._is_inseparable
        # The first fit of the user's model may take long, and there are no pictures to keep.
        waits = status.is_training and not (experiment.model.is_foreign and not self.latest.results)
        if policy.is_live and trainer.frame is None and (has_failed or waits):
            return None
        idle_hint = "Training…" if status.is_training else UNTRAINED
        if policy.is_live:
            idle_hint = "" if trainer.frame else NO_MODEL if self._failure else idle_hint
        context = experiment.context(
            trainer.frame.fitted if trainer.frame else None,
            views=request.plots,
            findings=request.findings,
            viewpoint=request.viewpoint,
            curves=trainer.curves,
            memory=self._memory,
        )
        context = replace(context, hint=context.hint or idle_hint)
        if trainer.training and not policy.is_live and policy.sample:
            context = context.unless_seen(trainer.training.seen)
        if scheduler.is_draft:
            is_scored = not policy.is_live and context.prediction_cache.known.all()
            most = policy.sample if policy.sample and not is_scored else FOREVER
            detail = policy.draft_detail or scheduler.detail
            context = replace(context, detail=detail, most_examined=most)
            scheduler.needs_refining = detail < 1 or is_sampled(context.held_out, most)
        return request.pin.beside(context) if request.pin and policy.is_live else context

    def _publish_figures(self) -> None:
        request, context, training = self._shown, self._context, self.trainer.training
        failure = [self._failure] if self._failure else []
        self._trouble = [*(training.warnings if training else ()), *failure]
        self._trouble += given_warnings(context) if context else ()
        names = [plot.name for plot in plots_for(request.experiment.data.form)]
        names = [name for name in names if name in request.plots]
        results = {name: r for name, r in self.latest.results.items() if name in names}
        if context is None and failure:
            results = dict.fromkeys(names, ViewResult(request, None))
        progress, other_size = self.trainer.progress, self.trainer.other_size
        snapshot = Snapshot(self._number, request.experiment, progress, other_size=other_size)
        if context:
            snapshot = replace(snapshot, context=context.afresh())
        if context and context.fitted and training:
            has_seen = not request.experiment.policy.is_live and request.experiment.policy.sample
            snapshot = replace(
                snapshot,
                settings=training.experiment.model,
                seen=training.seen if has_seen else None,
                frames=tuple(training.timeline.frames),
            )
            try:
                snapshot = self._with_figures(snapshot, context)
            except Exception as error:
                self._trouble.append(explain(error))
        self._scheduler.note_update(tuple(names) if context else ())
        self._publish(replace(snapshot, results=results))

    def _with_figures(self, snapshot: Snapshot, context: PlotContext) -> Snapshot:
        fitted, experiment, curves = context.fitted, snapshot.experiment, context.curves
        assert fitted
        snapshot = replace(snapshot, fitted=fitted, facts=(*fitted.model.facts(), *fitted.remarks))
        if isinstance(fitted.model, Policy):
            return replace(snapshot, rows=tuple(game_rows(fitted.model)))
        parts = ~context.held_out, context.held_out
        training: Score | None
        # Images may have changed since the last reading was taken; points have not. A reading
        # is taken at the model's own threshold.
        is_read = experiment.policy.is_live and curves.now is None and not fitted.threshold
        if self._scheduler.is_draft and is_read:
            training, held_out = curves.readings[-1].training, curves.readings[-1].held_out
        else:
            training, held_out = context.score(parts[0]), context.score(parts[1])
        baseline = experiment.shown_baseline if training else None
        if training:
            rows = result_rows(fitted, training, held_out, baseline, snapshot.facts)
            snapshot = replace(snapshot, rows=tuple(rows))
        pinned = context.pinned
        if pinned and pinned.fitted and not pinned.lagging and (own := pinned.score(parts[0])):
            rows = result_rows(pinned.fitted, own, pinned.score(parts[1]), baseline)
            snapshot = replace(snapshot, pinned_rows=tuple(rows))
        sampled = is_sampled(context.held_out, context.most_examined)
        return replace(snapshot, training=training, held_out=held_out, sampled=sampled)

    def _draw(self, name: str) -> None:
        request, context, latest = self._shown, self._context, self.latest
        assert context
        plot = next(plot for plot in plots_for(context.data.form) if plot.name == name)
        try:
            result = ViewResult(request, plot.draw(context), settings=latest.settings)
        except Exception as error:
            result = ViewResult(request, None, explain(error))
        # The context is copied again because a plot may have added to its memory.
        results = {**latest.results, name: result}
        self.latest = replace(latest, results=results, context=context.afresh())
        if self._all_trouble(self.latest) != latest.trouble:
            self._publish()

    def _all_trouble(self, snapshot: Snapshot) -> str:
        sentences = *self._trouble, *(result.trouble for result in snapshot.results.values())
        return " ".join(filter(None, dict.fromkeys(sentences)))

    def _publish_progress(self) -> None:
        latest, progress = self.latest, self.trainer.progress
        if (latest.number, latest.progress) != (self._number, progress):
            self._publish(replace(latest, number=self._number, progress=progress))

    def _publish(self, snapshot: Snapshot | None = None, *, settled: bool = False) -> None:
        snapshot, version = snapshot or self.latest, self.latest.version + 1
        trouble = self._all_trouble(snapshot)
        self.latest = replace(snapshot, version=version, trouble=trouble, settled=settled)


def is_urgent(message: Message | None) -> bool:
    """Whether it cancels the task in hand at once. None stands for Quit, or for other work."""
    return message is None or (isinstance(message, Command) and message.action != "seek")
