"""The fixed numbers of a training, and what happens when."""

from dataclasses import dataclass

WARM_UP = 500  # moves in the memory before replay starts
LAST_RATE = 0.1  # of the first
ADAM_EPSILON = 1e-4  # with the usual 1e-8, many hidden units fall silent for good
READINGS = 100  # for the curves
CHECKS, CHECK_EPISODES = 20, 30


@dataclass(frozen=True)
class Schedule:
    first_step: int
    length: int

    def share_done(self, step: int) -> float:
        return (step - self.first_step) / self.length

    def rate_share(self, step: int) -> float:
        """Of the learning rate, which falls in a straight line."""
        return 1 - (1 - LAST_RATE) * self.share_done(step)

    def is_due(self, step: int, times: int) -> bool:
        """True at that many evenly spaced steps, the last among them."""
        return (step - self.first_step) * times % self.length < times
