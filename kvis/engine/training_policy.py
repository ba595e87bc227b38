"""How training is run and recorded for each kind of data."""

from collections.abc import Callable
from dataclasses import dataclass

from kvis.data.dataset import DataKind


@dataclass(frozen=True)
class TrainingPolicy:
    # Live training follows every edit. Manual training is too slow for that: changes wait for
    # Train, and the last model stays on show until the new one is ready.
    is_live: bool
    # Steps from a frame of the timeline to the next, given the step and whether it is a solver's.
    frame_gap: Callable[[int, bool], int]
    steps_per_press: int = 1  # of the Step button
    sample: int = 1000  # curves and drafts are scored on at most this many rows; 0 for no scores
    draft_detail: float | None = None  # None to adapt it to the time that drafts take


POLICIES: dict[DataKind, TrainingPolicy] = {
    # A network gets a frame for each epoch. A solver does most in its first iterations.
    "points": TrainingPolicy(True, lambda step, is_solver: 1 + (step // 12 if is_solver else 0)),
    # Scoring a frame costs as much as many batches.
    "images": TrainingPolicy(False, lambda step, _: 1 + step // 2, sample=400, draft_detail=0.5),
    "games": TrainingPolicy(
        False, lambda step, _: max(250, step // 12), steps_per_press=500, sample=0, draft_detail=1.0
    ),
}
