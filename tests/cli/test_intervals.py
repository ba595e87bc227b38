"""A held-out accuracy comes with its interval."""

import numpy as np
import pytest
from scipy.stats import binomtest

from kvis.tasks.intervals import interval_text, wilson


@pytest.mark.parametrize(("right", "count"), [(113, 114), (0, 7), (40, 40), (1, 1), (512, 1000)])
def test_it_is_scipys_wilson_interval(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson(right / count, count), expected, atol=1e-12)


def test_its_text():
    assert interval_text(113 / 114, 114) == "95.2–99.8%"
    assert interval_text(0, 7) == "0.0–35.4%"


def test_the_command_gives_it_on_a_line_and_under_a_key_of_its_own(fit, kvis):
    report = fit("moons --holdout 0.25", C=0.01)
    low, high = binomtest(round(50 * report["test_accuracy"]), 50).proportion_ci(method="wilson")
    assert report["test_accuracy_interval"] == pytest.approx([low, high])
    lines = kvis("fit moons --holdout 0.25 --set C=0.01")[0]
    place = lines.index(f"Held-out accuracy     {report['test_accuracy']:.1%}")
    assert lines[place + 1] == f"95% interval          {100 * low:.1f}–{high:.1%}"
    assert not any("interval" in line for line in kvis("fit moons")[0])
