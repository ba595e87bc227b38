"""The settings of the Convolutional Kernel Network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, Widths, setting
from kvis.data.dataset import TaskName
from kvis.data.images.appearance import are_photographs, may_be_mirrored
from kvis.data.images.batch import Shape
from kvis.models.augmentation import AUGMENTATIONS
from kvis.models.ckn.layer import ANGLES, Layout, Method
from kvis.models.contracts import Classifier, Problem
from kvis.models.settings import ModelSettings, Run

MOST_CELLS = 1 << 25  # in one layer, for one image
_FIRST_SIDE = 14  # of the first layer's maps, if its pooling is left to the image's size
_COPIES_EACH, _COPY_WORK = 20, 7e11  # with copies=auto: for each image, and multiplications in all
_PIXELS = {"input": "patch", "patch": 5}
_FULL = {"filters": (400,), "patches": 100_000}


@dataclass(frozen=True)
class CknSettings(ModelSettings):
    name = "ckn"
    title = "Convolutional Kernel Network"
    takes = ("images",)
    presets: ClassVar = {
        "quick": {},
        "photos": dict(_PIXELS, whiten="on", filters=(256,), sigma=0.6, C="auto", augment="photo"),
        "supervised": dict(_PIXELS, filters=(16, 32), patches=5000, epochs=10),
        "full": _FULL,
        "best": dict(_FULL, grid=5, augment="elastic", copies=300_000),
    }

    preset: str = setting(
        "quick",
        Choice(
            {
                "quick": "Quick",
                "photos": "Photographs",
                "supervised": "Supervised",
                "full": "Full",
                "best": "Best",
            }
        ),
        "Preset",
        "Sets all the others: Quick learns within seconds, Supervised trains the filters with "
        "labels, Full suits many digits, and Best also learns from bent copies of them.",
    )
    input: str = setting(
        "gradient",
        Choice({"gradient": "Gradient map", "patch": "Patch map"}),
        "Input",
        "The first learned layer sees the directions of edges, or the pixels with their colours.",
    )
    method: str = setting(
        "nystrom",
        Choice({"nystrom": "Nyström (2016)", "gaussian": "Gaussian approximation (2014)"}),
        "Method",
        "How a layer's filters are found, without labels, to approximate the patch kernel.",
        rare=True,
    )
    filters: tuple[int, ...] = setting(
        (128,),
        Widths(most_layers=4, most_units=1024),
        "Filters",
        "The number of filters in each learned layer; more come closer to the exact kernel.",
    )
    C: float | str = setting(
        10.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True, words=("auto",)),
        "C",
        "The price of an image inside the margin: a larger C fits the images more tightly. "
        "With auto it is chosen by leave-one-out validation.",
    )
    patch: int = setting(
        3,
        Number(2, 9, slider=(2, 9), whole=True),
        "Patch",
        "The side of the patches that each learned layer compares.",
        rare=True,
    )
    sigma: float | str = setting(
        "auto",
        Number(0.2, 10, slider=(0.2, 2), log=True, words=("auto",)),
        "Tolerance δ",
        "How unlike two patches may be and still match; auto is 0.5 for Nyström, and else the "
        "distance within which a tenth of all pairs lie.",
        rare=True,
    )
    pooling: int | str = setting(
        "auto",
        Number(1, 64, whole=True, words=("auto",)),
        "First pooling",
        "How much the first of several layers shrinks its maps; auto brings them near 14×14.",
        rare=True,
    )
    grid: int = setting(
        4,
        Number(1, 32, slider=(1, 12), whole=True),
        "Last map",
        "The last layer pools down to at most this many rows and columns; fewer tolerate shifts.",
        rare=True,
    )
    patches: int = setting(
        20_000,
        Number(100, 10**6, slider=(1000, 300_000), log=True, whole=True),
        "Patches",
        "How many random patches each layer learns from.",
        rare=True,
    )
    whiten: str = setting(
        "off",
        Choice({"off": "Off", "on": "On"}),
        "Whiten",
        "Evens out the directions in which patches of pixels vary, which brings out fine edges.",
        rare=True,
    )
    epochs: int = setting(
        0,
        Number(0, 10**4, slider=(0, 50), whole=True),
        "Filter epochs",
        "Passes over the images in which the labels train the filters; with 0 only the SVM learns "
        "from labels.",
    )
    learning_rate: float = setting(
        0.1,
        Number(0, 1, slider=(3e-3, 1), log=True),
        "Rate",
        "About the largest angle, in radians, by which one batch turns a filter.",
        rare=True,
    )
    augment: str = setting(
        "none",
        AUGMENTATIONS,
        "Augment",
        "Also learns from copies of the images that are changed at random; mirroring does not "
        "suit digits or letters.",
    )
    copies: int | str = setting(
        "auto",
        Number(1, 10**7, slider=(100, 10**6), log=True, whole=True, words=("auto",)),
        "Copies",
        "How many changed copies of the images near the margin the SVM is offered in all; auto is "
        f"{_COPIES_EACH} for each image, or fewer if that would be slow.",
        rare=True,
    )

    @property
    def is_supervised(self) -> bool:
        return self.epochs > 0 and self.method == "nystrom"

    def unused(self, task: TaskName) -> tuple[str, ...]:
        is_used = {
            "whiten": self.input == "patch",
            "epochs": self.method == "nystrom",
            "learning_rate": self.is_supervised,
            "copies": self.augment != "none",
        }
        return tuple(key for key, used in is_used.items() if not used)

    def copies_of(self, count: int, layouts: Sequence[Layout]) -> int:
        """For `count` images, in all."""
        if self.augment == "none":
            return 0
        if isinstance(self.copies, int):
            return self.copies
        return min(_COPIES_EACH * count, int(_COPY_WORK / sum(each.cost for each in layouts)))

    def suited_to(self, problem: Problem) -> Self:
        """Photographs get their own preset, unless the user has changed a setting.

        Of the changes to a photograph, only the mirror was found to help.
        """
        quick, mirrored = type(self)(), self.with_value("preset", "photos")
        unmirrored, batch = replace(mirrored, augment="none"), problem.images
        if batch is None or self not in (quick, mirrored, unmirrored):
            return self
        if not are_photographs(batch):
            return quick
        return mirrored if may_be_mirrored(batch, problem.y, problem.classes) else unmirrored

    @property
    def formula(self) -> str:
        if self.method == "nystrom":
            return r"\psi(x) = \Vert x \Vert\, \kappa(ZZ^{T})^{-1/2}\, \kappa(Zx / \Vert x \Vert)"
        return (
            r"\psi_l(x) = \Vert x \Vert \sqrt{\eta_l}\, "
            r"\exp(-\Vert \tilde{x} - w_l \Vert^2 / \delta^2)"
        )

    def layouts(self, shape: Shape) -> tuple[Layout, ...]:
        """For images of this shape. Layers between the first and the last pool by 2."""
        kinds = [(cast(Method, self.method), self.patch, count) for count in self.filters]
        if self.input == "gradient":
            kinds.insert(0, ("gradient", 3, ANGLES))
        layouts: list[Layout] = []
        for method, size, count in kinds:
            takes = layouts[-1].gives if layouts else shape
            layout = Layout(method, takes, size, count, 1, on_pixels=not layouts)
            _check(layout, len(layouts) + 1)
            if len(layouts) == len(kinds) - 1:
                stride = math.ceil(max(layout.positions) / self.grid)
            elif layouts:
                stride = 2
            elif self.pooling == "auto":
                stride = max(1, round(max(shape[1:]) / _FIRST_SIDE))
            else:
                stride = int(self.pooling)
            layouts.append(replace(layout, stride=stride))
        return tuple(layouts)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.ckn.run import CknRun

        return CknRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> Classifier:
        from kvis.models.ckn.model import CknModel

        return CknModel.thaw(stored, self.layouts, features)


def _check(layout: Layout, number: int) -> None:
    _, rows, columns = layout.takes
    if min(layout.positions) < 1:
        raise KvisError(
            f"Layer {number} gets maps of {columns}×{rows}, too small for patches of "
            f"{layout.size}×{layout.size}. Use fewer layers, a smaller patch or larger images."
        )
    if layout.cells > MOST_CELLS or layout.count * layout.patch_length > MOST_CELLS // 2:
        raise KvisError(
            f"Layer {number} is too large, with {layout.count:,} filters on maps of "
            f"{columns}×{rows}. Use fewer filters, a smaller patch or smaller images."
        )
