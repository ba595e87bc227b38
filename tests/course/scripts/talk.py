"""The steps that the talk does not take over from a lesson with their claims."""

from tests.course.scripts.hybrids import beats_pixels, mixes
from tests.course.scripts.networks import pools, shapes


def talk__stages(s):
    pools(s)
    s.says("three such stages", [shape[-1] for shape in shapes(s)[1:6:2]] == [14, 7, 3])


def talk__ckn_result(s):
    s.says("over 93%", s.accuracy > 0.93)
    beats_pixels(s)


def talk__fried(s):
    mixes(s, "the fast Hadamard transform")
