"""Checks of the answer that a task accepts, for the tasks that take a number or a choice."""


def number_is(s, truth):
    """The task's number is the true one, well within what it lets a student be off by."""
    task = s.lessons.step.task
    assert abs(task.number - truth) <= task.within / 2 + 1e-9, f"{s.lessons.step.title}: {truth}"


def choices_are(s, *truths):
    """Whether each choice is true, in their order. Only the right one may be."""
    task = s.lessons.step.task
    wanted = [place == task.right for place in range(len(task.choices))]
    assert [bool(truth) for truth in truths] == wanted, s.lessons.step.title
