"""The tasks. Data, problems and models each name theirs in `task`."""

from kvis.data.dataset import TaskName
from kvis.tasks.base import Task
from kvis.tasks.classification import Classification
from kvis.tasks.novelty import Novelty
from kvis.tasks.regression import Regression

TASKS: dict[TaskName, Task] = {
    task.name: task for task in (Classification(), Regression(), Novelty())
}
