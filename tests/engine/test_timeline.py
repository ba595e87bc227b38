from types import SimpleNamespace

import numpy as np

from kvis.engine.timeline import MOST_BYTES, MOST_FRAMES, MOST_READINGS, Timeline
from kvis.models.fitted import Score
from kvis.plots.readings import Reading


def filled(steps, nbytes=100):
    timeline, fitted = Timeline(), SimpleNamespace(model=SimpleNamespace(nbytes=nbytes))
    for step in steps:
        timeline.add(fitted, Reading(step, None, Score(1, 0), None))
    return timeline


def steps_of(moments):
    return [moment.step for moment in moments]


def test_a_long_training_is_bounded_and_no_stretch_of_it_is_lost():
    timeline = filled(range(5001))
    for moments, most in ((timeline.frames, MOST_FRAMES), (timeline.readings, MOST_READINGS)):
        steps = steps_of(moments)
        assert (len(steps), steps[0], steps[-1]) == (most, 0, 5000)
        assert np.diff(steps).max() < 4 * 5000 / most


def test_large_models_get_fewer_frames_and_the_curves_stay_whole():
    timeline = filled(range(100), nbytes=MOST_BYTES // 10)
    assert timeline.nbytes <= MOST_BYTES
    assert (len(timeline.frames), len(timeline.readings)) == (10, 100)


def test_the_first_and_last_frames_stay_whatever_their_size():
    assert steps_of(filled(range(9), nbytes=2 * MOST_BYTES).frames) == [0, 8]


def test_a_step_recorded_twice_is_one_frame():
    timeline = filled([0, 1, 1, 2])
    assert steps_of(timeline.frames) == steps_of(timeline.readings) == [0, 1, 2]
