"""Training the network: learn each layer's filters, encode the images, and fit a linear SVM."""

import math
from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Result, Steps, relayed, within
from kvis.models.augmentation import augmented
from kvis.models.ckn.forward import Network
from kvis.models.ckn.head import GAP, MOST_ROUNDS, SWEEPS, Head, choosing_C, packed
from kvis.models.ckn.layer import Bank, gradient_bank
from kvis.models.ckn.learning import learning, sampling, whitened
from kvis.models.ckn.model import MEMO_BYTES, CknModel, Encoder
from kvis.models.ckn.settings import CknSettings
from kvis.models.ckn.supervised import FilterTraining
from kvis.models.contracts import Problem
from kvis.models.feature_cache import FeatureCache

MOST_BYTES = 5 << 29  # of features
FIRST_IMAGES = 1000  # the SVM starts on so many, and takes in three times as many after each round
_USUAL_C = 10.0  # for C=auto, until the filters are final
_COPIES, _COPY_SWEEPS = (1000, 20_000), 3  # the copies in one round, and the sweeps after it
_COPY_GAP = 1e-3  # other random copies would change the SVM by more than this leaves open
_GPU_WORK = 10**10
_CELLS = 1 << 21  # of copies' pixels and features at a time


class CknRun:
    """A step is one sweep of the SVM's descent; or, if labels train the filters, one batch."""

    def __init__(self, problem: Problem, settings: CknSettings, device: str = "auto") -> None:
        if problem.images is None:
            raise KvisError("A Convolutional Kernel Network takes images, not points or tables.")
        self._layouts = settings.layouts(problem.images.shape)
        count, width = len(problem.y), math.prod(self._layouts[-1].gives)
        if (room := MOST_BYTES // (2 * width) - count) < 0:
            raise KvisError(
                f"{width:,} features for each of {count:,} images take too much memory. "
                "Use fewer filters in the last layer, a smaller grid or fewer images."
            )
        self._copies = settings.copies_of(count, self._layouts)
        passes = count * (1 + 4 * settings.epochs * settings.is_supervised) + self._copies
        work = passes * sum(layout.cost for layout in self._layouts)
        self.device = choose_device(device, worth_a_gpu=work >= _GPU_WORK)
        self._features = np.empty((count + min(room, self._copies), width), np.int16)
        self._encoded = np.zeros(count, dtype=bool)
        self._memo = FeatureCache(MEMO_BYTES)
        self._encoder: Encoder | None = None
        self._training: FilterTraining | None = None
        self._head: Head | None = None
        self._set_problem(problem, settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Filters from patches alone, and their features, depend on neither C nor the labels."""
        old = self._problem
        if not (
            isinstance(settings, CknSettings)
            and replace(settings, C=self._settings.C) == self._settings
            and problem.images is not None
            and (problem.images.shape, problem.seed) == (self._layouts[0].takes, old.seed)
            and np.array_equal(problem.X, old.X)
        ):
            return False
        has_same_labels = np.array_equal(problem.y, old.y)
        if settings.is_supervised and not (has_same_labels and settings == self._settings):
            return False
        if not has_same_labels:
            self._head = None
        self._set_problem(problem, settings)
        return True

    def _set_problem(self, problem: Problem, settings: CknSettings) -> None:
        self._problem, self._settings, self._work = problem, settings, self._working()
        self.steps, self.phase = 0, "starting"
        self.ready = self.finished = self.converged = False

    def advance(self, until_step: int, deadline: float) -> None:
        while not self.finished and (self.steps < until_step or not self.ready):
            try:
                with memory_explained("fewer filters or smaller images"), device_lock(self.device):
                    next(self._work)
            except Exception:
                self._work = self._working()  # a generator that has raised cannot go on
                raise
            if perf_counter() > deadline:
                return

    def _working(self) -> Steps[None]:
        if self._encoder is None:
            banks = yield from self._layers()
            if self._settings.is_supervised:
                banks = yield from self._supervising(banks)
            self._encoder = Encoder(banks, self.device, self._memo)
        network = Network(self._encoder.banks, self.device)
        order = np.random.default_rng(self._problem.seed).permutation(len(self._encoded))
        count = FIRST_IMAGES
        head = yield from self._starting(network, order[:count])
        while count < len(order) / 1.5:
            if not self._encoded[order[count]]:  # or else it was encoded before an edit
                yield from self._encoding(network, order[:count])
                self.ready, self.phase = (
                    True,
                    f"fitting the SVM to {count:,} of {len(order):,} images",
                )
                yield from self._round(head, np.sort(order[:count]))
            count *= 3
        yield from self._encoding(network, order)
        self.ready, self.phase = True, "fitting the SVM"
        if self._copies:
            yield from self._augmenting(network, head)
        for _ in range(MOST_ROUNDS):
            if converged := (yield from self._round(head, np.arange(head.filled))):
                break
        self.steps += self._settings.is_supervised
        self.finished, self.converged, self.phase = True, converged, ""
        yield None

    def _layers(self) -> Steps[tuple[Bank, ...]]:
        settings, random = self._settings, np.random.default_rng(self._problem.seed)
        sigma = None if settings.sigma == "auto" else float(settings.sigma)
        X, banks = self._problem.X, list[Bank]()
        for number, layout in enumerate(self._layouts, 1):
            if layout.method == "gradient":
                banks.append(gradient_bank(layout))
                continue
            words, matrix = f"learning layer {number}'s filters", None
            drawing = sampling(X, banks, layout, settings.patches, random, self.device)
            patches = yield from self._reporting(words, within(drawing, 0, 0.2))
            if layout.on_pixels and settings.whiten == "on":
                patches, matrix = whitened(patches)
            fitting = within(learning(layout, patches, sigma, random), 0.2, 1)
            bank = yield from self._reporting(words, fitting)
            banks.append(replace(bank, patch_whitening=matrix))
        return tuple(banks)

    def _reporting(self, words: str, steps: Steps[Result]) -> Steps[Result]:
        def say(share: float | None) -> None:
            self.phase = f"{words}, {share:.0%}"

        return relayed(steps, say)

    def _supervising(self, banks: tuple[Bank, ...]) -> Steps[tuple[Bank, ...]]:
        """The filters that did best on the validation images."""
        settings = self._settings
        C = _USUAL_C if settings.C == "auto" else float(settings.C)
        training = FilterTraining(banks, self._problem, settings, C, self.device)

        def stepped() -> None:
            self.steps += self.ready
            self._training, self.ready = training, True
            epoch = min(len(training.losses), settings.epochs)
            self.phase = f"filter epoch {epoch} of {settings.epochs}"

        self.phase = "fitting the SVM"
        yield from training.training(self._features, stepped)
        return training.best_banks

    def _starting(self, network: Network, first: Array) -> Steps[Head]:
        """The SVM, warm if it can be. Which copies it kept depends on its path, so not with any."""
        yield from self._encoding(network, first)
        if self._settings.C == "auto":
            self.phase = "choosing C"
            C = yield from choosing_C(self._features[first], self._problem.y[first])
            # Copies add to an image's weight, but less than new images would.
            C = float(f"{C / math.sqrt(1 + self._copies / len(self._encoded)):.2g}")
        else:
            C = float(self._settings.C)
        if self._head is None or self._copies:
            self._head = Head(self._features, self._problem.y, C, self._problem.seed)
        self._head.change_C(C)
        return self._head

    def _encoding(self, network: Network, rows: Array) -> Steps[None]:
        new = rows[~self._encoded[rows]]
        for some in network.pieces(len(new)):
            self._features[new[some]] = packed(network.features(self._problem.X[new[some]]))
            self._encoded[new[some]] = True
            self.phase = f"encoding images, {self._encoded.mean():.0%}"
            yield None

    def _augmenting(self, network: Network, head: Head) -> Steps[None]:
        """Virtual support vectors (DeCoste and Schölkopf, 2002), added in rounds."""
        X, random = self._problem.X, np.random.default_rng([self._problem.seed, 2])
        yield from self._round(head, np.arange(len(X)))
        made = 0
        while made < self._copies:
            yield from head.measuring(np.arange(head.filled))
            near = head.near_margin()
            count = min(int(np.clip(len(near), *_COPIES)), self._copies - made)
            queue = np.resize(random.permutation(near), count)
            for some in blocks(count, max(X.shape[1], self._features.shape[1]), _CELLS):
                images = X[queue[some]].reshape(-1, *self._layouts[0].takes)
                copies, found = augmented(images, self._settings.augment, random), []
                for piece in network.pieces(len(copies)):
                    found.append(packed(network.features(copies[piece])))
                    yield None
                head.offer(np.vstack(found), queue[some])
                made += len(copies)
                self.phase = f"augmenting, {made / self._copies:.0%}"
            yield from self._sweeping(head, _COPY_SWEEPS)
        self.phase = "fitting the SVM"

    def _round(self, head: Head, rows: Array) -> Steps[bool]:
        """True if these rows were solved already."""
        if (yield from head.measuring(rows, within=_COPY_GAP if self._copies else GAP)):
            return True
        yield from self._sweeping(head, SWEEPS)
        return False

    def _sweeping(self, head: Head, sweeps: int) -> Steps[None]:
        for _ in range(sweeps):
            yield from head.sweeping()
            self.steps += not self._settings.is_supervised
            yield None

    @property
    def warnings(self) -> tuple[str, ...]:
        found = []
        if self.finished and not self.converged:
            found.append(
                f"The solver did not converge in {MOST_ROUNDS * SWEEPS:,} iterations. Lower C."
            )
        if self.finished and self._training and not self._training.best_epoch:
            found.append(
                "No epoch did better on the validation images than the first filters, so those "
                "were kept. Try a lower rate, or more images."
            )
        return tuple(found)

    def freeze(self) -> CknModel:
        """With labels training the filters, the last SVM shows only once it is solved."""
        head, training = self._head, self._training
        if training and not self.finished:
            return self._on_its_way(training)
        assert self._encoder
        assert head
        supporting = head.supporting()
        support = np.flatnonzero(supporting.any(axis=1))
        return CknModel(
            self._encoder,
            labels=head.labels,
            weights=head.weights.astype(np.float32),
            biases=head.biases.copy(),
            dual=None if training else head.objective,
            support_keys=self._problem.keys[support],
            supporting=supporting[support].T,
            chosen_C=head.C if self._settings.C == "auto" else None,
            best_epoch=training.best_epoch if training else None,
        )

    def _on_its_way(self, training: FilterTraining) -> CknModel:
        """Its plane comes from descent, and so has no support vectors."""
        labels = np.unique(self._problem.y)
        return CknModel(
            Encoder(training.banks, self.device, self._memo),
            labels=labels,
            weights=training.plane[:, :-1].astype(np.float32),
            biases=training.plane[:, -1].copy(),
            dual=None,
            support_keys=self._problem.keys[:0],
            supporting=np.zeros((len(labels), 0), dtype=bool),
        )
