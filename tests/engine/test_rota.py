from kvis.engine.rota import Rota
from kvis.plots.marks import Charts

NAMES = "input", "lift", "curves"


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def taking(self, seconds):
        def draw():
            self.now += seconds
            return Charts()

        return draw


def test_a_slow_picture_rests_longer_than_a_quick_one_and_the_input_space_never():
    clock = Clock()
    rota = Rota(clock)
    rota.draw("input", clock.taking(10))
    lift = rota.draw("lift", clock.taking(10))
    rota.draw("curves", clock.taking(1))
    assert set(rota.resting(NAMES)) == {"lift", "curves"}
    clock.now += 10
    assert rota.resting(NAMES) == {"lift": lift}
    clock.now += 100
    assert rota.resting(NAMES) == {}


def test_nothing_rests_for_an_input_space_that_is_not_on_show():
    clock = Clock()
    rota = Rota(clock)
    rota.draw("lift", clock.taking(10))
    assert rota.resting(("lift",)) == {}
    assert rota.resting(("input",)) == {}
