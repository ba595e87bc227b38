"""What the window's benchmark counts, on made-up frames whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.benchmarks.outside.dragging import SWEEP, back_and_forth, lag
from tests.benchmarks.outside.screen import HEIGHT, WIDTH, Region


def test_masked_changes_and_half_copied_frames_are_not_pictures():
    pixels = np.zeros((HEIGHT, WIDTH), np.uint32)
    region = Region(SimpleNamespace(pixels=pixels.ravel()), (0, 0, 200, 200), [(50, 50, 99, 99)])
    pixels[50:100, 50:100] = pixels[200:] = 1
    region.look(1)
    region.look(2)
    pixels[:100] = 2
    region.look(3)
    pixels[:200] = 2
    for now in 4, 5, 6:
        region.look(now)
    assert region.times == [4]


@pytest.mark.parametrize(("latency", "period"), [(0.02, 0.017), (0.12, 0.07), (0.4, 0.13)])
def test_the_lag_is_the_latency_and_half_the_time_between_frames(latency, period):
    """A move waits half a period, on average, for the next frame to take it in."""
    sampled = np.arange(0, 30, period)
    places = np.array([*map(back_and_forth(0, 1, SWEEP), sampled)])
    for progress in 5 + places**3, places + 0.1 * np.sin(20 * places):  # it need not even rise
        found = lag(sampled + latency, progress)
        assert found == pytest.approx(latency + period / 2, abs=period / 5)
