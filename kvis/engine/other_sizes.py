"""The models that were trained on the current images before they were resized."""

from dataclasses import replace

from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment
from kvis.engine.trained import Trained
from kvis.engine.training import Training


class OtherSizes:
    """A model takes images of one framing only, so each framing keeps its last one."""

    def __init__(self) -> None:
        self._models: dict[Framing, Trained] = {}

    @property
    def last(self) -> Trained | None:
        return next(reversed(self._models.values()), None)

    def follow(self, old: Experiment, new: Experiment, shown: Training | None) -> Trained | None:
        """Follow an edit. If it resized the images, returns the model of their new size."""
        then, now, found = old.data, new.data, None
        if not (isinstance(then, ImageSet) and isinstance(now, ImageSet)):
            self._models = {}
        elif now.is_resized(then) and now.classes == then.classes:
            if shown and shown.has_model:
                shown.retire()
                trained = replace(shown.trained(), settings=shown.experiment.model, seen=shown.seen)
                self._models[then.framing] = replace(trained, framing=then.framing)
            found = self._models.pop(now.framing, None)
        elif not new.follows(old):
            self._models = {}
        # The last class may have been deleted.
        self._models = {k: m for k, m in self._models.items() if m.fitted.suits(now.classes)}
        if new.other_size and new.other_size.framing:
            self._models.setdefault(new.other_size.framing, new.other_size)
        return found and replace(found, framing=None)
