"""The settings of the Convolutional Kernel Network."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, cast

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, Widths, setting
from kvis.data.images.batch import Shape
from kvis.models.ckn.layer import ANGLES, Layout, Method
from kvis.models.contracts import Classifier, ModelSettings, Problem, Run

MOST_CELLS = 1 << 25  # in one layer, for one image
_FIRST_SIDE = 14  # of the first layer's maps, if its pooling is left to the image's size


@dataclass(frozen=True)
class CknSettings(ModelSettings):
    name = "ckn"
    title = "Convolutional Kernel Network"
    takes = ("images",)
    presets: ClassVar = {"quick": {}, "full": {"filters": (400,), "patches": 100_000}}

    preset: str = setting(
        "quick",
        Choice({"quick": "Quick", "full": "Full"}),
        "Preset",
        "Sets all the others: quick learns within seconds, and full is the most accurate.",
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
        "How a layer's filters are learned, without labels, to approximate the patch kernel.",
    )
    filters: tuple[int, ...] = setting(
        (128,),
        Widths(most_layers=4, most_units=1024),
        "Filters",
        "The number of filters in each learned layer; more come closer to the exact kernel.",
    )
    C: float = setting(
        10.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True),
        "C",
        "The price of an image inside the margin: a larger C fits the images more tightly.",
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
        "σ",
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

    @property
    def formula(self) -> str:
        if self.method == "nystrom":
            return r"\psi(x) = \Vert x \Vert\, \kappa(ZZ^{T})^{-1/2}\, \kappa(Zx / \Vert x \Vert)"
        return (
            r"\psi_l(x) = \Vert x \Vert \sqrt{\eta_l}\, "
            r"\exp(-\Vert \tilde{x} - w_l \Vert^2 / \sigma^2)"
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
